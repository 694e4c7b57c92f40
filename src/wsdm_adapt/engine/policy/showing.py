"""Reads off a finished run the links to show on its page."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice

from wsdm_adapt.asl import Run, offers
from wsdm_adapt.asl.facts import DECLARED
from wsdm_adapt.asl.natives.advice import block_size
from wsdm_adapt.asl.natives.elements import link_value
from wsdm_adapt.asl.values import Link, Node, Session, SessionLink
from wsdm_adapt.engine.visitor import Suggestion
from wsdm_adapt.model import Page

_EMPHASIS = ("emphasis", DECLARED + "emphasis")


def suggestions(run: Run, session: Session, page: Page, with_added: bool) -> Iterable[Suggestion]:
    """The page's session links, then the links that policies added to it."""
    run.sweep()
    model = run.model
    nodes: list[Node] = []
    added: list[tuple[int, Link | SessionLink]] = []
    marked: set[int | None] = set()
    for index in model.nodes_on(page):
        nodes.append(node := Node(model.node_ids[index]))
        for link in model.added_links_from(index) if with_added else ():
            added.append((len(added), link_value(model, link)))
        for emphasised in emphasised_links(run, node):
            marked.add(model.node(emphasised.target.id))
    own = _session_links(run, session, nodes, marked)
    if not added:
        return own
    permanent = _best_first(_described(run, added, marked))
    if block_size not in run.memo:
        return chain(own, permanent)
    # This policy fills whatever room there is, so it gets what the added links leave.
    room = min(len(permanent), run.block_size // 2)
    return chain(islice(own, run.block_size - room), permanent[:room], own, permanent[room:])


def _session_links(
    run: Run, session: Session, nodes: list[Node], marked: set[int | None]
) -> Iterator[Suggestion]:
    links = [(at, link) for link, at in run.links_of(session).items() if link.source in nodes]
    batches = [batch for batch in offers.batches(run).values() if batch.source in nodes]
    if len(batches) == 1 and not (links or run.edits):
        return (Suggestion(n, score, why, n in marked) for n, score, why in batches[0].picks)
    placed = _described(run, links, marked)
    for _, first, picks in batches:
        for place, (node, score, reason) in enumerate(picks, first):
            if run.model.alive[node]:
                placed.append((-score, place, Suggestion(node, score, reason, node in marked)))
    return iter(_best_first(placed))


def _described(
    run: Run, links: Iterable[tuple[int, Link | SessionLink]], marked: set[int | None]
) -> list[tuple[float, int, Suggestion]]:
    placed = []
    for place, link in links:
        target = run.model.node(link.target.id)
        # A node that this request added is on no page that the engine knows yet.
        if target is not None and target < run.snapshot.model.size:
            score, reason = _number(run, "score", link), run.read(("reason", link))
            emphasis = target in marked or _number(run, "emphasis", link) > 0
            suggestion = Suggestion(target, score, reason if type(reason) is str else "", emphasis)
            placed.append((-score, place, suggestion))
    return placed


def _best_first(placed: list[tuple[float, int, Suggestion]]) -> list[Suggestion]:
    return [suggestion for _, _, suggestion in sorted(placed)]


def _number(run: Run, name: str, link: Link | SessionLink) -> float:
    value = run.read((name, link))
    return value if type(value) is float else 0.0


def emphasised_links(run: Run, node: Node) -> list[Link]:
    if node not in run.facts.groups and not run.writes:
        return []
    owners = [key[1] for key in (*run.facts.keys_in(node), *run.writes) if key[0] in _EMPHASIS]
    links = [owner for owner in owners if type(owner) is Link and owner.source == node]
    return [link for link in links if _number(run, "emphasis", link) > 0]
