"""The work that happens once for a whole site: activation, the end of a session, a trigger.

A task is worked out with no lock held. Its `claim` then runs in the transaction that stores its
effects, and fails if another worker got there first.
"""

from abc import ABC, abstractmethod
from datetime import UTC, datetime, timedelta

from wsdm_adapt.asl import Effects, Interpreter, Run
from wsdm_adapt.asl.facts import MONITOR, OFFER
from wsdm_adapt.asl.interpreter import Trigger
from wsdm_adapt.asl.schedule import next_occurrence
from wsdm_adapt.asl.values import Session, Variables
from wsdm_adapt.engine.policy.facts import MONITOR_PREFIX
from wsdm_adapt.store import Database, policy_state
from wsdm_adapt.store.policy_state import PolicyVersion, Schedule

_EPOCH = datetime.fromtimestamp(0, UTC)
_MICROSECOND = timedelta(microseconds=1)


class Task(ABC):
    """A run whose effects one worker stores for all."""

    def __init__(self, interpreter: Interpreter, run: Run, version: PolicyVersion) -> None:
        self.interpreter = interpreter
        self.run = run
        self.version = version

    @abstractmethod
    def work(self) -> Effects:
        """Return what the task does. This may take long, and does not touch the store."""

    def to_store(self, db: Database, effects: Effects) -> Effects | None:
        """Return the effects to store, or None if there is nothing to claim or to store."""
        return effects

    def claim(self, db: Database) -> bool:
        """Return whether this worker is the first to store the task, and note that it is."""
        return policy_state.active_number(db) == self.version.number


class Activation(Task):
    """Runs `initialization`, and adds its `version` to the store."""

    def work(self) -> Effects:
        self.interpreter.activate(self.run)
        return self.interpreter.effects(self.run)

    def claim(self, db: Database) -> bool:
        if policy_state.active_number(db) != self.version.number - 1:
            return False
        schedules = {
            trigger.name: Schedule(next_due(trigger, self.version.activated, None))
            for trigger in self.interpreter.triggers
        }
        policy_state.add_version(db, self.version, schedules, MONITOR_PREFIX)
        return True


class SessionEnds(Task):
    """Raises `sessionEnd` for idle sessions, then removes their links and the monitors on them."""

    def __init__(
        self,
        interpreter: Interpreter,
        run: Run,
        version: PolicyVersion,
        *,
        db: Database,
        keys: list[int],
        now: int,
    ) -> None:
        super().__init__(interpreter, run, version)
        self._keys = keys
        self._now = now
        self._is_watched = (MONITOR, "sessionEnd") in run.facts.groups
        # The snapshot may not have these sessions' last views yet.
        self._viewed = policy_state.viewed_ids(db, keys) if self._is_watched else {}

    def work(self) -> Effects:
        run, groups = self.run, self.run.facts.groups
        if self._is_watched or OFFER in groups or (MONITOR, "sessionStart") in groups:
            for key in self._keys:
                self._end(Session(key))
        return self.interpreter.effects(run)

    def _end(self, session: Session) -> None:
        run, model = self.run, self.run.model
        if self._is_watched:
            nodes = map(model.node, self._viewed.get(session.key, ()))
            pages = (model.page_of(node) for node in nodes if node is not None)
            run.enter(session, model.nodes_along(filter(None, pages)))
            self.interpreter.fire(run, "sessionEnd", [session])
        for group in session, ("sessionStart", session), ("sessionEnd", session):
            for key in run.facts.keys_in(group):
                run.write(key, None)

    def claim(self, db: Database) -> bool:
        return super().claim(db) and policy_state.end_sessions(db, self._keys, self._now)


class Occurrence(Task):
    """Runs a timed trigger, or tests a condition and runs its trigger if it has turned true."""

    def __init__(
        self,
        interpreter: Interpreter,
        run: Run,
        version: PolicyVersion,
        *,
        trigger: Trigger,
        was: Schedule,
        now: int,
    ) -> None:
        super().__init__(interpreter, run, version)
        self._trigger = trigger
        self._was = was
        self._now = now
        self._holds = bool(was.holds)

    def work(self) -> Effects:
        run, trigger = self.run, self._trigger
        self.interpreter.attempt(run, self._test, {}, trigger.at)
        if trigger.time or (self._holds and not self._was.holds):
            self.interpreter.attempt(run, trigger.action, {}, trigger.at)
        effects = self.interpreter.effects(run)
        # A trigger that works everything out afresh need store only what differs.
        updates = effects.updates.items()
        news = {key: update for key, update in updates if run.facts.would_change(key, update)}
        return effects._replace(updates=news)

    def _test(self, run: Run, variables: Variables) -> None:
        condition = self._trigger.condition
        self._holds = condition is not None and condition(run, variables)

    def to_store(self, db: Database, effects: Effects) -> Effects | None:
        return effects if self._trigger.time or self._holds != self._was.holds else None

    def claim(self, db: Database) -> bool:
        due = next_due(self._trigger, self.version.activated, self._now)
        schedule = Schedule(due, int(self._holds), self._was.turn + 1)
        return super().claim(db) and policy_state.advance_schedule(db, self._trigger.name, schedule)


def next_due(trigger: Trigger, activated: int, last_run: int | None) -> int | None:
    """Return when a timed trigger runs next, or None if it never does."""
    if trigger.time is None:
        return None
    last = None if last_run is None else _EPOCH + last_run * _MICROSECOND
    due = next_occurrence(trigger.time, _EPOCH + activated * _MICROSECOND, last)
    return None if due is None else (due - _EPOCH) // _MICROSECOND
