"""Builds the model of a site whose designer has spelled out its nodes, pages and links."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wsdm_adapt.model.build import Rules, name_hosts
from wsdm_adapt.model.elements import Audience, Chunk, Connection, Link, Page
from wsdm_adapt.model.links import LinkTable
from wsdm_adapt.model.model import Model
from wsdm_adapt.model.tables import NodeTable, PageTable
from wsdm_adapt.model.urls import UrlIndex, decode_path


class GraphNode(NamedTuple):
    id: str
    title: str
    language: str
    audience: int


class GraphPage(NamedTuple):
    id: str
    origin: str
    url: str
    nodes: Sequence[int]


class Graph(NamedTuple):
    nodes: Sequence[GraphNode]
    pages: Sequence[GraphPage]
    links: Sequence[Link]
    link_texts: Sequence[str]
    chunks: Sequence[Chunk]
    connections: Sequence[Connection]
    audiences: Sequence[Audience]


def model_from_graph(graph: Graph, rules: Rules) -> Model:
    pages, hosts = _make_pages(graph.pages)
    urls = UrlIndex(hosts, rules.rewrite, rules.hosts)
    languages = [node.language for node in graph.nodes]
    by_pattern = rules.languages_of(pages, [""] * len(pages))
    for page, draft, language in zip(pages, graph.pages, by_pattern, strict=True):
        # A view is recorded by its page's first node, so a page without one has no views.
        if draft.nodes:
            urls.add(page)
        for node in draft.nodes:
            languages[node] = language or languages[node]
    ids, titles = [node.id for node in graph.nodes], [node.title for node in graph.nodes]
    audience_index = np.array([node.audience for node in graph.nodes], np.int32)
    nodes_by_page = {
        page: tuple(draft.nodes) for page, draft in zip(pages, graph.pages, strict=True)
    }
    return Model(
        nodes=NodeTable(ids, titles, languages, audience_index),
        pages=PageTable(pages, len(ids), nodes_by_page),
        links=LinkTable.of(len(ids), graph.links, graph.link_texts),
        urls=urls,
        audiences=graph.audiences,
        renamed=rules.current_ids(),
        chunks=graph.chunks,
        connections=graph.connections,
        # Its pages may be rendered from the model, and would teach it a policy's links as its own.
        learns_links=False,
    )


def first_duplicate(drafts: Sequence[GraphPage]) -> tuple[int, int] | None:
    """The positions of two pages that no request could tell apart."""
    pages, hosts = _make_pages(drafts)
    urls = UrlIndex(hosts, {})
    for page in pages:
        if (earlier := urls.add(page)) is not page:
            return earlier.index, page.index
    return None


def _make_pages(drafts: Sequence[GraphPage]) -> tuple[list[Page], frozenset[str]]:
    hosts, default_origin = name_hosts(draft.origin for draft in drafts)
    pages = [
        Page(i, page_id, next(iter(nodes), -1), url, origin or default_origin, decode_path(url))
        for i, (page_id, origin, url, nodes) in enumerate(drafts)
    ]
    return pages, hosts
