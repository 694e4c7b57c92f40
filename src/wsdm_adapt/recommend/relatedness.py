"""How likely a page's author would be to send its readers on to another page.

This is what a block goes by until a page has visitors. Two linear models score each page's
candidates, and a softmax makes shares of the scores. The first has the signals of `likeness`. The
second also has the first's answers for the whole site, since related pages come in groups and
point back at each other. Both were fitted to the "See also" links of manuals.
"""

import json
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path

import numpy as np

from wsdm_adapt.arrays import Bools, Floats, Ints
from wsdm_adapt.recommend.likeness import PairSignals, scaled_three_ways
from wsdm_adapt.recommend.matrices import (
    Relation,
    normalize_rows,
    relation,
    top_k,
    top_k_product,
    transposed,
)

BUNDLED_WEIGHTS = Path(__file__).with_name("relatedness.json")
_WALK_WIDTH = 40
_WALK_RESULTS = 100
# Pages whose TF-IDF cosine is below this have only stray words in common.
MIN_COSINE = 0.04

# By "first" and "second", and then by signal. A signal that is not named has no weight.
Weights = Mapping[str, Mapping[str, float]]


@cache
def bundled_weights() -> Weights:
    weights: Weights = json.loads(BUNDLED_WEIGHTS.read_text(encoding="utf-8"))
    return weights


def related_pages(slices: Iterable[PairSignals], is_index: Bools) -> Relation:
    """Return each candidate's share of its page's recommendations.

    A pair with neither a link nor a subject in common is left out, and its share goes to nobody.
    Only a page's best candidate stays regardless, so that the page has a block.
    """
    weights, size = bundled_weights(), len(is_index)
    columns = [
        (
            source,
            target,
            weighted_sum(signals, weights["first"]),
            weighted_sum(signals, weights["second"]),
            _is_tied(signals),
        )
        for source, target, signals in (without_indexes(each, is_index) for each in slices)
    ]
    if not sum(len(each[0]) for each in columns):
        return Relation((size, size), dtype=np.float32)
    source, target, first, second, is_tied = map(np.concatenate, zip(*columns, strict=True))
    second += weighted_sum(group_signals(size, source, target, first), weights["second"])
    shares = softmax_by_page(source, second)
    best = np.zeros(size, np.float32)
    np.maximum.at(best, source, shares)
    return relation(size, source, target, shares * (is_tied | (shares == best[source])))


def without_indexes(pairs: PairSignals, is_index: Bools) -> PairSignals:
    """Return the pairs that do not end at an index, or that reach it by a link."""
    source, target, signals = pairs
    kept = ~is_index[target] | (signals["link"] + signals["below"] > 0)
    return PairSignals(source[kept], target[kept], {k: each[kept] for k, each in signals.items()})


def _is_tied(signals: Mapping[str, Floats]) -> Bools:
    is_linked = signals["link"] + signals["backlink"] + signals["below"] > 0
    is_tied: Bools = is_linked | (signals["text"] ** 2 >= MIN_COSINE)
    return is_tied


def weighted_sum(signals: Mapping[str, Floats], weights: Mapping[str, float]) -> Floats:
    total: Floats = np.sum(
        [values * np.float32(weights.get(name, 0)) for name, values in signals.items()], axis=0
    )
    return total.astype(np.float32)


def group_signals(size: int, source: Ints, target: Ints, logits: Floats) -> dict[str, Floats]:
    """Return what the first model's scores for all pairs say about each pair."""
    shares = relation(size, source, target, softmax_by_page(source, logits))
    forward = top_k(shares, _WALK_WIDTH)
    either_way = top_k(normalize_rows(shares + shares.T), _WALK_WIDTH)
    relations = {
        "returned": transposed(shares),
        "two_steps": top_k_product(forward, forward, _WALK_RESULTS),
        "same_group": top_k_product(either_way, either_way, _WALK_RESULTS),
    }
    signals = {"candidate_recommended": np.log1p(shares.sum(axis=0))[target]}
    for name, related in relations.items():
        signals |= scaled_three_ways(name, related[source, target], source)
    return signals


def softmax_by_page(source: Ints, logits: Floats) -> Floats:
    """Return the softmax over each run of pairs with the same source."""
    firsts = np.flatnonzero(np.diff(source, prepend=-1))
    lengths = np.diff(firsts, append=len(source))
    odds = np.exp(logits - np.maximum.reduceat(logits, firsts).repeat(lengths))
    shares: Floats = odds / np.add.reduceat(odds, firsts).repeat(lengths)
    return shares
