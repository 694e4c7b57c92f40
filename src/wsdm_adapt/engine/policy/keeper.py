"""Keeps a worker's policy in step with its files and with the store.

The store says which version is active. A worker proposes another only when it starts and when its
own files change, so workers that disagree during a deployment do not take turns. A version that
was edited in the console stays until the files differ from what it replaced.
"""

import time
from collections.abc import Callable
from typing import NamedTuple

from wsdm_adapt.asl import Facts, Interpreter, PolicyError, Run
from wsdm_adapt.asl.run import SiteData
from wsdm_adapt.config import Config
from wsdm_adapt.engine.notices import log
from wsdm_adapt.engine.policy.active import ActivePolicy
from wsdm_adapt.engine.policy.agenda import Agenda
from wsdm_adapt.engine.policy.ledger import Ledger
from wsdm_adapt.engine.policy.reports import Reports
from wsdm_adapt.engine.policy.sources import Definition, file_states, stands_for
from wsdm_adapt.engine.policy.tasks import Activation, Task
from wsdm_adapt.errors import StoreError
from wsdm_adapt.store import Database, open_store, policy_journal, policy_state, settings
from wsdm_adapt.store.policy_state import Version
from wsdm_adapt.store.views import MICROSECONDS

_START_WAIT_SECONDS = 0.2
# A backlog is worked off over several rounds, between which the snapshot is refreshed.
_WORK_SECONDS = 1
_FOLLOWED = policy_state.VERSIONS, policy_state.FACTS, policy_journal.CHANGES, policy_journal.VETOES


class _Compiled(NamedTuple):
    definition: str
    interpreter: Interpreter


class Keeper:
    def __init__(self, config: Config, serving: bool, clock: Callable[[], float]) -> None:
        self.active: ActivePolicy | None = None
        self.revision = 0
        self.ledger = Ledger(config.site.renamed)
        self.agenda = Agenda(config.sessions.idle_seconds)
        self.reports = Reports()
        self._config = config
        self._serving = serving
        self._clock = clock
        # What the policy's files were like when last read; None to have them read again.
        self._file_states: list[object] | None = None
        # What the files hold, for as long as it is neither active nor rejected.
        self._proposed: _Compiled | None = None
        self._last_compiled: _Compiled | None = None
        # The store's revisions when last read; None if it has not been.
        self._revisions: dict[str, int] | None = None
        self._fingerprint = ""
        self._was_rejected = False
        try:
            self._read_files()
        except PolicyError as error:
            if not (serving and _has_a_version(config)):
                raise
            _log_rejection(error)

    def forget_store(self) -> None:
        self.agenda.abandon()
        self.ledger.journal.forget_store()
        self._revisions = self._file_states = None
        if self.active:
            # Even if the file is broken just now, the new store gets a policy.
            self._proposed = _Compiled(self.active.version.definition, self.active.interpreter)

    def sync(self, db: Database | None, snapshot: SiteData) -> None:
        if self._serving:
            self.ledger.collect()
            self.reports.alerts(self.ledger.take_alerts())
        if self._was_rejected and self._fingerprint != snapshot.model.fingerprint:
            # The node that the initialization missed may be there now.
            self._file_states = None
        self._fingerprint = snapshot.model.fingerprint
        try:
            self._read_files()
            if db and self._serving:
                self._serve(db, snapshot)
            elif db:
                self._observe(db, snapshot)
            elif self._proposed and not self.active:
                self._activate_in_memory(self._proposed, Facts(), snapshot)
        except PolicyError as error:
            if not (self._serving and self.active):
                raise
            _log_rejection(error)

    def _read_files(self) -> None:
        if (states := file_states(self._config)) != self._file_states:
            self._file_states, self._was_rejected = states, False
            definition = Definition.read(self._config).to_json()
            self._proposed = self._compile(definition)
            self.agenda.abandon()

    def _compile(self, definition: str) -> _Compiled:
        if self._last_compiled is None or self._last_compiled.definition != definition:
            interpreter = Definition.from_json(definition).compile(self._config)
            self._last_compiled = _Compiled(definition, interpreter)
        return self._last_compiled

    def _serve(self, db: Database, snapshot: SiteData) -> None:
        """Stores, reads, and then works off the tasks that are due."""
        is_first = self._revisions is None
        self.ledger.flush(db, self._now(), self.active.version.number if self.active else 0)
        if is_first or self._is_behind(settings.revisions(db)):
            self._follow(db)
        deadline = time.monotonic() + _WORK_SECONDS
        try:
            while self.agenda.is_busy or self._begin_next(db, snapshot):
                if not self._finish(db) or time.monotonic() > deadline:
                    break
        except StoreError:
            self.agenda.abandon()
            raise
        if is_first and self.agenda.is_unfinished:
            # The server may fork next, and neither a thread nor a lease would survive that.
            self.agenda.abandon()

    def _begin_next(self, db: Database, snapshot: SiteData) -> bool:
        """Begins an activation if the files call for one, or else the agenda's next task."""
        # A policy that was activated only in memory has the number 0.
        active = self.active if self.active and self.active.version.number else None
        proposed = self._proposed
        if active and proposed and stands_for(active.version.definition, proposed.definition):
            self._proposed = None
        task: Task | None
        if self._proposed:
            number = policy_state.active_number(db) + 1
            version = Version(number, self._proposed.definition, self._now())
            facts = active.facts if active else self.ledger.read_all(db, settings.revisions(db))
            run = self._new_run(snapshot, facts.without_monitors())
            task = Activation(self._proposed.interpreter, run, version)
        elif active:
            task = self.agenda.next_task(
                db, active, lambda: self._new_run(snapshot, active.facts), self._now()
            )
        else:
            return False
        if task:
            self.agenda.begin(task)
        return task is not None

    def _finish(self, db: Database) -> bool:
        """Stores what the current task did. False if it is still running, or was forestalled."""
        try:
            done = self.agenda.finished(wait=self.active is None)
        except PolicyError:
            self._proposed, self._was_rejected = None, True
            raise
        if done is None:
            return False
        task, worked_out = done
        self.reports.errors(task.run.errors)
        if (effects := task.to_store(db, worked_out)) is None:
            return True
        is_stored = self.ledger.save(db, effects, self._now(), lambda: task.claim(db))
        self._follow(db)
        if is_stored:
            self.reports.alerts(effects.alerts)
        else:
            self.agenda.end_tick()
        return is_stored

    def _is_behind(self, revisions: dict[str, int]) -> bool:
        known = self._revisions or {}
        return any(known.get(name) != revisions.get(name) for name in _FOLLOWED)

    def _follow(self, db: Database) -> None:
        """Reads the facts that have changed, or all of them if the version has."""
        with db.reading():
            revisions = settings.revisions(db)
            known, active = self._revisions, self.active
            is_same_version = known is not None and (
                known.get(policy_state.VERSIONS) == revisions.get(policy_state.VERSIONS)
            )
            if active and is_same_version and not self.ledger.is_too_far_behind(revisions):
                self.revision += self.ledger.follow(db, revisions, active.facts)
            elif version := policy_state.active_version(db):
                self._adopt(db, version, revisions)
            elif active:
                # The store is a new one, and has yet to be given the policy.
                unnumbered = Version(0, active.version.definition, 0)
                self._install(unnumbered, active.interpreter, active.facts)
        self._revisions = revisions

    def _adopt(self, db: Database, version: Version, revisions: dict[str, int]) -> None:
        try:
            interpreter = self._compile(version.definition).interpreter
        except PolicyError as error:
            # Another release of this package may have stored it.
            if not (self._proposed or self.active):
                raise
            _log_rejection(error)
            return
        self.agenda.abandon()
        if self.active and self.active.version.number not in (0, version.number):
            self.ledger.drop_monitors()
        self._install(version, interpreter, self.ledger.read_all(db, revisions))

    def _observe(self, db: Database, snapshot: SiteData) -> None:
        """Sees the live site as it is if it runs this very policy, or else as it would be."""
        compiled = self._proposed
        assert compiled
        with db.reading():
            revisions = settings.revisions(db)
            seen = self.active if revisions == self._revisions else None
            if seen and stands_for(seen.version.definition, compiled.definition):
                return
            self.ledger.journal.unsaved = []
            version, facts = policy_state.active_version(db), self.ledger.read_all(db, revisions)
        if version and stands_for(version.definition, compiled.definition):
            self._install(version, self._compile(version.definition).interpreter, facts)
        else:
            self._activate_in_memory(compiled, facts.without_monitors(), snapshot)
        self._revisions = revisions

    def _activate_in_memory(self, compiled: _Compiled, facts: Facts, snapshot: SiteData) -> None:
        """For commands and `Engine`, and for a worker that has no store yet."""
        interpreter, run = compiled.interpreter, self._new_run(snapshot, facts)
        interpreter.activate(run)
        for trigger in interpreter.triggers:
            if trigger.condition and not self._serving:
                interpreter.attempt(run, trigger.rehearse, {}, trigger.at)
        self.reports.errors(run.errors)
        effects = interpreter.effects(run)
        facts.apply(effects.updates)
        if not self._serving:
            self.ledger.journal.unsaved = effects.edits
        self._install(Version(0, compiled.definition, 0), interpreter, facts)

    def _install(self, version: Version, interpreter: Interpreter, facts: Facts) -> None:
        self.active = ActivePolicy(version, interpreter, facts, self._config.policy.request_steps)
        self.revision += 1

    def _new_run(self, snapshot: SiteData, facts: Facts) -> Run:
        return Run(snapshot, facts, self._config.policy.trigger_steps, self.ledger.journal.latest())

    def _now(self) -> int:
        return int(self._clock() * MICROSECONDS)


def _has_a_version(config: Config) -> bool:
    try:
        with open_store(config, create=False, wait_seconds=_START_WAIT_SECONDS) as db:
            return policy_state.active_number(db) > 0
    except StoreError:
        return False


def _log_rejection(error: PolicyError) -> None:
    log.warning("The last good policy stays active. %s", error)
