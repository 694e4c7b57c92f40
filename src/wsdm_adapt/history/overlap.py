"""How many of some nodes each session viewed, counted 64 sessions at a time."""

from collections.abc import Iterable, Sequence
from functools import reduce

import numpy as np

from wsdm_adapt.arrays import Ints
from wsdm_adapt.history.bitsets import Bits, unpack
from wsdm_adapt.history.cohort import Everyone


class Overlap:
    """The counts are binary numbers. Each of their digits is one set of sessions."""

    def __init__(self, everyone: Everyone, nodes: Sequence[int]) -> None:
        self.everyone = everyone
        self.largest = len(nodes)
        self._digits: list[Bits] = []
        column = [everyone.history.viewer_bits(node) for node in nodes]
        while column:
            total, carries = column.pop(), []
            while len(column) > 1:
                first, second = column.pop(), column.pop()
                either = first ^ second
                carries.append(first & second | total & either)
                total = total ^ either
            if column:
                carries.append(total & column[0])
                total = total ^ column[0]
            self._digits.append(total)
            column = carries

    def counts(self) -> Ints:
        """By position among everyone."""
        rows = self.everyone.history.count
        counts = np.zeros(rows, np.min_scalar_type(self.largest + 1))
        for digit in reversed(self._digits):
            counts += counts
            counts += unpack(digit, rows)
        return self.everyone.by_position(counts)

    def having(self, counts: Iterable[int]) -> Bits:
        """The sessions whose count is one of these."""
        sets = [self._having(count) for count in counts]
        return reduce(np.bitwise_or, sets) if sets else np.zeros_like(self.everyone.bits)

    def _having(self, count: int) -> Bits:
        bits = self.everyone.bits
        for place, digit in enumerate(self._digits):
            bits = bits & (digit if count >> place & 1 else ~digit)
        return bits
