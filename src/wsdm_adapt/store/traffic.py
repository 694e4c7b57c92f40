"""Reads stored views and steps as arrays over one sitemap's nodes."""

from array import array
from functools import cached_property
from typing import NamedTuple

import numpy as np

from wsdm_adapt.arrays import Bools, Ints, pointers, row_positions
from wsdm_adapt.config import Config
from wsdm_adapt.history import Steps, ViewLog
from wsdm_adapt.history.conversions import Conversions
from wsdm_adapt.model import Model
from wsdm_adapt.store import settings
from wsdm_adapt.store.conversions import read_conversions
from wsdm_adapt.store.database import Database
from wsdm_adapt.store.nodes import UNKNOWN, Translation
from wsdm_adapt.store.views import (
    FIRST_HIDDEN_SESSION,
    SESSION_IS_VISIBLE,
    VIEW_IS_LIVE,
    VIEW_IS_VISIBLE,
    stored_ids,
)

HISTORY_SESSIONS = 1_000_000
# Each worker holds the open sessions in its own memory and sorts them twice a second. On a site
# with more, those idle the longest are archived, and any later view waits for the next archive.
_MOST_OPEN = 5000
_STEP_DAYS = 366
# A day with steps that is further than this from any other is put down to a wrong clock.
_STRAY_DAYS = 31
_ANY_TIME = -(2**62)
_VIEWS_PER_READ = 100_000
# No node has this number, in the store or in a sitemap.
_LIST_START = -2
_IMPORTED = f"NOT {VIEW_IS_LIVE} AND {VIEW_IS_VISIBLE}"


class Traffic(NamedTuple):
    """Stored views and anonymous steps, as arrays over one sitemap's nodes."""

    views: ViewLog
    # The same, with the Back clicks that reached no server but that a Referer gave away.
    paths: ViewLog
    steps: Steps
    conversions: Conversions = Conversions()

    @classmethod
    def empty(cls) -> "Traffic":
        return cls(ViewLog.empty(), ViewLog.empty(), Steps.empty())


def history_start(db: Database, most_sessions: int = 0) -> int | None:
    """Return the start of the oldest session in the history, or None while it has room."""
    # The test of each row would slow down the usual case, in which the index alone answers.
    is_importing = settings.revision(db, FIRST_HIDDEN_SESSION)
    source = f"sessions WHERE {SESSION_IS_VISIBLE}" if is_importing else "sessions"
    sql = f"SELECT start FROM {source} ORDER BY start DESC LIMIT 1 OFFSET ?"
    start: int | None = db.value(sql, [(most_sessions or HISTORY_SESSIONS) - 1])
    return start


def view_time(db: Database, view_id: int) -> int:
    """Return the time of the view with this id, or 0 if there is none."""
    return db.value("SELECT time FROM views WHERE id = ?", [view_id]) or 0


def open_sessions(db: Database, now: int, idle: int) -> Ints:
    """Return the keys of sessions that may gain views, and of some that ended after those began.

    The history lists archived sessions before open ones, and is meant to be in order of start.
    """
    source = "sessions WHERE live = 1 AND last >= ?"
    earliest = db.value(f"SELECT min(start) FROM {source}", [now - idle]) or now
    # One endless session must not keep every later one out of the shared arrays.
    cut = min(max(earliest, now - 2 * idle), now - idle)
    latest = f"(SELECT key FROM {source} ORDER BY last DESC LIMIT {_MOST_OPEN}) AS latest"
    return db.integer_columns(["key"], latest, [cut])[0]


class TrafficReader:
    """Reads stored views and steps, and renumbers their nodes for one sitemap."""

    def __init__(self, sitemap: Model) -> None:
        self._sitemap = sitemap
        self._translate = Translation(sitemap)

    def read_all(
        self, db: Database, config: Config | None = None, most_sessions: int = 0
    ) -> Traffic:
        """Return the newest `HISTORY_SESSIONS` sessions, and the newest 366 days of steps.

        With a `config`, the conversions by its goals come too. `most_sessions` makes them fewer.
        """
        with db.reading():
            ids, since, too_old = _bounds_of_the_history(db, most_sessions)
            imported = self._read_log(db, ids, f"{_IMPORTED} AND time >= {since}")
            live, returns = self._read_live(db, ids, f"{VIEW_IS_LIVE} AND time >= {since}")
            steps = self._read_steps(db)
            conversions = read_conversions(db, self._sitemap, config) if config else Conversions()
        # One at a time, so that only one is ever held twice.
        imported = _without(too_old, self._with_whole_pages(imported))
        live = _without(too_old, self._with_whole_pages(live))
        returns = _without(too_old, self._with_whole_pages(returns))
        views = ViewLog.join([imported, live])
        if not len(returns.node):
            return Traffic(views, views, steps, conversions)
        cut = len(imported.node)
        imported, live = views.select(slice(cut)), views.select(slice(cut, None))
        # A return has the time of the view that it led to, so it has to be listed first.
        return Traffic(views, ViewLog.join([imported, returns, live]), steps, conversions)

    def read_live_between(self, db: Database, after_id: int, last_id: int) -> ViewLog:
        ids = range(after_id + 1, last_id + 1)
        session, time, node, source = self._columns(db, ["node", "source"], ids, VIEW_IS_LIVE)
        offered = np.zeros(len(time), np.bool_)
        return self._with_whole_pages(ViewLog(session, time, node, offered, source))

    def _read_log(self, db: Database, ids: range, condition: str) -> ViewLog:
        session, time, node = self._columns(db, ["node"], ids, condition)
        return ViewLog(session, time, node, np.zeros(len(time), np.bool_))

    def _read_live(self, db: Database, ids: range, condition: str) -> tuple[ViewLog, ViewLog]:
        """Return the views, marked if we offered them, and the returns by the Back button."""
        # All views' lists of shown nodes come as one array, in which _LIST_START begins each.
        columns = ["node", "source", f"'{_LIST_START}' || shown"]
        session, time, node, source, shown = self._columns(db, columns, ids, condition)
        shown_ptr = np.flatnonzero(np.pad(shown == _LIST_START, (0, 1), constant_values=True))
        offered, went_back = np.zeros((2, len(node)), np.bool_)
        # Some sessions at a time, since this takes many times the memory of their views.
        batch_count = len(node) // _VIEWS_PER_READ + 1
        batch = (session % batch_count).astype(np.min_scalar_type(batch_count))
        for number in range(batch_count):
            at = np.flatnonzero(batch == number)
            some = ViewLog(session[at], time[at], node[at], offered[at], source[at])
            shown_on = np.arange(len(at)).repeat(shown_ptr[at + 1] - shown_ptr[at])
            offers = shown_on, shown[row_positions(shown_ptr, at)]
            offered[at], went_back[at] = _how_reached(some, *offers, self._sitemap.size)
        returns = ViewLog(session, time, source, np.zeros_like(offered)).select(went_back)
        return ViewLog(session, time, node, offered, source), returns

    def _columns(self, db: Database, nodes: list[str], ids: range, condition: str) -> list[Ints]:
        """Return these views' sessions, times and columns of nodes, in the order stored."""
        source = (
            f"(SELECT * FROM views WHERE id >= ? AND id < ? AND {condition} ORDER BY id) AS chosen"
        )
        # These grow without being copied.
        columns = [array("q"), array("q"), *(array("i") for _ in nodes)]
        for first in ids[::_VIEWS_PER_READ]:
            span = [first, min(first + _VIEWS_PER_READ, ids.stop)]
            read = db.integer_columns(["session", "time", *nodes], source, span)
            for at, numbers in enumerate(read[2:], 2):
                known = self._translate(db, numbers.clip(min=UNKNOWN))
                read[at] = np.where(numbers == _LIST_START, _LIST_START, known)
            for column, values in zip(columns, read, strict=True):
                column.frombytes(values.astype(column.typecode).tobytes())
        return [np.frombuffer(column, f"i{column.itemsize}") for column in columns]

    def _read_steps(self, db: Database) -> Steps:
        # Counting days that have steps, rather than back from the newest, trusts no single time.
        days = f"(SELECT DISTINCT day FROM steps ORDER BY day DESC LIMIT {_STEP_DAYS}) AS days"
        recent = f"steps WHERE day >= (SELECT min(day) FROM {days})"
        columns = ["source", "target", "day", "count", "offered"]
        source, target, day, count, offered = db.integer_columns(columns, recent)
        source, target = self._translate(db, source), self._translate(db, target)
        day = _with_stray_days_moved(day, count)
        known = target >= 0
        numbers = (column[known].astype(np.int32) for column in (source, target, day, count))
        return Steps._make([*numbers, offered[known] > 0])

    def _with_whole_pages(self, log: ViewLog) -> ViewLog:
        """Drop views of pages that left the sitemap, and repeat a view for each of its nodes."""
        log = log.only(log.node >= 0)
        if len(self._sitemap.pages) == self._sitemap.size:
            return log
        ptr, members = self._nodes_together
        repeated = log.select(np.arange(len(log.node)).repeat(np.diff(ptr)[log.node]))
        node, source = members[row_positions(ptr, log.node)], repeated.source
        if len(source):
            # A move leads from one page's last node to the next page's first.
            is_entry = (source >= 0) & (node == members[ptr[repeated.node]])
            source = np.where(is_entry, members[ptr[source + 1] - 1], -1)
        return repeated._replace(node=node, source=source)

    @cached_property
    def _nodes_together(self) -> tuple[Ints, Ints]:
        """Return ragged rows that give for each node all the nodes on its page."""
        pages = map(self._sitemap.page_of, range(self._sitemap.size))
        rows = [self._sitemap.nodes_on(page) if page else () for page in pages]
        ptr = pointers(np.array([len(row) for row in rows]))
        return ptr, np.array([node for row in rows for node in row], np.int32)


def _bounds_of_the_history(db: Database, most_sessions: int) -> tuple[range, int, Ints]:
    """Return the ids and earliest time of its views, and the older sessions that reach into it."""
    ids = stored_ids(db)
    if (start := history_start(db, most_sessions)) is None:
        return ids, _ANY_TIME, np.empty(0, np.int64)
    # Older views may be a thousand times as many, so they are not even looked at.
    # "+ 0" stops a planner from walking up the ids until one fits, or through all old sessions.
    newest = "SELECT key FROM sessions WHERE start >= ?"
    first = db.value(f"SELECT min(id + 0) FROM views WHERE session IN ({newest})", [start])
    older = "sessions WHERE start + 0 < ? AND last >= ?"
    return range(first, ids.stop), start, db.integer_columns(["key"], older, [start, start])[0]


def _with_stray_days_moved(day: Ints, count: Ints) -> Ints:
    """Return the days, with a stray one at either end moved to the nearest of the others.

    Recommenders age each step between the oldest day and the newest.
    """
    days, position = np.unique(day, return_inverse=True)
    if len(days) < 2:
        return day
    is_close = np.diff(days) <= _STRAY_DAYS
    is_trusted = np.append(is_close, False) | np.append(False, is_close)
    steps_so_far = np.bincount(position, count).cumsum()
    # The median step's day is trusted too, since a new site has no other.
    is_trusted[steps_so_far.searchsorted(steps_so_far[-1] / 2)] = True
    moved: Ints = day.clip(days[is_trusted].min(), days[is_trusted].max())
    return moved


def _without(sessions: Ints, log: ViewLog) -> ViewLog:
    return log.only(~np.isin(log.session, sessions)) if len(sessions) else log


def _previous_nodes(session: Ints, time: Ints, node: Ints) -> Ints:
    """Return for each view the node that its session viewed just before, or -1."""
    order = np.lexsort((time, session))
    previous = np.full(len(node), -1, np.int32)
    previous[order[1:]] = np.where(np.diff(session[order]) == 0, node[order[:-1]], -1)
    return previous


def _how_reached(views: ViewLog, shown_on: Ints, shown: Ints, size: int) -> tuple[Bools, Bools]:
    """Return which views came by a link of ours, and which after a return by the Back button.

    The views are all those of their sessions. The one at `shown_on[i]` showed `shown[i]`.
    """
    session, time, node, _, source = views
    previous = _previous_nodes(session, time, node)
    session_row = np.unique(session, return_inverse=True)[1]

    def links(rows: Ints, sources: Ints, targets: Ints) -> Ints:
        """Return one number for each (session, source, target). A node may be -1."""
        numbered: Ints = (rows * (size + 1) + sources + 1) * (size + 1) + targets + 1
        return numbered

    offers = links(session_row[shown_on], node[shown_on], shown)[shown >= 0]
    clicks = links(session_row, np.where(source >= 0, source, previous), node)
    went_back = (source >= 0) & (previous >= 0) & (source != previous) & (node != previous)
    return np.isin(clicks, offers), went_back
