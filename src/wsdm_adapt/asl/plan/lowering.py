"""Rewrites terms so that no table of sessions by nodes is needed, and loops cover fewer members."""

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
    by_session,
    is_session_axis,
    make,
    new_axis,
    new_hole,
    walk,
)

# Counting by cases takes two cases for each node that a condition looks at.
_MAX_CASE_NODES = 3


class Lowering:
    def __init__(self) -> None:
        self._done: dict[Term, Term] = {}

    def __call__(self, term: Term) -> Term:
        if term not in self._done:
            better = _rewrite(term)
            lowered = self(better) if better else a.rebuild(term, map(self, term.args))
            self._done[term] = self._done[lowered] = lowered
        return self._done[term]


def _rewrite(term: Term) -> Term | None:
    """One step, from the outside in. None if the term's own operation stays."""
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
    args = term.args
    if term.data == "offerable?" and args[0].kind is Kind.NODE:
        return _pick(make("offerable", Kind.OTHERS), args[0], Kind.BOOLEAN)
    if term.data in ("distance", "linked?") and args[-1].kind is args[-2].kind is Kind.NODE:
        *kind, source, target = args
        if term.data == "distance":
            return None if source.axes else _pick(make("distances", Kind.NUMBERS, source), target)
        for name, fixed, other in (
            ("nodesLinkedFrom", source, target),
            ("nodesLinkedTo", target, source),
        ):
            if not (kind[0].axes or fixed.axes):
                return sets.contains(make("native", Kind.NODES, *kind, fixed, data=name), other)
    return None


def _compare_extreme(sign: str, left: Term, right: Term) -> Term | None:
    """`min(views) > 0` asks whether any member falls short, which is a count."""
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
    return term.op in ("min", "max") and any(
        x.op in ("views", "viewed") for x in walk(term.args[2])
    )


def _collected(axis: Term, guard: Term, value: Term) -> Term:
    return sets.assemble([sets.Part(axis, guard, value)])


def _filtered(axis: Term, conditions: list[Term]) -> Term:
    return _collected(axis, a.every(conditions), axis)


def _restricted(axis: Term, domain: Term, held: list[Term], *terms: Term) -> list[Term]:
    """An axis over `domain`, where the conditions `held` are true, and the terms along that."""
    narrower = new_axis(domain, axis.data.origin, like=axis)
    known = {x.args[0] if x.op == "not" else x: FALSE if x.op == "not" else TRUE for x in held}
    return [narrower, *map(a.substitution(known | {axis: narrower}), terms)]


def _collect(axis: Term, guard: Term, value: Term) -> Term | None:
    conditions = a.conjuncts(guard)
    kind = sets.one(value).kind
    if fixed := [x for x in conditions if axis not in x.axes]:
        rest = sets.Part(axis, a.every(x for x in conditions if x not in fixed), value)
        return a.select(a.every(fixed), sets.assemble([rest]), make("empty", kind))
    if guard is FALSE or (guard is TRUE and value is axis):
        return _collected(axis, guard, value)
    if a.counts_along(axis, guard, value):
        return None if a.counts_along(axis, value) else _first_few(axis, conditions, value)
    if (
        conditions
        and value is axis
        and (source := axis.args[0]).op == "sort"
        and kind is Kind.SESSIONS
    ):
        # Filtering first keeps the sort lazy.
        unsorted, key = source.args
        kept = _filtered(unsorted, [a.substitute(guard, axis, unsorted)])
        return make("sort", kind, *_restricted(unsorted, kept, [], key))
    narrows = [
        x for x in conditions if x.op == "viewed" and x.args[1] is axis and not x.args[0].axes
    ]
    cheap = [x for x in conditions if not x.is_costly]
    if narrows:
        held = narrows[:1]
        domain = make("narrow", Kind.SESSIONS, axis.args[0], held[0].args[0])
    elif cheap and len(cheap) < len(conditions):
        held, domain = cheap, _filtered(axis, cheap)
    elif conditions and value is not axis and value.is_costly:
        held, domain = conditions, _filtered(axis, conditions)
    else:
        return None
    return _collected(*_restricted(axis, domain, held, guard, value))


def _first_few(axis: Term, conditions: list[Term], value: Term) -> Term | None:
    """A counter that is compared with a limit takes the head of the members that it counts."""
    tests = [x for x in conditions if a.counts_along(axis, x)]
    match tests:
        case [Term("<", (count, limit))] | [Term("not", (Term("<", (limit, count)),))]:
            while count.op == "+" and (offsets := [x for x in count.args if not x.axes]):
                limit = a.arithmetic("-", limit, offsets[0])
                count = count.args[count.args[0] is offsets[0]]
        case _:
            return None
    if count.op != "prefix" or limit.axes:
        return None
    counted = a.reduction("sum", axis, TRUE, count.args[1])
    if counted.op != "sum" or counted.args[2] is not ONE:
        return None
    held = a.conjuncts(counted.args[1])
    rest = [x for x in conditions if x not in tests]
    if not set(held) <= set(rest):
        return None
    head = make("head", axis.args[0].kind, _filtered(axis, held), limit, data=tests[0].op == "not")
    return _collected(*_restricted(axis, head, held, a.every(rest), value))


def _reduction(op: str, axis: Term, guard: Term, value: Term) -> Term | None:
    conditions, identity = a.conjuncts(guard), a.IDENTITY[op]
    if fixed := [x for x in conditions if axis not in x.axes]:
        rest = a.every(x for x in conditions if x not in fixed)
        return a.select(a.every(fixed), a.reduction(op, axis, rest, value), identity)
    if op == "sum" and (factored := _factored(axis, guard, value)):
        return factored
    own = [x for x in conditions if x.axes == {axis}]
    mixed = [x for x in conditions if x not in own]
    if own and not a.counts_along(axis, value, *mixed):
        return a.reduction(op, *_restricted(axis, _filtered(axis, own), own, a.every(mixed), value))
    if op == "sum" and guard is TRUE and value is ONE:
        return sets.length(axis.args[0])
    formula = a.select(guard, value, identity)
    views = [x for x in walk(formula) if x.op in ("views", "viewed") and x.axes <= formula.axes]
    if any(x.op == "prefix" and by_session(x) and x.axes <= formula.axes for x in walk(formula)):
        return None
    if is_session_axis(axis):
        views = [x for x in views if x.args[1] is axis and x.args[0].axes]
        counted = op == "sum" and views and _by_cases(axis, guard, value, views)
        return counted or _across_sessions(op, axis, formula, views)
    views = [x for x in views if x.args[0] is axis and is_session_axis(x.args[1])]
    if len({x.args[1] for x in views}) != 1:
        return None
    level, replacements = _level(views)
    table = a.substitution(replacements)(formula)
    return make("across nodes", Kind.NUMBER, axis, table, level, views[0].args[1], data=op)


def _factored(axis: Term, guard: Term, value: Term) -> Term | None:
    """Takes what is the same for all members out of a sum."""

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
    """A sum over sessions as counts of co-visits: one for each way to have viewed the nodes."""
    if len(views) > _MAX_CASE_NODES or any(
        x.op != "viewed" or axis in x.args[0].axes for x in views
    ):
        return None
    total = ZERO
    for case in product((TRUE, FALSE), repeat=len(views)):
        given = a.substitution(dict(zip(views, case, strict=True)))
        reduced = a.reduction("sum", axis, given(guard), given(value))
        if reduced is ZERO:
            continue
        conditions, worth = a.conjuncts(reduced.args[1]), reduced.args[2]
        own = [x for x in conditions if axis in x.axes]
        if axis in worth.axes or any(x.axes != {axis} for x in own):
            return None
        nodes = {
            answer: [x.args[0] for x, held in zip(views, case, strict=True) if held is answer]
            for answer in (TRUE, FALSE)
        }
        count = _count(_filtered(axis, own), nodes[TRUE], nodes[FALSE])
        applies = a.every(x for x in conditions if x not in own)
        total = a.add(total, a.select(applies, a.arithmetic("*", count, worth), ZERO))
    return total


def _count(sessions: Term, viewed: list[Term], unviewed: list[Term]) -> Term:
    """How many viewed all of the first nodes and none of the others, by inclusion and exclusion."""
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
    """An axis over the possible view counts, and the terms along it that stand in for these."""
    is_binary = all(x.op == "viewed" for x in views)
    level = new_axis(make("levels", Kind.NUMBERS, data=is_binary), None)
    return level, {x: level if x.op == "views" else a.less(ZERO, level) for x in views}


def _across_sessions(op: str, axis: Term, formula: Term, views: list[Term]) -> Term | None:
    nodes = list(dict.fromkeys(x.args[0] for x in views))
    if not nodes or any(node.op != "axis" for node in nodes):
        return None
    levels, replacements = zip(
        *(_level([x for x in views if x.args[0] is n]) for n in nodes), strict=True
    )
    table = a.substitution({old: new for each in replacements for old, new in each.items()})(
        formula
    )
    return make("across sessions", Kind.NUMBER, axis, table, *levels, *nodes, data=op)


def _with_axes(term: Term) -> Term | None:
    """Gives each of a fold's holes the axes along which its value comes to vary."""
    fold = Fold.of(term)
    wider = {
        hole: new_hole(hole.kind, hole.data.name, *(hole.axes | initial.axes | update.axes))
        for hole, initial, update in zip(fold.holes, fold.initials, fold.updates, strict=True)
        if not initial.axes | update.axes <= hole.axes
    }
    return a.substitution(wider)(term) if wider else None
