"""Copies one store over another, whole, whichever kind each is."""

from collections.abc import Callable
from itertools import islice

from wsdm_adapt.store import settings
from wsdm_adapt.store.database import Database

_ROWS_PER_STEP = 20_000
# Pages are far larger than any other row.
_PAGES_PER_STEP = 200
# A worker that has merely started has written to none of these.
_HISTORY_TABLES = ("views", "steps", "pages", "policy_changes")


def holds_history(db: Database) -> bool:
    return any(db.value(f"SELECT 1 FROM {table} LIMIT 1") for table in _HISTORY_TABLES)


def copy_store(
    source: Database, target: Database, advance: Callable[[float], None]
) -> dict[str, int]:
    """Rows by table. The source is read at one moment, and the target changes in one step."""
    copied = {}
    with source.reading(), target.transaction():
        for table, columns in source.tables().items():
            listed = ", ".join(columns)
            size = _PAGES_PER_STEP if table == "pages" else _ROWS_PER_STEP
            target.execute(f"DELETE FROM {table}")
            rows, copied[table] = source.stream(f"SELECT {listed} FROM {table}"), 0
            while step := list(islice(rows, size)):
                target.insert_rows(f"{table} ({listed})", step)
                copied[table] += len(step)
                advance(len(step))
        target.continue_numbering()
        settings.renew_store_id(target)
    return copied
