"""The queue of what visitors tell us: by the controls, and by searching the site.

A request only appends. The background thread reads search pages, and writes.
"""

import time
from collections import Counter, deque
from contextlib import suppress
from typing import NamedTuple

from wsdm_adapt.config import Config
from wsdm_adapt.engine.snapshot import Snapshot
from wsdm_adapt.errors import AdaptError
from wsdm_adapt.history.feedback import Event, Result, SiteSearch
from wsdm_adapt.http.headers import Headers
from wsdm_adapt.model import Model, Page
from wsdm_adapt.store import Database, feedback

# For one session. Searches stop first, so that they leave room for the controls.
MAX_REMARKS = 200
MAX_SEARCHES = 100
MAX_SEARCH_PAGE_BYTES = 2**20
_EVENTS_WAITING = 10_000
_SEARCHES_WAITING = 32
_SESSIONS_COUNTED = 20_000
_MAX_QUERY = 200
# Parsing holds the interpreter lock that requests need.
_PARSING_SECONDS = 0.02


class SearchView(NamedTuple):
    session: int
    time: int
    # As typed. It goes no further than this queue.
    query: str
    url: str
    headers: Headers
    body: bytes


class Remarks:
    def __init__(self, config: Config) -> None:
        self._selector = config.goal.search_results
        self._events: deque[tuple[Model, Event]] = deque(maxlen=_EVENTS_WAITING)
        self._searches: deque[SearchView] = deque(maxlen=_SEARCHES_WAITING)
        self._taken: list[tuple[Model, Event]] = []
        self._counts: Counter[int] = Counter()

    def admit(self, snapshot: Snapshot, session: int, limit: int) -> bool:
        """Counts one more for the session, as far as this worker can know, if there is room."""
        stored = len(snapshot.goals.feedback.get(session, ())) if snapshot.goals else 0
        count = max(self._counts[session], stored)
        if count >= limit:
            return False
        if len(self._counts) >= _SESSIONS_COUNTED:
            self._counts.clear()
        self._counts[session] = count + 1
        return True

    def add(self, model: Model, event: Event) -> None:
        self._events.append((model, event))

    def add_search(self, view: SearchView) -> None:
        self._searches.append(view)

    def sync(self, db: Database, snapshot: Snapshot) -> None:
        until = time.thread_time() + _PARSING_SECONDS
        while self._searches and time.thread_time() < until:
            view = self._searches.popleft()
            with suppress(AdaptError):  # a body that does not decode
                if search := _read_search(view, self._selector, snapshot):
                    self.add(snapshot.model, Event(view.session, view.time, search))
        if not self._taken:
            self._taken = [self._events.popleft() for _ in range(len(self._events))]
        if self._taken:
            with db.transaction():
                for model, event in self._taken:
                    _store(db, model, event)
            self._taken = []


def _store(db: Database, model: Model, event: Event) -> None:
    """Here the limit is exact, since writers take turns. A button pressed twice counts once."""
    if feedback.count_for(db, event.session) >= MAX_REMARKS:
        return
    if not isinstance(event.remark, SiteSearch):
        stored = feedback.read_session(db, model, event.session)
        if [each.remark for each in stored if each.time <= event.time][-1:] == [event.remark]:
            return
    feedback.add(db, model, [event])


def _read_search(view: SearchView, selector: str | None, snapshot: Snapshot) -> SiteSearch | None:
    """A search page may be personal, so nothing is kept of it that is not public already."""
    from wsdm_adapt.ingest.crawl.answers import fetched, html_of
    from wsdm_adapt.text.results import read_results

    model, lexicon = snapshot.model, snapshot.corpus.lexicon
    if lexicon is None:
        return None
    response, host = fetched(view.url, 200, view.headers, view.body), view.url.split("/")[2]
    charset = response.headers.get_content_charset()
    found = read_results(html_of(response), charset, response.url, selector)

    def words_of(page: Page, text: str) -> list[str]:
        terms = set(lexicon.terms_on(page.node).tolist())
        stems = sorted(lexicon.stems_in(text))
        return [stem for stem in stems if terms.issuperset(lexicon.find([stem]))]

    def result(url: str, *texts: str) -> Result | None:
        page = model.match_referer(url, host)
        if page is None or page.node < 0 or not snapshot.offerable(page)[page.node]:
            return None
        return Result(page.node, *(words_of(page, text) for text in texts))

    return SiteSearch(
        sorted(lexicon.stems_in(view.query[:_MAX_QUERY])),
        [each for listing in found.results if (each := result(*listing))],
        [each for link in found.others if (each := result(*link))],
    )
