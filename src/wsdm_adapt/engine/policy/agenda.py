"""Decides what is due on a tick, and sees one task at a time through to the store."""

import os
from collections.abc import Callable

from wsdm_adapt.asl import Effects, Run
from wsdm_adapt.asl.interpreter import Trigger
from wsdm_adapt.engine.policy import tasks
from wsdm_adapt.engine.policy.job import Job
from wsdm_adapt.engine.policy.requests import ActivePolicy
from wsdm_adapt.engine.policy.tasks import Task
from wsdm_adapt.store import Database, policy_state
from wsdm_adapt.store.database import Lease
from wsdm_adapt.store.views import MICROSECONDS

_TICK = 5 * MICROSECONDS
# A session's latest view may still be on its way from another worker.
_GRACE = 2 * MICROSECONDS
_SESSIONS_PER_TASK = 500


class Agenda:
    def __init__(self, idle_seconds: float) -> None:
        self._idle = int(idle_seconds * MICROSECONDS) + _GRACE
        self._last_tick = self._next_tick = 0
        # The triggers that this tick has yet to look at; None between ticks.
        self._remaining: list[Trigger] | None = None
        self._running: tuple[Task, Job] | None = None
        self._lease: Lease | None = None
        self._process = os.getpid()

    @property
    def is_busy(self) -> bool:
        if self._process != os.getpid():
            # The thread and the lease stayed with the parent.
            self._process, self._running, self._lease = os.getpid(), None, None
            self.abandon()
        return self._running is not None

    @property
    def is_unfinished(self) -> bool:
        return self._running is not None or self._remaining is not None

    def begin(self, task: Task) -> None:
        self._running = task, Job(task.run, task.work)

    def finished(self, *, wait: bool) -> tuple[Task, Effects] | None:
        """The task that was begun, once it is done. Raises what it raised."""
        assert self._running
        task, job = self._running
        self._running = None
        if (effects := job.result(wait=wait)) is None:
            self._running = task, job
            return None
        return task, effects

    def abandon(self) -> None:
        """Drops the task and the tick. Nothing was stored, so all of it is due again at once."""
        if self._running:
            self._running[1].cancel()
        self._running, self._next_tick = None, 0
        self.end_tick()

    def next_task(
        self, db: Database, active: ActivePolicy, new_run: Callable[[], Run], now: int
    ) -> Task | None:
        interpreter = active.interpreter
        if self._remaining is None:
            if self._last_tick <= now < self._next_tick:
                return None
            self._remaining = [*interpreter.triggers]
            self._last_tick, self._next_tick = now, now + _TICK
        now = self._last_tick
        if idle := policy_state.idle_sessions(db, now - self._idle, _SESSIONS_PER_TASK):
            if self._hold_lease(db):
                return tasks.session_ends(interpreter, new_run(), db, idle, active.version, now)
        elif self._remaining:
            schedules = policy_state.schedules(db)
            while self._remaining:
                trigger = self._remaining.pop(0)
                was = schedules.get(trigger.name)
                if was and (trigger.condition or (was.due is not None and was.due <= now)):
                    if not self._hold_lease(db):
                        break
                    return tasks.occurrence(
                        interpreter, new_run(), trigger, was, active.version, now
                    )
        if interpreter.triggers:
            upcoming = [each.due for each in policy_state.schedules(db).values() if each.due]
            self._next_tick = min([self._next_tick, *upcoming])
        self.end_tick()
        return None

    def _hold_lease(self, db: Database) -> bool:
        """Spares other workers the same work. It is the claim that makes a task happen once."""
        self._lease = self._lease or db.try_lease("ticks")
        return self._lease is not None

    def end_tick(self) -> None:
        lease, self._lease, self._remaining = self._lease, None, None
        if lease:
            lease.release()
