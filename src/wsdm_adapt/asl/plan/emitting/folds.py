"""Closures for loops with no closed form. They go round by round, each round on whole arrays."""

from typing import Any

import numpy as np

from wsdm_adapt.asl.plan.emitting.emitter import Emitter, emits
from wsdm_adapt.asl.plan.formulas.effort import Unplannable
from wsdm_adapt.asl.plan.formulas.terms import UNSET, Term, dimensions, walk
from wsdm_adapt.asl.plan.kernels.coded import on_table
from wsdm_adapt.asl.plan.kernels.frame import DTYPES, Code, Frame, GiveUp, held, members_of

_UNASSIGNED = object()


@emits("hole")
def _hole(emit: Emitter, term: Term) -> Code:
    slot = emit.slots[term]
    return lambda frame: frame.slots[slot]


@emits("fold")
def _fold(emit: Emitter, term: Term) -> Code:
    count, (members, member, *rest) = term.data, term.args
    holes, initials, updates = rest[:count], rest[count : 2 * count], rest[2 * count :]
    if any(hole.axes and first is UNSET for hole, first in zip(holes, initials, strict=True)):
        raise Unplannable("a variable that carries over between rounds starts with no value")
    starts, steps = (
        [_fitted(emit, value, hole) for hole, value in zip(holes, values, strict=True)]
        for values in (initials, updates)
    )
    source, places, member_place = emit(members), [emit.slots[x] for x in holes], emit.slots[member]
    changing = [each for each in walk(*updates) if each.holes & {member, *holes}]
    stale = [emit.slots[x] for x in changing if x in emit.slots and x.op != "hole"]
    cost = 1 + sum(bool(each.axes) for each in changing)

    def fold(frame: Frame) -> list[Any]:
        every, slots = members_of(source(frame)), frame.slots
        values = [start(frame) for start in starts]
        frame.run.spend(cost * len(every))
        for each in every.tolist():
            slots[member_place], in_use = each, frame.held
            for place in stale:
                slots[place] = None
            for place, value in zip(places, values, strict=True):
                slots[place] = value
            values = [step(frame) for step in steps]
            frame.held = in_use
        return values

    return fold


def _fitted(emit: Emitter, value: Term, hole: Term) -> Code:
    return (
        (lambda frame: _UNASSIGNED) if value is UNSET else emit.array(value, dimensions(hole.axes))
    )


@emits("item")
def _item(emit: Emitter, term: Term) -> Code:
    fold, place = emit(term.args[0]), term.data
    hole = term.args[0].args[2 + place]
    index = tuple(slice(None) if axis in hole.axes else None for axis in dimensions(term.axes))

    def item(frame: Frame) -> Any:
        value = fold(frame)[place]
        if value is _UNASSIGNED:
            raise GiveUp
        if not index:
            return value
        if not hole.axes:
            value = np.asarray(value) if term.kind in DTYPES else held(value)
        return on_table(value, lambda table: table[index])

    return item
