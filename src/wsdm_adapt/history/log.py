"""Raw traffic as columns: views that belong to a session, and anonymous steps."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from wsdm_adapt.arrays import Bools, Ints


class ViewLog(NamedTuple):
    """Page views as columns, in any order. Views with equal times keep their order."""

    session: Ints  # int64 keys
    time: Ints  # int64 microseconds
    node: Ints  # int32
    offered: Bools  # reached by a link that we showed

    @classmethod
    def empty(cls) -> ViewLog:
        keys = np.empty(0, np.int64)
        return cls(keys, keys, np.empty(0, np.int32), np.empty(0, np.bool_))

    @classmethod
    def join(cls, logs: Iterable[ViewLog]) -> ViewLog:
        return cls(*map(np.concatenate, zip(cls.empty(), *logs, strict=True)))

    def select(self, which: Bools | Ints) -> ViewLog:
        return ViewLog(self.session[which], self.time[which], self.node[which], self.offered[which])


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
