"""Links to the other sites that the owner has had crawled."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from itertools import islice
from typing import NamedTuple

from wsdm_adapt.config import Config
from wsdm_adapt.engine.block.block import Link
from wsdm_adapt.engine.snapshot import Snapshot
from wsdm_adapt.engine.visitor import Visitor
from wsdm_adapt.goal.other_sites.site_index import Found, SiteIndex
from wsdm_adapt.goal.state import stems_of_interest
from wsdm_adapt.goal.store import other_sites
from wsdm_adapt.goal.text.lexicon import SIGNATURE_WORDS
from wsdm_adapt.model.elements import understands
from wsdm_adapt.store import Database, settings

ELSEWHERE = "On another site: "


class OtherPage(NamedTuple):
    """A search result, with its site's name."""

    site: str
    found: Found


class OtherSites:
    """Searches the stored indexes of other sites."""

    # The best pages for these stems, that a reader of this language can read, up to this many.
    search: Callable[[tuple[str, ...], str, int], Sequence[OtherPage]]

    def __init__(self, config: Config) -> None:
        self._urls = config.other_sites.crawl
        self._in_block = config.other_sites.in_block
        self._basis: object = None
        self.search = partial(_search, {})

    def block_links(self, snapshot: Snapshot, visitor: Visitor, language: str) -> tuple[Link, ...]:
        """Return the links to other sites that end this visitor's block."""
        stems = stems_of_interest(snapshot, visitor.session, visitor.views, SIGNATURE_WORDS)
        return tuple(
            Link(found.url, found.title, found.score, ELSEWHERE + site)
            for site, found in self.search(stems, language, self._in_block)
        )

    def sync(self, db: Database, snapshot: Snapshot) -> None:
        """Read the indexes, if they have changed."""
        basis = snapshot.archive.revision.store, settings.revision(db, other_sites.INDEXES)
        if basis != self._basis:
            stored = ((name, other_sites.read_index(db, url)) for name, url in self._urls.items())
            indexes = {name: SiteIndex(packed) for name, packed in stored if packed}
            self.search, self._basis = lru_cache(4096)(partial(_search, indexes)), basis
            snapshot.page_blocks.cache_clear()


def _search(
    indexes: dict[str, SiteIndex], stems: tuple[str, ...], language: str, limit: int
) -> list[OtherPage]:
    pages = []
    for site, index in indexes.items():
        readable = (each for each in index.search(stems) if understands(language, each.language))
        pages += [OtherPage(site, found) for found in islice(readable, limit)]
    best = sorted(pages, key=lambda page: -page.found.score)
    return list({page.found.url: page for page in best}.values())[:limit]
