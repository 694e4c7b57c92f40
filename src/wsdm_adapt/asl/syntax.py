"""The syntax tree. Its nodes are immutable, hash by identity and know where they were written."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, fields
from datetime import date
from typing import NamedTuple, TypeAlias, TypeVar, dataclass_transform

_T = TypeVar("_T")


class Position(NamedTuple):
    """A place in a policy's source. Lines and columns count from 1."""

    file: str
    line: int
    column: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"


@dataclass_transform(frozen_default=True, eq_default=False)
def _syntax(cls: type[_T]) -> type[_T]:
    return dataclass(frozen=True, eq=False, slots=True)(cls)


@_syntax
class Syntax:
    """The base class of the tree's nodes."""

    at: Position


@_syntax
class Literal(Syntax):
    """A number, a boolean or a string."""

    value: float | bool | str


@_syntax
class Name(Syntax):
    """A variable, a `param`, a constant or a native set."""

    name: str


@_syntax
class SetOf(Syntax):
    """A set that is written out, as `{a, b}`."""

    members: tuple[Expression, ...]


@_syntax
class Apply(Syntax):
    """A call of a built-in function."""

    function: str
    arguments: tuple[Expression, ...]


@_syntax
class Cell(Syntax):
    """A tracking variable's cell, as `owner[indexes].name`."""

    owner: Expression
    indexes: tuple[Expression, ...]
    name: str


@_syntax
class Step(Syntax):
    """One FILTER, MAP or SORT. A pipeline is a chain of these, and `ALL` is a MAP."""

    kind: str
    source: Expression
    variable: str
    body: Expression


@_syntax
class Binary(Syntax):
    """Arithmetic, set algebra or a comparison. `==` is stored as `=`."""

    operator: str
    left: Expression
    right: Expression


@_syntax
class Logic(Syntax):
    """AND or OR."""

    operator: str
    left: Expression
    right: Expression


@_syntax
class Not(Syntax):
    """`NOT` and its operand."""

    operand: Expression


@_syntax
class Negate(Syntax):
    """A minus sign and its operand."""

    operand: Expression


Expression: TypeAlias = Literal | Name | SetOf | Apply | Cell | Step | Binary | Logic | Not | Negate


@_syntax
class RuleBlock(Syntax):
    """The rules between `begin` and `end`."""

    rules: tuple[Rule, ...]


@_syntax
class Loop(Syntax):
    """One iterator of a `forEach`; several iterators are nested loops."""

    variable: str
    source: Expression
    body: Rule


@_syntax
class Branch(Syntax):
    """`if condition then body`."""

    condition: Expression
    body: Rule


@_syntax
class Monitor(Syntax):
    """A `monitor` statement, which registers its body for an event."""

    event: str
    target: Expression | None
    condition: Expression | None
    body: Rule


@_syntax
class Declare(Syntax):
    """`addTrackingVariable`. Indexes mean nothing there, so they are not kept."""

    owner: Expression
    name: str
    initial: Expression | None


@_syntax
class Assign(Syntax):
    """`x := e`, and both forms of `let`."""

    name: str
    value: Expression


@_syntax
class Write(Syntax):
    """An assignment to a cell."""

    cell: Cell
    value: Expression


@_syntax
class Call(Syntax):
    """A `call` of a script."""

    script: str
    arguments: tuple[Expression, ...]


@_syntax
class Operation(Syntax):
    """A call of a built-in operation. `result` is the variable after `as`."""

    name: str
    arguments: tuple[Expression, ...]
    result: str | None


Rule: TypeAlias = RuleBlock | Loop | Branch | Monitor | Declare | Assign | Write | Call | Operation


@_syntax
class OnDate(Syntax):
    """A trigger's time: the start of one day."""

    day: date


@_syntax
class After(Syntax):
    """A trigger's time: a period after activation, once or repeatedly."""

    months: int
    seconds: int
    repeats: bool


@_syntax
class OnWeekday(Syntax):
    """A trigger's time: the start of a weekday, once or every week."""

    weekday: int  # Monday is 0
    repeats: bool


@_syntax
class OnMonth(Syntax):
    """A trigger's time: the start of a month, once or every year."""

    month: int  # January is 1
    repeats: bool


Time: TypeAlias = OnDate | After | OnWeekday | OnMonth


@_syntax
class Initialization(Syntax):
    """A clause that runs at activation. `when load do R` is one whose body is a monitor."""

    body: Rule


@_syntax
class TriggerClause(Syntax):
    """A `when` clause that runs at a time or on a condition."""

    cause: Time | Expression
    body: Rule


@_syntax
class Param(Syntax):
    """A `param` declaration with its default."""

    name: str
    default: Expression


@_syntax
class Script(Syntax):
    """A `script` definition."""

    name: str
    parameters: tuple[str, ...]
    body: Rule


@_syntax
class PolicyTree(Syntax):
    """A whole policy."""

    params: tuple[Param, ...]
    scripts: tuple[Script, ...]
    clauses: tuple[Initialization | TriggerClause, ...]


def children(tree: Syntax) -> Iterator[Syntax]:
    for field in fields(tree):
        value = getattr(tree, field.name)
        for item in value if type(value) is tuple else (value,):
            if isinstance(item, Syntax):
                yield item


def walk(tree: Syntax) -> Iterator[Syntax]:
    """Yield the tree and all below it in source order. Calls are not followed."""
    pending = [tree]
    while pending:
        yield (current := pending.pop())
        pending.extend(reversed(list(children(current))))


def same(first: object, second: object) -> bool:
    """Return whether two trees are spelled alike, wherever they stand."""
    if type(first) is not type(second):
        return False
    if isinstance(first, Syntax):
        names = [field.name for field in fields(first) if field.name != "at"]
        return all(same(getattr(first, name), getattr(second, name)) for name in names)
    if isinstance(first, tuple) and isinstance(second, tuple):
        return len(first) == len(second) and all(map(same, first, second))
    return first == second


def assigned_by(tree: Syntax) -> str | None:
    """Return the variable that this one rule sets."""
    if isinstance(tree, Assign):
        return tree.name
    return tree.result if isinstance(tree, Operation) else None


def names_in(tree: Syntax) -> set[str]:
    return {each.name for each in walk(tree) if isinstance(each, Name)}


def increment_of(write: Write) -> Expression | None:
    """Return the `e` of a write in the form `x.v := x.v + e`, which workers merge as a sum."""
    value = write.value
    if not isinstance(value, Binary) or value.operator not in ("+", "-"):
        return None
    if same(value.left, write.cell):
        return value.right if value.operator == "+" else Negate(value.at, value.right)
    if value.operator == "+" and same(value.right, write.cell):
        return value.left
    earlier = increment_of(Write(write.at, write.cell, value.left))
    return earlier and Binary(value.at, value.operator, earlier, value.right)
