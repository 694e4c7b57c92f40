"""The default recommender: one learned ranking over usage, links and text."""

from collections.abc import Sequence

from wsdm_adapt.arrays import Bools, Bundle
from wsdm_adapt.recommend.attribution import attribute
from wsdm_adapt.recommend.ranker import Ranker
from wsdm_adapt.recommend.reasons import explain
from wsdm_adapt.recommend.recommender import NOTHING, LatestScores, Pick, Scored, best_places
from wsdm_adapt.recommend.signals import Candidates, SignalReader
from wsdm_adapt.recommend.trail import Pages, newest_pages


class Blend:
    """A score is the page's chance among the trail's candidates, allowed or not."""

    def __init__(self, tables: Bundle, titles: Sequence[str], ranker: Ranker) -> None:
        self._pages = Pages(tables)
        self._reader = SignalReader(tables)
        self._titles = titles
        self._ranker = ranker
        self._latest = LatestScores()

    def rank(self, views: Sequence[int], limit: int, allowed: Bools) -> list[Pick]:
        if (candidates := self._candidates(views)) is None:
            return []
        chances = self._ranker.chances(candidates.signals)
        places = best_places(candidates.pages, chances, limit, allowed)
        reasons = explain(candidates, places, self._titles)
        pages, scores = candidates.pages.take(places), chances.take(places)
        return list(map(Pick, pages.tolist(), scores.tolist(), reasons))

    def score(self, views: Sequence[int], node: int) -> float:
        return self._latest.by_page(views, self._score_all).get(self._pages.of(node), 0.0)

    def signals(self, views: Sequence[int], node: int) -> dict[str, float]:
        """What each kind of evidence adds to the log-odds of a node whose score is above 0."""
        candidates = self._candidates(views)
        assert candidates
        place = candidates.place_of(self._pages.of(node))
        return attribute(self._ranker, candidates.signals, place)

    def _candidates(self, views: Sequence[int]) -> Candidates | None:
        seen = self._pages.seen(views)
        visited = newest_pages(seen)
        return self._reader.read(visited, seen) if visited else None

    def _score_all(self, views: Sequence[int]) -> Scored:
        if (candidates := self._candidates(views)) is None:
            return NOTHING
        return Scored(candidates.pages, self._ranker.chances(candidates.signals))
