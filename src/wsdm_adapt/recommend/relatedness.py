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

from wsdm_adapt.arrays import Bools, Floats, Ints
from wsdm_adapt.recommend.likeness import PairSignals, by_page
from wsdm_adapt.recommend.matrices import Relation, relation

BUNDLED_WEIGHTS = Path(__file__).with_name("relatedness.json")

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


def softmax_by_page(source: Ints, logits: Floats) -> Floats:
    """Return the softmax over each run of pairs with the same source."""
    odds = np.exp(logits - by_page(np.maximum, logits, source))
    shares: Floats = odds / by_page(np.add, odds, source)
    return shares
