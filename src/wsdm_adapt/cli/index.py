"""`wsdm-adapt index`."""

from collections import defaultdict
from collections.abc import Iterator

import click

from wsdm_adapt.cli.common import config_option, json_option, print_json, progress
from wsdm_adapt.cli.importing import counted, page_records, store_pages, with_examples
from wsdm_adapt.config import Config
from wsdm_adapt.engine import load_model
from wsdm_adapt.engine.offerable import Offerable
from wsdm_adapt.errors import AdaptError
from wsdm_adapt.ingest.crawl import open_source, read_site
from wsdm_adapt.ingest.tally import Tally
from wsdm_adapt.model import Model, Page
from wsdm_adapt.text import PageText
from wsdm_adapt.text.page import clean

_REASONS_SHOWN = 10


@click.command("index")
@click.argument("source", required=False)
@config_option
@json_option
def command(source: str | None, config: Config, as_json: bool) -> None:
    """Read every page's title, words and links.

    SOURCE is a running site (http://localhost:8000), a WSGI or ASGI app (mysite:app) or a folder
    of HTML files. Without it, pages are fetched from the addresses in the sitemap.
    """
    model = load_model(config)
    skipped: defaultdict[str, Tally] = defaultdict(Tally)
    records = page_records(model, _read(source, config, model, skipped))
    reasons = sorted(skipped.items(), key=lambda item: -item[1].count)[:_REASONS_SHOWN]
    lines = [f"Skipped {counted(t.count, 'page')} ({why}){with_examples(t)}" for why, t in reasons]
    if not records:
        raise AdaptError("\n".join(["No page could be read.", *lines]))
    changed = store_pages(config, records)
    if as_json:
        print_json(
            {
                "pages": len(records),
                "changed": changed,
                "skipped": sum(tally.count for tally in skipped.values()),
                "reasons": [
                    {"reason": why, "pages": tally.count, "examples": tally.examples()}
                    for why, tally in reasons
                ],
            }
        )
        return
    click.echo(f"Read {counted(len(records), 'page')}: {changed:,} new or changed.")
    for line in lines:
        click.echo(line)


def _read(
    name: str | None, config: Config, model: Model, skipped: defaultdict[str, Tally]
) -> Iterator[tuple[Page, PageText]]:
    offerable = Offerable(config, model, frozenset())
    pages = []
    for page in model.pages:
        # A GET of /logout or /cart/clear does something.
        if page.node >= 0 and offerable(page)[page.node]:
            pages.append(page)
        else:
            skipped["excluded, or an action"].add(page.url)
    with open_source(name, model) as source, progress("Reading", len(pages)) as advance:
        for page, result in read_site(source, model, pages):
            advance(1)
            if isinstance(result, AdaptError):
                skipped[clean(str(result), 200)].add(page.url)
            else:
                yield page, result
