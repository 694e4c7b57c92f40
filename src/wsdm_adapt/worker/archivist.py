"""Decides when a worker's archive is rebuilt, and where.

A small site rebuilds it in each worker's background thread. A large one has a child process
write it to the cache, from which every worker maps it. Training is always a child's.
"""

import importlib
import time
from collections.abc import Callable

from wsdm_adapt.archive.archive import Archive, Marks
from wsdm_adapt.archive.source import ArchiveSource, is_small
from wsdm_adapt.config import Config
from wsdm_adapt.engine.notices import Notices
from wsdm_adapt.errors import AdaptError
from wsdm_adapt.model import Model
from wsdm_adapt.store import Database
from wsdm_adapt.worker import heavy
from wsdm_adapt.worker.allowance import Allowance
from wsdm_adapt.worker.child import Child

# The time from one child's start to the next, as a multiple of the time that a build takes.
_REST = 10
_REST_AFTER_FEW_VIEWS = 100
_FEW_VIEWS = 0.01  # as a share of those in the archive
# Until they are archived, views take memory and time in every worker.
_REST_AFTER_MANY_VIEWS = 2
_MANY_VIEWS = 100_000
_LEAST_SECONDS_BETWEEN_CHILDREN = 3
_SECONDS_AFTER_FAILURE = 300
_TOPIC = "rebuilding"


class Archivist:
    def __init__(
        self, config: Config, notices: Notices, count_requests: Callable[[], int], *, analysed: bool
    ) -> None:
        self._config = config
        self._notices = notices
        self._source = ArchiveSource(config, analysed=analysed)
        # Apart, so that the endless rebuilds for new views never hold back a new title.
        self._for_pages = Allowance(count_requests, is_pressing=True)
        self._for_traffic = Allowance(count_requests, is_pressing=False)
        self._child: Child | None = None
        self._no_child_until = 0.0

    def leave_to_parent(self) -> None:
        self._child = None

    def first(self, db: Database, sitemap: Model, marks: Marks, now: float) -> Archive:
        """An archive at once, without whatever would hold up a worker's start."""
        cached = self._source.newest(db, sitemap, marks)
        if not is_small(db, sitemap):
            return cached or self._source.build(db, sitemap, now, quickly=True)
        # The first page that is learned needs scipy, and loading that then would stall requests.
        importlib.import_module("wsdm_adapt.text.builder")
        # Even if the cached one would do, since this tells how long a build takes here.
        return self._build_small(db, sitemap, now, cached)

    def update(
        self, db: Database, sitemap: Model, marks: Marks, now: float, current: Archive, hurry: bool
    ) -> Archive:
        """The archive to use now. It is for the old sitemap while a child works on the new."""
        self._for_pages.begin_round()
        self._for_traffic.begin_round()
        archive = self._source.newest(db, sitemap, marks, current)
        needs_child = archive is None or archive.marks != marks
        if needs_child and is_small(db, sitemap):
            needs_child = False
            if archive is None or hurry or self._may_rebuild(archive, marks):
                archive = self._build_small(db, sitemap, now, archive)
        elif time.monotonic() < self._no_child_until:
            archive = self._source.good_enough(db, sitemap, marks, now, archive)
        in_use = archive or current
        if self._may_start_child():
            if heavy.is_training_due(db, in_use):
                self._start_child(now, rest=0)
            elif needs_child:
                self._start_child(now, _rest_before_child(archive, marks))
        return in_use

    def _may_rebuild(self, archive: Archive, marks: Marks) -> bool:
        if archive.marks.lack_much_of(marks):
            return True
        allowance = self._for_traffic if archive.marks.pages == marks.pages else self._for_pages
        return allowance.take(archive.build_seconds)

    def _build_small(
        self, db: Database, sitemap: Model, now: float, previous: Archive | None
    ) -> Archive:
        archive = self._source.build(db, sitemap, now, previous)
        if previous and previous.marks.rewrites != archive.marks.rewrites:
            # No child replaces a small site's file, which may hold erased sessions.
            self._source.cache.clear()
        return archive

    def _may_start_child(self) -> bool:
        try:
            if self._child and self._child.has_ended():
                self._child = None
                self._notices.solved(_TOPIC)
        except AdaptError as error:
            self._note_failure(error)
        return self._child is None and time.monotonic() >= self._no_child_until

    def _start_child(self, now: float, rest: float) -> None:
        try:
            if self._source.cache.claim_turn(max(rest, _LEAST_SECONDS_BETWEEN_CHILDREN)):
                self._child = Child(heavy.describe_job(self._config, self._source.analysed, now))
        except OSError as error:
            self._note_failure(error)

    def _note_failure(self, error: Exception) -> None:
        """For a while, this thread does what building cannot wait."""
        self._child, self._no_child_until = None, time.monotonic() + _SECONDS_AFTER_FAILURE
        self._notices.problem(_TOPIC, f"Could not rebuild in a child process: {error}")


def _rest_before_child(archive: Archive | None, marks: Marks) -> float:
    if archive is None or archive.marks.lack_much_of(marks):
        return 0
    new_views = marks.views - archive.marks.views
    if new_views > _MANY_VIEWS:
        return _REST_AFTER_MANY_VIEWS * archive.build_seconds
    if new_views < _FEW_VIEWS * archive.marks.views and archive.marks.pages == marks.pages:
        return _REST_AFTER_FEW_VIEWS * archive.build_seconds
    return _REST * archive.build_seconds
