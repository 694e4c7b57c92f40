"""Replays recorded sessions through a draft and through the policy in force. Stores nothing."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from wsdm_adapt.asl import Run, RunError
from wsdm_adapt.asl.facts import Edit
from wsdm_adapt.asl.values import Session
from wsdm_adapt.engine.policy.active import ActivePolicy
from wsdm_adapt.engine.policy.showing import suggestions
from wsdm_adapt.engine.policy.sources import Definition
from wsdm_adapt.engine.policy.workbench import OutOfTimeError, Workbench
from wsdm_adapt.engine.snapshot import Snapshot
from wsdm_adapt.engine.visitor import Visitor
from wsdm_adapt.model import Page
from wsdm_adapt.store.policy_state import PolicyVersion

SESSIONS = 200
_VIEWS_PER_SESSION = 20


class Difference(NamedTuple):
    """A trail after which the two blocks hold different nodes."""

    trail: list[Page]
    before: list[int]
    after: list[int]


@dataclass
class Side:
    """How one of the two policies fared."""

    # For each view.
    seconds: list[float] = field(default_factory=list)
    blocks: int = 0
    edits: list[Edit] = field(default_factory=list)
    alerts: list[str] = field(default_factory=list)
    errors: list[RunError] = field(default_factory=list)


class DryRun(NamedTuple):
    """What a policy would have done on the newest sessions."""

    sessions: int
    differences: list[Difference]
    current: Side
    draft: Side
    # False if the draft's triggers were too slow to be waited for.
    ran_triggers: bool


def dry_run(bench: Workbench, current: Definition, draft: Definition, seconds: float) -> DryRun:
    """Activation, the replay and the triggers may each take `seconds`."""
    new, old = _DryRunner(bench, draft, seconds), _DryRunner(bench, current, seconds)
    deadline = time.monotonic() + seconds
    sessions, differences = 0, []
    for visitors in _newest_sessions(bench.snapshot, bench.config.block.links):
        sessions += 1
        for length, visitor in enumerate(visitors, 1):
            before, after = old.view(visitor), new.view(visitor)
            if before != after:
                differences.append(Difference([v.page for v in visitors[:length]], before, after))
            time.sleep(0)
        for runner in old, new:
            runner.end(visitors[-1])
        if time.monotonic() > deadline:
            break
    return DryRun(sessions, differences, old.side, new.side, new.fire_triggers())


def _newest_sessions(snapshot: Snapshot, limit: int) -> Iterator[list[Visitor]]:
    """Give the newest sessions, each view as the middleware would have put it to the policy."""
    history, model = snapshot.history, snapshot.model
    for row in range(history.count)[-SESSIONS:]:
        nodes = history.views_of(row).tolist()
        pages = [page for n in nodes if (page := model.page_of(n)) and page.node == n]
        visitors: list[Visitor] = []
        views: list[int] = []
        for place, page in enumerate(pages[:_VIEWS_PER_SESSION]):
            views = [*views, *model.nodes_on(page)]
            # A session begins when its cookie comes back, with its second view.
            session = _stand_in(row) if place else None
            source = pages[place - 1] if place else None
            first = source if place == 1 else None
            visitors.append(Visitor(session, views, page, source, first, limit))
        if visitors:
            yield visitors


def _stand_in(row: int) -> int:
    """Return another key, since a session that the history knows is not started again."""
    return 2**62 + row


class _DryRunner:
    """One policy, with cells and a model that nobody else sees."""

    def __init__(self, bench: Workbench, definition: Definition, seconds: float) -> None:
        self.side = Side()
        self._bench = bench
        self._seconds = seconds
        self._interpreter = definition.compile(bench.config)
        self._facts = bench.facts.without_monitors()
        run = bench.start(self._facts, seconds)
        self._interpreter.activate(run)
        self._keep(run)
        steps = bench.config.policy.request_steps
        self._policy = ActivePolicy(PolicyVersion(0, "", 0), self._interpreter, self._facts, steps)

    def view(self, visitor: Visitor) -> list[int]:
        """Run a page view, and return a node of each page in its block."""
        snapshot, page = self._bench.snapshot, visitor.page
        with_added = not self._bench.config.site.renders_pages
        started = time.thread_time()
        run = self._policy.visit(snapshot, self._model, visitor)
        offered = suggestions(run, page, with_added)
        chosen = snapshot.editorial.choose(page, offered, visitor.views, visitor.limit)
        self.side.seconds.append(time.thread_time() - started)
        self.side.blocks += bool(chosen)
        if visitor.session is None:
            self.side.errors += run.errors
        else:
            self._keep(run)
        return [snapshot.model.nodes_on(target)[0] for target in chosen]

    def end(self, last: Visitor) -> None:
        """Raise `sessionEnd` for the last visitor's session, if there is one."""
        if last.session is not None:
            run, session = self._start(), Session(last.session)
            run.enter(session, last.views)
            self._interpreter.fire(run, "sessionEnd", [session])
            self._keep(run)

    def fire_triggers(self) -> bool:
        """Run each timed trigger once, and each whose condition holds."""
        run = self._start()
        try:
            for trigger in self._interpreter.triggers:
                self._interpreter.attempt(run, trigger.run_now, {}, trigger.at)
        except OutOfTimeError:
            return False
        self._keep(run)
        return True

    def _start(self) -> Run:
        run = self._bench.start(self._facts, self._seconds)
        run.model = self._model
        return run

    def _keep(self, run: Run) -> None:
        effects = self._interpreter.effects(run)
        self._facts.apply(effects.updates)
        self._model = run.model
        self.side.edits += effects.edits
        self.side.alerts += effects.alerts
        self.side.errors += run.errors
