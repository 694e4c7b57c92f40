"""Page analysis: three weights for each word on each page, and the words that best describe it.

A word's tag weight is its count, with a bonus for each occurrence in a link, a heading or stress.
Its signature weight is a fitted sum of the same counts and its TF-IDF, and the page's signature is
the few words for which that is highest: a search for them should find the page again.
"""

import json
from array import array
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, lru_cache
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import sparse

from wsdm_adapt.arrays import (
    Bools,
    Bundle,
    Floats,
    Ints,
    count_values,
    nest,
    pack_strings,
    pointers,
    row_numbers,
    row_pieces,
)
from wsdm_adapt.goal.text.lexicon import COLUMNS, KEYWORDS, SIGNATURE_WORDS, WEIGHTS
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
# BM25's k1 and b.
_SATURATION = 1.2
_LENGTH_MATTERS = 0.75
# Pages are weighed some at a time, since that takes many times the memory of the result.
_ENTRIES_PER_PIECE = 1 << 16


class _TermCounts(NamedTuple):
    """One entry for each term of some pages, sorted by page and then by term."""

    ptr: Ints
    node: Ints
    term: Ints
    count: Floats  # type: ignore[assignment]  # hides tuple.count, which nobody needs here
    # Entries by _CONTEXTS, of which the first is left to `count`.
    contexts: sparse.csc_array

    def column(self, name: str) -> Floats:
        values: Floats = self.contexts[:, [_CONTEXTS.index(name)]].toarray()[:, 0]
        return values


class WordAnalyser:
    """Takes a site's pages in node order, and builds the arrays of a `Lexicon`."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._pages_read = 0
        # An entry for each term of each page, and by node, how many it has.
        self._term, self._count = array("i"), array("f")
        self._entry_counts = np.zeros(size, np.int64)
        # Rows of (entry, context, count) for all other contexts, in the order of their entries.
        self._in_contexts = array("i")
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
        self._add_entries(node, np.vstack([*rows, np.array(in_anchors, np.int32).reshape(-1, 3)]))
        # A menu's words are not the page's, but they count once a visitor follows its link.
        in_menus = {to: text for to, text in self._every_link.items() if to not in links}
        self._link_counts[node] = len(links) + len(in_menus)
        self._link_targets += [*links, *in_menus]
        self._anchors += anchors + [self._anchor_terms(t, id(reader)) for t in in_menus.values()]

    def _add_entries(self, node: int, rows: Ints) -> None:
        """Take a page's rows of (term, context, count)."""
        rows = rows[np.argsort(rows[:, 0])]
        terms, entry = np.unique(rows[:, 0], return_inverse=True)
        is_plain = rows[:, 1] == _CONTEXTS.index("count")
        count = np.bincount(entry[is_plain], rows[is_plain, 2], len(terms))
        rows[:, 0] = len(self._term) + entry
        self._in_contexts.frombytes(rows[~is_plain].tobytes())
        self._term.frombytes(terms.tobytes())
        self._count.frombytes(count.astype(np.float32).tobytes())
        self._entry_counts[node] = len(terms)
        self._pages_read += 1

    def _terms_in(self, text: str, reader_id: int) -> list[int]:
        reader = self._readers[reader_id]
        return sorted({reader[word] for word in count_words(text)} - {-1})

    def end_pages(self, terms: Sequence[str]) -> None:
        """Make the arrays that are by term or by link. `terms` are the stems, by number."""
        self._pages_with = count_values(np.asarray(self._term), len(terms))
        rarity = np.log((self._pages_read + 1) / np.maximum(self._pages_with, 1)).astype(np.float32)
        # A word that no other page has can lead to no other page.
        self._keyword_worth = _keyword_weight(terms, rarity) * (self._pages_with > 1)
        self._arrays = {
            "rarity": rarity,
            **self._link_arrays(self._pages_with > 0),
            **pack_strings("site_names", self._site_names),
            **self._word_arrays(terms, np.flatnonzero(self._pages_with)),
        }
        for holder in self._readers, self._word_counts, self._anchors, self._link_targets:
            holder.clear()
        self._anchor_terms.cache_clear()

    def arrays(self) -> Bundle:
        """Return the lexicon's arrays, once."""
        ptr, term = pointers(self._entry_counts), np.frombuffer(self._term, np.int32)
        arrays: Bundle = self._arrays | {"ptr": ptr, "term": term}
        values = np.empty((len(term), len(COLUMNS)), np.float16)
        # Each piece's counts are replaced by those that a search goes by.
        searchable = np.frombuffer(self._count, np.float32)
        pieces = []
        for pages in row_pieces(ptr, _ENTRIES_PER_PIECE):
            entries = slice(ptr[pages.start], ptr[pages.stop])
            piece = _weigh(
                self._counts(ptr[pages.start : pages.stop + 1]),
                arrays["rarity"],
                self._keyword_worth,
            )
            values[entries], searchable[entries] = piece.pop("values"), piece.pop("searchable")
            piece["tags.entry"] += entries.start
            pieces.append(piece)
        arrays |= {name: np.concatenate([each[name] for each in pieces]) for name in pieces[0]}
        return (
            arrays
            | {"values": values}
            | nest("index", _index(ptr, term, searchable, self._pages_with))
        )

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

    def _word_arrays(self, terms: Sequence[str], on_some_page: Ints) -> Bundle:
        languages = dict.fromkeys(reader.language for reader in self._readers.values())
        stems = np.fromiter(terms, np.dtypes.StringDType(), len(terms))[on_some_page]
        return {
            "alphabetical": on_some_page[stems.argsort()].astype(np.int32),
            **pack_strings("spoken", languages),
            **pack_strings("spellings", self._spellings(terms)),
        }

    def _counts(self, ptr: Ints) -> _TermCounts:
        """Return the counts of the pages that have this part of the lexicon's `ptr`."""
        first, end = ptr[[0, -1]].tolist()
        rows = np.frombuffer(self._in_contexts, np.int32).reshape(-1, 3)
        entry, context, count = rows[
            bisect_left(rows[:, 0], first) : bisect_left(rows[:, 0], end)
        ].T
        shape = end - first, len(_CONTEXTS)
        return _TermCounts(
            ptr - first,
            row_numbers(ptr),
            np.array(self._term[first:end]),
            np.array(self._count[first:end]),
            sparse.csc_array((count.astype(np.float32), (entry - first, context)), shape=shape),
        )

    def _spellings(self, terms: Sequence[str]) -> list[str]:
        """Return for each stem the word that pages use most, or else the shortest."""

        def merit(word: str) -> tuple[int, int]:
            return self._word_counts.get(word, 0), -len(word)

        spelled = [""] * len(terms)
        for reader in self._readers.values():
            for word, term in reader.items():
                if term >= 0 and (not spelled[term] or merit(word) >= merit(spelled[term])):
                    spelled[term] = word
        return spelled


def _weigh(counts: _TermCounts, rarity: Floats, keyword_worth: Floats) -> Bundle:
    """Return some pages' part of the lexicon's arrays, and the counts that a search goes by."""
    ptr, node, term, count, contexts = counts
    size, in_title, meta = len(ptr) - 1, counts.column("title"), counts.column("meta")
    tags = contexts[:, 1 : 1 + len(TAGS)].tocoo()
    tag_arrays = nest("tags", {"entry": tags.row, "tag": tags.col.astype("u1"), "count": tags.data})
    for_signatures = signature_values(tag_arrays | {"term": term, "rarity": rarity}, count)
    weights = {
        "tag_weight": count + tags.tocsr() @ np.array(list(TAGS.values()), np.float32),
        "tf_idf": np.log1p(count) * rarity[term],
        "signature_weight": for_signatures @ _bundled_signature_weights(),
    }
    columns = {
        **{name: _of_highest(weights[name], node, size) for name in WEIGHTS},
        "count": np.minimum(count, np.finfo(np.float16).max),
        "in_title": in_title > 0,
        "only_in_meta": (meta > 0) & (count == 0),
        "anchors": counts.column("anchors"),
    }
    # A keyword counts for more if it is frequent, and thrice in the title.
    telling = np.sqrt(count + meta) * (1 + 2 * np.sign(in_title)) * keyword_worth[term]
    keywords, keyword_weights = best_terms(ptr, term, telling, KEYWORDS)
    return tag_arrays | {
        "length": np.bincount(node, count, size).astype(np.float32),
        "linked_words": np.bincount(node, counts.column("a"), size).astype(np.float32),
        "values": np.stack([columns[name] for name in COLUMNS], axis=1, dtype=np.float16),
        "searchable": np.maximum(count + _TITLE_BONUS_IN_SEARCH * in_title + meta, 0.5),
        "signatures": best_terms(ptr, term, weights["signature_weight"], SIGNATURE_WORDS)[0],
        "keywords": keywords,
        "keyword_weights": keyword_weights / np.maximum(keyword_weights[:, :1], 1e-9),
    }


def _index(ptr: Ints, term: Ints, count: Floats, pages_with: Ints) -> Bundle:
    """Return the arrays of a `SearchIndex`, given ragged rows of each page's terms and counts."""
    shape = len(ptr) - 1, len(pages_with)
    by_page = sparse.csr_array((count, term, ptr.astype(np.int32)), shape=shape)
    length, by_term = by_page.sum(axis=1).astype(np.float64), by_page.tocsc()
    pages = max(int(np.count_nonzero(length)), 1)
    relative_length = length * pages / max(length.sum(), 1)
    damping = _SATURATION * (1 - _LENGTH_MATTERS + _LENGTH_MATTERS * relative_length)
    rarity = np.log(1 + (pages - pages_with + 0.5) / (pages_with + 0.5))
    # Each piece's counts are replaced by their scores.
    ptr, node, score = pointers(pages_with), by_term.indices, by_term.data
    for terms in row_pieces(ptr, _ENTRIES_PER_PIECE):
        at = slice(ptr[terms.start], ptr[terms.stop])
        own = terms.start + row_numbers(ptr[terms.start : terms.stop + 1]).astype(np.int64)
        score[at] = rarity[own] * score[at] * (_SATURATION + 1) / (score[at] + damping[node[at]])
        # Positive floats order as their bits do, so one key sorts by term and then by score.
        order = np.argsort((own << 32) - score[at].view(np.int32), kind="stable")
        node[at], score[at] = node[at][order], score[at][order]
    return {"ptr": ptr, "node": node, "score": score}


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


@cache
def _bundled_signature_weights() -> Floats:
    fitted = json.loads(BUNDLED_SIGNATURE_WEIGHTS.read_text(encoding="utf-8"))
    return np.array([fitted[name] for name in SIGNATURE_VALUES], np.float32)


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
