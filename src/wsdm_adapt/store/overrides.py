"""The attributes that the owner has set for pages, which outlast any reading of the pages.

An override that was taken back keeps a row without a value. So a worker needs to read only the rows
that were written since it last looked.
"""

import time
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from wsdm_adapt.store import settings
from wsdm_adapt.store.database import Database

if TYPE_CHECKING:
    import sqlite_utils

OVERRIDES = "overrides"


class Override(NamedTuple):
    """What the owner said of one attribute of one page."""

    # A node's id, or the URL that the owner gave, which the sitemap may not have yet.
    page: str
    name: str
    # As `encode_value` writes it, or None if the override is taken back.
    value: str | None
    # When it was said, in microseconds since 1970.
    time: int


def now() -> int:
    """Return the time for an override that is made now."""
    return time.time_ns() // 1_000


def create_tables(schema: "sqlite_utils.Database") -> None:
    columns = {"page": str, "name": str, "value": str, "time": int, "revision": int}
    schema.table("overrides").create(columns, pk=("page", "name"))
    schema.table("overrides").create_index(["revision"])


def save(db: Database, overrides: Iterable[Override]) -> None:
    """Store each override, unless a later one has reached the store first."""
    latest = {override[:2]: override for override in overrides}
    if not latest:
        return
    # A time in the future came from a wrong clock, and must not hold off every change until then.
    conflict = (
        "ON CONFLICT (page, name) DO UPDATE"
        " SET value = excluded.value, time = excluded.time, revision = excluded.revision"
        f" WHERE overrides.time <= excluded.time OR overrides.time > {now()}"
    )
    with db.transaction():
        settings.advance(db, OVERRIDES)
        revision = settings.revision(db, OVERRIDES)
        rows = ((*override, revision) for override in latest.values())
        db.insert_rows("overrides (page, name, value, time, revision)", rows, conflict)


def read(db: Database, after_revision: int = 0) -> list[Override]:
    """Return the rows that were written since this revision, the earliest first."""
    rows = db.rows(", ".join(Override._fields), "overrides WHERE revision > ?", [after_revision])
    return sorted(map(Override._make, rows), key=lambda override: override.time)
