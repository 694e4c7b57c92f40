"""Everything large that is derived from the store: built seldom, and never changed."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np

from wsdm_adapt.archive.conversions import goal_evidence
from wsdm_adapt.arrays import Bundle, Ints, nest, unnest
from wsdm_adapt.history import Segment, ViewLog
from wsdm_adapt.model import Model
from wsdm_adapt.recommend import build_tables
from wsdm_adapt.store import Database, pages, settings
from wsdm_adapt.store.conversions import CONVERSIONS
from wsdm_adapt.store.counts import STEPS
from wsdm_adapt.store.traffic import Traffic
from wsdm_adapt.store.views import REWRITES, VIEWS
from wsdm_adapt.text import Corpus
from wsdm_adapt.text.analyser import PageAnalyser

if TYPE_CHECKING:
    from wsdm_adapt.recommend.structure import Structure
from wsdm_adapt.text.url_index import UrlSearch, pack_url_index

# The revision of a part that an archive was built without.
LEFT_OUT = -1
_URLS = "urls"
NO_SESSIONS: Ints = np.empty(0, np.int64)


class StoreRevision(NamedTuple):
    """How far the store had come. Each number only grows."""

    store: str = ""
    rewrites: int = LEFT_OUT
    pages: int = LEFT_OUT
    views: int = 0
    steps: int = 0
    conversions: int = 0

    @classmethod
    def read(cls, db: Database, revisions: dict[str, int]) -> "StoreRevision":
        """Return the store's id, and the revisions that an archive depends on."""
        return cls(
            settings.get(db, settings.STORE_ID) or "",
            revisions.get(REWRITES, 0),
            revisions.get(pages.PAGES, 0),
            revisions.get(VIEWS, 0),
            revisions.get(STEPS, 0),
            revisions.get(CONVERSIONS, 0),
        )

    def is_behind(self, other: "StoreRevision") -> bool:
        """Return whether the other is of another store, or has anything that this one lacks."""
        return self.store != other.store or any(map(int.__lt__, self[1:], other[1:]))

    def needs_rebuild_for(self, newer: "StoreRevision") -> bool:
        """Return whether an import or an erasure has come since, or the pages were left out."""
        return self.rewrites < newer.rewrites or self.pages == LEFT_OUT


class ArchiveExtension(Protocol):
    """What a plugin adds to an archive."""

    # Part of the cache file's name, since an archive without the extension cannot stand in.
    name: str

    def new_analyser(self, size: int) -> PageAnalyser:
        """Return what builds the `analysis` of a corpus with this many nodes."""

    def build_tables(self, structure: "Structure", corpus: Corpus) -> Bundle:
        """Return arrays to add to the archive's `tables`."""


@dataclass(frozen=True, eq=False)
class Archive:
    """A site's pages, ended sessions and counts, as arrays."""

    sitemap: Model
    corpus: Corpus
    # The sitemap with the corpus's titles and links.
    model: Model
    # Sessions that have ended, and the views so far of those that had not.
    base: Segment
    open_views: ViewLog
    # The built-in recommenders' counts, over all sessions.
    tables: Bundle
    revision: StoreRevision = StoreRevision()  # noqa: RUF009
    build_seconds: float = 0

    @classmethod
    def of(
        cls,
        sitemap: Model,
        corpus: Corpus,
        seen: Traffic,
        open_sessions: Ints = NO_SESSIONS,
        model: Model | None = None,
        *,
        extension: ArchiveExtension | None = None,
    ) -> "Archive":
        """Return an archive of this traffic. `model` spares a call of `with_content`."""
        model = model or with_content(sitemap, corpus)
        is_open = np.isin(seen.views.session, open_sessions)
        ended = seen.views.select(~is_open) if is_open.any() else seen.views
        base = Segment.build(ended, sitemap.size, indexed=True)
        paths = base
        if seen.paths is not ended:
            paths = Segment.build(seen.paths, sitemap.size, indexed=False)
        more = extension.build_tables if extension else None
        goals = goal_evidence(paths, seen.conversions, sitemap, corpus)
        tables = build_tables(goals.sessions, seen.steps, model, corpus, more) | goals.tables
        return cls(sitemap, corpus, model, base, seen.views.select(is_open), tables)

    @classmethod
    def blank(cls, sitemap: Model) -> "Archive":
        """Return an archive of the site's structure alone."""
        return cls.of(sitemap, Corpus.empty(sitemap.size), Traffic.empty())

    @cached_property
    def session_count(self) -> int:
        return self.base.count + len(np.unique(self.open_views.session))

    @cached_property
    def url_index(self) -> UrlSearch | None:
        """What the 404 page's block is looked up in. None unless the site has that block."""
        return UrlSearch(arrays) if (arrays := unnest(_URLS, self.tables)) else None

    def with_url_index(self, previous: "Archive | None") -> "Archive":
        """Return the archive with that index, which `previous` has if its pages are the same."""
        model = self.model
        arrays = unnest(_URLS, previous.tables) if previous and previous.model is model else {}
        if not arrays:
            pages = ((p.node, p.url, model.titles[p.node]) for p in model.pages if p.node >= 0)
            arrays = pack_url_index(pages, model.size)
        return replace(self, tables={**self.tables, **nest(_URLS, arrays)})

    def fits(self, sitemap: Model, revision: StoreRevision) -> bool:
        """Return whether its nodes and views are this sitemap's and store's, even if behind."""
        same_nodes = self.sitemap.fingerprint == sitemap.fingerprint
        return (
            same_nodes
            and self.revision.store == revision.store
            and self.revision.views <= revision.views
        )


def with_content(sitemap: Model, corpus: Corpus) -> Model:
    """Return the sitemap with the corpus's titles, languages and links."""
    return sitemap.with_content(
        corpus.titles, corpus.languages, corpus.link_source, corpus.link_target, corpus.link_text
    )
