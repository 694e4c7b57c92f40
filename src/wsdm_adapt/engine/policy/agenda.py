"""Decides what is due, and runs one task at a time.

A tick comes every five seconds, or sooner if a trigger is due. It ends the idle sessions, then
takes the triggers in file order, and then makes room for new cells if it is running short.
"""

import os
from collections.abc import Callable

from wsdm_adapt.asl import Effects, Run
from wsdm_adapt.asl.interpreter import MORE_ROOM, Trigger
from wsdm_adapt.engine.notices import log
from wsdm_adapt.engine.policy.active import ActivePolicy
from wsdm_adapt.engine.policy.clearing import Clearing, is_crowded
from wsdm_adapt.engine.policy.job import Job
from wsdm_adapt.engine.policy.tasks import Occurrence, SessionEnds, Task
from wsdm_adapt.store import Database, policy_state
from wsdm_adapt.store.database import Lease
from wsdm_adapt.store.policy_state import Schedule
from wsdm_adapt.store.views import MICROSECONDS

_TICK = 5 * MICROSECONDS
# A session's latest view may still be on its way from another worker.
_GRACE = 2 * MICROSECONDS
_SESSIONS_PER_TASK = 500
# A clearing that finds nothing has looked at every cell, and is not soon repeated.
_REST_AFTER_CLEARING = 300 * MICROSECONDS


class Agenda:
    def __init__(self, idle_seconds: float) -> None:
        self._idle = int(idle_seconds * MICROSECONDS) + _GRACE
        self._last_tick = self._next_tick = 0
        # The triggers that this tick has yet to look at; None between ticks.
        self._remaining: list[Trigger] | None = None
        self._clearing: Clearing | None = None
        self._next_clearing = 0
        self._has_warned_of_crowding = False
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
        """None between ticks, and at the end of one."""
        if self._remaining is None:
            if self._last_tick <= now < self._next_tick:
                return None
            self._remaining = [*active.interpreter.triggers]
            self._last_tick, self._next_tick = now, now + _TICK
        if task := self._next_in_tick(db, active, new_run):
            return task
        if active.interpreter.triggers:
            upcoming = [each.due for each in policy_state.schedules(db).values() if each.due]
            self._next_tick = min([self._next_tick, *upcoming])
        self.end_tick()
        return None

    def _next_in_tick(
        self, db: Database, active: ActivePolicy, new_run: Callable[[], Run]
    ) -> Task | None:
        interpreter, version, now = active.interpreter, active.version, self._last_tick
        if idle := policy_state.idle_sessions(db, now - self._idle, _SESSIONS_PER_TASK):
            if self._hold_lease(db):
                return SessionEnds(interpreter, new_run(), version, db=db, keys=idle, now=now)
        elif due := self._next_trigger(db, now):
            if self._hold_lease(db):
                trigger, was = due
                return Occurrence(
                    interpreter, new_run(), version, trigger=trigger, was=was, now=now
                )
        elif self._is_clearing_due(active, now) and self._hold_lease(db):
            self._clearing = Clearing(interpreter, new_run(), version, db=db)
            return self._clearing
        return None

    def _next_trigger(self, db: Database, now: int) -> tuple[Trigger, Schedule] | None:
        """One whose time has come, or whose condition is to be tested."""
        schedules = policy_state.schedules(db) if self._remaining else {}
        while self._remaining:
            trigger = self._remaining.pop(0)
            was = schedules.get(trigger.name)
            if was and (trigger.condition or (was.due is not None and was.due <= now)):
                return trigger, was
        return None

    def _is_clearing_due(self, active: ActivePolicy, now: int) -> bool:
        last, self._clearing = self._clearing, None
        if not is_crowded(active.interpreter, active.facts):
            return False
        if last and last.found_nothing:
            self._next_clearing = now + _REST_AFTER_CLEARING
            if not self._has_warned_of_crowding:
                self._has_warned_of_crowding = True
                counts = f"{len(active.facts.values):,} of {active.interpreter.max_cells:,}"
                log.warning("The policy holds %s cells, and can spare none; %s.", counts, MORE_ROOM)
        return now >= self._next_clearing

    def _hold_lease(self, db: Database) -> bool:
        """Spares other workers the same work. It is the claim that makes a task happen once."""
        self._lease = self._lease or db.try_lease("ticks")
        return self._lease is not None

    def end_tick(self) -> None:
        lease, self._lease, self._remaining = self._lease, None, None
        if lease:
            lease.release()
