"""How much each kind of evidence adds to a page's score, for an owner who asks why."""

import numpy as np

from wsdm_adapt.arrays import Floats
from wsdm_adapt.recommend.layout import SIGNALS
from wsdm_adapt.recommend.ranker import Ranker

# By how a signal's name begins, after the part that says which page of the trail it is about.
_KINDS = {
    "Read next": ("next", "onward"),
    "Read later in a visit": ("later", "ended"),
    "Read together": ("together", "walk", "earlier"),
    "Links": ("link", "backlink", "two_links"),
    "Place in the sitemap": ("below", "nearby"),
    "Popularity": ("popularity",),
    "Visits often end there": ("ending",),
}
_SUBJECT = "Similar subject"
_OTHER = "Other signals"
_STEPS = 64


def _kind(signal: str) -> str:
    name = signal.partition(".")[2]
    if name == "words" or "_like_" in name:
        return _SUBJECT
    return next((kind for kind, starts in _KINDS.items() if name.startswith(starts)), _OTHER)


def attribute(ranker: Ranker, candidates: Floats, place: int) -> dict[str, float]:
    """Shares out the log-odds by which one candidate leads the average one.

    These are integrated gradients: the ranker's slope, averaged along the line between the two.
    """
    usual = candidates.mean(axis=0)
    lead = candidates[place] - usual
    way = usual + np.outer((np.arange(_STEPS) + 0.5) / _STEPS, lead)
    is_active = ranker.units(way) > 0
    slope = ranker.linear + ranker.hidden @ (ranker.output * is_active.mean(axis=0))
    shares: dict[str, float] = {}
    for kind, share in zip(map(_kind, SIGNALS), (slope * lead).tolist(), strict=True):
        shares[kind] = shares.get(kind, 0) + share
    return shares
