"""Cuts a document in two at the block's place, whether it comes whole or in chunks.

Invariant: the pieces handed back, in order, are the bytes that were fed. Nothing is held back
but an unfinished tag, or what precedes the start of the document.
"""

import re

from wsdm_adapt.http.outcomes import Skip
from wsdm_adapt.http.scanner import Findings, Place, Scanner

# An unfinished tag is read again with each chunk. Past this many bytes of that, we give up.
MAX_REREAD = 16 * 2**20
_LONG_TAG = 64
_REMEMBERED_PAGES = 4096
# Browsers look this far for a declared encoding.
_CHARSET_WINDOW = 1024
_SHIFTING_CHARSET = re.compile(rb"""charset\s*+=\s*+["']?iso-2022""", re.IGNORECASE)

# Most pages are served many times unchanged, and hashing costs a tenth of scanning. Python's
# hash of bytes is keyed SipHash, so a collision cannot be arranged.
_remembered: dict[tuple[int, int, bool, Place], tuple[int, Findings]] = {}


class Splitter:
    def __init__(self, place: Place) -> None:
        self.findings = Findings()
        self._place = place
        self._scanner: Scanner | None = None
        self._held = bytearray()
        self._opening = b""
        self._reread = 0

    @property
    def held(self) -> bytes:
        return bytes(self._held)

    def feed(self, chunk: bytes, last: bool) -> tuple[bytes, bytes | None]:
        """The bytes that may go on, and, if the place is among them, the bytes after it."""
        findings = self.findings
        if findings.has_place or findings.refusal:
            return chunk, None
        if self._scanner is None:
            return self._feed_first(chunk, last)
        # No ">" can finish no tag, so a long one, such as an inline image, is not read again.
        if _LONG_TAG < len(self._held) <= MAX_REREAD and not last and b">" not in chunk:
            self._held += chunk
            return b"", None
        data = self.held + chunk
        if len(self._held) > _LONG_TAG:
            self._reread += len(self._held)
        if self._reread > MAX_REREAD:
            findings.refusal = Skip.TOO_LARGE
            return self._cut(data, 0)
        return self._cut(data, self._scan(self._scanner, data, last))

    def _feed_first(self, chunk: bytes, last: bool) -> tuple[bytes, bytes | None]:
        key = hash(chunk), len(chunk), last, self._place
        if known := _remembered.get(key):
            settled, self.findings = known
            return self._cut(chunk, settled)
        self._scanner = Scanner(self._place)
        findings = self.findings = self._scanner.findings
        settled = self._scan(self._scanner, chunk, last)
        if findings.has_place or findings.refusal:
            if len(_remembered) >= _REMEMBERED_PAGES:
                _remembered.clear()
            _remembered[key] = settled, findings
        return self._cut(chunk, settled)

    def _scan(self, scanner: Scanner, data: bytes, last: bool) -> int:
        settled = scanner.scan(data, last)
        self._opening += data[: min(settled, _CHARSET_WINDOW - len(self._opening))]
        if self.findings.has_place and _SHIFTING_CHARSET.search(self._opening):
            self.findings.has_place, self.findings.refusal = False, Skip.CHARSET
        return settled

    def _cut(self, data: bytes, settled: int) -> tuple[bytes, bytes | None]:
        self._held.clear()
        if self.findings.has_place:
            return data[:settled], data[settled:]
        if self.findings.refusal:
            return data, None
        self._held += data[settled:]
        return data[:settled], None
