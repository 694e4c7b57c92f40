"""Closures for terms that consume an axis: sums, extremes, medians, running totals and folds.

A fold is a loop with no closed form. It goes round by round, each round on whole arrays.
"""

from functools import partial
from typing import Any

import numpy as np

from wsdm_adapt.arrays import Ints
from wsdm_adapt.asl.plan.emitting.emitter import Emitter, broadcast_along, emits, result_of
from wsdm_adapt.asl.plan.formulas.budget import PAIRS_OF_SESSIONS, Unplannable
from wsdm_adapt.asl.plan.formulas.terms import (
    ONE,
    TRUE,
    UNSET,
    Fold,
    Term,
    dimensions,
    is_session_axis,
    walk,
)
from wsdm_adapt.asl.plan.kernels.across import IDENTITIES, UFUNCS, repeated
from wsdm_adapt.asl.plan.kernels.coded import Array, Coded, on_table
from wsdm_adapt.asl.plan.kernels.frame import (
    DTYPES,
    Code,
    Frame,
    PlanAborted,
    members_of,
    single_cell,
)

_UNASSIGNED = object()


def _dimensions_inside(axis: Term, term: Term) -> tuple[Term, ...]:
    """Return the dimensions of what a binder consumes."""
    if is_session_axis(axis) and any(is_session_axis(x) and x is not axis for x in term.axes):
        raise Unplannable(PAIRS_OF_SESSIONS)
    return dimensions(term.axes | {axis})


@emits(*UFUNCS)
def _reduce(emit: Emitter, term: Term) -> Code:
    axis, guard, value = term.args
    axes, members = _dimensions_inside(axis, term), emit(axis.args[0])
    guards, values, place = emit.array(guard, axes), emit.array(value, axes), axes.index(axis)
    ufunc, identity = UFUNCS[term.op], IDENTITIES[term.op]
    nothing = result_of(term, np.full((1,) * len(term.axes), identity))

    def reduce(frame: Frame) -> Any:
        if not (count := members(frame).size):
            return nothing
        table = values(frame)
        if guard is not TRUE and is_session_axis(axes[0]):
            table = frame.lift(np.where, guards(frame), table, identity)
        elif guard is not TRUE:
            frame.reserve_cells(np.broadcast(chosen := guards(frame), table).size)
            table = np.where(chosen, table, identity)
        if type(table) is not Coded:
            return result_of(term, ufunc.reduce(broadcast_along(table, place, count), place))
        if axis is axes[0]:
            sizes = table.classes.sizes.reshape(-1, *[1] * len(term.axes))
            return result_of(term, repeated(term.op, table.table, sizes))
        return Coded(table.classes, ufunc.reduce(broadcast_along(table.table, place, count), place))

    return reduce


def _guarded(emit: Emitter, term: Term) -> Code:
    """Compile a binder's guard and value to plain arrays of one shape, with its axis last."""
    axis, guard, value = term.args
    axes = _dimensions_inside(axis, term)
    codes, place = [emit.full(each, axis, axes) for each in (guard, value)], axes.index(axis)

    def guarded(frame: Frame) -> Any:
        arrays = np.broadcast_arrays(*[code(frame) for code in codes])
        frame.reserve_cells(arrays[0].size)
        return [np.moveaxis(array, place, -1) for array in arrays]

    return guarded


def _taken(values: Array, places: Ints) -> Array:
    return np.take_along_axis(values, np.asarray(places)[..., None], -1)[..., 0]


@emits("first", "last")
def _end(emit: Emitter, term: Term) -> Code:
    axis, guard, value = term.args
    axes, guarded = _dimensions_inside(axis, term), _guarded(emit, term)
    table, place = emit.full(value, axis, axes), axes.index(axis)
    end_place, step = (0, 1) if term.op == "first" else (-1, -1)

    def end(frame: Frame) -> Any:
        if guard is TRUE and (every := table(frame)).shape[place]:
            return result_of(term, every.take(end_place, place))
        guards, values = (array[..., ::step] for array in guarded(frame))
        if not guards.shape[-1]:
            return result_of(term, np.zeros(values.shape[:-1], values.dtype))
        return result_of(term, _taken(values, guards.argmax(axis=-1)))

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
            return result_of(term, np.zeros(values.shape[:-1]))
        result = middle(guards, values)
        if term.data == "mad":
            result = middle(guards, np.abs(values - result[..., None]))
        return result_of(term, result)

    return median


@emits("prefix")
def _prefix(emit: Emitter, term: Term) -> Code:
    axis, value = term.args
    if value is ONE:
        members = emit(axis.args[0])
        return lambda frame: np.arange(members(frame).size, dtype=np.float64)
    axes = dimensions(term.axes)
    values, place = emit.full(value, axis, axes), axes.index(axis)

    def prefix(frame: Frame) -> Array:
        steps = np.moveaxis(values(frame), place, 0)
        frame.reserve_cells(steps.size)
        totals = np.zeros(steps.shape)
        np.cumsum(steps[:-1], axis=0, out=totals[1:])
        return np.moveaxis(totals, 0, place)

    return prefix


@emits("hole")
def _hole(emit: Emitter, term: Term) -> Code:
    slot = emit.slots[term]
    return lambda frame: frame.slots[slot]


@emits("fold")
def _fold(emit: Emitter, term: Term) -> Code:
    fold = Fold.of(term)
    for hole, initial in zip(fold.holes, fold.initials, strict=True):
        if hole.axes and initial is UNSET:
            raise Unplannable("a variable that carries over between rounds starts with no value")
    members, goes_on = emit(fold.members), emit(fold.goes_on)
    initials = [*map(partial(_shaped_like, emit), fold.holes, fold.initials)]
    updates = [*map(partial(_shaped_like, emit), fold.holes, fold.updates)]
    member_slot, hole_slots = emit.slots[fold.member], [emit.slots[hole] for hole in fold.holes]
    own = {fold.member, *fold.holes}
    changing = [each for each in walk(fold.goes_on, *fold.updates) if each.holes & own]
    stale_slots = [emit.slots[x] for x in changing if x in emit.slots and x.op != "hole"]
    cost = 1 + sum(bool(each.axes) for each in changing)

    def run_rounds(frame: Frame) -> list[Any]:
        slots, values = frame.slots, [initial(frame) for initial in initials]
        for member in members_of(members(frame)).tolist():
            frame.run.spend(cost)
            slots[member_slot], cells_held = member, frame.cells_held
            for slot in stale_slots:
                slots[slot] = None
            for slot, value in zip(hole_slots, values, strict=True):
                slots[slot] = value
            if not goes_on(frame):
                break
            values = [update(frame) for update in updates]
            frame.cells_held = cells_held
        return values

    return run_rounds


def _shaped_like(emit: Emitter, hole: Term, value: Term) -> Code:
    """Compile a value to an array with the dimensions of the hole that it fills."""
    if value is UNSET:
        return lambda frame: _UNASSIGNED
    return emit.array(value, dimensions(hole.axes))


@emits("item")
def _item(emit: Emitter, term: Term) -> Code:
    fold, place = emit(term.args[0]), term.data
    hole = Fold.of(term.args[0]).holes[place]
    index = tuple(slice(None) if axis in hole.axes else None for axis in dimensions(term.axes))

    def item(frame: Frame) -> Any:
        value = fold(frame)[place]
        if value is _UNASSIGNED:
            raise PlanAborted
        if not index:
            return value
        if not hole.axes:
            value = np.asarray(value) if term.kind in DTYPES else single_cell(value)
        return on_table(value, lambda table: table[index])

    return item
