"""Values for every session that take few distinct values, held as a code and a small table.

A distance is usually a formula over one or two small counts. Arithmetic then touches only the
table, and the sessions themselves are gone over once, as bytes. If four sessions viewed 0, 2, 1 and
2 of the visitor's two nodes, those are their codes, and the share that they missed is the table
[1, 0.5, 0].
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from wsdm_adapt.arrays import Bools, Ints

Array: TypeAlias = NDArray[Any]

MAX_CLASSES = 4096
# A look-up for each session takes as long as about 24 comparisons of their codes.
_COMPARISONS = 24


class Classes:
    """A division of a cohort's sessions into `count` classes, some of which may be empty."""

    def __init__(self, codes: Ints, count: int) -> None:
        self.codes = codes
        self.count = count
        # For each division that this one refines, its class for each of ours.
        self.coarser: dict[Classes, Ints] = {}

    @cached_property
    def sizes(self) -> Ints:
        if self.count > _COMPARISONS:
            return np.bincount(self.codes, minlength=self.count)
        return np.array([np.count_nonzero(self.codes == code) for code in range(self.count)])

    def join(self, other: Classes) -> Classes | None:
        """The division that tells apart all that either does, unless it is too fine to help."""
        if other is self or other in self.coarser:
            return self
        if self in other.coarser:
            return other
        if (count := self.count * other.count) > MAX_CLASSES:
            return None
        joined = self.pair(other)
        for side, ours in zip((self, other), np.divmod(np.arange(count), other.count), strict=True):
            joined.coarser[side] = ours
            joined.coarser |= {above: theirs.take(ours) for above, theirs in side.coarser.items()}
        return joined

    def pair(self, other: Classes) -> Classes:
        narrowest = np.min_scalar_type(count := self.count * other.count)
        codes = self.codes.astype(narrowest) * narrowest.type(other.count)
        codes += other.codes.astype(narrowest, copy=False)
        return Classes(codes, count)

    def table_of(self, value: Coded) -> Array:
        """By these classes, a value that is coded by them or by coarser ones."""
        if value.classes is self:
            return value.table
        return value.table.take(self.coarser[value.classes], axis=0)

    def where(self, chosen: Bools) -> Bools:
        """By session, whether its class is chosen."""
        # The chosen codes are usually a run or two, each of which is one comparison.
        padded = np.zeros(self.count + 2, np.bool_)
        padded[1:-1] = chosen
        edges = (padded[1:] != padded[:-1]).nonzero()[0].tolist()
        if len(edges) > _COMPARISONS // 2:
            return chosen.take(self.codes)
        found = None
        for start, stop in zip(edges[::2], edges[1::2], strict=True):
            inside = self._between(start, stop)
            found = inside if found is None else found | inside
        return np.zeros(len(self.codes), np.bool_) if found is None else found

    def _between(self, start: int, stop: int) -> Bools:
        if stop == self.count:
            return self.codes >= start
        # Codes are unsigned, so those below the start wrap around to above the stop.
        return (self.codes - start if start else self.codes) < stop - start


class Coded(NamedTuple):
    """Stands for `table[classes.codes]`."""

    classes: Classes
    table: Array


def dense(value: Any) -> Any:
    if type(value) is not Coded:
        return value
    if value.table.dtype == np.bool_ and value.table.ndim == 1:
        return value.classes.where(value.table)
    return value.table.take(value.classes.codes, axis=0)


def common_classes(values: tuple[Any, ...]) -> Classes | None:
    """The classes within which none of the values varies, if there are such."""
    classes = None
    for value in values:
        if type(value) is Coded:
            classes = classes.join(value.classes) if classes else value.classes
            if classes is None:
                return None
        elif type(value) is np.ndarray and value.ndim and len(value) != 1:
            return None
    return classes


def on_table(value: Any, operate: Callable[[Array], Array]) -> Any:
    """Applies what leaves the first dimension as it is."""
    return Coded(value.classes, operate(value.table)) if type(value) is Coded else operate(value)
