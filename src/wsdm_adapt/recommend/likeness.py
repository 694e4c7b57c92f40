"""The signals by which two pages are judged to be related, from their content alone.

Each likeness is a product of two sparse matrices. It is taken for a slice of pages at a time, and
kept only for their candidates, so that no pages-by-pages matrix ever exists.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from wsdm_adapt.arrays import Floats, Ints, pointers, row_numbers
from wsdm_adapt.model import Model
from wsdm_adapt.recommend.matrices import (
    Relation,
    descending_order,
    normalize_rows,
    top_k,
    transposed,
    unit_rows,
    values_at,
    with_values,
)
from wsdm_adapt.text import Corpus
from wsdm_adapt.text.vectors import tf_idf

_PAGES_PER_SLICE = 256
# A small site compares whole pages. A large one compares each page's best terms and each term's
# best pages, so many of them that their number times the pairs of pages stays within this.
_WORK = 500_000_000
_MIN_TERMS_PER_PAGE = 60
_MIN_PAGES_PER_TERM = 120
_GRAM_LENGTH = 4
_URL_TAIL = 48
_NEAREST = 10
_KEYWORDS = 20
# How many candidates each likeness may name for a page.
_CANDIDATES = {
    "text": 30,
    "title": 8,
    "rare_title": 5,
    "keywords": 8,
    "url": 8,
    "opening": 5,
    "mentions": 10,
    "mentioned": 8,
    "cited_together": 8,
    "link_place": 25,
    "backlink": 8,
    "below": 15,
    "nearby": 4,
}


class PairSignals(NamedTuple):
    """Some pages' candidates, sorted by page, and each signal's value for each pair."""

    source: Ints
    target: Ints
    signals: dict[str, Floats]


def pair_signals(
    model: Model, corpus: Corpus, relations: Mapping[str, Relation]
) -> Iterator[PairSignals]:
    """Yield the signals of all pages that have text. `relations` are those of `Structure`."""
    written = np.flatnonzero(np.diff(corpus.term_ptr))
    if not len(written):
        return
    factors = _factors(model, corpus, relations)
    facts = _facts(corpus, relations)
    folder, url_place = _url_order(model)
    parent = np.full(corpus.size, -1)
    parent[relations["below"].indices] = row_numbers(relations["below"].indptr)
    is_list = corpus.attributes.having("kind", "list") | corpus.is_linked_everywhere
    link_vectors = unit_rows(normalize_rows(relations["link"]) @ corpus.vectors)
    ranks_back = transposed(_inverse_root_ranks(relations["words"]))
    best_words = relations["words"].max(axis=1).toarray().ravel()
    for start in range(0, len(written), _PAGES_PER_SLICE):
        pages = written[start : start + _PAGES_PER_SLICE]
        products = {name: left[pages] @ right for name, (left, right) in factors.items()}
        given = {
            name: relations[name][pages] for name in ("link_place", "backlink", "below", "nearby")
        }
        named = [top_k((products | given)[name], count + 1) for name, count in _CANDIDATES.items()]
        row, target = sum(named[1:], named[0]).tocoo().coords
        row, target = row[pages[row] != target], target[pages[row] != target]
        if not len(row):
            continue
        source = pages[row]
        likenesses = dict(zip(products, values_at(products.values(), row, target), strict=True))
        likenesses["subject"] = _dot(corpus.vectors, source, corpus.vectors, target)
        likenesses["subject_of_links"] = _dot(link_vectors, source, corpus.vectors, target)
        crowding = facts["crowding"][source] * facts["crowding"][target]
        likenesses["text_beyond_usual"] = likenesses["text"] / (crowding + 0.01)
        signals = dict(zip(given, values_at(given.values(), row, target), strict=True))
        for name, values in likenesses.items():
            signals |= scaled_three_ways(name, np.maximum(values, 0), row)
        signals["candidate_is_above"] = parent[source] == target
        signals["candidate_is_list"] = is_list[target] & (signals["below"] == 0)
        signals["link"] = np.sign(signals["link_place"])
        signals["mutual_link"] = signals["link"] * signals["backlink"]
        signals["share_of_its_best"] = np.minimum(
            likenesses["text"] / (best_words[target] + 0.02), 2
        )
        signals["rank_among_its_best"] = next(values_at([ranks_back[pages]], row, target))
        signals["same_folder"] = folder[source] == folder[target]
        signals["url_nearness"] = 1 / np.sqrt(np.abs(url_place[source] - url_place[target]) + 1)
        for name, values in facts.items():
            signals[f"candidate_{name}"] = values[target]
            signals[f"{name}_gap"] = np.abs(values[target] - values[source])
        yield PairSignals(source, target, signals)


def _factors(
    model: Model, corpus: Corpus, relations: Mapping[str, Relation]
) -> dict[str, tuple[Relation, Relation]]:
    """Return, for each likeness, the two matrices whose product it is."""

    def postings(rows: Relation) -> Relation:
        return top_k(transposed(rows), max(_WORK // corpus.size**2, _MIN_PAGES_PER_TERM))

    text = top_k(corpus.tf_idf(), max(_WORK // corpus.size**2, _MIN_TERMS_PER_PAGE))
    keywords = top_k(text, _KEYWORDS)
    links = relations["link"]
    nearest = top_k(relations["words"], _NEAREST)
    rows = {
        "text": text,
        "title": corpus.tf_idf("title"),
        "opening": top_k(corpus.tf_idf("opening"), _MIN_TERMS_PER_PAGE),
        "headings": top_k(corpus.tf_idf("headings"), _MIN_TERMS_PER_PAGE),
        "anchors": top_k(corpus.tf_idf("anchors"), _MIN_TERMS_PER_PAGE),
        "url": (url := _url_grams(model)),
        "rare_url": _sharpened(url),
        "rare_title": _sharpened(corpus.tf_idf("title")),
        "keywords": _sharpened(keywords),
        "title_topic": _sharpened((corpus.tf_idf("title") * text).sqrt()),
        "cited_together": top_k(tf_idf(transposed(links)), 60),
        "citing_together": top_k(tf_idf(links), 60),
        "neighbours": tf_idf(with_values(nearest, np.ones(nearest.nnz))),
    }
    factors = {name: (each, postings(each)) for name, each in rows.items()}
    return factors | {
        "mentions": (text, factors["title"][1]),
        "mentioned": (rows["title"], factors["text"][1]),
        "rare_mentions": (text, factors["rare_title"][1]),
        "rare_mentioned": (rows["rare_title"], factors["text"][1]),
        "opening_mentions": (rows["opening"], factors["rare_title"][1]),
        "opening_mentioned": (rows["rare_title"], factors["opening"][1]),
        "has_its_keywords": (text.sign(), postings(keywords)),
        "keywords_in_it": (keywords, factors["text"][1].sign()),
        "uses_anchors": (text, factors["anchors"][1]),
        "anchors_used": (rows["anchors"], factors["text"][1]),
        "near_its_links": (nearest, top_k(normalize_rows(links, 3), 60)),
    }


def _inverse_root_ranks(rows: Relation) -> Relation:
    """Return 1 over the root of each value's rank in its row."""
    ranks = np.empty(rows.nnz)
    ranks[descending_order(rows)] = 1 + np.arange(rows.nnz) - rows.indptr[row_numbers(rows.indptr)]
    return with_values(rows, ranks**-0.5)


def _sharpened(rows: Relation) -> Relation:
    """Return rows of length 1 in which the heaviest terms count for far more."""
    return normalize_rows(rows.power(8)).sqrt()


def _url_grams(model: Model) -> Relation:
    """Return TF-IDF rows of the runs of a few bytes at the end of each page's URL."""
    tails = [b""] * model.sitemap_size
    for page in model.pages:
        if page.node >= 0:
            tails[page.node] = page.url.lower().encode()[-_URL_TAIL:]
    letters = np.array(tails, f"S{_URL_TAIL}").view(np.uint8).reshape(len(tails), _URL_TAIL)
    windows = np.lib.stride_tricks.sliding_window_view(letters, _GRAM_LENGTH, axis=1)
    is_whole = windows[:, :, -1] > 0
    grams, column = np.unique(windows[is_whole].view(np.uint32).ravel(), return_inverse=True)
    arrays = (
        np.ones(len(column), np.float32),
        column.astype(np.int32),
        pointers(is_whole.sum(axis=1)).astype(np.int32),
    )
    counts = Relation(arrays, shape=(len(tails), len(grams) + 1))
    counts.sum_duplicates()
    return tf_idf(counts)


def _url_order(model: Model) -> tuple[Ints, Ints]:
    """Return, by node, a number for its page's folder, and its place among the sorted URLs."""
    folder, place = np.zeros((2, model.sitemap_size), np.int32)
    numbers: dict[bytes, int] = {}
    pages = sorted((page for page in model.pages if page.node >= 0), key=lambda page: page.url)
    for position, page in enumerate(pages):
        path = page.path.rstrip(b"/").rpartition(b"/")[0]
        folder[page.node], place[page.node] = numbers.setdefault(path, len(numbers)), position
    return folder, place


def _facts(corpus: Corpus, relations: Mapping[str, Relation]) -> dict[str, Floats]:
    """Return what is known of each page alone, on scales of about 0 to 1."""
    links_in, links_out = relations["link"].sum(axis=0), relations["link"].sum(axis=1)
    nearest = top_k(relations["words"], _NEAREST)
    return {
        "links_in": np.log1p(links_in) / 5,
        "links_out": np.log1p(links_out) / 5,
        "length": np.log1p(corpus.word_counts) / 8,
        "link_density": np.sqrt(np.minimum(links_out / (corpus.word_counts + 10), 1)),
        # A page that is much like many others is not especially like any of them.
        "crowding": np.sqrt(nearest.sum(axis=1) / _NEAREST),
    }


def _dot(left: Floats, source: Ints, right: Floats, target: Ints) -> Floats:
    products: Floats = np.einsum("ij,ij->i", left[source], right[target])
    return products


def scaled_three_ways(name: str, values: Floats, row: Ints) -> dict[str, Floats]:
    """Return a likeness as its root, as a share of the page's best, and by its rank there.

    The last two mean the same on any site, whatever its language and its pages' length.
    """
    firsts = np.flatnonzero(np.diff(row, prepend=-1))
    lengths = np.diff(firsts, append=len(row))
    best = np.maximum.reduceat(values, firsts).repeat(lengths)
    keys = (row.astype(np.int64) << 32) - values.astype(np.float32).view(np.int32)
    # Equal values share the worst of their ranks.
    rank = np.sort(keys).searchsorted(keys, side="right") - firsts.repeat(lengths)
    return {
        name: np.sqrt(values),
        f"{name}_share": values / (best + 0.01),
        f"{name}_rank": (values > 0) / np.sqrt(rank),
    }
