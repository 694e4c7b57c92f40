"""A background thread's connection to a store that may come and go."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from wsdm_adapt.config import Config
from wsdm_adapt.engine.notices import Notices, log
from wsdm_adapt.errors import StoreError
from wsdm_adapt.store import Database, cache_folder, open_store
from wsdm_adapt.store.files import MissingStoreError
from wsdm_adapt.store.opening import remember_store
from wsdm_adapt.store.ownership import ForeignStoreError, check_owner
from wsdm_adapt.store.sqlite import DamagedStoreError, ReplacedStoreError

_LONGEST_BACKOFF_SECONDS = 3
_WAIT_SECONDS = 4
# A store that returns as a copy looks damaged until the copy ends.
_COPYING_SECONDS = 10
_TOPIC = "the store"

# For the whole process, since the thread that finds a store missing may never have had it open.
_stores_opened: set[tuple[Path, str]] = set()


class StoreLink:
    """Opens the store when it is needed, and again after any failure."""

    def __init__(self, config: Config, notices: Notices) -> None:
        self._config = config
        self._notices = notices
        self._db: Database | None = None
        self._backoff = 0.0
        self._retry_at = 0.0
        self._was_missing = False

    def attempt(
        self, job: Callable[[Database], None], hurry: bool, wait_seconds: float = _WAIT_SECONDS
    ) -> bool:
        """Return whether the job was done. After a failure, only `hurry` skips the backoff."""
        if not hurry and time.monotonic() < self._retry_at:
            return False
        try:
            db = self._connect(wait_seconds)
            with db.explaining():
                # The owner may have handed the store to another site since it was opened.
                check_owner(db, self._config, claim=False)
                job(db)
        except StoreError as error:
            self.close()
            self._backoff = min(2 * self._backoff + 0.1, _LONGEST_BACKOFF_SECONDS)
            self._retry_at = time.monotonic() + self._backoff
            self._report(error)
            return False
        self._backoff, self._was_missing = 0, False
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
            address = self._config.path, self._config.store.url
            if address in _stores_opened:
                # The note may have gone with the store, or its folder may be read-only.
                remember_store(self._config)
            self._db = open_store(
                self._config, wait_seconds=wait_seconds, must_exist=address in _stores_opened
            )
            _stores_opened.add(address)
        return self._db

    def _report(self, error: StoreError) -> None:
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
        self._notices.problem(_TOPIC, news, self, shared=marker)

    def _told_marker(self) -> Path | None:
        """Return the file by which workers agree on who warns. None is put in an empty mount."""
        marker = Path(f"{cache_folder(self._config)}.told")
        if not self._was_missing:
            return marker
        beside_config = self._config.path.with_name(marker.name)
        return beside_config if os.access(self._config.path, os.F_OK) else None
