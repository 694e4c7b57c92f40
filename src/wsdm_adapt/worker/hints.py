"""What visitors' responses suggest about pages. Nothing in a hint is believed or stored."""

import zlib
from collections.abc import Callable
from typing import NamedTuple

# In place of a language, for a response that turned its visitor away.
GONE = "\n"

_RECHECK_SECONDS = 300
# A site may declare whichever language a request names.
_MOST_LANGUAGES = 50

# A page's id, and the language that a response declared, or GONE.
HintKey = tuple[str, str]


class Hint(NamedTuple):
    """A response that may mean that its page has changed."""

    time: float
    # Of the whole body. None if it was not worked out.
    checksum: int | None = None
    # A quick hash that tells most changes, and nearly every new title.
    glance: int | None = None


class PageHints:
    """Holds at most one waiting hint for each page and language.

    Requests race with each other and with the job here. At worst, that loses one hint.
    """

    def __init__(self, clock: Callable[[], float]) -> None:
        self.waiting: dict[HintKey, Hint] = {}
        # Whether a response may mean that a page is gone or back. The job resets it.
        self.has_news = False
        self._clock = clock
        # By page and language, the last response that was looked at.
        self._latest: dict[str, dict[str, Hint]] = {}
        self._languages = {""}

    def note_page(self, page_id: str, body: bytes, language: str) -> None:
        """Note a page as the host wrote it. One that looks as it last did costs a look-up."""
        if language not in self._languages:
            if len(self._languages) < _MOST_LANGUAGES:
                self._languages.add(language)
            else:
                language = ""
        by_language = self._latest.get(page_id) or self._latest.setdefault(page_id, {})
        last, now = by_language.get(language), self._clock()
        glance = hash(body[:1024]) ^ len(body)
        if last and last.glance == glance and now < last.time + _RECHECK_SECONDS:
            return
        key = page_id, language
        # A page that differs on every response always has a hint waiting, and needs no checksum.
        checksum = None if key in self.waiting else zlib.crc32(body)
        hint = by_language[language] = Hint(now, checksum, glance)
        if checksum is None or last is None or checksum != last.checksum:
            self.waiting[key] = hint

    def note_status(self, page_id: str, *, is_gone: bool, is_withdrawn: bool = False) -> None:
        """Note a response that turned a visitor away, or one that served a withdrawn page."""
        self._latest.pop(page_id, None)
        self.waiting[page_id, GONE if is_gone else ""] = Hint(self._clock())
        self.has_news |= is_gone != is_withdrawn

    def settle(self, key: HintKey, hint: Hint) -> None:
        """Drop a hint that has been dealt with, unless a newer one has replaced it."""
        if self.waiting.get(key) is hint:
            del self.waiting[key]

    def forget_pages(self) -> None:
        """Take every page's next response for news."""
        self._latest = {}
