"""The half of the rule-by-rule evaluator that turns expressions into closures."""

from collections.abc import Callable
from itertools import compress
from typing import Any, TypeAlias, TypeVar

from wsdm_adapt.asl import operators
from wsdm_adapt.asl import syntax as s
from wsdm_adapt.asl.errors import RunError
from wsdm_adapt.asl.facts import Key
from wsdm_adapt.asl.natives import FUNCTIONS, NATIVE_SETS, Native
from wsdm_adapt.asl.program import Program
from wsdm_adapt.asl.run import Run
from wsdm_adapt.asl.values import (
    CONSTANTS,
    TYPE_NAMES,
    Node,
    Session,
    Set,
    Value,
    Variables,
    wrong_type,
)

_T = TypeVar("_T")

Code: TypeAlias = Callable[[Run, Variables], Value]


def typed(code: Code, kind: type[_T], what: str, at: s.Position) -> Callable[[Run, Variables], _T]:
    """Wrap the code so that it raises an error unless its value has this type."""

    def checked(run: Run, variables: Variables) -> _T:
        value = code(run, variables)
        if isinstance(value, kind):
            return value
        raise wrong_type(what, TYPE_NAMES[kind], value).located(at)

    return checked


class Expressions:
    """Compiles a policy's expressions to closures."""

    def __init__(self, program: Program) -> None:
        self.program = program

    def expression(self, tree: s.Expression) -> Code:
        match tree:
            case s.Literal(value=value):
                return lambda run, variables: value
            case s.Name():
                return _name(tree)
            case s.SetOf():
                return self._set_of(tree)
            case s.Apply():
                return self.native(FUNCTIONS[tree.function], tree)
            case s.Cell():
                return self._cell(tree)
            case s.Step():
                return self.pipeline_step(tree)
            case s.Binary():
                return self._binary(tree)
            case s.Logic():
                left, right = self.condition(tree.left), self.condition(tree.right)
                if tree.operator == "AND":
                    return lambda run, variables: left(run, variables) and right(run, variables)
                return lambda run, variables: left(run, variables) or right(run, variables)
            case s.Not():
                condition = self.condition(tree.operand)
                return lambda run, variables: not condition(run, variables)
            case s.Negate():
                number = typed(self.expression(tree.operand), float, "what `-` takes", tree.at)
                return lambda run, variables: -number(run, variables)

    def condition(self, tree: s.Expression) -> Callable[[Run, Variables], bool]:
        return typed(self.expression(tree), bool, "a condition", tree.at)

    def native(self, native: Native, tree: s.Apply | s.Operation) -> Code:
        """Compile a call of a built-in function or operation."""
        arguments = [self.expression(argument) for argument in tree.arguments]
        # Without arguments there is nothing to check.
        call = native.run if arguments else native.forms[0]

        def apply(run: Run, variables: Variables) -> Any:
            try:
                values: list[Any] = [run]
                for argument in arguments:
                    values.append(argument(run, variables))
                return call(*values)
            except RunError as error:
                raise error.located(tree.at) from None

        return apply

    def key(self, tree: s.Cell) -> Callable[[Run, Variables], Key]:
        """Compile a cell to a closure that returns the key of its fact."""
        name = tree.name
        parts = [self.expression(part) for part in (tree.owner, *tree.indexes)]

        def key(run: Run, variables: Variables) -> Key:
            key: Key = (name,)
            try:
                for part in parts:
                    element = part(run, variables)
                    if not isinstance(element, tuple):
                        raise wrong_type("a cell's owner or index", "an element", element)
                    key += (element,)
                if run.stale:
                    run.require(key[1:])
            except RunError as error:
                raise error.located(tree.at) from None
            return key

        return key

    def _cell(self, tree: s.Cell) -> Code:
        locate = self.key(tree)
        if tree.name not in self.program.counters or len(tree.indexes) != 1:
            return lambda run, variables: run.read(locate(run, variables))

        def view_counter(run: Run, variables: Variables) -> Value:
            _, owner, index = key = locate(run, variables)
            if type(owner) is Node and type(index) is Session:
                return 0.0 if owner in run.vetoed_additions else run.view_count(owner, index)
            return run.read(key)

        return view_counter

    def _set_of(self, tree: s.SetOf) -> Code:
        members = [self.expression(member) for member in tree.members]

        def set_of(run: Run, variables: Variables) -> Value:
            try:
                run.spend(len(members))
                return Set.of([member(run, variables) for member in members])
            except RunError as error:
                raise error.located(tree.at) from None

        return set_of

    def pipeline_step(self, tree: s.Step) -> Code:
        kind, name = tree.kind, tree.variable
        source = typed(self.expression(tree.source), Set, f"what {kind} works on", tree.at)
        body: Callable[[Run, Variables], Any] = self.expression(tree.body)
        if kind != "MAP":
            wanted = float if kind == "SORT" else bool
            body = typed(body, wanted, f"the value after {kind}", tree.body.at)

        def step(run: Run, variables: Variables) -> Value:
            given = source(run, variables)
            inner, results = variables.copy(), []
            try:
                run.spend(len(given))
                for member in given.members:
                    inner[name] = member
                    results.append(body(run, inner))
                if kind == "MAP":
                    return Set.of(results)
            except RunError as error:
                raise error.located(tree.at) from None
            if kind == "SORT":
                return operators.sort(run, given.members, results)
            return Set(tuple(compress(given.members, results)))

        return step

    def _binary(self, tree: s.Binary) -> Code:
        sign, left, right = tree.operator, self.expression(tree.left), self.expression(tree.right)

        def binary(run: Run, variables: Variables) -> Value:
            try:
                return operators.binary(run, sign, left(run, variables), right(run, variables))
            except RunError as error:
                raise error.located(tree.at) from None

        return binary


def _name(tree: s.Name) -> Code:
    name = tree.name
    if name in CONSTANTS:
        constant = CONSTANTS[name]
        return lambda run, variables: constant
    if name in NATIVE_SETS:
        native_set = NATIVE_SETS[name]
        return lambda run, variables: native_set(run)

    def variable(run: Run, variables: Variables) -> Value:
        try:
            return variables[name]
        except KeyError:
            raise RunError(f"`{name}` has not been given a value yet", tree.at) from None

    return variable
