"""`wsdm-adapt import sessions`."""

import click

from wsdm_adapt.archive.sitemap import load_model
from wsdm_adapt.cli.common import config_option, counted, json_option, print_json
from wsdm_adapt.cli.importing import (
    CsvOptions,
    csv_options,
    force_option,
    rebuild_cache,
    refuse_if_few_match,
    report_unmatched,
    store_sessions,
)
from wsdm_adapt.config import Config
from wsdm_adapt.memory import killed_first


@click.command("sessions")
@click.argument("file")
@csv_options
@force_option
@config_option
@json_option
@killed_first()
def command(file: str, csv: CsvOptions, force: bool, config: Config, as_json: bool) -> None:
    """Import CSV with the columns session, url and time.

    FILE may be gzipped, or - for standard input. Views that are stored already are left out.
    """
    model = load_model(config)
    views, unmatched = csv.read(file, model)
    matched = len(views.node)
    refuse_if_few_match(file, matched, unmatched, force)
    added = store_sessions(config, model, views)
    del views  # The rebuild needs the memory.
    if added.views:
        rebuild_cache(config, model)
    repeated = matched - added.views
    if as_json:
        print_json(
            {
                "rows": matched + unmatched.count,
                "sessions": added.sessions,
                "views": added.views,
                "already_stored": repeated,
                "unmatched": unmatched.count,
                "unmatched_examples": unmatched.examples(),
            }
        )
        return
    click.echo(f"Added {counted(added.sessions, 'session')} and {counted(added.views, 'view')}.")
    if repeated:
        click.echo(f"Left out {counted(repeated, 'view')} that the store has already.")
    report_unmatched(unmatched, "row")
