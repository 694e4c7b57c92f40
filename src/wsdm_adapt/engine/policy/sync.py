"""Keeps a worker's policy in step with its files and with the store.

The store says which version is active. A worker proposes another only when it starts and when its
own files change, so workers that disagree during a deployment do not take turns. A version that
was edited in the console stays until the files differ from what it replaced.
"""

from collections import deque
from collections.abc import Callable, Mapping
from typing import NamedTuple

from wsdm_adapt.asl import Facts, Interpreter, PolicyError, Run
from wsdm_adapt.asl.run import SiteData
from wsdm_adapt.config import Config
from wsdm_adapt.engine.notices import log
from wsdm_adapt.engine.policy.active import ActivePolicy
from wsdm_adapt.engine.policy.facts import FactReader
from wsdm_adapt.engine.policy.reports import PolicyLog
from wsdm_adapt.engine.policy.sources import Definition, file_states, stands_for
from wsdm_adapt.engine.policy.tasks import Activation, Task
from wsdm_adapt.engine.policy.triggers import TriggerScheduler
from wsdm_adapt.errors import StoreError
from wsdm_adapt.store import Database, open_store, policy_journal, policy_state, settings
from wsdm_adapt.store.policy_state import PolicyVersion
from wsdm_adapt.store.views import MICROSECONDS

# The store's revisions that concern a policy.
POLICY_REVISIONS = (
    policy_state.VERSIONS,
    policy_state.FACTS,
    policy_journal.CHANGES,
    policy_journal.VETOES,
)

_START_WAIT_SECONDS = 0.2
_MOST_WAITING_ALERTS = 100_000


class _Compiled(NamedTuple):
    """A definition as the store keeps it, and its interpreter."""

    definition: str
    interpreter: Interpreter


class PolicySync:
    """Holds the active policy. Its methods are for one thread at a time."""

    def __init__(self, config: Config, serving: bool, clock: Callable[[], float]) -> None:
        self.active: ActivePolicy | None = None
        self.revision = 0
        # It grows whenever a task that has been handed out becomes pointless.
        self.generation = 0
        self.reader = FactReader()
        self.triggers = TriggerScheduler(config.sessions.idle_seconds)
        self.reports = PolicyLog()
        # Requests leave their alerts here, since logging may block.
        self.alerts: deque[str] = deque(maxlen=_MOST_WAITING_ALERTS)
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
        self._renamed: Mapping[str, str] = {}
        # Why the files, as they are now, could not be activated though they compile.
        self.rejection: PolicyError | None = None
        try:
            self._read_files()
        except PolicyError as error:
            if not (serving and _has_a_version(config)):
                raise
            _log_rejection(error)

    def forget_store(self) -> None:
        """Start afresh, because another store has taken the last one's place."""
        self._abandon_tasks()
        self.reader.forget_store()
        self._revisions = self._file_states = None
        if self.active:
            # Even if the file is broken just now, the new store gets a policy.
            self._proposed = _Compiled(self.active.version.definition, self.active.interpreter)

    def after_fork(self) -> None:
        """Leave to the parent what its requests and tasks have begun."""
        self.alerts.clear()
        self.reports.take_errors()
        self.reader.after_fork()
        self.triggers.after_fork()

    def log_alerts(self) -> None:
        """Log the alerts that requests have raised."""
        self.reports.alerts([self.alerts.popleft() for _ in range(len(self.alerts))])

    def sync(
        self, db: Database | None, snapshot: SiteData, revisions: Mapping[str, int] | None = None
    ) -> None:
        """Follow the files and the store. `revisions` are the store's, if the caller has them."""
        self.log_alerts()
        if self.rejection and self._fingerprint != snapshot.model.fingerprint:
            # The node that the initialization missed may be there now.
            self._file_states = None
        if (
            self._fingerprint != snapshot.model.fingerprint
            and snapshot.model.renamed != self._renamed
        ):
            # A page has moved, and only a whole reading gives it its old facts.
            self._renamed, self._revisions = snapshot.model.renamed, None
        self._fingerprint = snapshot.model.fingerprint
        try:
            self._read_files()
        except PolicyError as error:
            self._tolerate(error)
        if self._serving:
            self.reader.note_unsaved_edits(self._revisions or {})
        if db and self._serving:
            if self._is_behind(settings.revisions(db) if revisions is None else revisions):
                self._follow(db)
        elif db:
            self._observe(db, snapshot)
        elif self._proposed and not self.active:
            self._activate_in_memory(self._proposed, Facts(), snapshot)

    @property
    def has_proposal(self) -> bool:
        """Return whether the files hold a policy that may need activating."""
        return self._proposed is not None

    def has_tasks(self) -> bool:
        """Return whether `next_task` may have one, without asking the store."""
        return self._proposed is not None or self.triggers.is_due(self.now())

    def next_task(self, db: Database, snapshot: SiteData) -> Task | None:
        """Return an activation if the files call for one, or else the next task that is due."""
        # A policy that was activated only in memory has the number 0.
        active = self.active if self.active and self.active.version.number else None
        proposed = self._proposed
        if active and proposed and stands_for(active.version.definition, proposed.definition):
            self._proposed = None
        if self._proposed:
            number = policy_state.active_number(db) + 1
            version = PolicyVersion(number, self._proposed.definition, self.now())
            facts = active.facts if active else self.reader.read_all(db, settings.revisions(db))
            run = self._new_run(snapshot, facts.without_monitors())
            return Activation(self._proposed.interpreter, run, version)
        if active is None:
            return None
        return self.triggers.next_task(
            db, active, lambda: self._new_run(snapshot, active.facts), self.now()
        )

    def reject_proposal(self, error: PolicyError) -> None:
        """Give up the files' policy, whose activation failed. Raises if there is no other."""
        self._proposed, self.rejection = None, error
        self._tolerate(error)

    def now(self) -> int:
        """Return the time as the store counts it."""
        return int(self._clock() * MICROSECONDS)

    def _tolerate(self, error: PolicyError) -> None:
        if not (self._serving and self.active):
            raise error
        _log_rejection(error)

    def _abandon_tasks(self) -> None:
        self.generation += 1
        self.triggers.restart()

    def _read_files(self) -> None:
        if (states := file_states(self._config)) != self._file_states:
            self._file_states, self.rejection = states, None
            definition = Definition.read(self._config).to_json()
            self._proposed = self._compile(definition)
            self._abandon_tasks()

    def _compile(self, definition: str) -> _Compiled:
        if self._last_compiled is None or self._last_compiled.definition != definition:
            interpreter = Definition.from_json(definition).compile(self._config)
            self._last_compiled = _Compiled(definition, interpreter)
        return self._last_compiled

    def _is_behind(self, revisions: Mapping[str, int]) -> bool:
        known = self._revisions
        return known is None or any(known.get(n) != revisions.get(n) for n in POLICY_REVISIONS)

    def _follow(self, db: Database) -> None:
        """Read the facts that have changed, or all of them if the version has."""
        with db.reading():
            revisions = settings.revisions(db)
            known, active = self._revisions, self.active
            is_same_version = known is not None and (
                known.get(policy_state.VERSIONS) == revisions.get(policy_state.VERSIONS)
            )
            if active and is_same_version and not self.reader.is_too_far_behind(revisions):
                self.revision += self.reader.follow(
                    db, revisions, active.facts, active.version.number
                )
            elif version := policy_state.active_version(db):
                self._adopt(db, version, revisions)
            elif active:
                # The store is a new one, and has yet to be given the policy.
                unnumbered = PolicyVersion(0, active.version.definition, 0)
                self._install(unnumbered, active.interpreter, active.facts)
        self._revisions = revisions

    def _adopt(self, db: Database, version: PolicyVersion, revisions: dict[str, int]) -> None:
        try:
            interpreter = self._compile(version.definition).interpreter
        except PolicyError as error:
            # Another release of this package may have stored it.
            if not (self._proposed or self.active):
                raise
            _log_rejection(error)
            return
        self._abandon_tasks()
        self._install(version, interpreter, self.reader.read_all(db, revisions, version.number))

    def _observe(self, db: Database, snapshot: SiteData) -> None:
        """See the live site as it is if it runs this very policy, or else as it would be."""
        compiled = self._proposed
        assert compiled
        with db.reading():
            revisions = settings.revisions(db)
            seen = self.active if revisions == self._revisions else None
            if seen and stands_for(seen.version.definition, compiled.definition):
                return
            self.reader.journal.unsaved = []
            version, facts = policy_state.active_version(db), self.reader.read_all(db, revisions)
        if version and stands_for(version.definition, compiled.definition):
            self._install(version, self._compile(version.definition).interpreter, facts)
        else:
            self._activate_in_memory(compiled, facts.without_monitors(), snapshot)
        self._revisions = revisions

    def _activate_in_memory(self, compiled: _Compiled, facts: Facts, snapshot: SiteData) -> None:
        """Activate for a command or `Engine`, or for a worker that has no store yet."""
        interpreter, run = compiled.interpreter, self._new_run(snapshot, facts)
        interpreter.activate(run)
        for trigger in interpreter.triggers:
            if trigger.condition and not self._serving:
                interpreter.attempt(run, trigger.run_now, {}, trigger.at)
        self.reports.errors(run.errors)
        effects = interpreter.effects(run)
        facts.apply(effects.updates)
        if not self._serving:
            self.reader.journal.unsaved = effects.edits
        self._install(PolicyVersion(0, compiled.definition, 0), interpreter, facts)

    def _install(self, version: PolicyVersion, interpreter: Interpreter, facts: Facts) -> None:
        self.active = ActivePolicy(version, interpreter, facts, self._config.policy.request_steps)
        self.reports.version = version.number
        self.revision += 1

    def _new_run(self, snapshot: SiteData, facts: Facts) -> Run:
        return Run(snapshot, facts, self._config.policy.trigger_steps, self.reader.journal.latest())


def _has_a_version(config: Config) -> bool:
    try:
        with open_store(config, create=False, wait_seconds=_START_WAIT_SECONDS) as db:
            return policy_state.active_number(db) > 0
    except StoreError:
        return False


def _log_rejection(error: PolicyError) -> None:
    log.warning("The last good policy stays active. %s", error)
