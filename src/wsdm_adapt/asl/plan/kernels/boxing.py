"""How values pass between a plan and the evaluator, whose form of them is called *boxed*.

In a plan a node is its index and a session its row. A set is an array, or else a `Cohort`.
"""

from functools import cached_property
from typing import Any

import numpy as np

from wsdm_adapt.arrays import Bools, Ints
from wsdm_adapt.asl.plan.formulas.terms import MEMBER_OF, SET_OF, Kind
from wsdm_adapt.asl.plan.kernels.coded import Array
from wsdm_adapt.asl.plan.kernels.frame import CALLS_PER_STEP, CELLS_PER_STEP, DTYPES, GiveUp
from wsdm_adapt.asl.run import Run
from wsdm_adapt.asl.values import Node, NodeSet, Session, SessionSet, Set, Value
from wsdm_adapt.history import Cohort, Everyone
from wsdm_adapt.history.bitsets import unpack


def everyone(run: Run) -> Everyone:
    """`Sessions`. It is one object for a whole request, so that it can be recognised."""
    cohort: Everyone | None = run.memo.get(Everyone)
    if cohort is None:
        cohort = run.memo[Everyone] = Everyone(run.history, run.current_row)
    return cohort


class CohortSet(SessionSet):
    """Keeps what a plan knows about a set of sessions for the next plan."""

    def __init__(self, cohort: Cohort) -> None:
        self.history = cohort.history
        self.cohort = cohort

    @property
    def rows(self) -> Ints:  # type: ignore[override]
        return self.cohort.rows

    @cached_property
    def holds(self) -> Bools:
        return unpack(self.cohort.bits, self.history.count).view(np.bool_)

    def __len__(self) -> int:
        return self.cohort.size

    def part(self, start: int, stop: int) -> "CohortSet":
        return CohortSet(self.cohort.span(start, min(stop, self.cohort.size)))


_KINDS: dict[type, Kind] = {
    type(None): Kind.NONE,
    float: Kind.NUMBER,
    bool: Kind.BOOLEAN,
    Node: Kind.NODE,
    NodeSet: Kind.NODES,
    SessionSet: Kind.SESSIONS,
    CohortSet: Kind.SESSIONS,
}


def kind_of(run: Run, value: Value | None) -> Kind:
    if kind := _KINDS.get(type(value)):
        return kind
    if isinstance(value, Session):
        return Kind.ME if value == run.session else Kind.SESSION
    if not isinstance(value, Set):
        return Kind.OTHER
    if "members" not in vars(value):
        return Kind.OTHERS  # A lazy set is not listed just to learn its kind.
    if not value.members:
        return Kind.EMPTY
    # The ends make a guess, which `unboxed` checks for every member.
    first, last = kind_of(run, value.members[0]), kind_of(run, value.members[-1])
    return SET_OF.get(first, Kind.OTHERS) if first is last else Kind.OTHERS


def boxed(run: Run, kind: Kind, value: Any) -> Any:
    """The evaluator's form of a plan's value."""
    if kind is Kind.NODE:
        return Node(run.model.node_ids[value])
    if kind is Kind.ME:
        return run.session
    if kind is Kind.SESSION:
        return Session(run.history.key_of(value))
    if kind is Kind.NODES:
        return NodeSet(run.model, value)
    if kind is Kind.SESSIONS:
        return CohortSet(value)
    if kind in MEMBER_OF or kind is Kind.EMPTY:
        run.spend(len(value) // CELLS_PER_STEP)
        return Set(tuple(value.tolist()))
    return value


def unboxed(run: Run, kind: Kind, value: Any) -> Any:
    """A plan's form of the evaluator's value, which must be of that kind."""
    if kind is Kind.OTHER:
        return value
    if kind is Kind.NODE and type(value) is Node:
        return run.index_of(value)
    if kind in MEMBER_OF or kind is Kind.EMPTY:
        return _unboxed_set(run, kind, value)
    if kind_of(run, value) is not kind:
        raise GiveUp
    if kind is Kind.SESSION and (value := run.history.row_of(value.key)) is None:
        raise GiveUp
    return value


def _unboxed_set(run: Run, kind: Kind, value: Set) -> Any:
    if type(value) is NodeSet and kind is Kind.NODES:
        # A model that has changed since keeps its indexes, but may have lost some nodes.
        if (run.stale or value.model is not run.model) and not run.model.alive[value.indexes].all():
            raise GiveUp
        return value.indexes
    if isinstance(value, SessionSet) and kind is Kind.SESSIONS:
        return value.cohort if type(value) is CohortSet else Cohort(run.history, value.rows)
    run.spend(len(value) // CALLS_PER_STEP)
    member = MEMBER_OF.get(kind, Kind.OTHER)
    if run.stale and not all(map(run.exists, value.members)):
        raise GiveUp
    values = (unboxed(run, member, each) for each in value.members)
    return as_set(run, kind, np.fromiter(values, DTYPES.get(member, object), len(value)))


def as_set(run: Run, kind: Kind, members: Array) -> Any:
    """A plan's form of the set with these members. `members_of` undoes it."""
    return Cohort(run.history, members) if kind is Kind.SESSIONS else members


def members_of(members: Any) -> Array:
    array: Array = members if type(members) is np.ndarray else members.rows
    return array
