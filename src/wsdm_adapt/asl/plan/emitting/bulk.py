"""Effects that need no rule for each member: scratch cells for all sessions, and session links."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import groupby
from operator import itemgetter
from typing import Any

import numpy as np

from wsdm_adapt.asl import offers
from wsdm_adapt.asl import syntax as s
from wsdm_adapt.asl.evaluator import Evaluator
from wsdm_adapt.asl.plan.emitting.effects import Batch, Column, Commit, Prepare
from wsdm_adapt.asl.plan.emitting.emitter import Emitter
from wsdm_adapt.asl.plan.emitting.history import cell_pattern
from wsdm_adapt.asl.plan.formulas.terms import (
    ME,
    TRUE,
    ZERO,
    Kind,
    Term,
    constant,
    is_session_axis,
    walk,
)
from wsdm_adapt.asl.plan.kernels.cells import SessionWrite, write_for_nodes, write_for_sessions
from wsdm_adapt.asl.plan.kernels.coded import on_table
from wsdm_adapt.asl.plan.kernels.frame import Frame, PlanAborted, boxed
from wsdm_adapt.asl.plan.lowering import Lowering
from wsdm_adapt.asl.plan.tracing.scope import Effect
from wsdm_adapt.asl.run import ITEMS_PER_STEP

_LINK_CELLS = {"score": Kind.NUMBER, "reason": Kind.OTHER}
_REASONS_KEPT = 200


def batches(effects: list[Effect], lower: Lowering, mentions: Counter[str]) -> Iterator[Batch]:
    """Join neighbouring effects that run along one axis, or that happen once under one guard."""
    for _, group in groupby(effects, lambda effect: effect.axis or (effect.guard,)):
        together = list(group)
        axis = together[0].axis
        if axis and all(map(_fills_column, together)):
            yield from (ColumnBatch([effect], lower) for effect in together)
        elif axis and _only_offers(together, mentions):
            yield LinkBatch(together, lower)
        else:
            yield Batch(together, lower)


def _mentions_result(*terms: Term) -> bool:
    return any(term.op == "result" for term in walk(*terms))


def _fills_column(effect: Effect) -> bool:
    """Return whether `ColumnBatch` can carry out the effect."""
    *parts, value = effect.args
    axis, fixed = effect.axis, [part for part in parts if part is not effect.axis]
    if effect.action not in ("write", "add") or not axis or len(fixed) != len(parts) - 1:
        return False
    if axis.kind is Kind.NODE:
        fits = fixed == [ME] and effect.action == "write" and value.kind is Kind.NUMBER
    else:
        # With a second session among them, two columns could share a cell.
        is_plain = all(x.kind in (Kind.ME, Kind.NODE) or x.op == "constant" for x in fixed)
        fits = is_session_axis(axis) and is_plain and not any(part.axes for part in fixed)
    return fits and not _mentions_result(value, effect.guard)


class ColumnBatch(Batch):
    """A write to one cell for each session, or to the current session's cell for each node."""

    def __init__(self, effects: list[Effect], lower: Lowering) -> None:
        super().__init__(effects, lower)
        *self._parts, value = map(lower, effects[0].args)
        self._value = value.args[0] if value.op == "box" else value
        self._condition = lower(effects[0].guard)

    @property
    def terms(self) -> list[Term]:
        return [*super().terms, *self._parts, self._value, self._condition]

    def emit(self, emit: Emitter, evaluator: Evaluator) -> Prepare:
        axis, effect = self.axis, self.effects[0]
        assert axis and effect.address
        one_by_one, members = super().emit(emit, evaluator), emit(axis.args[0])
        pattern = cell_pattern(emit, effect.address.name, tuple(self._parts), axis)
        if axis.kind is Kind.NODE:
            chosen, numbers = self.positions(emit, axis), emit.full(self._value, axis)

            def for_nodes(frame: Frame) -> Commit | None:
                positions = chosen(frame)
                if not (frame.run.is_request and len(positions)) or self.has_late_guard:
                    return one_by_one(frame)
                nodes, new = members(frame).take(positions), numbers(frame).take(positions)
                cells = pattern(frame)
                return lambda variables: write_for_nodes(frame.run, cells, nodes, new)

            return for_nodes

        values, guard = emit.array(self._value, (axis,)), emit.array(self._condition, (axis,))

        def for_sessions(frame: Frame) -> Commit | None:
            if not (frame.run.is_request and members(frame).size):
                return one_by_one(frame)
            write = SessionWrite(
                pattern(frame),
                members(frame),
                guard=None if self._condition is TRUE else guard(frame),
                values=on_table(values(frame), _require_scalars),
                adds=effect.action == "add",
            )
            return lambda variables: write_for_sessions(frame, write)

        return for_sessions


def _require_scalars(values: Any) -> Any:
    if values.dtype == np.object_ and not {*map(type, values.flat)} <= {float, bool, str}:
        raise PlanAborted
    return values


def _only_offers(effects: list[Effect], mentions: Counter[str]) -> bool:
    """Return whether `LinkBatch` can carry out the effects."""
    offer, *writes = effects
    if offer.action != "addSessionLink" or _mentions_result(offer.guard):
        return False
    link_type, session, source, target = offer.args
    is_fixed = link_type.op == "constant" and session is ME and not source.axes
    if not (is_fixed and target is offer.axis and source.kind is target.kind is Kind.NODE):
        return False
    # Such links always get both cells, so the policy must have no other use for either.
    written = Counter(write.address.name for write in writes if write.address)
    are_only_uses = all(mentions[name] == written[name] for name in _LINK_CELLS)
    return are_only_uses and all(_describes(write, offer) for write in writes)


def _describes(write: Effect, offer: Effect) -> bool:
    """Return whether the write sets the score or the reason of the link that the offer adds."""
    address, value = write.address, write.args[-1]
    if write.action != "write" or not address or address.parts != (offer.result,):
        return False
    fits = _LINK_CELLS.get(address.name) is value.kind
    return fits and write.guard is offer.guard and not _mentions_result(value)


class LinkBatch(Batch):
    """A link for the visitor to each node that passes, with at most a score and a reason."""

    def __init__(self, effects: list[Effect], lower: Lowering) -> None:
        super().__init__(effects, lower)
        cells = {write.address.name: write.args[-1] for write in effects if write.address}
        self._source, self._score = lower(effects[0].args[2]), lower(cells.get("score", ZERO))
        self._reason = self.expression(cells.get("reason", constant("")), effects[-1].at)

    @property
    def terms(self) -> list[Term]:
        return [*super().terms, self._source, self._score]

    def emit(self, emit: Emitter, evaluator: Evaluator) -> Prepare:
        one_by_one, axis = super().emit(emit, evaluator), self.axis
        if not axis or self.has_late_guard:
            return one_by_one
        link_type, source = self.effects[0].args[0].data, emit(self._source)
        chosen, targets = self.positions(emit, axis), emit(axis)
        scores, reasons = emit.full(self._score, axis), self._emit_reasons(emit, evaluator)

        def prepare(frame: Frame) -> Commit | None:
            run, positions = frame.run, chosen(frame)
            if not len(positions):
                return None
            session = run.session
            if not session or link_type not in run.transient_types:
                return one_by_one(frame)
            run.spend(len(positions) // ITEMS_PER_STEP)
            columns = (
                targets(frame).take(positions).tolist(),
                scores(frame).take(positions).tolist(),
                reasons(frame, positions),
            )
            picks = sorted(zip(*columns, strict=True), key=itemgetter(1), reverse=True)
            start = boxed(run, Kind.NODE, source(frame))
            return lambda variables: offers.add_batch(run, link_type, session, start, picks)

        return prepare

    def _emit_reasons(self, emit: Emitter, evaluator: Evaluator) -> Column:
        """Return a closure for the links' reasons, which puts equal ones together only once."""
        reason, names = evaluator.expression(self._reason), s.names_in(self._reason)
        used = {name: term for term, name in self.inputs.items() if name in names}
        inputs = [self.column(emit, term) for term in used.values()]
        # Words that are made of numbers alone are the same in every request.
        calls = {x.function for x in s.walk(self._reason) if isinstance(x, s.Apply)}
        is_cacheable = calls == {"text"} and all(x.kind is Kind.NUMBER for x in used.values())
        # A text needs the run, which is no part of its key, so the cache holds a list to put it in.
        cached: Callable[[tuple[Any, ...]], list[str]] = lru_cache(_REASONS_KEPT)(lambda row: [])

        def reasons(frame: Frame, positions: Any) -> list[Any]:
            columns = [column(frame, positions) for column in inputs]
            rows = list(zip(*columns, strict=True)) if columns else [()] * len(positions)
            texts = {row: cached(row) if is_cacheable else [] for row in rows}
            for row, known in texts.items():
                if not known:
                    text = reason(frame.run, dict(zip(used, row, strict=True)))
                    if type(text) is not str:
                        raise PlanAborted
                    known.append(text)
            return [texts[row][0] for row in rows]

        return reasons
