"""`wsdm-adapt import goals`."""

from datetime import tzinfo

import click

from wsdm_adapt.cli.common import config_option, json_option, print_json
from wsdm_adapt.cli.importing import (
    counted,
    date_order_option,
    encoding_option,
    reading,
    report_unmatched,
    zone_option,
)
from wsdm_adapt.config import Config
from wsdm_adapt.engine import load_model
from wsdm_adapt.ingest.sessions import read_sessions
from wsdm_adapt.store import feedback, open_store
from wsdm_adapt.store.imports import SessionBatch


@click.command("goals")
@click.argument("file")
@zone_option
@date_order_option
@encoding_option
@config_option
@json_option
def command(
    file: str, zone: tzinfo, day_first: bool | None, encoding: str, config: Config, as_json: bool
) -> None:
    """Mark stored views as the pages that their visitors needed.

    FILE is CSV as for `import sessions`, with only the rows of those views.
    """
    model = load_model(config)
    with reading([file], encoding) as [source]:
        rows = read_sessions(source, model, zone, day_first)
    with open_store(config) as db:
        found, added = feedback.mark_goals(db, model, SessionBatch(*rows[:4]))
    missing = len(rows.node) - found
    if as_json:
        report = {"goals": added, "already_stored": found - added, "no_such_view": missing}
        print_json(report | {"unmatched": rows.unmatched.count})
        return
    click.echo(f"Marked {counted(added, 'goal page')}.")
    if found > added:
        click.echo(f"Left out {counted(found - added, 'mark')} that the store has already.")
    if missing:
        click.echo(
            f"Left out {counted(missing, 'row')} whose session, URL and time are no stored view's."
            " Import the sessions first, with the same time zone."
        )
    report_unmatched(rows.unmatched, "row")
