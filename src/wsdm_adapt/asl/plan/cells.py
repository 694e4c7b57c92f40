"""Tracking variables as arrays: one cell for each of many sessions or nodes."""

from typing import Any, NamedTuple

import numpy as np

from wsdm_adapt.arrays import Ints
from wsdm_adapt.asl.errors import RunError
from wsdm_adapt.asl.facts import DECLARED, Key
from wsdm_adapt.asl.plan.coded import Array, Classes, Coded, dense, on_table
from wsdm_adapt.asl.plan.frame import Frame, everyone
from wsdm_adapt.asl.run import COLUMN, ITEMS_PER_STEP, Run
from wsdm_adapt.asl.values import Node, Scalar, Session
from wsdm_adapt.history import Cohort, Everyone


class Pattern(NamedTuple):
    """The keys that are the same but for the element at `place`, which `key` leaves out."""

    key: Key
    place: int

    def filled(self, element: Node | Session) -> Key:
        return (*self.key[: self.place], element, *self.key[self.place :])

    def element_of(self, key: Key) -> Any:
        """None if the key does not match."""
        fits = len(key) > self.place and key[: self.place] + key[self.place + 1 :] == self.key
        return key[self.place] if fits else None


class Columns(NamedTuple):
    """The scratch cells of one name that plans have written, each for all of `Sessions`."""

    sessions: Everyone
    values: dict[Pattern, Any]

    def __call__(self, key: Key) -> Scalar | None:
        for pattern, values in reversed(self.values.items()):
            position = _position(self.sessions, pattern.element_of(key))
            if position is not None:
                if isinstance(values, Coded):
                    values, position = values.table, values.classes.codes[position]
                value: Scalar = values.item(position if len(values) > 1 else 0)
                return value
        return None


def _position(sessions: Everyone, element: Any) -> int | None:
    row = sessions.history.row_of(element.key) if type(element) is Session else None
    return None if row is None or row == sessions.left_out else int(sessions.positions_of(row))


def _array(values: list[Scalar]) -> Array:
    are_numbers = all(type(value) is float for value in values)
    return np.array(values, np.float64 if are_numbers else object)


def _overlaid(values: Array, size: int, positions: Any, new: Array) -> Array:
    result = np.empty(size, np.result_type(values, new))
    result[:] = values
    result[positions] = new
    return result


def _default(run: Run, pattern: Pattern) -> Array:
    declared = None if pattern.place == 1 else run.get((DECLARED + pattern.key[0], pattern.key[1]))
    return _array([0.0 if declared is None else declared])


def _written(run: Run, pattern: Pattern, kind: type) -> dict[Any, Scalar]:
    """By element, the cells that differ from the default."""
    name, found = pattern.key[0], {}
    if pattern.place == 1:
        found = {key[1]: value for key, value in run.group(DECLARED + name).items()}
    cells = run.cells_named(name)
    run.spend((len(found) + len(cells)) // ITEMS_PER_STEP)
    found |= {pattern.element_of(key): value for key, value in cells.items()}
    return {element: value for element, value in found.items() if type(element) is kind}


def node_cells(run: Run, pattern: Pattern, nodes: Ints) -> Array:
    if len(run.facts.groups.get(pattern.key[0], ())) > nodes.size:
        run.spend(nodes.size // ITEMS_PER_STEP)
        ids = run.model.node_ids
        values = [run.read(pattern.filled(Node(ids[node]))) for node in nodes.ravel().tolist()]
        return _array(values).reshape(nodes.shape)
    cells = {run.model.node(node.id): x for node, x in _written(run, pattern, Node).items()}
    cells.pop(None, None)
    new = _array(list(cells.values()))
    return _overlaid(_default(run, pattern), run.model.size, list(cells), new).take(nodes)


def session_cells(run: Run, pattern: Pattern, cohort: Cohort) -> Any:
    sessions, columns = everyone(run), run.memo.get((COLUMN, pattern.key[0]))
    values = columns.values.get(pattern) if columns else None
    if values is None:
        values, cells = _default(run, pattern), _written(run, pattern, Session)
    else:
        run.spend(len(run.writes) // ITEMS_PER_STEP)
        cells = {pattern.element_of(key): value for key, value in run.writes.items()}
    placed = {_position(sessions, element): value for element, value in cells.items()}
    placed.pop(None, None)
    if placed:
        values = _overlaid(dense(values), sessions.size, list(placed), _array([*placed.values()]))
    if cohort is sessions or (type(values) is not Coded and len(values) == 1):
        return values
    positions = sessions.positions_of(cohort.rows)
    if isinstance(values, Coded):
        classes = Classes(values.classes.codes.take(positions), values.classes.count)
        return Coded(classes, values.table)
    return values.take(positions)


def write_column(
    frame: Frame, pattern: Pattern, cohort: Cohort, guard: Any, values: Any, *, adds: bool
) -> None:
    """Writes or adds to the scratch cell of each session for which the guard holds."""
    run = frame.run
    values = on_table(values, _storable)
    if adds or guard is not True:
        old = session_cells(run, pattern, cohort)
        if adds:
            values = frame.lift(_added, old, values)
        values = frame.lift(np.where, guard, values, old)
    sessions = everyone(run)
    if cohort is not sessions:
        old = dense(session_cells(run, pattern, sessions))
        values = _overlaid(old, sessions.size, sessions.positions_of(cohort.rows), dense(values))
    run.spend(len(run.writes) // ITEMS_PER_STEP)
    for key in [k for k in run.writes if _position(sessions, pattern.element_of(k)) is not None]:
        del run.writes[key]
    slot = COLUMN, pattern.key[0]
    older = run.memo[slot].values if slot in run.memo else {}
    run.memo[slot] = Columns(sessions, older | {pattern: values})


def _storable(values: Array) -> Array:
    return values if values.dtype == np.float64 else values.astype(object)


def _added(old: Array, increase: Array) -> Array:
    if old.dtype == object and any(type(value) is not float for value in old.flat):
        raise RunError("cannot add to a cell that does not hold a number")
    total: Array = old.astype(np.float64) + increase
    return total
