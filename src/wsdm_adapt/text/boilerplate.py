"""What most pages of a site share, and so says nothing about any of them."""

from collections.abc import Sequence

from wsdm_adapt.text.page import PageText
from wsdm_adapt.text.titles import SiteName, shared_by_most


class Boilerplate:
    """The name, text and links that a sample of the pages of one language share."""

    def __init__(self, sample: Sequence[PageText]) -> None:
        self._name = SiteName([page.title for page in sample if page.title])
        # Of some pages only the title may be known.
        whole = [page for page in sample if page.passages or page.links]
        self._texts = shared_by_most([[p.text for p in page.passages] for page in whole], 3)
        self._links = shared_by_most([[link.url for link in page.links] for page in whole], 3)
        self._headings = shared_by_most([_headings(page) for page in whole], 2)

    def remove_from(self, page: PageText) -> PageText:
        """Return the page with only what is its own."""
        return page._replace(
            title=self._name.remove_from(page.title),
            passages=tuple(p for p in page.passages if p.text not in self._texts),
            links=tuple(link for link in page.links if link.url not in self._links),
        )

    def own_heading(self, page: PageText) -> str:
        """Return the page's first <h1> that is not the site's, or else nothing."""
        return next((each for each in _headings(page) if each and each not in self._headings), "")


def _headings(page: PageText) -> tuple[str, ...]:
    return page.outline.headings if page.outline else ()
