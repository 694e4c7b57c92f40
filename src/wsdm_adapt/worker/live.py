"""The engine inside a running site. Nothing that a request calls waits for the store."""

import time
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

from wsdm_adapt.config import ConfigSource, load_config
from wsdm_adapt.engine.block.block import NO_BLOCK, Block
from wsdm_adapt.engine.block.maker import BlockMaker
from wsdm_adapt.engine.experiment import Group
from wsdm_adapt.engine.notices import ProblemLog
from wsdm_adapt.engine.snapshot import Snapshot
from wsdm_adapt.engine.trails import Trails
from wsdm_adapt.engine.visitor import Visitor
from wsdm_adapt.model import Page
from wsdm_adapt.store.conversions import LiveConversion
from wsdm_adapt.store.counts import (
    ADDED_MICROSECONDS,
    ADDED_TIME_BOUNDS,
    ADDED_TIME_BUCKETS,
    AnonymousStep,
)
from wsdm_adapt.store.trials import visitors_tally
from wsdm_adapt.store.views import LiveView
from wsdm_adapt.worker.jobs.outcomes import OutcomeAdviceJob
from wsdm_adapt.worker.jobs.pages import PageIndexer, ReadableApp
from wsdm_adapt.worker.jobs.policy_errors import add_policy_error_job
from wsdm_adapt.worker.jobs.rebuild import RebuildJob
from wsdm_adapt.worker.jobs.retention import RetentionJob
from wsdm_adapt.worker.jobs.sitemap import SitemapJobs
from wsdm_adapt.worker.jobs.snapshot import SnapshotJobs
from wsdm_adapt.worker.lifecycle import Lifecycle
from wsdm_adapt.worker.outbox import OutboxQueue
from wsdm_adapt.worker.scheduler import Scheduler
from wsdm_adapt.worker.worker import Worker

_V = TypeVar("_V", LiveView, AnonymousStep, LiveConversion)

# With this many views waiting and no write tried for this long, the threads cannot be running.
_STALLED_VIEWS = 100
_STALLED_SECONDS = 60


class LiveEngine:
    """What the middleware calls. `scheduler` is for a caller that supplies its own clock."""

    def __init__(
        self,
        config: ConfigSource,
        app: ReadableApp | None = None,
        clock: Callable[[], float] = time.time,
        scheduler: Scheduler | None = None,
    ) -> None:
        self.config = load_config(config)
        self.clock = clock
        self.block_size = self.config.block.links
        self.worker = worker = Worker(self.config, scheduler or Scheduler(ProblemLog()), clock)
        self.notices, self.policy = worker.notices, worker.policy
        self._experiment, self._tallies = worker.experiment, worker.outbox.tallies

        # The start and `sync` go through the jobs in this order.
        sitemaps = SitemapJobs(worker, app.fetch if app else None)
        RebuildJob(worker)
        SnapshotJobs(worker)
        self.plugin = worker.publisher.plugin
        extra_links = self.plugin.add_to_worker(worker) if self.plugin else None
        self._indexer = PageIndexer(worker, app) if app and self.config.site.read_pages else None
        # None if pages are not read.
        self.hints = self._indexer.hints if self._indexer else None
        OutcomeAdviceJob(worker)
        add_policy_error_job(worker)
        if days := self.config.store.retention_days:
            RetentionJob(worker, days)
        # This needs the store's lock, which the steps before it can do without.
        worker.on_start.append(sitemaps.save_copy)

        self.blocks = BlockMaker(self.config, self.policy, extra_links)
        self.trails = Trails()
        self.lifecycle = lifecycle = Lifecycle(worker)
        self.wake = lifecycle.wake
        self.flush, self.close = lifecycle.flush, lifecycle.close
        lifecycle.start()

    @property
    def snapshot(self) -> Snapshot | None:
        """Return what a request sees, or None until there is a sitemap.

        Every request begins here, so this starts the jobs that keep it up to date.
        """
        self.wake()
        return self.worker.publisher.snapshot

    @property
    def secrets(self) -> Sequence[bytes]:
        """Return the cookie's secrets, the newest last. Empty until the store has given one."""
        return self.worker.watcher.secrets

    @property
    def is_off(self) -> bool:
        """Return whether pages are to be left alone: by the off switch, or until it is known."""
        return self.lifecycle.is_stale or self.worker.watcher.is_off

    def sync(self, *, read_pages: bool = True) -> None:
        """Do all background work now: write the queue, read the pages that are due, rebuild.

        A request leaves out the pages, which may be many and slow.
        """
        indexer = self._indexer
        if indexer and read_pages:
            indexer.interrupt()
        self.lifecycle.sync(but=indexer.job if indexer and not read_pages else None)

    # Blocks

    def page_block(self, snapshot: Snapshot, page: Page, session: int | None = None) -> Block:
        """Return the block that is the same for everyone, or for a session's experiment group."""
        group = self._group_of(session)
        if not (kept := snapshot.page_blocks(page, group)):
            visitor = Visitor(None, snapshot.model.nodes_on(page), page, limit=self.block_size)
            kept.append(self.blocks.block(snapshot, visitor, group))
        return kept[0]

    def begin(self, snapshot: Snapshot, page: Page, session: int) -> Block:
        """Return the block of a first view, which is recorded only if its cookie comes back."""
        if self._experiment:
            self.count(visitors_tally(self._experiment.group_of(session).label))
        return self.page_block(snapshot, page, session)

    def view(self, snapshot: Snapshot, visitor: Visitor, at: float | None = None) -> Block:
        """Record a session's view, and return its personal block.

        `at` is the time of a view that is confirmed after the event.
        """
        session, block = visitor.session, NO_BLOCK
        assert session is not None
        group = self._group_of(session)
        try:
            block = self.blocks.block(snapshot, visitor, group)
        finally:
            # The view happened, whatever became of its block.
            view = LiveView(
                snapshot.model,
                session,
                at or self.clock(),
                visitor.page,
                visitor.source,
                block.pages,
                self.policy.version,
            )
            view.may_repeat = at is not None
            self._record(self.worker.views, view)
        return block

    def preview(self, snapshot: Snapshot, visitor: Visitor) -> Block:
        """Return the block that `view` would, and record nothing."""
        throwaway = replace(visitor, session=None)
        return self.blocks.block(snapshot, throwaway, self._group_of(visitor.session))

    def record_first(self, snapshot: Snapshot, page: Page, session: int, at: float) -> None:
        """Record the view that set the cookie. However often it is reported, it is stored once."""
        shown, version = self.page_block(snapshot, page, session).pages, self.policy.version
        view = LiveView(snapshot.model, session, at, page, None, shown, version, may_repeat=True)
        self._record(self.worker.views, view)

    def _group_of(self, session: int | None) -> Group | None:
        return self._experiment.group_of(session) if self._experiment and session else None

    # What else a response tells us

    def step(self, snapshot: Snapshot, source: Page | None, page: Page) -> None:
        """Record a view by a visitor whom we do not follow."""
        shown = self.page_block(snapshot, source).pages if source else ()
        step = AnonymousStep(snapshot.model, self.clock(), source, page, page in shown)
        self._record(self.worker.steps, step)
        self.policy.step(snapshot, source, page)

    def convert(self, conversion: LiveConversion) -> None:
        """Record that a session has reached a goal, by an action or outside the sitemap."""
        self._record(self.worker.conversions, conversion)

    def count(self, outcome: str) -> None:
        """Add one to the tally of this name."""
        self._tallies[outcome] += 1

    def count_time(self, seconds: float) -> None:
        """Tally the time that we added to one page's response."""
        tallies, microseconds = self._tallies, int(seconds * 1e6)
        tallies[ADDED_TIME_BUCKETS[bisect_left(ADDED_TIME_BOUNDS, microseconds)]] += 1
        tallies[ADDED_MICROSECONDS] += microseconds

    def _record(self, queue: OutboxQueue[_V], view: _V) -> None:
        queue.add(view)
        # A request that was under way when the worker was closed starts it again.
        if self.lifecycle.running_in is None:
            self.wake()
        if len(queue.entries) == _STALLED_VIEWS and self._are_jobs_stalled():
            self.notices.problem(
                "the background threads",
                "Views are not being written: the background threads do not run."
                " Under uWSGI, set enable-threads.",
            )

    def _are_jobs_stalled(self) -> bool:
        scheduler = self.worker.scheduler
        since = scheduler.clock() - _STALLED_SECONDS
        has_run = any(scheduler.has_run(job, since) for job in scheduler.jobs)
        return not has_run and self.worker.watcher.read_at < since
