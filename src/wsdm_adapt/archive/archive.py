"""Everything large that is derived from the store: built seldom, and never changed."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np

from wsdm_adapt.archive.conversions import GoalEvidence, goal_evidence
from wsdm_adapt.archive.limits import NO_LIMITS, Limits
from wsdm_adapt.arrays import Bundle, Ints, nest, unnest
from wsdm_adapt.history import Segment, Steps, ViewLog
from wsdm_adapt.history.conversions import Conversions
from wsdm_adapt.memory import return_freed_memory
from wsdm_adapt.model import Model
from wsdm_adapt.recommend import build_tables
from wsdm_adapt.store import Database, pages, settings
from wsdm_adapt.store.conversions import CONVERSIONS
from wsdm_adapt.store.counts import STEPS
from wsdm_adapt.store.traffic import Traffic
from wsdm_adapt.store.views import REWRITES, VIEWS
from wsdm_adapt.text import Corpus
from wsdm_adapt.text.analyser import PageAnalyser
from wsdm_adapt.text.url_index import UrlSearch, pack_url_index

if TYPE_CHECKING:
    from wsdm_adapt.recommend.structure import Structure

# The revision of a part that an archive was built without.
LEFT_OUT = -1
_URLS = "urls"
# The parts that stay as they are when there is only new traffic.
_PAGE_PARTS = "corpus", "structure", "page_tables"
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

    # Part of the name in the cache, since an archive without the extension cannot stand in.
    name: str

    def new_analyser(self, size: int) -> PageAnalyser:
        """Return what builds the `analysis` of a corpus with this many nodes."""

    def build_tables(self, structure: "Structure", corpus: Corpus) -> Bundle:
        """Return arrays to add to the archive's `tables`."""


class PartFiles(Protocol):
    """Where a builder puts each finished part, so that it takes no memory."""

    def keep(self, part: Bundle) -> Bundle:
        """Write the arrays to a file, and return them as mapped from it."""


@dataclass(frozen=True, eq=False)
class Archive:
    """A site's pages, ended sessions and counts, as arrays."""

    sitemap: Model
    corpus: Corpus
    # The sitemap with the corpus's titles and links.
    model: Model
    # All of its arrays, in the parts that `ArchiveBuilder` makes and the cache has a file for.
    parts: Mapping[str, Bundle]
    revision: StoreRevision = StoreRevision()  # noqa: RUF009
    build_seconds: float = 0
    limits: Limits = NO_LIMITS

    @classmethod
    def of(
        cls,
        sitemap: Model,
        corpus: Corpus,
        seen: Traffic,
        *,
        extension: ArchiveExtension | None = None,
    ) -> "Archive":
        """Return an archive of this traffic, built in memory."""
        builder = ArchiveBuilder(sitemap)
        builder.add_corpus(corpus)
        builder.add_page_tables(extension)
        builder.add_traffic(seen)
        return builder.finish()

    @classmethod
    def blank(cls, sitemap: Model) -> "Archive":
        """Return an archive of the site's structure alone."""
        return cls.of(sitemap, Corpus.empty(sitemap.size), Traffic.empty())

    @cached_property
    def base(self) -> Segment:
        """The sessions that have ended."""
        return Segment.from_bundle(self.parts["base"])

    @cached_property
    def open_views(self) -> ViewLog:
        """The views so far of the sessions that had not."""
        return ViewLog(**unnest("open", self.parts["traffic"]))

    @cached_property
    def paths(self) -> Segment:
        """All sessions, with their returns by the Back button."""
        return Segment.from_bundle(self.parts.get("paths") or self.parts["base"])

    @cached_property
    def steps(self) -> Steps:
        return Steps(**unnest("steps", self.parts["traffic"]))

    @cached_property
    def tables(self) -> Bundle:
        """The recommenders' counts, over all sessions."""
        return self.parts["page_tables"] | self.parts["tables"]

    @property
    def structure(self) -> "Structure":
        """What the pages say about each other. This imports scipy."""
        from wsdm_adapt.archive.structure_arrays import unpack_structure

        return unpack_structure(self.parts["structure"], self.corpus)

    def goals(self) -> GoalEvidence:
        """Return what the conversions add to `paths`."""
        conversions = Conversions(**unnest("conversions", self.parts["traffic"]))
        return goal_evidence(self.paths, conversions, self.sitemap, self.corpus)

    @cached_property
    def session_count(self) -> int:
        return self.base.count + len(np.unique(self.open_views.session))

    @property
    def view_count(self) -> int:
        return len(self.base.view_node) + len(self.open_views.node)

    @cached_property
    def url_index(self) -> UrlSearch | None:
        """What the 404 page's block is looked up in. None unless the site has that block."""
        return UrlSearch(arrays) if (arrays := unnest(_URLS, self.tables)) else None

    def fits(self, sitemap: Model, revision: StoreRevision) -> bool:
        """Return whether its nodes and views are this sitemap's and store's, even if behind."""
        same_nodes = self.sitemap.fingerprint == sitemap.fingerprint
        return (
            same_nodes
            and self.revision.store == revision.store
            and self.revision.views <= revision.views
        )


class ArchiveBuilder:
    """Builds an archive one part at a time: first the pages, then the traffic.

    With `files`, no part takes memory while the next is built. Each step is a call of its own, so
    that its input is freed too.
    """

    def __init__(self, sitemap: Model, files: PartFiles | None = None) -> None:
        self._sitemap = sitemap
        self._files = files
        self._parts: dict[str, Bundle] = {}
        self._logs: dict[str, ViewLog] = {}

    def reuse_pages(self, previous: Archive) -> None:
        """Take what `add_corpus` and `add_page_tables` would make from an earlier archive."""
        self._corpus, self._model = previous.corpus, previous.model
        self._parts |= {name: previous.parts[name] for name in _PAGE_PARTS}

    def add_corpus(self, corpus: Corpus) -> None:
        self._keep("corpus", corpus.to_bundle())
        self._corpus = Corpus(self._parts["corpus"]) if self._files else corpus
        self._model = with_content(self._sitemap, self._corpus)

    def add_page_tables(self, extension: ArchiveExtension | None, *, urls: bool = False) -> None:
        """Relate the pages to each other, and add the extension's tables and the URL index."""
        # These import scipy, which a worker that maps finished tables never needs.
        from wsdm_adapt.archive.structure_arrays import pack_structure
        from wsdm_adapt.recommend.structure import read_structure

        model, corpus = self._model, self._corpus
        self._free_memory()
        self._keep("structure", pack_structure(read_structure(model, corpus)))
        self._free_memory()
        tables = extension.build_tables(self._so_far().structure, corpus) if extension else {}
        if urls:
            titled = ((p.node, p.url, model.titles[p.node]) for p in model.pages if p.node >= 0)
            tables |= nest(_URLS, pack_url_index(titled, model.size))
        self._keep("page_tables", tables)
        del tables
        self._free_memory()

    def add_traffic(self, seen: Traffic, open_sessions: Ints = NO_SESSIONS) -> None:
        """Take the traffic, which `finish` arranges once the caller has let go of it."""
        is_open = np.isin(seen.views.session, open_sessions)
        self._keep(
            "traffic",
            nest("open", seen.views.select(is_open)._asdict())
            | nest("steps", seen.steps._asdict())
            | nest("conversions", seen.conversions._asdict()),
        )
        ended = seen.views.only(~is_open)
        if seen.paths is not ended:
            self._logs["paths"] = seen.paths
            if self._files:
                # No archive lists this file, so it goes when one is saved.
                ended = ViewLog(**self._files.keep(ended._asdict()))
        self._logs["base"] = ended

    def finish(self) -> Archive:
        """Arrange and count the traffic, and return the archive."""
        if "paths" in self._logs:
            self._keep("paths", self._arranged("paths").to_bundle())
        self._keep("base", self._arranged("base").with_indexes().to_bundle())
        self._free_memory()
        archive = self._so_far()
        goals = archive.goals()
        tables = build_tables(goals.sessions, archive.steps, archive.structure)
        self._keep("tables", tables | goals.tables)
        return self._so_far()

    def _arranged(self, name: str) -> Segment:
        self._free_memory()
        segment = Segment.build(self._logs.pop(name), self._sitemap.size, indexed=False)
        self._free_memory()
        return segment

    def _keep(self, name: str, part: Bundle) -> None:
        self._parts[name] = self._files.keep(part) if self._files else part

    def _free_memory(self) -> None:
        if self._files:
            return_freed_memory()

    def _so_far(self) -> Archive:
        return Archive(self._sitemap, self._corpus, self._model, self._parts)


def with_content(sitemap: Model, corpus: Corpus) -> Model:
    """Return the sitemap with the corpus's titles, languages and links."""
    return sitemap.with_content(
        corpus.titles, corpus.languages, corpus.link_source, corpus.link_target, corpus.link_text
    )
