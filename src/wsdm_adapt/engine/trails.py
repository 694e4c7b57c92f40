"""A visitor's trail, joined from the store, this worker's memory and the cookie.

The store lags by a second, this worker saw only its share of the clicks, and the cookie has
neither reloads nor another tab's views. Between them they know every page that was seen.
"""

from collections.abc import Sequence

from wsdm_adapt.engine.snapshot import Snapshot

_SESSIONS_PER_GENERATION = 5_000


class Trails:
    def __init__(self) -> None:
        self._basis = ("", 0)
        self._newer: dict[int, Sequence[int]] = {}
        self._older: dict[int, Sequence[int]] = {}

    def so_far(self, snapshot: Snapshot, session: int, cookie: Sequence[int]) -> Sequence[int]:
        """`cookie` has one node for each page, in the order of their latest views."""
        model = snapshot.model
        if (basis := _basis(snapshot)) != self._basis:
            self._newer, self._older, self._basis = {}, {}, basis
        known = self._newer.get(session) or self._older.get(session) or []
        # The archive holds only sessions that have ended.
        recent = snapshot.history.recent
        if (row := recent.row_of(session)) is not None:
            stored = recent.views_of(row).tolist()
            if stored != known[: len(stored)]:
                known = _extend(stored, _by_latest_view(known))
        if len(model.pages) != model.size:
            cookie = model.nodes_along([page for page in map(model.page_of, cookie) if page])
        return _extend(known, cookie)

    def remember(self, snapshot: Snapshot, session: int, views: Sequence[int]) -> None:
        if _basis(snapshot) == self._basis:
            if len(self._newer) >= _SESSIONS_PER_GENERATION:
                self._newer, self._older = {}, self._newer
            self._newer[session] = views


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
