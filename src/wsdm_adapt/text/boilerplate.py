"""What most pages of a site share, and so says nothing about any of them."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from wsdm_adapt.text.page import PageText

_SEPARATOR = re.compile(r" (?:[-–—·•»«›‹/~<>]|--|::) | ?[|｜] ?|: ")


class Boilerplate:
    """Found in a sample of the pages of one language."""

    def __init__(self, sample: Sequence[PageText]) -> None:
        titled = [page for page in sample if page.title]
        self._titles = _shared(titled, lambda page: [page.title], at_least=2)
        self._suffixes = _shared(titled, lambda page: _suffixes(page.title), at_least=2)
        self._prefixes = _shared(titled, lambda page: _prefixes(page.title), at_least=3)
        # Of some pages only the title may be known.
        whole = [page for page in sample if page.passages or page.links]
        self._texts = _shared(whole, lambda page: (p.text for p in page.passages), at_least=3)
        self._links = _shared(whole, lambda page: (link.url for link in page.links), at_least=3)

    def remove_from(self, page: PageText) -> PageText:
        return page._replace(
            title=self._own_title(page.title),
            passages=tuple(p for p in page.passages if p.text not in self._texts),
            links=tuple(link for link in page.links if link.url not in self._links),
        )

    def _own_title(self, title: str) -> str:
        if title in self._titles:
            return ""
        suffix = max(self._suffixes.intersection(_suffixes(title)), key=len, default="")
        title = title.removesuffix(suffix)
        prefix = max(self._prefixes.intersection(_prefixes(title)), key=len, default="")
        return title.removeprefix(prefix)


def _shared(
    pages: Sequence[PageText], parts: Callable[[PageText], Iterable[str]], at_least: int
) -> set[str]:
    counts = Counter(part for page in pages for part in set(parts(page)))
    needed = max(len(pages) // 2 + 1, at_least)
    return {part for part, count in counts.items() if count >= needed}


def _suffixes(title: str) -> list[str]:
    return [title[found.start() :] for found in _SEPARATOR.finditer(title)]


def _prefixes(title: str) -> list[str]:
    return [title[: found.end()] for found in _SEPARATOR.finditer(title)]
