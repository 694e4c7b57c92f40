"""Goal marks, word choices, ratings, comparisons and site searches, by session."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from wsdm_adapt.goal.feedback import (
    NOT_SUGGESTED,
    SUGGEST,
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
    question_of,
)
from wsdm_adapt.history.log import SessionBatch
from wsdm_adapt.model import Model
from wsdm_adapt.store import settings
from wsdm_adapt.store.database import Database
from wsdm_adapt.store.views import VIEW_IS_VISIBLE, live_name

# Its revision is the number of events ever stored.
FEEDBACK = "feedback"
_NEWEST = 100_000
_OF_A_KIND = "SELECT * FROM feedback WHERE remark LIKE ?"
_RATINGS, _MARKS = '["rating",%', '["goal",%'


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


def add_answer(db: Database, model: Model, event: FeedbackEvent, limit: int) -> None:
    """Store an event in place of earlier answers to its question, if its session has room."""
    question, item = question_of(event.item), event.item
    with db.transaction():
        rows = db.rows("id, time, remark", "feedback WHERE session = ?", [event.session])
        replaced = {
            row_id: time
            for row_id, time, text in rows
            if question and question_of(_read(json.loads(text), model)) == question
        }
        # Workers do not write in the order in which they were told.
        if len(rows) - len(replaced) >= limit or max(replaced.values(), default=0) > event.time:
            return
        if isinstance(item, Rating) and _was_found_unaided(db, model, event.session, item):
            event = event._replace(item=item._replace(model=NOT_SUGGESTED))
        # Adding comes first, since SQLite would reuse a deleted id, which workers have passed.
        row = event.session, event.time, as_text(event, model)
        db.insert_rows("feedback (session, time, remark)", [row])
        if replaced:
            db.execute("DELETE FROM feedback WHERE id IN ?", [list(replaced)])
        settings.advance(db, FEEDBACK, 1)


def _was_found_unaided(db: Database, model: Model, session: int, rating: Rating) -> bool:
    """Return whether the session has viewed the rated page, which none of its blocks showed."""
    if rating.page < 0 or rating.model.startswith(SUGGEST):
        return False
    source = "views JOIN nodes ON node = number WHERE session = ? AND nodes.id = ?"
    if not (viewed := db.rows("node", source, [session, model.node_ids[rating.page]])):
        return False
    blocks = db.rows("shown", "views WHERE session = ?", [session])
    return not any(f",{viewed[0][0]}," in f"{shown}," for (shown,) in blocks)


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


def has_ratings(db: Database) -> bool:
    """Return whether any rating is stored."""
    return bool(db.rows("id", f"({_OF_A_KIND} LIMIT 1) AS first", [_RATINGS]))


def read_ratings(db: Database, model: Model) -> FeedbackBySession:
    """Return every rating and goal mark, by session."""
    source = f"({_OF_A_KIND} OR remark LIKE ?) AS wanted"
    return by_session(db.rows("time, id, session, remark", source, [_RATINGS, _MARKS]), model)


def stored_rows(db: Database) -> Iterator[tuple[str, int, list[Any]]]:
    """Yield each event's session name, its time, and the fields that `as_text` gave it."""
    source = "feedback LEFT JOIN sessions ON session = key"
    for time, _, session, name, text in sorted(db.rows("time, id, session, name, remark", source)):
        yield name or live_name(session), time, json.loads(text)


def by_session(rows: Iterable[Any], model: Model) -> FeedbackBySession:
    """Return the events in rows of time, id, session and text, grouped by session."""
    found: dict[int, list[FeedbackEvent]] = {}
    for time, _, session, text in sorted(rows):
        found.setdefault(session, []).append(
            FeedbackEvent(session, time, _read(json.loads(text), model))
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
        case Rating(page, grade, query, made_by, link):
            fields = ["rating", id_of(page), grade, query, made_by, link]
        case PairwiseChoice(better, worse):
            fields = ["preference", id_of(better), id_of(worse)]
        case SiteSearch(query, results, others):
            links = ([(id_of(page), *words) for page, *words in each] for each in (results, others))
            fields = ["search", query, *links]
    return json.dumps(fields, ensure_ascii=False, separators=(",", ":"))


def _read(fields: list[Any], model: Model) -> FeedbackItem:
    def node_of(node_id: str) -> int:
        node = model.node(node_id)
        return -1 if node is None else node

    match fields:
        case ["goal", page]:
            return GoalMark(node_of(page))
        case ["words", shown, picked]:
            return WordChoice(shown, picked)
        case ["rating", page, grade, *rest]:  # Format 1 has no field after the query.
            return Rating(node_of(page), Grade(grade), *rest)
        case ["preference", better, worse]:
            return PairwiseChoice(node_of(better), node_of(worse))
    _, query, *links = fields
    results, others = (
        [SearchResult(node_of(page), *words) for page, *words in each] for each in links
    )
    return SiteSearch(query, results, others)
