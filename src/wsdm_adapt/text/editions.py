"""The titles of pages whose one URL answers in each visitor's language."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from wsdm_adapt.arrays import Bundle, PackedStrings, pack_strings
from wsdm_adapt.text.boilerplate import Boilerplate
from wsdm_adapt.text.page import PageText


class Editions:
    """The titles, by language, of the pages that answer in several languages at one URL."""

    def __init__(self, bundle: Bundle) -> None:
        self._nodes = bundle["nodes"]
        self._languages = PackedStrings(bundle, "languages")
        self._titles = PackedStrings(bundle, "titles")
        self.count = len(self._nodes)

    def spoken(self) -> set[str]:
        """Return the languages in which any of these pages has answered."""
        return set(self._languages)

    def titles_of(self, node: int) -> dict[str, str]:
        """Return a page's titles by language, or none if it has been seen in only one."""
        rows = range(*self._nodes.searchsorted((node, node + 1)))
        return {self._languages[row]: self._titles[row] for row in rows}


def pack_editions(titled: Iterable[tuple[int, PageText]] = ()) -> Bundle:
    """Return the arrays of an `Editions`.

    `titled` is the whole site, since all of a language's titles show what they share.
    """
    by_node: dict[int, dict[str, PageText]] = defaultdict(dict)
    by_language: dict[str, list[PageText]] = defaultdict(list)
    for node, page in titled:
        if page.language:
            by_node[node].setdefault(page.language, page)
            by_language[page.language].append(page)
    rows = [
        (node, page)
        for node, pages in sorted(by_node.items())
        if len(pages) > 1
        for page in pages.values()
    ]
    spoken = {page.language for _, page in rows}
    shared = {language: Boilerplate(by_language[language]) for language in spoken}
    titles = (shared[page.language].remove_from(page).title for _, page in rows)
    return {
        "nodes": np.array([node for node, _ in rows], np.int64),
        **pack_strings("languages", (page.language for _, page in rows)),
        **pack_strings("titles", titles),
    }
