"""A fixed set of sessions, stored by session and by node, and its two indexes of bits.

Each index leads from a node to the sessions that viewed it. It is built from ragged rows of
distinct nodes, one row a session, and fits a budget of bytes.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from dataclasses import dataclass, fields, replace
from functools import cached_property, reduce
from operator import neg
from typing import NamedTuple, Self

import numpy as np

from wsdm_adapt.arrays import (
    Bools,
    Bundle,
    Ints,
    count_values,
    group_by,
    pointers,
    row_numbers,
    row_pieces,
    row_positions,
)
from wsdm_adapt.history.bitsets import Bits, bit_table, word_count
from wsdm_adapt.history.cache import ArrayCache
from wsdm_adapt.history.log import ViewLog

# The shorter half of the sessions is left out of `LongestSessions`, unless they are few.
_MIN_INDEXED_SESSIONS = 2048


# The co-visit table grows with the number of (session, node) pairs, never with pages squared.
_COVISIT_CELLS_PER_PAIR = 16
_MAX_COVISIT_CELLS = 32_000_000
# For each table of bits: in a file that workers share, and in a worker's own memory.
SHARED_TABLE_BYTES = 32_000_000
PRIVATE_TABLE_BYTES = 4_000_000
# Up to here, a Python loop over sessions beats the fixed cost of the array calls.
FEW_SESSIONS = 12
# A pass over many sessions goes in pieces of about this many views, to bound its memory.
VIEWS_PER_PIECE = 1 << 17


def slots_for(nodes: Ints, node_count: int) -> Ints:
    """Return, by node, its place among `nodes`, or -1."""
    slots = np.full(node_count, -1, np.int32)
    slots[nodes] = np.arange(len(nodes))
    return slots


class PopularNodes(NamedTuple):
    """An index of all sessions, for as many of the most viewed nodes as fit."""

    slots: Ints  # by node, its row in the table, or -1
    table: Bits

    @classmethod
    def build(cls, ptr: Ints, nodes: Ints, node_count: int, max_bytes: int) -> Self:
        words = word_count(len(ptr) - 1)
        by_popularity = np.argsort(-count_values(nodes, node_count), kind="stable")
        popular = by_popularity[: max_bytes // (8 * words)] if words else by_popularity
        slots = slots_for(popular, node_count)
        slot = slots[nodes]
        is_kept = slot >= 0
        return cls(slots, bit_table(slot[is_kept], row_numbers(ptr)[is_kept], len(popular), words))


class LongestSessions(NamedTuple):
    """An index of all nodes, for the sessions that viewed the most of them, longest first."""

    rows: Ints
    # Their numbers of nodes, and then that of the longest session which is left out, or 0.
    lengths: Ints
    table: Bits  # by node; bit i stands for `rows[i]`

    @classmethod
    def build(cls, ptr: Ints, nodes: Ints, node_count: int, max_bytes: int) -> Self:
        lengths = np.diff(ptr)
        wanted = max(len(lengths) // 2, _MIN_INDEXED_SESSIONS)
        count = min(wanted, 8 * max_bytes // max(node_count, 1), len(lengths))
        longest_first = np.argsort(-lengths, kind="stable")
        rows = longest_first[:count].astype(np.int32)
        viewed = nodes.take(row_positions(ptr, rows))
        places = np.arange(count).repeat(lengths[rows])
        table = bit_table(viewed, places, node_count, word_count(count))
        in_order = np.pad(lengths[longest_first[: count + 1]], (0, 1))
        return cls(rows, in_order[: count + 1], table)

    def length_at(self, place: int) -> int:
        """Return the length of the session at that place, from 0, or of the first left out."""
        length: int = self.lengths.item(min(place, len(self.rows)))
        return length

    def count_from(self, length: int) -> int:
        """Return how many of the sessions are at least that long."""
        return bisect_right(self.lengths.data, -length, hi=len(self.rows), key=neg)


@dataclass(frozen=True, eq=False, repr=False)
class Segment:
    """An immutable set of sessions.

    Sessions are rows, oldest start first. Each `*_ptr` cuts the arrays under it into rows.
    """

    keys: Ints
    starts: Ints
    sorted_keys: Ints
    sorted_key_row: Ints

    # By session: every view, in order.
    view_ptr: Ints
    view_node: Ints
    view_time: Ints
    view_offered: Bools
    view_source: Ints  # empty if no view has one

    # By session: its distinct nodes, ascending, and how often it viewed each.
    seen_ptr: Ints
    seen_node: Ints
    seen_views: Ints

    # By node: the sessions that viewed it, ascending, and how often each did.
    viewer_ptr: Ints
    viewer_row: Ints
    viewer_views: Ints

    view_levels: Ints  # the distinct numbers of views that a session has of a node, with 0

    # Co-visits of the nodes that would take longest to count. A slot is a table's row, or -1.
    covisit_slot: Ints
    covisit_table: Ints

    # The fields of `popular` and of `longest`.
    popular_slots: Ints
    popular_table: Bits
    longest_rows: Ints
    longest_lengths: Ints
    longest_table: Bits

    @classmethod
    def build(cls, log: ViewLog, node_count: int, *, indexed: bool) -> Segment:
        """Arrange a log by session and by node.

        `indexed` adds tables that make answers faster but never different.
        """
        by_session = _by_session(log)
        seen_ptr, seen_node, seen_views = _distinct(by_session["view_ptr"], by_session["view_node"])
        viewer_ptr, by_node = group_by(seen_node, node_count)
        viewer_row, viewer_views = row_numbers(seen_ptr)[by_node], seen_views[by_node]
        del by_node
        segment = cls(
            **by_session,
            seen_ptr=seen_ptr,
            seen_node=seen_node,
            seen_views=seen_views,
            viewer_ptr=viewer_ptr,
            viewer_row=viewer_row,
            viewer_views=viewer_views,
            view_levels=np.union1d(seen_views[seen_views > 1], np.arange(1 + (1 in seen_views))),
            covisit_slot=np.full(node_count, -1, np.int32),
            covisit_table=np.empty((0, node_count), np.int32),
            **_bit_tables(seen_ptr, seen_node, node_count, 0, PRIVATE_TABLE_BYTES),
        )
        return segment.with_indexes() if indexed else segment

    def with_indexes(self) -> Segment:
        """Return the segment as `build` makes it with `indexed`."""
        sizes = SHARED_TABLE_BYTES, SHARED_TABLE_BYTES
        tables = _bit_tables(self.seen_ptr, self.seen_node, self.node_count, *sizes)
        segment = replace(self, **tables)
        return segment._with_covisits() if self.count else segment

    @classmethod
    def empty(cls, node_count: int) -> Segment:
        return cls.build(ViewLog.empty(), node_count, indexed=False)

    @classmethod
    def from_bundle(cls, bundle: Bundle) -> Segment:
        return cls(**bundle)

    def to_bundle(self) -> Bundle:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @cached_property
    def count(self) -> int:
        return len(self.keys)

    @cached_property
    def node_count(self) -> int:
        return len(self.viewer_ptr) - 1

    @cached_property
    def popularity(self) -> Ints:
        """Return, by node, how many sessions viewed it."""
        return np.diff(self.viewer_ptr)

    @cached_property
    def popular(self) -> PopularNodes:
        return PopularNodes(self.popular_slots, self.popular_table)

    @cached_property
    def longest(self) -> LongestSessions:
        return LongestSessions(self.longest_rows, self.longest_lengths, self.longest_table)

    @cached_property
    def _most_views(self) -> int:
        return int(np.diff(self.view_ptr).max(initial=0))

    @cached_property
    def cache(self) -> ArrayCache:
        """Return the cache for what is worth keeping as long as this segment is in use."""
        return ArrayCache()

    @cached_property
    def _seen_ptr(self) -> memoryview:
        """Return `seen_ptr` as plain integers, which make a slice in half the time."""
        return self.seen_ptr.data

    def row_of(self, key: int) -> int | None:
        # Unlike `searchsorted`, this keeps the interpreter lock, which is slow to get back.
        keys = self.sorted_keys.data
        at = bisect_left(keys, key)
        return int(self.sorted_key_row[at]) if at < self.count and keys[at] == key else None

    def log(self, rows: Ints) -> ViewLog:
        """Return the views of these sessions, from which another segment can be built."""
        at = row_positions(self.view_ptr, rows)
        session = self.keys[rows].repeat(self.view_ptr[rows + 1] - self.view_ptr[rows])
        source = self.view_source[at] if len(self.view_source) else self.view_source
        return ViewLog(
            session, self.view_time[at], self.view_node[at], self.view_offered[at], source
        )

    def views_of(self, row: int) -> Ints:
        return self.view_node[self.view_ptr[row] : self.view_ptr[row + 1]]

    def seen_by(self, row: int) -> Ints:
        """Return the session's distinct nodes, ascending."""
        return self.seen_node[self._seen_ptr[row] : self._seen_ptr[row + 1]]

    def sessions_of(self, node: int) -> Ints:
        """Return the rows that viewed the node, ascending."""
        return self.viewer_row[self.viewer_ptr.item(node) : self.viewer_ptr.item(node + 1)]

    def pieces(self, rows: Ints) -> list[slice]:
        """Cut `rows` into one or more runs, each with a bounded number of views."""
        if len(rows) * self._most_views <= VIEWS_PER_PIECE:
            return [slice(None)]
        lengths = self.view_ptr[rows + 1] - self.view_ptr[rows]
        return list(row_pieces(pointers(lengths), VIEWS_PER_PIECE))

    def count_viewers(self, rows: Ints) -> Ints:
        """Return, by node, how many of these sessions viewed it."""
        rows = rows.astype(np.intp, copy=False)
        return reduce(np.add, (self._count_viewers(rows[piece]) for piece in self.pieces(rows)))

    def _count_viewers(self, rows: Ints) -> Ints:
        if 0 < len(rows) <= FEW_SESSIONS:
            nodes = np.concatenate([*map(self.seen_by, rows.tolist())])
        else:
            nodes = self.seen_node.take(row_positions(self.seen_ptr, rows))
        return np.bincount(nodes, minlength=self.node_count)

    def covisits(self, node: int) -> Ints:
        """Return, by node, how many sessions viewed both it and this one."""
        slot = self.covisit_slot.item(node)
        if slot < 0:
            return self.count_viewers(self.sessions_of(node))
        counts: Ints = self.covisit_table[slot]
        return counts

    def _with_covisits(self) -> Segment:
        """Return a copy with a table of co-visits for the nodes that take longest to count."""
        lengths, work = np.diff(self.seen_ptr), np.zeros(self.node_count, np.int64)
        np.add.at(work, self.seen_node, lengths.repeat(lengths))
        cells = min(_COVISIT_CELLS_PER_PAIR * len(self.seen_node), _MAX_COVISIT_CELLS)
        costly = np.argsort(-work, kind="stable")[: cells // self.node_count]
        covisit_table = np.empty((len(costly), self.node_count), np.int32)
        for slot, node in enumerate(costly.tolist()):
            covisit_table[slot] = self.covisits(node)
        slots = slots_for(costly, self.node_count)
        return replace(self, covisit_slot=slots, covisit_table=covisit_table)


def _by_session(log: ViewLog) -> Bundle:
    """Return a segment's keys and views. Of sessions that start together, the first seen leads."""
    sorted_keys = np.sort(log.session)
    sorted_keys = np.concatenate([sorted_keys[:1], sorted_keys[1:][np.diff(sorted_keys) != 0]])
    key_of_view = sorted_keys.searchsorted(log.session).astype(np.int32)
    count, view_count = len(sorted_keys), len(key_of_view)
    first_entry = np.full(count, view_count, np.int32)
    np.minimum.at(first_entry, key_of_view, np.arange(view_count, dtype=np.int32))
    starts = log.time[first_entry]
    np.minimum.at(starts, key_of_view, log.time)
    key_of_row = np.lexsort((first_entry, starts))
    row_of_key = np.empty(count, np.int32)
    row_of_key[key_of_row] = np.arange(count)
    lengths = count_values(key_of_view, count)[key_of_row]
    in_order = np.lexsort((log.time, row_of_key[key_of_view]))
    return {
        "keys": sorted_keys[key_of_row],
        "starts": starts[key_of_row],
        "sorted_keys": sorted_keys,
        "sorted_key_row": row_of_key,
        "view_ptr": pointers(lengths),
        "view_node": log.node[in_order].astype(np.int32, copy=False),
        "view_time": log.time[in_order],
        "view_offered": log.offered[in_order],
        "view_source": log.source[in_order] if len(log.source) else log.source,
    }


def _distinct(ptr: Ints, values: Ints) -> tuple[Ints, Ints, Ints]:
    """Return ragged rows of each row's distinct values, ascending, and how often each occurs."""
    lengths = np.empty(len(ptr) - 1, np.int64)
    distinct, counts = np.empty(len(values), np.int32), np.empty(len(values), np.int32)
    end = 0
    for rows in row_pieces(ptr, VIEWS_PER_PIECE):
        own = ptr[rows.start : rows.stop + 1]
        pairs = row_numbers(own).astype(np.int64) << 32 | values[own[0] : own[-1]]
        pairs, times = np.unique(pairs, return_counts=True)
        lengths[rows] = np.bincount(pairs >> 32, minlength=len(own) - 1)
        start, end = end, end + len(pairs)
        distinct[start:end], counts[start:end] = pairs & 0xFFFF_FFFF, times
    return pointers(lengths), distinct[:end], counts[:end]


def _bit_tables(
    ptr: Ints, nodes: Ints, node_count: int, popular_bytes: int, longest_bytes: int
) -> Bundle:
    """Return the fields of a segment's `popular` and `longest`."""
    # The rows after the last whole word of bits are left to `History`.
    whole_words = ptr[: (len(ptr) - 1) // 64 * 64 + 1]
    popular = PopularNodes.build(whole_words, nodes[: whole_words[-1]], node_count, popular_bytes)
    longest = LongestSessions.build(ptr, nodes, node_count, longest_bytes)
    return {
        f"{name}_{field}": array
        for name, index in [("popular", popular._asdict()), ("longest", longest._asdict())]
        for field, array in index.items()
    }
