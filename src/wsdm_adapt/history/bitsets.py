"""Sets of sessions as one bit a row, so that intersecting 100,000 of them takes a microsecond."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from wsdm_adapt.arrays import Ints

Bits = NDArray[np.uint64]

_BIT = np.uint64(1) << np.arange(64, dtype=np.uint64)


def word_count(rows: int) -> int:
    return (rows + 63) >> 6


def pack_rows(rows: Ints, count: int) -> Bits:
    """The set of these distinct rows, out of `count`."""
    bits = np.zeros(word_count(count), np.uint64)
    # Distinct bits add up to their union, and only addition has a fast `at`.
    np.add.at(bits, rows >> 6, _BIT[rows & 63])
    return bits
