"""Tells a maintenance or challenge page from the pages in whose place it is served."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple, TypeVar

from wsdm_adapt.text import PageText
from wsdm_adapt.text.page_kinds import says_not_found

_K = TypeVar("_K")

SAME_PAGE = "one and the same page as many others"
MANY_PAGES = 3
# Pages that were never read may be true copies of each other, unless they are most of the site.
_MOST_OF_A_SITE = 0.8
# The home page is often open when no other is.
LEAST_INTACT_PAGES = 2
# Such a page often shows a request id, the time or the URL that was asked for.
_VARYING = re.compile(r"[\d/]")
_WORDS_COMPARED = 2000
_NO_NAME = hash(("", ()))


class Likeness(NamedTuple):
    """Hashes by which pages are compared within one process and its forks."""

    # Of the title and the main headings.
    name: int
    # Of those and the text.
    whole: int
    says_not_found: bool

    @classmethod
    def of(cls, page: PageText) -> "Likeness":
        name = hash((page.title, page.outline.headings if page.outline else ()))
        text = " ".join(passage.text for passage in page.passages)
        words = text.split(maxsplit=_WORDS_COMPARED)
        steady = [word for word in words if word.isalpha() or not _VARYING.search(word)]
        return cls(name, hash((name, *steady)), says_not_found(page))


def count_intact(read: Iterable[Likeness]) -> int:
    """Return how many different pages there are that do not say "not found"."""
    return len({each.whole for each in read if not each.says_not_found})


def find_outage(read: Mapping[_K, Likeness], stored: Callable[[_K], PageText | None]) -> set[_K]:
    """Return those of the pages just read that have turned into one and the same page.

    Pages that say "not found" while others are intact have been deleted, which is no outage.
    """
    sizes = Counter(each.whole for each in read.values())
    are_deleted = count_intact(read.values()) >= LEAST_INTACT_PAGES
    groups: dict[int, dict[_K, bool]] = {}
    for key, likeness in read.items():
        if sizes[likeness.whole] >= MANY_PAGES and not (likeness.says_not_found and are_deleted):
            before = stored(key)
            # A new page with no name gives none to a link, so it is no change.
            if likeness.name != (Likeness.of(before).name if before else _NO_NAME):
                groups.setdefault(likeness.whole, {})[key] = before is not None
    return {
        key
        for were_stored in groups.values()
        if len(were_stored) >= MANY_PAGES
        and (any(were_stored.values()) or len(were_stored) >= _MOST_OF_A_SITE * len(read))
        for key in were_stored
    }
