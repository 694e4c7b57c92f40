"""Some of a history's sessions, and what they viewed.

The subclasses answer the same questions, each from what is cheapest for it. For example
`AllSessions(history, None).narrow(home).viewer_counts()` is a look-up in the table of co-visits,
and lists no session.
"""

from __future__ import annotations

from collections.abc import Iterator
from hashlib import blake2b
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wsdm_adapt.arrays import Bools, Ints, row_positions
from wsdm_adapt.history.bitsets import (
    Bits,
    bits_of,
    pack,
    rows_in,
    size_of,
    unpack,
    without_row,
    word_count,
)
from wsdm_adapt.history.history import History
from wsdm_adapt.history.segment import FEW_SESSIONS, Segment

# A cohort this large is better held as bits, and its viewer counts are worth keeping.
MANY_SESSIONS = 1000


class Pairs(NamedTuple):
    """Columns with one entry for each node that each session viewed."""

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
        """Return the rows, for a subclass that starts without them."""
        raise NotImplementedError

    @property
    def bits(self) -> Bits:
        return bits_of(self.rows, word_count(self.history.count))

    @property
    def is_ascending(self) -> bool:
        return bool((self.rows[1:] > self.rows[:-1]).all())

    def at(self, positions: Ints) -> Cohort:
        """Return the sessions at these positions."""
        return Cohort(self.history, self.rows.take(positions))

    def span(self, start: int, stop: int) -> Cohort:
        """Return the sessions from position `start` to just before `stop`, at most the size."""
        return self.at(np.arange(start, stop))

    def where(self, chosen: Bools) -> Cohort:
        """Return the sessions at the positions for which `chosen` is true."""
        return self.at(chosen.nonzero()[0])

    def by_position(self, by_row: NDArray[Any]) -> NDArray[Any]:
        """Take a value for each of the history's rows, and return those of these sessions."""
        return by_row.take(self.rows)

    def narrow(self, node: int) -> Cohort:
        """Return those of the sessions that viewed the node."""
        viewed = unpack(self.history.viewer_bits(node), self.history.count)
        return self.where(self.by_position(viewed.view(np.bool_)))

    def viewer_counts(self) -> Ints:
        """Return, by node, how many of these sessions viewed it."""
        history = self.history
        if 0 < self.size <= FEW_SESSIONS:
            nodes = np.concatenate([*map(history.seen_by, self.rows.tolist())])
            return np.bincount(nodes, minlength=history.node_count)
        counts = np.zeros(history.node_count, np.int64)
        for segment, _, rows in self._by_segment():
            counts += segment.count_viewers(rows)
        return counts

    def level_counts(self) -> Ints:
        """Return, by each of `view_levels` but 0 and by node, how many viewed it that often."""
        levels, nodes = self.history.view_levels, self.history.node_count
        counts = np.zeros((len(levels) - 1) * nodes, np.int32)
        first_cell = (levels.searchsorted(np.arange(levels[-1] + 1)) - 1) * nodes
        for _, node, views in self.pairs():
            np.add.at(counts, first_cell.take(views) + node, np.int32(1))
        return counts.reshape(len(levels) - 1, nodes)

    def pairs(self) -> Iterator[Pairs]:
        """Yield all that these sessions viewed, a bounded piece at a time."""
        for segment, positions, rows in self._by_segment():
            ptr = segment.seen_ptr
            for run in segment.pieces(rows):
                at = row_positions(ptr, rows[run])
                owners = positions[run].repeat(ptr[rows[run] + 1] - ptr[rows[run]])
                yield Pairs(owners, segment.seen_node.take(at), segment.seen_views.take(at))

    def _by_segment(self) -> Iterator[tuple[Segment, Ints, Ints]]:
        """Yield each segment, with the positions of its sessions here and their rows there."""
        base = self.history.base
        is_old = self.rows < base.count
        for segment, chosen, first in (base, is_old, 0), (self.history.recent, ~is_old, base.count):
            if len(positions := chosen.nonzero()[0]):
                yield segment, positions, self.rows.take(positions) - first


class BitCohort(Cohort):
    """Sessions oldest first, held as bits. Their rows are listed only if somebody asks."""

    is_ascending = True

    def __init__(self, history: History, bits: Bits) -> None:
        self.history = history
        self.size = size_of(bits)
        self._rows = None
        self._bits: Bits | None = bits

    @property
    def bits(self) -> Bits:
        if self._bits is None:
            self._bits = self._find_bits()
        return self._bits

    def _find_bits(self) -> Bits:
        """Return the bits, for a subclass that starts without them."""
        raise NotImplementedError

    def _list_rows(self) -> Ints:
        return rows_in(self.bits)

    def narrow(self, node: int) -> Cohort:
        if not self.size:
            return self
        return BitCohort(self.history, self.bits & self.history.viewer_bits(node))

    def viewer_counts(self) -> Ints:
        """Return, by node, how many of these sessions viewed it.

        A large cohort tends to come again, as an audience class does, so its counts are cached.
        """
        history, base = self.history, self.history.base
        if self.size < MANY_SESSIONS:
            return super().viewer_counts()
        # The base's part is cut at a whole word. The few rows after that are counted each time.
        words = base.count >> 6
        old, new = self.bits[:words], self.bits[words:]
        counts = base.cache.get(
            blake2b(old.data).digest(), lambda: base.count_viewers(rows_in(old))
        )
        return counts + Cohort(history, rows_in(new) + 64 * words).viewer_counts()


class AllSessions(BitCohort):
    """All sessions but for the row `left_out`, if there is one."""

    has_counts = True

    def __init__(self, history: History, left_out: int | None) -> None:
        self.history = history
        self.size = history.count - (left_out is not None)
        self.left_out = left_out
        self._rows = self._bits = None
        self._own_nodes: list[int] | None = None

    def _find_bits(self) -> Bits:
        return without_row(self.history.all_bits, self.left_out)

    def _list_rows(self) -> Ints:
        return self.by_position(np.arange(self.history.count))

    def at(self, positions: Ints) -> Cohort:
        skipped = 0 if self.left_out is None else positions >= self.left_out
        return Cohort(self.history, positions + skipped)

    def span(self, start: int, stop: int) -> Cohort:
        if stop - start < MANY_SESSIONS:
            return super().span(start, stop)
        chosen = np.zeros(self.size, np.bool_)
        chosen[start:stop] = True
        return self.where(chosen)

    def where(self, chosen: Bools) -> Cohort:
        if (row := self.left_out) is not None:
            chosen = np.concatenate((chosen[:row], [False], chosen[row:]))
        return BitCohort(self.history, pack(chosen))

    def positions_of(self, rows: Ints | int) -> Ints | int:
        return rows if self.left_out is None else rows - (rows > self.left_out)

    def by_position(self, by_row: NDArray[Any]) -> NDArray[Any]:
        row = self.left_out
        return by_row if row is None else np.concatenate((by_row[:row], by_row[row + 1 :]))

    def narrow(self, node: int) -> Cohort:
        return _Viewers(self, node) if node < self.history.node_count else super().narrow(node)

    def viewer_counts(self) -> Ints:
        return self._of_others(self.history.popularity)

    def covisits(self, node: int) -> Ints:
        """Return, by node, how many of these sessions viewed both it and this one."""
        counts = self.history.covisits(node)
        return self._of_others(counts) if node in self.own_nodes else counts

    def level_counts(self) -> Ints:
        history, base = self.history, self.history.base
        key = "levels", history.view_levels.tobytes()

        def of_rows(start: int, stop: int) -> Ints:
            return Cohort(history, np.arange(start, stop)).level_counts()

        def of_all() -> Ints:
            old = base.cache.get(key, lambda: of_rows(0, base.count))
            return old + of_rows(base.count, history.count)

        counts = history.cache.get(key, of_all)
        if self.left_out is None:
            return counts
        return counts - of_rows(self.left_out, self.left_out + 1)

    @property
    def own_nodes(self) -> list[int]:
        """Return the nodes that the session left out has viewed."""
        if self._own_nodes is None:
            row = self.left_out
            self._own_nodes = [] if row is None else self.history.seen_by(row).tolist()
        return self._own_nodes

    def _of_others(self, counts: Ints) -> Ints:
        """Return the counts by node without the share of the session that is left out."""
        if self.left_out is not None:
            counts = counts.copy()
            np.subtract.at(counts, self.history.seen_by(self.left_out), counts.dtype.type(1))
        return counts


class _Viewers(BitCohort):
    """The sessions that viewed one node, which its popularity and its co-visits describe."""

    has_counts = True

    def __init__(self, everyone: AllSessions, node: int) -> None:
        self.history = everyone.history
        self.size = self.history.popularity.item(node) - (node in everyone.own_nodes)
        self._rows = self._bits = None
        self._everyone = everyone
        self._node = node

    def _find_bits(self) -> Bits:
        return without_row(self.history.viewer_bits(self._node), self._everyone.left_out)

    def narrow(self, node: int) -> Cohort:
        return self if node == self._node else super().narrow(node)

    def viewer_counts(self) -> Ints:
        return self._everyone.covisits(self._node)
