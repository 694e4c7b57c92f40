"""`wsdm-adapt report`."""

import time

import click

from wsdm_adapt.cli.common import config_option, json_option, print_json, print_table
from wsdm_adapt.config import Config
from wsdm_adapt.store import counts, open_store, views


@click.command()
@click.option("--days", type=click.IntRange(min=1), default=30, show_default=True)
@config_option
@json_option
def command(days: int, config: Config, as_json: bool) -> None:
    """Show what is stored, and what became of the last days' responses."""
    first_day = int(time.time() // counts.SECONDS_PER_DAY) - days + 1
    with open_store(config, create=False) as db, db.reading():
        sessions, view_count = views.count_sessions_and_views(db)
        steps, responses = counts.count_steps(db), counts.tallies_since(db, first_day)
    if as_json:
        stored = {"sessions": sessions, "views": view_count, "anonymous_steps": steps}
        print_json(stored | {"responses": responses})
        return
    click.echo(f"Stored: {sessions:,} sessions, {view_count:,} views, {steps:,} anonymous steps.")
    if responses:
        print_table(["Responses", "Outcome"], [(f"{n:,}", name) for name, n in responses.items()])
