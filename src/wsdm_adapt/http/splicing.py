"""Cuts a document in two at the block's place, whether it comes whole or in chunks.

Invariant: the pieces handed back, in order, are the bytes that were fed. Nothing is held back
but an unfinished tag, or what precedes the start of the document.
"""

from wsdm_adapt.http.outcomes import Skip
from wsdm_adapt.http.scanner import Place, Scanner, State

# An unfinished tag is read again with each chunk. Past this many bytes of that, we give up.
MAX_REREAD = 16 * 2**20
_LONG_TAG = 64

# Most pages, and most chunks of a streamed one, are served many times unchanged, and hashing
# costs a tenth of scanning. Python's hash of bytes is keyed SipHash, so a collision cannot be
# arranged. Short chunks would only crowd out the others.
_remembered: dict[tuple[State, int, int, bool], tuple[int, State]] = {}
_REMEMBERED_SCANS = 8192
_SHORTEST_REMEMBERED = 1024


class Splitter:
    _reread = 0

    def __init__(self, place: Place) -> None:
        self._scanner = Scanner(place)
        self.findings = self._scanner.findings
        self._held = bytearray()

    @property
    def held(self) -> bytes:
        return bytes(self._held)

    def feed(self, chunk: bytes, last: bool) -> tuple[bytes, bytes | None]:
        """The bytes that may go on, and, if the place is among them, the bytes after it."""
        if self.findings.has_place or self.findings.refusal:
            return chunk, None
        held = len(self._held)
        # No ">" can finish no tag, so a long one, such as an inline image, is not read again.
        if _LONG_TAG < held <= MAX_REREAD and not last and b">" not in chunk:
            self._held += chunk
            return b"", None
        data = self.held + chunk if held else chunk
        if held > _LONG_TAG:
            self._reread += held
        if self._reread > MAX_REREAD:
            settled, findings = 0, self.findings._replace(refusal=Skip.TOO_LARGE)
        else:
            settled, findings = self._scan(data, last), self._scanner.findings
        self.findings = findings
        self._held.clear()
        if findings.has_place:
            return data[:settled], data[settled:]
        if findings.refusal:
            return data, None
        self._held += data[settled:]
        return data[:settled], None

    def _scan(self, data: bytes, last: bool) -> int:
        scanner = self._scanner
        if len(data) < _SHORTEST_REMEMBERED:
            return scanner.scan(data, last)
        key = scanner.state(), hash(data), len(data), last
        if known := _remembered.get(key):
            scanner.resume(known[1])
            return known[0]
        settled = scanner.scan(data, last)
        if len(_remembered) >= _REMEMBERED_SCANS:
            _remembered.clear()
        _remembered[key] = settled, scanner.state()
        return settled
