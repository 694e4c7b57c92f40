"""Replaying sessions into questions with known answers, for fitting and for checking."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from wsdm_adapt.arrays import Bundle
from wsdm_adapt.recommend.fitting import Examples
from wsdm_adapt.recommend.layout import PAIRS
from wsdm_adapt.recommend.ranker import Ranker, Rankers
from wsdm_adapt.recommend.recommender import Aim
from wsdm_adapt.recommend.signals import Candidates, SignalReader
from wsdm_adapt.recommend.visits import OFFERED_WEIGHT, Visits

STEPS_PER_SESSION = 20
# One click before the goal, a link to it saves nothing if the page has one already. A block that
# hid the goal there would look odd, so it still counts a little.
LAST_STEP_WEIGHT = 0.05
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
        goal_at = pages.index(pages[-1])
        for seen in range(1, min(len(pages), STEPS_PER_SESSION + 1)):
            asked: list[tuple[Aim, int]] = []
            if pages.index(pages[seen]) == seen:
                asked.append(("next", seen))
            if seen <= goal_at:
                asked.append(("goal", goal_at))
            if not asked:
                continue
            candidates = reader.read(pages[:seen])
            for aim, at in asked:
                places = np.flatnonzero(candidates.pages == pages[at])
                answer = int(places[0]) if len(places) else -1
                weight = OFFERED_WEIGHT if offered[at] else 1.0
                if aim == "goal" and seen == at:
                    is_linked = answer >= 0 and candidates.pairs[0, answer, _LINK]
                    weight *= LAST_STEP_WEIGHT if is_linked else _UNLINKED_LAST_STEP_WEIGHT
                yield Question(
                    aim, candidates, answer, weight, is_repeat=aim == "goal" and seen > 1
                )


def collect(
    asked: Iterable[Question], rankers: Rankers, most: int, floor: float = 1e-3
) -> dict[Aim, Examples]:
    """Up to `most` examples an aim. `rankers` say which wrong candidates are worth keeping.

    `floor` is the appeal of those that they rule out. Rankers from other sites need a high one:
    a kind of mistake that is hardly ever sampled is never unlearned.
    """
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
    was_shown = dict.fromkeys(rankers, False)
    for aim, candidates, answer, weight, is_repeat in asked:
        row = counts[aim]
        was_shown[aim] &= is_repeat
        if answer < 0 or len(candidates.pages) < 2 or row == most:
            continue
        chances = rankers[aim].chances(candidates.signals)
        found[aim].weights[row] = weight * (_SHOWN_BEFORE_WEIGHT if was_shown[aim] else 1)
        was_shown[aim] |= int(np.count_nonzero(chances >= chances[answer])) <= _BLOCK
        # Priority sampling: likely mistakes are kept more often, and offsets undo the bias.
        appeal = np.sqrt(chances) + floor
        appeal[answer] = np.inf
        priority = appeal / (1 - random.random(len(appeal)))
        order = np.argsort(-priority)
        kept = order[:_SAMPLED]
        bar = priority[order[_SAMPLED]] if len(order) > _SAMPLED else 0
        found[aim].signals[row, : len(kept)] = candidates.signals[kept]
        found[aim].offsets[row, : len(kept)] = np.log(np.maximum(1, bar / appeal[kept]))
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
