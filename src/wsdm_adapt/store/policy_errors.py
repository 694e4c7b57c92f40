"""The errors that the policy in force has raised on the live site, counted by their place."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from wsdm_adapt.store.database import Database

if TYPE_CHECKING:
    import sqlite_utils

_KEY = ("version", "file", "line", "position")


class LiveError(NamedTuple):
    """The failures at one place of one version, with the cause and the time of the latest."""

    version: int
    file: str
    line: int
    position: int
    cause: str
    failures: int
    time: int


def create_tables(schema: "sqlite_utils.Database") -> None:
    schema.table("policy_errors").create(dict(LiveError.__annotations__), pk=_KEY)


def add(db: Database, errors: Iterable[LiveError]) -> None:
    """Add to the counts, and forget the errors of older versions."""
    conflict = (
        f"ON CONFLICT ({', '.join(_KEY)}) DO UPDATE SET cause = excluded.cause,"
        " time = excluded.time, failures = policy_errors.failures + excluded.failures"
    )
    with db.transaction():
        db.insert_rows(f"policy_errors ({', '.join(LiveError._fields)})", errors, conflict)
        db.execute(
            "DELETE FROM policy_errors WHERE version < (SELECT max(version) FROM policy_errors)"
        )


def read(db: Database, version: int) -> list[LiveError]:
    """Return a version's errors, the latest first."""
    rows = db.rows(", ".join(LiveError._fields), "policy_errors WHERE version = ?", [version])
    return sorted(map(LiveError._make, rows), key=lambda error: -error.time)
