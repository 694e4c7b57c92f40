"""What is kept of another site: each page's address and title, and the best pages for each stem."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from io import BytesIO
from typing import NamedTuple

import numpy as np

from wsdm_adapt.arrays import PackedStrings, pack_strings, pointers, row_positions
from wsdm_adapt.text.page import MAX_TITLE, PageText, clean
from wsdm_adapt.text.search import SearchIndex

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
    from wsdm_adapt.text.builder import corpus_from_pages

    languages = {node: page.language for node, (_, page) in enumerate(pages)}
    corpus = corpus_from_pages(
        len(pages), languages, lambda node: pages[node][1], lambda url, node: None, analysed=True
    )
    assert corpus.lexicon
    index, terms = corpus.lexicon.index, corpus.lexicon.bundle["alphabetical"]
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
        self._pages = [PackedStrings(bundle, name) for name in ("urls", "titles", "languages")]

    def search(self, stems: Sequence[str]) -> Iterator[Found]:
        """Best first, by BM25."""
        known, index = self._stems, self._index
        places = [(bisect_left(known, stem), stem) for stem in stems]
        terms = [place for place, stem in places if known[place : place + 1] == [stem]]
        if len(terms) < _FEWEST_STEMS:
            return
        postings = row_positions(index.ptr, np.array(terms))
        nodes = index.node[postings]
        scores = np.bincount(nodes, index.score[postings]) * (np.bincount(nodes) >= _FEWEST_STEMS)
        found = np.flatnonzero(scores)
        urls, titles, languages = self._pages
        for node in found[np.argsort(-scores[found], kind="stable")].tolist():
            yield Found(urls[node], titles[node], languages[node], float(scores[node]))
