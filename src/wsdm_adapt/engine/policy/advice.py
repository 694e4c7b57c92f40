"""What the owner could do to their own pages, since deleting and moving cannot be done for them."""

from collections.abc import Callable, Collection, Sequence

from wsdm_adapt.model import Change, LinkType, Model

_WORDING = {
    "addNode": "Added the node {0}",
    "deleteNode": "Deleted the node {0}",
    "addPage": "Added the page {0}",
    "addLink": "Added a {0} from {1} to {2}",
    "deleteLink": "Deleted the {0} from {1} to {2}",
    "connectChunk": "Connected the chunk {0} to {1}",
    "disconnectChunk": "Disconnected the chunk {0} from {1}",
    "addNodeToPage": "Put the node {0} on the page {1}",
    "deleteNodeFromPage": "Took the node {0} off the page {1}",
}
_LINK_NAMES = {
    "structural": "structural link",
    "semantic": "semantic link",
    "processLogic": "process link",
    "navigationAid": "shortcut",
}


def describe(change: Change, spell: Callable[[str], str] = str) -> str:
    """Return a change as a sentence, in which `spell` words each element's id."""
    words = list(map(spell, change.arguments))
    if change.operation.endswith("Link"):
        words[0] = _LINK_NAMES[change.arguments[0]]
    return _WORDING[change.operation].format(*words)


def undone_element(change: Change, vetoed: Collection[Change]) -> str | None:
    """Return a node or page that the change needs, and whose adding the owner has undone."""
    if change.operation in ("addNode", "addPage"):
        return None
    match change.operation, *change.arguments:
        case "addNodeToPage" | "deleteNodeFromPage", node, page:
            needed = [("addNode", node), ("addPage", page)]
        case _, _, *nodes:
            needed = [("addNode", node) for node in nodes or change.arguments]
    return next((name for adding, name in needed if Change(adding, (name,)) in vetoed), None)


def advice_for(sitemap: Model, changes: Sequence[Change]) -> list[str]:
    """Return advice on the changes' net result. One that was taken back gives none."""
    model = sitemap.fork()
    deleted = {change.arguments for change in changes if change.operation == "deleteLink"}
    # Most of a long journal is new links, and only one that was also deleted bears on advice.
    telling = (c for c in changes if c.operation != "addLink" or c.arguments in deleted)
    applied = [change for change in telling if model.apply(change)]
    lines = (_advice(sitemap, model, change) for change in dict.fromkeys(applied))
    return list(dict.fromkeys(filter(None, lines)))


def _advice(before: Model, after: Model, change: Change) -> str | None:
    match change.operation, *change.arguments:
        case "deleteNode", name if before.node(name) is not None and after.node(name) is None:
            return f"Remove {name} from the site's navigation."
        case "deleteLink", kind, source, target:
            return _about_link(before, after, LinkType(kind), source, target)
        case "connectChunk" | "disconnectChunk", chunk_id, node_id:
            return _about_chunk(before, after, chunk_id, node_id)
        case "addNodeToPage" | "deleteNodeFromPage", node_id, _:
            return _about_place(before, after, node_id)
    return None


def _about_link(
    before: Model, after: Model, kind: LinkType, source_id: str, target_id: str
) -> str | None:
    source, target = before.node(source_id), before.node(target_id)
    if source is None or target is None or not before.linked(kind, source, target):
        return None
    if not after.linked(kind, source, target):
        return f"Remove the link from {source_id} to {target_id}."
    if _rank(after, source, target) > _rank(before, source, target):
        return f"Move the link from {source_id} to {target_id} down."
    return None


def _about_chunk(before: Model, after: Model, chunk_id: str, node_id: str) -> str | None:
    node, chunk = after.node(node_id), after.chunk(chunk_id)
    if node is None or chunk is None:
        return None
    is_shown = chunk in after.chunks_of(node)
    if is_shown == (chunk in before.chunks_of(node)):
        return None
    return f"Show {chunk_id} on {node_id}." if is_shown else f"Take {chunk_id} off {node_id}."


def _about_place(before: Model, after: Model, node_id: str) -> str | None:
    node = before.node(node_id)
    if node is None or not after.alive[node] or after.page_of(node) is before.page_of(node):
        return None
    page = after.page_of(node)
    return f"Move {node_id} to the page {page.id}." if page else f"Take {node_id} off its page."


def _rank(model: Model, source: int, target: int) -> int:
    return [link.target for link in model.links_from(source)].index(target)
