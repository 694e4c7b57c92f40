"""Chooses a block's links from a policy's suggestions, by the owner's pins, boosts and rules."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import chain, islice

import numpy as np

from wsdm_adapt.arrays import Bools
from wsdm_adapt.engine.block.link import Link
from wsdm_adapt.engine.block.offerable import Offerable
from wsdm_adapt.engine.block.selection import QuotaCounts, Selection
from wsdm_adapt.engine.visitor import Suggestion
from wsdm_adapt.model import Page
from wsdm_adapt.recommend import Pick, reasons
from wsdm_adapt.recommend.recommender import Scored
from wsdm_adapt.recommend.scoring import MIN_SCORE

PINNED = "Featured on this site"
_PINNED_SCORE = 1.0
# How far below the block a boost, or a quota, reaches into a list that a policy has made itself.
_BOOST_DEPTH = 50
_SPARE = 15
# How many pages, the nearest in the sitemap, are compared by subject to fill a block.
_COMPARED = 400
# The least cosine of two pages' LSA vectors.
_SAME_SUBJECT = 0.5
# How many of those are kept for a page, and for how many pages.
_KEPT = 50
_CACHED_PAGES = 2000


class Editorial:
    """Chooses a block's links from those that may be offered."""

    def __init__(self, offerable: Offerable) -> None:
        self._offerable = offerable
        self._traits = offerable.traits
        self._cached_tied_to = lru_cache(_CACHED_PAGES)(self._tied_to)

    def wanted(self, limit: int, page: Page | None) -> int:
        """Return how many suggestions a policy should make, to end up with `limit`."""
        if page is None:
            return limit
        selection = self._offerable.selection(page)
        return limit + (_BOOST_DEPTH if selection.is_weighted else _SPARE * bool(selection.quotas))

    def boost(self, node: int) -> float:
        return 1 if self._traits.boosts is None else self._traits.boosts.item(node)

    def selection(self, page: Page, seen: Sequence[int], limit: int) -> Selection:
        """Return what a recommender must go by, to need no spare suggestions."""
        selection = self._offerable.selection(page)
        if self._offerable.pins and (pins := self.choose(page, (), seen, limit)):
            nodes_on = self._traits.model.nodes_on
            return selection._replace(taken=[nodes_on(each)[0] for each in pins])
        return selection

    def fill(
        self, selection: Selection, views: Sequence[int], picks: Sequence[Pick], limit: int
    ) -> list[Pick]:
        """Return more picks for a short block: the pages most like the last one viewed.

        Fewer links beat unrelated ones, so each is on that page's subject or is its sister.
        Only where the owner's rules steer the block do the nearest in the sitemap follow.
        """
        traits = self._traits
        here = traits.first.item(views[-1])
        if selection.is_ruled:
            nodes, merit = self._likeness(here, selection.allowed)
        else:
            nodes, merit = self._cached_tied_to(here)
        if not len(nodes):
            return []
        is_seen = np.zeros(len(traits.first), np.bool_)
        is_seen[traits.first.take(views)] = True
        selection = selection._replace(
            allowed=selection.allowed & ~is_seen,
            taken=[*selection.taken, *(pick.node for pick in picks)],
        )
        places = selection.best_places(nodes, merit, limit - len(picks))
        reason = reasons.SUGGESTED.format(traits.model.titles[here])
        score = 0.0 if selection.is_ruled else MIN_SCORE
        return [Pick(node, score, reason) for node in nodes.take(places).tolist()]

    def _tied_to(self, here: int) -> Scored:
        """Return the page's sisters and the pages on its subject, with their likeness."""
        nodes, merit = self._likeness(here, self._offerable.anywhere & ~self._traits.is_in_menu)
        best = np.argsort(-merit, kind="stable")[: min(np.count_nonzero(merit >= 1), _KEPT)]
        return Scored(nodes[best], merit[best])

    def _likeness(self, here: int, allowed: Bools) -> Scored:
        """Return the allowed pages, with 1 or more for a sister or a page on the same subject.

        A list or an index is a little like every page, so none is among them.
        """
        vectors, sisters = self._traits.corpus.vectors, self._offerable.sisters
        nodes = np.flatnonzero(self._traits.may_fill & ~self._offerable.is_list & allowed)
        start = max(int(nodes.searchsorted(here)) - _COMPARED // 2, 0)
        near = slice(start, start + _COMPARED)
        cosine = np.zeros(len(nodes))
        cosine[near] = np.maximum(vectors.take(nodes[near], axis=0) @ vectors[here], 0)
        is_sister = (sisters.take(nodes) == sisters[here]) & (sisters[here] >= 0)
        is_tied = is_sister | (cosine >= _SAME_SUBJECT)
        return Scored(nodes, is_tied + cosine + 1e-3 / (1 + np.abs(nodes - here)))

    def choose(
        self, page: Page, suggestions: Iterable[Suggestion], seen: Sequence[int], limit: int
    ) -> dict[Page, Link]:
        """Return the pins and then the policy's pages, each once, as far as they may be offered."""
        selection, traits, offers = self._offerable.selection(page), self._traits, suggestions
        is_allowed = selection.allowed.data
        if selection.is_weighted:
            offers = (each for each in offers if is_allowed[each.node])
            offers = self._weighted(selection, offers, limit + _BOOST_DEPTH)
        if self._offerable.pins:
            offers = chain(self._pinned(page, seen), offers)
        chosen: dict[Page, Link] = {}
        pages, titles = traits.pages, traits.model.titles
        counts = QuotaCounts(selection.quotas) if selection.quotas else None
        for offer in offers:
            node = offer.node
            target = pages[node]
            if not (target and is_allowed[node]) or target is page or target in chosen:
                continue
            if counts and counts.admit(node, is_pinned=offer.reason == PINNED):
                continue
            chosen[target] = Link(
                target.url, titles[node], offer.score, offer.reason, offer.emphasis
            )
            if len(chosen) == limit:
                break
        return chosen

    def _pinned(self, page: Page, seen: Sequence[int]) -> Iterator[Suggestion]:
        for applies_to, nodes in self._offerable.pins:
            if applies_to(page.url):
                for node in nodes:
                    if node not in seen:
                        yield Suggestion(node, _PINNED_SCORE, PINNED)

    def _weighted(
        self, selection: Selection, offers: Iterator[Suggestion], depth: int
    ) -> Iterator[Suggestion]:
        """Yield the offers with boosted and preferred pages moved, and the rest in order."""
        head = list(islice(offers, depth))
        weights = selection.weights(np.array([offer.node for offer in head], np.intp)).tolist()
        # A policy may list pages in any order, and need not score them. Ranking by a score that
        # never rises down the list leaves its order as it is.
        rank_score, merits = math.inf, []
        for place, (offer, weight) in enumerate(zip(head, weights, strict=True), 1):
            rank_score = min(rank_score, offer.score if offer.score > 0 else 1 / place)
            merits.append(rank_score * weight)
        order = sorted(range(len(head)), key=merits.__getitem__, reverse=True)
        for offer in chain(map(head.__getitem__, order), offers):
            factor = self.boost(offer.node)
            yield offer if factor == 1 else replace(offer, score=offer.score * factor)
