"""What is kept of one page, whether it came as HTML or from an import."""

import re
from typing import NamedTuple
from urllib.parse import urljoin

MAX_TITLE = 200
MAX_TEXT = 200_000
MAX_LINKS = 2_000
MAX_URL = 2_048

# Controls that are not white space, bidi controls, invisible spaces and lone surrogates.
# The joiners U+200C and U+200D stay: Persian and Indic spelling needs them.
_UNPRINTABLE = re.compile(
    r"[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u061c\u200b\u200e\u200f\u202a-\u202e"
    r"\u2060-\u2069\ud800-\udfff\ufeff]"
)
_LANGUAGE_TAG = re.compile(r"[a-z]{2,3}(-[a-z0-9]{1,8}){0,3}")


class Passage(NamedTuple):
    """A paragraph, heading, list item or cell."""

    text: str
    marked: tuple[tuple[str, str], ...] = ()  # (tag, the text inside it) for stressed words


class PageLink(NamedTuple):
    url: str
    text: str


class PageText(NamedTuple):
    """One page on its own: what it shares with the rest of its site is still in it."""

    title: str = ""
    language: str = ""
    passages: tuple[Passage, ...] = ()
    links: tuple[PageLink, ...] = ()
    summary: str = ""  # the meta description and keywords


def clean(text: str, limit: int = MAX_TEXT) -> str:
    """One printable line of at most `limit` characters."""
    line = " ".join(_UNPRINTABLE.sub("", text).split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def language_tag(text: str) -> str:
    tag = text.strip().lower().replace("_", "-")
    return tag if _LANGUAGE_TAG.fullmatch(tag) else ""


def page_links(anchors: list[tuple[str, str]], base: str) -> tuple[PageLink, ...]:
    """Resolve (href, text) pairs, keeping one link to each web address."""
    texts: dict[str, str] = {}
    for href, text in anchors:
        if len(texts) == MAX_LINKS:
            break
        url = resolve(href, base)
        if url and url != base and not texts.get(url):
            texts[url] = clean(text, MAX_TITLE)
    return tuple(PageLink(*link) for link in texts.items())


def resolve(href: str, base: str) -> str:
    """The web address that `href` names, without its fragment; "" if it names none."""
    try:
        url = urljoin(base, clean(href.partition("#")[0])).partition("#")[0]
    except ValueError:
        return ""
    return url if len(url) <= MAX_URL and url.startswith(("/", "http://", "https://")) else ""


def plain_passages(text: str) -> tuple[Passage, ...]:
    return tuple(Passage(line) for raw in text[:MAX_TEXT].splitlines() if (line := clean(raw)))
