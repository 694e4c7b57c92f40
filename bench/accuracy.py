"""blend beside the baselines on each public data set, through `Engine.recommend`."""

import numpy as np

from bench.accuracy_sites import Site, arguments, load_sites
from wsdm_adapt.engine import Engine
from wsdm_adapt.engine.archive.archive import Archive
from wsdm_adapt.evaluate import evaluate, report
from wsdm_adapt.evaluate.advisors import configured, through_engine
from wsdm_adapt.evaluate.measures import HEADLINES, shares_of
from wsdm_adapt.evaluate.replay import Advisor, replay
from wsdm_adapt.history import Steps
from wsdm_adapt.recommend.training import train
from wsdm_adapt.recommend.visits import Visits, page_nodes
from wsdm_adapt.store.traffic import Traffic

POLICIES = "blend", "blend:aim=next"
LINKS = 5


def archive_of(site: Site, steps: Steps | None = None) -> Archive:
    log = site.history.log(np.arange(site.history.count))
    return Archive.of(site.sitemap, site.corpus, Traffic(log, log, steps or Steps.empty()))


def trails_of(site: Site) -> list[list[int]]:
    visits = Visits.of(site.test, page_nodes(site.sitemap))
    return visits.trails(visits.moving())


def headlines(advise: Advisor, trails: list[list[int]]) -> list[float]:
    """next@5, goal@5 and clicks saved, without their intervals."""
    shares = shares_of(replay(advise, trails, lambda share: None))
    return [float(shares[key].part.sum() / shares[key].whole.sum()) for key in HEADLINES]


def blend_headlines(
    site: Site, archive: Archive, weights: str | None, trails: list[list[int]]
) -> list[float]:
    """Each measure with the aim that it is meant for."""
    engines = (Engine.from_archive(configured(site.config, p), archive, weights) for p in POLICIES)
    for_goal, for_next = (headlines(through_engine(engine, LINKS), trails) for engine in engines)
    return for_next[:1] + for_goal[1:]


def print_row(*cells: object) -> None:
    spelled = (f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("|", " | ".join(spelled), "|", flush=True)


def main() -> None:
    for name, site in load_sites(arguments(__doc__).parse_args()).items():
        archive, trails = archive_of(site), trails_of(site)
        policies = {each: configured(site.config, each) for each in POLICIES}
        evaluation = evaluate(policies, archive, train(site.past(), None).weights, trails, LINKS)
        print(f"\n## {name}\n\n{report.summary(evaluation)}")
        for table in *report.measure_tables(evaluation), report.comparison_table(evaluation):
            print()
            for row in table.headers, ["---"] * len(table.headers), *table.rows:
                print_row(*row)
        print("\nWith the bundled weights: next@5, goal@5, clicks saved")
        print_row(*blend_headlines(site, archive, None, trails))


if __name__ == "__main__":
    main()
