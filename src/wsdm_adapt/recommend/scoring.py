"""Weighs what visitors did against what the pages say, by how many visitors there have been.

The ranker's probabilities rest on traffic, and `related` on content alone. A score is a mixture of
the two, in which content counts for as much as a few visits do. So it rules a page that few have
passed, and gives way as more do.
"""

import math

import numpy as np

from wsdm_adapt.arrays import Floats
from wsdm_adapt.recommend.layout import COUNT_SCALE, SIGNALS

# A link with less than this chance of being the one that the visitor wants is not offered.
MIN_SCORE = 0.005
# The ranker also knows the trail and the sitemap, so it always has a small say.
_MIN_TRUST = 0.005
# One visit may be chance, so the first hardly counts.
_DISCOUNT = 0.8
_EARLIER_PAGES_WEIGHT = 0.3
_EARLIER_TRUST = 1.5
_MAX_EARLIER_TRUST = 0.3
# Counts are noisy, so traffic must exceed wandering by this factor before it counts.
_BEYOND_CHANCE = 2
# The content gets only this part of what is taken off, so that clear evidence still comes first.
_TO_CONTENT = 0.5
_LEAD = 1.05
_NEARLY = 0.9
# A series' next part no longer leads once a page has had this many visits, and under this share of
# the moves from it go there.
_TELLING_VISITS = 50
_FEW_GO_ON = 0.05

_RELATED = SIGNALS.index("last.related")
_TRAIL_RELATED = SIGNALS.index("trail.related")
_TRAIL_BOTH = SIGNALS.index("trail.both")
_BELOW = SIGNALS.index("last.below")
_SEQUEL = SIGNALS.index("last.sequel")
_NEXT_SHARE = SIGNALS.index("last.next_share")
_NEWNESS = SIGNALS.index("candidate.newness")
_LAST_NEWNESS = SIGNALS.index("visit.last_newness")
_LAST_VISITS = SIGNALS.index("visit.last_visits")


def mixed_scores(
    signals: Floats, probabilities: Floats, prior_visits: float, wandering: Floats | None = None
) -> Floats:
    """Return the candidates' scores, from 0 to 1, given the ranker's probabilities.

    `prior_visits` is how many visits the content is worth. `wandering` is the probability that
    clicks at random would give each candidate. That much is no evidence.
    """
    if not len(signals):
        return probabilities
    trust = trust_in_traffic(signals, prior_visits)
    related = signals[:, _RELATED] ** 2 + _EARLIER_PAGES_WEIGHT * signals[:, _TRAIL_RELATED] ** 2
    used = trust
    if wandering is not None:
        probabilities = np.maximum(probabilities - _BEYOND_CHANCE * wandering, 0)
        used *= 1 - _TO_CONTENT * (1 - probabilities.sum())
    # A new page has had no chance of traffic, so for it the content keeps its whole weight.
    scores: Floats = trust * probabilities + (1 - used + used * signals[:, _NEWNESS]) * related
    # Where the last page has had few visits, those to earlier pages still say something.
    if trust < _MAX_EARLIER_TRUST:
        earlier = np.minimum(_EARLIER_TRUST * signals[:, _TRAIL_BOTH], _MAX_EARLIER_TRUST)
        scores += np.maximum(earlier - trust, 0) * probabilities
    best = scores.item(scores.argmax())
    if (leader := _leader(signals, scores, best)) is not None and scores.item(leader) < best:
        best = scores[leader] = best * _LEAD
    if best > 1:
        scores /= best
    return scores


def _leader(signals: Floats, scores: Floats, best: float) -> int | None:
    """Return the place of a series' next part, or else of a child that is nearly the best.

    Numbered pages that visitors do not read in order are no series. A visitor who has just opened
    a section expects its own pages first.
    """
    sequel = int(signals[:, _SEQUEL].argmax())
    if signals.item(sequel, _SEQUEL) and (
        _visits(signals) < _TELLING_VISITS or signals.item(sequel, _NEXT_SHARE) ** 2 >= _FEW_GO_ON
    ):
        return sequel
    if not np.count_nonzero(below := signals[:, _BELOW]):
        return None
    as_child = scores * (below > 0)
    child = int(as_child.argmax())
    return child if as_child.item(child) >= _NEARLY * best else None


def trust_in_traffic(signals: Floats, prior_visits: float) -> float:
    """Return the ranker's part in the scores. There must be a candidate."""
    visits = max(_visits(signals) - _DISCOUNT, 0)
    trust = visits / (visits + prior_visits) if prior_visits else 1
    return max(trust * (1 - signals.item(0, _LAST_NEWNESS)), _MIN_TRUST)


def _visits(signals: Floats) -> float:
    """Return the last page's visits. There must be a candidate."""
    return math.expm1(signals.item(0, _LAST_VISITS) * COUNT_SCALE)
