"""The simple recommenders: the baselines that a policy has to beat, and `trending`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

import numpy as np

from wsdm_adapt.arrays import Bundle, Floats, Ints
from wsdm_adapt.recommend import reasons
from wsdm_adapt.recommend.recommender import Allowed, Pick, best_places
from wsdm_adapt.recommend.signals import PageLookup, newest_pages
from wsdm_adapt.text import Corpus

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# Room for a full block after the visitor's own pages and those that may not be offered.
_LIST_LENGTH = 500


class Baseline(ABC):
    """A recommender that scores pages by the visitor's last page alone."""

    reason_template: str

    def __init__(self, tables: Bundle, titles: Sequence[str], corpus: Corpus) -> None:
        self._pages = PageLookup(tables)
        self._tables = tables
        self._titles = titles
        self._corpus = corpus

    @abstractmethod
    def _after(self, page: int) -> tuple[Ints, Floats]:
        """Return the pages to suggest after this one, and their scores, which are above 0."""

    def rank(self, views: Sequence[int], limit: int, allowed: Allowed) -> list[Pick]:
        seen = self._pages.seen(views)
        if not (visited := newest_pages(seen)):
            return []
        pages, scores = self._unseen_after(visited[-1], seen)
        places = best_places(pages, scores, limit, allowed)
        reason = self.reason_template.format(self._titles[visited[-1]])
        found = zip(pages[places].tolist(), scores[places].tolist(), strict=True)
        return [Pick(page, score, reason) for page, score in found]

    def score(self, views: Sequence[int], node: int) -> float:
        seen = self._pages.seen(views)
        if not (visited := newest_pages(seen)):
            return 0.0
        pages, scores = self._unseen_after(visited[-1], seen)
        return float(scores[pages == self._pages.of(node)].sum())

    def _unseen_after(self, page: int, seen: Sequence[int]) -> tuple[Ints, Floats]:
        pages, scores = self._after(page)
        unseen = ~np.isin(pages, seen)
        return pages[unseen], scores[unseen]


class Popular(Baseline):
    """Recommends the most visited pages, whatever the trail."""

    reason_template = reasons.POPULAR
    # The table that it goes by.
    counts = "popularity"

    def _after(self, page: int) -> tuple[Ints, Floats]:
        return self._most_visited

    @cached_property
    def _most_visited(self) -> tuple[Ints, Floats]:
        popularity = self._tables[self.counts]
        return _highest(popularity / max(popularity.sum(), 1))


class Trending(Popular):
    """Recommends the pages that are read much now, and more than they used to be."""

    counts = "trend"


class Transitions(Baseline):
    """Recommends the pages most often opened straight after the last one."""

    reason_template = reasons.READ_BY_OTHERS

    def _after(self, page: int) -> tuple[Ints, Floats]:
        row = slice(*self._tables["next_ptr"][page : page + 2])
        return self._tables["next_page"][row], self._tables["next_share"][row]


class Related(Baseline):
    """Recommends the pages whose TF-IDF vectors are most similar to the last one's."""

    reason_template = reasons.RELATED

    def _after(self, page: int) -> tuple[Ints, Floats]:
        return self._cached_most_similar(page)

    @cached_property
    def _cached_most_similar(self) -> Callable[[int], tuple[Ints, Floats]]:
        return lru_cache(maxsize=4096)(self._most_similar)

    def _most_similar(self, page: int) -> tuple[Ints, Floats]:
        corpus = self._corpus
        row = slice(*corpus.term_ptr[page : page + 2])
        return _highest(corpus.term_weights[row] @ self._postings[corpus.term_ids[row]])

    @cached_property
    def _postings(self) -> "csr_array":
        """Return the inverted index: a row of pages and weights for each term."""
        return self._corpus.tf_idf().T.tocsr()


def _highest(scores: Floats) -> tuple[Ints, Floats]:
    """Return the pages with the highest positive scores, in page order, and those scores."""
    pages = np.flatnonzero(scores > 0)
    if len(pages) > _LIST_LENGTH:
        pages = np.sort(pages[np.argpartition(-scores[pages], _LIST_LENGTH)[:_LIST_LENGTH]])
    return pages, scores[pages]
