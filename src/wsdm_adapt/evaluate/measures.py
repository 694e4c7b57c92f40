"""The measures, with intervals from a bootstrap over whole sessions, and tests between them."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Literal, NamedTuple

import numpy as np
from scipy import stats

from wsdm_adapt.arrays import Bools, Floats, Ints
from wsdm_adapt.evaluate.replay import Replay

_RESAMPLES = 1000
_DRAWS_AT_ONCE = 30_000
MAX_DISTANCE = 6

# By the key in JSON: the name, in which {} is the number of links, and the meaning.
MEASURES = {
    "next": ("next@{}", "Of the clicks to a new page, the share where the block held that page."),
    "goal": (
        "goal@{}",
        "Of the steps two or more clicks from the session's last page, the share where the block"
        " held that page.",
    ),
    "clicks_saved": (
        "clicks saved",
        "The share of all clicks that visitors would have saved by taking the first link to their"
        " last page.",
    ),
    "last_step": ("last step@{}", "How often the block held the last page one click before it."),
    "next_mrr": ("next MRR", "The mean of 1 / the next page's place in the block, or 0."),
    "goal_mrr": ("goal MRR", "The same for the last page, two or more clicks before it."),
    "answered": ("answered", "The share of steps that had a block."),
    "coverage": ("coverage", "The share of the site's pages that some block held."),
    "microseconds": ("µs a call", "The median time to make a block's links."),
}
HEADLINES = ("next", "goal", "clicks_saved")


_ALPHA = 0.05


class Estimate(NamedTuple):
    """A value and its 95% interval."""

    value: float
    low: float
    high: float

    @classmethod
    def of(cls, value: float, resampled: Floats) -> "Estimate":
        """Return the value with the percentile interval of its bootstrap resamples."""
        low, high = np.nanpercentile(resampled, [2.5, 97.5])
        return cls(float(value), float(low), float(high))


class Ratio(NamedTuple):
    """A measure as sum(numerator) / sum(denominator), with one entry for each session."""

    numerator: Floats
    denominator: Floats

    def estimate(self) -> Estimate | None:
        """Return the ratio with its bootstrap interval, or None if no step counts toward it."""
        if not self.denominator.any():
            return None
        both = np.column_stack(self)
        part, whole = np.vstack([times @ both for times in _bootstrap_batches(len(both))]).T
        resampled = part[whole > 0] / whole[whole > 0]
        return Estimate.of(self.numerator.sum() / self.denominator.sum(), resampled)


def ratios_of(run: Replay) -> dict[str, Ratio]:
    """Return the measures that are ratios, by their keys in `MEASURES`."""

    def by_session(values: Floats | Ints | Bools) -> Floats:
        return np.bincount(run.session, values).astype(np.float64)

    def ratio(values: Floats | Bools, among: Bools) -> Ratio:
        return Ratio(by_session(values * among), by_session(among))

    def reciprocal(ranks: Ints) -> Floats:
        return (ranks > 0) / np.maximum(ranks, 1)

    far, goal_shown = run.clicks_left > 1, run.goal_rank > 0
    # Our link takes one click itself. The earliest block with the goal saves the most.
    saved = np.zeros(run.session[-1] + 1)
    np.maximum.at(saved, run.session, (run.clicks_left - 1) * (far & goal_shown))
    return {
        "next": ratio(run.next_rank > 0, run.is_new_page),
        "goal": ratio(goal_shown, far),
        "clicks_saved": Ratio(saved, by_session(run.clicks_left > 0)),
        "last_step": ratio(goal_shown, run.clicks_left == 1),
        "next_mrr": ratio(reciprocal(run.next_rank), run.is_new_page),
        "goal_mrr": ratio(reciprocal(run.goal_rank), far),
        "answered": ratio(run.links > 0, np.ones_like(far)),
    }


def measure(run: Replay, page_count: int) -> dict[str, Estimate | None]:
    """Return an estimate for each of `MEASURES`."""
    estimates = {key: ratio.estimate() for key, ratio in ratios_of(run).items()}
    return estimates | {
        "coverage": _coverage(run, page_count),
        "microseconds": _median_latency(run),
    }


def hits_by_distance(run: Replay) -> list[float | None]:
    """Return the goal's hit rate from 1 click away, from 2, and up to `MAX_DISTANCE` or more."""
    distance = np.minimum(run.clicks_left, MAX_DISTANCE)
    groups = (run.goal_rank[distance == clicks] > 0 for clicks in range(1, MAX_DISTANCE + 1))
    return [float(hits.mean()) if len(hits) else None for hits in groups]


def _bootstrap_batches(sessions: int, count: int = _RESAMPLES) -> Iterator[Floats]:
    """Yield how many times each session is drawn, as resamples by sessions, some rows at a time."""
    random = np.random.default_rng(0)
    batch = max(_DRAWS_AT_ONCE // sessions, 1)
    for done in range(0, count, batch):
        drawn = random.integers(sessions, size=(min(batch, count - done), sessions))
        drawn += sessions * np.arange(len(drawn))[:, None]
        times = np.bincount(drawn.ravel(), minlength=drawn.size)
        yield times.reshape(drawn.shape).astype(np.float64)


def _bootstrap_weights(sessions: int, count: int) -> Iterator[Floats]:
    """Yield the resamples one by one."""
    return chain.from_iterable(_bootstrap_batches(sessions, count))


def _coverage(run: Replay, page_count: int) -> Estimate:
    """Estimate the share of the site's pages that some block held."""
    shown_in = run.session.repeat(run.links)
    counts = np.array(
        [
            np.count_nonzero(np.bincount(run.shown, times[shown_in]))
            for times in _bootstrap_weights(run.session[-1] + 1, _RESAMPLES // 4)
        ]
    )
    # A resample can only lose pages, so it gives the spread but not the centre.
    count = len(np.unique(run.shown))
    centred = np.clip((counts - np.median(counts) + count) / page_count, 0, 1)
    return Estimate.of(count / page_count, centred)


def _median_latency(run: Replay) -> Estimate:
    """Estimate the median time of a call, in microseconds."""
    order = np.argsort(run.seconds)
    microseconds, session = run.seconds[order] * 1e6, run.session[order]

    def median(times: Floats) -> float:
        passed = times[session].cumsum()
        return float(microseconds[passed.searchsorted(passed[-1] / 2)])

    sessions = run.session[-1] + 1
    resampled = np.array([median(times) for times in _bootstrap_weights(sessions, _RESAMPLES // 4)])
    return Estimate.of(median(np.ones(sessions)), resampled)


class PairedDifference(NamedTuple):
    """The first policy's measure less the second's, on the same sessions."""

    estimate: Estimate
    wilcoxon_p: float
    verdict: Literal["better", "worse", "noise"]
    # The same after `allow_for_many`, and what the verdict goes by.
    adjusted_p: float

    @classmethod
    def judged(cls, estimate: Estimate, wilcoxon_p: float, adjusted_p: float) -> "PairedDifference":
        """Return the difference with its verdict."""
        if adjusted_p >= _ALPHA or estimate.low <= 0 <= estimate.high:
            return cls(estimate, wilcoxon_p, "noise", adjusted_p)
        return cls(estimate, wilcoxon_p, "better" if estimate.value > 0 else "worse", adjusted_p)


def difference(first: Ratio, second: Ratio) -> PairedDifference | None:
    """Compare two policies on one measure, or return None if no step counts toward it.

    A difference counts as real only if both the interval and the Wilcoxon test say so.

    With a few sessions, resampling alone finds a difference that they all happen to share.
    """
    gains = first.numerator - second.numerator
    if (estimate := Ratio(gains, first.denominator).estimate()) is None:
        return None
    p = 1.0
    if gains.any():
        p = float(stats.wilcoxon(gains[gains != 0], method="approx", correction=True).pvalue)
    return PairedDifference.judged(estimate, p, p)


def allow_for_many(rows: Iterable[dict[str, PairedDifference | None]]) -> None:
    """Judge a table's differences again, in place, by Holm's method.

    The chance that any of them is wrongly called real is then at most 5%, however many there are.
    """
    cells = [(each, row, key) for row in rows for key, each in row.items() if each]
    cells.sort(key=lambda cell: cell[0].wilcoxon_p)
    adjusted = 0.0
    for rank, (each, row, key) in enumerate(cells):
        adjusted = max(adjusted, min(each.wilcoxon_p * (len(cells) - rank), 1.0))
        row[key] = PairedDifference.judged(each.estimate, each.wilcoxon_p, adjusted)


def friedman_p(ratios: Sequence[Ratio]) -> float:
    """Return how likely ranks this uneven would be if three or more policies were all alike."""
    if all((ratio.numerator == ratios[0].numerator).all() for ratio in ratios):
        return 1.0
    return float(stats.friedmanchisquare(*(ratio.numerator for ratio in ratios)).pvalue)
