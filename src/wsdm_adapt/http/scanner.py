"""Finds where the block goes, in one forward pass that can stop and resume at any byte.

Invariants:
- The place is between tokens of the document proper: never in a comment, raw text, an
  attribute or a <template>.
- It does not depend on how the document was cut into chunks.
- Time is linear. Only landmarks, the few tags that matter, are read in Python.
"""

import re
from typing import Any, NamedTuple

from wsdm_adapt.http import tokens
from wsdm_adapt.http.landmarks import Landmarks
from wsdm_adapt.http.outcomes import Skip
from wsdm_adapt.http.places import Hints, Place
from wsdm_adapt.http.responses import forbids_indexing
from wsdm_adapt.http.tokens import TOKEN, is_plainly_outside_tags

MAX_PROLOGUE = 65_536
_PROLOGUE = re.compile(rb"(?:\xef\xbb\xbf)?(?>(?:\s++|<!--.*?-->|<\?(?i:xml)[^>]*+>)*)", re.DOTALL)
_DOCUMENT_START = re.compile(rb"<(?i:!doctype\s*+html|html|head|body)" + tokens.NAME_END)
_UNFINISHED_START = re.compile(rb"\xef\xbb?|<!--.*|<[^>]*+|", re.DOTALL)

_MARKER = re.compile(rb"<!--\s{0,8}wsdm-adapt\s{0,8}-->", re.IGNORECASE)
_EMPTY_COMMENT = re.compile(rb"<!---?>")
_SHORT_COMMENT = 40
# Browsers look this far for a declared encoding.
_CHARSET_WINDOW = 1024
_SHIFTING_CHARSET = re.compile(rb"""charset\s*+=\s*+["']?iso-2022""")
_DESCRIBING = {b"html", b"base", b"meta", b"frameset"}
_AMP_ATTRIBUTES = {b"amp", "\N{HIGH VOLTAGE SIGN}".encode()}


class Findings(NamedTuple):
    is_document: bool = False
    has_place: bool = False
    refusal: Skip | None = None
    has_base: bool = False  # One that names a host, where links from the root would go.
    noindex: bool = False
    language: str = ""


NO_FINDINGS = Findings()


class State(NamedTuple):
    """All that is known of the bytes that have been settled."""

    findings: Findings = NO_FINDINGS
    # One of `tokens.INSIDE`, or nothing.
    inside: str = ""
    # The name of the element that gets the block, once it has been opened.
    container: bytes = b""
    # Open elements by name. Counting <body> too steps over a document pasted into the page.
    depths: tuple[tuple[bytes, int], ...] = (b"html", 0), (b"body", 0), (b"template", 0)
    # The document's first bytes, for as long as more of them could declare its encoding.
    opening: bytes | None = b""
    is_shifting: bool = False


def scan(place: Place, state: State, text: bytes, last: bool) -> tuple[int, State]:
    """How many bytes are settled, and the state for the next call, which starts with the rest.

    Once `findings.has_place`, the block goes after the settled bytes and the scan is over.
    """
    scanner = _Scanner(place, state)
    return scanner.settle(text, last), scanner.state()


class _Scanner:
    def __init__(self, place: Place, state: State) -> None:
        self._place = place
        self.findings, self._inside, self._container = state[:3]
        self._depth = dict(state.depths)
        self._opening, self._is_shifting = state.opening, state.is_shifting

    def state(self) -> State:
        depths, charset = tuple(self._depth.items()), (self._opening, self._is_shifting)
        return State(self.findings, self._inside, self._container, depths, *charset)

    def settle(self, text: bytes, last: bool) -> int:
        position = 0
        if not self.findings.is_document:
            position = self._read_prologue(text, last)
            if not self.findings.is_document:
                return 0
        position = self._read(text, position, last)
        if last and not (self.findings.has_place or self.findings.refusal):
            if self._inside or self._depth[b"template"] or position < len(text):
                self._note(refusal=Skip.NO_PLACE)
            else:
                self._end_document()
        if self._opening is not None:
            room = _CHARSET_WINDOW - len(self._opening)
            opening = self._opening + text[: min(position, room)].lower()
            self._is_shifting = _SHIFTING_CHARSET.search(opening) is not None
            self._opening = opening if len(opening) < _CHARSET_WINDOW else None
        if self._is_shifting and self.findings.has_place:
            self._note(has_place=False, refusal=Skip.CHARSET)
        return position

    def _note(self, **news: Any) -> None:
        self.findings = self.findings._replace(**news)

    def _read_prologue(self, text: bytes, last: bool) -> int:
        prologue = _PROLOGUE.match(text, 0, MAX_PROLOGUE)
        end = prologue.end() if prologue else 0
        if _DOCUMENT_START.match(text, end, MAX_PROLOGUE):
            self._note(is_document=True)
        elif last or len(text) >= MAX_PROLOGUE or not _UNFINISHED_START.fullmatch(text, end):
            self._note(refusal=Skip.NOT_A_DOCUMENT)
        return end

    def _read(self, text: bytes, position: int, last: bool) -> int:
        landmarks = Landmarks(text)
        ahead, landmark = iter(landmarks.offsets(self._container)), -1
        # Until the container is found, any tag may be it.
        hints = None if self._container or self._place.marker else Hints(self._place, text)
        while True:
            if self._inside:
                way_out = tokens.INSIDE[self._inside].search(text, position)
                if way_out is None:
                    return tokens.unfinished_exit(text, position)
                state = way_out.lastgroup or ""
                position = way_out.start() if state == "end_tag" else way_out.end()
                self._inside = state if state in tokens.INSIDE else ""
                continue

            while landmark < position:
                landmark = next(ahead)
            at = hints.tag_between(position, landmark) if hints else landmark
            if not is_plainly_outside_tags(text, position, at):
                at = tokens.token_start(text, position, at)
            if token := TOKEN.match(text, at):
                position = token.end()
                if token[1]:
                    if self._close(token[2].lower()):
                        return at
                elif token[2] and self._open(token[2].lower(), token):
                    ahead, landmark, hints = iter(landmarks.offsets(self._container)), -1, None
                elif self.findings.refusal:
                    return position
            elif not text.startswith(b"<!--", at):
                return at
            elif (position := self._open_comment(text, at, last)) == at or self.findings.has_place:
                return position

    def _open_comment(self, text: bytes, at: int, last: bool) -> int:
        marker = self._place.marker and not self._depth[b"template"] and _MARKER.match(text, at)
        if marker:
            self._note(has_place=True)
            return marker.end()
        if empty := _EMPTY_COMMENT.match(text, at):
            return empty.end()
        if not last and len(text) - at < _SHORT_COMMENT and b">" not in text[at:]:
            return at
        self._inside = "comment"
        return at + len(b"<!--")

    def _open(self, name: bytes, tag: re.Match[bytes]) -> bool:
        """Takes in an opening tag. True if it starts the element that gets the block."""
        depth = self._depth
        if name in tokens.OPAQUE:
            # Inline SVG closes these by "/>". In HTML that would swallow the page.
            if not (name in (b"title", b"style") and tag[3].endswith(b"/")):
                self._inside = name.decode()
            return False
        if depth[b"template"] and name != b"template":
            return False
        if name in depth:
            depth[name] += 1
        if name in _DESCRIBING:
            self._describe(name, tag[3].lower())
        elif not self._container and name != b"template" and self._place.is_at(name, tag[3]):
            self._container, depth[name] = name, 1
            return True
        return False

    def _describe(self, name: bytes, attribute_text: bytes) -> None:
        if name == b"meta" and attribute_text.find(b"robots") < 0:
            return
        values = tokens.attributes(attribute_text)
        if name == b"base":
            if b"//" in values.get(b"href", b""):
                self._note(has_base=True)
        elif name == b"meta":
            is_for_robots = values.get(b"name") == b"robots"
            if is_for_robots and forbids_indexing(values.get(b"content", b"").decode("latin-1")):
                self._note(noindex=True)
        elif name == b"frameset" or not _AMP_ATTRIBUTES.isdisjoint(values):
            self._note(refusal=Skip.AMP_OR_FRAMESET)
        elif self._depth[b"html"] == 1:
            self._note(language=values.get(b"lang", b"")[:35].decode("latin-1"))

    def _close(self, name: bytes) -> bool:
        """Takes in a closing tag. True if the scan ends just before it."""
        depth = self._depth
        if name not in depth or (depth[b"template"] and name != b"template"):
            return False
        if depth[name]:
            depth[name] -= 1
        if depth[name] or name == b"template":
            return False
        self._end_document()
        return True

    def _end_document(self) -> None:
        if self._container or self._place == Place():
            self._note(has_place=True)
        else:
            self._note(refusal=Skip.NO_PLACE)
