"""`wsdm-adapt import goals`."""

import click

from wsdm_adapt.archive.sitemap import load_model
from wsdm_adapt.cli.common import config_option, counted, json_option, print_json
from wsdm_adapt.cli.importing import (
    CsvOptions,
    csv_options,
    force_option,
    refuse_if_few_match,
    refuse_if_little_is_left,
    report_unmatched,
)
from wsdm_adapt.config import Config
from wsdm_adapt.goal.store import feedback
from wsdm_adapt.store import open_store

_ADVICE = "Import the sessions first, with the same time zone."


@click.command("goals")
@click.argument("file")
@csv_options
@force_option
@config_option
@json_option
def command(file: str, csv: CsvOptions, force: bool, config: Config, as_json: bool) -> None:
    """Mark stored views as the pages that their visitors needed.

    FILE is CSV as for `import sessions`, with only the rows of those views.
    """
    model = load_model(config)
    views, unmatched = csv.read(file, model)
    refuse_if_few_match(file, len(views.node), unmatched, force)
    with open_store(config, create=False) as db:
        found, added = feedback.mark_goals(db, model, views)
    missing = len(views.node) - found
    # Marks that were found are right, however few, and are stored by now.
    cause = f"no row has the session, URL and time of a stored view. {_ADVICE}"
    refuse_if_little_is_left(found, len(views.node), cause, "", force=True)
    if as_json:
        report = {"goals": added, "already_stored": found - added, "no_such_view": missing}
        print_json(report | {"unmatched": unmatched.count})
        return
    click.echo(f"Marked {counted(added, 'goal page')}.")
    if found > added:
        click.echo(f"Left out {counted(found - added, 'mark')} that the store has already.")
    if missing:
        click.echo(
            f"Left out {counted(missing, 'row')} whose session, URL and time are no stored view's."
            f" {_ADVICE}"
        )
    report_unmatched(unmatched, "row")
