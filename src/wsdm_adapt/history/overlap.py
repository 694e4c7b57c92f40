"""How many of some nodes each session viewed, and which sessions viewed the most of them.

The counts are binary numbers, added up for 64 sessions at a time. Each binary digit is one set of
sessions: if A viewed 1 of the nodes, B 2 and C 3, then digit 0 is {A, C} and digit 1 is {B, C}.

That costs five operations on the whole history for each node. With many nodes there is a shorter
way to the top few: a session cannot share more nodes than it has, so once some sessions are known
to share 13, all that are shorter than 13 can be passed over, and those are nearly all.
"""

from collections.abc import Iterator
from itertools import zip_longest

import numpy as np

from wsdm_adapt.arrays import Ints
from wsdm_adapt.history.bitsets import (
    Bits,
    count_memberships,
    is_empty,
    last_rows,
    unpack,
    word_count,
)
from wsdm_adapt.history.cohort import AllSessions, BitCohort
from wsdm_adapt.history.history import History

# With fewer nodes, the top sessions share so few that most sessions are long enough to rival them.
_MANY_NODES = 24
# Looking at this many sessions takes no longer than looking at fewer.
MIN_SESSIONS_SCANNED = 256
# A guess that is a little too low costs less than one that is too high and must be made again.
_GUESS_FACTOR = 0.9


class Overlap:
    """Counts how many of some nodes each session of a cohort viewed."""

    def __init__(self, cohort: BitCohort, nodes: Ints) -> None:
        self._cohort = cohort
        self._nodes = nodes
        self._digits: list[Bits] | None = None

    @property
    def digits(self) -> list[Bits]:
        """Return the binary digits of the counts, lowest first, each as a set of sessions."""
        if self._digits is None:
            self._digits = _add_up(map(self._cohort.history.viewer_bits, self._nodes.tolist()))
        return self._digits

    def counts(self) -> Ints:
        """Return the counts by position in the cohort."""
        counts = _as_numbers(self.digits, self._cohort.history.count, len(self._nodes))
        return self._cohort.by_position(counts)

    def having(self, count: int) -> Bits:
        """Return the sessions that viewed exactly that many of the nodes."""
        bits, unwanted = self._cohort.bits, None
        for place, digit in enumerate(self.digits):
            if count >> place & 1:
                bits = bits & digit
            else:
                unwanted = digit if unwanted is None else unwanted | digit
        return bits if unwanted is None else bits & ~unwanted

    def top(self, count: int) -> Ints:
        """Return the rows that viewed the most of the nodes: most first, then latest first."""
        if len(self._nodes) >= _MANY_NODES and isinstance(self._cohort, AllSessions):
            found = _top_among_longest(self._cohort, self._nodes, count)
            if found is not None:
                return found
        return self._top_by_digits(count)

    def _top_by_digits(self, count: int) -> Ints:
        """Find the top rows by splitting on each digit from the highest, the 1s first."""
        digits = self.digits
        rows: list[int] = []
        waiting = [(self._cohort.bits, len(digits))]
        while waiting and len(rows) < count:
            bits, digits_left = waiting.pop()
            if is_empty(bits):
                continue
            for place in reversed(range(digits_left)):
                if not is_empty(higher := bits & digits[place]):
                    waiting.append((bits ^ higher, place))
                    bits = higher
            rows += last_rows(bits, count - len(rows))
        return np.array(rows, np.int64)


def _add_up(column: Iterator[Bits]) -> list[Bits]:
    """Return the binary digits of each session's count over the sets, lowest first.

    This is written addition: a column of ones gives a digit, and its carries are the next column.

    The carries are passed on as they arise, so only a few sets are in memory at a time. The
    column's own arrays are written over.
    """
    first = next(column, None)
    if first is None:
        return []
    total = first

    def carries() -> Iterator[Bits]:
        nonlocal total
        for one, other in zip_longest(column, column):
            if other is None:
                carry = total & one
                total ^= one
            else:
                carry = one & other
                one ^= other
                carry |= np.bitwise_and(total, one, out=other)
                total ^= one
            yield carry

    higher = _add_up(carries())
    return [total, *higher]


def _as_numbers(digits: list[Bits], rows: int, largest: int) -> Ints:
    """Return, by row, the number that the digits spell."""
    counts = np.zeros(rows, np.min_scalar_type(largest + 1))
    for digit in reversed(digits):
        counts += counts
        counts += unpack(digit, rows)
    return counts


def _top_among_longest(everyone: AllSessions, nodes: Ints, count: int) -> Ints | None:
    """Return the top rows from the indexes of the longest sessions.

    The result is None if a session that is too short to be in them might belong to the top.
    """
    history = everyone.history
    nodes = nodes[nodes < history.node_count]
    wanted = count + (everyone.left_out is not None)

    def length_at(place: int) -> int:
        return max(history.base.longest.length_at(place), history.recent.longest.length_at(place))

    # The first guess: of a long session's nodes, the same share is among these as of all views.
    share = int(history.popularity.take(nodes).sum()) / max(history.pair_count, 1)
    guess = min(round(_GUESS_FACTOR * share * length_at(wanted)), length_at(MIN_SESSIONS_SCANNED))
    shortest_indexed = 1 + length_at(history.count)
    needed = max(guess, shortest_indexed)
    while len(nodes) and needed >= shortest_indexed:
        rows, overlaps = _overlaps_of_longest(history, nodes, needed)
        # No session that was passed over can rival these.
        candidates = (overlaps >= needed).nonzero()[0]
        if len(candidates) >= wanted:
            rows = rows.take(candidates)
            best = rows.take(np.lexsort((rows, overlaps.take(candidates)))[: -wanted - 1 : -1])
            top: Ints = best[best != everyone.left_out] if wanted > count else best
            return top[:count]
        needed = np.sort(overlaps, kind="stable").item(-wanted) if len(rows) >= wanted else 0
    return None


def _overlaps_of_longest(history: History, nodes: Ints, length: int) -> tuple[Ints, Ints]:
    """Return the rows of all sessions of at least that length and a few more, with overlaps."""
    old, new = history.base.longest, history.recent.longest
    old_words, new_words = word_count(old.count_from(length)), word_count(new.count_from(length))
    overlaps = count_memberships(old.table[nodes, :old_words], new.table[nodes, :new_words])
    # Either index may end within a word, whose spare bits stand for no session.
    old_rows, new_rows = old.rows[: 64 * old_words], new.rows[: 64 * new_words]
    rows = np.concatenate((old_rows, new_rows + history.base.count))
    overlaps = np.concatenate((overlaps[: len(old_rows)], overlaps[64 * old_words :]))
    return rows, overlaps[: len(rows)]
