"""A page's body on its way out: held until its fate is known, then passed on with the block.

Invariants:
- Until `release`, the host's own bytes are all still here, and nothing has been promised.
- A body of declared length is held whole, because the new length must precede it.
- Any other body is held only until it is known to be an HTML document.
"""

from collections.abc import Callable, Sequence

from wsdm_adapt.http.codings import Coding, CorruptBodyError, Decoder, Encoder
from wsdm_adapt.http.outcomes import Skip
from wsdm_adapt.http.responses import MAX_PAGE_BYTES
from wsdm_adapt.http.scanner import NO_FINDINGS, Findings
from wsdm_adapt.http.splicing import Piece, Splitter
from wsdm_adapt.places import Place


class PageBody:
    """Decodes one response's body, splices the block in, and encodes it again."""

    def __init__(self, places: Sequence[Place], coding: Coding | None, length: int | None) -> None:
        self.findings = NO_FINDINGS
        self.refusal: Skip | None = None
        self.is_complete = False
        # Whether it is a document, and has come through well enough to be read.
        self.is_readable = False
        self._length = length
        self._splitter = Splitter(places)
        self._decoder = Decoder(coding) if coding else None
        self._encoder: Encoder | None = None
        self._make_block: Callable[[Findings], bytes] | None = None
        self._received: list[bytes] = []
        self._text: list[bytes] = []
        self._received_size = self._text_size = 0
        # Decoded and ready to leave, and where among those pieces the block goes.
        self._ready: list[Piece] = []
        self._block_at: int | None = None

    def original(self) -> bytes:
        """Return what was held before `release`, as it came."""
        return b"".join(self._received)

    def text(self) -> bytes:
        """Return the decoded document as the host wrote it, or nothing if it is too large."""
        return b"".join(self._text)

    def hold(self, chunk: bytes, last: bool) -> bool:
        """Take a chunk, and return whether it is time to `release`."""
        self._received.append(chunk)
        self._received_size = size = self._received_size + len(chunk)
        if size > MAX_PAGE_BYTES:
            return self._refuse(Skip.TOO_LARGE)
        if self._length is not None:
            if size != self._length:
                return (last or size > self._length) and self._refuse(Skip.WRONG_LENGTH)
            chunk, last = self.original(), True
        if self._decoder:
            try:
                for piece in self._decoder.decode(chunk, last):
                    self._read(piece, False)
                    if self._text_size > MAX_PAGE_BYTES:
                        return self._refuse(Skip.TOO_LARGE)
            except CorruptBodyError:
                return self._refuse(Skip.CODING)
            chunk = b""
        self._read(chunk, last)
        self.is_readable = self.findings.is_document
        return self.is_readable or self.refusal is not None

    def release(self, make_block: Callable[[Findings], bytes] | None) -> bytes:
        """Return the first bytes to send. Without `make_block`, all bytes leave as they came."""
        self._make_block = make_block
        if make_block and self._decoder:
            self._encoder = Encoder(self._decoder.coding, self.original())
        ready = self._take_ready()
        return ready if make_block else self.original()

    def forward(self, chunk: bytes, last: bool) -> bytes:
        """Return the bytes to send for a chunk that comes after `release`."""
        sent = []
        if self._decoder:
            for piece in self._decoder.decode(chunk, last):
                self._read(piece, False)
                sent.append(self._take_ready())
        self._read(b"" if self._decoder else chunk, last)
        sent.append(self._take_ready())
        return b"".join(sent) if self._make_block else chunk

    def salvage(self) -> bytes | None:
        """Return what must precede the host's further bytes, or None if they cannot follow."""
        if self._encoder:
            return None
        return bytes(self._splitter.held) if self._make_block else b""

    def _refuse(self, reason: Skip) -> bool:
        self.refusal = reason
        return True

    def _read(self, piece: bytes, last: bool) -> None:
        self._text_size += len(piece)
        if self._text_size <= MAX_PAGE_BYTES:
            self._text.append(piece)
        else:
            self._text.clear()
        before, after = self._splitter.feed(piece, last)
        self._ready.append(before)
        if after is not None:
            self._block_at = len(self._ready)
            self._ready.append(after)
        self.findings = self._splitter.findings
        self.refusal, self.is_complete = self.findings.refusal, last

    def _take_ready(self) -> bytes:
        ready, self._ready = self._ready, []
        if self._make_block is None:
            return b""
        if self._block_at is not None:
            ready.insert(self._block_at, self._make_block(self.findings))
            self._block_at = None
        data = b"".join(ready)
        return self._encoder.encode(data, self.is_complete) if self._encoder else data
