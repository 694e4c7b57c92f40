"""Ways to tell from a search which words the visitor is after: three learned, three untrained."""

from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from wsdm_adapt.arrays import Bools, Floats, Ints, row_positions
from wsdm_adapt.goal.rankers.browsing import followed_links
from wsdm_adapt.goal.rankers.features import FEATURES, NEWEST_STEPS, word_features
from wsdm_adapt.goal.rankers.searches import Trail, pages_in
from wsdm_adapt.goal.text.lexicon import COLUMNS, Lexicon

# They differ only in the words that they learn to find: those on the goal page, those that
# the visitor picked, or those of the goal page's signature.
LEARNED = ("page", "relevant", "query")

# Gives a search's terms, best first.
WordFinder = Callable[[Trail, Lexicon], Ints]


class _Node(NamedTuple):
    """Of a tree. A leaf leads to itself either way."""

    below: int
    above: int
    feature: int = 0
    limit: float = 0.0
    share: float = 0.0


class WordModel:
    """A tree says whether a word is wanted, and a linear score orders those on each side.

    As text, a tree is the share of wanted words in a leaf, or [feature, limit, the tree for
    values up to that limit, the tree for those above].
    """

    def __init__(self, written: Mapping[str, Any]) -> None:
        self.written = written
        self._linear = np.array([written["linear"][name] for name in FEATURES], np.float32)
        nodes: list[_Node] = []
        self._depth = _flatten(written["tree"], nodes)
        below, above, feature, limit, share = map(np.array, zip(*nodes, strict=True))
        self._feature, self._limit, self._share = feature, limit, share
        self._next = np.column_stack([below, above]).ravel()

    def __call__(self, trail: Trail, lexicon: Lexicon) -> Ints:
        terms, values = word_features(trail, lexicon)
        return terms[self.order(values)]

    def order(self, values: Floats) -> Ints:
        return np.lexsort((-(values @ self._linear), ~self.is_wanted(values)))

    def is_wanted(self, values: Floats) -> Bools:
        """All words go down the tree together, a level at a time."""
        words, at = np.arange(len(values)), np.zeros(len(values), np.intp)
        for _ in range(self._depth):
            is_above = values[words, self._feature.take(at)] > self._limit.take(at)
            at = self._next.take(2 * at + is_above)
        is_wanted: Bools = self._share.take(at) > 0.5
        return is_wanted


def _flatten(tree: Any, nodes: list[_Node]) -> int:
    """Appends the tree's nodes, its root first. Returns its depth."""
    root = len(nodes)
    nodes.append(_Node(below=root, above=root))
    if not isinstance(tree, list):
        nodes[root] = nodes[root]._replace(share=tree)
        return 0
    feature, limit, below, above = tree
    depth = _flatten(below, nodes)
    nodes[root] = _Node(root + 1, len(nodes), FEATURES.index(feature), limit)
    return 1 + max(depth, _flatten(above, nodes))


def followed_hyperlink_words(trail: Trail, lexicon: Lexicon) -> Ints:
    """The most frequent in the anchors that were followed. Of equals, the newest comes first."""
    links = followed_links(trail[-NEWEST_STEPS:], lexicon)
    counts = Counter(term for link in reversed(links) for term in link.terms)
    return np.array([term for term, _ in counts.most_common()], np.int32)


def most_frequent_words(trail: Trail, lexicon: Lexicon) -> Ints:
    """By count times the share of pages."""
    terms, count, pages = _totals(trail, lexicon)
    return terms[np.argsort(-count * pages, kind="stable")]


def session_tf_idf(trail: Trail, lexicon: Lexicon) -> Ints:
    """By TF-IDF, with the visit as one document."""
    terms, count, _ = _totals(trail, lexicon)
    return terms[np.argsort(-count * lexicon.rarity[terms], kind="stable")]


def _totals(trail: Trail, lexicon: Lexicon) -> tuple[Ints, Floats, Ints]:
    """The trail's terms, how often each occurs, and on how many of its pages."""
    pages = np.unique(np.array(pages_in(trail[-NEWEST_STEPS:]), np.intp))
    entries = row_positions(lexicon.ptr, pages)
    terms, place, on = np.unique(lexicon.term[entries], return_inverse=True, return_counts=True)
    count = np.bincount(place, lexicon.values[entries, COLUMNS.index("count")])
    return terms, count.astype(np.float32), on


UNTRAINED: dict[str, WordFinder] = {
    "fhw": followed_hyperlink_words,
    "mfw": most_frequent_words,
    "stfidf": session_tf_idf,
}
