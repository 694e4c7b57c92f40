"""Terms: what a policy computes, as formulas with no variables and no order of execution.

An *axis* is the term for "each member of this set". A term that mentions axes stands for a table
with one dimension for each, until a *binder* such as `sum` consumes the axis. A term with no axis
is *closed*. A *hole* stands for a value that one round of a loop leaves to the next.

A term is an operation, its arguments and some plain `data`, shown here in square brackets:

    constant[value], input[variable], me, Nodes, Sessions, axis(set), hole, unknown[reason]
    unset                         what a variable holds before it is assigned
    + - * / lesser greater root < = not and, select(condition, then, otherwise)
    box(x), unbox(x)              to and from the evaluator's form of a value
    native[name](...)             a call of one of ASL's functions
    read[name](owner, ...)        a cell, as it was when the plan began
    result(...)                   the link that an operation gives with `as`
    check(condition, x)           computes x, if the condition holds, in case that is an error
    views(node, session), viewed(node, session)
    track(element), class number(audience)      the number of an audience class

    empty, one(condition, x), concat, union, difference, intersection, prepend, distinct, reverse
    trail(session), subset(set, first, last), project(set, position), length, contains(set, x)
    unordered(set)                has the right members, but their order must not matter

    collect, sum, product, min, max, first, last, median     each of (axis, guard, value)
    sort(axis, key)
    prefix(axis, x)               for each member, the sum of x over the members before it
    fold(...), item[place](fold)  see `Fold`

Lowering adds these:

    narrow(sessions, node)        those that viewed the node
    head[inclusive](set, limit)   the members whose position, from 0, is below the limit
    pick(by node, node)           a look-up in `view counts(session)`, `viewer counts(sessions)`,
                                  `distances(node)` or `offerable`
    together(sessions, node, ...) how many of them viewed all of the nodes
    levels[is binary]             the view counts that occur in the history, or else just 0 and 1
    across nodes[op](node axis, formula, level axis, session axis)
    across sessions[op](session axis, formula, level axes..., node axes...)
                                  a reduction whose formula has an axis over `levels` for each view
                                  count that it read
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from enum import Enum
from itertools import chain, count
from typing import Any, NamedTuple, TypeAlias
from weakref import WeakValueDictionary

from wsdm_adapt.asl.plan.formulas.budget import Unplannable, spend
from wsdm_adapt.asl.syntax import Loop, Step

# Later stages recurse over terms, and must stay well inside Python's own limit.
_MAX_DEPTH = 120
_MAX_AXES = 8

# Each takes (axis, guard, value), and covers the members for which the guard holds.
REDUCTIONS = frozenset({"sum", "product", "min", "max", "first", "last"})
BINDERS = REDUCTIONS | {"collect", "sort", "median", "across sessions", "across nodes"}


class Kind(Enum):
    """The type of a term's value, as far as a plan needs to know it."""

    NUMBER = "a number"
    BOOLEAN = "a boolean"
    NODE = "a node"
    SESSION = "a session"  # One in the history, and never the current one.
    ME = "the current session"
    OTHER = "a value"  # Any single value, held as the evaluator holds it.
    NUMBERS = "a set of numbers"
    NODES = "a set of nodes"
    SESSIONS = "a set of sessions"
    OTHERS = "a set"
    EMPTY = "an empty set"
    NONE = "nothing yet"

    # An enum hashes its name in Python, which is too slow for a key on the request path.
    __hash__ = object.__hash__


MEMBER_OF = {
    Kind.NUMBERS: Kind.NUMBER,
    Kind.NODES: Kind.NODE,
    Kind.SESSIONS: Kind.SESSION,
    Kind.OTHERS: Kind.OTHER,
}
SET_OF = {member: whole for whole, member in MEMBER_OF.items()}
SETS = frozenset({*MEMBER_OF, Kind.EMPTY})


class Term:
    """An operation on other terms.

    Only `make` creates one, so terms that are alike are the same object and are computed once.
    """

    __slots__ = ("__weakref__", "args", "axes", "data", "depth", "holes", "is_costly", "kind", "op")
    __match_args__ = ("op", "args")

    def __init__(self, op: str, kind: Kind, args: tuple[Term, ...], data: Any) -> None:
        self.op, self.kind, self.args, self.data = op, kind, args, data
        self.depth: int = 1 + max((arg.depth for arg in args), default=0)
        if self.depth > _MAX_DEPTH:
            raise Unplannable("its formula is too deep")
        self.axes: frozenset[Term] = frozenset().union(*(arg.axes for arg in args))
        self.holes: frozenset[Term] = frozenset().union(*(arg.holes for arg in args))
        if op == "axis":
            self.axes |= {self}
        elif op in BINDERS:
            self.axes -= {args[0]}
            if op in ("across sessions", "across nodes"):
                self.axes -= set(filter(is_level, args[2:]))
        elif op in ("hole", "unknown"):
            self.holes |= {self}
        elif op == "fold":
            fold = Fold.of(self)
            self.holes -= {fold.member, *fold.holes}
        if len(self.axes) > _MAX_AXES:
            raise Unplannable("it depends on too many loops at once")
        # Whether it takes a Python call for each member.
        self.is_costly: bool = bool(self.axes) and (
            op in ("native", "box", "unbox") or any(a.is_costly for a in args if op != "axis")
        )


_known: WeakValueDictionary[Hashable, Term] = WeakValueDictionary()
_serials = count()


def make(op: str, kind: Kind, *args: Term, data: Hashable = None) -> Term:
    """Return the one term with this operation, kind, arguments and data."""
    spend()
    key = (op, kind, args, type(data), data)
    return _known.get(key) or _known.setdefault(key, Term(op, kind, args, data))


def constant(value: Hashable) -> Term:
    kinds: dict[type, Kind] = {float: Kind.NUMBER, bool: Kind.BOOLEAN}
    return make("constant", kinds.get(type(value), Kind.OTHER), data=value)


TRUE, FALSE, ZERO, ONE = map(constant, (True, False, 0.0, 1.0))
UNSET = make("unset", Kind.NONE)
ME = make("me", Kind.ME)
NODES = make("Nodes", Kind.NODES)
SESSIONS = make("Sessions", Kind.SESSIONS)


# Where in the policy an axis or a hole comes from, for `explain`.
Origin: TypeAlias = Loop | Step | None


class Axis(NamedTuple):
    """The `data` of an axis."""

    rank: int  # Decides its place among a table's dimensions.
    serial: int  # Tells apart two axes over one set.
    origin: Origin


def new_axis(domain: Term, origin: Origin, like: Term | None = None) -> Term:
    """Return a new axis over a set.

    `like` is an axis that this one replaces, and whose place among the dimensions it takes.
    """
    serial = next(_serials)
    rank = like.data.rank if like else serial
    return make("axis", MEMBER_OF[domain.kind], domain, data=Axis(rank, serial, origin))


class Label(NamedTuple):
    """The `data` of a hole or a `result`, which makes it differ from every other."""

    serial: int
    name: str
    origin: Origin


def new_label(name: str, origin: Origin = None) -> Label:
    return Label(next(_serials), name, origin)


def new_hole(kind: Kind, name: str, *varies_with: Term, origin: Origin = None) -> Term:
    """Return a new placeholder for a value that one round of a loop leaves to the next."""
    return make("hole", kind, *varies_with, data=new_label(name, origin))


class Fold(NamedTuple):
    """The arguments of a `fold`: a loop with no closed form, which goes round by round."""

    members: Term
    member: Term  # A hole, for the member of this round.
    goes_on: Term  # Once this is false, no later round changes anything.
    holes: tuple[Term, ...]
    initials: tuple[Term, ...]
    updates: tuple[Term, ...]

    @classmethod
    def of(cls, term: Term) -> Fold:
        members, member, goes_on = term.args[:3]
        return cls(members, member, goes_on, term.args[3::3], term.args[4::3], term.args[5::3])

    def term(self) -> Term:
        carried = chain(*zip(self.holes, self.initials, self.updates, strict=True))
        return make("fold", Kind.NONE, self.members, self.member, self.goes_on, *carried)


def unknown(kind: Kind, reason: str) -> Term:
    """Return a value that no plan can compute, which matters only if something needs it."""
    return make("unknown", kind, data=reason)


def other_argument(term: Term, one: Term) -> Term:
    left, right = term.args
    return right if left is one else left


def is_level(term: Term) -> bool:
    """Return whether the term is an axis over the possible view counts."""
    return term.op == "axis" and term.args[0].op == "levels"


def is_session_axis(term: Term) -> bool:
    return term.op == "axis" and term.kind is Kind.SESSION


def varies_by_session(term: Term) -> bool:
    return any(map(is_session_axis, term.axes))


def dimensions(axes: frozenset[Term]) -> tuple[Term, ...]:
    """Return the axes in the order of an array's dimensions.

    Sessions come first. Outer loops come last, as they are the long ones that gain by it.
    """
    return tuple(
        sorted(axes, key=lambda a: (a.kind is not Kind.SESSION, -a.data.rank, a.data.serial))
    )


def walk(*roots: Term) -> Iterator[Term]:
    """Yield each distinct term once, parents before their arguments."""
    seen: set[Term] = set()
    pending = list(reversed(roots))
    while pending:
        if (term := pending.pop()) not in seen:
            seen.add(term)
            yield term
            pending.extend(reversed(term.args))
