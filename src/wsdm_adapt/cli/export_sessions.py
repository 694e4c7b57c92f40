"""`wsdm-adapt export sessions`."""

import csv
from collections.abc import Iterator
from functools import cache
from itertools import islice

import click

from wsdm_adapt.cli.common import config_option, progress
from wsdm_adapt.config import Config
from wsdm_adapt.engine import load_model
from wsdm_adapt.ingest.sessions import COLUMNS, as_cell
from wsdm_adapt.ingest.times import write_time
from wsdm_adapt.model import Model, split_address
from wsdm_adapt.store import Database, open_store, views

_ROWS_PER_STEP = 10_000


@click.command("sessions")
@config_option
def command(config: Config) -> None:
    """Write every stored session to standard output, as the CSV that `import sessions` reads."""
    model = load_model(config)
    with open_store(config, create=False) as db, click.open_file("-", "w", "utf-8") as output:
        writer = csv.writer(output, lineterminator="\n")
        writer.writerow(COLUMNS)
        rows = _rows(db, model)
        if output.isatty():  # where a progress bar would be drawn over the rows
            writer.writerows(rows)
            return
        with progress("Exporting", views.count_sessions_and_views(db)[1]) as advance:
            while step := list(islice(rows, _ROWS_PER_STEP)):
                writer.writerows(step)
                advance(len(step))


def _rows(db: Database, model: Model) -> Iterator[tuple[str, str, str]]:
    @cache
    def address(node_id: str, stored_url: str) -> str:
        """The page's address today, or the one that it had if it has left the sitemap."""
        node = model.node(node_id)
        page = None if node is None else model.page_of(node)
        url = page.origin + page.url if page else stored_url
        parts = split_address(url)
        return as_cell(parts[1] if parts and len(model.hosts) <= 1 else url)

    for session, node_id, url, time in views.iter_views(db):
        yield as_cell(session), address(node_id, url), write_time(time)
