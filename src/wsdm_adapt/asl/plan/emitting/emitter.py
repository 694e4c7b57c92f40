"""Turns lowered terms into closures over numpy. This part decides what is kept, and aligns axes.

A term's array has one dimension for each of its axes, in the order of `dimensions`. Any of them may
have length 1, if the value turned out not to vary along it. A closed term gives a Python value.
"""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

import numpy as np

from wsdm_adapt.asl.plan.formulas.effort import Unplannable
from wsdm_adapt.asl.plan.formulas.terms import (
    SETS,
    Kind,
    Term,
    by_session,
    dimensions,
    is_level,
    walk,
)
from wsdm_adapt.asl.plan.kernels.coded import Array, Coded
from wsdm_adapt.asl.plan.kernels.frame import DTYPES, MAX_HELD, Code, Frame, GiveUp, held

Builder: TypeAlias = Callable[["Emitter", Term], Code]
_PURE = ("constant", "axis", "select", "not", "and", "<", "=", "+", "-", "*", "/")
BUILDERS: dict[str, Builder] = {}


def emits(*ops: str) -> Callable[[Builder], Builder]:
    def enter(builder: Builder) -> Builder:
        BUILDERS.update(dict.fromkeys(ops, builder))
        return builder

    return enter


class Emitter:
    def __init__(self, roots: Iterable[Term]) -> None:
        roots = list(roots)
        terms = list(walk(*roots))
        uses = Counter([*roots, *(arg for term in terms for arg in term.args)])
        # A term is kept if it is used twice, or in each round of a fold that does not change it.
        kept = {term for term, count in uses.items() if count > 1}
        kept |= {x for term in terms for x in term.args if x.holes < term.holes}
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
        if term.op not in BUILDERS:
            raise Unplannable(_why_not(term))
        if term.kind in SETS and term.axes and term.op != "native":
            raise Unplannable("it needs a set that is made anew for each member of an outer loop")
        if sum(axis.kind is Kind.SESSION for axis in term.axes) > 1:
            raise Unplannable("it compares sessions with each other")
        compute = BUILDERS[term.op](self, term)
        if term.axes and all(map(is_level, term.axes)) and all(map(_is_fixed, walk(term))):
            return _once(compute)
        if term not in self.slots or term.op in ("constant", "hole"):
            return compute
        slot = self.slots[term]
        is_large = len(term.axes) > 1 or by_session(term)

        def kept(frame: Frame) -> Any:
            value = frame.slots[slot]
            if value is None:
                value = frame.slots[slot] = compute(frame)
            return value

        def counted(frame: Frame) -> Any:
            if frame.slots[slot] is None and type(value := kept(frame)) is np.ndarray:
                frame.held += value.nbytes // 8
                if frame.held > MAX_HELD:
                    raise GiveUp
            return frame.slots[slot]

        return counted if is_large else kept

    def aligned(self, term: Term, axes: tuple[Term, ...]) -> Code:
        """For use beside arrays with these dimensions. A closed number stays a Python number."""
        code, own = self(term), dimensions(term.axes)
        if not own:
            return code if term.kind in DTYPES or not axes else lambda frame: held(code(frame))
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
        """Like `aligned`, but a closed value becomes an array too."""
        code, shape = self.aligned(term, axes), (1,) * len(axes)
        if term.axes or not axes:
            return code
        return lambda frame: np.asarray(code(frame)).reshape(shape)

    def size(self, axis: Term) -> Code:
        members = self(axis.args[0])
        return lambda frame: members(frame).size


def _is_fixed(term: Term) -> bool:
    """Whether it gives the same in every run, if its arguments do."""
    return term.op in _PURE or (term.op == "levels" and term.data)


def _once(compute: Code) -> Code:
    known: list[Any] = []

    def once(frame: Frame) -> Any:
        if not known:
            known.append(compute(frame))
        return known[0]

    return once


def stretched(array: Array, place: int, size: int) -> Array:
    if array.shape[place] == size:
        return array
    return np.broadcast_to(array, (*array.shape[:place], size, *array.shape[place + 1 :]))


def along(emit: Emitter, term: Term, axis: Term, axes: tuple[Term, ...] = ()) -> Code:
    """The term as a plain array that has a value for every member of the axis."""
    axes = axes or (axis,)
    code, size, place = emit.array(term, axes), emit.size(axis), axes.index(axis)
    return lambda frame: stretched(frame.expand(code(frame)), place, size(frame))


def result_of(term: Term, array: Any) -> Any:
    return array if term.axes else np.asarray(array).item()


def _why_not(term: Term) -> str:
    if term.op == "unknown":
        return str(term.data)
    if term.op == "result":
        return f"it computes with `{term.data.name}`, a link that it has just added"
    return "it depends on the order of a trail that differs for each member of an outer loop"
