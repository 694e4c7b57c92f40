"""Snapshots for a program, which would rather wait, or fail, than go without."""

from collections.abc import Callable
from functools import partial

from wsdm_adapt.archive.archive import Archive
from wsdm_adapt.archive.sitemap import read_stored_copy
from wsdm_adapt.archive.source import ArchiveSource
from wsdm_adapt.config import Config
from wsdm_adapt.engine.goal.state import GoalState
from wsdm_adapt.engine.policy import PolicyRunner
from wsdm_adapt.engine.publisher import Progress, Publisher
from wsdm_adapt.engine.snapshot import Snapshot
from wsdm_adapt.ingest.sitemap import SitemapSource
from wsdm_adapt.model import Model
from wsdm_adapt.store import open_store

_WAIT_SECONDS = 4


class Reader:
    """It never writes to the store, and its policy is activated in memory."""

    def __init__(self, config: Config, clock: Callable[[], float]) -> None:
        self.policy = PolicyRunner(config, serving=False, clock=clock)
        self._config = config
        self._clock = clock
        self._publisher = Publisher(config, self.policy)
        self._archives = ArchiveSource(config, analysed=self._publisher.goals is not None)
        self._sitemaps = SitemapSource(config, partial(read_stored_copy, config))
        self._sitemap: Model | None = None

    def read(self) -> Snapshot:
        """From the sitemap and the store as they are now."""
        sitemap = self._sitemap = self._sitemaps.poll() or self._sitemap
        assert sitemap is not None
        last, now = self._publisher.archive, self._clock()
        with open_store(self._config, create=False, wait_seconds=_WAIT_SECONDS) as db:
            progress = Progress.read(db)
            if last and last.marks.store != progress.marks.store:
                self.policy.forget_store()
            archive = self._archives.newest(db, sitemap, progress.marks, last)
            archive = self._archives.good_enough(db, sitemap, progress.marks, now, archive)
            self._publisher.catch_up(db, archive, progress, now, hurry=True)
            return self._publisher.publish(db, archive, sitemap)

    def read_archive(
        self, archive: Archive, weights: str | None, goal_weights: str | None
    ) -> Snapshot:
        """From these alone, without a store."""
        self._publisher.weights = weights
        if self._publisher.goals:
            self._publisher.goals.state = GoalState(goal_weights, {})
        return self._publisher.publish(None, archive, archive.sitemap)
