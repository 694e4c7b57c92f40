"""One execution of a plan: its limits on time and memory, and the values that enter and leave.

The evaluator's form of a value is called *boxed*. In a plan a node is its index and a session its
row. A set is an array, or else a `Cohort`.
"""

from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from wsdm_adapt.arrays import Bools, Ints
from wsdm_adapt.asl.plan.formulas.terms import MEMBER_OF, SET_OF, Kind
from wsdm_adapt.asl.plan.kernels.coded import Array, Coded, common_classes, dense
from wsdm_adapt.asl.run import Run
from wsdm_adapt.asl.values import Node, NodeSet, Session, SessionSet, Set, Value, Variables
from wsdm_adapt.history import AllSessions, Cohort
from wsdm_adapt.history.bitsets import unpack

# The largest table, and all that one plan may hold on to, in cells of 8 bytes.
MAX_TABLE = 2_000_000
MAX_HELD = 5_000_000
# What one step of the step limit pays for: cells of a table, or Python calls for single cells.
CELLS_PER_STEP = 10_000
CALLS_PER_STEP = 4
_MAX_CALLS = 200_000

# Any other kind is held as Python objects.
DTYPES = {
    Kind.NUMBER: np.float64,
    Kind.BOOLEAN: np.bool_,
    Kind.NODE: np.int64,
    Kind.SESSION: np.int64,
}


class PlanAborted(Exception):
    """Raised when a plan cannot finish. It has changed nothing, and the evaluator takes over."""


class Frame:
    """What one execution of a plan has computed so far, and how much memory it holds."""

    __slots__ = ("cells_held", "run", "shared", "slots", "variables")

    def __init__(self, run: Run, variables: Variables, slots: int) -> None:
        self.run = run
        self.variables = variables
        # The values of the terms that are kept, or None until they are needed.
        self.slots: list[Any] = [None] * slots
        self.cells_held = 0
        # For what kernels can reuse, where only the values show that two terms need the same.
        self.shared: dict[Hashable, Any] = {}

    def reserve_cells(self, cells: int) -> None:
        """Charge for a table that is about to be made, or abort if it would be too large."""
        if cells > CELLS_PER_STEP:
            # One value for each session is always allowed, as the history itself takes more.
            if cells > MAX_TABLE and cells > self.run.history.count:
                raise PlanAborted
            self.run.spend(cells // CELLS_PER_STEP)

    def expand(self, value: Any) -> Any:
        """Return the value as a plain array, if it is `Coded`."""
        if type(value) is not Coded:
            return value
        self.reserve_cells(len(value.classes.codes) * value.table[:1].size)
        return dense(value)

    def lift(self, operate: Callable[..., Any], *values: Any) -> Any:
        """Apply an operation cell by cell to values by session, keeping them `Coded` if it can."""
        if classes := common_classes(values):
            tables = [classes.table_of(x) if type(x) is Coded else x for x in values]
            if max([getattr(table, "ndim", 0) for table in tables]) > 1:
                self.reserve_cells(np.broadcast(*tables).size)
            return Coded(classes, operate(*tables))
        arrays = [self.expand(value) for value in values]
        self.reserve_cells(np.broadcast(*arrays).size)
        return operate(*arrays)

    def each(self, call: Callable[..., Any], kind: Kind, *arrays: Array) -> Array:
        """Make a Python call for each cell, and return the results as an array."""
        cells = np.broadcast(*arrays)
        if cells.size > min(_MAX_CALLS, self.run.step_limit * CALLS_PER_STEP):
            raise PlanAborted
        self.run.spend(cells.size // CALLS_PER_STEP)
        columns = [np.broadcast_to(array, cells.shape).ravel().tolist() for array in arrays]
        results: Array = np.fromiter(map(call, *columns), DTYPES.get(kind, object), cells.size)
        return results.reshape(cells.shape)


Code: TypeAlias = Callable[[Frame], Any]


def single_cell(value: Any) -> Array:
    """Return any one value as an array. `np.array` would take it apart if it is a tuple."""
    cell = np.empty((), object)
    cell[()] = value
    return cell


def everyone(run: Run) -> AllSessions:
    """Return `Sessions`. It is one object for a whole request, so that it can be recognised."""
    cohort: AllSessions | None = run.memo.get(AllSessions)
    if cohort is None:
        cohort = run.memo[AllSessions] = AllSessions(run.history, run.current_row)
    return cohort


class CohortSet(SessionSet):
    """A set of sessions that keeps what one plan knows about it for the next."""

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
    """Return the kind of one of the evaluator's values."""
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
    """Return the evaluator's form of a plan's value."""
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
    """Return a plan's form of the evaluator's value, which must be of that kind."""
    if kind is Kind.OTHER:
        return value
    if kind is Kind.NODE and type(value) is Node:
        return run.index_of(value)
    if kind in MEMBER_OF or kind is Kind.EMPTY:
        return _unboxed_set(run, kind, value)
    if kind_of(run, value) is not kind:
        raise PlanAborted
    if kind is Kind.SESSION and (value := run.history.row_of(value.key)) is None:
        raise PlanAborted
    return value


def _unboxed_set(run: Run, kind: Kind, value: Set) -> Any:
    if type(value) is NodeSet and kind is Kind.NODES:
        # A model that has changed since keeps its indexes, but may have lost some nodes.
        if (run.stale or value.model is not run.model) and not run.model.alive[value.indexes].all():
            raise PlanAborted
        return value.indexes
    if isinstance(value, SessionSet) and kind is Kind.SESSIONS:
        return value.cohort if type(value) is CohortSet else Cohort(run.history, value.rows)
    run.spend(len(value) // CALLS_PER_STEP)
    member = MEMBER_OF.get(kind, Kind.OTHER)
    if run.stale and not all(map(run.exists, value.members)):
        raise PlanAborted
    values = (unboxed(run, member, each) for each in value.members)
    return as_set(run, kind, np.fromiter(values, DTYPES.get(member, object), len(value)))


def as_set(run: Run, kind: Kind, members: Array) -> Any:
    """Return a plan's form of the set with these members. `members_of` undoes it."""
    return Cohort(run.history, members) if kind is Kind.SESSIONS else members


def members_of(members: Any) -> Array:
    """Return a plan's set as an array of its members."""
    array: Array = members if type(members) is np.ndarray else members.rows
    return array
