"""blend beside the baselines on each public data set, through `Engine.recommend`.

With --plots, it draws accuracy against the amount of history instead. Those curves use the
bundled weights throughout, so they show what counting alone brings.
"""

from collections import defaultdict
from pathlib import Path

from bench.accuracy.sites import Site, arguments, as_steps, load_sites
from wsdm_adapt.archive.archive import Archive
from wsdm_adapt.engine.engine import Engine
from wsdm_adapt.evaluate import report
from wsdm_adapt.evaluate.evaluation import evaluate
from wsdm_adapt.evaluate.measures import HEADLINES, ratios_of
from wsdm_adapt.evaluate.replay import (
    Recommend,
    baseline_recommender,
    policy_config,
    policy_recommender,
    replay,
)
from wsdm_adapt.evaluate.report import line_plot
from wsdm_adapt.recommend import BASELINES
from wsdm_adapt.recommend.training import train

POLICIES = "blend", "blend:aim=next"
LINKS = 5
_PLOTTED_TRAILS = 1000
_PLOTTED_SESSIONS = {
    "Wikispeedia": [0, 1000, 5000, 20_000],
    "NASA, no text": [0, 10, 30, 100, 300, 600],
}


def headlines(recommend: Recommend, trails: list[list[int]]) -> list[float]:
    """next@5, goal@5 and clicks saved, without their intervals."""
    ratios = ratios_of(replay(recommend, trails, lambda share: None))
    return [float(ratios[key].numerator.sum() / ratios[key].denominator.sum()) for key in HEADLINES]


def blend_headlines(
    site: Site, archive: Archive, weights: str | None, trails: list[list[int]]
) -> list[float]:
    """Each measure with the aim that it is meant for."""
    engines = (
        Engine.from_archive(policy_config(site.config, p), archive, weights) for p in POLICIES
    )
    for_goal, for_next = (
        headlines(policy_recommender(engine, LINKS), trails) for engine in engines
    )
    return for_next[:1] + for_goal[1:]


def print_row(*cells: object) -> None:
    spelled = (f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("|", " | ".join(spelled), "|", flush=True)


def print_results(name: str, site: Site) -> None:
    archive, trails = site.archive(), site.trails(site.test)
    policies = {each: policy_config(site.config, each) for each in POLICIES}
    evaluation = evaluate(policies, archive, train(site.past(), None).weights, trails, LINKS)
    print(f"\n## {name}\n\n{report.summary(evaluation)}")
    for table in *report.measure_tables(evaluation), report.comparison_table(evaluation):
        print()
        for row in table.headers, ["---"] * len(table.headers), *table.rows:
            print_row(*row)
    print("\nWith the bundled weights: next@5, goal@5, clicks saved")
    print_row(*blend_headlines(site, archive, None, trails))


def curves(site: Site, amounts: list[int]) -> dict[str, list[list[float]]]:
    lines = defaultdict(list)
    trails = site.trails(site.test)[:_PLOTTED_TRAILS]
    for amount in amounts:
        newest = site.sessions(range(site.history.count)[::-1][:amount])
        followed = site._replace(history=newest).archive()
        anonymous = site.without_history().archive(as_steps(newest))
        point = {
            "blend, sessions": blend_headlines(site, followed, None, trails),
            "blend, anonymous steps": blend_headlines(site, anonymous, None, trails),
        }
        snapshot = Engine.from_archive(site.config, followed).snapshot
        for name in BASELINES:
            if name != "related" or site.corpus.terms:
                point[name] = headlines(baseline_recommender(snapshot, name, LINKS), trails)
        for name, values in point.items():
            print_row(amount, name, *values)
            lines[name].append(values)
    return lines


def draw_plots(name: str, site: Site, amounts: list[int], folder: Path) -> None:
    print(f"\n## {name}\n")
    lines = curves(site, amounts)
    for column, aim in enumerate(["next", "goal"]):
        plot = line_plot(
            f"{name}: {aim}@5",
            "visits in the history",
            [f"{amount:,}" for amount in amounts],
            {line: [values[column] for values in points] for line, points in lines.items()},
        )
        # Shown as an image, it cannot follow the page's colours.
        image = str(plot).replace("<svg ", '<svg style="background:#fff;color:#222" ', 1)
        (folder / f"history-{name.split(',')[0].lower()}-{aim}.svg").write_text(image)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--plots", type=Path, metavar="FOLDER", help="such as docs/images")
    options = parser.parse_args()
    for name, site in load_sites(options).items():
        if not options.plots:
            print_results(name, site)
        elif name in _PLOTTED_SESSIONS:
            draw_plots(name, site, _PLOTTED_SESSIONS[name], options.plots)


if __name__ == "__main__":
    main()
