"""Effects that need no rule for each member: scratch cells for all sessions, and session links."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from typing import Any

import numpy as np

from wsdm_adapt.asl import offers
from wsdm_adapt.asl import syntax as s
from wsdm_adapt.asl.evaluator import Evaluator
from wsdm_adapt.asl.plan.emitting.effects import Batch, Commit, Prepare
from wsdm_adapt.asl.plan.emitting.emitter import Emitter, along
from wsdm_adapt.asl.plan.emitting.history import pattern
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
from wsdm_adapt.asl.plan.kernels.cells import write_for_nodes, write_for_sessions
from wsdm_adapt.asl.plan.kernels.coded import on_table
from wsdm_adapt.asl.plan.kernels.frame import Frame, GiveUp, boxed
from wsdm_adapt.asl.plan.lowering import Lowering
from wsdm_adapt.asl.plan.tracing.scope import Effect
from wsdm_adapt.asl.run import ITEMS_PER_STEP


def batches(effects: list[Effect], lower: Lowering, mentions: Counter[str]) -> Iterator[Batch]:
    for (axis, _), group in groupby(effects, lambda x: (x.axis, x.axis is None and x.guard)):
        together = list(group)
        if axis and all(map(_fills_column, together)):
            yield from (ColumnBatch([effect], lower) for effect in together)
        elif axis and _only_offers(together, mentions):
            yield LinkBatch(together, lower)
        else:
            yield Batch(together, lower)


def _mentions_result(*terms: Term) -> bool:
    return any(term.op == "result" for term in walk(*terms))


def _fills_column(effect: Effect) -> bool:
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
        one_by_one, axis, effect = super().emit(emit, evaluator), self.axis, self.effects[0]
        assert axis and effect.address
        keys = pattern(emit, effect.address.name, tuple(self._parts), axis)
        values, guard = emit.array(self._value, (axis,)), emit.array(self._condition, (axis,))
        cohort, is_total, adds = emit(axis.args[0]), self._condition is TRUE, effect.action == "add"

        chosen, numbers = self.positions(emit, axis), along(emit, self._value, axis)

        def for_nodes(frame: Frame) -> Commit | None:
            positions = chosen(frame)
            if not (frame.run.is_request and len(positions)) or self.has_late_guard:
                return one_by_one(frame)
            cells, nodes = keys(frame), cohort(frame).take(positions)
            what = numbers(frame).take(positions)
            return lambda variables: write_for_nodes(frame.run, cells, nodes, what)

        def for_sessions(frame: Frame) -> Commit | None:
            if not (frame.run.is_request and (sessions := cohort(frame)).size):
                return one_by_one(frame)
            cells, where = keys(frame), is_total or guard(frame)
            what = on_table(values(frame), _require_scalars)
            return lambda variables: write_for_sessions(
                frame, cells, sessions, where, what, adds=adds
            )

        return for_nodes if axis.kind is Kind.NODE else for_sessions


def _require_scalars(values: Any) -> Any:
    if values.dtype == np.object_ and not {*map(type, values.flat)} <= {float, bool, str}:
        raise GiveUp
    return values


def _only_offers(effects: list[Effect], mentions: Counter[str]) -> bool:
    """Whether they add one link to each member for the visitor, with at most a score and reason."""
    offer, *writes = effects
    # Such links always get both cells, so the policy must have no other use for either.
    written = [write.address.name for write in writes if write.address]
    if offer.action != "addSessionLink" or any(
        mentions[name] != written.count(name) for name in ("score", "reason")
    ):
        return False
    kind, session, source, target = offer.args
    is_fixed = kind.op == "constant" and session is ME and not source.axes
    if not (is_fixed and target is offer.axis and source.kind is target.kind is Kind.NODE):
        return False
    return not _mentions_result(offer.guard) and all(
        write.action == "write"
        and write.guard is offer.guard
        and write.address
        and write.address.parts == (offer.result,)
        and (write.address.name, write.args[-1].kind)
        in (("score", Kind.NUMBER), ("reason", Kind.OTHER))
        and not _mentions_result(write.args[-1])
        for write in writes
    )


class LinkBatch(Batch):
    def __init__(self, effects: list[Effect], lower: Lowering) -> None:
        super().__init__(effects, lower)
        cells = {write.address.name: write.args[-1] for write in effects if write.address}
        self._source, self._score = lower(effects[0].args[2]), lower(cells.get("score", ZERO))
        self._reason = self.expression(cells.get("reason", constant("")), effects[-1].at)

    @property
    def terms(self) -> list[Term]:
        return [*super().terms, self._source, self._score]

    def emit(self, emit: Emitter, evaluator: Evaluator) -> Prepare:
        one_by_one, axis, kind = (
            super().emit(emit, evaluator),
            self.axis,
            self.effects[0].args[0].data,
        )
        if not axis or self.has_late_guard:
            return one_by_one
        chosen, source, targets = self.positions(emit, axis), emit(self._source), emit(axis)
        scores, reason = along(emit, self._score, axis), evaluator.expression(self._reason)
        names = s.names_in(self._reason)
        inputs = {k: self.column(emit, term) for term, k in self.values.items() if k in names}

        def reasons(frame: Frame, positions: Any) -> list[Any]:
            columns = [column(frame, positions) for column in inputs.values()]
            rows = list(zip(*columns, strict=True)) if columns else [()] * len(positions)
            texts = {x: reason(frame.run, dict(zip(inputs, x, strict=True))) for x in set(rows)}
            if any(type(text) is not str for text in texts.values()):
                raise GiveUp
            return [texts[row] for row in rows]

        def prepare(frame: Frame) -> Commit | None:
            run, positions = frame.run, chosen(frame)
            if not len(positions):
                return None
            if not run.session or kind not in run.passing_types:
                return one_by_one(frame)
            run.spend(len(positions) // ITEMS_PER_STEP)
            found = scores(frame).take(positions)
            columns = (
                targets(frame).take(positions).tolist(),
                found.tolist(),
                reasons(frame, positions),
            )
            picks = sorted(zip(*columns, strict=True), key=lambda pick: -pick[1])
            start, session = boxed(run, Kind.NODE, source(frame)), run.session
            return lambda variables: offers.add_batch(run, kind, session, start, picks)

        return prepare
