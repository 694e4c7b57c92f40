"""Measures how well goal's models predict the goal page's words, and find a page like it."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy import stats

from wsdm_adapt.arrays import pointers
from wsdm_adapt.engine.engine import Engine
from wsdm_adapt.engine.plugins import names_goal
from wsdm_adapt.evaluate.measures import (
    Estimate,
    PairedDifference,
    Ratio,
    allow_for_many,
    difference,
    friedman_p,
)
from wsdm_adapt.evaluate.replay import Replay
from wsdm_adapt.evaluate.report import Table, format_difference, format_estimate, format_p
from wsdm_adapt.goal.likeness import OF_PAGE, GoalPage
from wsdm_adapt.goal.rankers.recommenders import PREFIX, GoalRecommender
from wsdm_adapt.goal.text.lexicon import Lexicon, lexicon_of

# By the key in JSON. The first are of the model's four words, against the goal page's words.
OF_WORDS = {"precision": "word precision", "recall": "word recall", "f": "F", "horizon": "horizon"}
PAIRED = ("f", "horizon")
_FORMATS = {"tf_idf_rank": ".0f"}


class WordComparison(NamedTuple):
    """The differences between two policies' word measures."""

    policy: str
    other: str
    differences: dict[str, PairedDifference | None]
    # Two models need not have a page to suggest in the same sessions, so this test pairs none.
    overlap_mann_whitney_p: float | None


class WordEvaluation(NamedTuple):
    """The word measures of each policy that uses goal, and the tests between them."""

    measures: dict[str, dict[str, Estimate | None]]
    comparisons: list[WordComparison]
    # Empty with fewer than three models.
    friedman_p: dict[str, float]

    def tables(self) -> list[Table]:
        """Return a table for each group of measures, and one of the tests between models."""
        tables = [
            Table(
                ["Policy", *labels.values()],
                [
                    [name, *(format_estimate(own[key], _FORMATS.get(key, ".4f")) for key in labels)]
                    for name, own in self.measures.items()
                ],
            )
            for labels in (OF_WORDS, OF_PAGE)
        ]
        tests = [
            [a, b, *(format_difference(each, "+.4f") for each in differences.values()), format_p(p)]
            for a, b, differences, p in self.comparisons
        ]
        if self.friedman_p:
            tests.append(["all (Friedman)", "", *map(format_p, self.friedman_p.values()), ""])
        paired = (OF_WORDS[key] for key in PAIRED)
        headers = ["Policy", "Against", *paired, "overlap (Mann-Whitney)"]
        return [*tables, Table(headers, tests)] if tests else tables


def evaluate_words(
    engines: Mapping[str, Engine], runs: Mapping[str, Replay], trails: Sequence[Sequence[int]]
) -> WordEvaluation | None:
    """Return the measures over the steps before the goal, or None if no policy uses goal.

    `runs` are the replays of the same trails, by policy.
    """
    ratios = {}
    for name, engine in engines.items():
        policy, snapshot = engine.config.policy, engine.snapshot
        model = snapshot.recommenders.get(f"{PREFIX}{policy.params.get('model', 'content')}")
        lexicon = lexicon_of(snapshot.corpus)
        if isinstance(model, GoalRecommender) and lexicon and names_goal(engine.config):
            ratios[name] = _ratios(model, runs[name], trails, lexicon)
    if not ratios:
        return None
    evaluation = WordEvaluation(
        {name: {key: s.estimate() for key, s in own.items()} for name, own in ratios.items()},
        [
            WordComparison(
                a,
                b,
                {key: difference(ratios[a][key], ratios[b][key]) for key in PAIRED},
                _mann_whitney_p(ratios[a]["overlap"], ratios[b]["overlap"]),
            )
            for a, b in combinations(ratios, 2)
        ],
        {key: friedman_p([s[key] for s in ratios.values()]) for key in PAIRED if len(ratios) > 2},
    )
    allow_for_many(each.differences for each in evaluation.comparisons)
    return evaluation


def _ratios(
    model: GoalRecommender, run: Replay, trails: Sequence[Sequence[int]], lexicon: Lexicon
) -> dict[str, Ratio]:
    keys = [*OF_WORDS, *OF_PAGE]
    values = np.full((len(run.session), len(keys)), np.nan)
    first_step, first_shown = pointers(np.bincount(run.session)), pointers(run.links)
    for session, trail in enumerate(trails):
        goal = GoalPage(trail[-1], lexicon)
        for seen in range(1, trail.index(trail[-1]) + 1):
            step = first_step[session] + seen - 1
            words = model.words(trail[:seen])
            values[step, : len(OF_WORDS)] = goal.judge_words(words, run.clicks_left[step])
            if run.links[step] and (page := run.shown[first_shown[step]]) < lexicon.size:
                values[step, len(OF_WORDS) :] = goal.judge_page(page)
    return {
        key: Ratio(
            np.bincount(run.session, np.nan_to_num(column)).astype(np.float64),
            np.bincount(run.session, ~np.isnan(column)).astype(np.float64),
        )
        for key, column in zip(keys, values.T, strict=True)
    }


def _mann_whitney_p(*ratios: Ratio) -> float | None:
    """Return the p-value of a Mann-Whitney test between the sessions' means."""
    means = [
        each.numerator[each.denominator > 0] / each.denominator[each.denominator > 0]
        for each in ratios
    ]
    return float(stats.mannwhitneyu(*means).pvalue) if all(map(len, means)) else None
