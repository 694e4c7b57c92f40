"""Day one: how many of a manual's "See also" links blend finds, with no history.

Each manual is scored through `Engine.recommend`, with weights that were fitted to the other
packages only. With --write, the weights fitted to them all become the bundled ones.
"""

import json
import re
from collections.abc import Mapping, Sequence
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
from wsdm_adapt.arrays import Floats, Ints
from wsdm_adapt.engine.engine import Engine
from wsdm_adapt.evaluate.replay import baseline_recommender, policy_recommender
from wsdm_adapt.recommend import relatedness
from wsdm_adapt.recommend.likeness import by_page, pair_signals
from wsdm_adapt.recommend.structure import read_structure

# A link that the page lacks saves a visitor more than one that it has.
_UNLINKED_WEIGHT = 2
_WEIGHT_DECAY = 0.08
# No likeness may count against a pair, which helps the weights to carry over. These signals may.
_MAY_BE_NEGATIVE = re.compile(r"^candidate_|_gap$|_if_linked$|^mutual_link$|^link_and_text$")


class Examples(NamedTuple):
    """The candidates of a manual's pages that have answers, and how much each counts as one."""

    names: list[str]
    source: Ints
    signals: Floats
    labels: Floats


def examples_of(name: str, manual: Manual) -> Examples:
    corpus = manual.site.corpus
    model = with_content(manual.site.sitemap, corpus)
    structure = read_structure(model, corpus)
    slices = list(pair_signals(model, corpus, structure.relations, structure.is_index))
    source, target = np.concatenate([(each.source, each.target) for each in slices], axis=1)
    signals = np.concatenate([[*each.signals.values()] for each in slices], 1, dtype=np.float32).T

    def label(page: int, candidate: int) -> float:
        if candidate not in manual.answers[page]:
            return 0
        is_unlinked = candidate in manual.unlinked.get(page, ())
        return (_UNLINKED_WEIGHT if is_unlinked else 1) / len(manual.answers[page])

    kept = np.isin(source, list(manual.answers))
    labels = np.array(list(map(label, source[kept].tolist(), target[kept].tolist())))
    labels *= SOURCES[name].weight / labels.sum()
    return Examples(list(slices[0].signals), source[kept], signals[kept], labels)


def fit_weights(manuals: Sequence[Examples]) -> relatedness.Weights:
    """Return the weights that minimise the cross-entropy of each page's softmax."""
    names = manuals[0].names
    page = np.concatenate([each.source + (np.int64(i) << 32) for i, each in enumerate(manuals)])
    spread = np.sqrt(np.mean([each.signals.var(axis=0) for each in manuals], axis=0)) + 0.05
    signals = np.concatenate([each.signals for each in manuals]) / spread
    labels = np.concatenate([each.labels for each in manuals])
    labels /= labels.sum()
    page_weight = by_page(np.add, labels, page)

    def loss_and_gradient(weights: Floats) -> tuple[float, Floats]:
        shares = relatedness.softmax_by_page(page, signals @ weights.astype(np.float32))
        loss = -labels @ np.log(shares + 1e-30) + _WEIGHT_DECAY / 2 * weights @ weights
        errors = (page_weight * shares - labels).astype(np.float32)
        return loss, errors @ signals + _WEIGHT_DECAY * weights

    bounds = [(None if _MAY_BE_NEGATIVE.search(name) else 0, None) for name in names]
    found = minimize(loss_and_gradient, np.zeros(len(names)), jac=True, bounds=bounds, tol=1e-7).x
    return {name: round(float(each), 3) for name, each in zip(names, found / spread, strict=True)}


def scores(manual: Manual, weights: relatedness.Weights) -> list[float]:
    """Return blend's recall and unlinked recall with these weights, and then TF-IDF's."""
    with mock.patch.object(relatedness, "bundled_weights", return_value=weights):
        engine = Engine.from_archive(manual.site.config, manual.site.archive())
    blend = policy_recommender(engine, LINKS)
    related = baseline_recommender(engine.snapshot, "related", LINKS)
    return [*recalls(manual, lambda n: blend([n])), *recalls(manual, lambda n: related([n]))]


def print_results(manuals: Mapping[str, Manual], examples: Mapping[str, Examples]) -> None:
    print_row("Manual", "Pages with answers", "blend", "unlinked", "TF-IDF", "unlinked")
    packages = dict.fromkeys(SOURCES[name].package for name in manuals)
    for package in packages:
        packages[package] = fit_weights(
            [each for name, each in examples.items() if SOURCES[name].package != package]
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
    examples = {
        name: examples_of(name, each) for name, each in manuals.items() if name not in UNSEEN
    }
    print_results(manuals, examples)
    if options.write:
        text = json.dumps(fit_weights(list(examples.values())), indent=2)
        relatedness.BUNDLED_WEIGHTS.write_text(text + "\n")


if __name__ == "__main__":
    main()
