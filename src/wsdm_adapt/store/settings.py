"""Single values by name, and the revisions that tell other workers that something changed.

Besides plain settings, such as the off switch, there are two kinds. A receipt is the number and day
of the last batch that a worker's outbox has stored, at fixed widths, so that none is stored twice.
A document is a copy of a sitemap, for processes that cannot read the original.
"""

import secrets
from typing import TYPE_CHECKING

from wsdm_adapt.store.database import Database

if TYPE_CHECKING:
    import sqlite_utils

STORE_ID = "store id"
SECRET = "secret"
SWITCH = "switch"

_RECEIPT = "receipt: "
# A worker that stops cleanly removes its own. Those of the others are kept this long.
_RECEIPT_DAYS_KEPT = 30


def create_tables(schema: "sqlite_utils.Database") -> None:
    schema.table("settings").create({"name": str, "value": str}, pk="name")
    schema.table("revisions").create({"name": str, "revision": int}, pk="name")
    schema.table("documents").create({"url": str, "body": bytes}, pk="url")


def get(db: Database, name: str) -> str | None:
    """Return the value of this name, or None."""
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
    """Increase the revision of this name, within the caller's transaction."""
    conflict = "ON CONFLICT (name) DO UPDATE SET revision = revisions.revision + excluded.revision"
    db.insert_rows("revisions (name, revision)", [(name, by)], conflict)


def revision(db: Database, name: str) -> int:
    """Return the revision of this name, which is 0 until it is first advanced."""
    return db.value("SELECT revision FROM revisions WHERE name = ?", [name]) or 0


def revisions(db: Database) -> dict[str, int]:
    """Return every revision, by name."""
    return dict(db.rows("name, revision", "revisions"))


def is_switched_off(db: Database) -> bool:
    """Return whether the owner has switched adapting off."""
    return get(db, SWITCH) == "off"


def set_switched_off(db: Database, off: bool) -> None:
    """Switch adapting off or on, for every worker."""
    put(db, SWITCH, "off" if off else "on")


def claim_receipt(db: Database, sender: str, number: int, day: int) -> bool:
    """Return whether this batch is new, and note it. Call it in the transaction that stores it."""
    if number == 1:
        sql = "DELETE FROM settings WHERE name LIKE ? AND substr(value, 14) < ?"
        db.execute(sql, [f"{_RECEIPT}%", f"{day - _RECEIPT_DAYS_KEPT:07d}"])
    sql = (
        "INSERT INTO settings (name, value) VALUES (?, ?)"
        " ON CONFLICT (name) DO UPDATE SET value = excluded.value"
        " WHERE substr(settings.value, 1, 12) < substr(excluded.value, 1, 12)"
    )
    return db.execute(sql, [_RECEIPT + sender, f"{number:012d} {day:07d}"]).rowcount == 1


def remove_receipt(db: Database, sender: str) -> None:
    """Delete the receipt of a sender whose batches are all stored."""
    with db.transaction():
        db.execute("DELETE FROM settings WHERE name = ?", [_RECEIPT + sender])


def save_documents(db: Database, bodies: dict[str, bytes]) -> None:
    """Store these bodies by URL, in place of any earlier ones."""
    conflict = (
        "ON CONFLICT (url) DO UPDATE SET body = excluded.body WHERE documents.body != excluded.body"
    )
    with db.transaction():
        db.insert_rows("documents (url, body)", bodies.items(), conflict)


def read_document(db: Database, url: str) -> bytes | None:
    """Return the body that is stored for this URL, or None."""
    body: bytes | None = db.value("SELECT body FROM documents WHERE url = ?", [url])
    return body
