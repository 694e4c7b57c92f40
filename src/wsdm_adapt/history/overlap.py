"""How many of some nodes each session viewed, counted 64 sessions at a time."""

from collections.abc import Sequence

import numpy as np

from wsdm_adapt.arrays import Ints
from wsdm_adapt.history.bitsets import Bits, unpack
from wsdm_adapt.history.cohort import BitCohort


class Overlap:
    """The counts are binary numbers. Each of their digits is one set of sessions."""

    def __init__(self, cohort: BitCohort, nodes: Sequence[int]) -> None:
        self.cohort = cohort
        self.largest = len(nodes)
        self._digits: list[Bits] = []
        column = [cohort.history.viewer_bits(node) for node in nodes]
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
        """By position in the cohort."""
        rows = self.cohort.history.count
        counts = np.zeros(rows, np.min_scalar_type(self.largest + 1))
        for digit in reversed(self._digits):
            counts += counts
            counts += unpack(digit, rows)
        return self.cohort.by_position(counts)

    def having(self, count: int) -> Bits:
        bits, unwanted = self.cohort.bits, None
        for place, digit in enumerate(self._digits):
            if count >> place & 1:
                bits = bits & digit
            else:
                unwanted = digit if unwanted is None else unwanted | digit
        return bits if unwanted is None else bits & ~unwanted
