"""The default recommender, a learned ranking over usage, links and text, and its attributions."""

from collections.abc import Sequence

import numpy as np

from wsdm_adapt.arrays import Bundle, Floats
from wsdm_adapt.recommend.layout import SIGNALS
from wsdm_adapt.recommend.ranker import AimWeights, Ranker
from wsdm_adapt.recommend.reasons import explain
from wsdm_adapt.recommend.recommender import (
    NOTHING,
    Allowed,
    LatestScores,
    Pick,
    Scored,
    best_places,
)
from wsdm_adapt.recommend.scoring import MIN_SCORE, mixed_scores, trust_in_traffic
from wsdm_adapt.recommend.signals import (
    Candidates,
    PageLookup,
    SignalReader,
    newest_pages,
    place_of,
)

# By how a signal's name begins, after the part that says which page of the trail it is about.
_KINDS = {
    "Read next": ("next", "onward"),
    "Read later in a visit": ("later", "ended"),
    "Read together": ("together", "walk", "earlier", "both"),
    "Links": ("link", "backlink", "two_links"),
    "Place in the sitemap": ("below", "nearby", "sequel"),
    "Popularity": ("popularity", "visits"),
    "Visits often end there": ("ending",),
}
_SUBJECT = "Similar subject"
_CONVERSIONS = "Leads to a goal"
_OTHER = "Other signals"
_INTEGRATION_STEPS = 64
# The ranker's odds grow about as this power of a page's visits, and goals count on that scale too.
_LIFT_POWER = 1.5


class Blend:
    """Recommends by a learned ranker over the trail's candidates.

    A score is the page's chance of being the one that the visitor wants, among all of those
    candidates, allowed or not. One below `MIN_SCORE` counts as 0.
    """

    def __init__(
        self, tables: Bundle, titles: Sequence[str], weights: AimWeights, lift: Floats | None = None
    ) -> None:
        """`lift` is a factor for each page's score, by how often it leads to the owner's goals."""
        self._lift = None if lift is None else np.asarray(lift) ** _LIFT_POWER
        self._wandering = tables["wandering"]
        self._pages = PageLookup(tables)
        self._reader = SignalReader(tables)
        self._titles = titles
        self._ranker, self._prior_visits = weights
        self._latest = LatestScores()

    def rank(self, views: Sequence[int], limit: int, allowed: Allowed) -> list[Pick]:
        if (candidates := self._candidates(views)) is None:
            return []
        scores = self._scores(candidates)
        places = best_places(candidates.pages, scores, limit, allowed)
        if len(places) and scores.item(places[-1]) < MIN_SCORE:
            boosts = (
                1 if isinstance(allowed, np.ndarray) else allowed.weights(candidates.pages[places])
            )
            places = places[scores.take(places) * np.maximum(boosts, 1) >= MIN_SCORE]
        reasons = explain(candidates, places, self._titles)
        pages, scores = candidates.pages.take(places), scores.take(places)
        return list(map(Pick, pages.tolist(), scores.tolist(), reasons))

    def score(self, views: Sequence[int], node: int) -> float:
        return self._latest.by_page(views, self._score_all).get(self._pages.of(node), 0.0)

    def signals(self, views: Sequence[int], node: int) -> dict[str, float]:
        """Return what each kind of evidence adds to the log-odds of a node that scores above 0."""
        candidates = self._candidates(views)
        assert candidates
        place = place_of(self._pages.of(node), candidates.pages)
        signals = candidates.signals
        probabilities = self._ranker.softmax(signals)
        scores = self._mixed(candidates, probabilities)
        shares = attribute(self._ranker, signals, place)
        # The ranker explains only its own part of the score. The content explains the rest.
        own = min(
            trust_in_traffic(signals, self._prior_visits) * probabilities[place] / scores[place], 1
        )
        shares = {kind: own * share for kind, share in shares.items()}
        log_scores = np.log(np.maximum(scores, 1e-30))
        shares[_SUBJECT] += log_scores[place] - log_scores.mean() - sum(shares.values())
        if self._lift is not None:
            log_lift = np.log(self._lift.take(candidates.pages))
            shares[_CONVERSIONS] = float(log_lift[place] - log_lift.mean())
        return {kind: float(share) for kind, share in shares.items()}

    def _scores(self, candidates: Candidates) -> Floats:
        scores = self._mixed(candidates, self._ranker.softmax(candidates.signals))
        return self._lifted(candidates, scores)

    def _mixed(self, candidates: Candidates, probabilities: Floats) -> Floats:
        wandering = self._wandering.take(candidates.pages) if self._wandering.size else None
        return mixed_scores(candidates.signals, probabilities, self._prior_visits, wandering)

    def _lifted(self, candidates: Candidates, scores: Floats) -> Floats:
        """Return the scores with the same sum, moved toward the pages that lead to goals."""
        if self._lift is None or not len(scores):
            return scores
        lifted: Floats = scores * self._lift.take(candidates.pages)
        lifted *= scores.sum() / lifted.sum()
        return lifted

    def _candidates(self, views: Sequence[int]) -> Candidates | None:
        seen = self._pages.seen(views)
        visited = newest_pages(seen)
        return self._reader.read(visited, seen) if visited else None

    def _score_all(self, views: Sequence[int]) -> Scored:
        if (candidates := self._candidates(views)) is None:
            return NOTHING
        scores = self._scores(candidates)
        return Scored(candidates.pages, scores * (scores >= MIN_SCORE))


def _kind(signal: str) -> str:
    """Return the kind of evidence that a signal belongs to, as the console names it."""
    name = signal.partition(".")[2]
    if name in ("words", "related") or "_like_" in name:
        return _SUBJECT
    return next((kind for kind, starts in _KINDS.items() if name.startswith(starts)), _OTHER)


def attribute(ranker: Ranker, candidates: Floats, place: int) -> dict[str, float]:
    """Return each kind of evidence's part in the log-odds by which a candidate leads the mean.

    These are integrated gradients: the ranker's gradient, averaged along the line between the two.
    """
    baseline = candidates.mean(axis=0)
    difference = candidates[place] - baseline
    path = baseline + np.outer(
        (np.arange(_INTEGRATION_STEPS) + 0.5) / _INTEGRATION_STEPS, difference
    )
    is_active = ranker.units(path) > 0
    gradient = ranker.linear + ranker.hidden @ (ranker.output * is_active.mean(axis=0))
    shares: dict[str, float] = {}
    for kind, share in zip(map(_kind, SIGNALS), (gradient * difference).tolist(), strict=True):
        shares[kind] = shares.get(kind, 0) + share
    return shares
