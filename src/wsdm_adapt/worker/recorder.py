"""The queue between requests and the store. Requests only append, so they take no lock."""

import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable
from itertools import groupby
from operator import attrgetter

from wsdm_adapt.config import Config
from wsdm_adapt.engine.experiment import Experiment
from wsdm_adapt.engine.notices import Notices
from wsdm_adapt.errors import StoreError
from wsdm_adapt.store import Database, counts, measures, nodes, settings, trials, views
from wsdm_adapt.store.counts import AnonymousStep
from wsdm_adapt.store.views import LiveView
from wsdm_adapt.worker.store_link import StoreLink

Entry = LiveView | AnonymousStep

QUEUE_LIMIT = 100_000
DROPPED = "dropped: the queue for the store was full"
_ENTRIES_PER_WRITE = 5_000
_SECONDS_BETWEEN_TALLIES = 2
# With this many waiting and no flush for this long, the writing thread cannot be running.
_STALLED_ENTRIES = 100
_STALLED_SECONDS = 60


class Recorder:
    def __init__(
        self,
        config: Config,
        notices: Notices,
        clock: Callable[[], float],
        experiment: Experiment | None = None,
    ) -> None:
        # Running totals by name. Requests add to them, and only their growth is written.
        self.tallies: defaultdict[str, int] = defaultdict(int)
        # By node id, whether its page is withdrawn. Requests set it, and it is removed once stored.
        self.withdrawals: dict[str, bool] = {}
        self._store = StoreLink(config, notices)
        self._notices = notices
        self._clock = clock
        self._experiment = experiment
        self._queue: deque[Entry] = deque()
        # From a write that failed.
        self._to_retry: list[Entry] = []
        self._tallies_written: Counter[str] = Counter()
        self._tallies_due = 0.0
        self._last_flush = time.monotonic()

    def add(self, entry: Entry) -> None:
        waiting = len(self._queue)
        if waiting < QUEUE_LIMIT:
            self._queue.append(entry)
        else:
            self.tallies[DROPPED] += 1
        if waiting == _STALLED_ENTRIES and time.monotonic() > self._last_flush + _STALLED_SECONDS:
            self._notices.problem(
                "the background thread",
                "Views are not being written: the background thread does not run."
                " Under uWSGI, set enable-threads.",
            )

    def count_responses(self) -> int:
        """How many this worker has sent so far. Each is tallied under its outcome."""
        tallies = self.tallies.copy()
        return sum(count for name, count in tallies.items() if not name.startswith(counts.MEASURE))

    def flush(self, hurry: bool) -> None:
        self._last_flush = time.monotonic()
        has_news = self._queue or self._to_retry or self.withdrawals
        tallies_are_due = hurry or self._last_flush >= self._tallies_due
        if has_news or (tallies_are_due and self._tally_growth()):
            self._store.attempt(self._write_all, hurry)

    def finish(self) -> None:
        self.flush(hurry=True)
        self._store.close()

    def leave_to_parent(self) -> None:
        """What was queued before a fork is the parent's to write."""
        self._store.leave_to_parent()
        self._queue.clear()
        self._to_retry = []
        self._tallies_written = Counter(self.tallies)
        self._last_flush = time.monotonic()

    def _tally_growth(self) -> Counter[str]:
        return Counter(self.tallies.copy()) - self._tallies_written

    def _write_all(self, db: Database) -> None:
        if self._to_retry:
            batch, self._to_retry = self._to_retry, []
            self._write_or_keep(db, batch)
        for _ in range(len(self._queue) // _ENTRIES_PER_WRITE + 1):
            size = min(len(self._queue), _ENTRIES_PER_WRITE)
            self._write_or_keep(db, [self._queue.popleft() for _ in range(size)])

    def _write_or_keep(self, db: Database, batch: list[Entry]) -> None:
        """A batch that is itself at fault is dropped, or it would block the queue for ever."""
        try:
            self._write(db, batch)
        except StoreError:
            for entry in batch:
                if isinstance(entry, LiveView):
                    # The connection may have broken after the commit, before we heard of it.
                    entry.may_repeat = True
            self._to_retry = batch
            raise

    def _write(self, db: Database, batch: list[Entry]) -> None:
        growth, withdrawals = self._tally_growth(), self.withdrawals.copy()
        with db.transaction():
            measured = Counter[str]()
            for _, of_one_model in groupby(batch, attrgetter("model")):
                # Pages that a policy added are not the sitemap's, and are left out.
                listed = [entry for entry in of_one_model if entry.page.node >= 0]
                if live_views := [each for each in listed if isinstance(each, LiveView)]:
                    measured += self._write_views(db, live_views)
                if steps := [each for each in listed if isinstance(each, AnonymousStep)]:
                    measured += _write_steps(db, steps)
            if withdrawals:
                nodes.set_withdrawn(db, withdrawals)
            counts.add_tallies(db, counts.day_of(self._clock()), growth + measured)
        self._tallies_written += growth
        self._tallies_due = time.monotonic() + _SECONDS_BETWEEN_TALLIES
        for id, state in withdrawals.items():
            if self.withdrawals.get(id) == state:
                del self.withdrawals[id]

    def _write_views(self, db: Database, live_views: list[LiveView]) -> Counter[str]:
        last_before = settings.revision(db, views.VIEWS)
        if experiment := self._experiment:
            views.add_live_views(db, live_views, lambda key: experiment.group_of(key).label)
            trials.update(db, last_before, experiment.is_goal)
        else:
            views.add_live_views(db, live_views)
        return Counter({measures.BLOCK_CLICKS: measures.count_block_clicks(db, last_before)})


def _write_steps(db: Database, steps: list[AnonymousStep]) -> Counter[str]:
    counts.add_steps(db, steps)
    clicks = sum(step.was_offered for step in steps)
    return Counter({measures.ANONYMOUS_VIEWS: len(steps), measures.BLOCK_CLICKS: clicks})
