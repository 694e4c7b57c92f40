"""The errors that can be found without running a policy."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from wsdm_adapt.asl import syntax as s
from wsdm_adapt.asl.errors import LoadError, nearest
from wsdm_adapt.asl.natives import FUNCTIONS, NATIVE_SETS, OPERATIONS, Native
from wsdm_adapt.asl.parser import MAX_DEPTH, too_deep
from wsdm_adapt.asl.values import CONSTANTS

BUILT_IN_CELLS = frozenset({"views", "score", "reason", "emphasis"})
# Later stages follow every call, so scripts that double at each level must be stopped here.
MAX_EXPANDED_SIZE = 100_000
_WILDCARDS = {"load": "node", "click": "link"}


def check(policy: s.PolicyTree, declared: set[str]) -> dict[s.Monitor, str]:
    """Raise the first load error, or return the wildcard monitors with the name that each binds."""
    checker = _Checker(policy, declared)
    for param in policy.params:
        checker.binding(param.name, param.at, _NameScope(params=frozenset()))
        checker.visit(param.default, _NameScope(checker.params))
    for script in policy.scripts:
        scope = _NameScope(checker.params - set(script.parameters))
        for name in script.parameters:
            if name in scope.variables:
                raise LoadError(f"the parameter `{name}` is listed twice", script.at)
            checker.binding(name, script.at, scope)
            scope.variables.add(name)
        checker.visit(script.body, scope)
    for clause in policy.clauses:
        checker.visit(clause, _NameScope(checker.params))
    _CallGraph(checker.scripts).measure(policy, 0)
    return checker.wildcards


@dataclass
class _NameScope:
    """The names that have a value at one point of a policy."""

    params: frozenset[str]
    variables: set[str] = field(default_factory=set)
    iterators: frozenset[str] = frozenset()

    def __contains__(self, name: str) -> bool:
        return name in self.variables or name in self.iterators


class _Checker:
    """Checks that every name is defined, and that every call has the right number of arguments."""

    def __init__(self, policy: s.PolicyTree, declared: set[str]) -> None:
        self.params = frozenset(param.name for param in policy.params)
        self.scripts: dict[str, s.Script] = {}
        for script in policy.scripts:
            if first := self.scripts.get(script.name):
                cause = f"the script `{script.name}` is already defined on line {first.at.line}"
                raise LoadError(cause, script.at)
            self.scripts[script.name] = script
        self.cells = BUILT_IN_CELLS | declared
        self.wildcards: dict[s.Monitor, str] = {}

    def binding(self, name: str, at: s.Position, scope: _NameScope) -> None:
        """Raise an error if the name cannot be given a value."""
        if name in CONSTANTS or name in scope.params:
            raise LoadError(f"`{name}` is a constant and cannot be given a value", at)
        if name in NATIVE_SETS:
            raise LoadError(f"`{name}` is a native set and cannot be given a value", at)

    def visit(self, tree: s.Syntax, scope: _NameScope) -> None:
        match tree:
            case s.Name():
                self._name(tree, scope)
            case s.Loop() | s.Step():
                self.visit(tree.source, scope)
                self.binding(tree.variable, tree.at, scope)
                self.visit(tree.body, replace(scope, iterators=scope.iterators | {tree.variable}))
            case s.Monitor():
                self._monitor(tree, scope)
            case _:
                self._spelling(tree)
                for child in s.children(tree):
                    self.visit(child, scope)
                if name := s.assigned_by(tree):
                    self.binding(name, tree.at, scope)
                    if name in scope.iterators:
                        raise LoadError(f"`{name}` is an iterator and cannot be assigned", tree.at)
                    scope.variables.add(name)

    def _name(self, tree: s.Name, scope: _NameScope) -> None:
        name = tree.name
        if name in scope or name in CONSTANTS or name in NATIVE_SETS:
            return
        known = [*scope.variables, *scope.iterators, *scope.params, *CONSTANTS, *NATIVE_SETS]
        hint = nearest(name, known)
        if name in FUNCTIONS and not hint:
            hint = f"; did you mean `{name}(...)`?"
        if name in scope.params:
            hint = "; a default can use only the parameters above it"
        raise LoadError(f"nothing gives `{name}` a value before this point{hint}", tree.at)

    def _monitor(self, tree: s.Monitor, scope: _NameScope) -> None:
        inner = replace(scope, variables=set(scope.variables))
        target = tree.target
        name = target.name if isinstance(target, s.Name) else ""
        if name == _WILDCARDS.get(tree.event) and name not in scope:
            self.wildcards[tree] = name
            inner.variables.add(name)
        elif target:
            self.visit(target, scope)
        if tree.condition:
            self.visit(tree.condition, inner)
        self.visit(tree.body, inner)

    def _spelling(self, tree: s.Syntax) -> None:
        """Check the names that live outside the namespace of variables."""
        match tree:
            case s.Cell(name=name) if name not in self.cells:
                hint = nearest(name, self.cells)
                raise LoadError(f"no `addTrackingVariable` declares `{name}`{hint}", tree.at)
            case s.Apply(function=name):
                if name in OPERATIONS:
                    raise LoadError(f"`{name}` is an operation and gives no value", tree.at)
                self._native(tree, name, "function", FUNCTIONS)
            case s.Operation(name=name):
                if name in FUNCTIONS and name not in self.scripts:
                    cause = f"`{name}` is a function, not a rule; assign its result with `:=`"
                    raise LoadError(cause, tree.at)
                native = self._native(tree, name, "operation", OPERATIONS)
                if tree.result and not native.gives_value:
                    raise LoadError(f"`{name}` adds no element, so it takes no `as`", tree.at)
            case s.Call(script=name):
                if name not in self.scripts:
                    hint = "; natives need no `call`" if name in OPERATIONS else ""
                    raise _unknown("script", name, self.scripts, hint, tree.at)
                wanted, given = len(self.scripts[name].parameters), len(tree.arguments)
                if wanted != given:
                    noun = "argument" if wanted == 1 else "arguments"
                    raise LoadError(f"`{name}` takes {wanted} {noun}, not {given}", tree.at)

    def _native(
        self, tree: s.Apply | s.Operation, name: str, kind: str, table: dict[str, Native]
    ) -> Native:
        if name not in table:
            hint = f"; a script is run with `call {name}(...)`" if name in self.scripts else ""
            raise _unknown(kind, name, table, hint, tree.at)
        native, given = table[name], len(tree.arguments)
        if not native.form(given):
            raise LoadError(f"`{name}` takes {native.counts}, not {given}", tree.at)
        return native


def _unknown(kind: str, name: str, known: Iterable[str], hint: str, at: s.Position) -> LoadError:
    return LoadError(f"there is no {kind} `{name}`{hint or nearest(name, known)}", at)


class _CallGraph:
    """Finds recursion, and how deep and large the tree is when each call is spelled out."""

    def __init__(self, scripts: dict[str, s.Script]) -> None:
        self._scripts = scripts
        self._measured: dict[s.Syntax, tuple[int, int]] = {}
        self._open: list[str] = []

    def measure(self, tree: s.Syntax, depth: int) -> tuple[int, int]:
        """Return the tree's height and size."""
        if depth > MAX_DEPTH:
            raise too_deep(tree.at)
        if tree not in self._measured:
            self._measured[tree] = self._measure(tree, depth)
        height, size = self._measured[tree]
        if depth + height > MAX_DEPTH + 1:
            raise too_deep(tree.at)
        if size > MAX_EXPANDED_SIZE:
            cause = f"with its calls spelled out, this has over {MAX_EXPANDED_SIZE:,} parts"
            raise LoadError(cause, tree.at)
        return height, size

    def _measure(self, tree: s.Syntax, depth: int) -> tuple[int, int]:
        below = list(s.children(tree))
        if isinstance(tree, s.Call):
            if tree.script in self._open:
                path = filter(None, self._open[self._open.index(tree.script) :])
                circle = " -> ".join([*path, tree.script])
                raise LoadError(f"a script may not reach itself: {circle}", tree.at)
            below.append(self._scripts[tree.script])
        self._open.append(tree.name if isinstance(tree, s.Script) else "")
        parts = [self.measure(child, depth + 1) for child in below]
        self._open.pop()
        return 1 + max((height for height, _ in parts), default=0), 1 + sum(n for _, n in parts)
