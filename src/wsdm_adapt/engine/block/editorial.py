"""Applies the owner's pins and boosts to a policy's suggestions, and drops near-duplicates."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice

import numpy as np

from wsdm_adapt.arrays import Bools
from wsdm_adapt.config import Config
from wsdm_adapt.engine.block.block import Link
from wsdm_adapt.engine.visitor import Suggestion
from wsdm_adapt.globs import compile_page_globs
from wsdm_adapt.model import Model, Page
from wsdm_adapt.text import Corpus

PINNED = "Featured on this site"
_PINNED_SCORE = 1.0
# How far down a policy's list a boost, or the search for a page that is no copy, can reach.
_BOOST_DEPTH = 50
_MOST_SPARE = 15


class Editorial:
    """Chooses a block's links. It is built off the request path, so it may visit every page."""

    def __init__(self, config: Config, model: Model, corpus: Corpus) -> None:
        self._model = model
        self._pins = [
            (compile_page_globs([where]), _pinned_nodes(model, targets))
            for where, targets in config.editorial.pin.items()
        ]
        self._boosts: dict[Page | None, float] = {}
        for pattern, factor in config.editorial.boost.items():
            for page in _pages_matching(model, pattern):
                self._boosts[page] = self._boosts.get(page, 1) * factor
        self._pages = list(map(model.page_of, range(model.size)))
        # By node, one value for all of a page's nodes and those of its near-duplicates.
        originals = corpus.duplicate_of.tolist()
        self._groups = [originals[p.node] if p and p.node >= 0 else p for p in self._pages]
        # Each spare suggestion costs time, so a site with few copies asks for few.
        copies = int(np.count_nonzero(corpus.duplicate_of != np.arange(corpus.size)))
        self._spare = min(copies, math.ceil(200 * copies / corpus.size), _MOST_SPARE)

    def wanted(self, limit: int) -> int:
        """Return how many suggestions to ask the policy for, to end up with `limit`."""
        return limit + (_BOOST_DEPTH if self._boosts else self._spare)

    def boost(self, node: int) -> float:
        return self._boosts.get(self._model.page_of(node), 1)

    def choose(
        self,
        page: Page,
        suggestions: Iterable[Suggestion],
        seen: Sequence[int],
        allowed: Bools,
        limit: int,
    ) -> dict[Page, Link]:
        """Return the pins and then the policy's pages, each once, if `allowed` allows it."""
        offers = suggestions
        if self._boosts:
            offers = (each for each in offers if allowed[each.node])
            offers = self._boosted(islice(offers, self.wanted(limit)))
        if self._pins:
            offers = chain(self._pinned(page, seen), offers)
        chosen: dict[Page, Link] = {}
        pages, titles, groups = self._pages, self._model.titles, self._groups
        is_allowed, taken = allowed.data, set()
        for offer in offers:
            node = offer.node
            target = pages[node]
            if target and is_allowed[node] and target is not page and groups[node] not in taken:
                chosen[target] = Link(
                    target.url, titles[node], offer.score, offer.reason, offer.emphasis
                )
                if len(chosen) == limit:
                    break
                taken.add(groups[node])
        return chosen

    def _pinned(self, page: Page, seen: Sequence[int]) -> Iterator[Suggestion]:
        for applies_to, nodes in self._pins:
            if applies_to(page.url):
                for node in nodes:
                    if node not in seen:
                        yield Suggestion(node, _PINNED_SCORE, PINNED)

    def _boosted(self, offers: Iterable[Suggestion]) -> list[Suggestion]:
        """Return the offers with boosted pages moved by their new scores, and the rest in order."""
        ranked = []
        # A policy may list pages in any order, and need not score them. Ranking by a score that
        # never rises down the list leaves its order as it is.
        rank_score = math.inf
        for place, offer in enumerate(offers, 1):
            rank_score = (
                min(rank_score, offer.score) if offer.score > 0 else min(rank_score, 1 / place)
            )
            factor = self.boost(offer.node)
            ranked.append((rank_score * factor, replace(offer, score=offer.score * factor)))
        return [offer for _, offer in sorted(ranked, key=lambda pair: -pair[0])]


def _pages_matching(model: Model, pattern: str) -> list[Page]:
    fits = compile_page_globs([pattern])
    return [page for page in model.pages if fits(page.url)]


def _pinned_nodes(model: Model, patterns: Sequence[str]) -> list[int]:
    pages = (page for pattern in patterns for page in _pages_matching(model, pattern))
    return [node for page in pages for node in model.nodes_on(page)[:1]]
