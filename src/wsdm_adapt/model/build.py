"""Builds a model, from a list of URLs or from a graph of nodes, pages and links."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import parse_qsl

import numpy as np

from wsdm_adapt.arrays import Ints
from wsdm_adapt.errors import AdaptError
from wsdm_adapt.globs import compile_globs
from wsdm_adapt.model.elements import (
    TOP_AUDIENCE,
    Audience,
    Chunk,
    Connection,
    LinkType,
    NodeLink,
    Page,
)
from wsdm_adapt.model.links import TYPE_CODES, LinkTable
from wsdm_adapt.model.model import Model
from wsdm_adapt.model.tables import NodeTable, PageTable
from wsdm_adapt.model.urls import (
    Rewrites,
    UrlIndex,
    decode_path,
    host_of,
    query_of,
    split_address,
    stem_of,
)

_ENDING = re.compile(r"(?:/(?:index|default))?\.(?:s?html?|php|aspx?|jsp|cgi)\Z", re.IGNORECASE)
_HOME = "Home"
_MAX_LENGTH = 200


class Entry(NamedTuple):
    """One URL of a sitemap, with any title, language and attributes that the sitemap gives it."""

    origin: str
    url: str
    title: str = ""
    language: str = ""
    # Unchecked, as `encode_values` writes them.
    attributes: str = ""


@dataclass(frozen=True)
class Rules:
    """What the owner says about the site's URLs. Of several patterns that fit, the first counts."""

    languages: Mapping[str, Sequence[str]] = field(default_factory=dict)
    audiences: Mapping[str, Sequence[str]] = field(default_factory=dict)
    rewrite: Mapping[str, str] = field(default_factory=dict)
    renamed: Mapping[str, str] = field(default_factory=dict)
    hosts: Sequence[str] = ()

    def current_ids(self) -> dict[str, str]:
        """Return `renamed`, with each chain of moves followed to its end."""
        current = {}
        for old, new in self.renamed.items():
            passed = {old}
            while new in self.renamed and new not in passed:
                passed.add(new)
                new = self.renamed[new]
            current[old] = new
        return current

    def languages_of(self, pages: Sequence[Page], declared: Sequence[str]) -> list[str]:
        """Return each page's language: that of the first matching pattern, or else as declared."""
        names = [name.lower().replace("_", "-") for name in self.languages]
        groups = _first_fit(self.languages, pages).tolist()
        return [names[g] if g >= 0 else own for g, own in zip(groups, declared, strict=True)]


def model_from_urls(urls: Iterable[str], rules: Rules | None = None) -> Model:
    """Return the model of a sitemap that lists these paths or absolute URLs."""
    entries = []
    for url in urls:
        address = split_address(url)
        if address is None:
            raise AdaptError(f"{url!r} is neither a path nor an http(s) URL.")
        entries.append(Entry(*address))
    return model_from_entries(entries, rules or Rules())


def model_from_entries(entries: Sequence[Entry], rules: Rules) -> Model:
    """Return the model of a sitemap's entries: a node and a page for each distinct URL."""
    served = set(map(host_of, rules.hosts))
    # A sitemap that calls the site by none of these names is still the site's, and stays whole.
    if served and any(host_of(entry.origin) in served for entry in entries):
        entries = [e for e in entries if not e.origin or host_of(e.origin) in served]
    hosts, default_origin = name_hosts(entry.origin for entry in entries)
    if rules.rewrite:
        entries = _without_rewritten(entries, hosts, rules)
    urls = UrlIndex(hosts, rules.rewrite, rules.hosts)
    pages: list[Page] = []
    titles, languages = [], []
    for origin, url, title, language, _ in entries:
        origin = origin or default_origin
        page_id = f"//{host_of(origin)}{url}" if len(hosts) > 1 else url
        index = len(pages)
        page = Page(index, page_id, index, url, origin, decode_path(url))
        if urls.add(page) is page:
            pages.append(page)
            titles.append(title or title_from_url(page))
            languages.append(language)
    audiences, audience_index = _assign_audiences(pages, rules)
    ids = [page.id for page in pages]
    return Model(
        nodes=NodeTable(ids, titles, rules.languages_of(pages, languages), audience_index),
        pages=PageTable(pages, len(pages), {}),
        links=_structural_links(pages, urls),
        urls=urls,
        audiences=audiences,
        renamed=rules.current_ids(),
    )


def name_hosts(origins: Iterable[str]) -> tuple[frozenset[str], str]:
    """Return the hosts that a sitemap covers, and the origin of its relative URLs."""
    named = [origin for origin in dict.fromkeys(origins) if origin]
    return frozenset(map(host_of, named)), next(iter(named), "")


def _without_rewritten(
    entries: Sequence[Entry], hosts: frozenset[str], rules: Rules
) -> list[Entry]:
    """Return the entries without those that `rewrite` maps to another listed page.

    A page that others are mapped to stays.
    """
    listed = UrlIndex(hosts, {})
    pages = [listed.add(Page(0, "", 0, e.url, e.origin, decode_path(e.url))) for e in entries]
    rewrites = Rewrites(rules.rewrite)
    moves = {}
    for page in pages:
        urls = rewrites.targets(page.url)
        found = (listed.listed(page.origin, decode_path(url), query_of(url)) for url in urls)
        if target := next(filter(None, found), None):
            moves[page] = target
    dropped = moves.keys() - moves.values()
    return [entry for entry, page in zip(entries, pages, strict=True) if page not in dropped]


def _structural_links(pages: Sequence[Page], urls: UrlIndex) -> LinkTable:
    """Return a link to each page from the nearest listed folder above it.

    `/a?x=1` is linked from `/a`.
    """
    nearest: dict[tuple[str, bytes], int] = {}

    def at_or_above(origin: str, folder: bytes) -> int:
        while (page := urls.listed(origin, folder + b"/")) is None and folder:
            folder = folder.rpartition(b"/")[0]
        return page.node if page else -1

    def parent(page: Page) -> int:
        stem = stem_of(page.path)
        if not query_of(page.url):
            if not stem:
                return -1
            stem = stem.rpartition(b"/")[0]
        key = page.origin, stem
        if key not in nearest:
            nearest[key] = at_or_above(*key)
        return nearest[key]

    parents = np.fromiter(map(parent, pages), np.int32, len(pages))
    children = np.flatnonzero((parents >= 0) & (parents != np.arange(len(pages))))
    codes = np.full(len(children), TYPE_CODES[LinkType.STRUCTURAL], np.int8)
    return LinkTable(len(pages), codes, parents[children], children)


def _first_fit(groups: Mapping[str, Sequence[str]], pages: Sequence[Page]) -> Ints:
    """Return, for each page, the number of the first group with a pattern that fits, or -1."""
    chosen = np.full(len(pages), -1, np.int32)
    for number, patterns in enumerate(groups.values()):
        # "/students/*" is meant to take in the page "/students" too.
        fits = compile_globs([*patterns, *(p[:-2] for p in patterns if p.endswith("/*"))])
        for index in np.flatnonzero(chosen < 0).tolist():
            if fits(pages[index].url):
                chosen[index] = number
    return chosen


def _assign_audiences(pages: Sequence[Page], rules: Rules) -> tuple[list[Audience], Ints]:
    """Return the audience classes, the top one first, and each page's class.

    A class's root is its shallowest page.
    """
    names = [*rules.audiences]
    if TOP_AUDIENCE not in names:
        names.append(TOP_AUDIENCE)
    top = names.index(TOP_AUDIENCE)
    groups = _first_fit(rules.audiences, pages)
    groups[groups < 0] = top
    depths = np.array([2 * stem_of(p.path).count(b"/") + ("?" in p.url) for p in pages])
    if top not in groups:
        # The patterns have taken every page, so the home page's class becomes the top one.
        top = int(groups[depths.argmin()])
    audiences: list[Audience] = []
    audience_index = np.zeros(len(pages), np.int32)
    for group in sorted(np.unique(groups).tolist(), key=lambda group: group != top):
        members = np.flatnonzero(groups == group)
        audience_index[members] = len(audiences)
        root = int(members[depths[members].argmin()])
        audiences.append(Audience(names[group], root, parent=-1 if group == top else 0))
    return audiences, audience_index


def title_from_url(page: Page) -> str:
    """Return a title made from the URL, for a page that has not been read yet."""
    path = stem_of(page.path).decode(errors="replace")
    if "." in path:
        path = _ENDING.sub("", path)
    folder, _, name = path.rpartition("/")
    if name.isdigit():
        # "Item 15696" says more than the number alone.
        name = folder.rpartition("/")[2] + " " + name
    if "?" in page.url:
        values = [value for _, value in parse_qsl(page.url.partition("?")[2])]
        name = " ".join([name, *values])
    # Where underscores part the words, as in a wiki, hyphens belong to them.
    name = name.replace("_" if "_" in name else "-", " ").strip()
    if not name.isprintable():
        # Persian and other scripts need the two joiners; the rest can only mislead.
        name = "".join(c for c in name if c.isprintable() or c in "\u200c\u200d")
    name = name[:_MAX_LENGTH]
    return name[0].upper() + name[1:] if name else _HOME


class GraphNode(NamedTuple):
    """A node as a graph declares it. `audience` is the index of its class."""

    id: str
    title: str
    language: str
    audience: int


class GraphPage(NamedTuple):
    """A page as a graph declares it, with the indexes of its nodes."""

    id: str
    origin: str
    url: str
    nodes: Sequence[int]


class Graph(NamedTuple):
    """Everything that a WSDM graph declares, with its labels resolved to indexes."""

    nodes: Sequence[GraphNode]
    pages: Sequence[GraphPage]
    links: Sequence[NodeLink]
    link_texts: Sequence[str]
    chunks: Sequence[Chunk]
    connections: Sequence[Connection]
    audiences: Sequence[Audience]


def model_from_graph(graph: Graph, rules: Rules) -> Model:
    """Return the model of a site whose designer has spelled out its nodes, pages and links."""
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
    """Return the positions of two pages that no request could tell apart."""
    pages, hosts = _make_pages(drafts)
    urls = UrlIndex(hosts, {})
    for page in pages:
        if (earlier := urls.add(page)) is not page:
            return earlier.index, page.index
    return None


def _make_pages(drafts: Sequence[GraphPage]) -> tuple[list[Page], frozenset[str]]:
    """Return the graph's pages in the model's form, and the hosts that they name."""
    hosts, default_origin = name_hosts(draft.origin for draft in drafts)
    pages = [
        Page(i, page_id, next(iter(nodes), -1), url, origin or default_origin, decode_path(url))
        for i, (page_id, origin, url, nodes) in enumerate(drafts)
    ]
    return pages, hosts
