"""All sessions that a worker knows: a large shared segment, then a small fresh one."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from wsdm_adapt.arrays import Ints
from wsdm_adapt.history.segment import Segment


class History:
    """Two segments with no session in common, over the same nodes. The base's rows come first."""

    def __init__(self, base: Segment, recent: Segment) -> None:
        self.base = base
        self.recent = recent
        self.count = base.count + recent.count
        self.node_count = base.node_count

    @classmethod
    def empty(cls, node_count: int) -> History:
        none = Segment.empty(node_count)
        return cls(none, none)

    @cached_property
    def popularity(self) -> Ints:
        """By node, how many sessions viewed it."""
        return self.base.popularity + self.recent.popularity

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
        segment, row = self._locate(row)
        return segment.seen_by(row)

    def view_count(self, row: int, node: int) -> int:
        return int(np.count_nonzero(self.views_of(row) == node))

    def sessions_of(self, node: int) -> Ints:
        """The rows that viewed the node, ascending."""
        recent = self.recent.sessions_of(node) + self.base.count
        return np.concatenate((self.base.sessions_of(node), recent))

    def covisits(self, node: int) -> Ints:
        """By node, how many sessions viewed both it and this one."""
        return self.base.covisits(node) + self.recent.covisits(node)

    def _locate(self, row: int) -> tuple[Segment, int]:
        if row < self.base.count:
            return self.base, row
        return self.recent, row - self.base.count
