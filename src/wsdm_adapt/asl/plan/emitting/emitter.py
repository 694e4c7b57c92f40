"""Turns lowered terms into closures over numpy. This part decides what is kept, and aligns axes.

A term's array has one dimension for each of its axes, in the order of `dimensions`. Any of them may
have length 1, if the value turned out not to vary along it. A closed term gives a Python value.
"""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

import numpy as np

from wsdm_adapt.asl.plan.formulas.budget import (
    ORDER_OF_TRAILS,
    PAIRS_OF_SESSIONS,
    SET_FOR_EACH_MEMBER,
    Unplannable,
)
from wsdm_adapt.asl.plan.formulas.terms import (
    SETS,
    Kind,
    Term,
    dimensions,
    is_level,
    varies_by_session,
    walk,
)
from wsdm_adapt.asl.plan.kernels.coded import Array, Coded
from wsdm_adapt.asl.plan.kernels.frame import (
    DTYPES,
    MAX_HELD,
    Code,
    Frame,
    PlanAborted,
    single_cell,
)

Builder: TypeAlias = Callable[["Emitter", Term], Code]

_BUILDERS: dict[str, Builder] = {}
_ARITHMETIC = ("constant", "axis", "select", "not", "and", "<", "=", "+", "-", "*", "/")


def emits(*ops: str) -> Callable[[Builder], Builder]:
    """Mark the function that builds the closure for a term with one of these operations."""

    def enter(builder: Builder) -> Builder:
        _BUILDERS.update(dict.fromkeys(ops, builder))
        return builder

    return enter


class Emitter:
    """Compiles the terms of one plan to closures, each term once."""

    def __init__(self, roots: Iterable[Term]) -> None:
        roots = list(roots)
        terms = list(walk(*roots))
        uses = Counter([*roots, *(arg for term in terms for arg in term.args)])
        # A term is kept if it is used twice, or in each round of a fold that does not change it.
        kept = {term for term, count in uses.items() if count > 1}
        kept |= {x for term in terms for x in term.args if x.holes < term.holes}
        # Kernels ask an axis for its set, and a fold passes values to its rounds through slots.
        kept |= {term.args[0] for term in terms if term.op == "axis"}
        kept |= {term for term in terms if term.op in ("hole", "fold")}
        self.slots = {term: slot for slot, term in enumerate(kept)}
        self.array_operations = sum(bool(term.axes) for term in terms if not term.holes)
        self._codes: dict[Term, Code] = {}

    def __call__(self, term: Term) -> Code:
        if term not in self._codes:
            self._codes[term] = self._build(term)
        return self._codes[term]

    def _build(self, term: Term) -> Code:
        if term.op not in _BUILDERS:
            raise Unplannable(_unplannable_reason(term))
        if term.kind in SETS and term.axes and term.op != "native":
            raise Unplannable(SET_FOR_EACH_MEMBER)
        if sum(axis.kind is Kind.SESSION for axis in term.axes) > 1:
            raise Unplannable(PAIRS_OF_SESSIONS)
        compute = _BUILDERS[term.op](self, term)
        if _is_the_same_in_every_run(term):
            return _cached_forever(compute)
        if term not in self.slots or term.op in ("constant", "hole"):
            return compute
        is_large = len(term.axes) > 1 or varies_by_session(term)
        return _cached_per_run(
            _with_memory_limit(compute) if is_large else compute, self.slots[term]
        )

    def aligned(self, term: Term, axes: tuple[Term, ...]) -> Code:
        """Compile a term for use beside arrays with these dimensions.

        A closed number stays a Python number.
        """
        code, own = self(term), dimensions(term.axes)
        if not own:
            is_object = axes and term.kind not in DTYPES
            return (lambda frame: single_cell(code(frame))) if is_object else code
        if own == axes:
            return code
        order = [own.index(axis) for axis in axes if axis in own]
        index = tuple(slice(None) if axis in own else None for axis in axes)
        is_in_order = order == sorted(order)

        def aligned(frame: Frame) -> Any:
            value = code(frame)
            table = value.table if type(value) is Coded else value
            table = table[index] if is_in_order else table.transpose(order)[index]
            return Coded(value.classes, table) if type(value) is Coded else table

        return aligned

    def array(self, term: Term, axes: tuple[Term, ...]) -> Code:
        """Compile a term as `aligned` does, but a closed value becomes an array too."""
        code, shape = self.aligned(term, axes), (1,) * len(axes)
        if term.axes or not axes:
            return code
        return lambda frame: np.asarray(code(frame)).reshape(shape)

    def full(self, term: Term, axis: Term, axes: tuple[Term, ...] = ()) -> Code:
        """Compile a term as `array` does, but never `Coded`, and with a value for every member."""
        axes = axes or (axis,)
        code, members, place = self.array(term, axes), self(axis.args[0]), axes.index(axis)
        return lambda frame: broadcast_along(frame.expand(code(frame)), place, members(frame).size)


def _is_the_same_in_every_run(term: Term) -> bool:
    """Return whether the term is arithmetic on nothing but "viewed" and "not viewed"."""
    if not term.axes or not all(map(is_level, term.axes)):
        return False
    return all(x.op in _ARITHMETIC or (x.op == "levels" and x.data) for x in walk(term))


def _cached_per_run(compute: Code, slot: int) -> Code:
    def kept(frame: Frame) -> Any:
        value = frame.slots[slot]
        if value is None:
            value = frame.slots[slot] = compute(frame)
        return value

    return kept


def _with_memory_limit(compute: Code) -> Code:
    def counted(frame: Frame) -> Any:
        value = compute(frame)
        if type(value) is np.ndarray:
            frame.cells_held += value.nbytes // 8
            if frame.cells_held > MAX_HELD:
                raise PlanAborted
        return value

    return counted


def _cached_forever(compute: Code) -> Code:
    known: list[Any] = []

    def once(frame: Frame) -> Any:
        if not known:
            known.append(compute(frame))
        return known[0]

    return once


def broadcast_along(array: Array, place: int, size: int) -> Array:
    if array.shape[place] == size:
        return array
    return np.broadcast_to(array, (*array.shape[:place], size, *array.shape[place + 1 :]))


def result_of(term: Term, array: Any) -> Any:
    """Return the array, or for a closed term the Python value in its one cell."""
    return array if term.axes else np.asarray(array).item()


def _unplannable_reason(term: Term) -> str:
    if term.op == "unknown":
        return str(term.data)
    if term.op == "result":
        return f"it computes with `{term.data.name}`, a link that it has just added"
    return ORDER_OF_TRAILS
