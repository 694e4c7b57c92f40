"""The word models, which tell from a search which words the visitor is after, and their fitting.

Three are learned from searches whose wanted words are known, and three need no training.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from wsdm_adapt.arrays import Bools, Floats, Ints, row_positions
from wsdm_adapt.goal.feedback import Grade, Rating, WordChoice
from wsdm_adapt.goal.rankers.features import FEATURES, NEWEST_STEPS, followed_links, word_features
from wsdm_adapt.goal.rankers.searches import SessionSteps, Trail, pages_in
from wsdm_adapt.goal.text.lexicon import COLUMNS, Lexicon

# They differ only in the words that they learn to find: those on the goal page, those that
# the visitor picked, or those of the goal page's signature.
LEARNED = ("page", "relevant", "query")

_TREE_DEPTH = 6
_MOST_OF_A_CLASS = 40_000
_EXAMPLES_AT_ONCE = 100
_LEAST_SPREAD = 1e-3

# Returns a search's terms, best first.
WordFinder = Callable[[Trail, Lexicon], Ints]


class _TreeNode(NamedTuple):
    """A node of a decision tree. A leaf leads to itself either way."""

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

    def __init__(self, as_json: Mapping[str, Any]) -> None:
        self.as_json = as_json
        self._linear = np.array([as_json["linear"][name] for name in FEATURES], np.float32)
        nodes: list[_TreeNode] = []
        self._depth = _flatten(as_json["tree"], nodes)
        below, above, feature, limit, share = map(np.array, zip(*nodes, strict=True))
        self._feature, self._limit, self._share = feature, limit, share
        self._next = np.column_stack([below, above]).ravel()

    def __call__(self, trail: Trail, lexicon: Lexicon) -> Ints:
        terms, values = word_features(trail, lexicon)
        return terms[self.order(values)]

    def order(self, values: Floats) -> Ints:
        """Return the rows of `values` in order, from the most wanted word to the least."""
        return np.lexsort((-(values @ self._linear), ~self.is_wanted(values)))

    def is_wanted(self, values: Floats) -> Bools:
        """Return the tree's answer for each word. All go down it together, a level at a time."""
        words, at = np.arange(len(values)), np.zeros(len(values), np.intp)
        for _ in range(self._depth):
            is_above = values[words, self._feature.take(at)] > self._limit.take(at)
            at = self._next.take(2 * at + is_above)
        is_wanted: Bools = self._share.take(at) > 0.5
        return is_wanted


def _flatten(tree: Any, nodes: list[_TreeNode]) -> int:
    """Append the tree's nodes, root first, and return its depth."""
    root = len(nodes)
    nodes.append(_TreeNode(below=root, above=root))
    if not isinstance(tree, list):
        nodes[root] = nodes[root]._replace(share=tree)
        return 0
    feature, limit, below, above = tree
    depth = _flatten(below, nodes)
    nodes[root] = _TreeNode(root + 1, len(nodes), FEATURES.index(feature), limit)
    return 1 + max(depth, _flatten(above, nodes))


def followed_hyperlink_words(trail: Trail, lexicon: Lexicon) -> Ints:
    """Return the terms of the followed links, the most frequent first and then the newest."""
    links = followed_links(trail[-NEWEST_STEPS:], lexicon)
    counts = Counter(term for link in reversed(links) for term in link.terms)
    return np.array([term for term, _ in counts.most_common()], np.int32)


def most_frequent_words(trail: Trail, lexicon: Lexicon) -> Ints:
    """Return the trail's terms, ordered by their count times their share of its pages."""
    terms, count, pages = _totals(trail, lexicon)
    return terms[np.argsort(-count * pages, kind="stable")]


def session_tf_idf(trail: Trail, lexicon: Lexicon) -> Ints:
    """Return the trail's terms, ordered by TF-IDF with the visit as one document."""
    terms, count, _ = _totals(trail, lexicon)
    return terms[np.argsort(-count * lexicon.rarity[terms], kind="stable")]


def _totals(trail: Trail, lexicon: Lexicon) -> tuple[Ints, Floats, Ints]:
    """Return the trail's terms, how often each occurs, and on how many of its pages."""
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


class SearchExample(NamedTuple):
    """One search's words, of which some are wanted and some are not."""

    values: Floats
    wanted: Bools


def word_examples(
    name: str, visits: Iterable[SessionSteps], lexicon: Lexicon
) -> Iterator[SearchExample]:
    """Yield the examples for the model of this name."""
    for visit in visits:
        for trail, wanted_terms in _labels(name, visit, lexicon):
            terms, values = word_features(trail, lexicon)
            wanted = np.isin(terms, wanted_terms)
            if wanted.any() and not wanted.all():
                yield SearchExample(values, wanted)


def _labels(
    name: str, visit: SessionSteps, lexicon: Lexicon
) -> Iterator[tuple[Trail, Ints | list[int]]]:
    for trail, goal in visit.searches():
        if name == "page":
            yield trail, lexicon.terms_on(goal)
        elif name == "query":
            yield trail, lexicon.signatures[goal]
    for trail, item in visit.feedback_with_trails():
        if name == "relevant" and isinstance(item, WordChoice):
            yield trail, lexicon.find(item.picked)
        elif name == "query" and isinstance(item, Rating) and item.grade == Grade.FULLY_ANSWERED:
            # The words were chosen before the visitor saw the page that they led to.
            before = trail[: trail.index(item.page)] if item.page in trail else trail
            yield before, lexicon.find(item.query)


def fit_word_model(examples: Iterable[SearchExample]) -> WordModel:
    """Return a decision tree and a linear score, fitted to balanced examples."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.tree import DecisionTreeClassifier

    values, wanted = _balanced(examples)
    tree = DecisionTreeClassifier(
        max_depth=_TREE_DEPTH, min_samples_leaf=max(5, len(wanted) // 200), random_state=0
    ).fit(values, wanted)
    spread = values.std(axis=0) + _LEAST_SPREAD
    scaled = (values - values.mean(axis=0)) / spread
    # Light samples make the penalty stronger under every scikit-learn, which renames its `C`.
    worth = np.full(len(wanted), 0.1)
    linear = LogisticRegression(max_iter=1000).fit(scaled, wanted, worth).coef_[0] / spread
    weights = dict(zip(FEATURES, map(_rounded, linear), strict=True))
    return WordModel({"tree": _tree_as_json(tree.tree_, 0), "linear": weights})


def balanced_accuracy(model: WordModel, examples: Sequence[SearchExample]) -> float:
    """Return how often the tree is right when half of the words are wanted."""
    values, wanted = _balanced(examples)
    return float((model.is_wanted(values) == wanted).mean())


def average_precision(model: WordModel, examples: Sequence[SearchExample]) -> float:
    """Return the mean over searches, which is 1 if all wanted words come before all others."""
    total = 0.0
    for values, wanted in examples:
        ranks = 1 + np.flatnonzero(wanted[model.order(values)])
        total += float(np.mean(np.arange(1, len(ranks) + 1) / ranks))
    return total / len(examples)


def _balanced(examples: Iterable[SearchExample]) -> SearchExample:
    """Return as many wanted words as unwanted ones, by down-sampling.

    Each word draws a number and the lowest stay, so that all examples are never held at once.
    """
    random, rest = np.random.default_rng(0), iter(examples)
    values, wanted = next(rest)
    draws = random.random(len(wanted))

    def lowest(count: int) -> Ints:
        order = np.argsort(draws)
        return np.concatenate([order[wanted[order]][:count], order[~wanted[order]][:count]])

    while more := list(islice(rest, _EXAMPLES_AT_ONCE)):
        values, wanted = map(np.concatenate, zip((values, wanted), *more, strict=True))
        draws = np.concatenate([draws, random.random(len(wanted) - len(draws))])
        kept = lowest(_MOST_OF_A_CLASS)
        values, wanted, draws = values[kept], wanted[kept], draws[kept]
    kept = lowest(int(np.bincount(wanted, minlength=2).min()))
    return SearchExample(values[kept], wanted[kept])


def _tree_as_json(tree: Any, node: int) -> Any:
    if tree.children_left[node] < 0:
        return round(float(tree.value[node, 0, 1]), 2)
    below, above = (
        _tree_as_json(tree, side[node]) for side in (tree.children_left, tree.children_right)
    )
    if isinstance(below, float) and isinstance(above, float) and (below > 0.5) == (above > 0.5):
        return round(float(tree.value[node, 0, 1]), 2)  # the split would change no answer
    return [FEATURES[tree.feature[node]], _rounded(tree.threshold[node]), below, above]


def _rounded(value: float) -> float:
    return float(f"{value:.4g}")
