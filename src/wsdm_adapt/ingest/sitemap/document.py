"""One file of a sitemap, gzipped or not, parsed piece by piece so that its size costs no memory."""

import codecs
import gzip
import re
import zlib
from collections.abc import Iterator
from functools import lru_cache
from io import BufferedIOBase
from itertools import chain
from typing import Any, Literal, NamedTuple
from urllib.parse import urljoin

from lxml import etree
from w3lib.encoding import read_bom

from wsdm_adapt.errors import AdaptError
from wsdm_adapt.model import split_address

MAX_FILE_BYTES = 256 << 20
_MAX_ENTRY_BYTES = 4 << 20
_PIECE_BYTES = 1 << 16
_GZIP_MAGIC = b"\x1f\x8b"
_WITHOUT_SCHEME = re.compile(r"www\.|[\w.-]+\.[a-z]{2,}(?::\d+)?/")
_URL_LINE = re.compile(rf"(?:https?://|/|{_WITHOUT_SCHEME.pattern})\S*", re.IGNORECASE)
_ROBOTS_LINE = re.compile(r"(?:user-agent|sitemap)\s*:", re.IGNORECASE)

# The kinds of document that are not XML. No element can have these names.
URL_LIST = "list of URLs"
ROBOTS = "robots.txt file"

HTML_PAGE = "this is an HTML page, not a sitemap."

Element = etree._Element
Event = Literal["start", "end"]


class SitemapError(AdaptError):
    """Raised when the sitemap cannot be used."""


class Location(NamedTuple):
    """A URL from a sitemap, split into its origin and its path with the query."""

    origin: str  # "" for a relative URL
    url: str

    def __str__(self) -> str:
        return self.origin + self.url


class Document:
    """One file of a sitemap, which is read once, as a stream.

    Its `kind` is the root element's name, URL_LIST or ROBOTS.
    """

    def __init__(self, name: str, file: BufferedIOBase, base: str = "/") -> None:
        """Read as far as the root element.

        `name` is for messages, and `base` is the URL that relative ones start from.
        """
        self.name = name
        self._base = base
        self.size = 0
        self.checksum = 0
        is_gzipped = file.read(2) == _GZIP_MAGIC
        file.seek(0)
        self._file = gzip.GzipFile(fileobj=file) if is_gzipped else file
        # Templates often leave blank lines before the XML declaration, which XML forbids.
        raw = self._read().removeprefix(codecs.BOM_UTF8)
        self._head = raw.lstrip().removeprefix(codecs.BOM_UTF8).lstrip()
        self._skipped_lines = raw[: len(raw) - len(self._head)].count(b"\n")
        text_kind = self._text_kind()
        self._root_tag = "" if text_kind else self._find_root()
        self.kind = text_kind or local_name(self._root_tag)

    def error(self, cause: str, line: int | None = None) -> SitemapError:
        return SitemapError(f"{self.place(line)}: {cause}")

    def place(self, line: int | None) -> str:
        """Return the file's name and the line, for a message."""
        return f"{self.name}, line {line + self._skipped_lines}" if line else self.name

    def locate(self, loc: str) -> Location | None:
        """Return what an entry names; None if it is no page of a site."""
        address = split_address(loc) or split_address(self._completed(loc))
        return Location(*address) if address else None

    def _completed(self, loc: str) -> str:
        """Return the URL that "example.com/a" or "a.html" stands for, or "" for anything else."""
        # MkDocs writes "None" when it does not know the site's URL.
        if loc in ("", "None") or loc.startswith(("/", "\\", "#")):
            return ""
        if _WITHOUT_SCHEME.match(loc):
            return "https://" + loc
        has_scheme = ":" in loc.partition("/")[0]
        return "" if has_scheme or not loc.isprintable() else urljoin(self._base, loc)

    def entries(self) -> Iterator[Element]:
        """Yield the children of the root, each whole, and gone once the next piece is read."""
        parser = _parser(("start",), self._root_tag)
        root = None
        size_at_last_entry = 0
        for _ in self._feed(parser):
            for _, element in parser.read_events():
                root = element if root is None else root
            if root is not None and len(root) > 1:
                yield from root[:-1]
                del root[:-1]
                size_at_last_entry = self.size
            elif self.size - size_at_last_entry > _MAX_ENTRY_BYTES:
                raise self.error(f"one entry is larger than {_MAX_ENTRY_BYTES >> 20} MB.")
        yield from () if root is None else root

    def events(self) -> Iterator[tuple[str, Element]]:
        """Yield the start and the end of each element, which is dropped after its end."""
        parser = _parser(("start", "end"))
        for _ in self._feed(parser):
            for event, element in parser.read_events():
                yield event, element
                if event == "end" and (parent := element.getparent()) is not None:
                    element.clear()
                    if element.getprevious() is not None:
                        del parent[0]

    def lines(self) -> Iterator[tuple[int, str]]:
        """Yield the lines of a text file with their numbers, but for blank ones and comments."""
        encoding = read_bom(self._head)[0] or "utf-8"
        pieces = chain([self._head], iter(self._read, b""))
        number, rest = 0, ""
        try:
            for text in codecs.iterdecode(pieces, encoding):
                *whole, rest = (rest + text).splitlines(keepends=True)
                for line in whole:
                    number += 1
                    if (line := line.strip().strip("\ufeff\x1a")) and line[0] != "#":
                        yield number, line
                if len(rest) > _MAX_ENTRY_BYTES:
                    raise self.error(f"one line is larger than {_MAX_ENTRY_BYTES >> 20} MB.")
        except UnicodeDecodeError:
            raise self.error(f"this is not {encoding} text. Save the file as UTF-8.") from None
        if (line := rest.strip().strip("\ufeff\x1a")) and line[0] != "#":
            yield number + 1, line

    def locate_line(self, line: str) -> Location | None:
        """Return what a line of text names. Unlike in `<loc>`, a bare word there is no URL."""
        return self.locate(line) if _URL_LINE.fullmatch(line) else None

    def _text_kind(self) -> str:
        """Return ROBOTS or URL_LIST if the file starts as one does, or else ""."""
        text = self._head.decode(read_bom(self._head)[0] or "utf-8", "replace").lstrip("\ufeff")
        if text.lstrip().startswith("<"):
            return ""
        lines = [line.strip() for line in text.splitlines()]
        if any(map(_ROBOTS_LINE.match, lines)):
            return ROBOTS
        # An error page in plain text may well name a URL or a path among its words.
        given = [line for line in lines if line and line[0] != "#"]
        urls = sum(_URL_LINE.fullmatch(line) is not None for line in given)
        return URL_LIST if urls * 2 > len(given) else ""

    def _read(self) -> bytes:
        """Return the next piece of the file, within the limit on its size."""
        try:
            piece = self._file.read(_PIECE_BYTES)
        except (OSError, EOFError, zlib.error) as error:
            raise self.error(f"damaged or cut short: {error}.") from None
        self.size += len(piece)
        self.checksum = zlib.crc32(piece, self.checksum)
        if self.size > MAX_FILE_BYTES:
            raise self.error(f"larger than {MAX_FILE_BYTES >> 20} MB. Split it under an index.")
        return piece

    def _find_root(self) -> str:
        """Return the root element's tag, or raise an error that says what the file is instead."""
        if not self._head:
            raise self.error("it is empty.")
        if re.match(rb"<!doctype html|<html", self._head, re.IGNORECASE):
            raise self.error(HTML_PAGE)
        parser = _parser(("start",))
        failure = None
        try:
            parser.feed(self._head)
        except etree.XMLSyntaxError as error:
            failure = error
        for _, root in parser.read_events():
            return str(root.tag)
        if failure and b"<" in self._head[:4]:
            raise self._syntax_error(failure)
        start = self._head[:40].decode(errors="replace")
        raise self.error(f"not an XML sitemap or a list of URLs. It starts with {start!r}.")

    def _feed(self, parser: "etree.XMLPullParser[Any]") -> Iterator[None]:
        """Feed the file to the parser, yielding after each piece so that its events can be read."""
        piece = self._head
        try:
            while piece:
                parser.feed(piece)
                # With entities off, lxml does not raise for an undefined one: it starts afresh.
                for fault in parser.feed_error_log.filter_from_fatals():
                    raise self._malformed(fault.message, fault.line)
                yield
                piece = self._read()
            parser.close()
        except etree.XMLSyntaxError as error:
            raise self._syntax_error(error) from None
        yield

    def _syntax_error(self, error: etree.XMLSyntaxError) -> SitemapError:
        return self._malformed(re.sub(r", line \d+, column \d+$", "", error.msg), error.lineno)

    def _malformed(self, cause: str, line: int | None) -> SitemapError:
        """Return the error for XML that is not well-formed, with a hint for common mistakes."""
        hint = ""
        if re.search("EntityRef|not defined", cause) and "Entity" in cause:
            hint = ' Write "&" as "&amp;".'
        elif re.search("encoding|UTF-8", cause):
            hint = " Save the file as UTF-8."
        elif re.search("Premature end|Couldn't find end|expected '>'", cause):
            hint = " Is the file only half written?"
        return self.error(f"not well-formed XML: {cause.strip().rstrip('.')}.{hint}", line)


def _parser(events: tuple[Event, ...], tag: str | None = None) -> "etree.XMLPullParser[Any]":
    """Return an XML parser that resolves no entity and uses no network."""
    return etree.XMLPullParser(
        events,
        tag=tag,
        resolve_entities=False,
        no_network=True,
        remove_comments=True,
        remove_pis=True,
    )


@lru_cache(maxsize=256)
def local_name(tag: str) -> str:
    """Return the tag in lower case and without its namespace."""
    return tag.rpartition("}")[2].lower()
