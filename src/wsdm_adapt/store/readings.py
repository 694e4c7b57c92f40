"""When each page was last asked of the wrapped app, so that workers share that work out.

It also holds what the asking found out about the site as a whole: which pages have moved, and why
the app cannot be read.
"""

import json
from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, NamedTuple

from wsdm_adapt.store import nodes, settings
from wsdm_adapt.store.database import Database

if TYPE_CHECKING:
    import sqlite_utils

# The names of two settings, and so of their revisions.
MOVES = "moved pages"
REFUSAL = "refusal of our requests"


class LastReading(NamedTuple):
    """The latest request for one URL."""

    # In microseconds, when the request began.
    time: int
    # Of the body, if it was a page.
    checksum: int
    # How many requests before it came in quick succession, or failed.
    streak: int
    has_failed: int


def create_tables(schema: "sqlite_utils.Database") -> None:
    schema.table("readings").create({"id": str} | dict.fromkeys(LastReading._fields, int), pk="id")


def read(db: Database, ids: Collection[str] | None = None) -> dict[str, LastReading]:
    """Return the readings with these ids, or all of them."""
    columns = f"id, {', '.join(LastReading._fields)}"
    if ids is None:
        rows = db.rows(columns, "readings")
    else:
        rows = db.rows(columns, "readings WHERE id IN ?", [list(ids)])
    return {id: LastReading(*values) for id, *values in rows}


def save(db: Database, by_id: Mapping[str, LastReading]) -> None:
    remove(db, by_id)
    rows = ((id, *reading) for id, reading in by_id.items())
    db.insert_rows(f"readings (id, {', '.join(LastReading._fields)})", rows)


def remove(db: Database, ids: Collection[str]) -> None:
    db.execute("DELETE FROM readings WHERE id IN ?", [list(ids)])


def moves(db: Database) -> dict[str, str]:
    """Return the new id of each page that was found to redirect for good, by its old id."""
    found: dict[str, str] = json.loads(settings.get(db, MOVES) or "{}")
    return found


def add_moves(db: Database, new_ids: Mapping[str, str]) -> None:
    """Record that these pages have moved, within the caller's transaction."""
    # A page that has moved back is no longer at the address that it first moved to.
    targets = set(new_ids.values())
    kept = {old: new for old, new in moves(db).items() if old not in targets}
    settings.put(db, MOVES, json.dumps(kept | dict(new_ids)))
    # The redirect may have withdrawn the old id, which from now on stands for the new page.
    nodes.set_withdrawn(db, dict.fromkeys(new_ids, False))


def refusal(db: Database) -> str:
    """Return why the app has lately given us no page at all, or "" if it has."""
    return settings.get(db, REFUSAL) or ""


def set_refusal(db: Database, cause: str) -> None:
    """Record or clear the cause. The first one stands, so that the owner is told once."""
    if bool(cause) != bool(refusal(db)):
        settings.put(db, REFUSAL, cause)
