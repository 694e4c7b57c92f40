"""The policy as the engine sees it."""

import time
from collections.abc import Callable, Collection, Iterable
from itertools import starmap
from typing import NamedTuple

from wsdm_adapt.asl import Effects
from wsdm_adapt.asl.run import SiteData
from wsdm_adapt.asl.values import Node
from wsdm_adapt.config import Config
from wsdm_adapt.engine.policy.active import ActivePolicy
from wsdm_adapt.engine.policy.facts import PolicyWrite
from wsdm_adapt.engine.policy.showing import emphasised_targets, suggestions
from wsdm_adapt.engine.policy.sync import PolicySync
from wsdm_adapt.engine.visitor import Suggestion, Visitor
from wsdm_adapt.model import Change, Model, Page

_SECONDS_UNTIL_PUBLISHED = 2


class _Ahead(NamedTuple):
    """A snapshot's model, and the same with what this worker's requests have changed since."""

    base: Model
    model: Model
    # Each with the time at which it was made.
    changes: list[tuple[float, Change]]

    def carried_over(self, base: Model) -> "_Ahead | None":
        """Return the latest changes on a new base, which may have been begun before them."""
        since, model = time.monotonic() - _SECONDS_UNTIL_PUBLISHED, base.fork()
        recent = [(at, change) for at, change in self.changes if at > since]
        missing = [(at, change) for at, change in recent if model.apply(change)]
        return _Ahead(base, model, missing) if missing else None


class PolicyRunner:
    """Runs the active policy for requests.

    `send` queues a write for the store, and returns whether there was room. Without it, the policy
    is activated in memory and the store is only read.
    """

    def __init__(
        self,
        config: Config,
        clock: Callable[[], float],
        send: Callable[[PolicyWrite], bool] | None = None,
    ) -> None:
        self.state = PolicySync(config, send is not None, clock)
        self._send = send
        # A site that renders from the model has them in its own navigation.
        self._shows_added_links = not config.site.renders_pages
        self._ahead: _Ahead | None = None
        # Whether a page-level block may have depended on the latest views, or on the time.
        self.reads_live_data = False

    @property
    def version(self) -> int:
        """Return the policy's number in the store, or 0 until it has one."""
        active = self.state.active
        return active.version.number if active else 0

    @property
    def revision(self) -> int:
        """Return a number that grows whenever a page-level block might come out differently."""
        return self.state.revision

    # For requests

    def suggest(self, snapshot: SiteData, visitor: Visitor) -> Iterable[Suggestion]:
        """Run the policy for a page view, and return its suggestions."""
        if (active := self.state.active) is None:
            return []
        if (picks := active.picks_without_run(snapshot, visitor)) is not None:
            return starmap(Suggestion, picks)
        run = active.visit(snapshot, self._model_for(snapshot), visitor)
        if (active.leaves_traces or visitor.audience) and visitor.session is not None:
            self._keep(active, active.interpreter.effects(run))
            if run.edits:
                earlier = ahead.changes if (ahead := self._ahead) else []
                changes = [(time.monotonic(), edit.change) for edit in run.edits]
                self._ahead = _Ahead(snapshot.model, run.model, earlier + changes)
        if visitor.session is None and (run.reads_live_data or active.leaves_traces):
            self.reads_live_data = True
        if run.errors:
            self.state.reports.errors(run.errors)
        return suggestions(run, visitor.page, self._shows_added_links)

    def step(self, snapshot: SiteData, source: Page | None, page: Page) -> None:
        """Count a view by a visitor who has no session."""
        if (active := self.state.active) and active.has_tallies:
            run = active.start(snapshot, self._model_for(snapshot))
            self._keep(active, active.step(run, source, page))
            self.state.reports.errors(run.errors)

    def emphasised(self, snapshot: SiteData, node: int) -> Collection[int]:
        """Return the targets of the node's links whose `emphasis` cell is above 0."""
        if (active := self.state.active) is None:
            return ()
        run = active.start(snapshot, snapshot.model)
        return emphasised_targets(run, Node(snapshot.model.node_ids[node]))

    def _model_for(self, snapshot: SiteData) -> Model:
        if (ahead := self._ahead) and ahead.base is not snapshot.model:
            ahead = self._ahead = ahead.carried_over(snapshot.model)
        return ahead.model if ahead else snapshot.model

    def _keep(self, active: ActivePolicy, effects: Effects) -> None:
        if self._send is None or not any(effects):
            return
        active.facts.apply(effects.updates)
        self.state.alerts.extend(effects.alerts)
        if effects.updates or effects.edits:
            write = PolicyWrite(active.version.number, effects)
            if self._send(write):
                self.state.reader.record(write)

    # For whoever makes snapshots

    def adapt(self, model: Model) -> Model:
        """Return the model with the journal applied: the same object while nothing changes."""
        return self.state.reader.journal.adapt(model)
