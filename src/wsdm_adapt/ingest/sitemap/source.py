"""The configured sitemap, read again whenever it may have changed."""

import logging
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from wsdm_adapt.config import Config
from wsdm_adapt.ingest.sitemap.document import SitemapError
from wsdm_adapt.ingest.sitemap.graph import read_graph
from wsdm_adapt.ingest.sitemap.places import APP, DocumentOpener, Place
from wsdm_adapt.ingest.sitemap.standard import INDEX_KINDS, StandardReader, list_children
from wsdm_adapt.model import Model, Rules, model_from_entries, model_from_graph
from wsdm_adapt.model.build import Entry, Graph

# What a sitemap says, before the owner's rules apply.
Contents = Graph | list[Entry]

log = logging.getLogger("wsdm_adapt")


def same_pages(one: Contents, other: Contents) -> bool:
    """Return whether two readings differ in nothing but their URLs' order and attributes."""
    return _unordered(one) == _unordered(other)


def _unordered(contents: Contents) -> object:
    if isinstance(contents, Graph):
        return contents
    return frozenset((each.origin, each.url, each.title, each.language) for each in contents)


class SitemapSource:
    """Reads the sitemap, and tells whether it has changed."""

    def __init__(
        self, config: Config, fetch_from_app: Callable[[str], bytes] | None = None
    ) -> None:
        # Of the last reading that gave a model.
        self.contents: Contents | None = None
        site = config.site
        is_remote = site.sitemap.lower().startswith((APP, "http://", "https://"))
        self._place: Place = site.sitemap if is_remote else config.resolve(site.sitemap)
        self._config = config
        self._rules = Rules(
            config.languages, config.audiences, site.rewrite, site.renamed, site.hosts
        )
        self.moves: Mapping[str, str] = {}
        self._fetch_from_app = fetch_from_app
        self._last_reading: DocumentOpener | None = None
        self._version: int | None = None
        # Every model shares this, since a new date in the sitemap does not call for a new model.
        self._listed: dict[str, str] = {}

    @property
    def is_local(self) -> bool:
        """Return whether reading needs only the disk."""
        if not isinstance(self._place, Path):
            return False
        places = DocumentOpener(None)
        try:
            with places.open(self._place) as document:
                is_index = document.kind in INDEX_KINDS
                children = list_children(places, self._place, document) if is_index else []
        except SitemapError:
            return True  # `poll` will say what is wrong.
        return not any(isinstance(child, str) for _, child in children)

    def is_due(self, may_fetch: bool) -> bool:
        """Return whether another reading could differ. Only a file can tell that without one."""
        last = self._last_reading
        return not last or last.files_changed() or (last.has_fetched and may_fetch)

    def poll(self) -> Model | None:
        """Return a model the first time and after each change. A bad file raises once for each."""
        if not self.is_due(may_fetch=True):
            return None
        self._last_reading = DocumentOpener(self._fetch_from_app)
        try:
            contents = self._read(self._last_reading)
        except SitemapError:
            # The next good reading gives a model even if unchanged, which says that all is well.
            self._version = None
            raise
        if contents is None:
            return None
        self.contents, model = contents, self.model_of(contents)
        for doubt in _doubts(model, self._rules):
            log.warning("%s: %s", self._config.path, doubt)
        return model

    def forget(self) -> None:
        """Have the next `poll` read the sitemap and give a model, whether or not it has changed."""
        self._last_reading = self._version = None

    def set_moves(self, moves: Mapping[str, str]) -> bool:
        """Add these moves to `[site] renamed` in later models. Return whether they are new."""
        previous, self.moves = self.moves, moves
        return moves != previous

    def model_of(self, contents: Contents) -> Model:
        """Return the model of a reading, under this site's rules."""
        own = self._rules.renamed
        # The owner's word stands, also where it sends a page back to an address that it had left.
        found = {old: new for old, new in self.moves.items() if own.get(new) != old}
        rules = replace(self._rules, renamed={**found, **own})
        if isinstance(contents, Graph):
            return model_from_graph(contents, rules)
        if self.contents is None:
            self._note_attributes(contents)
        model = model_from_entries(contents, rules)
        model.listed_attributes = self._listed
        return model

    def _note_attributes(self, entries: list[Entry]) -> None:
        listed = {each.origin + each.url: each.attributes for each in entries if each.attributes}
        self._listed.update(listed)
        for url in self._listed.keys() - listed.keys():
            self._listed.pop(url, None)

    def _read(self, places: DocumentOpener) -> Contents | None:
        """Return what the sitemap says, or None if that is as before."""
        with places.open(self._place) as document:
            if document.kind == "graph":
                if self._rules.audiences:
                    raise document.error(
                        "a graph names its own audience classes. "
                        f"Remove [audiences] from {self._config.path}."
                    )
                graph = read_graph(document, self._config.site.url_template)
                return graph if self._is_new(document.checksum) else None
            reader = StandardReader(places)
            entries = reader.read(self._place, document)
        self._note_attributes(entries)
        # Most rewrites of a sitemap change only its dates or its order, and need no new model.
        if not self._is_new(hash(_unordered(entries))):
            return None
        reader.warn_of_skipped()
        return entries

    def _is_new(self, version: int) -> bool:
        previous, self._version = self._version, version
        return version != previous


def _doubts(model: Model, rules: Rules) -> Iterator[str]:
    """Yield the settings that have no effect on this sitemap."""
    for pattern, target in rules.rewrite.items():
        if "*" not in target and model.match_url(target, model.pages[0]) is None:
            yield f"[site] rewrite maps {pattern!r} to {target!r}, which is not in the sitemap."
    lost = [new for new in rules.current_ids().values() if model.node(new) is None]
    if lost:
        yield f"[site] renamed leads to {len(lost):,} unknown ids, such as {lost[0]!r}."
    for name in rules.audiences:
        if model.audience(name) is None:
            yield f"[audiences] {name} has no page."
    if len(model.hosts) > 1 and not rules.hosts:
        yield (
            f"the sitemap covers {len(model.hosts):,} hosts ({', '.join(sorted(model.hosts)[:5])}),"
            " so requests for any other name pass through. [site] hosts confirms or narrows them."
        )


def read_sitemap(config: Config) -> Model:
    """Return the model of the configured sitemap, in the sitemap's own order."""
    model = SitemapSource(config).poll()
    assert model is not None
    return model
