"""The indexes of other sites, and the recent answers of the owner's search endpoint."""

from collections.abc import Collection
from typing import NamedTuple

from wsdm_adapt.store import settings
from wsdm_adapt.store.database import Database

INDEXES = "other sites"
ANSWERS = "outside answers"


class OutsideQuery(NamedTuple):
    words: str
    session: int  # the one that asked first
    time: int
    answer: str  # empty until the endpoint has given one


def save_index(db: Database, url: str, arrays: bytes) -> None:
    conflict = "ON CONFLICT (url) DO UPDATE SET arrays = excluded.arrays"
    with db.transaction():
        db.insert_rows("site_indexes (url, arrays)", [(url, arrays)], conflict)
        settings.advance(db, INDEXES)


def read_index(db: Database, url: str) -> bytes | None:
    arrays: bytes | None = db.value("SELECT arrays FROM site_indexes WHERE url = ?", [url])
    return arrays


def keep_only_indexes(db: Database, urls: Collection[str]) -> None:
    with db.transaction():
        db.execute("DELETE FROM site_indexes WHERE NOT (url IN ?)", [list(urls)])


def questions(db: Database) -> list[OutsideQuery]:
    return [
        OutsideQuery(*row) for row in db.rows(", ".join(OutsideQuery._fields), "outside_answers")
    ]


def add_question(db: Database, words: str, session: int, time: int) -> None:
    db.insert_rows("outside_answers (words, session, time, answer)", [(words, session, time, "")])
    settings.advance(db, ANSWERS)


def save_answer(db: Database, words: str, answer: str) -> None:
    with db.transaction():
        db.execute("UPDATE outside_answers SET answer = ? WHERE words = ?", [answer, words])
        settings.advance(db, ANSWERS)


def delete_questions_before(db: Database, time: int) -> None:
    with db.transaction():
        if db.execute("DELETE FROM outside_answers WHERE time < ?", [time]).rowcount:
            settings.advance(db, ANSWERS)
