"""Runs rules on terms instead of values, which leaves formulas and a list of effects.

For a loop that has no plan, `sift` finds the members for which a round may do anything at all. The
evaluator then runs the loop over those alone.
"""

from wsdm_adapt.asl import syntax as s
from wsdm_adapt.asl.natives import OPERATIONS
from wsdm_adapt.asl.plan.formulas import algebra as a
from wsdm_adapt.asl.plan.formulas import sets
from wsdm_adapt.asl.plan.formulas.budget import Unplannable, planning
from wsdm_adapt.asl.plan.formulas.terms import (
    FALSE,
    TRUE,
    UNSET,
    ZERO,
    Kind,
    Term,
    make,
    new_hole,
    new_label,
    unknown,
    walk,
)
from wsdm_adapt.asl.plan.tracing import loops
from wsdm_adapt.asl.plan.tracing.dataflow import Names
from wsdm_adapt.asl.plan.tracing.expressions import ExpressionTracer, check_types
from wsdm_adapt.asl.plan.tracing.recurrences import Recurrence
from wsdm_adapt.asl.plan.tracing.scope import CellAddress, Effect, PendingWrite, Round, Scope

# These change nothing that a plan reads, so they can all be done at its end.
PLANNED_OPERATIONS = frozenset(
    {"addSessionLink", "deleteSessionLink", "clearSessionLinks", "alert", "reject"}
)


_LINK_CHANGES = {"addLink", "deleteLink"}


class Tracer(ExpressionTracer):
    """Traces rules, leaving their variables, cells and effects in a scope."""

    def rule(self, tree: s.Rule, scope: Scope) -> None:
        with planning(tree.at):
            self._rule(tree, scope)

    def _rule(self, tree: s.Rule, scope: Scope) -> None:
        match tree:
            case s.RuleBlock():
                for rule in tree.rules:
                    self.rule(rule, scope)
            case s.Branch():
                self._branch(self.condition(tree.condition, scope), tree.body, scope)
            case s.Assign():
                value = scope.variables[tree.name] = self.expression(tree.value, scope)
                if value.kind is Kind.NUMBER or value.op == "read":
                    self.check(value, scope)
            case s.Call():
                caller, scope.variables = scope.variables, self.arguments(tree, scope)
                self.rule(self.dataflow.program.scripts[tree.script].body, scope)
                scope.variables = caller
            case s.Loop():
                self._loop(tree, scope)
            case s.Write():
                self._write(tree, scope)
            case s.Declare():
                self._declare(tree, scope)
            case s.Operation():
                self._operation(tree, scope)
            case s.Monitor():
                raise Unplannable("it registers a monitor")

    def arguments(self, tree: s.Call, scope: Scope) -> dict[str, Term]:
        names = self.dataflow.program.scripts[tree.script].parameters
        return {k: self.expression(v, scope) for k, v in zip(names, tree.arguments, strict=True)}

    def _branch(self, condition: Term, body: s.Rule, scope: Scope) -> None:
        if condition is not FALSE:
            inner = scope.inside(condition)
            self.rule(body, inner)
            scope.merge(condition, inner)

    def _loop(self, tree: s.Loop, scope: Scope) -> None:
        hidden = scope.variables.get(tree.variable, UNSET)
        for part in sets.parts(self.expression(tree.source, scope), tree):
            if part.axis is None:
                scope.variables[tree.variable] = part.value
                self._branch(part.guard, tree.body, scope)
            else:
                self._rounds(tree, part, scope)
        scope.variables[tree.variable] = hidden

    def _rounds(self, tree: s.Loop, part: sets.Part, scope: Scope) -> None:
        """Trace one round, with a hole for each variable that it assigns, and close the loop."""
        names = sorted(self.dataflow.assigned(tree.body))
        initial = {name: scope.variable(name) for name in names}
        # A variable's kind may widen in the loop, as when `{}` gains a node. Then trace it again.
        for _ in range(3):
            holes = {name: new_hole(initial[name].kind, name) for name in names}
            inner = Scope(
                scope.variables | holes | {tree.variable: part.value},
                scope.path,
                changed_links=scope.changed_links or self._changes_links(tree),
                round=Round(scope, self.dataflow.footprint(tree.body).cells),
            )
            self._branch(part.guard, tree.body, inner)
            updates = {name: inner.variables[name] for name in names}
            wider = {name: _widened(initial[name], updates[name]) for name in names}
            if all(wider[name].kind is initial[name].kind for name in names):
                break
            initial = wider
        else:
            raise Unplannable("a variable keeps changing its type")
        recurrences = {holes[name]: Recurrence(initial[name], updates[name]) for name in names}
        finals = loops.close(part, scope, inner, recurrences)
        for name in names:
            value = scope.variables[name] = finals[holes[name]]
            if value.kind is Kind.NUMBER and initial[name] is not UNSET and _can_overflow(value):
                self.check(value, scope)

    def _changes_links(self, tree: s.Rule) -> bool:
        return bool(self.dataflow.footprint(tree).operations - {"alert", "reject"})

    def _cell_value(self, tree: s.Expression, scope: Scope) -> Term:
        value = self.expression(tree, scope)
        if value.kind not in (Kind.NUMBER, Kind.BOOLEAN, Kind.OTHER):
            raise Unplannable(f"it puts {value.kind.value} in a cell")
        return value

    def _write(self, tree: s.Write, scope: Scope) -> None:
        if tree in self.dataflow.program.counting:
            return
        address, increment = self.address(tree.cell, scope), s.increment_of(tree)
        if increment:
            old = a.demand(scope.current(scope.cell(address)), Kind.NUMBER)
            value = a.add(old, self.number(increment, scope))
        else:
            value = self._cell_value(tree.value, scope)
        ways = frozenset({"add" if increment else "write"})
        loops.assign(scope, address, PendingWrite(value, TRUE, ways, tree.at))

    def _declare(self, tree: s.Declare, scope: Scope) -> None:
        owner = self.address(s.Cell(tree.at, tree.owner, (), tree.name), scope).parts[0]
        initial = self._cell_value(tree.initial, scope) if tree.initial else ZERO
        every_cell = CellAddress(tree.name, (), Kind.OTHER)
        if tree.name in self.dataflow.not_from_zero:
            if any(map(every_cell.may_be, scope.cells)):
                raise Unplannable(f"it declares `{tree.name}` after writing it")
            scope.changed += (every_cell,)
        elif owner.kind in (Kind.SESSION, Kind.ME) or (owner.kind is Kind.NODE and owner.axes):
            return  # Cells start at 0 anyway.
        scope.effects.append(Effect("declare", (owner, initial), tree.at, address=every_cell))

    def _operation(self, tree: s.Operation, scope: Scope) -> None:
        if tree.name not in PLANNED_OPERATIONS:
            raise Unplannable(f"it calls `{tree.name}`")
        arguments = [self.expression(argument, scope) for argument in tree.arguments]
        check_types(OPERATIONS[tree.name], arguments)
        if tree.name in ("deleteSessionLink", "clearSessionLinks"):
            parts = [part for address in scope.cells for part in address.parts]
            if scope.round or any(part.op == "result" for part in parts):
                raise Unplannable(f"`{tree.name}` must keep its place among the other rules")
        result = None
        if tree.result:
            result = make("result", Kind.OTHER, *arguments, data=new_label(tree.result))
            scope.variables[tree.result] = result
        scope.changed_links |= self._changes_links(tree)
        scope.effects.append(Effect(tree.name, tuple(arguments), tree.at, result=result))


def _can_overflow(term: Term) -> bool:
    return any(each.op in ("product", "fold") for each in walk(term))


def _widened(initial: Term, update: Term) -> Term:
    """Return the initial value as a kind that can hold the update too."""
    kind = a.common_kind(initial.kind, update.kind)
    return initial if kind is None else a.widen(initial, kind)


def sift(tracer: Tracer, loop: s.Loop, scope: Scope) -> Term:
    """Return the members of the loop's set for which its body may have an effect."""
    dataflow = tracer.dataflow
    footprint = dataflow.footprint(loop.body)
    if footprint.operations - PLANNED_OPERATIONS - _LINK_CHANGES:
        raise Unplannable("it changes the nodes or pages that it looks at")
    members = tracer.expression(loop.source, scope)
    tracer.links_change = bool(footprint.operations & _LINK_CHANGES)
    scope.changed = tuple(CellAddress(name, (), Kind.OTHER) for name in footprint.cells)
    scope.changed_links = bool(footprint.operations)
    lasting = dataflow.live_after(loop) | dataflow.needed(loop.body)
    pieces = _Sifter(tracer).rounds(loop, members, scope, lasting)
    if all(part.guard is TRUE for part in pieces):
        raise Unplannable("every round may have an effect")
    return a.widen(sets.assemble(pieces), members.kind)


class _Sifter:
    """Finds a condition without which a round of a loop does nothing."""

    def __init__(self, tracer: Tracer) -> None:
        self._tracer = tracer
        self._dataflow = tracer.dataflow

    def rounds(self, loop: s.Loop, members: Term, scope: Scope, lasting: Names) -> list[sets.Part]:
        """Return the loop's set as parts, each guarded by the condition that its round may act."""
        self._forget(loop.body, scope)
        pieces = []
        for part in sets.parts(members, loop):
            inner = scope.inside(part.guard).bind(loop.variable, part.value)
            pieces.append(part.given(self._may_act(loop.body, inner, lasting)))
        return pieces

    def _forget(self, tree: s.Rule, scope: Scope) -> None:
        """Make the variables that the rule assigns unknown."""
        for name in self._dataflow.assigned(tree):
            scope.variables[name] = unknown(scope.variable(name).kind, f"`{name}` changes")

    def _may_act(self, tree: s.Rule, scope: Scope, lasting: Names) -> Term:
        """Return a condition without which the rule has no effect and assigns none of `lasting`."""
        try:
            if (
                self._dataflow.footprint(tree).is_pure
                and not self._dataflow.assigned(tree) & lasting
            ):
                self._tracer.rule(tree, scope)
                return FALSE
            return self._inside(tree, scope, lasting)
        except Unplannable:
            self._forget(tree, scope)
            return TRUE

    def _inside(self, tree: s.Rule, scope: Scope, lasting: Names) -> Term:
        match tree:
            case s.RuleBlock():
                return a.some(self._may_act(rule, scope, lasting) for rule in tree.rules)
            case s.Call():
                script = self._dataflow.program.scripts[tree.script]
                inner = scope.inside(TRUE)
                inner.variables = self._tracer.arguments(tree, scope)
                return self._may_act(script.body, inner, frozenset())
            case s.Branch():
                condition = self._necessary(tree.condition, scope)
                acts_inside = self._may_act(tree.body, scope.inside(condition), lasting)
                self._forget(tree, scope)
                return a.both(condition, acts_inside)
            case s.Loop():
                members = self._tracer.expression(tree.source, scope)
                pieces = self.rounds(tree, members, scope, lasting)
                found = [a.exists(x.axis, x.guard) if x.axis else x.guard for x in pieces]
                return TRUE if members.holes else a.some(found)
        self._forget(tree, scope)
        return TRUE

    def _necessary(self, tree: s.Expression, scope: Scope) -> Term:
        """Return the parts of a condition that the loop's own effects cannot change."""
        return a.every(x for x in a.conjuncts(self._tracer.condition(tree, scope)) if not x.holes)
