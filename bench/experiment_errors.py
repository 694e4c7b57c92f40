"""How often the report is wrong, on simulated experiments that are looked at every day.

python -m bench.experiment_errors [--runs 2000]
"""

import argparse
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from wsdm_adapt.config import Config
from wsdm_adapt.evaluate.experiments import GOAL_RATE, ExperimentReport, analyse
from wsdm_adapt.store.trials import GroupSums, Sums


def daily_reports(
    random: np.random.Generator, rates: list[float], days: int, a_day: int, lost: float = 0
) -> Iterator[ExperimentReport]:
    """`lost` is the share of the last group's visitors who are never counted."""
    sections = {"site": {"sitemap": "none"}, "goal": {"pages": "/goal"}}
    groups = {"experiment": {f"group {number}": {} for number in range(len(rates))}}
    config = Config.model_validate(sections | groups, context={"path": Path("adapt.toml")})
    totals = np.zeros((len(rates), 10))
    for _ in range(days):
        sizes = random.multinomial(a_day * len(rates), [1 / len(rates)] * len(rates))
        sizes[-1] = random.binomial(sizes[-1], 1 - lost)
        for total, rate, size in zip(totals, rates, sizes, strict=True):
            reached = random.binomial(size, rate)
            block_clicks = random.negative_binomial(0.3, 0.6, size)
            # Both have long tails, as real ones do.
            clicks, seconds = random.geometric(0.25, reached), random.lognormal(4, 1.2, reached)
            outcomes = block_clicks, clicks, seconds * 1000
            total += [size, *(n for each in outcomes for n in (len(each), each.sum(), each @ each))]
        sums = [
            GroupSums(int(row[0]), *(Sums(int(row[at]), *row[at + 1 : at + 3]) for at in (1, 4, 7)))
            for row in totals
        ]
        yield analyse(config, sums)


def calls_a_difference(report: ExperimentReport) -> bool:
    verdicts = (each.verdict for group in report.groups for each in group.measures.values())
    return any(verdict in ("higher", "lower") for verdict in verdicts)


def finds_the_gain(report: ExperimentReport) -> bool:
    return report.groups[-1].measures[GOAL_RATE].verdict == "higher"


def warns_of_the_split(report: ExperimentReport) -> bool:
    return report.split_is_off


def share_of_runs(
    happens: Callable[[ExperimentReport], bool], runs: int, seed: int, **experiment: Any
) -> float:
    """In how many it happens on any day."""
    random = np.random.default_rng(seed)
    return sum(any(map(happens, daily_reports(random, **experiment))) for _ in range(runs)) / runs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=2000)
    runs = parser.parse_args().runs
    for label, happens, rates, days, a_day, lost in [
        ("identical groups called different", calls_a_difference, [0.4, 0.4], 90, 500, 0),
        ("identical groups called different", calls_a_difference, [0.4, 0.4], 90, 20, 0),
        ("identical groups called different", calls_a_difference, [0.02] * 4, 90, 200, 0),
        ("a gain found", finds_the_gain, [0.4, 0.42], 19, 500, 0),
        ("a gain found", finds_the_gain, [0.4, 0.42], 46, 500, 0),
        ("a gain found", finds_the_gain, [0.4, 0.45], 10, 500, 0),
        ("a sound split called off", warns_of_the_split, [0.4, 0.4], 90, 500, 0),
        ("a tenth of one group lost, and noticed", warns_of_the_split, [0.4, 0.4], 14, 500, 0.1),
    ]:
        share = share_of_runs(happens, runs, 1, rates=rates, days=days, a_day=a_day, lost=lost)
        print(
            f"{share:6.1%}  {label}: goal rates {rates}, {a_day} a group for {days} days",
            flush=True,
        )


if __name__ == "__main__":
    main()
