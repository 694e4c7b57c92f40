"""Goal's jobs in a worker: storing feedback, parsing searches, and following other sites."""

from collections.abc import Callable

from wsdm_adapt.engine.snapshot import Snapshot
from wsdm_adapt.goal.feedback_queue import FeedbackEntries, FeedbackQueue
from wsdm_adapt.goal.other_sites.outside_search import OutsideSearch
from wsdm_adapt.goal.other_sites.site_index import OtherSites
from wsdm_adapt.goal.store import other_sites
from wsdm_adapt.native import start_thread
from wsdm_adapt.store import Database
from wsdm_adapt.worker.scheduler import POLL_SECONDS, Job, JobContext
from wsdm_adapt.worker.worker import Worker


class GoalJobs:
    """Holds what the controls call in a request, and adds the jobs that this site needs."""

    def __init__(self, worker: Worker) -> None:
        config, add = worker.config, worker.scheduler.add
        self._worker = worker
        self.feedback = FeedbackQueue(config, worker.outbox.add_queue(FeedbackEntries()).add)
        self.other_sites = OtherSites(config)
        self.outside_search = OutsideSearch(config, worker.notices, worker.clock, start_thread)
        if config.goal.search_url:
            add(Job("site searches", self._read_searches, period=POLL_SECONDS))
            worker.on_stop.append(lambda: self._read_searches(JobContext(force=True)))
            worker.on_fork.append(self.feedback.after_fork)
        if config.other_sites.crawl:
            sync = self.other_sites.sync
            watches = other_sites.INDEXES, worker.SNAPSHOT
            add(Job("other sites", self._with_store(sync), watches=watches))
            worker.on_start.append(lambda db: self._call(sync, db))
        if config.other_sites.endpoint:
            run = self._with_store(self.outside_search.sync)
            add(Job("outside search", run, period=POLL_SECONDS))

    def _read_searches(self, context: JobContext) -> None:
        if snapshot := self._worker.publisher.snapshot:
            self.feedback.read_searches(snapshot, read_all=context.force)

    def _with_store(self, sync: Callable[[Database, Snapshot], None]) -> Callable[..., None]:
        def run(context: JobContext) -> None:
            with self._worker.store.connect(sync) as db:
                self._call(sync, db)

        return run

    def _call(self, sync: Callable[[Database, Snapshot], None], db: Database) -> None:
        if snapshot := self._worker.publisher.snapshot:
            sync(db, snapshot)
