"""Says how a policy will run, by taking the planner's way through it without running anything."""

from contextlib import suppress
from typing import NamedTuple

from wsdm_adapt.asl import syntax as s
from wsdm_adapt.asl.plan import wording
from wsdm_adapt.asl.plan.formulas.budget import Unplannable
from wsdm_adapt.asl.plan.formulas.terms import MEMBER_OF, Kind
from wsdm_adapt.asl.plan.planner import (
    Plan,
    is_worth_planning,
    plan_expression,
    plan_rule,
    plan_sifting,
    tracing,
)
from wsdm_adapt.asl.plan.tracing.dataflow import Dataflow
from wsdm_adapt.asl.program import Program

PLANNED = "array plan"
SIFTED = "sifted"
ONE_BY_ONE = "one by one"
ONE_MONITOR = "one monitor for all nodes"

_Kinds = dict[str, Kind]
_NATIVE_SETS = ("Nodes", "Sessions", "Links", "Pages", "Connections", "Chunks")
_RESULTS = {"recommended": Kind.NODES, "score": Kind.NUMBER, "addNode": Kind.NODE}


class Explanation(NamedTuple):
    """How one piece of a policy will run, and why."""

    at: s.Position
    piece: str
    how: str
    steps: tuple[str, ...] = ()
    cost: int = 0  # In array operations, which count against the step limit.
    reason: str = ""
    is_slow: bool = False


def explain(program: Program) -> list[Explanation]:
    """Return how each loop and pipeline of the policy will run, in source order."""
    walker = _Explainer(program)
    for clause in program.tree.clauses:
        if isinstance(clause, s.TriggerClause) and isinstance(clause.cause, s.Expression):
            walker.expression(clause.cause, {})
        walker.body(clause.body, {})
    return sorted(dict.fromkeys(walker.explanations), key=lambda each: each.at)


class _Explainer:
    """Follows the kinds of the variables through a policy, which the planner sees only in a run."""

    def __init__(self, program: Program) -> None:
        self.explanations: list[Explanation] = []
        self._program = program
        self._dataflow = Dataflow(program)
        self._walked: set[object] = set()
        # Variables of any script that were last given a set that grows with the site.
        self._large: set[str] = set()

    def body(self, tree: s.Rule, kinds: _Kinds) -> None:
        if (key := (tree, *kinds.items())) not in self._walked:
            self._walked.add(key)
            self._dataflow.note_body(tree)
            self._rule(tree, kinds)

    def _rule(self, tree: s.Rule, kinds: _Kinds) -> None:
        refusal = None
        if is_worth_planning(self._dataflow, tree):
            try:
                plan = plan_rule(self._dataflow, tree, self._inputs(tree, kinds))
            except Unplannable as why:
                refusal = why
            else:
                self._report(tree, PLANNED, plan)
                for name, output in plan.outputs.items():
                    kinds[name] = output.value.kind
                    if wording.is_large(output.value):
                        self._large.add(name)
                return
        match tree:
            case s.Loop():
                self._loop(tree, kinds, refusal)
            case s.Monitor():
                self._monitor(tree, kinds)
            case s.Call():
                script = self._program.scripts[tree.script]
                given = zip(script.parameters, tree.arguments, strict=True)
                self.body(script.body, {name: self._bind(name, x, kinds) for name, x in given})
            case s.Assign():
                kinds[tree.name] = self._bind(tree.name, tree.value, kinds)
            case _:
                self._children(tree, kinds)
                if isinstance(tree, s.Operation) and tree.result:
                    kinds[tree.result] = _RESULTS.get(tree.name, Kind.OTHER)

    def _children(self, tree: s.Syntax, kinds: _Kinds) -> None:
        for child in s.children(tree):
            if isinstance(child, s.Rule):
                self._rule(child, kinds)
            elif isinstance(child, s.Expression):
                self.expression(child, kinds)

    def _bind(self, name: str, value: s.Expression, kinds: _Kinds) -> Kind:
        """Explain a value that is given to a variable, and return its kind."""
        self.expression(value, kinds)
        self._large = self._large | {name} if self._is_large(value) else self._large - {name}
        return self._kind(value, kinds)

    def _monitor(self, tree: s.Monitor, kinds: _Kinds) -> None:
        copied: _Kinds = {k: Kind.SESSION if kind is Kind.ME else kind for k, kind in kinds.items()}
        if name := self._program.wildcards.get(tree):
            copied[name] = Kind.NODE if tree.event == "load" else Kind.OTHER
        body = s.Branch(tree.at, tree.condition, tree.body) if tree.condition else tree.body
        self.body(body, copied)

    def _loop(self, tree: s.Loop, kinds: _Kinds, refusal: Unplannable | None) -> None:
        try:
            sieve = plan_sifting(self._dataflow, tree, self._inputs(tree, kinds))
        except Unplannable:
            sieve = None
        if refusal and sieve:
            self._report(tree, SIFTED, sieve, _reason(refusal, tree))
        elif refusal:
            self._refused(tree, refusal)
        elif any(x in self._program.analysis.as_wildcard for x in self._reached(tree)):
            self._note(tree, ONE_MONITOR)
        else:
            self._note(tree, ONE_BY_ONE, "it registers monitors")
        if not sieve:
            self.expression(tree.source, kinds)
        hidden = kinds.get(tree.variable, Kind.NONE)
        kinds[tree.variable] = self._member(tree, kinds)
        self._rule(tree.body, kinds)
        kinds[tree.variable] = hidden

    def _reached(self, tree: s.Syntax) -> list[s.Syntax]:
        """Return all that is in the tree, or in a script that it calls."""
        found, scripts = list(s.walk(tree)), set()
        for each in found:
            if isinstance(each, s.Call) and each.script not in scripts:
                scripts.add(each.script)
                found += s.walk(self._program.scripts[each.script].body)
        return found

    def expression(self, tree: s.Expression, kinds: _Kinds) -> None:
        if not self._dataflow.footprint(tree).iterates:
            return
        if not is_worth_planning(self._dataflow, tree):
            self._children(tree, kinds)
            return
        try:
            plan = plan_expression(self._dataflow, tree, self._inputs(tree, kinds))
            self._report(tree, PLANNED, plan)
        except Unplannable as refusal:
            if isinstance(tree, s.Step):
                self._refused(tree, refusal)
                self.expression(tree.source, kinds)
                self.expression(tree.body, kinds | {tree.variable: self._member(tree, kinds)})
            else:
                self._children(tree, kinds)

    def _member(self, tree: s.Loop | s.Step, kinds: _Kinds) -> Kind:
        return MEMBER_OF.get(self._kind(tree.source, kinds), Kind.OTHER)

    def _inputs(self, tree: s.Syntax, kinds: _Kinds) -> _Kinds:
        return {name: kinds.get(name, Kind.NONE) for name in self._dataflow.needed(tree)}

    def _kind(self, tree: s.Expression, kinds: _Kinds) -> Kind:
        """Return the expression's kind as tracing finds it, or else a guess."""
        with suppress(Unplannable), tracing(self._dataflow, self._inputs(tree, kinds)) as start:
            tracer, scope = start
            return tracer.expression(tree, scope).kind
        match tree:
            case s.Step(kind="MAP"):
                return Kind.OTHERS
            case (
                s.Step(source=first)
                | s.Binary(left=first)
                | s.Apply(function="subset", arguments=(first, *_))
            ):
                return self._kind(first, kinds)
        return _RESULTS.get(tree.function, Kind.OTHER) if isinstance(tree, s.Apply) else Kind.OTHER

    def _is_large(self, tree: s.Expression) -> bool:
        """Return whether the expression is a set that grows with the site or its history."""
        match tree:
            case s.Name():
                return tree.name in _NATIVE_SETS or tree.name in self._large
            case s.Step():
                return self._is_large(tree.source)
            case s.Binary():
                return self._is_large(tree.left) or self._is_large(tree.right)
        return isinstance(tree, s.Apply) and tree.function == "nodesInAudienceTrack"

    def _note(self, tree: s.Syntax, how: str, reason: str = "", *, is_slow: bool = False) -> None:
        self.explanations.append(
            Explanation(tree.at, _piece(tree), how, reason=reason, is_slow=is_slow)
        )

    def _refused(self, tree: s.Loop | s.Step, refusal: Unplannable) -> None:
        self._note(tree, ONE_BY_ONE, _reason(refusal, tree), is_slow=self._is_large(tree.source))

    def _report(self, tree: s.Syntax, how: str, plan: Plan, reason: str = "") -> None:
        """Record a piece's plan, and each part of it that will be slow."""
        steps = wording.steps(plan)
        self.explanations.append(Explanation(tree.at, _piece(tree), how, steps, plan.cost, reason))
        causes: dict[s.Syntax, str] = {}
        for origin, cause in wording.slow_spots(plan):
            causes.setdefault(origin or tree, cause)
        for place, cause in causes.items():
            self._note(place, ONE_BY_ONE, cause, is_slow=True)


def _reason(refusal: Unplannable, tree: s.Syntax) -> str:
    if refusal.at and refusal.at.line != tree.at.line:
        return f"{refusal.reason} (line {refusal.at.line})"
    return refusal.reason


def _piece(tree: s.Syntax) -> str:
    """Return the short name by which a piece is listed."""
    match tree:
        case s.Loop():
            return f"forEach {tree.variable}"
        case s.Step():
            return f"{tree.kind} ON {tree.variable}" if wording.is_spelled(tree) else "ALL"
        case s.Call():
            return f"call {tree.script}"
        case s.Apply():
            return f"{tree.function}(...)"
    return {s.RuleBlock: "begin ... end", s.Branch: "if"}.get(type(tree), "expression")
