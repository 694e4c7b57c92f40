"""Analyses a live experiment. The first group in the configuration is the baseline.

The intervals hold at every look at once, so an owner may look daily and stop when they like. They
are the asymptotic confidence sequences of Waudby-Smith and others: a standard error times a
critical value that grows slowly with the sample.
"""

import math
from collections.abc import Sequence
from datetime import date, timedelta
from statistics import NormalDist
from typing import NamedTuple

from wsdm_adapt.config import Config
from wsdm_adapt.engine.experiment import labels
from wsdm_adapt.store import Database, trials
from wsdm_adapt.store.trials import GroupSums

# The sample at which the intervals are narrowest for their size. It must not depend on the data.
_TUNED_SIZE = 3000
# Below this the normal approximation is too rough to say anything.
MIN_SAMPLE_SIZE = 30
_POWER = 0.8


# The chance of ever calling a difference that is not there, over all measures, groups and looks.
ALPHA = 0.05
_SPLIT_ALPHA = 0.001
# The change in the goal rate, as a share of it, that the sizes are worked out for.
MINIMUM_DETECTABLE_EFFECT = 0.05

GOAL_RATE, CLICKS, SECONDS, BLOCK_CLICKS = MEASURES = (
    "goal rate",
    "clicks to a goal",
    "seconds to a goal",
    "block clicks per visitor",
)


class Sample(NamedTuple):
    """The size, mean and variance of one group's values."""

    size: int
    mean: float
    variance: float

    @classmethod
    def of(cls, size: int, total: float, squares: float) -> "Sample":
        """Return the sample with this size, sum and sum of squares."""
        mean = total / size if size else 0
        return cls(size, mean, max(squares - total * mean, 0) / max(size - 1, 1))

    @classmethod
    def of_counts(cls, size: int, total: float, squares: float) -> "Sample":
        """Return the sample for events that may be rare.

        Its variance is smoothed, so that seeing none so far does not make it zero.
        """
        smoothed = cls.of(size + 4, total + 2, squares + 2)
        return cls(size, total / size if size else 0, smoothed.variance)


class Interval(NamedTuple):
    """An estimate with its confidence interval."""

    value: float
    # None while the sample is too small.
    low: float | None = None
    high: float | None = None

    @property
    def excludes_zero(self) -> bool:
        return self.low is not None and self.high is not None and not self.low <= 0 <= self.high


def _critical_value(size: float, alpha: float) -> float:
    """Return how many standard errors an interval spans each way: what replaces 1.96."""
    tuning = (-2 * math.log(alpha) + math.log(1 - 2 * math.log(alpha))) / _TUNED_SIZE
    mixed = size * tuning
    return math.sqrt((mixed + 1) / mixed * math.log((mixed + 1) / alpha**2))


def mean_interval(sample: Sample, alpha: float) -> Interval:
    return _interval(sample.mean, [sample], alpha)


def difference_interval(sample: Sample, baseline: Sample, alpha: float) -> Interval:
    return _interval(sample.mean - baseline.mean, [sample, baseline], alpha)


def _interval(value: float, samples: list[Sample], alpha: float) -> Interval:
    size = min(sample.size for sample in samples)
    if size < MIN_SAMPLE_SIZE:
        return Interval(value)
    error = math.sqrt(sum(sample.variance / sample.size for sample in samples))
    half_width = _critical_value(size, alpha) * error
    return Interval(value, value - half_width, value + half_width)


def size_for_one_look(rate: float, other_rate: float, alpha: float) -> int:
    """Return the group size at which one planned test tells the rates apart with 80% power."""
    return _sample_size(rate, other_rate, NormalDist().inv_cdf(1 - alpha / 2))


def size_for_any_look(rate: float, other_rate: float, alpha: float) -> int:
    """Return the same size for these intervals, which pay for the freedom to look."""
    # The critical value depends on the size, so the two are worked out in turns until they agree.
    size = _TUNED_SIZE
    for _ in range(20):
        size = max(_sample_size(rate, other_rate, _critical_value(size, alpha)), MIN_SAMPLE_SIZE)
    return size


def _sample_size(rate: float, other_rate: float, threshold: float) -> int:
    variance = rate * (1 - rate) + other_rate * (1 - other_rate)
    margin = threshold + NormalDist().inv_cdf(_POWER)
    return math.ceil(margin**2 * variance / (other_rate - rate) ** 2)


class Measure(NamedTuple):
    """One group's estimate of one measure, and how it compares with the baseline's."""

    estimate: Interval
    # From the baseline; None for the baseline itself, and where there is nothing to compare.
    difference: Interval | None
    # "higher", "lower", "no clear difference", or "" with no comparison.
    verdict: str


class GroupReport(NamedTuple):
    """One group's size and measures."""

    name: str
    planned_share: float
    visitors: int
    # Of visitors who went on to a second page.
    sessions: int
    # Without those that have no value yet.
    measures: dict[str, Measure]


class RequiredSampleSize(NamedTuple):
    """The visitors that each group needs, to tell `rate` from `other_rate` with 80% power."""

    rate: float
    other_rate: float
    for_one_planned_look: int
    for_looking_any_time: int
    # In all groups together, at the planned split.
    more_visitors: int


class ExperimentReport(NamedTuple):
    """What an experiment shows so far. Its fields are the keys of the JSON output."""

    groups: list[GroupReport]
    split_is_off: bool
    # None until the baseline has a goal rate to reckon from.
    needed: RequiredSampleSize | None
    # The patterns of `[goal] pages`.
    goals: list[str]
    # The day of the first visitor, in UTC, as "2025-01-31". None until there is one.
    started: str | None = None


def read_report(db: Database, config: Config) -> ExperimentReport | None:
    """Return the report from the store's sums, or None if no experiment is configured."""
    if not config.experiment:
        return None
    day = trials.first_day(db, labels(config))
    started = None if day is None else (date(1970, 1, 1) + timedelta(day)).isoformat()
    return analyse(config, trials.read_sums(db, labels(config)))._replace(started=started)


def analyse(config: Config, sums: Sequence[GroupSums]) -> ExperimentReport:
    """Return the report for the groups' sums, with a Bonferroni correction of `ALPHA`."""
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
    return ExperimentReport(
        groups,
        _has_sample_ratio_mismatch(groups),
        _required_sample_size(groups, alpha),
        [*config.goal.pages],
    )


def _samples(sums: GroupSums, shows_block: bool) -> dict[str, Sample]:
    """Return a group's sample for each measure that has any data."""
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
    """Estimate a measure, which lies between 0 and `most`, and compare it with the baseline."""
    estimate = mean_interval(sample, ALPHA)
    if estimate.low is not None and estimate.high is not None:
        estimate = estimate._replace(low=max(estimate.low, 0), high=min(estimate.high, most))
    if baseline is None:
        return Measure(estimate, None, "")
    difference = difference_interval(sample, baseline, alpha)
    direction = "higher" if difference.value > 0 else "lower"
    return Measure(
        estimate, difference, direction if difference.excludes_zero else "no clear difference"
    )


def _has_sample_ratio_mismatch(groups: list[GroupReport]) -> bool:
    """Return whether a group's share of the visitors is significantly off its planned one."""
    total = sum(group.visitors for group in groups)
    if not total:
        return False
    for group in groups:
        share = group.planned_share
        gap = Sample(total, group.visitors / total - share, share * (1 - share))
        if mean_interval(gap, _SPLIT_ALPHA / len(groups)).excludes_zero:
            return True
    return False


def _required_sample_size(groups: list[GroupReport], alpha: float) -> RequiredSampleSize | None:
    baseline = groups[0]
    rate = baseline.measures[GOAL_RATE].estimate.value if baseline.visitors else 0
    if baseline.visitors < MIN_SAMPLE_SIZE or rate == 0:
        return None
    higher = rate * (1 + MINIMUM_DETECTABLE_EFFECT)
    other_rate = higher if higher < 1 else rate * (1 - MINIMUM_DETECTABLE_EFFECT)
    size = size_for_any_look(rate, other_rate, alpha)
    more = max((size - group.visitors) / group.planned_share for group in groups)
    once = size_for_one_look(rate, other_rate, ALPHA)
    return RequiredSampleSize(rate, other_rate, once, size, max(math.ceil(more), 0))
