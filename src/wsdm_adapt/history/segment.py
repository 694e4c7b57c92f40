"""A fixed set of sessions, stored by session and by node."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wsdm_adapt.arrays import Bools, Bundle, Ints, pointers, row_positions
from wsdm_adapt.history.bitsets import Bits, add_rows, word_count
from wsdm_adapt.history.log import ViewLog
from wsdm_adapt.history.memo import Memo

# Both tables grow with the number of (session, node) pairs, never with pages squared.
_COVISIT_CELLS_PER_PAIR = 8
_MAX_COVISIT_CELLS = 32_000_000
_ROWS_PER_BITSET_MEMBER = 256
# A pass over many sessions goes in pieces of about this many pairs, to bound its memory.
PAIRS_PER_PIECE = 1 << 17


@dataclass(frozen=True, eq=False, repr=False)
class Segment:
    """Sessions are rows, oldest start first. Each `*_ptr` cuts the arrays under it into rows."""

    keys: Ints
    starts: Ints
    sorted_keys: Ints
    sorted_key_row: Ints

    # By session: every view, in order.
    view_ptr: Ints
    view_node: Ints
    view_time: Ints
    view_offered: Bools

    # By session: its distinct nodes, ascending, and how often it viewed each.
    seen_ptr: Ints
    seen_node: Ints
    seen_views: Ints

    # By node: the sessions that viewed it, ascending, and how often each did.
    viewer_ptr: Ints
    viewer_row: Ints
    viewer_views: Ints

    view_levels: Ints  # the distinct numbers of views that a session has of a node, with 0

    # Ready answers for the nodes that would take longest. A slot is a table's row, or -1.
    covisit_slot: Ints
    covisit_table: Ints
    bitset_slot: Ints
    bitset_table: Bits

    @classmethod
    def build(cls, log: ViewLog, node_count: int, *, indexed: bool) -> Segment:
        """Arrange a log. `indexed` adds tables that make answers faster but never different."""
        sorted_keys, first_entry, key_of_view = np.unique(
            log.session, return_index=True, return_inverse=True
        )
        count = len(sorted_keys)
        starts = log.time[first_entry]
        np.minimum.at(starts, key_of_view, log.time)
        key_of_row = np.lexsort((first_entry, starts))
        row_of_key = np.empty(count, np.int32)
        row_of_key[key_of_row] = np.arange(count)
        row = row_of_key[key_of_view]
        in_order = np.lexsort((log.time, row))
        seen = _count_pairs(row, count, log.node, node_count)
        no_slots = np.full(node_count, -1, np.int32)
        segment = cls(
            sorted_keys[key_of_row],
            starts[key_of_row],
            sorted_keys,
            row_of_key,
            pointers(np.bincount(row, minlength=count)),
            log.node[in_order].astype(np.int32, copy=False),
            log.time[in_order],
            log.offered[in_order],
            *seen,
            *_count_pairs(log.node, node_count, row, count),
            view_levels=np.union1d(seen[2], [0]),
            covisit_slot=no_slots,
            covisit_table=np.empty((0, node_count), np.int32),
            bitset_slot=no_slots,
            bitset_table=np.empty((0, word_count(count)), np.uint64),
        )
        return segment._indexed() if indexed and count else segment

    @classmethod
    def empty(cls, node_count: int) -> Segment:
        return cls.build(ViewLog.empty(), node_count, indexed=False)

    @classmethod
    def from_bundle(cls, bundle: Mapping[str, NDArray[Any]]) -> Segment:
        # asarray drops the memmap subclass, whose hooks slow down every slice.
        return cls(**{field.name: np.asarray(bundle[field.name]) for field in fields(cls)})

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
        """By node, how many sessions viewed it."""
        return np.diff(self.viewer_ptr)

    @cached_property
    def longest(self) -> int:
        """The most views in one session."""
        return int(np.diff(self.view_ptr).max(initial=0))

    @cached_property
    def memo(self) -> Memo:
        """For what is worth keeping as long as this segment is in use."""
        return Memo()

    @cached_property
    def _seen_ptr(self) -> memoryview:
        """Gives plain integers, and so makes a slice in half the time."""
        return self.seen_ptr.data

    def row_of(self, key: int) -> int | None:
        # Unlike `searchsorted`, this keeps the interpreter lock, which is slow to get back.
        keys = self.sorted_keys.data
        at = bisect_left(keys, key)
        return int(self.sorted_key_row[at]) if at < self.count and keys[at] == key else None

    def log(self, rows: Ints) -> ViewLog:
        """The views of these sessions, from which another segment can be built."""
        at = row_positions(self.view_ptr, rows)
        session = self.keys[rows].repeat(self.view_ptr[rows + 1] - self.view_ptr[rows])
        return ViewLog(session, self.view_time[at], self.view_node[at], self.view_offered[at])

    def views_of(self, row: int) -> Ints:
        return self.view_node[self.view_ptr[row] : self.view_ptr[row + 1]]

    def seen_by(self, row: int) -> Ints:
        return self.seen_node[self._seen_ptr[row] : self._seen_ptr[row + 1]]

    def sessions_of(self, node: int) -> Ints:
        return self.viewer_row[self.viewer_ptr.item(node) : self.viewer_ptr.item(node + 1)]

    def count_viewers(self, rows: Ints) -> Ints:
        """By node, how many of these sessions viewed it."""
        first, *others = pieces(self.seen_ptr, rows := rows.astype(np.intp), self.longest)
        counts = self._count_viewers(rows[first])
        for piece in others:
            counts += self._count_viewers(rows[piece])
        return counts

    def _count_viewers(self, rows: Ints) -> Ints:
        nodes = self.seen_node.take(row_positions(self.seen_ptr, rows))
        return np.bincount(nodes, minlength=self.node_count)

    def covisits(self, node: int) -> Ints:
        """By node, how many sessions viewed both it and this one."""
        slot = self.covisit_slot.item(node)
        if slot < 0:
            return self.count_viewers(self.sessions_of(node))
        counts: Ints = self.covisit_table[slot]
        return counts

    def _indexed(self) -> Segment:
        lengths = np.diff(self.seen_ptr)
        work = np.bincount(self.seen_node, lengths.repeat(lengths), self.node_count)
        cells = min(_COVISIT_CELLS_PER_PAIR * len(self.seen_node), _MAX_COVISIT_CELLS)
        costly = np.argsort(-work, kind="stable")[: cells // self.node_count]
        covisit_table = np.empty((len(costly), self.node_count), np.int32)
        for slot, node in enumerate(costly.tolist()):
            covisit_table[slot] = self.covisits(node)

        popular = np.flatnonzero(self.popularity * _ROWS_PER_BITSET_MEMBER >= self.count)
        bitset_table = np.zeros((len(popular), word_count(self.count)), np.uint64)
        for slot, node in enumerate(popular.tolist()):
            add_rows(bitset_table[slot], self.sessions_of(node))

        return replace(
            self,
            covisit_slot=_slots(costly, self.node_count),
            covisit_table=covisit_table,
            bitset_slot=_slots(popular, self.node_count),
            bitset_table=bitset_table,
        )


def pieces(ptr: Ints, rows: Ints, longest: int) -> Iterator[slice]:
    """Cuts `rows` into one or more runs, each with a bounded number of values."""
    start = 0
    if len(rows) * longest > PAIRS_PER_PIECE:
        ends = (ptr[rows + 1] - ptr[rows]).cumsum()
        for stop in ends.searchsorted(range(PAIRS_PER_PIECE, ends[-1], PAIRS_PER_PIECE)).tolist():
            yield slice(start, stop)
            start = stop
    yield slice(start, len(rows))


def _count_pairs(
    major: Ints, major_count: int, minor: Ints, minor_count: int
) -> tuple[Ints, Ints, Ints]:
    """Ragged rows by `major`: the distinct `minor` values of each, and how often they occur."""
    width = max(minor_count, 1)
    pairs, counts = np.unique(major.astype(np.int64) * width + minor, return_counts=True)
    rows, columns = np.divmod(pairs, width)
    ptr = pointers(np.bincount(rows, minlength=major_count))
    return ptr, columns.astype(np.int32), counts.astype(np.int32)


def _slots(nodes: Ints, node_count: int) -> Ints:
    slots = np.full(node_count, -1, np.int32)
    slots[nodes] = np.arange(len(nodes))
    return slots
