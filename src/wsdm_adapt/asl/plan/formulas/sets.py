"""Builds terms for sets.

A closed set is an array at run time. A set that differs along an axis, such as each session's
trail, is never built: whatever uses it is rewritten as a guarded loop over a closed set, which is
called a *part*. The trail of `s` is the part "each node `n` of `Nodes` for which `viewed(n, s)`".
"""

from collections.abc import Callable, Iterable
from functools import partial, reduce
from typing import NamedTuple

from wsdm_adapt.asl.plan.formulas import algebra as a
from wsdm_adapt.asl.plan.formulas.budget import SET_FOR_EACH_MEMBER, Unplannable
from wsdm_adapt.asl.plan.formulas.terms import (
    FALSE,
    ME,
    NODES,
    ONE,
    SET_OF,
    SETS,
    TRUE,
    ZERO,
    Kind,
    Origin,
    Term,
    constant,
    make,
    new_axis,
    walk,
)

EMPTY = make("empty", Kind.EMPTY)
ELEMENT_SETS = (Kind.NODES, Kind.SESSIONS)
# Each part of a loop's set gets its own copy of the loop's body.
_MAX_PARTS = 16


class Part(NamedTuple):
    """The members `value` for which `guard` holds: one for each along `axis`, or just one."""

    axis: Term | None
    guard: Term
    value: Term
    is_ordered: bool = True

    def given(self, condition: Term) -> "Part":
        """Return the part with only the members for which the condition holds too."""
        return self._replace(guard=a.both(self.guard, condition))

    def reduce(self, op: str, value: Term) -> Term:
        if self.axis is None:
            return a.select(self.guard, value, a.IDENTITY[op])
        return a.reduction(op, self.axis, self.guard, value)


def parts(members: Term, origin: Origin = None, *, unbuilt: bool = False) -> list[Part]:
    """Return the set as consecutive parts.

    With `unbuilt`, a closed map or list is not built either.
    """
    if members.kind not in SETS:
        raise Unplannable(f"it uses {members.kind.value} where a set is needed")
    if members.op == "empty" or members.kind is Kind.EMPTY:
        return []
    is_transparent = unbuilt and members.op in ("one", "concat", "collect")
    if not members.axes and not is_transparent:
        axis = new_axis(members, origin)
        return [Part(axis, TRUE, axis)]
    found = _open_parts(members, origin, partial(parts, origin=origin, unbuilt=unbuilt))
    if len(found) > _MAX_PARTS:
        raise Unplannable("it joins too many sets")
    return found


def _open_parts(members: Term, origin: Origin, inner: Callable[[Term], list[Part]]) -> list[Part]:
    """Return the parts of a set that is not to be built, by the operation that makes it."""
    match members:
        case Term("one", (guard, value)):
            return [Part(None, guard, value)]
        case Term("concat", (left, right)):
            return inner(left) + inner(right)
        case Term("select", (condition, then, otherwise)):
            if_so = [part.given(condition) for part in inner(then)]
            return if_so + [part.given(a.negate(condition)) for part in inner(otherwise)]
        case Term("collect", (old, guard, value)):
            axis = new_axis(old.args[0], origin or old.data.origin)
            renamed = a.substitution({old: axis})
            return [Part(axis, renamed(guard), renamed(value))]
        case Term("trail", (session,)):
            axis = new_axis(NODES, origin)
            return [Part(axis, viewed(axis, session), axis, is_ordered=False)]
        case Term("unordered", (source,)):
            return [part._replace(is_ordered=False) for part in inner(source)]
        case Term("union" | "difference") if members.kind in ELEMENT_SETS:
            return inner(spelled_out(members))
    raise Unplannable(SET_FOR_EACH_MEMBER)


def viewed(node: Term, session: Term) -> Term:
    return make("viewed", Kind.BOOLEAN, node, session)


def assemble(pieces: Iterable[Part]) -> Term:
    """Return the set of these parts, whose elements the caller knows to be distinct."""
    return reduce(concat, map(_part_as_set, pieces), EMPTY)


def _part_as_set(part: Part) -> Term:
    if part.value.kind in SETS:
        raise Unplannable("it puts a set into a set")
    value = part.value if part.value.kind in SET_OF else a.box(part.value)
    kind = SET_OF[value.kind]
    if part.guard is FALSE:
        return make("empty", kind)
    if part.axis is None:
        return make("one", kind, part.guard, value)
    whole = part.axis.args[0]
    if part.guard is not TRUE or value is not part.axis:
        whole = make("collect", kind, part.axis, part.guard, value)
    return whole if part.is_ordered else make("unordered", kind, whole)


def one(value: Term) -> Term:
    """Return the set with just this member."""
    return _part_as_set(Part(None, TRUE, value))


def common_set_kind(left: Term, right: Term) -> Kind:
    kind = a.common_kind(left.kind, right.kind)
    if kind is None or left.kind not in SETS or right.kind not in SETS:
        raise Unplannable(f"it combines {left.kind.value} with {right.kind.value}")
    return kind


def concat(left: Term, right: Term) -> Term:
    kind = common_set_kind(left, right)
    left, right = a.widen(left, kind), a.widen(right, kind)
    if "empty" in (left.op, right.op):
        return right if left.op == "empty" else left
    return make("concat", kind, left, right)


def without_repeats(members: Term) -> Term:
    """Keep the first of each element. Numbers, booleans and strings may repeat."""
    if members.kind in (Kind.NUMBERS, Kind.EMPTY) or members.op in ("one", "empty"):
        return members
    return make("distinct", members.kind, members)


def keep(members: Term, test: Callable[[Term], Term]) -> Term:
    """Return the set of the members that pass the test."""
    kept = assemble(part.given(test(part.value)) for part in parts(members))
    return a.widen(kept, members.kind)


def combine(op: str, left: Term, right: Term) -> Term:
    """Return the `union`, `difference` or `intersection` of two sets."""
    if op == "difference" and left.kind is Kind.SESSIONS and right is one(ME):
        return left  # `Sessions` never has the current one.
    left, right = _as_elements(left, right), _as_elements(right, left)
    kind = common_set_kind(left, right)
    left, right = a.widen(left, kind), a.widen(right, kind)
    if kind in ELEMENT_SETS and op == "union" and "empty" in (left.op, right.op):
        return concat(left, right)
    if kind in ELEMENT_SETS and op == "intersection":
        if right.op == "one":
            left, right = right, left
        return keep(left, partial(contains, right))
    return make(op, kind, left, right)


def _as_elements(members: Term, other: Term) -> Term:
    """Cast a set of unknown values, such as the targets of links, to the other's kind."""
    if members.kind is Kind.OTHERS and other.kind in ELEMENT_SETS and not members.axes:
        return make("unbox", other.kind, a.box(members))
    return members


def spelled_out(members: Term) -> Term:
    """Return a union or difference of elements, in terms of membership."""
    left, right = members.args
    if members.op == "union":
        return concat(left, keep(right, lambda x: a.negate(contains(left, x))))
    return keep(left, lambda x: a.negate(contains(right, x)))


def contains(members: Term, element: Term) -> Term:
    match members:
        case Term("empty"):
            return FALSE
        case Term("Nodes" | "Sessions") if all(term.op != "unbox" for term in walk(element)):
            return TRUE
        case Term("trail", (session,)):
            return viewed(element, session)
        case Term("one", (guard, value)):
            return a.both(guard, a.equal(value, element))
        case Term("collect", (Term("axis", (Term("Sessions"),)) as axis, guard, value)) if (
            value is axis and not a.depends_on_position(axis, guard)
        ):
            # A filter on all sessions is quicker to apply again than to look up.
            return a.substitute(guard, axis, element)
    if not members.axes:
        return make("contains", Kind.BOOLEAN, members, element)
    return a.some(_part_contains(part, element) for part in parts(members))


def _part_contains(part: Part, element: Term) -> Term:
    axis, guard, value, _ = part
    if axis and value is axis and not a.depends_on_position(axis, guard):
        return a.both(contains(axis.args[0], element), a.substitute(guard, axis, element))
    matches = a.both(guard, a.equal(value, element))
    return a.exists(axis, matches) if axis else matches


def length(members: Term) -> Term:
    is_built = not members.axes or members.op == "native"
    if members.kind in SETS and is_built and members.op not in ("empty", "one"):
        return make("length", Kind.NUMBER, members)
    return _reduced(parts(members, unbuilt=True), "sum", lambda value: ONE)


def _reduced(pieces: list[Part], op: str, measure: Callable[[Term], Term]) -> Term:
    """Return the reduction of a measure over all members of the parts."""
    results = [part.reduce(op, measure(part.value)) for part in pieces]
    return reduce(partial(a.arithmetic, a.COMBINE[op]), results) if results else a.IDENTITY[op]


def statistic(name: str, numbers: Term) -> Term:
    """Return the term for one of ASL's statistics over a set of numbers."""
    pieces = parts(numbers, unbuilt=True)
    pieces = [part._replace(value=a.demand(part.value, Kind.NUMBER)) for part in pieces]
    if not pieces:
        return ZERO
    size = _reduced(pieces, "sum", lambda value: ONE)
    total, low, high = (_reduced(pieces, op, lambda value: value) for op in ("sum", "min", "max"))
    mean = a.arithmetic("/", total, size)
    match name:
        case "average":
            return mean
        case "min" | "max":
            result = low if name == "min" else high
        case "range":
            result = a.arithmetic("-", _if_any(size, high), _if_any(size, low))
        case "middle":
            ends = a.add(_if_any(size, high), _if_any(size, low))
            result = a.arithmetic("/", ends, constant(2.0))
        case "stdev":
            spread = _reduced(pieces, "sum", lambda x: _square(a.arithmetic("-", x, mean)))
            variance = a.arithmetic("/", spread, a.arithmetic("-", size, ONE))
            # Rounding in the mean must not give equal numbers a deviation.
            return a.select(a.less(low, high), make("root", Kind.NUMBER, variance), ZERO)
        case _:
            return _median(name, pieces)
    return _if_any(size, result)


def _median(name: str, pieces: list[Part]) -> Term:
    """Return the `median` or the `mad`. Neither can be put together from that of each part."""
    if len(pieces) > 1 or pieces[0].axis is None:
        pieces = parts(assemble(pieces))
    axis, guard, value, _ = pieces[0]
    if len(pieces) > 1 or axis is None:
        raise Unplannable(f"it takes the `{name}` of a list written out for each member")
    return make("median", Kind.NUMBER, axis, guard, value, data=name)


def _if_any(size: Term, value: Term) -> Term:
    """Return the value, or 0 if the size is 0."""
    return a.select(a.less(ZERO, size), value, ZERO)


def _square(value: Term) -> Term:
    return a.arithmetic("*", value, value)
