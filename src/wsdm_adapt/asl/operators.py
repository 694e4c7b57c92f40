"""What the binary operators and SORT do to values."""

import operator
from collections.abc import Callable, Hashable, Sequence

import numpy as np

from wsdm_adapt.asl.errors import RunError
from wsdm_adapt.asl.run import ITEMS_PER_STEP, Run
from wsdm_adapt.asl.values import (
    TYPE_NAMES,
    Member,
    Session,
    SessionSet,
    Set,
    Value,
    finite,
    type_of,
)


def _divide(dividend: float, divisor: float) -> float:
    return dividend / divisor if divisor else 0.0


ON_NUMBERS: dict[str, Callable[[float, float], float | bool]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": _divide,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "!=": operator.ne,
}


def binary(run: Run, sign: str, left: Value, right: Value) -> Value:
    """Apply a binary operator, or raise an error if it does not take these types."""
    if type(left) is float and type(right) is float and sign in ON_NUMBERS:
        return finite(ON_NUMBERS[sign](left, right))
    if sign in ("=", "!="):
        return _equal(run, left, right) == (sign == "=")
    if isinstance(left, Set) and sign in ON_SETS:
        if isinstance(right, Set):
            return ON_SETS[sign](run, left, right)
        if sign in ("+", "-"):
            return ON_SETS[sign](run, left, Set((right,)))
    hint = "; join strings with text(...)" if sign == "+" and type(left) is str else ""
    first, second = TYPE_NAMES[type_of(left)], TYPE_NAMES[type_of(right)]
    raise RunError(f"`{sign}` does not take {first} and {second}{hint}")


def _equal(run: Run, left: Value, right: Value) -> bool:
    if isinstance(left, Set) and isinstance(right, Set):
        if not (left and right):
            return not (left or right)
        return _distinct(run, left).keys() == _distinct(run, right).keys()
    return type(left) is type(right) and left == right


def _distinct(run: Run, members: Set) -> dict[Hashable, Member]:
    """Return the set's distinct members, and charge steps for finding them.

    A set that has been indexed before is cheap, so that `S := S + n` in a loop is too.
    """
    is_indexed = "distinct" in vars(members)
    run.spend(len(members) // ITEMS_PER_STEP if is_indexed else len(members))
    return members.distinct


def _indexed(distinct: dict[Hashable, Member]) -> Set:
    """Return the set of these members, with its index already in place."""
    result = Set(tuple(distinct.values()))
    result.distinct = distinct
    return result


def _union(run: Run, left: Set, right: Set) -> Set:
    return _indexed(_distinct(run, left) | _distinct(run, right))


def _difference(run: Run, left: Set, right: Set) -> Set:
    return _select(run, left, right, shared=False)


def _intersection(run: Run, left: Set, right: Set) -> Set:
    return _select(run, left, right, shared=True)


def _select(run: Run, left: Set, right: Set, *, shared: bool) -> Set:
    """Return the members of `left` that are in `right`, or those that are not."""
    if isinstance(left, SessionSet) and isinstance(right, SessionSet):
        run.spend(1)
        return SessionSet(left.history, left.rows[right.holds[left.rows] == shared])
    run.spend(len(left))
    others = _distinct(run, right)
    return _indexed({key: x for key, x in left.distinct.items() if (key in others) == shared})


ON_SETS = {
    "+": _union,
    "UNION": _union,
    "-": _difference,
    "/": _difference,
    "DIFFERENCE": _difference,
    "*": _intersection,
    "INTERSECT": _intersection,
}


def sort(run: Run, members: Sequence[Member], keys: Sequence[float]) -> Set:
    """Return the members by ascending key. Among sessions with equal keys, the newest is first."""
    ties = [0] * len(members)
    sessions = [member for member in members if isinstance(member, Session)]
    if len(sessions) == len(members):
        # Rows are in order of start, and a session that has none yet is the newest.
        rows = (run.history.row_of(session.key) for session in sessions)
        ties = [-run.history.count if row is None else -row for row in rows]
    return Set(tuple([members[place] for place in np.lexsort((ties, keys)).tolist()]))
