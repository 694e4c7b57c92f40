"""Adds sessions from a file: all of them or none, and nothing that is stored already.

The rows are written in short transactions, so that a running site goes on recording. Readers pass
them over until the last transaction. An import that fails removes them, and if it is killed the
next import does.
"""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

import numpy as np

from wsdm_adapt.arrays import Bools, Ints, count_values, pointers, row_numbers, row_pieces
from wsdm_adapt.errors import StoreError
from wsdm_adapt.history.log import SessionBatch
from wsdm_adapt.model import Model
from wsdm_adapt.store import nodes, settings, views
from wsdm_adapt.store.database import Database, Lease
from wsdm_adapt.store.nodes import Translation

# Imported sessions count up from 1, which keeps the index compact. Live ones have random keys,
# which all but never fall this low.
_IMPORTED_KEYS_END = 2**36
_NEW = 0
# A tenth of a second of views, or up to half a second of sessions. With fewer, the index on random
# names would be written out more often, which slows a large import.
ROWS_PER_TRANSACTION = 2**16
_LEASE_SECONDS = 60
_WAIT_SECONDS = 120
_RETRY_SECONDS = 0.2
# SQLite sorts the list after IN, which is slow once it outgrows the page cache.
_NAMES_PER_QUERY = 2000


class Added(NamedTuple):
    """How many sessions and views an import added."""

    sessions: int
    views: int


class _Sessions(NamedTuple):
    """One entry for each session of a batch."""

    names: list[str]
    starts: Ints
    lasts: Ints


class _ImportTurn:
    """One import's sole right to write imported rows."""

    def __init__(self, db: Database, lease: Lease) -> None:
        self._db = db
        self._lease = lease
        self._store_id = settings.get(db, settings.STORE_ID)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Begin a transaction, and raise StoreError if the lease or the store was replaced."""
        with self._db.transaction():
            is_same_store = settings.get(self._db, settings.STORE_ID) == self._store_id
            if not (is_same_store and self._lease.renew()):
                raise StoreError(
                    f"{self._db.name}: a restore or another import came between, so nothing was"
                    " imported. Run the import again."
                )
            yield

    def hide_from(self, first_key: int) -> None:
        """Hide the sessions from this key on, and all views that are imported from now on."""
        first_view = settings.revision(self._db, views.VIEWS) + 1
        settings.advance(self._db, views.FIRST_HIDDEN_VIEW, first_view)
        settings.advance(self._db, views.FIRST_HIDDEN_SESSION, first_key)

    def stop_hiding(self) -> None:
        names = [views.FIRST_HIDDEN_VIEW, views.FIRST_HIDDEN_SESSION]
        self._db.execute("DELETE FROM revisions WHERE name IN ?", [names])

    def remove_hidden_rows(self) -> None:
        """Delete the rows that an unfinished import has left."""
        db = self._db
        if not (first_view := settings.revision(db, views.FIRST_HIDDEN_VIEW)):
            return
        first_key = settings.revision(db, views.FIRST_HIDDEN_SESSION)
        for table, column, first, end, is_imported in [
            ("views", "id", first_view, views.stored_ids(db).stop, f"NOT {views.VIEW_IS_LIVE}"),
            ("sessions", "key", first_key, _next_key(db), "live = 0"),
        ]:
            sql = f"DELETE FROM {table} WHERE {column} >= ? AND {column} < ? AND {is_imported}"
            for start in range(first, end, ROWS_PER_TRANSACTION):
                with self.transaction():
                    db.execute(sql, [start, start + ROWS_PER_TRANSACTION])
        with self.transaction():
            self.stop_hiding()


def add_sessions(
    db: Database,
    model: Model,
    batch: SessionBatch,
    idle_seconds: float,
    advance: Callable[[float], None] = lambda views_done: None,
) -> Added:
    """Store the batch's new views, and return how many sessions and views that added."""
    batch, sessions = _by_session(batch)
    db.expect_bulk_writes()
    with _taking_a_turn(db) as turn:
        with db.reading():
            keys = _stored_keys(db, sessions, idle_seconds * views.MICROSECONDS)
            fresh = np.flatnonzero(_not_yet_stored(db, model, keys, batch)).astype(np.int32)
        advance(len(batch.node) - len(fresh))
        if not len(fresh):
            return Added(0, 0)
        unknown = np.flatnonzero(keys == _NEW)
        has_grown = count_values(batch.session[fresh], len(keys)) > 0
        continued = np.flatnonzero(has_grown & (keys != _NEW))
        with turn.transaction():
            first_key = _next_key(db)
            turn.hide_from(first_key)
            numbers = _numbers(db, model, batch.node[fresh])
        keys[unknown] = first_key + np.arange(len(unknown))
        for part in _parts(unknown, ROWS_PER_TRANSACTION):
            with turn.transaction():
                _save_sessions(db, keys, sessions, part)
        for part in _parts(fresh, ROWS_PER_TRANSACTION):
            columns = keys[batch.session[part]], batch.time[part], numbers[batch.node[part]]
            with turn.transaction():
                _save_views(db, *columns)
            advance(len(part))
        with turn.transaction():
            _save_sessions(db, keys, sessions, continued)
            turn.stop_hiding()
            settings.advance(db, views.REWRITES)
    return Added(len(unknown), len(fresh))


@contextmanager
def _taking_a_turn(db: Database) -> Iterator[_ImportTurn]:
    """Wait for any other import, and leave no hidden rows before or after this one."""
    deadline = time.monotonic() + _WAIT_SECONDS
    while (lease := db.try_lease("import", _LEASE_SECONDS)) is None:
        if time.monotonic() > deadline:
            raise StoreError(f"{db.name}: another import is running. Try again when it has ended.")
        time.sleep(_RETRY_SECONDS)
    try:
        turn = _ImportTurn(db, lease)
        turn.remove_hidden_rows()
        try:
            yield turn
        finally:
            # Rows that cannot be removed now stay hidden.
            with suppress(StoreError):
                turn.remove_hidden_rows()
    finally:
        lease.release()


def _next_key(db: Database) -> int:
    return (db.value("SELECT max(key) FROM sessions WHERE key < ?", [_IMPORTED_KEYS_END]) or 0) + 1


def _parts(positions: Ints, size: int) -> Iterator[Ints]:
    return (positions[first : first + size] for first in range(0, len(positions), size))


def _by_session(batch: SessionBatch) -> tuple[SessionBatch, _Sessions]:
    """Put each session's views together, so that the index on them only grows at its end.

    Names that have no view are dropped.
    """
    is_grouped = (batch.session[1:] >= batch.session[:-1]).all()
    order = slice(None) if is_grouped else np.argsort(batch.session, kind="stable")
    lengths = count_values(batch.session, len(batch.names))
    used = np.flatnonzero(lengths)
    names = [batch.names[position] for position in used.tolist()]
    ptr, times = pointers(lengths[used]), batch.time[order]
    starts, lasts = np.minimum.reduceat(times, ptr[:-1]), np.maximum.reduceat(times, ptr[:-1])
    grouped = SessionBatch(names, row_numbers(ptr), times, batch.node[order])
    return grouped, _Sessions(names, starts, lasts)


def _save_sessions(db: Database, keys: Ints, sessions: _Sessions, positions: Ints) -> None:
    names = [sessions.names[position] for position in positions.tolist()]
    key, start, last = (
        each[positions].tolist() for each in (keys, sessions.starts, sessions.lasts)
    )
    rows = zip(key, names, start, last, [0] * len(names), strict=True)
    views.save_sessions(db, rows)


def _save_views(db: Database, keys: Ints, times: Ints, numbers: Ints) -> None:
    ids = views.new_view_ids(db, len(keys))
    rows = zip(ids, keys.tolist(), times.tolist(), numbers.tolist(), strict=True)
    db.insert_rows("views (id, session, time, node)", rows)


def _stored_keys(db: Database, sessions: _Sessions, gap: float) -> Ints:
    """Return the key of the stored session that each one continues, or _NEW."""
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
    """Yield the position of each session that continues a stored one, with that one's key.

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
    """Return which views are new. Equal rows match one for one, as reloads can share a second.

    The batch is in the order of its sessions, whose keys these are.
    """
    is_new: Bools = (keys == _NEW)[batch.session]
    ptr, translate = pointers(count_values(batch.session, len(keys))), Translation(model)
    # Some sessions at a time, since comparing takes many times the memory of their views.
    for rows in row_pieces(ptr, ROWS_PER_TRANSACTION):
        if known := keys[rows][keys[rows] != _NEW].tolist():
            doubtful = ptr[rows.start] + np.flatnonzero(~is_new[ptr[rows.start] : ptr[rows.stop]])
            given = keys[batch.session[doubtful]], batch.time[doubtful], batch.node[doubtful]
            is_new[doubtful] = _surplus(given, views.of_sessions(db, known, translate))
    return is_new


def _surplus(given: Sequence[Ints], stored: Sequence[Ints]) -> Bools:
    """Return which given rows are left once each stored row has cancelled an equal one."""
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
    """Return the store's number for each node. A viewed node gets one if it has none."""
    distinct = np.flatnonzero(count_values(viewed, model.size))
    pages = [*map(model.page_of, distinct.tolist())]
    by_page = nodes.numbers_for(db, model, pages)
    by_node = np.zeros(model.size, np.int64)
    by_node[distinct] = [by_page[page] for page in pages]
    return by_node
