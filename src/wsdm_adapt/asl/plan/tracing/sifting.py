"""For a loop that has no plan: finds the members for which a round may do anything at all.

The evaluator then runs the loop over those alone.
"""

from wsdm_adapt.asl import syntax as s
from wsdm_adapt.asl.plan.formulas import algebra as a
from wsdm_adapt.asl.plan.formulas import sets
from wsdm_adapt.asl.plan.formulas.effort import Unplannable
from wsdm_adapt.asl.plan.formulas.terms import FALSE, TRUE, Kind, Term, unknown
from wsdm_adapt.asl.plan.tracing.scope import Address, Scope
from wsdm_adapt.asl.plan.tracing.tracer import PLANNED_OPERATIONS, Tracer
from wsdm_adapt.asl.plan.tracing.usage import Names

_LINK_CHANGES = {"addLink", "deleteLink"}


def sift(tracer: Tracer, loop: s.Loop, scope: Scope) -> Term:
    """The members to walk."""
    usage = tracer.usage
    footprint = usage.footprint(loop.body)
    if footprint.operations - PLANNED_OPERATIONS - _LINK_CHANGES:
        raise Unplannable("it changes the nodes or pages that it looks at")
    members = tracer.expression(loop.source, scope)
    tracer.links_change = bool(footprint.operations & _LINK_CHANGES)
    scope.changed = tuple(Address(name, (), Kind.OTHER) for name in footprint.cells)
    scope.changed_links = bool(footprint.operations)
    lasting = usage.live_after(loop) | usage.needed(loop.body)
    pieces = _Sifter(tracer).rounds(loop, members, scope, lasting)
    if all(part.guard is TRUE for part in pieces):
        raise Unplannable("every round may have an effect")
    return a.widen(sets.assemble(pieces), members.kind)


class _Sifter:
    def __init__(self, tracer: Tracer) -> None:
        self._tracer = tracer
        self._usage = tracer.usage

    def rounds(self, loop: s.Loop, members: Term, scope: Scope, lasting: Names) -> list[sets.Part]:
        self._forget(loop.body, scope)
        pieces = []
        for part in sets.parts(members, loop):
            inner = scope.inside(part.guard).bind(loop.variable, part.value)
            pieces.append(part.given(self._may_act(loop.body, inner, lasting)))
        return pieces

    def _forget(self, tree: s.Rule, scope: Scope) -> None:
        """Makes the variables that the rule assigns unknown."""
        for name in self._usage.assigned(tree):
            scope.variables[name] = unknown(scope.variable(name).kind, f"`{name}` changes")

    def _may_act(self, tree: s.Rule, scope: Scope, lasting: Names) -> Term:
        """A condition without which the rule has no effect, and assigns nothing in `lasting`."""
        try:
            if self._usage.footprint(tree).is_pure and not self._usage.assigned(tree) & lasting:
                self._tracer.rule(tree, scope)
                return FALSE
            return self._inside(tree, scope, lasting)
        except Unplannable:
            self._forget(tree, scope)
            return TRUE

    def _inside(self, tree: s.Rule, scope: Scope, lasting: Names) -> Term:
        match tree:
            case s.Block():
                return a.some(self._may_act(rule, scope, lasting) for rule in tree.rules)
            case s.Call():
                script = self._usage.program.scripts[tree.script]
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
        """The parts of a condition that the loop's own effects cannot change."""
        return a.every(x for x in a.conjuncts(self._tracer.condition(tree, scope)) if not x.holes)
