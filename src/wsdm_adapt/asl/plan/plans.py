"""Puts the stages together: a piece of a policy and the kinds of its variables give a plan."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from wsdm_adapt.asl import syntax as s
from wsdm_adapt.asl.errors import RunError
from wsdm_adapt.asl.evaluator import Evaluator
from wsdm_adapt.asl.plan.emitting import Emitter, batches
from wsdm_adapt.asl.plan.emitting.effects import Commit
from wsdm_adapt.asl.plan.formulas.effort import Unplannable
from wsdm_adapt.asl.plan.formulas.sets import EMPTY
from wsdm_adapt.asl.plan.formulas.terms import FALSE, ME, UNSET, Kind, Term, make, walk
from wsdm_adapt.asl.plan.kernels.boxing import boxed
from wsdm_adapt.asl.plan.kernels.frame import Frame, GiveUp
from wsdm_adapt.asl.plan.lowering import Lowering
from wsdm_adapt.asl.plan.tracing.loops import as_effect
from wsdm_adapt.asl.plan.tracing.recurrences import assignment
from wsdm_adapt.asl.plan.tracing.scope import Scope
from wsdm_adapt.asl.plan.tracing.sifting import sift
from wsdm_adapt.asl.plan.tracing.tracer import Tracer
from wsdm_adapt.asl.plan.tracing.usage import Usage
from wsdm_adapt.asl.run import Run
from wsdm_adapt.asl.values import Variables

# Under this name, which no policy can spell, a plan for an expression leaves its value.
VALUE = "the value"
_ONLY_VALUE = {Kind.ME: ME, Kind.NONE: UNSET, Kind.EMPTY: EMPTY}


class Output(NamedTuple):
    """A variable that the piece leaves for later rules, or an expression's value."""

    is_set: Term
    value: Term


class Plan:
    def __init__(self, tracer: Tracer, scope: Scope, outputs: Mapping[str, Term]) -> None:
        lower = Lowering()
        writes = [as_effect(address, cell, address.stored) for address, cell in scope.cells.items()]
        self.batches = list(batches([*scope.effects, *writes], lower, tracer.usage.mentions))
        checks = list(dict.fromkeys(map(lower, tracer.checks)))
        self.outputs = {
            name: Output(*map(lower, assignment(value, UNSET))) for name, value in outputs.items()
        }
        self.roots = [
            *checks,
            *(term for output in self.outputs.values() for term in output),
            *(term for batch in self.batches for term in batch.terms),
        ]
        if any(hole.op == "hole" for term in self.roots for hole in term.holes):
            raise Unplannable("it leaves a value that depends on a loop's last round")
        self.uses_arrays = any(term.op in ("axis", "narrow") for term in walk(*self.roots))

        emit, evaluator = Emitter(self.roots), Evaluator(tracer.usage.program)
        self._checks = [emit(term) for term in checks]
        self._prepares = [batch.emit(emit, evaluator) for batch in self.batches]
        self._outputs = [
            (name, emit(is_set), value.kind, emit(value))
            for name, (is_set, value) in self.outputs.items()
            if is_set is not FALSE
        ]
        self._slot_count = len(emit.slots)
        # What one execution costs of the step limit, before any charge for large arrays.
        self.cost = 1 + emit.array_operations

    def execute(self, run: Run, variables: Variables, results: Variables) -> bool:
        """False if it had to give up. That includes errors, which the evaluator reports best."""
        try:
            run.spend(self.cost)
            commits, values = self._compute(Frame(run, variables, self._slot_count))
        except (GiveUp, RunError, FloatingPointError):
            return False
        shared: Variables = {}
        try:
            for commit in filter(None, commits):
                commit(shared)
        except GiveUp:
            raise RunError("its arrays need more memory than a policy may use") from None
        results.update(values)
        return True

    @np.errstate(over="raise", invalid="raise", under="ignore")
    def _compute(self, frame: Frame) -> tuple[list[Commit | None], Variables]:
        """All that can be done without changing anything."""
        for check in self._checks:
            check(frame)
        commits = [prepare(frame) for prepare in self._prepares]
        values: Variables = {}
        for name, is_set, kind, value in self._outputs:
            if is_set(frame):
                values[name] = boxed(frame.run, kind, value(frame))
        return commits, values


@contextmanager
def tracing(usage: Usage, kinds: Mapping[str, Kind]) -> Iterator[tuple[Tracer, Scope]]:
    with usage.effort.for_one_plan():
        inputs = {
            name: _ONLY_VALUE.get(kind) or make("input", kind, data=name)
            for name, kind in kinds.items()
        }
        yield Tracer(usage), Scope(inputs)


def plan_rule(usage: Usage, tree: s.Rule, kinds: Mapping[str, Kind]) -> Plan:
    with tracing(usage, kinds) as (tracer, scope):
        tracer.rule(tree, scope)
        return Plan(tracer, scope, {name: scope.variable(name) for name in usage.live_after(tree)})


def plan_expression(usage: Usage, tree: s.Expression, kinds: Mapping[str, Kind]) -> Plan:
    with tracing(usage, kinds) as (tracer, scope):
        return Plan(tracer, scope, {VALUE: tracer.expression(tree, scope)})


def plan_sifting(usage: Usage, tree: s.Loop, kinds: Mapping[str, Kind]) -> Plan:
    with tracing(usage, kinds) as (tracer, scope):
        return Plan(tracer, scope, {VALUE: sift(tracer, tree, scope)})
