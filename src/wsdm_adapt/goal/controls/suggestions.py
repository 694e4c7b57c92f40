"""What Suggest finds. All that it depends on is in its URL, so any worker can show it again."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import islice
from typing import NamedTuple, Self
from urllib.parse import urlencode

import numpy as np
from werkzeug import Request

from wsdm_adapt.engine.block.page_traits import language_of
from wsdm_adapt.engine.snapshot import Snapshot
from wsdm_adapt.engine.visitor import Suggestion
from wsdm_adapt.goal.feedback import FeedbackEvent, Grade, Rating, link_key
from wsdm_adapt.goal.other_sites.outside_search import TIMEOUT_SECONDS, OutsideSearch
from wsdm_adapt.goal.other_sites.site_index import OtherSites
from wsdm_adapt.goal.text.lexicon import SIGNATURE_WORDS, lexicon_of
from wsdm_adapt.ingest.fetch import origin_of
from wsdm_adapt.model import Page
from wsdm_adapt.model.urls import host_of
from wsdm_adapt.store.views import MICROSECONDS
from wsdm_adapt.text.page import clean, language_tag

WORDS_SHOWN = 8
_RESULTS = 5
_CANDIDATES = 200
_MAX_DESCRIPTION = 160
# A link's key, its grade and the time, as a URL holds them.
_GRADE_IN_URL = re.compile(r"([0-9]{1,10})\.([0-4])\.([0-9]{1,18})")


class SuggestQuery(NamedTuple):
    """What one press of Suggest searches for."""

    page: Page
    # Best first. The first `picked` are the visitor's own choice.
    stems: Sequence[str]
    picked: int
    # The visit's length when it asked. Pages that it has seen since stay on the list, to be rated.
    views: int
    time: int
    # The page's language, if only its response has told it.
    language: str

    @classmethod
    def in_url(cls, request: Request, snapshot: Snapshot, page: Page) -> Self:
        """Return the query that a URL holds, without any word that no page of the site has."""
        given, lexicon = request.args, lexicon_of(snapshot.corpus)
        named = islice(dict.fromkeys(given.getlist("word")), WORDS_SHOWN)
        stems = [lexicon.terms[term] for term in lexicon.find(named)] if lexicon else []
        numbers = (max(given.get(key, 0, int), 0) for key in ("picked", "views", "time"))
        picked, views, time = numbers
        return cls(page, stems, picked, views, time, stated_language(request))

    @property
    def query_string(self) -> str:
        numbers = {"picked": self.picked, "views": self.views, "time": self.time}
        return page_query(self.page, self.language, word=self.stems, **numbers)

    @property
    def searched(self) -> list[str]:
        """Return the stems to search for: the visitor's own picks, or else the best few."""
        return list(self.stems[: self.picked or SIGNATURE_WORDS])


class SuggestResult(NamedTuple):
    """A link on Suggest's page."""

    url: str
    title: str
    # Empty for a page that is not the site's own.
    page_id: str = ""
    site: str = ""
    snippet: str = ""

    @property
    def key(self) -> int:
        return link_key(self.page_id or self.url)


class GivenGrade(NamedTuple):
    """A visitor's latest rating of one link."""

    time: int
    grade: Grade


def grades_given(
    request: Request, snapshot: Snapshot, answers: Iterable[FeedbackEvent]
) -> dict[int, GivenGrade]:
    """Return the latest grades by `SuggestResult.key`.

    The URL carries them too, since another worker may have taken one a moment ago.
    """
    found = filter(None, map(_GRADE_IN_URL.fullmatch, request.args.getlist("given")))
    given = [(int(each[1]), GivenGrade(int(each[3]), Grade(int(each[2])))) for each in found]
    for _, time, item in answers:
        if isinstance(item, Rating):
            page = snapshot.model.page_of(item.page) if item.page >= 0 else None
            given.append((link_key(page.id) if page else item.link, GivenGrade(time, item.grade)))
    return dict(sorted(given, key=lambda pair: pair[1].time))


def query_with_grades(query: SuggestQuery, given: Mapping[int, GivenGrade]) -> str:
    """Return the query string of Suggest's page, with the newest grades that it could show."""
    newest = sorted(given.items(), key=lambda pair: pair[1].time)[-3 * _RESULTS :]
    return query.query_string + "".join(f"&given={k}.{grade}.{time}" for k, (time, grade) in newest)


def stated_language(request: Request) -> str:
    """Return the language that a form or URL names, or "" if the page's own applies."""
    return language_tag(request.values.get("lang", ""))


def page_query(page: Page, language: str, **more: object) -> str:
    """Return the query string for one of the pages that the controls open."""
    stated = {"lang": language} if language else {}
    return urlencode({"page": page.id, **stated, **more}, doseq=True)


def spelled(snapshot: Snapshot, stems: Sequence[str]) -> list[str]:
    """Return the words as the site most often writes them."""
    lexicon = lexicon_of(snapshot.corpus)
    return [lexicon.spellings[term] for term in lexicon.find(stems)] if lexicon else []


def outside_words(snapshot: Snapshot, query: SuggestQuery) -> str:
    """Return the text that is sent to the search endpoint."""
    return " ".join(spelled(snapshot, query.searched))


def on_this_site(
    snapshot: Snapshot, query: SuggestQuery, views: Sequence[int], dismissed: Collection[int]
) -> list[SuggestResult]:
    """Return the site's own best pages for the query, among those not seen when it was asked."""
    lexicon, page = lexicon_of(snapshot.corpus), query.page
    if lexicon is None:
        return []
    nodes, scores = lexicon.best_pages(query.searched)
    allowed, seen = snapshot.offerable(page), [*views[: query.views], *dismissed]
    best = np.flatnonzero(allowed[nodes] & ~np.isin(nodes, seen))[:_CANDIDATES]
    found = (Suggestion(int(nodes[place]), float(scores[place]), "") for place in best)
    chosen = snapshot.editorial.choose(page, found, seen, _RESULTS)
    return [
        SuggestResult(link.url, link.title, target.id, snippet=_description(snapshot, target))
        for target, link in chosen.items()
    ]


def _description(snapshot: Snapshot, page: Page) -> str:
    return clean(snapshot.attributes[page.node].description, _MAX_DESCRIPTION)


def on_other_sites(
    sites: OtherSites, snapshot: Snapshot, query: SuggestQuery
) -> list[SuggestResult]:
    """Return the best pages for the query in the indexes of other sites."""
    language = language_of(snapshot.model, query.page)
    pages = sites.search(tuple(query.searched), language, _RESULTS)
    return [SuggestResult(found.url, found.title, site=site) for site, found in pages]


def from_the_endpoint(
    search: OutsideSearch, snapshot: Snapshot, query: SuggestQuery, now: int
) -> tuple[str, list[SuggestResult]]:
    """Return the search's state ("answered", "waiting" or "failed") and what it found."""
    words, answers = outside_words(snapshot, query), search.answers
    if (results := answers.get(words)) is None:
        is_recent = query.time > now - TIMEOUT_SECONDS * MICROSECONDS
        return "waiting" if is_recent and words not in answers else "failed", []
    offers = (
        SuggestResult(url, title, site=host_of(origin[1]), snippet=snippet)
        for url, title, snippet in results
        if (origin := origin_of(url)) and _may_show(snapshot, query.page, url, origin[1])
    )
    return "answered", list(islice(offers, _RESULTS))


def _may_show(snapshot: Snapshot, page: Page, url: str, host: str) -> bool:
    """Return whether to show a result, which may be a page of ours that we must not offer."""
    if host_of(host) not in snapshot.model.hosts:
        return True
    target = snapshot.model.match_url(url)
    return target is not None and target is not page and bool(snapshot.offerable(page)[target.node])
