"""Reads a page's outline from its tree: the elements that could hold a block, and their kinds.

No stylesheet is read. An element's kind is told from its tag, its role, its children and the words
that sites commonly use in class names.
"""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict, deque
from collections.abc import Mapping, Sequence
from functools import lru_cache

from lxml import etree
from lxml.cssselect import CSSSelector

from wsdm_adapt.places import TagStep
from wsdm_adapt.text.page import HEADINGS, Box, BoxKind, Sign

Element = etree._Element
# An element's passages: the number of the first, and one past the last.
Span = tuple[int, int]
# By tag, those of a page's elements that say something of the whole page.
Landmarks = Mapping[str, Sequence[Element]]

_MAX_BOXES = 250
_MAX_NAMES = 3_000
# Of an element with more children, only the last ones and the longest can matter.
_LAST_CHILDREN = 8
_LONGEST_CHILDREN = 4

# A block could go into one of these, or into a custom element, whose tag has a "-".
WRAPPERS = {"article", "aside", "center", "div", "footer", "header", "nav", "section"}
_PROSE = HEADINGS | {"blockquote", "dl", "figure", "form", "hr", "ol", "p", "pre", "table", "ul"}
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

_REFRESH = re.compile(r"\s*(\d{1,9}(?:\.\d+)?)\s*[;,]\s*\S")
_LONGEST_WAIT = 15
_LONGEST_SCRIPT = 1_000
_REDIRECTING = re.compile(r"\blocation(?:(?:\.href)?\s*=(?!=)|\.(?:replace|assign)\s*\()")
_CLASSES = etree.XPath("/descendant::*/@class", smart_strings=False)
_IDS = etree.XPath("/descendant::*/@id", smart_strings=False)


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
            is_first = not step.skip and order.count_before(child, step, top) == 0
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


def signs_in(landmarks: Landmarks, top: Element) -> tuple[Sign, ...]:
    """Return what the markup shows of the page's kind. `top` is its main element, or its body."""
    scripts = [
        text for each in landmarks["script"] if len(text := each.text or "") < _LONGEST_SCRIPT
    ]
    scripts += (each.get("onload", "") for each in landmarks["body"])
    found = {
        Sign.REFRESH: any(map(_is_redirect, landmarks["meta"])),
        Sign.SCRIPTED_REDIRECT: any(map(_REDIRECTING.search, scripts)),
    }
    for field in landmarks["input"]:
        type = field.get("type", "").lower()
        if type in ("password", "search") or (field.get("name") == "q" and type != "hidden"):
            outer = [*field.iterancestors()]
            if top in outer and not any(_is_apart(each) for each in outer if each is not top):
                found[Sign.PASSWORD_FIELD if type == "password" else Sign.SEARCH_FIELD] = True
    return tuple(sign for sign, is_there in found.items() if is_there)


def _is_redirect(meta: Element) -> bool:
    # One in <noscript> only sends visitors without scripts to another form of the page.
    if meta.get("http-equiv", "").lower() != "refresh" or is_inside(meta, "noscript"):
        return False
    wait = _REFRESH.match(meta.get("content", ""))
    # A longer wait is a time-out, such as a session's, and the page is there to be read.
    return wait is not None and float(wait[1]) <= _LONGEST_WAIT


def is_inside(element: Element, *tags: str) -> bool:
    """Return whether an element has an ancestor with one of these tags."""
    return next(element.iterancestors(*tags), None) is not None


def _is_apart(element: Element) -> bool:
    """Return whether an element holds the site's own menus and forms, and not the page's."""
    is_frame = _kind_of(element) in (BoxKind.SIDEBAR, BoxKind.FRAME) and element.tag != "form"
    return is_frame or element.tag in ("dialog", "header", "template")


def steps_to_selected(root: Element, selector: str) -> tuple[TagStep, ...]:
    """Return the steps to the first element that a CSS selector fits, or none if it fits none."""
    for found in compiled_selector(selector)(root):
        if not is_inside(found, *_UNSEEN):
            # The parser supplies <html> and <body> where a page leaves them out.
            path = [found, *(each for each in found.iterancestors() if each.tag != "body")][::-1]
            order = _DocumentOrder(root, [*{str(each.tag) for each in path}])
            return tuple(map(order.step_to, path[1:], path))
    return ()


def names_in(root: Element) -> tuple[str, ...]:
    """Return the page's tags, ".classes" and "#ids", by which a selector can be checked later."""
    classes = {*" ".join({*_CLASSES(root)}).split()}
    names = [
        *sorted(map(str, {element.tag for element in root.iter()})),
        *[f".{name}" for name in sorted(classes)],
        *[f"#{name}" for name in _IDS(root)],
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
    looks = [look for _, look, _ in found]
    if len(found) > _LAST_CHILDREN:
        longest = sorted(found, key=lambda each: each[2][0] - each[2][1])[:_LONGEST_CHILDREN]
        found = [each for each in found[:-_LAST_CHILDREN] if each in longest] + found[
            -_LAST_CHILDREN:
        ]
    return [(child, looks.count(look) - 1, span) for child, look, span in found]


def _kind_of(element: Element) -> BoxKind:
    tag, classes = str(element.tag), element.get("class", "")
    if tag == "header" or (tag == "aside" and "footnote" in classes):
        return BoxKind.TEXT
    if kind := _KIND_OF_ROLE.get(element.get("role", "")) or _KIND_OF_TAG.get(tag):
        return kind
    if (tag, classes) in (("section", ""), ("div", "section")) and element.get("id"):
        # Generators write a manual's chapters so, with an id for the table of contents.
        opening = next((child for child in element if child.tag not in ("a", "span")), None)
        if opening is not None and opening.tag in HEADINGS:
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
    for child in element:
        if child.tag in _PROSE or (child.tail or "").strip():
            return True
    return bool((element.text or "").strip())


class _DocumentOrder:
    """Counts elements as a scan of the bytes meets them."""

    def __init__(self, top: Element, tags: Sequence[str]) -> None:
        self._numbers: dict[Element, int] = {}
        self._steps: dict[Element, tuple[TagStep, ...]] = {}
        # The numbers of the elements that each step fits.
        self._fitting: defaultdict[TagStep, list[int]] = defaultdict(list)
        unseen: set[Element] = set()
        for number, element in enumerate(top.iter(*tags, *_UNSEEN)):
            if element in unseen:
                continue
            if (tag := str(element.tag)) in _UNSEEN and element is not top:
                unseen.update(element.iterdescendants(*tags))
            self._numbers[element] = number
            named = element.get("class", ""), element.get("role", ""), element.get("id", "")
            self._steps[element] = steps = _steps_fitting(tag, *named)
            for step in steps:
                self._fitting[step].append(number)

    def step_to(self, element: Element, outer: Element) -> TagStep:
        """Return the step from `outer` to an element in it, in the form that most pages fit."""
        skips = {}
        for step in self._steps[element]:
            skips[step] = self.count_before(element, step, outer)
            if not skips[step]:
                return step
        step = min(skips, key=skips.__getitem__)
        return TagStep(step.tag, step.attributes, skips[step])

    def count_before(self, element: Element, step: TagStep, outer: Element) -> int:
        """Return how many elements inside `outer` fit a step with no skip ahead of this one."""
        numbers = self._fitting[step]
        after_outer = bisect_right(numbers, self._numbers.get(outer, -1))
        return bisect_left(numbers, self._numbers[element]) - after_outer


@lru_cache(maxsize=1024)
def _steps_fitting(tag: str, classes: str, role: str, id: str) -> tuple[TagStep, ...]:
    """Return the ways to describe an element, from the likeliest to be its template's."""

    def steps(*attributes: tuple[str, str]) -> list[TagStep]:
        return [
            TagStep(tag, ((name, value),))
            for name, value in attributes
            if _PLAIN_NAME.fullmatch(value) and not _NUMBERED.search(value)
        ]

    by_class = steps(*(("class", name) for name in dict.fromkeys(classes.split())))
    by_name = steps(("role", role), ("id", id))
    # The id of a section or an article is mostly that one page's.
    others = [*by_name, TagStep(tag)] if tag == "div" else [TagStep(tag), *by_name]
    return (*by_class, *others)
