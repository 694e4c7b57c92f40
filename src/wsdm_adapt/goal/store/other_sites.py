"""The indexes of other sites, and the recent answers of the owner's search endpoint."""

from collections.abc import Collection
from typing import NamedTuple

from wsdm_adapt.store import settings
from wsdm_adapt.store.database import Database

INDEXES = "other sites"
ANSWERS = "outside answers"


class OutsideQuery(NamedTuple):
    """A query to the search endpoint, and its answer as JSON."""

    words: str
    session: int  # the one that asked first
    time: int
    answer: str  # empty until the endpoint has given one


def save_index(db: Database, url: str, arrays: bytes) -> None:
    """Store the packed index of the site at this URL, in place of any earlier one."""
    conflict = "ON CONFLICT (url) DO UPDATE SET arrays = excluded.arrays"
    with db.transaction():
        db.insert_rows("site_indexes (url, arrays)", [(url, arrays)], conflict)
        settings.advance(db, INDEXES)


def read_index(db: Database, url: str) -> bytes | None:
    """Return the packed index of the site at this URL, or None if it was never crawled."""
    arrays: bytes | None = db.value("SELECT arrays FROM site_indexes WHERE url = ?", [url])
    return arrays


def keep_only_indexes(db: Database, urls: Collection[str]) -> None:
    """Delete the indexes of all other URLs."""
    with db.transaction():
        db.execute("DELETE FROM site_indexes WHERE NOT (url IN ?)", [list(urls)])


def queries(db: Database) -> list[OutsideQuery]:
    """Return all stored queries, answered or not."""
    return [
        OutsideQuery(*row) for row in db.rows(", ".join(OutsideQuery._fields), "outside_answers")
    ]


def add_query(db: Database, words: str, session: int, time: int) -> None:
    """Store a query that has no answer yet, within the caller's transaction."""
    db.insert_rows("outside_answers (words, session, time, answer)", [(words, session, time, "")])
    settings.advance(db, ANSWERS)


def save_answer(db: Database, words: str, answer: str) -> None:
    """Store the answer to the query for these words."""
    with db.transaction():
        db.execute("UPDATE outside_answers SET answer = ? WHERE words = ?", [answer, words])
        settings.advance(db, ANSWERS)


def delete_queries_before(db: Database, time: int) -> None:
    """Delete the queries that were asked before this time."""
    with db.transaction():
        if db.execute("DELETE FROM outside_answers WHERE time < ?", [time]).rowcount:
            settings.advance(db, ANSWERS)
