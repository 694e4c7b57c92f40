"""Learning a site's own `goal` models, and keeping each only where it proves better."""

from collections.abc import Sequence
from itertools import compress, islice
from typing import NamedTuple

import numpy as np

from wsdm_adapt.arrays import Bundle
from wsdm_adapt.goal.feedback import Feedback
from wsdm_adapt.goal.rankers import classifier
from wsdm_adapt.goal.rankers.content_fitting import content_questions
from wsdm_adapt.goal.rankers.searches import PageRoles, Visit, pages_in
from wsdm_adapt.goal.rankers.weights import (
    CONTENT,
    EVERYONE,
    Learned,
    dump_weights,
    load_weights,
    parse_weights,
)
from wsdm_adapt.goal.rankers.word_fitting import average_precision, fit_word_model, lessons
from wsdm_adapt.goal.rankers.word_models import WordModel
from wsdm_adapt.goal.text.lexicon import Lexicon
from wsdm_adapt.history import Segment
from wsdm_adapt.model import Model
from wsdm_adapt.recommend.fitting import fine_tune, mean_reciprocal_ranks, sample_examples
from wsdm_adapt.recommend.ranker import Ranker
from wsdm_adapt.recommend.signals import SignalReader
from wsdm_adapt.recommend.training import Progress, ValidationScores
from wsdm_adapt.recommend.visits import LONGEST_SESSION, page_nodes

FEWEST_EXAMPLES = 40
_FEWEST_HELD_OUT = 10
_MOST_SESSIONS = 10_000
_MOST_HELD_OUT = 1000
_MOST_EXAMPLES = 20_000
_MOST_LESSONS = 3000


class Labelling(NamedTuple):
    visits: list[Visit]
    # The audience class of each.
    audiences: Sequence[str]
    # How many of them had a goal by a mark, a pattern or an import.
    labelled: int
    # Both are empty if those could not teach a classifier.
    classifiers: dict[str, classifier.Accuracy]
    chosen: str


class Training(NamedTuple):
    labelling: Labelling
    # By model and audience class: mean reciprocal rank for pages, average precision for words.
    verdicts: dict[tuple[str, str], ValidationScores]
    # None unless some model got better.
    weights: str | None


def read_visits(
    sessions: Segment, feedback: Feedback, model: Model, roles: PageRoles
) -> dict[int, Visit]:
    """By key and oldest first: the newest sessions with feedback, and the newest of the rest."""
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
        visits[key] = Visit.of(pages, times, events, roles)._replace(offered=offered)
    return visits


def label(visits: Sequence[Visit], audiences: Sequence[str], model: Model, kind: str) -> Labelling:
    """Gives goals to sessions that have none. `kind` is a classifier's, "best" or "none"."""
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
    return Labelling(merged, audiences, len(labelled), accuracies, chosen)


def train(
    labelling: Labelling,
    tables: Bundle,
    lexicon: Lexicon,
    weights: str | None,
    advance: Progress = lambda share: None,
) -> Training:
    """An audience class keeps a model only if it beats everyone's.

    As for blend, nothing is ever fitted to the newest sessions, on which rivals are compared.
    """
    own, in_use, verdicts = parse_weights(weights), load_weights(weights), {}
    reader = SignalReader(tables, CONTENT)
    groups = list(dict.fromkeys([EVERYONE, *sorted(labelling.audiences)]))
    for name in in_use:
        models = dict(in_use[name])
        for group in groups:
            old = models.get(group, models[EVERYONE])
            split = _split(labelling, group)
            if isinstance(old, WordModel):
                challenge = _challenge_word_model(name, old, split, lexicon)
            else:
                challenge = _challenge_content_model(old, split, reader)
            if challenge:
                verdicts[name, group] = challenge.verdict
                if challenge.verdict.is_better:
                    models[group] = own.setdefault(name, {})[group] = challenge.model
            advance(1 / (len(groups) * len(in_use)))
    is_better = any(verdict.is_better for verdict in verdicts.values())
    return Training(labelling, verdicts, dump_weights(own) if is_better else None)


def audience_of(visit: Visit, model: Model) -> str:
    """As for a policy: the class of the latest page that is in a track."""
    classes = (model.audience_index[page] for page in reversed(pages_in(visit.steps)))
    index = next(filter(None, classes), 0)
    return model.audiences[index].id if index else EVERYONE


class _Split(NamedTuple):
    # Newest first, since only so many are used.
    to_learn_from: list[Visit]
    held_out: list[Visit]


class _Challenge(NamedTuple):
    model: Learned
    verdict: ValidationScores


def _split(labelling: Labelling, group: str) -> _Split:
    visits, audiences = labelling.visits, labelling.audiences
    cut = len(visits) - min(len(visits) // 5, _MOST_HELD_OUT)
    rows = [row for row, audience in enumerate(audiences) if group in (EVERYONE, audience)]
    older = [visits[row] for row in reversed(rows) if row < cut]
    return _Split(older, [visits[row] for row in rows if row >= cut])


def _challenge_word_model(
    name: str, old: WordModel, split: _Split, lexicon: Lexicon
) -> _Challenge | None:
    """None if there is too little to learn from, or to judge by."""
    taught = list(islice(lessons(name, split.to_learn_from, lexicon), _MOST_LESSONS))
    held_out = list(lessons(name, split.held_out, lexicon))
    if len(taught) < FEWEST_EXAMPLES or len(held_out) < _FEWEST_HELD_OUT:
        return None
    new = fit_word_model(taught)
    scores = (average_precision(model, held_out) for model in (old, new))
    return _Challenge(new, ValidationScores(len(taught), *scores))


def _challenge_content_model(old: Ranker, split: _Split, reader: SignalReader) -> _Challenge | None:
    start = load_weights(None)["content"][EVERYONE]
    assert isinstance(start, Ranker)
    asked = content_questions(split.to_learn_from, reader)
    examples = sample_examples(asked, {"goal": start}, _MOST_EXAMPLES)["goal"]
    if examples.size < FEWEST_EXAMPLES or len(split.held_out) < _FEWEST_HELD_OUT:
        return None
    new = fine_tune(start, examples)
    scores = mean_reciprocal_ranks(content_questions(split.held_out, reader), {"goal": [old, new]})
    return _Challenge(new, ValidationScores(examples.size, *scores["goal"]))
