"""Decides when the archive is rebuilt, and where.

A small site rebuilds it in each worker's background thread. A large one has a child process
write it to the cache, from which every worker maps it.
"""

import time
from contextlib import suppress
from dataclasses import replace

from wsdm_adapt.config import Config
from wsdm_adapt.engine.archive import training
from wsdm_adapt.engine.archive.archive import LEFT_OUT, Archive, Marks, build_archive, with_content
from wsdm_adapt.engine.archive.cache import ArchiveCache
from wsdm_adapt.engine.archive.heavy import Child
from wsdm_adapt.engine.goal import goals
from wsdm_adapt.engine.notices import Notices
from wsdm_adapt.errors import AdaptError
from wsdm_adapt.model import Model
from wsdm_adapt.store import Database, counts, pages, views

# Rows of traffic plus pages, and bytes of stored text, that take some tens of milliseconds.
_SMALL_ROWS = 20_000
_SMALL_TEXT = 600_000
# What a starting worker can build in about a second.
_START_ROWS = 300_000
_START_TEXT = 8_000_000

# The rest after a build, as a multiple of the time that it took.
_REST_IN_THREAD = 50
_REST_IN_CHILD = 10
_REST_IN_CHILD_AFTER_FEW_VIEWS = 100
_FEW_VIEWS = 0.01
# Until they are archived, views take memory and time in every worker.
_REST_IN_CHILD_AFTER_MANY_VIEWS = 2
_MANY_VIEWS = 100_000
_LEAST_SECONDS_BETWEEN_CHILDREN = 3
_SECONDS_AFTER_FAILURE = 300


class Archivist:
    def __init__(self, config: Config, notices: Notices, *, serving: bool) -> None:
        self._config = config
        self._notices = notices
        self._serving = serving
        self._cache = ArchiveCache(config)
        self._child: Child | None = None
        self._child_failed_until = 0.0
        self._rest_until = 0.0
        self._last_cost = 0.0

    def forget_child(self) -> None:
        """After a fork, the child is the parent's."""
        self._child = None

    def first(self, db: Database, sitemap: Model, marks: Marks, now: float) -> Archive:
        """An archive at once. A server leaves out what would hold up its start."""
        cached = self._newest(db, sitemap, marks, None)
        if not self._serving or _is_small(db, sitemap):
            return self._build_if_needed(db, sitemap, marks, now, cached)
        return cached or build_archive(
            db,
            sitemap,
            now,
            self._config.sessions.idle_seconds,
            analysed=self._cache.analysed,
            read_pages=pages.weight(db) < _START_TEXT,
            read_traffic=_has_fewer_rows(db, _START_ROWS),
        )

    def update(
        self, db: Database, sitemap: Model, marks: Marks, now: float, current: Archive, hurry: bool
    ) -> Archive:
        """The archive to use now. It is for the old sitemap while a child works on the new."""
        archive = self._newest(db, sitemap, marks, current)
        is_stale = archive is None or archive.marks != marks
        if is_stale and (not self._serving or _is_small(db, sitemap)):
            if archive is None or hurry or time.monotonic() >= self._rest_until:
                archive = self._build_if_needed(db, sitemap, marks, now, archive)
            is_stale = False
        if not self._serving or self._child_is_running():
            return archive or current
        if time.monotonic() < self._child_failed_until:
            return self._build_if_needed(db, sitemap, marks, now, archive)
        if is_stale or (archive and _is_training_due(db, archive)):
            self._start_child(now, _rest_before_child(archive, marks))
        return archive or current

    def _newest(
        self, db: Database, sitemap: Model, marks: Marks, current: Archive | None
    ) -> Archive | None:
        if current and not current.fits(sitemap, marks):
            current = None
        cached = self._cache.load_if_new(db, sitemap)
        # The file may be ahead of the marks that were read a moment ago.
        if cached and cached.marks.store == marks.store:
            current = max(cached, current or cached, key=lambda archive: archive.marks)
        if current and current.sitemap is not sitemap:
            return replace(current, sitemap=sitemap, model=with_content(sitemap, current.corpus))
        return current

    def _build_if_needed(
        self, db: Database, sitemap: Model, marks: Marks, now: float, archive: Archive | None
    ) -> Archive:
        is_small = _is_small(db, sitemap)
        if archive and (archive.marks == marks or not (is_small or _lacks_much(archive, marks))):
            return archive
        was_rewritten = archive is not None and archive.marks.rewrites != marks.rewrites
        idle = self._config.sessions.idle_seconds
        archive = build_archive(db, sitemap, now, idle, archive, analysed=self._cache.analysed)
        # One slow build is usually a library being imported.
        cost, self._last_cost = min(archive.build_seconds, self._last_cost), archive.build_seconds
        self._rest_until = time.monotonic() + _REST_IN_THREAD * cost
        if db.exists and not is_small:
            with suppress(OSError):
                self._cache.save(db, archive)
        elif self._serving and was_rewritten:
            # No child replaces a small site's file, which may hold erased sessions.
            self._cache.clear()
        return archive

    def _start_child(self, now: float, rest: float) -> None:
        try:
            if self._cache.claim_turn(max(rest, _LEAST_SECONDS_BETWEEN_CHILDREN)):
                self._child = Child(self._config, now)
        except OSError as error:
            self._note_failure(error)

    def _child_is_running(self) -> bool:
        try:
            if self._child and self._child.has_ended():
                self._child = None
                self._notices.solved("rebuilding")
        except AdaptError as error:
            self._child = None
            self._note_failure(error)
        return self._child is not None

    def _note_failure(self, error: Exception) -> None:
        self._child_failed_until = time.monotonic() + _SECONDS_AFTER_FAILURE
        self._notices.problem("rebuilding", f"Could not rebuild in a child process: {error}")


def _has_fewer_rows(db: Database, limit: int) -> bool:
    left = limit - len(views.stored_ids(db))
    return left > 0 and counts.step_rows(db, left) < left


def _is_small(db: Database, sitemap: Model) -> bool:
    return _has_fewer_rows(db, _SMALL_ROWS - sitemap.size) and pages.weight(db) < _SMALL_TEXT


def _is_training_due(db: Database, archive: Archive) -> bool:
    return training.is_due(db, archive.session_count) or goals.is_due(db, archive)


def _lacks_much(archive: Archive, marks: Marks) -> bool:
    """Later live views are read one by one, but an import or an erasure needs a rebuild."""
    return archive.marks.rewrites < marks.rewrites or archive.marks.pages == LEFT_OUT


def _rest_before_child(archive: Archive | None, marks: Marks) -> float:
    if archive is None or _lacks_much(archive, marks):
        return 0
    new_views = marks.views - archive.marks.views
    if new_views > _MANY_VIEWS:
        return _REST_IN_CHILD_AFTER_MANY_VIEWS * archive.build_seconds
    if new_views < _FEW_VIEWS * archive.marks.views and archive.marks.pages == marks.pages:
        return _REST_IN_CHILD_AFTER_FEW_VIEWS * archive.build_seconds
    return _REST_IN_CHILD * archive.build_seconds
