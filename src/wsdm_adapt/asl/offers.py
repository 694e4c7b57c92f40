"""Session links that are added many at a time, and written out only if something looks at them.

Most requests add a recommender's picks, show the first few and drop them all. As facts, each
would cost three writes and four reads. So a run holds one list of picks for each link type, in
`pending_links`, and any operation on a single link of that type first calls `write_out`.
"""

from collections.abc import Sequence

from wsdm_adapt.asl.facts import OFFER
from wsdm_adapt.asl.run import PendingLinks, Pick, Run
from wsdm_adapt.asl.values import Node, Session, SessionLink
from wsdm_adapt.model import LinkType


def add_batch(
    run: Run, kind: LinkType, session: Session, source: Node, picks: Sequence[Pick]
) -> None:
    """Add a session link to each pick, as a pending batch if it can be.

    `picks` are distinct, best first.
    """
    if kind in run.pending_links:
        write_out(run, kind)
    run.sweep()
    batch = PendingLinks(source, run.next_order(), picks)
    others = run.links_of(session)
    joins_others = others and any(link.type is kind for link in others)
    if kind in run.transient_types and session == run.session and not joins_others:
        run.pending_links = {**run.pending_links, kind: batch}
    else:
        run.spend(len(picks))
        _write(run, kind, session, batch)


def drop(run: Run, kind: LinkType) -> None:
    """Forget the pending links of this type."""
    if kind in run.pending_links:
        run.pending_links = {k: batch for k, batch in run.pending_links.items() if k is not kind}


def write_out(run: Run, kind: LinkType) -> None:
    """Turn the pending links of this type into facts."""
    if batch := run.pending_links.get(kind):
        assert run.session
        drop(run, kind)
        _write(run, kind, run.session, batch)


def _write(run: Run, kind: LinkType, session: Session, batch: PendingLinks) -> None:
    for place, (index, score, reason) in enumerate(batch.picks, batch.first_place):
        link = SessionLink(kind, session, batch.source, Node(run.model.node_ids[index]))
        if run.get((OFFER, link)) is None:
            run.write((OFFER, link), place)
        run.write(("score", link), float(score))
        run.write(("reason", link), str(reason))
