"""Undoes and redoes a Content-Encoding, chunk by chunk and in bounded memory."""

import importlib
import re
import sys
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, NamedTuple

from zlib_ng import zlib_ng as zlib

_PIECE = 2**18
_GZIP, _ZLIB = 31, 15
_GZIP_HEADER_SIZE = 10
_GZIP_HEADER_WITH_NAME = re.compile(rb"\x1f\x8b\x08\x08.{6}[^\0]{0,1024}\0", re.DOTALL)


class CorruptBodyError(Exception):
    """The bytes are not what their Content-Encoding says."""


class Coding(NamedTuple):
    """One library's calls, in one shape."""

    decompressor: Callable[[], Any]
    # (decompressor, data) -> pieces of bounded size
    expand: Callable[[Any, bytes], Iterator[bytes]]
    is_finished: Callable[[Any], bool]
    compressor: Callable[[], Any]
    # (compressor, data, last) -> bytes that a client can decode without waiting for more
    compress: Callable[[Any, bytes, bool], bytes]
    error: type[Exception]


def _zlib(window: int) -> Coding:
    def expand(stream: Any, data: bytes) -> Iterator[bytes]:
        while piece := stream.decompress(data, _PIECE):
            yield piece
            data = b"" if stream.eof else stream.unconsumed_tail

    def compress(stream: Any, data: bytes, last: bool) -> bytes:
        return bytes(
            stream.compress(data) + stream.flush(zlib.Z_FINISH if last else zlib.Z_SYNC_FLUSH)
        )

    return Coding(
        lambda: zlib.decompressobj(window),
        expand,
        lambda stream: stream.eof,
        # In zlib-ng, level 3 takes a sixth of the time of zlib's default, for 8% in size.
        lambda: zlib.compressobj(3, wbits=window),
        compress,
        zlib.error,  # type: ignore[arg-type]
    )


def _brotli() -> Coding:
    brotli = importlib.import_module("brotli")
    if not hasattr(brotli.Decompressor, "can_accept_more_data"):
        raise ImportError("Brotli before 1.2 cannot bound its output")

    def expand(stream: Any, data: bytes) -> Iterator[bytes]:
        while piece := stream.process(data, output_buffer_limit=_PIECE):
            yield piece
            data = b""

    return Coding(
        brotli.Decompressor,
        expand,
        lambda stream: stream.is_finished(),
        # The default quality, 11, is meant for files compressed once: it takes 50 times as long.
        lambda: brotli.Compressor(quality=4),
        lambda stream, data, last: (
            stream.process(data) + (stream.finish if last else stream.flush)()
        ),
        brotli.error,
    )


def _zstd() -> Coding:
    package = "compression" if sys.version_info >= (3, 14) else "backports"
    zstd = importlib.import_module(f"{package}.zstd")

    def expand(stream: Any, data: bytes) -> Iterator[bytes]:
        yield stream.decompress(data, _PIECE)
        while not (stream.eof or stream.needs_input):
            yield stream.decompress(b"", _PIECE)

    return Coding(
        zstd.ZstdDecompressor,
        expand,
        lambda stream: stream.eof,
        zstd.ZstdCompressor,
        lambda stream, data, last: stream.compress(
            data, stream.FLUSH_FRAME if last else stream.FLUSH_BLOCK
        ),
        zstd.ZstdError,
    )


_LOADERS: dict[str, Callable[[], Coding]] = {
    "gzip": lambda: _zlib(_GZIP),
    "x-gzip": lambda: _zlib(_GZIP),
    "deflate": lambda: _zlib(_ZLIB),
    "br": _brotli,
    "zstd": _zstd,
}


@cache
def load_coding(name: str) -> Coding | None:
    """Import a known coding's library once, and return the coding, or None if it is missing."""
    try:
        return _LOADERS[name]()
    except ImportError:
        return None


def find_coding(name: str) -> Coding | None:
    """Return the coding of this name, or None if it is stacked, unknown or not installed."""
    return load_coding(name) if name in _LOADERS else None


class Decoder:
    """Decompresses a body chunk by chunk."""

    def __init__(self, coding: Coding) -> None:
        self.coding = coding
        self._stream = coding.decompressor()

    def decode(self, data: bytes, last: bool) -> Iterator[bytes]:
        """Yield the bytes that this chunk expands to."""
        coding = self.coding
        try:
            while data:
                # A body may be several gzip members or zstd frames, one after another.
                if coding.is_finished(self._stream):
                    self._stream = coding.decompressor()
                yield from coding.expand(self._stream, data)
                data = getattr(self._stream, "unused_data", b"")
        except coding.error as error:
            raise CorruptBodyError(f"the response cannot be decompressed: {error}") from error
        if last and not coding.is_finished(self._stream):
            raise CorruptBodyError("the compressed response is cut short")


class Encoder:
    """Compresses a body chunk by chunk, and keeps any file name in the original's gzip header."""

    def __init__(self, coding: Coding, original: bytes) -> None:
        self._compress = coding.compress
        self._stream = coding.compressor()
        # Django hides a page's length from BREACH with a random file name in the gzip header.
        padded = _GZIP_HEADER_WITH_NAME.match(original)
        self._header = padded[0] if padded else b""

    def encode(self, data: bytes, last: bool) -> bytes:
        """Return the compressed bytes for this chunk."""
        if not (data or last):
            return b""
        encoded = self._compress(self._stream, data, last)
        header, self._header = self._header, b""
        return header + encoded[_GZIP_HEADER_SIZE:] if header else encoded
