"""Finds, exports and deletes stored sessions, each with everything that names it."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from wsdm_adapt.history.log import SessionBatch
from wsdm_adapt.store import policy_state
from wsdm_adapt.store.database import Database
from wsdm_adapt.store.views import SESSION_IS_VISIBLE, VIEW_IS_VISIBLE

_SESSIONS_PER_BATCH = 5000
# A session in a fact's key: ["s",123]. Among a monitor's copied variables its quotes are escaped.
_SESSION_IN_FACT = re.compile(r'\[\\*"s\\*",(\d+)\]')


class PageName(NamedTuple):
    """The id of a page's first node, and the address that an export falls back on."""

    id: str
    url: str


def page_names(db: Database) -> dict[int, PageName]:
    """Return every page that the store has known, by its number there."""
    return {number: PageName(id, url) for number, id, url in db.rows("number, id, url", "nodes")}


def batches(db: Database) -> Iterator[SessionBatch]:
    """Yield sessions by their start, with views in order. `node` holds the store's numbers."""
    source = f"views WHERE session IN ? AND {VIEW_IS_VISIBLE}"
    visible = f"sessions WHERE {SESSION_IS_VISIBLE}"
    sessions = db.stream(f"SELECT key, name FROM {visible} ORDER BY start, key")
    while some := list(islice(sessions, _SESSIONS_PER_BATCH)):
        keys, names = zip(*some, strict=True)
        columns = ["session", "time", "node", "id"]
        key, time, node, id = db.integer_columns(columns, source, [list(keys)])
        by_key = np.argsort(keys)
        session = by_key[np.searchsorted(keys, key, sorter=by_key)]
        order = np.lexsort((id, time, session))
        yield SessionBatch(names, session[order], time[order], node[order])


def sessions_named(db: Database, name: str) -> list[int]:
    """Return the keys of the sessions with this name."""
    source = f"sessions WHERE name = ? AND {SESSION_IS_VISIBLE}"
    return [key for (key,) in db.rows("key", source, [name])]


def sessions_idle_since(db: Database, time: int, limit: int) -> list[int]:
    """Return the keys of up to `limit` sessions whose last view was before this time."""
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


def _delete_facts(db: Database, sessions: set[str]) -> None:
    # For one session, the database picks out the few keys itself, which holds the lock for less.
    pattern = f'%",{min(sessions)}]%' if len(sessions) == 1 else '%"s%'
    candidates = db.rows("key", "policy_facts WHERE key LIKE ?", [pattern])
    doomed = [key for (key,) in candidates if sessions.intersection(_SESSION_IN_FACT.findall(key))]
    if doomed:
        policy_state.erase_facts(db, doomed)
