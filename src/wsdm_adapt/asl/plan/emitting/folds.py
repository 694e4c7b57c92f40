"""Closures for loops with no closed form. They go round by round, each round on whole arrays."""

from functools import partial
from typing import Any

import numpy as np

from wsdm_adapt.asl.plan.emitting.emitter import Emitter, emits
from wsdm_adapt.asl.plan.formulas.effort import Unplannable
from wsdm_adapt.asl.plan.formulas.terms import UNSET, Fold, Term, dimensions, walk
from wsdm_adapt.asl.plan.kernels.boxing import members_of
from wsdm_adapt.asl.plan.kernels.coded import on_table
from wsdm_adapt.asl.plan.kernels.frame import DTYPES, Code, Frame, GiveUp, single_cell

_UNASSIGNED = object()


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
            raise GiveUp
        if not index:
            return value
        if not hole.axes:
            value = np.asarray(value) if term.kind in DTYPES else single_cell(value)
        return on_table(value, lambda table: table[index])

    return item
