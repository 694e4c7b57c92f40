"""Learning a site's own weights, and keeping them only where they prove better."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from typing import NamedTuple

from wsdm_adapt.arrays import Bundle
from wsdm_adapt.history import Segment, Steps
from wsdm_adapt.recommend.examples import Examples, sample_examples
from wsdm_adapt.recommend.fitting import fine_tune
from wsdm_adapt.recommend.queries import (
    RankingQuery,
    mean_reciprocal_ranks,
    ranking_queries,
    thinned,
)
from wsdm_adapt.recommend.ranker import (
    AimWeights,
    Ranker,
    bundled_rankers,
    dump_blend_weights,
    load_blend_weights,
)
from wsdm_adapt.recommend.recommender import AIMS, Aim
from wsdm_adapt.recommend.structure import Structure
from wsdm_adapt.recommend.tables import assemble_tables
from wsdm_adapt.recommend.utility_pages import utility_pages
from wsdm_adapt.recommend.visits import PageSequences, steps_before, steps_without

MIN_SESSIONS = 100
_MAX_HELD_OUT = 1500
# A goal is harder to foresee than a next page, and gains more from further examples.
_MAX_EXAMPLES: dict[Aim, int] = {"goal": 20_000, "next": 14_000}
_MAX_CHECKS: dict[Aim, int] = {"goal": 2000, "next": 2000}
# With fewer goals than this, next pages are tried as examples of goals too.
_ENOUGH_GOALS = 15_000
# Each slice of sessions is replayed on tables of the history before it, which take long to build.
# Thin slices pay only where a page has few views, since its counts are then soon out of date.
_THIN_SLICE, _THICK_SLICE = 0.18, 0.33
_MANY_VIEWS_A_PAGE = 20
_MAX_SLICES = 6
_ENOUGH_VIEWS = 70_000
# What the content may be worth, in visits.
_PRIOR_VISITS = (5, 1, 0)
# Two scores are alike within this share, over the root of the number of sessions held out.
_NOISE = 0.3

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

    def queries(self, rows: list[int]) -> Iterator[RankingQuery]:
        """Yield the queries of these sessions, on the tables as they stood before the first."""
        links = self.structure.relations["link"]
        return ranking_queries(self.tables_before(rows[0]), links, self.visits, rows)

    def sliced_queries(self, rows: list[int], advance: Progress) -> Iterator[RankingQuery]:
        """Yield the queries of the newest of these sessions, from the last slice back."""
        ptr = self.visits.ptr
        is_dense = ptr[-1] > _MANY_VIEWS_A_PAGE * len(self.structure.page_of)
        views = 0
        for _ in range(_MAX_SLICES):
            if not rows or views >= _ENOUGH_VIEWS:
                break
            first = max(
                rows[-1] * (1 - (_THICK_SLICE if is_dense else _THIN_SLICE)),
                ptr.searchsorted(ptr[rows[-1]] - _ENOUGH_VIEWS),
            )
            start = bisect_left(rows, first)
            yield from self.queries(rows[start:])
            more = int(ptr[rows[-1] + 1] - ptr[rows[start]])
            advance(min(more, _ENOUGH_VIEWS - views) / _ENOUGH_VIEWS)
            rows, views = rows[:start], views + more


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

    examples = sample_examples(
        data.sliced_queries(training_rows, lambda share: advance(0.7 * share)), _MAX_EXAMPLES
    )
    challengers = _fit_challengers(examples)
    advance(0.2)

    # A ranker that was fitted to this much already knows what few visits are worth, and caution
    # only costs accuracy.
    is_large = held_out == _MAX_HELD_OUT
    priors = _PRIOR_VISITS[1:] if is_large else _PRIOR_VISITS
    tolerance = 0 if is_large else _NOISE / held_out**0.5
    in_use = dict(load_blend_weights(weights))
    tried = {
        aim: [AimWeights(each, visits) for visits in priors for each in challengers[aim]]
        for aim in AIMS
    }
    scores = mean_reciprocal_ranks(
        thinned(data.queries(validation_rows), _MAX_CHECKS),
        {aim: [in_use[aim], *tried[aim]] for aim in AIMS},
    )
    advance(0.1)
    validation = {}
    for aim, (old, *new) in scores.items():
        # They are listed from the most cautious on, and the first that does about as well is taken.
        enough = max(new) * (1 - tolerance)
        chosen = next(i for i, score in enumerate(new) if score >= enough)
        validation[aim] = ValidationScores(examples[aim].size, old, new[chosen])
        if validation[aim].is_better:
            in_use[aim] = tried[aim][chosen]
    is_better = any(each.is_better for each in validation.values())
    return TrainingResult(
        len(rows), held_out, validation, dump_blend_weights(in_use) if is_better else None
    )


def _fit_challengers(examples: dict[Aim, Examples]) -> dict[Aim, list[Ranker]]:
    """Return the new rankers to try for each aim, the most cautious first.

    That one lies halfway from the bundled weights to the fit, and wins where sessions are few.

    A session has many next pages and only one goal. Where visitors browse and then just stop, as
    in a shop, that goal is a page like any other, and goals alone are too few to learn from.
    """
    bundled, challengers = bundled_rankers(), {}
    for aim, start in bundled.items():
        fitted = fine_tune(start, examples[aim])
        halfway = Ranker._make((a + b) / 2 for a, b in zip(start, fitted, strict=True))
        challengers[aim] = [halfway, fitted]
    if examples["goal"].size < _ENOUGH_GOALS:
        challengers["goal"].append(fine_tune(bundled["next"], Examples.joined(examples.values())))
    return {aim: [each.as_stored() for each in rankers] for aim, rankers in challengers.items()}
