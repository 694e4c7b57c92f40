"""Judging policies on held-out sessions, beside the baselines."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from wsdm_adapt.config import Config
from wsdm_adapt.engine import Engine
from wsdm_adapt.engine.archive.archive import Archive
from wsdm_adapt.evaluate.advisors import baseline, through_engine
from wsdm_adapt.evaluate.measures import (
    HEADLINES,
    MEASURES,
    Estimate,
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
    # For the policies that are goal; None if none is.
    words: WordEvaluation | None

    def label(self, key: str) -> str:
        return MEASURES[key][0].format(self.links)

    def as_json(self) -> dict[str, Any]:
        def plain(value: Any) -> Any:
            if hasattr(value, "_asdict"):
                value = value._asdict()
            if isinstance(value, dict):
                return {key: plain(each) for key, each in value.items()}
            return [*map(plain, value)] if isinstance(value, list) else value

        return dict(plain(self))


def evaluate(
    policies: Mapping[str, Config],
    archive: Archive,
    weights: str | None,
    trails: list[list[int]],
    links: int,
    advance: Callable[[float], None] = lambda share: None,
    goal_weights: Mapping[str, str | None] = {},
) -> Evaluation:
    """The archive and the weights must know nothing of the trails. Goal's are by policy."""
    engines = {
        name: Engine.from_archive(each, archive, weights, goal_weights.get(name))
        for name, each in policies.items()
    }
    advisors = {name: through_engine(engine, links) for name, engine in engines.items()}
    snapshot = next(iter(engines.values())).snapshot
    advisors |= {name: baseline(snapshot, name, links) for name in BASELINES}
    runs = {
        name: replay(advise, trails, lambda share: advance(share / len(advisors)))
        for name, advise in advisors.items()
    }
    shares = {name: shares_of(run) for name, run in runs.items()}
    names, pages = list(runs), len(archive.sitemap.pages)
    return Evaluation(
        links,
        archive.session_count,
        len(trails),
        sum(len(trail) - 1 for trail in trails),
        [
            Result(name, name in BASELINES, measure(run, pages), hits_by_distance(run))
            for name, run in runs.items()
        ],
        [
            Comparison(
                name,
                other,
                {key: difference(shares[name][key], shares[other][key]) for key in HEADLINES},
            )
            for place, name in enumerate(policies)
            for other in names[place + 1 :]
        ],
        {key: friedman_p([each[key] for each in shares.values()]) for key in HEADLINES},
        evaluate_words(engines, runs, trails),
    )
