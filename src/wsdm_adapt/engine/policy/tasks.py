"""The work that happens once for a whole site: activation, the end of a session, a trigger.

A task is worked out with no lock held. Its `claim` then runs in the transaction that stores its
effects, and fails if another worker got there first.
"""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from wsdm_adapt.asl import Effects, Interpreter, Run
from wsdm_adapt.asl.facts import ASSIGNED_CLASS, MONITOR
from wsdm_adapt.asl.interpreter import Trigger
from wsdm_adapt.asl.schedule import next_occurrence
from wsdm_adapt.asl.values import Session, Variables
from wsdm_adapt.engine.policy.ledger import MONITOR_PREFIX
from wsdm_adapt.store import Database, policy_state
from wsdm_adapt.store.policy_state import Schedule, Version

_EPOCH = datetime.fromtimestamp(0, UTC)
_MICROSECOND = timedelta(microseconds=1)


class Task(NamedTuple):
    run: Run
    work: Callable[[], Effects]
    claim: Callable[[Database], bool]
    # Whether there is anything to store, once the work is done.
    matters: Callable[[], bool] = lambda: True


def activation(interpreter: Interpreter, run: Run, version: Version) -> Task:
    def work() -> Effects:
        interpreter.activate(run)
        return interpreter.effects(run)

    def claim(db: Database) -> bool:
        if policy_state.active_number(db) != version.number - 1:
            return False
        schedules = {
            trigger.name: Schedule(_due(trigger, version.activated, None))
            for trigger in interpreter.triggers
        }
        policy_state.add_version(db, version, schedules, MONITOR_PREFIX)
        return True

    return Task(run, work, claim)


def session_ends(
    interpreter: Interpreter, run: Run, db: Database, keys: list[int], version: Version, now: int
) -> Task:
    is_watched = (MONITOR, "sessionEnd") in run.facts.groups
    # The snapshot may not have these sessions' last views yet.
    viewed = policy_state.viewed_ids(db, keys) if is_watched else {}

    def work() -> Effects:
        for session in map(Session, keys):
            if is_watched:
                model = run.model
                nodes = [n for n in map(model.node, viewed.get(session.key, ())) if n is not None]
                pages = filter(None, map(model.page_of, nodes))
                run.enter(session, [node for page in pages for node in model.nodes_on(page)])
                interpreter.fire(run, "sessionEnd", [session])
            if len(run.facts.values) > interpreter.max_cells // 2:
                # The policy did not ask for these, so they must not crowd out its cells.
                run.write((ASSIGNED_CLASS, session), None)
            for group in session, ("sessionStart", session), ("sessionEnd", session):
                for key in run.facts.keys_in(group):
                    run.write(key, None)
        return interpreter.effects(run)

    def claim(db: Database) -> bool:
        is_current = policy_state.active_number(db) == version.number
        return is_current and policy_state.end_sessions(db, keys, now)

    return Task(run, work, claim)


def occurrence(
    interpreter: Interpreter, run: Run, trigger: Trigger, was: Schedule, version: Version, now: int
) -> Task:
    holds = bool(was.holds)

    def test(run: Run, variables: Variables) -> None:
        nonlocal holds
        holds = trigger.condition is not None and trigger.condition(run, variables)

    def work() -> Effects:
        interpreter.attempt(run, test, {}, trigger.at)
        if trigger.time or (holds and not was.holds):
            interpreter.attempt(run, trigger.action, {}, trigger.at)
        effects = interpreter.effects(run)
        # A trigger that works everything out afresh need store only what differs.
        stored = run.facts.values
        for key, (value, _) in list(effects.updates.items()):
            if type(stored.get(key)) is type(value) and stored.get(key) == value:
                del effects.updates[key]
        return effects

    def claim(db: Database) -> bool:
        schedule = Schedule(_due(trigger, version.activated, now), int(holds), was.turn + 1)
        is_current = policy_state.active_number(db) == version.number
        return is_current and policy_state.advance_schedule(db, trigger.name, schedule)

    return Task(run, work, claim, lambda: trigger.time is not None or holds != was.holds)


def _due(trigger: Trigger, activated: int, last_run: int | None) -> int | None:
    if trigger.time is None:
        return None
    last = None if last_run is None else _EPOCH + last_run * _MICROSECOND
    due = next_occurrence(trigger.time, _EPOCH + activated * _MICROSECOND, last)
    return None if due is None else (due - _EPOCH) // _MICROSECOND
