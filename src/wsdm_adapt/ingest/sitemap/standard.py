"""The formats of sitemaps.org: `<urlset>`, `<sitemapindex>`, feeds, text and robots.txt."""

import logging
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from pathlib import Path
from sys import intern
from urllib.parse import urljoin

from protego import Protego

from wsdm_adapt.ingest.sitemap.document import (
    ROBOTS,
    URL_LIST,
    Document,
    Element,
    Location,
    SitemapError,
    local_name,
)
from wsdm_adapt.ingest.sitemap.places import DocumentOpener, MissingSitemapError, Place
from wsdm_adapt.model import Entry
from wsdm_adapt.text.attributes import encode_values
from wsdm_adapt.text.page import MAX_TITLE, MAX_URL, clean, language_tag

MAX_URLS = 1_000_000
MAX_FILES = 10_000
MAX_INDEX_DEPTH = 4
_MAX_TOTAL_BYTES = 2 << 30
INDEX_KINDS = ("sitemapindex", ROBOTS)
_FEED_KINDS = ("rss", "rdf", "feed")

log = logging.getLogger("wsdm_adapt")


class StandardReader:
    """Gathers the URLs of one sitemap, and of all those that it indexes."""

    def __init__(self, places: DocumentOpener) -> None:
        self._places = places
        self._entries: list[Entry] = []
        self._languages: dict[str, str] = {}  # By href, from any entry's alternates.
        self._opened: set[Place] = set()
        self._bytes = 0
        self._skipped: Counter[str] = Counter()
        self._first_skipped: dict[str, str] = {}
        self._elements = 0

    def read(self, place: Place, document: Document) -> list[Entry]:
        """Return the entries, each with its language if any alternate gives one."""
        self._opened.add(place)
        self._read(place, document, depth=1)
        if not self._entries:
            raise document.error(" ".join(["it lists no usable URL.", *self._skip_messages()]))
        if not self._languages:
            return self._entries
        return [
            entry._replace(language=language)
            if (language := self._languages.get(entry.origin + entry.url))
            else entry
            for entry in self._entries
        ]

    def warn_of_skipped(self) -> None:
        for message in self._skip_messages():
            log.warning("%s", message)

    def _skip_messages(self) -> list[str]:
        return [
            f"Skipped {count:,} {what}; the first is {self._first_skipped[what]}."
            for what, count in self._skipped.items()
        ]

    def _skip(self, what: str, example: str, place: str) -> None:
        self._skipped[what] += 1
        self._first_skipped.setdefault(what, f"{example[:200]!r} ({place})")

    def _read(self, place: Place, document: Document, depth: int) -> None:
        if document.kind == "urlset":
            for element in document.entries():
                self._add_url(document, element)
        elif document.kind in INDEX_KINDS:
            self._read_index(place, document, depth)
        elif document.kind in _FEED_KINDS:
            for line, link, title in _feed_items(document):
                self._add(document, line, link, document.locate(link), title)
        elif document.kind == URL_LIST:
            for line, text in document.lines():
                self._add(document, line, text, document.locate_line(text))
        else:
            allowed = "<urlset>, <sitemapindex> or <graph>" if depth == 1 else "<urlset>"
            raise document.error(f"the root element is <{document.kind}>, not {allowed}.")
        self._bytes += document.size
        if self._bytes > _MAX_TOTAL_BYTES:
            raise document.error(f"the sitemaps together exceed {_MAX_TOTAL_BYTES >> 30} GB.")

    def _read_index(self, place: Place, document: Document, depth: int) -> None:
        if depth > MAX_INDEX_DEPTH:
            raise document.error(f"indexes are nested more than {MAX_INDEX_DEPTH} deep.")
        for loc, child in list_children(self._places, place, document):
            if child is None:
                self._skip(
                    "sitemaps that are neither beside the index nor on its origin",
                    loc,
                    document.name,
                )
                continue
            if child in self._opened:
                continue
            self._opened.add(child)
            if len(self._opened) > MAX_FILES:
                raise document.error(f"more than {MAX_FILES:,} sitemaps are indexed.")
            try:
                with self._places.open(child) as child_document:
                    self._read(child, child_document, depth + 1)
            except MissingSitemapError:
                # Generators go on indexing a section after its last page has left. Any other
                # failure may pass, and must not make that section's pages vanish meanwhile.
                self._skip("sitemaps that were not found", loc, document.name)
            except SitemapError as error:
                if isinstance(place, Path) and isinstance(child, str):
                    raise document.error(f"{loc} is not beside it, and {error}") from None
                raise

    def _add_url(self, document: Document, element: Element) -> None:
        loc = title = language = ""
        attributes: dict[str, str] = {}
        tag = str(element.tag)
        for child in element:
            role = _role(tag, str(child.tag))
            if role == "loc":
                loc = loc or _text(child)
            elif role == "link":
                self._add_alternate(document, child)
            elif role == "lastmod":
                attributes["modified"] = _text(child)
            elif role == "image":
                attributes.setdefault("image", child.findtext("{*}loc", ""))
            elif role == "news":
                attributes["published"] = child.findtext("{*}publication_date", "")
                attributes["tags"] = child.findtext("{*}keywords", "")
                title = clean(child.findtext("{*}title", ""), MAX_TITLE)
                language = language_tag(child.findtext("{*}publication/{*}language", ""))
        location = document.locate(loc) if local_name(tag) == "url" else None
        # They are checked only when a corpus is built, which few readings lead to.
        given = {name: text[: MAX_URL + 1] for name, text in attributes.items() if text}
        encoded = intern(encode_values(given)) if given else ""
        self._add(document, element.sourceline, loc, location, title, language, encoded)

    def _add(
        self, document: Document, line: int | None, loc: str, found: Location | None, *about: str
    ) -> None:
        """Add the entry, or count it as skipped. `about` is what `Entry` has after the URL."""
        self._elements += 1
        if self._elements > MAX_URLS:
            raise document.error(f"more than {MAX_URLS:,} URLs.", line)
        if found is None:
            what = "<loc>" if document.kind == "urlset" else "URL"
            self._skip(f"entries with no usable {what}", loc, document.place(line))
        else:
            self._entries.append(Entry(intern(found.origin), found.url, *about))

    def _add_alternate(self, document: Document, link: Element) -> None:
        """Note the language that an `<xhtml:link hreflang>` gives to a URL."""
        language = language_tag(link.get("hreflang", ""))
        location = document.locate(link.get("href", "").strip()) if language else None
        if location is None:
            return
        href = str(location)
        known = self._languages.setdefault(href, language)
        if known.partition("-")[0] != language.partition("-")[0]:
            # One URL for several languages: it has none of its own.
            self._languages[href] = ""
        if len(self._languages) > 2 * MAX_URLS:
            raise document.error(f"more than {2 * MAX_URLS:,} alternate URLs.")


def list_children(
    places: DocumentOpener, place: Place, index: Document
) -> list[tuple[str, Place | None]]:
    """Return each URL in an index, with the place to read it from if there is a safe one."""
    locs = list(islice(_indexed(index), MAX_FILES + 1))
    if len(locs) > MAX_FILES:
        raise index.error(f"more than {MAX_FILES:,} sitemaps are indexed.")
    found = places.children(place, [index.locate(loc) for loc in locs])
    return list(zip(locs, found, strict=True))


def _indexed(index: Document) -> Iterator[str]:
    if index.kind == ROBOTS:
        yield from Protego.parse("\n".join(line for _, line in index.lines())).sitemaps
        return
    for element in index.entries():
        given = (child for child in element if _role(str(element.tag), str(child.tag)) == "loc")
        yield next(map(_text, given), "")


def _feed_items(feed: Document) -> Iterator[tuple[int | None, str, str]]:
    """Yield the line, the link and the title of each item of RSS, or entry of Atom."""
    found: dict[str, str] = {}
    for event, element in feed.events():
        name, parent = local_name(str(element.tag)), element.getparent()
        if event == "start" or parent is None:
            continue
        if name in ("item", "entry"):
            link = found.get("link") or found.get("guid", "")
            yield element.sourceline, link, clean(found.get("title", ""), MAX_TITLE)
            found = {}
        elif local_name(str(parent.tag)) in ("item", "entry") and (value := _value(name, element)):
            found.setdefault(name, value)


def _value(name: str, element: Element) -> str:
    """Return what a child of a feed's item says, if it is the item's own link or plain title."""
    if name == "link" and (href := element.get("href", "").strip()):
        is_own = element.get("rel", "alternate") == "alternate"
        with suppress(ValueError):
            return urljoin(element.base or "", href) if is_own else ""
    if name == "guid":
        is_link = element.get("isPermaLink") != "false" and _text(element).startswith("http")
        return _text(element) if is_link else ""
    is_title = name == "title" and element.get("type", "text") == "text"
    return _text(element) if is_title or name == "link" else ""


@lru_cache(maxsize=256)
def _role(parent_tag: str, tag: str) -> str:
    """Return the tag's local name, or "" for a `loc` that is not the entry's own."""
    # An image or a video has a `loc` too, in a namespace of its own.
    is_foreign = tag.rpartition("}")[0] not in ("", parent_tag.rpartition("}")[0])
    name = local_name(tag)
    return "" if name == "loc" and is_foreign else name


def _text(element: Element) -> str:
    # A child here is an unresolved entity, without which the text would be a different URL.
    return "" if len(element) else (element.text or "").strip()
