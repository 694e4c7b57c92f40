"""Natives that read the recorded sessions."""

import numpy as np

from wsdm_adapt.arrays import Ints
from wsdm_adapt.asl.natives.sets import subset
from wsdm_adapt.asl.natives.table import function, whole
from wsdm_adapt.asl.run import Run
from wsdm_adapt.asl.values import Node, NodeSet, Session, SessionSet, Set, wrong_type
from wsdm_adapt.history import Cohort, Segment

# Array work costs a step per this many numbers.
_NUMBERS_PER_STEP = 1000


@function("trail")
def trail(run: Run, session: Session) -> NodeSet:
    latest_first = dict.fromkeys(reversed(run.views_of(session)))
    nodes = np.fromiter(reversed(latest_first), np.int64, len(latest_first))
    return NodeSet(run.model, nodes[run.model.alive[nodes]])


def _recorded(run: Run, sessions: Set) -> SessionSet:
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
    return subset(run, members, float(len(members) - whole(count) + 1), float(len(members)))


@function("readers")
def readers(run: Run, sessions: Set, node: Node) -> SessionSet:
    viewers = run.history.sessions_of(run.index_of(node))
    run.spend(1 + len(viewers) // _NUMBERS_PER_STEP)
    return SessionSet(run.history, viewers[_recorded(run, sessions).holds[viewers]])


@function("mostRead")
def most_read(run: Run, sessions: Set, count: float) -> NodeSet:
    counts = Cohort(run.history, _recorded(run, sessions).rows).viewer_counts()
    run.spend(1 + (len(counts) + int(counts.sum())) // _NUMBERS_PER_STEP)
    read = np.flatnonzero((counts > 0) & run.model.alive[: len(counts)])
    best_first = read[np.argsort(-counts[read], kind="stable")]
    return NodeSet(run.model, best_first[: min(max(whole(count), 0), len(read))])


@function("moves")
def moves(run: Run, sessions: Set, source: Node, target: Node) -> float:
    # A policy asks about many pairs of nodes in one set, so the last set's moves are kept.
    known, pairs = run.memo.get(moves, (None, None))
    if known is not sessions:
        pairs = _moves_in(_recorded(run, sessions))
        run.spend(len(pairs) // _NUMBERS_PER_STEP)
        run.memo[moves] = sessions, pairs
    pair = run.index_of(source) << 32 | run.index_of(target)
    return float(pairs.searchsorted(pair, "right") - pairs.searchsorted(pair))


def _moves_in(sessions: SessionSet) -> Ints:
    """Each pair of consecutive views as one number, `source << 32 | target`, sorted."""
    pairs = []
    for segment, rows in _by_segment(sessions):
        log = segment.log(rows)
        nodes = log.node.astype(np.int64)
        pairs.append((nodes[:-1] << 32 | nodes[1:])[log.session[:-1] == log.session[1:]])
    return np.sort(np.concatenate(pairs))


def _by_segment(sessions: SessionSet) -> list[tuple[Segment, Ints]]:
    history, rows = sessions.history, sessions.rows
    is_old = rows < history.base.count
    return [(history.base, rows[is_old]), (history.recent, rows[~is_old] - history.base.count)]
