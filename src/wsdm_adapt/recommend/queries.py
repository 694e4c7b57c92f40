"""Replays sessions into ranking queries, and scores rankers by them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from random import Random
from typing import NamedTuple

import numpy as np

from wsdm_adapt.arrays import Bundle, Floats, Ints
from wsdm_adapt.recommend.matrices import Relation
from wsdm_adapt.recommend.ranker import AimWeights, Ranker
from wsdm_adapt.recommend.recommender import Aim
from wsdm_adapt.recommend.scoring import mixed_scores
from wsdm_adapt.recommend.signals import Candidates, SignalReader, Trail, place_of, read_trail
from wsdm_adapt.recommend.visits import (
    LONGEST_SESSION,
    OFFERED_WEIGHT,
    PageSequences,
    session_weight,
)

STEPS_PER_SESSION = 20
# One click before the goal, a link to it saves nothing if the page has one already. A block that
# hid the goal there would look odd, so it still counts a little.
_LINKED_LAST_STEP_WEIGHT = 0.05
_UNLINKED_LAST_STEP_WEIGHT = 0.5
_MIN_WEIGHT = 0.5
_PLENTIFUL = 1000


class RankingQuery(NamedTuple):
    """One step of a session: its candidates, and the one that the visitor turned out to want."""

    aim: Aim
    reader: SignalReader
    trail: Trail
    pages: Ints
    # The right page's place among those, or -1.
    answer: int
    weight: float

    @property
    def candidates(self) -> Candidates:
        """Return the pages with their signals, which take most of a query's time."""
        return self.reader.describe(self.trail, self.pages)


def ranking_queries(
    tables: Bundle, links: Relation, visits: PageSequences, rows: Iterable[int]
) -> Iterator[RankingQuery]:
    """Yield a query for each aim at each step of these sessions.

    The tables must not have counted these sessions, or the ranker would see its answers.
    """
    reader = SignalReader(tables)
    weights = session_weight(np.arange(1, LONGEST_SESSION + 1)).tolist()
    for row in rows:
        span = slice(visits.ptr[row], visits.ptr[row + 1])
        viewed, offered = visits.page[span].tolist(), visits.offered[span].tolist()
        whole = weights[len(viewed) - 1]
        view_weights = [whole * (OFFERED_WEIGHT if was_offered else 1) for was_offered in offered]
        goal = viewed[-1]
        goal_at = viewed.index(goal)
        for seen in range(1, min(len(viewed), STEPS_PER_SESSION + 1)):
            is_new_page = viewed.index(viewed[seen]) == seen
            if not is_new_page and seen > goal_at:
                continue
            trail = read_trail(viewed[:seen])
            pages = reader.retrieve(trail, viewed[:seen])
            if is_new_page:
                answer = place_of(viewed[seen], pages)
                yield RankingQuery("next", reader, trail, pages, answer, view_weights[seen])
            if seen <= goal_at:
                weight = view_weights[goal_at]
                if seen == goal_at:
                    last = viewed[seen - 1]
                    is_linked = goal in links.indices[links.indptr[last] : links.indptr[last + 1]]
                    weight *= _LINKED_LAST_STEP_WEIGHT if is_linked else _UNLINKED_LAST_STEP_WEIGHT
                yield RankingQuery("goal", reader, trail, pages, place_of(goal, pages), weight)


def thinned(queries: Iterable[RankingQuery], limits: Mapping[Aim, int]) -> Iterator[RankingQuery]:
    """Yield each aim's queries until its limit of them has had an answer among the candidates.

    Once queries are plentiful, a light one comes only now and then, and weighs more for that.
    """
    random = Random(0)
    answered = dict.fromkeys(limits, 0)
    for query in queries:
        if answered[query.aim] == limits[query.aim]:
            continue
        if query.weight < _MIN_WEIGHT and answered[query.aim] > _PLENTIFUL:
            if random.random() * _MIN_WEIGHT > query.weight:
                continue
            query = query._replace(weight=_MIN_WEIGHT)
        yield query
        answered[query.aim] += query.answer >= 0
        if answered == limits:
            return


def mean_reciprocal_ranks(
    queries: Iterable[RankingQuery], models: Mapping[Aim, Sequence[Ranker | AimWeights]]
) -> dict[Aim, list[float]]:
    """Return each model's weighted mean reciprocal rank over the queries of its aim.

    A bare ranker is judged by its probabilities, and blend's weights as a block would mix them.
    """
    totals = {aim: np.zeros(len(each)) for aim, each in models.items()}
    weights = dict.fromkeys(models, 0.0)
    for query in queries:
        weights[query.aim] += query.weight
        if query.answer >= 0:
            all_scores = _scores(query.candidates.signals, models[query.aim])
            totals[query.aim] += [query.weight / rank_of(query.answer, each) for each in all_scores]
    return {aim: (totals[aim] / (weights[aim] or 1)).tolist() for aim in models}


def _scores(signals: Floats, models: Iterable[Ranker | AimWeights]) -> Iterator[Floats]:
    # Several weights may share a ranker.
    probabilities: dict[int, Floats] = {}
    for model in models:
        if isinstance(model, Ranker):
            yield model.softmax(signals)
            continue
        if (key := id(model.ranker)) not in probabilities:
            probabilities[key] = model.ranker.softmax(signals)
        yield mixed_scores(signals, probabilities[key], model.prior_visits)


def rank_of(place: int, probabilities: Floats) -> int:
    """Return the candidate's rank, from 1. Ties count against it."""
    return int(np.count_nonzero(probabilities >= probabilities[place]))
