"""Makes each snapshot from an archive, what the store has gained since, and the policy."""

from collections.abc import Mapping
from typing import NamedTuple

from wsdm_adapt.archive import training
from wsdm_adapt.archive.archive import Archive, Marks
from wsdm_adapt.archive.recent import RecentSessions
from wsdm_adapt.config import Config
from wsdm_adapt.engine.block.editorial import Editorial
from wsdm_adapt.engine.block.offerable import Offerable
from wsdm_adapt.engine.experiment import Experiment
from wsdm_adapt.engine.goal.enabled import uses_goal
from wsdm_adapt.engine.goal.recommenders import recommenders_for_goal
from wsdm_adapt.engine.goal.state import GoalFollower, GoalState
from wsdm_adapt.engine.policy import PolicyRunner
from wsdm_adapt.engine.snapshot import Snapshot
from wsdm_adapt.history import History
from wsdm_adapt.model import Model
from wsdm_adapt.recommend import Recommender, built_in
from wsdm_adapt.store import Database, nodes, settings


class Progress(NamedTuple):
    """How far the store had come at one moment."""

    marks: Marks
    revisions: dict[str, int]

    @classmethod
    def read(cls, db: Database) -> "Progress":
        with db.reading():
            revisions = settings.revisions(db)
            return cls(Marks.read(db, revisions), revisions)


class _Inputs(NamedTuple):
    """While these stay the same, so does the snapshot, and it keeps its page-level blocks."""

    model: Model
    history: History
    withdrawn: frozenset[int]
    weights: str | None
    goals: GoalState | None
    policy_revision: int


class Publisher:
    """`unsaved_withdrawals` are this worker's own, which count before they reach the store."""

    def __init__(
        self,
        config: Config,
        policy: PolicyRunner,
        experiment: Experiment | None = None,
        unsaved_withdrawals: Mapping[str, bool] | None = None,
    ) -> None:
        # None until there is a sitemap.
        self.snapshot: Snapshot | None = None
        # The store's, unless a caller that has no store sets them.
        self.weights: str | None = None
        self.goals = GoalFollower(config) if uses_goal(config) else None
        self._config = config
        self._policy = policy
        self._experiment = experiment
        self._unsaved_withdrawals = {} if unsaved_withdrawals is None else unsaved_withdrawals
        self._withdrawn_ids: set[str] = set()
        self._settings_read_at: object = None
        self._recent: RecentSessions | None = None
        self._inputs: _Inputs | None = None

    @property
    def archive(self) -> Archive | None:
        return self._recent.archive if self._recent else None

    def catch_up(
        self, db: Database, archive: Archive, progress: Progress, now: float, hurry: bool
    ) -> None:
        """Reads what the store holds beyond this archive."""
        marks, revisions = progress
        stamp = marks.store, revisions.get(nodes.WITHDRAWALS), revisions.get(training.WEIGHTS)
        if stamp != self._settings_read_at:
            self._withdrawn_ids = nodes.withdrawn_ids(db)
            self.weights = settings.get(db, training.WEIGHTS)
            self._settings_read_at = stamp
        self._sessions_after(archive).catch_up(db, marks, hurry)
        if self.goals:
            self.goals.sync(db, archive, revisions, now)

    def publish(self, db: Database | None, archive: Archive, sitemap: Model) -> Snapshot:
        """`sitemap` is the newest, which the archive may not have caught up with."""
        self._policy.sync(db, self._update(archive, sitemap))
        # The policy needed a snapshot to run on, and may have changed the model.
        return self._update(archive, sitemap)

    def _update(self, archive: Archive, sitemap: Model) -> Snapshot:
        inputs = _Inputs(
            model=self._policy.adapt(archive.model),
            history=self._sessions_after(archive).history,
            withdrawn=self._withdrawn(archive.sitemap, sitemap),
            weights=self.weights,
            goals=self.goals.state if self.goals else None,
            policy_revision=self._policy.revision,
        )
        if self.snapshot is None or inputs != self._inputs:
            snapshot = self._assemble(archive, inputs)
            if self._experiment and self.snapshot is None:
                self._experiment.activate(snapshot)
            self.snapshot, self._inputs = snapshot, inputs
        return self.snapshot

    def _sessions_after(self, archive: Archive) -> RecentSessions:
        if self._recent is None or self._recent.archive is not archive:
            self._recent = RecentSessions(archive, self._recent)
        return self._recent

    def _withdrawn(self, in_use: Model, newest: Model) -> frozenset[int]:
        states = dict.fromkeys(self._withdrawn_ids, True) | dict(self._unsaved_withdrawals)
        ids = [id for id, is_withdrawn in states.items() if is_withdrawn]
        if in_use is not newest:
            # Pages leave at once, though the arrays for a new sitemap may take a while.
            ids += set(in_use.node_ids).difference(newest.node_ids)
        return frozenset(node for node in map(in_use.node, ids) if node is not None)

    def _assemble(self, archive: Archive, inputs: _Inputs) -> Snapshot:
        """A new snapshot, which shares with the last whatever has not changed."""
        last, model = self.snapshot, inputs.model
        if last and last.model is model and last.withdrawn == inputs.withdrawn:
            offerable, editorial = last.offerable, last.editorial
        else:
            offerable = Offerable(self._config, model, inputs.withdrawn)
            editorial = Editorial(self._config, model, archive.corpus)
        return Snapshot(
            model=model,
            history=inputs.history,
            corpus=archive.corpus,
            withdrawn=inputs.withdrawn,
            recommenders=self._recommenders(archive, inputs.weights, inputs.goals),
            offerable=offerable,
            editorial=editorial,
            archive=archive,
            weights=inputs.weights,
            goals=inputs.goals,
        )

    def _recommenders(
        self, archive: Archive, weights: str | None, goals: GoalState | None
    ) -> Mapping[str, Recommender]:
        last = self.snapshot
        if (
            last
            and last.archive is archive
            and last.weights == weights
            and (last.goals and last.goals.weights) == (goals and goals.weights)
        ):
            return last.recommenders
        found = built_in(archive.tables, archive.model, archive.corpus, weights)
        return {**found, **recommenders_for_goal(self._config, archive, goals)} if goals else found
