"""Learning a site's own weights, and keeping them only where they prove better."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from wsdm_adapt.arrays import Bundle
from wsdm_adapt.history import Segment, Steps
from wsdm_adapt.recommend.examples import Examples
from wsdm_adapt.recommend.fitting import (
    RankingQuery,
    fine_tune,
    rank_of,
    ranking_queries,
    sample_examples,
)
from wsdm_adapt.recommend.ranker import (
    AimWeights,
    Ranker,
    bundled_rankers,
    dump_blend_weights,
    load_blend_weights,
)
from wsdm_adapt.recommend.recommender import AIMS, Aim
from wsdm_adapt.recommend.scoring import mixed_scores
from wsdm_adapt.recommend.structure import Structure
from wsdm_adapt.recommend.tables import assemble_tables
from wsdm_adapt.recommend.utility_pages import utility_pages
from wsdm_adapt.recommend.visits import PageSequences, steps_before, steps_without

MIN_SESSIONS = 100
_MAX_HELD_OUT = 1500
_MAX_EXAMPLES = 40_000
_ENOUGH_GOALS = 20_000
_MAX_SESSIONS = 16_000
# Each slice of sessions is judged on tables of the four fifths of history before it.
_SLICE_SHARE = 0.2
_MAX_SLICES = 6
# What the content may be worth, in visits. Of those that do about as well, the first is taken.
_PRIOR_VISITS = (5, 1, 0)
_ABOUT_AS_WELL = 0.995

Progress = Callable[[float], None]


class ValidationScores(NamedTuple):
    """How the model in use and a new one scored on the held-out sessions. Higher is better."""

    examples: int
    old: float
    new: float

    @property
    def is_better(self) -> bool:
        return self.new > self.old


class TrainingResult(NamedTuple):
    """What one training used, how its rankers scored, and any weights worth keeping."""

    sessions: int
    held_out: int
    # By mean reciprocal rank. Empty if too few sessions have more than one page.
    validation: dict[Aim, ValidationScores]
    # None unless some aim got better.
    weights: str | None


class TrainingData(NamedTuple):
    """A site's history, from which tables can be built as they stood at any session."""

    structure: Structure
    visits: PageSequences
    steps: Steps

    @classmethod
    def of(cls, sessions: Segment, steps: Steps, structure: Structure) -> "TrainingData":
        visits = PageSequences.of(sessions, structure.page_of).at_human_pace()
        # A visit that stopped on a utility page is taken to have come for the page before.
        is_utility = utility_pages(structure, visits, steps)
        steps = steps_without(steps, is_utility, structure.page_of)
        return cls(structure, visits.without(is_utility), steps)

    def tables_before(self, row: int) -> Bundle:
        """Return the tables as they stood when the session in this row began."""
        steps = steps_before(self.steps, int(self.visits.starts[row]))
        return assemble_tables(self.structure, self.visits.oldest(row), steps)

    def ranking_queries(self, rows: list[int], advance: Progress) -> Iterator[RankingQuery]:
        """Yield the queries of these sessions, from the newest back, a slice at a time."""
        rows = rows[-_MAX_SESSIONS:]
        total = len(rows)
        for _ in range(_MAX_SLICES):
            if not rows:
                break
            start = int(np.searchsorted(rows, rows[-1] * (1 - _SLICE_SHARE)))
            tables = self.tables_before(rows[start])
            for row in rows[start:]:
                yield from ranking_queries(tables, self.visits, [row])
                advance(1 / total)
            del tables  # The next ones need the memory.
            rows = rows[:start]


def train(
    data: TrainingData, weights: str | None, advance: Progress = lambda share: None
) -> TrainingResult:
    """Fit new rankers, and keep each that beats the one in use on held-out sessions.

    `weights` are those in use. `advance` is told each share of the work as it is done.

    The newest sessions are held out. Weights are never fitted to them, not even afterwards,
    so the next training too can compare old and new on sessions that neither has seen.
    """
    rows = data.visits.multi_page_rows().tolist()
    if len(rows) < MIN_SESSIONS:
        return TrainingResult(len(rows), 0, {}, None)
    held_out = min(len(rows) // 5, _MAX_HELD_OUT)
    training_rows, validation_rows = rows[:-held_out], rows[-held_out:]

    queries = data.ranking_queries(training_rows, lambda share: advance(0.7 * share))
    examples = sample_examples(queries, bundled_rankers(), _MAX_EXAMPLES, min_weight=0.1)
    challengers = _fit_challengers(examples)
    advance(0.2)

    in_use = dict(load_blend_weights(weights))
    tried = {
        aim: [AimWeights(each, visits) for visits in _PRIOR_VISITS for each in challengers[aim]]
        for aim in AIMS
    }
    scores = _validation_scores(
        ranking_queries(data.tables_before(validation_rows[0]), data.visits, validation_rows),
        {aim: [in_use[aim], *tried[aim]] for aim in AIMS},
    )
    advance(0.1)
    validation = {}
    for aim, (old, *new) in scores.items():
        chosen = next(i for i, score in enumerate(new) if score >= _ABOUT_AS_WELL * max(new))
        validation[aim] = ValidationScores(examples[aim].size, old, new[chosen])
        if validation[aim].is_better:
            in_use[aim] = tried[aim][chosen]
    is_better = any(each.is_better for each in validation.values())
    return TrainingResult(
        len(rows), held_out, validation, dump_blend_weights(in_use) if is_better else None
    )


def _validation_scores(
    queries: Iterable[RankingQuery], tried: dict[Aim, list[AimWeights]]
) -> dict[Aim, list[float]]:
    """Return the mean reciprocal rank of each set of weights, over the queries of its aim."""
    totals = {aim: np.zeros(len(each)) for aim, each in tried.items()}
    weights = dict.fromkeys(tried, 0.0)
    for aim, candidates, answer, weight, _ in queries:
        weights[aim] += weight
        if answer < 0:
            continue
        signals = candidates.signals
        rankers = {id(ranker): ranker for ranker, _ in tried[aim]}
        probabilities = {key: ranker.softmax(signals) for key, ranker in rankers.items()}
        for place, (ranker, prior_visits) in enumerate(tried[aim]):
            scores = mixed_scores(signals, probabilities[id(ranker)], prior_visits)
            totals[aim][place] += weight / rank_of(answer, scores)
    return {aim: (totals[aim] / (weights[aim] or 1)).tolist() for aim in tried}


def _fit_challengers(examples: dict[Aim, Examples]) -> dict[Aim, list[Ranker]]:
    """Return the new rankers to try for each aim.

    Where goals are few, that aim has a second challenger, which learns from next pages too.

    A session has many next pages and only one goal. Where visitors browse and then just stop, as
    in a shop, that goal is a page like any other, and goals alone are too few to learn from.
    """
    bundled = bundled_rankers()
    challengers = {aim: [fine_tune(bundled[aim], examples[aim])] for aim in AIMS}
    if examples["goal"].size < _ENOUGH_GOALS:
        both = Examples.joined(examples[aim].first(_ENOUGH_GOALS) for aim in AIMS)
        challengers["goal"].append(fine_tune(bundled["next"], both))
    return challengers
