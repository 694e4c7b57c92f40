"""The recommenders: the content model, and a search for the words of any of the others."""

import copy
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, Self

import numpy as np

from wsdm_adapt.arrays import Bundle, Ints, unnest
from wsdm_adapt.goal.feedback import FeedbackEvent, WordChoice
from wsdm_adapt.goal.rankers.searches import NO_ROLES, PageRoles, SessionSteps, Trail, pages_in
from wsdm_adapt.goal.rankers.weights import CONTENT, EVERYONE, WORDS_A_PAGE, load_weights
from wsdm_adapt.goal.rankers.word_models import LEARNED, UNTRAINED, WordFinder
from wsdm_adapt.goal.text.lexicon import SIGNATURE_WORDS, Lexicon
from wsdm_adapt.recommend.ranker import Ranker
from wsdm_adapt.recommend.recommender import (
    NOTHING,
    Allowed,
    LatestScores,
    Pick,
    Recommender,
    Scored,
    best_places,
)
from wsdm_adapt.recommend.signals import PageLookup, SignalReader, newest_pages

# A policy asks for a model by this and its name.
PREFIX = "goal-"
MODELS = ("content", *LEARNED, *UNTRAINED)
BECAUSE = "Because you are reading about "

_WORDS_IN_A_REASON = 2
_PAGES_BEHIND_A_REASON = 3
_KEYWORDS_TO_SHARE = 16
_PAGES_BEHIND_WORDS = 8
_WORD_DECAY = 0.6
_SPELLINGS_KEPT = 8192


class GoalRecommender(ABC):
    """A `Recommender` that can also tell the visitor's words. `models` are by audience class."""

    def __init__(
        self, tables: Bundle, lexicon: Lexicon, roles: PageRoles, models: Mapping[str, Any]
    ) -> None:
        self.has_audience_models = len(models) > 1
        self._pages = PageLookup(tables)
        self._lexicon = lexicon
        self._spell = lru_cache(_SPELLINGS_KEPT)(lexicon.spellings.__getitem__)
        self._roles = roles
        self._models = models
        self._model = models[EVERYONE]
        self._events: Sequence[FeedbackEvent] = ()
        self._times: Sequence[int] = ()
        self._latest = LatestScores()

    def for_session(
        self, events: Sequence[FeedbackEvent], times: Sequence[int], audience: str = EVERYONE
    ) -> Self:
        """Return a copy that uses one session's feedback, and its audience class's model.

        `times` are those of the session's first views. Any other views follow the events.
        """
        own = copy.copy(self)
        own._events, own._times, own._latest = events, times, LatestScores()
        own._model = self._models.get(audience, self._model)
        return own

    def rank(self, views: Sequence[int], limit: int, allowed: Allowed) -> list[Pick]:
        """Return the best allowed pages, each with a reason that names the visitor's words."""
        (pages, scores), about = self._search(views)
        if not about:
            return []
        places = best_places(pages, scores, limit, allowed)
        pages, scores = pages.take(places), scores.take(places)
        reasons = [
            BECAUSE + ", ".join(map(self._spell, terms))
            for terms in self._reason_terms(about, pages)
        ]
        return list(map(Pick, pages.tolist(), scores.tolist(), reasons))

    def score(self, views: Sequence[int], node: int) -> float:
        """Return one page's score, or 0 if it is no candidate."""
        by_page = self._latest.by_page(views, lambda views: self._search(views)[0])
        return by_page.get(self._pages.of(node), 0.0)

    def words(
        self, views: Sequence[int], count: int = SIGNATURE_WORDS, home: int = -1
    ) -> list[int]:
        """Return the terms that the visitor seems to be after, best first.

        Those that they picked in this search lead, and those that they passed over are left out.
        Picking none starts afresh, so that the words never run out. The `home` page is
        where a visit starts and not what it is about, so it counts only if it is all there is.
        """
        visit = self._visit(views)
        picked: list[int] = []
        asked_about: set[int] = set()
        began = max((goal for goal in visit.goals if goal < len(visit.steps) - 1), default=-1)
        for place, item in visit.feedback_items:
            if isinstance(item, WordChoice) and place > began:
                asked_about.update(self._lexicon.find(item.shown))
                picked = self._lexicon.find(item.picked)
                if not picked:
                    asked_about.clear()
        trail = visit.current_trail()
        if any(page != home for page in pages_in(trail)):
            trail = [step for step in trail if step != home]
        found = self._words(trail)[: count + len(asked_about)]
        others = [term for term in found if term not in asked_about]
        return [*dict.fromkeys(picked + others)][:count]

    def _visit(self, views: Sequence[int]) -> SessionSteps:
        return SessionSteps.of(self._pages.seen(views), self._times, self._events, self._roles)

    @abstractmethod
    def _words(self, trail: Trail) -> list[int]:
        """Return the model's terms, best first."""

    @abstractmethod
    def _search(self, views: Sequence[int]) -> tuple[Scored, list[int]]:
        """Return the scores of unseen pages, and the terms that a reason may name, best first."""

    @abstractmethod
    def _reason_terms(self, about: list[int], pages: Ints) -> list[list[int]]:
        """Return the terms for each page's reason."""


class ContentModel(GoalRecommender):
    """Ranks as blend does. A score is the page's probability among the trail's candidates."""

    _model: Ranker

    def __init__(
        self, tables: Bundle, lexicon: Lexicon, roles: PageRoles, models: Mapping[str, Ranker]
    ) -> None:
        super().__init__(tables, lexicon, roles, models)
        self._reader = SignalReader(unnest("goal", tables), CONTENT)

    def _words(self, trail: Trail) -> list[int]:
        worth: Counter[int] = Counter()
        newest = list(dict.fromkeys(reversed(pages_in(trail))))[:_PAGES_BEHIND_WORDS]
        for age, page in enumerate(newest):
            terms = self._lexicon.keywords[page, :WORDS_A_PAGE]
            weights = self._lexicon.keyword_weights[page, :WORDS_A_PAGE]
            # A page has one vote, so that one with no clear subject cannot drown the others.
            weights = weights * (_WORD_DECAY**age / max(weights.sum(), 1))
            worth.update(dict(zip(terms.tolist(), weights.tolist(), strict=True)))
        return [term for term, _ in worth.most_common() if term >= 0]

    def _search(self, views: Sequence[int]) -> tuple[Scored, list[int]]:
        seen = self._pages.seen(views)
        searched = newest_pages(seen)
        # Only these can split a visit into several searches.
        if self._events or self._roles is not NO_ROLES:
            searched = pages_in(self._visit(views).current_trail())
        if not searched:
            return NOTHING, []
        candidates = self._reader.read(searched, seen)
        newest = self._lexicon.keywords.take(candidates.trail[:_PAGES_BEHIND_A_REASON], axis=0)
        about = [term for term in newest[:, :WORDS_A_PAGE].ravel().tolist() if term >= 0]
        if not about:
            return NOTHING, []
        return Scored(candidates.pages, self._model.softmax(candidates.signals)), about

    def _reason_terms(self, about: list[int], pages: Ints) -> list[list[int]]:
        """Return the trail's best keyword, and the best other that each page has, or the next."""
        subject, *others = dict.fromkeys(about)
        named = []
        for keywords in self._lexicon.keywords.take(pages, axis=0)[:, :_KEYWORDS_TO_SHARE].tolist():
            own = set(keywords)
            shared = [term for term in others if term in own]
            named.append([subject, *(shared or others)[:1]])
        return named


class WordSearch(GoalRecommender):
    """Searches for the model's best four words. A score is BM25."""

    _model: WordFinder

    def _words(self, trail: Trail) -> list[int]:
        terms: list[int] = self._model(trail, self._lexicon).tolist()
        return terms

    def _search(self, views: Sequence[int]) -> tuple[Scored, list[int]]:
        terms = self.words(views)
        pages, scores = self._lexicon.index.search(terms)
        unseen = ~np.isin(pages, self._pages.seen(views))
        return Scored(pages[unseen], scores[unseen]), terms

    def _reason_terms(self, about: list[int], pages: Ints) -> list[list[int]]:
        terms = np.array(about, np.int32)
        named = []
        for page in pages.tolist():
            own = self._lexicon.terms_on(page)
            is_on_page = own.take(own.searchsorted(terms), mode="clip") == terms
            named.append(terms[is_on_page][:_WORDS_IN_A_REASON].tolist())
        return named


class EmptyRecommender:
    """Stands in for every model until some page's words are known."""

    has_audience_models = False

    def rank(self, views: Sequence[int], limit: int, allowed: Allowed) -> list[Pick]:
        return []

    def score(self, views: Sequence[int], node: int) -> float:
        return 0.0

    def for_session(
        self, events: Sequence[FeedbackEvent], times: Sequence[int], audience: str
    ) -> Self:
        return self


def goal_recommenders(
    tables: Bundle, lexicon: Lexicon | None, roles: PageRoles, weights: str | None
) -> dict[str, Recommender]:
    """Return the recommenders by the names that policies use.

    `weights` are a site's own, as training wrote them.
    """
    if lexicon is None:
        return {PREFIX + name: EmptyRecommender() for name in MODELS}
    models: dict[str, Mapping[str, Any]] = dict(load_weights(weights))
    models |= {name: {EVERYONE: finder} for name, finder in UNTRAINED.items()}
    kinds = {name: ContentModel if name == "content" else WordSearch for name in MODELS}
    return {
        PREFIX + name: kind(tables, lexicon, roles, models[name]) for name, kind in kinds.items()
    }
