"""The store's format, and the migrations that lead to it.

Migration n takes a store from format n - 1 to format n. A released one is never edited.
"""

import secrets
from collections.abc import Callable
from typing import TYPE_CHECKING

from wsdm_adapt.errors import StoreError
from wsdm_adapt.store import (
    counts,
    documents,
    nodes,
    pages,
    policy_journal,
    policy_state,
    settings,
    views,
)
from wsdm_adapt.store.database import Database

if TYPE_CHECKING:
    import sqlite_utils

_APPLICATION_ID = int.from_bytes(b"WSDM")


def _first_format(schema: "sqlite_utils.Database") -> None:
    for group in (settings, nodes, views, counts, documents, pages, policy_state, policy_journal):
        group.create_tables(schema)
    schema.table("settings").insert({"name": settings.STORE_ID, "value": secrets.token_hex(8)})


MIGRATIONS: list[Callable[["sqlite_utils.Database"], None]] = [_first_format]
FORMAT_VERSION = len(MIGRATIONS)


def format_version(db: Database) -> int:
    """0 for an empty file. Refuses a database that this release must not write to."""
    application, version, tables = db.query(
        "SELECT *, (SELECT count(*) FROM sqlite_master)"
        " FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if tables and application != _APPLICATION_ID:
        raise StoreError(
            f"{db.file.path}: this database belongs to another program."
            " Give [store] url a file of its own."
        )
    if version > FORMAT_VERSION:
        raise StoreError(
            f"{db.file.path}: the store has format {version}, and this release reads formats up to"
            f" {FORMAT_VERSION}. Upgrade wsdm-adapt."
        )
    return int(version)


def upgrade(db: Database) -> None:
    """Applies every missing migration, or none. Call under the file's lock."""
    import sqlite_utils

    schema = sqlite_utils.Database(db.connection, execute_plugins=False)
    with db.atomic():
        for migrate in MIGRATIONS[format_version(db) :]:
            migrate(schema)
        db.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
        db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
