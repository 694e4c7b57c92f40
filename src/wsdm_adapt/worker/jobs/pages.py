"""Learns each page from a request of our own to the wrapped app, as any stranger would see it.

One worker at a time reads a batch, with a rest after each request. The answers give the pages'
text, withdraw and restore pages, and tell where a page that has left the sitemap has moved to.
"""

import math
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from typing import NamedTuple, Protocol

from wsdm_adapt.ingest.crawl.answers import GoneError
from wsdm_adapt.ingest.crawl.outages import MANY_PAGES
from wsdm_adapt.ingest.crawl.reading import PageReading, find_move, read_page
from wsdm_adapt.ingest.fetch import Fetched
from wsdm_adapt.model import Model, Page
from wsdm_adapt.model.elements import understands
from wsdm_adapt.native import sleep
from wsdm_adapt.store import Database, nodes, pages, readings
from wsdm_adapt.store.database import Lease
from wsdm_adapt.store.pages import PageRecord
from wsdm_adapt.text import PageText
from wsdm_adapt.worker.hints import PageHints
from wsdm_adapt.worker.jobs.page_batch import PageBatch, PageResult
from wsdm_adapt.worker.jobs.page_queue import PageQueue, PageTask, next_reading
from wsdm_adapt.worker.pacing import Clock, Pace, TokenBucket
from wsdm_adapt.worker.scheduler import POLL_SECONDS, Job, JobContext
from wsdm_adapt.worker.worker import Worker

# A worker's first requests are slow enough without ours, and a short-lived process needs none.
START_DELAY_SECONDS = 2.0

_PAGES_PER_BATCH = 32
_SECONDS_PER_BATCH = 2
_LEASE_SECONDS = 60
# The app gets at most 20 requests a second, and spends at most a third of the time on them.
_LEAST_SECONDS_PER_PAGE = 0.05
_REST_PER_SECOND = 2
_LONGEST_REST_SECONDS = 5
# A busy worker also waits for its work budget, though not for so long that it never learns.
_WAIT_FOR_BUDGET_SECONDS = 3
# It waits longer after a request that could hold visitors up, for as long as the lease lasts.
_WAIT_PER_SECOND_HELD = 500
_LONGEST_WAIT_SECONDS = 45
# A page that seems gone or back waits for no budget. Any client may be refused, hence the limit.
_URGENT_REQUESTS_AT_ONCE = 20
_SECONDS_PER_URGENT_REQUEST = 5
_LONGEST_PAUSE_IF_REFUSED = 120
_STEP_SECONDS = 0.05
_SECONDS_BETWEEN_BUDGET_CHECKS = 0.2

# Takes a sitemap's absolute URL and a language to ask for or "", and follows no redirect away.
PageGetter = Callable[[str, str], Fetched]


class ReadingStopped(BaseException):
    """Ends a batch early, with nothing held against its pages. No app can catch it."""


class ReadableApp(Protocol):
    """The wrapped app, as the middleware lets the background call it."""

    @property
    def seconds_held(self) -> float:
        """Return for how long in all our calls have kept visitors out of the app."""

    def fetch(self, url: str) -> bytes:
        """Return a document of an `app:` sitemap."""

    def open(self, context: JobContext) -> AbstractContextManager[PageGetter]:
        """Return a way to ask for pages, for the length of one batch."""


class _OwnRequest(NamedTuple):
    """What a request of ours cost, in seconds."""

    ended_at: float = -math.inf
    duration: float = 0
    computed: float = 0
    # How long a visitor might have waited: for their turn in the app, or for our parsing.
    held: float = 0


class PageIndexer:
    """The job that reads pages. Requests tell it where to look through `hints`."""

    def __init__(self, worker: Worker, app: ReadableApp) -> None:
        self._worker = worker
        self._app = app
        # The time of day, since workers compare their times, but as steady as the scheduler's.
        lead, monotonic = time.time() - worker.scheduler.clock(), worker.scheduler.clock
        self._clock: Clock = lambda: lead + monotonic()
        self.hints = PageHints(self._clock)
        self._budget = worker.new_budget(is_urgent=True)
        self._queue: PageQueue | None = None
        self._store_id = ""
        self._context = JobContext()
        self._lease: Lease | None = None
        self._starts_at: float | None = None
        self._attempts = Pace(0)
        self._is_refused = False
        self._last_request = _OwnRequest()
        self._urgent_requests = TokenBucket(
            self._clock, _URGENT_REQUESTS_AT_ONCE, _SECONDS_PER_URGENT_REQUEST
        )
        self.job = worker.scheduler.add(Job("pages", self._run, period=POLL_SECONDS))
        worker.on_fork.append(self._after_fork)

    def interrupt(self) -> None:
        """End a batch that is under way, which may be waiting for the calling thread."""
        self._context.is_cancelled = True

    def _after_fork(self) -> None:
        self._starts_at = self._queue = self._lease = None

    def _run(self, context: JobContext) -> None:
        worker, now = self._worker, self._clock()
        self._budget.begin_run()
        self._starts_at = self._starts_at or now + START_DELAY_SECONDS
        if not context.force and now < max(self._starts_at, self._attempts.due_at()):
            return
        if worker.watcher.is_off or (queue := self._current_queue()) is None:
            return
        if context.force:
            queue.list_again()
        else:
            self._context = context
        if queue.has_work():
            with worker.store.connect(self) as db, self._leased(db), suppress(ReadingStopped):
                if context.force:
                    while self._read_batch(db, queue, context):
                        pass
                elif self._lease:
                    self._read_batch(db, queue, context)

    def _current_queue(self) -> PageQueue | None:
        worker = self._worker
        if not ((sitemap := worker.sitemap) and (state := worker.watcher.state)):
            return None
        if self._store_id not in ("", state.revision.store):
            self.hints.forget_pages()
            self._queue = None
        self._store_id = state.revision.store
        if self._queue is None or self._queue.model is not sitemap:
            self._queue = PageQueue(worker.config, sitemap, self.hints, self._clock)
        return self._queue

    @contextmanager
    def _leased(self, db: Database) -> Iterator[None]:
        lease = self._lease = db.try_lease("reading", _LEASE_SECONDS)
        try:
            yield
        finally:
            if lease:
                lease.release()

    def _read_batch(self, db: Database, queue: PageQueue, context: JobContext) -> bool:
        """Read and store what is most pressing, and return whether there was anything."""
        model, self.hints.has_news = queue.model, False
        found = {id: model.node(id) for id in nodes.withdrawn_ids(db)}
        withdrawn = {id: node for id, node in found.items() if node is not None}
        gone = set(withdrawn.values())
        most = MANY_PAGES if self._is_refused else _PAGES_PER_BATCH
        # With a few to spare, no batch is left with so few pages that it needs others to compare.
        tasks = queue.tasks(db, gone, most + MANY_PAGES, force=context.force)
        if not tasks:
            return False
        # Neither a stop nor a freeze is to wait for the app.
        context.is_detached = True
        with self._app.open(context) as get:
            ask = partial(self._paced, queue, context)
            findings = _BatchResults(db, queue, gone, partial(self._read, get, model, ask))
            ends = self._clock() + _SECONDS_PER_BATCH
            for done, task in enumerate(tasks):
                is_late = (self._clock() > ends or self.hints.has_news) and not context.force
                may_stop = min(done, len(tasks) - done) >= MANY_PAGES
                if may_stop and (is_late or done >= most):
                    break
                findings.started[task] = self._clock()
                if task.page:
                    findings.read(task.page, task.language)
                else:
                    with ask():
                        moved = find_move(
                            lambda url: get(url, ""), model, task.old_id, queue.may_ask
                        )
                    findings.moves[task] = moved
            findings.batch.judge()
        context.is_detached = False
        if context.is_cancelled:
            raise ReadingStopped
        findings.save(withdrawn)
        if (refusal := findings.batch.refusal) is not None:
            self._is_refused = bool(refusal)
            if refusal:
                self._attempts.note_failure(self._clock(), _LONGEST_PAUSE_IF_REFUSED)
            else:
                self._attempts.note_success(self._clock(), 0)
        return True

    def _read(
        self,
        get: PageGetter,
        model: Model,
        ask: Callable[[], AbstractContextManager[None]],
        page: Page,
        language: str = "",
    ) -> PageResult:
        with ask():
            selectors = self._worker.config.selectors
            return read_page(lambda url: get(url, language), model, page, selectors)

    @contextmanager
    def _paced(self, queue: PageQueue, context: JobContext) -> Iterator[None]:
        """Wait until the app may be asked again, and time the request."""
        if self._worker.scheduler.has_threads and not context.force:
            self._wait(queue, context)
        if context.is_cancelled or not (context.force or (self._lease and self._lease.renew())):
            raise ReadingStopped
        started, used, held = self._clock(), time.process_time(), self._seconds_held()
        yield
        now = self._clock()
        computed = min(time.process_time() - used, now - started)
        self._last_request = _OwnRequest(now, now - started, computed, self._seconds_held() - held)

    def _seconds_held(self) -> float:
        return self._app.seconds_held + time.thread_time()

    def _wait(self, queue: PageQueue, context: JobContext) -> None:
        """Let the app rest after the last request, and then wait for the work budget."""
        last, clock = self._last_request, self._clock
        rest = max(_REST_PER_SECOND * last.duration, _LEAST_SECONDS_PER_PAGE - last.duration)
        rested = last.ended_at + min(rest, _LONGEST_REST_SECONDS)
        while not context.is_cancelled and (left := rested - clock()) > 0:
            sleep(min(left, _STEP_SECONDS))
        patience = max(_WAIT_FOR_BUDGET_SECONDS, _WAIT_PER_SECOND_HELD * last.held)
        deadline = clock() + min(patience, _LONGEST_WAIT_SECONDS)
        while not context.is_cancelled and clock() < deadline:
            # With news, the batch under way is hurried too, since it stands before the next.
            is_wanted = queue.is_urgent or self.hints.has_news
            context.is_urgent = is_wanted and self._urgent_requests.take()
            if context.is_urgent or self._budget.take(max(last.computed, last.held)):
                return
            sleep(_SECONDS_BETWEEN_BUDGET_CHECKS)


class _BatchResults:
    """What one batch has found out, until it is stored."""

    def __init__(
        self, db: Database, queue: PageQueue, withdrawn: set[int], read: Callable[..., PageResult]
    ) -> None:
        self.batch = PageBatch(read, self._stored, queue.pages, withdrawn)
        # When each task began.
        self.started: dict[PageTask, float] = {}
        self.moves: dict[PageTask, Page | None] = {}
        self._editions: dict[tuple[Page, str], PageResult] = {}
        self._db = db
        self._queue = queue
        self._ids = queue.model.node_ids
        self._read = read

    def read(self, page: Page, language: str) -> None:
        """Read the page as it comes by default, and also in this language if that is another."""
        own = self.batch.add(page)
        if isinstance(own, PageReading) and language:
            is_further = not understands(own.text.language, language)
            self._editions[page, language] = self._read(page, language) if is_further else own

    def save(self, withdrawn: dict[str, int]) -> None:
        """Store it all. `withdrawn` has the node of each withdrawn id, which may be an old one."""
        db, results = self._db, self.batch.results
        given = {p.node: each for p, each in results.items() if isinstance(each, PageReading)}
        gone = {page.node for page, each in results.items() if isinstance(each, GoneError)}
        statuses = {id: False for id, node in withdrawn.items() if node in given}
        statuses |= {self._ids[node]: True for node in gone.difference(withdrawn.values())}
        records = [PageRecord.of(self._ids[node], each.text) for node, each in given.items()]
        # The time and the checksum of each row's request.
        requests: dict[PageTask, tuple[float, int | None]] = {}
        for task, started in self.started.items():
            if (page := task.page) is None:
                requests[task] = started, None
                continue
            own = given.get(page.node)
            id, edition = self._ids[page.node], self._editions.get((page, task.language))
            requests.setdefault(PageTask(id, page), (started, own.checksum if own else None))
            if own and isinstance(edition, PageReading):
                requests[task] = started, edition.checksum
                records += _edition_records(id, own, edition)
            elif task.language:
                requests[task] = started, None
        with db.transaction():
            last = readings.read(db, [task.row for task in requests])
            new = {task: next_reading(last.get(task.row), *each) for task, each in requests.items()}
            readings.save(db, {task.row: reading for task, reading in new.items()})
            pages.save(db, records)
            if statuses:
                nodes.set_withdrawn(db, statuses)
            if moves := self._believed_moves():
                readings.add_moves(db, moves)
            if self.batch.refusal is not None:
                readings.set_refusal(db, self.batch.refusal)
        for task, reading in new.items():
            self._queue.finished(task, reading)

    def _stored(self, page: Page) -> PageText | None:
        return pages.find(self._db, self._ids[page.node])

    def _believed_moves(self) -> dict[str, str]:
        """Return new ids by old ones. Many pages that lead to one were removed, not moved."""
        arrivals = Counter(self.moves.values())
        return {
            task.old_id: self._ids[page.node]
            for task, page in self.moves.items()
            if page and arrivals[page] < MANY_PAGES
        }


def _edition_records(node_id: str, own: PageReading, edition: PageReading) -> list[PageRecord]:
    """Return the record of a page's title in a further language, if the answer was in one."""
    title, language = edition.text.title, edition.text.language
    if edition.is_hidden or understands(own.text.language, language):
        return []
    return [PageRecord.of(pages.edition_id(node_id, language), PageText(title, language))]
