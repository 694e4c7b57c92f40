"""Judging policies on held-out sessions, beside the baselines."""

from collections.abc import Callable, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple, Protocol

from wsdm_adapt.archive.archive import Archive
from wsdm_adapt.config import Config
from wsdm_adapt.engine.engine import Engine
from wsdm_adapt.engine.plugins import plugin_for
from wsdm_adapt.evaluate.measures import (
    HEADLINES,
    MEASURES,
    Estimate,
    PairedDifference,
    Ratio,
    allow_for_many,
    difference,
    friedman_p,
    hits_by_distance,
    measure,
    ratios_of,
)
from wsdm_adapt.evaluate.replay import baseline_recommender, policy_recommender, replay
from wsdm_adapt.recommend import BASELINES


class PolicyResult(NamedTuple):
    """The measures of one policy or baseline."""

    name: str
    is_baseline: bool
    measures: dict[str, Estimate | None]
    goal_by_distance: list[float | None]


class PolicyComparison(NamedTuple):
    """The differences between a policy and another policy or a baseline, by measure."""

    policy: str
    other: str
    differences: dict[str, PairedDifference | None]


class PluginMeasures(Protocol):
    """A plugin's own measures of the policies that use it."""

    def tables(self) -> Sequence[tuple[list[str], list[list[str]]]]:
        """Return the headers and rows of each table to report."""


class Evaluation(NamedTuple):
    """All that an offline evaluation found. Its fields are the keys of the JSON output."""

    links: int
    known_sessions: int
    test_sessions: int
    steps: int
    results: list[PolicyResult]
    comparisons: list[PolicyComparison]
    friedman_p: dict[str, float]
    # For the policies that use one of goal's models; None if none does.
    words: PluginMeasures | None

    def label(self, key: str) -> str:
        """Return the name of a measure, such as "next@5"."""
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
    """Replay the trails through each policy and baseline, and compare them.

    The archive and the weights must know nothing of the trails. `goal_weights` are by policy.
    """
    engines = {
        name: Engine.from_archive(config, archive, weights, goal_weights.get(name))
        for name, config in policies.items()
    }
    recommenders = {name: policy_recommender(engine, links) for name, engine in engines.items()}
    snapshot = next(iter(engines.values())).snapshot
    recommenders |= {name: baseline_recommender(snapshot, name, links) for name in BASELINES}
    runs = {
        name: replay(recommend, trails, lambda share: advance(share / len(recommenders)))
        for name, recommend in recommenders.items()
    }
    ratios = {name: ratios_of(run) for name, run in runs.items()}
    comparisons = [
        _compare(ratios, name, other) for name, other in combinations(runs, 2) if name in policies
    ]
    allow_for_many(each.differences for each in comparisons)
    page_count = len(archive.sitemap.pages)
    plugin = next(filter(None, map(plugin_for, policies.values())), None)
    return Evaluation(
        links=links,
        known_sessions=archive.session_count,
        test_sessions=len(trails),
        steps=sum(len(trail) - 1 for trail in trails),
        results=[
            PolicyResult(name, name in BASELINES, measure(run, page_count), hits_by_distance(run))
            for name, run in runs.items()
        ],
        comparisons=comparisons,
        friedman_p={key: friedman_p([own[key] for own in ratios.values()]) for key in HEADLINES},
        words=plugin.evaluate(engines, runs, trails) if plugin else None,
    )


def _compare(
    ratios: Mapping[str, Mapping[str, Ratio]], policy: str, other: str
) -> PolicyComparison:
    differences = {key: difference(ratios[policy][key], ratios[other][key]) for key in HEADLINES}
    return PolicyComparison(policy, other, differences)
