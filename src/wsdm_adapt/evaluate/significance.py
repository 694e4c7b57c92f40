"""Whether two policies differ by more than the luck of which sessions were held out."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from scipy import stats

from wsdm_adapt.evaluate.measures import Estimate, Share

_LEVEL = 0.05


class Difference(NamedTuple):
    """The first policy's measure less the second's, on the same sessions."""

    estimate: Estimate
    wilcoxon_p: float
    verdict: Literal["better", "worse", "noise"]


def difference(first: Share, second: Share) -> Difference | None:
    """It counts as real only if both the interval and the rank test say so.

    With a few sessions, resampling alone finds a difference that they all happen to share.
    """
    gains = first.part - second.part
    if (estimate := Share(gains, first.whole).estimate()) is None:
        return None
    p = 1.0
    if gains.any():
        p = float(stats.wilcoxon(gains[gains != 0], method="approx", correction=True).pvalue)
    if p >= _LEVEL or estimate.low <= 0 <= estimate.high:
        return Difference(estimate, p, "noise")
    return Difference(estimate, p, "better" if estimate.value > 0 else "worse")


def friedman_p(shares: Sequence[Share]) -> float:
    """How likely ranks this uneven would be if three or more policies were all alike."""
    if all((share.part == shares[0].part).all() for share in shares):
        return 1.0
    return float(stats.friedmanchisquare(*(share.part for share in shares)).pvalue)
