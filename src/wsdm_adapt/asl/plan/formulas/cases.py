"""Drops the branches of a value that cannot be taken.

ASL has no `else`, so `if a > b then x := 1; if a <= b then x := 2` seems to leave `x` as it was
in some third case. A loop would then seem to depend on its previous round.
"""

from collections.abc import Hashable
from functools import cache

from wsdm_adapt.asl.plan.formulas.algebra import both, negate, select
from wsdm_adapt.asl.plan.formulas.terms import Kind, Term

_MAX_ATOMS = 14
_CASES = 1 << _MAX_ATOMS
_ALL_CASES = (1 << _CASES) - 1
_MAX_BRANCHES = 64


def prune(value: Term, given: Term) -> Term:
    """Return a simpler term that equals the value wherever `given` holds."""
    budget = _MAX_BRANCHES

    def visit(term: Term, path: Term) -> Term:
        nonlocal budget
        budget -= 1
        if term.op != "select" or budget < 0:
            return term
        condition, then, otherwise = term.args
        if_so, if_not = both(path, condition), both(path, negate(condition))
        if not _is_possible(if_not):
            return visit(then, path)
        if not _is_possible(if_so):
            return visit(otherwise, path)
        return select(condition, visit(then, if_so), visit(otherwise, if_not))

    return visit(value, given)


def _is_possible(condition: Term) -> bool:
    """Return False only if the condition can never hold.

    This fills in a truth table. An integer is one of its columns, with a bit for each row, and an
    *atom* is a part of the condition that is not looked into.
    """
    atoms: dict[Hashable, int] = {}

    def atom(key: Hashable) -> int:
        return _column(atoms.setdefault(key, len(atoms)) % _MAX_ATOMS)

    def below(left: Term, right: Term) -> int:
        # Two atoms per pair give its three orders: below, above, and neither.
        pair = frozenset((left, right))
        differs, ascends = atom((pair, "differs")), atom((pair, "ascends"))
        return differs & (ascends if id(left) < id(right) else ~ascends)

    @cache
    def cases(term: Term) -> int:
        match term:
            case Term("constant"):
                return -1 if term.data else 0
            case Term("not", (operand,)):
                return ~cases(operand)
            case Term("and", (left, right)):
                return cases(left) & cases(right)
            case Term("<", (left, right)):
                return below(left, right)
            case Term("=", (left, right)) if left.kind is Kind.NUMBER:
                return ~(below(left, right) | below(right, left))
        return atom(term)

    return bool(cases(condition) & _ALL_CASES) or len(atoms) > _MAX_ATOMS


@cache
def _column(place: int) -> int:
    """Return the rows whose number has that bit set."""
    return int(("1" * (1 << place) + "0" * (1 << place)) * (_CASES >> place + 1), 2)
