"""Training `goal` on a site's sessions and feedback."""

import time
from collections.abc import Callable, Collection, Mapping
from contextlib import AbstractContextManager

from threadpoolctl import threadpool_limits

from wsdm_adapt.archive.archive import Archive
from wsdm_adapt.arrays import unnest
from wsdm_adapt.asl.encoding import decode, encode
from wsdm_adapt.asl.facts import ASSIGNED_CLASS
from wsdm_adapt.asl.values import Session
from wsdm_adapt.config import Config
from wsdm_adapt.engine.plugins import names_goal
from wsdm_adapt.evaluate.split import Split
from wsdm_adapt.goal.rankers.training import (
    GoalTraining,
    LabelledSessions,
    audience_of,
    label,
    read_sessions,
    train,
)
from wsdm_adapt.goal.state import GOAL_WEIGHTS, note_attempt, page_roles
from wsdm_adapt.goal.store import feedback
from wsdm_adapt.goal.text.lexicon import lexicon_of
from wsdm_adapt.history import Segment
from wsdm_adapt.model import Model
from wsdm_adapt.store import Database, open_store, policy_state, settings, traffic
from wsdm_adapt.store.views import MICROSECONDS


def label_sessions(
    db: Database, config: Config, model: Model, sessions: Segment, now: float
) -> LabelledSessions:
    """Return these sessions with their feedback, and their goal pages known or guessed."""
    visits = read_sessions(sessions, feedback.read(db, model), model, page_roles(config, model))
    span = int(now * MICROSECONDS), int(config.sessions.idle_seconds * MICROSECONDS)
    # Until a session ends, nothing can be guessed about its goal.
    for key in traffic.open_sessions(db, *span).tolist():
        if key in visits and not visits[key].goals:
            del visits[key]
    assigned = _assigned_classes(db, visits)
    audiences = [assigned.get(key) or audience_of(visit, model) for key, visit in visits.items()]
    return label([*visits.values()], audiences, model, classifier_of(config))


def classifier_of(config: Config) -> str:
    """Return the kind of goal-page classifier that the policy's parameters ask for."""
    return str(config.policy.params.get("classifier", "best"))


def fit_goal(
    archive: Archive,
    labelling: LabelledSessions,
    weights: str | None,
    advance: Callable[[float], None] = lambda share: None,
) -> GoalTraining | None:
    """Return the result of training, or None if no page's words are known."""
    if (lexicon := lexicon_of(archive.corpus)) is None:
        return None
    with threadpool_limits(1):
        return train(labelling, unnest("goal", archive.tables), lexicon, weights, advance)


def retrain_goal(
    db: Database,
    config: Config,
    archive: Archive,
    now: float,
    advance: Callable[[float], None] = lambda share: None,
) -> GoalTraining | None:
    """Train, and store the models that beat those in use on held-out sessions."""
    # Noted first, so that a training that fails is not tried again and again.
    note_attempt(db, archive.session_count)
    labelling = label_sessions(db, config, archive.sitemap, archive.paths, now)
    training = fit_goal(archive, labelling, settings.get(db, GOAL_WEIGHTS), advance)
    if training and training.weights:
        settings.put(db, GOAL_WEIGHTS, training.weights)
    return training


def _assigned_classes(db: Database, keys: Collection[int]) -> dict[int, str]:
    """Return the audience classes that the host gave to these sessions."""
    names = {encode((ASSIGNED_CLASS, Session(key))): key for key in keys}
    facts = policy_state.facts_named(db, names)
    return {names[name]: decode(value) for name, value in facts.items()}


def weights_for_evaluation(
    config: Config,
    rivals: Mapping[str, Config],
    archive: Archive,
    split: Split,
    progress: Callable[[], AbstractContextManager[Callable[[float], None]]],
) -> tuple[dict[str, str | None], LabelledSessions | None]:
    """Return each rival's weights, which have not seen the held-out sessions, and the labels.

    Rivals that use the same goal-page classifier share both.
    """
    kinds = {classifier_of(rival): rival for rival in rivals.values() if names_goal(rival)}
    if not kinds:
        return {}, None
    with open_store(config, create=False) as db, db.reading():
        weights: dict[str, str | None] = dict.fromkeys(kinds, settings.get(db, GOAL_WEIGHTS))
        labellings = {
            kind: label_sessions(db, rival, archive.sitemap, archive.paths, time.time())
            for kind, rival in kinds.items()
        }
    # The stored weights serve only if they have not seen these sessions, and had this classifier.
    if split.withheld or [*kinds] != [classifier_of(config)]:
        for kind, labelling in labellings.items():
            with progress() as advance:
                training = fit_goal(archive, labelling, None, advance)
            weights[kind] = training.weights if training else None
    by_rival = {name: weights.get(classifier_of(rival)) for name, rival in rivals.items()}
    return by_rival, next(iter(labellings.values()))
