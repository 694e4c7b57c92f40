"""Daily counts that name no visitor: anonymous steps, outcomes, block clicks and added time."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from wsdm_adapt.arrays import Ints
from wsdm_adapt.model import Model, Page
from wsdm_adapt.store import nodes, settings
from wsdm_adapt.store.database import Database, Row

if TYPE_CHECKING:
    import sqlite_utils

STEPS = "steps"
SECONDS_PER_DAY = 86_400
# How the name of a tally begins if it is not a response's outcome.
MEASURE = "measure: "
BLOCK_CLICKS = MEASURE + "block clicks"
ANONYMOUS_VIEWS = MEASURE + "anonymous views"
ADDED_MICROSECONDS = MEASURE + "added microseconds"
# A histogram. Each bucket counts the responses above the bound before it, up to its own.
ADDED_TIME_BOUNDS = (25, 50, 100, 200, 350, 500, 1000, 2000, 5000, 10_000, 50_000)
ADDED_TIME_BUCKETS = tuple(f"{MEASURE}added up to {up} us" for up in (*ADDED_TIME_BOUNDS, "any"))

_NEWEST_STEP_ROWS = 200_000


@dataclass(slots=True)
class AnonymousStep:
    """A view by a visitor whom we do not follow, as a request reports it."""

    model: Model
    seconds: float  # since 1970
    source: Page | None
    page: Page
    was_offered: bool  # by the source's block


def day_of(seconds: float) -> int:
    """Return the days since 1970, in UTC."""
    return int(seconds // SECONDS_PER_DAY)


def create_tables(schema: "sqlite_utils.Database") -> None:
    key = ("day", "source", "target", "offered")
    schema.table("steps").create(dict.fromkeys([*key, "count"], int), pk=key)
    schema.table("tallies").create({"day": int, "name": str, "count": int}, pk=("day", "name"))


def add_steps(db: Database, steps: Sequence[AnonymousStep]) -> None:
    """Add the steps, which share one model, to the daily counts."""
    ends = [step.source for step in steps] + [step.page for step in steps]
    number = nodes.numbers_for(db, steps[0].model, ends)
    counted = Counter(
        (day_of(step.seconds), number[step.source], number[step.page], step.was_offered)
        for step in steps
    )
    add_counts(
        db, "steps", "day, source, target, offered", [(*key, n) for key, n in counted.items()]
    )
    settings.advance(db, STEPS)


def add_tallies(db: Database, day: int, tallies: Mapping[str, int]) -> None:
    """Add these counts to the day's tallies."""
    add_counts(db, "tallies", "day, name", [(day, name, count) for name, count in tallies.items()])


def add_counts(db: Database, table: str, key: str, rows: Sequence[Row]) -> None:
    """Add the last value of each row to the `count` that the table has under the others."""
    conflict = f"ON CONFLICT ({key}) DO UPDATE SET count = {table}.count + excluded.count"
    db.insert_rows(f"{table} ({key}, count)", rows, conflict)


def count_steps(db: Database) -> int:
    """Return the number of anonymous steps on all days."""
    return db.value("SELECT sum(count) FROM steps") or 0


def step_rows(db: Database, enough: int) -> int:
    """Return how many rows the steps take, counted no further than `enough`."""
    sql = "SELECT count(*) FROM (SELECT 1 FROM steps LIMIT ?) AS some_steps"
    return int(db.value(sql, [enough]))


def newest_steps(db: Database, sitemap: Model) -> tuple[Ints, Ints, Ints]:
    """Return the newest steps' sources (-1 if unknown), targets and counts."""
    newest = "(SELECT * FROM steps ORDER BY day DESC LIMIT ?) AS newest"
    *ends, count = db.integer_columns(["source", "target", "count"], newest, [_NEWEST_STEP_ROWS])
    translate = nodes.Translation(sitemap)
    source, target = (translate(db, numbers) for numbers in ends)
    return source[target >= 0], target[target >= 0], count[target >= 0]


def tallies_since(db: Database, day: int) -> dict[str, int]:
    """Return the tallies of outcomes since this day, the commonest first."""
    sql = "SELECT name, sum(count) FROM tallies WHERE day >= ? GROUP BY name ORDER BY 2 DESC, 1"
    return {name: n for name, n in db.query(sql, [day]) if not name.startswith(MEASURE)}


def all_tallies(db: Database) -> dict[str, int]:
    """Return the total of every tally, for outcomes and measures alike."""
    return dict(db.query("SELECT name, sum(count) FROM tallies GROUP BY name"))


def tallies_by_day(db: Database, first_day: int) -> Mapping[str, Mapping[int, int]]:
    """Return each tally by name and day, for outcomes and measures alike."""
    days: dict[str, dict[int, int]] = {}
    for name, day, count in db.rows("name, day, count", "tallies WHERE day >= ?", [first_day]):
        days.setdefault(name, {})[day] = count
    return days


def delete_steps_before(db: Database, day: int) -> int:
    """Delete earlier days' anonymous steps and clicks by page, and return the steps' rows."""
    with db.transaction():
        db.execute("DELETE FROM block_clicks WHERE day < ?", [day])
        return db.execute("DELETE FROM steps WHERE day < ?", [day]).rowcount
