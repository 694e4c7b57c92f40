"""Deletes what is older than `[store] retention_days`, a little at a time."""

from wsdm_adapt.store import Database, settings, trials, whole_sessions
from wsdm_adapt.store.counts import SECONDS_PER_DAY, day_of, delete_steps_before
from wsdm_adapt.store.views import MICROSECONDS, REWRITES
from wsdm_adapt.worker.scheduler import Job, JobContext
from wsdm_adapt.worker.worker import Worker

# Every sweep that deletes costs a rebuild, so all workers share one an hour.
_SECONDS_BETWEEN_SWEEPS = 3600
_SECONDS_BETWEEN_CHECKS = 60
# Few enough that other writers wait only some tens of milliseconds.
SESSIONS_PER_STEP = 2000
_LAST_SWEEP = "last retention sweep"


class RetentionJob:
    """Sweeps the store once an hour."""

    def __init__(self, worker: Worker, days: int) -> None:
        self._worker = worker
        self._seconds = days * SECONDS_PER_DAY
        worker.scheduler.add(Job("retention", self._run, period=_SECONDS_BETWEEN_CHECKS))

    def _run(self, context: JobContext) -> None:
        now = self._worker.clock()
        with self._worker.store.connect(self) as db:
            last = settings.get(db, _LAST_SWEEP)
            if last and abs(now - float(last)) < _SECONDS_BETWEEN_SWEEPS:
                return
            # Deleting cannot be undone, so a leap in time counts only once two sweeps agree on it.
            agreed = min(now, float(last) + 2 * _SECONDS_BETWEEN_SWEEPS) if last else now
            if self._sweep(db, agreed - self._seconds, context):
                settings.put(db, _LAST_SWEEP, str(now))

    def _sweep(self, db: Database, oldest_kept: float, context: JobContext) -> bool:
        """Delete in short transactions, and return whether the sweep came to its end."""
        cut, has_deleted = int(oldest_kept * MICROSECONDS), False
        while True:
            with db.transaction():
                if expired := whole_sessions.sessions_idle_since(db, cut, SESSIONS_PER_STEP):
                    trials.keep_outcomes(db, expired)
                    whole_sessions.delete_sessions(db, expired)
                    has_deleted = True
                is_done = len(expired) < SESSIONS_PER_STEP
                if is_done or context.is_cancelled:
                    # Workers are told once, since each telling costs them a rebuild.
                    if delete_steps_before(db, day_of(oldest_kept)) or has_deleted:
                        settings.advance(db, REWRITES)
                    return is_done
