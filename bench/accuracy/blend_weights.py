"""Makes blend's bundled weights from the training sessions of the public data sets.

They have to serve any site from its first request, so they are fitted to a mixture: large and
small sites, with and without text, with sessions, with anonymous steps only, and with nothing.
"""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from bench.accuracy.menus import simulated_site
from bench.accuracy.sites import Site, arguments, as_steps, load_sites
from wsdm_adapt.history import Segment, Steps
from wsdm_adapt.recommend import AIMS, Aim
from wsdm_adapt.recommend.examples import Examples, sample_examples
from wsdm_adapt.recommend.fitting import fit
from wsdm_adapt.recommend.layout import SIGNALS
from wsdm_adapt.recommend.queries import RankingQuery, ranking_queries
from wsdm_adapt.recommend.ranker import (
    BUNDLED_WEIGHTS,
    AimWeights,
    Ranker,
    Rankers,
    dump_blend_weights,
)
from wsdm_adapt.recommend.tables import assemble_tables
from wsdm_adapt.recommend.visits import PageSequences

UNITS = 32
_PRIOR_VISITS = 5
# Fitting shrinks about half of the units to nothing, and those would only cost time.
_LEAST_OUTPUT = 0.1


class Setting(NamedTuple):
    site: Site
    # How many earlier sessions the tables count, for each batch of sessions that is replayed.
    histories: list[int]
    sessions: int
    anonymous: bool = False


def mixture(sites: dict[str, Site]) -> dict[str, list[Setting]]:
    """By the data set that they come from."""
    wikispeedia, shop = sites["Wikispeedia"], sites["Shop"]
    few = [0, 0, 3, 5, 10, 20, 40, 80, 150]

    def small(name: str) -> list[Setting]:
        chosen = [site for each, site in sites.items() if each.startswith(name)]
        with_sessions = [Setting(site, few * 2, 100) for site in chosen]
        return with_sessions + [Setting(site, few[4:], 100, anonymous=True) for site in chosen]

    simulated = []
    for seed in range(72):
        site = Site(shop.config, *simulated_site(seed, 1200), shop.test)
        simulated.append(Setting(site, [0, 3, 10, 30, 150, 1000], 20))
        simulated.append(Setting(site, [30, 1000], 20, anonymous=True))
    return {
        "Wikispeedia": [
            Setting(wikispeedia, [0, 100, 1000, 4000], 800),
            Setting(wikispeedia, [9000, 12_000, 15_000, 17_000], 1800),
            Setting(wikispeedia, [2000, 15_000], 500, anonymous=True),
            Setting(wikispeedia.without_text(), [1000, 5000, 15_000], 500),
            Setting(wikispeedia.without_links(), [0, 1000], 700),
            *small("Small Wikispeedia"),
        ],
        "Shop": [
            Setting(shop, [2000, 5000, 8000, 11_000, 14_000, 16_500], 2400),
            Setting(shop, [5000, 15_000], 1500, anonymous=True),
        ],
        "NASA": small("NASA"),
        "simulated": simulated,
    }


def asked_in(setting: Setting, random: np.random.Generator) -> Iterator[RankingQuery]:
    site = setting.site
    structure, visits, _ = site.past()
    for history in setting.histories:
        cut = int(random.integers(history, max(history + 1, visits.size - setting.sessions)))
        earlier = site.sessions(range(cut - history, cut))
        steps = as_steps(earlier) if setting.anonymous else Steps.empty()
        counted = Segment.empty(site.sitemap.size) if setting.anonymous else earlier
        tables = assemble_tables(structure, PageSequences.of(counted, structure.page_of), steps)
        rows = range(cut, min(cut + setting.sessions, visits.size))
        for query in ranking_queries(tables, structure.relations["link"], visits, rows):
            yield query
            # On a page that nobody has passed yet, a section's own pages look right and a guess
            # at what lies two levels down does not, though it would save more clicks.
            last = query.trail.pages[0]
            is_cold = tables["popularity"][last] < 2 and structure.relations["below"].nnz
            if query.aim == "next" and is_cold:
                yield query._replace(aim="goal")


def untrained(signals: Collection[str], units: int) -> Ranker:
    random = np.random.default_rng(0)
    hidden = random.normal(0, 0.3, (len(signals), units))
    parts = np.zeros(len(signals)), hidden, np.zeros(units), random.normal(0, 0.1, units)
    return Ranker(*(part.astype(np.float32) for part in parts))


def gather(families: dict[str, list[Setting]]) -> dict[str, dict[Aim, Examples]]:
    """Each family's examples."""

    def examples(settings: list[Setting]) -> dict[Aim, Examples]:
        random = np.random.default_rng(0)
        queries = (query for setting in settings for query in asked_in(setting, random))
        return sample_examples(queries, dict.fromkeys(AIMS, 100_000))

    return {name: examples(settings) for name, settings in families.items()}


def fit_anew(parts: Collection[dict[Aim, Examples]], start: Ranker | None = None) -> Rankers:
    def joined(aim: Aim) -> Examples:
        return Examples.joined(part[aim] for part in parts)

    start = start or untrained(SIGNALS, UNITS)
    return {
        aim: fit(joined(aim), start, epochs=5, learning_rate=0.01, weight_decay=5e-4)
        for aim in AIMS
    }


def as_bundled(rankers: Rankers) -> str:
    def finished(ranker: Ranker) -> AimWeights:
        used = np.abs(ranker.output) >= _LEAST_OUTPUT
        kept = Ranker(ranker.linear, ranker.hidden[:, used], ranker.bias[used], ranker.output[used])
        return AimWeights(kept, _PRIOR_VISITS)

    return dump_blend_weights({aim: finished(ranker) for aim, ranker in rankers.items()})


def main() -> None:
    families = gather(mixture(load_sites(arguments(__doc__).parse_args())))
    BUNDLED_WEIGHTS.write_text(as_bundled(fit_anew(families.values())))
    print(f"Wrote {BUNDLED_WEIGHTS}")


if __name__ == "__main__":
    main()
