"""What is kept of another site: each page's address and title, and the best pages for each stem."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import lru_cache
from io import BytesIO
from typing import NamedTuple

import numpy as np

from wsdm_adapt.arrays import Floats, Ints, PackedStrings, pack_strings, pointers, row_positions
from wsdm_adapt.goal.text.lexicon import SearchIndex, lexicon_of
from wsdm_adapt.text.page import MAX_TITLE, PageText, clean

_PAGES_A_STEM = 200
# One word in common is too often chance to send a visitor away for.
_FEWEST_STEMS = 2


class Found(NamedTuple):
    url: str
    title: str
    language: str
    score: float


def pack_site(pages: Sequence[tuple[str, PageText]]) -> bytes:
    """From each page's absolute URL and text. Of several copies, only the first can be found."""
    from wsdm_adapt.goal.text.analysis import Analyser
    from wsdm_adapt.text.builder import corpus_from_pages

    languages = {node: page.language for node, (_, page) in enumerate(pages)}
    corpus = corpus_from_pages(
        len(pages),
        languages,
        lambda node: pages[node][1],
        lambda url, node: None,
        analyser=Analyser(len(pages)),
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
    def __init__(self, packed: bytes) -> None:
        with np.load(BytesIO(packed), allow_pickle=False) as file:
            bundle = dict(file)
        self._index = SearchIndex(bundle)
        self._stems = PackedStrings(bundle, "stems")
        columns = (PackedStrings(bundle, name) for name in ("urls", "titles", "languages"))
        self._pages: list[tuple[str, str, str]] = list(zip(*columns, strict=True))
        self._row = lru_cache(8192)(self._find_row)

    def search(self, stems: Sequence[str]) -> Iterator[Found]:
        """Best first, by BM25."""
        rows = [row for row in map(self._row, stems) if row]
        if len(rows) < _FEWEST_STEMS:
            return
        nodes, weights = map(np.concatenate, zip(*rows, strict=True))
        scores = np.bincount(nodes, weights)
        scores *= np.bincount(nodes) >= _FEWEST_STEMS
        # Few are asked for, so this is quicker than sorting.
        node = int(scores.argmax())
        while scores[node] > 0:
            yield Found(*self._pages[node], float(scores[node]))
            scores[node] = 0
            node = int(scores.argmax())

    def _find_row(self, stem: str) -> tuple[Ints, Floats] | None:
        term, index = bisect_left(self._stems, stem), self._index
        if self._stems[term : term + 1] != [stem]:
            return None
        row = slice(*index.ptr[term : term + 2])
        return index.node[row], index.score[row]
