"""Carries out a plan's effects, in two phases so that a plan that aborts has changed nothing.

Arrays say for which members an effect happens, and with which values. The effect itself is a small
generated rule that the evaluator runs for each of those members.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

from wsdm_adapt.asl import syntax as s
from wsdm_adapt.asl.evaluator import Action, Evaluator
from wsdm_adapt.asl.plan.emitting.emitter import Emitter
from wsdm_adapt.asl.plan.formulas import algebra as a
from wsdm_adapt.asl.plan.formulas import sets
from wsdm_adapt.asl.plan.formulas.budget import Unplannable
from wsdm_adapt.asl.plan.formulas.terms import Term, walk
from wsdm_adapt.asl.plan.kernels.frame import Code, Frame, PlanAborted, boxed
from wsdm_adapt.asl.plan.lowering import Lowering
from wsdm_adapt.asl.plan.tracing.scope import Effect
from wsdm_adapt.asl.values import Variables

# Takes the variables that the generated rules of one plan share.
Commit: TypeAlias = Callable[[Variables], None]
# Computes all that the effects need, and gives what then carries them out, if there is any to do.
Prepare: TypeAlias = Callable[[Frame], Commit | None]
# Gives a boxed value for each of the members at some positions.
Column: TypeAlias = Callable[[Frame, Any], list[Any]]


class Batch:
    """Effects that happen, in order, for each member of one axis or else just once."""

    def __init__(self, effects: list[Effect], lower: Lowering) -> None:
        self.effects = effects
        self._lower = lower
        self._traced_axis = effects[0].axis
        self.axis = self._traced_axis and lower(self._traced_axis)

        conditions = [a.conjuncts(effect.guard) for effect in effects]
        early = [[x for x in each if not _is_late(x)] for each in conditions]
        self.has_late_guard = early != conditions
        # What all of the effects ask for. The generated rules need not test these again.
        self._common = [x for x in early[0] if all(x in each for each in early)]
        any_other = a.some(a.every(x for x in each if x not in self._common) for each in early)
        self._traced_guard = a.both(a.every(self._common), any_other)
        # Holds for every member that may have an effect.
        self.guard = lower(self._traced_guard)

        # What the generated rules read, and the name of the variable in which they find each.
        self.inputs: dict[Term, str] = {}
        # The inputs that take a call for each member, and so are listed only for those that pass.
        self._listed: set[Term] = set()
        self._rule = s.RuleBlock(effects[0].at, tuple(map(self._generated, effects)))

    @property
    def terms(self) -> list[Term]:
        """Return all terms that `emit` will ask the emitter for."""
        return [self.guard, *self.inputs, *filter(None, [self.axis])]

    def _generated(self, effect: Effect) -> s.Rule:
        """Return the rule that carries out the effect for one member."""
        at = effect.at
        args = tuple(self.expression(arg, at) for arg in effect.args)
        rule: s.Rule
        if effect.address is None:
            result = _name_of(effect.result) if effect.result else None
            rule = s.Operation(at, effect.action, args, result)
        elif effect.action == "declare":
            rule = s.Declare(at, args[0], effect.address.name, args[1])
        else:
            cell = s.Cell(at, args[0], args[1:-1], effect.address.name)
            value = s.Binary(at, "+", cell, args[-1]) if effect.action == "add" else args[-1]
            rule = s.Write(at, cell, value)
        for condition in reversed(a.conjuncts(effect.guard)):
            if condition not in self._common:
                rule = s.Branch(at, self.expression(condition, at), rule)
        return rule

    def expression(self, term: Term, at: s.Position) -> s.Expression:
        """Return how a generated rule spells the term. This may add to `inputs`."""
        if term.op == "constant":
            return s.Literal(at, term.data)
        if term.op == "result":
            return s.Name(at, _name_of(term))
        if term.op == "box":
            return self.expression(term.args[0], at)
        if _is_late(term):
            args = tuple(self.expression(arg, at) for arg in term.args)
            return s.Not(at, *args) if term.op == "not" else s.Apply(at, term.data, args)
        if term.axes - {self._traced_axis}:
            raise Unplannable("it has effects in an inner loop", at)
        lowered = self._lower(term)
        axis = self._traced_axis
        if axis and lowered.is_costly and not a.depends_on_position(axis, term):
            lowered = self._lower(sets.assemble([sets.Part(axis, self._traced_guard, a.box(term))]))
            self._listed.add(lowered)
        return s.Name(at, self.inputs.setdefault(lowered, f"value {len(self.inputs)}"))

    def positions(self, emit: Emitter, axis: Term) -> Code:
        """Return a closure for the positions of the members that have an effect."""
        members, passes = emit(axis.args[0]), emit.full(self.guard, axis)
        return lambda frame: passes(frame).nonzero()[0] if members(frame).size else []

    def column(self, emit: Emitter, term: Term) -> Column:
        """Return a closure for one of `inputs`, for the members at some `positions`."""
        if term.axes and self.axis:
            values = emit.full(term, self.axis)
            return lambda frame, positions: [
                boxed(frame.run, term.kind, x) for x in values(frame).take(positions).tolist()
            ]
        value = emit(term)
        if term in self._listed:
            return lambda frame, positions: value(frame).tolist()
        return lambda frame, positions: [boxed(frame.run, term.kind, value(frame))] * len(positions)

    def emit(self, emit: Emitter, evaluator: Evaluator) -> Prepare:
        """Return the closure that computes what the effects need, and gives their commit."""
        rule = evaluator.rule(self._rule)
        if self.axis is None:
            return self._emit_single(emit, rule)
        chosen = self.positions(emit, self.axis)
        columns = {name: self.column(emit, term) for term, name in self.inputs.items()}

        def prepare(frame: Frame) -> Commit | None:
            run, positions = frame.run, chosen(frame)
            if not len(positions):
                return None
            if len(positions) > run.step_limit:
                raise PlanAborted
            values = {name: column(frame, positions) for name, column in columns.items()}

            def commit(variables: Variables) -> None:
                for place in range(len(positions)):
                    for name, column in values.items():
                        variables[name] = column[place]
                    rule(run, variables)

            return commit

        return prepare

    def _emit_single(self, emit: Emitter, rule: Action) -> Prepare:
        holds = emit(self.guard)
        codes = [(name, term.kind, emit(term)) for term, name in self.inputs.items()]

        def prepare(frame: Frame) -> Commit | None:
            if not holds(frame):
                return None
            values = {name: boxed(frame.run, kind, code(frame)) for name, kind, code in codes}

            def commit(variables: Variables) -> None:
                variables.update(values)
                rule(frame.run, variables)

            return commit

        return prepare


def _is_late(term: Term) -> bool:
    """Return whether the term is a call that is left to the generated rule.

    Few members reach that rule.
    """
    if term.op == "not":
        return _is_late(term.args[0])
    if term.op != "native" or term.data in ("offerable?", "distance", "linked?"):
        return False
    return bool(term.axes) or any(each.op == "result" for each in walk(term))


def _name_of(result: Term) -> str:
    return f"result {result.data.serial}"
