"""What a page's responses add to what the store knows of it.

A body that the store has learned from is not parsed again. A title that may repeat the request is
passed over, and one that replaces another is believed only when two responses in a row have it.
"""

import zlib
from typing import NamedTuple

from wsdm_adapt.model import Model, Page
from wsdm_adapt.store.pages import NO_CHECKSUM, PageFingerprint, PageRecord
from wsdm_adapt.text.markup import read_html
from wsdm_adapt.text.page import PageText
from wsdm_adapt.worker.jobs.reflected_input import ForgeableHeaders

# Roughly what parsing and storing a page takes.
_SECONDS_PER_PAGE = 0.0002
_SECONDS_PER_BYTE = 1e-7
_TITLE_END = b"</title>"
_LONGEST_HEAD = 8192
# Browsers look this far for a declared encoding, which may follow the title.
_CHARSET_WINDOW = 1024


class PageResponse(NamedTuple):
    """A page's body, with what is needed to parse and to judge it."""

    page: Page
    body: bytes
    charset: str | None
    forgeable: ForgeableHeaders

    def head_only(self) -> "PageResponse | None":
        """Return all that the title needs, which is quick to parse, or None if it has none."""
        if (title_end := self.body.find(_TITLE_END, 0, _LONGEST_HEAD)) < 0:
            return None
        start = self.body[: max(title_end + len(_TITLE_END), _CHARSET_WINDOW)]
        head = start[: start.rfind(b">") + 1]
        # With the checksum of the whole page, it would keep the text from being learned.
        return self._replace(body=head + b"\n" if head == self.body else head)


class PageUpdate:
    """The change to one row of the store: a page, or its edition in another language."""

    def __init__(self, row: str, stored: PageFingerprint | None, *, title_only: bool) -> None:
        self.row = row
        # None for as long as the row is not to be made.
        self.fingerprint = stored
        # The text to store, if a response was believed.
        self.record: PageRecord | None = None
        self.parses = 0
        self._stored = stored
        self._title_only = title_only
        self._has_echo = False

    @property
    def is_news(self) -> bool:
        return self.record is not None or self.fingerprint != self._stored

    @property
    def is_in_doubt(self) -> bool:
        """Return whether a title was seen and not believed, so that the next response matters."""
        is_proposed = (
            self.fingerprint is not None and self.fingerprint.proposed_title != NO_CHECKSUM
        )
        return self._has_echo or is_proposed

    def seconds_for(self, responses: list[PageResponse]) -> float:
        """Return about how long it would take to consider these."""
        sizes = {zlib.crc32(response.body): len(response.body) for response in responses}
        if self.fingerprint:
            sizes.pop(self.fingerprint.body_checksum, None)
        return sum(_SECONDS_PER_PAGE + _SECONDS_PER_BYTE * size for size in sizes.values())

    def consider(self, response: PageResponse, model: Model) -> None:
        """Parse the response unless it is known, and take its text if its title is believed."""
        known, url, checksum = self.fingerprint, response.page.url, zlib.crc32(response.body)
        if known and checksum == known.body_checksum:
            self.fingerprint = known._replace(proposed_title=NO_CHECKSUM)
            return
        self.parses += 1
        text = read_html(response.body, response.charset, url)
        if response.forgeable.may_be_in(
            text.title, model, f"{known.title} {url}" if known else url
        ):
            self._has_echo = True
            return
        if known and text.title != known.title:
            proposed = zlib.crc32(text.title.encode())
            if proposed != known.proposed_title:
                self.fingerprint = known._replace(proposed_title=proposed)
                return
        kept = PageText(text.title, text.language) if self._title_only else text
        self.record = PageRecord.of(self.row, kept)
        self.fingerprint = PageFingerprint(text.title, text.language, checksum, NO_CHECKSUM)
