"""What is known at one point of a policy while it is being traced."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from wsdm_adapt.asl.plan.formulas import algebra as a
from wsdm_adapt.asl.plan.formulas.cases import prune
from wsdm_adapt.asl.plan.formulas.terms import (
    FALSE,
    TRUE,
    UNSET,
    Kind,
    Term,
    make,
    new_hole,
    unknown,
)
from wsdm_adapt.asl.syntax import Position


class CellAddress(NamedTuple):
    """A cell, or one for each member along the axes of its parts."""

    name: str
    parts: tuple[Term, ...]  # The owner, then the indexes.
    kind: Kind  # Of its value.

    def may_be(self, other: CellAddress) -> bool:
        """Return whether the two may be the same cell. It is False only if they never can."""
        if self.name != other.name:
            return False
        if not (self.parts and other.parts):
            return True  # With no parts, it stands for every cell of the name.
        return len(self.parts) == len(other.parts) and all(
            mine.kind is theirs.kind or _may_be_anything(mine) or _may_be_anything(theirs)
            for mine, theirs in zip(self.parts, other.parts, strict=True)
        )

    @property
    def axes(self) -> frozenset[Term]:
        return frozenset().union(*(part.axes for part in self.parts))

    @property
    def stored(self) -> Term:
        """Return what the cell held when the plan began."""
        return make("read", self.kind, *self.parts, data=self.name)


class PendingWrite(NamedTuple):
    """A cell that has been assigned. Like a variable it holds a term; it is written only once."""

    value: Term
    written: Term  # The condition under which it has been.
    # Which of "add" and "write" were used. Additions must stay additions, as workers merge them.
    ways: frozenset[str]
    at: Position


class Effect(NamedTuple):
    """An operation, or "write", "add" or "declare" on a cell, whose value is the last argument."""

    action: str
    args: tuple[Term, ...]
    at: Position
    guard: Term = TRUE
    axis: Term | None = None  # It happens for each member of this, or else once.
    address: CellAddress | None = None
    result: Term | None = None  # What stands for its `as` variable.

    def mapped(self, change: Callable[[Term], Term]) -> Effect:
        """Return the effect with `change` applied to each of its terms."""
        args, address = tuple(map(change, self.args)), self.address
        return self._replace(
            args=args,
            guard=change(self.guard),
            result=self.result and change(self.result),
            address=address and address._replace(parts=args[: len(address.parts)]),
        )

    def given(self, condition: Term) -> Effect:
        """Return the effect as it happens only where the condition holds."""
        return self._replace(guard=a.both(condition, self.guard))


@dataclass
class Round:
    """One round of a loop, in which the cells that the loop writes start out as holes."""

    outer: Scope
    written: frozenset[str]
    holes: dict[CellAddress, Term] = field(default_factory=dict)


@dataclass
class Scope:
    """The variables, written cells and effects at one point of a trace."""

    variables: dict[str, Term]
    path: Term = TRUE  # Holds whenever this point is reached.
    cells: dict[CellAddress, PendingWrite] = field(default_factory=dict)
    effects: list[Effect] = field(default_factory=list)
    # Cells that effects have changed, so that their stored values are out of date.
    changed: tuple[CellAddress, ...] = ()
    changed_links: bool = False
    round: Round | None = None

    def inside(self, condition: Term) -> Scope:
        """Return a scope for tracing a branch, whose work `merge` then takes over."""
        variables, cells = dict(self.variables), dict(self.cells)
        path = a.both(self.path, condition)
        return replace(self, variables=variables, path=path, cells=cells, effects=[])

    def bind(self, name: str, value: Term) -> Scope:
        """Return a scope with one more variable, for an expression, which changes nothing."""
        return replace(self, variables=self.variables | {name: value})

    def merge(self, condition: Term, inner: Scope) -> None:
        """Take over what `inner` did, where the condition holds."""
        for name, value in inner.variables.items():
            self.variables[name] = a.select(condition, value, self.variables.get(name, UNSET))
        for address, new in inner.cells.items():
            written = self.cells[address].written if address in self.cells else FALSE
            self.cells[address] = new._replace(
                value=a.select(condition, new.value, self.cell(address)),
                written=a.select(condition, new.written, written),
            )
        self.effects += [effect.given(condition) for effect in inner.effects]
        self.changed, self.changed_links = inner.changed, inner.changed_links

    def variable(self, name: str) -> Term:
        return self.current(self.variables.get(name, UNSET))

    def current(self, value: Term) -> Term:
        """Return the value without the branches that cannot have led here."""
        leaves = _leaves(value)
        if value.op == "select" and any(x.op in ("hole", "unset", "unknown") for x in leaves):
            value = prune(value, self.path)
        never_set = {x: UNSET for x in leaves if x.kind is Kind.NONE}
        return a.substitution(never_set)(value) if never_set else value

    def cell(self, address: CellAddress) -> Term:
        """Return the term for what the cell holds at this point."""
        if address in self.cells:
            return self.cells[address].value
        is_link = self.changed_links and any(map(_may_be_anything, address.parts))
        if is_link or any(address.may_be(other) for other in (*self.changed, *self.cells)):
            return unknown(address.kind, f"it reads `{address.name}` cells after writing some")
        if self.round is None:
            return address.stored
        if address.name not in self.round.written:
            return self.round.outer.cell(address)
        if address not in self.round.holes:
            self.round.holes[address] = new_hole(address.kind, address.name, *address.parts)
        return self.round.holes[address]


def _may_be_anything(part: Term) -> bool:
    return part.kind is Kind.OTHER and part.op != "constant"


def _leaves(value: Term) -> set[Term]:
    """Return the values between which nested `select`s choose."""
    seen, pending = set(), [value]
    while pending:
        if (term := pending.pop()) not in seen:
            seen.add(term)
            pending += term.args[1:] if term.op == "select" else ()
    return {term for term in seen if term.op != "select"}
