"""What the owner could do to their own pages, since deleting and moving cannot be done for them."""

from collections.abc import Sequence

from wsdm_adapt.model import Change, Connection, LinkType, Model

_WORDING = {
    "addNode": "Added the node {0}",
    "deleteNode": "Deleted the node {0}",
    "addPage": "Added the page {0}",
    "addLink": "Added a {0} link from {1} to {2}",
    "deleteLink": "Deleted the {0} link from {1} to {2}",
    "connectChunk": "Connected the chunk {0} to {1}",
    "disconnectChunk": "Disconnected the chunk {0} from {1}",
    "addNodeToPage": "Put the node {0} on the page {1}",
    "deleteNodeFromPage": "Took the node {0} off the page {1}",
}


def describe(change: Change) -> str:
    return _WORDING[change.operation].format(*change.arguments)


def advice_for(sitemap: Model, changes: Sequence[Change]) -> list[str]:
    """Of the changes' net result: one that a later one took back gives no advice."""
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
            a, b = before.node(source), before.node(target)
            if a is None or b is None or not before.linked(LinkType(kind), a, b):
                return None
            if after.linked(LinkType(kind), a, b):
                is_moved = _rank(after, a, b) > _rank(before, a, b)
                return f"Move the link from {source} to {target} down." if is_moved else None
            return f"Remove the link from {source} to {target}."
        case "connectChunk" | "disconnectChunk", name, node_id:
            node, chunk = after.node(node_id), after.chunk(name)
            if node is None or chunk is None:
                return None
            was, is_now = (Connection(node, chunk) in m.connections for m in (before, after))
            if was != is_now:
                return f"Show {name} on {node_id}." if is_now else f"Take {name} off {node_id}."
        case "addNodeToPage" | "deleteNodeFromPage", name, _:
            node = before.node(name)
            if node is not None and after.alive[node]:
                old, new = before.page_of(node), after.page_of(node)
                if new is not old:
                    return (
                        f"Move {name} to the page {new.id}."
                        if new
                        else f"Take {name} off its page."
                    )
    return None


def _rank(model: Model, source: int, target: int) -> int:
    return [link.target for link in model.links_from(source)].index(target)
