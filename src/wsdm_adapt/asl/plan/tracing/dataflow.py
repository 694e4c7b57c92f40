"""What each piece of a policy reads and writes, and which variables matter after it."""

from collections import Counter
from functools import cache
from typing import NamedTuple

from wsdm_adapt.asl import syntax as s
from wsdm_adapt.asl.natives import NATIVE_SETS
from wsdm_adapt.asl.plan.formulas.budget import PlanningBudget
from wsdm_adapt.asl.program import Program
from wsdm_adapt.asl.values import CONSTANTS

Names = frozenset[str]

_NONE: Names = frozenset()
_COMPARISONS = ("<", "<=", ">", ">=", "=", "!=")


class Footprint(NamedTuple):
    """All that a rule may do, in the scripts that it calls too."""

    cells: Names = _NONE  # The tracking names that it writes or declares.
    operations: Names = _NONE
    registers: bool = False  # A monitor.
    iterates: bool = False  # In a loop or a pipeline.

    @property
    def is_pure(self) -> bool:
        return not (self.cells or self.operations or self.registers)

    def __or__(self, other: "Footprint") -> "Footprint":
        cells, operations = self.cells | other.cells, self.operations | other.operations
        return Footprint(
            cells, operations, self.registers or other.registers, self.iterates or other.iterates
        )


class Dataflow:
    """What the pieces of one policy read and write. All of its plans share this."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.budget = PlanningBudget()
        self._live_after: dict[s.Syntax, Names] = {}
        self.needed = cache(self._needed)
        self.assigned = cache(self._assigned)
        self.footprint = cache(self._footprint)
        # Tracking names that may hold something other than a number, or start from other than 0.
        self.not_numbers: set[str] = set()
        self.not_from_zero: set[str] = set()
        trees = list(s.walk(program.tree))
        # How often each tracking name is spelled, whether to read, write or declare it.
        self.mentions = Counter(x.name for x in trees if isinstance(x, s.Cell | s.Declare))
        for tree in trees:
            if isinstance(tree, s.Write) and not _looks_like_number(tree.value):
                self.not_numbers.add(tree.cell.name)
            if isinstance(tree, s.Declare) and tree.initial:
                if not _looks_like_number(tree.initial):
                    self.not_numbers.add(tree.name)
                if not s.same(tree.initial, s.Literal(tree.at, 0.0)):
                    self.not_from_zero.add(tree.name)

    def note_body(self, tree: s.Rule, live: Names = _NONE) -> None:
        """Work out `live_after` for all of a body that has variables of its own."""
        # A loop over `Nodes` that is kept for later nodes shares its rules with a second body.
        live = self._live_after[tree] = live | self._live_after.get(tree, _NONE)
        match tree:
            case s.RuleBlock():
                for rule in reversed(tree.rules):
                    self.note_body(rule, live)
                    live = live - _always_assigned(rule) | self.needed(rule)
            case s.Branch():
                self.note_body(tree.body, live)
            case s.Loop():
                self.note_body(tree.body, live | self.needed(tree.body))

    def live_after(self, tree: s.Rule) -> Names:
        """Return the variables that the rule assigns and that something later may read."""
        return self.assigned(tree) & self._live_after.get(tree, self.assigned(tree))

    def _needed(self, tree: s.Syntax) -> Names:
        """Return the variables that the tree may read before it assigns them."""
        match tree:
            case s.Name():
                is_variable = tree.name not in CONSTANTS and tree.name not in NATIVE_SETS
                return frozenset({tree.name}) if is_variable else _NONE
            case s.Loop() | s.Step():
                return self.needed(tree.source) | self.needed(tree.body) - {tree.variable}
            case s.Monitor():
                return frozenset(s.names_in(tree))
            case s.RuleBlock():
                needed = _NONE
                for rule in reversed(tree.rules):
                    needed = needed - _always_assigned(rule) | self.needed(rule)
                return needed
        return _NONE.union(*map(self.needed, s.children(tree)))

    def _assigned(self, tree: s.Syntax) -> Names:
        if name := s.assigned_by(tree):
            return frozenset({name})
        if isinstance(tree, s.RuleBlock | s.Branch | s.Loop):
            return _NONE.union(*map(self.assigned, s.children(tree)))
        return _NONE

    def _footprint(self, tree: s.Syntax) -> Footprint:
        own = Footprint(iterates=isinstance(tree, s.Loop | s.Step))
        match tree:
            case s.Monitor():
                return Footprint(registers=True)
            case s.Write() if tree not in self.program.counting:
                own = Footprint(cells=frozenset({tree.cell.name}))
            case s.Declare():
                own = Footprint(cells=frozenset({tree.name}))
            case s.Operation():
                own = Footprint(operations=frozenset({tree.name}))
            case s.Call():
                own = self.footprint(self.program.scripts[tree.script].body)
        for child in s.children(tree):
            own |= self.footprint(child)
        return own


def _always_assigned(tree: s.Rule) -> Names:
    if isinstance(tree, s.RuleBlock):
        return _NONE.union(*map(_always_assigned, tree.rules))
    name = s.assigned_by(tree)
    return frozenset({name}) if name else _NONE


def _looks_like_number(tree: s.Expression) -> bool:
    """Guess whether the expression is a number.

    A plan that relies on that aborts if it reads a cell that holds something else.
    """
    match tree:
        case s.Literal():
            return type(tree.value) is float
        case s.Binary():
            return tree.operator not in _COMPARISONS
        case s.Apply():
            return tree.function not in ("text", "title", "id", "reason", "attribute") and (
                not tree.function.endswith("?")
            )
    return not isinstance(tree, s.Logic | s.Not)
