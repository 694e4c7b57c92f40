"""Keeps the snapshot up to date with the sitemap, the store and the policy."""

import secrets
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from wsdm_adapt.config import Config
from wsdm_adapt.engine.archive import training
from wsdm_adapt.engine.archive.archive import Archive, Marks
from wsdm_adapt.engine.archive.archivist import Archivist
from wsdm_adapt.engine.archive.recent import RecentSessions
from wsdm_adapt.engine.archive.sitemap import last_served_model, read_stored_copy
from wsdm_adapt.engine.background.learning import Learner
from wsdm_adapt.engine.background.retention import Retention
from wsdm_adapt.engine.background.routine import StoreLink
from wsdm_adapt.engine.experiment import Experiment
from wsdm_adapt.engine.goal import goals
from wsdm_adapt.engine.notices import Notices, log
from wsdm_adapt.engine.policy import PolicyRunner
from wsdm_adapt.engine.snapshot import Snapshot
from wsdm_adapt.errors import AdaptError
from wsdm_adapt.ingest.sitemap import SitemapSource
from wsdm_adapt.model import Model
from wsdm_adapt.store import Database, documents, nodes, settings, switch

# Opening may wait twice, for our lock and for SQLite's, and a host's start waits 2 s at most.
_START_WAIT_SECONDS = 0.9

# Work for each round, of a feature that this site has turned on.
Chore = Callable[[Database, Snapshot], None]


class Follower:
    """Without `serving` it only reads, and the policy is activated in memory."""

    def __init__(
        self,
        config: Config,
        notices: Notices,
        clock: Callable[[], float],
        *,
        serving: bool,
        fetch_from_app: Callable[[str], bytes] | None = None,
        unsaved_withdrawals: Mapping[str, bool] | None = None,
        chores: Sequence[Chore] = (),
        experiment: Experiment | None = None,
    ) -> None:
        config = goals.settled(config)
        self.snapshot: Snapshot | None = None
        self.is_off = False
        self.secrets = [secret.encode() for secret in config.sessions.secret]
        self.policy = PolicyRunner(config, serving=serving, clock=clock)
        self.learner = Learner(clock)
        self._store = StoreLink(config, notices, serving=serving)
        self._archivist = Archivist(config, notices, serving=serving)
        days = config.store.retention_days
        self._retention = Retention(days) if days and serving else None
        self._goals = goals.GoalFollower(config) if config.goal.enabled else None
        self._chores = chores
        self._experiment = experiment
        self._config = config
        self._notices = notices
        self._clock = clock
        self._serving = serving
        self._fetch_from_app = fetch_from_app or partial(read_stored_copy, config)
        self._unsaved_documents: dict[str, bytes] = {}
        self._unsaved_withdrawals = {} if unsaved_withdrawals is None else unsaved_withdrawals
        self._source = SitemapSource(config, self._fetch_and_keep)
        self._sitemap: Model | None = None
        self._recent: RecentSessions | None = None
        self._store_id = ""
        self._revisions: dict[str, int] | None = None
        self._withdrawn_ids: set[str] = set()
        self._weights: str | None = None
        self._published_from: tuple[object, ...] = ()

    def read(self) -> Snapshot:
        """A snapshot for a program, which would rather wait, or fail, than go without."""
        self._sitemap = self._source.poll() or self._sitemap
        try:
            self._store.use(partial(self._follow_store, hurry=True))
        finally:
            self._store.close()
        assert self.snapshot is not None
        return self.snapshot

    def start_serving(self) -> None:
        """The first snapshot for a host, which must start whatever is missing."""
        if self._source.is_local:
            self._poll_sitemap()
        follow = partial(self._follow_store, hurry=True)
        try:
            if not self._store.attempt(follow, True, _START_WAIT_SECONDS):
                self._follow_without_store()
        finally:
            # A connection must not cross a fork.
            self._store.close()

    def refresh(self, hurry: bool) -> None:
        self._poll_sitemap()
        if not self._store.attempt(partial(self._follow_store, hurry=hurry), hurry):
            self._follow_without_store()

    def finish(self) -> None:
        """Stores what the policy has done since the last refresh."""
        if snapshot := self.snapshot:
            self._store.attempt(lambda db: self.policy.sync(db, snapshot), hurry=True)
            if self._chores:
                self._store.attempt(partial(self._do_chores, snapshot), hurry=True)
        self.policy.close()
        self._store.close()

    def leave_to_parent(self) -> None:
        self._store.leave_to_parent()
        self._archivist.forget_child()

    def _fetch_and_keep(self, url: str) -> bytes:
        body = self._fetch_from_app(url)
        if self._serving:
            self._unsaved_documents[url] = body
        return body

    def _poll_sitemap(self) -> None:
        try:
            if model := self._source.poll():
                self._sitemap = model
                self._notices.solved("the sitemap")
        except AdaptError as error:
            self._unsaved_documents.clear()
            meanwhile = "The last good one stays." if self._sitemap else "No page gets a block."
            self._notices.problem("the sitemap", f"{error} {meanwhile}")

    def _follow_store(self, db: Database, hurry: bool) -> None:
        with db.reading():
            revisions = settings.revisions(db)
            marks = Marks.read(db, revisions)
        if marks.store != self._store_id:
            self._meet_store(db, marks.store)
        self._read_settings(db, revisions)
        if self._unsaved_documents:
            documents.save(db, self._unsaved_documents)
            self._unsaved_documents.clear()
        if (sitemap := self._sitemap) is None:
            return
        now = self._clock()
        if self._recent is None:
            archive = self._archivist.first(db, sitemap, marks, now)
        else:
            archive = self._archivist.update(db, sitemap, marks, now, self._recent.archive, hurry)
        is_new = self._recent is None or archive is not self._recent.archive
        recent = self._adopt(archive)
        recent.catch_up(db, marks, hurry or is_new)
        if self._goals:
            self._goals.sync(db, archive, revisions, now)
        self.policy.sync(db, self._publish(sitemap, recent))
        self._do_chores(self._publish(sitemap, recent), db)
        self.learner.sync(db, sitemap)
        if self._retention:
            self._retention.step(db, now)

    def _do_chores(self, snapshot: Snapshot, db: Database) -> None:
        for chore in self._chores:
            chore(db, snapshot)

    def _follow_without_store(self) -> None:
        if (sitemap := self._sitemap) is None:
            return
        recent = self._recent
        if recent is None or not (recent.archive.marks.store or recent.archive.sitemap is sitemap):
            recent = self._adopt(Archive.blank(sitemap))
        self.policy.sync(None, self._publish(sitemap, recent))
        self._publish(sitemap, recent)

    def _meet_store(self, db: Database, store_id: str) -> None:
        if self._serving and not self._config.sessions.secret:
            # Handing the old secret to a replacement store keeps visitors' cookies valid.
            proposal = self.secrets[-1].decode() if self.secrets else secrets.token_urlsafe(32)
            self.secrets = [settings.put_once(db, settings.SECRET, proposal).encode()]
        if self._serving and self.is_off and settings.get(db, switch.SWITCH) is None:
            switch.set_off(db, True)
        for warning in db.warnings() if self._serving else ():
            log.warning("%s", warning)
        if self._sitemap is None:
            self._sitemap = last_served_model(self._config, db)
        if self._store_id:
            self.policy.forget_store()
            self.learner = Learner(self._clock)
        self._store_id, self._revisions = store_id, None

    def _read_settings(self, db: Database, revisions: dict[str, int]) -> None:
        known = self._revisions
        if known is None or known.get(nodes.WITHDRAWALS) != revisions.get(nodes.WITHDRAWALS):
            self._withdrawn_ids = nodes.withdrawn_ids(db)
        if known is None or known.get(training.WEIGHTS) != revisions.get(training.WEIGHTS):
            self._weights = settings.get(db, training.WEIGHTS)
        if known is None or known.get(switch.SWITCH) != revisions.get(switch.SWITCH):
            self.is_off = switch.is_off(db)
        self._revisions = revisions

    def _adopt(self, archive: Archive) -> RecentSessions:
        if self._recent is None or self._recent.archive is not archive:
            self._recent = RecentSessions(archive, self._recent)
        return self._recent

    def _publish(self, sitemap: Model, recent: RecentSessions) -> Snapshot:
        model = self.policy.adapt(recent.archive.model)
        withdrawn = self._withdrawn(sitemap, recent.archive.sitemap)
        for_goal = self._goals.state if self._goals else None
        parts = recent.archive, model, recent.history, withdrawn, self._weights, for_goal
        if self.snapshot is None or self._published_from != (*parts, self.policy.revision):
            self._published_from = (*parts, self.policy.revision)
            snapshot = Snapshot.assemble(self._config, *parts, self.snapshot)
            if self._experiment and self.snapshot is None:
                self._experiment.activate(snapshot)
            self.snapshot = snapshot
        return self.snapshot

    def _withdrawn(self, newest: Model, in_use: Model) -> frozenset[int]:
        states = dict.fromkeys(self._withdrawn_ids, True) | dict(self._unsaved_withdrawals)
        ids = [id for id, is_withdrawn in states.items() if is_withdrawn]
        if in_use is not newest:
            # Pages leave at once, though the arrays for a new sitemap may take a while.
            ids += set(in_use.node_ids).difference(newest.node_ids)
        return frozenset(node for node in map(in_use.node, ids) if node is not None)
