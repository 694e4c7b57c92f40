"""Learning a site's own `goal` models, and keeping each only where it proves better."""

from collections.abc import Callable, Iterator, Sequence
from itertools import compress, islice
from typing import NamedTuple

import numpy as np

from wsdm_adapt.arrays import Bundle
from wsdm_adapt.history import Segment
from wsdm_adapt.history.feedback import Feedback
from wsdm_adapt.model import Model
from wsdm_adapt.recommend.goal import classifier
from wsdm_adapt.recommend.goal.content_fitting import (
    content_examples,
    content_questions,
    mean_merits,
)
from wsdm_adapt.recommend.goal.searches import PageRoles, Visit, pages_in
from wsdm_adapt.recommend.goal.weights import (
    CONTENT,
    EVERYONE,
    Learned,
    dump_weights,
    load_weights,
    parse_weights,
)
from wsdm_adapt.recommend.goal.word_fitting import average_precision, fit_word_model, lessons
from wsdm_adapt.recommend.goal.word_models import LEARNED, WordModel
from wsdm_adapt.recommend.ranker import Ranker
from wsdm_adapt.recommend.signals import SignalReader
from wsdm_adapt.recommend.training import adapt
from wsdm_adapt.recommend.visits import LONGEST_SESSION, page_nodes
from wsdm_adapt.text.lexicon import Lexicon

FEWEST_EXAMPLES = 40
_FEWEST_HELD_OUT = 10
_MOST_SESSIONS = 10_000
_MOST_HELD_OUT = 1000
_MOST_EXAMPLES = 20_000
_MOST_LESSONS = 3000


class Verdict(NamedTuple):
    """The scores are on held-out sessions: MRR for pages, and average precision for words."""

    model: str
    audience: str
    examples: int
    old: float
    new: float

    @property
    def is_better(self) -> bool:
        return self.new > self.old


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
    verdicts: list[Verdict]
    # None unless some model got better.
    weights: str | None


def read_visits(
    sessions: Segment, feedback: Feedback, model: Model, roles: PageRoles
) -> dict[int, Visit]:
    """By key and oldest first: the newest sessions with feedback, and the newest of the rest."""
    page_of = page_nodes(model)
    has_feedback = np.isin(sessions.keys, np.fromiter(feedback, np.int64))
    moved = np.flatnonzero(np.diff(sessions.seen_ptr) > 1)
    visits = {}
    for row in np.union1d(moved[-_MOST_SESSIONS:], np.flatnonzero(has_feedback)[-_MOST_SESSIONS:]):
        start, end = sessions.view_ptr[row : row + 2]
        span, key = slice(max(start, end - LONGEST_SESSION), end), int(sessions.keys[row])
        pages, times = page_of[sessions.view_node[span]].tolist(), sessions.view_time[span].tolist()
        events = [e for e in feedback.get(key, ()) if span.start == start or e.time >= times[0]]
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
        best = max(accuracies, key=lambda name: accuracies[name].f)
        chosen = best if kind == "best" else kind if kind in accuracies else ""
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
    advance: Callable[[float], None] = lambda share: None,
) -> Training:
    """An audience class keeps a model only if it beats everyone's.

    As for blend, nothing is ever fitted to the newest sessions, on which rivals are compared.
    """
    own, verdicts, audiences = parse_weights(weights), [], labelling.audiences
    reader = SignalReader(tables, CONTENT)
    cut = len(audiences) - min(len(audiences) // 5, _MOST_HELD_OUT)
    groups = list(dict.fromkeys([EVERYONE, *sorted(audiences)]))
    for name, in_use in load_weights(weights).items():
        models = dict(in_use)
        for group in groups:
            rows = [row for row, each in enumerate(audiences) if group in (EVERYONE, each)]
            older = [labelling.visits[row] for row in reversed(rows) if row < cut]
            newer = [labelling.visits[row] for row in rows if row >= cut]
            old = models.get(group, models[EVERYONE])
            for new, examples, before, after in _challenge(
                name, old, older, newer, reader, lexicon
            ):
                verdicts.append(Verdict(name, group, examples, before, after))
                if verdicts[-1].is_better:
                    models[group] = own.setdefault(name, {})[group] = new
            advance(1 / (len(groups) * (1 + len(LEARNED))))
    is_better = any(verdict.is_better for verdict in verdicts)
    return Training(labelling, verdicts, dump_weights(own) if is_better else None)


def audience_of(visit: Visit, model: Model) -> str:
    """As for a policy: the class of the latest page that is in a track."""
    classes = (model.audience_index[page] for page in reversed(pages_in(visit.steps)))
    index = next(filter(None, classes), 0)
    return model.audiences[index].id if index else EVERYONE


def _challenge(
    name: str,
    old: Learned,
    older: list[Visit],
    newer: list[Visit],
    reader: SignalReader,
    lexicon: Lexicon,
) -> Iterator[tuple[Learned, int, float, float]]:
    """A new model, its number of examples, and the old and new scores, if there is enough data."""
    if isinstance(old, WordModel):
        taught = list(islice(lessons(name, older, lexicon), _MOST_LESSONS))
        held_out = list(lessons(name, newer, lexicon))
        if len(taught) >= FEWEST_EXAMPLES and len(held_out) >= _FEWEST_HELD_OUT:
            model = fit_word_model(taught)
            before, after = (average_precision(each, held_out) for each in (old, model))
            yield model, len(taught), before, after
        return
    start = load_weights(None)[name][EVERYONE]
    assert isinstance(start, Ranker)
    examples = content_examples(content_questions(older, reader), start, _MOST_EXAMPLES)
    if len(examples.weights) >= FEWEST_EXAMPLES and len(newer) >= _FEWEST_HELD_OUT:
        ranker = adapt(start, examples)
        before, after = mean_merits(content_questions(newer, reader), old, ranker)
        yield ranker, len(examples.weights), before, after
