"""Classes of sessions that are held as bitsets.

Finding the nearest sessions, or those that pass a test, looks at only a few classes. So most plans
never need a code for each session.
"""

from abc import ABC, abstractmethod
from functools import cached_property, reduce
from itertools import groupby

import numpy as np

from wsdm_adapt.arrays import Bools, Ints
from wsdm_adapt.asl.plan.kernels.coded import Array, Classes
from wsdm_adapt.history import BitCohort, Cohort, Everyone, Overlap
from wsdm_adapt.history.bitsets import Bits, is_empty, last_rows, size_of, unpack

# Going over more classes than this is slower than going over the codes.
_MAX_VISITED = 80


class BitClasses(Classes, ABC):
    """Works out the bits of a class, or the codes of all sessions, only when asked."""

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
        """None if the class is empty."""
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
        return _Pairs(self, other) if isinstance(other, BitClasses) else super().pair(other)

    def cohort_of(self, chosen: Bools) -> Cohort | None:
        """The sessions of the chosen classes, unless those are too many."""
        if len(codes := chosen.nonzero()[0].tolist()) > _MAX_VISITED:
            return None
        bits = self._union(codes)
        if bits is None:
            bits = np.zeros_like(self.cohort.bits)
        return BitCohort(self.cohort.history, bits)

    def is_too_slow(self, more: int) -> bool:
        """Whether finding that many more classes is slower than going over the codes."""
        return False

    def lowest(self, keys: Array, count: int) -> Ints | None:
        """The rows with the lowest keys, and among equals the latest, if they are soon found."""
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


class Overlaps(BitClasses):
    """By how many of some nodes a session viewed."""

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


class Lengths(BitClasses):
    """By how many nodes a session viewed in all."""

    def __init__(self, cohort: BitCohort) -> None:
        super().__init__(cohort, len(cohort.history.lengths.values))

    def _find(self, code: int) -> Bits:
        return self.cohort.history.length_bits(code) & self.cohort.bits

    def _codes(self) -> Ints:
        return self.cohort.by_position(self.cohort.history.lengths.codes)


class _Marked(BitClasses):
    def __init__(self, cohort: BitCohort, marked: Bits) -> None:
        super().__init__(cohort, 2)
        self._marked = marked

    def _find(self, code: int) -> Bits:
        return self.cohort.bits & (self._marked if code else ~self._marked)

    def _codes(self) -> Ints:
        return self.cohort.by_position(unpack(self._marked, self.cohort.history.count))


def by_mark(cohort: Cohort, marked: Bits) -> Classes:
    """Class 1 is the sessions in the set, and class 0 the others."""
    if isinstance(cohort, BitCohort):
        return _Marked(cohort, marked)
    return Classes(cohort.by_position(unpack(marked, cohort.history.count)), 2)


class Within(BitClasses):
    """Classes of all sessions, for only some of them."""

    def __init__(self, whole: BitClasses, everyone: Everyone, cohort: BitCohort) -> None:
        super().__init__(cohort, whole.count)
        self._whole, self._everyone = whole, everyone

    def _find(self, code: int) -> Bits | None:
        bits = self._whole.members(code)
        return None if bits is None else bits & self.cohort.bits

    def _codes(self) -> Ints:
        return self._whole.codes.take(self._everyone.positions_of(self.cohort.rows))

    def is_too_slow(self, more: int) -> bool:
        return self._whole.is_too_slow(more)


class _Pairs(BitClasses):
    """By a session's class in each of two divisions."""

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
