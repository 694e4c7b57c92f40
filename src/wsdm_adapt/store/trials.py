"""How each session in an experiment has fared, kept up to date so that a report need not scan."""

from collections import Counter
from collections.abc import Callable, Iterable
from itertools import groupby, pairwise
from operator import itemgetter
from typing import TYPE_CHECKING, NamedTuple

from wsdm_adapt.store.block_clicks import BlockClick
from wsdm_adapt.store.counts import MEASURE
from wsdm_adapt.store.database import Database

if TYPE_CHECKING:
    import sqlite_utils

_OUTCOMES = ("block_clicks", "clicks_to_goal", "milliseconds_to_goal")
_MILLISECOND = 1000


class Sums(NamedTuple):
    """The count, sum and sum of squares of a value, over the sessions that have one."""

    size: int = 0
    total: float = 0
    squares: float = 0


class GroupSums(NamedTuple):
    """The running totals of one experiment group."""

    # All who got a first page. Only those who click again become sessions, which blocks sway.
    visitors: int
    block_clicks: Sums
    clicks_to_goal: Sums
    milliseconds_to_goal: Sums


def create_tables(schema: "sqlite_utils.Database") -> None:
    columns = {"session": int, "label": str} | dict.fromkeys(_OUTCOMES, int)
    schema.table("trials").create(columns, pk="session")
    # It holds all that a report reads, so earlier experiments and other groups are passed over.
    schema.table("trials").create_index(["label", *_OUTCOMES])


def visitors_tally(label: str) -> str:
    return f"{MEASURE}visitors in {label}"


def update(
    db: Database,
    after_view: int,
    is_goal: Callable[[str], bool],
    converted: Iterable[int] = (),
    *,
    clicks: Iterable[BlockClick] = (),
) -> None:
    """Bring the trials up to date with the views that follow this one, and with the conversions.

    `converted` are the sessions that have new conversions, and `clicks` are the new block clicks.
    """
    new = "views AS seen WHERE seen.id > ?"
    sessions = list({key for (key,) in db.rows("session", new, [after_view])}.union(converted))
    clicked = Counter(click.session for click in clicks)
    source = "views JOIN nodes ON node = number WHERE session IN ?"
    rows = sorted(db.rows("session, time, views.id, url, experiment_group", source, [sessions]))
    # A session's earliest conversion comes last, and so is the one that is kept.
    conversions = db.rows("session, time", "conversions WHERE session IN ?", [sessions])
    converted_at = dict(sorted(conversions, reverse=True))
    trials = []
    for session, group in groupby(rows, itemgetter(0)):
        _, times, _, urls, labels = zip(*group, strict=True)
        # One that began before the experiment did is no part of it.
        if labels[0] and labels[0] == labels[-1]:
            to_goal = _to_goal(times, urls, is_goal, converted_at.get(session))
            trials.append((session, labels[0], clicked[session], *to_goal))
    db.insert_rows(
        f"trials (session, label, {', '.join(_OUTCOMES)})",
        trials,
        "ON CONFLICT (session) DO UPDATE SET"
        " block_clicks = trials.block_clicks + excluded.block_clicks,"
        " clicks_to_goal = excluded.clicks_to_goal,"
        " milliseconds_to_goal = excluded.milliseconds_to_goal",
    )


def _to_goal(
    times: tuple[int, ...],
    urls: tuple[str, ...],
    is_goal: Callable[[str], bool],
    converted_at: int | None,
) -> tuple[int, int] | tuple[None, None]:
    """Return the clicks and milliseconds to the first goal. Landings and reloads do not count.

    A conversion is one more click after the views before it.
    """
    clicks = 0
    for time, (before, url) in zip(times[1:], pairwise(urls), strict=True):
        if converted_at is not None and converted_at < time:
            break
        if url != before:
            clicks += 1
            if is_goal(url):
                return clicks, (time - times[0]) // _MILLISECOND
    if converted_at is None:
        return None, None
    return clicks + 1, max(converted_at - times[0], 0) // _MILLISECOND


def keep_outcomes(db: Database, sessions: list[int]) -> None:
    """Detach these sessions' trials from them, so that deleting the sessions changes no rate.

    Their visitors stay in the tallies. Each row gets a number below 0, which no session has.
    """
    lowest = min(db.value("SELECT min(session) FROM trials") or 0, 0)
    columns = ", ".join(["label", *_OUTCOMES])
    rows = sorted(db.rows(columns, "trials WHERE session IN ?", [sessions]), key=itemgetter(0))
    db.execute("DELETE FROM trials WHERE session IN ?", [sessions])
    numbered = ((lowest - place, *row) for place, row in enumerate(rows, 1))
    db.insert_rows(f"trials (session, {columns})", numbered)


def first_day(db: Database, labels: list[str]) -> int | None:
    """Return the day on which one of these groups first had a visitor, if one has."""
    sql = "SELECT min(day) FROM tallies WHERE name IN ?"
    day: int | None = db.value(sql, [list(map(visitors_tally, labels))])
    return day


def read_sums(db: Database, labels: list[str]) -> list[GroupSums]:
    columns = ", ".join(
        f"count({name}), sum({name}), sum(CAST({name} AS DOUBLE PRECISION) * {name})"
        for name in _OUTCOMES
    )
    found = []
    with db.reading():
        for label in labels:
            sql = "SELECT sum(count) FROM tallies WHERE name = ?"
            visitors = db.value(sql, [visitors_tally(label)]) or 0
            row = db.query(f"SELECT {columns} FROM trials WHERE label = ?", [label]).fetchone()
            sums = [Sums(*(value or 0 for value in row[at : at + 3])) for at in (0, 3, 6)]
            # Tallies are written a moment later than views.
            found.append(GroupSums(max(visitors, sums[0].size), *sums))
    return found
