"""What the owner does by hand beside the running policy: a snippet, or another version."""

import hashlib
import time
from collections.abc import Callable

from wsdm_adapt.asl import Effects, Facts, Interpreter, LoadError, Program, Run, evaluator_for
from wsdm_adapt.asl.site_names import check_site_names
from wsdm_adapt.config import Config
from wsdm_adapt.engine.policy.facts import FactReader, FactWriter
from wsdm_adapt.engine.policy.sources import Definition
from wsdm_adapt.engine.policy.tasks import Activation
from wsdm_adapt.engine.snapshot import Snapshot
from wsdm_adapt.errors import AdaptError
from wsdm_adapt.store import Database, policy_state, settings
from wsdm_adapt.store.policy_state import PolicyVersion
from wsdm_adapt.store.views import MICROSECONDS

_SNIPPETS = "snippets run"
_SNIPPETS_REMEMBERED = 200


class OutOfTimeError(AdaptError):
    """No policy can catch this, as it does the errors of a single firing."""


class SupersededError(AdaptError):
    """Another version came into force after the owner last looked."""


class RepeatedError(AdaptError):
    """A request to run a snippet came a second time."""


class Workbench:
    """Runs ASL on the store as it was when this was made. An error changes nothing."""

    def __init__(
        self, config: Config, db: Database, snapshot: Snapshot, clock: Callable[[], float]
    ) -> None:
        self.config = config
        self.snapshot = snapshot
        self._db = db
        self._clock = clock
        self._reader = FactReader()
        self._reader.journal.adapt(snapshot.archive.model)
        with db.reading():
            self.version = policy_state.active_version(db)
            self.facts = self._reader.read_all(db, settings.revisions(db))

    def start(self, facts: Facts, seconds: float) -> Run:
        """Return a trigger's run, which gives way to requests and is stopped after this long."""
        deadline = time.monotonic() + seconds

        def pause() -> None:
            if time.monotonic() > deadline:
                raise OutOfTimeError(f"Stopped after {seconds:g} seconds. Nothing was changed.")
            time.sleep(0)

        steps = self.config.policy.trigger_steps
        run = Run(self.snapshot, facts, steps, self._reader.journal.latest())
        run.pause_with(pause)
        return run

    def run_snippet(self, rules: str, seconds: float, *, keep: bool, token: str = "") -> Effects:
        """Run rules once. They may use the tracking variables of the version in force.

        Of several calls with the same rules and `token`, only the first keeps anything.
        """
        stored = self.version and Definition.from_json(self.version.definition)
        policies = (stored or Definition.read(self.config)).compile(self.config).programs
        program = Program.snippet(rules, policies)
        interpreter = Interpreter([program], evaluator_for, self.config.policy.max_cells)
        run = self.start(self.facts, seconds)
        interpreter.activate(run)
        effects = interpreter.effects(run)
        if keep and not self._save(effects, lambda: not token or self._claim_token(token + rules)):
            raise RepeatedError("This snippet has run already, and was not run a second time.")
        return effects

    def activate(self, definition: Definition, follows: int, seconds: float) -> int:
        """Put a definition in force on every worker until the files change, and return its number.

        `follows` is the version that the owner believes to be in force. If this very definition
        has replaced that one, as after a second click, nothing more is done.
        """
        stored = self._in_place_of_files(definition).to_json()
        version = PolicyVersion(follows + 1, stored, self._now())
        if not self.version or self.version.number == follows:
            interpreter = definition.compile(self.config)
            check_site_names(interpreter.programs, self.snapshot)
            run = self.start(self.facts.without_monitors(), seconds)
            task = Activation(interpreter, run, version)
            if self._save(task.work(), lambda: task.claim(self._db)):
                return version.number
        active = policy_state.active_version(self._db)
        if active and active.definition == version.definition:
            return active.number
        raise SupersededError(
            f"Version {policy_state.active_number(self._db)} came into force while you were"
            " working, so yours was not activated. Activate again to replace it."
        )

    def _claim_token(self, token: str) -> bool:
        """Return whether no recent snippet was run with this token, and note that one is."""
        used = (settings.get(self._db, _SNIPPETS) or "").split()
        digest = hashlib.sha256(token.encode(errors="replace")).hexdigest()[:16]
        if digest in used:
            return False
        settings.put(self._db, _SNIPPETS, " ".join([*used[-_SNIPPETS_REMEMBERED:], digest]))
        return True

    def _in_place_of_files(self, definition: Definition) -> Definition:
        try:
            files = Definition.read(self.config)
        except LoadError:
            files = Definition((), {})
        return definition.in_place_of(files)

    def _save(self, effects: Effects, claim: Callable[[], bool] = lambda: True) -> bool:
        base = self.snapshot.archive.model
        return FactWriter().save(self._db, base, effects, self._now(), claim)

    def _now(self) -> int:
        return int(self._clock() * MICROSECONDS)
