"""All sessions that a worker knows: a large shared segment, then a small fresh one."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from wsdm_adapt.arrays import Floats, Ints, pointers, row_positions
from wsdm_adapt.history.bitsets import Bits, bits_of, pack, unpack, word_count
from wsdm_adapt.history.cache import ArrayCache
from wsdm_adapt.history.segment import PRIVATE_TABLE_BYTES, PopularNodes, Segment

# Reaching one row by its number takes as long as going over this many in order.
_ROWS_PER_SCATTERED = 20


class SessionLengths(NamedTuple):
    """Each session's number of distinct nodes, which is `values[codes[row]]`."""

    values: Ints
    codes: Ints


class History:
    """All known sessions, as two segments over the same nodes with no session in common.

    The base's rows come first.

    A node past `node_count`, which only a policy can have added, has no viewers.
    """

    def __init__(self, base: Segment, recent: Segment) -> None:
        self.base = base
        self.recent = recent
        self.count = base.count + recent.count
        self.node_count = base.node_count
        # Of a session and a node that it viewed.
        self.pair_count = len(base.seen_node) + len(recent.seen_node)
        self.cache = ArrayCache()
        # A node's bits are two runs of whole words. The second, the tail, holds the base's last
        # few rows and the recent ones.
        self._tail_start = start = base.count // 64 * 64
        lengths = np.concatenate((np.diff(base.seen_ptr[start:]), np.diff(recent.seen_ptr)))
        nodes = np.concatenate((base.seen_node[base.seen_ptr[start] :], recent.seen_node))
        self._tail = PopularNodes.build(
            pointers(lengths), nodes, self.node_count, PRIVATE_TABLE_BYTES
        )

    @classmethod
    def empty(cls, node_count: int) -> History:
        none = Segment.empty(node_count)
        return cls(none, none)

    @cached_property
    def popularity(self) -> Ints:
        """Return, by node, how many sessions viewed it."""
        return self.base.popularity + self.recent.popularity

    @cached_property
    def view_levels(self) -> Ints:
        """Return the distinct numbers of views that a session has of a node, ascending from 0."""
        return np.union1d(self.base.view_levels, self.recent.view_levels)

    @cached_property
    def all_bits(self) -> Bits:
        """Return the set of all rows."""
        bits = np.full(word_count(self.count), ~np.uint64(0))
        bits[-1:] >>= np.uint64(-self.count % 64)
        return bits

    @cached_property
    def lengths(self) -> SessionLengths:
        lengths = self.totals(np.ones(self.view_levels[-1] + 1, np.int64))
        if lengths.itemsize == 1:
            return SessionLengths(np.arange(int(lengths.max(initial=0)) + 1), lengths)
        # A few very long sessions must not make the list of values long.
        occurs = np.zeros(int(lengths.max()) + 1, np.bool_)
        occurs[lengths] = True
        codes = (occurs.cumsum() - 1).clip(0).astype(np.min_scalar_type(occurs.sum()))
        return SessionLengths(occurs.nonzero()[0], codes[lengths])

    def length_bits(self, code: int) -> Bits:
        """Return the rows that have this code in `lengths`."""
        return self.cache.get(("length", code), lambda: pack(self.lengths.codes == code))

    def row_of(self, key: int) -> int | None:
        row = self.recent.row_of(key)
        return self.base.row_of(key) if row is None else self.base.count + row

    def key_of(self, row: int) -> int:
        segment, row = self._locate(row)
        return int(segment.keys[row])

    def start_of(self, row: int) -> int:
        segment, row = self._locate(row)
        return int(segment.starts[row])

    def views_of(self, row: int) -> Ints:
        """Return the session's nodes in the order viewed, revisits included."""
        segment, row = self._locate(row)
        return segment.views_of(row)

    def seen_by(self, row: int) -> Ints:
        """Return the session's distinct nodes, ascending."""
        old = self.base.count
        return self.base.seen_by(row) if row < old else self.recent.seen_by(row - old)

    def sessions_of(self, node: int) -> Ints:
        """Return the rows that viewed the node, ascending."""
        if node >= self.node_count:
            return np.empty(0, np.int32)
        recent = self.recent.sessions_of(node) + self.base.count
        return np.concatenate((self.base.sessions_of(node), recent))

    def viewers(self, node: int) -> tuple[Ints, Ints]:
        """Return the rows that viewed the node, ascending, and how often each did."""
        rows = self.sessions_of(node)
        if not len(rows):
            return rows, rows
        views = [
            segment.viewer_views[segment.viewer_ptr[node] : segment.viewer_ptr[node + 1]]
            for segment in (self.base, self.recent)
        ]
        return rows, np.concatenate(views)

    def viewer_bits(self, node: int) -> Bits:
        """Return the rows that viewed the node, as a bitset."""
        if node >= self.node_count:
            return np.zeros(word_count(self.count), np.uint64)
        head, tail = self.base.popular, self._tail
        head_slot, tail_slot = head.slots.item(node), tail.slots.item(node)
        if head_slot < 0:
            return bits_of(self.sessions_of(node), word_count(self.count))
        tail_bits = self._find_tail_bits(node) if tail_slot < 0 else tail.table[tail_slot]
        return np.concatenate((head.table[head_slot], tail_bits))

    def _find_tail_bits(self, node: int) -> Bits:
        """Return the tail of the node's bitset, for a node that the tail's table lacks."""
        old, start = self.base.sessions_of(node)[-64:], self._tail_start
        rows = np.concatenate((old[old >= start], self.recent.sessions_of(node) + self.base.count))
        return bits_of(rows - start, word_count(self.count - start))

    def add_to_viewers(self, totals: Ints, node: int, by_views: Ints) -> None:
        """Add `by_views[views]` to the total of each row that viewed the node.

        Unsigned totals wrap around.
        """
        rows, views = self.viewers(node)
        amounts = by_views.astype(totals.dtype)
        if len(rows) * _ROWS_PER_SCATTERED > self.count:
            # Most sessions view a node once, and those are quicker to reach as bits.
            totals += unpack(self.viewer_bits(node), self.count) * amounts[1]
            again = (views > 1).nonzero()[0]
            rows, views, amounts = rows.take(again), views.take(again), amounts - amounts[1]
        np.add.at(totals, rows, amounts.take(views))

    def covisits(self, node: int) -> Ints:
        """Return, by node, how many sessions viewed both it and this one."""
        if node >= self.node_count:
            return np.zeros(self.node_count, np.int32)
        rows = self.recent.sessions_of(node)
        if not len(rows):
            return self.base.covisits(node)

        def add_up() -> Ints:
            return (self.base.covisits(node) + self.recent.count_viewers(rows)).astype(np.int32)

        return self.cache.get(("covisits", node), add_up)

    def totals(self, weights: Ints) -> Ints:
        """Return, by row, the sum of `weights[views]` over the nodes viewed.

        No weight may be negative.
        """
        levels = self.view_levels

        def add_up(segment: Segment, rows: Ints) -> Floats | Ints:
            at = row_positions(segment.seen_ptr, rows)
            owner = np.arange(len(rows)).repeat(segment.seen_ptr[rows + 1] - segment.seen_ptr[rows])
            return np.bincount(owner, weights.take(segment.seen_views.take(at)), len(rows))

        return self._by_row(("totals", levels.tobytes(), weights[levels].tobytes()), add_up)

    def last_labels(self, labels: Ints) -> Ints:
        """Return, by row, the label of the last node viewed whose label is not 0, or else 0."""

        def find(segment: Segment, rows: Ints) -> Ints:
            found = np.zeros(len(rows), np.int64)
            viewed = labels.take(segment.view_node.take(row_positions(segment.view_ptr, rows)))
            ends = (segment.view_ptr[rows + 1] - segment.view_ptr[rows]).cumsum()
            if len(labelled := viewed.nonzero()[0]):
                through = labelled.searchsorted(ends)
                has_label = np.diff(through, prepend=0) > 0
                found[has_label] = viewed[labelled[through[has_label] - 1]]
            return found

        return self._by_row(("marks", labels[: self.node_count].tobytes()), find)

    def _by_row(self, key: Hashable, compute: Callable[[Segment, Ints], Ints | Floats]) -> Ints:
        """Return a cached whole number for each row, in the narrowest type.

        The base's part is cached with the base.
        """

        def of_segment(segment: Segment) -> Ints:
            rows = np.arange(segment.count)
            values = np.concatenate([compute(segment, rows[run]) for run in segment.pieces(rows)])
            return values.astype(np.min_scalar_type(int(values.max(initial=0))))

        def of_both() -> Ints:
            old = self.base.cache.get(key, partial(of_segment, self.base))
            return np.concatenate((old, of_segment(self.recent)))

        return self.cache.get(key, of_both)

    def _locate(self, row: int) -> tuple[Segment, int]:
        """Return the segment that holds the row, and the row's number there."""
        if row < self.base.count:
            return self.base, row
        return self.recent, row - self.base.count
