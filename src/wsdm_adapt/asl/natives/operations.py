"""The operations: permanent changes, session links and alerts."""

import re

from wsdm_adapt.asl import offers
from wsdm_adapt.asl.errors import RunError
from wsdm_adapt.asl.facts import OFFER
from wsdm_adapt.asl.natives.recommenders import Ranking
from wsdm_adapt.asl.natives.sets import MAX_TEXT, joined
from wsdm_adapt.asl.natives.table import operation
from wsdm_adapt.asl.run import ITEMS_PER_STEP, Run
from wsdm_adapt.asl.values import (
    ChunkRef,
    ConnectionRef,
    Element,
    Node,
    PageRef,
    PermanentLink,
    Session,
    SessionLink,
    Set,
    Value,
    wrong_type,
)
from wsdm_adapt.model import Change, LinkType

MAX_ID = 1000
MAX_EDITS = 100_000
MAX_ALERTS = 1000
_CONTROL_CODE = re.compile(r"[\x00-\x1f\x7f-\x9f\ufffe\uffff]")


def _change(run: Run, name: str, *arguments: str) -> bool:
    """Charge for a permanent change, make it, and return whether it was made."""
    if len(run.edits) >= MAX_EDITS:
        raise RunError(f"one run may make at most {MAX_EDITS:,} permanent changes")
    # A change copies the model's tables, the more so when it adds to them.
    run.spend(run.model.size // (ITEMS_PER_STEP * 8) if name in ("addNode", "addPage") else 10)
    return run.change(Change(name, tuple(map(str, arguments))))


def _add(run: Run, element: Element, name: str, *arguments: str) -> None:
    """Make the change that adds an element, or act as if it were made if the owner vetoed it."""
    # If it was deleted a moment ago, it must come back without its old cells.
    if run.pending_deletions:
        run.sweep()
    if not _change(run, name, *arguments) and not run.exists(element):
        # The owner has undone this change. The policy goes on as if it had been made.
        run.vetoed_additions |= {element}
        run.stale = True


def _new_id(name: str) -> str:
    """Return the name, or raise an error if it cannot be an id."""
    # A page's id becomes part of a URL, and any id part of the exported XML.
    if not name.strip(". ") or len(name) > MAX_ID or _CONTROL_CODE.search(name):
        raise RunError(f"an id takes 1 to {MAX_ID} characters: no control codes, not only dots")
    return name


@operation("addNode", permanent=True)
def add_node(run: Run, name: str) -> Node:
    if (index := run.model.node(name)) is not None:
        return Node(run.model.node_ids[index])
    _add(run, Node(name), "addNode", _new_id(name))
    return Node(name)


@operation("deleteNode", permanent=True)
def delete_node(run: Run, node: Node) -> None:
    if _change(run, "deleteNode", node.id):
        run.mark_deleted(node)


@operation("addPage", permanent=True)
def add_page(run: Run, name: str) -> PageRef:
    if page := run.model.page(name):
        return PageRef(page.id)
    _change(run, "addPage", _new_id(name))
    return PageRef(name)


@operation("addNodeToPage", permanent=True)
def add_node_to_page(run: Run, node: Node, page: PageRef) -> None:
    _change(run, "addNodeToPage", node.id, page.id)


@operation("deleteNodeFromPage", permanent=True)
def delete_node_from_page(run: Run, node: Node, page: PageRef) -> None:
    _change(run, "deleteNodeFromPage", node.id, page.id)


@operation("connectChunk", "connect", permanent=True)
def connect_chunk(run: Run, chunk: ChunkRef, node: Node) -> None:
    _add(run, ConnectionRef(node, chunk), "connectChunk", chunk.id, node.id)


@operation("disconnectChunk", "disconnect", permanent=True)
def disconnect_chunk(run: Run, chunk: ChunkRef, node: Node) -> None:
    if _change(run, "disconnectChunk", chunk.id, node.id):
        run.mark_deleted(ConnectionRef(node, chunk))


@operation("addLink", permanent=True)
def add_link(run: Run, kind: LinkType, source: Node, target: Node) -> PermanentLink:
    link = PermanentLink(kind, source, target)
    if not run.exists(link):
        _add(run, link, "addLink", kind, source.id, target.id)
    return link


@operation("deleteLink", permanent=True)
def delete_link(run: Run, kind: LinkType, source: Node, target: Node) -> None:
    if _change(run, "deleteLink", kind, source.id, target.id):
        run.mark_deleted(PermanentLink(kind, source, target))


@operation("addSessionLink")
def add_session_link(
    run: Run, kind: LinkType, session: Session, source: Node, target: Node
) -> SessionLink:
    link = SessionLink(kind, session, source, target)
    offers.write_out(run, kind)
    if run.stale:
        run.sweep()
        if source in run.vetoed_additions or target in run.vetoed_additions:
            run.vetoed_additions |= {link}
            return link
    key = (OFFER, link)
    if run.get(key) is None:
        run.write(key, run.next_order())
    return link


@operation("addSessionLinks")
def add_session_links(
    run: Run, kind: LinkType, session: Session, source: Node, targets: Set
) -> None:
    if isinstance(targets, Ranking):
        offers.add_batch(run, kind, session, source, targets.picks)
        return
    run.spend(len(targets))
    for target in targets.members:
        if not isinstance(target, Node):
            raise wrong_type("each target", "a node", target)
        if not run.stale or run.exists(target):
            add_session_link(run, kind, session, source, target)


@operation("deleteSessionLink")
def delete_session_link(
    run: Run, kind: LinkType, session: Session, source: Node, target: Node
) -> None:
    link = SessionLink(kind, session, source, target)
    offers.write_out(run, kind)
    if run.get((OFFER, link)) is not None:
        run.mark_deleted(link)


@operation("clearSessionLinks")
def clear_session_links(run: Run, kind: LinkType, session: Session) -> None:
    if session == run.session:
        offers.drop(run, kind)
    for link in run.links_of(session):
        if link.type is kind:
            run.mark_deleted(link)


@operation("alert")
def alert(run: Run, *values: Value) -> None:
    if len(run.alerts) < MAX_ALERTS:
        run.alerts.append(joined(run, " ", values)[:MAX_TEXT])
    elif len(run.alerts) == MAX_ALERTS:
        run.alerts.append(f"More alerts are left out: one run logs at most {MAX_ALERTS:,}.")


@operation("reject")
def reject(run: Run, *values: Value) -> None:
    """Raise an error of the policy's own, such as for a parameter that makes no sense."""
    raise RunError(joined(run, " ", values)[:MAX_TEXT])
