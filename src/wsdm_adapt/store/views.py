"""The log of page views, and the sessions that they belong to.

A view holds no address, no user agent and no URL: only numbers from the table of nodes.
Times are microseconds since 1970, UTC.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from wsdm_adapt.arrays import Ints
from wsdm_adapt.model import Model, Page
from wsdm_adapt.store import counts, nodes, settings
from wsdm_adapt.store.database import Database

if TYPE_CHECKING:
    import sqlite_utils

MICROSECONDS = 1_000_000
# This revision is the id of the latest view. Workers read on from it, so no id is used twice.
VIEWS = "views"
# This one tells workers that views were imported or deleted, so that reading on will not do.
REWRITES = "rewrites"
# An import writes in many transactions. Until its last, these two revisions hide its rows, and so
# whatever reads imported rows must test the conditions below.
FIRST_HIDDEN_VIEW = "first view of an unfinished import"
FIRST_HIDDEN_SESSION = "first session of an unfinished import"
_BOUND = f"coalesce((SELECT revision FROM revisions WHERE name = '{{}}'), {2**63 - 1})"
# An imported view has no policy version.
VIEW_IS_LIVE = "policy_version IS NOT NULL"
VIEW_IS_VISIBLE = f"({VIEW_IS_LIVE} OR views.id < {_BOUND.format(FIRST_HIDDEN_VIEW)})"
SESSION_IS_VISIBLE = f"(key < {_BOUND.format(FIRST_HIDDEN_SESSION)} OR live = 1)"
# Of a live session, and far beyond a person's visit. Later views are served but not recorded.
MAX_SESSION_VIEWS = 1000
OVER_THE_LIMIT = counts.MEASURE + "views beyond a session's limit"
# A live session that seems to last longer had a view while the clock was wrong.
_LONGEST_LIVE_SESSION = counts.SECONDS_PER_DAY * MICROSECONDS


@dataclass(slots=True)
class LiveView:
    """A view as a request reports it. The pages are the model's."""

    model: Model
    session: int
    seconds: float  # since 1970
    page: Page
    source: Page | None
    shown: Sequence[Page]  # by the block on this page
    policy_version: int
    # A session's first view travels in its cookie, which several tabs may bring back.
    may_repeat: bool = False


def create_tables(schema: "sqlite_utils.Database") -> None:
    sessions = schema.table("sessions")
    sessions.create(
        {"key": int, "name": str, "start": int, "last": int, "live": int, "ended": int}, pk="key"
    )
    sessions.create_index(["name"])
    sessions.create_index(["start"])
    sessions.create_index(["last"])
    unended = "live = 1 AND ended IS NULL"
    schema.execute(f"CREATE INDEX idx_sessions_unended_last ON sessions (last) WHERE {unended}")
    # An imported view has only the first four. `shown` is node numbers, each after a comma.
    columns = dict.fromkeys(["id", "session", "time", "node", "source"], int)
    columns_of_live_views = {"shown": str, "policy_version": int, "experiment_group": str}
    schema.table("views").create(columns | columns_of_live_views, pk="id")
    schema.table("views").create_index(["session"])


def add_live_views(
    db: Database,
    views: Sequence[LiveView],
    group_of: Callable[[int], str | None] = lambda session: None,
) -> None:
    """Store views that share one model. `group_of` gives a session's experiment group."""
    pages: set[Page | None] = set()
    for view in views:
        pages.update((view.page, view.source), view.shown)
    number = nodes.numbers_for(db, views[0].model, pages)
    in_list = {page: f",{n}" if n != nodes.UNKNOWN else "" for page, n in number.items()}
    views = _within_the_limit(db, _without_repeats(db, views, number))
    times = [round(view.seconds * MICROSECONDS) for view in views]
    columns: dict[str, Iterable[object]] = {
        "id": new_view_ids(db, len(views)),
        "session": [view.session for view in views],
        "time": times,
        "node": [number[view.page] for view in views],
        "source": [number[view.source] for view in views],
        "shown": ["".join(map(in_list.__getitem__, view.shown)) for view in views],
        "policy_version": [view.policy_version for view in views],
        "experiment_group": [group_of(view.session) for view in views],
    }
    db.insert_rows(f"views ({', '.join(columns)})", zip(*columns.values(), strict=True))
    _widen_sessions(db, views, times)


def _without_repeats(
    db: Database, views: Sequence[LiveView], number: Mapping[Page | None, int]
) -> list[LiveView]:
    doubtful = [view.session for view in views if view.may_repeat]
    stored = {*map(tuple, db.rows("session, time, node", "views WHERE session IN ?", [doubtful]))}
    kept = []
    for view in views:
        if view.may_repeat:
            row = view.session, round(view.seconds * MICROSECONDS), number[view.page]
            if row in stored:
                continue
            stored.add(row)
        kept.append(view)
    return kept


def _within_the_limit(db: Database, views: Sequence[LiveView]) -> list[LiveView]:
    """Return the views for which their sessions have room, and tally the others.

    A client can send one cookie to many workers, so only the store knows a session's length.
    """
    source = "(SELECT session, count(*) AS n FROM views WHERE session IN ? GROUP BY 1) AS lengths"
    lengths = Counter(dict(db.rows("session, n", source, [list({v.session for v in views})])))
    kept, dropped_by_day = [], Counter[int]()
    for view in views:
        lengths[view.session] += 1
        if lengths[view.session] <= MAX_SESSION_VIEWS:
            kept.append(view)
        else:
            dropped_by_day[counts.day_of(view.seconds)] += 1
    for day, dropped in dropped_by_day.items():
        counts.add_tallies(db, day, {OVER_THE_LIMIT: dropped})
    return kept


def _widen_sessions(db: Database, views: Sequence[LiveView], times: Sequence[int]) -> None:
    in_order = sorted(range(len(views)), key=times.__getitem__)
    lasts = {views[at].session: times[at] for at in in_order}
    starts = {views[at].session: times[at] for at in reversed(in_order)}
    save_sessions(db, ((key, live_name(key), starts[key], lasts[key], 1) for key in lasts))


def live_name(key: int) -> str:
    """Return the name of a session that the site recorded itself."""
    # Led by letters, so that no spreadsheet takes it for a number.
    return f"live-{key:016x}"


def new_view_ids(db: Database, count: int) -> range:
    """Reserve ids for this many views, within the caller's transaction."""
    settings.advance(db, VIEWS, count)
    last = settings.revision(db, VIEWS)
    return range(last - count + 1, last + 1)


def save_sessions(db: Database, rows: Iterable[tuple[int, str, int, int, int]]) -> None:
    """Store rows of (key, name, start, last, live), widening the span of a known session."""
    widen = ", ".join(
        f"{end} = CASE WHEN excluded.{end} {beyond} sessions.{end}"
        f" THEN excluded.{end} ELSE sessions.{end} END"
        for end, beyond in [("start", "<"), ("last", ">")]
    )
    table = "sessions (key, name, start, last, live)"
    db.insert_rows(table, rows, f"ON CONFLICT (key) DO UPDATE SET {widen}")


def of_sessions(db: Database, keys: list[int], translate: nodes.Translation) -> list[Ints]:
    """Return the session, the time and the node of each view of these sessions."""
    source = f"views WHERE session IN ? AND {VIEW_IS_VISIBLE}"
    session, time, number = db.integer_columns(["session", "time", "node"], source, [keys])
    return [session, time, translate(db, number)]


def stored_ids(db: Database) -> range:
    """Return the range of the views' ids, whose length estimates their count cheaply."""
    sql = "SELECT (SELECT min(id) FROM views), (SELECT max(id) FROM views)"
    first, last = db.query(sql).fetchone()
    return range(first, last + 1) if first else range(1, 1)


def count_sessions_and_views(db: Database) -> tuple[int, int]:
    """Return how many sessions and views there are, without those of an unfinished import."""
    # Whole tables are counted fastest, and the hidden rows lie at their ends.
    sessions = f"sessions WHERE key >= {_BOUND.format(FIRST_HIDDEN_SESSION)} AND live = 0"
    hidden = f"views WHERE id >= {_BOUND.format(FIRST_HIDDEN_VIEW)} AND NOT {VIEW_IS_LIVE}"
    sql = "SELECT (SELECT count(*) FROM {}) - (SELECT count(*) FROM {})"
    return db.value(sql.format("sessions", sessions)), db.value(sql.format("views", hidden))


def live_periods(db: Database, gap_seconds: float) -> list[tuple[int, int]]:
    """Return the spans of time in which sessions were recorded, joined across shorter gaps."""
    periods: list[tuple[int, int]] = []
    is_plausible = f"last - start <= {_LONGEST_LIVE_SESSION}"
    spans = (
        f"SELECT start, last FROM sessions WHERE live = 1 AND {is_plausible} UNION ALL"
        " SELECT time, time FROM views WHERE session IN"
        f" (SELECT key FROM sessions WHERE live = 1 AND NOT {is_plausible}) ORDER BY 1"
    )
    for start, last in db.stream(spans):
        if periods and start - periods[-1][1] <= gap_seconds * MICROSECONDS:
            periods[-1] = periods[-1][0], max(last, periods[-1][1])
        else:
            periods.append((start, last))
    return periods
