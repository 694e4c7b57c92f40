"""Everything large that is derived from the store: built seldom, and never changed."""

import time
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from wsdm_adapt.arrays import Bundle, Ints
from wsdm_adapt.engine.archive.content import build_corpus
from wsdm_adapt.history import Segment, ViewLog
from wsdm_adapt.model import Model
from wsdm_adapt.recommend import build_tables
from wsdm_adapt.store import Database, pages, settings, traffic
from wsdm_adapt.store.counts import STEPS
from wsdm_adapt.store.traffic import Traffic, TrafficReader
from wsdm_adapt.store.views import MICROSECONDS, REWRITES, VIEWS
from wsdm_adapt.text import Corpus

LEFT_OUT = -1
_NO_KEYS: Ints = np.empty(0, np.int64)


class Marks(NamedTuple):
    """How far the store had come. Each number only grows."""

    store: str = ""
    rewrites: int = LEFT_OUT
    pages: int = LEFT_OUT
    views: int = 0
    steps: int = 0

    @classmethod
    def read(cls, db: Database, revisions: dict[str, int]) -> "Marks":
        return cls(
            settings.get(db, settings.STORE_ID) or "",
            revisions.get(REWRITES, 0),
            revisions.get(pages.PAGES, 0),
            revisions.get(VIEWS, 0),
            revisions.get(STEPS, 0),
        )


@dataclass(frozen=True, eq=False)
class Archive:
    sitemap: Model
    corpus: Corpus
    # The sitemap with the corpus's titles and links.
    model: Model
    # Sessions that have ended, and the views so far of those that had not.
    base: Segment
    open_views: ViewLog
    # The built-in recommenders' counts, over all sessions.
    tables: Bundle
    marks: Marks = Marks()  # noqa: RUF009
    build_seconds: float = 0

    @classmethod
    def of(
        cls,
        sitemap: Model,
        corpus: Corpus,
        seen: Traffic,
        open_sessions: Ints = _NO_KEYS,
        model: Model | None = None,
    ) -> "Archive":
        model = model or with_content(sitemap, corpus)
        is_open = np.isin(seen.views.session, open_sessions)
        base = Segment.build(seen.views.select(~is_open), sitemap.size, indexed=True)
        paths = base
        if is_open.any() or seen.paths is not seen.views:
            paths = Segment.build(seen.paths, sitemap.size, indexed=False)
        tables = build_tables(paths, seen.steps, model, corpus)
        return cls(sitemap, corpus, model, base, seen.views.select(is_open), tables)

    @classmethod
    def blank(cls, sitemap: Model) -> "Archive":
        return cls.of(sitemap, Corpus.empty(sitemap.size), Traffic.empty())

    @cached_property
    def session_count(self) -> int:
        return self.base.count + len(np.unique(self.open_views.session))

    def fits(self, sitemap: Model, marks: Marks) -> bool:
        """Whether its nodes and views are this sitemap's and this store's, even if behind."""
        same_nodes = self.sitemap.fingerprint == sitemap.fingerprint
        return same_nodes and self.marks.store == marks.store and self.marks.views <= marks.views


def with_content(sitemap: Model, corpus: Corpus) -> Model:
    return sitemap.with_content(
        corpus.titles, corpus.languages, corpus.link_source, corpus.link_target, corpus.link_text
    )


def build_archive(
    db: Database,
    sitemap: Model,
    now: float,
    idle_seconds: float,
    previous: Archive | None = None,
    *,
    analysed: bool,
    read_pages: bool = True,
    read_traffic: bool = True,
) -> Archive:
    """`previous` spares the work on pages if they have not changed."""
    started = time.thread_time()
    seen, still_open = Traffic.empty(), _NO_KEYS
    with db.reading():
        marks = Marks.read(db, settings.revisions(db))
        if read_traffic:
            seen = TrafficReader(sitemap).read_all(db)
            span = int(now * MICROSECONDS), int(idle_seconds * MICROSECONDS)
            still_open = traffic.open_sessions(db, *span)
        else:
            marks = marks._replace(rewrites=LEFT_OUT)
    model = None
    if previous and previous.fits(sitemap, marks) and previous.marks.pages == marks.pages:
        corpus, model = previous.corpus, previous.model
    elif read_pages:
        corpus = build_corpus(db, sitemap, analysed=analysed)
    else:
        corpus, marks = Corpus.empty(sitemap.size), marks._replace(pages=LEFT_OUT)
    archive = Archive.of(sitemap, corpus, seen, still_open, model)
    return replace(archive, marks=marks, build_seconds=time.thread_time() - started)
