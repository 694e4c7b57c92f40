"""Reads a page's outline from its tree: the elements that could hold a block, and their kinds.

No stylesheet is read. An element's kind is told from its tag, its role, its children and the words
that sites commonly use in class names.
"""

import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache

from lxml import etree
from lxml.cssselect import CSSSelector

from wsdm_adapt.places import TagStep
from wsdm_adapt.text.page import Box, BoxKind, Sign

Element = etree._Element
# An element's passages: the number of the first, and one past the last.
Span = tuple[int, int]

_MAX_BOXES = 250
_MAX_NAMES = 3_000
# Of an element with more children, only the last ones and the longest can matter.
_LAST_CHILDREN = 8
_LONGEST_CHILDREN = 4

_WRAPPERS = {"article", "aside", "center", "div", "footer", "header", "nav", "section"}
_HEADINGS = {"h1", "h2", "h3", "h4", "h5", "h6"}
_PROSE = _HEADINGS | {"blockquote", "dl", "figure", "form", "hr", "ol", "p", "pre", "table", "ul"}
# A scan of the bytes sees no tag inside these.
_UNSEEN = ("iframe", "noembed", "noframes", "noscript", "template", "textarea", "xmp")
_KIND_OF_TAG = {"aside": BoxKind.SIDEBAR, "footer": BoxKind.FRAME, "nav": BoxKind.FRAME}
_KIND_OF_ROLE = {
    "complementary": BoxKind.SIDEBAR,
    **dict.fromkeys(("banner", "contentinfo", "dialog", "navigation", "search"), BoxKind.FRAME),
    **dict.fromkeys(("grid", "list", "listbox", "table", "tablist", "tabpanel"), BoxKind.WIDGET),
}


def _names(pattern: str) -> re.Pattern[str]:
    """Compile a pattern that must fit a whole class name or id, after any "md:" before it."""
    return re.compile(rf"(?<![^\s:])(?:{pattern})(?!\S)")


def _words(pattern: str) -> re.Pattern[str]:
    """Compile a pattern that may fit any word of a class name or id."""
    return re.compile(rf"(?<![a-z])(?:{pattern})(?![a-z])")


_WIDGET = _words("tabs?|tabbed|accordion|carousel|collapse|slider|swiper|modal|offcanvas|dropdown")
_ROW = _names(r"(?:\S+[-_])?(?:row|grid|columns|cards|tiles|gallery)|(?:grid|row)-cols-\S+")
_FLEX = _names(r"(?:d-(?:\w+-)?|is-)?flex")
_STACKED = _names(r"flex-col(?:umn)?(?:-reverse)?")
_LAID_OUT = re.compile(r"display\s*:\s*(?:flex|grid)")
_COLUMN = _names(r"col(?:umn)?(?:-\S+)?|span\d+")
_CARD = _names("card|panel|well|box")
_BANNER = _names(
    r"hero|jumbotron|masthead|cta|call-to-action|text-white"
    r"|(?:text-)?bg-(?:primary|secondary|success|gradient\S*|[a-z]+-[5-9]00)"
)
_INSET = _names(r"alert|admonition|callout|highlight\S*")
_SIDEBAR = _words(r"[a-z]*side-?bar[a-z]*|aside|side|sidenav|toc")
_FRAME = _words("footer|nav|navbar|menu|breadcrumbs?|pager|pagination|comments|related|share")
# Other characters may be escaped in the page's bytes, or depend on its charset.
_PLAIN_NAME = re.compile(r"[\w:/.-]{1,80}", re.ASCII)
# As in "post-1234", which only one page has. "col-8" and "col-lg-12" are shared.
_NUMBERED = re.compile(r"\d{3}|^(?!col)\S*\d$")

# One in <noscript> only sends visitors without scripts to another form of the page.
_REFRESHES = etree.XPath(
    "//meta[translate(@http-equiv, 'REFSH', 'refsh') = 'refresh'][not(ancestor::noscript)]/@content"
)
_REFRESH = re.compile(r"\s*(\d{1,9}(?:\.\d+)?)\s*[;,]\s*\S")
_LONGEST_WAIT = 15
_SHORT_SCRIPTS = etree.XPath("//script[string-length() < 1000]/text() | //body/@onload")
_REDIRECTING = re.compile(r"\blocation(?:(?:\.href)?\s*=(?!=)|\.(?:replace|assign)\s*\()")
_FIELDS = etree.XPath(
    ".//input[@type = 'password' or @type = 'search' or @name = 'q' and not(@type = 'hidden')]"
)


def is_wrapper(tag: str) -> bool:
    """Return whether a block could go into an element with this tag. Custom elements may."""
    return tag in _WRAPPERS or "-" in tag


def read_boxes(top: Element, spans: Mapping[Element, Span]) -> tuple[Box, ...]:
    """Return `top` and the wrappers inside it that matter, each after its parent."""
    order = _DocumentOrder(top, [*{str(each.tag) for each in spans}])
    first, end = spans[top]
    boxes = [Box(-1, TagStep(), _kind_of(top), _has_prose(top), 0, True, first, end)]
    waiting = deque([(top, 0)])
    while waiting and len(boxes) < _MAX_BOXES:
        element, number = waiting.popleft()
        for child, twins, (first, end) in _children(element, spans):
            step, kind = order.step_to(child, element), _kind_of(child)
            if kind is BoxKind.ROW and any(_is_picture(each, spans) for each in child):
                kind = BoxKind.PICTURE_ROW
            is_first = order.count_before(child, step, top) == 0
            boxes.append(Box(number, step, kind, _has_prose(child), twins, is_first, first, end))
            if first < end and kind not in (BoxKind.SIDEBAR, BoxKind.FRAME, BoxKind.WIDGET):
                waiting.append((child, len(boxes) - 1))
    return tuple(boxes)


def is_column(element: Element) -> bool:
    """Return whether an element seems to lie beside others."""
    parent = element.getparent()
    beside = BoxKind.SIDEBAR, BoxKind.NAMED_SIDEBAR, BoxKind.COLUMN
    return parent is not None and (
        _kind_of(parent) is BoxKind.ROW or any(_kind_of(each) in beside for each in parent)
    )


def signs_in(root: Element, top: Element) -> tuple[Sign, ...]:
    """Return what the markup shows of the page's kind. `top` is its main element, or its body."""
    refreshes = (_REFRESH.match(each) for each in _REFRESHES(root))
    found = {
        # A longer wait is a time-out, such as a session's, and the page is there to be read.
        Sign.REFRESH: any(each and float(each[1]) <= _LONGEST_WAIT for each in refreshes),
        Sign.SCRIPTED_REDIRECT: any(map(_REDIRECTING.search, _SHORT_SCRIPTS(root))),
    }
    for field in _FIELDS(top):
        if not any(_is_apart(each) for each in field.iterancestors() if each is not top):
            is_password = field.get("type", "").lower() == "password"
            found[Sign.PASSWORD_FIELD if is_password else Sign.SEARCH_FIELD] = True
    return tuple(sign for sign, is_there in found.items() if is_there)


def _is_apart(element: Element) -> bool:
    """Return whether an element holds the site's own menus and forms, and not the page's."""
    is_frame = _kind_of(element) in (BoxKind.SIDEBAR, BoxKind.FRAME) and element.tag != "form"
    return is_frame or element.tag in ("dialog", "header", "template")


def steps_to_selected(root: Element, selector: str) -> tuple[TagStep, ...]:
    """Return the steps to the first element that a CSS selector fits, or none if it fits none."""
    for found in compiled_selector(selector)(root):
        if next(found.iterancestors(*_UNSEEN), None) is None:
            # The parser supplies <html> and <body> where a page leaves them out.
            path = [found, *(each for each in found.iterancestors() if each.tag != "body")][::-1]
            order = _DocumentOrder(root, [*{str(each.tag) for each in path}])
            return tuple(map(order.step_to, path[1:], path))
    return ()


def names_in(root: Element) -> tuple[str, ...]:
    """Return the page's tags, ".classes" and "#ids", by which a selector can be checked later."""
    classes = " ".join({*root.xpath("//@class", smart_strings=False)}).split()
    names = [
        *sorted({str(element.tag) for element in root.iter()}),
        *sorted({f".{name}" for name in classes}),
        *(f"#{name}" for name in root.xpath("//@id", smart_strings=False)),
    ]
    return tuple(names[:_MAX_NAMES])


@lru_cache(maxsize=64)
def compiled_selector(selector: str) -> CSSSelector:
    return CSSSelector(selector, translator="html")


def _children(parent: Element, spans: Mapping[Element, Span]) -> list[tuple[Element, int, Span]]:
    """Return the wrappers directly inside, each with its number of twins and its passages."""
    found = []
    for child in parent:
        # One that has no passages still shows that its parent is a row, or where the text ends.
        if (span := spans.get(child)) and (span[0] < span[1] or _kind_of(child).is_around):
            found.append((child, (child.tag, *child.get("class", "").split()[:1]), span))
    alike = Counter(look for _, look, _ in found)
    longest = sorted(found, key=lambda each: each[2][0] - each[2][1])[:_LONGEST_CHILDREN]
    kept = {child for child, _, _ in longest + found[-_LAST_CHILDREN:]}
    return [(child, alike[look] - 1, span) for child, look, span in found if child in kept]


def _kind_of(element: Element) -> BoxKind:
    tag, classes = str(element.tag), element.get("class", "")
    if tag == "header" or (tag == "aside" and "footnote" in classes):
        return BoxKind.TEXT
    if kind := _KIND_OF_ROLE.get(element.get("role", "")) or _KIND_OF_TAG.get(tag):
        return kind
    if (tag, classes) in (("section", ""), ("div", "section")) and element.get("id"):
        # Generators write a manual's chapters so, with an id for the table of contents.
        opening = next((child for child in element if child.tag not in ("a", "span")), None)
        if opening is not None and opening.tag in _HEADINGS:
            return BoxKind.CHAPTER
    style = element.get("style", "")
    if _LAID_OUT.search(style) and "column" not in style.replace("columns", ""):
        return BoxKind.ROW
    return _kind_by_name(classes.lower(), element.get("id", "").lower() if tag == "div" else "")


@lru_cache(maxsize=4096)
def _kind_by_name(classes: str, id: str) -> BoxKind:
    if _ROW.search(classes) or (_FLEX.search(classes) and not _STACKED.search(classes)):
        return BoxKind.ROW
    names = f"{classes} {id}"
    for pattern, kind in (
        (_WIDGET, BoxKind.WIDGET),
        (_SIDEBAR, BoxKind.NAMED_SIDEBAR),
        (_FRAME, BoxKind.NAMED_FRAME),
        (_COLUMN, BoxKind.COLUMN),
        (_CARD, BoxKind.CARD),
        (_BANNER, BoxKind.BANNER),
        (_INSET, BoxKind.TEXT),
    ):
        if pattern.search(names):
            return kind
    return BoxKind.PLAIN


def _is_picture(element: Element, spans: Mapping[Element, Span]) -> bool:
    """Return whether an element shows a picture and no text but a caption."""
    if element.tag in ("figure", "img", "picture", "video"):
        return True
    first, end = spans.get(element, (0, 1))
    is_empty = first == end and not _kind_of(element).is_around
    return is_empty and next(element.iter("img"), None) is not None


def _has_prose(element: Element) -> bool:
    """Return whether text lies directly in the element, so that its children must be stacked."""
    return any(
        child.tag in _PROSE or (child.tail and not child.tail.isspace()) for child in element
    ) or bool(element.text and not element.text.isspace())


class _DocumentOrder:
    """Counts elements as a scan of the bytes meets them."""

    def __init__(self, top: Element, tags: Sequence[str]) -> None:
        unseen = {inner for outer in top.iter(*_UNSEEN) for inner in outer.iter(*tags)}
        self._numbers: dict[Element, int] = {}
        # By tag, or by tag, attribute and value: the numbers of the elements that fit.
        self._fitting: defaultdict[tuple[str, ...], list[int]] = defaultdict(list)
        for number, element in enumerate(each for each in top.iter(*tags) if each not in unseen):
            self._numbers[element] = number
            for key in _keys(element):
                self._fitting[key].append(number)

    def step_to(self, element: Element, outer: Element) -> TagStep:
        """Return the step from `outer` to an element in it, in the form that most pages fit."""
        steps = [
            TagStep(tag, ((rest[0], rest[1]),) if rest else ())
            for tag, *rest in _keys(element)
            if not rest or (_PLAIN_NAME.fullmatch(rest[1]) and not _NUMBERED.search(rest[1]))
        ]
        counted = (step._replace(skip=self.count_before(element, step, outer)) for step in steps)
        return min(counted, key=lambda step: step.skip)

    def count_before(self, element: Element, step: TagStep, outer: Element) -> int:
        """Return how many elements inside `outer` fit the step ahead of this one."""
        numbers = self._fitting[(step.tag, *(step.attributes[0] if step.attributes else ()))]
        after_outer = bisect_right(numbers, self._numbers.get(outer, -1))
        return bisect_left(numbers, self._numbers[element]) - after_outer


def _keys(element: Element) -> Iterator[tuple[str, ...]]:
    """Yield the ways to describe an element, from the likeliest to be its template's."""
    tag = str(element.tag)
    for name in dict.fromkeys(element.get("class", "").split()):
        yield tag, "class", name
    # The id of a section or an article is mostly that one page's.
    if tag != "div":
        yield (tag,)
    for attribute in ("role", "id"):
        if value := element.get(attribute):
            yield tag, attribute, value
    if tag == "div":
        yield (tag,)
