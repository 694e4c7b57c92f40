"""What policies keep: their versions, their facts, their schedules and which sessions have ended.

A fact is a cell, a monitor or a session link. Here its key and value are only text.
"""

import hashlib
from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, NamedTuple

from wsdm_adapt.store import settings
from wsdm_adapt.store.database import Database

if TYPE_CHECKING:
    import sqlite_utils

VERSIONS = "policy versions"
FACTS = "policy facts"
# A removed fact leaves an empty row for this many revisions, so that other workers notice.
REMOVALS_KEPT = 10_000
_PURGE_EVERY = 1000


class PolicyVersion(NamedTuple):
    """A numbered definition of the policy, and when it came into force."""

    number: int
    definition: str
    activated: int


class Schedule(NamedTuple):
    """A timed trigger's next occurrence, or whether an expression held when last tested."""

    due: int | None = None
    holds: int = 0
    turn: int = 0  # Grows at each change, so that only one worker can make it.


def create_tables(schema: "sqlite_utils.Database") -> None:
    versions = {"number": int, "definition": str, "activated": int}
    schema.table("policy_versions").create(versions, pk="number")
    facts = {"digest": str, "key": str, "value": str, "revision": int}
    schema.table("policy_facts").create(facts, pk="digest")
    schema.table("policy_facts").create_index(["revision"])
    schedules = {"name": str, "due": int, "holds": int, "turn": int}
    schema.table("policy_schedules").create(schedules, pk="name")


def active_version(db: Database) -> PolicyVersion | None:
    """Return the version in force, or None if there has been none."""
    return next(iter(versions_up_to(db, active_number(db), 1)), None)


def versions_up_to(db: Database, number: int, limit: int) -> list[PolicyVersion]:
    """Return the versions up to this number, the newest first."""
    source = "policy_versions WHERE number <= ? ORDER BY number DESC LIMIT ?"
    rows = db.query(f"SELECT number, definition, activated FROM {source}", [number, limit])
    return [PolicyVersion(*row) for row in rows]


def active_number(db: Database) -> int:
    """Return the number of the version in force, or 0."""
    return int(db.value("SELECT max(number) FROM policy_versions") or 0)


def add_version(
    db: Database, version: PolicyVersion, schedules: Mapping[str, Schedule], monitor_prefix: str
) -> None:
    """Store a version, and end all monitors and schedules. Workers then read every fact anew."""
    db.insert_rows("policy_versions (number, definition, activated)", [version])
    prefix = [len(monitor_prefix), monitor_prefix]
    db.execute("DELETE FROM policy_facts WHERE substr(key, 1, ?) = ?", prefix)
    db.execute("DELETE FROM policy_schedules")
    rows = [(name, *schedule) for name, schedule in schedules.items()]
    db.insert_rows("policy_schedules (name, due, holds, turn)", rows)
    settings.advance(db, VERSIONS)


def facts_since(db: Database, revision: int) -> list[list[str]]:
    """Return the keys and values of newer facts. A removed fact's value is the JSON `null`."""
    return db.rows("key, value", "policy_facts WHERE revision > ?", [revision])


def facts_named(db: Database, keys: Collection[str]) -> dict[str, str]:
    """Return the encoded values of those of these keys that are stored."""
    return dict(db.rows("key, value", "policy_facts WHERE digest IN ?", [[*map(_digest, keys)]]))


def _digest(key: str) -> str:
    """Return a short hash of a key, since a monitor's key may be too long for an index."""
    return hashlib.blake2b(key.encode(), digest_size=12).hexdigest()


def save_facts(db: Database, values: Mapping[str, str]) -> None:
    """Store the facts under a new revision. Saving `null` removes one."""
    settings.advance(db, FACTS)
    revision = settings.revision(db, FACTS)
    db.insert_rows(
        "policy_facts (digest, key, value, revision)",
        [(_digest(key), key, value, revision) for key, value in values.items()],
        "ON CONFLICT (digest) DO UPDATE SET value = excluded.value, revision = excluded.revision",
    )
    if revision % _PURGE_EVERY == 0:
        span = [revision - REMOVALS_KEPT - _PURGE_EVERY, revision - REMOVALS_KEPT]
        db.execute(
            "DELETE FROM policy_facts WHERE value = 'null' AND revision BETWEEN ? AND ?", span
        )


def erase_facts(db: Database, keys: Collection[str]) -> None:
    """Delete the facts outright. A jump in the revision makes workers read every fact anew."""
    # They then need no other removal's row either, and the regular purge would jump over those.
    db.execute("DELETE FROM policy_facts WHERE key IN ? OR value = 'null'", [list(keys)])
    settings.advance(db, FACTS, REMOVALS_KEPT)


def schedules(db: Database) -> dict[str, Schedule]:
    """Return each trigger's schedule, by its name."""
    rows = db.rows("name, due, holds, turn", "policy_schedules")
    return {name: Schedule(*rest) for name, *rest in rows}


def advance_schedule(db: Database, name: str, schedule: Schedule) -> bool:
    """Store the schedule's next turn, and return False if another worker has taken it."""
    sql = "UPDATE policy_schedules SET due = ?, holds = ?, turn = ? WHERE name = ? AND turn = ?"
    return db.execute(sql, [*schedule, name, schedule.turn - 1]).rowcount == 1


def idle_sessions(db: Database, until: int, limit: int) -> list[int]:
    """Return the open sessions that were last seen by then, the longest idle first."""
    idle = "SELECT key, last FROM sessions WHERE live = 1 AND ended IS NULL AND last <= ?"
    rows = db.rows("last, key", f"({idle} ORDER BY last LIMIT ?) AS idle", [until, limit])
    return [key for _, key in sorted(rows)]


def closed_among(db: Database, sessions: Collection[int]) -> dict[int, int]:
    """Return the start of each of these sessions that has ended or was imported."""
    source = "sessions WHERE (live = 0 OR ended IS NOT NULL) AND key IN ?"
    return dict(db.rows("key, start", source, [list(sessions)]))


def end_sessions(db: Database, sessions: Collection[int], now: int) -> bool:
    """End the sessions, or end none and return False if another worker has ended one."""
    if closed_among(db, sessions):
        return False
    db.execute("UPDATE sessions SET ended = ? WHERE key IN ?", [now, list(sessions)])
    return True


def viewed_ids(db: Database, sessions: Collection[int]) -> dict[int, list[str]]:
    """Return for each session the first node of each page that it viewed, in order."""
    source = "views JOIN nodes ON node = number WHERE session IN ?"
    rows = db.rows("time, views.id, session, nodes.id", source, [list(sessions)])
    viewed: dict[int, list[str]] = {}
    for _, _, session, node_id in sorted(rows):
        viewed.setdefault(session, []).append(node_id)
    return viewed
