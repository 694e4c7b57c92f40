"""`wsdm-adapt import pages`."""

import click

from wsdm_adapt.archive.sitemap import load_model
from wsdm_adapt.cli.common import config_option, counted, json_option, print_json
from wsdm_adapt.cli.importing import (
    encoding_option,
    page_records,
    reading,
    report_unmatched,
    store_pages,
)
from wsdm_adapt.config import Config
from wsdm_adapt.ingest.files import Tally
from wsdm_adapt.ingest.pages import read_pages


@click.command("pages")
@click.argument("file")
@encoding_option
@config_option
@json_option
def command(file: str, encoding: str, config: Config, as_json: bool) -> None:
    """Import JSON Lines with the keys url, title, text and links.

    FILE may be gzipped, or - for standard input. A line replaces what was known of its page.
    """
    model = load_model(config)
    unmatched = Tally()
    with reading([file], encoding) as [source]:
        records = page_records(model, read_pages(source, model, unmatched))
    changed = store_pages(config, model, records)
    if as_json:
        print_json(
            {
                "pages": len(records),
                "changed": changed,
                "unmatched": unmatched.count,
                "unmatched_examples": unmatched.examples(),
            }
        )
        return
    click.echo(f"Read {counted(len(records), 'page')}: {changed:,} new or changed.")
    report_unmatched(unmatched, "line")
