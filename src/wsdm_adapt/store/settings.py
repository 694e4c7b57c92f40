"""Single values by name, and counters that tell other workers that something changed."""

import secrets
from typing import TYPE_CHECKING

from wsdm_adapt.store.database import Database

if TYPE_CHECKING:
    import sqlite_utils

STORE_ID = "store id"
SECRET = "secret"


def create_tables(schema: "sqlite_utils.Database") -> None:
    schema.table("settings").create({"name": str, "value": str}, pk="name")
    schema.table("revisions").create({"name": str, "revision": int}, pk="name")


def get(db: Database, name: str) -> str | None:
    value: str | None = db.value("SELECT value FROM settings WHERE name = ?", [name])
    return value


def put(db: Database, name: str, value: str) -> None:
    """Store the value, and advance the revision of that name."""
    with db.transaction():
        conflict = "ON CONFLICT (name) DO UPDATE SET value = excluded.value"
        db.insert_rows("settings (name, value)", [(name, value)], conflict)
        advance(db, name)


def put_once(db: Database, name: str, value: str) -> str:
    """Store the value unless there is one already, and return the one that stands."""
    while (stored := get(db, name)) is None:
        with db.transaction():
            db.insert_rows("settings (name, value)", [(name, value)], "ON CONFLICT DO NOTHING")
    return stored


def renew_store_id(db: Database) -> None:
    """Give the store a new id, so that every worker forgets what it has derived from it."""
    put(db, STORE_ID, secrets.token_hex(8))


def advance(db: Database, name: str, by: int = 1) -> None:
    conflict = "ON CONFLICT (name) DO UPDATE SET revision = revisions.revision + excluded.revision"
    db.insert_rows("revisions (name, revision)", [(name, by)], conflict)


def revision(db: Database, name: str) -> int:
    return db.value("SELECT revision FROM revisions WHERE name = ?", [name]) or 0


def revisions(db: Database) -> dict[str, int]:
    return dict(db.rows("name, revision", "revisions"))
