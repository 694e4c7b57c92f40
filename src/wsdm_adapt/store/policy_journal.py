"""The journal of permanent changes, which lies over the sitemap and never alters its file."""

import json
from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING, NamedTuple

from wsdm_adapt.model import Change
from wsdm_adapt.store import settings
from wsdm_adapt.store.database import Database

if TYPE_CHECKING:
    import sqlite_utils

CHANGES = "policy changes"
VETOES = "policy vetoes"


class JournalEntry(NamedTuple):
    """One permanent change, with when it was made and by what."""

    number: int
    time: int
    cause: str  # The policy's file and line.
    change: Change


def create_tables(schema: "sqlite_utils.Database") -> None:
    columns = {"number": int, "time": int, "cause": str, "change": str}
    schema.table("policy_changes").create(columns, pk="number")
    schema.table("policy_vetoes").create({"change": str}, pk="change")


def append(db: Database, time: int, edits: Iterable[tuple[Change, str]]) -> None:
    """Add changes, each with its cause, within the caller's transaction."""
    rows = [(time, cause, json.dumps(change)) for change, cause in edits]
    db.insert_rows("policy_changes (time, cause, change)", rows)
    settings.advance(db, CHANGES)


def entries(db: Database, after: int = 0) -> list[JournalEntry]:
    """Return the entries after this number, oldest first."""
    return _read(db, "policy_changes WHERE number > ?", [after])


def newest_entries(db: Database, skip: int, limit: int) -> list[JournalEntry]:
    """Return a page of the journal, the newest first."""
    newest = "(SELECT * FROM policy_changes ORDER BY number DESC LIMIT ? OFFSET ?) AS newest"
    return _read(db, newest, [limit, skip])[::-1]


def count_entries(db: Database) -> int:
    """Return the length of the journal."""
    return int(db.value("SELECT count(*) FROM policy_changes"))


def _read(db: Database, source: str, parameters: list[int]) -> list[JournalEntry]:
    rows = db.rows("number, time, cause, change", source, parameters)
    return [
        JournalEntry(number, time, cause, _change(text))
        for number, time, cause, text in sorted(rows)
    ]


def vetoed(db: Database) -> frozenset[Change]:
    """Return the changes that the owner has undone, which no policy may make again."""
    return frozenset(_change(text) for (text,) in db.rows("change", "policy_vetoes"))


def set_vetoed(db: Database, changes: Collection[Change], *, vetoed: bool) -> None:
    """Forbid these changes, or allow them again."""
    rows = [(json.dumps(change),) for change in changes]
    with db.transaction():
        if vetoed:
            db.insert_rows("policy_vetoes (change)", rows, "ON CONFLICT DO NOTHING")
        else:
            db.execute("DELETE FROM policy_vetoes WHERE change IN ?", [[text for (text,) in rows]])
        settings.advance(db, VETOES)


def _change(text: str) -> Change:
    operation, arguments = json.loads(text)
    return Change(operation, tuple(arguments))
