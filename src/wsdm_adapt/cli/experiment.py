"""`wsdm-adapt experiment`."""

from itertools import combinations

import click

from wsdm_adapt.cli.common import json_option, print_json, print_table, progress
from wsdm_adapt_demo.experiment import (
    ORIGINAL,
    SETTINGS,
    SHORTEST_ROUTE,
    TASKS,
    Design,
    SimulatedGroup,
    run_experiment,
)
from wsdm_adapt_demo.significance import Comparison, compare

Comparisons = dict[tuple[str, str], Comparison]


@click.command("experiment")
@click.option("--seed", default=1, show_default=True, help="The same seed gives the same result.")
@click.option(
    "--visitors", type=click.IntRange(2, 40), default=6, show_default=True, help="In each group."
)
@click.option(
    "--links", type=click.IntRange(1, 16), default=5, show_default=True, help="The most in a block."
)
@json_option
def command(seed: int, visitors: int, links: int, as_json: bool) -> None:
    """Count the clicks that simulated visitors need for six tasks on the demo site."""
    design = Design(seed, visitors, links)
    with progress("Browsing", visitors * len(SETTINGS)) as advance:
        groups = run_experiment(design, advance)
    comparisons = {
        (first.policy, second.policy): compare(first.clicks, second.clicks)
        for first, second in combinations(groups, 2)
    }
    (_report_as_json if as_json else _report)(design, groups, comparisons)


def _factor(group: SimulatedGroup, groups: list[SimulatedGroup]) -> float:
    """Return how many times fewer clicks the group needs than the first."""
    return groups[0].summary.mean / group.summary.mean


def _report_as_json(design: Design, groups: list[SimulatedGroup], comparisons: Comparisons) -> None:
    print_json(
        {
            "simulated": True,
            **design._asdict(),
            "tasks": [task.heading for task in TASKS],
            "shortest_route": SHORTEST_ROUTE,
            "groups": [
                {
                    "policy": group.policy,
                    "clicks": group.clicks,
                    "back_clicks": group.back_clicks,
                    **group.summary._asdict(),
                    "factor": _factor(group, groups),
                }
                for group in groups
            ],
            "comparisons": [{"groups": pair, **c._asdict()} for pair, c in comparisons.items()],
            "original": {policy: summary._asdict() for policy, summary in ORIGINAL.items()},
        }
    )


def _report(design: Design, groups: list[SimulatedGroup], comparisons: Comparisons) -> None:
    click.echo(
        f"A simulation: {design.visitors} simulated visitors a group, blocks of up to"
        f" {design.links} links, seed {design.seed}."
    )
    click.echo(
        f"The {len(TASKS)} tasks take at least {SHORTEST_ROUTE} clicks without recommendations,"
        f" and {len(TASKS)} with them.\n"
    )
    print_table(
        ["Recommender", "Mean clicks", "SD", "Fewer by", "Original study, mean (SD)"],
        (
            [
                group.policy,
                *(f"{figure:.2f}" for figure in group.summary),
                f"{_factor(group, groups):.1f}×",
                "{:.2f} ({:.2f})".format(*ORIGINAL[group.policy])
                if group.policy in ORIGINAL
                else "-",
            ]
            for group in groups
        ),
    )
    click.echo()
    print_table(
        ["Groups", "Levene F", "p", "t-test", "t", "df", "p"],
        (
            [
                " and ".join(pair),
                _figure(result.levene_f, ".2f"),
                _figure(result.levene_p, ".2g"),
                "Student" if result.equal_variances else "Welch",
                _figure(result.t, ".2f"),
                _figure(result.degrees_of_freedom, ".1f"),
                _figure(result.p, ".2g"),
            ]
            for pair, result in comparisons.items()
        ),
    )


def _figure(value: float | None, style: str) -> str:
    return "-" if value is None else format(value, style)
