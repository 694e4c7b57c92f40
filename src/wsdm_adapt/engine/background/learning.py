"""Learning titles, words and links from the responses that anonymous visitors get.

A request only hands over a reference to its body. The background thread parses it, within a
small share of the process's time, since parsing holds the interpreter lock that requests need.
"""

import time
import zlib
from collections.abc import Callable
from typing import NamedTuple

from wsdm_adapt.engine.background.echoes import Claims
from wsdm_adapt.engine.block.offerable import understands
from wsdm_adapt.model import Model, Page
from wsdm_adapt.store import Database, pages
from wsdm_adapt.store.pages import NO_CHECKSUM, PageRecord, Sighting
from wsdm_adapt.text.page import PageText, language_tag

_SHARE_OF_TIME = 0.02
_BURST_SECONDS = 0.25
_WAITING_BYTES = 8 * 2**20
_PAGES_REMEMBERED = 50_000
# A site may declare whichever language a request names.
_MOST_LANGUAGES = 100
_NO_CLAIMS = Claims()

_RECHECK_SECONDS = 300
# A page that needs parsing more often than this differs on every response, as one with a CSRF
# token does. It then rests, twice as long each time.
_FREE_PARSES = 4
_FIRST_REST_SECONDS = 60
_LONGEST_REST_SECONDS = 6 * 3600


# A page's id, and the language that a response declared.
_Key = tuple[str, str]


class _Offer(NamedTuple):
    page: Page
    body: bytes
    charset: str | None
    claims: Claims


class _Schedule(NamedTuple):
    """When a page is worth another look."""

    glance: int | None = None
    same_glance_after: float = 0
    any_body_after: float = 0
    parses: int = 0
    has_proposal: bool = False


def _glance(body: bytes) -> int:
    """Tells most changes, and nearly every new title, without reading the whole page."""
    return hash(body[:1024]) ^ len(body)


class Learner:
    """`offer` may race with itself and with `sync`. At worst, that loses one look at a page."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._waiting: dict[_Key, list[_Offer]] = {}
        self._room = _WAITING_BYTES
        self._schedules: dict[_Key, _Schedule] = {}
        self._languages: set[str] = set()
        self._allowance = _BURST_SECONDS
        self._allowed_at = time.monotonic()

    def wants(self, page: Page, body: bytes, language: str) -> bool:
        """Whether `offer` would take this response. Most of them hold nothing new."""
        key = page.id, language
        # Two are enough to confirm a changed title.
        if self._room <= 0 or len(self._waiting.get(key, ())) >= 2:
            return False
        if (schedule := self._schedules.get(key)) is None:
            return True
        now = self._clock()
        return now >= schedule.any_body_after and (
            now >= schedule.same_glance_after or _glance(body) != schedule.glance
        )

    def offer(
        self,
        page: Page,
        body: bytes,
        charset: str | None,
        language: str = "",
        claims: Claims = _NO_CLAIMS,
    ) -> None:
        """`body` is the host's own, decompressed, for the page's exact URL."""
        if self.wants(page, body, language):
            offer = _Offer(page, body, charset, claims)
            self._waiting.setdefault((page.id, language), []).append(offer)
            self._room -= len(body)

    def sync(self, db: Database, model: Model) -> None:
        now = time.monotonic()
        earned = (now - self._allowed_at) * _SHARE_OF_TIME
        self._allowance, self._allowed_at = min(self._allowance + earned, _BURST_SECONDS), now
        if not self._waiting or self._allowance <= 0:
            return
        started = time.thread_time()
        try:
            self._learn_waiting(db, model, until=started + self._allowance)
        finally:
            self._allowance -= time.thread_time() - started
            held = (len(offer.body) for offers in [*self._waiting.values()] for offer in offers)
            self._room = _WAITING_BYTES - sum(held)

    def _learn_waiting(self, db: Database, model: Model, until: float) -> None:
        # By id, since the sitemap may have been read again since a page was offered.
        listed = {key: model.page(key[0]) for key in [*self._waiting]}
        ids = {
            key: model.node_ids[page.node]
            for key, page in listed.items()
            if page and page.node >= 0
        }
        editions = [pages.edition_id(id, language_tag(key[1])) for key, id in ids.items()]
        stored = pages.sightings(db, {*ids.values(), *editions})
        lessons: dict[_Key, _Lesson] = {}
        for key in listed:
            offers = self._waiting.pop(key)
            if offers and key in ids and (row := self._row(ids[key], key[1], stored)):
                lesson = _Lesson(row, stored.get(row), offers, model, is_edition=row != ids[key])
                lessons[key] = lesson
                if lesson.record:
                    stored[row] = lesson.sighting
            if time.thread_time() > until:
                break
        if news := [lesson for lesson in lessons.values() if lesson.is_news]:
            with db.transaction():
                pages.save(db, [lesson.record for lesson in news if lesson.record])
                for lesson in news:
                    pages.note_sighting(db, lesson.row, lesson.sighting)
        if len(self._schedules) > _PAGES_REMEMBERED:
            self._schedules.clear()
        for key, lesson in lessons.items():
            self._schedules[key] = self._next_look(key, lesson)

    def _row(self, node_id: str, declared: str, stored: dict[str, Sighting]) -> str | None:
        """Where a response in this language belongs: the page keeps the first that was seen."""
        language, known = language_tag(declared), stored.get(node_id)
        if known is None or understands(known.language, language):
            return node_id
        if len(self._languages) < _MOST_LANGUAGES:
            self._languages.add(language)
        return pages.edition_id(node_id, language) if language in self._languages else None

    def _next_look(self, key: _Key, lesson: "_Lesson") -> _Schedule:
        now = self._clock()
        last = self._schedules.get(key, _Schedule())
        has_calmed = lesson.parses == 0 and now >= last.same_glance_after
        parses = 0 if has_calmed else last.parses + lesson.parses
        has_proposal = lesson.has_echo or lesson.sighting.proposed_title != NO_CHECKSUM
        rest = 0
        if lesson.parses and parses > _FREE_PARSES and (last.has_proposal or not has_proposal):
            doublings = min(parses - _FREE_PARSES - 1, 16)
            rest = min(_FIRST_REST_SECONDS << doublings, _LONGEST_REST_SECONDS)
        glance = None if has_proposal else lesson.glance
        return _Schedule(glance, now + _RECHECK_SECONDS, now + rest, parses, has_proposal)


class _Lesson:
    """What some responses for one page add to what the store knows of it."""

    def __init__(
        self,
        row: str,
        stored: Sighting | None,
        offers: list[_Offer],
        model: Model,
        is_edition: bool,
    ) -> None:
        self.row = row
        self.has_echo = False
        self._model = model
        self._is_edition = is_edition
        self.record: PageRecord | None = None
        self.sighting = stored or Sighting("", "", NO_CHECKSUM, NO_CHECKSUM)
        self.parses = 0
        self._is_known = stored is not None
        for offer in offers[:]:
            self._consider(offer)
            self.glance = _glance(offer.body)
        self.is_news = self._is_known and (self.record is not None or self.sighting != stored)

    def _consider(self, offer: _Offer) -> None:
        from wsdm_adapt.text.markup import read_html

        known = self.sighting
        checksum = zlib.crc32(offer.body)
        if checksum == known.body_checksum:
            self.sighting = known._replace(proposed_title=NO_CHECKSUM)
            return
        self.parses += 1
        page = read_html(offer.body, offer.charset, offer.page.url)
        if offer.claims.may_be_in(page.title, self._model, f"{known.title} {offer.page.url}"):
            self.has_echo = True
            return
        if self._is_known and page.title != known.title:
            # A page may echo other parts of the request too, so one response is not believed.
            proposed = zlib.crc32(page.title.encode())
            if proposed != known.proposed_title:
                self.sighting = known._replace(proposed_title=proposed)
                return
        self._is_known = True
        kept = PageText(page.title, page.language) if self._is_edition else page
        self.record = PageRecord.of(self.row, kept)
        self.sighting = Sighting(page.title, page.language, checksum, NO_CHECKSUM)
