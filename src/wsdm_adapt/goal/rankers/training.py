"""Trains a site's own models for goal, and keeps each only where it proves better."""

from collections.abc import Sequence
from itertools import chain, compress, count, islice
from typing import NamedTuple

import numpy as np

from wsdm_adapt.arrays import Bundle
from wsdm_adapt.goal.feedback import FeedbackBySession
from wsdm_adapt.goal.rankers import classifier
from wsdm_adapt.goal.rankers.content_fitting import content_queries
from wsdm_adapt.goal.rankers.searches import PageRoles, SessionSteps, pages_in
from wsdm_adapt.goal.rankers.weights import (
    CONTENT,
    EVERYONE,
    TrainedModel,
    dump_weights,
    load_weights,
    parse_weights,
)
from wsdm_adapt.goal.rankers.word_models import (
    WordModel,
    average_precision,
    fit_word_model,
    word_examples,
)
from wsdm_adapt.goal.text.lexicon import Lexicon
from wsdm_adapt.history import Segment
from wsdm_adapt.model import Model
from wsdm_adapt.recommend.examples import sample_examples
from wsdm_adapt.recommend.fitting import fine_tune
from wsdm_adapt.recommend.queries import mean_reciprocal_ranks
from wsdm_adapt.recommend.ranker import Ranker
from wsdm_adapt.recommend.signals import SignalReader
from wsdm_adapt.recommend.training import Progress, ValidationScores
from wsdm_adapt.recommend.visits import LONGEST_SESSION, page_nodes

FEWEST_EXAMPLES = 40
_FEWEST_HELD_OUT = 10
_MOST_SESSIONS = 10_000
_MOST_HELD_OUT = 1000
_MOST_EXAMPLES = 20_000
_MOST_WORD_EXAMPLES = 3000


class LabelledSessions(NamedTuple):
    """Sessions that all have goals, and how those were found."""

    visits: list[SessionSteps]
    # The audience class of each.
    audiences: Sequence[str]
    # How many of them had a goal by a mark, a pattern or an import.
    labelled: int
    # Both are empty if those were too few to fit a classifier.
    classifiers: dict[str, classifier.ClassifierAccuracy]
    chosen: str


class GoalTraining(NamedTuple):
    """The result of training all of goal's models."""

    labelling: LabelledSessions
    # By model and audience class: mean reciprocal rank for pages, average precision for words.
    validation: dict[tuple[str, str], ValidationScores]
    # None unless some model got better.
    weights: str | None


def read_sessions(
    sessions: Segment, feedback: FeedbackBySession, model: Model, roles: PageRoles
) -> dict[int, SessionSteps]:
    """Return the newest sessions with feedback and the newest others, by key and oldest first."""
    page_of = page_nodes(model)
    with_feedback = np.flatnonzero(np.isin(sessions.keys, np.fromiter(feedback, np.int64)))
    moved = np.flatnonzero(np.diff(sessions.seen_ptr) > 1)
    visits = {}
    for row in np.union1d(moved[-_MOST_SESSIONS:], with_feedback[-_MOST_SESSIONS:]):
        key = int(sessions.keys[row])
        start, end = sessions.view_ptr[row : row + 2]
        span = slice(max(start, end - LONGEST_SESSION), end)
        pages, times = page_of[sessions.view_node[span]].tolist(), sessions.view_time[span].tolist()
        events = feedback.get(key, ())
        if span.start > start:
            events = [event for event in events if event.time >= times[0]]
        offered = frozenset(compress(pages, sessions.view_offered[span]))
        visits[key] = SessionSteps.of(pages, times, events, roles)._replace(offered=offered)
    return visits


def label(
    visits: Sequence[SessionSteps], audiences: Sequence[str], model: Model, kind: str
) -> LabelledSessions:
    """Give goals to the sessions that have none. `kind` is a classifier's, "best" or "none"."""
    labelled = [visit for visit in visits if visit.goals]
    others = [visit for visit in visits if not visit.goals]
    accuracies, chosen = {}, ""
    if classifier.can_learn(labelled):
        accuracies = classifier.compare(labelled, model)
        if kind == "best":
            chosen = max(accuracies, key=lambda name: accuracies[name].f)
        elif kind in accuracies:
            chosen = kind
    if chosen:
        others = classifier.GoalClassifier(chosen, labelled, model).label(others)
    guessed = (visit if visit.goals else visit.ending_at_last_page() for visit in others)
    merged = [visit if visit.goals else next(guessed) for visit in visits]
    return LabelledSessions(merged, audiences, len(labelled), accuracies, chosen)


def train(
    labelling: LabelledSessions,
    tables: Bundle,
    lexicon: Lexicon,
    weights: str | None,
    advance: Progress = lambda share: None,
) -> GoalTraining:
    """Fit each model for everyone and for each audience class, and compare it with the one in use.

    An audience class keeps a model only if it beats everyone's.

    As for blend, nothing is fitted to the newest sessions, on which the models are compared.
    """
    own, in_use, validation = parse_weights(weights), load_weights(weights), {}
    reader = SignalReader(tables, CONTENT)
    groups = list(dict.fromkeys([EVERYONE, *sorted(labelling.audiences)]))
    for name in in_use:
        models = dict(in_use[name])
        for group in groups:
            old = models.get(group, models[EVERYONE])
            split = _split(labelling, group)
            if isinstance(old, WordModel):
                candidate = _train_word_model(name, old, split, lexicon)
            else:
                candidate = _train_content_model(old, split, reader)
            if candidate:
                validation[name, group] = candidate.scores
                if candidate.scores.is_better:
                    models[group] = own.setdefault(name, {})[group] = candidate.model
            advance(1 / (len(groups) * len(in_use)))
    is_better = any(scores.is_better for scores in validation.values())
    return GoalTraining(labelling, validation, dump_weights(own) if is_better else None)


def audience_of(visit: SessionSteps, model: Model) -> str:
    """Return the class of the latest page that is in a track, as a policy would."""
    classes = (model.audience_index[page] for page in reversed(pages_in(visit.steps)))
    index = next(filter(None, classes), 0)
    return model.audiences[index].id if index else EVERYONE


class _SessionSplit(NamedTuple):
    # Newest first, since only so many are used.
    training: list[SessionSteps]
    held_out: list[SessionSteps]


class _TrainedCandidate(NamedTuple):
    model: TrainedModel
    scores: ValidationScores


def _split(labelling: LabelledSessions, group: str) -> _SessionSplit:
    visits, audiences = labelling.visits, labelling.audiences
    cut = len(visits) - min(len(visits) // 5, _MOST_HELD_OUT)
    rows = [row for row, audience in enumerate(audiences) if group in (EVERYONE, audience)]
    older = [visits[row] for row in reversed(rows) if row < cut]
    return _SessionSplit(older, [visits[row] for row in rows if row >= cut])


def _train_word_model(
    name: str, old: WordModel, split: _SessionSplit, lexicon: Lexicon
) -> _TrainedCandidate | None:
    """Return a new model and its scores, or None if there is too little to fit or to test on."""
    examples = islice(word_examples(name, split.training, lexicon), _MOST_WORD_EXAMPLES)
    held_out = word_examples(name, split.held_out, lexicon)
    # The rest are taken as they come, since together they are large.
    first, first_held_out = (
        [*islice(examples, FEWEST_EXAMPLES)],
        [*islice(held_out, _FEWEST_HELD_OUT)],
    )
    if len(first) < FEWEST_EXAMPLES or len(first_held_out) < _FEWEST_HELD_OUT:
        return None
    taken = count()
    new = fit_word_model(each for each, _ in zip(chain(first, examples), taken, strict=False))
    scores = [
        [average_precision(model, [each]) for model in (old, new)]
        for each in chain(first_held_out, held_out)
    ]
    return _TrainedCandidate(new, ValidationScores(next(taken), *np.mean(scores, axis=0).tolist()))


def _train_content_model(
    old: Ranker, split: _SessionSplit, reader: SignalReader
) -> _TrainedCandidate | None:
    start = load_weights(None)["content"][EVERYONE]
    assert isinstance(start, Ranker)
    asked = content_queries(split.training, reader)
    examples = sample_examples(asked, {"goal": _MOST_EXAMPLES})["goal"]
    if examples.size < FEWEST_EXAMPLES or len(split.held_out) < _FEWEST_HELD_OUT:
        return None
    new = fine_tune(start, examples).as_stored()
    scores = mean_reciprocal_ranks(content_queries(split.held_out, reader), {"goal": [old, new]})
    return _TrainedCandidate(new, ValidationScores(examples.size, *scores["goal"]))
