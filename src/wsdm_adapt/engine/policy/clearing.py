"""Makes room under `max_cells` by removing cells that the policy in force can never read again.

Sessions keep coming, so a cell for each would fill any limit. A policy can get at a session that
has ended in just two ways: as a member of `Sessions`, or in a variable that a monitor has copied.
With no such monitor, an ended session's cell is out of reach if its name is only ever read for
`currentSession()`, or if the session has become too old for `Sessions`.

A later version or a snippet might still want such a cell. So none goes until the site is crowded,
and then the oldest go first. The audience classes that the host assigned go the same way: no policy
asked for them to be kept, and `audienceClass` can fall back on the session's views.
"""

from collections.abc import Iterator
from itertools import islice

from wsdm_adapt.asl import Effects, Facts, Interpreter, Run, monitors
from wsdm_adapt.asl.facts import DECLARED, Key, Update, is_about_monitors
from wsdm_adapt.asl.values import Session
from wsdm_adapt.engine.policy.tasks import Task
from wsdm_adapt.store import Database, policy_state, traffic
from wsdm_adapt.store.policy_state import PolicyVersion

# Shares of `max_cells`: above the first there is a clearing, which stops at the second.
_CROWDED, _ROOMY = 0.8, 0.75
# Every worker reads each removal, so one clearing is kept short.
_CELLS_PER_CLEARING = 5000
_CELLS_BETWEEN_PAUSES = 500


def is_crowded(interpreter: Interpreter, facts: Facts) -> bool:
    """Return whether the cells are near enough to `max_cells` for some to be removed."""
    return len(facts.values) > _CROWDED * interpreter.max_cells


class Clearing(Task):
    """Removes the oldest cells that are out of reach."""

    def __init__(
        self, interpreter: Interpreter, run: Run, version: PolicyVersion, *, db: Database
    ) -> None:
        super().__init__(interpreter, run, version)
        self.found_nothing = False
        self._history_start = traffic.history_start(db) or 0
        self._readable = {
            place for each in interpreter.programs for place in each.analysis.read_of_any_session
        }
        self._candidates: dict[Key, Session] = {}

    def work(self) -> Effects:
        self._candidates = dict(islice(self._find_candidates(), _CELLS_PER_CLEARING))
        return Effects({}, [], [])

    def _find_candidates(self) -> Iterator[tuple[Key, Session]]:
        """Yield cells, the first written first. Only the store knows which sessions have ended."""
        run = self.run
        copied = monitors.sessions_copied(run.facts)
        for count, key in enumerate(list(run.facts.values)):
            if count % _CELLS_BETWEEN_PAUSES == 0:
                run.pause()
            for part in key:
                if type(part) is not Session or part in copied or is_about_monitors(key):
                    continue
                if not self._is_read(key, part) or self._may_be_too_old(part):
                    yield key, part

    def _is_read(self, key: Key, session: Session) -> bool:
        name, *parts = key
        return (name.removeprefix(DECLARED), parts.index(session)) in self._readable

    def _may_be_too_old(self, session: Session) -> bool:
        return self._history_start > 0 and self.run.history.row_of(session.key) is None

    def to_store(self, db: Database, effects: Effects) -> Effects | None:
        starts = policy_state.closed_among(db, {each.key for each in self._candidates.values()})
        out_of_reach = [
            key
            for key, session in self._candidates.items()
            if session.key in starts
            and (not self._is_read(key, session) or starts[session.key] < self._history_start)
        ]
        excess = len(self.run.facts.values) - int(_ROOMY * self.interpreter.max_cells)
        removals = dict.fromkeys(out_of_reach[: max(excess, 0)], Update(None))
        self.found_nothing = not removals
        return effects._replace(updates=removals) if removals else None
