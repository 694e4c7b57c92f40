"""The engine inside a running site. Nothing that a request calls waits for the store."""

import time
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import replace

from wsdm_adapt.config import ConfigSource, load_config
from wsdm_adapt.engine.block.block import NO_BLOCK, Block
from wsdm_adapt.engine.block.maker import BlockMaker
from wsdm_adapt.engine.experiment import Experiment, Group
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
from wsdm_adapt.worker.follower import Follower
from wsdm_adapt.worker.recorder import Recorder
from wsdm_adapt.worker.threads import Threads

_PAGE_BLOCKS_KEPT = 10_000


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
        self.block_size = self.config.block.links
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
        self.learner = self._follower.learner
        self.blocks = BlockMaker(self.config, self.policy, self.other_sites)
        self.trails = Trails()
        self._withdrawn_here: set[str] = set()
        threads = Threads(self._recorder, self._follower, self.notices)
        self.wake, self.sync = threads.wake, threads.sync
        self.flush, self.close = threads.flush, threads.close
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
        group = self._group_of(session)
        if (block := kept.get((page, group))) is None:
            if len(kept) >= _PAGE_BLOCKS_KEPT:
                kept.clear()
            visitor = Visitor(None, snapshot.model.nodes_on(page), page, limit=self.block_size)
            block = kept[page, group] = self.blocks.block(snapshot, visitor, group)
        return block

    def begin(self, snapshot: Snapshot, page: Page, session: int) -> Block:
        """A first view, which is recorded only if its cookie comes back."""
        if self._experiment:
            self.count(visitors_tally(self._experiment.group_of(session).label))
        return self.page_block(snapshot, page, session)

    def view(self, snapshot: Snapshot, visitor: Visitor, at: float | None = None) -> Block:
        """Records a session's view, and gives its personal block.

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
            self._recorder.add(view)
        return block

    def preview(self, snapshot: Snapshot, visitor: Visitor) -> Block:
        """The block that `view` would give, though nothing lasts."""
        throwaway = replace(visitor, session=None)
        return self.blocks.block(snapshot, throwaway, self._group_of(visitor.session))

    def record_first(self, snapshot: Snapshot, page: Page, session: int, at: float) -> None:
        """The view that set the cookie. However often it is reported, it is stored once."""
        shown, version = self.page_block(snapshot, page, session).pages, self.policy.version
        view = LiveView(snapshot.model, session, at, page, None, shown, version, may_repeat=True)
        self._recorder.add(view)

    def _group_of(self, session: int | None) -> Group | None:
        return self._experiment.group_of(session) if self._experiment and session else None

    # What else a response tells us

    def step(self, snapshot: Snapshot, source: Page | None, page: Page) -> None:
        """A view by a visitor whom we do not follow."""
        shown = self.page_block(snapshot, source).pages if source else ()
        self._recorder.add(AnonymousStep(snapshot.model, self.clock(), source, page, page in shown))
        self.policy.step(snapshot, source, page)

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
