"""Session links that are added many at a time, and written out only if something looks at them.

Most requests add a recommender's picks, show the first few and drop them all. As facts, each
would cost three writes and four reads.
"""

from collections.abc import Sequence
from typing import NamedTuple

from wsdm_adapt.asl.facts import OFFER
from wsdm_adapt.asl.run import Run
from wsdm_adapt.asl.values import Node, Session, SessionLink
from wsdm_adapt.model import LinkType

# In a run's memo: the batches that are not written out, by their link type.
BATCHES = "batches"

# A target's index, its score and its reason.
Pick = tuple[int, float, str]


class Batch(NamedTuple):
    source: Node
    place: int
    picks: Sequence[Pick]


def batches(run: Run) -> dict[LinkType, Batch]:
    held: dict[LinkType, Batch] = run.memo.get(BATCHES) or {}
    return held


def add_batch(
    run: Run, kind: LinkType, session: Session, source: Node, picks: Sequence[Pick]
) -> None:
    """`picks` are distinct, best first."""
    write_out(run, kind)
    run.sweep()
    batch = Batch(source, run.next_order(), picks)
    can_wait = kind in run.passing_types and session == run.session
    if can_wait and not any(link.type is kind for link in run.links_of(session)):
        run.memo[BATCHES] = batches(run) | {kind: batch}
    else:
        run.spend(len(picks))
        _write(run, kind, session, batch)


def take_batch(run: Run, kind: LinkType) -> Batch | None:
    held = batches(run)
    if kind in held:
        run.memo[BATCHES] = {other: batch for other, batch in held.items() if other is not kind}
    return held.get(kind)


def write_out(run: Run, kind: LinkType) -> None:
    if BATCHES in run.memo and (batch := take_batch(run, kind)):
        assert run.session
        _write(run, kind, run.session, batch)


def _write(run: Run, kind: LinkType, session: Session, batch: Batch) -> None:
    for place, (index, score, reason) in enumerate(batch.picks, batch.place):
        link = SessionLink(kind, session, batch.source, Node(run.model.node_ids[index]))
        if run.get((OFFER, link)) is None:
            run.write((OFFER, link), place)
        run.write(("score", link), float(score))
        run.write(("reason", link), str(reason))
