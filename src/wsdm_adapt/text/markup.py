"""Reading a page's title, language, text and links from its HTML."""

from collections import Counter, defaultdict

from lxml import etree
from w3lib.encoding import html_to_unicode

from wsdm_adapt.places import MARKER, MARKER_PATTERN, NO_SELECTORS, Selectors
from wsdm_adapt.text import outline
from wsdm_adapt.text.attribute_guesses import PageContent
from wsdm_adapt.text.attribute_reading import read_attributes
from wsdm_adapt.text.attribute_values import ValueContext
from wsdm_adapt.text.built_blocks import without_built_blocks
from wsdm_adapt.text.menus import menu_links
from wsdm_adapt.text.page import (
    MAX_LINKS,
    MAX_TEXT,
    MAX_TITLE,
    Outline,
    PageLink,
    PageText,
    Passage,
    clean,
    language_tag,
    page_links,
    reading_version,
    resolve,
)

_MAX_SUMMARY = 1_000
_MAX_ANCHORS = 10 * MAX_LINKS  # Many lead to the same page.

_MARKING = {"a", "b", "big", "blink", "cite", "em", "i", "s", "strong", "u"}
_HEADINGS = {"h1", "h2", "h3", "h4", "h5", "h6"}
_BLOCKS = _HEADINGS | {
    *("address", "article", "aside", "blockquote", "br", "caption", "center", "dd", "details"),
    *("div", "dl", "dt", "fieldset", "figcaption", "figure", "footer", "form", "header", "hr"),
    *("legend", "li", "ol", "p", "pre", "section", "summary", "table", "td", "th", "tr", "ul"),
}
_NOT_CONTENT = {
    *("button", "dialog", "head", "iframe", "nav", "noscript", "script", "select", "style"),
    *("svg", "template", "textarea", "title"),
}
_NOT_CONTENT_ROLES = {"banner", "contentinfo", "dialog", "navigation", "search"}
_MAY_ANNOTATE = {"a", "rp", "rt", "rtc", "sup"}
_AROUND_CONTENT = {"aside", "footer", "header"}

_MAIN = "/descendant::*[self::main or @role='main'][not(@hidden or ancestor::template)][1]"
_OUR_BLOCKS = (
    "//@class[contains(., 'wsdm-adapt')]"
    "[contains(concat(' ', ., ' '), ' wsdm-adapt ') or . = 'wsdm-adapt-slot']/.."
)
_FIRST_HEADINGS = "/descendant::h1[not(ancestor::template or ancestor::nav)][position() <= 3]"
_TITLE = "string(//title[not(ancestor::svg or ancestor::template)])"
_SUMMARY = "//meta[@name='description' or @name='keywords']/@content"


def read_html(
    body: bytes,
    charset: str | None,
    url: str,
    selectors: Selectors = NO_SELECTORS,
    *,
    robots: str = "",
) -> PageText:
    """Read the page at `url`, with its outline and attributes.

    What is not HTML at all gives an empty page. `selectors` are `Config.selectors`, and `robots`
    holds the response's X-Robots-Tag headers, one to a line.
    """
    version, selector = reading_version(selectors), selectors.place
    if (root := parse_html(body, charset)) is None:
        return PageText(version=version)
    page, content = _read(root, url)
    marker = (MARKER,) if MARKER_PATTERN.search(body) else ()
    has_main = content.top.getparent() is not None
    top = content.top if has_main else next(root.iter("body"), root)
    base = base_url(root, url)
    own = PageContent(root, content.top, url, ValueContext(base, page.language))
    return page._replace(
        version=version,
        attributes=read_attributes(root, body, own, selectors.attributes, robots),
        pictures=own.pictures(),
        menu_links=menu_links(root, content.top, base, content.anchor_elements),
        outline=Outline(
            boxes=outline.read_boxes(top, content.spans | {top: (0, len(page.passages))}),
            has_main=has_main,
            main_is_column=outline.is_column(top),
            link_spans=content.link_spans(page.links, base),
            names=marker + outline.names_in(root),
            selector=selector,
            selected=outline.steps_to_selected(root, selector) if selector else (),
            headings=tuple(map(_text_in, root.xpath(_FIRST_HEADINGS))),
            signs=outline.signs_in(root, top),
        ),
    )


def parse_html(body: bytes, charset: str | None) -> etree._Element | None:
    _, html = html_to_unicode(f"text/html; charset={charset or ''}", without_built_blocks(body))
    parser = etree.HTMLParser(
        encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True
    )
    try:
        return etree.fromstring(html.encode(errors="replace"), parser)
    except etree.LxmlError:
        return None


def base_url(root: etree._Element, url: str) -> str:
    return resolve(root.xpath("string(//base/@href)"), url) or url


def read_tree(root: etree._Element, url: str) -> PageText:
    """Read the page at `url` from its tree, without an outline."""
    return _read(root, url)[0]


def _read(root: etree._Element, url: str) -> tuple[PageText, "_ContentWalk"]:
    # Our own block is there when `index` reads a site that is already wrapped.
    for block in root.xpath(_OUR_BLOCKS):
        block.clear(keep_tail=True)
        block.tag = "template"
    content = _ContentWalk(next(iter(root.xpath(_MAIN)), root))
    base = base_url(root, url)
    page = PageText(
        title=clean(root.xpath(_TITLE), MAX_TITLE),
        language=language_tag(root.get("lang") or root.get("xml:lang") or ""),
        passages=tuple(content.passages),
        links=page_links([(href, "".join(text)) for href, text, _ in content.anchors], base),
        summary=clean(" ".join(root.xpath(_SUMMARY)), _MAX_SUMMARY),
    )
    return page, content


def _text_in(heading: etree._Element) -> str:
    return clean(" ".join(passage.text for passage in _ContentWalk(heading).passages), MAX_TITLE)


def _is_annotation(element: etree._Element) -> bool:
    """Return whether an element is beside a word and no part of it, as a footnote's number is."""
    if element.tag == "a" and element.get("href", "").startswith("#"):
        is_word = any(map(str.isalpha, "".join(element.itertext())))
        return not is_word or element.get("role") == "doc-noteref"
    if element.tag == "sup":
        return element.find(".//a") is not None
    return element.tag in ("rp", "rt", "rtc")


class _ContentWalk:
    """One walk over the main content, which gathers its passages and anchors.

    The edge of any block element ends a passage. Each piece of text goes to the passage, to every
    marking tag that is open, and to the anchor that it is in.
    """

    def __init__(self, main: etree._Element) -> None:
        self.passages: list[Passage] = []
        self.top = main
        # Each with its href, its text and the number of its passage.
        self.anchors: list[tuple[str, list[str], int]] = []
        self.anchor_elements: set[etree._Element] = set()
        # Of the elements that could hold the block, and of the menus and footers beside them.
        self.spans: dict[etree._Element, outline.Span] = {}
        self._anchor_text: list[str] | None = None  # while inside one
        self._is_whole_page = main.getparent() is None
        self._room = MAX_TEXT
        self._pieces: list[str] = []
        self._marked: defaultdict[str, list[str]] = defaultdict(list)
        self._open_marks: Counter[str] = Counter()
        walk = etree.iterwalk(main, events=("start", "end"))
        skipped = None
        for event, element in walk:
            if event == "end":
                if element is not skipped:
                    self._cross_edge(element, depth_change=-1)
                    self._note_span(element)
                if element is not main:
                    self._add(element.tail)
            elif element.tag in _MAY_ANNOTATE and _is_annotation(element):
                skipped = element
                walk.skip_subtree()
            elif element is not main and self._is_not_content(element):
                skipped = element
                walk.skip_subtree()
                self._add(" ")
                if element.get("hidden") is None and outline.is_wrapper(str(element.tag)):
                    self._end_passage()
                    self._note_span(element)
            else:
                self._enter(element)
        self._end_passage()

    def link_spans(self, links: tuple[PageLink, ...], base: str) -> tuple[outline.Span, ...]:
        """Return, for each of these links, the first and the last passage that has it."""
        spans: dict[str, outline.Span] = {}
        for href, _, passage in self.anchors:
            url = resolve(href, base)
            spans[url] = spans.get(url, (passage,))[0], passage
        return tuple(spans[link.url] for link in links)

    def _note_span(self, element: etree._Element) -> None:
        """Note how many passages there are, at an element's start and again at its end."""
        if outline.is_wrapper(str(element.tag)):
            count = len(self.passages)
            self.spans[element] = self.spans.get(element, (count,))[0], count

    def _is_not_content(self, element: etree._Element) -> bool:
        if element.tag in _AROUND_CONTENT and self._is_whole_page:
            return next(element.iterancestors("article", "section"), None) is None
        return (
            element.tag in _NOT_CONTENT
            or element.get("role") in _NOT_CONTENT_ROLES
            or element.get("hidden") not in (None, "until-found")
        )

    def _enter(self, element: etree._Element) -> None:
        self._cross_edge(element, depth_change=1)
        self._note_span(element)
        href = element.get("href", "#") if element.tag == "a" else "#"
        if not href.startswith("#") and len(self.anchors) < _MAX_ANCHORS:
            self._anchor_text = []
            self.anchor_elements.add(element)
            self.anchors.append((href, self._anchor_text, len(self.passages)))
        elif element.tag == "img" and self._anchor_text is not None:
            self._anchor_text.append(f" {element.get('alt', '')} ")
        self._add(element.text)

    def _cross_edge(self, element: etree._Element, depth_change: int) -> None:
        tag = str(element.tag)
        if tag == "a":
            self._anchor_text = None
        if tag in _BLOCKS:
            self._add(" ")
            self._end_passage()
        if tag in _MARKING or tag in _HEADINGS:
            self._open_marks[tag] += depth_change
            if not self._open_marks[tag]:
                del self._open_marks[tag]
                if tag in self._marked:
                    self._marked[tag].append(" ")

    def _add(self, text: str | None) -> None:
        if text and self._anchor_text is not None:
            self._anchor_text.append(text)
        if not text or self._room <= 0:
            return
        if text.isspace():
            text = " "
        else:
            text = text[: self._room]
            self._room -= len(text)
        self._pieces.append(text)
        for tag in self._open_marks:
            self._marked[tag].append(text)

    def _end_passage(self) -> None:
        if self._pieces and (text := clean("".join(self._pieces))):
            marked = ((tag, clean("".join(pieces))) for tag, pieces in self._marked.items())
            self.passages.append(Passage(text, tuple(mark for mark in marked if mark[1])))
        self._pieces.clear()
        self._marked.clear()
