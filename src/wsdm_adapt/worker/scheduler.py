"""Runs a worker's background jobs, each on a real thread of its own.

A job that is slow or raises therefore delays no other, and no job ever runs twice at once. A
thread sleeps until its job is due or woken.
"""

import math
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass

from wsdm_adapt.engine.notices import ProblemLog
from wsdm_adapt.errors import StoreError
from wsdm_adapt.native import new_lock, sleep, start_thread
from wsdm_adapt.worker.pacing import Clock, Pace

# A view is written in one period and noticed in the next, well inside two seconds.
POLL_SECONDS = 0.45

_LONGEST_BACKOFF_FOR_THE_STORE = 3
_LONGEST_BACKOFF = 60
_WAIT_STEP_SECONDS = 0.001


@dataclass
class JobContext:
    """What one run of a job is told, and what it tells the scheduler."""

    # Whether to do now what the job would rather put off.
    force: bool = False
    # Set when the worker stops. Long work should give up.
    is_cancelled: bool = False
    # A slow job sets this once nobody should wait for the rest of its run.
    is_detached: bool = False
    # A job sets this while its work is not to wait for a lull in the traffic.
    is_urgent: bool = False


@dataclass(frozen=True, eq=False)
class Job:
    """A piece of background work. It runs at the start, every `period`, and when it is woken."""

    # For the log: "Background work on {name} failed".
    name: str
    run: Callable[[JobContext], None]
    _: KW_ONLY
    period: float = math.inf
    # The revisions whose change wakes it. A replaced store wakes every job.
    watches: Collection[str] = ()
    # The most of the time that it may compute, and the longest that it rests to keep to that.
    share: float = 1
    longest_rest: float = math.inf
    # Whether a run may detach itself.
    is_slow: bool = False
    # Whether an old snapshot, such as a parent's, gives no blocks until this job has run.
    guards_blocks: bool = False


class _JobState:
    """One job's schedule and thread in this process."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.pace = Pace(job.period, job.share, job.longest_rest)
        self.is_woken = self.has_thread = self.awaits_start = False
        self.context: JobContext | None = None
        # When the last run that has ended began, and the last that did not lack the store.
        self.tried_at = self.served_at = -math.inf
        # How many forced runs its thread has been asked for, and has done.
        self.forced_asked = self.forced_done = 0
        self.running = new_lock()
        # The thread sleeps by waiting for this lock, and is woken by its release.
        self.alarm = new_lock()

    @property
    def due_at(self) -> float:
        return self.pace.due_at(early=self.is_woken)

    @property
    def is_detached(self) -> bool:
        return (context := self.context) is not None and context.is_detached

    def ring(self) -> None:
        with suppress(RuntimeError):  # It is ringing already.
            self.alarm.release()


class Scheduler:
    """Runs jobs by a monotonic clock. Without `threads`, its owner calls `run_due`."""

    def __init__(
        self, notices: ProblemLog, clock: Clock = time.monotonic, *, threads: bool = True
    ) -> None:
        self.notices = notices
        self.clock = clock
        self.has_threads = threads
        self._states: dict[Job, _JobState] = {}
        self._is_started = self._is_paused = False
        # Held while a thread is started or decides to end.
        self._threads_lock = new_lock()

    @property
    def jobs(self) -> list[Job]:
        """Return the jobs in the order that they were added."""
        return list(self._states)

    def add(self, job: Job) -> Job:
        """Add a job before the scheduler starts, and return it."""
        self._states[job] = _JobState(job)
        return job

    def wake(self, job: Job) -> None:
        """Have the job run without waiting for its period. A request may call this."""
        state = self._states[job]
        state.is_woken = True
        state.ring()

    def has_run(self, job: Job, since: float, with_store: bool = False) -> bool:
        """Return whether a run that began since then has ended, or any run has detached itself."""
        state = self._states[job]
        return state.is_detached or (state.served_at if with_store else state.tried_at) >= since

    def run_due(self) -> None:
        """Run each job that is due, on the calling thread."""
        for state in self._states.values():
            if state.due_at <= self.clock():
                self._run(state, force=False)

    def run_now(self, job: Job) -> None:
        """Force a run, and return when it has ended or detached itself."""
        state = self._states[job]
        if not (job.is_slow and state.has_thread):
            self._run(state, force=True)
            return
        asked = state.forced_asked = state.forced_asked + 1
        state.ring()
        while state.forced_done < asked and state.has_thread and not state.is_detached:
            sleep(_WAIT_STEP_SECONDS)

    def start(self) -> None:
        """Start or resume the threads. One that outlasted `stop` carries on, and gets no twin."""
        with self._threads_lock:
            self._is_started, self._is_paused = True, False
            for state in self._states.values():
                if state.awaits_start:
                    state.ring()
                if self.has_threads and not state.has_thread:
                    start_thread(self._repeat, state)
                    state.has_thread = True

    def pause(self) -> None:
        """Start no further run until `start`, but keep the threads."""
        self._is_paused = True

    def stop(self) -> None:
        """Cancel the runs that are under way, and let the threads end."""
        self._is_started = False
        for state in self._states.values():
            if context := state.context:
                context.is_cancelled = True
            state.ring()

    def wait_for_runs(self, seconds: float) -> None:
        """Wait at most this long for the runs that are under way and have not detached."""
        states = self._states.values()
        wait_until(lambda: all(s.context is None or s.is_detached for s in states), seconds)

    def after_fork(self) -> None:
        """Forget the parent's threads, and the locks that they may have held."""
        self._states = {job: _JobState(job) for job in self._states}
        self._is_started, self._threads_lock = False, new_lock()

    def _repeat(self, state: _JobState) -> None:
        while True:
            with self._threads_lock:
                if not self._is_started:
                    state.has_thread = False
                    return
                # Only a thread that has noticed a pause needs waking at its end.
                state.awaits_start = self._is_paused
            wait = math.inf if state.awaits_start else state.due_at - self.clock()
            if (asked := state.forced_asked) > state.forced_done:
                self._run(state, force=True)
                state.forced_done = asked
            elif wait <= 0:
                self._run(state, force=False)
            else:
                state.alarm.acquire(timeout=-1 if wait == math.inf else wait)

    def _run(self, state: _JobState, *, force: bool) -> None:
        job = state.job
        with state.running:
            state.is_woken = False
            context = state.context = JobContext(force)
            started, computed = self.clock(), time.thread_time()
            try:
                job.run(context)
            except StoreError:
                # Whoever lent the connection has told the owner.
                state.pace.note_failure(self.clock(), _LONGEST_BACKOFF_FOR_THE_STORE)
            except Exception as error:
                state.served_at = started
                state.pace.note_failure(self.clock(), _LONGEST_BACKOFF)
                self.report_failure(job.name, error)
            else:
                state.served_at = started
                cost = time.thread_time() - computed if job.share < 1 else 0
                state.pace.note_success(started, cost)
                self.notices.solved(f"background work on {job.name}")
            finally:
                if context.is_detached:
                    state.served_at = started
                state.tried_at, state.context = started, None
        if force:
            # The job's thread may be asleep until later than a retry is now due.
            state.ring()

    def report_failure(self, name: str, error: Exception) -> None:
        """Log the error that is being handled, once for as long as this work keeps failing."""
        message = f"Background work on {name} failed: {error}"
        self.notices.problem(f"background work on {name}", message, trace=True)


def wait_until(condition: Callable[[], bool], seconds: float) -> None:
    """Block until the condition holds, or for this long at most."""
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        sleep(_WAIT_STEP_SECONDS)
