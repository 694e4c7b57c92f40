"""Keeps a worker's snapshot up to date with the sitemap, the store and the policy.

Whatever is missing or broken, the worker goes on with what it has: the last good sitemap, the
last snapshot, or at worst the site's bare structure.
"""

import secrets
from collections.abc import Callable, Sequence
from functools import partial

from wsdm_adapt.archive.archive import Archive
from wsdm_adapt.config import Config
from wsdm_adapt.engine.experiment import Experiment
from wsdm_adapt.engine.notices import Notices, log
from wsdm_adapt.engine.policy import PolicyRunner
from wsdm_adapt.engine.publisher import Progress, Publisher
from wsdm_adapt.engine.snapshot import Snapshot
from wsdm_adapt.store import Database, settings, switch
from wsdm_adapt.worker.archivist import Archivist
from wsdm_adapt.worker.learning import Learner
from wsdm_adapt.worker.recorder import Recorder
from wsdm_adapt.worker.retention import Retention
from wsdm_adapt.worker.sitemap_watch import SitemapWatch
from wsdm_adapt.worker.store_link import StoreLink

# Opening may wait twice, for our lock and for SQLite's, and a host's start waits 2 s at most.
_START_WAIT_SECONDS = 0.9

# Work for each round, of a feature that this site has turned on.
Chore = Callable[[Database, Snapshot], None]


class Follower:
    def __init__(
        self,
        config: Config,
        notices: Notices,
        clock: Callable[[], float],
        recorder: Recorder,
        *,
        fetch_from_app: Callable[[str], bytes] | None,
        chores: Sequence[Chore],
        experiment: Experiment | None,
    ) -> None:
        self.is_off = False
        self.secrets = [secret.encode() for secret in config.sessions.secret]
        self.policy = PolicyRunner(config, serving=True, clock=clock)
        self.publisher = Publisher(config, self.policy, experiment, recorder.withdrawals)
        self.learner = Learner(clock, recorder.count_responses)
        self._config = config
        self._clock = clock
        self._chores = chores
        self._store = StoreLink(config, notices)
        self._store_id = ""
        self._sitemap = SitemapWatch(config, notices, fetch_from_app)
        analysed = self.publisher.goals is not None
        self._archivist = Archivist(config, notices, recorder.count_responses, analysed=analysed)
        days = config.store.retention_days
        self._retention = Retention(days) if days else None

    def start_serving(self) -> None:
        """The first snapshot, which the host's start waits for."""
        if self._sitemap.is_local:
            self._sitemap.poll()
        follow = partial(self._follow_store, hurry=True)
        try:
            if not self._store.attempt(follow, hurry=True, wait_seconds=_START_WAIT_SECONDS):
                self._follow_without_store()
        finally:
            # A connection must not cross a fork.
            self._store.close()

    def refresh(self, hurry: bool) -> None:
        self._sitemap.poll()
        if not self._store.attempt(partial(self._follow_store, hurry=hurry), hurry):
            self._follow_without_store()

    def finish(self) -> None:
        """Stores what the policy and the chores have gathered since the last refresh."""
        if snapshot := self.publisher.snapshot:
            self._store.attempt(lambda db: self.policy.sync(db, snapshot), hurry=True)
            if self._chores:
                self._store.attempt(lambda db: self._do_chores(db, snapshot), hurry=True)
        self.policy.close()
        self._store.close()

    def leave_to_parent(self) -> None:
        self._store.leave_to_parent()
        self._archivist.leave_to_parent()

    def _follow_store(self, db: Database, hurry: bool) -> None:
        progress = Progress.read(db)
        if progress.marks.store != self._store_id:
            self._meet_store(db)
            self._store_id = progress.marks.store
        self.is_off = switch.is_off(db)
        self._sitemap.save_copies(db)
        if (sitemap := self._sitemap.model) is None:
            return
        now = self._clock()
        if current := self.publisher.archive:
            archive = self._archivist.update(db, sitemap, progress.marks, now, current, hurry)
        else:
            archive = self._archivist.first(db, sitemap, progress.marks, now)
        self.publisher.catch_up(db, archive, progress, now, hurry)
        self._do_chores(db, self.publisher.publish(db, archive, sitemap))
        self.learner.sync(db, sitemap, hurry)
        if self._retention:
            self._retention.step(db, now)

    def _do_chores(self, db: Database, snapshot: Snapshot) -> None:
        for chore in self._chores:
            chore(db, snapshot)

    def _follow_without_store(self) -> None:
        if (sitemap := self._sitemap.model) is None:
            return
        archive = self.publisher.archive
        # One that came from a store is worth more than a blank one, even for an older sitemap.
        if archive is None or not (archive.marks.store or archive.sitemap is sitemap):
            archive = Archive.blank(sitemap)
        self.publisher.publish(None, archive, sitemap)

    def _meet_store(self, db: Database) -> None:
        """The first store, or one that has replaced it."""
        if not self._config.sessions.secret:
            # Handing the old secret to a replacement store keeps visitors' cookies valid.
            proposal = self.secrets[-1].decode() if self.secrets else secrets.token_urlsafe(32)
            self.secrets = [settings.put_once(db, settings.SECRET, proposal).encode()]
        if self.is_off and settings.get(db, switch.SWITCH) is None:
            switch.set_off(db, True)
        for warning in db.warnings():
            log.warning("%s", warning)
        self._sitemap.begin_with_copies(db)
        if self._store_id:
            self.policy.forget_store()
            self.learner.forget_store()
