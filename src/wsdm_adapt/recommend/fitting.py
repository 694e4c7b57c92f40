"""Learning to rank: replays sessions into labelled queries, samples them, and fits a ranker.

The loss is the cross-entropy of a softmax over each step's candidates, and Adam minimises it.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from wsdm_adapt.arrays import Bundle, Floats, Ints
from wsdm_adapt.recommend.examples import CANDIDATES_PER_EXAMPLE, Example, ExampleFile, Examples
from wsdm_adapt.recommend.layout import PAIRS
from wsdm_adapt.recommend.ranker import Ranker, Rankers
from wsdm_adapt.recommend.recommender import Aim
from wsdm_adapt.recommend.signals import Candidates, SignalReader
from wsdm_adapt.recommend.visits import OFFERED_WEIGHT, PageSequences, session_weight

_BATCH_SIZE = 64
_WARM_UP_BATCHES = 20
_MIN_EXAMPLES_SEEN = 8000
# Keeps a signal that hardly varies on this site from being given a huge weight.
_MIN_STD = 0.02
_SAMPLE_SIZE = 1000

STEPS_PER_SESSION = 20
# One click before the goal, a link to it saves nothing if the page has one already. A block that
# hid the goal there would look odd, so it still counts a little.
_LINKED_LAST_STEP_WEIGHT = 0.05
_UNLINKED_LAST_STEP_WEIGHT = 0.5
# Nor is much gained by showing the goal again to a visitor who has had the link.
_SHOWN_BEFORE_WEIGHT = 0.7
_BLOCK_SIZE = 5
_LINK = PAIRS.index("link")


def fine_tune(start: Ranker, examples: Examples) -> Ranker:
    """Return `start` fitted to the examples. The fewer they are, the closer it stays to `start`."""
    if not examples.size:
        return start
    epochs = max(8, _MIN_EXAMPLES_SEEN // examples.size)
    return fit(
        examples,
        start,
        epochs=epochs,
        learning_rate=0.008,
        weight_decay=3e-4 + (250 / examples.size) ** 2,
    )


def fit(
    examples: Examples, start: Ranker, *, epochs: int, learning_rate: float, weight_decay: float
) -> Ranker:
    """Return a ranker fitted to the examples.

    `weight_decay` shrinks the weights toward `start`, not zero, so that few examples change them
    little.
    """
    # Products this small are slower on several threads, and on a busy machine many times slower.
    with threadpool_limits(1):
        return _adam(examples, start, epochs, learning_rate, weight_decay)


def _adam(
    examples: Examples, start: Ranker, epochs: int, learning_rate: float, weight_decay: float
) -> Ranker:
    """Minimise the loss by Adam, with a learning rate that warms up and then decays linearly."""
    signals, offsets = examples.read(np.arange(0, examples.size, 1 + examples.size // _SAMPLE_SIZE))
    sample = signals[np.isfinite(offsets)]
    mean, std = sample.mean(axis=0), sample.std(axis=0) + _MIN_STD
    weights = np.array([step.weight for step in examples.steps], np.float32)
    weights /= weights.mean()

    # The changes to `start`, for signals that are centred and scaled, where Adam works best.
    changes, first_moments, second_moments = (
        Ranker._make(map(np.zeros_like, start)) for _ in range(3)
    )

    def changed() -> Ranker:
        hidden = changes.hidden / std[:, None]
        unscaled = changes.linear / std, hidden, changes.bias - mean @ hidden, changes.output
        return Ranker._make(map(np.add, start, unscaled))

    random = np.random.default_rng(0)
    order = np.concatenate([random.permutation(examples.size) for _ in range(epochs)])
    batches = np.array_split(order, max(1, len(order) // _BATCH_SIZE))
    for done, batch in enumerate(batches):
        linear, hidden, bias, output = _gradients(changed(), *examples.read(batch), weights[batch])
        gradients = linear / std, (hidden - np.outer(mean, bias)) / std[:, None], bias, output
        step = learning_rate * min(1, (done + 1) / _WARM_UP_BATCHES) * (1 - done / len(batches))
        for change, first_moment, second_moment, gradient in zip(
            changes, first_moments, second_moments, gradients, strict=True
        ):
            gradient += weight_decay * change
            first_moment += 0.1 * (gradient - first_moment)
            second_moment += 0.01 * (gradient**2 - second_moment)
            change -= (
                step * first_moment / (np.sqrt(second_moment / (1 - 0.99 ** (done + 1))) + 1e-6)
            )
    return changed()


def _gradients(ranker: Ranker, signals: Floats, offsets: Floats, weights: Floats) -> Ranker:
    """Return the gradients of the weighted mean cross-entropy, in the shape of a ranker."""
    flat = signals.reshape(-1, signals.shape[2])
    units = ranker.units(flat)
    logits = (flat @ ranker.linear + units @ ranker.output).reshape(offsets.shape) + offsets
    errors = np.exp(logits - logits.max(axis=1, keepdims=True))
    errors /= errors.sum(axis=1, keepdims=True)
    errors[:, 0] -= 1
    errors = (errors * weights[:, None] / len(weights)).ravel()
    unit_errors = (units > 0) * np.outer(errors, ranker.output)
    return Ranker(errors @ flat, flat.T @ unit_errors, unit_errors.sum(axis=0), errors @ units)


class RankingQuery(NamedTuple):
    """One step of a session: its candidates, and the one that the visitor turned out to want."""

    aim: Aim
    candidates: Candidates
    # The right page's place among the candidates, or -1.
    answer: int
    weight: float
    # Whether the last query for this aim had the same answer, with the trail a page shorter.
    is_repeat: bool = False


def ranking_queries(
    tables: Bundle, visits: PageSequences, rows: Iterable[int]
) -> Iterator[RankingQuery]:
    """Yield a query for each aim at each step of these sessions.

    The tables must not have counted these sessions, or the ranker would see its answers.
    """
    reader = SignalReader(tables)
    for row in rows:
        span = slice(*visits.ptr[row : row + 2])
        pages, offered = visits.page[span].tolist(), visits.offered[span].tolist()
        whole = float(session_weight(np.array(len(pages))))
        view_weights = [whole * (OFFERED_WEIGHT if was_offered else 1) for was_offered in offered]
        goal_at = pages.index(pages[-1])
        for seen in range(1, min(len(pages), STEPS_PER_SESSION + 1)):
            is_new_page = pages.index(pages[seen]) == seen
            if not is_new_page and seen > goal_at:
                continue
            candidates = reader.read(pages[:seen])
            if is_new_page:
                yield RankingQuery(
                    "next", candidates, candidates.place_of(pages[seen]), view_weights[seen]
                )
            if seen <= goal_at:
                answer, weight = candidates.place_of(pages[-1]), view_weights[goal_at]
                if seen == goal_at:
                    is_linked = answer >= 0 and candidates.pairs[0, answer, _LINK]
                    weight *= _LINKED_LAST_STEP_WEIGHT if is_linked else _UNLINKED_LAST_STEP_WEIGHT
                yield RankingQuery("goal", candidates, answer, weight, is_repeat=seen > 1)


def sample_examples(
    queries: Iterable[RankingQuery], samplers: Rankers, limit: int, min_weight: float = 1e-3
) -> dict[Aim, Examples]:
    """Return up to `limit` examples for each aim, with hard negatives.

    `samplers` are the rankers that say which wrong candidates are worth keeping.

    Candidates that a sampler rules out still have the sampling weight `min_weight`. Samplers from
    other sites need a high one: a kind of mistake that is hardly ever sampled is never unlearned.
    """
    random = np.random.default_rng(0)
    file = ExampleFile(len(next(iter(samplers.values())).linear))
    found: dict[Aim, list[Example]] = {aim: [] for aim in samplers}
    was_shown = dict.fromkeys(samplers, False)
    for aim, candidates, answer, weight, is_repeat in queries:
        was_shown[aim] &= is_repeat
        if answer < 0 or len(candidates.pages) < 2 or len(found[aim]) == limit:
            continue
        probabilities = samplers[aim].softmax(candidates.signals)
        kept, offsets = _sample(np.sqrt(probabilities) + min_weight, answer, random)
        position = file.append(candidates.signals[kept], offsets)
        weight *= _SHOWN_BEFORE_WEIGHT if was_shown[aim] else 1
        found[aim].append(Example(file, position, weight))
        was_shown[aim] |= rank_of(answer, probabilities) <= _BLOCK_SIZE
        if min(map(len, found.values())) == limit:
            break
    return {aim: Examples(steps) for aim, steps in found.items()}


def _sample(
    sampling_weights: Floats, answer: int, random: np.random.Generator
) -> tuple[Ints, Floats]:
    """Return the places of the answer and of some wrong candidates, and their offsets.

    This is priority sampling: heavier ones are kept more often, and the offsets undo that bias.
    """
    sampling_weights[answer] = np.inf
    priority = sampling_weights / (1 - random.random(len(sampling_weights)))
    order = np.argsort(-priority)
    kept = order[:CANDIDATES_PER_EXAMPLE]
    threshold = (
        priority[order[CANDIDATES_PER_EXAMPLE]] if len(order) > CANDIDATES_PER_EXAMPLE else 0
    )
    return kept, np.log(np.maximum(1, threshold / sampling_weights[kept]))


def reciprocal_rank(query: RankingQuery, ranker: Ranker) -> float:
    """Return 1 over the answer's rank, or 0 if the answer is not a candidate."""
    if query.answer < 0:
        return 0.0
    return 1 / rank_of(query.answer, ranker.softmax(query.candidates.signals))


def mean_reciprocal_ranks(
    queries: Iterable[RankingQuery], rankers_by_aim: Mapping[Aim, Sequence[Ranker]]
) -> dict[Aim, list[float]]:
    """Return each ranker's weighted mean reciprocal rank over the queries of its aim."""
    totals = {aim: np.zeros(len(rankers)) for aim, rankers in rankers_by_aim.items()}
    weights = dict.fromkeys(rankers_by_aim, 0.0)
    for query in queries:
        found = [reciprocal_rank(query, ranker) for ranker in rankers_by_aim[query.aim]]
        totals[query.aim] += query.weight * np.array(found)
        weights[query.aim] += query.weight
    return {aim: (totals[aim] / (weights[aim] or 1)).tolist() for aim in rankers_by_aim}


def rank_of(place: int, probabilities: Floats) -> int:
    """Return the candidate's rank, from 1. Ties count against it."""
    return int(np.count_nonzero(probabilities >= probabilities[place]))
