"""Adds sessions from a file: all of them or none, and nothing that is stored already."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from wsdm_adapt.arrays import Bools, Ints, pointers, row_numbers
from wsdm_adapt.history.log import SessionBatch
from wsdm_adapt.model import Model
from wsdm_adapt.store import nodes, settings, views
from wsdm_adapt.store.database import Database
from wsdm_adapt.store.nodes import Translation

# Imported sessions count up from 1, which keeps the index compact. Live ones have random keys,
# which all but never fall this low.
_IMPORTED_KEYS_END = 2**36
_NEW = 0
_ROWS_PER_STEP = 2**16
# SQLite sorts the list after IN, which is slow once it outgrows the page cache.
_NAMES_PER_QUERY = 2000


class Added(NamedTuple):
    sessions: int
    views: int


class _Sessions(NamedTuple):
    """One entry for each session of a batch."""

    names: list[str]
    starts: Ints
    lasts: Ints


def add_sessions(
    db: Database,
    model: Model,
    batch: SessionBatch,
    idle_seconds: float,
    advance: Callable[[float], None] = lambda views_done: None,
) -> Added:
    batch, sessions = _by_session(batch)
    db.expect_bulk_writes()
    with db.transaction():
        keys = _stored_keys(db, sessions, idle_seconds * views.MICROSECONDS)
        fresh = np.flatnonzero(_not_yet_stored(db, model, keys[batch.session], batch))
        advance(len(batch.node) - len(fresh))
        if not len(fresh):
            return Added(0, 0)
        unknown = np.flatnonzero(keys == _NEW)
        highest = db.value("SELECT max(key) FROM sessions WHERE key < ?", [_IMPORTED_KEYS_END])
        keys[unknown] = (highest or 0) + 1 + np.arange(len(unknown))
        _save_sessions(db, keys, sessions)
        numbers = _numbers(db, model, batch.node[fresh])
        for first in range(0, len(fresh), _ROWS_PER_STEP):
            step = fresh[first : first + _ROWS_PER_STEP]
            _save_views(db, keys[batch.session[step]], batch.time[step], numbers[batch.node[step]])
            advance(len(step))
        settings.advance(db, views.REWRITES)
    return Added(len(unknown), len(fresh))


def _by_session(batch: SessionBatch) -> tuple[SessionBatch, _Sessions]:
    """Puts each session's views together, so that the index on them only grows at its end.

    Names that have no view are dropped.
    """
    order = np.argsort(batch.session, kind="stable")
    lengths = np.bincount(batch.session)
    used = np.flatnonzero(lengths)
    names = [batch.names[position] for position in used.tolist()]
    ptr, time = pointers(lengths[used]), batch.time[order]
    starts, lasts = np.minimum.reduceat(time, ptr[:-1]), np.maximum.reduceat(time, ptr[:-1])
    grouped = SessionBatch(names, row_numbers(ptr), time, batch.node[order])
    return grouped, _Sessions(names, starts, lasts)


def _save_sessions(db: Database, keys: Ints, sessions: _Sessions) -> None:
    names, starts, lasts = sessions
    is_live = [0] * len(names)
    rows = zip(keys.tolist(), names, starts.tolist(), lasts.tolist(), is_live, strict=True)
    views.save_sessions(db, rows)


def _save_views(db: Database, keys: Ints, time: Ints, numbers: Ints) -> None:
    ids = views.new_view_ids(db, len(keys))
    rows = zip(ids, keys.tolist(), time.tolist(), numbers.tolist(), strict=True)
    db.insert_rows("views (id, session, time, node)", rows)


def _stored_keys(db: Database, sessions: _Sessions, gap: float) -> Ints:
    """The stored session that each one continues, or _NEW."""
    positions = range(len(sessions.names))
    keys = np.full(len(positions), _NEW, np.int64)
    for first in positions[::_NAMES_PER_QUERY]:
        some = positions[first : first + _NAMES_PER_QUERY]
        for position, key in _continued(db, sessions, some, gap):
            keys[position] = key
    return keys


def _continued(
    db: Database, sessions: _Sessions, positions: Iterable[int], gap: float
) -> Iterator[tuple[int, int]]:
    """The positions of those that continue a stored session, each with its key.

    Many exports number their sessions from 1, so a stored session of the same name but at another
    time is another visit. The new one is then renamed in `sessions`, and looked up again.
    """
    names, starts, lasts = sessions
    wanted = {names[position]: position for position in positions}
    while wanted:
        renamed = {}
        found = db.rows("name, key, start, last", "sessions WHERE name IN ?", [list(wanted)])
        for name, key, start, last in found:
            position = wanted[name]
            if start - gap <= lasts[position] and starts[position] <= last + gap:
                yield position, key
            else:
                names[position] = f"{name}@{starts[position] // views.MICROSECONDS}"
                renamed[names[position]] = position
        wanted = renamed


def _not_yet_stored(db: Database, model: Model, keys: Ints, batch: SessionBatch) -> Bools:
    """Equal rows are matched one for one, since a reload can fall within the same second."""
    is_new: Bools = keys == _NEW
    doubtful = np.flatnonzero(~is_new)
    source, known = "views WHERE session IN ?", np.unique(keys[doubtful]).tolist()
    session, time, number = db.integer_columns(["session", "time", "node"], source, [known])
    stored = session, time, Translation(model)(db, number)
    given = keys[doubtful], batch.time[doubtful], batch.node[doubtful]
    is_new[doubtful] = _surplus(given, stored)
    return is_new


def _surplus(given: Sequence[Ints], stored: Sequence[Ints]) -> Bools:
    """Which given rows are left over once each stored row has cancelled one that equals it."""
    columns = [np.concatenate(pair) for pair in zip(stored, given, strict=True)]
    stored_count = len(stored[0])
    # Sorted, equal rows form a run, in which the stored ones come first.
    order = np.lexsort(columns[::-1])
    starts_run = np.any([np.diff(column[order], prepend=-1) != 0 for column in columns], axis=0)
    run = starts_run.cumsum() - 1
    place_in_run = np.arange(len(order)) - np.flatnonzero(starts_run)[run]
    stored_in_run = np.bincount(run, order < stored_count)[run]
    is_left = np.empty(len(order), np.bool_)
    is_left[order] = place_in_run >= 2 * stored_in_run
    return is_left[stored_count:]


def _numbers(db: Database, model: Model, viewed: Ints) -> Ints:
    """By node, the store's number for it. Those viewed get one if they have none."""
    distinct = np.flatnonzero(np.bincount(viewed))
    pages = [*map(model.page_of, distinct.tolist())]
    by_page = nodes.numbers_for(db, model, pages)
    by_node = np.zeros(model.size, np.int64)
    by_node[distinct] = [by_page[page] for page in pages]
    return by_node
