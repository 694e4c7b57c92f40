"""The evaluator that tries an array plan for each piece of a policy, from the outside in."""

from collections.abc import Callable, Iterable, Mapping
from typing import Generic, TypeVar, cast

from wsdm_adapt.asl import syntax as s
from wsdm_adapt.asl.evaluator import Action, Evaluator
from wsdm_adapt.asl.expressions import Code
from wsdm_adapt.asl.natives.sets import STATISTICS
from wsdm_adapt.asl.operators import ON_SETS
from wsdm_adapt.asl.plan.formulas.effort import Unplannable
from wsdm_adapt.asl.plan.formulas.terms import Kind
from wsdm_adapt.asl.plan.kernels.boxing import CohortSet, everyone, kind_of
from wsdm_adapt.asl.plan.plans import VALUE, Plan, plan_expression, plan_rule, plan_sifting
from wsdm_adapt.asl.plan.tracing.usage import Usage
from wsdm_adapt.asl.program import Program
from wsdm_adapt.asl.run import Run
from wsdm_adapt.asl.values import Set, Value, Variables

_Tree = TypeVar("_Tree", bound=s.Syntax)

# A piece whose variables keep changing kind is left to the evaluator after this many plans.
_MAX_PLANS = 8


class Piece(Generic[_Tree]):
    """A rule or an expression, with a plan for each combination of its variables' kinds.

    It is planned when it first runs, since only then are those kinds known.
    """

    def __init__(
        self, usage: Usage, tree: _Tree, plan: Callable[[Usage, _Tree, Mapping[str, Kind]], Plan]
    ) -> None:
        self._usage, self._tree, self._plan = usage, tree, plan
        self._names = sorted(usage.needed(tree))
        self._plans: dict[tuple[Kind, ...], Plan | None] = {}
        # False once it is known to be plain arithmetic, which no plan makes faster.
        self.is_promising = True

    def execute(self, run: Run, variables: Variables, results: Variables) -> bool:
        """False if the evaluator must do it instead."""
        kinds = tuple([kind_of(run, variables.get(name)) for name in self._names])
        plan = self._plans.get(kinds)
        if plan is None and kinds not in self._plans and len(self._plans) < _MAX_PLANS:
            plan = self._plans[kinds] = self._made_for(kinds)
        return plan is not None and not run.phantoms and plan.execute(run, variables, results)

    def _made_for(self, kinds: tuple[Kind, ...]) -> Plan | None:
        try:
            plan = self._plan(self._usage, self._tree, dict(zip(self._names, kinds, strict=True)))
        except Unplannable:
            return None
        if isinstance(self._tree, s.Binary) and plan.outputs[VALUE].value.kind is Kind.NUMBER:
            self.is_promising = plan.uses_arrays
        return plan if plan.uses_arrays or isinstance(self._tree, s.Loop) else None


class Planner(Evaluator):
    """Where there is no plan, or a plan gives up, the evaluator does one level and tries again."""

    def __init__(self, program: Program) -> None:
        super().__init__(program)
        self.usage = Usage(program)

    def body(self, tree: s.Rule) -> Action:
        self.usage.note_body(tree)
        return super().body(tree)

    def script(self, name: str) -> Action:
        self.usage.note_body(self.program.scripts[name].body)
        return super().script(name)

    def rule(self, tree: s.Rule) -> Action:
        plainly = super().rule(tree)
        if not is_worth_planning(self.usage, tree):
            return plainly
        execute = Piece(self.usage, tree, plan_rule).execute
        return lambda run, variables: execute(run, variables, variables) or plainly(run, variables)

    def members(self, tree: s.Loop) -> Callable[[Run, Variables], Iterable[Value]]:
        """A loop that has no plan still need not walk the members for which it does nothing."""
        plainly, piece = super().members(tree), Piece(self.usage, tree, plan_sifting)
        if tree in self.program.findings.covering:
            return plainly

        def members(run: Run, variables: Variables) -> Iterable[Value]:
            results: Variables = {}
            if piece.execute(run, variables, results):
                return cast(Set, results[VALUE]).members
            return plainly(run, variables)

        return members

    def expression(self, tree: s.Expression) -> Code:
        if isinstance(tree, s.Name) and tree.name == "Sessions":
            return lambda run, variables: run.memo.setdefault(CohortSet, CohortSet(everyone(run)))
        plainly = super().expression(tree)
        if not is_worth_planning(self.usage, tree):
            return plainly
        piece = Piece(self.usage, tree, plan_expression)

        def expression(run: Run, variables: Variables) -> Value:
            results: Variables = {}
            if piece.is_promising and piece.execute(run, variables, results):
                return results[VALUE]
            return plainly(run, variables)

        return expression


def is_worth_planning(usage: Usage, tree: s.Syntax) -> bool:
    match tree:
        case s.Block() | s.Branch() | s.Loop() | s.Call():
            footprint = usage.footprint(tree)
            return footprint.iterates and not footprint.registers
        case s.Binary():
            return tree.operator in ON_SETS
        case s.Apply():
            ends_pipeline = tree.function in ("length", "subset") and usage.footprint(tree).iterates
            return ends_pipeline or tree.function in STATISTICS
    return isinstance(tree, s.Step)
