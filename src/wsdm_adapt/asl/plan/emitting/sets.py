"""Closures for terms that make sets and look into them."""

import math
from typing import Any

import numpy as np

from wsdm_adapt.arrays import Ints
from wsdm_adapt.asl.natives.table import whole
from wsdm_adapt.asl.plan.emitting.emitter import Emitter, broadcast_along, emits, result_of
from wsdm_adapt.asl.plan.formulas.budget import SET_FOR_EACH_MEMBER, Unplannable
from wsdm_adapt.asl.plan.formulas.terms import MEMBER_OF, TRUE, Kind, Term, is_session_axis
from wsdm_adapt.asl.plan.kernels.coded import Array, BitClasses, Coded, by_mark, on_table
from wsdm_adapt.asl.plan.kernels.counting import NO_AND_YES
from wsdm_adapt.asl.plan.kernels.frame import (
    DTYPES,
    Code,
    Frame,
    PlanAborted,
    as_set,
    members_of,
    unboxed,
)
from wsdm_adapt.asl.plan.kernels.ranking import Ranked, lowest
from wsdm_adapt.asl.values import Session, Set


def _dtype(members: Term) -> Any:
    return DTYPES.get(MEMBER_OF.get(members.kind, Kind.OTHER), object)


def _at(members: Any, positions: Ints) -> Any:
    return members.take(positions) if type(members) is np.ndarray else members.at(positions)


def _span(members: Any, start: int, stop: int) -> Any:
    return members[start:stop] if type(members) is np.ndarray else members.span(start, stop)


@emits("axis")
def _axis(emit: Emitter, term: Term) -> Code:
    if term.args[0].axes:
        raise Unplannable(SET_FOR_EACH_MEMBER)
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
        frame.reserve_cells(members[0].size + members[1].size)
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
    members, chosen = emit(axis.args[0]), emit.full(guard, axis)
    if value is axis and axis.kind is Kind.SESSION:
        answers = emit.array(guard, (axis,))

        def sessions(frame: Frame) -> Any:
            cohort, answer = members(frame), answers(frame)
            is_in_bits = type(answer) is Coded and isinstance(answer.classes, BitClasses)
            found = answer.classes.cohort_of(answer.table) if is_in_bits else None
            return found or cohort.where(broadcast_along(frame.expand(answer), 0, cohort.size))

        return sessions
    if value is axis:
        return lambda frame: _at(members(frame), chosen(frame).nonzero()[0])
    values = emit.full(value, axis)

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
        values: Any = keys(frame)
        if type(values) is not Coded:
            values = broadcast_along(values, 0, source.size)
        if term.kind is Kind.SESSIONS:
            return Ranked(source, values)
        if term.kind is Kind.OTHERS and all(type(member) is Session for member in source.flat):
            raise PlanAborted  # Sessions break ties in their own way.
        return source.take(values.argsort(kind="stable"))

    return sort


@emits("subset")
def _subset(emit: Emitter, term: Term) -> Code:
    source, (first, last) = term.args[0], map(emit, term.args[1:])
    # Sessions are sorted lazily anyway. Nodes and numbers are sorted here, as far as is needed.
    is_top = source.op == "sort" and source.kind in (Kind.NODES, Kind.NUMBERS)
    members = emit(source.args[0].args[0] if is_top else source)
    keys = emit.full(source.args[1], source.args[0]) if is_top else None

    def subset(frame: Frame) -> Any:
        every = members(frame)
        size = every.size
        start, stop = max(whole(first(frame)) - 1, 0), min(max(whole(last(frame)), 0), size)
        if keys and size > 1:
            return every.take(lowest(keys(frame), size, stop, later_wins=False)[start:])
        return _span(every, min(start, stop), stop)

    return subset


@emits("head")
def _head(emit: Emitter, term: Term) -> Code:
    (members, limit), is_inclusive = map(emit, term.args), term.data

    def head(frame: Frame) -> Any:
        every, bound = members(frame), limit(frame)
        count = math.floor(bound) + 1 if is_inclusive else math.ceil(bound)
        return _span(every, 0, max(min(count, every.size), 0))

    return head


@emits("project")
def _project(emit: Emitter, term: Term) -> Code:
    if term.args[0].axes:
        raise Unplannable(SET_FOR_EACH_MEMBER)
    members, position = map(emit, term.args)

    def project(frame: Frame) -> Any:
        every, places = members(frame), np.asarray(frame.expand(position(frame))) - 1
        indexes = places.clip(0, every.size - 1).astype(np.int64)
        if (indexes != places).any() or (places.size and not every.size):
            raise PlanAborted
        if not term.axes:
            return members_of(_at(every, indexes[None])).item()
        # A lazily sorted set is listed only as far as the positions reach.
        return members_of(_span(every, 0, indexes.max(initial=-1) + 1)).take(indexes)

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
        raise Unplannable(SET_FOR_EACH_MEMBER)
    members, element = emit(term.args[0]), term.args[1]

    def marks(frame: Frame) -> Array:
        run = frame.run
        marked = np.zeros(run.model.size if element.kind is Kind.NODE else run.history.count, bool)
        marked[members_of(members(frame))] = True
        return marked

    if is_session_axis(element):
        cohort = emit(element.args[0])
        return lambda frame: Coded(by_mark(cohort(frame), members(frame).bits), NO_AND_YES)
    elements = emit(element)
    return lambda frame: result_of(term, on_table(elements(frame), marks(frame).take))
