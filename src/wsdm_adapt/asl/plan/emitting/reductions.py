"""Closures for terms that consume an axis: sums, extremes, medians and running totals."""

from typing import Any

import numpy as np

from wsdm_adapt.arrays import Ints
from wsdm_adapt.asl.plan.emitting.emitter import Emitter, emits, result_of, stretched
from wsdm_adapt.asl.plan.formulas.effort import PAIRS_OF_SESSIONS, Unplannable
from wsdm_adapt.asl.plan.formulas.terms import ONE, TRUE, Term, dimensions, is_session_axis
from wsdm_adapt.asl.plan.kernels.across import IDENTITIES, UFUNCS, repeated
from wsdm_adapt.asl.plan.kernels.coded import Array, Coded
from wsdm_adapt.asl.plan.kernels.frame import Code, Frame


def _dimensions_inside(axis: Term, term: Term) -> tuple[Term, ...]:
    """The dimensions of what a binder consumes."""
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
            frame.afford(np.broadcast(chosen := guards(frame), table).size)
            table = np.where(chosen, table, identity)
        if type(table) is not Coded:
            return result_of(term, ufunc.reduce(stretched(table, place, count), place))
        if axis is axes[0]:
            sizes = table.classes.sizes.reshape(-1, *[1] * len(term.axes))
            return result_of(term, repeated(term.op, table.table, sizes))
        return Coded(table.classes, ufunc.reduce(stretched(table.table, place, count), place))

    return reduce


def _guarded(emit: Emitter, term: Term) -> Code:
    """A binder's guard and value as plain arrays of one shape, with its axis last."""
    axis, guard, value = term.args
    axes = _dimensions_inside(axis, term)
    codes, place = [emit.full(each, axis, axes) for each in (guard, value)], axes.index(axis)

    def guarded(frame: Frame) -> Any:
        arrays = np.broadcast_arrays(*[code(frame) for code in codes])
        frame.afford(arrays[0].size)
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
        frame.afford(steps.size)
        totals = np.zeros(steps.shape)
        np.cumsum(steps[:-1], axis=0, out=totals[1:])
        return np.moveaxis(totals, 0, place)

    return prefix
