"""What the owner does by hand beside the running policy: a snippet, or another version."""

import time
from collections.abc import Callable

from wsdm_adapt.asl import Effects, Facts, Interpreter, LoadError, Program, Run, evaluator_for
from wsdm_adapt.config import Config
from wsdm_adapt.engine.policy.facts import FactReader, FactWriter
from wsdm_adapt.engine.policy.sources import Definition
from wsdm_adapt.engine.policy.tasks import Activation
from wsdm_adapt.engine.snapshot import Snapshot
from wsdm_adapt.errors import AdaptError
from wsdm_adapt.store import Database, policy_state, settings
from wsdm_adapt.store.policy_state import PolicyVersion
from wsdm_adapt.store.views import MICROSECONDS


class OutOfTimeError(AdaptError):
    """No policy can catch this, as it does the errors of a single firing."""


class SupersededError(AdaptError):
    """Another version came into force after the owner last looked."""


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

    def run_snippet(self, rules: str, seconds: float, *, keep: bool) -> Effects:
        """Run rules once. They may use the tracking variables of the version in force."""
        stored = self.version and Definition.from_json(self.version.definition)
        policies = (stored or Definition.read(self.config)).compile(self.config).programs
        program = Program.snippet(rules, policies)
        interpreter = Interpreter([program], evaluator_for, self.config.policy.max_cells)
        run = self.start(self.facts, seconds)
        interpreter.activate(run)
        effects = interpreter.effects(run)
        if keep:
            self._save(effects)
        return effects

    def activate(self, definition: Definition, follows: int, seconds: float) -> None:
        """Put a definition in force on every worker until the files change.

        `follows` is the version that the owner believes to be in force.
        """
        interpreter = definition.compile(self.config)
        version = PolicyVersion(
            follows + 1, self._in_place_of_files(definition).to_json(), self._now()
        )
        task = Activation(interpreter, self.start(self.facts.without_monitors(), seconds), version)
        if not self._save(task.work(), lambda: task.claim(self._db)):
            number = policy_state.active_number(self._db)
            raise SupersededError(
                f"Version {number} came into force while you were working, so nothing was changed."
                " Activate again to replace it."
            )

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
