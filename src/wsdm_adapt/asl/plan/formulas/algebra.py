"""Builds terms for numbers and conditions, simplifying as it goes.

Simplifying here is what makes spelling irrelevant: `views > 0`, `views >= 1` and
`NOT views = 0` all become the one term `viewed`.
"""

import math
from collections.abc import Callable, Iterable, Mapping
from functools import partial, reduce
from typing import Any

from wsdm_adapt.asl.operators import ON_NUMBERS
from wsdm_adapt.asl.plan.formulas.budget import Unplannable
from wsdm_adapt.asl.plan.formulas.terms import (
    BINDERS,
    FALSE,
    ONE,
    REDUCTIONS,
    SETS,
    TRUE,
    ZERO,
    Kind,
    Term,
    constant,
    make,
    other_argument,
    unknown,
    walk,
)

IDENTITY = {"sum": ZERO, "product": ONE, "min": constant(math.inf), "max": constant(-math.inf)}
ON_CONSTANTS: dict[str, Callable[..., Any]] = {"lesser": min, "greater": max, **ON_NUMBERS}
COMBINE = {"sum": "+", "product": "*", "min": "lesser", "max": "greater"}


def arithmetic(sign: str, left: Term, right: Term) -> Term:
    """Return the term for `+`, `-`, `*`, `/`, `lesser` or `greater`."""
    if left.op == right.op == "constant":
        result = ON_CONSTANTS[sign](left.data, right.data)
        if math.isfinite(result):
            return constant(result)
    if (sign, right) in (("+", ZERO), ("-", ZERO), ("*", ONE), ("/", ONE)):
        return left
    if (sign, left) in (("+", ZERO), ("*", ONE)):
        return right
    # `min({views, 1})` and `views / views` are two ways to turn a count into a 1 or a 0.
    for count, other in (left, right), (right, left):
        is_capped = (sign, other) in (("lesser", ONE), ("/", count))
        if is_capped and (is_positive := _positive(count)):
            return select(is_positive, ONE, ZERO)
    return make(sign, Kind.NUMBER, left, right)


add = partial(arithmetic, "+")


def _positive(term: Term) -> Term | None:
    """Return the condition that the term is above 0, if it is made of view counts alone."""
    if term.op == "views":
        return make("viewed", Kind.BOOLEAN, *term.args)
    if term.op in ("+", "*", "lesser", "greater") and term.depth < 20:
        left = _positive(term.args[0])
        if left and (right := _positive(term.args[1])):
            return (both if term.op in ("*", "lesser") else either)(left, right)
    return None


def less(left: Term, right: Term) -> Term:
    if left.op == right.op == "constant":
        return constant(left.data < right.data)
    if left.op == "constant" and left.data < 1 and (is_positive := _positive(right)):
        return TRUE if left.data < 0 else is_positive
    if right.op == "constant" and right.data <= 1 and (is_positive := _positive(left)):
        return FALSE if right.data <= 0 else negate(is_positive)
    if left.op == "length" and right.op == "constant" and right.data <= 0:
        return FALSE
    return _compare("<", less, left, right)


def equal(left: Term, right: Term) -> Term:
    """Return the condition that two terms of one kind are equal."""
    if left is right:
        return TRUE
    if left.op == right.op == "constant":
        return constant(type(left.data) is type(right.data) and left.data == right.data)
    for one, other in (left, right), (right, left):
        if one.kind is Kind.BOOLEAN and other.op == "constant":
            return one if other.data else negate(one)
        if other is ZERO and (is_positive := _positive(one)):
            return negate(is_positive)
    return _compare("=", equal, left, right)


def _compare(sign: str, compare: Callable[[Term, Term], Term], left: Term, right: Term) -> Term:
    """Return a comparison.

    A flag that is held as a number turns back into the condition that set it.
    """
    if right.op == "constant" and _is_flag(left):
        return select(left.args[0], *(compare(side, right) for side in left.args[1:]))
    if left.op == "constant" and _is_flag(right):
        return select(right.args[0], *(compare(left, side) for side in right.args[1:]))
    return make(sign, Kind.BOOLEAN, left, right)


def _is_flag(term: Term) -> bool:
    return term.op == "select" and all(side.op == "constant" for side in term.args[1:])


def negate(term: Term) -> Term:
    if term.op == "constant":
        return constant(not term.data)
    return term.args[0] if term.op == "not" else make("not", Kind.BOOLEAN, term)


def both(left: Term, right: Term) -> Term:
    if left is FALSE or right is FALSE or left is negate(right):
        return FALSE
    if left is TRUE or left is right:
        return right
    return left if right is TRUE else make("and", Kind.BOOLEAN, left, right)


def either(left: Term, right: Term) -> Term:
    return negate(both(negate(left), negate(right)))


def every(conditions: Iterable[Term]) -> Term:
    return reduce(both, conditions, TRUE)


def some(conditions: Iterable[Term]) -> Term:
    return reduce(either, conditions, FALSE)


def conjuncts(condition: Term) -> list[Term]:
    """Return the conditions that this one joins with `and`."""
    found: dict[Term, None] = {}
    pending, seen = [condition], {TRUE}
    while pending:
        if (term := pending.pop()) not in seen:
            seen.add(term)
            if term.op == "and":
                pending += reversed(term.args)
            else:
                found[term] = None
    return list(found)


def select(condition: Term, then: Term, otherwise: Term) -> Term:
    """Return the term that is `then` where the condition holds, and `otherwise` elsewhere."""
    if condition.op == "constant" or then is otherwise:
        return otherwise if condition is FALSE else then
    if then.op == "select" and then.args[2] is otherwise:
        return select(both(condition, then.args[0]), then.args[1], otherwise)
    kind = common_kind(then.kind, otherwise.kind)
    if kind is None:
        reason = "a variable holds a set at one time and something else at another"
        return unknown(then.kind, reason)
    then, otherwise = widen(then, kind), widen(otherwise, kind)
    # A choice with `true` or `false` on one side is an `or` or an `and`.
    if then.kind is otherwise.kind is Kind.BOOLEAN and {then, otherwise} & {TRUE, FALSE}:
        if then.op != "constant":
            condition, then, otherwise = negate(condition), otherwise, then
        return either(condition, otherwise) if then is TRUE else both(negate(condition), otherwise)
    return make("select", kind, condition, then, otherwise)


def common_kind(first: Kind, second: Kind) -> Kind | None:
    """Return the kind that can hold both. There is none for a set and a single value."""
    for one, other in (first, second), (second, first):
        if one in (other, Kind.NONE) or (one is Kind.EMPTY and other in SETS):
            return other
    return None if first in SETS or second in SETS else Kind.OTHER


def widen(term: Term, kind: Kind) -> Term:
    """Return the same value as a term of the `common_kind` that was found for it."""
    if term.kind in (kind, Kind.NONE):
        return term
    if term.kind is Kind.EMPTY:
        return make("empty", kind)
    return box(term)


def box(term: Term) -> Term:
    """Return the term for the same value in the evaluator's form."""
    if term.kind is Kind.OTHER:
        return term
    return term.args[0] if term.op == "unbox" else make("box", Kind.OTHER, term)


def demand(term: Term, kind: Kind) -> Term:
    """Return the term as that kind. If only the run can tell, the plan checks then."""
    if term.kind is kind:
        return term
    if term.op == "box":
        return demand(term.args[0], kind)
    if term.kind is not Kind.OTHER or term.op == "constant" or kind in SETS:
        raise Unplannable(f"it uses {term.kind.value} where {kind.value} is needed")
    return make("unbox", kind, term)


def reduction(op: str, axis: Term, guard: Term, value: Term) -> Term:
    """Return the reduction of `value` over the members for which the guard holds.

    With no member to cover, `first` and `last` give a value that must not be used.
    """
    identity = IDENTITY.get(op)
    # A member that gives the identity may as well fail the guard.
    while value.op == "select" and identity in value.args[1:]:
        condition, then, otherwise = value.args
        if then is identity:
            condition, then = negate(condition), otherwise
        guard, value = both(guard, condition), then
    if identity and (guard is FALSE or value is identity):
        return identity
    if identity and (single := _single_member(axis, guard, value)):
        domain, only = axis.args[0], substitution({axis: single})
        is_member = TRUE if domain.op == "Nodes" else make("contains", Kind.BOOLEAN, domain, single)
        return select(both(is_member, only(guard)), only(value), identity)
    if not identity and axis not in value.axes:
        return value
    if value.op == "box":
        return box(reduction(op, axis, guard, value.args[0]))
    return make(op, value.kind, axis, guard, value)


def _single_member(axis: Term, guard: Term, value: Term) -> Term | None:
    """Return the node that the guard says the member must be, as in `forEach m in S: if m = n`."""
    if axis.kind is not Kind.NODE:
        return None
    for condition in conjuncts(guard):
        if condition.op == "=" and axis in condition.args:
            other = other_argument(condition, axis)
            if axis not in other.axes and not _needs_axis(axis, guard, value):
                return other
    return None


def _needs_axis(axis: Term, *terms: Term) -> bool:
    """Return whether the terms can be computed only for all of the axis's members at once."""
    is_table = any(x.op in ("together", "across sessions") and axis in x.axes for x in walk(*terms))
    return is_table or depends_on_position(axis, *terms)


def depends_on_position(axis: Term, *terms: Term) -> bool:
    """Return whether a term depends on the members before its own, so that none may be left out."""
    return any(term.op == "prefix" and term.args[0] is axis for term in walk(*terms))


def exists(axis: Term, guard: Term) -> Term:
    """Return the condition that the guard holds for some member."""
    return less(ZERO, reduction("sum", axis, guard, ONE))


def prefix(axis: Term, value: Term) -> Term:
    """Return, for each member, the sum of the value over the members before it."""
    return ZERO if value is ZERO else make("prefix", Kind.NUMBER, axis, value)


_BUILDERS: dict[str, Callable[..., Term]] = {
    **{sign: partial(arithmetic, sign) for sign in ("+", "-", "*", "/", "lesser", "greater")},
    **{op: partial(reduction, op) for op in REDUCTIONS},
    "<": less,
    "=": equal,
    "not": negate,
    "and": both,
    "select": select,
    "box": box,
}


def rebuild(term: Term, args: Iterable[Term]) -> Term:
    """Return the same operation on other arguments, simplified again."""
    args = tuple(args)
    if args == term.args:
        return term
    if term.op in _BUILDERS:
        return _BUILDERS[term.op](*args)
    return make(term.op, term.kind, *args, data=term.data)


def substitution(replacements: Mapping[Term, Term]) -> Callable[[Term], Term]:
    """Return a function that makes these replacements in a term, and simplifies it again."""
    done = dict(replacements)
    axes = frozenset().union(*(old.axes for old in replacements))

    def replace(term: Term) -> Term:
        if term in done:
            return done[term]
        if term.op in BINDERS and (bound := term.args[0]) in axes:
            # Inside, the axis means all members, and not the one that is being replaced.
            others = {old: new for old, new in replacements.items() if bound not in old.axes}
            done[term] = substitution(others)(term)
        else:
            done[term] = rebuild(term, map(replace, term.args))
        return done[term]

    return replace


def substitute(term: Term, old: Term, new: Term) -> Term:
    return substitution({old: new})(term)
