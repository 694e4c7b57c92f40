"""Snapshots for a program, which would rather wait, or fail, than go without."""

from collections.abc import Callable
from functools import partial

from wsdm_adapt.archive.archive import Archive
from wsdm_adapt.archive.sitemap import poll_in_stored_order, read_stored_copy
from wsdm_adapt.archive.source import ArchiveSource
from wsdm_adapt.config import Config
from wsdm_adapt.engine.policy import PolicyRunner
from wsdm_adapt.engine.publisher import Publisher, StoreState
from wsdm_adapt.engine.snapshot import Snapshot
from wsdm_adapt.ingest.sitemap import SitemapSource
from wsdm_adapt.model import Model
from wsdm_adapt.store import nodes, open_store

_WAIT_SECONDS = 4


class Reader:
    """Makes snapshots without writing to the store. Its policy is activated in memory."""

    def __init__(self, config: Config, clock: Callable[[], float]) -> None:
        self.policy = PolicyRunner(config, clock)
        self._config = config
        self._clock = clock
        self._publisher = Publisher(config, self.policy)
        self._archives = ArchiveSource(config, self._publisher.plugin)
        self._sitemaps = SitemapSource(config, partial(read_stored_copy, config))
        self._sitemap: Model | None = None

    def read(self) -> Snapshot:
        """Return a snapshot of the sitemap and the store as they are now."""
        changed = poll_in_stored_order(self._config, self._sitemaps)
        sitemap = self._sitemap = changed or self._sitemap
        assert sitemap is not None
        last, now = self._publisher.archive, self._clock()
        with open_store(self._config, create=False, wait_seconds=_WAIT_SECONDS) as db:
            state = StoreState.read(db)
            if last and last.revision.store != state.revision.store:
                self.policy.state.forget_store()
            archive = self._archives.newest(db, sitemap, state.revision, last)
            archive = self._archives.good_enough(db, sitemap, state.revision, now, archive)
            self._publisher.set_withdrawn(nodes.withdrawn_ids(db))
            self._publisher.read_overrides(db, state)
            self._publisher.catch_up(db, archive, state, now)
            return self._publisher.publish(db, archive)

    def read_archive(
        self, archive: Archive, weights: str | None, goal_weights: str | None
    ) -> Snapshot:
        """Return a snapshot of these alone, without a store."""
        self._publisher.weights = weights
        if self._publisher.plugin:
            self._publisher.plugin.set_weights(goal_weights)
        return self._publisher.publish(None, archive)
