"""Plots blend's accuracy against the amount of history, as sessions and as anonymous steps.

The weights are the bundled ones throughout, so the curves show what counting alone brings.
"""

from collections import defaultdict
from pathlib import Path

from bench.accuracy import LINKS, archive_of, blend_headlines, headlines, print_row, trails_of
from bench.accuracy_sites import Site, arguments, as_steps, load_sites
from wsdm_adapt.engine import Engine
from wsdm_adapt.evaluate.advisors import baseline
from wsdm_adapt.evaluate.plots import line_plot
from wsdm_adapt.recommend import BASELINES

_TRAILS = 1000
AMOUNTS = {
    "Wikispeedia": [0, 1000, 5000, 20_000],
    "NASA, no text": [0, 10, 30, 100, 300, 600],
}


def curves(site: Site, amounts: list[int]) -> dict[str, list[list[float]]]:
    lines = defaultdict(list)
    trails = trails_of(site)[:_TRAILS]
    for amount in amounts:
        newest = site.sessions(range(site.history.count)[::-1][:amount])
        followed = archive_of(site._replace(history=newest))
        anonymous = archive_of(site._replace(history=site.sessions([])), as_steps(newest))
        point = {
            "blend, sessions": blend_headlines(site, followed, None, trails),
            "blend, anonymous steps": blend_headlines(site, anonymous, None, trails),
        }
        snapshot = Engine.from_archive(site.config, followed).snapshot
        for name in BASELINES:
            if name != "related" or site.corpus.terms:
                point[name] = headlines(baseline(snapshot, name, LINKS), trails)
        for name, values in point.items():
            print_row(amount, name, *values)
            lines[name].append(values)
    return lines


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument(
        "--plots", type=Path, default=Path("docs/images"), help="the folder for them"
    )
    options = parser.parse_args()
    sites = load_sites(options)
    for name, amounts in AMOUNTS.items():
        print(f"\n## {name}\n")
        lines = curves(sites[name], amounts)
        for column, aim in enumerate(["next", "goal"]):
            plot = line_plot(
                f"{name}: {aim}@5",
                "visits in the history",
                [f"{amount:,}" for amount in amounts],
                {line: [values[column] for values in points] for line, points in lines.items()},
            )
            # Shown as an image, it cannot follow the page's colours.
            image = str(plot).replace("<svg ", '<svg style="background:#fff;color:#222" ', 1)
            (options.plots / f"history-{name.split(',')[0].lower()}-{aim}.svg").write_text(image)


if __name__ == "__main__":
    main()
