"""The Navigation Model: what a sitemap declares, what pages reveal and what policies change."""

import copy
import hashlib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import Self

import numpy as np

from wsdm_adapt.arrays import Bools, Ints
from wsdm_adapt.model.elements import Audience, Change, Chunk, Connection, LinkType, NodeLink, Page
from wsdm_adapt.model.links import TYPE_CODES, Distances, LinkTable, LiveLinks
from wsdm_adapt.model.tables import ConnectionTable, NodeTable, PageTable
from wsdm_adapt.model.urls import UrlIndex, host_of, query_of, split_address


class Model:
    """A site's nodes, pages, chunks, links and audience classes.

    A node is its index. The sitemap's nodes come first, and a deleted node keeps its index.

    Threads share a model freely, because only a fork that nobody else holds is ever changed.
    """

    def __init__(
        self,
        *,
        nodes: NodeTable,
        pages: PageTable,
        links: LinkTable,
        urls: UrlIndex,
        audiences: Sequence[Audience],
        renamed: Mapping[str, str],
        chunks: Sequence[Chunk] = (),
        connections: Sequence[Connection] = (),
        learns_links: bool = True,
    ) -> None:
        self.sitemap_size = len(nodes.ids)
        self.audiences = audiences
        self.chunks = chunks
        # What the sitemap last said of each URL, such as its date. The fingerprint leaves it out.
        self.listed_attributes: Mapping[str, str] = {}
        self.hosts = urls.hosts
        # match(host, percent-decoded path, raw query). Bound here to save every request a call.
        self.match = urls.match_served if urls.served else urls.match
        self._set_pages(pages)
        self._links = LiveLinks(links)
        self._connections = ConnectionTable(connections)
        self._urls = urls
        # The current id of each page that has moved, by its old one.
        self.renamed = renamed
        # False for a sitemap that declares its links itself.
        self.learns_links = learns_links
        self._chunk_by_id = {chunk.id: index for index, chunk in enumerate(chunks)}
        self._distances: Distances | None = None
        self._is_shared = True
        self._set_nodes(nodes)
        self.fingerprint = self._digest()

    # Requests read the tables' columns often, so the model holds them as its own attributes.

    def _set_pages(self, pages: PageTable) -> None:
        self._pages = pages
        self.page_of: Callable[[int], Page | None] = pages.page_of
        self.nodes_on: Callable[[Page], tuple[int, ...]] = pages.nodes_on

    def _set_nodes(self, nodes: NodeTable) -> None:
        self._nodes = nodes
        self.size = len(nodes.ids)
        self.node_ids: Sequence[str] = nodes.ids
        self.titles: Sequence[str] = nodes.titles
        self.languages: Sequence[str] = nodes.languages
        self.alive: Bools = nodes.alive
        self.audience_index: Ints = nodes.audience
        self.tags: Sequence[int] = nodes.tags
        self.node_by_tag: Mapping[int, int] = nodes.by_tag

    def _digest(self) -> str:
        """Return a hash of the sitemap alone, which content and changes leave as it is."""
        digest = hashlib.sha256(repr(sorted(self.renamed.items())).encode())
        for texts in self.node_ids, self.titles, self.languages, [p.url for p in self.pages]:
            digest.update("\0".join(texts).encode())
        places = [page.index if page else -1 for page in map(self.page_of, range(self.size))]
        for array in np.array(places), self.audience_index, *self._links.arrays:
            digest.update(array.tobytes())
        return digest.hexdigest()[:32]

    # Elements

    def node(self, node_id: str) -> int | None:
        """Return the living node with this id, or the one that has taken its place."""
        node = self._nodes.by_id.get(node_id)
        if node is None:
            node = self._nodes.by_id.get(self.renamed.get(node_id, node_id))
        if node is None and node_id.startswith("/"):
            # The sitemap may have respelled the URL since the id was stored.
            is_foreign = node_id[:2] == "//" and node_id.split("/")[2] not in self.hosts
            page = None if is_foreign else self.match_url(node_id)
            node = page.node if page else None
        return node if node is not None and self.alive[node] else None

    @property
    def pages(self) -> Sequence[Page]:
        return self._pages.pages

    def page(self, page_id: str) -> Page | None:
        """Return the page with this id, or the one that it was renamed to."""
        return self._pages.named(page_id) or self._pages.named(self.renamed.get(page_id, page_id))

    def nodes_along(self, pages: Iterable[Page]) -> list[int]:
        """Return the nodes that a visitor to these pages views, in order."""
        return self._pages.nodes_along(pages)

    def audience(self, audience_id: str) -> int | None:
        """Return the index of the audience class with this id."""
        return next((i for i, each in enumerate(self.audiences) if each.id == audience_id), None)

    def audience_of(self, node: int) -> Audience:
        return self.audiences[int(self.audience_index[node])]

    def chunk(self, chunk_id: str) -> int | None:
        """Return the index of the chunk with this id."""
        return self._chunk_by_id.get(chunk_id)

    @property
    def connections(self) -> Collection[Connection]:
        return self._connections.ordered.keys()

    def chunks_of(self, node: int) -> Sequence[int]:
        """Return the node's chunks in the order of connection, which is their order on the page."""
        return self._connections.chunks_by_node.get(node, ())

    def nodes_of(self, chunk: int) -> Sequence[int]:
        """Return the nodes that the chunk is connected to."""
        return self._connections.nodes_by_chunk.get(chunk, ())

    # Links, always in model order

    def links(self) -> Iterator[NodeLink]:
        return iter(self._links)

    @property
    def link_count(self) -> int:
        return len(self._links)

    def links_from(self, node: int, type: LinkType | None = None) -> list[NodeLink]:
        return _of_type(self._links.leaving(node), type)

    def links_to(self, node: int, type: LinkType | None = None) -> list[NodeLink]:
        return _of_type(self._links.entering(node), type)

    def links_between(self, source: int, target: int) -> list[NodeLink]:
        return self._links.between(source, target)

    def added_links_from(self, node: int) -> tuple[NodeLink, ...]:
        """Return the links that a policy made, which the host's own page therefore lacks."""
        return self._links.new_from(node)

    def deleted_links_from(self, node: int) -> list[NodeLink]:
        """Return the links that the host's own page still has, though a policy has deleted them."""
        return self._links.deleted_from(node)

    def linked(self, type: LinkType, source: int, target: int) -> bool:
        return NodeLink(type, source, target) in self._links

    def link_text(self, link: NodeLink) -> str:
        """Return the link's own wording, or "" if it has none."""
        return self._links.text(link)

    def link_arrays(self, type: LinkType | None = None) -> tuple[Ints, Ints]:
        """Return the sources and targets of all links, or of those of one type."""
        codes, source, target = self._links.arrays
        if type is None:
            return source, target
        chosen = codes == TYPE_CODES[type]
        return source[chosen], target[chosen]

    def distances_from(self, node: int) -> Ints:
        """Return the fewest links to each node, or the number of living nodes if it has no path."""
        if self._distances is None:
            self._distances = Distances(self.size, *self.link_arrays(), int(self.alive.sum()))
        return self._distances.starting_at(node)

    # URLs

    def is_exact(self, page: Page, path: bytes, query: bytes) -> bool:
        """Return whether this is the very URL in the sitemap, with no alias and no extra query."""
        return path == page.path and query == (query_of(page.url) if "?" in page.url else b"")

    def pages_at(self, urls: Iterable[str]) -> list[Page]:
        """Return the pages at these URLs, skipping URLs that have none.

        Most are spelled as in the sitemap, and need no call to `match_url`.
        """
        as_listed = self._urls.as_listed.get
        return [page for url in urls if (page := as_listed(url) or self.match_url(url))]

    def match_url(self, url: str, base: Page | None = None) -> Page | None:
        """Return the page at a URL, or the one that it was renamed to.

        With `base`, the URL is a link on that page: it may be relative, and may lead off the
        site. Without, it is taken to be the site's own, under whichever name the site was run.
        """
        if base is None and (page := self._urls.as_listed.get(url)):
            return page
        page = self._urls.match_url(url, base)
        if page is None and self.renamed and (address := split_address(url)):
            origin, path = address
            if new := self.renamed.get(path) or self.renamed.get(path.partition("?")[0]):
                return self._urls.match_url(origin + new if new[0] == "/" else new, base)
        return page

    def match_referer(self, referer: str, host: str) -> Page | None:
        """Return the page that a request to `host` came from, if that is on this site."""
        address = split_address(referer)
        if address is None or not address[0]:
            return None
        source_host = host_of(address[0])
        is_ours = source_host in self.hosts or source_host == host_of(host)
        return self._urls.match_url(referer) if is_ours else None

    # Other versions of this model

    def with_content(
        self,
        titles: Sequence[str],
        languages: Sequence[str],
        link_source: Ints,
        link_target: Ints,
        link_text: Sequence[str],
    ) -> Self:
        """Return the sitemap's model with the titles, languages and links that its pages revealed.

        An unknown title or language is "". A learned title replaces the sitemap's. A declared
        language outranks a learned one.
        """
        other = self.fork()
        nodes = self._nodes.copy()
        nodes.titles = [new or old for new, old in zip(titles, self.titles, strict=True)]
        nodes.languages = [old or new for new, old in zip(languages, self.languages, strict=True)]
        other._set_nodes(nodes)
        if self.learns_links and len(link_source):
            table = self._links.table.with_semantic(link_source, link_target, link_text)
            other._links, other._distances = LiveLinks(table), None
        return other

    def with_titles(self, titles: Mapping[int, str]) -> Self:
        """Return the model with these nodes' titles replaced."""
        other, nodes = self.fork(), self._nodes.copy()
        nodes.titles = [titles.get(node, old) for node, old in enumerate(self.titles)]
        other._set_nodes(nodes)
        return other

    def fork(self) -> Self:
        """Return a copy to `apply` changes to. It shares everything until the first change."""
        self._is_shared = True
        return copy.copy(self)

    def apply(self, change: Change) -> bool:
        """Change this fork, and return whether anything changed.

        Nothing does if the change names an element that is gone.
        """
        if self._is_shared:
            self._set_pages(self._pages.copy())
            self._links = self._links.copy()
            self._nodes, self._connections = self._nodes.copy(), self._connections.copy()
            self._is_shared = False
        changed = self._perform(change)
        self._set_nodes(self._nodes)
        if changed:
            self._distances = None
        return changed

    def _perform(self, change: Change) -> bool:
        match change.operation, *change.arguments:
            case "addNode", node_id:
                return self._nodes.add(node_id)
            case "addPage", page_id:
                return self._pages.add(page_id)
            case "deleteNode", node_id:
                return self._delete_node(self.node(node_id))
            case "addLink" | "deleteLink" as operation, type_name, source_id, target_id:
                source, target = self.node(source_id), self.node(target_id)
                if source is None or target is None:
                    return False
                link = NodeLink(LinkType(type_name), source, target)
                return self._links.add(link) if operation == "addLink" else self._links.remove(link)
            case "connectChunk" | "disconnectChunk" as operation, chunk_id, node_id:
                node, chunk = self.node(node_id), self.chunk(chunk_id)
                if node is None or chunk is None:
                    return False
                present = operation == "connectChunk"
                return self._connections.set(Connection(node, chunk), present=present)
            case "addNodeToPage" | "deleteNodeFromPage" as operation, node_id, page_id:
                node, page = self.node(node_id), self.page(page_id)
                if node is None or page is None:
                    return False
                if operation == "addNodeToPage":
                    return self._pages.move(node, page)
                return self.page_of(node) is page and self._pages.move(node, None)
        raise ValueError(f"not a permanent operation: {change}")

    def _delete_node(self, node: int | None) -> bool:
        """Delete a node with its links and connections, unless it is the root of its class."""
        if node is None or self.audience_of(node).root == node:
            return False
        for link in self.links_from(node) + self.links_to(node):
            self._links.remove(link)
        for chunk in self.chunks_of(node):
            self._connections.set(Connection(node, chunk), present=False)
        self._pages.move(node, None)
        self._nodes.alive[node] = False
        return True


def _of_type(links: list[NodeLink], type: LinkType | None) -> list[NodeLink]:
    return links if type is None else [link for link in links if link.type == type]
