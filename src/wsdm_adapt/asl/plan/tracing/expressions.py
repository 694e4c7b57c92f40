"""The half of the tracer that turns expressions into terms."""

import inspect
from functools import partial, reduce
from typing import get_args

from wsdm_adapt.asl import syntax as s
from wsdm_adapt.asl.natives import FUNCTIONS, NATIVE_SETS, Native
from wsdm_adapt.asl.natives.sets import STATISTICS
from wsdm_adapt.asl.plan.formulas import algebra as a
from wsdm_adapt.asl.plan.formulas import sets
from wsdm_adapt.asl.plan.formulas.budget import Unplannable, planning
from wsdm_adapt.asl.plan.formulas.terms import (
    FALSE,
    ME,
    MEMBER_OF,
    NODES,
    ONE,
    SESSIONS,
    SETS,
    UNSET,
    ZERO,
    Kind,
    Term,
    constant,
    dimensions,
    make,
    unknown,
)
from wsdm_adapt.asl.plan.tracing.dataflow import Dataflow
from wsdm_adapt.asl.plan.tracing.recurrences import assignment
from wsdm_adapt.asl.plan.tracing.scope import CellAddress, Scope
from wsdm_adapt.asl.values import CONSTANTS, Node, NodeSet, Session, SessionSet, Set

# Whatever can fail inside these has been given a check of its own.
_INFALLIBLE = ("constant", "input", "select", "length", "not", "and")
_SET_OPERATORS = {
    **dict.fromkeys(("+", "UNION"), "union"),
    **dict.fromkeys(("-", "/", "DIFFERENCE"), "difference"),
    **dict.fromkeys(("*", "INTERSECT"), "intersection"),
}
# Between the types in a native's annotations and the kinds of terms.
_KIND_OF = {
    float: Kind.NUMBER,
    bool: Kind.BOOLEAN,
    Node: Kind.NODE,
    NodeSet: Kind.NODES,
    SessionSet: Kind.SESSIONS,
}
_TYPE_OF: dict[Kind, type] = {
    Kind.NUMBER: float,
    Kind.BOOLEAN: bool,
    Kind.NODE: Node,
    Kind.SESSION: Session,
    Kind.ME: Session,
    **dict.fromkeys(SETS, Set),
}
_GIVE_NODES = ("nodesLinkedTo", "nodesLinkedFrom", "nodesFromChunk")
_READ_LINKS = ("Links", "linked?", "nodesLinkedTo", "nodesLinkedFrom", "linksFrom", "distance")
# What these answer depends on the order in which they are asked.
_RECOMMENDERS = ("recommended", "score", "reason")


class ExpressionTracer:
    """Turns expressions into terms, and collects the checks that they need."""

    def __init__(self, dataflow: Dataflow) -> None:
        self.dataflow = dataflow
        # Terms that a plan computes even if nothing uses them, because they might be errors.
        self.checks: list[Term] = []
        # Set while sifting a loop that adds or deletes permanent links.
        self.links_change = False

    def check(self, term: Term, scope: Scope) -> Term:
        """Have the plan compute a closed term wherever the evaluator would, and return the term."""
        if not (term.axes or term.holes or term.op in _INFALLIBLE):
            known = [each for each in a.conjuncts(scope.path) if not (each.axes or each.holes)]
            self.checks.append(make("check", Kind.NONE, a.every(known), term))
        return term

    def condition(self, tree: s.Expression, scope: Scope) -> Term:
        return self._typed(tree, scope, Kind.BOOLEAN)

    def number(self, tree: s.Expression, scope: Scope) -> Term:
        return self._typed(tree, scope, Kind.NUMBER)

    def _typed(self, tree: s.Expression, scope: Scope, kind: Kind) -> Term:
        return self.check(a.demand(self.expression(tree, scope), kind), scope)

    def expression(self, tree: s.Expression, scope: Scope) -> Term:
        with planning(tree.at):
            return self._expression(tree, scope)

    def _expression(self, tree: s.Expression, scope: Scope) -> Term:
        match tree:
            case s.Literal():
                return constant(tree.value)
            case s.Name():
                return self._name(tree.name, scope)
            case s.SetOf():
                members = [sets.one(self.expression(member, scope)) for member in tree.members]
                return sets.without_repeats(reduce(sets.concat, members, sets.EMPTY))
            case s.Apply():
                arguments = [self.expression(argument, scope) for argument in tree.arguments]
                return self._apply(tree.function, arguments, scope)
            case s.Cell():
                return self._cell(self.address(tree, scope), scope)
            case s.Step():
                return self._step(tree, scope)
            case s.Binary():
                left, right = self.expression(tree.left, scope), self.expression(tree.right, scope)
                return _binary(tree.operator, left, right)
            case s.Logic():
                is_and, left = tree.operator == "AND", self.condition(tree.left, scope)
                goes_on = left if is_and else a.negate(left)
                if goes_on is FALSE:
                    return left
                right = self.condition(tree.right, scope.inside(goes_on))
                return a.both(left, right) if is_and else a.either(left, right)
            case s.Not():
                return a.negate(self.condition(tree.operand, scope))
            case s.Negate():
                return a.arithmetic("-", ZERO, self.number(tree.operand, scope))

    def _name(self, name: str, scope: Scope) -> Term:
        if name in CONSTANTS:
            return constant(CONSTANTS[name])
        if name in ("Nodes", "Sessions"):
            return NODES if name == "Nodes" else SESSIONS
        if name in NATIVE_SETS:
            return self._unless_changing(name, make("native", Kind.OTHERS, data=name))
        if (value := scope.variable(name)) is UNSET:
            raise Unplannable(f"it reads `{name}`, which may have no value yet")
        if value.op == "select":
            self._check_assigned(value, scope)
        return value

    def _check_assigned(self, value: Term, scope: Scope) -> None:
        """Have the plan abort if this point can be reached with the variable still unset."""
        fails = a.both(scope.path, a.negate(assignment(value, UNSET)[0]))
        if not fails.holes and fails is not FALSE:
            for axis in dimensions(fails.axes):
                fails = a.exists(axis, fails)
            self.checks.append(make("check", Kind.NONE, fails, UNSET))

    def address(self, tree: s.Cell, scope: Scope) -> CellAddress:
        parts = tuple(self.expression(part, scope) for part in (tree.owner, *tree.indexes))
        if any(part.kind not in (Kind.NODE, Kind.SESSION, Kind.ME, Kind.OTHER) for part in parts):
            raise Unplannable("a cell's owner or index is not an element")
        kind = Kind.OTHER if tree.name in self.dataflow.not_numbers else Kind.NUMBER
        return CellAddress(tree.name, parts, kind)

    def _cell(self, address: CellAddress, scope: Scope) -> Term:
        if address.name in self.dataflow.program.counters and len(address.parts) == 2:
            node, session = address.parts
            if node.kind in (Kind.NODE, Kind.OTHER) and session.kind is not Kind.NODE:
                return make("views", Kind.NUMBER, a.demand(node, Kind.NODE), _session(session))
        return scope.current(scope.cell(address))

    def _step(self, tree: s.Step, scope: Scope) -> Term:
        source = self.expression(tree.source, scope)
        pieces = sets.parts(source, tree)
        done = []
        for part in pieces:
            inner = scope.inside(part.guard).bind(tree.variable, part.value)
            if tree.kind == "FILTER":
                done.append(part.given(self.condition(tree.body, inner)))
            elif tree.kind == "MAP":
                done.append(part._replace(value=self.expression(tree.body, inner)))
            elif source.axes or part.axis is None:
                raise Unplannable("it sorts a set that differs for each member of an outer loop")
            else:
                return make("sort", source.kind, part.axis, self.number(tree.body, inner))
        result = sets.assemble(done)
        return sets.without_repeats(result) if tree.kind == "MAP" else a.widen(result, source.kind)

    def _apply(self, name: str, arguments: list[Term], scope: Scope) -> Term:
        if name in _RECOMMENDERS:
            raise Unplannable(f"it calls `{name}`")
        check_types(FUNCTIONS[name], arguments)
        if name in STATISTICS:
            return sets.statistic(name, *arguments)
        match name, arguments:
            case "currentSession", []:
                return self.check(ME, scope)
            case "length", [members]:
                return sets.length(members)
            case "trail", [session]:
                return make("trail", Kind.NODES, _session(session))
            case "subset" | "project" | "projection", [members, *positions]:
                places = [a.demand(position, Kind.NUMBER) for position in positions or [ONE]]
                if name == "subset":
                    return self.check(make("subset", members.kind, members, *places), scope)
                kind = MEMBER_OF.get(members.kind, Kind.OTHER)
                return self.check(make("project", kind, members, *places), scope)
            case "latest", [members, count]:
                size = sets.length(members)
                first = a.add(a.arithmetic("-", size, a.demand(count, Kind.NUMBER)), ONE)
                return self._apply("subset", [members, first, size], scope)
            case "readers", [Term(kind=Kind.SESSIONS) as sessions, node] if (
                sessions.axes | node.axes
            ):
                read = partial(sets.viewed, a.demand(node, Kind.NODE))
                return make("unordered", Kind.SESSIONS, sets.keep(sessions, read))
            case "addElement", [members, new]:
                if (added := _as_set(members, new)).kind in sets.ELEMENT_SETS:
                    return sets.combine("union", members, added)
                return sets.without_repeats(sets.concat(members, added))
            case "addElementAtIndex", [members, new, position]:
                added = _as_set(members, new)
                kind = sets.common_set_kind(members, added)
                if position is ONE and kind in sets.ELEMENT_SETS:
                    return make("prepend", kind, members, added)
            case "inAudienceTrack?", [Term(kind=Kind.NODE) as node, audience]:
                return a.equal(_track(node), self.check(_track_of(audience), scope))
            case _:
                kind = _result_kind(name, len(arguments))
        term = self._unless_changing(name, make("native", kind, *arguments, data=name))
        return term if name in ("text", "title") else self.check(term, scope)

    def _unless_changing(self, name: str, term: Term) -> Term:
        """Return the term, or an unknown value if it reads links that the loop changes."""
        if self.links_change and name in _READ_LINKS:
            return unknown(term.kind, "it reads links while it changes them")
        return term


def check_types(native: Native, arguments: list[Term]) -> None:
    """Raise Unplannable for a call that is sure to fail, so that the evaluator reports it."""
    body = native.form(len(arguments))
    assert body
    parameters = list(inspect.signature(body).parameters.values())[1:]
    for parameter, argument in zip(parameters, arguments, strict=False):
        allowed = get_args(parameter.annotation) or (parameter.annotation,)
        if argument.op == "constant":
            fits = type(argument.data) in allowed
        elif argument.kind in _TYPE_OF:
            fits = _TYPE_OF[argument.kind] in allowed
        else:
            fits = allowed != (Set,)
        if not fits:
            raise Unplannable(f"it gives `{native.name}` {argument.kind.value} of the wrong type")


def _result_kind(name: str, count: int) -> Kind:
    body = FUNCTIONS[name].form(count)
    assert body
    result = inspect.signature(body).return_annotation
    if result is Set:
        return Kind.NODES if name in _GIVE_NODES else Kind.OTHERS
    return _KIND_OF.get(result, Kind.OTHER)


def _session(term: Term) -> Term:
    inner = term.args[0] if term.op == "box" else term
    return inner if inner is ME else a.demand(term, Kind.SESSION)


def _as_set(members: Term, new: Term) -> Term:
    """Return a set of just `new`, of the same kind as `members` if that can be."""
    if new.kind is Kind.OTHER and members.kind in MEMBER_OF:
        new = a.demand(new, MEMBER_OF[members.kind])
    return sets.one(a.box(new) if members.kind is Kind.OTHERS and new.kind not in SETS else new)


def _binary(sign: str, left: Term, right: Term) -> Term:
    if sign in ("=", "!="):
        return _equal(left, right) if sign == "=" else a.negate(_equal(left, right))
    if left.kind in SETS and sign in _SET_OPERATORS:
        if right.kind not in SETS and sign in ("+", "-"):
            right = _as_set(left, right)
        return sets.combine(_SET_OPERATORS[sign], left, right)
    left, right = a.demand(left, Kind.NUMBER), a.demand(right, Kind.NUMBER)
    if sign in ("+", "-", "*", "/"):
        return a.arithmetic(sign, left, right)
    if sign in ("<", ">="):
        return a.less(left, right) if sign == "<" else a.negate(a.less(left, right))
    if sign in (">", "<="):
        return a.less(right, left) if sign == ">" else a.negate(a.less(right, left))
    raise Unplannable(f"it uses `{sign}` on numbers")


def _equal(left: Term, right: Term) -> Term:
    if left.kind in SETS and right.kind in SETS:
        extras = sets.combine("difference", left, right), sets.combine("difference", right, left)
        return a.every(a.equal(sets.length(extra), ZERO) for extra in extras)
    if left.kind in SETS or right.kind in SETS:
        return FALSE
    for one, other in (left, right), (right, left):
        if one.axes and _is_class_of_element(one):
            # As numbers, the classes of all members are one array.
            return a.equal(_track_of(one), _track_of(other))
    if Kind.OTHER in (left.kind, right.kind) and left.kind is not right.kind:
        is_fixed = any(side.op == "constant" and side.kind is Kind.OTHER for side in (left, right))
        if not is_fixed:
            return a.equal(a.box(left), a.box(right))
    return a.equal(left, right) if left.kind is right.kind else FALSE


def _is_class_of_element(term: Term) -> bool:
    is_class = term.op == "native" and term.data in ("audienceClass", "audienceTrack")
    return is_class and term.args[0].kind in (Kind.NODE, Kind.SESSION)


def _track(element: Term) -> Term:
    """Return the place of a node's or session's class among the audience classes."""
    return make("track", Kind.NUMBER, element)


def _track_of(audience: Term) -> Term:
    if _is_class_of_element(audience):
        return _track(audience.args[0])
    return make("class number", Kind.NUMBER, a.box(audience))
