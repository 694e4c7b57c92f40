"""Recommendations without a web server."""

import time
from collections.abc import Callable, Iterable
from typing import Self

from wsdm_adapt.archive.archive import Archive
from wsdm_adapt.config import Config, ConfigSource, load_config
from wsdm_adapt.engine.block.link import Link
from wsdm_adapt.engine.block.maker import BlockMaker
from wsdm_adapt.engine.policy import PolicyRunner
from wsdm_adapt.engine.reader import Reader
from wsdm_adapt.engine.snapshot import Snapshot
from wsdm_adapt.engine.visitor import Visitor


class Engine:
    """Answers from the store as it was at `open` or the last `refresh`, and records nothing."""

    def __init__(
        self,
        config: Config,
        policy: PolicyRunner,
        snapshot: Snapshot,
        reader: Reader | None = None,
    ) -> None:
        self.config = config
        self.snapshot = snapshot
        self._reader = reader
        self._blocks = BlockMaker(config, policy)

    @classmethod
    def open(cls, config: ConfigSource, *, clock: Callable[[], float] = time.time) -> Self:
        """Return an engine for the site's sitemap, policy and store."""
        config = load_config(config)
        reader = Reader(config, clock)
        return cls(config, reader.policy, reader.read(), reader)

    @classmethod
    def from_archive(
        cls,
        config: Config,
        archive: Archive,
        weights: str | None = None,
        goal_weights: str | None = None,
    ) -> Self:
        """Return an engine that knows only what is in the archive, and has no store."""
        reader = Reader(config, time.time)
        return cls(config, reader.policy, reader.read_archive(archive, weights, goal_weights))

    def recommend(self, urls: Iterable[str], limit: int | None = None) -> list[Link]:
        """Return the links for a visitor who viewed these URLs in this order, best first.

        URLs outside the sitemap are passed over, as they are on the site. `limit` defaults to
        `[block] links`.
        """
        if isinstance(urls, str):
            raise TypeError(f"recommend() takes a list of URLs, such as [{urls!r}]")
        if limit is None:
            limit = self.config.block.links
        snapshot = self.snapshot
        if (now := snapshot.clock()) >= snapshot.offerable.valid_until:
            snapshot = self.snapshot = snapshot.with_offerable(snapshot.offerable.at(now))
        model = snapshot.model
        pages = model.pages_at(urls)
        if not pages or limit < 1:
            return []
        return list(self._blocks.links(snapshot, Visitor.after(model, pages, limit)).values())

    def refresh(self) -> None:
        """Take in what has been recorded, imported or edited since."""
        if self._reader:
            self.snapshot = self._reader.read()

    def close(self) -> None:
        """End `refresh`. No connection is held between calls, so an engine may cross a fork."""
        self._reader = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()
