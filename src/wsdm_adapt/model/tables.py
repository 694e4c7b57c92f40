"""A model's nodes, pages and connections. Each table can be copied and changed on its own."""

import copy
from collections.abc import Iterable
from functools import cached_property
from typing import Self
from urllib.parse import quote
from zlib import crc32

import numpy as np

from wsdm_adapt.arrays import Bools, Ints
from wsdm_adapt.model.elements import ADDED_PAGES, Connection, Page
from wsdm_adapt.model.urls import decode_path


class NodeTable:
    """The nodes' ids, titles, languages and classes, in parallel columns."""

    def __init__(
        self, ids: list[str], titles: list[str], languages: list[str], audience: Ints
    ) -> None:
        self.ids = ids
        self.titles = titles
        self.languages = languages
        self.audience = audience
        self.alive: Bools = np.ones(len(ids), np.bool_)
        self.by_id: dict[str, int] = {}
        # A tag is the short hash by which a cookie names a node, whatever its index.
        self.by_tag: dict[int, int] = {}
        self.tags: list[int] = []
        self._is_shared = True
        for node_id in ids:
            self._register(node_id)

    def copy(self) -> Self:
        """Return a copy, which shares the large containers until a node is added, as is rare."""
        self._is_shared = True
        other = copy.copy(self)
        other.alive, other.audience = self.alive.copy(), self.audience.copy()
        return other

    def add(self, node_id: str) -> bool:
        """Add a node or revive a deleted one, and return whether anything changed."""
        node = self.by_id.get(node_id)
        if node is not None:
            # A deleted node comes back at its old index, where its history still is.
            revived = not self.alive[node]
            if revived:
                self.alive[node], self.audience[node] = True, 0
            return revived
        if self._is_shared:
            self.ids, self.titles, self.languages = [*self.ids], [*self.titles], [*self.languages]
            self.by_id, self.by_tag, self.tags = {**self.by_id}, {**self.by_tag}, [*self.tags]
            self._is_shared = False
        self.ids.append(node_id)
        self.titles.append(node_id)
        self.languages.append("")
        self.audience = np.append(self.audience, np.zeros(1, self.audience.dtype))
        self.alive = np.append(self.alive, True)
        self._register(node_id)
        return True

    def _register(self, node_id: str) -> None:
        """Give the next index, and a tag that no other node has, to this id."""
        node = self.by_id[node_id] = len(self.tags)
        tag = crc32(node_id.encode())
        while self.by_tag.setdefault(tag, node) != node:
            tag = (tag + 1) & 0xFFFFFFFF
        self.tags.append(tag)


class PageTable:
    """The pages, and which nodes are on each."""

    def __init__(
        self, pages: list[Page], node_count: int, nodes: dict[Page, tuple[int, ...]]
    ) -> None:
        """Index the pages by node.

        `nodes` may leave out the pages that hold just their first node.
        """
        self.pages = pages
        self._nodes = nodes
        self._by_node: list[Page | None] = [None] * node_count
        for page in pages:
            for node in self.nodes_on(page):
                self._by_node[node] = page
        # What policies have changed, kept apart so that a copy is small.
        self._moved: dict[int, Page | None] = {}
        self._added: dict[str, Page] = {}
        self._listed: dict[str, Page] = {}  # Filled on first use, for all copies.

    def copy(self) -> Self:
        other = copy.copy(self)
        other._moved, other._added = self._moved.copy(), self._added.copy()
        other._nodes = self._nodes.copy()
        return other

    def named(self, page_id: str) -> Page | None:
        """Return the page with this id."""
        if not self._listed:
            listed = self.pages[: len(self.pages) - len(self._added)]
            self._listed.update({page.id: page for page in listed})
        return self._listed.get(page_id) or self._added.get(page_id)

    def page_of(self, node: int) -> Page | None:
        if node in self._moved:
            return self._moved[node]
        return self._by_node[node] if node < len(self._by_node) else None

    def nodes_on(self, page: Page) -> tuple[int, ...]:
        nodes = self._nodes.get(page)
        if nodes is None:
            return (page.node,) if page.node >= 0 else ()
        return nodes

    def nodes_along(self, pages: Iterable[Page]) -> list[int]:
        """Return the nodes of these pages, in order."""
        if not self._nodes:
            return [page.node for page in pages]
        return [node for page in pages for node in self.nodes_on(page)]

    def add(self, page_id: str) -> bool:
        """Add an empty page under `ADDED_PAGES`, and return whether it is new."""
        if self.named(page_id):
            return False
        url = ADDED_PAGES + quote(page_id, safe="")
        page = self._added[page_id] = Page(len(self.pages), page_id, -1, url, "", decode_path(url))
        self.pages, self._nodes[page] = [*self.pages, page], ()
        return True

    def move(self, node: int, page: Page | None) -> bool:
        """Put the node last on the page, or on no page, and return whether it moved."""
        old = self.page_of(node)
        if old is page:
            return False
        if old is not None:
            self._nodes[old] = tuple(other for other in self.nodes_on(old) if other != node)
        if page is not None:
            self._nodes[page] = (*self.nodes_on(page), node)
        self._moved[node] = page
        return True


class ConnectionTable:
    """The connections between nodes and chunks, in the order in which they were made."""

    def __init__(self, connections: Iterable[Connection]) -> None:
        self.ordered = dict.fromkeys(connections)

    def copy(self) -> "ConnectionTable":
        return ConnectionTable(self.ordered)

    @cached_property
    def chunks_by_node(self) -> dict[int, list[int]]:
        return _grouped(self.ordered)

    @cached_property
    def nodes_by_chunk(self) -> dict[int, list[int]]:
        return _grouped((chunk, node) for node, chunk in self.ordered)

    def set(self, connection: Connection, *, present: bool) -> bool:
        """Add or remove a connection, and return whether anything changed."""
        if (connection in self.ordered) == present:
            return False
        if present:
            self.ordered[connection] = None
        else:
            del self.ordered[connection]
        for cached in "chunks_by_node", "nodes_by_chunk":
            vars(self).pop(cached, None)
        return True


def _grouped(pairs: Iterable[tuple[int, int]]) -> dict[int, list[int]]:
    groups: dict[int, list[int]] = {}
    for key, value in pairs:
        groups.setdefault(key, []).append(value)
    return groups
