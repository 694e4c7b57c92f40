"""Sets of sessions as one bit a row, so that intersecting 100,000 of them takes a microsecond."""

import numpy as np
from numpy.typing import NDArray

from wsdm_adapt.arrays import Bools, Ints

Bits = NDArray[np.uint64]

_BIT = np.uint64(1) << np.arange(64, dtype=np.uint64)


def word_count(rows: int) -> int:
    return (rows + 63) >> 6


def bits_of(rows: Ints, words: int) -> Bits:
    """The set of these distinct rows."""
    bits = np.zeros(words, np.uint64)
    rows = rows.astype(np.intp, copy=False)
    # Distinct bits add up to their union, and only addition has a fast `at`.
    np.add.at(bits, rows >> 6, _BIT.take(rows & 63))
    return bits


def bit_table(sets: Ints, rows: Ints, set_count: int, words: int) -> Bits:
    """Many sets at once: `rows[i]` is a member of the set numbered `sets[i]`."""
    places = sets.astype(np.intp) * (64 * words) + rows
    return bits_of(places, set_count * words).reshape(set_count, words)


def pack(is_member: Bools) -> Bits:
    bits = np.zeros(word_count(len(is_member)), np.uint64)
    packed = np.packbits(is_member, bitorder="little")
    bits.view(np.uint8)[: len(packed)] = packed
    return bits


def unpack(bits: Bits, count: int) -> NDArray[np.uint8]:
    """A 0 or 1 for each of the first `count` rows, of one set or of each in a table."""
    return np.unpackbits(bits.view(np.uint8), axis=-1, count=count, bitorder="little")


def is_empty(bits: Bits) -> bool:
    # `argmax` is five times as fast as `any`.
    return not (len(bits) and bits.item(bits.argmax()))


def size_of(bits: Bits) -> int:
    return int(np.add.reduce(np.bitwise_count(bits), dtype=np.uint32))


def rows_in(bits: Bits) -> Ints:
    """The members, ascending. Empty words, which most are, cost next to nothing."""
    words = bits.astype(np.bool_).nonzero()[0]
    if 2 * len(words) > len(bits):
        return unpack(bits, 64 * len(bits)).view(np.bool_).nonzero()[0]
    found = unpack(bits.take(words), 64 * len(words)).view(np.bool_).nonzero()[0]
    rows: Ints = words.take(found >> 6) * 64 + (found & 63)
    return rows


def last_rows(bits: Bits, count: int) -> list[int]:
    """The highest members, at most `count` of them, highest first."""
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
