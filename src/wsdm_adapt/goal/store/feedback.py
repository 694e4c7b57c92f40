"""Goal marks, word choices, ratings, comparisons and site searches, by session."""

import json
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from wsdm_adapt.goal.feedback import (
    FeedbackBySession,
    FeedbackEvent,
    FeedbackItem,
    GoalMark,
    Grade,
    PairwiseChoice,
    Rating,
    SearchResult,
    SiteSearch,
    WordChoice,
)
from wsdm_adapt.history.log import SessionBatch
from wsdm_adapt.model import Model
from wsdm_adapt.store import settings
from wsdm_adapt.store.database import Database
from wsdm_adapt.store.views import VIEW_IS_VISIBLE

# Its revision is the number of events ever stored.
FEEDBACK = "feedback"
_NEWEST = 100_000


def add(db: Database, model: Model, events: Sequence[FeedbackEvent]) -> int:
    """Store the events, and return how many were not stored already."""
    rows = dict.fromkeys((event.session, event.time, as_text(event, model)) for event in events)
    with db.transaction():
        sessions = list({event.session for event in events})
        stored = db.rows("session, time, remark", "feedback WHERE session IN ?", [sessions])
        for row in stored:
            rows.pop(tuple(row), None)
        if rows:
            db.insert_rows("feedback (session, time, remark)", rows)
            settings.advance(db, FEEDBACK, len(rows))
    return len(rows)


def mark_goals(db: Database, model: Model, batch: SessionBatch) -> tuple[int, int]:
    """Mark views as goals. Return how many of the rows are stored views, and how many are new."""
    names = [batch.names[position] for position in batch.session.tolist()]
    source = (
        "views JOIN sessions ON session = key JOIN nodes ON node = number"
        f" WHERE time IN ? AND {VIEW_IS_VISIBLE}"
    )
    # This scans every view, so it is done before taking the lock.
    stored = db.rows("name, time, nodes.id, key", source, [np.unique(batch.time).tolist()])
    keys: dict[tuple[str, int, int | None], int] = {}
    for name, time, node_id, key in stored:
        # An import adds "@" and a time to a name that another visit has.
        for spelling in name, name.rpartition("@")[0]:
            keys[spelling, time, model.node(node_id)] = key
    views = zip(names, batch.time.tolist(), batch.node.tolist(), strict=True)
    marks = [
        FeedbackEvent(keys[name, time, node], time, GoalMark(node))
        for name, time, node in views
        if (name, time, node) in keys
    ]
    return len(marks), add(db, model, marks)


def count_for(db: Database, session: int) -> int:
    """Return how many events a session has."""
    return int(db.value("SELECT count(*) FROM feedback WHERE session = ?", [session]))


def read(db: Database, model: Model) -> FeedbackBySession:
    """Return the newest events, by session."""
    return read_after(db, model, 0, 0)[1]


def read_after(
    db: Database, model: Model, last_id: int, since: int
) -> tuple[int, FeedbackBySession]:
    """Return the last id read, and the newest events after `last_id` from the time `since` on."""
    newest = "SELECT * FROM feedback WHERE id > ? AND time >= ? ORDER BY id DESC LIMIT ?"
    rows = db.rows("time, id, session, remark", f"({newest}) AS newest", [last_id, since, _NEWEST])
    return max((row[1] for row in rows), default=last_id), by_session(rows, model)


def read_session(db: Database, model: Model, session: int) -> Sequence[FeedbackEvent]:
    """Return one session's events, oldest first."""
    rows = db.rows("time, id, session, remark", "feedback WHERE session = ?", [session])
    return by_session(rows, model).get(session, ())


def by_session(rows: Iterable[Any], model: Model) -> FeedbackBySession:
    """Return the events in rows of time, id, session and text, grouped by session."""

    def node_of(node_id: str) -> int:
        node = model.node(node_id)
        return -1 if node is None else node

    found: dict[int, list[FeedbackEvent]] = {}
    for time, _, session, text in sorted(rows):
        found.setdefault(session, []).append(
            FeedbackEvent(session, time, _read(json.loads(text), node_of))
        )
    return found


def as_text(event: FeedbackEvent, model: Model) -> str:
    """Return the JSON that is stored for an event, in which pages are named by their ids."""

    def id_of(node: int) -> str:
        return model.node_ids[node] if node >= 0 else ""

    fields: list[object]
    match event.item:
        case GoalMark(page):
            fields = ["goal", id_of(page)]
        case WordChoice(shown, picked):
            fields = ["words", shown, picked]
        case Rating(page, grade, query):
            fields = ["rating", id_of(page), grade, query]
        case PairwiseChoice(better, worse):
            fields = ["preference", id_of(better), id_of(worse)]
        case SiteSearch(query, results, others):
            links = ([(id_of(page), *words) for page, *words in each] for each in (results, others))
            fields = ["search", query, *links]
    return json.dumps(fields, ensure_ascii=False, separators=(",", ":"))


def _read(fields: list[Any], node_of: Callable[[str], int]) -> FeedbackItem:
    match fields:
        case ["goal", page]:
            return GoalMark(node_of(page))
        case ["words", shown, picked]:
            return WordChoice(shown, picked)
        case ["rating", page, grade, query]:
            return Rating(node_of(page), Grade(grade), query)
        case ["preference", better, worse]:
            return PairwiseChoice(node_of(better), node_of(worse))
    _, query, *links = fields
    results, others = (
        [SearchResult(node_of(page), *words) for page, *words in each] for each in links
    )
    return SiteSearch(query, results, others)
