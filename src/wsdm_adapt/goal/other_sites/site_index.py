"""Packs and searches the indexes of the other sites that the owner has had crawled.

An index holds each page's address and title, and the best pages for each stem.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from io import BytesIO
from itertools import islice
from typing import NamedTuple

import numpy as np

from wsdm_adapt.arrays import Floats, Ints, PackedStrings, pack_strings, pointers, row_positions
from wsdm_adapt.config import Config
from wsdm_adapt.engine.block.link import Link
from wsdm_adapt.engine.snapshot import Snapshot
from wsdm_adapt.engine.visitor import Visitor
from wsdm_adapt.goal.state import stems_of_interest
from wsdm_adapt.goal.store import other_sites
from wsdm_adapt.goal.text.lexicon import SIGNATURE_WORDS, SearchIndex, lexicon_of
from wsdm_adapt.model.elements import understands
from wsdm_adapt.store import Database, settings
from wsdm_adapt.text.page import MAX_TITLE, PageText, clean

ELSEWHERE = "On another site: "
_PAGES_A_STEM = 200
# One word in common is too often chance to send a visitor away for.
_FEWEST_STEMS = 2


class IndexedPage(NamedTuple):
    """A page that a search of another site's index found."""

    url: str
    title: str
    language: str
    score: float


def pack_site(pages: Sequence[tuple[str, PageText]]) -> bytes:
    """Return the index of these pages, each given as its absolute URL and its text.

    Of several copies of a page, only the first can be found.
    """
    from wsdm_adapt.goal.text.analysis import WordAnalyser
    from wsdm_adapt.text.builder import corpus_from_pages

    languages = {node: page.language for node, (_, page) in enumerate(pages)}
    corpus = corpus_from_pages(
        len(pages),
        languages,
        lambda node: pages[node][1],
        lambda url, node: None,
        analyser=WordAnalyser(len(pages)),
    )
    lexicon = lexicon_of(corpus)
    assert lexicon
    index, terms = lexicon.index, lexicon.bundle["alphabetical"]
    # Each term's pages are best first, so the first of each row are kept.
    lengths = np.diff(index.ptr)[terms]
    ranks = np.arange(lengths.sum()) - pointers(lengths)[:-1].repeat(lengths)
    kept = row_positions(index.ptr, terms)[ranks < _PAGES_A_STEM]
    is_original = corpus.duplicate_of == np.arange(len(pages))
    urls = [url for url, _ in pages]
    titles = (
        title or clean(url, MAX_TITLE) for title, url in zip(corpus.titles, urls, strict=True)
    )
    arrays = {
        "ptr": pointers(np.minimum(lengths, _PAGES_A_STEM)),
        "node": index.node[kept],
        "score": (index.score * is_original[index.node])[kept],
        **pack_strings("stems", map(corpus.terms.__getitem__, terms.tolist())),
        **pack_strings("urls", urls),
        **pack_strings("titles", titles),
        **pack_strings("languages", corpus.languages),
    }
    packed = BytesIO()
    np.savez_compressed(packed, allow_pickle=False, **arrays)
    return packed.getvalue()


class SiteIndex:
    """Searches an index that `pack_site` made."""

    def __init__(self, packed: bytes) -> None:
        with np.load(BytesIO(packed), allow_pickle=False) as file:
            bundle = dict(file)
        self._index = SearchIndex(bundle)
        self._stems = PackedStrings(bundle, "stems")
        columns = (PackedStrings(bundle, name) for name in ("urls", "titles", "languages"))
        self._pages: list[tuple[str, str, str]] = list(zip(*columns, strict=True))
        self._row = lru_cache(8192)(self._find_row)

    def search(self, stems: Sequence[str]) -> Iterator[IndexedPage]:
        """Yield the pages that have at least two of the stems, best first by BM25."""
        rows = [row for row in map(self._row, stems) if row]
        if len(rows) < _FEWEST_STEMS:
            return
        nodes, weights = map(np.concatenate, zip(*rows, strict=True))
        scores = np.bincount(nodes, weights)
        scores *= np.bincount(nodes) >= _FEWEST_STEMS
        # Few are asked for, so this is quicker than sorting.
        node = int(scores.argmax())
        while scores[node] > 0:
            yield IndexedPage(*self._pages[node], float(scores[node]))
            scores[node] = 0
            node = int(scores.argmax())

    def _find_row(self, stem: str) -> tuple[Ints, Floats] | None:
        term, index = bisect_left(self._stems, stem), self._index
        if self._stems[term : term + 1] != [stem]:
            return None
        row = slice(*index.ptr[term : term + 2])
        return index.node[row], index.score[row]


class OtherPage(NamedTuple):
    """A search result, with its site's name."""

    site: str
    found: IndexedPage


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
