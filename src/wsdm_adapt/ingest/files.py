"""What all imports share: reading a file as lines, matching its URLs, and counting what is left.

The file may be standard input, and may be gzipped.
"""

import gzip
import io
import re
import unicodedata
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import IO

import click
from w3lib.encoding import read_bom

from wsdm_adapt.errors import AdaptError
from wsdm_adapt.model import Model, Page, host_of
from wsdm_adapt.text.page import clean

STANDARD_INPUT = "-"
MAX_LINE = 16_000_000

_BATCH = 1 << 18
_GZIP_MAGIC = b"\x1f\x8b"
_UNDECODED = re.compile(r"[\x00\udc80-\udcff]")


_KINDS_KEPT = 1_000


@dataclass(frozen=True)
class InputFile:
    """A file to import, or standard input."""

    path: str
    encoding: str = "utf-8"
    advance: Callable[[int], None] = lambda size: None  # told of bytes as they are read

    def __str__(self) -> str:
        return "standard input" if self.path == STANDARD_INPUT else self.path

    def size(self) -> int | None:
        """Return the size in bytes, or None for a pipe."""
        path = Path(self.path)
        return path.stat().st_size if self.path != STANDARD_INPUT and path.is_file() else None

    def error(self, line: int, cause: str) -> AdaptError:
        """Return an error that names the file, the line and the cause."""
        return AdaptError(f"{self}, line {line}: {cause}")

    def lines(self) -> Iterator[str]:
        """Yield every line with its end. Bytes that are not text in the encoding are an error."""
        return chain.from_iterable(map(io.StringIO, self._checked_batches()))

    def _checked_batches(self) -> Iterator[str]:
        lines_before = 0
        for batch in self.batches():
            if ("\0" in batch or not batch.isascii()) and (found := _UNDECODED.search(batch)):
                raise self.error(
                    lines_before + batch.count("\n", 0, found.start()) + 1,
                    f"this is not {self.encoding} text. Save the file as UTF-8, or name its "
                    "encoding, as in --encoding cp1252.",
                )
            lines_before += batch.count("\n")
            yield batch

    def batches(self) -> Iterator[str]:
        """Yield runs of whole lines, in which undecodable bytes are lone surrogates."""
        try:
            with click.open_file(self.path, "rb") as file, self._text_of(file) as text:
                while batch := text.read(_BATCH):
                    rest_of_line = text.readline(MAX_LINE)
                    if len(rest_of_line) == MAX_LINE:
                        raise AdaptError(f"{self}: a line has over {MAX_LINE:,} characters.")
                    yield batch + rest_of_line
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise AdaptError(f"{self}: the gzip data is damaged or cut short: {error}") from None
        except OSError as error:
            raise AdaptError(f"{self}: {error.strerror}") from None
        except (UnicodeError, LookupError) as error:
            raise AdaptError(f"{self}: {error}") from None

    def _text_of(self, file: IO[bytes]) -> IO[str]:
        """Return the file as text, unzipped, in the encoding of any byte order mark."""
        stream: io.BufferedReader | gzip.GzipFile = io.BufferedReader(
            _CountingReader(file, self.advance)
        )
        if stream.peek(2).startswith(_GZIP_MAGIC):
            stream = gzip.GzipFile(fileobj=stream)
        marked_encoding, mark = read_bom(stream.peek(4))
        stream.read(len(mark or b""))
        return io.TextIOWrapper(stream, marked_encoding or self.encoding, "surrogateescape")


class _CountingReader(io.RawIOBase):
    """Counts what is read, which `tell` cannot do for a pipe."""

    def __init__(self, file: IO[bytes], advance: Callable[[int], None]) -> None:
        self._file = file
        self._advance = advance

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        data = self._file.read(len(buffer))
        buffer[: len(data)] = data
        self._advance(len(data))
        return len(data)


def normalize_unicode(model: Model, url: str, base: Page | None = None) -> str:
    """Return the URL with its accents composed, unless the sitemap has it as it is.

    This is for macOS, which saves "é" as two characters.
    """
    if url.isascii() or model.match_url(url, base):
        return url
    return unicodedata.normalize("NFC", url)


def page_at(model: Model, url: str) -> Page | None:
    """Return the sitemap's page that a row of an imported file names.

    Analytics exports often leave out the scheme, as in `example.com/news`.
    """
    if not url.startswith("/") and host_of(url.partition("/")[0]) in model.hosts:
        url = "//" + url
    page = model.match_url(normalize_unicode(model, url))
    return page if page and page.node >= 0 else None


def node_at(model: Model, url: str) -> int:
    """Return the first node of the page that `page_at` finds, or -1."""
    page = page_at(model, url)
    return page.node if page else -1


class Tally:
    """Counts what an import leaves out, and keeps a few examples for its report."""

    def __init__(self) -> None:
        self.count = 0
        self.first_line = 0  # where a file has the first, if that is known
        self._examples: Counter[str] = Counter()

    def add(self, example: str, times: int = 1, *, line: int = 0) -> None:
        self.first_line = self.first_line or line
        self.count += times
        if len(self._examples) < _KINDS_KEPT or example in self._examples:
            self._examples[example] += times

    def examples(self) -> list[str]:
        """Return the most frequent examples, made safe for a terminal."""
        return [clean(example, 120) for example, _ in self._examples.most_common(3)]
