"""Plots blend's accuracy against the amount of history, as sessions and as anonymous steps."""

from collections import defaultdict
from pathlib import Path

from bench.accuracy import headlines, judge, print_row
from bench.accuracy_sites import Site, arguments, as_steps, load_sites
from wsdm_adapt.evaluate.plots import line_plot
from wsdm_adapt.recommend.training import train

AMOUNTS = {
    "Wikispeedia": [0, 100, 1000, 5000, 20_000],
    "NASA, no text": [0, 10, 30, 100, 300, 600],
}


def curves(site: Site, amounts: list[int]) -> dict[str, list[list[float]]]:
    lines = defaultdict(list)
    for amount in amounts:
        newest = site.sessions(range(site.history.count)[::-1][:amount])
        known = site._replace(history=newest)
        with_sessions = judge(known, train(known.past(), None).weights)
        anonymous = judge(site._replace(history=site.sessions([])), None, as_steps(newest))
        point = {
            "blend, sessions": headlines(with_sessions),
            "blend, anonymous steps": headlines(anonymous),
            "transitions": headlines(with_sessions, "transitions"),
            "popular": headlines(with_sessions, "popular"),
        }
        if site.corpus.terms:
            point["related"] = headlines(with_sessions, "related")
        for name, values in point.items():
            print_row(amount, name, *values)
            lines[name].append(values)
    return lines


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--plots", type=Path, default=Path("docs"), help="the folder for them")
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
