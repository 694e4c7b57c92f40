"""Fitting a word model to searches whose wanted words are known."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from wsdm_adapt.arrays import Bools, Floats, Ints
from wsdm_adapt.goal.feedback import Grade, Rating, WordChoice
from wsdm_adapt.goal.rankers.features import FEATURES, word_features
from wsdm_adapt.goal.rankers.searches import Trail, Visit
from wsdm_adapt.goal.rankers.word_models import WordModel
from wsdm_adapt.goal.text.lexicon import Lexicon

_TREE_DEPTH = 6
_MOST_OF_A_CLASS = 40_000
_LEAST_SPREAD = 1e-3


class SearchExample(NamedTuple):
    """One search's words, of which some are wanted and some are not."""

    values: Floats
    wanted: Bools


def lessons(name: str, visits: Iterable[Visit], lexicon: Lexicon) -> Iterator[SearchExample]:
    for visit in visits:
        for trail, wanted_terms in _labels(name, visit, lexicon):
            terms, values = word_features(trail, lexicon)
            wanted = np.isin(terms, wanted_terms)
            if wanted.any() and not wanted.all():
                yield SearchExample(values, wanted)


def _labels(name: str, visit: Visit, lexicon: Lexicon) -> Iterator[tuple[Trail, Ints | list[int]]]:
    for trail, goal in visit.searches():
        if name == "page":
            yield trail, lexicon.terms_on(goal)
        elif name == "query":
            yield trail, lexicon.signatures[goal]
    for trail, remark in visit.remarks_with_trails():
        if name == "relevant" and isinstance(remark, WordChoice):
            yield trail, lexicon.find(remark.picked)
        elif (
            name == "query" and isinstance(remark, Rating) and remark.grade == Grade.FULLY_ANSWERED
        ):
            # The words were chosen before the visitor saw the page that they led to.
            before = trail[: trail.index(remark.page)] if remark.page in trail else trail
            yield before, lexicon.find(remark.query)


def fit_word_model(taught: Sequence[SearchExample]) -> WordModel:
    from sklearn.linear_model import LogisticRegression
    from sklearn.tree import DecisionTreeClassifier

    values, wanted = _balanced(taught)
    tree = DecisionTreeClassifier(
        max_depth=_TREE_DEPTH, min_samples_leaf=max(5, len(wanted) // 200), random_state=0
    ).fit(values, wanted)
    spread = values.std(axis=0) + _LEAST_SPREAD
    scaled = (values - values.mean(axis=0)) / spread
    linear = LogisticRegression(C=0.1, max_iter=1000).fit(scaled, wanted).coef_[0] / spread
    weights = dict(zip(FEATURES, map(_rounded, linear), strict=True))
    return WordModel({"tree": _written(tree.tree_, 0), "linear": weights})


def balanced_accuracy(model: WordModel, taught: Sequence[SearchExample]) -> float:
    """How often the tree is right when half of the words are wanted."""
    values, wanted = _balanced(taught)
    return float((model.is_wanted(values) == wanted).mean())


def average_precision(model: WordModel, taught: Sequence[SearchExample]) -> float:
    """1 if each search's wanted words come before all of its others."""
    total = 0.0
    for values, wanted in taught:
        ranks = 1 + np.flatnonzero(wanted[model.order(values)])
        total += float(np.mean(np.arange(1, len(ranks) + 1) / ranks))
    return total / len(taught)


def _balanced(taught: Sequence[SearchExample]) -> SearchExample:
    """As many wanted words as unwanted ones, by down-sampling."""
    values, wanted = map(np.concatenate, zip(*taught, strict=True))
    classes = np.flatnonzero(wanted), np.flatnonzero(~wanted)
    count = min(*map(len, classes), _MOST_OF_A_CLASS)
    random = np.random.default_rng(0)
    kept = np.concatenate([random.choice(each, count, replace=False) for each in classes])
    return SearchExample(values[kept], wanted[kept])


def _written(tree: Any, node: int) -> Any:
    if tree.children_left[node] < 0:
        return round(float(tree.value[node, 0, 1]), 2)
    below, above = (
        _written(tree, side[node]) for side in (tree.children_left, tree.children_right)
    )
    if isinstance(below, float) and isinstance(above, float) and (below > 0.5) == (above > 0.5):
        return round(float(tree.value[node, 0, 1]), 2)  # the question would change no answer
    return [FEATURES[tree.feature[node]], _rounded(tree.threshold[node]), below, above]


def _rounded(value: float) -> float:
    return float(f"{value:.4g}")
