"""Registers monitors, and finds those that match an event."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

from wsdm_adapt.asl import syntax as s
from wsdm_adapt.asl.encoding import Registration, decode, encode
from wsdm_adapt.asl.errors import RunError
from wsdm_adapt.asl.facts import MONITOR, Facts, Key
from wsdm_adapt.asl.natives import NATIVE_SETS
from wsdm_adapt.asl.program import Program
from wsdm_adapt.asl.run import Run
from wsdm_adapt.asl.values import (
    TYPE_NAMES,
    Element,
    Node,
    PermanentLink,
    Session,
    SessionLink,
    Set,
    Value,
    Variables,
    Website,
    wrong_type,
)

# The event of a loop over `Nodes` that must be run again for each node that appears later.
LATER_NODE = "laterNode"
_MAX_COPIED_CHARACTERS = 1_000_000
_TARGETS: dict[str, tuple[type, ...]] = {
    "sessionStart": (Session,),
    "click": (PermanentLink, SessionLink),
    "load": (Node,),
    "sessionEnd": (Session,),
}


def register(
    run: Run,
    event: str,
    target: Value | None,
    statement: str,
    names: Iterable[str],
    variables: Variables,
) -> None:
    """Register a monitor in the run, unless an equal one exists.

    `names` are the variables that the statement mentions, of which it keeps a copy.
    """
    if isinstance(target, Website):
        target = None
        if event == "load":
            event = "sessionStart"
    if target is not None:
        if not isinstance(target, _TARGETS[event]):
            raise wrong_type(f"the target of `{event}`", TYPE_NAMES[_TARGETS[event][0]], target)
        if run.stale:
            run.require([target])
    copied = tuple([(name, variables[name]) for name in names if name in variables])
    run.spend(sum(len(value) for _, value in copied if isinstance(value, Set)))
    text = encode(copied) if copied else ""
    if len(text) > _MAX_COPIED_CHARACTERS:
        raise RunError("the variables that this monitor copies are too large")
    key = (MONITOR, target, Registration(event, statement, text))
    if run.get(key) is None:
        run.spend(len(text) // 8)
        run.write(key, run.next_order())
        run.has_registered = True


def register_for_later_nodes(
    run: Run, program: Program, loop: s.Loop, variables: Variables
) -> None:
    """Keep a loop for later nodes, and note which nodes it has served."""
    names = sorted(s.names_in(loop.body) - {loop.variable})
    register(run, LATER_NODE, None, program.name_of(loop), names, variables)
    for node in NATIVE_SETS["Nodes"](run).members:
        run.write(initialized_key(node), True)


def initialized_key(node: Value) -> Key:
    """Return the key of the fact that the loops over `Nodes` have been run for this node."""
    return MONITOR + LATER_NODE, node


def matching(run: Run, event: str, targets: Sequence[Element | None]) -> list[Key]:
    """Return the monitors on any of the targets, in firing order.

    The target None is the wildcard.
    """
    keys: list[Key] = []
    for target in targets:
        if group := run.facts.groups.get((event, target)):
            keys += group
    if run.has_registered:
        keys += [
            key
            for key in run.writes
            if key[0] == MONITOR and key[2].event == event and key[1] in targets
        ]
    if len(keys) < 2 and not run.writes:
        return keys
    places = {key: place for key in keys if (place := run.get(key)) is not None}
    return sorted(places, key=places.__getitem__)


def sessions_copied(facts: Facts) -> set[Session]:
    """Return the sessions that some monitor holds in a variable."""
    keys = [key for event in (*_TARGETS, LATER_NODE) for key in facts.keys_in((MONITOR, event))]
    sessions: set[Session] = set()
    for registration in {key[2] for key in keys}:
        for value in copied_variables(registration).values():
            members = value.members if isinstance(value, Set) else [value]
            sessions |= {member for member in members if isinstance(member, Session)}
    return sessions


def copied_variables(registration: Registration) -> Variables:
    return dict(_decoded(registration.variables)) if registration.variables else {}


_decoded = lru_cache(maxsize=256)(decode)
