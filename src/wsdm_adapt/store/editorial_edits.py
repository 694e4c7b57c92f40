"""The pins and exclusions that the owner has made in the console, which add to `[editorial]`."""

from typing import TYPE_CHECKING, NamedTuple

from wsdm_adapt.store import settings
from wsdm_adapt.store.database import Database

if TYPE_CHECKING:
    import sqlite_utils

EDITORIAL_EDITS = "editorial edits"


class EditorialEdit(NamedTuple):
    """One page that is excluded from every block, or pinned to some."""

    # The id of its first node.
    page: str
    # A URL pattern for the pages whose blocks have the pin, or "" for an exclusion.
    pinned_on: str
    # When it was made, in microseconds since 1970.
    time: int = 0


def create_tables(schema: "sqlite_utils.Database") -> None:
    schema.table("editorial_edits").create(
        {"page": str, "pinned_on": str, "time": int}, pk=("page", "pinned_on")
    )


def add(db: Database, edit: EditorialEdit) -> None:
    """Store the edit, unless the same one is in force."""
    with db.transaction():
        db.insert_rows("editorial_edits (page, pinned_on, time)", [edit], "ON CONFLICT DO NOTHING")
        settings.advance(db, EDITORIAL_EDITS)


def remove(db: Database, edit: EditorialEdit) -> None:
    """Undo the edit, whenever it was made."""
    with db.transaction():
        db.execute("DELETE FROM editorial_edits WHERE page = ? AND pinned_on = ?", edit[:2])
        settings.advance(db, EDITORIAL_EDITS)


def read(db: Database) -> tuple[EditorialEdit, ...]:
    """Return the edits in force, the earliest first."""
    edits = map(EditorialEdit._make, db.rows("page, pinned_on, time", "editorial_edits"))
    return tuple(sorted(edits, key=lambda edit: (edit.time, edit)))
