"""The parts that a worker's jobs share, and with which a feature registers its own.

    queue = worker.outbox.add_queue(MyEntries())  # what requests send to the store
    worker.scheduler.add(Job("my work", run, period=60, watches=[MY_REVISION]))

Within `run`, `with worker.store.connect(who) as db` lends a connection.
"""

from collections.abc import Callable

from wsdm_adapt.archive.archive import Archive
from wsdm_adapt.config import Config
from wsdm_adapt.engine.experiment import Experiment
from wsdm_adapt.engine.policy import PolicyRunner
from wsdm_adapt.engine.publisher import Publisher
from wsdm_adapt.model import Model
from wsdm_adapt.store import Database
from wsdm_adapt.worker.entries import (
    ConversionEntries,
    OverrideEntries,
    PolicyEntries,
    StepEntries,
    ViewEntries,
)
from wsdm_adapt.worker.outbox import Outbox
from wsdm_adapt.worker.pacing import Clock, SteadyClock, WorkBudget
from wsdm_adapt.worker.scheduler import POLL_SECONDS, Job, JobContext, Scheduler
from wsdm_adapt.worker.spool import Spool
from wsdm_adapt.worker.store_link import StoreLink
from wsdm_adapt.worker.watcher import StoreWatcher

_SECONDS_BETWEEN_SPOOL_CHECKS = 2


class Worker:
    """One site's background in one process. It begins with the outbox's and the watcher's jobs."""

    # Besides the store's revisions, a job can watch these for a new one in this worker.
    SITEMAP = "the worker's sitemap"
    ARCHIVE = "the worker's archive"
    SNAPSHOT = "the worker's first snapshot"

    def __init__(self, config: Config, scheduler: Scheduler, wall_clock: Clock) -> None:
        self.config = config
        self.scheduler = scheduler
        self.notices = scheduler.notices
        self.clock = SteadyClock(wall_clock, scheduler.clock)
        self.store = StoreLink(config, self.notices)
        # The newest of each, or None until there is one. Only its own job replaces it.
        self.sitemap: Model | None = None
        self.archive: Archive | None = None

        self.spool = Spool(config)
        self.outbox = Outbox(self.spool, self.notices, self.clock)
        self.experiment = Experiment(config, self.clock) if config.experiment else None
        self.views = self.outbox.add_queue(ViewEntries(self.experiment, self.clock))
        self.steps = self.outbox.add_queue(StepEntries(self.clock))
        self.conversions = self.outbox.add_queue(ConversionEntries(self.experiment))
        # Only for those that another process has spooled.
        self.outbox.add_queue(OverrideEntries())
        policy_writes = self.outbox.add_queue(PolicyEntries(self._base_model, self.clock))

        self.policy = PolicyRunner(config, self.clock, policy_writes.add)
        self.publisher = Publisher(config, self.policy, self.experiment)
        self.watcher = StoreWatcher(config, self.store, scheduler, self.publisher)

        # What the lifecycle calls, in order. The host's start waits for the first list, whose
        # steps get one connection, and then for the second, which may have had no store.
        self.on_start: list[Callable[[Database], None]] = [self.watcher.read]
        self.after_start: list[Callable[[], None]] = []
        self.on_fork: list[Callable[[], None]] = [
            scheduler.after_fork,
            self.store.after_fork,
            self.outbox.after_fork,
            self.policy.state.after_fork,
            self.publisher.after_fork,
        ]
        self.on_stop: list[Callable[[], None]] = [self.policy.state.log_alerts]

        self.outbox_job = scheduler.add(Job("the outbox", self._write_outbox, period=POLL_SECONDS))
        scheduler.add(Job("spooled views", self._check_spool, period=_SECONDS_BETWEEN_SPOOL_CHECKS))
        scheduler.add(
            Job("the store's revisions", self.watcher.run, period=POLL_SECONDS, guards_blocks=True)
        )

    def wake_watchers_of(self, name: str) -> None:
        """Wake the jobs that watch this name."""
        for job in self.scheduler.jobs:
            if name in job.watches:
                self.scheduler.wake(job)

    def new_budget(self, *, is_urgent: bool) -> WorkBudget:
        """Return a budget that is paid for by this worker's requests."""
        return WorkBudget(self.scheduler.clock, self.outbox.count_responses, is_urgent=is_urgent)

    def write_spooled(self, db: Database) -> None:
        """Store what stopped workers have left in the spool."""
        self.spool.prepare()
        if self.sitemap and self.archive:
            self.outbox.write_spooled(db, self.sitemap)

    def _write_outbox(self, context: JobContext) -> None:
        if not self.outbox.is_empty:
            with self.store.connect(self.outbox) as db:
                self.outbox.write(db)

    def _check_spool(self, context: JobContext) -> None:
        if not self.spool.is_empty:
            with self.store.connect(self.outbox) as db:
                self.write_spooled(db)

    def _base_model(self) -> Model:
        assert self.archive
        return self.archive.model
