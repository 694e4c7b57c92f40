"""Runs a list of policies: their activation, their monitors and their triggers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from wsdm_adapt.asl import monitors
from wsdm_adapt.asl import syntax as s
from wsdm_adapt.asl.errors import RunError
from wsdm_adapt.asl.evaluator import Action, Evaluator
from wsdm_adapt.asl.facts import MONITOR, Effects, Key, Update, mentions
from wsdm_adapt.asl.natives.sets import STATISTICS
from wsdm_adapt.asl.operators import ON_SETS
from wsdm_adapt.asl.program import Program
from wsdm_adapt.asl.run import Run
from wsdm_adapt.asl.values import Element, SessionLink, Variables

MAX_NEW_CELLS = 250_000
MORE_ROOM = "raise [policy] max_cells, or let old sessions go with [store] retention_days"
# A failed firing costs later monitors no steps, but many failures must not make a request slow.
_MAX_STEP_RESETS = 3


@dataclass(frozen=True, slots=True)
class Handler:
    """A `monitor` statement ready to fire, or a loop ready to be run for a later node."""

    action: Action
    binds: tuple[str, ...]  # The names that get the event's node or link.
    program: Program
    tree: s.Monitor | s.Loop


class Trigger(NamedTuple):
    """A compiled trigger, which has either a time or a condition."""

    name: str
    time: s.Time | None
    condition: Callable[[Run, Variables], bool] | None
    action: Action
    at: s.Position

    def run_now(self, run: Run, variables: Variables) -> None:
        """Run the action now whatever the time, though only if its condition holds."""
        if self.condition is None or self.condition(run, variables):
            self.action(run, variables)


def evaluator_for(program: Program) -> Evaluator:
    """Return the array planner if the policy has anything to plan, or else the plain evaluator.

    The planner is over half of this package, so it is imported only for a policy that needs it.
    """
    if not any(map(_may_need_plan, s.walk(program.tree))):
        return Evaluator(program)
    from wsdm_adapt.asl.plan import Planner

    return Planner(program)


def _may_need_plan(tree: s.Syntax) -> bool:
    """Return whether the planner could run this one construct differently from the evaluator."""
    match tree:
        case s.Binary():
            return tree.operator in ON_SETS
        case s.Apply():
            return tree.function in STATISTICS
        case s.Name():
            return tree.name == "Sessions"
    return isinstance(tree, s.Loop | s.Step)


class Interpreter:
    """Holds the compiled policies, and runs their initializations and monitors on a `Run`."""

    def __init__(
        self,
        programs: Sequence[Program],
        evaluator: Callable[[Program], Evaluator],
        max_cells: int,
    ) -> None:
        self.programs = programs
        self.handlers: dict[str, Handler] = {}
        self.triggers: list[Trigger] = []
        self.transient_types = {kind for each in programs for kind in each.analysis.transient_types}
        self._initializations: list[tuple[Action, s.Position]] = []
        self.max_cells = max_cells
        for program in programs:
            self._compile(program, evaluator(program))

    def _compile(self, program: Program, evaluator: Evaluator) -> None:
        for tree in s.walk(program.tree):
            name = program.name_of(tree)
            if isinstance(tree, s.Monitor):
                body = s.Branch(tree.at, tree.condition, tree.body) if tree.condition else tree.body
                wildcard = program.wildcards.get(tree)
                binds = (
                    (wildcard,) if wildcard else tuple(program.analysis.as_wildcard.get(tree, ()))
                )
                self.handlers[name] = Handler(evaluator.body(body), binds, program, tree)
            elif isinstance(tree, s.Loop) and tree in program.analysis.rerun_loops:
                action = evaluator.body(tree.body)
                self.handlers[name] = Handler(action, (tree.variable,), program, tree)
            elif isinstance(tree, s.Initialization):
                self._initializations.append((evaluator.body(tree.body), tree.at))
            elif isinstance(tree, s.TriggerClause):
                cause, action = tree.cause, evaluator.body(tree.body)
                if isinstance(cause, s.Time):
                    self.triggers.append(Trigger(name, cause, None, action, tree.at))
                else:
                    condition = evaluator.condition(cause)
                    self.triggers.append(Trigger(name, None, condition, action, tree.at))

    def activate(self, run: Run) -> None:
        """Run the initializations in order. The first error is raised, and rejects them all."""
        for action, at in self._initializations:
            if not self.attempt(run, action, {}, at):
                raise run.errors.pop()

    def attempt(self, run: Run, action: Action, variables: Variables, at: s.Position) -> bool:
        """Run one firing, and return whether it succeeded.

        If it fails, all of it is undone and the run notes the error.
        """
        checkpoint = run.checkpoint()
        try:
            run.spend(1)
            action(run, variables)
            written = len(run.writes)
            if written > MAX_NEW_CELLS or written + len(run.facts.values) > self.max_cells:
                self._check_cap(run)
        except RunError as error:
            run.roll_back(checkpoint)
            run.errors.append(error.located(at))
            if run.steps < 0 and run.step_resets < _MAX_STEP_RESETS:
                run.step_resets += 1
                run.reset_steps()
            return False
        return True

    def _check_cap(self, run: Run) -> None:
        """Raise an error if the run would store more cells than it or the site may."""
        stored = run.facts.values
        growth = sum(
            (value is not None) - (key in stored)
            for key, value in run.writes.items()
            if self._is_persistent(run, key)
        )
        if growth > MAX_NEW_CELLS:
            raise RunError(f"one run may store at most {MAX_NEW_CELLS:,} new cells")
        if growth > 0 and len(stored) + growth > self.max_cells:
            raise RunError(f"the site may store at most {self.max_cells:,} cells; {MORE_ROOM}")

    def fire(
        self,
        run: Run,
        event: str,
        subjects: Sequence[Element],
        only: Callable[[Handler], bool] | None = None,
    ) -> None:
        """Run the monitors that match an event. Wildcards bind the first of its subjects."""
        if event == "load" and (monitors.LATER_NODE, None) in run.facts.groups:
            self._initialize_later_node(run, subjects[0])
        for _, target, registration in monitors.matching(run, event, (None, *subjects)):
            # A monitor of a replaced policy can linger for a moment.
            handler = self.handlers.get(registration.statement)
            if handler is None or (only and not only(handler)):
                continue
            if run.stale and target and not run.exists(target):
                continue
            variables: Variables = {}
            if registration.variables:
                # They may name elements that have been deleted since.
                variables, run.stale = monitors.copied_variables(registration), True
            for name in handler.binds:
                variables[name] = subjects[0]
            if not self.attempt(run, handler.action, variables, handler.tree.at) and run.steps < 0:
                return

    def _initialize_later_node(self, run: Run, node: Element) -> None:
        """Give a node that came after the activation the monitors that it would have got."""
        if run.get(monitors.initialized_key(node)):
            return
        for loop in monitors.matching(run, monitors.LATER_NODE, [None]):
            _, _, registration = loop
            if (handler := self.handlers.get(registration.statement)) is None:
                continue
            variables = monitors.copied_variables(registration) | {handler.binds[0]: node}
            # Of all that the loop's body does, only its monitors on this node are kept.
            checkpoint = run.checkpoint()
            self.attempt(run, handler.action, variables, handler.tree.at)
            added = [
                k for k in run.writes if k[:2] == (MONITOR, node) and k not in checkpoint.writes
            ]
            run.roll_back(checkpoint)
            for place, key in enumerate(added, run.get(loop) + 1):
                run.write(key, place)
        run.write(monitors.initialized_key(node), True)

    def is_transient(self, key: Key) -> bool:
        """Return whether the fact goes with a session link that the next `load` will clear."""
        return any(type(part) is SessionLink and part.type in self.transient_types for part in key)

    def _is_persistent(self, run: Run, key: Key) -> bool:
        """Return whether the fact is to be stored when the run ends."""
        if self.is_transient(key) or run.is_scratch(key):
            return False
        return not (run.vetoed_additions and mentions(key, run.vetoed_additions))

    def effects(self, run: Run) -> Effects:
        """Return what the run has done that outlasts it."""
        run.sweep()
        updates = {
            key: Update(value, run.increases.get(key))
            for key, value in run.writes.items()
            if self._is_persistent(run, key) and (value is not None or key in run.facts.values)
        }
        return Effects(updates, run.edits, run.alerts)
