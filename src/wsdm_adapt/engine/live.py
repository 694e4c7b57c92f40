"""The engine inside a running site. Nothing that a request calls waits for the store."""

import atexit
import os
import time
from bisect import bisect_left
from collections.abc import Callable, Collection, Sequence

from wsdm_adapt.config import ConfigSource, load_config
from wsdm_adapt.engine.background.follower import Follower
from wsdm_adapt.engine.background.learning import Learner
from wsdm_adapt.engine.background.recorder import Recorder
from wsdm_adapt.engine.background.routine import Routine
from wsdm_adapt.engine.block.maker import NO_BLOCK, Block, BlockMaker
from wsdm_adapt.engine.block.markup import Link
from wsdm_adapt.engine.experiment import Experiment
from wsdm_adapt.engine.goal.other_sites import OtherSites
from wsdm_adapt.engine.goal.outside_search import OutsideSearch
from wsdm_adapt.engine.goal.remarks import Remarks
from wsdm_adapt.engine.notices import Notices
from wsdm_adapt.engine.snapshot import Snapshot
from wsdm_adapt.engine.trails import Trails
from wsdm_adapt.engine.visitor import Visitor
from wsdm_adapt.model import Page
from wsdm_adapt.store.counts import AnonymousStep
from wsdm_adapt.store.measures import ADDED_MICROSECONDS, ADDED_TIME_BOUNDS, ADDED_TIME_BUCKETS
from wsdm_adapt.store.trials import visitors_tally
from wsdm_adapt.store.views import LiveView

_PAGE_BLOCKS_KEPT = 10_000
_STOP_WAIT_SECONDS = 5


class LiveEngine:
    def __init__(
        self,
        config: ConfigSource,
        fetch_from_app: Callable[[str], bytes] | None = None,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self.config = load_config(config)
        self.clock = clock
        self.notices = Notices()
        self._limit = self.config.block.links
        self._experiment = Experiment(self.config, clock) if self.config.experiment else None
        self._recorder = Recorder(self.config, self.notices, clock, self._experiment)
        self.remarks = Remarks(self.config)
        self.other_sites = OtherSites(self.config)
        self.outside_search = OutsideSearch(self.config, self.notices, clock)
        wanted = {
            self.remarks.sync: self.config.needs_words,
            self.other_sites.sync: self.config.other_sites.crawl,
            self.outside_search.sync: self.config.other_sites.endpoint,
        }
        self._follower = Follower(
            self.config,
            self.notices,
            clock,
            self._recorder,
            fetch_from_app=fetch_from_app,
            chores=[chore for chore, is_wanted in wanted.items() if is_wanted],
            experiment=self._experiment,
        )
        self.policy = self._follower.policy
        self._blocks = BlockMaker(self.config, self.policy, self.other_sites)
        self.in_language = self._blocks.in_language
        self._trails = Trails()
        self.views_so_far = self._trails.so_far
        self._withdrawn_here: set[str] = set()
        # By process. Writing has a thread of its own, so that no slow trigger holds views back.
        self._routines: dict[int, tuple[Routine, Routine]] = {}
        self._follower.start_serving()

    @property
    def snapshot(self) -> Snapshot | None:
        """None until there is a sitemap."""
        return self._follower.publisher.snapshot

    @property
    def secrets(self) -> Sequence[bytes]:
        """The newest last. Empty until the store has given one."""
        return self._follower.secrets

    @property
    def is_off(self) -> bool:
        return self._follower.is_off

    # Blocks

    def page_block(self, snapshot: Snapshot, page: Page, session: int | None = None) -> Block:
        """The block that is the same for everyone, or for all of a session's experiment group."""
        kept = snapshot.page_blocks
        group = self._experiment.group_of(session) if self._experiment and session else None
        if (block := kept.get((page, group))) is None:
            if len(kept) >= _PAGE_BLOCKS_KEPT:
                kept.clear()
            visitor = Visitor(None, snapshot.model.nodes_on(page), page, limit=self._limit)
            block = kept[page, group] = self._blocks.block(snapshot, visitor, group)
        return block

    def begin(self, snapshot: Snapshot, page: Page, session: int) -> Block:
        """A first view, which is recorded only if its cookie comes back."""
        if self._experiment:
            self.count(visitors_tally(self._experiment.group_of(session).label))
        return self.page_block(snapshot, page, session)

    def visit(
        self,
        snapshot: Snapshot,
        page: Page,
        session: int,
        trail: Sequence[int],
        source: Page | None,
        first: tuple[Page, float] | None = None,
        record: bool = True,
        at: float | None = None,
        audience: str | None = None,
    ) -> Block:
        """A session's view of a page, and its personal block.

        `trail` is the cookie's, before this view. `first` is the view that set the cookie, when
        it has just come back. Without `record`, nothing lasts. `at` is the time of a view that
        is confirmed after the event.
        """
        model = snapshot.model
        views = [*self._trails.so_far(snapshot, session, trail), *model.nodes_on(page)]
        group = self._experiment.group_of(session) if self._experiment else None
        if not record:
            throwaway = Visitor(None, views, page, source, None, self._limit, audience)
            return self._blocks.block(snapshot, throwaway, group)
        self._trails.remember(snapshot, session, views)
        add, version = self._recorder.add, self.policy.version
        first_page, block = None, NO_BLOCK
        if first:
            first_page, began = first
            self.record_first(snapshot, first_page, session, began)
        try:
            visitor = Visitor(session, views, page, source, first_page, self._limit, audience)
            block = self._blocks.block(snapshot, visitor, group)
        finally:
            # The view happened, whatever became of its block.
            seconds = at or self.clock()
            add(LiveView(model, session, seconds, page, source, block.pages, version, bool(at)))
        return block

    def record_first(self, snapshot: Snapshot, page: Page, session: int, at: float) -> None:
        """The view that set the cookie. However often it is reported, it is stored once."""
        shown, version = self.page_block(snapshot, page, session).pages, self.policy.version
        self._recorder.add(LiveView(snapshot.model, session, at, page, None, shown, version, True))

    def render(self, links: Sequence[Link], origin: str, language: str) -> bytes:
        """The block with absolute URLs, for a page whose <base> would lead them elsewhere."""
        absolute = [
            each._replace(url=origin + each.url) if each.url[0] == "/" else each for each in links
        ]
        return self._blocks.render(language, absolute)

    def emphasised(self, snapshot: Snapshot, node: int) -> Collection[int]:
        return self.policy.emphasised(snapshot, node)

    # What else a response tells us

    def step(self, snapshot: Snapshot, source: Page | None, page: Page) -> None:
        """A view by a visitor whom we do not follow."""
        shown = self.page_block(snapshot, source).pages if source else ()
        self._recorder.add(AnonymousStep(snapshot.model, self.clock(), source, page, page in shown))
        self.policy.step(snapshot, source, page)

    @property
    def learner(self) -> Learner:
        return self._follower.learner

    def may_be_withdrawn(self, snapshot: Snapshot, page: Page) -> bool:
        """The snapshot lags behind what this worker has just said."""
        id = snapshot.model.node_ids[page.node]
        return page.node in snapshot.withdrawn or id in self._withdrawn_here

    def set_withdrawn(self, snapshot: Snapshot, page: Page, withdrawn: bool) -> None:
        id = snapshot.model.node_ids[page.node]
        if withdrawn:
            if page.node not in snapshot.withdrawn or id not in self._withdrawn_here:
                self._withdrawn_here.add(id)
                self._recorder.withdrawals[id] = True
        elif self.may_be_withdrawn(snapshot, page):
            self._withdrawn_here.discard(id)
            self._recorder.withdrawals[id] = False

    def count(self, outcome: str) -> None:
        self._recorder.tallies[outcome] += 1

    def count_time(self, seconds: float) -> None:
        """What we added to one page's response."""
        tallies, microseconds = self._recorder.tallies, int(seconds * 1e6)
        tallies[ADDED_TIME_BUCKETS[bisect_left(ADDED_TIME_BOUNDS, microseconds)]] += 1
        tallies[ADDED_MICROSECONDS] += microseconds

    # The background threads

    def wake(self) -> None:
        """Starts them, once in each process. Not every server runs Python's fork hooks."""
        if os.getpid() not in self._routines:
            self._start()

    def sync(self) -> None:
        """Does their work now: what is queued is written, and the snapshot shows it."""
        self.wake()
        writing, following = self._routines[os.getpid()]
        writing.run_now()
        following.run_now()
        # The first round may have stored pages, which the second builds on.
        following.run_now()

    def flush(self) -> None:
        """Writes what is queued now, from any thread."""
        if routines := self._routines.get(os.getpid()):
            routines[0].run_now()

    def close(self) -> None:
        """Writes what is queued and stops them. A later request starts them again."""
        if routines := self._routines.get(os.getpid()):
            writing, following = routines
            writing.stop(self._recorder.finish, _STOP_WAIT_SECONDS)
            following.stop(self._follower.finish, _STOP_WAIT_SECONDS)
            self._routines.clear()
            atexit.unregister(self.close)

    def _start(self) -> None:
        jobs = self._recorder.flush, self._follower.refresh
        writing, following = (Routine(job, self.notices) for job in jobs)
        routines = writing, following
        # Of several threads that get here at once, one wins.
        if self._routines.setdefault(os.getpid(), routines) is not routines:
            return
        if len(self._routines) > 1:
            self._routines = {os.getpid(): routines}
            self._recorder.leave_to_parent()
            self._follower.leave_to_parent()
        atexit.register(self.close)
        writing.start()
        following.start()
