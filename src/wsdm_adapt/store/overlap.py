"""Which views from an access log the store has already.

Nothing of a visitor's address is stored, not even a hash, so a session is recognised by its
content: the pages that it viewed and when. That holds however the logs are rotated, compressed,
joined or cut.

Say the store has a visit A 10:00, B 10:01, from a log that was cut there, and the whole log shows
A 10:00, B 10:01, C 10:02. That visit claims the stored one, and only C is added to it. Each stored
view can be claimed once, so a second visitor who did just the same is still added.
"""

from collections import Counter, defaultdict
from functools import cached_property
from itertools import count

import numpy as np

from wsdm_adapt.arrays import Bools, Ints
from wsdm_adapt.history.log import SessionBatch
from wsdm_adapt.model import Model
from wsdm_adapt.store import views
from wsdm_adapt.store.database import Database
from wsdm_adapt.store.nodes import Translation
from wsdm_adapt.store.views import MICROSECONDS, VIEW_IS_VISIBLE

# A quiet night is no sign that recording was off.
_LIVE_GAP_SECONDS = 6 * 3600
# A log has whole seconds, and stamps a request at another moment than we do.
_LIVE_MARGIN = 5 * MICROSECONDS

_View = tuple[int, int]  # time, node


def recorded_live(db: Database, time: Ints) -> Bools:
    """Return which of these times fall in a period when the site recorded its own views."""
    periods = np.array(views.live_periods(db, _LIVE_GAP_SECONDS), np.int64).reshape(-1, 2)
    edges = (periods + np.array([-_LIVE_MARGIN, _LIVE_MARGIN])).ravel()
    # A time inside a period has an odd number of edges before it.
    is_inside: Bools = np.searchsorted(edges, time, side="right") % 2 == 1
    return is_inside


def unstored_views(
    db: Database, model: Model, session: Ints, time: Ints, node: Ints
) -> SessionBatch:
    """Return the views to add. Those that continue a stored session carry its name."""
    if not len(time):
        return SessionBatch([], session, time, node)
    _, first, session = np.unique(session, return_index=True, return_inverse=True)
    stored = _StoredSessions(db, model, int(time.min()), int(time.max()))
    # Most logs are new. Only a session that shares a moment with the store needs a closer look.
    doubtful = np.isin(session, session[np.isin(time, stored.times)])
    given = _by_session(session[doubtful], time[doubtful], node[doubtful])
    names = {number: stored.claim_equal(trail) for number, trail in given.items()}
    unclaimed: list[tuple[int, int, int]] = []
    # Long sessions choose first, since a short one fits many.
    for number in sorted((n for n in given if not names[n]), key=lambda n: -len(given[n])):
        names[number], rest = stored.claim_parts(given[number])
        unclaimed += [(number, *view) for view in rest]
    new = np.column_stack([session, time, node])[~doubtful]
    new = np.concatenate([new, np.array(unclaimed, np.int64).reshape(-1, 3)])
    starts = enumerate(time[first].tolist())
    return SessionBatch([names.get(n) or stored.unused_name(start) for n, start in starts], *new.T)


def _by_session(session: Ints, time: Ints, node: Ints) -> dict[int, list[_View]]:
    trails = defaultdict(list)
    for key, at, viewed in zip(session.tolist(), time.tolist(), node.tolist(), strict=True):
        trails[key].append((at, viewed))
    return dict(sorted(trails.items()))


class _StoredSessions:
    """The imported sessions of a span of time. Each of their views can be claimed once."""

    def __init__(self, db: Database, model: Model, start: int, end: int) -> None:
        during = f"live = 0 AND start <= ? AND last >= ? AND {views.SESSION_IS_VISIBLE}"
        span = [end + MICROSECONDS, start - MICROSECONDS]
        with db.reading():
            rows = db.rows("key, name", f"sessions WHERE {during}", span)
            source = f"sessions JOIN views ON session = key WHERE {during} AND {VIEW_IS_VISIBLE}"
            session, time, number = db.integer_columns(["key", "time", "node"], source, span)
            node = Translation(model)(db, number)
        listed = node >= 0
        self.times = time
        self._names: dict[int, str] = dict(rows)
        self._used_names = set(self._names.values())
        self._serials: defaultdict[int, count[int]] = defaultdict(lambda: count(1))
        self._unclaimed = _by_session(session[listed], time[listed], node[listed])
        self._by_trail: defaultdict[tuple[_View, ...], list[int]] = defaultdict(list)
        for key, trail in self._unclaimed.items():
            self._by_trail[tuple(sorted(trail))].append(key)

    @cached_property
    def _by_view(self) -> dict[_View, list[int]]:
        """Return the sessions that have each view. It is built after whole sessions are claimed."""
        by_view = defaultdict(list)
        for key, trail in self._unclaimed.items():
            for view in trail:
                by_view[view].append(key)
        return by_view

    def claim_equal(self, trail: list[_View]) -> str:
        """Claim a session with just these views, and return its name, or "" if there is none."""
        keys = self._by_trail.get(tuple(sorted(trail)))
        if not keys:
            return ""
        key = keys.pop()
        self._unclaimed[key] = []
        return self._names[key]

    def claim_parts(self, trail: list[_View]) -> tuple[str, list[_View]]:
        """Return the name of a session that overlaps this one, or "", and the views that none has.

        Two that share a view are the same visit only if the stored one did nothing else meanwhile.
        """
        shared = Counter(key for view in trail for key in self._by_view.get(view, ()))
        name, start, end = "", trail[0][0], trail[-1][0]
        for key in sorted(shared, key=lambda key: (-shared[key], len(self._unclaimed[key]))):
            meanwhile = {view for view in self._unclaimed[key] if start <= view[0] <= end}
            if meanwhile and meanwhile.issubset(trail):
                name = name or self._names[key]
                trail = [view for view in trail if view not in meanwhile]
                self._unclaimed[key] = [v for v in self._unclaimed[key] if v not in meanwhile]
        return name, trail

    def unused_name(self, start: int) -> str:
        second = start // MICROSECONDS
        names = (f"log-{second}-{serial}" for serial in self._serials[second])
        return next(name for name in names if name not in self._used_names)
