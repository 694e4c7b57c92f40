"""The two tests with which the original study compared its groups."""

import math
import warnings
from collections.abc import Sequence
from typing import NamedTuple

from scipy import stats

_LEVEL = 0.05


class Comparison(NamedTuple):
    """A figure is None where the samples have too little spread to define it."""

    levene_f: float | None
    levene_p: float | None
    equal_variances: bool
    t: float | None
    degrees_of_freedom: float | None
    p: float | None


def compare(first: Sequence[int], second: Sequence[int]) -> Comparison:
    """Levene's test decides between Student's t-test and Welch's."""
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        # SciPy's default centre, the median, would make it the Brown-Forsythe test.
        levene = stats.levene(first, second, center="mean")
        equal = not levene.pvalue < _LEVEL
        test = stats.ttest_ind(first, second, equal_var=equal)
    return Comparison(
        _finite(levene.statistic),
        _finite(levene.pvalue),
        equal,
        _finite(test.statistic),
        _finite(test.df),
        _finite(test.pvalue),
    )


def _finite(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None
