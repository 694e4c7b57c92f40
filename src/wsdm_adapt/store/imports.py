"""Adds sessions from a file: all of them or none, and nothing that is stored already."""

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from wsdm_adapt.arrays import Bools, Ints
from wsdm_adapt.history.batch import SessionBatch
from wsdm_adapt.model import Model
from wsdm_adapt.store import nodes, settings, views
from wsdm_adapt.store.database import Database
from wsdm_adapt.store.nodes import PageName, Translation

# Imported sessions count up from 1, which keeps the index compact. Live ones have random keys,
# which all but never fall this low.
_IMPORTED_KEYS_END = 2**36
_NEW = 0
_ROWS_PER_STEP = 2**16


class Added(NamedTuple):
    sessions: int
    views: int


def add_sessions(
    db: Database,
    model: Model,
    batch: SessionBatch,
    idle_seconds: float,
    advance: Callable[[float], None] = lambda views_done: None,
) -> Added:
    used, session = np.unique(batch.session, return_inverse=True)
    names = [batch.names[position] for position in used.tolist()]
    starts = np.full(len(names), np.iinfo(np.int64).max)
    lasts = np.full(len(names), np.iinfo(np.int64).min)
    np.minimum.at(starts, session, batch.time)
    np.maximum.at(lasts, session, batch.time)
    with db.transaction():
        keys = _stored_keys(db, names, starts, lasts, idle_seconds * views.MICROSECONDS)
        is_new = _not_yet_stored(db, model, keys[session], batch)
        advance(len(is_new) - int(is_new.sum()))
        if not is_new.any():
            return Added(0, 0)
        new_sessions = np.flatnonzero(keys == _NEW)
        highest = db.value("SELECT max(key) FROM sessions WHERE key < ?", [_IMPORTED_KEYS_END])
        keys[new_sessions] = (highest or 0) + 1 + np.arange(len(new_sessions))
        columns = keys.tolist(), names, starts.tolist(), lasts.tolist(), [0] * len(names)
        views.save_sessions(db, list(zip(*columns, strict=True)))
        numbers = _numbers(db, model, batch.node[is_new])
        ids = np.arange(len(numbers)) + views.new_view_ids(db, len(numbers)).start
        rows = np.column_stack([ids, keys[session[is_new]], batch.time[is_new], numbers])
        for first in range(0, len(rows), _ROWS_PER_STEP):
            step = rows[first : first + _ROWS_PER_STEP]
            # Row by row, since this many lists at once would keep the garbage collector busy.
            db.insert_rows("views (id, session, time, node)", zip(*step.T.tolist(), strict=True))
            advance(len(step))
        settings.advance(db, views.REWRITES)
    return Added(len(new_sessions), len(rows))


def _stored_keys(db: Database, names: list[str], starts: Ints, lasts: Ints, gap: float) -> Ints:
    """The stored session that each one continues, if any.

    Many exports number their sessions from 1, so a name that is stored for another time is
    another visit. It is renamed in `names`, the same way each time, and looked up again.
    """
    keys = np.full(len(names), _NEW, np.int64)
    wanted = {name: position for position, name in enumerate(names)}
    while wanted:
        renamed = {}
        found = db.rows("name, key, start, last", "sessions WHERE name IN ?", [list(wanted)])
        for name, key, start, last in found:
            position = wanted[name]
            if start - gap <= lasts[position] and starts[position] <= last + gap:
                keys[position] = key
            else:
                names[position] = f"{name}@{starts[position] // views.MICROSECONDS}"
                renamed[names[position]] = position
        wanted = renamed
    return keys


def _not_yet_stored(db: Database, model: Model, keys: Ints, batch: SessionBatch) -> Bools:
    """Equal rows are matched one for one, since a reload can fall within the same second."""
    is_new: Bools = keys == _NEW
    doubtful = np.flatnonzero(~is_new)
    source, known = "views WHERE session IN ?", np.unique(keys[doubtful]).tolist()
    session, time, number = db.integer_columns(["session", "time", "node"], source, [known])
    node = Translation(model)(db, number)
    stored = Counter(zip(session.tolist(), time.tolist(), node.tolist(), strict=True))
    given = keys[doubtful].tolist(), batch.time[doubtful].tolist(), batch.node[doubtful].tolist()
    for position, view in zip(doubtful.tolist(), zip(*given, strict=True), strict=True):
        if stored[view]:
            stored[view] -= 1
        else:
            is_new[position] = True
    return is_new


def _numbers(db: Database, model: Model, viewed: Ints) -> Ints:
    distinct = np.unique(viewed)
    names = [PageName.of(model, page) for n in distinct.tolist() if (page := model.page_of(n))]
    by_id = nodes.numbers_for(db, names)
    by_node = np.zeros(model.size, np.int64)
    by_node[distinct] = [by_id[name.id] for name in names]
    return by_node[viewed]
