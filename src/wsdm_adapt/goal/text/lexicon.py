"""How each page uses each of its words, and a BM25 index of them."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from functools import lru_cache, partial
from weakref import WeakKeyDictionary

import numpy as np

from wsdm_adapt.arrays import Bundle, Floats, Ints, PackedStrings, unnest
from wsdm_adapt.text import Corpus

# Each weight is kept as a share of the page's highest, so that it means the same on any site.
WEIGHTS = ("tag_weight", "tf_idf", "signature_weight")
# `count` includes the title. `anchors` is how many of the page's links have the word.
COLUMNS = (*WEIGHTS, "count", "in_title", "only_in_meta", "anchors")
SIGNATURE_WORDS = 4
KEYWORDS = 32
_STEMS_KEPT = 2048


class Lexicon:
    """The analysed words of a site's pages.

    A term is a stem's number in `terms`. Fixed-width rows of terms are padded with -1.
    """

    def __init__(self, bundle: Bundle, terms: Sequence[str]) -> None:
        self.bundle = bundle
        self.terms = terms
        # Training looks up the words of a search's results again at every step after it.
        self._term_of = lru_cache(_STEMS_KEPT)(partial(_find, bundle["alphabetical"], terms))
        # By term: the word that the site most often writes for it, and its IDF.
        self.spellings: Sequence[str] = PackedStrings(bundle, "spellings")
        self.rarity: Floats = bundle["rarity"]
        # Ragged rows by node, sorted by term, with a value for each of COLUMNS.
        self.ptr: Ints = bundle["ptr"]
        self.term: Ints = bundle["term"]
        self.values: Floats = bundle["values"]
        # By node: its number of words, how many are in links, its signature, and its subject.
        self.length: Floats = bundle["length"]
        self.linked_words: Floats = bundle["linked_words"]
        self.signatures: Ints = bundle["signatures"]
        self.keywords: Ints = bundle["keywords"]
        self.keyword_weights: Floats = bundle["keyword_weights"]
        self.index = SearchIndex(unnest("index", bundle))
        self.size = len(self.length)
        # By node: what its title calls the site, or "".
        self.site_names: Sequence[str] = PackedStrings(bundle, "site_names")

    def terms_on(self, node: int) -> Ints:
        """Return a page's terms, sorted."""
        return self.term[self.ptr[node] : self.ptr[node + 1]]

    def usage(self, node: int, terms: Ints) -> Floats:
        """Return a page's values for these terms by COLUMNS, with zeros for those it lacks."""
        own = self.terms_on(node)
        if not len(own):
            return np.zeros((len(terms), len(COLUMNS)), np.float32)
        places = np.minimum(own.searchsorted(terms), len(own) - 1)
        values: Floats = self.values.take(places + self.ptr[node], axis=0).astype(np.float32)
        values *= (own.take(places) == terms)[:, None]
        return values

    def anchor(self, source: int, target: int) -> list[int] | None:
        """Return the terms of the link from one page to another, or None if there is none."""
        first, end = self.bundle["link_ptr"][source : source + 2]
        for link in first + np.flatnonzero(self.bundle["link_target"][first:end] == target):
            start, stop = self.bundle["anchor_ptr"][link : link + 2]
            terms: list[int] = self.bundle["anchor_term"][start:stop].tolist()
            return terms
        return None

    def find(self, stems: Iterable[str]) -> list[int]:
        """Return the terms of those stems that some page has."""
        return [term for term in map(self._term_of, stems) if term is not None]

    def best_pages(self, stems: Iterable[str]) -> tuple[Ints, Floats]:
        """Return the pages that have any of the stems, best first, and their scores."""
        nodes, scores = self.index.search(self.find(stems))
        order = np.argsort(-scores, kind="stable")
        return nodes[order], scores[order]

    def stems_in(self, text: str) -> list[str]:
        """Return the stems of the text's words that are on some page of the site.

        Each word is read in the first of the site's languages that knows it.
        """
        from wsdm_adapt.text.words import TermNumbers, count_words

        vocabulary: dict[str, int] = {}
        readers = [TermNumbers(each, vocabulary) for each in PackedStrings(self.bundle, "spoken")]
        words = count_words(text)
        readings = [[reader[word] for reader in readers] for word in words]
        stems = list(vocabulary)
        kept = []
        for numbers, times in zip(readings, words.values(), strict=True):
            known = self.find(stems[number] for number in numbers if number >= 0)
            kept += [self.terms[term] for term in known[:1]] * times
        return kept


def _find(alphabetical: Ints, terms: Sequence[str], stem: str) -> int | None:
    order = alphabetical.data
    place = bisect_left(order, stem, key=terms.__getitem__)
    return order[place] if place < len(order) and terms[order[place]] == stem else None


_lexicons: WeakKeyDictionary[Corpus, Lexicon] = WeakKeyDictionary()


def lexicon_of(corpus: Corpus) -> Lexicon | None:
    """Return the corpus's lexicon, or None if no page's words were analysed."""
    if (lexicon := _lexicons.get(corpus)) is None and corpus.analysis:
        lexicon = _lexicons[corpus] = Lexicon(corpus.analysis, corpus.terms)
    return lexicon


class SearchIndex:
    """A BM25 index whose postings are sorted best first, so that a search can stop early."""

    def __init__(self, bundle: Bundle) -> None:
        # Ragged rows by term.
        self.ptr: Ints = bundle["ptr"]
        self.node: Ints = bundle["node"]
        self.score: Floats = bundle["score"]

    def search(self, terms: Sequence[int], depth: int = 1000) -> tuple[Ints, Floats]:
        """Return the pages that have any of the terms, in node order, and their scores.

        Only each term's best `depth` pages count.
        """
        ptr = self.ptr.data
        rows = [slice(ptr[term], min(ptr[term + 1], ptr[term] + depth)) for term in terms]
        rows.append(slice(0, 0))  # so that there is something to concatenate
        nodes, places = np.unique(np.concatenate([self.node[r] for r in rows]), return_inverse=True)
        scores = np.bincount(places, np.concatenate([self.score[row] for row in rows]))
        return nodes, scores.astype(np.float32)
