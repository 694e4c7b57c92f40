"""Each model's share of ratings in each grade, and the measures that tell the grades apart."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from math import isnan
from statistics import fmean
from typing import NamedTuple

import numpy as np

from wsdm_adapt.goal.feedback import (
    FeedbackBySession,
    FeedbackEvent,
    GoalMark,
    Grade,
    Rating,
    standing,
)
from wsdm_adapt.goal.likeness import OF_PAGE, GoalPage
from wsdm_adapt.goal.text.lexicon import Lexicon

_NOT_RECORDED = "not recorded"
_EXTREMES = Grade.FULLY_ANSWERED, Grade.IRRELEVANT
# Sessions with each of those grades. Fewer could not reach the level, however they fell.
FEWEST_SESSIONS = 5
_LEVEL = 0.05
_BETTER_WHEN_LOWER = {"tf_idf_rank"}


class ModelGrades(NamedTuple):
    """The ratings of one model's suggestions."""

    model: str
    ratings: int
    sessions: int
    # By the grade's label, best first.
    shares: dict[str, float]
    # The share in any grade above "irrelevant".
    related: float


class LikenessTest(NamedTuple):
    """Whether one measure of likeness to the goal page separates the best grade from the worst."""

    measure: str
    # The median over sessions, and how many have a value, for each of the two grades.
    fully_answered: float | None
    irrelevant: float | None
    sessions: tuple[int, int]
    # Of a Mann-Whitney test, multiplied by the number of measures. None with too few sessions.
    p: float | None
    verdict: str


class RatingReport(NamedTuple):
    """The grades by model, most rated first, and the tests of the likeness measures."""

    models: list[ModelGrades]
    # Empty until a page with the best or the worst grade can be set against a goal page.
    likeness: list[LikenessTest]


def rating_report(
    sessions: FeedbackBySession, get_lexicon: Callable[[], Lexicon | None]
) -> RatingReport:
    """Return the report. `get_lexicon` is called only if there are pages to compare."""
    grades: defaultdict[str, Counter[Grade]] = defaultdict(Counter)
    raters: defaultdict[str, set[int]] = defaultdict(set)
    pairs = []
    for session, stored in sessions.items():
        events = standing(stored)
        for _, _, item in events:
            if isinstance(item, Rating):
                grades[item.model][item.grade] += 1
                raters[item.model].add(session)
        pairs += [(session, *pair) for pair in _with_goal_pages(events)]
    models = [
        ModelGrades(
            model or _NOT_RECORDED,
            counts.total(),
            len(raters[model]),
            {grade.label: counts[grade] / counts.total() for grade in reversed(Grade)},
            1 - counts[Grade.IRRELEVANT] / counts.total(),
        )
        for model, counts in grades.items()
    ]
    models.sort(key=lambda each: (-each.ratings, each.model))
    lexicon = get_lexicon() if pairs else None
    return RatingReport(models, _likeness_tests(pairs, lexicon) if lexicon else [])


def _with_goal_pages(events: Sequence[FeedbackEvent]) -> Iterator[tuple[Rating, int]]:
    """Yield each best or worst rating with the page that was marked next, or else last.

    A page is not compared with itself, which would prove any measure right.
    """
    marks = [(time, item.page) for _, time, item in events if isinstance(item, GoalMark)]
    for _, time, item in events if marks else ():
        if isinstance(item, Rating) and item.grade in _EXTREMES:
            goal = next((page for marked, page in marks if marked >= time), marks[-1][1])
            if min(goal, item.page) >= 0 and goal != item.page:
                yield item, goal


def _likeness_tests(pairs: list[tuple[int, Rating, int]], lexicon: Lexicon) -> list[LikenessTest]:
    values: defaultdict[tuple[str, Grade], defaultdict[int, list[float]]]
    values = defaultdict(lambda: defaultdict(list))
    goal_page = lru_cache(maxsize=1)(lambda goal: GoalPage(goal, lexicon))
    # By goal page, so that each is prepared once.
    for session, rating, goal in sorted(pairs, key=lambda pair: pair[2]):
        # A page that has not been read has no likeness, which is not a likeness of 0.
        if lexicon.length[goal] and lexicon.length[rating.page]:
            likeness = goal_page(goal).judge_page(rating.page)
            for key, value in zip(OF_PAGE, likeness, strict=True):
                if not isnan(value):
                    values[key, rating.grade][session].append(value)

    def means(key: str, grade: Grade) -> list[float]:
        """Return one value for each session, since one visitor's ratings are not independent."""
        return [fmean(own) for own in values[key, grade].values()]

    return [_test(key, *(means(key, grade) for grade in _EXTREMES)) for key in OF_PAGE]


def _test(key: str, best: list[float], worst: list[float]) -> LikenessTest:
    p, verdict = None, "too few"
    if min(len(best), len(worst)) >= FEWEST_SESSIONS:
        from scipy.stats import mannwhitneyu

        result = mannwhitneyu(best, worst)
        p = min(float(np.nan_to_num(result.pvalue, nan=1)) * len(OF_PAGE), 1.0)
        is_higher = result.statistic > len(best) * len(worst) / 2
        is_right = is_higher != (key in _BETTER_WHEN_LOWER)
        verdict = "unclear" if p >= _LEVEL else "separates" if is_right else "reversed"
    of_best, of_worst = (float(np.median(each)) if each else None for each in (best, worst))
    return LikenessTest(OF_PAGE[key], of_best, of_worst, (len(best), len(worst)), p, verdict)
