"""blend beside the baselines on each public data set, through `Engine.recommend`."""

import numpy as np

from bench.accuracy_sites import Site, arguments, load_sites
from wsdm_adapt.engine.archive import Archive
from wsdm_adapt.evaluate import Evaluation, evaluate, report
from wsdm_adapt.evaluate.advisors import configured
from wsdm_adapt.history import Steps
from wsdm_adapt.recommend.training import train
from wsdm_adapt.recommend.visits import Visits, page_nodes
from wsdm_adapt.store.traffic import Traffic

GOAL, NEXT = "blend", "blend:aim=next"


def judge(site: Site, weights: str | None, steps: Steps | None = None) -> Evaluation:
    log = site.history.log(np.arange(site.history.count))
    archive = Archive.of(site.sitemap, site.corpus, Traffic(log, log, steps or Steps.empty()))
    policies = {name: configured(site.config, name) for name in (GOAL, NEXT)}
    visits = Visits.of(site.test, page_nodes(site.sitemap))
    return evaluate(policies, archive, weights, visits.trails(visits.moving()), 5)


def headlines(evaluation: Evaluation, name: str = GOAL) -> list[float]:
    """next@5, goal@5 and clicks saved. For blend, each is with the aim that it is meant for."""
    measures = {result.name: result.measures for result in evaluation.results}
    for_next = measures[NEXT if name == GOAL else name]
    estimates = for_next["next"], measures[name]["goal"], measures[name]["clicks_saved"]
    return [estimate.value if estimate else 0 for estimate in estimates]


def print_row(*cells: object) -> None:
    spelled = (f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("|", " | ".join(spelled), "|", flush=True)


def main() -> None:
    for name, site in load_sites(arguments(__doc__).parse_args()).items():
        evaluation = judge(site, train(site.past(), None).weights)
        print(f"\n## {name}\n\n{report.summary(evaluation)}")
        for table in *report.measure_tables(evaluation), report.comparison_table(evaluation):
            print()
            for row in table.headers, ["---"] * len(table.headers), *table.rows:
                print_row(*row)
        print("\nWith the bundled weights: next@5, goal@5, clicks saved")
        print_row(*headlines(judge(site, None)))


if __name__ == "__main__":
    main()
