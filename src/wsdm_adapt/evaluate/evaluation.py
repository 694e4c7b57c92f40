"""Judging policies on held-out sessions, beside the baselines."""

from collections.abc import Callable, Mapping
from itertools import combinations
from typing import NamedTuple

from wsdm_adapt.archive.archive import Archive
from wsdm_adapt.config import Config
from wsdm_adapt.engine.engine import Engine
from wsdm_adapt.evaluate.advisors import baseline, through_engine
from wsdm_adapt.evaluate.measures import (
    HEADLINES,
    MEASURES,
    Estimate,
    Share,
    hits_by_distance,
    measure,
    shares_of,
)
from wsdm_adapt.evaluate.replay import replay
from wsdm_adapt.evaluate.significance import Difference, difference, friedman_p
from wsdm_adapt.evaluate.words import WordEvaluation, evaluate_words
from wsdm_adapt.recommend import BASELINES


class Result(NamedTuple):
    name: str
    is_baseline: bool
    measures: dict[str, Estimate | None]
    goal_by_distance: list[float | None]


class Comparison(NamedTuple):
    policy: str
    other: str
    differences: dict[str, Difference | None]


class Evaluation(NamedTuple):
    links: int
    known_sessions: int
    test_sessions: int
    steps: int
    results: list[Result]
    comparisons: list[Comparison]
    friedman_p: dict[str, float]
    # For the policies that use one of goal's models; None if none does.
    words: WordEvaluation | None

    def label(self, key: str) -> str:
        return MEASURES[key][0].format(self.links)


def evaluate(
    policies: Mapping[str, Config],
    archive: Archive,
    weights: str | None,
    trails: list[list[int]],
    links: int,
    *,
    goal_weights: Mapping[str, str | None] = {},
    advance: Callable[[float], None] = lambda share: None,
) -> Evaluation:
    """The archive and the weights must know nothing of the trails. Goal's are by policy."""
    engines = {
        name: Engine.from_archive(config, archive, weights, goal_weights.get(name))
        for name, config in policies.items()
    }
    advisors = {name: through_engine(engine, links) for name, engine in engines.items()}
    snapshot = next(iter(engines.values())).snapshot
    advisors |= {name: baseline(snapshot, name, links) for name in BASELINES}
    runs = {
        name: replay(advise, trails, lambda share: advance(share / len(advisors)))
        for name, advise in advisors.items()
    }
    shares = {name: shares_of(run) for name, run in runs.items()}
    page_count = len(archive.sitemap.pages)
    return Evaluation(
        links=links,
        known_sessions=archive.session_count,
        test_sessions=len(trails),
        steps=sum(len(trail) - 1 for trail in trails),
        results=[
            Result(name, name in BASELINES, measure(run, page_count), hits_by_distance(run))
            for name, run in runs.items()
        ],
        comparisons=[
            _compare(shares, name, other)
            for name, other in combinations(runs, 2)
            if name in policies
        ],
        friedman_p={key: friedman_p([own[key] for own in shares.values()]) for key in HEADLINES},
        words=evaluate_words(engines, runs, trails),
    )


def _compare(shares: Mapping[str, Mapping[str, Share]], policy: str, other: str) -> Comparison:
    differences = {key: difference(shares[policy][key], shares[other][key]) for key in HEADLINES}
    return Comparison(policy, other, differences)
