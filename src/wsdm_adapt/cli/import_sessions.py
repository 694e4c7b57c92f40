"""`wsdm-adapt import sessions`."""

from datetime import tzinfo

import click

from wsdm_adapt.cli.common import config_option, json_option, print_json
from wsdm_adapt.cli.importing import (
    counted,
    date_order_option,
    encoding_option,
    reading,
    report_unmatched,
    store_sessions,
    zone_option,
)
from wsdm_adapt.config import Config
from wsdm_adapt.engine import load_model
from wsdm_adapt.ingest.sessions import read_sessions
from wsdm_adapt.store.imports import SessionBatch


@click.command("sessions")
@click.argument("file")
@zone_option
@date_order_option
@encoding_option
@config_option
@json_option
def command(
    file: str, zone: tzinfo, day_first: bool | None, encoding: str, config: Config, as_json: bool
) -> None:
    """Import CSV with the columns session, url and time.

    FILE may be gzipped, or - for standard input. Views that are stored already are left out.
    """
    model = load_model(config)
    with reading([file], encoding) as [source]:
        rows = read_sessions(source, model, zone, day_first)
    added = store_sessions(config, model, SessionBatch(*rows[:4]))
    repeated = len(rows.node) - added.views
    if as_json:
        print_json(
            {
                "rows": len(rows.node) + rows.unmatched.count,
                "sessions": added.sessions,
                "views": added.views,
                "already_stored": repeated,
                "unmatched": rows.unmatched.count,
                "unmatched_examples": rows.unmatched.examples(),
            }
        )
        return
    click.echo(f"Added {counted(added.sessions, 'session')} and {counted(added.views, 'view')}.")
    if repeated:
        click.echo(f"Left out {counted(repeated, 'view')} that the store has already.")
    report_unmatched(rows.unmatched, "row")
