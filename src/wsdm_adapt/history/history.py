"""All sessions that a worker knows: a large shared segment, then a small fresh one."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from functools import cached_property

import numpy as np

from wsdm_adapt.arrays import Floats, Ints, row_positions
from wsdm_adapt.history.bitsets import Bits, add_rows, pack, unpack, word_count
from wsdm_adapt.history.memo import Memo
from wsdm_adapt.history.segment import Segment, pieces

# Up to here, a Python loop over sessions beats the fixed cost of the array calls.
FEW_SESSIONS = 12
# Reaching one row by its number takes as long as going over this many in order.
_ROWS_PER_SCATTERED = 20


class History:
    """Two segments with no session in common, over the same nodes. The base's rows come first.

    A node past `node_count`, which only a policy can have added, has no viewers.
    """

    def __init__(self, base: Segment, recent: Segment) -> None:
        self.base = base
        self.recent = recent
        self.count = base.count + recent.count
        self.node_count = base.node_count
        self.memo = Memo()

    @classmethod
    def empty(cls, node_count: int) -> History:
        none = Segment.empty(node_count)
        return cls(none, none)

    @cached_property
    def popularity(self) -> Ints:
        """By node, how many sessions viewed it."""
        return self.base.popularity + self.recent.popularity

    @cached_property
    def view_levels(self) -> Ints:
        """The distinct numbers of views that a session has of a node, ascending from 0."""
        return np.union1d(self.base.view_levels, self.recent.view_levels)

    @cached_property
    def all_bits(self) -> Bits:
        bits = np.full(word_count(self.count), ~np.uint64(0))
        bits[-1:] >>= np.uint64(-self.count % 64)
        return bits

    @cached_property
    def lengths(self) -> tuple[Ints, Ints]:
        """Some numbers, and by row which of them is that session's number of distinct nodes."""
        lengths = self.totals(np.ones(self.view_levels[-1] + 1, np.int64))
        if lengths.itemsize == 1:
            return np.arange(int(lengths.max(initial=0)) + 1), lengths
        # A few very long sessions must not make the list long.
        occurs = np.zeros(int(lengths.max()) + 1, np.bool_)
        occurs[lengths] = True
        places = (occurs.cumsum() - 1).clip(0).astype(np.min_scalar_type(occurs.sum()))
        return occurs.nonzero()[0], places[lengths]

    def length_bits(self, place: int) -> Bits:
        """The rows that have this one of the `lengths`."""
        bits: Bits | None = self.memo.get(key := ("length", place))
        return self.memo.keep(key, pack(self.lengths[1] == place)) if bits is None else bits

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
        """The session's nodes in the order viewed, revisits included."""
        segment, row = self._locate(row)
        return segment.views_of(row)

    def seen_by(self, row: int) -> Ints:
        """The session's distinct nodes, ascending."""
        old = self.base.count
        return self.base.seen_by(row) if row < old else self.recent.seen_by(row - old)

    def view_count(self, row: int, node: int) -> int:
        return int(np.count_nonzero(self.views_of(row) == node))

    def sessions_of(self, node: int) -> Ints:
        """The rows that viewed the node, ascending."""
        return self.viewers(node)[0]

    def viewers(self, node: int) -> tuple[Ints, Ints]:
        """The rows that viewed the node, ascending, and how often each did."""
        base, recent = self.base, self.recent
        old = new = slice(0)
        if node < self.node_count:
            old = slice(*base.viewer_ptr[node : node + 2])
            new = slice(*recent.viewer_ptr[node : node + 2])
        return (
            np.concatenate((base.viewer_row[old], recent.viewer_row[new] + base.count)),
            np.concatenate((base.viewer_views[old], recent.viewer_views[new])),
        )

    def viewer_bits(self, node: int) -> Bits:
        """The rows that viewed the node."""
        bits: Bits | None = self.memo.get(node)
        if bits is not None:
            return bits
        bits = np.zeros(word_count(self.count), np.uint64)
        if node < self.node_count:
            base, rows = self.base, self.recent.sessions_of(node) + self.base.count
            if (slot := base.bitset_slot.item(node)) >= 0:
                bits[: base.bitset_table.shape[1]] = base.bitset_table[slot]
            else:
                rows = np.concatenate((base.sessions_of(node), rows))
            add_rows(bits, rows)
        return self.memo.keep(node, bits)

    def add_to_viewers(self, totals: Ints, node: int, by_views: Ints) -> None:
        """Adds `by_views[views]` for each row that viewed the node. Unsigned totals wrap around."""
        rows, views = self.viewers(node)
        amounts = by_views.astype(totals.dtype)
        if len(rows) * _ROWS_PER_SCATTERED > self.count:
            # Most sessions view a node once, and those are quicker to reach as bits.
            totals += unpack(self.viewer_bits(node), self.count) * amounts[1]
            again = (views > 1).nonzero()[0]
            rows, views, amounts = rows.take(again), views.take(again), amounts - amounts[1]
        np.add.at(totals, rows, amounts.take(views))

    def covisits(self, node: int) -> Ints:
        """By node, how many sessions viewed both it and this one."""
        if node >= self.node_count:
            return np.zeros(self.node_count, np.int32)
        counts: Ints | None = self.memo.get(~node)
        if counts is None:
            counts, rows = self.base.covisits(node), self.recent.sessions_of(node)
            if len(rows) > FEW_SESSIONS:
                counts = self.memo.keep(~node, counts + self.recent.count_viewers(rows))
            elif len(rows):
                counts = counts.copy()
                nodes = np.concatenate([*map(self.recent.seen_by, rows.tolist())])
                np.add.at(counts, nodes, counts.dtype.type(1))
        return counts

    def totals(self, worth: Ints) -> Ints:
        """By row, the sum of `worth[views]` over the nodes viewed. No worth is negative."""
        levels = self.view_levels

        def add_up(segment: Segment, rows: Ints) -> Floats | Ints:
            at = row_positions(segment.seen_ptr, rows)
            owner = np.arange(len(rows)).repeat(segment.seen_ptr[rows + 1] - segment.seen_ptr[rows])
            return np.bincount(owner, worth.take(segment.seen_views.take(at)), len(rows))

        return self._by_row(("totals", levels.tobytes(), worth[levels].tobytes()), add_up)

    def last_marks(self, marks: Ints) -> Ints:
        """By row, the mark of the last node viewed whose mark is not 0; 0 if there is none."""

        def find(segment: Segment, rows: Ints) -> Ints:
            found = np.zeros(len(rows), np.int64)
            viewed = marks.take(segment.view_node.take(row_positions(segment.view_ptr, rows)))
            ends = (segment.view_ptr[rows + 1] - segment.view_ptr[rows]).cumsum()
            if len(marked := viewed.nonzero()[0]):
                through = marked.searchsorted(ends)
                has_mark = np.diff(through, prepend=0) > 0
                found[has_mark] = viewed[marked[through[has_mark] - 1]]
            return found

        return self._by_row(("marks", marks[: self.node_count].tobytes()), find)

    def _by_row(self, key: Hashable, compute: Callable[[Segment, Ints], Ints | Floats]) -> Ints:
        """A whole number for each row, in the narrowest type. The base's part outlives us."""
        values: Ints | None = self.memo.get(key)
        if values is not None:
            return values
        parts = []
        for segment in self.base, self.recent:
            part = segment.memo.get(key)
            if part is None:
                rows = np.arange(segment.count)
                runs = pieces(segment.view_ptr, rows, segment.longest)
                part = np.concatenate([compute(segment, rows[run]) for run in runs])
                narrowest = np.min_scalar_type(int(part.max(initial=0)))
                part = segment.memo.keep(key, part.astype(narrowest))
            parts.append(part)
        return self.memo.keep(key, np.concatenate(parts))

    def _locate(self, row: int) -> tuple[Segment, int]:
        if row < self.base.count:
            return self.base, row
        return self.recent, row - self.base.count
