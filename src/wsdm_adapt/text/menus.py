"""Reads the links that lie around a page's content: in its menus, header and footer.

They say nothing about the page. They are kept for the words of those that a visitor follows, and
to tell how many clicks away other pages are.
"""

from collections.abc import Collection
from itertools import chain, islice

from lxml import etree

from wsdm_adapt.text.page import PageLink, clean, resolve
from wsdm_adapt.text.passages import text_of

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
    texts: dict[str, str] = {}
    for href, anchor in islice(anchors, 4 * MAX_MENU_LINKS):
        url = resolve(href, base)
        is_new = url and url != base and url not in texts
        if is_new and (text := clean(text_of(anchor), _MAX_ANCHOR_TEXT)):
            texts[url] = text
            if len(texts) == MAX_MENU_LINKS:
                break
    return tuple(map(PageLink._make, texts.items()))
