"""The queue of what visitors tell us: by the controls, and by searching the site.

A request only appends. A job reads the search pages, and the outbox writes.
"""

import time
from collections import deque
from collections.abc import Callable, Hashable, Mapping
from contextlib import suppress
from functools import lru_cache
from threading import Lock
from typing import Any, NamedTuple

from cachetools import FIFOCache

from wsdm_adapt.config import Config
from wsdm_adapt.engine.snapshot import Snapshot
from wsdm_adapt.errors import AdaptError
from wsdm_adapt.goal.feedback import FeedbackEvent, SearchResult, SiteSearch, question_of
from wsdm_adapt.goal.state import state_of
from wsdm_adapt.goal.store import feedback
from wsdm_adapt.goal.text.lexicon import lexicon_of
from wsdm_adapt.http.headers import Headers
from wsdm_adapt.model import Model, Page
from wsdm_adapt.store import Database
from wsdm_adapt.worker.outbox import EntryKind

# For one session. Searches stop first, so that they leave room for the controls.
MAX_FEEDBACK = 200
MAX_SEARCHES = 100
MAX_SEARCH_PAGE_BYTES = 2**20
_SEARCHES_WAITING = 32
_SESSIONS_COUNTED = 20_000
_SESSIONS_REMEMBERED = 1000
_MAX_QUERY = 200
# Parsing holds the interpreter lock that requests need.
_PARSING_SECONDS = 0.02


class SearchView(NamedTuple):
    """A response of the site's search page, waiting to be parsed."""

    session: int
    time: int
    # As typed. It goes no further than this queue.
    query: str
    url: str
    headers: Headers
    body: bytes


class _TakenAnswers(NamedTuple):
    """A session's answers, with the fingerprint of the sitemap whose nodes they name."""

    fingerprint: str = ""
    events: tuple[FeedbackEvent, ...] = ()


_NONE_TAKEN = _TakenAnswers()


class FeedbackQueue:
    """Takes feedback from requests. `send` queues an event for the store."""

    def __init__(
        self, config: Config, send: Callable[[tuple[Model, FeedbackEvent]], object]
    ) -> None:
        self._selector = config.goal.search_results
        self._send = send
        self._searches: deque[SearchView] = deque(maxlen=_SEARCHES_WAITING)
        # By session, a list that holds its count. Threads share it with no lock.
        self._counts: Callable[[int], list[int]] = lru_cache(_SESSIONS_COUNTED)(lambda key: [0])
        # By session, the latest answers that this worker took, which the snapshot may lack yet.
        self._taken: FIFOCache[int, _TakenAnswers] = FIFOCache(_SESSIONS_REMEMBERED)
        self._lock = Lock()

    def admit(self, snapshot: Snapshot, session: int, limit: int) -> bool:
        """Count one more for the session, as far as this worker can know, if there is room."""
        stored = len(state_of(snapshot).feedback.get(session, ()))
        kept = self._counts(session)
        if (count := max(kept[0], stored)) < limit:
            kept[0] = count + 1
        return count < limit

    def add(self, model: Model, event: FeedbackEvent) -> None:
        """Queue an event, whose nodes are this model's, for the store."""
        self._send((model, event))
        if question_of(event.item):
            with self._lock:
                events = (*self._taken_from(model, event.session), event)
                self._taken[event.session] = _TakenAnswers(model.fingerprint, events)

    def answers(self, snapshot: Snapshot, session: int) -> Mapping[Hashable, FeedbackEvent]:
        """Return the session's latest answer to each question, by `question_of`."""
        stored = state_of(snapshot).feedback.get(session, ())
        taken = self._taken_from(snapshot.model, session)
        if not (stored or taken):
            return {}
        events = sorted([*stored, *taken], key=lambda event: event.time)
        return {question_of(event.item): event for event in events}

    def _taken_from(self, model: Model, session: int) -> tuple[FeedbackEvent, ...]:
        try:
            fingerprint, events = self._taken.get(session, _NONE_TAKEN)
        except KeyError:  # Another thread has just dropped it.
            return ()
        return events if fingerprint == model.fingerprint else ()

    def add_search(self, view: SearchView) -> None:
        """Queue a search page for parsing. If too many are waiting, the oldest is dropped."""
        self._searches.append(view)

    def read_searches(self, snapshot: Snapshot, *, read_all: bool) -> None:
        """Turn the waiting search pages into feedback, or as many as take a moment."""
        until = time.thread_time() + _PARSING_SECONDS
        # A stopping worker may take the last one from under the job.
        with suppress(IndexError):
            while self._searches and (read_all or time.thread_time() < until):
                view = self._searches.popleft()
                with suppress(AdaptError):  # a body that does not decode
                    if search := _read_search(view, self._selector, snapshot):
                        self.add(snapshot.model, FeedbackEvent(view.session, view.time, search))

    def after_fork(self) -> None:
        """Leave the waiting search pages to the parent."""
        self._searches.clear()


class FeedbackEntries(EntryKind[tuple[Model, FeedbackEvent]]):
    """What a visitor told us, with the model whose nodes it names."""

    name = "feedback"

    def write(self, db: Database, entries: list[tuple[Model, FeedbackEvent]]) -> None:
        for model, event in entries:
            feedback.add_answer(db, model, event, MAX_FEEDBACK)

    def dump(self, entry: tuple[Model, FeedbackEvent]) -> Any:
        model, event = entry
        return [event.session, event.time, feedback.as_text(event, model)]

    def load(self, data: Any, sitemap: Model) -> tuple[Model, FeedbackEvent]:
        session, time, text = data
        return sitemap, feedback.by_session([(time, 0, session, text)], sitemap)[session][0]


def _read_search(view: SearchView, selector: str | None, snapshot: Snapshot) -> SiteSearch | None:
    """Return what a search page listed. It may be personal, so only public words are kept."""
    from wsdm_adapt.goal.text.results import read_results
    from wsdm_adapt.ingest.crawl.answers import fetched, html_of

    model, lexicon = snapshot.model, lexicon_of(snapshot.corpus)
    if lexicon is None:
        return None
    response, host = fetched(view.url, 200, view.headers, view.body), view.url.split("/")[2]
    charset = response.headers.get_content_charset()
    found = read_results(html_of(response), charset, response.url, selector)

    def words_of(page: Page, text: str) -> list[str]:
        terms = set(lexicon.terms_on(page.node).tolist())
        stems = sorted(lexicon.stems_in(text))
        return [stem for stem in stems if terms.issuperset(lexicon.find([stem]))]

    def result(url: str, *texts: str) -> SearchResult | None:
        page = model.match_referer(url, host)
        if page is None or page.node < 0 or not snapshot.offerable.is_public(page):
            return None
        return SearchResult(page.node, *(words_of(page, text) for text in texts))

    return SiteSearch(
        sorted(lexicon.stems_in(view.query[:_MAX_QUERY])),
        [each for listing in found.results if (each := result(*listing))],
        [each for link in found.others if (each := result(*link))],
    )
