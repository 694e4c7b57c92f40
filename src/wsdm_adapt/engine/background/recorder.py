"""The queue between requests and the store. Requests only append, so they take no lock."""

import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Sequence
from functools import cache

from wsdm_adapt.engine.background.routine import StoreLink
from wsdm_adapt.engine.experiment import Experiment
from wsdm_adapt.engine.notices import Notices
from wsdm_adapt.model import Model, Page
from wsdm_adapt.store import Database, counts, measures, nodes, settings, trials, views
from wsdm_adapt.store.counts import SECONDS_PER_DAY, Step
from wsdm_adapt.store.nodes import PageName
from wsdm_adapt.store.views import MICROSECONDS, LiveView

# model, session (None for an anonymous step), time, page, source, the pages shown (for a step, on
# its source), policy version, and whether another tab may report the same view.
Entry = tuple[Model, int | None, float, Page, Page | None, Sequence[Page], int, bool]

QUEUE_LIMIT = 100_000
DROPPED = "dropped: the queue for the store was full"
_ENTRIES_PER_WRITE = 5_000
_SECONDS_BETWEEN_TALLIES = 2
_STALLED_ENTRIES = 100
_STALLED_SECONDS = 60


class Recorder:
    def __init__(
        self,
        store: StoreLink,
        notices: Notices,
        clock: Callable[[], float],
        experiment: Experiment | None,
    ) -> None:
        self._store = store
        self._experiment = experiment
        # Running totals, of which only the growth is written.
        self.tallies: defaultdict[str, int] = defaultdict(int)
        self.withdrawals: dict[str, bool] = {}
        self._notices = notices
        self._clock = clock
        self._queue: deque[Entry] = deque()
        self._taken: list[Entry] = []
        self._tallies_written: Counter[str] = Counter()
        self._tallies_due = 0.0
        self._last_flush = time.monotonic()

    def leave_to_parent(self) -> None:
        """What was queued before a fork is the parent's to write."""
        self._store.leave_to_parent()
        self._queue.clear()
        self._taken = []
        self._tallies_written = Counter(self.tallies)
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

    def flush(self, hurry: bool) -> None:
        self._last_flush = time.monotonic()
        tallies_are_due = hurry or self._last_flush >= self._tallies_due
        if self._queue or self._taken or self.withdrawals or (tallies_are_due and self._growth()):
            self._store.attempt(self._write_all, hurry)

    def finish(self) -> None:
        self.flush(hurry=True)
        self._store.close()

    def _growth(self) -> Counter[str]:
        return Counter(self.tallies.copy()) - self._tallies_written

    def _write_all(self, db: Database) -> None:
        for _ in range(len(self._queue) // _ENTRIES_PER_WRITE + 1 + bool(self._taken)):
            if not (is_retry := bool(self._taken)):
                size = min(len(self._queue), _ENTRIES_PER_WRITE)
                self._taken = [self._queue.popleft() for _ in range(size)]
            self._write(db, is_retry)

    def _write(self, db: Database, is_retry: bool) -> None:
        """Forgets nothing until it is committed."""
        taken, self._taken = self._taken, []
        # An entry that cannot be named is lost here, and does not block the queue for ever.
        live_views, steps = _name_pages(taken, self._experiment)
        self._taken = taken
        if is_retry:
            # The connection may have broken after the commit, before we heard of it.
            live_views = [view._replace(may_repeat=True) for view in live_views]
        growth, withdrawals = self._growth(), self.withdrawals.copy()
        with db.transaction():
            measured = _measure_steps(steps)
            if live_views:
                newest = settings.revision(db, views.VIEWS)
                views.add_live_views(db, live_views)
                measured[measures.BLOCK_CLICKS] += measures.count_block_clicks(db, newest)
                if self._experiment:
                    trials.update(db, newest, self._experiment.is_goal)
            if steps:
                counts.add_steps(db, steps)
            if withdrawals:
                nodes.set_withdrawn(db, withdrawals)
            counts.add_tallies(db, int(self._clock() // SECONDS_PER_DAY), growth + measured)
        self._taken = []
        self._tallies_written += growth
        self._tallies_due = time.monotonic() + _SECONDS_BETWEEN_TALLIES
        for id, state in withdrawals.items():
            if self.withdrawals.get(id) == state:
                del self.withdrawals[id]


def _measure_steps(steps: Counter[Step]) -> Counter[str]:
    clicks = sum(count for step, count in steps.items() if step.offered)
    return Counter({measures.ANONYMOUS_VIEWS: steps.total(), measures.BLOCK_CLICKS: clicks})


def _name_pages(
    entries: list[Entry], experiment: Experiment | None
) -> tuple[list[LiveView], Counter[Step]]:
    """Pages that a policy added are not the sitemap's, and are left out."""
    name = cache(PageName.of)
    live_views, steps = [], Counter[Step]()
    for model, session, seconds, page, source, shown, version, may_repeat in entries:
        if page.node < 0:
            continue
        target = name(model, page)
        origin = name(model, source) if source and source.node >= 0 else None
        if session is None:
            steps[Step(int(seconds // SECONDS_PER_DAY), origin, target, page in shown)] += 1
        else:
            names = [name(model, each) for each in shown if each.node >= 0]
            at = round(seconds * MICROSECONDS)
            group = experiment.group_of(session).label if experiment else None
            view = LiveView(session, at, target, origin, names, version, may_repeat, group)
            live_views.append(view)
    return live_views, steps
