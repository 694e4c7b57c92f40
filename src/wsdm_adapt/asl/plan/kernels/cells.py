"""Tracking variables as arrays: one cell for each of many sessions or nodes.

What a plan writes for many at once is kept as a *column* in the run's memo. A cell's value is the
first of: a single write made since, the column, the stored cell, and the declared default.
"""

from collections.abc import Hashable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from wsdm_adapt.arrays import Floats, Ints
from wsdm_adapt.asl.errors import RunError
from wsdm_adapt.asl.facts import DECLARED, Key
from wsdm_adapt.asl.plan.kernels.coded import (
    Array,
    BitClasses,
    Classes,
    Coded,
    SubsetClasses,
    dense,
    on_table,
)
from wsdm_adapt.asl.plan.kernels.frame import Frame, everyone
from wsdm_adapt.asl.run import COLUMN, ITEMS_PER_STEP, Run
from wsdm_adapt.asl.values import Node, Scalar, Session
from wsdm_adapt.history import AllSessions, BitCohort, Cohort
from wsdm_adapt.model import Model


class Pattern(NamedTuple):
    """The keys that are the same but for the element at `place`, which `key` leaves out."""

    key: Key
    place: int

    def filled(self, element: Node | Session) -> Key:
        """Return the key with this element in the open place."""
        return (*self.key[: self.place], element, *self.key[self.place :])

    def element_of(self, key: Key) -> Any:
        """Return the element that the key has in the open place, or None if it does not match."""
        fits = len(key) > self.place and key[: self.place] + key[self.place + 1 :] == self.key
        return key[self.place] if fits else None


class _SessionColumn:
    """Scratch cells for a cohort, over what the cells of all sessions held before."""

    def __init__(self, sessions: AllSessions, cohort: Cohort, values: Any, before: Any) -> None:
        self.sessions, self.cohort, self.values, self._before = sessions, cohort, values, before

    @cached_property
    def for_everyone(self) -> Any:
        if self.cohort is self.sessions:
            return self.values
        positions = self.sessions.positions_of(self.cohort.rows)
        return _overlaid(dense(self._before), self.sessions.size, positions, dense(self.values))

    def of(self, element: Any) -> Scalar | None:
        if (position := _position(self.sessions, element)) is None:
            return None
        values = self.for_everyone
        if isinstance(values, Coded):
            position, values = values.classes.codes[position], values.table
        value: Scalar = values.item(position if len(values) > 1 else 0)
        return value


class _NodeColumn(NamedTuple):
    """The current session's cell for every node."""

    model: Model
    values: Array

    def of(self, element: Any) -> Scalar | None:
        node = self.model.node(element.id) if type(element) is Node else None
        return None if node is None else self.values.item(node)


class Columns(dict[Pattern, Any]):
    """The cells of one name that plans have written in this request. A `Run` calls it to read."""

    def __call__(self, key: Key) -> Scalar | None:
        values = (column.of(pattern.element_of(key)) for pattern, column in self.items())
        return next((value for value in values if value is not None), None)


def _columns(run: Run, pattern: Pattern) -> Columns:
    columns: Columns = run.memo.get((COLUMN, pattern.key[0])) or Columns()
    return columns


def _keep(run: Run, pattern: Pattern, column: _SessionColumn | _NodeColumn) -> None:
    run.memo[COLUMN, pattern.key[0]] = Columns(_columns(run, pattern) | {pattern: column})


def _position(sessions: AllSessions, element: Any) -> int | None:
    row = sessions.history.row_of(element.key) if type(element) is Session else None
    return None if row is None or row == sessions.left_out else int(sessions.positions_of(row))


def _array(values: list[Scalar]) -> Array:
    are_numbers = all(type(value) is float for value in values)
    return np.array(values, np.float64 if are_numbers else object)


def _overlaid(values: Array, size: int, positions: Any, new: Array) -> Array:
    """Return a copy of that size with some values replaced. `values` may have one for all."""
    result = np.empty(size, np.result_type(values, new))
    result[:] = values
    result[positions] = new
    return result


def _default(run: Run, pattern: Pattern) -> Array:
    """Return what the pattern's unwritten cells hold, as an array of one value."""
    declared = None if pattern.place == 1 else run.get((DECLARED + pattern.key[0], pattern.key[1]))
    return _array([0.0 if declared is None else declared])


def _written(run: Run, pattern: Pattern, kind: type) -> dict[Any, Scalar]:
    """Return, by element, the cells that differ from the default."""
    name, found = pattern.key[0], {}
    if pattern.place == 1:
        found = {key[1]: value for key, value in run.group(DECLARED + name).items()}
    run.sweep()
    cells = run.group(_group(pattern))
    run.spend(len(found) // ITEMS_PER_STEP)
    found |= {pattern.element_of(key): value for key, value in cells.items()}
    return {element: value for element, value in found.items() if type(element) is kind}


def _group(pattern: Pattern) -> Hashable:
    """Return the shortest list of facts that has all of these cells."""
    name, *others = pattern.key
    return next(((name, part) for part in others if type(part) is Session), name)


def _written_singly(run: Run, pattern: Pattern, kind: type) -> dict[Any, Scalar]:
    """Return, by element, the cells that this run has written outside of a column."""
    name = pattern.key[0]
    found = {pattern.element_of(key): x for key, x in run.writes.items() if key[0] == name}
    return {element: x for element, x in found.items() if type(element) is kind and x is not None}


def _is_quicker_singly(run: Run, pattern: Pattern, count: int) -> bool:
    """Return whether to look up that many cells, rather than search all that might be them."""
    searched = len(run.facts.groups.get(_group(pattern), ())) + len(run.writes)
    run.spend(min(count, searched) // ITEMS_PER_STEP)
    return searched > count


def node_cells(run: Run, pattern: Pattern, nodes: Ints) -> Array:
    """Return the values of the pattern's cells for these nodes."""
    columns, model = _columns(run, pattern), run.model
    column = columns.get(pattern)
    is_current = column and column.model is model and not run.edits
    if _is_quicker_singly(run, pattern, nodes.size) or (columns and not is_current):
        return _array([run.read(pattern.filled(Node(model.node_ids[n]))) for n in nodes.tolist()])
    if column:
        values, cells = column.values, _written_singly(run, pattern, Node)
    else:
        values, cells = _default(run, pattern), _written(run, pattern, Node)
    placed = {model.node(node.id): value for node, value in cells.items()}
    placed.pop(None, None)
    return _overlaid(values, model.size, list(placed), _array([*placed.values()])).take(nodes)


def write_for_nodes(run: Run, pattern: Pattern, nodes: Ints, values: Floats) -> None:
    """Write cells of the current session. Only those that change are stored, as few usually do."""
    run.spend(1)
    ids, old = run.model.node_ids, node_cells(run, pattern, np.arange(run.model.size))
    new = _overlaid(old, len(old), nodes, values)
    changed = nodes if old.dtype == object else (new != old).nonzero()[0]
    run.spend(len(changed))
    for node, value in zip(changed.tolist(), new.take(changed).tolist(), strict=True):
        run.write(pattern.filled(Node(ids[node])), value)
    # Cells that were left alone must not show what another worker stores during this request.
    _keep(run, pattern, _NodeColumn(run.model, new))


def session_cells(run: Run, pattern: Pattern, cohort: Cohort) -> Any:
    """Return the values of the pattern's cells for these sessions, which may be `Coded`."""
    sessions, column = everyone(run), _columns(run, pattern).get(pattern)
    if _is_quicker_singly(run, pattern, cohort.size):
        keys = map(run.history.key_of, cohort.rows.tolist())
        return _array([run.read(pattern.filled(Session(key))) for key in keys])
    cells = (_written_singly if column else _written)(run, pattern, Session)
    if column and column.cohort is cohort and not cells:
        return column.values
    values = column.for_everyone if column else _default(run, pattern)
    placed = {_position(sessions, element): value for element, value in cells.items()}
    placed.pop(None, None)
    if placed:
        values = _overlaid(dense(values), sessions.size, list(placed), _array([*placed.values()]))
    if cohort is sessions or (type(values) is not Coded and len(values) == 1):
        return values
    return _for_some(sessions, cohort, values)


def _for_some(sessions: AllSessions, cohort: Cohort, values: Coded | Array) -> Coded | Array:
    """Take values for all sessions, and return those of the cohort."""
    if not isinstance(values, Coded):
        return values.take(sessions.positions_of(cohort.rows))
    if isinstance(values.classes, BitClasses) and isinstance(cohort, BitCohort):
        return Coded(SubsetClasses(values.classes, sessions, cohort), values.table)
    codes = values.classes.codes.take(sessions.positions_of(cohort.rows))
    return Coded(Classes(codes, values.classes.count), values.table)


class SessionWrite(NamedTuple):
    """A write to the scratch cell of each session that passes the guard.

    The arrays may be `Coded`.
    """

    pattern: Pattern
    cohort: Cohort
    guard: Any  # None is all of them.
    values: Any
    adds: bool


def write_for_sessions(frame: Frame, write: SessionWrite) -> None:
    """Carry out the write, as one column in the run's memo."""
    run, sessions, pattern, cohort = frame.run, everyone(frame.run), write.pattern, write.cohort
    values = on_table(write.values, _storable)
    if write.adds or write.guard is not None:
        old = session_cells(run, pattern, cohort)
        if write.adds:
            values = frame.lift(_added, old, values)
        if write.guard is not None:
            values = frame.lift(np.where, write.guard, values, old)
    before = None if cohort is sessions else session_cells(run, pattern, sessions)
    for session in _written_singly(run, pattern, Session):
        if _position(sessions, session) is not None:
            del run.writes[pattern.filled(session)]
    _keep(run, pattern, _SessionColumn(sessions, cohort, values, before))


def _storable(values: Array) -> Array:
    return values if values.dtype == np.float64 else values.astype(object)


def _added(old: Array, increase: Array) -> Array:
    if old.dtype == object and any(type(value) is not float for value in old.flat):
        raise RunError("cannot add to a cell that does not hold a number")
    total: Array = old.astype(np.float64) + increase
    return total
