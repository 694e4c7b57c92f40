"""The store's format, and the migrations that lead to it.

Migration n takes a store from format n - 1 to format n. A released one is never edited. Each only
adds tables and columns, so the rows of an older backup can be copied into a newer store.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from wsdm_adapt.errors import StoreError
from wsdm_adapt.store import (
    block_clicks,
    console_access,
    conversions,
    counts,
    editorial_edits,
    nodes,
    overrides,
    pages,
    policy_errors,
    policy_journal,
    policy_state,
    readings,
    settings,
    trials,
    views,
)
from wsdm_adapt.store.database import Database

if TYPE_CHECKING:
    import sqlite_utils


def _first_format(schema: "sqlite_utils.Database") -> None:
    traffic = nodes, views, counts, trials
    for group in (settings, *traffic, pages, policy_state, policy_journal, console_access):
        group.create_tables(schema)
    _create_goal_tables(schema)


def _second_format(schema: "sqlite_utils.Database") -> None:
    pages.create_version_table(schema)
    overrides.create_tables(schema)
    conversions.create_tables(schema)
    readings.create_tables(schema)
    for group in block_clicks, editorial_edits, policy_errors:
        group.create_tables(schema)


MIGRATIONS: list[Callable[["sqlite_utils.Database"], None]] = [_first_format, _second_format]


def is_behind(db: Database, version: int) -> bool:
    """Return whether the format needs migrating, and refuse a newer one. An empty store has 0."""
    if version > len(MIGRATIONS):
        raise StoreError(
            f"{db.name}: the store has format {version}, and this release reads formats up to"
            f" {len(MIGRATIONS)}. Upgrade wsdm-adapt."
        )
    return version < len(MIGRATIONS)


def migrate(db: Database, tables: Any, version: int) -> int:
    """Apply the missing migrations within the caller's transaction, and return the new format."""
    if is_behind(db, version):
        for migration in MIGRATIONS[version:]:
            migration(tables)
    if version == 0:
        settings.renew_store_id(db)
    return len(MIGRATIONS)


def _create_goal_tables(schema: "sqlite_utils.Database") -> None:
    """Create the tables that `goal/store/` queries. Every store has them, used or not."""
    # `remark` is JSON in which pages are ids: its kind, and then its fields.
    schema.table("feedback").create(
        {"id": int, "session": int, "time": int, "remark": str}, pk="id"
    )
    schema.table("feedback").create_index(["session"])
    schema.table("feedback").create_index(["time"])
    schema.table("site_indexes").create({"url": str, "arrays": bytes}, pk="url")
    columns = {"words": str, "session": int, "time": int, "answer": str}
    schema.table("outside_answers").create(columns, pk="words")
