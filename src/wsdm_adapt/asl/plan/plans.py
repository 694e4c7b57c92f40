"""Puts the stages together: a piece of a policy and the kinds of its variables give a plan."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from wsdm_adapt.asl import syntax as s
from wsdm_adapt.asl.errors import RunError
from wsdm_adapt.asl.evaluator import Evaluator
from wsdm_adapt.asl.plan.emitting import Emitter, batches
from wsdm_adapt.asl.plan.formulas.effort import Unplannable
from wsdm_adapt.asl.plan.formulas.sets import EMPTY
from wsdm_adapt.asl.plan.formulas.terms import FALSE, ME, UNSET, Kind, Term, make, walk
from wsdm_adapt.asl.plan.kernels.frame import Frame, GiveUp, boxed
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


class Plan:
    def __init__(self, tracer: Tracer, scope: Scope, outputs: Mapping[str, Term]) -> None:
        lower = Lowering()
        writes = [as_effect(at, cell, at.stored) for at, cell in scope.cells.items()]
        self.batches = list(batches([*scope.effects, *writes], lower, tracer.usage.mentions))
        self.checks = list(dict.fromkeys(map(lower, tracer.checks)))
        self.outputs = {k: tuple(map(lower, assignment(v, UNSET))) for k, v in outputs.items()}
        self.terms = [term for pair in self.outputs.values() for term in pair]
        self.terms += [term for batch in self.batches for term in batch.terms]
        roots = [*self.checks, *self.terms]
        if any(hole.op == "hole" for term in roots for hole in term.holes):
            raise Unplannable("it leaves a value that depends on a loop's last round")

        emit = Emitter(roots)
        evaluator = Evaluator(tracer.usage.program)
        self._checks = [emit(term) for term in self.checks]
        self._prepares = [batch.emit(emit, evaluator) for batch in self.batches]
        self._outputs = [
            (name, emit(is_set), value.kind, emit(value))
            for name, (is_set, value) in self.outputs.items()
            if is_set is not FALSE
        ]
        self._slots, self.steps = len(emit.slots), 1 + emit.array_operations
        self.roots = roots
        self.uses_arrays = any(x.op == "axis" or x.op == "narrow" for x in walk(*roots))

    def execute(self, run: Run, variables: Variables, results: Variables) -> bool:
        """False if it had to give up. That includes errors, which the evaluator reports best."""
        frame = Frame(run, variables, self._slots)
        try:
            run.spend(self.steps)
            with np.errstate(over="raise", invalid="raise", under="ignore"):
                for check in self._checks:
                    check(frame)
                commits = [prepare(frame) for prepare in self._prepares]
                values: list[tuple[str, Any]] = [
                    (name, boxed(run, kind, value(frame)))
                    for name, is_set, kind, value in self._outputs
                    if is_set(frame)
                ]
        except (GiveUp, RunError, FloatingPointError):
            return False
        shared: Variables = {}
        try:
            for commit in commits:
                if commit:
                    commit(shared)
        except GiveUp:
            raise RunError("its arrays need more memory than a policy may use") from None
        results.update(values)
        return True


@contextmanager
def tracing(usage: Usage, kinds: Mapping[str, Kind]) -> Iterator[tuple[Tracer, Scope]]:
    with usage.effort.for_one_plan():
        fixed = {Kind.ME: ME, Kind.NONE: UNSET, Kind.EMPTY: EMPTY}
        inputs = {k: fixed.get(kind) or make("input", kind, data=k) for k, kind in kinds.items()}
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
