"""Daily counts that name no visitor: anonymous steps, and what became of responses."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from wsdm_adapt.store import nodes, settings
from wsdm_adapt.store.database import Database, Row
from wsdm_adapt.store.nodes import PageName

if TYPE_CHECKING:
    import sqlite_utils

STEPS = "steps"
SECONDS_PER_DAY = 86_400
# How the name of a tally begins if it is not a response's outcome.
MEASURE = "measure: "


class Step(NamedTuple):
    day: int  # since 1970, UTC
    source: PageName | None
    target: PageName
    offered: bool  # the source's block linked to the target


def create_tables(schema: "sqlite_utils.Database") -> None:
    key = ("day", "source", "target", "offered")
    schema.table("steps").create(dict.fromkeys([*key, "count"], int), pk=key)
    schema.table("tallies").create({"day": int, "name": str, "count": int}, pk=("day", "name"))


def add_steps(db: Database, steps: Mapping[Step, int]) -> None:
    number = nodes.numbers_for(db, {n for step in steps for n in (step.source, step.target) if n})
    rows = [
        (day, number[source.id] if source else nodes.UNKNOWN, number[target.id], offered, count)
        for (day, source, target, offered), count in steps.items()
    ]
    _add(db, "steps", "day, source, target, offered", rows)
    settings.advance(db, STEPS)


def add_tallies(db: Database, day: int, tallies: Mapping[str, int]) -> None:
    _add(db, "tallies", "day, name", [(day, name, count) for name, count in tallies.items()])


def _add(db: Database, table: str, key: str, rows: Sequence[Row]) -> None:
    conflict = f"ON CONFLICT ({key}) DO UPDATE SET count = {table}.count + excluded.count"
    db.insert_rows(f"{table} ({key}, count)", rows, conflict)


def count_steps(db: Database) -> int:
    return db.value("SELECT sum(count) FROM steps") or 0


def tallies_since(db: Database, day: int) -> dict[str, int]:
    sql = "SELECT name, sum(count) FROM tallies WHERE day >= ? GROUP BY name ORDER BY 2 DESC, 1"
    return {name: n for name, n in db.query(sql, [day]) if not name.startswith(MEASURE)}


def all_tallies(db: Database) -> dict[str, int]:
    """Outcomes and measures alike."""
    return dict(db.query("SELECT name, sum(count) FROM tallies GROUP BY name"))


def step_rows(db: Database, enough: int) -> int:
    """How many rows the steps take, counted no further than `enough`."""
    return int(
        db.value("SELECT count(*) FROM (SELECT 1 FROM steps LIMIT ?) AS some_steps", [enough])
    )
