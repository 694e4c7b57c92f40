"""The tables of natives. A native's annotations are its signature in ASL, checked at each call."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any, TypeVar, get_args

from wsdm_adapt.asl.errors import RunError
from wsdm_adapt.asl.run import Run
from wsdm_adapt.asl.values import TYPE_NAMES, Member, Set, Value, type_of, wrong_type

_F = TypeVar("_F", bound=Callable[..., Any])

# The key of a form that takes one argument or more.
_VARIADIC = -1


class Native:
    """A built-in function or operation, with a form for each number of arguments."""

    def __init__(self, name: str) -> None:
        self.name = name
        # By the number of arguments.
        self.forms: dict[int, Callable[..., Any]] = {}
        self.gives_value = False
        # Combinations of argument types that have passed the check.
        self._accepted: set[tuple[type, ...]] = set()
        # By the number of arguments, the types that each may have.
        self._types: dict[int, list[tuple[type, ...]]] = {}

    def define(self, body: Callable[..., Any]) -> None:
        """Add a form, whose annotations after `run` give the types of its arguments."""
        signature = inspect.signature(body)
        parameters = list(signature.parameters.values())[1:]
        self.gives_value = signature.return_annotation is not None
        if any(parameter.kind is parameter.VAR_POSITIONAL for parameter in parameters):
            self.forms[_VARIADIC] = body
            return
        self.forms[len(parameters)] = body
        self._types[len(parameters)] = [
            get_args(p.annotation) or (p.annotation,) for p in parameters
        ]

    def form(self, count: int) -> Callable[..., Any] | None:
        """Return the form that takes this many arguments, if there is one."""
        return self.forms.get(count) or (self.forms.get(_VARIADIC) if count else None)

    @property
    def counts(self) -> str:
        """Return how many arguments it takes, in words."""
        if _VARIADIC in self.forms:
            return "at least 1 argument"
        noun = "argument" if list(self.forms) == [1] else "arguments"
        return f"{' or '.join(map(str, sorted(self.forms)))} {noun}"

    def run(self, run: Run, *values: Value) -> Any:
        """Check the arguments' types, and call the form that takes them."""
        if run.stale or tuple(map(type, values)) not in self._accepted:
            self._check(run, values)
        return (self.forms.get(len(values)) or self.forms[_VARIADIC])(run, *values)

    def _check(self, run: Run, values: Sequence[Value]) -> None:
        if _VARIADIC in self.forms:
            return
        pairs = zip(values, self._types[len(values)], strict=True)
        for number, (value, allowed) in enumerate(pairs, 1):
            if type_of(value) not in allowed:
                raise wrong_type(f"argument {number} of `{self.name}`", _either(allowed), value)
        self._accepted.add(tuple(map(type, values)))
        # Removing what is not there does nothing, so this alone takes a deleted element.
        if run.stale and self.name != "deleteNode":
            run.require(values)


FUNCTIONS: dict[str, Native] = {}
OPERATIONS: dict[str, Native] = {}
# The operations that change the model.
PERMANENT_OPERATIONS: set[str] = set()
NATIVE_SETS: dict[str, Callable[[Run], Set]] = {}


def _registering(table: dict[str, Native], names: Sequence[str]) -> Callable[[_F], _F]:
    def register(body: _F) -> _F:
        for name in names:
            table.setdefault(name, Native(name)).define(body)
        return body

    return register


def function(*names: str) -> Callable[[_F], _F]:
    """Return a decorator that defines an ASL function under each of these names."""
    return _registering(FUNCTIONS, names)


def operation(*names: str, permanent: bool = False) -> Callable[[_F], _F]:
    """Return a decorator that defines an ASL operation under each of these names."""
    if permanent:
        PERMANENT_OPERATIONS.update(names)
    return _registering(OPERATIONS, names)


def whole(number: float) -> int:
    """Return the number as an integer, or raise an error if it has a fraction."""
    if not number.is_integer():
        raise RunError(f"a position or count must be a whole number, not {number}")
    return int(number)


def _either(allowed: tuple[type, ...]) -> str:
    if allowed == get_args(Member):
        return "a single value"
    return " or ".join(TYPE_NAMES[kind] for kind in allowed)
