"""Array types, and helpers for ragged rows: row i is `values[ptr[i]:ptr[i + 1]]`."""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise, starmap
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]
Bools = NDArray[np.bool_]

# Named plain arrays: the form in which derived data is written to a file and mapped back.
Bundle = dict[str, NDArray[Any]]


def pointers(lengths: Ints) -> Ints:
    """Return the `ptr` of rows that have these lengths."""
    ptr = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=ptr[1:])
    return ptr


def count_values(values: Ints, size: int) -> Ints:
    """Return what `np.bincount` does, without its 64-bit copy of the values."""
    counts = np.zeros(size, np.int64)
    np.add.at(counts, values, 1)
    return counts


def group_by(rows: Ints, row_count: int) -> tuple[Ints, Ints]:
    """Return the `ptr`, and the stable order, that gather values under their row numbers."""
    # numpy has a far quicker sort for numbers of two bytes.
    narrow = rows.astype(np.min_scalar_type(row_count))
    return pointers(count_values(rows, row_count)), np.argsort(narrow, kind="stable")


def row_numbers(ptr: Ints) -> Ints:
    """Return the row of each value."""
    return np.repeat(np.arange(len(ptr) - 1, dtype=np.int32), np.diff(ptr))


def row_positions(ptr: Ints, rows: Ints) -> Ints:
    """Return the positions of these rows' values, one row after another."""
    starts = ptr[rows]
    lengths = ptr[rows + 1] - starts
    ends = lengths.cumsum()
    positions: Ints = (starts - ends + lengths).repeat(lengths)
    return positions + np.arange(len(positions))


def row_pieces(ptr: Ints, values: int) -> Iterator[slice]:
    """Cut the rows into one or more runs, each with about this many values."""
    cuts = ptr.searchsorted(range(values, ptr[-1], values)).tolist()
    return starmap(slice, pairwise([0, *cuts, len(ptr) - 1]))


def nest(prefix: str, bundle: Bundle) -> Bundle:
    """Return the bundle with `prefix` and a dot before each name."""
    return {f"{prefix}.{name}": each for name, each in bundle.items()}


def unnest(prefix: str, bundle: Bundle) -> Bundle:
    """Return the entries that `nest` put under this prefix, by their own names."""
    start = prefix + "."
    return {name[len(start) :]: each for name, each in bundle.items() if name.startswith(start)}


def pack_strings(name: str, strings: Iterable[str]) -> Bundle:
    """Return the strings as bundle entries, which `PackedStrings(bundle, name)` reads."""
    ptr, utf8 = array("q", [0]), bytearray()
    for string in strings:
        utf8 += string.encode()
        ptr.append(len(utf8))
    return nest(name, {"ptr": np.frombuffer(ptr, np.int64), "utf8": np.frombuffer(utf8, "u1")})


class PackedStrings(Sequence[str]):
    """A list of strings that is backed by a bundle's arrays.

    It decodes one string at a time, so that the bytes stay in memory that workers share.
    """

    def __init__(self, bundle: Bundle, name: str) -> None:
        self._ptr = bundle[f"{name}.ptr"].data
        self._utf8 = bundle[f"{name}.utf8"].data

    def __len__(self) -> int:
        return len(self._ptr) - 1

    def __iter__(self) -> Iterator[str]:
        return map(self._decode, range(len(self)))

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> list[str]: ...
    def __getitem__(self, index: int | slice) -> str | list[str]:
        chosen = range(len(self))[index]
        return self._decode(chosen) if isinstance(chosen, int) else [*map(self._decode, chosen)]

    def _decode(self, index: int) -> str:
        return str(self._utf8[self._ptr[index] : self._ptr[index + 1]], "utf-8")
