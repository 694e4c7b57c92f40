"""The second stage: rewrites terms into others of the same value that are cheaper to compute.

Conditions move outward, so that loops cover fewer members. And no table of sessions by nodes is
left if it can be helped: a count of sessions becomes look-ups of co-visits, and any other reduction
of view counts goes `across` the few pairs of a session and a node that the history holds.
"""

from collections.abc import Callable
from itertools import combinations, product

from wsdm_adapt.asl.plan.formulas import algebra as a
from wsdm_adapt.asl.plan.formulas import sets
from wsdm_adapt.asl.plan.formulas.terms import (
    FALSE,
    ONE,
    TRUE,
    ZERO,
    Fold,
    Kind,
    Term,
    is_session_axis,
    make,
    new_axis,
    new_hole,
    other_argument,
    varies_by_session,
    walk,
)

# Counting by cases takes two cases for each node that a condition looks at.
_MAX_CASE_NODES = 3


class Lowering:
    """Lowers each term once, so that terms which were shared stay shared."""

    def __init__(self) -> None:
        self._done: dict[Term, Term] = {}

    def __call__(self, term: Term) -> Term:
        if term not in self._done:
            better = _rewrite(term)
            lowered = self(better) if better else a.rebuild(term, map(self, term.args))
            self._done[term] = self._done[lowered] = lowered
        return self._done[term]


def _rewrite(term: Term) -> Term | None:
    """Return the term after one rewrite from the outside in, or None if its operation stays."""
    match term:
        case Term("union" | "difference") if term.kind in sets.ELEMENT_SETS:
            return sets.spelled_out(term)
        case Term("prepend", (members, added)):
            return sets.combine("union", added, members)
        case Term("collect", (axis, guard, value)):
            return _collect(axis, guard, value)
        case Term("sum" | "product" | "min" | "max", (axis, guard, value)):
            return _reduction(term.op, axis, guard, value)
        case Term("first" | "last", (axis, guard, value)) if (
            is_session_axis(value) and not term.axes
        ):
            chosen = _filtered(axis, [guard])
            place = ONE if term.op == "first" else sets.length(chosen)
            return make("project", term.kind, chosen, place)
        case Term("views" | "viewed", (node, session)) if not session.axes:
            count = _pick(make("view counts", Kind.NUMBERS, session), node)
            return count if term.op == "views" else a.less(ZERO, count)
        case Term("<" | "=", (left, right)):
            return _compare_extreme(term.op, left, right)
        case Term("native") if term.axes:
            return _native(term)
        case Term("fold"):
            return _with_axes(term)
    return None


def _pick(by_node: Term, node: Term, kind: Kind = Kind.NUMBER) -> Term:
    return make("pick", kind, by_node, node)


def _native(term: Term) -> Term | None:
    """Rewrite a call for each of many nodes as one call that answers for all of them."""
    match term.data, term.args:
        case "offerable?", (Term(kind=Kind.NODE) as node,):
            return _pick(make("offerable", Kind.OTHERS), node, Kind.BOOLEAN)
        case "distance", (source, target) if _are_nodes(source, target) and not source.axes:
            return _pick(make("distances", Kind.NUMBERS, source), target)
        case "linked?", (link_type, source, target) if _are_nodes(source, target):
            if not link_type.axes and not source.axes:
                linked = make("native", Kind.NODES, link_type, source, data="nodesLinkedFrom")
                return sets.contains(linked, target)
            if not link_type.axes and not target.axes:
                linked = make("native", Kind.NODES, link_type, target, data="nodesLinkedTo")
                return sets.contains(linked, source)
    return None


def _are_nodes(*terms: Term) -> bool:
    return all(term.kind is Kind.NODE for term in terms)


def _compare_extreme(sign: str, left: Term, right: Term) -> Term | None:
    """Rewrite a comparison with an extreme as a count.

    For example, `min(views) > 0` asks whether any member falls short.
    """
    is_left = right.op == "constant"
    extreme, bound = (left, right) if is_left else (right, left)
    if bound.op != "constant" or not _is_extreme_of_views(extreme):
        return None
    if sign == "=":
        return a.both(a.negate(a.less(left, right)), a.negate(a.less(right, left)))

    def compared(value: Term) -> Term:
        return a.less(value, bound) if is_left else a.less(bound, value)

    if extreme.op == "select":
        return a.select(extreme.args[0], *map(compared, extreme.args[1:]))
    axis, guard, value = extreme.args
    if (extreme.op == "min") == is_left:
        return a.exists(axis, a.both(guard, compared(value)))
    return a.negate(a.exists(axis, a.both(guard, a.negate(compared(value)))))


def _is_extreme_of_views(term: Term) -> bool:
    if term.op == "select":
        return term.args[2] is ZERO and _is_extreme_of_views(term.args[1])
    return term.op in ("min", "max") and any(map(_is_view_count, walk(term.args[2])))


def _is_view_count(term: Term) -> bool:
    return term.op in ("views", "viewed")


def _collected(axis: Term, guard: Term, value: Term) -> Term:
    return sets.assemble([sets.Part(axis, guard, value)])


def _filtered(axis: Term, conditions: list[Term]) -> Term:
    return _collected(axis, a.every(conditions), axis)


def _restricted(axis: Term, domain: Term, given: list[Term], *terms: Term) -> list[Term]:
    """Return an axis over `domain`, where the conditions `given` hold, and the terms along it."""
    narrower = new_axis(domain, axis.data.origin, like=axis)
    known = dict((x.args[0], FALSE) if x.op == "not" else (x, TRUE) for x in given)
    return [narrower, *map(a.substitution(known | {axis: narrower}), terms)]


def _split(conditions: list[Term], test: Callable[[Term], bool]) -> tuple[list[Term], list[Term]]:
    """Return the conditions that pass the test, and the others."""
    return [x for x in conditions if test(x)], [x for x in conditions if not test(x)]


def _collect(axis: Term, guard: Term, value: Term) -> Term | None:
    """Rewrite a filter or a map so that it covers fewer members."""
    conditions, kind = a.conjuncts(guard), sets.one(value).kind
    fixed, varying = _split(conditions, lambda x: axis not in x.axes)
    if fixed:
        members = _collected(axis, a.every(varying), value)
        return a.select(a.every(fixed), members, make("empty", kind))
    if guard is FALSE or (guard is TRUE and value is axis):
        return _collected(axis, guard, value)
    if a.depends_on_position(axis, value):
        return None
    if a.depends_on_position(axis, guard):
        return _first_few(axis, conditions, value)
    source = axis.args[0]
    if value is axis and source.op == "sort" and kind is Kind.SESSIONS:
        # Filtering first keeps the sort lazy.
        unsorted, key = source.args
        kept = _filtered(unsorted, [a.substitute(guard, axis, unsorted)])
        return make("sort", kind, *_restricted(unsorted, kept, [], key))
    return _cheapest_first(axis, conditions, value)


def _cheapest_first(axis: Term, conditions: list[Term], value: Term) -> Term | None:
    """Filter by bitsets before arrays, and by arrays before a Python call for each member."""
    viewed = [x for x in conditions if x.op == "viewed" and x.args[1] is axis]
    viewed = [x for x in viewed if not x.args[0].axes]
    costly, cheap = _split(conditions, lambda x: x.is_costly)
    if viewed:
        first = viewed[:1]
        domain = make("narrow", Kind.SESSIONS, axis.args[0], viewed[0].args[0])
    elif cheap and costly:
        first, domain = cheap, _filtered(axis, cheap)
    elif conditions and value is not axis and value.is_costly:
        first, domain = conditions, _filtered(axis, conditions)
    else:
        return None
    return _collected(*_restricted(axis, domain, first, a.every(conditions), value))


def _first_few(axis: Term, conditions: list[Term], value: Term) -> Term | None:
    """Rewrite a counter that is compared with a limit as the head of the members that it counts."""
    tests, rest = _split(conditions, lambda x: a.depends_on_position(axis, x))
    match tests:
        case [Term("<", (count, limit))]:
            is_inclusive = False
        case [Term("not", (Term("<", (limit, count)),))]:
            is_inclusive = True
        case _:
            return None
    while count.op == "+" and (offsets := [x for x in count.args if not x.axes]):
        count, limit = other_argument(count, offsets[0]), a.arithmetic("-", limit, offsets[0])
    if count.op != "prefix" or limit.axes:
        return None
    total = a.reduction("sum", axis, TRUE, count.args[1])
    if total.op != "sum" or total.args[2] is not ONE:
        return None
    counted = a.conjuncts(total.args[1])
    if not set(counted) <= set(rest):
        return None
    head = make("head", axis.args[0].kind, _filtered(axis, counted), limit, data=is_inclusive)
    return _collected(*_restricted(axis, head, counted, a.every(rest), value))


def _reduction(op: str, axis: Term, guard: Term, value: Term) -> Term | None:
    """Move conditions and constant factors out of a reduction, so that it covers less."""
    fixed, varying = _split(a.conjuncts(guard), lambda x: axis not in x.axes)
    if fixed:
        rest = a.reduction(op, axis, a.every(varying), value)
        return a.select(a.every(fixed), rest, a.IDENTITY[op])
    if op == "sum" and (factored := _factored(axis, guard, value)):
        return factored
    own, mixed = _split(varying, lambda x: x.axes == {axis})
    if own and not a.depends_on_position(axis, value, *mixed):
        return a.reduction(op, *_restricted(axis, _filtered(axis, own), own, a.every(mixed), value))
    if op == "sum" and guard is TRUE and value is ONE:
        return sets.length(axis.args[0])
    return _reduction_of_views(op, axis, guard, value)


def _reduction_of_views(op: str, axis: Term, guard: Term, value: Term) -> Term | None:
    """Rewrite a reduction that reads view counts so that it needs no table of all pairs."""
    formula = a.select(guard, value, a.IDENTITY[op])
    # What an inner binder consumes is that binder's business.
    free = [x for x in walk(formula) if x.axes <= formula.axes]
    if any(x.op == "prefix" and varies_by_session(x) for x in free):
        return None
    views = list(filter(_is_view_count, free))
    if not is_session_axis(axis):
        views = [x for x in views if x.args[0] is axis and is_session_axis(x.args[1])]
        return _across_nodes(op, axis, formula, views)
    views = [x for x in views if x.args[1] is axis and x.args[0].axes]
    if not views:
        return None
    counted = _by_cases(axis, guard, value, views) if op == "sum" else None
    return counted or _across_sessions(op, axis, formula, views)


def _factored(axis: Term, guard: Term, value: Term) -> Term | None:
    """Take what is the same for all members out of a sum."""

    def total(term: Term) -> Term:
        return a.reduction("sum", axis, guard, term)

    match value:
        case Term("*" | "/", (left, right)) if axis not in right.axes:
            return a.arithmetic(value.op, total(left), right)
        case Term("*", (left, right)) if axis not in left.axes:
            return a.arithmetic("*", left, total(right))
    is_fixed = axis not in value.axes and value is not ONE
    return a.arithmetic("*", total(ONE), value) if is_fixed else None


def _by_cases(axis: Term, guard: Term, value: Term, views: list[Term]) -> Term | None:
    """Rewrite a sum over sessions as counts of co-visits, one for each way to view the nodes."""
    are_plain = all(x.op == "viewed" and axis not in x.args[0].axes for x in views)
    if len(views) > _MAX_CASE_NODES or not are_plain:
        return None
    total = ZERO
    for answers in product((TRUE, FALSE), repeat=len(views)):
        case = dict(zip(views, answers, strict=True))
        given = a.substitution(case)
        reduced = a.reduction("sum", axis, given(guard), given(value))
        if reduced is ZERO:
            continue
        _, condition, worth = reduced.args
        own, others = _split(a.conjuncts(condition), lambda x: axis in x.axes)
        if axis in worth.axes or any(x.axes != {axis} for x in own):
            return None
        viewed = [x.args[0] for x in views if case[x] is TRUE]
        unviewed = [x.args[0] for x in views if case[x] is FALSE]
        count = _count(_filtered(axis, own), viewed, unviewed)
        total = a.add(total, a.select(a.every(others), a.arithmetic("*", count, worth), ZERO))
    return total


def _count(sessions: Term, viewed: list[Term], unviewed: list[Term]) -> Term:
    """Count the sessions that viewed all of the first nodes and none of the others.

    It does so by inclusion and exclusion.
    """
    count = ZERO
    for size in range(len(unviewed) + 1):
        for extra in combinations(unviewed, size):
            match nodes := sorted([*viewed, *extra], key=lambda node: node.depth):
                case []:
                    term = sets.length(sessions)
                case [node]:
                    term = _pick(make("viewer counts", Kind.NUMBERS, sessions), node)
                case _:
                    term = make("together", Kind.NUMBER, sessions, *nodes)
            count = a.arithmetic("-" if size % 2 else "+", count, term)
    return count


def _level(views: list[Term]) -> tuple[Term, dict[Term, Term]]:
    """Return an axis over the possible view counts, and the terms along it that replace these."""
    is_binary = all(x.op == "viewed" for x in views)
    level = new_axis(make("levels", Kind.NUMBERS, data=is_binary), None)
    return level, {x: level if x.op == "views" else a.less(ZERO, level) for x in views}


def _across_nodes(op: str, axis: Term, formula: Term, views: list[Term]) -> Term | None:
    """Rewrite a reduction over nodes for the `across nodes` kernel, if it reads one session."""
    sessions = {x.args[1] for x in views}
    if len(sessions) != 1:
        return None
    level, replacements = _level(views)
    table = a.substitution(replacements)(formula)
    return make("across nodes", Kind.NUMBER, axis, table, level, *sessions, data=op)


def _across_sessions(op: str, axis: Term, formula: Term, views: list[Term]) -> Term | None:
    """Rewrite a reduction over sessions for the `across sessions` kernel, if its nodes are axes."""
    nodes = list(dict.fromkeys(x.args[0] for x in views))
    if any(node.op != "axis" for node in nodes):
        return None
    levels: list[Term] = []
    replacements: dict[Term, Term] = {}
    for node in nodes:
        level, of_node = _level([x for x in views if x.args[0] is node])
        levels.append(level)
        replacements |= of_node
    table = a.substitution(replacements)(formula)
    return make("across sessions", Kind.NUMBER, axis, table, *levels, *nodes, data=op)


def _with_axes(term: Term) -> Term | None:
    """Give each of a fold's holes the axes along which its value comes to vary."""
    fold = Fold.of(term)
    wider = {
        hole: new_hole(hole.kind, hole.data.name, *(hole.axes | initial.axes | update.axes))
        for hole, initial, update in zip(fold.holes, fold.initials, fold.updates, strict=True)
        if not initial.axes | update.axes <= hole.axes
    }
    return a.substitution(wider)(term) if wider else None
