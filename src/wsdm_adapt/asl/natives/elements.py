"""Natives that read the Navigation Model and the current event."""

from collections.abc import Callable, Iterable
from functools import lru_cache

import numpy as np

from wsdm_adapt import model as site
from wsdm_adapt.asl.errors import RunError
from wsdm_adapt.asl.facts import ASSIGNED_CLASS
from wsdm_adapt.asl.natives.table import NATIVE_SETS, function
from wsdm_adapt.asl.run import Run
from wsdm_adapt.asl.values import (
    AudienceRef,
    ChunkRef,
    ConnectionRef,
    LazySet,
    Node,
    NodeSet,
    PageRef,
    PermanentLink,
    Session,
    SessionLink,
    SessionSet,
    Set,
    Website,
    show,
)
from wsdm_adapt.globs import compile_globs
from wsdm_adapt.model import LinkType, Model

_LINKS_SEARCHED_PER_STEP = 1000


def link_value(model: Model, link: site.NodeLink) -> PermanentLink:
    """Return a link of the model as an ASL value."""
    return PermanentLink(
        link.type, Node(model.node_ids[link.source]), Node(model.node_ids[link.target])
    )


def _frozen(run: Run) -> Model:
    """Return the model as it is now, for a lazy set that is read after the run has changed it."""
    return run.model.fork() if run.edits else run.model


def _all_nodes(run: Run) -> Set:
    """Return `Nodes`, which is the same object until the run changes the model."""
    nodes: NodeSet
    edits, nodes = run.memo.get(_all_nodes, (None, None))
    if edits != len(run.edits):
        nodes = NodeSet(run.model, run.model.alive.nonzero()[0])
        run.memo[_all_nodes] = len(run.edits), nodes
    return nodes


def _all_links(run: Run) -> Set:
    model = _frozen(run)
    return LazySet(model.link_count, lambda: (link_value(model, link) for link in model.links()))


def _all_pages(run: Run) -> Set:
    pages = run.model.pages
    return LazySet(len(pages), lambda: (PageRef(page.id) for page in pages))


def _all_connections(run: Run) -> Set:
    model = _frozen(run)
    ends = ((Node(model.node_ids[n]), ChunkRef(model.chunks[c].id)) for n, c in model.connections)
    return LazySet(len(model.connections), lambda: (ConnectionRef(*pair) for pair in ends))


def _all_sessions(run: Run) -> Set:
    """Return `Sessions`, which has all but the current one."""
    if _all_sessions not in run.memo:
        rows, current = np.arange(run.history.count), run.current_row
        others = rows if current is None else np.delete(rows, current)
        run.memo[_all_sessions] = SessionSet(run.history, others)
    sessions: SessionSet = run.memo[_all_sessions]
    return sessions


NATIVE_SETS.update(
    Nodes=_all_nodes,
    Chunks=lambda run: _chunks(run, range(len(run.model.chunks))),
    Pages=_all_pages,
    Connections=_all_connections,
    AudienceClasses=lambda run: Set(tuple(AudienceRef(each.id) for each in run.model.audiences)),
    Links=_all_links,
    Sessions=_all_sessions,
)


def _nodes(run: Run, indexes: Iterable[int]) -> NodeSet:
    return NodeSet(run.model, np.array(sorted(set(indexes)), np.int64))


def _chunks(run: Run, indexes: Iterable[int]) -> Set:
    chunks, chosen = run.model.chunks, sorted(set(indexes))
    return LazySet(len(chosen), lambda: (ChunkRef(chunks[index].id) for index in chosen))


def _missing(kind: str, name: str) -> RunError:
    return RunError(f'there is no {kind} "{name[:200]}"')


def audience_index(run: Run, audience: AudienceRef) -> int:
    if (index := run.model.audience(audience.id)) is None:
        raise _missing("audience class", audience.id)
    return index


def _chunk_index(run: Run, chunk: ChunkRef) -> int:
    if (index := run.model.chunk(chunk.id)) is None:
        raise _missing("chunk", chunk.id)
    return index


@function("node")
def node_named(run: Run, name: str) -> Node:
    if (index := run.model.node(name)) is None:
        raise _missing("node", name)
    return Node(run.model.node_ids[index])


@function("node?")
def is_node(run: Run, name: str) -> bool:
    return run.model.node(name) is not None


@function("page")
def page_named(run: Run, name: str) -> PageRef:
    if (page := run.model.page(name)) is None:
        raise _missing("page", name)
    return PageRef(page.id)


@function("chunk")
def chunk_named(run: Run, name: str) -> ChunkRef:
    _chunk_index(run, ChunkRef(name))
    return ChunkRef(name)


@function("audience")
def audience_named(run: Run, name: str) -> AudienceRef:
    audience_index(run, AudienceRef(name))
    return AudienceRef(name)


@function("id")
def id_of(run: Run, element: Node | PageRef | ChunkRef | AudienceRef | Session | Website) -> str:
    return show(element)


@function("title")
def title(run: Run, node: Node) -> str:
    return str(run.model.titles[run.index_of(node)])


@function("currentSession")
def current_session(run: Run) -> Session:
    if run.session is None:
        raise RunError("there is no current session outside a user event")
    return run.session


@function("currentNode")
def current_node(run: Run) -> Node:
    if run.node is None:
        raise RunError("there is a current node only in a `load` or a `click`")
    return run.node


@function("audienceClass", "audienceTrack")
def audience_class(run: Run, element: Node | ChunkRef | Session) -> AudienceRef:
    """Return the class of a node, of a chunk's first node, or of a session.

    A session has the class that the host gave it, or else that of its last node outside the top
    class.
    """
    model = run.model
    if isinstance(element, Node):
        return AudienceRef(model.audience_of(run.index_of(element)).id)
    if isinstance(element, ChunkRef):
        if not (nodes := model.nodes_of(_chunk_index(run, element))):
            raise RunError(f'the chunk "{element.id}" is on no node, so it has no class')
        return AudienceRef(model.audience_of(min(nodes)).id)
    assigned = run.get((ASSIGNED_CLASS, element))
    if assigned and model.audience(assigned) is not None:
        return AudienceRef(assigned)
    # The top class is number 0, so `filter` passes over its nodes.
    classes = map(model.audience_index.item, reversed(run.views_of(element)))
    return AudienceRef(model.audiences[next(filter(None, classes), 0)].id)


@function("currentAudienceClass")
def current_audience_class(run: Run) -> AudienceRef:
    return audience_class(run, current_session(run))


@function("root")
def root(run: Run, audience: AudienceRef) -> Node:
    return Node(run.model.node_ids[run.model.audiences[audience_index(run, audience)].root])


@function("inAudienceTrack?")
def in_track(run: Run, element: Node | ChunkRef, audience: AudienceRef) -> bool:
    model, index = run.model, audience_index(run, audience)
    if isinstance(element, Node):
        return bool(model.audience_index[run.index_of(element)] == index)
    return any(model.audience_index[n] == index for n in model.nodes_of(_chunk_index(run, element)))


@function("nodesInAudienceTrack")
def nodes_in_track(run: Run, audience: AudienceRef) -> NodeSet:
    chosen = run.model.alive & (run.model.audience_index == audience_index(run, audience))
    return NodeSet(run.model, chosen.nonzero()[0])


@function("chunksInAudienceTrack")
def chunks_in_track(run: Run, audience: AudienceRef) -> Set:
    model, index = run.model, audience_index(run, audience)
    run.spend(len(model.connections))
    return _chunks(run, (c for n, c in model.connections if model.audience_index[n] == index))


@function("chunksFromNode")
def chunks_from_node(run: Run, node: Node) -> Set:
    return _chunks(run, run.model.chunks_of(run.index_of(node)))


@function("nodesFromChunk")
def nodes_from_chunk(run: Run, chunk: ChunkRef) -> Set:
    return _nodes(run, run.model.nodes_of(_chunk_index(run, chunk)))


def _linked_to(run: Run, kind: LinkType | None, node: Node) -> Set:
    links = run.model.links_to(run.index_of(node), kind)
    run.spend(len(links) // 4)
    return _nodes(run, (link.source for link in links))


def _linked_from(run: Run, kind: LinkType | None, node: Node) -> Set:
    links = run.model.links_from(run.index_of(node), kind)
    run.spend(len(links) // 4)
    return _nodes(run, (link.target for link in links))


def _define_neighbours(name: str, find: Callable[[Run, LinkType | None, Node], Set]) -> None:
    """Define a native that takes a node, with or without a link type before it."""

    @function(name)
    def of_any_type(run: Run, node: Node) -> Set:
        return find(run, None, node)

    @function(name)
    def of_one_type(run: Run, kind: LinkType, node: Node) -> Set:
        return find(run, kind, node)


_define_neighbours("nodesLinkedTo", _linked_to)
_define_neighbours("nodesLinkedFrom", _linked_from)


@function("linksFrom")
def links_from(run: Run, node: Node) -> Set:
    links = run.model.links_from(run.index_of(node))
    run.spend(len(links))
    return Set(tuple([link_value(run.model, link) for link in links]))


@function("linked?")
def linked(run: Run, kind: LinkType, source: Node, target: Node) -> bool:
    return run.exists(PermanentLink(kind, source, target))


@function("source")
def source_of(run: Run, link: PermanentLink | SessionLink | ConnectionRef) -> Node:
    return link.source


@function("target")
def target_of(run: Run, link: PermanentLink | SessionLink | ConnectionRef) -> Node | ChunkRef:
    return link.target


@function("linktype")
def type_of_link(run: Run, link: PermanentLink | SessionLink) -> LinkType:
    return link.type


@function("distance")
def distance(run: Run, source: Node, target: Node) -> float:
    """Return the fewest links from one node to the other."""
    if (distance, source) not in run.memo:
        # One search answers for every target.
        run.memo[distance, source] = True
        run.spend(1 + run.model.link_count // _LINKS_SEARCHED_PER_STEP)
    return float(run.model.distances_from(run.index_of(source))[run.index_of(target)])


@lru_cache(maxsize=256)
def _glob(pattern: str) -> Callable[[str], bool]:
    return compile_globs([pattern])


@function("matches?")
def matches(run: Run, node: Node, pattern: str) -> bool:
    """Return whether the path of the node's page fits the pattern."""
    page = run.model.page_of(run.index_of(node))
    return page is not None and _glob(pattern)(page.url.partition("?")[0])
