"""Turns Lark's parse tree into the syntax tree, and spells out the language's shorthands."""

import math
import re
from datetime import date
from typing import Any, NamedTuple

from lark import Token, Tree
from lark.visitors import Transformer_NonRecursive

from wsdm_adapt.asl import syntax as s
from wsdm_adapt.asl.errors import LoadError
from wsdm_adapt.asl.syntax import Expression, Position, Rule

# Not taken from `calendar`, whose names follow the host's locale.
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
SECONDS_IN = {"seconds": 1, "minutes": 60, "hours": 3600, "days": 86_400, "weeks": 604_800}
MONTHS_IN = {"months": 1, "years": 12}
LONGEST_WAIT_YEARS = 1000
# The iterator of an `ALL`. No policy can spell it, so it hides none of the policy's names.
EACH_SESSION = "each session"

Listed = tuple[Expression, ...]


class _Iterator(NamedTuple):
    at: Position
    variable: str
    source: Expression


class _PendingStep(NamedTuple):
    at: Position
    kind: str
    variable: str
    body: Expression


def build(parsed: Tree[Token], file: str) -> s.Syntax:
    """Return the syntax tree for a parse tree from this file."""
    builder = _TreeBuilder(file)

    class Dispatcher(Transformer_NonRecursive[Token, s.Syntax]):
        """Calls the builder's method for each rule, without recursion."""

        def __default__(self, data: str, children: list[Any], meta: Any) -> Any:
            # A rule that matched no token has no position.
            at = Position(file, 1, 1) if meta.empty else Position(file, meta.line, meta.column)
            return getattr(builder, data)(at, *children)

    return Dispatcher(visit_tokens=False).transform(parsed)


def position_of(token: Token, file: str) -> Position:
    return Position(file, token.line or 1, token.column or 1)


class _TreeBuilder:
    """Builds syntax nodes, with a method for each grammar rule.

    Each gets the rule's position and its children.
    """

    def __init__(self, file: str) -> None:
        self._file = file

    def _at(self, token: Token) -> Position:
        return position_of(token, self._file)

    def _plain(self, token: Token) -> str:
        """Return the token as a name that is not a function's, and so may not end in `?`."""
        if token.endswith("?"):
            raise LoadError(f"`{token}`: only a function's name may end in `?`", self._at(token))
        return str(token)

    def _whole(self, token: Token) -> int:
        """Return the token as a positive whole number."""
        if len(token) > 12 or not token.isdigit() or int(token) == 0:
            cause = f"a time takes positive whole numbers of up to 12 digits, not {token[:20]}"
            raise LoadError(cause, self._at(token))
        return int(token)

    def policy(self, at: Position, *parts: s.Syntax) -> s.PolicyTree:
        return s.PolicyTree(
            at,
            tuple(part for part in parts if isinstance(part, s.Param)),
            tuple(part for part in parts if isinstance(part, s.Script)),
            tuple(part for part in parts if isinstance(part, s.Initialization | s.TriggerClause)),
        )

    def param(self, at: Position, name: Token, default: Expression) -> s.Param:
        return s.Param(at, self._plain(name), default)

    def script(self, at: Position, name: Token, names: tuple[str, ...], body: Rule) -> s.Script:
        return s.Script(at, self._plain(name), names, body)

    def names(self, at: Position, *names: Token) -> tuple[str, ...]:
        return tuple(map(self._plain, names))

    def on_event(
        self, at: Position, event: str, target: Expression | None, body: Rule
    ) -> s.Initialization:
        return s.Initialization(at, s.Monitor(at, event, target, None, body))

    def event(self, at: Position, word: Token) -> str:
        return str(word)

    def weekday(self, at: Position, word: Token) -> int:
        return WEEKDAYS.index(word)

    def month(self, at: Position, word: Token) -> int:
        return MONTHS.index(word) + 1

    def duration(self, at: Position, count: Token, unit: Token) -> tuple[int, str]:
        return self._whole(count), str(unit)

    def on_date(self, at: Position, day: Token, month: int, year: Token) -> s.OnDate:
        try:
            return s.OnDate(at, date(self._whole(year), month, self._whole(day)))
        except (ValueError, OverflowError):
            raise LoadError(f"there is no {day} {MONTHS[month - 1]} {year}", at) from None

    def after(self, at: Position, every: Token | None, *parts: tuple[int, str]) -> s.After:
        months = sum(count * MONTHS_IN.get(unit, 0) for count, unit in parts)
        seconds = sum(count * SECONDS_IN.get(unit, 0) for count, unit in parts)
        if months / 12 + seconds / (366 * SECONDS_IN["days"]) > LONGEST_WAIT_YEARS:
            raise LoadError(f"a time may be at most {LONGEST_WAIT_YEARS} years away", at)
        return s.After(at, months, seconds, every is not None)

    def on_weekday(self, at: Position, every: Token | None, weekday: int) -> s.OnWeekday:
        return s.OnWeekday(at, weekday, every is not None)

    def on_month(self, at: Position, every: Token | None, month: int) -> s.OnMonth:
        return s.OnMonth(at, month, every is not None)

    def block(self, at: Position, *rules: Rule) -> s.RuleBlock:
        return s.RuleBlock(at, rules)

    def iterator(self, at: Position, name: Token, source: Expression) -> _Iterator:
        return _Iterator(at, self._plain(name), source)

    def loop(self, at: Position, outermost: _Iterator, *rest: Any) -> Rule:
        *inner, body = rest
        for iterator in reversed(inner):
            body = s.Loop(iterator.at, iterator.variable, iterator.source, body)
        return s.Loop(at, outermost.variable, outermost.source, body)

    def declare(self, at: Position, cell: s.Cell, initial: Expression | None) -> s.Declare:
        return s.Declare(at, cell.owner, cell.name, initial)

    def assign(self, at: Position, name: Token, value: Expression | None) -> s.Assign:
        if value is None:
            value = s.SetOf(at, ()) if name[0].isupper() else s.Literal(at, 0.0)
        return s.Assign(at, self._plain(name), value)

    def call(self, at: Position, applied: s.Apply) -> s.Call:
        return s.Call(at, applied.function, applied.arguments)

    def operation(self, at: Position, applied: s.Apply, result: Token | None) -> s.Operation:
        name = None if result is None else self._plain(result)
        return s.Operation(at, applied.function, applied.arguments, name)

    def expression(self, at: Position, *operands: Expression) -> Expression:
        return _balanced("OR", operands)

    def conjunction(self, at: Position, *operands: Expression) -> Expression:
        return _balanced("AND", operands)

    def terms(self, at: Position, left: Expression, *rest: Any) -> Expression:
        for operator, right in zip(rest[::2], rest[1::2], strict=True):
            spelling = "=" if operator == "==" else str(operator)
            left = s.Binary(self._at(operator), spelling, left, right)
        return left

    def over_sessions(self, at: Position, cell: s.Cell) -> s.Step:
        """Spell out `ALL` as a MAP over `Sessions`."""
        if cell.indexes:
            raise LoadError("`ALL` supplies the session, so its cell takes no index", at)
        indexed = s.Cell(cell.at, cell.owner, (s.Name(at, EACH_SESSION),), cell.name)
        return s.Step(at, "MAP", s.Name(at, "Sessions"), EACH_SESSION, indexed)

    def number(self, at: Position, digits: Token) -> s.Literal:
        if not math.isfinite(value := float(digits)):
            raise LoadError("this number is too large", at)
        return s.Literal(at, value)

    def string(self, at: Position, quoted: Token) -> s.Literal:
        return s.Literal(at, re.sub(r"\\(.)", r"\1", quoted[1:-1]))

    def boolean(self, at: Position, word: Token) -> s.Literal:
        return s.Literal(at, word == "true")

    def name(self, at: Position, word: Token) -> s.Name:
        return s.Name(at, self._plain(word))

    def set_of(self, at: Position, members: Listed | None) -> s.SetOf:
        return s.SetOf(at, members or ())

    def step(self, at: Position, kind: Token, name: Token, body: Expression) -> _PendingStep:
        return _PendingStep(at, str(kind), self._plain(name), body)

    def pipeline(self, at: Position, source: Expression, *steps: _PendingStep) -> Expression:
        for step in steps:
            source = s.Step(step.at, step.kind, source, step.variable, step.body)
        return source

    def cell(self, at: Position, owner: Expression, indexes: Listed | None, name: Token) -> s.Cell:
        return s.Cell(at, owner, indexes or (), self._plain(name))

    def apply(self, at: Position, name: Token, arguments: Listed | None) -> s.Apply:
        return s.Apply(at, str(name), arguments or ())

    def listed(self, at: Position, *expressions: Expression) -> Listed:
        return expressions

    snippet = block
    comparison = factors = terms
    initialization = s.Initialization
    trigger = s.TriggerClause
    branch = s.Branch
    monitor = s.Monitor
    write = s.Write
    inverted = s.Not
    negated = s.Negate


def _balanced(operator: str, operands: Listed) -> Expression:
    """Join the operands in a balanced tree.

    AND and OR are associative, so a long list of conditions need not be a deep tree.
    """
    if len(operands) == 1:
        return operands[0]
    half = (len(operands) + 1) // 2
    left, right = _balanced(operator, operands[:half]), _balanced(operator, operands[half:])
    return s.Logic(left.at, operator, left, right)
