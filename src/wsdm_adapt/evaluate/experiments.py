"""What a live experiment shows so far. The first group in the file is the baseline."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from wsdm_adapt.config import Config
from wsdm_adapt.engine.experiment import labels
from wsdm_adapt.evaluate import sequential
from wsdm_adapt.evaluate.sequential import Interval, Sample
from wsdm_adapt.store import Database, trials
from wsdm_adapt.store.trials import GroupSums

# The chance of ever calling a difference that is not there, over all measures, groups and looks.
ALPHA = 0.05
_SPLIT_ALPHA = 0.001
# The change in the goal rate, as a share of it, that the sizes are worked out for.
SOUGHT_CHANGE = 0.05

GOAL_RATE, CLICKS, SECONDS, BLOCK_CLICKS = MEASURES = (
    "goal rate",
    "clicks to a goal",
    "seconds to a goal",
    "block clicks per visitor",
)


class Measure(NamedTuple):
    estimate: Interval
    # From the baseline; None for the baseline itself, and where there is nothing to compare.
    difference: Interval | None
    # "higher", "lower", "no clear difference", or "" with no comparison.
    verdict: str


class GroupReport(NamedTuple):
    name: str
    planned_share: float
    visitors: int
    # Of visitors who went on to a second page.
    sessions: int
    # Without those that have no value yet.
    measures: dict[str, Measure]


class Needed(NamedTuple):
    """Visitors in each group, to tell `rate` from `other_rate` four times in five."""

    rate: float
    other_rate: float
    for_one_planned_look: int
    for_looking_any_time: int
    # In all groups together, at the planned split.
    more_visitors: int


class ExperimentReport(NamedTuple):
    groups: list[GroupReport]
    split_is_off: bool
    # None until the baseline has a goal rate to reckon from.
    needed: Needed | None


def read_report(db: Database, config: Config) -> ExperimentReport | None:
    return analyse(config, trials.read_sums(db, labels(config))) if config.experiment else None


def analyse(config: Config, sums: Sequence[GroupSums]) -> ExperimentReport:
    plan = config.experiment
    whole = sum(group.share for group in plan.values())
    alpha = ALPHA / (len(MEASURES) * (len(plan) - 1))
    samples = [_samples(each, group.block) for each, group in zip(sums, plan.values(), strict=True)]
    baseline = samples[0]
    groups = [
        GroupReport(
            name=name,
            planned_share=group.share / whole,
            visitors=each.visitors,
            sessions=each.block_clicks.size,
            measures=_measures(own, {} if own is baseline else baseline, alpha),
        )
        for (name, group), each, own in zip(plan.items(), sums, samples, strict=True)
    ]
    return ExperimentReport(groups, _is_split_off(groups), _needed(groups, alpha))


def _samples(sums: GroupSums, shows_block: bool) -> dict[str, Sample]:
    reached, milliseconds = sums.clicks_to_goal.size, sums.milliseconds_to_goal
    samples = {
        GOAL_RATE: Sample.of_counts(sums.visitors, reached, reached),
        CLICKS: Sample.of(*sums.clicks_to_goal),
        SECONDS: Sample.of(milliseconds.size, milliseconds.total / 1e3, milliseconds.squares / 1e6),
    }
    if shows_block:
        clicks = sums.block_clicks
        samples[BLOCK_CLICKS] = Sample.of_counts(sums.visitors, clicks.total, clicks.squares)
    return {measure: sample for measure, sample in samples.items() if sample.size}


def _measures(
    own: dict[str, Sample], baseline: dict[str, Sample], alpha: float
) -> dict[str, Measure]:
    return {
        name: _measure(sample, baseline.get(name), alpha, most=1 if name == GOAL_RATE else math.inf)
        for name, sample in own.items()
    }


def _measure(sample: Sample, baseline: Sample | None, alpha: float, most: float) -> Measure:
    estimate = sequential.mean(sample, ALPHA)
    if estimate.low is not None and estimate.high is not None:
        estimate = estimate._replace(low=max(estimate.low, 0), high=min(estimate.high, most))
    if baseline is None:
        return Measure(estimate, None, "")
    difference = sequential.difference(sample, baseline, alpha)
    direction = "higher" if difference.value > 0 else "lower"
    return Measure(
        estimate, difference, direction if difference.excludes_zero else "no clear difference"
    )


def _is_split_off(groups: list[GroupReport]) -> bool:
    total = sum(group.visitors for group in groups)
    if not total:
        return False
    for group in groups:
        share = group.planned_share
        gap = Sample(total, group.visitors / total - share, share * (1 - share))
        if sequential.mean(gap, _SPLIT_ALPHA / len(groups)).excludes_zero:
            return True
    return False


def _needed(groups: list[GroupReport], alpha: float) -> Needed | None:
    baseline = groups[0]
    rate = baseline.measures[GOAL_RATE].estimate.value if baseline.visitors else 0
    if baseline.visitors < sequential.FEWEST or rate == 0:
        return None
    higher = rate * (1 + SOUGHT_CHANGE)
    other_rate = higher if higher < 1 else rate * (1 - SOUGHT_CHANGE)
    size = sequential.size_for_any_look(rate, other_rate, alpha)
    more = max((size - group.visitors) / group.planned_share for group in groups)
    once = sequential.size_for_one_look(rate, other_rate, ALPHA)
    return Needed(rate, other_rate, once, size, max(math.ceil(more), 0))
