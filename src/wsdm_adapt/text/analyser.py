"""The hook by which a plugin reads each page while a corpus is built."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Protocol

from wsdm_adapt.arrays import Bundle
from wsdm_adapt.text.page import PageText

if TYPE_CHECKING:
    from wsdm_adapt.text.words import TermNumbers


class PageAnalyser(Protocol):
    """Takes a site's pages in node order, and builds the corpus's `analysis`."""

    def add_frame(self, node: int, site_name: str, links: Iterable[tuple[int | None, str]]) -> None:
        """Take what surrounds a page, before the page itself.

        `links` are the node and the text of every link on it, be it in the content or in a menu.
        """

    def add(
        self, node: int, page: PageText, reader: "TermNumbers", links: Mapping[int, str]
    ) -> None:
        """Read one page. `links` has the text of its link to each node."""

    def end_pages(self, terms: Sequence[str]) -> None:
        """Take the stems, by number, and let go of the readers, which hold much memory."""

    def arrays(self) -> Bundle:
        """Return the analysis of all pages. It is asked for once."""
