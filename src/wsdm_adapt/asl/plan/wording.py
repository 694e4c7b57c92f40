"""A plan in words: its main steps, and those that will be slow on a large site."""

from collections.abc import Iterator
from itertools import groupby

from wsdm_adapt.asl.plan.emitting.bulk import ColumnBatch, LinkBatch
from wsdm_adapt.asl.plan.emitting.effects import Batch
from wsdm_adapt.asl.plan.formulas.terms import (
    ONE,
    REDUCTIONS,
    Fold,
    Kind,
    Origin,
    Term,
    dimensions,
    is_level,
    varies_by_session,
    walk,
)
from wsdm_adapt.asl.plan.planner import Plan
from wsdm_adapt.asl.syntax import Loop, Step

_VERBS = {
    "sum": "add up",
    "product": "multiply",
    "min": "take the least",
    "max": "take the most",
    "first": "take the first value",
    "last": "take the last value",
}
_NOUNS = {Kind.NODES: "nodes", Kind.SESSIONS: "sessions", Kind.NUMBERS: "numbers"}


def steps(plan: Plan) -> tuple[str, ...]:
    """Describe the plan's steps, each after those that it needs.

    Neighbours that read alike are given once.
    """
    seen: set[Term] = set()

    def needed_by(term: Term) -> Iterator[str]:
        if term not in seen:
            seen.add(term)
            for arg in term.args:
                yield from needed_by(arg)
            yield _step(term)

    lines = [line for root in plan.roots for line in needed_by(root)]
    lines += map(_effect, plan.batches)
    return tuple(line for line, _ in groupby(filter(None, lines)))


def _step(term: Term) -> str:
    """Describe one term, or return "" if it is not worth a line."""
    each = f", for each {_names(term)}" if term.axes else ""
    match term:
        case Term("collect", (axis, _, value)):
            return f"{'filter' if value is axis else 'map'} {_members(axis)}"
        case Term("narrow"):
            return "keep the sessions that viewed a node, as a bitset"
        case Term("viewer counts"):
            return "count each node's viewers among the sessions"
        case Term("together"):
            return f"count co-visits{each}"
        case Term("across nodes", (axis, *_)):
            return f"{_VERBS[term.data]} over {_members(axis)} from their viewers{each}"
        case Term("across sessions", (axis, *_)):
            return f"{_VERBS[term.data]} over {_members(axis)} in a pass over their views{each}"
        case Term(op, (axis, _, value)) if op in REDUCTIONS:
            verb = "count" if op == "sum" and value is ONE else f"{_VERBS[op]} over"
            return f"{verb} {_members(axis)}{each}"
        case Term("median", (axis, *_)):
            return f"take the {term.data} over {_members(axis)}{each}"
        case Term("prefix", (axis, _)):
            return f"keep a running total along {_members(axis)}"
        case Term("sort", (axis, _)):
            return f"sort {_members(axis)}"
        case Term("subset" | "head", (Term("sort"), *_)):
            return "take the top k, sorting no further than that"
        case Term("fold", (members, *_)):
            return f"step through {_NOUNS.get(members.kind, 'a set')}, each round on whole arrays"
        case Term("read") if term.axes:
            return f"read the `{term.data}` cell{each}"
        case Term("native") if term.axes:
            return f"call `{term.data}`{each}"
    return ""


def _effect(batch: Batch) -> str:
    actions = [
        f"write `{effect.address.name}`" if effect.address else f"`{effect.action}`"
        for effect in batch.effects
        if effect.action != "declare"
    ]
    if isinstance(batch, LinkBatch):
        return "add the session links that pass, all at once"
    if isinstance(batch, ColumnBatch) and batch.axis:
        return f"{actions[0]} for each {_name(batch.axis)}, as one array"
    each = f" for each {_name(batch.axis)} that passes" if batch.axis and actions else ""
    return ", ".join(actions) + each


def is_spelled(loop: Loop | Step) -> bool:
    """Return whether the policy's author named the variable.

    For the step that `ALL` stands for, it has a name that no policy can.
    """
    return " " not in loop.variable


def _name(axis: Term) -> str:
    origin = axis.data.origin
    if origin and is_spelled(origin):
        return f"`{origin.variable}`"
    return {Kind.NODE: "node", Kind.SESSION: "session"}.get(axis.kind, "member")


def _names(term: Term) -> str:
    axes = reversed(dimensions(term.axes))
    return " and ".join("view count" if is_level(axis) else _name(axis) for axis in axes)


def _members(axis: Term) -> str:
    noun, origin = _NOUNS.get(axis.args[0].kind, "members"), axis.data.origin
    return f"the {noun} of line {origin.at.line}" if origin else f"the {noun}"


def slow_spots(plan: Plan) -> Iterator[tuple[Origin, str]]:
    """Yield each loop of the plan that will be slow on a large site, with the cause."""
    for term in walk(*plan.roots):
        large = [axis for axis in dimensions(term.axes) if is_large(axis.args[0])]
        # Most values for all sessions are held by class, in a table with few rows.
        is_coded = varies_by_session(term) and term.op not in ("views", "viewed", "read")
        if len(large) - is_coded > 1:
            names = " and each ".join(map(_name, reversed(large)))
            cause = "on a large site that is too big, and the outer loop runs round by round"
            yield large[-1].data.origin, f"it needs a table with a cell for each {names}; {cause}"
        elif large and large[0].kind is Kind.SESSION and term.op in ("native", "box"):
            yield large[0].data.origin, "it takes a call for each session"
        elif term.op == "fold" and is_large(Fold.of(term).members):
            fold = Fold.of(term)
            names = ", ".join(f"`{hole.data.name}`" for hole in fold.holes)
            yield fold.member.data.origin, f"each round needs the {names} of the one before"


def is_large(members: Term) -> bool:
    """Return whether the set grows with the site or its history, as far as its formula shows."""
    match members:
        case Term("Nodes" | "Sessions"):
            return True
        case Term("native"):
            return members.data in ("Links", "Pages", "nodesInAudienceTrack")
        case Term("collect", (axis, Term("<", (_, Term("pick", (Term("view counts"), _)))), _)):
            return False  # The nodes that one session has viewed.
        case Term("collect" | "sort", (axis, *_)):
            return is_large(axis.args[0])
        case Term("narrow" | "distinct" | "reverse" | "concat", parts):
            return any(map(is_large, parts))
    return False
