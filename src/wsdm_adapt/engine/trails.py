"""A visitor's trail, joined from the store, this worker's memory and the cookie.

The store lags by a second, this worker saw only its share of the clicks, and the cookie has
neither reloads nor another tab's views. Between them they know every page that was seen.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from wsdm_adapt.engine.snapshot import Snapshot
from wsdm_adapt.http.cookies import SessionCookie

_SESSIONS_REMEMBERED = 10_000


class _Remembered(NamedTuple):
    """A session as of the last cookie that this worker wrote for it."""

    view_count: int = 0
    time: int = -1
    # What the nodes' numbers rest on.
    basis: tuple[str, int] | None = None
    nodes: Sequence[int] = ()


_NOTHING = _Remembered()


class Trails:
    """Remembers the sessions that this worker has served most recently."""

    def __init__(self) -> None:
        # Gives a session's list of one. This cache is written in C, and needs no lock.
        self._slot = lru_cache(_SESSIONS_REMEMBERED)(lambda session: [_NOTHING])

    def so_far(self, snapshot: Snapshot, cookie: SessionCookie) -> Sequence[int]:
        """Return the nodes that the session has viewed, in order and with revisits."""
        model, remembered = snapshot.model, self._slot(cookie.session)[0]
        if remembered.basis != _basis(snapshot):
            remembered = _NOTHING
        known = remembered.nodes or []
        # The archive holds only sessions that have ended.
        recent = snapshot.history.recent
        if (row := recent.row_of(cookie.session)) is not None:
            stored = recent.views_of(row).tolist()
            if stored != known[: len(stored)]:
                known = _extend(stored, _by_latest_view(known))
        if (remembered.view_count, remembered.time) == (cookie.views, cookie.time):
            # This worker wrote the cookie, and so knows all that is in it.
            return known
        # A cookie has one node for each page, in the order of their latest views.
        in_cookie = cookie.trail(model.node_by_tag)
        if len(model.pages) != model.size:
            in_cookie = model.nodes_along(filter(None, map(model.page_of, in_cookie)))
        return _extend(known, in_cookie)

    def view_count(self, cookie: SessionCookie) -> int:
        """Return how many views the session has had, even if the client resent an old cookie."""
        return max(cookie.views, self._slot(cookie.session)[0].view_count)

    def remember(self, snapshot: Snapshot, cookie: SessionCookie, views: Sequence[int]) -> None:
        """Keep a session's views. `cookie` is the one that goes out with the last of them."""
        remembered = _Remembered(cookie.views, cookie.time, _basis(snapshot), views)
        self._slot(cookie.session)[0] = remembered


def _basis(snapshot: Snapshot) -> tuple[str, int]:
    """Return what changes when nodes are numbered anew, or a session may have been erased."""
    return snapshot.model.fingerprint, snapshot.archive.revision.rewrites


def _by_latest_view(views: Sequence[int]) -> list[int]:
    return [*dict.fromkeys(reversed(views))][::-1]


def _extend(views: Sequence[int], latest: Sequence[int]) -> Sequence[int]:
    """Return `views` and the end of `latest` that they cannot account for."""
    if not views or views == latest:
        return latest
    distinct = _by_latest_view(views)
    if distinct[-len(latest) :] == latest:
        return views
    remaining = iter(distinct)
    for position, node in enumerate(latest):
        if node not in remaining:
            return [*views, *latest[position:]]
    return views
