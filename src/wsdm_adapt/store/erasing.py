"""Deletes sessions, with everything that names them."""

import re

from wsdm_adapt.store import policy_state
from wsdm_adapt.store.database import Database
from wsdm_adapt.store.views import SESSION_IS_VISIBLE

# A session in a fact's key: ["s",123]. Among a monitor's copied variables its quotes are escaped.
_SESSION_IN_FACT = re.compile(r'\[\\*"s\\*",(\d+)\]')


def sessions_named(db: Database, name: str) -> list[int]:
    source = f"sessions WHERE name = ? AND {SESSION_IS_VISIBLE}"
    return [key for (key,) in db.rows("key", source, [name])]


def sessions_idle_since(db: Database, time: int, limit: int) -> list[int]:
    source = (
        f"(SELECT key FROM sessions WHERE last < ? AND {SESSION_IS_VISIBLE} LIMIT ?) AS expired"
    )
    return [key for (key,) in db.rows("key", source, [time, limit])]


def delete_sessions(db: Database, keys: list[int]) -> int:
    """Delete the sessions from every table that has a `session` column. Return their view count."""
    with db.transaction():
        deleted = {
            table: db.execute(f"DELETE FROM {table} WHERE session IN ?", [keys]).rowcount
            for table, columns in db.tables().items()
            if "session" in columns
        }
        db.execute("DELETE FROM sessions WHERE key IN ?", [keys])
        _delete_facts(db, set(map(str, keys)))
    return deleted["views"]


def delete_steps_before(db: Database, day: int) -> int:
    with db.transaction():
        return db.execute("DELETE FROM steps WHERE day < ?", [day]).rowcount


def _delete_facts(db: Database, sessions: set[str]) -> None:
    # For one session, the database picks out the few keys itself, which holds the lock for less.
    pattern = f'%",{min(sessions)}]%' if len(sessions) == 1 else '%"s%'
    candidates = db.rows("key", "policy_facts WHERE key LIKE ?", [pattern])
    doomed = [key for (key,) in candidates if sessions.intersection(_SESSION_IN_FACT.findall(key))]
    if doomed:
        policy_state.erase_facts(db, doomed)
