"""Where an archive comes from: the cache folder, or a build from the store in this thread."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace

from wsdm_adapt.archive import training
from wsdm_adapt.archive.archive import (
    LEFT_OUT,
    NO_SESSIONS,
    Archive,
    ArchiveBuilder,
    ArchiveExtension,
    StoreRevision,
    with_content,
)
from wsdm_adapt.archive.cache import ArchiveCache
from wsdm_adapt.archive.content import build_corpus
from wsdm_adapt.archive.limits import NO_LIMITS, TRAINING_PUT_OFF, Limits, MemoryBudget, is_looser
from wsdm_adapt.config import Config
from wsdm_adapt.memory import return_freed_memory, spare_memory
from wsdm_adapt.model import Model
from wsdm_adapt.store import Database, cache_folder, counts, pages, settings, traffic, views
from wsdm_adapt.store.traffic import Traffic, TrafficReader
from wsdm_adapt.store.views import MICROSECONDS
from wsdm_adapt.text import Corpus

# Rows of traffic plus pages, and bytes of stored text, that take some tens of milliseconds.
SMALL_ROWS = 20_000
_SMALL_TEXT = 600_000
# What a starting worker can build in about a second.
START_ROWS = 300_000
_START_TEXT = 8_000_000
# Such a build takes about 100 MB in each worker. With less than this to spare, they would leave no
# room for the child whose archive they are waiting for.
_ROOM_FOR_START = 2**30
# The text that is as much work as the attributes which a sitemap gives one page.
_BYTES_PER_LISTED_PAGE = 200


def is_small(db: Database, sitemap: Model) -> bool:
    """Return whether each worker can build its own archive, so that none needs the cache."""
    return (
        _has_fewer_rows(db, SMALL_ROWS - sitemap.size) and _text_weight(db, sitemap) < _SMALL_TEXT
    )


def memory_advice(config: Config, db: Database, archive: Archive) -> str:
    """Return what is being left undone for lack of memory, or else ""."""
    source = ArchiveSource(config, None)
    is_waiting = (
        training.is_due(db, archive.session_count)
        and not source.cache.is_busy()
        and not source.budget.can_train(archive.sitemap.size, archive.view_count)
    )
    return " ".join(filter(None, [archive.limits.advice(), TRAINING_PUT_OFF * is_waiting]))


class ArchiveSource:
    """Loads or builds archives. An `extension` adds a plugin's arrays to them."""

    def __init__(self, config: Config, extension: ArchiveExtension | None) -> None:
        self.extension = extension
        self._config = config
        shaping = ["not_found"] if config.unlisted.not_found else []
        if config.goal.pages:
            shaping += map(repr, (config.goal.pages, config.editorial.exclude))
        self.cache = ArchiveCache(
            cache_folder(config), extension.name if extension else "", shaping
        )
        self.budget = MemoryBudget(self.cache.folder)
        self._idle = int(config.sessions.idle_seconds * MICROSECONDS)

    def newest(
        self, db: Database, sitemap: Model, revision: StoreRevision, current: Archive | None = None
    ) -> Archive | None:
        """Return the cached archive or the current, if either is for this sitemap and store."""
        if current and not current.fits(sitemap, revision):
            current = None
        cached = self.cache.load_if_new(db, sitemap, current)
        # Not `fits`: the cache may be ahead of the revision that was read a moment ago.
        if cached and cached.revision.store == revision.store:
            current = max(cached, current or cached, key=lambda archive: archive.revision)
        if current and current.sitemap is not sitemap:
            return replace(current, sitemap=sitemap, model=with_content(sitemap, current.corpus))
        return current

    def good_enough(
        self,
        db: Database,
        sitemap: Model,
        revision: StoreRevision,
        now: float,
        archive: Archive | None,
    ) -> Archive:
        """Return an archive: a small site's built after any change, a large one's if it must."""
        if archive and archive.revision == revision:
            return archive
        if is_small(db, sitemap):
            return self.build(db, sitemap, now, archive)
        if archive is None or archive.revision.needs_rebuild_for(revision):
            if db.exists:
                with suppress(OSError):
                    limits = self._limits(db, sitemap)
                    return self._build_in_cache(db, sitemap, now, archive, limits)
            return self.build(db, sitemap, now, archive)
        return archive

    def up_to_date(self, db: Database, sitemap: Model, now: float) -> Archive:
        """Return the cached archive, rebuilt if the store has changed or there is room for more.

        It is for a command or a child that holds the lease, since the kernel may kill the process.
        """
        archive, limits = self.cache.load_if_new(db, sitemap), self._limits(db, sitemap)
        if (
            archive
            and archive.revision == StoreRevision.read(db, settings.revisions(db))
            and not any(map(is_looser, limits, archive.limits))
        ):
            return archive
        with self.budget.attempt("building"):
            return self._build_in_cache(db, sitemap, now, archive, limits)

    @contextmanager
    def for_training(self, db: Database, sitemap: Model, now: float) -> Iterator[Archive]:
        """Yield an up-to-date archive, and meanwhile keep workers from starting a child."""
        with ExitStack() as stack:
            archive = None
            if db.exists:
                with suppress(OSError):
                    stack.enter_context(self.cache.lease())
                    archive = self.up_to_date(db, sitemap, now)
                    stack.enter_context(self.budget.attempt("training"))
            yield archive or self.build(db, sitemap, now)

    def corpus(self, db: Database, sitemap: Model) -> Corpus:
        """Return the corpus, from the cache if the pages have not changed since."""
        revision = StoreRevision.read(db, settings.revisions(db))
        cached = self.newest(db, sitemap, revision)
        if cached and cached.revision.pages == revision.pages and not cached.limits.characters:
            return cached.corpus
        return self._build_corpus(db, sitemap)

    def build(
        self,
        db: Database,
        sitemap: Model,
        now: float,
        previous: Archive | None = None,
        *,
        quickly: bool = False,
    ) -> Archive:
        """Build an archive in memory. `previous` spares the work on pages that have not changed.

        `quickly` leaves out the traffic or the pages, if there is more than a start has room for.
        """
        return self._build(db, sitemap, now, previous, None, NO_LIMITS, quickly=quickly)

    def _limits(self, db: Database, sitemap: Model) -> Limits:
        return_freed_memory()
        return self.budget.limits(db, sitemap.size)

    def _build_in_cache(
        self, db: Database, sitemap: Model, now: float, previous: Archive | None, limits: Limits
    ) -> Archive:
        """Build an archive in the cache's files, which takes less memory, and save it."""
        self.cache.remove_leftovers()
        archive = self._build(db, sitemap, now, previous, self.cache, limits)
        self.cache.save(db, archive)
        return_freed_memory()
        return archive

    def _build(
        self,
        db: Database,
        sitemap: Model,
        now: float,
        previous: Archive | None,
        cache: ArchiveCache | None,
        limits: Limits,
        *,
        quickly: bool = False,
    ) -> Archive:
        started = time.thread_time()
        builder = ArchiveBuilder(sitemap, cache)
        before = StoreRevision.read(db, settings.revisions(db))
        if (
            previous
            and previous.fits(sitemap, before)
            and previous.revision.pages == before.pages
            and not is_looser(limits.characters, previous.limits.characters)
        ):
            builder.reuse_pages(previous)
            limits = limits._replace(characters=previous.limits.characters)
        else:
            if quickly and _text_weight(db, sitemap) >= _at_start(_START_TEXT, _SMALL_TEXT):
                before = before._replace(pages=LEFT_OUT)
                builder.add_corpus(Corpus.empty(sitemap.size))
            else:
                builder.add_corpus(self._build_corpus(db, sitemap, limits.characters))
            builder.add_page_tables(self.extension, urls=bool(self._config.unlisted.not_found))
        revision = self._add_traffic(db, sitemap, now, builder, limits, quickly=quickly)
        # The pages may have changed while they were read, or the whole store been replaced.
        revision = revision._replace(store=before.store, pages=before.pages)
        archive = replace(builder.finish(), revision=revision, limits=limits)
        return replace(archive, build_seconds=time.thread_time() - started)

    def _add_traffic(
        self,
        db: Database,
        sitemap: Model,
        now: float,
        builder: ArchiveBuilder,
        limits: Limits,
        *,
        quickly: bool,
    ) -> StoreRevision:
        """Give the builder the store's traffic, and return the revision at which that was read."""
        with db.reading():
            revision = StoreRevision.read(db, settings.revisions(db))
            if quickly and not _has_fewer_rows(db, _at_start(START_ROWS, SMALL_ROWS)):
                seen, still_open = Traffic.empty(), NO_SESSIONS
                revision = revision._replace(rewrites=LEFT_OUT)
            else:
                seen = TrafficReader(sitemap).read_all(db, self._config, limits.sessions)
                still_open = traffic.open_sessions(db, int(now * MICROSECONDS), self._idle)
        builder.add_traffic(seen, still_open)
        return revision

    def _build_corpus(self, db: Database, sitemap: Model, most_characters: int = 0) -> Corpus:
        analyser = self.extension.new_analyser(sitemap.sitemap_size) if self.extension else None
        return build_corpus(db, sitemap, analyser, most_characters=most_characters)


def _at_start(usual: int, if_memory_is_short: int) -> int:
    return usual if spare_memory() >= _ROOM_FOR_START else if_memory_is_short


def _has_fewer_rows(db: Database, limit: int) -> bool:
    left = limit - len(views.stored_ids(db))
    return left > 0 and counts.step_rows(db, left) < left


def _text_weight(db: Database, sitemap: Model) -> int:
    """Return the bytes of text that take as long to build a corpus from as this site does."""
    return pages.weight(db) + _BYTES_PER_LISTED_PAGE * len(sitemap.listed_attributes)
