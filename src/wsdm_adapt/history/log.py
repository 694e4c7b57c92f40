"""Raw traffic as columns: views that belong to a session, and anonymous steps."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from wsdm_adapt.arrays import Bools, Ints

_NO_SOURCES: Ints = np.empty(0, np.int32)


class ViewLog(NamedTuple):
    """Page views as columns, in any order. Views with equal times keep their order."""

    session: Ints  # int64 keys
    time: Ints  # int64 microseconds
    node: Ints  # int32
    offered: Bools  # reached by a link that we showed
    # int32: the node that the Referer named, or -1. It is empty if no view has one.
    source: Ints = _NO_SOURCES

    @classmethod
    def empty(cls) -> ViewLog:
        keys = np.empty(0, np.int64)
        return cls(keys, keys, np.empty(0, np.int32), np.empty(0, np.bool_))

    @classmethod
    def join(cls, logs: Iterable[ViewLog]) -> ViewLog:
        parts = [log for log in logs if len(log.node)] or [cls.empty()]
        if len(parts) == 1:
            return parts[0]
        if any(len(log.source) for log in parts):
            parts = [log._replace(source=log.sources()) for log in parts]
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def select(self, which: Bools | Ints | slice) -> ViewLog:
        source = self.source[which] if len(self.source) else self.source
        return ViewLog(
            self.session[which], self.time[which], self.node[which], self.offered[which], source
        )

    def only(self, which: Bools) -> ViewLog:
        """Return what `select` does, with no copy if that is everything."""
        return self if which.all() else self.select(which)

    def sources(self) -> Ints:
        """Return `source` with an entry for every view."""
        return self.source if len(self.source) else np.full(len(self.node), -1, np.int32)

    def came_from(self) -> Ints:
        """Return the node from which each view was reached, in a log by session and then time.

        That is the one that its Referer named, or else the one viewed before it. It is -1 for a
        session's first view, and for a page that the Back button fetched again.
        """
        is_first = np.ones(len(self.node), np.bool_)
        is_first[1:] = self.session[1:] != self.session[:-1]
        previous = np.where(is_first, -1, np.roll(self.node, 1))
        if not len(self.source):
            return previous
        row, is_named = is_first.cumsum(), self.source >= 0
        # Back sends the Referer that the page was first fetched with.
        order = np.lexsort((self.source, self.node, row))
        is_repeat = np.zeros_like(is_first)
        is_same = [np.diff(column[order]) == 0 for column in (row, self.node, self.source)]
        is_repeat[order[1:]] = np.logical_and.reduce(is_same)
        sends_referers = np.bincount(row, is_named)[row] > 0
        is_back = is_repeat & sends_referers & (self.source != previous)
        origin = np.where(is_back, -1, np.where(is_named, self.source, previous))
        return np.where(is_first | (self.node == previous), previous, origin)


class Steps(NamedTuple):
    """Daily counts of moves by visitors whom we do not follow. The numbers are int32."""

    source: Ints  # -1 when unknown
    target: Ints
    day: Ints
    count: Ints  # type: ignore[assignment]  # hides tuple.count, which nobody needs here
    offered: Bools  # by a link that the source's block showed

    @classmethod
    def empty(cls) -> Steps:
        none = np.empty(0, np.int32)
        return cls(none, none, none, none, np.empty(0, np.bool_))


class SessionBatch(NamedTuple):
    """Sessions on their way between a file and the store.

    It has the sessions' names, and three arrays with one entry for each view.
    """

    names: Sequence[str]
    session: Ints  # a position in `names`
    time: Ints  # microseconds
    node: Ints  # `page.node`
