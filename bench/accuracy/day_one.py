"""Day one: how many of a manual's "See also" links blend finds, with no history.

Each manual is scored through `Engine.recommend`, with weights that were fitted to the other
packages only. With --write, the weights fitted to them all become the bundled ones.
"""

import json
from collections.abc import Iterable, Mapping
from typing import NamedTuple
from unittest import mock

import numpy as np
from scipy.optimize import minimize

from bench.accuracy.blend import print_row
from bench.accuracy.manuals import (
    HEADLINE,
    LINKS,
    SOURCES,
    UNSEEN,
    Manual,
    load_manual,
    manual_arguments,
    recalls,
)
from wsdm_adapt.archive.archive import with_content
from wsdm_adapt.arrays import Bools, Floats, Ints
from wsdm_adapt.engine.engine import Engine
from wsdm_adapt.evaluate.replay import baseline_recommender, policy_recommender
from wsdm_adapt.recommend import relatedness
from wsdm_adapt.recommend.likeness import PairSignals, pair_signals
from wsdm_adapt.recommend.structure import read_structure
from wsdm_adapt.text import Corpus

# A link that the page lacks saves a visitor more than one that it has.
_UNLINKED_WEIGHT = 2.4
_WEIGHT_DECAY = {"first": 0.2, "second": 0.01}
# The first model is the steadier, so some of it is blended into the second.
_FIRST_SHARE = 0.25
# The three German manuals are parts of one, and Django's has few answers.
_MINOR_WEIGHT = 0.4
_MINOR = "Django", "Calc, German", "Writer, German", "Basic, German"


class LabelledPairs(NamedTuple):
    """A manual's candidates, and how much each counts as an answer."""

    size: int
    pairs: PairSignals
    labels: Floats
    is_unlinked: Bools


def labelled_pairs(name: str, manual: Manual) -> LabelledPairs:
    corpus = manual.site.corpus
    model = with_content(manual.site.sitemap, corpus)
    structure = read_structure(model, corpus)
    sources, targets, slices = zip(*pair_signals(model, corpus, structure.relations), strict=True)
    signals = {key: np.concatenate([each[key] for each in slices]) for key in slices[0]}
    pairs = PairSignals(np.concatenate(sources), np.concatenate(targets), signals)
    pairs = relatedness.without_indexes(pairs, structure.is_index)

    ends = list(zip(pairs.source.tolist(), pairs.target.tolist(), strict=True))
    answers, unlinked = manual.answers, manual.unlinked
    labels = np.array([1 / len(answers[a]) if b in answers.get(a, ()) else 0 for a, b in ends])
    is_unlinked = np.array([b in unlinked.get(a, ()) for a, b in ends])
    total = _MINOR_WEIGHT if name in _MINOR else 1
    return LabelledPairs(corpus.size, pairs, labels * total / labels.sum(), is_unlinked)


def fit_weights(manuals: Iterable[LabelledPairs]) -> relatedness.Weights:
    manuals = list(manuals)
    first = _fit(manuals, _WEIGHT_DECAY["first"], is_first=True)

    def with_groups(manual: LabelledPairs) -> LabelledPairs:
        source, target, signals = manual.pairs
        logits = relatedness.weighted_sum(signals, first)
        signals = signals | relatedness.group_signals(manual.size, source, target, logits)
        labels = manual.labels * np.where(manual.is_unlinked, _UNLINKED_WEIGHT, 1)
        labels *= manual.labels.sum() / labels.sum()
        return manual._replace(pairs=PairSignals(source, target, signals), labels=labels)

    second = _fit(list(map(with_groups, manuals)), _WEIGHT_DECAY["second"], is_first=False)
    for name, weight in first.items():
        second[name] = second[name] + _FIRST_SHARE * weight
    second = {name: round(weight / (1 + _FIRST_SHARE), 3) for name, weight in second.items()}
    return {"first": first, "second": second}


def _fit(manuals: list[LabelledPairs], decay: float, *, is_first: bool) -> dict[str, float]:
    """Return the weights that minimise the cross-entropy of each page's softmax.

    In the first model no likeness may count against a pair, which helps it to carry over.
    """
    names = list(manuals[0].pairs.signals)
    parts = [_answered(manual, number << 32) for number, manual in enumerate(manuals)]
    page, signals, labels = map(np.concatenate, zip(*parts, strict=True))
    spread = signals.std(axis=0) + 0.05
    signals = (signals - signals.mean(axis=0)) / spread
    labels /= labels.sum()
    row = np.unique(page, return_inverse=True)[1]
    page_weight = np.bincount(row, labels)[row]

    def loss_and_gradient(weights: Floats) -> tuple[float, Floats]:
        shares = relatedness.softmax_by_page(page, signals @ weights.astype(np.float32))
        loss = -labels @ np.log(shares + 1e-30) + decay / 2 * weights @ weights
        return loss, (page_weight * shares - labels).astype(np.float32) @ signals + decay * weights

    def may_be_negative(name: str) -> bool:
        return not is_first or name.startswith(("candidate_", "mutual_")) or name.endswith("_gap")

    bounds = [(None if may_be_negative(name) else 0, None) for name in names]
    found = minimize(loss_and_gradient, np.zeros(len(names)), jac=True, bounds=bounds, tol=1e-6).x
    return {name: round(float(each), 3) for name, each in zip(names, found / spread, strict=True)}


def _answered(manual: LabelledPairs, offset: int) -> tuple[Ints, Floats, Floats]:
    """Return the source, signals and label of each pair whose source has an answer."""
    source, _, signals = manual.pairs
    kept = np.isin(source, source[manual.labels > 0])
    columns = np.stack([each[kept] for each in signals.values()], axis=1, dtype=np.float32)
    return source[kept].astype(np.int64) + offset, columns, manual.labels[kept]


def scores(manual: Manual, weights: relatedness.Weights) -> list[float]:
    """Return blend's recall and unlinked recall with these weights, and then TF-IDF's."""
    # What was worked out for the old corpus object is cached.
    site = manual.site._replace(corpus=Corpus(manual.site.corpus.to_bundle()))
    with mock.patch.object(relatedness, "bundled_weights", return_value=weights):
        engine = Engine.from_archive(site.config, site.archive())
    blend = policy_recommender(engine, LINKS)
    related = baseline_recommender(engine.snapshot, "related", LINKS)
    return [*recalls(manual, lambda n: blend([n])), *recalls(manual, lambda n: related([n]))]


def print_results(manuals: Mapping[str, Manual], pairs: Mapping[str, LabelledPairs]) -> None:
    print_row("Manual", "Pages with answers", "blend", "unlinked", "TF-IDF", "unlinked")
    packages = dict.fromkeys(SOURCES[name].package for name in manuals)
    for package in packages:
        packages[package] = fit_weights(
            each for name, each in pairs.items() if SOURCES[name].package != package
        )
    rows = {name: scores(each, packages[SOURCES[name].package]) for name, each in manuals.items()}
    for name, row in rows.items():
        print_row(name, len(manuals[name].answers), *row)
    print_row(f"Mean of {', '.join(HEADLINE)}", "", *np.mean([rows[n] for n in HEADLINE], axis=0))


def main() -> None:
    parser = manual_arguments(__doc__)
    parser.add_argument("--write", action="store_true", help="rewrite the bundled weights")
    options = parser.parse_args()
    manuals = {name: load_manual(name, options.root.resolve(), options.work) for name in SOURCES}
    pairs = {
        name: labelled_pairs(name, each) for name, each in manuals.items() if name not in UNSEEN
    }
    print_results(manuals, pairs)
    if options.write:
        text = json.dumps(fit_weights(pairs.values()), indent=2)
        relatedness.BUNDLED_WEIGHTS.write_text(text + "\n")


if __name__ == "__main__":
    main()
