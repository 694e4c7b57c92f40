"""Makes blend's bundled weights from the training sessions of the public data sets.

They have to serve any site from its first request, so they are fitted to a mixture: large and
small sites, with and without text, with sessions, with anonymous steps only, and with nothing.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bench.accuracy_sites import Site, arguments, as_steps, load_sites
from wsdm_adapt.history import Segment, Steps
from wsdm_adapt.recommend import AIMS, Aim
from wsdm_adapt.recommend.examples import Question, collect, questions
from wsdm_adapt.recommend.fitting import Examples, fit
from wsdm_adapt.recommend.layout import SIGNALS
from wsdm_adapt.recommend.ranker import BUNDLED_WEIGHTS, Ranker, Rankers, dump_rankers
from wsdm_adapt.recommend.tables import assemble_tables
from wsdm_adapt.recommend.visits import Visits

UNITS = 32


class Setting(NamedTuple):
    site: Site
    # How many earlier sessions the tables count, for each batch of sessions that is replayed.
    histories: list[int]
    sessions: int
    anonymous: bool = False


def mixture(sites: dict[str, Site]) -> list[Setting]:
    wikispeedia, shop = sites["Wikispeedia"], sites["Shop"]
    few = [0, 0, 3, 5, 10, 20, 40, 80, 150]
    settings = [
        Setting(wikispeedia, [0, 100, 1000, 4000], 900),
        Setting(wikispeedia, [9000, 12_000, 15_000, 17_000], 1800),
        Setting(wikispeedia, [2000, 15_000], 500, anonymous=True),
        Setting(wikispeedia.without_text(), [1000, 5000, 15_000], 600),
        Setting(shop, [2000, 5000, 8000, 11_000, 14_000, 16_500], 2000),
        Setting(shop, [5000, 15_000], 1500, anonymous=True),
    ]
    for site in sites.values():
        if site.history.count < 1000:
            settings += [Setting(site, few * 2, 100), Setting(site, few[4:], 100, anonymous=True)]
    return settings


def asked_in(setting: Setting, random: np.random.Generator) -> Iterator[Question]:
    site = setting.site
    structure, visits, _ = site.past()
    for history in setting.histories:
        cut = int(random.integers(history, max(history + 1, visits.size - setting.sessions)))
        earlier = site.sessions(range(cut - history, cut))
        steps = as_steps(earlier) if setting.anonymous else Steps.empty()
        counted = Segment.empty(site.sitemap.size) if setting.anonymous else earlier
        tables = assemble_tables(structure, Visits.of(counted, structure.page_of), steps)
        yield from questions(tables, visits, range(cut, min(cut + setting.sessions, visits.size)))


def untrained() -> Ranker:
    random = np.random.default_rng(0)
    hidden = random.normal(0, 0.3, (len(SIGNALS), UNITS))
    parts = np.zeros(len(SIGNALS)), hidden, np.zeros(UNITS), random.normal(0, 0.1, UNITS)
    return Ranker(*(part.astype(np.float32) for part in parts))


def gather(settings: list[Setting], guide: Rankers, most: int) -> dict[Aim, Examples]:
    random = np.random.default_rng(0)
    asked = (question for setting in settings for question in asked_in(setting, random))
    return collect(asked, guide, most)


def fit_anew(examples: Examples) -> Ranker:
    return fit(examples, untrained(), passes=6, rate=0.01, pull=3e-4)


def main() -> None:
    settings = mixture(load_sites(arguments(__doc__).parse_args()))
    # A rough first fit picks the wrong answers that the second one learns from.
    rough = [each._replace(histories=each.histories[-1:], sessions=300) for each in settings]
    rankers: Rankers = dict.fromkeys(AIMS, untrained())
    for chosen in rough, settings:
        examples = gather(chosen, rankers, 200_000)
        rankers = {aim: fit_anew(examples[aim]) for aim in AIMS}
    BUNDLED_WEIGHTS.write_text(dump_rankers(rankers))
    print(f"Wrote {BUNDLED_WEIGHTS}:", {aim: len(examples[aim].weights) for aim in AIMS})


if __name__ == "__main__":
    main()
