"""Closures for terms that read the history, the model or tracking variables."""

from typing import Any

import numpy as np

from wsdm_adapt.asl.natives.elements import audience_class, audience_index
from wsdm_adapt.asl.natives.sets import trail
from wsdm_adapt.asl.plan.emitting.emitter import Emitter, emits
from wsdm_adapt.asl.plan.emitting.values import one_by_one
from wsdm_adapt.asl.plan.formulas.budget import PAIRS_OF_SESSIONS, Unplannable
from wsdm_adapt.asl.plan.formulas.terms import (
    ME,
    Kind,
    Term,
    dimensions,
    is_session_axis,
    varies_by_session,
)
from wsdm_adapt.asl.plan.kernels import across, cells, counting
from wsdm_adapt.asl.plan.kernels.coded import Classes, Coded, on_table
from wsdm_adapt.asl.plan.kernels.frame import (
    DTYPES,
    Code,
    Frame,
    PlanAborted,
    boxed,
    everyone,
    unboxed,
)
from wsdm_adapt.asl.run import Run
from wsdm_adapt.history import Cohort


@emits("Nodes")
def _nodes(emit: Emitter, term: Term) -> Code:
    def nodes(frame: Frame) -> Any:
        model = frame.run.model
        # Only a policy deletes nodes, so there is seldom anything to search for.
        is_whole = np.count_nonzero(model.alive) == model.size
        return counting.every_node(model.size) if is_whole else model.alive.nonzero()[0]

    return nodes


@emits("Sessions")
def _sessions(emit: Emitter, term: Term) -> Code:
    return lambda frame: everyone(frame.run)


@emits("trail")
def _trail(emit: Emitter, term: Term) -> Code:
    session, kind = emit(term.args[0]), term.args[0].kind
    return lambda frame: trail(frame.run, boxed(frame.run, kind, session(frame))).indexes


@emits("view counts")
def _view_counts(emit: Emitter, term: Term) -> Code:
    if term.args[0] is ME:
        return lambda frame: counting.view_counts(frame.run, None)
    row = emit(term.args[0])
    return lambda frame: counting.view_counts(frame.run, row(frame))


@emits("viewer counts")
def _viewer_counts(emit: Emitter, term: Term) -> Code:
    cohort = emit(term.args[0])
    return lambda frame: counting.viewer_counts(frame.run, cohort(frame))


@emits("offerable")
def _offerable(emit: Emitter, term: Term) -> Code:
    return lambda frame: counting.padded(frame.run, frame.run.offerable)


@emits("distances")
def _distances(emit: Emitter, term: Term) -> Code:
    source = emit(term.args[0])
    return lambda frame: frame.run.model.distances_from(source(frame))


@emits("pick")
def _pick(emit: Emitter, term: Term) -> Code:
    (by_node, node), dtype = map(emit, term.args), DTYPES[term.kind]
    if not term.axes:
        convert = float if term.kind is Kind.NUMBER else bool
        return lambda frame: convert(by_node(frame)[node(frame)])
    if varies_by_session(term):
        return lambda frame: on_table(node(frame), by_node(frame).astype(dtype).take)
    return lambda frame: counting.picked(by_node(frame), node(frame)).astype(dtype, copy=False)


@emits("narrow")
def _narrow(emit: Emitter, term: Term) -> Code:
    cohort, node = map(emit, term.args)
    return lambda frame: cohort(frame).narrow(node(frame))


def _cohort(emit: Emitter, session: Term) -> Code:
    if not is_session_axis(session):
        raise Unplannable("it reads a session that it works out anew for each member")
    return emit(session.args[0])


@emits("views", "viewed")
def _views(emit: Emitter, term: Term) -> Code:
    node, session = term.args
    if not varies_by_session(term):
        return _views_of_chosen(emit, term)
    cohort, nodes, is_binary = _cohort(emit, session), emit(node), term.op == "viewed"
    if not node.axes:
        return lambda frame: counting.views_of_node(cohort(frame), nodes(frame), is_binary)
    if varies_by_session(node):
        raise Unplannable("it reads a node that it works out anew for each session")

    def table(frame: Frame) -> Any:
        counts = counting.views_table(frame, cohort(frame), nodes(frame))
        return counts > 0 if is_binary else counts

    return table


def _views_of_chosen(emit: Emitter, term: Term) -> Code:
    """Compile the views of sessions that a formula gives, as `project(Nearest, i)` does."""
    axes = dimensions(term.axes)
    nodes, rows = (emit.array(arg, axes) for arg in term.args)

    def table(frame: Frame) -> Any:
        every, wanted = np.arange(frame.run.model.size), nodes(frame)
        distinct, places = np.unique(chosen := rows(frame), return_inverse=True)
        frame.reserve_cells(np.broadcast(chosen, wanted).size)
        counts = counting.views_table(frame, Cohort(frame.run.history, distinct), every)
        found = counts[places.reshape(chosen.shape), wanted]
        return found > 0 if term.op == "viewed" else found

    return table


@emits("together")
def _together(emit: Emitter, term: Term) -> Code:
    if varies_by_session(term):
        raise Unplannable(PAIRS_OF_SESSIONS)
    cohort, axes = emit(term.args[0]), dimensions(term.axes)
    nodes = [emit.array(node, axes) for node in term.args[1:]]
    return lambda frame: counting.together(frame, cohort(frame), *[x(frame) for x in nodes])


@emits("levels")
def _levels(emit: Emitter, term: Term) -> Code:
    return lambda frame: counting.levels(frame.run.history, term.data)


@emits("across nodes")
def _across_nodes(emit: Emitter, term: Term) -> Code:
    axis, table, level, session = term.args
    formula = emit.array(table, (session, level, axis, *dimensions(term.axes)[1:]))
    cohort, nodes, is_binary = _cohort(emit, session), emit(axis), level.args[0].data

    def total(frame: Frame) -> Any:
        viewed = across.Viewed(nodes(frame), is_binary)
        return across.across_nodes(frame, term.data, cohort(frame), viewed, formula(frame))

    return total


@emits("across sessions")
def _across_sessions(emit: Emitter, term: Term) -> Code:
    if varies_by_session(term):
        raise Unplannable(PAIRS_OF_SESSIONS)
    session, table, *rest = term.args
    levels, nodes, axes = rest[: len(rest) // 2], rest[len(rest) // 2 :], dimensions(term.axes)
    formula, cohort = emit.array(table, (session, *levels, *axes)), _cohort(emit, session)
    wanted = [
        (emit(node), level.args[0].data, axes.index(node))
        for level, node in zip(levels, nodes, strict=True)
    ]

    def total(frame: Frame) -> Any:
        viewed = [across.Viewed(code(frame), binary, place) for code, binary, place in wanted]
        return across.across_sessions(frame, term.data, cohort(frame), viewed, formula(frame))

    return total


@emits("track")
def _track(emit: Emitter, term: Term) -> Code:
    (element,) = term.args
    if is_session_axis(element):
        cohort = _cohort(emit, element)

        def of_sessions(frame: Frame) -> Coded:
            count = len(frame.run.model.audiences)
            codes = cohort(frame).by_position(counting.session_tracks(frame.run))
            return Coded(Classes(codes, count), np.arange(count, dtype=np.float64))

        return of_sessions
    if element.kind is Kind.NODE and element.axes and not varies_by_session(element):
        nodes = emit(element)
        return lambda frame: frame.run.model.audience_index.take(nodes(frame)).astype(np.float64)

    def call(run: Run, value: Any) -> float:
        return float(audience_index(run, audience_class(run, boxed(run, element.kind, value))))

    return one_by_one(emit, term, call, term.args)


def cell_pattern(emit: Emitter, name: str, parts: tuple[Term, ...], varying: Term) -> Code:
    """Return a closure for the pattern of the cells that differ only in the part `varying`."""
    fixed = [(part.kind, emit(part)) for part in parts if part is not varying]
    place = 1 + parts.index(varying)

    def code(frame: Frame) -> cells.Pattern:
        elements = [boxed(frame.run, kind, part(frame)) for kind, part in fixed]
        return cells.Pattern(_key(frame.run, name, elements), place)

    return code


def _key(run: Run, name: str, elements: list[Any]) -> tuple[Any, ...]:
    if not all(isinstance(element, tuple) for element in elements):
        raise PlanAborted
    if run.stale:
        run.require(elements)
    return name, *elements


@emits("read")
def _read(emit: Emitter, term: Term) -> Code:
    varying = [part for part in term.args if part.axes]
    if len(varying) == 1 and varying[0].op == "axis" and varying[0].kind is not Kind.OTHER:
        return _read_column(emit, term, varying[0])
    kinds = [part.kind for part in term.args]

    def read(run: Run, *parts: Any) -> Any:
        elements = [boxed(run, kind, part) for kind, part in zip(kinds, parts, strict=True)]
        return unboxed(run, term.kind, run.read(_key(run, term.data, elements)))

    return one_by_one(emit, term, read, term.args)


def _read_column(emit: Emitter, term: Term, axis: Term) -> Code:
    """Compile the reading of one cell for each of some nodes or sessions."""
    keys, members = cell_pattern(emit, term.data, term.args, axis), emit(axis.args[0])
    read_all = cells.node_cells if axis.kind is Kind.NODE else cells.session_cells

    def typed(values: Any) -> Any:
        if term.kind is Kind.OTHER:
            return values.astype(object)
        if values.dtype == object and any(type(value) is not float for value in values.flat):
            raise PlanAborted
        return values.astype(np.float64, copy=False)

    return lambda frame: on_table(read_all(frame.run, keys(frame), members(frame)), typed)
