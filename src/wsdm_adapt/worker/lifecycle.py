"""Starts and stops a worker's background, in whichever process the worker turns out to be.

The host's start makes the first snapshot, and leaves no thread or connection that a fork could
copy. Threads start with a process's first request. Not every server runs Python's fork hooks, so a
fork is noticed here, by the process id, and nowhere else.
"""

import atexit
import os
from _thread import LockType
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from wsdm_adapt.asl import PolicyError
from wsdm_adapt.errors import ConfigError, StoreError
from wsdm_adapt.native import new_lock
from wsdm_adapt.worker.scheduler import Job, wait_until
from wsdm_adapt.worker.worker import Worker

# Opening may wait twice, for our lock and for SQLite's, and a host's start waits 2 s at most.
_START_WAIT_SECONDS = 0.9
# How long the store's lock is waited for before the outbox is spooled: at a stop, where a server
# may be waiting to replace the worker, and where a response may be waiting.
_STOP_WAIT_SECONDS = 1.5
_BRIEF_WAIT_SECONDS = 0.25
_SECONDS_FOR_RUNS_TO_END = 5
# The off switch and withdrawals hold everywhere within this time.
_FRESH_SECONDS = 2
CATCH_UP_WAIT_SECONDS = 1


class Lifecycle:
    """Takes a worker through its start, any fork, and its stop."""

    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        self._scheduler = worker.scheduler
        # The process whose state the worker holds, and the one in which its jobs run, if any.
        self._owner = os.getpid()
        self.running_in: int | None = None
        # By process, since a fork may copy a lock while it is held.
        self._locks: dict[int, LockType] = {}
        # When jobs began to catch up on a snapshot that had not been kept up to date.
        self._stale_since: float | None = None
        self._is_inherited = False
        self._is_paused = self._last_write_failed = False

    def start(self) -> None:
        """Make the first snapshot. Only a mistake in the owner's own files raises."""
        worker = self._worker
        try:
            with suppress(StoreError), worker.store.connect(self, _START_WAIT_SECONDS) as db:
                for step in [*worker.on_start, worker.write_spooled]:
                    self._guard(db.explaining()(partial(step, db)))
            worker.store.hand_over(self, worker.watcher)
            for last_step in worker.after_start:
                self._guard(last_step)
        finally:
            worker.store.close()

    def wake(self) -> None:
        """Start the jobs, unless they run in this process already. Every request calls this."""
        if self.running_in != os.getpid():
            with self._lock():
                if self.running_in != os.getpid():
                    self._start_jobs()

    @property
    def is_running(self) -> bool:
        """Return whether the jobs run in this process."""
        return self.running_in == os.getpid()

    @property
    def is_stale(self) -> bool:
        """Return whether the snapshot may offer what has been withdrawn or switched off since."""
        if self._stale_since is not None and self._have_guards_run(with_store=True):
            self._stale_since = None
        return self._stale_since is not None

    def sync(self, but: Job | None = None) -> None:
        """Run every job now: what is queued is written, and the snapshot shows it."""
        self.wake()
        self._run_all(but)
        # Triggers that a new time makes due are to see what was stored before it.
        if self._worker.clock.accept():
            self._run_all(but)
        # The last round may have stored pages, which this one builds on.
        self._run_all(but)

    def flush(self) -> None:
        """Write what is queued now, from any thread."""
        if self._owner == os.getpid():
            self._scheduler.run_now(self._worker.outbox_job)

    def save(self) -> None:
        """Leave nothing in memory alone, and wait for no store that has just failed."""
        if self._owner != os.getpid():
            return
        if self._last_write_failed:
            self._worker.outbox.spool()
        else:
            self._write_or_spool()

    def pause(self) -> None:
        """Get ready to be frozen or killed, but keep threads and connections for a next request."""
        with self._lock():
            if self.running_in == os.getpid():
                self._scheduler.pause()
                self._write_or_spool()
                # A job that is frozen within a transaction would lock out other hosts.
                self._scheduler.wait_for_runs(_BRIEF_WAIT_SECONDS)
                self.running_in, self._is_paused = None, True

    def close(self) -> None:
        """Write or spool what is queued, and stop the jobs. A later request starts them again."""
        with self._lock():
            if self._owner != os.getpid() or not (self.running_in or self._is_paused):
                return
            worker = self._worker
            self._scheduler.stop()
            self._write_or_spool(is_stopping=True)
            if not self._last_write_failed:
                self._scheduler.wait_for_runs(_SECONDS_FOR_RUNS_TO_END)
            # Requests may have gone on meanwhile. From here on, one starts the jobs again.
            self.running_in, self._is_paused = None, False
            self.save()
            if not self._last_write_failed and worker.outbox.has_receipt:
                with suppress(StoreError), worker.store.connect(self, _BRIEF_WAIT_SECONDS) as db:
                    worker.outbox.remove_receipt(db)
            worker.store.hand_over(self, worker.watcher)
            worker.store.close()
            atexit.unregister(self.close)

    def _lock(self) -> LockType:
        return self._locks.setdefault(os.getpid(), new_lock())

    def _start_jobs(self) -> None:
        worker, scheduler, process = self._worker, self._scheduler, os.getpid()
        has_forked, now = self._owner != process, scheduler.clock()
        if has_forked:
            for step in worker.on_fork:
                step()
            self._owner, self._last_write_failed = process, False
        is_old = has_forked or now > worker.watcher.read_at + _FRESH_SECONDS
        if is_old and worker.publisher.snapshot and worker.watcher.state:
            # A parent's snapshot may be weeks old, so it never serves before the store is read.
            self._is_inherited = has_forked or self.is_stale
            self._stale_since = now
            for job in scheduler.jobs:
                if job.guards_blocks:
                    scheduler.wake(job)
        if not self._is_paused:
            atexit.register(self.close)
        scheduler.start()
        if scheduler.has_threads:
            # This takes a few milliseconds, once.
            wait_until(partial(self._have_guards_run, with_store=False), CATCH_UP_WAIT_SECONDS)
        if not self._is_inherited:
            # It now serves as any worker does whose store is slow or away.
            self._stale_since = None
        self.running_in, self._is_paused = process, False

    def _have_guards_run(self, *, with_store: bool) -> bool:
        since, scheduler = self._stale_since, self._scheduler
        guards = (job for job in scheduler.jobs if job.guards_blocks)
        return since is None or all(scheduler.has_run(job, since, with_store) for job in guards)

    def _run_all(self, but: Job | None) -> None:
        for job in self._scheduler.jobs:
            if job is not but:
                self._scheduler.run_now(job)

    def _write_or_spool(self, *, is_stopping: bool = False) -> None:
        """Empty the outbox on this thread, whatever the outbox's own job is waiting for."""
        worker, outbox = self._worker, self._worker.outbox
        for step in worker.on_stop:
            self._guard(step)
        wait_seconds = _STOP_WAIT_SECONDS if is_stopping else _BRIEF_WAIT_SECONDS
        try:
            if not outbox.is_empty:
                with worker.store.connect(outbox, wait_seconds) as db:
                    outbox.write(db)
            # A request that ended as the stop began may have spooled what was waiting.
            if is_stopping and not worker.spool.is_empty:
                with worker.store.connect(outbox, wait_seconds) as db:
                    worker.write_spooled(db)
            self._last_write_failed = False
        except Exception as error:
            self._last_write_failed = True
            outbox.spool()
            if not isinstance(error, StoreError):
                self._scheduler.report_failure(worker.outbox_job.name, error)

    def _guard(self, step: Callable[[], None]) -> None:
        """Call the step, and log any failure that is neither the owner's nor the store's."""
        try:
            step()
        except (ConfigError, PolicyError, StoreError):
            raise
        except Exception as error:
            self._scheduler.report_failure("the worker's start or stop", error)
