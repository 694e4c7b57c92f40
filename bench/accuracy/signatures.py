"""Fits the 19 signature weights, so that a search for a page's best 4 words finds it first.

They are fitted to pages with even numbers, and reported on the others.
"""

import json
from functools import cache

import numpy as np

from bench.accuracy.sites import arguments, load_manual, load_wikispeedia
from wsdm_adapt.arrays import Floats, Ints, pointers, row_positions
from wsdm_adapt.goal.text.analysis import (
    BUNDLED_SIGNATURE_WEIGHTS,
    SIGNATURE_VALUES,
    TAGS,
    best_terms,
    signature_values,
)
from wsdm_adapt.goal.text.lexicon import COLUMNS, SIGNATURE_WORDS, Lexicon

_PAGES_A_SITE = 600
_ROUNDS = 4
_NUDGES = (-1, -0.3, -0.1, 0.1, 0.3, 1, 3)


class Sample:
    def __init__(self, lexicon: Lexicon, pages: Ints) -> None:
        self._lexicon = lexicon
        self._pages = pages[np.diff(lexicon.ptr)[pages] > 0]
        entries = row_positions(lexicon.ptr, self._pages)
        count = lexicon.values[:, COLUMNS.index("count")].astype(np.float32)
        self.values = signature_values(lexicon.bundle, count)[entries]
        self._term = lexicon.term[entries]
        self._ptr = pointers(np.diff(lexicon.ptr)[self._pages])
        self._rank = cache(self._look_up)

    def ranks(self, weights: Floats) -> Floats:
        """Where a search for each page's signature puts it. Ties count against it."""
        signatures, _ = best_terms(self._ptr, self._term, self.values @ weights, SIGNATURE_WORDS)
        return np.array(list(map(self._rank, self._pages, map(frozenset, signatures.tolist()))))

    def _look_up(self, page: int, signature: frozenset[int]) -> float:
        pages, scores = self._lexicon.index.search(sorted(signature - {-1}))
        own = scores[pages == page]
        return np.count_nonzero(scores >= own[0]) if len(own) else np.inf


def weights_of(**given: float) -> Floats:
    return np.array([given.get(name, 0) for name in SIGNATURE_VALUES], np.float32)


def fit(samples: list[Sample]) -> Floats:
    """The aim has no gradient, so one weight is nudged at a time, starting from TF-IDF alone."""

    def merit(weights: Floats) -> float:
        return sum(float(np.mean(1 / sample.ranks(weights))) for sample in samples)

    weights = weights_of(tf_idf=1)
    best = merit(weights)
    largest = np.max([sample.values.max(axis=0).toarray().ravel() for sample in samples], axis=0)
    for _ in range(_ROUNDS):
        for place in np.flatnonzero(largest):
            for nudge in _NUDGES:
                trial = weights.copy()
                trial[place] += nudge * 10 / min(largest[place], 300)
                # A gain of less than one page is luck.
                if (found := merit(trial)) > best + 1 / _PAGES_A_SITE:
                    weights, best = trial, found
    return weights


def main() -> None:
    options = arguments(__doc__).parse_args()
    sites = {
        "Wikispeedia": load_wikispeedia(options).lexicon,
        "Python manual": load_manual(options).lexicon,
    }
    random = np.random.default_rng(0)
    halves = [(each, random.permutation(range(0, each.size, 2))) for each in sites.values()]
    weights = fit([Sample(lexicon, pages[:_PAGES_A_SITE]) for lexicon, pages in halves])
    written = {name: float(f"{w:.3g}") for name, w in zip(SIGNATURE_VALUES, weights, strict=True)}
    BUNDLED_SIGNATURE_WEIGHTS.write_text(json.dumps(written, indent=2) + "\n")
    rivals = {
        "count": weights_of(count=1),
        "tag weight": weights_of(count=1, **TAGS),
        "TF-IDF": weights_of(tf_idf=1),
        "signature": weights_of(**written),
    }
    for name, lexicon in sites.items():
        held_out = Sample(lexicon, np.arange(1, lexicon.size, 2))
        rates = (
            f"{kind} {np.mean(held_out.ranks(each) == 1):.3f}" for kind, each in rivals.items()
        )
        print(f"{name}, found first by:", ", ".join(rates))


if __name__ == "__main__":
    main()
