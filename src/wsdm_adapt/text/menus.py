"""Reads the links that lie around a page's content: in its menus, header and footer.

They say nothing about the page. They are kept for the words of those that a visitor follows, and
to tell how many clicks away other pages are.
"""

from collections.abc import Collection
from functools import lru_cache
from itertools import chain, islice
from urllib.parse import urljoin

from lxml import etree

from wsdm_adapt.text.page import PageLink, clean, resolve

# A menu of the whole site on every page would otherwise outweigh the pages' text in the store.
MAX_MENU_LINKS = 64
_MAX_ANCHOR_TEXT = 80


def menu_links(
    root: etree._Element, main: etree._Element, base: str, in_content: Collection[etree._Element]
) -> tuple[PageLink, ...]:
    """Return the first links that are not `in_content`, starting with those inside `main`."""
    anchors = (
        (href, anchor)
        for anchor in chain(main.iter("a"), () if main is root else root.iter("a"))
        if anchor not in in_content and (href := anchor.get("href", "#"))[:1] not in "#?"
    )
    # Menus repeat from page to page, so each is resolved against a base that pages share.
    site, folder = urljoin(base, "/"), urljoin(base, ".")
    links: dict[str, PageLink] = {}
    for href, anchor in islice(anchors, 4 * MAX_MENU_LINKS):
        is_absolute = href.startswith(("/", "http://", "https://"))
        link = _link(href, site if is_absolute else folder, "".join(anchor.itertext()))
        if link.url and link.text and link.url != base:
            links.setdefault(link.url, link)
        if len(links) == MAX_MENU_LINKS:
            break
    return tuple(links.values())


@lru_cache(maxsize=4096)
def _link(href: str, base: str, text: str) -> PageLink:
    return PageLink(resolve(href, base), clean(text, _MAX_ANCHOR_TEXT))
