"""Collects what a graph declares, and turns its labels into indexes once all are known."""

from dataclasses import dataclass, field
from typing import NamedTuple

from wsdm_adapt.errors import did_you_mean
from wsdm_adapt.ingest.sitemap.document import Document, Location
from wsdm_adapt.model import (
    Audience,
    Chunk,
    Connection,
    Graph,
    GraphNode,
    GraphPage,
    Link,
    LinkType,
    first_duplicate,
)


class Mention(NamedTuple):
    name: str
    line: int | None


@dataclass(slots=True)
class _PageDraft:
    label: Mention
    default_url: str
    location: Location | None = None
    nodes: list[int] = field(default_factory=list)


class GraphNames:
    def __init__(self, document: Document) -> None:
        self._error = document.error
        self._nodes: list[GraphNode] = []
        self._node_labels: list[Mention] = []
        self._node_by_label: dict[str, int] = {}
        self._positions: list[int] = []
        # By name, or by node for the page of a node that names none.
        self._pages: dict[str | int, _PageDraft] = {}
        self._links: list[tuple[LinkType, int, Mention]] = []
        self._link_texts: list[str] = []
        self._chunks: dict[str, Chunk] = {}
        self._connections: list[tuple[int, str]] = []
        self._audiences: dict[str, tuple[Mention, int]] = {}  # Root and parent.
        self._audience_numbers: dict[str, int] = {}

    @property
    def top_audience(self) -> str:
        return next(iter(self._audiences), "")

    def add_audience(self, label: Mention, root: str, parent: str) -> None:
        """A class that is named again is only joined: its first mention gave its root."""
        if label.name in self._audiences:
            return
        if parent and parent not in self._audiences:
            raise self._error(f"the class {parent!r} must come before its subclass.", label.line)
        parent_number = self._audience_numbers.get(parent, 0) if self._audiences else -1
        self._audience_numbers[label.name] = len(self._audiences)
        self._audiences[label.name] = Mention(root, label.line), parent_number

    def add_node(
        self, label: Mention, *, title: str, language: str, audience: str, position: int
    ) -> int:
        node = len(self._nodes)
        if self._node_by_label.setdefault(label.name, node) != node:
            raise self._error(
                f"the label {label.name!r} is taken by an earlier node. "
                f'To link to that one, write <link to="{label.name}"/>.',
                label.line,
            )
        self._nodes.append(GraphNode(label.name, title, language, self._audience_numbers[audience]))
        self._node_labels.append(label)
        self._positions.append(position)
        return node

    def add_page(self, label: Mention, location: Location | None, default_url: str) -> None:
        page = self._pages.setdefault(label.name, _PageDraft(label, default_url))
        if location and page.location and location != page.location:
            both = f"{page.location} and {location}"
            raise self._error(f"the page {label.name!r} has two URLs, {both}.", label.line)
        page.location = page.location or location

    def place_node(
        self, node: int, page: Mention | None, location: Location | None, default_url: str
    ) -> None:
        if page is None:
            self._pages[node] = _PageDraft(self._node_labels[node], default_url, location, [node])
        else:
            self.add_page(page, location, default_url)
            self._pages[page.name].nodes.append(node)

    def add_link(self, link_type: LinkType, source: int, target: Mention, text: str) -> None:
        self._links.append((link_type, source, target))
        self._link_texts.append(text)

    def add_chunk(self, label: Mention, url: str, stylesheet: str, node: int) -> None:
        """A chunk may be connected to many nodes, and described at any of them."""
        old = self._chunks.get(label.name, Chunk(label.name))
        chunk = Chunk(label.name, old.url or url, old.stylesheet or stylesheet)
        if url not in ("", chunk.url) or stylesheet not in ("", chunk.stylesheet):
            raise self._error(f"the label {label.name!r} is taken by another chunk.", label.line)
        self._chunks[label.name] = chunk
        if node >= 0:
            self._connections.append((node, label.name))

    def resolve(self) -> Graph:
        if not self._pages:
            raise self._error("the graph has no <node> with a page.")
        chunk_numbers = {label: number for number, label in enumerate(self._chunks)}
        return Graph(
            nodes=self._nodes,
            pages=self._resolve_pages(),
            links=[Link(kind, source, self._node(to)) for kind, source, to in self._links],
            link_texts=self._link_texts,
            chunks=[*self._chunks.values()],
            connections=[Connection(node, chunk_numbers[c]) for node, c in self._connections],
            audiences=[self._resolve_audience(name) for name in self._audiences],
        )

    def _node(self, label: Mention) -> int:
        node = self._node_by_label.get(label.name)
        if node is None:
            hint = did_you_mean(label.name, self._node_by_label)
            raise self._error(f"no node has the label {label.name!r}.{hint}", label.line)
        return node

    def _resolve_audience(self, name: str) -> Audience:
        label, parent = self._audiences[name]
        root = self._node(label)
        if self._nodes[root].audience != self._audience_numbers[name]:
            raise self._error(f"the root {label.name!r} is not in the class {name!r}.", label.line)
        return Audience(name, root, parent)

    def _resolve_pages(self) -> list[GraphPage]:
        pages = []
        for key, draft in self._pages.items():
            name = draft.label.name
            # A node's own page takes its label, unless other nodes gave that name to theirs.
            page_id = f"{name} (own page)" if key != name and name in self._pages else name
            origin, url = draft.location or ("", draft.default_url)
            nodes = sorted(draft.nodes, key=self._positions.__getitem__)
            pages.append(GraphPage(page_id, origin, url, nodes))
        if pair := first_duplicate(pages):
            first, second = (pages[number] for number in pair)
            raise self._error(
                f"{first.id!r} and {second.id!r} both have the URL {second.url}. "
                "If they are on one page, give them the same page attribute.",
                [*self._pages.values()][pair[1]].label.line,
            )
        return pages
