"""The signals by which two pages are judged to be related, from their content alone.

Most are likenesses, each a product of two sparse matrices or of two LSA vectors. They are taken for
a slice of pages at a time, and kept only for their candidates, so that no pages-by-pages matrix
ever exists.
"""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple, TypeVar

import numpy as np
from scipy import sparse

from wsdm_adapt.arrays import Bools, Floats, Ints, row_numbers
from wsdm_adapt.model import Model
from wsdm_adapt.recommend.matrices import (
    Relation,
    normalize_rows,
    relation,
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
# best pages, about this many of either in all.
_POSTINGS = 250_000
_MIN_ROW_LENGTH = 50
_KEYWORDS = 10
_NAME_LENGTH = 48
_ENDING = re.compile(rb"(/index)?\.[a-z]{3,5}$|/$")
_NEAREST = 10
# The first LSA dimensions hold the broad topics.
_BROAD_TOPICS = 24
# Words such as "Next" lead to more pages than this, and to more than this share of the site.
_NAVIGATION_TARGETS = 8
_NAVIGATION_SHARE = 0.02
# How many candidates each likeness or relation may name for a page.
_CANDIDATES = {
    "text": 30,
    "uses_title": 10,
    "uses_keywords": 10,
    "name": 8,
    "links_between": 10,
    "link_place": 25,
    "backlink": 8,
    "below": 15,
    "nearby": 4,
}
# Pages whose TF-IDF cosine is below this have only stray words in common.
MIN_COSINE = 0.04

_Values = TypeVar("_Values", Floats, Bools)


class PairSignals(NamedTuple):
    """Some pages' candidates, sorted by page, and each signal's value for each pair."""

    source: Ints
    target: Ints
    # Whether the two have a link or a subject in common.
    is_tied: Bools
    signals: dict[str, Floats]


def pair_signals(
    model: Model, corpus: Corpus, relations: Mapping[str, Relation], is_index: Bools
) -> Iterator[PairSignals]:
    """Yield the signals of all pages that have text. `relations` are those of `Structure`.

    An index is a candidate only for the pages that lead to it.
    """
    written = np.flatnonzero(np.diff(corpus.term_ptr))
    if not len(written):
        return
    links, own_words = _chosen_links(corpus, relations["link"])
    nearest = top_k(relations["words"], _NEAREST)
    factors = _factors(model, corpus, links, nearest)
    given = {name: relations[name] for name in ("link_place", "backlink", "below", "nearby")}
    given |= {"to": links, "from": transposed(links), "own_words": own_words}
    facts = _facts(corpus, links, nearest)
    parent = np.full(corpus.size, -1)
    parent[relations["below"].indices] = row_numbers(relations["below"].indptr)
    subjects = _subjects(corpus, links, factors["text"][1])
    for start in range(0, len(written), _PAGES_PER_SLICE):
        pages = written[start : start + _PAGES_PER_SLICE]
        rows = {name: left[pages] @ right for name, (left, right) in factors.items()}
        rows |= {name: each[pages] for name, each in given.items()}
        row, target = _candidates(rows, pages, is_index)
        if not len(row):
            continue
        source = pages[row]
        values = dict(zip(rows, values_at(rows.values(), row, target), strict=True))
        likenesses = {name: values[name] for name in factors}
        for name, (ours, theirs) in subjects.items():
            likenesses[name] = np.vecdot(ours[source], theirs[target])
        signals = {name: _against_best(each, row) for name, each in likenesses.items()}
        signals |= {f"candidate_{name}": each[target] for name, each in facts.items()}
        for name in "length", "crowding":
            signals[f"{name}_gap"] = np.abs(facts[name][target] - facts[name][source])
        # Where an author has already tied two pages, other things decide than where nobody has.
        either_way = np.maximum(values["to"], values["from"])
        signals |= {f"{name}_if_linked": each * either_way for name, each in signals.items()}
        signals |= {
            "link": values["to"],
            "link_in_own_words": values["own_words"],
            "backlink": values["from"],
            # These two count against a pair, whose ties would otherwise be counted twice.
            "mutual_link": values["to"] * values["from"],
            "link_and_text": values["to"] * signals["text"] ** 2,
            "candidate_is_above": parent[source] == target,
        }
        is_linked = values["link_place"] + values["backlink"] + values["below"] > 0
        yield PairSignals(source, target, is_linked | (values["text"] >= MIN_COSINE), signals)


def _candidates(rows: Mapping[str, Relation], pages: Ints, is_index: Bools) -> tuple[Ints, Ints]:
    """Return the row and the column of each pair that is worth scoring."""
    named = [top_k(rows[name], count + 1) for name, count in _CANDIDATES.items()]
    union = sum(named[1:], named[0]).sorted_indices()
    row, target = row_numbers(union.indptr), union.indices
    leads_there = next(values_at([rows["link_place"] + rows["below"]], row, target)) > 0
    kept = (pages[row] != target) & (leads_there | ~is_index[target])
    return row[kept], target[kept]


def _chosen_links(corpus: Corpus, links: Relation) -> tuple[Relation, Relation]:
    """Return the links that are not a template's, as "Next" and "Up" are.

    The second relation says how far each is in its author's own words, and not those that other
    pages use for the same target.
    """
    size, source, target = corpus.size, corpus.link_source, corpus.link_target
    numbers = {"": 0}
    wording = np.array([numbers.setdefault(t, len(numbers)) for t in corpus.link_text], np.int64)
    keys = wording * size + target
    usages, usage, uses = np.unique(keys, return_inverse=True, return_counts=True)
    targets = np.bincount(usages // size)[wording]
    is_navigation = (wording > 0) & (targets > max(_NAVIGATION_TARGETS, _NAVIGATION_SHARE * size))
    chosen = links - links * relation(size, source[is_navigation], target[is_navigation])
    return chosen, chosen * relation(size, source, target, uses[usage] ** -0.5)


def _factors(
    model: Model, corpus: Corpus, links: Relation, nearest: Relation
) -> dict[str, tuple[Relation, Relation]]:
    """Return, for each likeness, the two matrices whose product it is."""
    length = max(_POSTINGS // corpus.size, _MIN_ROW_LENGTH)

    def postings(rows: Relation) -> Relation:
        return top_k(transposed(rows), length)

    def with_itself(rows: Relation) -> tuple[Relation, Relation]:
        rows = top_k(rows, length)
        return rows, postings(rows)

    text, in_text = with_itself(_main_terms(corpus, length))
    opening, in_opening = with_itself(corpus.tf_idf("opening"))
    # A title's words count as far as the page is about them.
    topic = _unit_length(corpus.tf_idf("title") * text)
    name = _name_grams(model)
    either_way = links.maximum(links.T)
    step = top_k(normalize_rows(either_way, 1), length)
    return {
        "text": (text, in_text),
        "headings": with_itself(corpus.tf_idf("headings")),
        # How much the page uses the words that say what the candidate is about, and the reverse.
        "uses_title": (text, postings(topic)),
        "uses_keywords": (text, postings(top_k(text, _KEYWORDS))),
        "uses_opening": (text, in_opening),
        "opening_used": (opening, in_text),
        # Cubing leaves only the rare parts of a name, as "index" in "create-index".
        "name": with_itself(_unit_length(name.power(3))),
        "name_within": (name.sign(), postings(normalize_rows(name.power(2)))),
        "same_links": with_itself(tf_idf(either_way)),
        # The pages that are linked with both, each counting for less the more links it has.
        "links_between": (transposed(step).sign(), step),
        "linked_with_similar": (normalize_rows(nearest.power(3)), step.sqrt()),
    }


def _subjects(
    corpus: Corpus, links: Relation, pages_of_term: Relation
) -> dict[str, tuple[Floats, Floats]]:
    """Return, for each likeness of LSA vectors, those of pages and those of candidates."""
    text = corpus.vectors

    def vectors_of(field: str) -> Floats:
        """Place each of a field's terms among the pages that use it, and the field among those."""
        rows = corpus.tf_idf(field)
        terms = np.unique(rows.indices)
        return unit_rows(rows[:, terms] @ unit_rows(pages_of_term[terms] @ text))

    broad, opening = unit_rows(text[:, :_BROAD_TOPICS]), vectors_of("opening")
    linked = normalize_rows(links.maximum(links.T)).sqrt().T @ text
    return {
        "subject": (text, text),
        "broad_subject": (broad, broad),
        "subject_of_openings": (opening, opening),
        "subject_of_title": (text, vectors_of("title")),
        "subject_of_links": (text, unit_rows(linked)),
    }


def _main_terms(corpus: Corpus, count: int) -> Relation:
    """Return each page's heaviest terms, of those that another page has too.

    The logarithm of a term's count is squared, so that repeating it counts for more than usual.
    """
    weights = corpus.tf_idf()
    pages_with_term = np.zeros(weights.shape[1], np.int32)
    np.add.at(pages_with_term, weights.indices, np.int32(1))
    pages = np.count_nonzero(np.diff(weights.indptr))
    rarity = np.log((pages + 1) / np.maximum(pages_with_term, 1), dtype=np.float32)
    slices = []
    for start in range(0, corpus.size, _PAGES_PER_SLICE):
        rows = weights[start : start + _PAGES_PER_SLICE]
        rows = _unit_length(with_values(rows, rows.data**2 / rarity[rows.indices]))
        rows.data[pages_with_term[rows.indices] == 1] = 0
        rows.eliminate_zeros()
        slices.append(top_k(rows, count))
    return sparse.vstack(slices, format="csr")


def _unit_length(rows: Relation) -> Relation:
    """Return the rows scaled to length 1. No value may be negative."""
    squares = rows.power(2)
    squares.eliminate_zeros()
    return normalize_rows(squares).sqrt()


def _name_grams(model: Model) -> Relation:
    """Return TF-IDF rows of the runs of three bytes in the last part of each page's path."""
    names = [b""] * model.sitemap_size
    for page in model.pages:
        if page.node >= 0:
            name = _ENDING.sub(b"", page.path.lower()).rpartition(b"/")[2]
            names[page.node] = b"/%b/" % name[: _NAME_LENGTH - 2]
    letters = np.array(names, f"S{_NAME_LENGTH}").view(np.uint8).reshape(-1, _NAME_LENGTH)
    row, start = np.nonzero(letters[:, 2:])
    runs = letters[row[:, None], start[:, None] + range(3)] @ [1, 1 << 8, 1 << 16]
    grams, column = np.unique(runs, return_inverse=True)
    pairs = row.astype(np.int32), column.astype(np.int32)
    return tf_idf(Relation((np.ones(len(row)), pairs), shape=(len(names), len(grams) + 1)))


def _facts(corpus: Corpus, links: Relation, nearest: Relation) -> dict[str, Floats]:
    """Return what is known of each page alone, on scales of about 0 to 1."""
    return {
        "links_in": np.log1p(links.sum(axis=0)) / 5,
        "length": np.log1p(corpus.word_counts) / 8,
        "is_short": np.exp(-corpus.word_counts / 100),
        # A page that is much like many others is not especially like any of them.
        "crowding": np.sqrt(nearest.sum(axis=1) / _NEAREST),
        "subject_crowding": np.vecdot(nearest.sign() @ corpus.vectors, corpus.vectors) / _NEAREST,
    }


def _against_best(values: Floats, source: Ints) -> Floats:
    """Return the root of each likeness, as a share of the best that its page has.

    That means the same on any site, whatever its language and its pages' length.
    """
    roots = np.sqrt(np.maximum(values, 0))
    shares: Floats = roots / (by_page(np.maximum, roots, source) + 0.05)
    return shares


def by_page(operation: np.ufunc, values: _Values, source: Ints) -> _Values:
    """Return, for each pair, `operation` over the values of all pairs with the same source."""
    firsts = np.flatnonzero(np.diff(source, prepend=-1))
    return operation.reduceat(values, firsts).repeat(np.diff(firsts, append=len(source)))
