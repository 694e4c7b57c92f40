"""The configured sitemap, read again whenever it may have changed."""

import logging
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from wsdm_adapt.config import Config
from wsdm_adapt.ingest.sitemap.document import SitemapError
from wsdm_adapt.ingest.sitemap.graph import read_graph
from wsdm_adapt.ingest.sitemap.places import APP, DocumentOpener, Place
from wsdm_adapt.ingest.sitemap.standard import StandardReader, list_children
from wsdm_adapt.model import Model, Rules, model_from_entries, model_from_graph

_SECONDS_BETWEEN_APP_READS = 10
_SECONDS_BETWEEN_URL_READS = 60
# A sitemap that is slow to make is asked for more rarely: at most this share of the time.
_BUSY_SHARE = 0.01
_FIRST_RETRY_SECONDS = 1

log = logging.getLogger("wsdm_adapt")


class SitemapSource:
    def __init__(
        self,
        config: Config,
        fetch_from_app: Callable[[str], bytes] | None = None,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        site = config.site
        is_remote = site.sitemap.lower().startswith((APP, "http://", "https://"))
        self._place: Place = site.sitemap if is_remote else config.resolve(site.sitemap)
        self._config = config
        self._rules = Rules(
            config.languages, config.audiences, site.rewrite, site.renamed, site.hosts
        )
        self._fetch_from_app = fetch_from_app
        self._clock = clock
        self._last_reading: DocumentOpener | None = None
        self._next_fetch = 0.0
        self._retry_seconds = _FIRST_RETRY_SECONDS
        self._version: int | None = None

    @property
    def is_local(self) -> bool:
        """Whether reading needs only the disk. A server that is starting cannot answer itself."""
        if not isinstance(self._place, Path):
            return False
        places = DocumentOpener(None)
        try:
            with places.open(self._place) as document:
                is_index = document.kind == "sitemapindex"
                children = list_children(places, self._place, document) if is_index else []
        except SitemapError:
            return True  # `poll` will say what is wrong.
        return not any(isinstance(child, str) for _, child in children)

    def poll(self) -> Model | None:
        """A model the first time and after each change. A bad file raises once per change."""
        started = self._clock()
        if not self._is_due(started):
            return None
        self._last_reading = DocumentOpener(self._fetch_from_app)
        from_app = str(self._place).startswith(APP)
        pause = _SECONDS_BETWEEN_APP_READS if from_app else _SECONDS_BETWEEN_URL_READS
        try:
            model = self._read(self._last_reading)
        except SitemapError:
            # The next good reading gives a model even if unchanged, which says that all is well.
            self._version = None
            self._next_fetch = self._clock() + self._retry_seconds
            self._retry_seconds = min(2 * self._retry_seconds, pause)
            raise
        now = self._clock()
        self._next_fetch = now + max(pause, (now - started) / _BUSY_SHARE)
        self._retry_seconds = _FIRST_RETRY_SECONDS
        for doubt in _doubts(model, self._rules) if model else ():
            log.warning("%s: %s", self._config.path, doubt)
        return model

    def _is_due(self, now: float) -> bool:
        last = self._last_reading
        return not last or last.files_changed() or (last.has_fetched and now >= self._next_fetch)

    def _read(self, places: DocumentOpener) -> Model | None:
        with places.open(self._place) as document:
            if document.kind == "graph":
                if self._rules.audiences:
                    raise document.error(
                        "a graph names its own audience classes. "
                        f"Remove [audiences] from {self._config.path}."
                    )
                graph = read_graph(document, self._config.site.url_template)
                is_new = self._is_new(document.checksum)
                return model_from_graph(graph, self._rules) if is_new else None
            reader = StandardReader(places)
            entries = reader.read(self._place, document)
        # Most rewrites of a sitemap change only its dates, and need no new model.
        if not self._is_new(hash(tuple(entries))):
            return None
        reader.warn_of_skipped()
        return model_from_entries(entries, self._rules)

    def _is_new(self, version: int) -> bool:
        previous, self._version = self._version, version
        return version != previous


def _doubts(model: Model, rules: Rules) -> Iterator[str]:
    """Settings that have no effect on this sitemap, which is seldom what the owner meant."""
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


def read_sitemap(config: Config, fetch_from_app: Callable[[str], bytes] | None = None) -> Model:
    model = SitemapSource(config, fetch_from_app).poll()
    assert model is not None
    return model
