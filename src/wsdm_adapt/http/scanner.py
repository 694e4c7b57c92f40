"""Finds where the block goes, in one forward pass that can stop and resume at any byte.

Invariants:
- The place is between tokens of the document proper: never in a comment, raw text, an
  attribute or a <template>.
- It does not depend on how the document was cut into chunks.
- Time is linear. Only landmarks, the few tags that matter, are read in Python.
"""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from wsdm_adapt.http import tokens
from wsdm_adapt.http.landmarks import Landmarks
from wsdm_adapt.http.outcomes import Skip
from wsdm_adapt.http.responses import forbids_indexing

MAX_PROLOGUE = 65_536
_PROLOGUE = re.compile(rb"(?:\xef\xbb\xbf)?(?>(?:\s++|<!--.*?-->|<\?xml[^>]*+>)*)", re.DOTALL)
_DOCUMENT_START = re.compile(rb"<(?:!doctype\s*+html|html|head|body)" + tokens.NAME_END)
_UNFINISHED_START = re.compile(rb"\xef\xbb?|<!--.*|<[^>]*+|", re.DOTALL)

_MARKER = re.compile(rb"<!--\s{0,8}wsdm-adapt\s{0,8}-->")
_EMPTY_COMMENT = re.compile(rb"<!---?>")
_SHORT_COMMENT = 40
_AMP_ATTRIBUTES = {b"amp", "\N{HIGH VOLTAGE SIGN}".encode()}


class Place(NamedTuple):
    """After the marker, at the end of the element with an id, or else after the main content."""

    marker: bool = False
    element_id: bytes = b""


@dataclass(slots=True)
class Findings:
    is_document: bool = False
    has_place: bool = False
    refusal: Skip | None = None
    has_base: bool = False  # One that names a host, where links from the root would go.
    noindex: bool = False
    language: str = ""


@lru_cache(maxsize=64)
def _hint(place: Place) -> re.Pattern[bytes] | None:
    """What the opening tag of the wanted element must hold, unless it is <main>."""
    if place.marker:
        return None
    name, value = (b"id", place.element_id.lower()) if place.element_id else (b"role", b"main")
    return re.compile(rb"""%b\s*+=\s*+["']?%b""" % (name, re.escape(value)))


class Scanner:
    def __init__(self, place: Place) -> None:
        self.findings = Findings()
        self._place = place
        self._hint = _hint(place)
        self._inside = ""
        self._container = b""
        # Open elements by name. Counting <body> too steps over a document pasted into the page.
        self._depth = {b"html": 0, b"body": 0, b"template": 0}

    def scan(self, data: bytes, last: bool) -> int:
        """How many bytes are settled. The next call starts with the rest.

        Once `findings.has_place`, the block goes after the settled bytes and the scan is over.
        """
        findings, text, position = self.findings, data.lower(), 0
        if not findings.is_document:
            position = self._read_prologue(text, last)
            if not findings.is_document:
                return 0
        position = self._read(data, text, position, last)
        if last and not (findings.has_place or findings.refusal):
            if self._inside or self._depth[b"template"] or position < len(text):
                findings.refusal = Skip.NO_PLACE
            else:
                self._end_document()
        return position

    def _read_prologue(self, text: bytes, last: bool) -> int:
        prologue = _PROLOGUE.match(text, 0, MAX_PROLOGUE)
        end = prologue.end() if prologue else 0
        if _DOCUMENT_START.match(text, end, MAX_PROLOGUE):
            self.findings.is_document = True
        elif last or len(text) >= MAX_PROLOGUE or not _UNFINISHED_START.fullmatch(text, end):
            self.findings.refusal = Skip.NOT_A_DOCUMENT
        return end

    def _read(self, data: bytes, text: bytes, position: int, last: bool) -> int:
        findings, landmarks = self.findings, Landmarks(text, self._container)
        # Where the next of each is. Searching again only once passed keeps the time linear.
        landmark = hint = -1
        while not (findings.has_place or findings.refusal):
            if self._inside:
                way_out = tokens.INSIDE[self._inside].search(text, position)
                if way_out is None:
                    return tokens.unfinished_exit(text, position)
                state = way_out.lastgroup or ""
                position = way_out.start() if state == "end_tag" else way_out.end()
                self._inside = state if state in tokens.INSIDE else ""
                continue

            if landmark < position:
                landmark, hint = landmarks.after(position), -1
            at = landmark
            if self._hint:
                if hint < position:
                    found = self._hint.search(text, position, landmark)
                    hint = found.start() if found else landmark
                if hint < landmark and (at := text.rfind(b"<", position, hint)) < 0:
                    position = hint + 1
                    continue

            at = tokens.token_start(text, position, at)
            if token := tokens.TOKEN.match(text, at):
                position = token.end()
                if token[1]:
                    if self._close(token[2]):
                        return at
                elif token[2] and self._open(data, token):
                    landmarks.watch(self._container)
                    landmark = -1
            elif not text.startswith(b"<!--", at):
                return at
            elif (position := self._open_comment(text, at, last)) == at:
                break
        return position

    def _open_comment(self, text: bytes, at: int, last: bool) -> int:
        marker = self._place.marker and not self._depth[b"template"] and _MARKER.match(text, at)
        if marker:
            self.findings.has_place = True
            return marker.end()
        if empty := _EMPTY_COMMENT.match(text, at):
            return empty.end()
        if not last and len(text) - at < _SHORT_COMMENT and b">" not in text[at:]:
            return at
        self._inside = "comment"
        return at + len(b"<!--")

    def _open(self, data: bytes, tag: re.Match[bytes]) -> bool:
        """Takes in an opening tag. True if it starts the element that gets the block."""
        name, depth = tag[2], self._depth
        if name in tokens.OPAQUE:
            # Inline SVG closes these by "/>". In HTML that would swallow the page.
            if not (name in (b"title", b"style") and tag[3].endswith(b"/")):
                self._inside = name.decode()
            return False
        if depth[b"template"] and name != b"template":
            return False
        if name in depth:
            depth[name] += 1
        if name in (b"html", b"base", b"meta", b"frameset"):
            self._describe(name, tokens.attributes(tag[3]))
        elif self._hint and name != b"template" and self._is_wanted(data, tag, self._hint):
            self._hint, self._container, depth[name] = None, name, 1
            return True
        return False

    def _is_wanted(self, data: bytes, tag: re.Match[bytes], hint: re.Pattern[bytes]) -> bool:
        element_id = self._place.element_id
        is_main = tag[2] == b"main" and not element_id
        if not (is_main or hint.search(tag[3])):
            return False
        values = tokens.attributes(data[tag.start(3) : tag.end(3)])
        if element_id:
            return values.get(b"id") == element_id
        return b"hidden" not in values and (is_main or values.get(b"role", b"").lower() == b"main")

    def _describe(self, name: bytes, values: dict[bytes, bytes]) -> None:
        findings = self.findings
        if name == b"base":
            findings.has_base |= b"//" in values.get(b"href", b"")
        elif name == b"meta":
            if values.get(b"name") == b"robots":
                findings.noindex |= forbids_indexing(values.get(b"content", b"").decode("latin-1"))
        elif name == b"frameset" or not _AMP_ATTRIBUTES.isdisjoint(values):
            findings.refusal = Skip.AMP_OR_FRAMESET
        elif self._depth[b"html"] == 1:
            findings.language = values.get(b"lang", b"")[:35].decode("latin-1")

    def _close(self, name: bytes) -> bool:
        """Takes in a closing tag. True if the scan ends just before it."""
        depth = self._depth
        if name not in depth or (depth[b"template"] and name != b"template"):
            return False
        depth[name] = max(depth[name] - 1, 0)
        if depth[name] or name == b"template":
            return False
        self._end_document()
        return True

    def _end_document(self) -> None:
        if self._container or self._place == Place():
            self.findings.has_place = True
        else:
            self.findings.refusal = Skip.NO_PLACE
