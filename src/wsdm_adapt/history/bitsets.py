"""Sets of sessions as one bit a row, so that intersecting 100,000 of them takes a microsecond."""

import numpy as np
from numpy.typing import NDArray

from wsdm_adapt.arrays import Bools, Ints

Bits = NDArray[np.uint64]

_BIT = np.uint64(1) << np.arange(64, dtype=np.uint64)
_ONE, _FOUR = np.uint64(1), np.uint64(4)
_EVERY_FOURTH_BIT = np.uint64(0x1111_1111_1111_1111)
_LOW_HALVES = np.uint64(0x0F0F_0F0F_0F0F_0F0F)
_MOST_IN_FOUR_BITS = 15
_MEMBERS_PER_PIECE = 1 << 17


def word_count(rows: int) -> int:
    """Return how many 64-bit words hold a bit for each of that many rows."""
    return (rows + 63) >> 6


def bits_of(rows: Ints, words: int) -> Bits:
    """Return the set of these distinct rows."""
    bits = np.zeros(words, np.uint64)
    _add(bits, rows.astype(np.intp, copy=False))
    return bits


def _add(bits: Bits, rows: Ints) -> None:
    # Distinct bits add up to their union, and only addition has a fast `at`.
    np.add.at(bits, rows >> 6, _BIT.take(rows & 63))


def bit_table(sets: Ints, rows: Ints, set_count: int, words: int) -> Bits:
    """Return many sets at once, in which `rows[i]` is a member of the set numbered `sets[i]`."""
    bits = np.zeros(set_count * words, np.uint64)
    for start in range(0, len(rows), _MEMBERS_PER_PIECE):
        piece = slice(start, start + _MEMBERS_PER_PIECE)
        _add(bits, sets[piece].astype(np.intp) * (64 * words) + rows[piece])
    return bits.reshape(set_count, words)


def pack(is_member: Bools) -> Bits:
    """Return the set of the rows for which `is_member` is true."""
    bits = np.zeros(word_count(len(is_member)), np.uint64)
    packed = np.packbits(is_member, bitorder="little")
    bits.view(np.uint8)[: len(packed)] = packed
    return bits


def unpack(bits: Bits, count: int) -> NDArray[np.uint8]:
    """Return a 0 or 1 for each of the first `count` rows."""
    return np.unpackbits(bits.view(np.uint8), count=count, bitorder="little")


def count_memberships(left: Bits, right: Bits) -> Ints:
    """Return, by row, how many sets hold it.

    Each set is a line of the two tables laid side by side.

    A word with only every fourth bit kept is 16 counters, and 15 such words can be added before
    one overflows. That is quicker than unpacking the sets to bytes.
    """
    sets, words = len(left), left.shape[1] + right.shape[1]
    groups = -(-sets // _MOST_IN_FOUR_BITS)
    table = np.zeros((_MOST_IN_FOUR_BITS * groups, words), np.uint64)
    np.concatenate((left, right), axis=1, out=table[:sets])
    table = table.reshape(_MOST_IN_FOUR_BITS, groups, words)
    kept = np.empty_like(table)
    # By the half of a byte that a row's bit is in, and by its place in that half.
    sums = np.empty((2, 4, groups, words), np.uint64)
    for place in range(4):
        np.add.reduce(np.bitwise_and(table, _EVERY_FOURTH_BIT, out=kept), out=sums[0, place])
        table >>= _ONE
    np.right_shift(sums[0], _FOUR, out=sums[1])
    sums &= _LOW_HALVES
    by_byte = np.add.reduce(sums.view(np.uint8), axis=2, dtype=np.min_scalar_type(sets + 1))
    counts: Ints = by_byte.reshape(8, 8 * words).T.ravel()
    return counts


def is_empty(bits: Bits) -> bool:
    # `argmax` is five times as fast as `any`.
    return not (len(bits) and bits.item(bits.argmax()))


def size_of(bits: Bits) -> int:
    return int(np.add.reduce(np.bitwise_count(bits), dtype=np.uint32))


def rows_in(bits: Bits) -> Ints:
    """Return the members, ascending. Empty words, which most are, cost next to nothing."""
    words = bits.astype(np.bool_).nonzero()[0]
    if 2 * len(words) > len(bits):
        return unpack(bits, 64 * len(bits)).view(np.bool_).nonzero()[0]
    found = unpack(bits.take(words), 64 * len(words)).view(np.bool_).nonzero()[0]
    rows: Ints = words.take(found >> 6) * 64 + (found & 63)
    return rows


def last_rows(bits: Bits, count: int) -> list[int]:
    """Return the highest members, at most `count` of them, highest first."""
    rows = []
    for place in reversed(bits.astype(np.bool_).nonzero()[0][-count:].tolist()):
        word = bits.item(place)
        while word:
            highest = word.bit_length() - 1
            rows.append(place * 64 + highest)
            if len(rows) == count:
                return rows
            word ^= 1 << highest
    return rows


def without_row(bits: Bits, row: int | None) -> Bits:
    if row is None:
        return bits
    bits = bits.copy()
    bits[row >> 6] = bits.item(row >> 6) & ~(1 << (row & 63))
    return bits
