"""Decides when a worker's archive is rebuilt, and where.

A small site rebuilds it on this job's thread. A large one has a child process write it to the
cache, from which every worker maps it. Training is always a child's. While builds fail, the worker
keeps the archive that it has, or at worst one of the site's bare structure. Where memory is short,
a child builds less, and training waits.
"""

import errno
import importlib

from wsdm_adapt.archive.archive import Archive, StoreRevision
from wsdm_adapt.archive.limits import CHILD_BYTES, TRAINING_PUT_OFF
from wsdm_adapt.archive.source import ArchiveSource, is_small
from wsdm_adapt.errors import AdaptError
from wsdm_adapt.model import Model
from wsdm_adapt.store import Database, pages, views
from wsdm_adapt.worker.child import ChildProcess, describe_work, is_training_due
from wsdm_adapt.worker.pacing import Pace
from wsdm_adapt.worker.scheduler import POLL_SECONDS, Job, JobContext
from wsdm_adapt.worker.worker import Worker

# The time from one child's start to the next, as a multiple of the time that a build takes.
_REST = 10
_REST_AFTER_FEW_VIEWS = 100
_FEW_VIEWS = 0.01  # as a share of those in the archive
# Until they are archived, views take memory and time in every worker.
_REST_AFTER_MANY_VIEWS = 2
_MANY_VIEWS = 100_000
LEAST_SECONDS_BETWEEN_CHILDREN = 3
# A host that is short of memory or processes is not helped by a build in the worker.
_SHORTAGES = errno.ENOMEM, errno.EAGAIN
_SECONDS_BETWEEN_TIDYINGS = 600
_TOPIC = "rebuilding"
_SECONDS_BETWEEN_LOOKS_AT_MEMORY = 30


class RebuildJob:
    """Keeps `worker.archive` up to date."""

    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        self._source = ArchiveSource(worker.config, worker.publisher.plugin)
        # They are apart so that the endless rebuilds for new views never hold back a new title.
        self._for_pages = worker.new_budget(is_urgent=True)
        self._for_traffic = worker.new_budget(is_urgent=False)
        self._child: ChildProcess | None = None
        self._cannot_spawn = False
        self._training_waits_until = 0.0
        self._tidyings = Pace(_SECONDS_BETWEEN_TIDYINGS)
        # The archive and the store's revisions for which there was last nothing to do.
        self._settled: object = None
        # What was so when only new views were left to a child, and until when that can wait.
        self._waiting: tuple[object, float] = None, 0
        watches = worker.SITEMAP, views.REWRITES, pages.PAGES
        worker.scheduler.add(Job("the archive", self._run, period=POLL_SECONDS, watches=watches))
        worker.on_start.append(self._start)
        worker.after_start.append(self._fall_back)
        worker.on_fork.append(self._after_fork)

    def _run(self, context: JobContext) -> None:
        self._for_pages.begin_run()
        self._for_traffic.begin_run()
        worker = self._worker
        # A quiet or a small site saves no archive, which would remove them too.
        if (now := worker.scheduler.clock()) >= self._tidyings.due_at():
            self._tidyings.note_success(now, 0)
            self._source.cache.remove_other_releases()
        sitemap, state, current = worker.sitemap, worker.watcher.state, worker.archive
        try:
            if not (sitemap and state) or self._settled == (sitemap, state, current):
                return
            but_views = state.revision._replace(views=0)
            unchanged, until = self._waiting
            if unchanged == (sitemap, current, but_views) and now < until and not context.force:
                return
            with worker.store.connect(self) as db:
                if current is None:
                    self._start(db)
                elif self._update(db, sitemap, state.revision, current, context.force):
                    self._settled = sitemap, state, worker.archive
                elif current.revision._replace(views=0) == but_views and not is_small(db, sitemap):
                    until = now + LEAST_SECONDS_BETWEEN_CHILDREN
                    self._waiting = (sitemap, current, but_views), until
        finally:
            self._fall_back()

    def _start(self, db: Database) -> None:
        """Get an archive at once, without whatever would hold up a worker's start."""
        worker = self._worker
        if not ((sitemap := worker.sitemap) and (state := worker.watcher.state)):
            return
        cached = self._source.newest(db, sitemap, state.revision)
        if not is_small(db, sitemap):
            self._install(cached or self._source.build(db, sitemap, worker.clock(), quickly=True))
            return
        # The first page that is learned needs scipy, and loading that then would stall requests.
        importlib.import_module("wsdm_adapt.text.builder")
        # Even if the cached one would do, since this tells how long a build takes here.
        self._install(self._build_small(db, sitemap, cached))

    def _update(
        self, db: Database, sitemap: Model, revision: StoreRevision, current: Archive, force: bool
    ) -> bool:
        """Take a step toward an archive of the whole store, and return whether none is left."""
        archive = self._source.newest(db, sitemap, revision, current)
        needs_child = is_behind = archive is None or archive.revision.is_behind(revision)
        if is_behind and is_small(db, sitemap):
            needs_child = False
            if archive is None or force or self._may_rebuild(archive, revision):
                archive = self._build_small(db, sitemap, archive)
        elif self._cannot_spawn:
            archive = self._source.good_enough(db, sitemap, revision, self._worker.clock(), archive)
        # The old sitemap's stays in use while a child works on the new.
        self._install(archive or current)
        if self._is_child_running():
            return False
        is_due = is_training_due(db, archive or current, self._worker.publisher.plugin)
        if is_due and self._has_room_to_train(archive or current):
            self._start_child(rest=0, train=True)
        elif needs_child:
            self._start_child(_rest_before_child(archive, revision), train=False)
        return not (is_behind or is_due)

    def _has_room_to_train(self, archive: Archive) -> bool:
        now = self._worker.clock()
        # Another worker's child takes memory only for now.
        if now < self._training_waits_until or self._source.cache.is_busy():
            return False
        sizes = archive.sitemap.size, archive.view_count
        has_room = self._source.budget.can_train(*sizes, reserve=CHILD_BYTES)
        self._note("memory for training", "" if has_room else TRAINING_PUT_OFF)
        if not has_room:
            self._training_waits_until = now + _SECONDS_BETWEEN_LOOKS_AT_MEMORY
        return has_room

    def _note(self, topic: str, problem: str) -> None:
        if problem:
            self._worker.notices.problem(topic, problem)
        else:
            self._worker.notices.solved(topic)

    def _fall_back(self) -> None:
        """Use the site's bare structure, if no archive has come from a store."""
        sitemap, archive = self._worker.sitemap, self._worker.archive
        if sitemap and (
            archive is None or not (archive.revision.store or archive.sitemap is sitemap)
        ):
            self._install(Archive.blank(sitemap))

    def _install(self, archive: Archive) -> None:
        if archive is not self._worker.archive:
            self._worker.archive = archive
            self._worker.wake_watchers_of(self._worker.ARCHIVE)
            self._note("memory for building", archive.limits.advice())

    def _may_rebuild(self, archive: Archive, revision: StoreRevision) -> bool:
        if archive.revision.needs_rebuild_for(revision):
            return True
        budget = self._for_traffic if archive.revision.pages == revision.pages else self._for_pages
        return budget.take(archive.build_seconds)

    def _build_small(self, db: Database, sitemap: Model, previous: Archive | None) -> Archive:
        archive = self._source.build(db, sitemap, self._worker.clock(), previous)
        if previous and previous.revision.rewrites != archive.revision.rewrites:
            # No child replaces a small site's file, which may hold erased sessions.
            self._source.cache.clear()
        return archive

    def _is_child_running(self) -> bool:
        try:
            if self._child and self._child.has_ended():
                self._child = None
                self._worker.notices.solved(_TOPIC)
        except AdaptError as error:
            self._child = None
            self._report(error)
        return self._child is not None

    def _start_child(self, rest: float, *, train: bool) -> None:
        cache, worker = self._source.cache, self._worker
        try:
            if cache.claim_turn(max(rest, LEAST_SECONDS_BETWEEN_CHILDREN)):
                if not self._source.budget.can_start_child():
                    # The turn counts as failed, so the next is tried after a backoff.
                    raise OSError(errno.ENOMEM, "too little memory is left")
                plugin = worker.publisher.plugin
                work = describe_work(worker.config, plugin, worker.clock(), train=train)
                try:
                    self._child, self._cannot_spawn = ChildProcess(work), False
                except OSError:
                    # No child has failed, and each worker is to find out that none can start.
                    cache.note_success()
                    raise
        except OSError as error:
            self._cannot_spawn = error.errno not in _SHORTAGES
            self._report(error)

    def _report(self, error: Exception) -> None:
        self._worker.notices.problem(_TOPIC, f"Could not rebuild in a child process: {error}")

    def _after_fork(self) -> None:
        self._child = None


def _rest_before_child(archive: Archive | None, revision: StoreRevision) -> float:
    if archive is None or archive.revision.needs_rebuild_for(revision):
        return 0
    new_views = revision.views - archive.revision.views
    if new_views > _MANY_VIEWS:
        return _REST_AFTER_MANY_VIEWS * archive.build_seconds
    if new_views < _FEW_VIEWS * archive.revision.views and archive.revision.pages == revision.pages:
        return _REST_AFTER_FEW_VIEWS * archive.build_seconds
    return _REST * archive.build_seconds
