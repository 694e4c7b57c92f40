"""`wsdm-adapt export sessions`."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext

import click

from wsdm_adapt.archive.sitemap import load_model
from wsdm_adapt.cli.common import config_option, progress
from wsdm_adapt.config import Config
from wsdm_adapt.history.log import SessionBatch
from wsdm_adapt.ingest.sessions import COLUMNS, as_cell
from wsdm_adapt.ingest.times import write_times
from wsdm_adapt.model import Model, split_address
from wsdm_adapt.store import open_store, views, whole_sessions
from wsdm_adapt.store.whole_sessions import PageName


@click.command("sessions")
@config_option
def command(config: Config) -> None:
    """Write every stored session to standard output, as the CSV that `import sessions` reads."""
    model = load_model(config)
    with (
        open_store(config, create=False) as db,
        db.reading(),
        click.open_file("-", "w", "utf-8") as output,
        # On a terminal the bar would be drawn over the rows.
        nullcontext(lambda done: None)
        if output.isatty()
        else progress("Exporting", len(views.stored_ids(db))) as advance,
    ):
        urls = {number: _url(model, name) for number, name in whole_sessions.page_names(db).items()}
        output.write(_as_csv([COLUMNS]))
        for batch in whole_sessions.batches(db):
            output.write(_as_csv(_rows(batch, urls)))
            advance(len(batch.node))


def _url(model: Model, name: PageName) -> str:
    """Return the page's address today, or the one that it had if it has left the sitemap."""
    node = model.node(name.id)
    page = None if node is None else model.page_of(node)
    url = page.origin + page.url if page else name.url
    parts = split_address(url)
    return as_cell(parts[1] if parts and len(model.hosts) <= 1 else url)


def _rows(batch: SessionBatch, urls: Mapping[int, str]) -> Iterable[Sequence[str]]:
    names = [as_cell(name) for name in batch.names]
    return zip(
        [names[session] for session in batch.session.tolist()],
        [urls[node] for node in batch.node.tolist()],
        write_times(batch.time),
        strict=True,
    )


def _as_csv(rows: Iterable[Sequence[str]]) -> str:
    """Return the rows as one piece of CSV, since standard output may be flushed at every write."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()
