"""Some of a history's sessions, and what they viewed."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wsdm_adapt.arrays import Ints, row_positions
from wsdm_adapt.history.bitsets import Bits, rows_in, unpack
from wsdm_adapt.history.history import History
from wsdm_adapt.history.segment import Segment, pieces

# Up to here, a Python loop over sessions beats the fixed cost of the array calls.
_FEW = 16


class Pairs(NamedTuple):
    """One entry for each node that each session viewed."""

    position: Ints
    node: Ints
    views: Ints


class Cohort:
    """Distinct sessions in some order. A session's place in that order is its position."""

    # Whether `viewer_counts` is a look-up rather than a pass over the sessions.
    has_counts = False

    def __init__(self, history: History, rows: Ints) -> None:
        self.history = history
        self.size = len(rows)
        self._rows: Ints | None = rows

    @property
    def rows(self) -> Ints:
        if self._rows is None:
            self._rows = self._list_rows()
        return self._rows

    def _list_rows(self) -> Ints:
        raise NotImplementedError

    @property
    def is_ascending(self) -> bool:
        return bool((self.rows[1:] > self.rows[:-1]).all())

    def at(self, positions: Ints) -> Cohort:
        return Cohort(self.history, self.rows.take(positions))

    def by_position(self, by_row: NDArray[Any]) -> NDArray[Any]:
        return by_row.take(self.rows)

    def viewed(self, node: int) -> NDArray[np.uint8]:
        """By position, 1 if the session viewed the node, else 0."""
        return self.by_position(unpack(self.history.viewer_bits(node), self.history.count))

    def narrow(self, node: int) -> Cohort:
        """Those that viewed the node."""
        return self.at(self.viewed(node).view(np.bool_).nonzero()[0])

    def viewer_counts(self) -> Ints:
        """By node, how many of these sessions viewed it."""
        history = self.history
        if 0 < self.size <= _FEW:
            nodes = np.concatenate([history.seen_by(row) for row in self.rows.tolist()])
            return np.bincount(nodes, minlength=history.node_count)
        counts = np.zeros(history.node_count, np.int64)
        for segment, _, rows in self._by_segment():
            counts += segment.count_viewers(rows)
        return counts

    def pairs(self) -> Iterator[Pairs]:
        """All that these sessions viewed, a bounded piece at a time."""
        for segment, positions, rows in self._by_segment():
            ptr = segment.seen_ptr
            for run in pieces(ptr, rows, segment.longest):
                at = row_positions(ptr, rows[run])
                owners = positions[run].repeat(ptr[rows[run] + 1] - ptr[rows[run]])
                yield Pairs(owners, segment.seen_node.take(at), segment.seen_views.take(at))

    def _by_segment(self) -> Iterator[tuple[Segment, Ints, Ints]]:
        base = self.history.base
        is_old = self.rows < base.count
        for segment, chosen, first in (base, is_old, 0), (self.history.recent, ~is_old, base.count):
            if len(positions := chosen.nonzero()[0]):
                yield segment, positions, self.rows.take(positions) - first


class Everyone(Cohort):
    """All sessions, oldest first, but for the row `left_out` if there is one."""

    is_ascending = True
    has_counts = True

    def __init__(self, history: History, left_out: int | None) -> None:
        self.history = history
        self.size = history.count - (left_out is not None)
        self.left_out = left_out
        self._rows = None

    def _list_rows(self) -> Ints:
        return self.by_position(np.arange(self.history.count))

    def at(self, positions: Ints) -> Cohort:
        skipped = 0 if self.left_out is None else positions >= self.left_out
        return Cohort(self.history, positions + skipped)

    def positions_of(self, rows: Ints | int) -> Ints | int:
        return rows if self.left_out is None else rows - (rows > self.left_out)

    def by_position(self, by_row: NDArray[Any]) -> NDArray[Any]:
        row = self.left_out
        return by_row if row is None else np.concatenate((by_row[:row], by_row[row + 1 :]))

    def narrow(self, node: int) -> Cohort:
        bits = self.history.viewer_bits(node)
        row = self.left_out
        if row is None or not bits.item(row >> 6) >> (row & 63) & 1:
            return _Viewers(self.history, bits, node, None)
        bits = bits.copy()
        bits[row >> 6] -= np.uint64(1 << (row & 63))
        return _Viewers(self.history, bits, node, row)

    def viewer_counts(self) -> Ints:
        return _without(self.history, self.history.popularity, self.left_out)


class _Viewers(Cohort):
    """Sessions held as bits. If they are all the viewers of one node, co-visits describe them."""

    is_ascending = True

    def __init__(
        self, history: History, bits: Bits, only_node: int | None, left_out: int | None
    ) -> None:
        self.history = history
        if only_node is not None and only_node < history.node_count:
            self.size = history.popularity.item(only_node) - (left_out is not None)
        else:
            self.size = int(np.add.reduce(np.bitwise_count(bits), dtype=np.uint32))
        self._rows = None
        self._bits = bits
        self._only_node = only_node
        self.has_counts = only_node is not None
        self._left_out = left_out

    def _list_rows(self) -> Ints:
        return rows_in(self._bits)

    def narrow(self, node: int) -> Cohort:
        if node == self._only_node or not self.size:
            return self
        return _Viewers(self.history, self._bits & self.history.viewer_bits(node), None, None)

    def viewer_counts(self) -> Ints:
        if self._only_node is None:
            return super().viewer_counts()
        return _without(self.history, self.history.covisits(self._only_node), self._left_out)


def _without(history: History, counts: Ints, row: int | None) -> Ints:
    if row is not None:
        counts = counts.copy()
        counts[history.seen_by(row)] -= 1
    return counts
