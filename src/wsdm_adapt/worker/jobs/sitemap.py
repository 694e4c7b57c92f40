"""Follows the sitemap, and keeps a copy of the last good one in the store.

A worker that cannot read the sitemap yet, or finds it half written, begins with that copy. The copy
also settles the order of the URLs, so that all processes number the pages alike.
"""

from collections.abc import Callable
from functools import partial

from wsdm_adapt.archive.sitemap import (
    LAST_GOOD,
    read_last_good,
    read_last_served,
    read_stored_copy,
    save_last_good,
)
from wsdm_adapt.errors import AdaptError
from wsdm_adapt.ingest.sitemap import SitemapSource
from wsdm_adapt.ingest.sitemap.source import Contents, same_pages
from wsdm_adapt.model import Model
from wsdm_adapt.native import new_lock
from wsdm_adapt.store import Database, readings, settings
from wsdm_adapt.worker.pacing import Pace
from wsdm_adapt.worker.scheduler import POLL_SECONDS, Job, JobContext
from wsdm_adapt.worker.worker import Worker

_SECONDS_BETWEEN_APP_READS = 10
_SECONDS_BETWEEN_URL_READS = 60
# A sitemap that is slow to make is asked for more rarely: at most this share of the time.
_BUSY_SHARE = 0.01
_TOPIC = "the sitemap"


class SitemapJobs:
    """Reading and copying are two jobs, so that neither waits for what the other waits for."""

    def __init__(self, worker: Worker, fetch_from_app: Callable[[str], bytes] | None) -> None:
        config = worker.config
        self._worker = worker
        self._fetch_from_app = fetch_from_app or partial(read_stored_copy, config)
        self._source = SitemapSource(config, self._fetch_and_keep)
        in_app = config.site.sitemap_is_in_app
        self._period = _SECONDS_BETWEEN_APP_READS if in_app else _SECONDS_BETWEEN_URL_READS
        self._fetches = Pace(self._period, _BUSY_SHARE)
        self._is_local = self._source.is_local
        # What the worker's sitemap was made from, and whether this process read it itself.
        self._contents: Contents | None = None
        self._has_read = self._is_saved = False
        # A file's order is the owner's, and replaces the copy's when a worker starts.
        self._owns_order = self._is_local
        # What the app served in the reading under way, and in the last good one until it is saved.
        self._fetched: dict[str, bytes] = {}
        self._unsaved: dict[str, bytes] = {}
        # The store's id and the copy's revision, when the copy was last compared with that.
        self._compared_at: tuple[str | None, int] | None = None
        self._lock = new_lock()
        add = worker.scheduler.add
        add(Job(_TOPIC, self._read, period=POLL_SECONDS, is_slow=True, guards_blocks=True))
        self._copy_job = add(
            Job(
                "the sitemap's copy",
                self._sync_copy,
                watches=[LAST_GOOD, readings.MOVES],
                guards_blocks=True,
            )
        )
        worker.on_start.append(self._follow_copy)
        worker.on_fork.append(self._after_fork)
        # A server that is starting cannot answer itself, so only a file is read now.
        if self._is_local:
            self._read(JobContext())

    def save_copy(self, db: Database) -> None:
        """Store what this worker has read, unless the store has it."""
        if unsaved := self._unsaved:
            settings.save_documents(db, unsaved)
            if self._unsaved is unsaved:
                self._unsaved = {}
        if (contents := self._contents) and self._has_read and not self._is_saved:
            save_last_good(self._worker.config, db, contents, reorder=self._owns_order)
            with self._lock:
                self._is_saved, self._owns_order = contents is self._contents, False
            # Another worker may have stored the same pages first, in its own order.
            self._follow_copy(db)

    def _read(self, context: JobContext) -> None:
        worker, clock = self._worker, self._worker.scheduler.clock
        started, self._fetched = clock(), {}
        may_fetch = started >= self._fetches.due_at()
        if not self._source.is_due(may_fetch):
            return
        context.is_detached = worker.sitemap is not None and not self._is_local
        moves = self._source.moves
        try:
            model = self._source.poll()
        except AdaptError as error:
            self._fetches.note_failure(clock(), self._period)
            meanwhile = "The last good one, if there was any, stays in use."
            worker.notices.problem(_TOPIC, f"{error} {meanwhile}")
            return
        self._fetches.note_success(started, clock() - started)
        worker.notices.solved(_TOPIC)
        if model is None:
            return
        with self._lock:
            contents = self._source.contents
            assert contents
            self._has_read, self._is_saved, self._unsaved = True, False, self._fetched
            self._compared_at = None
            if not (self._contents and same_pages(contents, self._contents)):
                is_current = moves == self._source.moves
                self._install(contents, model if is_current else self._source.model_of(contents))
        worker.scheduler.wake(self._copy_job)

    def _sync_copy(self, context: JobContext) -> None:
        with self._worker.store.connect(self) as db:
            self._follow_copy(db)
            # Blocks need not wait for the store's lock.
            context.is_detached = True
            self.save_copy(db)

    def _follow_copy(self, db: Database) -> None:
        """Take the store's moves and its copy's order, or all of it for want of a reading."""
        moves = readings.moves(db)
        with self._lock:
            if self._source.set_moves(moves) and self._contents:
                self._install(self._contents, self._source.model_of(self._contents))
        last, now = self._compared_at, _copy_revision(db)
        if now == last:
            return
        copy = read_last_good(self._worker.config, db)
        if copy is None and self._contents is None:
            copy = read_last_served(self._worker.config, db)
        with self._lock:
            self._compared_at = now
            if last and last[0] != now[0]:
                self._is_saved = False
            if copy is None:
                return
            if copy == self._contents:
                self._is_saved = True
            elif not self._has_read or (
                self._contents and same_pages(copy, self._contents) and not self._owns_order
            ):
                self._install(copy, self._source.model_of(copy))

    def _install(self, contents: Contents, model: Model) -> None:
        worker = self._worker
        self._contents, worker.sitemap = contents, model
        # Pages leave at once, though the arrays for a new sitemap may take a while.
        worker.publisher.set_sitemap(model)
        worker.wake_watchers_of(worker.SITEMAP)

    def _after_fork(self) -> None:
        self._lock, self._owns_order = new_lock(), False
        # Other workers may have read a newer one since the parent did. A file that is as the
        # parent read it is the newest; one that has changed is read again, and may be broken.
        if not self._is_local or self._source.is_due(may_fetch=False):
            self._has_read = False
            self._source.forget()

    def _fetch_and_keep(self, url: str) -> bytes:
        body = self._fetched[url] = self._fetch_from_app(url)
        return body


def _copy_revision(db: Database) -> tuple[str | None, int]:
    return settings.get(db, settings.STORE_ID), settings.revision(db, LAST_GOOD)
