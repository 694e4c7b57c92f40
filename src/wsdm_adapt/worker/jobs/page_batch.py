"""A few pages that are read together, and what may be believed of the answers.

An answer that would withdraw or rename a page is checked against other pages. If those are refused
too, or have all become the same page, the trouble is the site's and nothing changes.
"""

import random
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cache
from itertools import islice

from wsdm_adapt.errors import AdaptError
from wsdm_adapt.ingest.crawl.answers import GoneError, NotHtmlError
from wsdm_adapt.ingest.crawl.outages import (
    LEAST_INTACT_PAGES,
    MANY_PAGES,
    SAME_PAGE,
    Likeness,
    count_intact,
    find_outage,
)
from wsdm_adapt.ingest.crawl.reading import PageReading
from wsdm_adapt.model import Page
from wsdm_adapt.text import PageText

PageResult = PageReading | AdaptError

_MOST_CONTROLS = 5
_MOST_LOOKED_UP = 100


class PageBatch:
    """`site` holds the pages that may be read, in the sitemap's order."""

    def __init__(
        self,
        read: Callable[[Page], PageResult],
        stored: Callable[[Page], PageText | None],
        site: Sequence[Page],
        withdrawn: Collection[int],
    ) -> None:
        # Of the pages that were asked for, once `judge` has corrected them.
        self.results: dict[Page, PageResult] = {}
        # Why the site gave no page at all: "" if it gave one, and None if that was not tested.
        self.refusal: str | None = None
        self._read = read
        self._stored = cache(stored)
        self._site = site
        self._withdrawn = withdrawn
        # Of the pages that were given, those read only for comparison included.
        self._likenesses: dict[Page, Likeness] = {}
        self._failed: set[Page] = set()
        # The pages that were given since the last failure that needs explaining.
        self._given_since: set[Page] = set()
        self._failure = ""

    def add(self, page: Page) -> PageResult:
        """Read the page, unless this batch has."""
        if page not in self.results:
            result = self.results[page] = self._fetch(page)
            is_expected = isinstance(result, NotHtmlError) or page.node in self._withdrawn
            if isinstance(result, AdaptError) and not is_expected:
                self._failure, self._given_since = f"{page.url}: {result}", set()
        return self.results[page]

    def judge(self) -> None:
        """Read what other pages it takes, and turn each doubtful result into a plain failure."""
        # A rate limit lets the first requests through, so only a later answer proves anything.
        for page in self._controls() if self._failure else ():
            if self._given_since:
                break
            self._fetch(page)
        for page in [each for each in self._likenesses if self._is_suspect(each)]:
            self._compare_with_neighbours(page)
        read = self._likenesses.values()
        for page in self._controls() if any(each.says_not_found for each in read) else ():
            if count_intact(read) < LEAST_INTACT_PAGES and page not in self._likenesses:
                self._fetch(page)
        outage = find_outage(self._likenesses, self._stored)
        is_served = bool(self._given_since - outage)
        for page, result in self.results.items():
            if page in outage:
                self.results[page] = AdaptError(SAME_PAGE)
                self._failure = f"{page.url}: {SAME_PAGE}"
            elif isinstance(result, GoneError) and not is_served:
                self.results[page] = AdaptError(str(result))
        if is_served or (outage and self._is_another_page_intact()):
            self.refusal = ""
        elif self._failure:
            self.refusal = self._failure

    def _is_another_page_intact(self) -> bool:
        """Return whether a known page is unchanged, as it is if only this batch's are copies."""
        others = (page for page in self._controls(_MOST_LOOKED_UP) if page not in self._likenesses)
        return any(
            isinstance(self._fetch(page), PageReading) and not self._is_suspect(page)
            for page in islice(filter(self._stored, others), LEAST_INTACT_PAGES)
        )

    def _fetch(self, page: Page) -> PageResult:
        result = self._read(page)
        if isinstance(result, PageReading) and result.is_hidden:
            result = GoneError("noindex")
        if isinstance(result, PageReading):
            self._likenesses[page] = Likeness.of(result.text)
            self._given_since.add(page)
        else:
            self._failed.add(page)
        return result

    def _may_compare(self, page: Page) -> bool:
        return page not in self._failed and page.node not in self._withdrawn

    def _controls(self, most: int = _MOST_CONTROLS) -> list[Page]:
        """Return pages from all over the site. The home page is often open when no other is."""
        pages = [page for page in self._site if self._may_compare(page)]
        home = min(self._site, key=lambda page: len(page.url))
        if len(self._site) > MANY_PAGES:
            pages = [page for page in pages if page is not home]
        return random.sample(pages, min(len(pages), most))

    def _is_suspect(self, page: Page) -> bool:
        """Return whether the page has a new name, or is new and has little to be compared with."""
        if (before := self._stored(page)) is None:
            return len(self._likenesses) < MANY_PAGES
        return Likeness.of(before).name != self._likenesses[page].name

    def _compare_with_neighbours(self, page: Page) -> None:
        """Read the nearest pages, which an outage of a single section would take too."""
        own, different = self._likenesses[page].whole, 0
        for other in islice(filter(self._may_compare, self._around(page)), _MOST_CONTROLS):
            alike = sum(each.whole == own for each in self._likenesses.values())
            if max(alike - 1, different) >= MANY_PAGES - 1:
                return
            if other in self._likenesses or isinstance(self._fetch(other), PageReading):
                different += self._likenesses[other].whole != own

    def _around(self, page: Page) -> Iterator[Page]:
        site, at = self._site, self._site.index(page)
        for distance in range(1, len(site)):
            yield from (site[i] for i in (at + distance, at - distance) if 0 <= i < len(site))
