"""Writes sitemaps that this package reads back unchanged."""

import re
from collections.abc import Iterable
from string import punctuation
from urllib.parse import quote

from lxml import etree

from wsdm_adapt.ingest.sitemap.document import Element
from wsdm_adapt.model import LinkType, Model, NodeLink, Page

_NAMESPACE = "http://www.sitemaps.org/schemas/sitemap/0.9"
# XML parsers refuse more than 256 levels, and each node takes two.
_MAX_NESTING = 100
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def write_urlset(urls: Iterable[str]) -> bytes:
    root = etree.Element(f"{{{_NAMESPACE}}}urlset", nsmap={None: _NAMESPACE})
    for url in urls:
        entry = etree.SubElement(root, f"{{{_NAMESPACE}}}url")
        loc = etree.SubElement(entry, f"{{{_NAMESPACE}}}loc")
        loc.text = quote(url, punctuation, errors="surrogateescape")
        root.text = entry.tail = "\n"
    return etree.tostring(root, encoding="UTF-8", xml_declaration=True) + b"\n"


def write_graph(model: Model) -> bytes:
    root = _GraphWriter(model).write()
    return etree.tostring(root, encoding="UTF-8", xml_declaration=True, pretty_print=True)


def _add(parent: Element, tag: str, /, **attributes: str | None) -> Element:
    """Add a child element, without attributes that are None or characters that XML forbids."""
    given = {key: _NOT_XML.sub("", value) for key, value in attributes.items() if value is not None}
    return etree.SubElement(parent, tag, given)


class _GraphWriter:
    """Writes a model as a graph.

    It nests a node in its structural link wherever that keeps the nodes in model order.
    """

    def __init__(self, model: Model) -> None:
        self._model = model
        self._unwritten: list[int] = model.alive.nonzero()[0][::-1].tolist()

    def write(self) -> Element:
        model, root = self._model, etree.Element("graph")
        # Nesting alone cannot place a root that is not the first node of its class.
        for audience in model.audiences:
            parent = model.audiences[audience.parent].id if audience.parent >= 0 else None
            label = model.node_ids[audience.root]
            _add(root, "audienceClass", label=audience.id, root=label, parent=parent)
        while self._unwritten:
            self._write_next_node(root, inherited=None, depth=0)
        for page in model.pages:
            if not model.nodes_on(page):
                _add(root, "page", label=page.id, url=page.origin + page.url)
        for chunk in range(len(model.chunks)):
            if not model.nodes_of(chunk):
                self._write_chunk(root, chunk)
        return root

    def _write_next_node(self, parent: Element, inherited: str | None, depth: int) -> None:
        model, node = self._model, self._unwritten.pop()
        label, audience, page = model.node_ids[node], model.audience_of(node), model.page_of(node)
        element = _add(
            parent,
            "node",
            label=label,
            title=model.titles[node] if model.titles[node] != label else None,
            lang=model.languages[node] or None,
            audienceClass=audience.id if audience.id != inherited else None,
            page=page.id if page else "",
            url=page.origin + page.url if page else None,
            position=self._position(node, page) if page else None,
        )
        for link in model.links_from(node):
            self._write_link(element, link, audience.id, depth)
        for chunk in model.chunks_of(node):
            self._write_chunk(_add(element, "connection"), chunk)

    def _position(self, node: int, page: Page) -> str | None:
        """Return the node's `position` attribute, or None if its page is in model order anyway."""
        nodes = self._model.nodes_on(page)
        return None if [*nodes] == sorted(nodes) else str(nodes.index(node) + 1)

    def _write_link(self, parent: Element, link: NodeLink, audience: str, depth: int) -> None:
        is_structural = link.type == LinkType.STRUCTURAL
        nests = is_structural and self._unwritten[-1:] == [link.target] and depth < _MAX_NESTING
        element = _add(
            parent,
            "link",
            type=None if is_structural else link.type.value,
            linktext=self._model.link_text(link) or None,
            to=None if nests else self._model.node_ids[link.target],
        )
        if nests:
            self._write_next_node(element, audience, depth + 1)

    def _write_chunk(self, parent: Element, number: int) -> None:
        chunk = self._model.chunks[number]
        element = _add(parent, "chunk", label=chunk.id, xslFile=chunk.stylesheet or None)
        if chunk.url:
            _add(element, "url").text = chunk.url
