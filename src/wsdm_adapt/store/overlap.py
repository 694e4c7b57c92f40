"""Which views from an access log the store has already.

Nothing of a visitor's address is stored, not even a hash, so a session is recognised by its
content: the pages that it viewed and when. That holds however the logs are rotated, compressed,
joined or cut.

Say the store has a visit A 10:00, B 10:01, from a log that was cut there, and the whole log shows
A 10:00, B 10:01, C 10:02. That visit claims the stored one, and only C is added to it. Each stored
view can be claimed once, so a second visitor who did just the same is still added.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from wsdm_adapt.arrays import Bools, Ints, pointers, row_numbers
from wsdm_adapt.history.log import SessionBatch
from wsdm_adapt.model import Model
from wsdm_adapt.store import views
from wsdm_adapt.store.database import Database
from wsdm_adapt.store.nodes import Translation
from wsdm_adapt.store.views import MICROSECONDS

# A quiet night is no sign that recording was off.
_LIVE_GAP_SECONDS = 6 * 3600
# A log has whole seconds, and stamps a request at another moment than we do.
_LIVE_MARGIN = 5 * MICROSECONDS
_SESSIONS_PER_READ = 10_000
# Any large odd number would do.
_MIXER = np.uint64(0x9E37_79B9_7F4A_7C15)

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
    """Return the views to add. Those that continue a stored session carry its name.

    Each session's views must lie together.
    """
    if not len(time):
        return SessionBatch([], session, time, node)
    first = np.flatnonzero(np.diff(session, prepend=session[:1] - 1))
    ptr, span = np.append(first, len(session)), (int(time.min()), int(time.max()))
    with db.reading():
        stored = _StoredSessions(db, model, *span)
        # Most logs are new, or else were imported whole. Only the rest need a closer look.
        is_left = ~stored.claim_equal(ptr, time, node)
        if not is_left.any():
            return SessionBatch([], session[:0], time[:0], node[:0])
        if not is_left.all():
            at = is_left.repeat(np.diff(ptr))
            ptr, time, node = pointers(np.diff(ptr)[is_left]), time[at], node[at]
        session = row_numbers(ptr)
        doubtful = np.isin(session, session[stored.load_those_sharing(time, node)])
    given = _by_session(session[doubtful], time[doubtful], node[doubtful])
    names: dict[int, str] = {}
    unclaimed: list[tuple[int, int, int]] = []
    # Long sessions choose first, since a short one fits many.
    for number in sorted(given, key=lambda n: -len(given[n])):
        names[number], rest = stored.claim_parts(given[number])
        unclaimed += [(number, *view) for view in rest]
    starts = enumerate(time[ptr[:-1]].tolist())
    all_names = [names.get(number) or stored.unused_name(start) for number, start in starts]
    if given:
        more = np.array(unclaimed, np.int64).reshape(-1, 3).T
        session, time, node = (
            np.concatenate([column[~doubtful], rest], dtype=column.dtype)
            for column, rest in zip((session, time, node), more, strict=True)
        )
    return SessionBatch(all_names, session, time, node)


def _hashes(time: Ints, node: Ints) -> Ints:
    """Return 64 well-mixed bits for each view, whose sum stands for a session."""
    bits: Ints = time.astype(np.uint64) * _MIXER
    bits ^= bits >> 32
    bits += node.astype(np.uint64)
    for _ in range(2):
        bits *= _MIXER
        bits ^= bits >> 32
    return bits


def _by_session(session: Ints, time: Ints, node: Ints) -> dict[int, list[_View]]:
    trails = defaultdict(list)
    for key, at, viewed in zip(session.tolist(), time.tolist(), node.tolist(), strict=True):
        trails[key].append((at, viewed))
    return dict(sorted(trails.items()))


class _StoredSessions:
    """The imported sessions of a span of time. Each of their views can be claimed once."""

    def __init__(self, db: Database, model: Model, start: int, end: int) -> None:
        self._db, self._translate = db, Translation(model)
        span = f"start <= {end + MICROSECONDS} AND last >= {start - MICROSECONDS}"
        self._source = f"sessions WHERE live = 0 AND {span} AND {views.SESSION_IS_VISIBLE}"
        # Of those that have not been claimed whole.
        self._keys = np.sort(db.integer_columns(["key"], self._source)[0])
        self._names: dict[int, str] = {}
        self._unclaimed: dict[int, list[_View]] = {}
        self._by_view: defaultdict[_View, list[int]] = defaultdict(list)
        self._serials: dict[int, int] = {}

    def _views(self) -> Iterator[list[Ints]]:
        """Yield the session, time and node of listed pages' views, some sessions at a time."""
        for first in range(0, len(self._keys), _SESSIONS_PER_READ):
            keys = self._keys[first : first + _SESSIONS_PER_READ].tolist()
            columns = views.of_sessions(self._db, keys, self._translate)
            yield [column[columns[-1] >= 0] for column in columns]

    def claim_equal(self, ptr: Ints, time: Ints, node: Ints) -> Bools:
        """Return which of these ragged rows have each claimed a session with just their views."""
        has_claimed = np.zeros(len(ptr) - 1, np.bool_)
        if not len(self._keys):
            return has_claimed
        sums = np.zeros(len(self._keys), np.uint64)
        for key, *view in self._views():
            np.add.at(sums, self._keys.searchsorted(key), _hashes(*view))
        given = np.add.reduceat(_hashes(time, node), ptr[:-1])
        by_sum, rows = np.argsort(sums, kind="stable"), np.argsort(given, kind="stable")
        sums, given = sums[by_sum], given[rows]
        # The second of two equal rows takes the second equal session, if there is one.
        place = sums.searchsorted(given) + np.arange(len(given)) - given.searchsorted(given)
        has_equal = place < sums.searchsorted(given, side="right")
        has_claimed[rows] = has_equal
        self._keys = np.delete(self._keys, by_sum[place[has_equal]])
        return has_claimed

    def load_those_sharing(self, time: Ints, node: Ints) -> Bools:
        """Read the sessions that have any of these views, and return which views those have."""
        if not len(self._keys):
            return np.zeros(len(time), np.bool_)
        wanted, shared = np.sort(_hashes(time, node)), [np.empty(0, np.uint64)]
        for key, *view in self._views():
            own = _hashes(*view)
            is_shared = wanted.take(wanted.searchsorted(own), mode="clip") == own
            shared.append(own[is_shared])
            at = np.isin(key, key[is_shared])
            self._unclaimed |= _by_session(key[at], view[0][at], view[1][at])
        for number, trail in self._unclaimed.items():
            for each in trail:
                self._by_view[each].append(number)
        names = self._db.rows("key, name", "sessions WHERE key IN ?", [list(self._unclaimed)])
        self._names = dict(names)
        return np.isin(_hashes(time, node), np.concatenate(shared))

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

    @cached_property
    def _used_names(self) -> set[str]:
        return {name for (name,) in self._db.stream(f"SELECT name FROM {self._source}")}

    def unused_name(self, start: int) -> str:
        """Return a new name for a session that starts at this time."""
        second = start // MICROSECONDS
        serial = self._serials.get(second, 0) + 1
        while (name := f"log-{second}-{serial}") in self._used_names:
            serial += 1
        self._serials[second] = serial
        return name
