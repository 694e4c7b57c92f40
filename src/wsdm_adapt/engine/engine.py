"""Recommendations without a web server."""

import time
from collections.abc import Callable, Iterable
from typing import Self

from wsdm_adapt.config import Config, ConfigSource, load_config
from wsdm_adapt.engine.archive.archive import Archive
from wsdm_adapt.engine.archive.recent import RecentSessions
from wsdm_adapt.engine.background.follower import Follower
from wsdm_adapt.engine.block.maker import BlockMaker
from wsdm_adapt.engine.block.markup import Link
from wsdm_adapt.engine.goal.goals import GoalState, uses_goal
from wsdm_adapt.engine.notices import Notices
from wsdm_adapt.engine.policy import PolicyRunner
from wsdm_adapt.engine.snapshot import Snapshot
from wsdm_adapt.engine.visitor import Visitor


class Engine:
    """Answers from the store as it was at `open` or the last `refresh`, and records nothing."""

    def __init__(
        self,
        config: Config,
        policy: PolicyRunner,
        snapshot: Snapshot,
        follower: Follower | None = None,
    ) -> None:
        self.config = config
        self.snapshot = snapshot
        self._follower = follower
        self._blocks = BlockMaker(config, policy)

    @classmethod
    def open(cls, config: ConfigSource, *, clock: Callable[[], float] = time.time) -> Self:
        config = load_config(config)
        follower = Follower(config, Notices(), clock, serving=False)
        return cls(config, follower.policy, follower.read(), follower)

    @classmethod
    def from_archive(
        cls,
        config: Config,
        archive: Archive,
        weights: str | None = None,
        goal_weights: str | None = None,
    ) -> Self:
        """An engine that knows only what is in the archive, and has no store."""
        policy = PolicyRunner(config, serving=False, clock=time.time)
        history = RecentSessions(archive).history
        goals = GoalState(goal_weights, {}) if uses_goal(config) else None

        def assemble(previous: Snapshot | None) -> Snapshot:
            model = policy.adapt(archive.model)
            return Snapshot.assemble(
                config, archive, model, history, frozenset(), weights, goals, previous
            )

        policy.sync(None, first := assemble(None))
        return cls(config, policy, assemble(first))

    def recommend(self, urls: Iterable[str], limit: int | None = None) -> list[Link]:
        """The links for a visitor who viewed these URLs in this order, best first.

        URLs outside the sitemap are passed over, as they are on the site. `limit` defaults to
        `[block] links`.
        """
        if isinstance(urls, str):
            raise TypeError(f"recommend() takes a list of URLs, such as [{urls!r}]")
        if limit is None:
            limit = self.config.block.links
        snapshot = self.snapshot
        model = snapshot.model
        pages = [page for page in map(model.match_url, urls) if page]
        if not pages or limit < 1:
            return []
        return list(self._blocks.links(snapshot, Visitor.after(model, pages, limit)).values())

    def refresh(self) -> None:
        """Takes in what has been recorded, imported or edited since."""
        if self._follower:
            self.snapshot = self._follower.read()

    def close(self) -> None:
        """Ends `refresh`. No connection is held between calls, so an engine may cross a fork."""
        self._follower = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()
