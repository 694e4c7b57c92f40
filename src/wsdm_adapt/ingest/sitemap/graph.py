"""Reads a WSDM graph: nodes nested in the links that lead to them."""

import logging
from dataclasses import dataclass, field, replace
from typing import NamedTuple
from urllib.parse import quote

from wsdm_adapt.errors import did_you_mean
from wsdm_adapt.ingest.sitemap.document import Document, Element, Location, local_name
from wsdm_adapt.model import (
    TOP_AUDIENCE,
    Audience,
    Chunk,
    Connection,
    Graph,
    GraphNode,
    GraphPage,
    LinkType,
    NodeLink,
    first_duplicate,
)

MAX_ELEMENTS = 5_000_000

# The attributes of each element, and the elements that may hold it.
_GRAMMAR = {
    "graph": ((), ("",)),
    "node": (
        ("label", "page", "url", "audienceClass", "title", "lang", "position"),
        ("graph", "link"),
    ),
    "link": (("type", "linktext", "to"), ("node",)),
    "connection": ((), ("node",)),
    "chunk": (("label", "xslFile"), ("connection", "graph")),
    "url": ((), ("chunk",)),
    "page": (("label", "url"), ("graph",)),
    "audienceclass": (("label", "root", "parent"), ("graph",)),
}
_SPELLINGS = {
    element: {name.lower(): name for name in names} for element, (names, _) in _GRAMMAR.items()
}
_LINK_TYPES = {link_type.lower(): link_type for link_type in LinkType}

log = logging.getLogger("wsdm_adapt")


class LabelRef(NamedTuple):
    """A label, with the line on which it was written."""

    name: str
    line: int | None


@dataclass(slots=True)
class _PageDraft:
    label: LabelRef
    default_url: str
    location: Location | None = None
    nodes: list[int] = field(default_factory=list)


class _GraphBuilder:
    """Collects what a graph declares, and turns its labels into indexes once all are known."""

    def __init__(self, document: Document) -> None:
        self._error = document.error
        self._nodes: list[GraphNode] = []
        self._node_labels: list[LabelRef] = []
        self._node_by_label: dict[str, int] = {}
        self._positions: list[int] = []
        # By name, or by node for the page of a node that names none.
        self._pages: dict[str | int, _PageDraft] = {}
        self._links: list[tuple[LinkType, int, LabelRef]] = []
        self._link_texts: list[str] = []
        self._chunks: dict[str, Chunk] = {}
        self._connections: list[tuple[int, str]] = []
        self._audiences: dict[str, tuple[LabelRef, int]] = {}  # Root and parent.
        self._audience_numbers: dict[str, int] = {}

    @property
    def top_audience(self) -> str:
        return next(iter(self._audiences), "")

    def add_audience(self, label: LabelRef, root: str, parent: str) -> None:
        """Add an audience class.

        One that is named again stays as it is: its first mention gave its root.
        """
        if label.name in self._audiences:
            return
        if parent and parent not in self._audiences:
            raise self._error(f"the class {parent!r} must come before its subclass.", label.line)
        parent_number = self._audience_numbers.get(parent, 0) if self._audiences else -1
        self._audience_numbers[label.name] = len(self._audiences)
        self._audiences[label.name] = LabelRef(root, label.line), parent_number

    def add_node(
        self, label: LabelRef, *, title: str, language: str, audience: str, position: int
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

    def add_page(self, label: LabelRef, location: Location | None, default_url: str) -> None:
        page = self._pages.setdefault(label.name, _PageDraft(label, default_url))
        if location and page.location and location != page.location:
            both = f"{page.location} and {location}"
            raise self._error(f"the page {label.name!r} has two URLs, {both}.", label.line)
        page.location = page.location or location

    def place_node(
        self, node: int, page: LabelRef | None, location: Location | None, default_url: str
    ) -> None:
        """Put the node on the named page, or on a page of its own."""
        if page is None:
            self._pages[node] = _PageDraft(self._node_labels[node], default_url, location, [node])
        else:
            self.add_page(page, location, default_url)
            self._pages[page.name].nodes.append(node)

    def add_link(self, link_type: LinkType, source: int, target: LabelRef, text: str) -> None:
        self._links.append((link_type, source, target))
        self._link_texts.append(text)

    def add_chunk(self, label: LabelRef, url: str, stylesheet: str, node: int) -> None:
        """Add a chunk, and connect it to the node unless that is -1.

        A chunk may be connected to many nodes, and described at any of them.
        """
        old = self._chunks.get(label.name, Chunk(label.name))
        chunk = Chunk(label.name, old.url or url, old.stylesheet or stylesheet)
        if url not in ("", chunk.url) or stylesheet not in ("", chunk.stylesheet):
            raise self._error(f"the label {label.name!r} is taken by another chunk.", label.line)
        self._chunks[label.name] = chunk
        if node >= 0:
            self._connections.append((node, label.name))

    def resolve(self) -> Graph:
        """Return the graph, or raise an error for a label that names nothing."""
        if not self._pages:
            raise self._error("the graph has no <node> with a page.")
        chunk_numbers = {label: number for number, label in enumerate(self._chunks)}
        return Graph(
            nodes=self._nodes,
            pages=self._resolve_pages(),
            links=[NodeLink(kind, source, self._node(to)) for kind, source, to in self._links],
            link_texts=self._link_texts,
            chunks=[*self._chunks.values()],
            connections=[Connection(node, chunk_numbers[c]) for node, c in self._connections],
            audiences=[self._resolve_audience(name) for name in self._audiences],
        )

    def _node(self, label: LabelRef) -> int:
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


@dataclass(slots=True)
class _OpenElement:
    """An open element, with what it inherits from those around it."""

    name: str
    attributes: dict[str, str]
    line: int | None = None
    node: int = -1
    audience: str = ""
    has_target: bool = False


def read_graph(document: Document, url_template: str) -> Graph:
    return _GraphReader(document, url_template).read()


class _GraphReader:
    """Checks each element of a graph against the grammar, and hands it to the builder."""

    def __init__(self, document: Document, url_template: str) -> None:
        self._document = document
        self._url_template = url_template
        self._builder = _GraphBuilder(document)
        self._unknown: set[str] = set()

    def read(self) -> Graph:
        scopes = [_OpenElement("", {})]
        for count, (event, element) in enumerate(self._document.events()):
            if count > 2 * MAX_ELEMENTS:
                raise self._document.error(f"more than {MAX_ELEMENTS:,} elements.")
            if event == "start":
                scopes.append(self._start(element, scopes[-1]))
            else:
                self._end(element, scopes.pop(), scopes[-1])
        return self._builder.resolve()

    def _start(self, element: Element, outer: _OpenElement) -> _OpenElement:
        name, line = local_name(str(element.tag)), element.sourceline
        if name not in _GRAMMAR:
            raise self._document.error(f"unknown <{name}>.{did_you_mean(name, _GRAMMAR)}", line)
        _, holders = _GRAMMAR[name]
        if outer.name not in holders:
            homes = " or ".join(f"<{holder}>" for holder in holders if holder) or "nothing"
            raise self._document.error(f"<{name}> goes in {homes}, not in <{outer.name}>.", line)
        scope = _OpenElement(
            name, self._attributes(name, element), line, outer.node, outer.audience
        )
        if "label" in _SPELLINGS[name] and not scope.attributes.get("label"):
            raise self._document.error(f"<{name}> needs a label.", line)
        if name == "node":
            return self._start_node(scope, outer)
        if name == "link" and scope.attributes.get("to"):
            self._add_link(scope, scope.attributes["to"])
        elif name == "page":
            self._builder.add_page(
                self._label(scope), self._location(scope), self._default_url(scope)
            )
        elif name == "audienceclass":
            root, parent = scope.attributes.get("root", ""), scope.attributes.get("parent", "")
            self._builder.add_audience(self._label(scope), root, parent)
        return scope

    def _end(self, element: Element, scope: _OpenElement, outer: _OpenElement) -> None:
        if scope.name == "url":
            outer.attributes["url"] = (element.text or "").strip()
        elif scope.name == "chunk":
            url, stylesheet = scope.attributes.get("url", ""), scope.attributes.get("xslFile", "")
            self._builder.add_chunk(self._label(scope), url, stylesheet, scope.node)
        elif scope.name == "link" and not scope.has_target:
            raise self._document.error('<link> needs a nested <node>, or to="label".', scope.line)

    def _start_node(self, scope: _OpenElement, outer: _OpenElement) -> _OpenElement:
        label, given = self._label(scope), scope.attributes
        enclosing = outer.audience or self._builder.top_audience
        audience = given.get("audienceClass") or enclosing or TOP_AUDIENCE
        self._builder.add_audience(LabelRef(audience, scope.line), label.name, enclosing)
        position = given.get("position", "0")
        if not (position.isdecimal() and len(position) < 10):
            raise self._document.error(f"position {position!r} is no whole number.", scope.line)
        node = self._builder.add_node(
            label,
            title=given.get("title") or label.name,
            language=given.get("lang", "").lower(),
            audience=audience,
            position=int(position),
        )
        # An empty page with no URL is how an exported graph says "on no page".
        if given.get("page") != "" or given.get("url"):
            page = LabelRef(given["page"], scope.line) if given.get("page") else None
            self._builder.place_node(node, page, self._location(scope), self._default_url(scope))
        if outer.name == "link" and outer.attributes.get("to") != label.name:
            if outer.has_target:
                raise self._document.error("a <link> can have only one target.", scope.line)
            self._add_link(outer, label.name)
        return replace(scope, node=node, audience=audience)

    def _add_link(self, link: _OpenElement, target: str) -> None:
        name = link.attributes.get("type") or LinkType.STRUCTURAL
        if name.lower() not in _LINK_TYPES:
            known = [link_type.value for link_type in LinkType]
            hint = did_you_mean(name, known) or f" Choose from: {', '.join(known)}."
            raise self._document.error(f"unknown link type {name!r}.{hint}", link.line)
        text = link.attributes.get("linktext", "")
        self._builder.add_link(
            _LINK_TYPES[name.lower()], link.node, LabelRef(target, link.line), text
        )
        link.has_target = True

    def _attributes(self, name: str, element: Element) -> dict[str, str]:
        """Return the element's known attributes in their usual spelling, and warn of others."""
        known = _SPELLINGS[name]
        attributes = {}
        for key, value in element.items():
            if spelling := known.get(local_name(key)):
                attributes[spelling] = value.strip()
            elif known and key not in self._unknown and len(self._unknown) < 10:
                self._unknown.add(key)
                place = self._document.place(element.sourceline)
                hint = did_you_mean(key, known.values())
                log.warning("%s: the attribute %r is ignored.%s", place, key, hint)
        return attributes

    def _label(self, scope: _OpenElement) -> LabelRef:
        return LabelRef(scope.attributes["label"], scope.line)

    def _location(self, scope: _OpenElement) -> Location | None:
        url = scope.attributes.get("url")
        return self._locate(url, scope) if url else None

    def _default_url(self, scope: _OpenElement) -> str:
        label = quote(scope.attributes["label"], safe="")
        return self._locate(self._url_template.replace("{label}", label), scope).url

    def _locate(self, url: str, scope: _OpenElement) -> Location:
        location = self._document.locate(url)
        if location is None:
            raise self._document.error(f"{url[:200]!r} is not the URL of a page.", scope.line)
        return location
