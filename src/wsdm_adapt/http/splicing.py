"""Cuts a document in two at the block's place, whether it comes whole or in chunks.

Invariant: the pieces handed back, in order, are the bytes that were fed. Nothing is held back
but an unfinished tag, or what precedes the start of the document.
"""

import secrets

from xxhash import xxh3_128_digest

from wsdm_adapt.http.outcomes import Skip
from wsdm_adapt.http.places import Place
from wsdm_adapt.http.scanner import NO_FINDINGS, State, scan

# A view of bytes, where that spares copying a page.
Piece = bytes | memoryview

# An unfinished tag is read again with each chunk. Past this many bytes of that, we give up.
MAX_REREAD = 16 * 2**20
_LONG_TAG = 64
_START = State()

# Most pages, and most chunks of a streamed one, are served many times unchanged, and a digest
# costs a fiftieth of a scan. Short chunks would only crowd out the others.
_remembered: dict[tuple[Place, State, bytes, bool], tuple[int, State]] = {}
_REMEMBERED_SCANS = 8192
_SHORTEST_REMEMBERED = 1024
# Whoever can write on a page cannot work out another with its digest, and so misplace the block.
_SEED = secrets.randbits(64)


def _scan_or_recall(place: Place, state: State, text: bytes, last: bool) -> tuple[int, State]:
    if len(text) < _SHORTEST_REMEMBERED:
        return scan(place, state, text, last)
    key = place, state, xxh3_128_digest(text, _SEED), last
    if (result := _remembered.get(key)) is None:
        if len(_remembered) >= _REMEMBERED_SCANS:
            _remembered.clear()
        result = _remembered[key] = scan(place, state, text, last)
    return result


class Splitter:
    def __init__(self, place: Place) -> None:
        self._place = place
        self._state = _START
        self.findings = NO_FINDINGS
        self.held: bytes | bytearray = b""
        self._reread = 0

    def feed(self, chunk: bytes, last: bool) -> tuple[Piece, Piece | None]:
        """The bytes that may go on, and, if the place is among them, the bytes after it."""
        if self.findings.has_place or self.findings.refusal:
            return chunk, None
        text = chunk
        if held := self.held:
            if len(held) > _LONG_TAG:
                # Without a ">" no tag ends, so a long one, such as an inline image, is not reread.
                if len(held) <= MAX_REREAD and not last and b">" not in chunk:
                    self.held += chunk
                    return b"", None
                self._reread += len(held)
            text = b"".join((held, chunk))
            if self._reread > MAX_REREAD:
                self.findings, self.held = self.findings._replace(refusal=Skip.TOO_LARGE), b""
                return text, None
        settled, self._state = _scan_or_recall(self._place, self._state, text, last)
        self.findings = findings = self._state.findings
        self.held = b""
        if findings.has_place:
            view = memoryview(text)
            return view[:settled], view[settled:]
        if findings.refusal or settled == len(text):
            return text, None
        self.held = bytearray(text[settled:])
        return text[:settled], None
