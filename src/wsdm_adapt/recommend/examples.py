"""Replaying sessions into questions with known answers, for fitting and for checking."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from wsdm_adapt.arrays import Bundle
from wsdm_adapt.recommend.fitting import Examples
from wsdm_adapt.recommend.ranker import Ranker, Rankers
from wsdm_adapt.recommend.recommender import Aim
from wsdm_adapt.recommend.signals import Candidates, SignalReader
from wsdm_adapt.recommend.visits import OFFERED_WEIGHT, Visits

STEPS_PER_SESSION = 12
# A link saves nothing one click before the goal, but a block that hid the goal there would look
# odd. With this weight it still shows when little else is likely.
LAST_STEP_WEIGHT = 0.1
_SAMPLED = 32


class Question(NamedTuple):
    aim: Aim
    candidates: Candidates
    # The right page's place among the candidates, or -1.
    answer: int
    weight: float


def questions(tables: Bundle, visits: Visits, rows: Iterable[int]) -> Iterator[Question]:
    """The tables must not have counted these sessions, or the ranker would see its answers."""
    reader = SignalReader(tables)
    for row in rows:
        span = slice(*visits.ptr[row : row + 2])
        pages, offered = visits.page[span].tolist(), visits.offered[span].tolist()
        goal_at = pages.index(pages[-1])
        for seen in range(1, min(len(pages), STEPS_PER_SESSION + 1)):
            asked: list[tuple[Aim, int, float]] = []
            if pages.index(pages[seen]) == seen:
                asked.append(("next", seen, 1))
            if seen <= goal_at:
                asked.append(("goal", goal_at, 1 if seen < goal_at else LAST_STEP_WEIGHT))
            if not asked:
                continue
            candidates = reader.read(pages[:seen])
            for aim, at, weight in asked:
                places = np.flatnonzero(candidates.pages == pages[at])
                answer = int(places[0]) if len(places) else -1
                discount = OFFERED_WEIGHT if offered[at] else 1
                yield Question(aim, candidates, answer, weight * discount)


def collect(asked: Iterable[Question], rankers: Rankers, most: int) -> dict[Aim, Examples]:
    """Up to `most` examples an aim. `rankers` say which wrong candidates are worth keeping."""
    random = np.random.default_rng(0)
    # Untouched rows cost no memory.
    found = {
        aim: Examples(
            np.zeros((most, _SAMPLED, len(ranker.linear)), np.float16),
            np.full((most, _SAMPLED), -np.inf, np.float32),
            np.zeros(most, np.float32),
        )
        for aim, ranker in rankers.items()
    }
    counts = dict.fromkeys(rankers, 0)
    for aim, candidates, answer, weight in asked:
        row = counts[aim]
        if answer < 0 or len(candidates.pages) < 2 or row == most:
            continue
        # Priority sampling: likely mistakes are kept more often, and offsets undo the bias.
        appeal = np.sqrt(rankers[aim].chances(candidates.signals)) + 1e-3
        appeal[answer] = np.inf
        priority = appeal / (1 - random.random(len(appeal)))
        order = np.argsort(-priority)
        kept = order[:_SAMPLED]
        bar = priority[order[_SAMPLED]] if len(order) > _SAMPLED else 0
        found[aim].signals[row, : len(kept)] = candidates.signals[kept]
        found[aim].offsets[row, : len(kept)] = np.log(np.maximum(1, bar / appeal[kept]))
        found[aim].weights[row] = weight
        counts[aim] += 1
        if min(counts.values()) == most:
            break
    return {aim: Examples(*(part[: counts[aim]] for part in found[aim])) for aim in rankers}


def merit(question: Question, ranker: Ranker) -> float:
    """The reciprocal of the right page's rank. Ties count against it."""
    if question.answer < 0:
        return 0.0
    chances = ranker.chances(question.candidates.signals)
    return 1 / int(np.count_nonzero(chances >= chances[question.answer]))
