"""The rule-by-rule evaluator, which defines what a policy means.

Each construct becomes a closure once, at load time. The array planner overrides `body`, `rule` or
`expression` where it can do better, and must give the same results.
"""

from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

from wsdm_adapt.asl import monitors
from wsdm_adapt.asl import syntax as s
from wsdm_adapt.asl.errors import RunError
from wsdm_adapt.asl.expressions import Code, Expressions, typed
from wsdm_adapt.asl.facts import DECLARED
from wsdm_adapt.asl.natives import OPERATIONS, PERMANENT_OPERATIONS
from wsdm_adapt.asl.program import Program
from wsdm_adapt.asl.run import Run
from wsdm_adapt.asl.values import Scalar, Session, Set, Value, Variables, wrong_type

Action: TypeAlias = Callable[[Run, Variables], object]


class Evaluator(Expressions):
    """Compiles a policy's rules to closures that run them one by one."""

    def __init__(self, program: Program) -> None:
        super().__init__(program)
        self._scripts: dict[str, Action] = {}

    def body(self, tree: s.Rule) -> Action:
        """Compile the whole body of a monitor, a trigger or an `initialization`."""
        return self.rule(tree)

    def script(self, name: str) -> Action:
        """Compile the body of the named script, once."""
        if name not in self._scripts:
            self._scripts[name] = self.rule(self.program.scripts[name].body)
        return self._scripts[name]

    def rule(self, tree: s.Rule) -> Action:
        """Compile a rule. The rule's own step is charged by whatever holds it."""
        match tree:
            case s.RuleBlock():
                return self._block(tree)
            case s.Loop():
                return self._loop(tree)
            case s.Branch():
                return self._branch(tree)
            case s.Monitor():
                return self._monitor(tree)
            case s.Declare():
                return self._declare(tree)
            case s.Assign():
                return _assignment(tree.name, self.expression(tree.value))
            case s.Write():
                return self._write(tree)
            case s.Call():
                return self._call(tree)
            case s.Operation():
                return self._operation(tree)

    def members(self, tree: s.Loop) -> Callable[[Run, Variables], Iterable[Value]]:
        """Compile the set that a loop walks."""
        source = typed(self.expression(tree.source), Set, "what `forEach` walks", tree.source.at)

        def members(run: Run, variables: Variables) -> Iterable[Value]:
            given = source(run, variables)
            run.spend(len(given))
            return given.members

        return members

    def _block(self, tree: s.RuleBlock) -> Action:
        rules = [rule for rule in map(self.rule, tree.rules) if rule is not _nothing]
        steps = len(tree.rules)

        def block(run: Run, variables: Variables) -> None:
            try:
                run.spend(steps)
            except RunError as error:
                raise error.located(tree.at) from None
            for rule in rules:
                rule(run, variables)

        return block

    def _loop(self, tree: s.Loop) -> Action:
        members, body, name = self.members(tree), self.rule(tree.body), tree.variable
        is_rerun = tree in self.program.analysis.rerun_loops

        def loop(run: Run, variables: Variables) -> None:
            hidden = variables.get(name)
            try:
                if is_rerun:
                    monitors.register_for_later_nodes(run, self.program, tree, variables)
                for member in members(run, variables):
                    run.spend(1)
                    if not run.stale or run.exists(member):
                        variables[name] = member
                        body(run, variables)
            except RunError as error:
                raise error.located(tree.at) from None
            if hidden is None:
                variables.pop(name, None)
            else:
                variables[name] = hidden

        return loop

    def _branch(self, tree: s.Branch) -> Action:
        condition, body = self.condition(tree.condition), self.rule(tree.body)
        match tree.condition:
            case s.Literal(value=bool(always)):
                return body if always else _nothing

        def branch(run: Run, variables: Variables) -> None:
            if condition(run, variables):
                run.steps -= 1
                body(run, variables)

        return branch

    def _monitor(self, tree: s.Monitor) -> Action:
        analysis = self.program.analysis
        is_wildcard = tree in self.program.wildcards or tree in analysis.as_wildcard
        target = self.expression(tree.target) if tree.target and not is_wildcard else None
        mentioned = s.names_in(tree.body)
        if tree.condition:
            mentioned |= s.names_in(tree.condition)
        names = sorted(mentioned - analysis.as_wildcard.get(tree, set()))
        statement = self.program.name_of(tree)

        def monitor(run: Run, variables: Variables) -> None:
            try:
                on = target(run, variables) if target else None
                monitors.register(run, tree.event, on, statement, names, variables)
            except RunError as error:
                raise error.located(tree.at) from None

        return monitor

    def _declare(self, tree: s.Declare) -> Action:
        locate = self.key(s.Cell(tree.at, tree.owner, (), DECLARED + tree.name))
        initial = self._cell_value(tree.initial or s.Literal(tree.at, 0.0))
        is_counter = tree.name in self.program.counters

        def declare(run: Run, variables: Variables) -> None:
            key, value = locate(run, variables), initial(run, variables)
            # Cells start at 0 anyway, and a record for every session would fill the store.
            is_needless = value == 0 and type(value) is float
            if is_needless and (is_counter or type(key[1]) is Session):
                return
            if run.get(key) is None:
                run.write(key, value)

        return declare

    def _cell_value(self, tree: s.Expression) -> Callable[[Run, Variables], Scalar]:
        code = self.expression(tree)

        def cell_value(run: Run, variables: Variables) -> Scalar:
            value = code(run, variables)
            if type(value) is float or type(value) is str or type(value) is bool:
                return value
            wanted = "a number, a boolean or a string"
            raise wrong_type("a cell's value", wanted, value).located(tree.at)

        return cell_value

    def _write(self, tree: s.Write) -> Action:
        if tree in self.program.counting:
            # The history has this count already.
            return _nothing
        locate, increment = self.key(tree.cell), s.increment_of(tree)
        code: Callable[[Run, Variables], Any]
        store: Callable[[Run, Any, Any], None]
        if increment:
            code = typed(self.expression(increment), float, "what is added", increment.at)
            store = Run.add
        else:
            code, store = self._cell_value(tree.value), Run.write

        def write(run: Run, variables: Variables) -> None:
            try:
                value: Any = code(run, variables)
                store(run, locate(run, variables), value)
            except RunError as error:
                raise error.located(tree.at) from None

        return write

    def _call(self, tree: s.Call) -> Action:
        parameters = self.program.scripts[tree.script].parameters
        arguments = list(zip(parameters, map(self.expression, tree.arguments), strict=True))
        body = self.script(tree.script)

        def call(run: Run, variables: Variables) -> None:
            run.steps -= 1
            body(run, {name: argument(run, variables) for name, argument in arguments})

        return call

    def _operation(self, tree: s.Operation) -> Action:
        code = self.native(OPERATIONS[tree.name], tree)
        action = _assignment(tree.result, code) if tree.result else code
        if tree.name not in PERMANENT_OPERATIONS:
            return action
        cause = f"{tree.at.file}:{tree.at.line}"

        def change(run: Run, variables: Variables) -> None:
            before = len(run.edits)
            action(run, variables)
            if len(run.edits) > before:
                run.edits[-1] = run.edits[-1]._replace(cause=cause)

        return change


def _nothing(run: Run, variables: Variables) -> None:
    pass


def _assignment(name: str, code: Code) -> Action:
    def assign(run: Run, variables: Variables) -> None:
        variables[name] = code(run, variables)

    return assign
