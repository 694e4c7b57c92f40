"""goal's accuracy with no sessions, its classifiers and training, and its blocks elsewhere."""

import shutil
from random import Random

from bench.accuracy.seekers import simulated_demo
from bench.accuracy.sites import Site, arguments, load_manual, load_wikispeedia
from wsdm_adapt import Engine
from wsdm_adapt.cli.common import print_table
from wsdm_adapt.cli.main import main as command
from wsdm_adapt.evaluate import report
from wsdm_adapt.evaluate.evaluation import evaluate
from wsdm_adapt.goal.rankers.classifier import compare
from wsdm_adapt.goal.rankers.recommenders import MODELS
from wsdm_adapt.goal.rankers.searches import SessionSteps

MANUAL_TRAILS = [
    ["library/csv"],
    ["library/datetime", "library/zoneinfo"],
    ["library/development", "library/unittest", "library/unittest.mock"],
    ["library/archiving", "library/gzip", "library/archiving", "library/zipfile"],
    ["extending/index", "extending/extending", "extending/newtypes_tutorial"],
]
_JOINED_SESSIONS = 3000
_DEMO_SESSIONS = 1000


def report_models(site: Site) -> None:
    policies = {name: site.config.with_policy(["goal"], {"model": name}) for name in MODELS}
    archive = site.without_history().archive()
    evaluation = evaluate(policies, archive, None, site.trails(site.test), 5)
    print(report.summary(evaluation))
    for table in *report.measure_tables(evaluation), report.comparison_table(evaluation):
        print()
        print_table(*table)


def report_classifiers(site: Site) -> None:
    """Every real trail ends at its goal, which is no test, so one to three are joined."""
    random, remaining = Random(0), iter(site.trails(site.history))
    visits = []
    for _ in range(_JOINED_SESSIONS):
        pages: list[int] = []
        goals = set()
        for _ in range(random.randint(1, 3)):
            pages += next(remaining)
            goals.add(len(pages) - 1)
        visits.append(SessionSteps(list(pages), frozenset(goals), []))
    print("\nGoal pages, in simulated sessions of one to three real trails")
    for kind, accuracy in compare(visits, site.sitemap).items():
        print(f"  {kind:8}", *(f"{name} {value:.3f}" for name, value in accuracy._asdict().items()))


def report_blocks(site: Site) -> None:
    engine = Engine.from_archive(site.config.with_policy(["goal"], {}), site.archive())
    for trail in MANUAL_TRAILS:
        print("\n" + " > ".join(trail))
        for link in engine.recommend(f"/{name}.html" for name in trail):
            print(f"  {link.url:44} {link.reason}")


def main() -> None:
    options = arguments(__doc__).parse_args()
    site = load_wikispeedia(options)
    report_models(site)
    report_classifiers(site)
    report_blocks(load_manual(options))
    print("\nThe demo, with simulated visitors")
    shutil.rmtree(options.work / "demo", ignore_errors=True)
    config = simulated_demo(options.work / "demo", _DEMO_SESSIONS)
    command(["train", "-c", str(config)], standalone_mode=False)


if __name__ == "__main__":
    main()
