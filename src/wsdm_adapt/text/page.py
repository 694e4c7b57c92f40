"""What is kept of one page, whether it came as HTML or from an import."""

import re
import zlib
from collections.abc import Iterable
from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import urljoin

from wsdm_adapt.places import Selectors, TagStep
from wsdm_adapt.text.attributes import NO_ATTRIBUTES, PageAttributes

# Raise it when the same HTML gives another `PageText`, so that stored pages are read again.
_EXTRACTOR_VERSION = 4
# The version of a page that the owner imported, which no setting puts out of date.
IMPORTED = "imported"

MAX_TITLE = 200
MAX_TEXT = 200_000
MAX_LINKS = 2_000
MAX_URL = 2_048
HEADINGS = frozenset(["h1", "h2", "h3", "h4", "h5", "h6"])

# Controls that are not white space, bidi controls, invisible spaces and lone surrogates.
# The joiners U+200C and U+200D stay: Persian and Indic spelling needs them.
_UNPRINTABLE = re.compile(
    r"[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u061c\u200b\u200e\u200f\u202a-\u202e"
    r"\u2060-\u2069\ud800-\udfff\ufeff]"
)
_ABSOLUTE = re.compile(r"(?:/|//|https?://)\w")
_RELATIVE = re.compile(r"[\w.][^:]*")
_LANGUAGE_TAG = re.compile(r"[a-z]{2,3}(-[a-z0-9]{1,8}){0,3}")


class Passage(NamedTuple):
    """A paragraph, heading, list item or cell."""

    text: str
    marked: tuple[tuple[str, str], ...] = ()  # (tag, the text inside it) for stressed words


class PageLink(NamedTuple):
    """A link in a page's text."""

    url: str
    text: str


class BoxKind(StrEnum):
    """What an element seems to be for. The values are stored."""

    PLAIN = ""
    CHAPTER = "chapter"
    # A lesser part of a text, such as its header, a note or a sample of code.
    TEXT = "text"
    # Its children lie side by side.
    ROW = "row"
    # A row that sets a picture beside its text, as the top of a product's page does.
    PICTURE_ROW = "picture row"
    COLUMN = "column"
    CARD = "card"
    # A band in colours of its own, on which the site's links may not be legible.
    BANNER = "banner"
    # Tabs, a carousel or the like, whose parts come and go.
    WIDGET = "widget"
    SIDEBAR = "sidebar"
    # A footer or a menu.
    FRAME = "frame"
    # The same two, going only by a class name or an id.
    NAMED_SIDEBAR = "named sidebar"
    NAMED_FRAME = "named frame"

    @property
    def is_around(self) -> bool:
        """Whether it lies around the content, and is no part of it."""
        return self in _AROUND


_AROUND = {BoxKind.SIDEBAR, BoxKind.FRAME, BoxKind.NAMED_SIDEBAR, BoxKind.NAMED_FRAME}


class Box(NamedTuple):
    """An element that could hold the block, or that borders on one that could."""

    # Its parent's number among the page's boxes.
    parent: int
    # The way to it from its parent.
    step: TagStep
    kind: BoxKind
    # Whether paragraphs, headings or the like lie directly in it.
    has_prose: bool
    # How many of its siblings have the same tag and first class.
    twins: int
    # Whether its step also leads to it from the first box.
    is_first: bool
    # Its passages: the number of the first, and one past the last.
    first: int
    end: int


class Sign(StrEnum):
    """Something in a page's markup that may tell what kind of page it is. The values are stored."""

    REFRESH = "refresh"
    SCRIPTED_REDIRECT = "scripted redirect"
    PASSWORD_FIELD = "password field"
    SEARCH_FIELD = "search field"


class Outline(NamedTuple):
    """As much of a page's tree as is needed once other pages are known, as to place the block."""

    # The first is the main element, if the page has one, and otherwise the body.
    boxes: tuple[Box, ...]
    has_main: bool
    main_is_column: bool
    # For each of the page's links, the first and the last passage that has it.
    link_spans: tuple[tuple[int, int], ...]
    # Its tags, ".classes" and "#ids", and the marker comment if it has that.
    names: tuple[str, ...]
    # The owner's selector when the page was read, and the way to what it fitted, if anything.
    selector: str
    selected: tuple[TagStep, ...]
    # The text of its first few <h1> elements, one of which may be the site's name.
    headings: tuple[str, ...]
    signs: tuple[Sign, ...]


class PageText(NamedTuple):
    """One page on its own: what it shares with the rest of its site is still in it."""

    title: str = ""
    language: str = ""
    passages: tuple[Passage, ...] = ()
    links: tuple[PageLink, ...] = ()
    summary: str = ""  # the meta description and keywords
    outline: Outline | None = None  # only of a page that was read from HTML
    attributes: PageAttributes = NO_ATTRIBUTES
    # The first pictures of its content, for when it declares none of its own.
    pictures: tuple[str, ...] = ()
    # The `reading_version` under which it was read whole, or IMPORTED, or else "".
    version: str = ""
    # The links around its content, which are no links of the model.
    menu_links: tuple[PageLink, ...] = ()


def reading_version(selectors: Selectors) -> str:
    """Return what identifies this release's extractor together with these settings."""
    return f"{_EXTRACTOR_VERSION}-{zlib.crc32(repr(selectors).encode()):08x}"


def clean(text: str, limit: int = MAX_TEXT) -> str:
    """Return one printable line of at most `limit` characters."""
    line = " ".join(text.split())
    if not line.isprintable():
        line = " ".join(_UNPRINTABLE.sub("", line).split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def language_tag(text: str) -> str:
    """Return a language tag in lower case, or "" if the text is none."""
    tag = text.strip().lower().replace("_", "-")
    return tag if _LANGUAGE_TAG.fullmatch(tag) else ""


def page_links(anchors: Iterable[tuple[str, str]], base: str) -> tuple[PageLink, ...]:
    """Resolve (href, text) pairs, keeping one link to each web address."""
    texts: dict[str, str] = {}
    for href, text in anchors:
        if len(texts) == MAX_LINKS:
            break
        url = resolve(href, base)
        if url and url != base and not texts.get(url):
            texts[url] = clean(text, MAX_TITLE)
    return tuple(map(PageLink._make, texts.items()))


@lru_cache(maxsize=MAX_LINKS)
def resolve(href: str, base: str) -> str:
    """Return the web address that `href` names, without its fragment, or "" if it names none."""
    reference = href.partition("#")[0]
    # Joining is slow and pages repeat each other's links, so it is done against a base they share.
    if _ABSOLUTE.match(reference):
        base = _join("/", base) or base
    elif _RELATIVE.fullmatch(reference):
        base = _join(".", base) or base
    return _join(reference, base)


@lru_cache(maxsize=4_096)
def _join(reference: str, base: str) -> str:
    try:
        url = urljoin(base, clean(reference)).partition("#")[0]
    except ValueError:
        return ""
    return url if len(url) <= MAX_URL and url.startswith(("/", "http://", "https://")) else ""


def plain_passages(text: str) -> tuple[Passage, ...]:
    return tuple(Passage(line) for raw in text[:MAX_TEXT].splitlines() if (line := clean(raw)))
