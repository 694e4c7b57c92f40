"""The kinds of outbox entry that every site has: views, steps, conversions and the rest."""

from collections.abc import Callable, Iterator
from itertools import groupby
from operator import attrgetter
from typing import Any, TypeVar

from wsdm_adapt.asl import Effects
from wsdm_adapt.asl.encoding import decode, encode
from wsdm_adapt.asl.facts import Edit, Update
from wsdm_adapt.engine.experiment import Experiment
from wsdm_adapt.engine.policy.facts import FactWriter, PolicyWrite
from wsdm_adapt.model import Change, Model, Page
from wsdm_adapt.store import Database, block_clicks, counts, overrides, settings, trials, views
from wsdm_adapt.store.conversions import LiveConversion, add_conversions
from wsdm_adapt.store.counts import AnonymousStep
from wsdm_adapt.store.overrides import Override
from wsdm_adapt.store.views import MICROSECONDS, LiveView
from wsdm_adapt.worker.outbox import EntryKind
from wsdm_adapt.worker.pacing import Clock

_V = TypeVar("_V", LiveView, AnonymousStep)


class ViewEntries(EntryKind[LiveView]):
    """Views that belong to a session."""

    name = "views"
    is_view = True

    def __init__(self, experiment: Experiment | None, clock: Clock) -> None:
        self._experiment = experiment
        self._clock = clock

    def write(self, db: Database, entries: list[LiveView]) -> None:
        last_before, experiment = settings.revision(db, views.VIEWS), self._experiment
        for listed in _by_model(entries):
            if experiment:
                views.add_live_views(db, listed, lambda key: experiment.group_of(key).label)
            else:
                views.add_live_views(db, listed)
        clicks = block_clicks.completed_after(db, last_before)
        block_clicks.add(db, counts.day_of(self._clock()), clicks)
        if experiment:
            trials.update(db, last_before, experiment.is_goal, clicks=clicks)

    def dump(self, entry: LiveView) -> Any:
        ids = [_id_of(entry.model, page) for page in (entry.page, entry.source, *entry.shown)]
        return [entry.session, entry.seconds, entry.policy_version, entry.may_repeat, *ids]

    def load(self, data: Any, sitemap: Model) -> LiveView | None:
        session, seconds, version, may_repeat, *ids = data
        page, source, *shown = (_page_with(sitemap, id) for id in ids)
        if page is None:
            return None
        offered = [each for each in shown if each]
        return LiveView(sitemap, session, seconds, page, source, offered, version, may_repeat)


class StepEntries(EntryKind[AnonymousStep]):
    """Views by visitors whom we do not follow."""

    name = "anonymous steps"
    is_view = True

    def __init__(self, clock: Clock) -> None:
        self._clock = clock

    def write(self, db: Database, entries: list[AnonymousStep]) -> None:
        for steps in _by_model(entries):
            counts.add_steps(db, steps)
            tallies = {counts.ANONYMOUS_VIEWS: len(steps)}
            if clicks := sum(step.was_offered for step in steps):
                tallies[counts.BLOCK_CLICKS] = clicks
            counts.add_tallies(db, counts.day_of(self._clock()), tallies)

    def dump(self, entry: AnonymousStep) -> Any:
        ids = [_id_of(entry.model, page) for page in (entry.source, entry.page)]
        return [entry.seconds, entry.was_offered, *ids]

    def load(self, data: Any, sitemap: Model) -> AnonymousStep | None:
        seconds, was_offered, *ids = data
        source, page = (_page_with(sitemap, id) for id in ids)
        return AnonymousStep(sitemap, seconds, source, page, was_offered) if page else None


class ConversionEntries(EntryKind[LiveConversion]):
    """Goals that sessions reached by an action, or outside the sitemap."""

    name = "conversions"

    def __init__(self, experiment: Experiment | None) -> None:
        self._experiment = experiment

    def write(self, db: Database, entries: list[LiveConversion]) -> None:
        add_conversions(db, entries)
        if experiment := self._experiment:
            sessions = (entry.session for entry in entries)
            trials.update(db, settings.revision(db, views.VIEWS), experiment.is_goal, sessions)

    def dump(self, entry: LiveConversion) -> Any:
        return [entry.session, entry.seconds, entry.pattern, _id_of(entry.model, entry.source)]

    def load(self, data: Any, sitemap: Model) -> LiveConversion:
        session, seconds, pattern, source = data
        return LiveConversion(sitemap, session, seconds, pattern, _page_with(sitemap, source))


class OverrideEntries(EntryKind[Override]):
    """What the owner set by `set_attributes`."""

    name = "overrides"

    def write(self, db: Database, entries: list[Override]) -> None:
        overrides.save(db, entries)

    def dump(self, entry: Override) -> Any:
        return entry

    def load(self, data: Any, sitemap: Model) -> Override:
        return Override(*data)


class PolicyEntries(EntryKind[PolicyWrite]):
    """What the policy wrote during requests."""

    name = "policy writes"

    def __init__(self, base_model: Callable[[], Model], clock: Clock) -> None:
        self._writer = FactWriter()
        self._base_model = base_model
        self._clock = clock

    def write(self, db: Database, entries: list[PolicyWrite]) -> None:
        now = int(self._clock() * MICROSECONDS)
        self._writer.save_requests(db, self._base_model(), entries, now)

    def dump(self, entry: PolicyWrite) -> Any:
        updates = [[encode(key), *update] for key, update in entry.effects.updates.items()]
        return [entry.version, updates, entry.effects.edits]

    def load(self, data: Any, sitemap: Model) -> PolicyWrite:
        version, updates, edits = data
        effects = Effects(
            {decode(key): Update(*update) for key, *update in updates},
            [Edit(Change(name, tuple(arguments)), cause) for (name, arguments), cause in edits],
            [],
        )
        return PolicyWrite(version, effects)

    def release(self, entries: list[PolicyWrite]) -> None:
        for entry in entries:
            entry.stored_at = entry.stored_at or (0, 0)


def _by_model(entries: list[_V]) -> Iterator[list[_V]]:
    """Yield the runs that share a model, without the views of pages that a policy added."""
    for _, group in groupby(entries, attrgetter("model")):
        if listed := [entry for entry in group if entry.page.node >= 0]:
            yield listed


def _id_of(model: Model, page: Page | None) -> str | None:
    return model.node_ids[page.node] if page and page.node >= 0 else None


def _page_with(sitemap: Model, node_id: str | None) -> Page | None:
    node = None if node_id is None else sitemap.node(node_id)
    return None if node is None else sitemap.page_of(node)
