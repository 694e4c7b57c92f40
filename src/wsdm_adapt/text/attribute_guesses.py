"""Finds a picture, a price and the like in the content of a page that does not declare them.

A wrong guess is worse than none. So only what stands close to the page's heading counts, and never
what is in its menus, or in a teaser for another page.
"""

import re
from collections.abc import Iterator
from itertools import chain, islice, takewhile

from lxml import etree

from wsdm_adapt.text.attribute_values import ValueContext, checked_url, without_loopback
from wsdm_adapt.text.page import resolve
from wsdm_adapt.text.prices import is_only_a_price, read_price
from wsdm_adapt.text.structured_data import Candidate

Element = etree._Element

_ELEMENTS_AFTER_HEADING = 60
_ELEMENTS_BEFORE_HEADING = 15
_IMAGES_TRIED = 30
_PICTURES_KEPT = 3
_SHORT_TEXT = 120

_AROUND = {"aside", "dialog", "footer", "nav", "template"}
_AROUND_NAME = re.compile(
    r"sidebar|footer|navbar|related|recommend|upsell|cross-?sell|comment|\bmodal\b|mini-?cart"
)
_HIDDEN_STYLE = re.compile(r"display: ?none|visibility: ?hidden")
_ORNAMENT = re.compile(
    r"(?<![a-z])(?:logo|icon|favicon|(?:gr)?avatar|badge|shields|sprite|emoji|smiley|spinner"
    r"|loading|pixel|spacer|blank|author|math|svg)s?(?![a-z])"
)
_PLACEHOLDER = re.compile(r"placeholder|no[-_]?(?:image|photo)|not[-_]found")
# Under 100 pixels.
_SMALL_SIDE = re.compile(r"\d\d?(?:px)?")
_SIDES = "width", "height"
_PICTURE_FILE = re.compile(r"\.(?:avif|gif|jpe?g|png|svg|webp)(?:\?|$)", re.IGNORECASE)
_FORMER_PRICE = re.compile(
    r"(?<![a-z])(?:old|was|compare|rrp|msrp|original|strike\w*|through|save|savings?|shipping"
    r"|sr-only|screen-reader|visually-hidden)(?![a-z])"
)
_STOCK_NAME = re.compile(r"(?:^|[\s_-])(?:stock|availability)(?:$|[\s_-])")
_STOCK_STATE = re.compile(r"\b(?:out-?of-?stock|sold-?out|unavailable|in-?stock)\b")
_ORIGIN = re.compile(r"^https?://[^/]*")
_BLOCKS = {"br", "div", "li", "p", "td"}


class PageContent:
    """The part of a page that is about the page itself."""

    def __init__(self, root: Element, top: Element, url: str, context: ValueContext) -> None:
        """`top` is the main element, or the root if the page has none."""
        self.url, self.context = url, context
        self._root, self._top = root, top
        self._heading = self._find_heading()
        self.heading = "" if self._heading is None else text_in(self._heading)
        anchor = top if self._heading is None else self._heading
        self._holders = {anchor, *anchor.iterancestors()}

    def is_elsewhere(self, element: Element) -> bool:
        """Return whether an element is around the content, or stands for another page."""
        for each in chain([element], element.iterancestors()):
            if each in self._holders:
                return False
            # An article's own footer has its date.
            is_byline = each.tag == "footer" and self._holders & {*each.iterancestors("article")}
            if not is_byline and (_is_around(each) or self._is_teaser(each)):
                return True
            if each.tag == "header" and _is_site_header(each):
                return True
        return False

    def pictures(self) -> tuple[str, ...]:
        """Return the first few pictures that may be the page's own."""
        if self._heading is None and self._top is self._root:
            return ()
        images = islice(self._top.iter("img"), _IMAGES_TRIED)
        found = (url for image in images if (url := self._picture(image)))
        return tuple(dict.fromkeys(map(without_loopback, islice(found, _PICTURES_KEPT))))

    def guesses(self) -> Iterator[Candidate]:
        """Yield the price, the stock and the dates that are shown beside the heading."""
        if self._heading is None:
            return
        near = list(islice(_following(self._heading), _ELEMENTS_AFTER_HEADING))
        has_button = any(each.tag == "button" or each.get("type") == "submit" for each in near)
        for element in near:
            classes = element.get("class", "").lower()
            text = element.text if has_button else None
            if "price" in classes or (text and not text.isspace() and is_only_a_price(text[:80])):
                yield from self._price(element)
            elif classes and _STOCK_NAME.search(classes) and self._is_shown_for_page(element):
                state = _STOCK_STATE.search(classes)
                yield "available", state[0] if state else text_in(element)[:_SHORT_TEXT]
        for element in chain(islice(_preceding(self._heading), _ELEMENTS_BEFORE_HEADING), near):
            if element.tag in ("time", "abbr"):
                yield from self._date(element)

    def breadcrumb(self) -> str | None:
        """Return the last link of the page's breadcrumbs, but for the home page's and its own."""
        for element in self._root.iter("nav", "ol", "ul"):
            if "breadcrumb" in (element.get("class", "") + element.get("aria-label", "")).lower():
                steps = takewhile(self._is_earlier_step, islice(element.iter("a", "li"), 30))
                links = [each for each in steps if each.tag == "a" and self._leaves(each)]
                return text_in(links[-1]) if len(links) > 1 else None
        return None

    def _is_earlier_step(self, step: Element) -> bool:
        # What follows the page's own step, such as "Edit this page", is no step.
        is_current = step.get("aria-current") or "active" in step.get("class", "").split()
        return not is_current and text_in(step) != self.heading

    def _find_heading(self) -> Element | None:
        """Return the content's first h1, but not one that is a link, as a site's name often is."""
        found = [
            heading
            for heading in islice(self._top.iter("h1"), 5)
            if not any(map(self._leaves, chain(heading.iter("a"), heading.iterancestors("a"))))
            and not any(each.tag in _AROUND for each in heading.iterancestors())
        ]
        return min(found, key=_is_in_site_header, default=None)

    def _leaves(self, link: Element) -> bool:
        """Return whether a link leads to another page."""
        href = link.get("href", "#")
        if href.startswith("#") or _PICTURE_FILE.search(href):
            return False
        target = resolve(href, self.context.base)
        return target != "" and _ORIGIN.sub("", target) != self.url

    def _is_teaser(self, element: Element) -> bool:
        if element.tag == "a":
            return self._leaves(element)
        classes = element.get("class", "")
        is_item = element.tag in ("article", "li", "tr") or re.search(r"\bcard\b", classes)
        return bool(is_item or _twin(element) is not None) and any(
            map(self._leaves, islice(element.iter("a"), 5))
        )

    def _is_shown_for_page(self, element: Element) -> bool:
        # The choices of a form have a price and a stock each.
        is_choice = next(element.iterancestors("label", "li", "option"), None) is not None
        return not is_choice and not self.is_elsewhere(element)

    def _picture(self, image: Element) -> str | None:
        url = picture_source(image, self.context.base)
        if not url or any(_SMALL_SIDE.fullmatch(image.get(side, "")) for side in _SIDES):
            return None
        parent = image.getparent()
        classes = [each.get("class", "") for each in (image, parent) if each is not None]
        names = " ".join([*classes, url.rpartition("/")[2], url.partition("//")[2][:30]]).lower()
        is_of_page = image.get("alt", "").strip() == self.heading != ""
        if _PLACEHOLDER.search(names) or (_ORNAMENT.search(names) and not is_of_page):
            return None
        return None if self.is_elsewhere(image) else url

    def _price(self, element: Element) -> Iterator[Candidate]:
        around = [each for each in (element, *element.iterancestors()) if each not in self._holders]
        text = price_text(element)
        price = read_price(text) if len(text) <= _SHORT_TEXT else None
        if not (price and price.currency and self._is_shown_for_page(element)):
            return
        # A table of plans or of services has many prices, and none is the page's.
        twins = (_twin(each) for each in around[1:])
        if any(twin is not None and read_price(text_in(twin)) for twin in twins):
            return
        if not any(each.tag == "table" or _is_former_price(each) for each in around):
            yield "price", text

    def _date(self, element: Element) -> Iterator[Candidate]:
        parent = element.getparent()
        assert parent is not None
        classes = f"{element.get('class', '')} {parent.get('class', '')}".lower()
        if element.tag == "abbr" and "published" not in classes:
            return
        # A date within a sentence is of whatever the sentence is about.
        is_in_prose = len(f"{parent.text or ''}{element.tail or ''}".strip()) > _SHORT_TEXT // 3
        if is_in_prose or not self._is_shown_for_page(element):
            return
        is_update = re.search("updated|modified", classes) and "published" not in classes
        given = element.get("datetime") or element.get("title") or text_in(element)
        yield "modified" if is_update else "published", given


def text_in(element: Element) -> str:
    """Return the start of an element's text, as one line."""
    return " ".join("".join(islice(element.itertext(), 50)).split())


def price_text(element: Element, depth: int = 6) -> str:
    """Return an element's text without struck-out prices, and with raised cents in line."""
    pieces = [element.text or ""]
    for child in islice(element, 20):
        if not _is_former_price(child):
            text = price_text(child, depth - 1) if depth else ""
            if child.tag == "sup" and re.fullmatch(r"\d\d", text) and pieces[-1][-1:].isdigit():
                text = f".{text}"
            pieces.append(f" {text} " if child.tag in _BLOCKS else text)
        pieces += [child.tail] if child.tail else []
    return " ".join("".join(pieces).split())


def picture_source(image: Element, base: str) -> str | None:
    """Return the address of an image, which a script may be waiting to load."""
    sources = [image.get(name, "") for name in ("data-src", "data-lazy-src", "src")]
    sources += image.get("srcset", "").split()[:1]
    return next(filter(None, (checked_url(each, base) for each in sources if each)), None)


def _is_former_price(element: Element) -> bool:
    classes = element.get("class", "").lower()
    return element.tag in ("del", "s", "strike") or _FORMER_PRICE.search(classes) is not None


def _is_around(element: Element) -> bool:
    return (
        element.tag in _AROUND
        or element.get("hidden") is not None
        or element.get("role") in ("banner", "complementary", "contentinfo", "navigation")
        or not {"hidden", "d-none"}.isdisjoint(classes := element.get("class", "").lower().split())
        or _AROUND_NAME.search(" ".join([*classes, element.get("id", "")])) is not None
        or _HIDDEN_STYLE.search(element.get("style", "")) is not None
    )


def _is_in_site_header(element: Element) -> bool:
    return any(map(_is_site_header, element.iterancestors("header")))


def _is_site_header(header: Element) -> bool:
    return next(header.iterancestors("article", "main"), None) is None


def _twin(element: Element) -> Element | None:
    """Return a neighbour with the same tag and classes."""
    tag, classes = element.tag, element.get("class")
    for other in element.getnext(), element.getprevious():
        if classes and other is not None and (other.tag, other.get("class")) == (tag, classes):
            return other
    return None


def _following(element: Element) -> Iterator[Element]:
    """Yield the elements after this one, in the order of the page."""
    for holder in chain([element], element.iterancestors()):
        if holder.tag in ("article", "main"):
            return
        for sibling in holder.itersiblings():
            yield from sibling.iter("*")


def _preceding(heading: Element) -> Iterator[Element]:
    """Yield the elements just before a heading, where some themes put the date."""
    for holder in islice(chain([heading], heading.iterancestors()), 3):
        if holder.tag in ("article", "main", "body"):
            return
        for sibling in holder.itersiblings(preceding=True):
            yield from sibling.iter("*")
