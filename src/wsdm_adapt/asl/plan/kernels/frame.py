"""One execution of a plan, and how values pass between a plan and the evaluator.

In a plan a node is its index and a session its row. A set is an array, or else a `Cohort`.
"""

from collections.abc import Callable, Hashable
from typing import Any, TypeAlias

import numpy as np

from wsdm_adapt.arrays import Ints
from wsdm_adapt.asl.plan.formulas.terms import MEMBER_OF, SET_OF, Kind
from wsdm_adapt.asl.plan.kernels.coded import Array, Coded, cell_count, common_classes, dense
from wsdm_adapt.asl.run import Run
from wsdm_adapt.asl.values import Node, NodeSet, Session, SessionSet, Set, Value, Variables
from wsdm_adapt.history import Cohort, Everyone

# The largest table, and all that one plan may hold on to, in cells of 8 bytes.
MAX_TABLE = 2_000_000
MAX_HELD = 5_000_000
# What one step of the step limit pays for, beyond an operation's first.
CELLS_PER_STEP = 10_000
_CALLS_PER_STEP = 4
_MAX_CALLS = 200_000


class GiveUp(Exception):
    """The plan cannot finish, and has changed nothing. The evaluator takes over."""


class Frame:
    __slots__ = ("held", "run", "shared", "slots", "variables")

    def __init__(self, run: Run, variables: Variables, slots: int) -> None:
        self.run = run
        self.variables = variables
        self.slots: list[Any] = [None] * slots
        self.held = 0
        # For what kernels can reuse, where only the values show that two terms need the same.
        self.shared: dict[Hashable, Any] = {}

    def afford(self, cells: int) -> None:
        """Called before a table is made."""
        if cells > CELLS_PER_STEP:
            # One value for each session is always allowed, as the history itself takes more.
            if cells > MAX_TABLE and cells > self.run.history.count:
                raise GiveUp
            self.run.spend(cells // CELLS_PER_STEP)

    def expand(self, value: Any) -> Any:
        if type(value) is Coded:
            self.afford(cell_count(value))
        return dense(value)

    def lift(self, operate: Callable[..., Any], *values: Any) -> Any:
        """An operation cell by cell, on values whose first dimension is a cohort."""
        if classes := common_classes(values):
            tables = [classes.table_of(x) if type(x) is Coded else x for x in values]
            if max([getattr(table, "ndim", 0) for table in tables]) > 1:
                self.afford(np.broadcast(*tables).size)
            return Coded(classes, operate(*tables))
        arrays = [self.expand(value) for value in values]
        self.afford(np.broadcast(*arrays).size)
        return operate(*arrays)

    def each(self, call: Callable[..., Any], kind: Kind, *arrays: Array) -> Array:
        """A Python call for each cell."""
        cells = np.broadcast(*arrays)
        if cells.size > min(_MAX_CALLS, self.run.step_limit * _CALLS_PER_STEP):
            raise GiveUp
        self.run.spend(cells.size // _CALLS_PER_STEP)
        columns = [np.broadcast_to(array, cells.shape).ravel().tolist() for array in arrays]
        results: Array = np.fromiter(map(call, *columns), DTYPES.get(kind, object), cells.size)
        return results.reshape(cells.shape)


Code: TypeAlias = Callable[[Frame], Any]

DTYPES = {Kind.NUMBER: np.float64, Kind.BOOLEAN: np.bool_, Kind.NODE: np.int64}
DTYPES[Kind.SESSION] = np.int64


def held(value: Any) -> Array:
    """Any one value as an array, which numpy would otherwise take apart if it is a tuple."""
    holder = np.empty((), object)
    holder[()] = value
    return holder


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

    def __len__(self) -> int:
        return self.cohort.size

    def part(self, start: int, stop: int) -> "CohortSet":
        return CohortSet(self.cohort.at(np.arange(start, min(stop, self.cohort.size))))


_PLAIN_KINDS = {float: Kind.NUMBER, bool: Kind.BOOLEAN, Node: Kind.NODE, type(None): Kind.NONE}
_PLAIN_KINDS |= {NodeSet: Kind.NODES, SessionSet: Kind.SESSIONS, CohortSet: Kind.SESSIONS}


def kind_of(run: Run, value: Value | None) -> Kind:
    if kind := _PLAIN_KINDS.get(type(value)):
        return kind
    if isinstance(value, Session):
        return Kind.ME if value == run.session else Kind.SESSION
    if not isinstance(value, Set):
        return Kind.OTHER
    if "members" not in vars(value):
        return Kind.OTHERS
    kinds = {kind_of(run, member) for member in value.members[:1] + value.members[-1:]}
    return SET_OF.get(kinds.pop(), Kind.OTHERS) if len(kinds) == 1 else _MIXED[len(kinds)]


_MIXED = {0: Kind.EMPTY, 2: Kind.OTHERS}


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
    run.spend(len(value) // _CALLS_PER_STEP)
    member = MEMBER_OF.get(kind, Kind.OTHER)
    if run.stale and not all(map(run.exists, value.members)):
        raise GiveUp
    values = (unboxed(run, member, each) for each in value.members)
    return as_set(run, kind, np.fromiter(values, DTYPES.get(member, object), len(value)))


def as_set(run: Run, kind: Kind, members: Array) -> Any:
    return Cohort(run.history, members) if kind is Kind.SESSIONS else members


def members_of(members: Any) -> Array:
    array: Array = members if type(members) is np.ndarray else members.rows
    return array
