"""Natives for sets, statistics and text, and for sets of recorded sessions."""

import statistics
from collections.abc import Callable, Sequence
from typing import cast

import numpy as np

from wsdm_adapt.arrays import Ints
from wsdm_adapt.asl.errors import RunError
from wsdm_adapt.asl.natives.table import function, whole
from wsdm_adapt.asl.run import ITEMS_PER_STEP, Run
from wsdm_adapt.asl.values import (
    Member,
    Node,
    NodeSet,
    Session,
    SessionSet,
    Set,
    Value,
    finite,
    show,
    wrong_type,
)
from wsdm_adapt.history import Cohort, Segment

MAX_TEXT = 10_000


# Array work costs a step per this many numbers.
_NUMBERS_PER_STEP = 1000


@function("length")
def length(run: Run, members: Set) -> float:
    return float(len(members))


@function("subset")
def subset(run: Run, members: Set, first: float, last: float) -> Set:
    """Return the members from position `first` to `last`, counted from 1."""
    size = len(members)
    return _part(run, members, min(max(whole(first) - 1, 0), size), min(max(whole(last), 0), size))


@function("project")
def project(run: Run, members: Set, position: float) -> Member:
    """Return the member at a position, counted from 1."""
    if not 1 <= (place := whole(position)) <= len(members):
        raise RunError(f"there is no position {show(position)} in a set of {len(members)}")
    return _part(run, members, place - 1, place).members[0]


@function("projection")
def projection(run: Run, members: Set) -> Member:
    """Return the first member."""
    return project(run, members, 1.0)


def _part(run: Run, members: Set, start: int, stop: int) -> Set:
    if type(members).part is Set.part:
        # Such a set makes all of its members before it gives any.
        run.spend((stop - start) // ITEMS_PER_STEP if "members" in vars(members) else len(members))
    return members.part(start, stop)


@function("addElement")
def add_element(run: Run, members: Set, new: Member) -> Set:
    run.spend(len(members))
    return Set.of((*members.members, new))


@function("addElementAtIndex")
def add_element_at_index(run: Run, members: Set, new: Member, position: float) -> Set:
    run.spend(len(members))
    others = [member for member in members.members if not isinstance(new, tuple) or member != new]
    others.insert(min(max(whole(position) - 1, 0), len(others)), new)
    return Set(tuple(others))


def joined(run: Run, separator: str, values: Sequence[Value]) -> str:
    """Return the values as text, with the separator between them.

    It stops soon after it has passed the length that a string may have.
    """
    text = show(values[0])
    for value in values[1:]:
        if len(text) <= MAX_TEXT:
            text += separator + show(value)
    run.spend(len(text) // ITEMS_PER_STEP)
    return text


@function("text")
def text(run: Run, *values: Value) -> str:
    if len(result := joined(run, "", values)) > MAX_TEXT:
        raise RunError(f"a string may have at most {MAX_TEXT:,} characters")
    return result


def _median_deviation(numbers: Sequence[float]) -> float:
    median = statistics.median(numbers)
    return statistics.median([abs(number - median) for number in numbers])


STATISTICS: dict[str, Callable[[Sequence[float]], float]] = {
    "min": min,
    "max": max,
    "average": statistics.fmean,
    "range": lambda numbers: max(numbers) - min(numbers),
    "middle": lambda numbers: (max(numbers) + min(numbers)) / 2,
    "median": statistics.median,
    "mad": _median_deviation,
    "stdev": lambda numbers: statistics.stdev(numbers) if len(numbers) > 1 else 0.0,
}


def _define_statistic(name: str) -> None:
    @function(name)
    def statistic(run: Run, numbers: Set) -> float:
        run.spend(len(numbers))
        for member in numbers.members:
            if type(member) is not float:
                raise wrong_type(f"each member in `{name}`", "a number", member)
        try:
            result = STATISTICS[name](cast(Sequence[float], numbers.members)) if numbers else 0.0
        except OverflowError:
            result = float("inf")
        return finite(result)


for _name in STATISTICS:
    _define_statistic(_name)


@function("trail")
def trail(run: Run, session: Session) -> NodeSet:
    """Return the session's distinct living nodes, in the order of their latest views."""
    latest_first = dict.fromkeys(reversed(run.views_of(session)))
    nodes = np.fromiter(reversed(latest_first), np.int64, len(latest_first))
    return NodeSet(run.model, nodes[run.model.alive[nodes]])


def _recorded(run: Run, sessions: Set) -> SessionSet:
    """Return those of the sessions that the history holds."""
    if isinstance(sessions, SessionSet):
        return sessions
    run.spend(len(sessions))
    rows = []
    for member in sessions.members:
        if not isinstance(member, Session):
            raise wrong_type("each member of this set", "a session", member)
        if (row := run.history.row_of(member.key)) is not None:
            rows.append(row)
    return SessionSet(run.history, np.array(rows, np.int64))


@function("latest")
def latest(run: Run, members: Set, count: float) -> Set:
    """Return the last `count` members."""
    return subset(run, members, float(len(members) - whole(count) + 1), float(len(members)))


@function("readers")
def readers(run: Run, sessions: Set, node: Node) -> SessionSet:
    """Return those of the sessions that viewed the node."""
    viewers = run.history.sessions_of(run.index_of(node))
    run.spend(1 + len(viewers) // _NUMBERS_PER_STEP)
    return SessionSet(run.history, viewers[_recorded(run, sessions).holds[viewers]])


@function("mostRead")
def most_read(run: Run, sessions: Set, count: float) -> NodeSet:
    """Return the `count` nodes that the most of these sessions viewed, most first."""
    counts = Cohort(run.history, _recorded(run, sessions).rows).viewer_counts()
    run.spend(1 + (len(counts) + int(counts.sum())) // _NUMBERS_PER_STEP)
    read = np.flatnonzero((counts > 0) & run.model.alive[: len(counts)])
    best_first = read[np.argsort(-counts[read], kind="stable")]
    return NodeSet(run.model, best_first[: min(max(whole(count), 0), len(read))])


@function("moves")
def moves(run: Run, sessions: Set, source: Node, target: Node) -> float:
    """Return how often these sessions went straight from one node to the other."""
    # A policy asks about many pairs of nodes in one set, so the last set's moves are kept.
    known, pairs = run.memo.get(moves, (None, None))
    if known is not sessions:
        pairs = _moves_in(_recorded(run, sessions))
        run.spend(len(pairs) // _NUMBERS_PER_STEP)
        run.memo[moves] = sessions, pairs
    pair = run.index_of(source) << 32 | run.index_of(target)
    return float(pairs.searchsorted(pair, "right") - pairs.searchsorted(pair))


def _moves_in(sessions: SessionSet) -> Ints:
    """Return each move as one number, `source << 32 | target`, sorted."""
    pairs = []
    for segment, rows in _by_segment(sessions):
        log = segment.log(rows)
        source = log.came_from().astype(np.int64)
        pairs.append((source << 32 | log.node)[source >= 0])
    return np.sort(np.concatenate(pairs))


def _by_segment(sessions: SessionSet) -> list[tuple[Segment, Ints]]:
    history, rows = sessions.history, sessions.rows
    is_old = rows < history.base.count
    return [(history.base, rows[is_old]), (history.recent, rows[~is_old] - history.base.count)]
