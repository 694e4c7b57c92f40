"""A worker's connections to a store that may come and go."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path

from wsdm_adapt.config import Config
from wsdm_adapt.engine.notices import ProblemLog, log
from wsdm_adapt.errors import StoreError
from wsdm_adapt.store import Database, cache_folder, open_store
from wsdm_adapt.store.files import MissingStoreError
from wsdm_adapt.store.opening import remember_store
from wsdm_adapt.store.ownership import ForeignStoreError, check_owner
from wsdm_adapt.store.sqlite import DamagedStoreError, ReplacedStoreError

_IDLE_CONNECTIONS = 3
_WAIT_SECONDS = 4
# A store that returns as a copy looks damaged until the copy ends.
_COPYING_SECONDS = 10
_TOPIC = "the store"

# For the whole process, since the thread that finds a store missing may never have had it open.
_stores_opened: set[tuple[Path, str]] = set()


class StoreLink:
    """Lends connections to a worker's jobs, and keeps only as many as they use at once."""

    def __init__(self, config: Config, notices: ProblemLog) -> None:
        self._config = config
        self._notices = notices
        # By how long they wait for the store's lock.
        self._idle: dict[float, list[Database]] = {}
        self._lent: set[Database] = set()
        self._was_missing = False

    @contextmanager
    def connect(self, who: object, wait_seconds: float = _WAIT_SECONDS) -> Iterator[Database]:
        """Lend a connection. A StoreError is logged, and then raised for the caller to back off.

        The store counts as working again once each `who` that it failed has succeeded.
        """
        idle, db = self._idle.setdefault(wait_seconds, []), None
        try:
            db = self._take(idle) or self._open(wait_seconds)
            self._lent.add(db)
            with db.explaining():
                # The owner may have handed the store to another site since it was opened.
                check_owner(db, self._config, claim=False)
                yield db
        except BaseException as error:
            if db:
                self._lent.discard(db)
                db.close()
            if isinstance(error, StoreError):
                # The others may be as broken, and each would cost a job another failure.
                _close_all(idle)
                self._report(error, who)
            raise
        self._lent.discard(db)
        idle.append(db)
        _close_all(idle, kept=_IDLE_CONNECTIONS if idle is self._idle.get(wait_seconds) else 0)
        self._was_missing = False
        self._notices.solved(_TOPIC, who)

    def hand_over(self, who: object, successor: object) -> None:
        """Let another's success end a failure that `who` met and will not try again."""
        self._notices.hand_over(_TOPIC, who, successor)

    def sockets(self) -> set[int]:
        """Return the file descriptors of this worker's connections to a server."""
        connections = [*chain.from_iterable([*self._idle.values()]), *self._lent]
        return {number for db in connections if (number := db.socket()) is not None}

    def close(self) -> None:
        """Close the idle connections, and each of the others when it comes back."""
        pools, self._idle = self._idle, {}
        for idle in [*pools.values()]:
            _close_all(idle)

    def after_fork(self) -> None:
        """Let go of the parent's connections without disturbing them."""
        for db in [*chain.from_iterable(self._idle.values()), *self._lent]:
            db.after_fork()
        self._idle, self._lent = {}, set()

    def _take(self, idle: list[Database]) -> Database | None:
        with suppress(IndexError):
            while (db := idle.pop()).is_gone():
                db.close()
            return db
        return None

    def _open(self, wait_seconds: float) -> Database:
        # A new file at the same path takes over the old one's `-shm`, which SQLite then truncates.
        # A thread that still had it mapped would kill the process with SIGBUS.
        if in_use := next((db for db in [*self._lent] if db.is_gone()), None):
            raise ReplacedStoreError(f"{in_use.name}: the store was deleted or replaced.")
        address = self._config.path, self._config.store.url
        if address in _stores_opened:
            # The note may have gone with the store, or its folder may be read-only.
            remember_store(self._config)
        must_exist = address in _stores_opened
        db = open_store(self._config, wait_seconds=wait_seconds, must_exist=must_exist)
        _stores_opened.add(address)
        return db

    def _report(self, error: StoreError, who: object) -> None:
        if isinstance(error, ReplacedStoreError):
            return  # The next attempt finds out whether there is another file.
        self._was_missing |= isinstance(error, MissingStoreError)
        if isinstance(error, DamagedStoreError):
            with suppress(StoreError):
                if self._was_missing and error.file.seconds_unchanged() < _COPYING_SECONDS:
                    return
                if kept := error.replace_store():
                    log.warning("%s It is kept as %s, and a new one begins.", error, kept.name)
                return
        news = f"{error} Pages are still served, and views are queued until it can be used."
        # The marker beside another site's store would silence that site's warnings.
        marker = None if isinstance(error, ForeignStoreError) else self._told_marker()
        self._notices.problem(_TOPIC, news, who, shared=marker)

    def _told_marker(self) -> Path | None:
        """Return the file by which workers agree on who warns. None is put in an empty mount."""
        marker = Path(f"{cache_folder(self._config)}.told")
        if not self._was_missing:
            return marker
        beside_config = self._config.path.with_name(marker.name)
        return beside_config if os.access(self._config.path, os.F_OK) else None


def _close_all(idle: list[Database], kept: int = 0) -> None:
    # Another thread may take the last one first.
    with suppress(IndexError):
        while len(idle) > kept:
            idle.pop().close()
