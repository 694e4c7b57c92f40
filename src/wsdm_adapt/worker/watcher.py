"""The one place where a worker notices that the store has changed.

It reads the store's revisions, and wakes the jobs that watch those which moved. The off switch,
the withdrawn pages and the owner's overrides it applies itself, so that they wait for no other job.
"""

import math
import secrets

from wsdm_adapt.config import Config
from wsdm_adapt.engine.notices import log
from wsdm_adapt.engine.publisher import Publisher, StoreState
from wsdm_adapt.store import Database, nodes, settings
from wsdm_adapt.worker.scheduler import JobContext, Scheduler
from wsdm_adapt.worker.store_link import StoreLink


class StoreWatcher:
    """Holds the store's revisions as they were last read."""

    def __init__(
        self,
        config: Config,
        store: StoreLink,
        scheduler: Scheduler,
        publisher: Publisher,
    ) -> None:
        # None until the store has been read.
        self.state: StoreState | None = None
        self.read_at = -math.inf
        self.is_off = False
        self.secrets = [secret.encode() for secret in config.sessions.secret]
        self._has_own_secret = bool(self.secrets)
        self._store = store
        self._scheduler = scheduler
        self._publisher = publisher

    def run(self, context: JobContext) -> None:
        """Read the store, with a connection of its own."""
        with self._store.connect(self) as db:
            self.read(db)

    def read(self, db: Database) -> None:
        """Read the store."""
        now, last, state = self._scheduler.clock(), self.state, StoreState.read(db)
        is_new = last is None or last.revision.store != state.revision.store
        known = last.revisions if last else {}
        changed = {name for name, _ in state.revisions.items() ^ known.items()}
        if is_new:
            self._meet_store(db)
        if is_new or settings.SWITCH in changed:
            self.is_off = settings.is_switched_off(db)
        if is_new or nodes.WITHDRAWALS in changed:
            self._publisher.set_withdrawn(nodes.withdrawn_ids(db))
        self._publisher.read_overrides(db, state)
        self.state, self.read_at = state, now
        for job in self._scheduler.jobs if is_new or changed else ():
            if is_new or changed.intersection(job.watches):
                self._scheduler.wake(job)

    def _meet_store(self, db: Database) -> None:
        """Begin with the first store, or with one that has replaced it."""
        if not self._has_own_secret:
            # Handing the old secret to a replacement store keeps visitors' cookies valid.
            proposal = self.secrets[-1].decode() if self.secrets else secrets.token_urlsafe(32)
            self.secrets = [settings.put_once(db, settings.SECRET, proposal).encode()]
        if self.is_off and settings.get(db, settings.SWITCH) is None:
            settings.set_switched_off(db, True)
        for warning in db.warnings():
            log.warning("%s", warning)
