"""A visitor's trail, joined from the store, this worker's memory and the cookie.

The store lags by a second, this worker saw only its share of the clicks, and the cookie has
neither reloads nor another tab's views. Between them they know every page that was seen.
"""

from collections.abc import Sequence

from wsdm_adapt.engine.snapshot import Snapshot
from wsdm_adapt.http.cookies import SessionCookie

_SESSIONS_PER_GENERATION = 5_000


# A cookie's count of views and its time, which tell it from the session's other cookies.
_Stamp = tuple[int, int]
_Remembered = tuple[_Stamp | None, Sequence[int]]
_NOTHING: _Remembered = None, []


class Trails:
    def __init__(self) -> None:
        self._basis = ("", 0)
        self._newer: dict[int, _Remembered] = {}
        self._older: dict[int, _Remembered] = {}

    def so_far(self, snapshot: Snapshot, cookie: SessionCookie) -> Sequence[int]:
        """The nodes that the session has viewed, in order and with revisits."""
        model, session = snapshot.model, cookie.session
        if (basis := _basis(snapshot)) != self._basis:
            self._newer, self._older, self._basis = {}, {}, basis
        stamp, known = self._newer.get(session) or self._older.get(session) or _NOTHING
        # The archive holds only sessions that have ended.
        recent = snapshot.history.recent
        if (row := recent.row_of(session)) is not None:
            stored = recent.views_of(row).tolist()
            if stored != known[: len(stored)]:
                known = _extend(stored, _by_latest_view(known))
        if stamp == (cookie.views, cookie.time):
            # This worker wrote the cookie, and so knows all that is on it.
            return known
        # A cookie has one node for each page, in the order of their latest views.
        in_cookie = cookie.trail(model.node_by_tag)
        if len(model.pages) != model.size:
            in_cookie = model.nodes_along(filter(None, map(model.page_of, in_cookie)))
        return _extend(known, in_cookie)

    def remember(self, snapshot: Snapshot, cookie: SessionCookie, views: Sequence[int]) -> None:
        """`cookie` is the one that goes out with the last of the views."""
        if _basis(snapshot) == self._basis:
            if len(self._newer) >= _SESSIONS_PER_GENERATION:
                self._newer, self._older = {}, self._newer
            self._newer[cookie.session] = (cookie.views, cookie.time), views


def _basis(snapshot: Snapshot) -> tuple[str, int]:
    """What is remembered lapses when nodes are numbered anew, or a session may have been erased."""
    return snapshot.model.fingerprint, snapshot.archive.marks.rewrites


def _by_latest_view(views: Sequence[int]) -> list[int]:
    return [*dict.fromkeys(reversed(views))][::-1]


def _extend(views: Sequence[int], latest: Sequence[int]) -> Sequence[int]:
    """Appends the end of `latest` that `views` cannot account for."""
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
