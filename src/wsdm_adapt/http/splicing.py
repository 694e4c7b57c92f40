"""Cuts a document in two at the block's place, whether it comes whole or in chunks.

Invariant: the pieces handed back, in order, are the bytes that were fed. Nothing is held back
but an unfinished tag, or what precedes the start of the document.
"""

import secrets
from collections.abc import Sequence
from functools import lru_cache

from xxhash import xxh3_128_digest

from wsdm_adapt.http.outcomes import Skip
from wsdm_adapt.http.scanner import NO_FINDINGS, State, scan
from wsdm_adapt.http.steps import likeliest
from wsdm_adapt.places import Place

# A view of bytes, where that spares copying a page.
Piece = bytes | memoryview

# An unfinished tag is read again with each chunk. Past this many bytes of that, we give up.
MAX_REREAD = 16 * 2**20
_LONG_TAG = 64
_START = State()

# Short chunks would only crowd out the others.
_SHORTEST_REMEMBERED = 1024
# Whoever can write on a page cannot work out another with its digest, and so misplace the block.
_SEED = secrets.randbits(64)


@lru_cache(maxsize=8192)
def _remembered(place: Place, state: State, digest: bytes, last: bool) -> list[tuple[int, State]]:
    """Return the list that holds this scan's result once it is known. The text is not kept."""
    return []


def _scan_or_recall(place: Place, state: State, text: bytes, last: bool) -> tuple[int, State]:
    """Scan a text, unless it was scanned before.

    Most pages, and most chunks of a streamed one, are served many times unchanged, and a digest
    costs a fiftieth of a scan.
    """
    if len(text) < _SHORTEST_REMEMBERED:
        return scan(place, state, text, last)
    if not (result := _remembered(place, state, xxh3_128_digest(text, _SEED), last)):
        result.append(scan(place, state, text, last))
    return result[0]


class Splitter:
    """Cuts one document. Of several places, it takes the first that the first chunk suggests."""

    def __init__(self, places: Sequence[Place]) -> None:
        self._places = places
        self._state = _START
        self.findings = NO_FINDINGS
        self.held: bytes | bytearray = b""
        self._reread = 0

    def feed(self, chunk: bytes, last: bool) -> tuple[Piece, Piece | None]:
        """Return the bytes that may go on and, if the place is among them, the bytes after it."""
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
        if len(self._places) > 1 and text:
            self._places = [likeliest(self._places, text)]
        settled, self._state = _scan_or_recall(self._places[0], self._state, text, last)
        self.findings = findings = self._state.findings
        self.held = b""
        if findings.has_place:
            view = memoryview(text)
            return view[:settled], view[settled:]
        if findings.refusal or settled == len(text):
            return text, None
        self.held = bytearray(text[settled:])
        return text[:settled], None
