"""The log of page views, and the sessions that they belong to.

A view holds no address, no user agent and no URL: only numbers from the table of nodes.
Times are microseconds since 1970, UTC.
"""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from wsdm_adapt.store import nodes, settings
from wsdm_adapt.store.database import Database
from wsdm_adapt.store.nodes import PageName

if TYPE_CHECKING:
    import sqlite_utils

MICROSECONDS = 1_000_000
# This revision is the id of the latest view. Workers read on from it, so no id is used twice.
VIEWS = "views"
# This one tells workers that views were imported or deleted, so that reading on will not do.
REWRITES = "rewrites"


class LiveView(NamedTuple):
    session: int
    time: int
    page: PageName
    source: PageName | None
    shown: Sequence[PageName]
    policy_version: int
    # A session's first view travels in its cookie, which several tabs may bring back.
    may_repeat: bool = False
    experiment_group: str | None = None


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


def add_live_views(db: Database, views: Sequence[LiveView]) -> None:
    views = _without_repeats(db, views)
    names = {name for view in views for name in (view.page, view.source, *view.shown) if name}
    number = nodes.numbers_for(db, names)
    rows = []
    spans: dict[int, tuple[int, int]] = {}
    for id, view in zip(new_view_ids(db, len(views)), views, strict=True):
        session, time, page, source, shown, version, _, group = view
        source_number = number[source.id] if source else nodes.UNKNOWN
        shown_numbers = "".join([f",{number[name.id]}" for name in shown])
        where = number[page.id], source_number, shown_numbers
        rows.append((id, session, time, *where, version, group))
        start, last = spans.get(session, (time, time))
        spans[session] = min(start, time), max(last, time)
    columns = "id, session, time, node, source, shown, policy_version, experiment_group"
    db.insert_rows(f"views ({columns})", rows)
    save_sessions(db, [(key, live_name(key), *span, 1) for key, span in spans.items()])


def live_name(key: int) -> str:
    # Led by letters, so that no spreadsheet takes it for a number.
    return f"live-{key:016x}"


def new_view_ids(db: Database, count: int) -> range:
    settings.advance(db, VIEWS, count)
    last = settings.revision(db, VIEWS)
    return range(last - count + 1, last + 1)


def save_sessions(db: Database, rows: Sequence[tuple[int, str, int, int, int]]) -> None:
    """Rows are (key, name, start, last, live). A known session's span is widened."""
    widen = ", ".join(
        f"{end} = CASE WHEN excluded.{end} {beyond} sessions.{end}"
        f" THEN excluded.{end} ELSE sessions.{end} END"
        for end, beyond in [("start", "<"), ("last", ">")]
    )
    table = "sessions (key, name, start, last, live)"
    db.insert_rows(table, rows, f"ON CONFLICT (key) DO UPDATE SET {widen}")


def _without_repeats(db: Database, views: Sequence[LiveView]) -> list[LiveView]:
    doubtful = list({view.session for view in views if view.may_repeat})
    source = "views JOIN nodes ON node = number WHERE session IN ?"
    stored = {tuple(row) for row in db.rows("session, time, nodes.id", source, [doubtful])}
    kept = []
    for view in views:
        if view.may_repeat:
            if (view.session, view.time, view.page.id) in stored:
                continue
            stored.add((view.session, view.time, view.page.id))
        kept.append(view)
    return kept


def stored_ids(db: Database) -> range:
    """From the oldest view's id to the newest's: about how many there are, without counting."""
    sql = "SELECT (SELECT min(id) FROM views), (SELECT max(id) FROM views)"
    first, last = db.query(sql).fetchone()
    return range(first, last + 1) if first else range(1, 1)


def count_sessions_and_views(db: Database) -> tuple[int, int]:
    return db.value("SELECT count(*) FROM sessions"), db.value("SELECT count(*) FROM views")


def live_periods(db: Database, gap_seconds: float) -> list[tuple[int, int]]:
    """The spans of time in which sessions were recorded, joined across shorter gaps."""
    periods: list[tuple[int, int]] = []
    for start, last in db.stream("SELECT start, last FROM sessions WHERE live = 1 ORDER BY start"):
        if periods and start - periods[-1][1] <= gap_seconds * MICROSECONDS:
            periods[-1] = periods[-1][0], max(last, periods[-1][1])
        else:
            periods.append((start, last))
    return periods
