"""What the sitemap, the pages' words and the owner's patterns say of each node.

This is worked out off the request path, once for a model, so it may visit every page. Whatever
changes more often, such as stock and the time, is left to `offerable`.
"""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cached_property, lru_cache
from typing import Any
from urllib.parse import unquote

import numpy as np

from wsdm_adapt.arrays import Bools, Floats, Ints
from wsdm_adapt.config import Config
from wsdm_adapt.globs import compile_page_globs
from wsdm_adapt.model import Model, Page
from wsdm_adapt.model.elements import understands
from wsdm_adapt.model.urls import host_of
from wsdm_adapt.recommend.navigation import in_every_menu
from wsdm_adapt.text import Corpus
from wsdm_adapt.text.versions import Version, find_versions

# A crawler lists these in sitemaps, and a browser may fetch a link without a click.
_ACTION = re.compile(
    r"""
    [/=] (?: (?:log|sign)[-_]?(?:out|off) | unsubscribe | add[-_]to[-_](?:cart|basket)
           | (?:cart|basket|wishlist)/(?:add|remove|delete|clear|empty|update)
           | \d+/(?:delete|remove|cancel|vote|like) | (?:delete|remove|cancel|vote)/\d+
           | wp-admin | wp-login )
         (?: \.(?:php|aspx?|jsp|do) )? (?: [/?&] | $ )
    | [?&] (?: add-to-cart= | (?:action|do)=(?:delete|remove|edit) )
    """,
    re.VERBOSE,
)
_INDEX_FILE = re.compile(r"/index\.\w+$")
_DATE_FOLDERS = re.compile(r"/(?:19|20)\d\d(?:/\d\d?){0,2}(?=/)")
_CACHED_MASKS = 256
_LINKS_OF_AN_INDEX = 100
_MAX_SISTERS = 10
_MAX_SECTION_SHARE = 0.5


def is_action(url: str) -> bool:
    """Return whether fetching the URL looks as if it would do something, such as sign out."""
    return _ACTION.search(url.lower()) is not None


def url_filter(config: Config) -> Callable[[str], bool]:
    """Return a test of whether we may ask for a URL: it is neither an action nor excluded."""
    is_excluded = compile_page_globs(config.editorial.exclude)
    is_allowed = compile_page_globs(config.editorial.allow)
    return lambda url: not is_excluded(url) and (not is_action(url) or is_allowed(url))


def language_of(model: Model, page: Page) -> str:
    return model.languages[page.node] if page.node >= 0 else ""


class PageTraits:
    """Holds columns by node. All the nodes of a page have the same values."""

    def __init__(self, config: Config, model: Model, corpus: Corpus) -> None:
        self.config, self.model, self.corpus = config, model, corpus
        self.pages = pages = list(map(model.page_of, range(model.size)))
        # The node at which the page's words and attributes are kept.
        self.first: Ints = np.array(
            [page.node if page and page.node >= 0 else node for node, page in enumerate(pages)],
            np.intp,
        )
        editorial = config.editorial
        self.is_on_a_page: Bools = np.array([page is not None for page in pages]) & model.alive
        self.is_excluded = self._fitting(editorial.exclude)
        self.is_allowed = self._fitting(editorial.allow)
        actions = np.array([bool(page and is_action(page.url)) for page in pages])
        self.is_action: Bools = actions & ~self.is_allowed
        # An owner who pins a page by name, such as a form to register, means it to be offered.
        named = [url for urls in editorial.pin.values() for url in urls if "*" not in url]
        self.is_wanted: Bools = self.is_allowed | self._fitting(named)
        self.is_listed: Bools = self.is_on_a_page & ~self.is_excluded & ~self.is_action

        self.pins = [
            (compile_page_globs([where]), self._first_nodes(targets))
            for where, targets in editorial.pin.items()
        ]
        self.boosts: Floats | None = None
        if editorial.boost:
            factors = [
                np.where(self._fitting([each]), n, 1.0) for each, n in editorial.boost.items()
            ]
            self.boosts = np.prod(factors, axis=0)
        self.rules = [(compile_page_globs([where]), rules) for where, rules in config.rules.items()]

        originals = np.append(corpus.duplicate_of, np.arange(corpus.size, model.size))
        self.originals: Ints = originals[self.first]
        nodes, links_out = np.arange(model.size), np.bincount(corpus.link_source, None, model.size)
        is_index = links_out >= min(model.size / 2, _LINKS_OF_AN_INDEX)
        # The first nodes of the sitemap's pages, but for those that link to much of the site.
        self.may_fill: Bools = (self.first == nodes) & (nodes < corpus.size) & ~is_index
        self.is_in_menu: Bools = np.isin(nodes, np.flatnonzero(in_every_menu(corpus)))
        titles = (title.casefold() for title in model.titles)
        self.namesakes = only_shared(number_values(titles))
        self.versions = find_versions(
            {page.node: page.url for page in model.pages if page.node >= 0}
        )

        self._languages = _Column(model.languages)
        self.spoken: list[str] = [*self._languages.values, *corpus.editions.spoken()]
        self._hosts = _Column([host_of(p.origin) if p and p.origin else "" for p in pages])
        self._versions = _Column([self.versions.get(node) for node in self.first.tolist()])
        self.in_language = lru_cache(_CACHED_MASKS)(self._in_language)
        self.on_host = lru_cache(_CACHED_MASKS)(self._on_host)
        self.in_version = lru_cache(_CACHED_MASKS)(self._in_version)

    @cached_property
    def folders(self) -> "Folders":
        return Folders(self.pages)

    def _in_language(self, language: str) -> Bools:
        """Return which nodes a page in this language may link to."""
        return self._languages.where(understands(language, each) for each in self._languages.values)

    def _on_host(self, origin: str) -> Bools:
        """Return which nodes a page of this origin may link to."""
        host = host_of(origin) if origin and len(self.model.hosts) > 1 else ""
        return self._hosts.where(not host or each in ("", host) for each in self._hosts.values)

    def _in_version(self, own: Version | None) -> Bools:
        """Return which nodes a page of this version, or of none, may link to."""

        def fits(other: Version | None) -> bool:
            if other is None:
                return True
            return other == own if own and own.manual == other.manual else other.is_default

        return self._versions.where(map(fits, self._versions.values)) | self.is_allowed

    def sisters(self, sections: Ints, is_for_sale: Bools) -> Ints:
        """Return a code that pages share if they belong together, whatever their words; else -1.

        They do in one of the `sections` that pages declare, unless that is much of the site, and in
        a small folder or site. Lying in the same large folder says nothing. A product's category
        counts however large it is, provided that the shop has another.
        """
        count = len(self.model.pages)
        if count <= _MAX_SISTERS:
            return np.zeros(self.model.size, np.int32)
        is_first = self.first == np.arange(self.model.size)

        def up_to(most: float, codes: Ints) -> Ints:
            return np.where(np.bincount(codes + 1, is_first)[codes + 1] <= most, codes, -1)

        sections, is_for_sale = sections[self.first], is_for_sale[self.first]
        has_categories = len(np.unique(sections[is_for_sale & (sections >= 0)])) > 1
        smaller = up_to(max(count * _MAX_SECTION_SHARE, _MAX_SISTERS), sections)
        sections = np.where(is_for_sale & has_categories, sections, smaller)
        folders = up_to(_MAX_SISTERS, self.folders.codes)
        return np.where(sections >= 0, sections + self.model.size, folders)

    def _fitting(self, patterns: Sequence[str]) -> Bools:
        if not patterns:
            return np.zeros(len(self.pages), np.bool_)
        fits = compile_page_globs(patterns)
        return np.array([bool(page and fits(page.url)) for page in self.pages])

    def _first_nodes(self, patterns: Sequence[str]) -> list[int]:
        model, tests = self.model, [compile_page_globs([pattern]) for pattern in patterns]
        pages = (page for fits in tests for page in model.pages if fits(page.url))
        return [node for page in pages for node in model.nodes_on(page)[:1]]


class _Column:
    """A column with few distinct values, each of which is then tested once."""

    def __init__(self, values: Sequence[Any]) -> None:
        self.values = list(dict.fromkeys(values))
        code_of = {value: code for code, value in enumerate(self.values)}
        self._codes = np.array([code_of[value] for value in values], np.int32)

    def where(self, verdicts: Iterable[bool]) -> Bools:
        """Return, by node, the verdict on its value. `verdicts` are in the order of `values`."""
        return np.fromiter(verdicts, np.bool_)[self._codes]


class Folders:
    """The folder of each page's URL, which stands in for a section that it does not declare.

    A page with others under it is in its own folder, and a date is no folder.
    """

    def __init__(self, pages: Sequence[Page | None]) -> None:
        paths = [_path(page.url) if page else "" for page in pages]
        self._sizes = Counter(folder for path in set(paths) for folder in _folders_above(path))
        folders = list(map(self._folder_of, paths))
        self._column = _Column(folders)
        self.codes = number_values(folders)

    def of(self, page: Page) -> str:
        """Return a folder such as "/shop/garden", or "" for a page at the top of the site."""
        return self._folder_of(_path(page.url))

    def within(self, folder: str) -> Bools:
        """Return which nodes are in this folder, or in one below it."""
        return self._column.where(
            f"{each}/".startswith(f"{folder}/") for each in self._column.values
        )

    def named(self, names: Iterable[str]) -> Bools:
        """Return which nodes are in or below a folder with one of these names."""
        wanted = {name.casefold().strip("/") for name in names}
        wanted |= {name.replace(" ", "-") for name in wanted}
        return self._column.where(
            any(f"/{name}/" in f"{each}/" for name in wanted) for each in self._column.values
        )

    def _folder_of(self, path: str) -> str:
        if path in self._sizes:
            return path
        above = _folders_above(path)
        # A folder that holds one page, as in /products/lamp/details, is no section.
        return next((each for each in above if self._sizes[each] > 1), above[-1] if above else "")


def _path(url: str) -> str:
    path = _INDEX_FILE.sub("/", unquote(url.partition("?")[0]).casefold())
    return _DATE_FOLDERS.sub("", path).rstrip("/")


def _folders_above(path: str) -> list[str]:
    """Return the folders that hold a path, the nearest first, without the site's top."""
    return [path[:end] for end in range(len(path) - 1, 0, -1) if path[end] == "/"]


def number_values(values: Iterable[Hashable]) -> Ints:
    """Return a code that equal values share, and -1 for an empty one."""
    code_of: dict[Hashable, int] = {}
    codes = (code_of.setdefault(value, len(code_of)) if value else -1 for value in values)
    return np.fromiter(codes, np.int32)


def only_shared(codes: Ints) -> Ints:
    """Return the codes with -1 in place of any that one node alone has."""
    return np.where(np.bincount(codes + 1)[codes + 1] > 1, codes, -1).astype(np.int32)
