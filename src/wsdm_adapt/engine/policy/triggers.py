"""Decides which of a policy's site-wide tasks are due.

A tick comes every five seconds, or sooner if a trigger is due. It ends the idle sessions, then
takes the triggers in file order, and then makes room for new cells if it is running short.
"""

from collections.abc import Callable

from wsdm_adapt.asl import Run
from wsdm_adapt.asl.interpreter import MORE_ROOM, Trigger
from wsdm_adapt.engine.notices import log
from wsdm_adapt.engine.policy.active import ActivePolicy
from wsdm_adapt.engine.policy.clearing import Clearing, is_crowded
from wsdm_adapt.engine.policy.tasks import Occurrence, SessionEnds, Task, next_due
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
# Hosts that share a store may disagree on the time by this much.
_SKEW = 3600 * MICROSECONDS


class TriggerScheduler:
    """Hands out the tasks of each tick. Times are microseconds since 1970, as in the store."""

    def __init__(self, idle_seconds: float) -> None:
        self._idle = int(idle_seconds * MICROSECONDS) + _GRACE
        self._last_tick = self._next_tick = 0
        # The triggers that this tick has yet to look at; None between ticks.
        self._remaining: list[Trigger] | None = None
        self._clearing: Clearing | None = None
        self._last_vain_clearing = 0
        self._lease: Lease | None = None

    def is_due(self, now: int) -> bool:
        """Return whether a tick is due or under way. One is due if the clock has gone back."""
        return self._remaining is not None or not self._last_tick <= now < self._next_tick

    def next_task(
        self, db: Database, active: ActivePolicy, new_run: Callable[[], Run], now: int
    ) -> Task | None:
        """Return the tick's next task, or None between ticks and at the end of one."""
        if not self.is_due(now):
            return None
        if self._remaining is None:
            self._remaining = [*active.interpreter.triggers]
            self._last_tick, self._next_tick = now, now + _TICK
        if task := self._next_in_tick(db, active, new_run):
            return task
        if active.interpreter.triggers:
            upcoming = [each.due for each in policy_state.schedules(db).values() if each.due]
            self._next_tick = min([self._next_tick, *upcoming])
        self.end_tick()
        return None

    def end_tick(self) -> None:
        """Leave the rest of this tick's work until the next."""
        self._remaining = None

    def restart(self) -> None:
        """Drop the tick. Whatever it has not stored is due again at once."""
        self._remaining, self._next_tick = None, 0

    def renew_lease(self) -> None:
        """Keep other workers from repeating a task that is taking long."""
        if self._lease:
            self._lease.renew()

    def release_lease(self) -> None:
        """Let other workers take ticks again. Call it before giving up the connection."""
        lease, self._lease = self._lease, None
        if lease:
            lease.release()

    def after_fork(self) -> None:
        """Leave the tick and its lease to the parent."""
        self._lease = None
        self.restart()

    def _next_in_tick(
        self, db: Database, active: ActivePolicy, new_run: Callable[[], Run]
    ) -> Task | None:
        interpreter, version, now = active.interpreter, active.version, self._last_tick
        if idle := policy_state.idle_sessions(db, now - self._idle, _SESSIONS_PER_TASK):
            if self._hold_lease(db):
                return SessionEnds(interpreter, new_run(), version, db=db, keys=idle, now=now)
        elif due := self._next_trigger(db, version.activated, now):
            if self._hold_lease(db):
                trigger, was = due
                return Occurrence(
                    interpreter, new_run(), version, trigger=trigger, was=was, now=now
                )
        elif self._is_clearing_due(active, now) and self._hold_lease(db):
            self._clearing = Clearing(interpreter, new_run(), version, db=db)
            return self._clearing
        return None

    def _next_trigger(
        self, db: Database, activated: int, now: int
    ) -> tuple[Trigger, Schedule] | None:
        """Return one whose time has come, or whose condition is to be tested."""
        schedules = policy_state.schedules(db) if self._remaining else {}
        while self._remaining:
            trigger = self._remaining.pop(0)
            if (was := schedules.get(trigger.name)) is None:
                continue
            if trigger.condition or (was.due is not None and was.due <= now):
                return trigger, was
            # No run up to now can have put it off this far, so it last ran by a wrong clock.
            if was.due and was.due > (next_due(trigger, activated, now + _SKEW) or was.due):
                mended = Schedule(next_due(trigger, activated, now), was.holds, was.turn + 1)
                with db.transaction():
                    policy_state.advance_schedule(db, trigger.name, mended)
        return None

    def _is_clearing_due(self, active: ActivePolicy, now: int) -> bool:
        last, self._clearing = self._clearing, None
        if not is_crowded(active.interpreter, active.facts):
            return False
        if last and last.found_nothing:
            if not self._last_vain_clearing:
                counts = f"{len(active.facts.values):,} of {active.interpreter.max_cells:,}"
                log.warning("The policy holds %s cells, and can spare none; %s.", counts, MORE_ROOM)
            self._last_vain_clearing = now
        return abs(now - self._last_vain_clearing) >= _REST_AFTER_CLEARING

    def _hold_lease(self, db: Database) -> bool:
        """Spare other workers the same work. It is the claim that makes a task happen once."""
        self._lease = self._lease or db.try_lease("ticks")
        return self._lease is not None
