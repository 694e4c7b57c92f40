"""Closures for terms that make sets, and for those that consume an axis."""

import math
from typing import Any

import numpy as np

from wsdm_adapt.arrays import Ints
from wsdm_adapt.asl.natives.table import whole
from wsdm_adapt.asl.plan.across import IDENTITIES, UFUNCS, repeated
from wsdm_adapt.asl.plan.bitwise import BitClasses
from wsdm_adapt.asl.plan.coded import Array, Classes, Coded, on_table
from wsdm_adapt.asl.plan.emitter import Emitter, emits
from wsdm_adapt.asl.plan.frame import (
    DTYPES,
    Code,
    Frame,
    GiveUp,
    as_set,
    members_of,
    unboxed,
)
from wsdm_adapt.asl.plan.ranking import Ranked, lowest
from wsdm_adapt.asl.plan.terms import (
    MEMBER_OF,
    ONE,
    TRUE,
    Kind,
    Term,
    Unplannable,
    dimensions,
    is_session_axis,
)
from wsdm_adapt.asl.values import Session, Set


def _dtype(members: Term) -> Any:
    return DTYPES.get(MEMBER_OF.get(members.kind, Kind.OTHER), object)


def _at(members: Any, positions: Ints) -> Any:
    return members.take(positions) if type(members) is np.ndarray else members.at(positions)


def _stretched(array: Array, place: int, size: int) -> Array:
    if array.shape[place] == size:
        return array
    return np.broadcast_to(array, (*array.shape[:place], size, *array.shape[place + 1 :]))


def along(emit: Emitter, term: Term, axis: Term, axes: tuple[Term, ...] = ()) -> Code:
    """The term as a plain array that has a value for every member of the axis."""
    axes = axes or (axis,)
    code, size, place = emit.array(term, axes), emit.size(axis), axes.index(axis)
    return lambda frame: _stretched(frame.expand(code(frame)), place, size(frame))


def _with(axis: Term, term: Term) -> tuple[Term, ...]:
    """The dimensions of what a binder consumes."""
    if is_session_axis(axis) and any(is_session_axis(x) and x is not axis for x in term.axes):
        raise Unplannable("it compares sessions with each other")
    return dimensions(term.axes | {axis})


def _result(term: Term, array: Any) -> Any:
    return array if term.axes else np.asarray(array).item()


@emits("axis")
def _axis(emit: Emitter, term: Term) -> Code:
    if term.args[0].axes:
        raise Unplannable("it walks a set that is made anew for each member of an outer loop")
    members = emit(term.args[0])
    return (lambda frame: members(frame).rows) if term.kind is Kind.SESSION else members


@emits("empty")
def _empty(emit: Emitter, term: Term) -> Code:
    nothing = np.empty(0, _dtype(term))
    return lambda frame: as_set(frame.run, term.kind, nothing)


@emits("one")
def _one(emit: Emitter, term: Term) -> Code:
    (guard, value), dtype = map(emit, term.args), _dtype(term)

    def one(frame: Frame) -> Any:
        members = np.fromiter([value(frame)] if guard(frame) else [], dtype)
        return as_set(frame.run, term.kind, members)

    return one


@emits("concat")
def _concat(emit: Emitter, term: Term) -> Code:
    left, right = map(emit, term.args)

    def concat(frame: Frame) -> Any:
        members = members_of(left(frame)), members_of(right(frame))
        frame.afford(members[0].size + members[1].size)
        return as_set(frame.run, term.kind, np.concatenate(members))

    return concat


@emits("reverse")
def _reverse(emit: Emitter, term: Term) -> Code:
    members = emit(term.args[0])
    return lambda frame: as_set(frame.run, term.kind, members_of(members(frame))[::-1])


@emits("distinct")
def _distinct(emit: Emitter, term: Term) -> Code:
    source, kind = emit(term.args[0]), term.kind

    def distinct(frame: Frame) -> Any:
        members = members_of(source(frame))
        if kind is Kind.OTHERS:
            return unboxed(frame.run, kind, Set.of(members.tolist()))
        firsts = np.sort(np.unique(members, return_index=True)[1])
        return as_set(frame.run, kind, members.take(firsts))

    return distinct


@emits("collect")
def _collect(emit: Emitter, term: Term) -> Code:
    axis, guard, value = term.args
    members, chosen = emit(axis.args[0]), along(emit, guard, axis)
    if value is axis and axis.kind is Kind.SESSION:
        answers = emit.array(guard, (axis,))

        def sessions(frame: Frame) -> Any:
            cohort, answer = members(frame), answers(frame)
            is_in_bits = type(answer) is Coded and isinstance(answer.classes, BitClasses)
            found = answer.classes.chosen(answer.table) if is_in_bits else None
            return found or cohort.where(_stretched(frame.expand(answer), 0, cohort.size))

        return sessions
    if value is axis:
        return lambda frame: _at(members(frame), chosen(frame).nonzero()[0])
    values = along(emit, value, axis)

    def collect(frame: Frame) -> Any:
        if guard is TRUE:
            return as_set(frame.run, term.kind, values(frame))
        positions = chosen(frame).nonzero()[0]
        found = values(frame).take(positions) if len(positions) else np.empty(0, _dtype(term))
        return as_set(frame.run, term.kind, found)

    return collect


@emits("sort")
def _sort(emit: Emitter, term: Term) -> Code:
    axis, key = term.args
    members, keys = emit(axis.args[0]), emit.array(key, (axis,))

    def sort(frame: Frame) -> Any:
        source = members(frame)
        if source.size < 2:
            return source
        values = keys(frame)
        values = values if type(values) is Coded else _stretched(values, 0, source.size)
        if term.kind is Kind.SESSIONS:
            return Ranked(source, values)
        if term.kind is Kind.OTHERS and all(type(member) is Session for member in source.flat):
            raise GiveUp
        return source.take(values.argsort(kind="stable"))

    return sort


@emits("subset")
def _subset(emit: Emitter, term: Term) -> Code:
    source, (first, last) = term.args[0], map(emit, term.args[1:])
    is_top = source.op == "sort" and source.kind in (Kind.NODES, Kind.NUMBERS)
    members = emit(source.args[0].args[0] if is_top else source)
    keys = along(emit, source.args[1], source.args[0]) if is_top else None

    def subset(frame: Frame) -> Any:
        every = members(frame)
        size = every.size
        start, stop = max(whole(first(frame)) - 1, 0), min(max(whole(last(frame)), 0), size)
        if keys and size > 1:
            return every.take(lowest(keys(frame), size, stop, later_wins=False)[start:])
        return _at(every, np.arange(min(start, stop), stop))

    return subset


@emits("head")
def _head(emit: Emitter, term: Term) -> Code:
    """The members whose position from 0 is below a limit, or with `data` also equal to it."""
    members, limit = map(emit, term.args)

    def head(frame: Frame) -> Any:
        every, bound = members(frame), limit(frame)
        count = math.floor(bound) + 1 if term.data else math.ceil(bound)
        return _at(every, np.arange(max(min(count, every.size), 0)))

    return head


@emits("project")
def _project(emit: Emitter, term: Term) -> Code:
    if term.args[0].axes:
        raise Unplannable("it takes a position in a set that is made anew for each member")
    members, position = map(emit, term.args)

    def project(frame: Frame) -> Any:
        every, places = members(frame), np.asarray(frame.expand(position(frame))) - 1
        indexes = places.clip(0, every.size - 1).astype(np.int64)
        if (indexes != places).any() or (places.size and not every.size):
            raise GiveUp
        found = (
            members_of(every).take(indexes) if term.axes else members_of(_at(every, indexes[None]))
        )
        return found if term.axes else found.item()

    return project


@emits("length")
def _length(emit: Emitter, term: Term) -> Code:
    members = emit(term.args[0])
    if not term.axes:
        return lambda frame: float(members(frame).size)
    sizes = np.vectorize(lambda each: each.size, otypes=[np.float64])
    return lambda frame: on_table(members(frame), sizes)


@emits("contains")
def _contains(emit: Emitter, term: Term) -> Code:
    if term.args[0].axes:
        raise Unplannable("it searches a set that is made anew for each member of an outer loop")
    members, element = emit(term.args[0]), term.args[1]

    def marks(frame: Frame) -> Array:
        run = frame.run
        marked = np.zeros(run.model.size if element.kind is Kind.NODE else run.history.count, bool)
        marked[members_of(members(frame))] = True
        return marked

    if is_session_axis(element):
        cohort, answers = emit(element.args[0]), np.array([False, True])
        return lambda frame: Coded(
            Classes(cohort(frame).by_position(marks(frame).view(np.uint8)), 2), answers
        )
    elements = emit(element)
    return lambda frame: _result(term, on_table(elements(frame), marks(frame).take))


@emits(*UFUNCS)
def _reduce(emit: Emitter, term: Term) -> Code:
    axis, guard, value = term.args
    axes, size = _with(axis, term), emit.size(axis)
    guards, values, place = emit.array(guard, axes), emit.array(value, axes), axes.index(axis)
    ufunc, identity = UFUNCS[term.op], IDENTITIES[term.op]
    nothing = _result(term, np.full((1,) * len(term.axes), identity))

    def reduce(frame: Frame) -> Any:
        if not (count := size(frame)):
            return nothing
        table = values(frame)
        if guard is not TRUE and is_session_axis(axes[0]):
            table = frame.lift(np.where, guards(frame), table, identity)
        elif guard is not TRUE:
            frame.afford(np.broadcast(chosen := guards(frame), table).size)
            table = np.where(chosen, table, identity)
        if type(table) is Coded and not place:
            sizes = table.classes.sizes.reshape(-1, *[1] * len(term.axes))
            return _result(term, repeated(term.op, table.table, sizes))
        return _result(
            term, on_table(table, lambda x: ufunc.reduce(_stretched(x, place, count), place))
        )

    return reduce


def _guarded(emit: Emitter, term: Term) -> Code:
    """A binder's guard and value as plain arrays of one shape, with its axis last."""
    axis, guard, value = term.args
    axes = _with(axis, term)
    codes, place = [along(emit, each, axis, axes) for each in (guard, value)], axes.index(axis)

    def guarded(frame: Frame) -> Any:
        arrays = np.broadcast_arrays(*[code(frame) for code in codes])
        frame.afford(arrays[0].size)
        return [np.moveaxis(array, place, -1) for array in arrays]

    return guarded


def _taken(values: Array, places: Ints) -> Array:
    return np.take_along_axis(values, np.asarray(places)[..., None], -1)[..., 0]


@emits("first", "last")
def _end(emit: Emitter, term: Term) -> Code:
    guarded, step = _guarded(emit, term), 1 if term.op == "first" else -1

    axis, guard, value = term.args
    axes = _with(axis, term)
    table, place = along(emit, value, axis, axes), axes.index(axis)

    def end(frame: Frame) -> Any:
        if guard is TRUE and (every := table(frame)).shape[place]:
            return _result(term, every.take(min(step, 0), place))
        guards, values = (array[..., ::step] for array in guarded(frame))
        if not guards.shape[-1]:
            return _result(term, np.zeros(values.shape[:-1], values.dtype))
        return _result(term, _taken(values, guards.argmax(axis=-1)))

    return end


@emits("median")
def _median(emit: Emitter, term: Term) -> Code:
    guarded = _guarded(emit, term)

    def middle(guards: Array, values: Array) -> Any:
        ordered, count = np.sort(np.where(guards, values, np.inf)), guards.sum(axis=-1)
        total = _taken(ordered, (count - 1) // 2) + _taken(ordered, count // 2)
        return np.where(count > 0, total / 2, 0.0)

    def median(frame: Frame) -> Any:
        guards, values = guarded(frame)
        if not guards.shape[-1]:
            return _result(term, np.zeros(values.shape[:-1]))
        result = middle(guards, values)
        if term.data == "mad":
            result = middle(guards, np.abs(values - result[..., None]))
        return _result(term, result)

    return median


@emits("prefix")
def _prefix(emit: Emitter, term: Term) -> Code:
    axis, value = term.args
    if value is ONE:
        size = emit.size(axis)
        return lambda frame: np.arange(size(frame), dtype=np.float64)
    axes = dimensions(term.axes)
    values, place = along(emit, value, axis, axes), axes.index(axis)

    def prefix(frame: Frame) -> Array:
        steps = np.moveaxis(values(frame), place, 0)
        frame.afford(steps.size)
        totals = np.zeros(steps.shape)
        np.cumsum(steps[:-1], axis=0, out=totals[1:])
        return np.moveaxis(totals, 0, place)

    return prefix
