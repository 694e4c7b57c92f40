"""Training `goal` on a site's sessions and feedback. Importing this loads scikit-learn."""

from collections.abc import Callable, Collection

from wsdm_adapt.arrays import unnest
from wsdm_adapt.asl.encoding import decode, encode
from wsdm_adapt.asl.facts import ASSIGNED_CLASS
from wsdm_adapt.asl.values import Session
from wsdm_adapt.config import Config
from wsdm_adapt.engine import goals
from wsdm_adapt.engine.archive import Archive
from wsdm_adapt.history import Segment
from wsdm_adapt.recommend.goal.training import Training, audience_of, label, read_visits, train
from wsdm_adapt.store import Database, feedback, policy_state, settings, traffic
from wsdm_adapt.store.views import MICROSECONDS


def fit_goal(
    db: Database,
    config: Config,
    archive: Archive,
    sessions: Segment,
    weights: str | None,
    now: float,
    advance: Callable[[float], None] = lambda share: None,
) -> Training | None:
    """Learns from these sessions and their feedback only. None if no page's words are known."""
    model, lexicon = archive.sitemap, archive.corpus.lexicon
    if lexicon is None:
        return None
    visits = read_visits(sessions, feedback.read(db, model), model, goals.page_roles(config, model))
    span = int(now * MICROSECONDS), int(config.sessions.idle_seconds * MICROSECONDS)
    # Until a session ends, nothing can be guessed about its goal.
    for key in traffic.open_sessions(db, *span).tolist():
        if key in visits and not (visits[key].goals or visits[key].remarks):
            del visits[key]
    assigned = _assigned_classes(db, visits)
    audiences = [assigned.get(key) or audience_of(visit, model) for key, visit in visits.items()]
    labelling = label(
        [*visits.values()], model, str(config.policy.params.get("classifier", "best"))
    )
    return train(labelling, audiences, unnest("goal", archive.tables), lexicon, weights, advance)


def retrain_goal(
    db: Database,
    config: Config,
    archive: Archive,
    sessions: Segment,
    now: float,
    advance: Callable[[float], None] = lambda share: None,
) -> Training | None:
    """Stores the models that beat those in use on held-out sessions."""
    # Noted first, so that a training that fails is not tried again and again.
    settings.put(db, goals.LAST_ATTEMPT, str(goals.evidence(db, archive.session_count)))
    in_use = settings.get(db, goals.GOAL_WEIGHTS)
    training = fit_goal(db, config, archive, sessions, in_use, now, advance)
    if training and training.weights:
        settings.put(db, goals.GOAL_WEIGHTS, training.weights)
    return training


def _assigned_classes(db: Database, keys: Collection[int]) -> dict[int, str]:
    """The audience classes that the host gave to these sessions."""
    names = {encode((ASSIGNED_CLASS, Session(key))): key for key in keys}
    facts = policy_state.facts_named(db, names)
    return {names[name]: decode(value) for name, value in facts.items()}
