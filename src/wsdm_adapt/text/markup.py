"""Reading a page's title, language, text and links from its HTML."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import islice

from lxml import etree
from w3lib.encoding import html_to_unicode

from wsdm_adapt.places import MARKER, MARKER_PATTERN, NO_SELECTORS, Selectors
from wsdm_adapt.text import outline
from wsdm_adapt.text.attribute_guesses import PageContent
from wsdm_adapt.text.attribute_reading import read_attributes
from wsdm_adapt.text.attribute_values import ValueContext
from wsdm_adapt.text.built_blocks import without_built_blocks
from wsdm_adapt.text.menus import menu_links
from wsdm_adapt.text.outline import Element, Landmarks, Span, is_inside
from wsdm_adapt.text.page import (
    MAX_TITLE,
    Outline,
    PageText,
    clean,
    language_tag,
    page_links,
    reading_version,
    resolve,
)
from wsdm_adapt.text.passages import ContentWalk, text_of

_MAX_SUMMARY = 1_000
_MAX_HEADINGS = 3
_LANDMARKS = "base", "body", "h1", "input", "link", "meta", "script", "title"

# A test on every attribute takes half the time of one on every element.
_MAIN = etree.XPath(
    "(/descendant::main | /descendant::*/@role[. = 'main']/..)"
    "[not(@hidden or ancestor::template)][1]"
)
_OUR_BLOCKS = etree.XPath(
    "/descendant::*/@class[contains(., 'wsdm-adapt')]"
    "[contains(concat(' ', ., ' '), ' wsdm-adapt ') or . = 'wsdm-adapt-slot']/.."
)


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
    landmarks, content = _landmarks(root), _main_content(root)
    base = _base_url(landmarks["base"], url)
    page = _page_text(root, landmarks, content, base)
    marker = (MARKER,) if MARKER_PATTERN.search(body) else ()
    has_main = content.top.getparent() is not None
    top = content.top if has_main else next(iter(landmarks["body"]), root)
    own = PageContent(root, content.top, url, ValueContext(base, page.language))
    headings = (each for each in landmarks["h1"] if not is_inside(each, "template", "nav"))
    return page._replace(
        version=version,
        attributes=read_attributes(root, landmarks, body, own, selectors.attributes, robots),
        pictures=own.pictures(),
        menu_links=menu_links(root, content.top, base, content.anchors),
        outline=Outline(
            boxes=outline.read_boxes(top, content.spans | {top: (0, len(page.passages))}),
            has_main=has_main,
            main_is_column=outline.is_column(top),
            link_spans=_link_spans(page, content, base),
            names=marker + outline.names_in(root),
            selector=selector,
            selected=outline.steps_to_selected(root, selector) if selector else (),
            headings=tuple(map(_heading_text, islice(headings, _MAX_HEADINGS))),
            signs=outline.signs_in(landmarks, top),
        ),
    )


def parse_html(body: bytes, charset: str | None) -> Element | None:
    """Return a page's tree without any block of ours, or None if it is not HTML at all."""
    _, html = html_to_unicode(f"text/html; charset={charset or ''}", without_built_blocks(body))
    parser = etree.HTMLParser(
        encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True, collect_ids=False
    )
    try:
        root = etree.fromstring(html.encode(errors="replace"), parser)
    except etree.LxmlError:
        return None
    # Our own block is there when `index` reads a site that is already wrapped.
    if root is not None and "wsdm-adapt" in html:
        for block in _OUR_BLOCKS(root):
            block.clear(keep_tail=True)
            block.tag = "template"
    return root


def base_url(root: Element, url: str) -> str:
    """Return the address from which the links of the page at `url` count."""
    return _base_url(root.iter("base"), url)


def read_tree(root: Element, url: str) -> PageText:
    """Read the page at `url` from its tree, without an outline."""
    landmarks = _landmarks(root)
    return _page_text(root, landmarks, _main_content(root), _base_url(landmarks["base"], url))


def _landmarks(root: Element) -> Landmarks:
    """Find them all in one walk, which takes no longer than a search for any one of them."""
    found = defaultdict(list)
    for element in root.iter(*_LANDMARKS):
        found[str(element.tag)].append(element)
    return found


def _main_content(root: Element) -> ContentWalk:
    return ContentWalk(next(iter(_MAIN(root)), root))


def _base_url(bases: Iterable[Element], url: str) -> str:
    hrefs = (href for each in bases if (href := each.get("href")) is not None)
    return resolve(next(hrefs, ""), url) or url


def _page_text(root: Element, landmarks: Landmarks, content: ContentWalk, base: str) -> PageText:
    titles = (each for each in landmarks["title"] if not is_inside(each, "svg", "template"))
    summaries = (
        each.get("content", "")
        for each in landmarks["meta"]
        if each.get("name") in ("description", "keywords")
    )
    return PageText(
        title=clean(next(map(text_of, titles), ""), MAX_TITLE),
        language=language_tag(root.get("lang") or root.get("xml:lang") or ""),
        passages=content.passages,
        links=page_links([(href, text) for href, text, _ in content.anchors.values()], base),
        summary=clean(" ".join(summaries), _MAX_SUMMARY),
    )


def _link_spans(page: PageText, content: ContentWalk, base: str) -> tuple[Span, ...]:
    """Return, for each of the page's links, the first and the last passage that has it."""
    places = [(resolve(href, base), passage) for href, _, passage in content.anchors.values()]
    first, last = dict(reversed(places)), dict(places)
    return tuple([(first[url], last[url]) for url, _ in page.links])


def _heading_text(heading: Element) -> str:
    return clean(" ".join(passage.text for passage in ContentWalk(heading).passages), MAX_TITLE)
