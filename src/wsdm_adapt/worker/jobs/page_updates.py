"""What a page's responses add to what the store knows of it.

A body that the store has learned from is not parsed again. A title that may repeat the request is
passed over, and one that replaces another is believed only when two responses in a row have it.
"""

import zlib
from typing import NamedTuple

from wsdm_adapt.model import Model, Page
from wsdm_adapt.store.pages import NO_CHECKSUM, PageRecord, Sighting
from wsdm_adapt.text.markup import read_html
from wsdm_adapt.text.page import PageText
from wsdm_adapt.worker.jobs.reflected_input import Claims

# Roughly what parsing and storing a page takes.
_SECONDS_PER_PAGE = 0.0002
_SECONDS_PER_BYTE = 1e-7
_TITLE_END = b"</title>"
_LONGEST_HEAD = 8192
# Browsers look this far for a declared encoding, which may follow the title.
_CHARSET_WINDOW = 1024


class Response(NamedTuple):
    page: Page
    body: bytes
    charset: str | None
    claims: Claims

    def head_only(self) -> "Response | None":
        """All that the title needs, which is quick to parse."""
        if (title_end := self.body.find(_TITLE_END, 0, _LONGEST_HEAD)) < 0:
            return None
        start = self.body[: max(title_end + len(_TITLE_END), _CHARSET_WINDOW)]
        head = start[: start.rfind(b">") + 1]
        # With the checksum of the whole page, it would keep the text from being learned.
        return self._replace(body=head + b"\n" if head == self.body else head)


class PageUpdate:
    """For one row of the store: a page, or one of its editions in another language."""

    def __init__(self, row: str, stored: Sighting | None, *, title_only: bool) -> None:
        self.row = row
        # None for as long as the row is not to be made.
        self.sighting = stored
        # The text to store, if a response was believed.
        self.record: PageRecord | None = None
        self.parses = 0
        self._stored = stored
        self._title_only = title_only
        self._has_echo = False

    @property
    def is_news(self) -> bool:
        return self.record is not None or self.sighting != self._stored

    @property
    def is_in_doubt(self) -> bool:
        """Whether a title was seen and not believed, so that the next response matters."""
        is_proposed = self.sighting is not None and self.sighting.proposed_title != NO_CHECKSUM
        return self._has_echo or is_proposed

    def seconds_for(self, responses: list[Response]) -> float:
        """About how long it would take to consider these."""
        sizes = {zlib.crc32(response.body): len(response.body) for response in responses}
        if self.sighting:
            sizes.pop(self.sighting.body_checksum, None)
        return sum(_SECONDS_PER_PAGE + _SECONDS_PER_BYTE * size for size in sizes.values())

    def consider(self, response: Response, model: Model) -> None:
        known, url, checksum = self.sighting, response.page.url, zlib.crc32(response.body)
        if known and checksum == known.body_checksum:
            self.sighting = known._replace(proposed_title=NO_CHECKSUM)
            return
        self.parses += 1
        text = read_html(response.body, response.charset, url)
        if response.claims.may_be_in(text.title, model, f"{known.title} {url}" if known else url):
            self._has_echo = True
            return
        if known and text.title != known.title:
            proposed = zlib.crc32(text.title.encode())
            if proposed != known.proposed_title:
                self.sighting = known._replace(proposed_title=proposed)
                return
        kept = PageText(text.title, text.language) if self._title_only else text
        self.record = PageRecord.of(self.row, kept)
        self.sighting = Sighting(text.title, text.language, checksum, NO_CHECKSUM)
