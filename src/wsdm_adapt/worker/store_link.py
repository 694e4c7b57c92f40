"""A background thread's connection to a store that may come and go."""

import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from wsdm_adapt.config import Config
from wsdm_adapt.engine.notices import Notices, log
from wsdm_adapt.errors import StoreError
from wsdm_adapt.store import Database, cache_folder, open_store
from wsdm_adapt.store.sqlite import DamagedStoreError, ReplacedStoreError

_LONGEST_BACKOFF_SECONDS = 3
_WAIT_SECONDS = 4
_TOPIC = "the store"

# For the whole process, since the thread that finds a store deleted may never have had it open.
_stores_seen: set[str] = set()


class StoreLink:
    """Opened when needed, and again after any failure."""

    def __init__(self, config: Config, notices: Notices) -> None:
        self._config = config
        self._notices = notices
        self._db: Database | None = None
        self._backoff = 0.0
        self._retry_at = 0.0

    def attempt(
        self, job: Callable[[Database], None], hurry: bool, wait_seconds: float = _WAIT_SECONDS
    ) -> bool:
        """Whether the job was done. A failure is reported, and puts off tries without `hurry`."""
        if not hurry and time.monotonic() < self._retry_at:
            return False
        try:
            db = self._connect(wait_seconds)
            with db.explaining():
                job(db)
        except StoreError as error:
            self.close()
            self._backoff = min(2 * self._backoff + 0.1, _LONGEST_BACKOFF_SECONDS)
            self._retry_at = time.monotonic() + self._backoff
            self._report(error)
            return False
        self._backoff = 0
        self._notices.solved(_TOPIC, self)
        return True

    def close(self) -> None:
        db, self._db = self._db, None
        if db:
            db.close()

    def leave_to_parent(self) -> None:
        if self._db:
            self._db.leave_to_parent()
        self._db = None

    def _connect(self, wait_seconds: float) -> Database:
        if self._db and self._db.is_gone():
            self.close()
        if self._db is None:
            self._db = open_store(self._config, wait_seconds=wait_seconds)
            if self._db.is_new and self._db.name in _stores_seen:
                log.warning("%s: the store was deleted, and a new one begins.", self._db.name)
            _stores_seen.add(self._db.name)
        return self._db

    def _report(self, error: StoreError) -> None:
        if isinstance(error, ReplacedStoreError):
            return  # Whoever makes the new file tells the owner.
        if isinstance(error, DamagedStoreError):
            with suppress(StoreError):
                if kept := error.file.set_aside():
                    log.warning("%s It is kept as %s, and a new one begins.", error, kept.name)
                return
        news = f"{error} Pages are still served, and recording resumes by itself."
        self._notices.problem(_TOPIC, news, self, shared=Path(f"{cache_folder(self._config)}.told"))
