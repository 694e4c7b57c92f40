"""Values for every session that take few distinct values, held as a code and a small table.

A distance is usually a formula over one or two small counts. Arithmetic then touches only the
table, and the sessions themselves are gone over once, as bytes. If four sessions viewed 0, 2, 1 and
2 of the visitor's two nodes, those are their codes, and the share that they missed is the table
[1, 0.5, 0].
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property, reduce
from itertools import groupby
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from wsdm_adapt.arrays import Bools, Ints
from wsdm_adapt.history import AllSessions, BitCohort, Cohort, Overlap
from wsdm_adapt.history.bitsets import Bits, is_empty, last_rows, size_of, unpack

Array: TypeAlias = NDArray[Any]

MAX_CLASSES = 4096
# A look-up for each session takes as long as about 24 comparisons of their codes.
_COMPARISONS = 24


# Going over more classes than this is slower than going over the codes.
_MAX_VISITED = 80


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
        """Return the division that tells apart all that either does, unless that is too fine."""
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
        """Return the division with a class for each pair of one of ours and one of the other's."""
        narrowest = np.min_scalar_type(count := self.count * other.count)
        codes = self.codes.astype(narrowest) * narrowest.type(other.count)
        codes += other.codes.astype(narrowest, copy=False)
        return Classes(codes, count)

    def table_of(self, value: Coded) -> Array:
        """Return the table, by these classes, of a value that is coded by them or coarser ones."""
        if value.classes is self:
            return value.table
        return value.table.take(self.coarser[value.classes], axis=0)

    def where(self, chosen: Bools) -> Bools:
        """Return, by session, whether its class is chosen."""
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
    """A value for each session, which stands for `table[classes.codes]`."""

    classes: Classes
    table: Array


def dense(value: Any) -> Any:
    """Return the value as a plain array, if it is `Coded`."""
    if type(value) is not Coded:
        return value
    if value.table.dtype == np.bool_ and value.table.ndim == 1:
        return value.classes.where(value.table)
    return value.table.take(value.classes.codes, axis=0)


def common_classes(values: tuple[Any, ...]) -> Classes | None:
    """Return the classes within which none of the values varies, if there are such."""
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
    """Apply a function that leaves the first dimension as it is, keeping a `Coded` value so."""
    return Coded(value.classes, operate(value.table)) if type(value) is Coded else operate(value)


class BitClasses(Classes, ABC):
    """Classes that are held as bitsets, and work out a class's bits or all codes only when asked.

    Finding the nearest sessions, or those that pass a test, looks at only a few classes. So most
    plans never need a code for each session.
    """

    def __init__(self, cohort: BitCohort, count: int) -> None:
        self.cohort, self.count, self.coarser = cohort, count, {}
        self._members: dict[int, Bits | None] = {}

    @abstractmethod
    def _find(self, code: int) -> Bits | None: ...

    @abstractmethod
    def _codes(self) -> Ints: ...

    @cached_property
    def codes(self) -> Ints:  # type: ignore[override]
        return self._codes()

    def members(self, code: int) -> Bits | None:
        """Return the sessions of a class, or None if it is empty."""
        if code not in self._members:
            bits = self._find(code)
            self._members[code] = None if bits is None or is_empty(bits) else bits
        return self._members[code]

    @cached_property
    def sizes(self) -> Ints:
        if self.count > _MAX_VISITED:
            return np.bincount(self.codes, minlength=self.count)
        members = map(self.members, range(self.count))
        return np.array([0 if bits is None else size_of(bits) for bits in members])

    def _union(self, codes: list[int]) -> Bits | None:
        found = [bits for bits in map(self.members, codes) if bits is not None]
        return reduce(np.bitwise_or, found) if found else None

    def pair(self, other: Classes) -> Classes:
        return _ClassPairs(self, other) if isinstance(other, BitClasses) else super().pair(other)

    def cohort_of(self, chosen: Bools) -> Cohort | None:
        """Return the sessions of the chosen classes, unless those are too many."""
        if len(codes := chosen.nonzero()[0].tolist()) > _MAX_VISITED:
            return None
        bits = self._union(codes)
        if bits is None:
            bits = np.zeros_like(self.cohort.bits)
        return BitCohort(self.cohort.history, bits)

    def is_too_slow(self, more: int) -> bool:
        """Return whether finding that many more classes is slower than going over the codes."""
        return False

    def lowest(self, keys: Array, count: int) -> Ints | None:
        """Return the rows with the lowest keys, latest first among equals, if that is quick."""
        rows: list[int] = []
        for _, group in groupby(keys.argsort().tolist(), keys.item):
            equals = list(group)
            if self.is_too_slow(len(equals)):
                return None
            if (bits := self._union(equals)) is not None:
                rows += last_rows(bits, count - len(rows))
                if len(rows) == count:
                    break
        return np.array(rows, np.int64)


class OverlapClasses(BitClasses):
    """Classes of sessions by how many of some nodes they viewed."""

    def __init__(self, cohort: BitCohort, nodes: Ints) -> None:
        super().__init__(cohort, len(nodes) + 1)
        self._overlap = Overlap(cohort, nodes)

    def _find(self, code: int) -> Bits:
        return self._overlap.having(code)

    def _codes(self) -> Ints:
        return self._overlap.counts()

    def lowest(self, keys: Array, count: int) -> Ints | None:
        falls_with_overlap = not np.count_nonzero(keys[1:] >= keys[:-1])
        if falls_with_overlap:
            return self._overlap.top(count)
        return super().lowest(keys, count)


class LengthClasses(BitClasses):
    """Classes of sessions by how many nodes they viewed in all."""

    def __init__(self, cohort: BitCohort) -> None:
        super().__init__(cohort, len(cohort.history.lengths.values))

    def _find(self, code: int) -> Bits:
        return self.cohort.history.length_bits(code) & self.cohort.bits

    def _codes(self) -> Ints:
        return self.cohort.by_position(self.cohort.history.lengths.codes)


class _Marked(BitClasses):
    """Two classes of sessions: those outside a set, and those in it."""

    def __init__(self, cohort: BitCohort, marked: Bits) -> None:
        super().__init__(cohort, 2)
        self._marked = marked

    def _find(self, code: int) -> Bits:
        return self.cohort.bits & (self._marked if code else ~self._marked)

    def _codes(self) -> Ints:
        return self.cohort.by_position(unpack(self._marked, self.cohort.history.count))


def by_mark(cohort: Cohort, marked: Bits) -> Classes:
    """Return two classes: 1 for the sessions in the set, and 0 for the others."""
    if isinstance(cohort, BitCohort):
        return _Marked(cohort, marked)
    return Classes(cohort.by_position(unpack(marked, cohort.history.count)), 2)


class SubsetClasses(BitClasses):
    """The classes of all sessions, restricted to some of them."""

    def __init__(self, whole: BitClasses, everyone: AllSessions, cohort: BitCohort) -> None:
        super().__init__(cohort, whole.count)
        self._whole, self._everyone = whole, everyone

    def _find(self, code: int) -> Bits | None:
        bits = self._whole.members(code)
        return None if bits is None else bits & self.cohort.bits

    def _codes(self) -> Ints:
        return self._whole.codes.take(self._everyone.positions_of(self.cohort.rows))

    def is_too_slow(self, more: int) -> bool:
        return self._whole.is_too_slow(more)


class _ClassPairs(BitClasses):
    """Classes of sessions by their class in each of two divisions."""

    def __init__(self, first: BitClasses, second: BitClasses) -> None:
        super().__init__(first.cohort, first.count * second.count)
        self._first, self._second = first, second
        self._intersections = 0

    def is_too_slow(self, more: int) -> bool:
        return self._intersections + more > _MAX_VISITED

    def _find(self, code: int) -> Bits | None:
        high, low = divmod(code, self._second.count)
        first, second = self._first.members(high), self._second.members(low)
        if first is None or second is None:
            return None
        self._intersections += 1
        return first & second

    def _codes(self) -> Ints:
        return Classes.pair(self._first, self._second).codes
