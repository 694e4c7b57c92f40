"""Closures for terms that work cell by cell: arithmetic, conditions, natives and look-ups."""

import operator
from collections.abc import Callable
from functools import partial
from math import sqrt
from typing import Any

import numpy as np

from wsdm_adapt.asl import operators
from wsdm_adapt.asl.natives import FUNCTIONS, NATIVE_SETS
from wsdm_adapt.asl.natives.elements import audience_index, current_session
from wsdm_adapt.asl.plan.emitting.emitter import Emitter, emits
from wsdm_adapt.asl.plan.formulas.algebra import ON_CONSTANTS, box
from wsdm_adapt.asl.plan.formulas.terms import (
    TRUE,
    UNSET,
    Kind,
    Term,
    dimensions,
    varies_by_session,
)
from wsdm_adapt.asl.plan.kernels.frame import Code, Frame, PlanAborted, boxed, unboxed
from wsdm_adapt.asl.run import Run
from wsdm_adapt.asl.values import AudienceRef, finite


def _divide(dividend: Any, divisor: Any) -> Any:
    if type(divisor) is float:
        return dividend / (divisor or np.inf)
    # Dividing by infinity gives the 0 that ASL asks for, and is faster than a masked division.
    return dividend / np.where(divisor == 0, np.inf, divisor)


def _equal(run: Run, left: Any, right: Any) -> Any:
    return operators.binary(run, "=", left, right)


_ON_SCALARS: dict[str, Callable[..., Any]] = {**ON_CONSTANTS, "root": sqrt, "not": operator.not_}
_ON_ARRAYS: dict[str, Callable[..., Any]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": _divide,
    "<": np.less,
    "=": np.equal,
    "lesser": np.minimum,
    "greater": np.maximum,
    "root": np.sqrt,
    "not": np.logical_not,
    "and": np.logical_and,
}


def _cellwise(emit: Emitter, term: Term, operate: Callable[..., Any], *operands: Term) -> Code:
    """Compile an array operation on operands whose dimensions are lined up."""
    axes = dimensions(term.axes)
    codes = [emit.aligned(operand, axes) for operand in operands]
    if varies_by_session(term):
        return lambda frame: frame.lift(operate, *[code(frame) for code in codes])
    # These make no table larger than one that has been paid for.
    if len(codes) == 1:
        (only,) = codes
        return lambda frame: operate(only(frame))
    if len(codes) == 2 and any(operand.axes == term.axes for operand in operands):
        left, right = codes
        return lambda frame: operate(left(frame), right(frame))

    def table(frame: Frame) -> Any:
        values = [code(frame) for code in codes]
        frame.reserve_cells(np.broadcast(*values).size)
        return operate(*values)

    return table


def one_by_one(
    emit: Emitter, term: Term, call: Callable[..., Any], operands: tuple[Term, ...]
) -> Code:
    """Compile `call(run, *values)` for each cell. Values and result are as a plan holds them."""
    axes = dimensions(term.axes)
    codes = [emit.aligned(operand, axes) for operand in operands]
    if not axes:
        return lambda frame: call(frame.run, *[code(frame) for code in codes])

    def each(frame: Frame) -> Any:
        operate = partial(frame.each, partial(call, frame.run), term.kind)
        values = [code(frame) for code in codes]
        return frame.lift(operate, *values) if varies_by_session(term) else operate(*values)

    return each


@emits("constant")
def _constant(emit: Emitter, term: Term) -> Code:
    value = term.data
    return lambda frame: value


@emits("input")
def _input(emit: Emitter, term: Term) -> Code:
    name, kind = term.data, term.kind
    return lambda frame: unboxed(frame.run, kind, frame.variables[name])


@emits("me")
def _me(emit: Emitter, term: Term) -> Code:
    return lambda frame: current_session(frame.run)


@emits("unset")
def _unset(emit: Emitter, term: Term) -> Code:
    def give_up(frame: Frame) -> None:
        raise PlanAborted

    return give_up


@emits("check")
def _check(emit: Emitter, term: Term) -> Code:
    condition, value = map(emit, term.args)
    if term.args[0] is TRUE:
        return value
    return lambda frame: condition(frame) and value(frame)


@emits(*_ON_ARRAYS)
def _operator(emit: Emitter, term: Term) -> Code:
    if term.op == "=" and term.args[0].kind is Kind.OTHER:
        return one_by_one(emit, term, _equal, term.args)
    if term.op == "and" and not term.args[0].axes:
        return _short_circuit(emit, term)
    is_one_row = len(term.axes) == 1 and not varies_by_session(term)
    if term.op == "and" and is_one_row and term.args[1].axes:
        return _unless_nowhere(emit, term)
    if term.axes:
        return _cellwise(emit, term, _ON_ARRAYS[term.op], *term.args)
    operate, left = _ON_SCALARS[term.op], emit(term.args[0])
    if len(term.args) == 1:
        return lambda frame: operate(left(frame))
    right = emit(term.args[1])
    if term.op in ("+", "-", "*", "/"):
        return lambda frame: finite(operate(left(frame), right(frame)))
    return lambda frame: operate(left(frame), right(frame))


def _short_circuit(emit: Emitter, term: Term) -> Code:
    """Compile an `and` whose left side is the same for all cells."""
    left, right = map(emit, term.args)
    nowhere = np.zeros((1,) * len(term.axes), np.bool_) if term.axes else False
    return lambda frame: right(frame) if left(frame) else nowhere


def _unless_nowhere(emit: Emitter, term: Term) -> Code:
    """Compile an `and` that skips its right side if no cell passes the left.

    Often no node passes a threshold.
    """
    left, right = map(emit, term.args)

    def both(frame: Frame) -> Any:
        passed = left(frame)
        return passed & right(frame) if np.count_nonzero(passed) else passed

    return both


@emits("select")
def _select(emit: Emitter, term: Term) -> Code:
    condition, then, otherwise = term.args
    axes = dimensions(term.axes)
    if not condition.axes:
        test, if_so, if_not = emit(condition), emit.array(then, axes), emit.array(otherwise, axes)
        return lambda frame: if_so(frame) if test(frame) else if_not(frame)
    if UNSET not in (then, otherwise):
        return _cellwise(emit, term, np.where, *term.args)

    # A variable that only some members have assigned. The evaluator reports it if one reads it.
    chosen, value = emit(condition), emit.array(otherwise if then is UNSET else then, axes)

    def if_assigned(frame: Frame) -> Any:
        if (frame.expand(chosen(frame)) == (then is UNSET)).any():
            raise PlanAborted
        return value(frame)

    return if_assigned


@emits("box")
def _box(emit: Emitter, term: Term) -> Code:
    (inner,) = term.args
    if inner.op == "input":
        return lambda frame: frame.variables[inner.data]
    return one_by_one(emit, term, lambda run, value: boxed(run, inner.kind, value), term.args)


@emits("unbox")
def _unbox(emit: Emitter, term: Term) -> Code:
    kind = term.kind
    return one_by_one(emit, term, lambda run, value: unboxed(run, kind, value), term.args)


@emits("native")
def _native(emit: Emitter, term: Term) -> Code:
    native = NATIVE_SETS[term.data] if term.data in NATIVE_SETS else FUNCTIONS[term.data].run
    # What is the same for all cells is boxed once.
    operands = tuple(arg if arg.axes else box(arg) for arg in term.args)
    kinds, result = [operand.kind for operand in operands], term.kind

    def call(run: Run, *values: Any) -> Any:
        given = [boxed(run, kind, value) for kind, value in zip(kinds, values, strict=True)]
        return unboxed(run, result, native(run, *given))

    if term.axes:
        return one_by_one(emit, term, call, operands)
    codes = [emit(operand) for operand in operands]
    return lambda frame: unboxed(frame.run, result, native(frame.run, *[x(frame) for x in codes]))


@emits("union", "difference", "intersection")
def _set_algebra(emit: Emitter, term: Term) -> Code:
    """Compile set algebra on numbers and mixed values.

    Sets of nodes and of sessions have been lowered.
    """
    sign, kind = {"intersection": "INTERSECT"}.get(term.op, term.op.upper()), term.kind

    def call(run: Run, left: Any, right: Any) -> Any:
        result = operators.binary(run, sign, boxed(run, kind, left), boxed(run, kind, right))
        return unboxed(run, kind, result)

    return one_by_one(emit, term, call, term.args)


@emits("class number")
def _class_number(emit: Emitter, term: Term) -> Code:
    def call(run: Run, audience: Any) -> float:
        if type(audience) is not AudienceRef:
            raise PlanAborted
        return float(audience_index(run, audience))

    return one_by_one(emit, term, call, term.args)
