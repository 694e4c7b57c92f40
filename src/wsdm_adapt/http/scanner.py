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
from wsdm_adapt.http.responses import forbids_indexing
from wsdm_adapt.http.steps import Hints, StepMatcher, matcher_for
from wsdm_adapt.http.tokens import TOKEN, is_plainly_outside_tags
from wsdm_adapt.places import MARKER_PATTERN, Place

MAX_PROLOGUE = 65_536
_PROLOGUE = re.compile(rb"(?:\xef\xbb\xbf)?(?>(?:\s++|<!--.*?-->|<\?(?i:xml)[^>]*+>)*)", re.DOTALL)
_DOCUMENT_START = re.compile(rb"<(?i:!doctype\s*+html|html|head|body)" + tokens.NAME_END)
_UNFINISHED_START = re.compile(rb"\xef\xbb?|<!--.*|<[^>]*+|", re.DOTALL)

_EMPTY_COMMENT = re.compile(rb"<!---?>")
_SHORT_COMMENT = 40
# Browsers look this far for a declared encoding.
_CHARSET_WINDOW = 1024
_SHIFTING_CHARSET = re.compile(rb"""charset\s*+=\s*+["']?iso-2022""")
_DESCRIBING = {b"html", b"base", b"meta", b"frameset"}
_DOCUMENT = b"html", b"body"
_VOID = set(b"area br col embed hr img input link source track wbr".split())
_AMP_ATTRIBUTES = {b"amp", "\N{HIGH VOLTAGE SIGN}".encode()}


class Findings(NamedTuple):
    """What a scan has learned of a response's body."""

    is_document: bool = False
    has_place: bool = False
    refusal: Skip | None = None
    has_base: bool = False  # One that names a host, where links from the root would go.
    noindex: bool = False
    language: str = ""
    security_policies: str = ""  # Those in <meta> tags, each after a comma.


NO_FINDINGS = Findings()


class State(NamedTuple):
    """All that is known of the bytes that have been settled."""

    findings: Findings = NO_FINDINGS
    # One of `tokens.INSIDE`, or nothing.
    inside: str = ""
    # The name of the innermost element that is known to enclose the place.
    container: bytes = b""
    # How many of the place's steps have been taken, and how many tags the next has passed over.
    taken: int = 0
    skipped: int = 0
    # Open elements by name. Counting <body> too steps over a document pasted into the page.
    depths: tuple[tuple[bytes, int], ...] = (b"html", 0), (b"body", 0), (b"template", 0)
    # The document's first bytes, for as long as more of them could declare its encoding.
    opening: bytes | None = b""
    is_shifting: bool = False


def scan(place: Place, state: State, text: bytes, last: bool) -> tuple[int, State]:
    """Return how many bytes are settled, and the state for a next call that starts with the rest.

    Once `findings.has_place`, the block goes after the settled bytes and the scan is over.
    """
    scanner = _Scanner(place, state)
    return scanner.settle(text, last), scanner.state()


class _Scanner:
    def __init__(self, place: Place, state: State) -> None:
        self._place = place
        self.findings, self._inside, self._container, self._taken, self._skipped = state[:5]
        self._sought = self._next_step()
        self._depth = dict(state.depths)
        self._opening, self._is_shifting = state.opening, state.is_shifting

    def state(self) -> State:
        depths, charset = tuple(self._depth.items()), (self._opening, self._is_shifting)
        progress = self._container, self._taken, self._skipped
        return State(self.findings, self._inside, *progress, depths, *charset)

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
        landmarks, depth = Landmarks(text), self._depth
        taken, container = -1, None
        while True:
            if self._inside:
                way_out = tokens.INSIDE[self._inside].search(text, position)
                if way_out is None:
                    return tokens.unfinished_exit(text, position)
                state = way_out.lastgroup or ""
                position = way_out.start() if state == "end_tag" else way_out.end()
                self._inside = state if state in tokens.INSIDE else ""
                continue

            if taken != self._taken:
                taken = self._taken
                hints = Hints(self._sought, text) if self._sought else None
                if container != (wanted := self._container or b"main"):
                    container = wanted
                    ahead, landmark = iter(landmarks.offsets(container, position)), -1
            while landmark < position:
                landmark = next(ahead)
            at = hints.tag_between(position, landmark) if hints else landmark
            if not is_plainly_outside_tags(text, position, at):
                at = tokens.token_start(text, position, at)
            if landmarks.divs and not depth[b"template"]:
                at, depth[b"div"] = landmarks.count_divs(position, at, depth[b"div"])
            if token := TOKEN.match(text, at):
                position = token.end()
                if token[2]:
                    take_in = self._close if token[1] else self._open
                    if (end := take_in(token[2].lower(), token)) is not None:
                        return end
            elif not text.startswith(b"<!--", at):
                return at
            elif (position := self._open_comment(text, at, last)) == at or self.findings.has_place:
                return position

    def _open_comment(self, text: bytes, at: int, last: bool) -> int:
        wants_marker = self._place.position == "marker" and not self._depth[b"template"]
        if wants_marker and (marker := MARKER_PATTERN.match(text, at)):
            self._note(has_place=True)
            return marker.end()
        if empty := _EMPTY_COMMENT.match(text, at):
            return empty.end()
        if not last and len(text) - at < _SHORT_COMMENT and b">" not in text[at:]:
            return at
        self._inside = "comment"
        return at + len(b"<!--")

    def _open(self, name: bytes, tag: re.Match[bytes]) -> int | None:
        """Take in an opening tag. Return where the scan ends, if it does."""
        depth = self._depth
        if name in tokens.OPAQUE:
            # Inline SVG closes these by "/>". In HTML that would swallow the page.
            if not (name in (b"title", b"style") and tag[3].endswith(b"/")):
                self._inside = name.decode()
            return None
        if depth[b"template"] and name != b"template":
            return None
        if name in depth:
            depth[name] += 1
        if name in _DESCRIBING:
            self._describe(name, tag[3].lower())
            if self.findings.refusal:
                return tag.end()
        if self._sought and name != b"template" and self._sought.matches(name, tag[3]):
            return self._take_step(name, tag)
        return None

    def _take_step(self, name: bytes, tag: re.Match[bytes]) -> int | None:
        place = self._place
        step = place.steps[self._taken]
        if self._skipped < step.skip:
            self._skipped += 1
            return None
        self._taken, self._skipped = self._taken + 1, 0
        self._sought = self._next_step()
        if not self._sought and (place.position == "before" or name in _VOID):
            self._note(has_place=True)
            return tag.start() if place.position == "before" else tag.end()
        if step.encloses or not self._sought:
            # The end of <main> stays a bound, since it also ends whatever is left open inside.
            if self._container not in (b"main", *_DOCUMENT):
                self._depth.pop(self._container, None)
            self._container, self._depth[name] = name, 1
        return None

    def _next_step(self) -> StepMatcher | None:
        steps = self._place.steps
        return matcher_for(steps[self._taken]) if self._taken < len(steps) else None

    def _describe(self, name: bytes, attribute_text: bytes) -> None:
        if name == b"meta" and attribute_text.find(b"content-security-policy") >= 0:
            policy = tokens.attributes(attribute_text).get(b"content", b"").decode("latin-1")
            self._note(security_policies=f"{self.findings.security_policies},{policy}")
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

    def _close(self, name: bytes, tag: re.Match[bytes]) -> int | None:
        """Take in a closing tag. Return where the scan ends, if it does."""
        depth = self._depth
        if name not in depth or (depth[b"template"] and name != b"template"):
            return None
        if depth[name]:
            depth[name] -= 1
        if depth[name] or name == b"template":
            return None
        if name in _DOCUMENT:
            self._end_document()
            return tag.start()
        if self._sought and self._place.is_required:
            # The owner's selector may yet fit inside a later element.
            depth.pop(self._container, None)
            depth.pop(b"main", None)
            self._container, self._taken, self._skipped = b"", 0, 0
            self._sought = self._next_step()
            return None
        self._note(has_place=True)
        is_after = self._place.position == "after" and not self._sought and name == self._container
        return tag.end() if is_after else tag.start()

    def _end_document(self) -> None:
        if not self._place.is_required or (self._taken and not self._sought):
            self._note(has_place=True)
        else:
            self._note(refusal=Skip.NO_PLACE)
