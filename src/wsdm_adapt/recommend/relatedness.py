"""How likely a page's author would be to send its readers on to another page.

This is what a block goes by until a page has visitors. A linear model scores each page's
candidates by the signals of `likeness`, and a softmax makes shares of the scores. Its weights were
fitted to the "See also" links of manuals.
"""

import json
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path

import numpy as np

from wsdm_adapt.arrays import Bools, Floats, Ints, row_numbers
from wsdm_adapt.recommend.likeness import PairSignals, by_page
from wsdm_adapt.recommend.matrices import Relation, relation, top_k, with_values

BUNDLED_WEIGHTS = Path(__file__).with_name("relatedness.json")
# The most that a list or a guide gets, of the share of the best other candidate.
_LESSER_SHARE = 0.5

# By signal. One that is not named has no weight.
Weights = Mapping[str, float]


@cache
def bundled_weights() -> Weights:
    weights: Weights = json.loads(BUNDLED_WEIGHTS.read_text(encoding="utf-8"))
    return weights


def related_pages(slices: Iterable[PairSignals], is_for_sale: Bools) -> Relation:
    """Return each candidate's share of its page's recommendations.

    A pair with neither a link nor a subject in common is left out, and its share goes to nobody.
    A page that has no other keeps its best candidate, so that it has a block. A product does not,
    since its block is filled from its category.
    """
    weights, size = bundled_weights(), len(is_for_sale)
    found = []
    for source, target, is_tied, signals in slices:
        logits = np.dot([weights.get(name, 0) for name in signals], [*signals.values()])
        shares = softmax_by_page(source, logits)
        is_best = shares == by_page(np.maximum, shares, source)
        has_other = by_page(np.logical_or, is_tied, source) | is_for_sale[source]
        kept = is_tied | (is_best & ~has_other)
        found.append((source[kept], target[kept], shares[kept]))
    if not found:
        return Relation((size, size), dtype=np.float32)
    return relation(size, *map(np.concatenate, zip(*found, strict=True)))


def like_with_like(related: Relation, is_list: Bools, is_for_sale: Bools) -> Relation:
    """Return `related` with no list in first place, and with a product's block left to products.

    An author's or a tag's list may quote a whole page, and a shop's guides have more words than its
    products, so both seem closer than they are. A product keeps its one best guide.
    """
    source, target = row_numbers(related.indptr), related.indices
    is_guide = is_for_sale[source] & ~is_for_sale[target]
    is_lesser = is_guide | is_list[target]
    best_other = np.zeros(len(is_list), np.float32)
    np.maximum.at(best_other, source, related.data * ~is_lesser)
    most = np.where(is_lesser & (best_other[source] > 0), _LESSER_SHARE * best_other[source], 1)
    rest = with_values(related, related.data * ~is_guide)
    return (rest + top_k(related - rest, 1)).minimum(with_values(related, most))


def softmax_by_page(source: Ints, logits: Floats) -> Floats:
    """Return the softmax over each run of pairs with the same source."""
    odds = np.exp(logits - by_page(np.maximum, logits, source))
    shares: Floats = odds / by_page(np.add, odds, source)
    return shares
