"""Intervals that hold at every look at once, so an owner may look daily and stop when they like.

They are the asymptotic confidence sequences of Waudby-Smith and others: a standard error times a
factor that grows slowly with the sample.
"""

import math
from statistics import NormalDist
from typing import NamedTuple

# The sample at which the intervals are narrowest for their size. It must not depend on the data.
_TUNED_SIZE = 3000
# Below this the normal approximation is too rough to say anything.
FEWEST = 30
_POWER = 0.8


class Sample(NamedTuple):
    size: int
    mean: float
    variance: float

    @classmethod
    def of(cls, size: int, total: float, squares: float) -> "Sample":
        mean = total / size if size else 0
        return cls(size, mean, max(squares - total * mean, 0) / max(size - 1, 1))

    @classmethod
    def of_counts(cls, size: int, total: float, squares: float) -> "Sample":
        """For events that may be rare: seeing none so far does not make the variance zero."""
        steadied = cls.of(size + 4, total + 2, squares + 2)
        return cls(size, total / size if size else 0, steadied.variance)


class Interval(NamedTuple):
    value: float
    # None while the sample is too small.
    low: float | None = None
    high: float | None = None

    @property
    def excludes_zero(self) -> bool:
        return self.low is not None and self.high is not None and not self.low <= 0 <= self.high


def _factor(size: float, alpha: float) -> float:
    """What takes the place of 1.96."""
    tuning = (-2 * math.log(alpha) + math.log(1 - 2 * math.log(alpha))) / _TUNED_SIZE
    mixed = size * tuning
    return math.sqrt((mixed + 1) / mixed * math.log((mixed + 1) / alpha**2))


def mean(sample: Sample, alpha: float) -> Interval:
    return _interval(sample.mean, [sample], alpha)


def difference(sample: Sample, baseline: Sample, alpha: float) -> Interval:
    return _interval(sample.mean - baseline.mean, [sample, baseline], alpha)


def _interval(value: float, samples: list[Sample], alpha: float) -> Interval:
    size = min(sample.size for sample in samples)
    if size < FEWEST:
        return Interval(value)
    error = math.sqrt(sum(sample.variance / sample.size for sample in samples))
    reach = _factor(size, alpha) * error
    return Interval(value, value - reach, value + reach)


def size_for_one_look(rate: float, other_rate: float, alpha: float) -> int:
    """A group's size at which a single planned test tells the rates apart four times in five."""
    return _size(rate, other_rate, NormalDist().inv_cdf(1 - alpha / 2))


def size_for_any_look(rate: float, other_rate: float, alpha: float) -> int:
    """The same for these intervals, which pay for the freedom to look."""
    # The factor depends on the size, so the two are worked out in turns until they agree.
    size = _TUNED_SIZE
    for _ in range(20):
        size = max(_size(rate, other_rate, _factor(size, alpha)), FEWEST)
    return size


def _size(rate: float, other_rate: float, threshold: float) -> int:
    variance = rate * (1 - rate) + other_rate * (1 - other_rate)
    margin = threshold + NormalDist().inv_cdf(_POWER)
    return math.ceil(margin**2 * variance / (other_rate - rate) ** 2)
