"""The recommenders: the content model, and a search for the words of any of the others."""

import copy
import itertools
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any, Self

import numpy as np

from wsdm_adapt.arrays import Bools, Bundle, Floats, Ints, unnest
from wsdm_adapt.history.feedback import Event, WordChoice
from wsdm_adapt.recommend.goal import PREFIX
from wsdm_adapt.recommend.goal.searches import PageRoles, Trail, Visit, pages_in
from wsdm_adapt.recommend.goal.weights import CONTENT, EVERYONE, WORDS_A_PAGE, load_weights
from wsdm_adapt.recommend.goal.word_models import LEARNED, UNTRAINED
from wsdm_adapt.recommend.recommender import Pick, best_places
from wsdm_adapt.recommend.signals import Pages, SignalReader
from wsdm_adapt.text.lexicon import SIGNATURE_WORDS, Lexicon

MODELS = ("content", *LEARNED, *UNTRAINED)
BECAUSE = "Because you are reading about "

_WORDS_IN_A_REASON = 2
_PAGES_BEHIND_A_REASON = 3
_KEYWORDS_TO_SHARE = 16
_PAGES_BEHIND_WORDS = 8
_WORDS_KEPT = 8192
_WORD_DECAY = 0.6
_NO_PAGES = np.zeros(0, np.intp), np.zeros(0, np.float32)


class Goal(ABC):
    """A `Recommender` that can also tell the visitor's words. It offers nothing without text."""

    def __init__(
        self, tables: Bundle, lexicon: Lexicon | None, roles: PageRoles, models: Mapping[str, Any]
    ) -> None:
        self._pages = Pages(tables)
        self._lexicon = lexicon
        self._roles = roles
        self._has_roles = roles != PageRoles()
        self._models = models
        self._model = models[EVERYONE]
        self._events: Sequence[Event] = ()
        self._times: Sequence[int] = ()
        spell = lru_cache(_WORDS_KEPT)(lexicon.spellings.__getitem__) if lexicon else str
        self._spell: Callable[[int], str] = spell
        # A policy may ask for the score of every node, for the same trail each time.
        self._last_scores: tuple[tuple[int, ...] | None, dict[int, float]] = None, {}
        self.has_audience_models = len(models) > 1

    def for_visit(
        self, events: Sequence[Event], times: Sequence[int], audience: str = EVERYONE
    ) -> Self:
        """For one session. `times` are those of its first views; any others follow the events."""
        own = copy.copy(self)
        own._events, own._times, own._last_scores = events, times, (None, {})
        own._model = self._models.get(audience, self._model)
        return own

    def rank(self, views: Sequence[int], limit: int, allowed: Bools) -> list[Pick]:
        if (lexicon := self._lexicon) is None:
            return []
        pages, scores, about = self._scored(views, lexicon)
        if not about:
            return []
        places = best_places(pages, scores, limit, allowed)
        pages, scores = pages.take(places), scores.take(places)
        named = self._shared(about, pages, lexicon)
        reasons = {terms: BECAUSE + ", ".join(map(self._spell, terms)) for terms in set(named)}
        return list(map(Pick, pages.tolist(), scores.tolist(), map(reasons.__getitem__, named)))

    def score(self, views: Sequence[int], node: int) -> float:
        scored_views, by_page = self._last_scores
        if self._lexicon and scored_views != tuple(views):
            pages, scores, _ = self._scored(views, self._lexicon)
            by_page = dict(zip(pages.tolist(), scores.tolist(), strict=True))
            self._last_scores = tuple(views), by_page
        return by_page.get(self._pages.of(node), 0.0)

    def words(self, views: Sequence[int], count: int = SIGNATURE_WORDS) -> list[int]:
        """The terms that the visitor seems to be after, best first.

        Those that they picked in this search lead, and those that they passed over are left out.
        """
        if (lexicon := self._lexicon) is None:
            return []
        visit = self._visit(views)
        picked: list[int] = []
        refused: set[int] = set()
        began = max((goal for goal in visit.goals if goal < len(visit.steps) - 1), default=-1)
        for place, remark in visit.remarks:
            if isinstance(remark, WordChoice) and place > began:
                refused.update(lexicon.find(remark.shown))
                picked = lexicon.find(remark.picked) + [t for t in picked if t not in refused]
        found = self._words(visit.current_trail(), lexicon)[: count + len(refused)]
        return [*dict.fromkeys(picked), *(term for term in found if term not in refused)][:count]

    def _visit(self, views: Sequence[int]) -> Visit:
        return Visit.of([*map(self._pages.of, views)], self._times, self._events, self._roles)

    @abstractmethod
    def _words(self, trail: Trail, lexicon: Lexicon) -> list[int]: ...

    @abstractmethod
    def _scored(self, views: Sequence[int], lexicon: Lexicon) -> tuple[Ints, Floats, list[int]]:
        """Unseen pages, their scores, and the terms that a reason may name, best first."""

    @abstractmethod
    def _shared(self, about: list[int], pages: Ints, lexicon: Lexicon) -> list[tuple[int, ...]]:
        """For each page, the terms for its reason."""


class ContentModel(Goal):
    """Ranks as blend does. A score is the page's chance among the trail's candidates."""

    def __init__(
        self, tables: Bundle, lexicon: Lexicon | None, roles: PageRoles, models: Mapping[str, Any]
    ) -> None:
        super().__init__(tables, lexicon, roles, models)
        if lexicon:
            self._reader = SignalReader(unnest("goal", tables), CONTENT)

    def _words(self, trail: Trail, lexicon: Lexicon) -> list[int]:
        worth: Counter[int] = Counter()
        newest = list(dict.fromkeys(reversed(pages_in(trail))))[:_PAGES_BEHIND_WORDS]
        for age, page in enumerate(newest):
            weights = lexicon.keyword_weights[page, :WORDS_A_PAGE] * _WORD_DECAY**age
            worth.update(dict(zip(lexicon.keywords[page].tolist(), weights.tolist(), strict=False)))
        return [term for term, _ in worth.most_common() if term >= 0]

    def _scored(self, views: Sequence[int], lexicon: Lexicon) -> tuple[Ints, Floats, list[int]]:
        seen = searched = self._pages.visited(views)
        if self._events or self._has_roles:
            searched = pages_in(self._visit(views).current_trail())
        if not searched:
            return *_NO_PAGES, []
        pages, signals, trail, _ = self._reader.read(searched)
        newest = lexicon.keywords.take(trail[:_PAGES_BEHIND_A_REASON], axis=0)[:, :WORDS_A_PAGE]
        if not (about := [term for row in newest.tolist() for term in row if term >= 0]):
            return *_NO_PAGES, []
        if searched != seen:
            unseen = ~np.isin(pages, seen)
            pages, signals = pages[unseen], signals[unseen]
        return pages, self._model.chances(signals), about

    def _shared(self, about: list[int], pages: Ints, lexicon: Lexicon) -> list[tuple[int, ...]]:
        """The trail's best keyword, and the best other one that the page shares, if any."""
        subject, *others = dict.fromkeys(about)
        named: list[tuple[int, ...]] = [(subject, other) for other in others] or [(subject,)]
        place = dict(zip(others, itertools.count()))
        shared, place_of = place.keys().__and__, place.__getitem__
        rows = lexicon.keywords.take(pages, axis=0)[:, :_KEYWORDS_TO_SHARE].tolist()
        return [named[min(map(place_of, shared(row)), default=0)] for row in rows]


class WordSearch(Goal):
    """Searches for the model's best four words. A score is BM25."""

    def _words(self, trail: Trail, lexicon: Lexicon) -> list[int]:
        terms: list[int] = self._model(trail, lexicon).tolist()
        return terms

    def _scored(self, views: Sequence[int], lexicon: Lexicon) -> tuple[Ints, Floats, list[int]]:
        terms = self.words(views)
        pages, scores = lexicon.index.search(terms)
        unseen = ~np.isin(pages, self._pages.visited(views))
        return pages[unseen], scores[unseen], terms

    def _shared(self, about: list[int], pages: Ints, lexicon: Lexicon) -> list[tuple[int, ...]]:
        terms = np.array(about, np.int32)
        named = []
        for page in pages.tolist():
            own = lexicon.terms_on(page)
            has = own.take(own.searchsorted(terms), mode="clip") == terms
            named.append(tuple(terms[has][:_WORDS_IN_A_REASON].tolist()))
        return named


def goal_recommenders(
    tables: Bundle, lexicon: Lexicon | None, roles: PageRoles, weights: str | None
) -> dict[str, Goal]:
    """`weights` are a site's own, as training wrote them."""
    models: dict[str, Mapping[str, Any]] = dict(load_weights(weights))
    models |= {name: {EVERYONE: finder} for name, finder in UNTRAINED.items()}
    return {
        PREFIX + name: (ContentModel if name == "content" else WordSearch)(
            tables, lexicon, roles, models[name]
        )
        for name in MODELS
    }
