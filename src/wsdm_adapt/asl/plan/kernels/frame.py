"""One execution of a plan: what it has computed so far, and the limits on its time and memory."""

from collections.abc import Callable, Hashable
from typing import Any, TypeAlias

import numpy as np

from wsdm_adapt.asl.plan.formulas.terms import Kind
from wsdm_adapt.asl.plan.kernels.coded import Array, Coded, common_classes, dense
from wsdm_adapt.asl.run import Run
from wsdm_adapt.asl.values import Variables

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


class GiveUp(Exception):
    """The plan cannot finish, and has changed nothing. The evaluator takes over."""


class Frame:
    __slots__ = ("cells_held", "run", "shared", "slots", "variables")

    def __init__(self, run: Run, variables: Variables, slots: int) -> None:
        self.run = run
        self.variables = variables
        # The values of the terms that are kept, or None until they are needed.
        self.slots: list[Any] = [None] * slots
        self.cells_held = 0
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
        """The value as a plain array, if it is `Coded`."""
        if type(value) is not Coded:
            return value
        self.afford(len(value.classes.codes) * value.table[:1].size)
        return dense(value)

    def lift(self, operate: Callable[..., Any], *values: Any) -> Any:
        """An operation cell by cell, on values by session. It keeps them `Coded` if it can."""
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
        if cells.size > min(_MAX_CALLS, self.run.step_limit * CALLS_PER_STEP):
            raise GiveUp
        self.run.spend(cells.size // CALLS_PER_STEP)
        columns = [np.broadcast_to(array, cells.shape).ravel().tolist() for array in arrays]
        results: Array = np.fromiter(map(call, *columns), DTYPES.get(kind, object), cells.size)
        return results.reshape(cells.shape)


Code: TypeAlias = Callable[[Frame], Any]


def single_cell(value: Any) -> Array:
    """Any one value as an array. `np.array` would take it apart if it is a tuple."""
    cell = np.empty((), object)
    cell[()] = value
    return cell
