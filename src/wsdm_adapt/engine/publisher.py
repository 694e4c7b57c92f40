"""Makes each snapshot from an archive, what the store has gained since, and the policy."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from wsdm_adapt.archive import training
from wsdm_adapt.archive.archive import Archive, StoreRevision
from wsdm_adapt.archive.recent import RecentSessions
from wsdm_adapt.config import Config
from wsdm_adapt.engine.block.editorial import Editorial
from wsdm_adapt.engine.block.offerable import Offerable
from wsdm_adapt.engine.block.page_traits import PageTraits
from wsdm_adapt.engine.experiment import Experiment
from wsdm_adapt.engine.overrides import NodeOverrides
from wsdm_adapt.engine.plugins import plugin_for
from wsdm_adapt.engine.policy import PolicyRunner
from wsdm_adapt.engine.snapshot import Snapshot
from wsdm_adapt.history import History
from wsdm_adapt.model import Model
from wsdm_adapt.native import new_lock
from wsdm_adapt.recommend import Recommender, built_in
from wsdm_adapt.store import Database, editorial_edits, overrides, settings
from wsdm_adapt.store.editorial_edits import EditorialEdit
from wsdm_adapt.store.views import MICROSECONDS
from wsdm_adapt.text.attribute_table import ValuesByName
from wsdm_adapt.text.attributes import AttributeValue

# A policy may go by the time, so no page-level block is kept for longer than this.
_RENEWAL_SECONDS = 3600


class StoreState(NamedTuple):
    """How far the store had come at one moment: as an archive counts it, and by every name."""

    revision: StoreRevision
    revisions: dict[str, int]

    @classmethod
    def read(cls, db: Database) -> "StoreState":
        with db.reading():
            revisions = settings.revisions(db)
            return cls(StoreRevision.read(db, revisions), revisions)


class _Inputs(NamedTuple):
    """While these stay the same, so does the snapshot, and it keeps its page-level blocks."""

    model: Model
    history: History
    weights: str | None
    goals: object
    policy_revision: int
    plugin_version: object


class Publisher:
    """Holds the snapshot in use.

    `set_withdrawn`, `set_sitemap` and `read_overrides` may be called from any thread. They need
    only the snapshot in use, so a page leaves even while no new snapshot can be made.
    """

    def __init__(
        self, config: Config, policy: PolicyRunner, experiment: Experiment | None = None
    ) -> None:
        # None until there is a sitemap.
        self.snapshot: Snapshot | None = None
        # The store's, unless a caller that has no store sets them.
        self.weights: str | None = None
        self.plugin = plugin_for(config)
        self._config = config
        self._policy = policy
        self._experiment = experiment
        self._withdrawn_ids: Collection[str] = ()
        self._newest_sitemap: Model | None = None
        self._overrides = NodeOverrides()
        self._overrides_read_at = "", 0
        self._edits: Sequence[EditorialEdit] = ()
        self._edits_read_at = "", 0
        # A model, the owner's titles, and the model that has those.
        self._retitled: tuple[Model, Mapping[int, AttributeValue], Model] | None = None
        # When a page next expires, or blocks that depend on the time are otherwise due.
        self._renew_at = math.inf
        self._weights_read_at: object = None
        self._recent: RecentSessions | None = None
        self._inputs: _Inputs | None = None
        # Held while the snapshot is replaced.
        self._lock = new_lock()

    @property
    def archive(self) -> Archive | None:
        return self._recent.archive if self._recent else None

    def set_withdrawn(self, node_ids: Collection[str]) -> None:
        """Stop offering exactly these pages."""
        with self._lock:
            self._withdrawn_ids = node_ids
            self.snapshot = self.snapshot and self._up_to_date(self.snapshot)

    def set_sitemap(self, sitemap: Model) -> None:
        """Stop offering the pages that this sitemap lacks, though the archive may be older."""
        with self._lock:
            self._newest_sitemap = sitemap
            self.snapshot = self.snapshot and self._up_to_date(self.snapshot)

    def read_overrides(self, db: Database, state: StoreState) -> None:
        """Lay the store's overrides, pins and exclusions over the snapshot.

        A title shows from the next `publish`.
        """
        self._read_edits(db, state)
        store, revision = state.revision.store, state.revisions.get(overrides.OVERRIDES, 0)
        known_store, known = self._overrides_read_at
        if (store, revision) == (known_store, known):
            return
        is_continued = store == known_store and revision > known
        rows = overrides.read(db, known if is_continued else 0)
        with self._lock:
            earlier = self._overrides if is_continued else NodeOverrides(self._overrides.sitemap)
            self._overrides, self._overrides_read_at = earlier.with_rows(rows), (store, revision)
            self.snapshot = self.snapshot and self._up_to_date(self.snapshot)

    def catch_up(self, db: Database, archive: Archive, state: StoreState, now: float) -> None:
        """Read what the store holds beyond this archive."""
        revision, revisions = state
        if (stamp := (revision.store, revisions.get(training.WEIGHTS))) != self._weights_read_at:
            self.weights, self._weights_read_at = settings.get(db, training.WEIGHTS), stamp
        self._sessions_after(archive).catch_up(db, revision)
        if self.plugin:
            self.plugin.sync(db, archive, revisions, now)

    def publish(
        self, db: Database | None, archive: Archive, revisions: Mapping[str, int] | None = None
    ) -> Snapshot:
        """Bring the policy up to date, and return the snapshot that is now in use."""
        self._policy.state.sync(db, self._update(archive), revisions)
        # The policy needed a snapshot to run on, and may have changed the model.
        return self._update(archive)

    def after_fork(self) -> None:
        """Replace the lock, which a thread of the parent may have held."""
        self._lock = new_lock()

    def _read_edits(self, db: Database, state: StoreState) -> None:
        stamp = state.revision.store, state.revisions.get(editorial_edits.EDITORIAL_EDITS, 0)
        if stamp != self._edits_read_at:
            edits = editorial_edits.read(db)
            with self._lock:
                self._edits, self._edits_read_at = edits, stamp
                self.snapshot = self.snapshot and self._up_to_date(self.snapshot)

    def _update(self, archive: Archive) -> Snapshot:
        with self._lock:
            values = self._overrides_for(archive)
        inputs = _Inputs(
            model=self._titled(self._policy.adapt(archive.model), values),
            history=self._sessions_after(archive).history,
            weights=self.weights,
            goals=self.plugin.state if self.plugin else None,
            policy_revision=self._policy.revision,
            plugin_version=self.plugin.version if self.plugin else None,
        )
        if self.snapshot is None or inputs != self._inputs or self._clock() >= self._renew_at:
            snapshot = self._assemble(archive, inputs, values)
            if self._experiment and self.snapshot is None:
                self._experiment.activate(snapshot)
            with self._lock:
                self.snapshot, self._inputs = self._up_to_date(snapshot), inputs
        return self.snapshot

    def _sessions_after(self, archive: Archive) -> RecentSessions:
        if self._recent is None or self._recent.archive is not archive:
            self._recent = RecentSessions(archive, self._recent)
        return self._recent

    def _withdrawn(self, in_use: Model) -> frozenset[int]:
        ids, newest = [*self._withdrawn_ids], self._newest_sitemap
        if newest and in_use is not newest:
            ids += set(in_use.node_ids).difference(newest.node_ids)
        return frozenset(node for node in map(in_use.node, ids) if node is not None)

    def _up_to_date(self, snapshot: Snapshot) -> Snapshot:
        """Return the snapshot under the latest withdrawals and overrides. Hold the lock."""
        withdrawn = self._withdrawn(snapshot.archive.sitemap)
        values = self._overrides_for(snapshot.archive)
        is_same = withdrawn == snapshot.withdrawn and self._edits == snapshot.offerable.edits
        if is_same and values is snapshot.attributes.overrides:
            return snapshot
        traits = snapshot.offerable.traits
        return snapshot.with_offerable(self._offerable(traits, snapshot.archive, values))

    def _overrides_for(self, archive: Archive) -> ValuesByName:
        """Return the overrides by this archive's nodes. Hold the lock."""
        self._overrides = self._overrides.for_sitemap(archive.sitemap)
        return self._overrides.values

    def _offerable(self, traits: PageTraits, archive: Archive, values: ValuesByName) -> Offerable:
        """Return what may be offered from now on, worked out afresh."""
        attributes, now = (
            archive.corpus.attributes.overlaid(traits.model.size, values),
            self._clock(),
        )
        offerable = Offerable(
            traits, attributes, self._withdrawn(archive.sitemap), now, self._edits
        )
        self._renew_at = min(offerable.valid_until, now + _RENEWAL_SECONDS)
        return offerable

    def _titled(self, model: Model, values: ValuesByName) -> Model:
        """Return the model with the owner's titles: the same object while neither changes."""
        if not (titles := values.get("title")):
            return model
        if self._retitled is None or self._retitled[:2] != (model, titles):
            titled = model.with_titles({node: str(title) for node, title in titles.items()})
            self._retitled = model, titles, titled
        return self._retitled[2]

    def _clock(self) -> float:
        return self._policy.state.now() / MICROSECONDS

    def _assemble(self, archive: Archive, inputs: _Inputs, values: ValuesByName) -> Snapshot:
        """Return a new snapshot, which shares with the last whatever has not changed."""
        last, model = self.snapshot, inputs.model
        if last and last.archive is archive and self._keeps_page_blocks(inputs):
            return replace(last, history=inputs.history)
        if last is None or last.model is not model:
            traits = PageTraits(self._config, model, archive.corpus)
            offerable = self._offerable(traits, archive, values)
        elif self._clock() >= self._renew_at:
            offerable = self._offerable(last.offerable.traits, archive, values)
        else:
            offerable = last.offerable
        is_same = last and last.offerable is offerable
        return Snapshot(
            model=model,
            history=inputs.history,
            corpus=archive.corpus,
            recommenders=self._recommenders(archive, inputs),
            archive=archive,
            clock=self._clock,
            weights=inputs.weights,
            goals=inputs.goals,
            is_adapted=self._policy.adapt(archive.model) is not archive.model,
            offerable=offerable,
            editorial=last.editorial if last and is_same else Editorial(offerable),
        )

    def _keeps_page_blocks(self, inputs: _Inputs) -> bool:
        """Return whether only the latest sessions are new, and no page-level block reads them."""
        if self._policy.reads_live_data or self.plugin or self._experiment or not self._inputs:
            return False
        is_same = inputs._replace(history=self._inputs.history) == self._inputs
        return is_same and self._clock() < self._renew_at

    def _recommenders(self, archive: Archive, inputs: _Inputs) -> Mapping[str, Recommender]:
        last, was = self.snapshot, self._inputs
        basis = inputs.weights, inputs.plugin_version
        if last and was and last.archive is archive and (was.weights, was.plugin_version) == basis:
            return last.recommenders
        found = dict(built_in(archive.tables, archive.model, archive.corpus, inputs.weights))
        return found | dict(self.plugin.recommenders(archive)) if self.plugin else found
