"""Finds closed forms for the values that one round of a loop leaves to the next.

Each such value is a hole with an *update*: its value after a round, in terms of the holes before.
The rules here look only at the shape of an update:

    if c then x := true        select(c, true, x)        whether any member has c
    x := x + e                 x + e                     a sum; with `*`, a product
    if c then S := S + {n}     select(c, union(S, n), S) a filter or a map
    if c then x := e           select(c, e, x)           the e of the last member that has c
    if e < x then x := e       select(e < x, e, x)       a minimum

What fits none is stepped through in a `fold`.
"""

from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

from wsdm_adapt.asl.plan.formulas import algebra as a
from wsdm_adapt.asl.plan.formulas import sets
from wsdm_adapt.asl.plan.formulas.budget import ORDER_OF_TRAILS
from wsdm_adapt.asl.plan.formulas.terms import (
    FALSE,
    ONE,
    SETS,
    TRUE,
    UNSET,
    ZERO,
    Fold,
    Kind,
    Term,
    make,
    new_hole,
    other_argument,
    unknown,
)


class Recurrence(NamedTuple):
    """A hole's value before the loop, and its value after one round."""

    initial: Term
    update: Term


class Solver:
    """Solves the holes of one loop. A hole that depends on others waits until they are solved."""

    def __init__(self, axis: Term, is_ordered: bool, recurrences: dict[Term, Recurrence]) -> None:
        self._axis = axis
        self._is_ordered = is_ordered
        self._given = recurrences
        self._unsolved = dict(recurrences)
        self._holes = set(recurrences)
        # Each hole's value after the loop.
        self.final: dict[Term, Term] = {}
        # Values at the start of a round, along the axis, as far as they are known.
        self.during: dict[Term, Term] = {}

    def solve(self) -> None:
        """Fill in `final`, by closed forms as far as they go and by folds for the rest."""
        self._count_growing_sets()
        left = None
        while left != len(self._unsolved):
            left = len(self._unsolved)
            for hole in list(self._unsolved):
                if hole in self._unsolved:
                    self._try(hole)
        stepped = [hole for hole in self._unsolved if hole in self._given]
        # One that starts unset gets a fold of its own, which need not run if nothing reads it.
        self._fold([hole for hole in stepped if self._given[hole].initial is not UNSET])
        for hole in stepped:
            if hole not in self.final:
                self._fold([hole])

    def _try(self, hole: Term) -> None:
        """Solve the hole, if one of the rules fits and it waits for no other."""
        initial, update = self._unsolved[hole]
        update = a.substitution(self.during)(update)
        if update is hole:
            self.final[hole] = self.during[hole] = initial
        elif update.holes & self._holes - {hole}:
            return
        else:
            update = self._without_limit(hole, initial, update)
            rules = self._flag, self._total, self._gathered, self._latest, self._extreme
            final = next(filter(None, (rule(hole, initial, update) for rule in rules)), None)
            if final is None:
                return
            self.final[hole] = final
        del self._unsolved[hole]

    def _note_during(self, hole: Term, value: Term) -> None:
        if self._is_ordered:
            self.during[hole] = value

    def _if_ordered(self, value: Term) -> Term:
        return value if self._is_ordered else unknown(value.kind, ORDER_OF_TRAILS)

    def _count_growing_sets(self) -> None:
        """Replace the length of each set that gains the loop's own members by a counter."""
        for hole, (initial, update) in self._given.items():
            match update:
                case Term("select", (guard, Term("union", (old, added)), same)) if (
                    old is same is hole and initial.op == "empty" and added is sets.one(self._axis)
                ):
                    counter = new_hole(Kind.NUMBER, hole.data.name)
                    self.during[sets.length(hole)] = counter
                    guard = a.substitute(guard, sets.length(hole), counter)
                    counted = a.select(guard, a.add(counter, ONE), counter)
                    self._unsolved[counter] = Recurrence(ZERO, counted)
                    self._holes.add(counter)
        counted_up = a.substitution(self.during)
        for hole, (initial, update) in self._unsolved.items():
            self._unsolved[hole] = Recurrence(initial, counted_up(update))

    def _without_limit(self, hole: Term, initial: Term, update: Term) -> Term:
        """Rewrite the test of a limited counter in terms of an unlimited one.

        In `if c AND i < k then i := i + 1`, the test passes as often either way.
        """
        match update:
            case Term("select", (guard, Term("+", (old, step)), same)) if (
                old is same is hole and step.op == "constant" and step.data > 0 and self._is_ordered
            ):
                tests = [each for each in a.conjuncts(guard) if hole in each.holes]
                if len(tests) == 1 and self._is_upper_limit(tests[0], hole):
                    rest = a.every(each for each in a.conjuncts(guard) if each is not tests[0])
                    count = a.add(initial, a.prefix(self._axis, a.select(rest, step, ZERO)))
                    test = tests[0].args[0] if tests[0].op == "not" else tests[0]
                    self.during[test] = a.substitute(test, hole, count)
                    return a.substitute(update, test, self.during[test])
        return update

    def _is_upper_limit(self, test: Term, hole: Term) -> bool:
        match test:
            case Term("<", (count, limit)) | Term("not", (Term("<", (limit, count)),)):
                return count is hole and self._axis not in limit.axes and hole not in limit.holes
        return False

    def _flag(self, hole: Term, initial: Term, update: Term) -> Term | None:
        """Solve a value that can only ever be switched to one other."""
        if hole.kind is Kind.BOOLEAN:
            if_true, if_false = (a.substitute(update, hole, value) for value in (TRUE, FALSE))
            if if_true is not TRUE and if_false is not FALSE:
                return None
            value, guard = (TRUE, if_false) if if_true is TRUE else (FALSE, a.negate(if_true))
        else:
            guard, value = assignment(update, hole)
            if hole in value.holes or self._axis in value.axes:
                return None
            guard = a.substitute(guard, hole, initial)
        before = a.less(ZERO, a.prefix(self._axis, a.select(guard, ONE, ZERO)))
        self._note_during(hole, a.select(before, value, initial))
        return a.select(a.exists(self._axis, guard), value, initial)

    def _total(self, hole: Term, initial: Term, update: Term) -> Term | None:
        """Solve a sum or a product."""
        if hole.kind is not Kind.NUMBER:
            return None
        if step := increase(update, hole):
            self._note_during(hole, a.add(initial, a.prefix(self._axis, step)))
            return a.add(initial, a.reduction("sum", self._axis, TRUE, step))
        if factor := _change(update, hole, "*", "/", ONE):
            return a.arithmetic("*", initial, a.reduction("product", self._axis, TRUE, factor))
        return None

    def _gathered(self, hole: Term, initial: Term, update: Term) -> Term | None:
        """Solve a set that gains or loses one member in a round."""
        guard, value = assignment(update, hole)
        is_plain = value.op in ("union", "difference", "concat", "prepend")
        if not is_plain or value.args[0] is not hole or value.args[1].op != "one":
            return None
        if hole in guard.holes | value.args[1].holes:
            return None
        condition, member = value.args[1].args
        guard = a.both(guard, condition)
        part = sets.Part(self._axis, guard, member, self._is_ordered)
        if self._axis not in member.axes and hole.kind in sets.ELEMENT_SETS:
            part = sets.Part(None, a.exists(self._axis, guard), member)
        members = sets.assemble([part])
        if value.op == "concat":
            return sets.concat(initial, members)
        if value.op == "prepend":
            members = make("reverse", members.kind, members)
        if member is not self._axis:
            members = sets.without_repeats(members)
        if value.op == "prepend":
            return sets.combine("union", members, initial)
        result = sets.combine(value.op, initial, members)
        if hole.kind in sets.ELEMENT_SETS or initial.op == "empty":
            return result
        # Set algebra drops repeated numbers, but only if it takes place at all.
        return a.select(a.exists(self._axis, guard), result, initial)

    def _latest(self, hole: Term, initial: Term, update: Term) -> Term | None:
        """Solve a value that is overwritten without being read."""
        guard, value = assignment(update, hole)
        if hole in guard.holes | value.holes:
            return None
        return self._chosen("last", guard, value, initial)

    def _chosen(self, op: str, guard: Term, value: Term, otherwise: Term) -> Term:
        """Return the value of the first or last member that passes the guard, if any does."""
        if value.kind in SETS:
            chosen = unknown(value.kind, "it keeps a set from one round of a loop")
        else:
            chosen = self._if_ordered(a.reduction(op, self._axis, guard, value))
        return a.select(a.exists(self._axis, guard), chosen, otherwise)

    def _extreme(self, hole: Term, initial: Term, update: Term) -> Term | None:
        """Solve the lowest or highest value so far, and whatever is noted with each new one."""
        guard, value = assignment(update, hole)
        if hole.kind is not Kind.NUMBER:
            return None
        if value.op in ("lesser", "greater") and hole in value.args:
            other = other_argument(value, hole)
            op = "min" if value.op == "lesser" else "max"
            if hole not in guard.holes | other.holes:
                return a.arithmetic(value.op, initial, a.reduction(op, self._axis, guard, other))
        if hole in value.holes:
            return None
        rest = [each for each in a.conjuncts(guard) if hole not in each.holes]
        for op, winner, beats in _comparisons(value):
            if set(a.conjuncts(guard)) - set(rest) == {beats(hole)}:
                best = a.reduction(op, self._axis, a.every(rest), value)
                wins = a.every([*rest, a.equal(value, best), beats(initial)])
                self._solve_companions(hole, guard, winner, wins)
                return a.arithmetic(a.COMBINE[op], initial, best)
        return None

    def _solve_companions(self, extreme: Term, guard: Term, winner: str, wins: Term) -> None:
        """Solve the holes that are set with an extreme, as the winning member's values."""
        for hole, (initial, update) in list(self._unsolved.items()):
            when, value = assignment(a.substitution(self.during)(update), hole)
            is_companion = set(a.conjuncts(when)) == set(a.conjuncts(guard))
            if is_companion and hole is not extreme and not value.holes & self._holes:
                self.final[hole] = self._chosen(winner, wins, value, initial)
                del self._unsolved[hole]

    def _fold(self, wanted: list[Term]) -> None:
        """Solve the holes by stepping through the loop, with all that they depend on."""
        if not wanted:
            return
        holes = list(wanted)
        for hole in holes:  # The list grows by what its members depend on.
            needs = self._given[hole].update.holes
            holes += [other for other in self._given if other in needs and other not in holes]
        initials, updates = zip(*(self._given[hole] for hole in holes), strict=True)
        # A member at which no hole changes can be left out beforehand.
        guards = [a.conjuncts(assignment(self._given[hole].update, hole)[0]) for hole in holes]
        shared = [x for x in guards[0] if all(x in others for others in guards)]
        prefilter = a.every(
            x for x in shared if x.axes == {self._axis} and not x.holes & self._holes
        )
        members = sets.assemble([sets.Part(self._axis, prefilter, self._axis)])
        # A condition that only the holes can change stays false once it is. Inside another loop,
        # though, it may be false for some of that loop's members only.
        is_inner = any(x.axes - {self._axis} or x.holes - self._holes for x in initials + updates)
        goes_on = a.every(x for x in shared if not (x.axes or is_inner))
        member = new_hole(self._axis.kind, "member", origin=self._axis.data.origin)
        known = dict.fromkeys(a.conjuncts(a.both(prefilter, goes_on)), TRUE)
        in_round = a.substitution(known | {self._axis: member})
        steps = tuple(map(in_round, updates))
        fold = Fold(members, member, goes_on, tuple(holes), initials, steps).term()
        for place, hole in enumerate(wanted):
            kind = updates[place].kind
            self.final[hole] = self._if_ordered(make("item", kind, fold, data=place))


def _comparisons(value: Term) -> Iterator[tuple[str, str, Callable[[Term], Term]]]:
    """Yield each way to compare a value with the best so far, and which of equals wins by it."""
    yield "min", "first", lambda best: a.less(value, best)
    yield "max", "first", lambda best: a.less(best, value)
    yield "min", "last", lambda best: a.negate(a.less(best, value))
    yield "max", "last", lambda best: a.negate(a.less(value, best))


def assignment(update: Term, hole: Term) -> tuple[Term, Term]:
    """Return the guard and the value for which the update is `if guard then hole := value`."""

    @cache
    def split(term: Term) -> tuple[Term, Term]:
        if term.op != "select":
            return FALSE if term is hole else TRUE, term
        condition = term.args[0]
        (if_so, then), (if_not, otherwise) = map(split, term.args[1:])
        if FALSE in (if_so, if_not):
            value = otherwise if if_so is FALSE else then
        else:
            value = a.select(condition, then, otherwise)
        return a.select(condition, if_so, if_not), value

    return split(update)


def increase(update: Term, hole: Term) -> Term | None:
    """Return what the update adds to the hole, if that is all it does."""
    return _change(update, hole, "+", "-", ZERO)


def _change(update: Term, hole: Term, sign: str, inverse: str, neutral: Term) -> Term | None:
    """Return the `e` for which the update is `hole sign e`, if there is one."""

    @cache
    def change(term: Term) -> Term | None:
        if term is hole:
            return neutral
        if term is ZERO and sign == "*":
            return ZERO
        if term.op == "select" and hole not in term.args[0].holes:
            then, otherwise = map(change, term.args[1:])
            return then and otherwise and a.select(term.args[0], then, otherwise)
        if term.op in (sign, inverse):
            left, right = term.args
            if term.op == sign and hole not in left.holes:
                left, right = right, left
            if hole not in right.holes and (inner := change(left)):
                return a.arithmetic(term.op, inner, right)
        return None

    return change(update)
