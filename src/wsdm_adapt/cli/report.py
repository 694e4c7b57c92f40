"""`wsdm-adapt report`."""

import time

import click

from wsdm_adapt.cli.common import config_option, counted, json_option, print_json, print_table
from wsdm_adapt.cli.ratings import print_ratings, read_ratings
from wsdm_adapt.config import Config
from wsdm_adapt.evaluate.experiments import (
    GOAL_RATE,
    MEASURES,
    ExperimentReport,
    Interval,
    read_report,
)
from wsdm_adapt.evaluate.plain import as_plain
from wsdm_adapt.http.outcomes import SERVED, SHOWN_TO_PEOPLE, SKIPPED
from wsdm_adapt.store import counts, open_store, views


@click.command()
@click.option("--days", type=click.IntRange(min=1), default=30, show_default=True)
@config_option
@json_option
def command(days: int, config: Config, as_json: bool) -> None:
    """Show what is stored, what became of the last days' responses, ratings, and any experiment."""
    first_day = int(time.time() // counts.SECONDS_PER_DAY) - days + 1
    with open_store(config, create=False) as db, db.reading():
        sessions, view_count = views.count_sessions_and_views(db)
        steps, responses = counts.count_steps(db), counts.tallies_since(db, first_day)
        clicks = sum(counts.tallies_by_day(db, first_day).get(counts.BLOCK_CLICKS, {}).values())
        experiment = read_report(db, config)
    ratings = read_ratings(config)
    if as_json:
        stored = {"sessions": sessions, "views": view_count, "anonymous_steps": steps}
        live = {"responses": responses, "block_clicks": clicks, "experiment": as_plain(experiment)}
        print_json(stored | live | {"ratings": as_plain(ratings)})
        return
    click.echo(f"Stored: {sessions:,} sessions, {view_count:,} views, {steps:,} anonymous steps.")
    if responses:
        shown = sum(count for outcome, count in responses.items() if outcome in SHOWN_TO_PEOPLE)
        blocks, clicked = counted(shown, "block"), counted(clicks, "time")
        click.echo(f"\nIn the last {days} days: {blocks} shown, and clicked {clicked}.")
        meanings = SERVED | SKIPPED
        rows = [(f"{n:,}", name, meanings.get(name, "")) for name, n in responses.items()]
        print_table(["Responses", "Outcome", "Meaning"], rows)
    if ratings:
        print_ratings(ratings)
    if experiment:
        _print_experiment(experiment)


def _print_experiment(report: ExperimentReport) -> None:
    baseline = report.groups[0].name
    click.echo("\nExperiment. The intervals stay valid however often you look.")
    since = f"Running since {report.started}" if report.started else "No visitor has come yet"
    click.echo(f"{since}. Goals: {', '.join(report.goals) or 'none'}")
    sizes = [
        (g.name, f"{g.planned_share:.0%}", f"{g.visitors:,}", f"{g.sessions:,}")
        for g in report.groups
    ]
    print_table(["Group", "Share", "Visitors", "Went on to a second page"], sizes)
    rows = [
        (
            name,
            group.name,
            _show(name, each.estimate, ""),
            _show(name, each.difference, "+"),
            each.verdict,
        )
        for name in MEASURES
        for group in report.groups
        if (each := group.measures.get(name))
    ]
    if rows:
        click.echo()
        print_table(["Measure", "Group", "Value", f"Against {baseline}", "Verdict"], rows)
    click.echo()
    if report.split_is_off:
        click.echo("Warning: the split is off. Visitors are lost unevenly, so trust no verdict.")
    if (needed := report.needed) is None:
        click.echo(
            f"How many more visitors are needed will show once {baseline} has a goal rate."
            " If it stays at 0, the console's Experiments page tells which goals cannot be reached."
        )
        return
    click.echo(
        f"Telling a goal rate of {needed.rate:.1%} from {needed.other_rate:.1%} takes"
        f" {needed.for_looking_any_time:,} visitors a group, which is {needed.more_visitors:,} more"
        f" in all. One planned test would take {needed.for_one_planned_look:,} a group."
    )


def _show(measure: str, estimate: Interval | None, sign: str) -> str:
    if estimate is None:
        return ""
    form = sign + (".1%" if measure == GOAL_RATE else ".2f")
    span = "too few" if estimate.low is None else f"{estimate.low:{form}} to {estimate.high:{form}}"
    return f"{estimate.value:{form}} ({span})"
