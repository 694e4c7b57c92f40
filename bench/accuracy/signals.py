"""What each group of signals contributes: weights are fitted anew without it.

The candidates stay the same. Only validation sessions are used, because this is how signals
are chosen.
"""

import re

import numpy as np

from bench.accuracy.blend import print_row
from bench.accuracy.blend_weights import UNITS, fit_anew, untrained
from bench.accuracy.sites import Site, arguments, load_sites
from wsdm_adapt.recommend import AIMS
from wsdm_adapt.recommend.examples import sample_examples
from wsdm_adapt.recommend.layout import SIGNALS
from wsdm_adapt.recommend.queries import RankingQuery, rank_of, ranking_queries
from wsdm_adapt.recommend.ranker import Ranker
from wsdm_adapt.recommend.tables import assemble_tables
from wsdm_adapt.recommend.visits import PageSequences

GROUPS = {
    "nothing": r"^$",
    "transitions, and later in the session": r"\.(next|next_share|later|earlier|both)$",
    "where sessions ended": r"\.(ended|ending)|goals_like",
    "co-visits": r"\.together",
    "two-step walks": r"walk$|\.onward",
    "popularity": r"popularity|\.ending",
    "links": r"link",
    "sitemap": r"\.(below|nearby)",
    "TF-IDF": r"\.(words|related)",
    "LSA": r"_like_",
    "all pages but the last": r"^(previous|first|trail|backed)\.",
}


def print_contributions(site: Site) -> None:
    past = site.past()
    queries = past.sliced_queries(past.visits.multi_page_rows().tolist(), lambda share: None)
    examples = sample_examples(queries, dict.fromkeys(AIMS, 40_000))
    later = PageSequences.of(site.test, past.structure.page_of)
    # A weight below 1 marks the step just before the goal, which goal@5 leaves out.
    tables, links = assemble_tables(*past), past.structure.relations["link"]
    asked = ranking_queries(tables, links, later, later.multi_page_rows())
    checks = [query for query in asked if query.weight == 1]

    def report(name: str, kept: np.ndarray, start: Ranker) -> None:
        start = start._replace(hidden=start.hidden * kept[:, None])
        masked = {aim: part._replace(mask=kept) for aim, part in examples.items()}
        rankers = fit_anew([masked], start)
        row = [_hit_rate([q for q in checks if q.aim == aim], rankers[aim]) for aim in AIMS[::-1]]
        print_row(name, *(f"{rate:.4f}" for rate in row))

    start = untrained(SIGNALS, UNITS)
    for name, pattern in GROUPS.items():
        report(name, np.array([not re.search(pattern, each) for each in SIGNALS]), start)
    # Units that start at zero never wake.
    linear = Ranker._make(map(np.zeros_like, start))
    report("the hidden layer", np.ones(len(SIGNALS), np.bool_), linear)


def _hit_rate(checks: list[RankingQuery], ranker: Ranker) -> float:
    answered = (query for query in checks if query.answer >= 0)
    ranks = (rank_of(each.answer, ranker.softmax(each.candidates.signals)) for each in answered)
    return sum(rank <= 5 for rank in ranks) / len(checks)


def main() -> None:
    options = arguments(__doc__).parse_args()
    options.validation = True
    sites = load_sites(options)
    for name in "NASA, no text", "Shop", "Wikispeedia":
        print(f"\n## {name}\n")
        print_row("Without", "next@5", "goal@5")
        print_contributions(sites[name])


if __name__ == "__main__":
    main()
