"""Replaying sessions into questions with known answers, for fitting and for checking."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from wsdm_adapt.arrays import Bundle, Floats, Ints
from wsdm_adapt.recommend.fitting import Examples
from wsdm_adapt.recommend.layout import PAIRS
from wsdm_adapt.recommend.ranker import Ranker, Rankers
from wsdm_adapt.recommend.recommender import Aim
from wsdm_adapt.recommend.signals import Candidates, SignalReader
from wsdm_adapt.recommend.visits import OFFERED_WEIGHT, Visits

STEPS_PER_SESSION = 20
# One click before the goal, a link to it saves nothing if the page has one already. A block that
# hid the goal there would look odd, so it still counts a little.
_LINKED_LAST_STEP_WEIGHT = 0.05
_UNLINKED_LAST_STEP_WEIGHT = 0.5
# Nor is much gained by showing the goal again to a visitor who has had the link.
_SHOWN_BEFORE_WEIGHT = 0.7
_BLOCK = 5
_LINK = PAIRS.index("link")
_SAMPLED = 32


class Question(NamedTuple):
    aim: Aim
    candidates: Candidates
    # The right page's place among the candidates, or -1.
    answer: int
    weight: float
    # Whether the last question for this aim had the same answer, with the trail a page shorter.
    is_repeat: bool = False


def questions(tables: Bundle, visits: Visits, rows: Iterable[int]) -> Iterator[Question]:
    """The tables must not have counted these sessions, or the ranker would see its answers."""
    reader = SignalReader(tables)
    for row in rows:
        span = slice(*visits.ptr[row : row + 2])
        pages, offered = visits.page[span].tolist(), visits.offered[span].tolist()
        worth = [OFFERED_WEIGHT if was_offered else 1.0 for was_offered in offered]
        goal_at = pages.index(pages[-1])
        for seen in range(1, min(len(pages), STEPS_PER_SESSION + 1)):
            moves_on = pages.index(pages[seen]) == seen
            if not moves_on and seen > goal_at:
                continue
            candidates = reader.read(pages[:seen])
            if moves_on:
                yield Question("next", candidates, candidates.place_of(pages[seen]), worth[seen])
            if seen <= goal_at:
                answer, weight = candidates.place_of(pages[-1]), worth[goal_at]
                if seen == goal_at:
                    is_linked = answer >= 0 and candidates.pairs[0, answer, _LINK]
                    weight *= _LINKED_LAST_STEP_WEIGHT if is_linked else _UNLINKED_LAST_STEP_WEIGHT
                yield Question("goal", candidates, answer, weight, is_repeat=seen > 1)


def collect(
    asked: Iterable[Question], guides: Rankers, most: int, floor: float = 1e-3
) -> dict[Aim, Examples]:
    """Up to `most` examples an aim. `guides` say which wrong candidates are worth keeping.

    Those that a guide rules out still have the appeal `floor`. Guides from other sites need a high
    one: a kind of mistake that is hardly ever sampled is never unlearned.
    """
    random = np.random.default_rng(0)
    # Untouched rows cost no memory.
    found = {
        aim: Examples(
            np.zeros((most, _SAMPLED, len(guide.linear)), np.float16),
            np.full((most, _SAMPLED), -np.inf, np.float32),
            np.zeros(most, np.float32),
        )
        for aim, guide in guides.items()
    }
    counts = dict.fromkeys(guides, 0)
    was_shown = dict.fromkeys(guides, False)
    for aim, candidates, answer, weight, is_repeat in asked:
        row = counts[aim]
        was_shown[aim] &= is_repeat
        if answer < 0 or len(candidates.pages) < 2 or row == most:
            continue
        chances = guides[aim].chances(candidates.signals)
        kept, offsets = _sample(np.sqrt(chances) + floor, answer, random)
        found[aim].signals[row, : len(kept)] = candidates.signals[kept]
        found[aim].offsets[row, : len(kept)] = offsets
        found[aim].weights[row] = weight * (_SHOWN_BEFORE_WEIGHT if was_shown[aim] else 1)
        was_shown[aim] |= _rank_of(answer, chances) <= _BLOCK
        counts[aim] += 1
        if min(counts.values()) == most:
            break
    return {aim: found[aim].first(counts[aim]) for aim in guides}


def _sample(appeal: Floats, answer: int, random: np.random.Generator) -> tuple[Ints, Floats]:
    """The answer's place, then those of some wrong candidates; and their `Examples.offsets`.

    This is priority sampling: appealing ones are kept more often, and the offsets undo that bias.
    """
    appeal[answer] = np.inf
    priority = appeal / (1 - random.random(len(appeal)))
    order = np.argsort(-priority)
    kept = order[:_SAMPLED]
    bar = priority[order[_SAMPLED]] if len(order) > _SAMPLED else 0
    return kept, np.log(np.maximum(1, bar / appeal[kept]))


def reciprocal_rank(question: Question, ranker: Ranker) -> float:
    if question.answer < 0:
        return 0.0
    return 1 / _rank_of(question.answer, ranker.chances(question.candidates.signals))


def mean_reciprocal_ranks(
    asked: Iterable[Question], rivals: Mapping[Aim, Sequence[Ranker]]
) -> dict[Aim, list[float]]:
    """Each rival's, over the questions of its aim and by their weights."""
    totals = {aim: np.zeros(len(rankers)) for aim, rankers in rivals.items()}
    weights = dict.fromkeys(rivals, 0.0)
    for question in asked:
        found = [reciprocal_rank(question, ranker) for ranker in rivals[question.aim]]
        totals[question.aim] += question.weight * np.array(found)
        weights[question.aim] += question.weight
    return {aim: (totals[aim] / (weights[aim] or 1)).tolist() for aim in rivals}


def _rank_of(place: int, chances: Floats) -> int:
    """From 1. Ties count against it."""
    return int(np.count_nonzero(chances >= chances[place]))
