"""Settles each page's picture and description, which takes knowing what the other pages have."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple

from wsdm_adapt.text.attribute_values import MAX_DESCRIPTION, ValueContext, read_value
from wsdm_adapt.text.attributes import BUILT_IN, NO_ATTRIBUTES, PageAttributes, decode_values
from wsdm_adapt.text.page import HEADINGS, PageText, clean

# A site's default may be on far fewer than half of its pages, where the others have their own.
_MANY_PAGES = 10
_LARGE_SHARE = 0.2
# A picture that no page declared is more likely part of a template.
_MOST_PAGES_WITH_A_GUESS = 2
# In place of a language, so that pages of which little is known do not count among the others.
_UNREAD = "unread"
_PASSAGES_TRIED = 12
_SHORTEST_OPENING = 40
_SENTENCE_END = re.compile(r"[.!?…।؟](?:\s|$)|[。！？]")


class _Choices(NamedTuple):
    """One page's attributes, and what could be its picture and description, the best first."""

    language: str
    attributes: PageAttributes
    declared_pictures: tuple[str, ...]
    guessed_pictures: tuple[str, ...]
    descriptions: tuple[str, ...]


class SiteAttributes:
    """Gathers a site's pages, by language, since a page's translations may share its picture."""

    def __init__(self, listed: Mapping[int, str]) -> None:
        """`listed` has what the sitemap says of each node, unchecked, from `encode_values`."""
        self._listed = listed
        self._pages: dict[int, _Choices] = {}

    def add(self, node: int, language: str, page: PageText, opening: str = "") -> None:
        """Note a page's attributes, pictures and `opening_of`. The sitemap fills in the rest."""
        own, listed = page.attributes, _from_sitemap(self._listed.get(node, "{}"))
        self._pages[node] = _Choices(
            language,
            listed.updated(own.known()) if node in self._listed else own,
            declared_pictures=_distinct([own.image, listed.image]),
            guessed_pictures=page.pictures,
            descriptions=_distinct([own.description, opening]),
        )

    def settled(self) -> dict[int, PageAttributes]:
        """Return each node's attributes, without a picture or a description that is the site's."""
        unread = {
            n: _from_sitemap(each) for n, each in self._listed.items() if n not in self._pages
        }
        for node, attributes in unread.items():
            if attributes.image:
                self.add(node, _UNREAD, PageText())
        sizes = Counter(page.language for page in self._pages.values())
        uses = Counter(
            (page.language, each)
            for page in self._pages.values()
            for each in {*page.declared_pictures, *page.guessed_pictures, *page.descriptions}
        )

        def own(language: str, values: Iterable[str], most: float = math.inf) -> str:
            size = sizes[language]
            most = min(most, max(size / 2, 1), max(size * _LARGE_SHARE, _MANY_PAGES - 1))
            return next((each for each in values if uses[language, each] <= most), "")

        return unread | {
            node: page.attributes._replace(
                image=own(page.language, page.declared_pictures)
                or own(page.language, page.guessed_pictures, _MOST_PAGES_WITH_A_GUESS),
                description=own(page.language, page.descriptions),
            )
            for node, page in self._pages.items()
        }


@lru_cache(maxsize=4_096)
def _from_sitemap(listed: str) -> PageAttributes:
    given = decode_values(listed).items()
    return NO_ATTRIBUTES.updated(
        {name: read_value(BUILT_IN[name], value, ValueContext()) for name, value in given}
    )


def _distinct(values: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, values)))


def opening_of(page: PageText) -> str:
    """Return the page's first paragraph of prose, cut at the end of a sentence if it is long."""
    for text, marked in page.passages[:_PASSAGES_TRIED]:
        marks = dict(marked)
        is_prose = HEADINGS.isdisjoint(marks) and len(marks.get("a", "")) < len(text) / 2
        # By bytes, since a script with more of them to a character also says more with one.
        if is_prose and len(text.encode()) >= _SHORTEST_OPENING and _SENTENCE_END.search(text):
            ends = [end.end() for end in _SENTENCE_END.finditer(text[: MAX_DESCRIPTION + 1])]
            is_cut = len(text) > MAX_DESCRIPTION and ends and ends[-1] >= _SHORTEST_OPENING
            return clean(text[: ends[-1]] if is_cut else text, MAX_DESCRIPTION)
    return ""
