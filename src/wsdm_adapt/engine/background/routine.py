"""Work that a real thread repeats, and its connection to a store that may come and go."""

import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from wsdm_adapt.config import Config
from wsdm_adapt.engine.native import unpatched
from wsdm_adapt.engine.notices import Notices, log
from wsdm_adapt.errors import StoreError
from wsdm_adapt.store import Database, cache_folder, open_store
from wsdm_adapt.store.sqlite import DamagedStoreError, ReplacedStoreError

# A view is written within one pause and read within the next, well inside two seconds.
_PAUSE_SECONDS = 0.4
_LONGEST_BACKOFF_SECONDS = 3
_WAIT_SECONDS = 4


class StoreLink:
    """A connection that is opened when needed, and again after any failure."""

    def __init__(self, config: Config, notices: Notices, *, serving: bool) -> None:
        self._config = config
        self._notices = notices
        self._serving = serving
        self._db: Database | None = None
        self._has_opened = False
        self._backoff = 0.0
        self._retry_at = 0.0

    def use(self, job: Callable[[Database], None], wait_seconds: float = _WAIT_SECONDS) -> None:
        try:
            if self._db and self._db.is_gone():
                self.close()
            if self._db is None:
                self._db = open_store(self._config, create=self._serving, wait_seconds=wait_seconds)
                if self._db.is_new and self._has_opened:
                    log.warning("%s: the store was deleted, and a new one begins.", self._db.name)
                self._has_opened = True
            try:
                job(self._db)
            except self._db.driver_error as error:
                raise self._db.explain(error) from error
        except StoreError:
            self.close()
            raise

    def attempt(
        self, job: Callable[[Database], None], hurry: bool, wait_seconds: float = _WAIT_SECONDS
    ) -> bool:
        """Whether the job was done. A failure is reported, and the next try is put off."""
        if not hurry and time.monotonic() < self._retry_at:
            return False
        try:
            self.use(job, wait_seconds)
        except StoreError as error:
            self._backoff = min(2 * self._backoff + 0.1, _LONGEST_BACKOFF_SECONDS)
            self._retry_at = time.monotonic() + self._backoff
            self._report(error)
            return False
        self._backoff = 0
        self._notices.solved("the store", self)
        return True

    def close(self) -> None:
        db, self._db = self._db, None
        if db:
            db.close()

    def leave_to_parent(self) -> None:
        if self._db:
            self._db.leave_to_parent()
        self._db = None

    def _report(self, error: StoreError) -> None:
        if isinstance(error, ReplacedStoreError):
            return  # Whoever makes the new file tells the owner.
        if isinstance(error, DamagedStoreError):
            with suppress(StoreError):
                if kept := error.file.set_aside():
                    log.warning("%s It is kept as %s, and a new one begins.", error, kept.name)
                return
        news = f"{error} Pages are still served, and recording resumes by itself."
        self._notices.problem(
            "the store", news, self, shared=Path(f"{cache_folder(self._config)}.told")
        )


class Routine:
    """Repeats a job on a thread of this process. The job's argument asks it not to put off work."""

    def __init__(self, job: Callable[[bool], None], notices: Notices) -> None:
        self._job = job
        self._notices = notices
        self._busy = unpatched("_thread", "allocate_lock")()
        self._is_stopped = False

    def start(self) -> None:
        unpatched("_thread", "start_new_thread")(self._repeat, ())

    def run_now(self) -> None:
        with self._busy:
            self._job(True)

    def stop(self, last_words: Callable[[], None], wait_seconds: float) -> None:
        self._is_stopped = True
        if self._busy.acquire(timeout=wait_seconds):
            try:
                last_words()
            finally:
                self._busy.release()

    def _repeat(self) -> None:
        sleep = unpatched("time", "sleep")
        while not self._is_stopped:
            with self._busy:
                if not self._is_stopped:
                    self._run_guarded()
            sleep(_PAUSE_SECONDS)

    def _run_guarded(self) -> None:
        try:
            self._job(False)
        except Exception as error:
            topic = f"background work ({type(error).__name__})"
            self._notices.problem(topic, f"Background work failed: {error}", trace=True)
