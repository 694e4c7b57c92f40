"""Totals over the snapshot's sessions and the newest anonymous steps. No view is read from disk."""

from collections.abc import Iterator, Sequence
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np

from wsdm_adapt.arrays import Bools, Ints
from wsdm_adapt.engine.snapshot import Snapshot
from wsdm_adapt.history import ViewLog
from wsdm_adapt.recommend.visits import page_nodes
from wsdm_adapt.store import Database, counts

# Sessions are taken this many at a time, which bounds the memory that a screen needs.
_SESSIONS_PER_CHUNK = 50_000


class Moves(NamedTuple):
    """Counts of the moves among some nodes, and into and out of one chosen node."""

    # [i, j] counts the moves from the i-th node that was asked about to the j-th.
    between: Ints
    # By node, the moves into the chosen node and out of it.
    into: Ints
    out_of: Ints


class Endings(NamedTuple):
    """Counts, by node, of how often visits stop there."""

    views: Ints
    # Views after which the visitor left, or went back to the page before.
    stops: Ints
    # Sessions that came by way of other pages and ended here, and their clicks in all.
    arrivals: Ints
    clicks: Ints


class TrafficStats:
    """Computes the console's totals.

    A page that has several nodes is counted under the first of them.
    """

    def __init__(self, db: Database, snapshot: Snapshot) -> None:
        self._db = db
        self._snapshot = snapshot
        self._size = snapshot.model.size

    @cached_property
    def visits(self) -> Ints:
        """Return, by node, the sessions that saw it, plus the views of visitors who have none."""
        _, target, count = self._steps
        visits = self._sum_by_node(target, count)
        in_sessions = self._snapshot.history.popularity
        visits[: len(in_sessions)] += in_sessions
        return visits

    @cached_property
    def arrivals(self) -> Ints:
        """Return, by node, the moves that led to it from another page."""
        totals = (self._sum_by_node(target, count) for _, target, count in self._all_moves())
        return reduce(np.add, totals)

    def sessions_and_views(self, start: int, width: int, count: int) -> tuple[Ints, Ints]:
        """Return the sessions and the views in each of `count` periods.

        `start` and `width` are in microseconds.
        """
        sessions, views = np.zeros((2, count + 2), np.int64)
        for chunk in self._chunks():
            period = np.clip((chunk.time - start) // width + 1, 0, count + 1)
            views += np.bincount(period, minlength=count + 2)
            sessions += np.bincount(period[_starts(chunk)], minlength=count + 2)
        return sessions[1:-1], views[1:-1]

    def moves(self, nodes: Sequence[int], chosen: int) -> Moves:
        # All other nodes share one extra row and column, which are then left out.
        width = len(nodes) + 1
        place = np.full(self._size, len(nodes), np.int32)
        place[nodes] = np.arange(len(nodes))
        # A node that is listed twice has only one place.
        wanted = np.ix_(place[nodes], place[nodes])
        between = np.zeros(width * width)
        into, out_of = np.zeros((2, self._size), np.int64)
        for source, target, count in self._all_moves():
            between += np.bincount(place[source] * width + place[target], count, width * width)
            into += self._sum_by_node(source[target == chosen], count[target == chosen])
            out_of += self._sum_by_node(target[source == chosen], count[source == chosen])
        return Moves(between.reshape(width, width)[wanted].astype(np.int64), into, out_of)

    def paths_from(self, sources: Bools) -> tuple[Ints, Ints]:
        """Return the sources and targets of the distinct moves that left these nodes."""
        pairs = [
            np.unique((source.astype(np.int64) * self._size + target)[sources[source]])
            for source, target, _ in self._all_moves()
        ]
        return np.divmod(np.unique(np.concatenate(pairs)), self._size)

    def endings(self) -> Endings:
        views, stops, arrivals, clicks = np.zeros((4, self._size), np.int64)
        for chunk in self._chunks():
            log = chunk.select(_starts(chunk) | (chunk.node != np.roll(chunk.node, 1)))
            page, is_first = log.node, _starts(log)
            is_last = np.roll(is_first, -1)
            goes_back = ~is_first & (np.roll(page, 1) == np.roll(page, -1))
            # The browser's cache may have hidden the return, but the next Referer gives it away.
            goes_back |= np.roll(log.came_from(), -1) != page
            taken = np.flatnonzero(is_last) - np.flatnonzero(is_first)
            views += self._sum_by_node(page)
            stops += self._sum_by_node(page[is_last | goes_back])
            arrivals += self._sum_by_node(page[is_last & ~is_first])
            clicks += self._sum_by_node(page[is_last], taken)
        return Endings(views, stops, arrivals, clicks)

    @cached_property
    def _steps(self) -> tuple[Ints, Ints, Ints]:
        return counts.newest_steps(self._db, self._snapshot.archive.sitemap)

    def _sum_by_node(self, nodes: Ints, amounts: Ints | None = None) -> Ints:
        return np.bincount(nodes, amounts, self._size).astype(np.int64)

    def _all_moves(self) -> Iterator[tuple[Ints, Ints, Ints]]:
        """Yield the sources, targets and counts of all moves, a chunk at a time."""
        source, target, count = self._steps
        yield source[source >= 0], target[source >= 0], count[source >= 0]
        for log in self._chunks():
            source = log.came_from()
            is_move = (source >= 0) & (source != log.node)
            yield source[is_move], log.node[is_move], np.ones(is_move.sum(), np.int8)

    def _chunks(self) -> Iterator[ViewLog]:
        """Yield the history's page views, a bounded number of whole sessions at a time."""
        history, sitemap = self._snapshot.history, self._snapshot.archive.sitemap
        # The history repeats a view for each node of its page. The last entry keeps -1 as it is.
        first = np.r_[page_nodes(sitemap), -1] if len(sitemap.pages) != sitemap.size else None
        for segment in history.base, history.recent:
            for row in range(0, segment.count, _SESSIONS_PER_CHUNK):
                log = segment.log(np.arange(row, min(row + _SESSIONS_PER_CHUNK, segment.count)))
                if first is not None:
                    log = log._replace(source=first[log.source]).select(first[log.node] == log.node)
                yield log


def _starts(log: ViewLog) -> Bools:
    """Return which views are the first of their sessions."""
    starts: Bools = np.diff(log.session, prepend=log.session[:1] ^ 1) != 0
    return starts
