"""Splits the content of a page's tree into passages, and notes where its links and wrappers lie.

Most of the time that a page takes is spent here, and most elements only style a word. So one walk
lists the pieces of text and notes positions in that list, and the passages are cut afterwards.
"""

from collections import defaultdict
from itertools import accumulate
from operator import itemgetter

from lxml import etree

from wsdm_adapt.text.outline import WRAPPERS, Element, Span, is_inside
from wsdm_adapt.text.page import HEADINGS, MAX_LINKS, MAX_TEXT, Passage, clean

# Stands among the pieces at each edge of a block element. No text of a tree can contain it.
_EDGE = "\0"
_MAX_ANCHORS = 10 * MAX_LINKS  # Many lead to the same page.

_MARKING = HEADINGS | {"a", "b", "big", "blink", "cite", "em", "i", "s", "strong", "u"}
_BLOCKS = HEADINGS | {
    *("address", "article", "aside", "blockquote", "br", "caption", "center", "dd", "details"),
    *("div", "dl", "dt", "fieldset", "figcaption", "figure", "footer", "form", "header", "hr"),
    *("legend", "li", "ol", "p", "pre", "section", "summary", "table", "td", "th", "tr", "ul"),
}
_NOT_CONTENT = {
    *("button", "dialog", "head", "iframe", "nav", "noscript", "script", "select", "style"),
    *("svg", "template", "textarea", "title"),
}
_NOT_CONTENT_ROLES = {"banner", "contentinfo", "dialog", "navigation", "search"}
_AROUND_CONTENT = {"aside", "footer", "header"}
_ANNOTATIONS = {"rp", "rt", "rtc"}
_MAY_BE_LEFT_OUT = _NOT_CONTENT | _AROUND_CONTENT | _ANNOTATIONS | {"a", "sup"}
_NOTED = _MARKING | _BLOCKS | WRAPPERS | {"img"}


class ContentWalk:
    """The passages and anchors of one element. The edge of any block element ends a passage."""

    def __init__(self, top: Element) -> None:
        self.top = top
        self._pieces: list[str] = []
        # Each with its tag, its first piece, one past its last, and the edges that come before it.
        self._marks: list[tuple[str, int, int, int]] = []
        # The edges before each one's start and before its end.
        self._wrappers: dict[Element, tuple[int, int]] = {}
        # Each with its href, its pieces and the edges before it.
        self._anchors: dict[Element, tuple[str, list[str], int]] = {}
        self._walk()
        pieces = _within_limit(self._pieces)
        # There is one run of text between two edges, and each that is not empty is a passage.
        runs = [run and clean(run) for run in map(str.strip, "".join(pieces).split(_EDGE))]
        marked = self._marked(pieces)
        self.passages = tuple(
            [Passage(text, marked.get(run, ())) for run, text in enumerate(runs) if text]
        )
        before = [*accumulate(map(bool, runs), initial=0)]
        # Of the elements that could hold the block, and of the menus and footers beside them.
        self.spans: dict[Element, Span] = {
            element: (before[first], before[end])
            for element, (first, end) in self._wrappers.items()
        }
        # Each with its href, its text and the number of its passage.
        self.anchors = {
            element: (href, "".join(text).replace(_EDGE, " "), before[run])
            for element, (href, text, run) in self._anchors.items()
        }

    def _walk(self) -> None:
        pieces, edges = self._pieces, 0
        # The open elements whose end matters, each with the pieces and edges before it.
        opened: list[tuple[Element, str, int, int]] = []
        innermost = None
        # The open anchor's text, as far as the piece with this number.
        anchor: list[str] | None = None
        anchor_end = 0
        walk = etree.iterwalk(self.top, events=("start", "end"))
        for event, element in walk:
            if event == "end":
                if element is innermost:
                    _, tag, start, edges_before = opened.pop()
                    innermost = opened[-1][0] if opened else None
                    if tag in _MARKING:
                        self._marks.append((tag, start, len(pieces), edges_before))
                    if tag in _BLOCKS:
                        pieces.append(_EDGE)
                        edges += 1
                    if tag in WRAPPERS or "-" in tag:
                        self._wrappers[element] = edges_before, edges
                    elif tag == "a" and anchor is not None:
                        anchor += pieces[anchor_end:]
                        anchor = None
                if (text := element.tail) and element is not self.top:
                    pieces.append(text)
                continue
            tag, names = str(element.tag), element.keys()
            if tag in _MAY_BE_LEFT_OUT or "role" in names or "hidden" in names:
                if _is_annotation(element, tag):
                    walk.skip_subtree()
                    continue
                if self._is_not_content(element, tag, names):
                    walk.skip_subtree()
                    pieces.append(" ")
                    if "hidden" not in names and (tag in WRAPPERS or "-" in tag):
                        pieces.append(_EDGE)
                        edges += 1
                        self._wrappers[element] = edges, edges
                    continue
            if tag in _NOTED or "-" in tag:
                if tag in _BLOCKS:
                    pieces.append(_EDGE)
                    edges += 1
                elif tag == "a" or (tag == "img" and anchor is not None):
                    if anchor is not None:
                        anchor += pieces[anchor_end:]
                    anchor, anchor_end = self._anchor_at(element, anchor, edges), len(pieces)
                opened.append((innermost := element, tag, len(pieces), edges))
            if text := element.text:
                pieces.append(text)

    def _anchor_at(self, element: Element, text: list[str] | None, edges: int) -> list[str] | None:
        """Return the text of the anchor that is open after an <a> tag, or an <img> in one."""
        if text is not None and element.tag == "img":
            text.append(f" {element.get('alt', '')} ")
            return text
        if (href := element.get("href", "#")).startswith("#") or len(self._anchors) == _MAX_ANCHORS:
            return None
        return self._anchors.setdefault(element, (href, [], edges))[1]

    def _is_not_content(self, element: Element, tag: str, names: list[str]) -> bool:
        if element is self.top:
            return False
        if tag in _AROUND_CONTENT and self.top.getparent() is None:
            return not is_inside(element, "article", "section")
        return (
            tag in _NOT_CONTENT
            or ("role" in names and element.get("role") in _NOT_CONTENT_ROLES)
            or ("hidden" in names and element.get("hidden") != "until-found")
        )

    def _marked(self, pieces: list[str]) -> dict[int, tuple[tuple[str, str], ...]]:
        """Return, by run, each marking tag with the text inside it, in the order of the page."""
        texts: defaultdict[int, dict[str, list[str]]] = defaultdict(dict)
        ends: dict[str, int] = {}
        # They were noted at their ends, so an outer one came after those inside it.
        outer_first = reversed(self._marks)
        for tag, start, end, first_run in sorted(outer_first, key=itemgetter(1)):
            if start >= ends.get(tag, 0) and start < end:
                ends[tag] = end
                for run, text in enumerate("".join(pieces[start:end]).split(_EDGE), first_run):
                    if text:
                        texts[run].setdefault(tag, []).append(text)
        return {
            run: tuple([(tag, text) for tag in tags if (text := clean(" ".join(tags[tag])))])
            for run, tags in texts.items()
        }


def _is_annotation(element: Element, tag: str) -> bool:
    """Return whether an element is beside a word and no part of it, as a footnote's number is."""
    if tag == "a" and element.get("href", "").startswith("#"):
        is_word = any(map(str.isalpha, text_of(element)))
        return not is_word or element.get("role") == "doc-noteref"
    if tag == "sup":
        return element.find(".//a") is not None
    return tag in _ANNOTATIONS


def text_of(element: Element) -> str:
    """Return all the text inside an element, as it stands."""
    return "".join(element.itertext()) if len(element) else element.text or ""


def _within_limit(pieces: list[str]) -> list[str]:
    """Return the pieces with all text after the first MAX_TEXT characters emptied."""
    if sum(map(len, pieces)) <= MAX_TEXT:
        return pieces
    room = MAX_TEXT
    for number, piece in enumerate(pieces):
        if piece != _EDGE and not piece.isspace():
            if len(piece) >= room:
                edges = [each if each == _EDGE else "" for each in pieces[number + 1 :]]
                return [*pieces[:number], piece[:room], *edges]
            room -= len(piece)
    return pieces
