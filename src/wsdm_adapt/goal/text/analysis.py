"""Page analysis: three weights for each word on each page, and the words that best describe it.

A word's tag weight is its count, with a bonus for each occurrence in a link, a heading or stress.
Its signature weight is a fitted sum of the same counts and its TF-IDF, and the page's signature is
the few words for which that is highest: a search for them should find the page again.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import sparse

from wsdm_adapt.arrays import Bools, Bundle, Floats, Ints, nest, pack_strings, pointers
from wsdm_adapt.goal.text.lexicon import COLUMNS, KEYWORDS, SIGNATURE_WORDS, WEIGHTS, index_arrays
from wsdm_adapt.text.page import PageText
from wsdm_adapt.text.words import TermNumbers, count_words

# What an occurrence inside each tag adds to the 1 that any occurrence is worth.
TAGS = {
    "a": 50,
    **dict.fromkeys(["title", "big", "blink"], 20),
    **dict.fromkeys(["strong", "em", "i", "b"], 15),
    **{f"h{level}": 11 - level for level in range(1, 7)},
    **dict.fromkeys(["cite", "u"], 10),
    "s": 5,
}
SIGNATURE_VALUES = ("count", "tf_idf", *TAGS)
BUNDLED_SIGNATURE_WEIGHTS = Path(__file__).with_name("signature_weights.json")

_CONTEXTS = ("count", *TAGS, "meta", "anchors")
_TITLE_BONUS_IN_SEARCH = 4
_SPELLING_SAMPLE = 30
_RARITY_CAP = 0.5


class _TermCounts(NamedTuple):
    """One entry for each term of each page, sorted by node and then by term."""

    ptr: Ints
    node: Ints
    term: Ints
    # Entries by _CONTEXTS.
    contexts: sparse.csc_array

    def column(self, name: str) -> Floats:
        values: Floats = self.contexts[:, [_CONTEXTS.index(name)]].toarray()[:, 0]
        return values


class WordAnalyser:
    """Takes a site's pages in node order, and builds the arrays of a `Lexicon`."""

    def __init__(self, size: int) -> None:
        self._size = size
        # Rows of (term, context, count) for each page.
        self._found: dict[int, Ints] = {}
        self._link_counts = np.zeros(size, np.int64)
        self._link_targets: list[int] = []
        self._anchors: list[list[int]] = []
        # The text of each link of the page that comes next, by its target.
        self._every_link: dict[int, str] = {}
        # Menus repeat their texts on every page.
        self._anchor_terms = lru_cache(maxsize=16_384)(self._terms_in)
        self._site_names = [""] * size
        # By identity, since pages that declare no language have a reader of their own, which
        # may be for the same language as another.
        self._readers: dict[int, TermNumbers] = {}
        self._word_counts: Counter[str] = Counter()

    def add_frame(self, node: int, site_name: str, links: Iterable[tuple[int | None, str]]) -> None:
        """Note the site's name on a page, and the text of all of its links."""
        self._site_names[node], self._every_link = site_name, {}
        for target, text in links:
            if text and target is not None and target != node:
                self._every_link.setdefault(target, text)

    def add(self, node: int, page: PageText, reader: TermNumbers, links: Mapping[int, str]) -> None:
        """Count a page's words. `links` has the text of its link to each node."""
        self._readers[id(reader)] = reader
        texts: defaultdict[str, list[str]] = defaultdict(list)
        texts["count"] = [page.title, *(passage.text for passage in page.passages)]
        texts["title"], texts["meta"] = [page.title], [page.summary]
        for passage in page.passages:
            for tag, text in passage.marked:
                texts[tag].append(text)
        # An imported page has links, but no markup.
        texts.setdefault("a", [link.text for link in page.links])
        counted = {name: count_words(" ".join(parts)) for name, parts in texts.items()}
        self._word_counts.update(dict(counted["count"].most_common(_SPELLING_SAMPLE)))
        rows = [_rows(words, name, reader) for name, words in counted.items()]

        anchors = [self._anchor_terms(text, id(reader)) for text in links.values()]
        in_anchors = [(term, _CONTEXTS.index("anchors"), 1) for each in anchors for term in each]
        self._found[node] = np.vstack([*rows, np.array(in_anchors, np.int32).reshape(-1, 3)])
        # A menu's words are not the page's, but they count once a visitor follows its link.
        in_menus = {to: text for to, text in self._every_link.items() if to not in links}
        self._link_counts[node] = len(links) + len(in_menus)
        self._link_targets += [*links, *in_menus]
        self._anchors += anchors + [self._anchor_terms(t, id(reader)) for t in in_menus.values()]

    def _terms_in(self, text: str, reader_id: int) -> list[int]:
        reader = self._readers[reader_id]
        return sorted({reader[word] for word in count_words(text)} - {-1})

    def arrays(self, terms: Sequence[str]) -> Bundle:
        """Return the lexicon's arrays. `terms` are the stems, by number."""
        counts = self._counts(len(terms))
        ptr, node, term, _ = counts
        count, in_title, meta = map(counts.column, ("count", "title", "meta"))
        pages_with = np.bincount(term, minlength=len(terms))
        rarity = np.log((len(self._found) + 1) / np.maximum(pages_with, 1)).astype(np.float32)
        tags = counts.contexts[:, 1 : 1 + len(TAGS)].tocoo()
        arrays: Bundle = {
            "ptr": ptr,
            "term": term,
            "rarity": rarity,
            "length": np.bincount(node, count, self._size).astype(np.float32),
            "linked_words": np.bincount(node, counts.column("a"), self._size).astype(np.float32),
            **nest("tags", {"entry": tags.row, "tag": tags.col.astype("u1"), "count": tags.data}),
        }
        weights = {
            "tag_weight": count + tags @ np.array(list(TAGS.values()), np.float32),
            "tf_idf": np.log1p(count) * rarity[term],
            "signature_weight": signature_values(arrays, count) @ _bundled_signature_weights(),
        }
        columns = {
            **{name: _of_highest(weights[name], node, self._size) for name in WEIGHTS},
            "count": np.minimum(count, np.finfo(np.float16).max),
            "in_title": in_title > 0,
            "only_in_meta": (meta > 0) & (count == 0),
            "anchors": counts.column("anchors"),
        }
        searchable = np.maximum(count + _TITLE_BONUS_IN_SEARCH * in_title + meta, 0.5)
        return arrays | {
            "values": np.stack([columns[name] for name in COLUMNS], axis=1, dtype=np.float16),
            "signatures": best_terms(ptr, term, weights["signature_weight"], SIGNATURE_WORDS)[0],
            # A word that no other page has can lead to no other page.
            **_keyword_arrays(counts, _keyword_weight(terms, rarity) * (pages_with > 1)),
            **nest("index", index_arrays(node, term, searchable, self._size, len(terms))),
            **self._link_arrays(pages_with > 0),
            **pack_strings("site_names", self._site_names),
            **self._word_arrays(terms, np.flatnonzero(pages_with).tolist()),
        }

    def _link_arrays(self, is_on_a_page: Bools) -> Bundle:
        """Return each link's target and terms, without those terms that only menus have."""
        ptr = pointers(np.fromiter(map(len, self._anchors), np.int64))
        terms = np.fromiter(chain.from_iterable(self._anchors), np.int32)
        kept = is_on_a_page[terms]
        return {
            "link_ptr": pointers(self._link_counts),
            "link_target": np.array(self._link_targets, np.int32),
            "anchor_ptr": pointers(kept.astype(np.int64))[ptr],
            "anchor_term": terms[kept],
        }

    def _word_arrays(self, terms: Sequence[str], on_some_page: list[int]) -> Bundle:
        languages = dict.fromkeys(reader.language for reader in self._readers.values())
        return {
            "alphabetical": np.array(sorted(on_some_page, key=terms.__getitem__), np.int32),
            **pack_strings("spoken", languages),
            **pack_strings("spellings", self._spellings(terms)),
        }

    def _counts(self, term_count: int) -> _TermCounts:
        pages = np.array(list(self._found), np.int64)
        term, context, count = np.vstack(list(self._found.values())).T
        keys = pages.repeat([len(rows) for rows in self._found.values()]) * term_count + term
        keys, entry = np.unique(keys, return_inverse=True)
        node, term = (part.astype(np.int32) for part in np.divmod(keys, max(term_count, 1)))
        shape = len(keys), len(_CONTEXTS)
        places = entry.astype(np.int32), context
        contexts = sparse.csc_array((count.astype(np.float32), places), shape=shape)
        return _TermCounts(pointers(np.bincount(node, minlength=self._size)), node, term, contexts)

    def _spellings(self, terms: Sequence[str]) -> list[str]:
        """Return for each stem the word that pages use most, or else the shortest."""
        words = [pair for reader in self._readers.values() for pair in reader.items()]
        words.sort(key=lambda pair: (self._word_counts.get(pair[0], 0), -len(pair[0])))
        spelled = {term: word for word, term in words}
        return [spelled[term] for term in range(len(terms))]


def signature_values(arrays: Bundle, count: Floats) -> sparse.csr_array:
    """Return a lexicon's entries by SIGNATURE_VALUES. `count` is that column of its values."""
    places = arrays["tags.entry"], arrays["tags.tag"]
    tags = sparse.coo_array((arrays["tags.count"], places), shape=(len(count), len(TAGS)))
    plain = np.column_stack([count, np.log1p(count) * arrays["rarity"][arrays["term"]]])
    return sparse.hstack([sparse.csr_array(plain), tags.tocsr()], format="csr")


def best_terms(ptr: Ints, term: Ints, weight: Floats, width: int) -> tuple[Ints, Floats]:
    """Return each page's terms of the highest positive weight, and those weights."""
    terms = np.full((len(ptr) - 1, width), -1, np.int32)
    weights = np.zeros(terms.shape, np.float32)
    for node in np.flatnonzero(np.diff(ptr)):
        best = ptr[node] + np.argsort(-weight[ptr[node] : ptr[node + 1]], kind="stable")[:width]
        best = best[weight[best] > 0]
        terms[node, : len(best)], weights[node, : len(best)] = term[best], weight[best]
    return terms, weights


def _bundled_signature_weights() -> Floats:
    fitted = json.loads(BUNDLED_SIGNATURE_WEIGHTS.read_text(encoding="utf-8"))
    return np.array([fitted[name] for name in SIGNATURE_VALUES], np.float32)


def _keyword_arrays(counts: _TermCounts, worth: Floats) -> Bundle:
    """Return each page's keywords. A word counts for more if frequent, and thrice in the title."""
    count, in_title, meta = map(counts.column, ("count", "title", "meta"))
    telling = np.sqrt(count + meta) * (1 + 2 * np.sign(in_title)) * worth[counts.term]
    keywords, weights = best_terms(counts.ptr, counts.term, telling, KEYWORDS)
    return {"keywords": keywords, "keyword_weights": weights / np.maximum(weights[:, :1], 1e-9)}


def _keyword_weight(terms: Sequence[str], rarity: Floats) -> Floats:
    """Return each term's worth as a keyword, which is less for names from code and rare words."""
    is_plain = np.fromiter(map(str.isalpha, terms), np.bool_, len(terms))
    capped = np.minimum(rarity, _RARITY_CAP * rarity.max(initial=0))
    worth: Floats = capped * np.where(is_plain, 1, 0.5)
    return worth


def _rows(words: Counter[str], context: str, reader: TermNumbers) -> Ints:
    rows = np.full((len(words), 3), _CONTEXTS.index(context), np.int32)
    rows[:, 0], rows[:, 2] = list(map(reader.__getitem__, words)), list(words.values())
    return rows[rows[:, 0] >= 0]


def _of_highest(weight: Floats, node: Ints, size: int) -> Floats:
    """Return each weight as a share of the highest on its page."""
    highest = np.full(size, 1e-9, weight.dtype)
    np.maximum.at(highest, node, weight)
    return np.maximum(weight, 0) / highest[node]
