"""A page's body on its way out: held until its fate is known, then passed on with the block.

Invariants:
- Until `release`, the host's own bytes are all still here, and nothing has been promised.
- A body of declared length is held whole, because the new length must precede it.
- Any other body is held only until it is known to be an HTML document.
"""

from collections.abc import Callable, Iterator

from wsdm_adapt.http.codings import Coding, CorruptBodyError, Decoder, Encoder
from wsdm_adapt.http.outcomes import Skip
from wsdm_adapt.http.responses import MAX_PAGE_BYTES
from wsdm_adapt.http.scanner import Findings, Place
from wsdm_adapt.http.splicing import Splitter


class PageBody:
    def __init__(self, place: Place, coding: Coding | None, length: int | None) -> None:
        self.is_complete = False
        self._coding = coding
        self._length = length
        self._splitter = Splitter(place)
        self._decoder = Decoder(coding) if coding else None
        self._encoder: Encoder | None = None
        self._make_block: Callable[[Findings], bytes] | None = None
        self._refusal: Skip | None = None
        self._received: list[bytes] = []
        self._received_size = 0
        self._text: list[bytes] = []
        self._text_size = 0
        # Decoded bytes that are ready to leave. None stands where the block goes.
        self._ready: list[bytes | None] = []

    @property
    def findings(self) -> Findings:
        return self._splitter.findings

    @property
    def refusal(self) -> Skip | None:
        return self._refusal or self._splitter.findings.refusal

    @property
    def is_readable(self) -> bool:
        return self._refusal is None and self._splitter.findings.is_document

    @property
    def text(self) -> bytes | None:
        """The whole decoded document as the host wrote it, unless it is too large to keep."""
        return b"".join(self._text) if self._text_size <= MAX_PAGE_BYTES else None

    def hold(self, chunk: bytes, last: bool) -> bool:
        """Takes a chunk. True once it is time to `release`."""
        self._received.append(chunk)
        self._received_size += len(chunk)
        if self._received_size > MAX_PAGE_BYTES:
            self._refusal = Skip.TOO_LARGE
            return True
        if self._length is not None:
            if self._received_size < self._length and not last:
                return False
            if self._received_size != self._length:
                self._refusal = Skip.WRONG_LENGTH
                return True
            chunk, last = self.original(), True
        try:
            for piece in self._decode(chunk, last):
                self._read(piece, last=last and self._decoder is None)
                if self._text_size > MAX_PAGE_BYTES:
                    self._refusal = Skip.TOO_LARGE
                    return True
        except CorruptBodyError:
            self._refusal = Skip.CODING
            return True
        self._finish_chunk(last)
        return self.findings.is_document or self.refusal is not None

    def original(self) -> bytes:
        """What was held before `release`, as it came."""
        return b"".join(self._received)

    def release(self, make_block: Callable[[Findings], bytes] | None) -> bytes:
        """The first bytes to send. Without `make_block`, these and all later ones are as fed."""
        if make_block is None:
            released = self.original()
        else:
            self._make_block = make_block
            self._encoder = self._coding and Encoder(self._coding, self.original())
            released = self._take_ready(self.is_complete)
        self._ready = []
        return released

    def forward(self, chunk: bytes, last: bool) -> bytes:
        """The bytes to send for a chunk that comes after `release`."""
        sent = []
        for piece in self._decode(chunk, last):
            self._read(piece, last=last and self._decoder is None)
            sent.append(self._take_ready(last=False))
        self._finish_chunk(last)
        sent.append(self._take_ready(last))
        return b"".join(sent) if self._make_block else chunk

    def salvage(self) -> bytes | None:
        """What to send before the host's further bytes as they are. None if those cannot follow."""
        if self._encoder:
            return None
        return self._splitter.held if self._make_block else b""

    def _decode(self, chunk: bytes, last: bool) -> Iterator[bytes]:
        return self._decoder.decode(chunk, last) if self._decoder else iter((chunk,))

    def _read(self, piece: bytes, last: bool) -> None:
        self._text_size += len(piece)
        if self._text_size <= MAX_PAGE_BYTES:
            self._text.append(piece)
        else:
            self._text.clear()
        before, after = self._splitter.feed(piece, last)
        self._ready += (before,) if after is None else (before, None, after)

    def _finish_chunk(self, last: bool) -> None:
        if last and self._decoder:
            self._read(b"", last=True)
        self.is_complete = last

    def _take_ready(self, last: bool) -> bytes:
        ready, self._ready = self._ready, []
        if self._make_block is None:
            return b""
        data = b"".join([self._make_block(self.findings) if p is None else p for p in ready])
        return self._encoder.encode(data, last) if self._encoder else data
