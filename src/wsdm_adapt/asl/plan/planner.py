"""The evaluator that tries an array plan for each piece of a policy, from the outside in.

A piece and the kinds of its variables go through tracing, lowering and emitting to give a plan.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Generic, NamedTuple, TypeVar, cast

import numpy as np

from wsdm_adapt.asl import syntax as s
from wsdm_adapt.asl.errors import RunError
from wsdm_adapt.asl.evaluator import Action, Evaluator
from wsdm_adapt.asl.expressions import Code
from wsdm_adapt.asl.natives.sets import STATISTICS
from wsdm_adapt.asl.operators import ON_SETS
from wsdm_adapt.asl.plan.emitting import Emitter, batches
from wsdm_adapt.asl.plan.emitting.effects import Commit
from wsdm_adapt.asl.plan.formulas.budget import Unplannable
from wsdm_adapt.asl.plan.formulas.sets import EMPTY
from wsdm_adapt.asl.plan.formulas.terms import FALSE, ME, UNSET, Kind, Term, make, walk
from wsdm_adapt.asl.plan.kernels.frame import (
    CohortSet,
    Frame,
    PlanAborted,
    boxed,
    everyone,
    kind_of,
)
from wsdm_adapt.asl.plan.lowering import Lowering
from wsdm_adapt.asl.plan.tracing.dataflow import Dataflow
from wsdm_adapt.asl.plan.tracing.loops import as_effect
from wsdm_adapt.asl.plan.tracing.recurrences import assignment
from wsdm_adapt.asl.plan.tracing.scope import Scope
from wsdm_adapt.asl.plan.tracing.tracer import Tracer, sift
from wsdm_adapt.asl.program import Program
from wsdm_adapt.asl.run import Run
from wsdm_adapt.asl.values import Set, Value, Variables

# Under this name, which no policy can spell, a plan for an expression leaves its value.
VALUE = "the value"
_ONLY_VALUE = {Kind.ME: ME, Kind.NONE: UNSET, Kind.EMPTY: EMPTY}


_Tree = TypeVar("_Tree", bound=s.Syntax)

# A piece whose variables keep changing kind is left to the evaluator after this many plans.
_MAX_PLANS = 8


class Output(NamedTuple):
    """A variable that the piece leaves for later rules, or an expression's value."""

    is_set: Term
    value: Term


class Plan:
    """A piece of a policy, lowered and compiled to array code."""

    def __init__(self, tracer: Tracer, scope: Scope, outputs: Mapping[str, Term]) -> None:
        lower = Lowering()
        writes = [as_effect(address, cell, address.stored) for address, cell in scope.cells.items()]
        self.batches = list(batches([*scope.effects, *writes], lower, tracer.dataflow.mentions))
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

        emit, evaluator = Emitter(self.roots), Evaluator(tracer.dataflow.program)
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
        """Run the plan, and return whether it finished.

        It aborts on errors too, which the evaluator reports best.
        """
        try:
            run.spend(self.cost)
            commits, values = self._compute(Frame(run, variables, self._slot_count))
        except (PlanAborted, RunError, FloatingPointError):
            return False
        shared: Variables = {}
        try:
            for commit in filter(None, commits):
                commit(shared)
        except PlanAborted:
            raise RunError("its arrays need more memory than a policy may use") from None
        results.update(values)
        return True

    @np.errstate(over="raise", invalid="raise", under="ignore")
    def _compute(self, frame: Frame) -> tuple[list[Commit | None], Variables]:
        """Do all that can be done without changing anything."""
        for check in self._checks:
            check(frame)
        commits = [prepare(frame) for prepare in self._prepares]
        values: Variables = {}
        for name, is_set, kind, value in self._outputs:
            if is_set(frame):
                values[name] = boxed(frame.run, kind, value(frame))
        return commits, values


@contextmanager
def tracing(dataflow: Dataflow, kinds: Mapping[str, Kind]) -> Iterator[tuple[Tracer, Scope]]:
    """Give a tracer and a scope with these variables, within the budget for one plan."""
    with dataflow.budget.for_one_plan():
        inputs = {
            name: _ONLY_VALUE.get(kind) or make("input", kind, data=name)
            for name, kind in kinds.items()
        }
        yield Tracer(dataflow), Scope(inputs)


def plan_rule(dataflow: Dataflow, tree: s.Rule, kinds: Mapping[str, Kind]) -> Plan:
    with tracing(dataflow, kinds) as (tracer, scope):
        tracer.rule(tree, scope)
        return Plan(
            tracer, scope, {name: scope.variable(name) for name in dataflow.live_after(tree)}
        )


def plan_expression(dataflow: Dataflow, tree: s.Expression, kinds: Mapping[str, Kind]) -> Plan:
    with tracing(dataflow, kinds) as (tracer, scope):
        return Plan(tracer, scope, {VALUE: tracer.expression(tree, scope)})


def plan_sifting(dataflow: Dataflow, tree: s.Loop, kinds: Mapping[str, Kind]) -> Plan:
    """Return a plan for the members of a loop for which its body may have an effect."""
    with tracing(dataflow, kinds) as (tracer, scope):
        return Plan(tracer, scope, {VALUE: sift(tracer, tree, scope)})


class Piece(Generic[_Tree]):
    """A rule or an expression, with a plan for each combination of its variables' kinds.

    It is planned when it first runs, since only then are those kinds known.
    """

    def __init__(
        self,
        dataflow: Dataflow,
        tree: _Tree,
        plan: Callable[[Dataflow, _Tree, Mapping[str, Kind]], Plan],
    ) -> None:
        self._dataflow, self._tree, self._plan = dataflow, tree, plan
        self._names = sorted(dataflow.needed(tree))
        self._plans: dict[tuple[Kind, ...], Plan | None] = {}
        # False once it is known to be plain arithmetic, which no plan makes faster.
        self.is_promising = True

    def execute(self, run: Run, variables: Variables, results: Variables) -> bool:
        """Run the plan for these variables, or return False if the evaluator must do it."""
        kinds = tuple([kind_of(run, variables.get(name)) for name in self._names])
        plan = self._plans.get(kinds)
        if plan is None and kinds not in self._plans and len(self._plans) < _MAX_PLANS:
            plan = self._plans[kinds] = self._made_for(kinds)
        return (
            plan is not None and not run.vetoed_additions and plan.execute(run, variables, results)
        )

    def _made_for(self, kinds: tuple[Kind, ...]) -> Plan | None:
        """Return a plan for variables of these kinds, or None if there is none worth running."""
        try:
            plan = self._plan(
                self._dataflow, self._tree, dict(zip(self._names, kinds, strict=True))
            )
        except Unplannable:
            return None
        if isinstance(self._tree, s.Binary) and plan.outputs[VALUE].value.kind is Kind.NUMBER:
            self.is_promising = plan.uses_arrays
        return plan if plan.uses_arrays or isinstance(self._tree, s.Loop) else None


class Planner(Evaluator):
    """An evaluator that runs array plans where it can.

    Where there is no plan, or a plan aborts, the plain evaluator does one level and tries again.
    """

    def __init__(self, program: Program) -> None:
        super().__init__(program)
        self.dataflow = Dataflow(program)

    def body(self, tree: s.Rule) -> Action:
        self.dataflow.note_body(tree)
        return super().body(tree)

    def script(self, name: str) -> Action:
        self.dataflow.note_body(self.program.scripts[name].body)
        return super().script(name)

    def rule(self, tree: s.Rule) -> Action:
        fallback = super().rule(tree)
        if not is_worth_planning(self.dataflow, tree):
            return fallback
        execute = Piece(self.dataflow, tree, plan_rule).execute
        return lambda run, variables: execute(run, variables, variables) or fallback(run, variables)

    def members(self, tree: s.Loop) -> Callable[[Run, Variables], Iterable[Value]]:
        """Compile the set that a loop walks, without the members for which it does nothing."""
        fallback, piece = super().members(tree), Piece(self.dataflow, tree, plan_sifting)
        if tree in self.program.analysis.rerun_loops:
            return fallback

        def members(run: Run, variables: Variables) -> Iterable[Value]:
            results: Variables = {}
            if piece.execute(run, variables, results):
                return cast(Set, results[VALUE]).members
            return fallback(run, variables)

        return members

    def expression(self, tree: s.Expression) -> Code:
        if isinstance(tree, s.Name) and tree.name == "Sessions":
            return lambda run, variables: run.memo.setdefault(CohortSet, CohortSet(everyone(run)))
        fallback = super().expression(tree)
        if not is_worth_planning(self.dataflow, tree):
            return fallback
        piece = Piece(self.dataflow, tree, plan_expression)

        def expression(run: Run, variables: Variables) -> Value:
            results: Variables = {}
            if piece.is_promising and piece.execute(run, variables, results):
                return results[VALUE]
            return fallback(run, variables)

        return expression


def is_worth_planning(dataflow: Dataflow, tree: s.Syntax) -> bool:
    match tree:
        case s.RuleBlock() | s.Branch() | s.Loop() | s.Call():
            footprint = dataflow.footprint(tree)
            return footprint.iterates and not footprint.registers
        case s.Binary():
            return tree.operator in ON_SETS
        case s.Apply():
            ends_pipeline = (
                tree.function in ("length", "subset") and dataflow.footprint(tree).iterates
            )
            return ends_pipeline or tree.function in STATISTICS
    return isinstance(tree, s.Step)
