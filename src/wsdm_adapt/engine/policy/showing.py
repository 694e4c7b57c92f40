"""Reads off a finished run the links to show on its page."""

from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice, starmap
from typing import NamedTuple

from wsdm_adapt.asl import Run
from wsdm_adapt.asl.facts import EMPHASIS
from wsdm_adapt.asl.natives.elements import current_session, link_value
from wsdm_adapt.asl.values import Node, PermanentLink, SessionLink
from wsdm_adapt.engine.visitor import Suggestion
from wsdm_adapt.model import Page


class _Placed(NamedTuple):
    suggestion: Suggestion
    # In the order of adding, which settles equal scores.
    place: int


def suggestions(run: Run, page: Page, with_added: bool) -> Iterable[Suggestion]:
    """Give the page's session links, then the links that policies added to it."""
    run.sweep()
    model = run.model
    nodes: list[Node] = []
    added: list[PermanentLink] = []
    emphasised: set[int] = set()
    for index in model.nodes_on(page):
        node = Node(model.node_ids[index])
        nodes.append(node)
        emphasised.update(emphasised_targets(run, node))
        for link in model.added_links_from(index) if with_added else ():
            added.append(link_value(model, link))
    own = _session_links(run, nodes, emphasised)
    if not added:
        return own
    permanent = _best_first(_described(run, enumerate(added), emphasised))
    if not run.fills_block:
        return chain(own, permanent)
    # Such a policy would leave no room, so up to half of the block is kept for added links.
    room = min(len(permanent), run.block_size // 2)
    return chain(islice(own, run.block_size - room), permanent[:room], own, permanent[room:])


def emphasised_targets(run: Run, node: Node) -> Collection[int]:
    """Return the targets of the node's permanent links whose `emphasis` cell is above 0."""
    group = EMPHASIS, node
    if group not in run.facts.groups and not run.writes:
        return ()
    owners = [key[1] for key in (*run.facts.keys_in(group), *run.writes) if key[0] in EMPHASIS]
    links = [owner for owner in owners if type(owner) is PermanentLink and owner.source == node]
    return {
        run.index_of(link.target)
        for link in links
        if _number(run, "emphasis", link) > 0 and run.exists(link)
    }


def _session_links(run: Run, nodes: list[Node], emphasised: set[int]) -> Iterator[Suggestion]:
    written = run.links_of(current_session(run))
    batches = [batch for batch in run.pending_links.values() if batch.source in nodes]
    if len(batches) <= 1 and not (written or emphasised or run.edits):
        # With nothing to merge, only as many are made as the block takes.
        return starmap(Suggestion, batches[0].picks if batches else ())
    here = [(place, link) for link, place in written.items() if link.source in nodes]
    placed = _described(run, here, emphasised)
    for batch in batches:
        for place, (node, score, reason) in enumerate(batch.picks, batch.first_place):
            if run.model.alive[node]:
                placed.append(_Placed(Suggestion(node, score, reason, node in emphasised), place))
    return iter(_best_first(placed))


def _described(
    run: Run, links: Iterable[tuple[int, PermanentLink | SessionLink]], emphasised: set[int]
) -> list[_Placed]:
    placed = []
    for place, link in links:
        target = run.model.node(link.target.id)
        # A node that this request added is on no page that the engine knows yet.
        if target is not None and target < run.snapshot.model.size:
            score, reason = _number(run, "score", link), run.read(("reason", link))
            emphasis = target in emphasised or _number(run, "emphasis", link) > 0
            suggestion = Suggestion(target, score, reason if type(reason) is str else "", emphasis)
            placed.append(_Placed(suggestion, place))
    return placed


def _best_first(placed: list[_Placed]) -> list[Suggestion]:
    placed.sort(key=lambda each: (-each.suggestion.score, each.place))
    return [each.suggestion for each in placed]


def _number(run: Run, name: str, link: PermanentLink | SessionLink) -> float:
    value = run.read((name, link))
    return value if type(value) is float else 0.0
