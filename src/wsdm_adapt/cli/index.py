"""`wsdm-adapt index`."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import partial

import click

from wsdm_adapt.cli.common import config_option, counted, json_option, print_json, progress
from wsdm_adapt.cli.importing import page_records, store_pages, with_examples
from wsdm_adapt.config import Config
from wsdm_adapt.engine import load_model
from wsdm_adapt.engine.block.offerable import Offerable
from wsdm_adapt.errors import AdaptError
from wsdm_adapt.ingest.crawl import LOCAL_ORIGIN, Getter, Source, open_source, read_site
from wsdm_adapt.ingest.sitemap import SitemapSource
from wsdm_adapt.ingest.sitemap.places import APP
from wsdm_adapt.ingest.tally import Tally
from wsdm_adapt.model import Model, Page
from wsdm_adapt.store import documents, open_store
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
    skipped: defaultdict[str, Tally] = defaultdict(Tally)
    with open_source(source, partial(load_model_through, config)) as site:
        records = page_records(site.model, _read(site, config, skipped))
    lines = skip_lines(skipped)
    if not records:
        raise AdaptError("\n".join(["No page could be read.", *lines]))
    changed = store_pages(config, site.model, records)
    if as_json:
        print_json({"pages": len(records), "changed": changed, **skip_report(skipped)})
        return
    click.echo(f"Read {counted(len(records), 'page')}: {changed:,} new or changed.")
    for line in lines:
        click.echo(line)


def skip_lines(skipped: Mapping[str, Tally]) -> list[str]:
    return [
        f"Skipped {counted(tally.count, 'page')} ({why}){with_examples(tally)}"
        for why, tally in _commonest(skipped)
    ]


def skip_report(skipped: Mapping[str, Tally]) -> dict[str, object]:
    return {
        "skipped": sum(tally.count for tally in skipped.values()),
        "reasons": [
            {"reason": why, "pages": tally.count, "examples": tally.examples()}
            for why, tally in _commonest(skipped)
        ],
    }


def _commonest(skipped: Mapping[str, Tally]) -> list[tuple[str, Tally]]:
    return sorted(skipped.items(), key=lambda item: -item[1].count)[:_REASONS_SHOWN]


def load_model_through(config: Config, get: Getter | None) -> Model:
    """An `app:` sitemap that the running site has not stored yet is read from the source."""
    try:
        return load_model(config)
    except AdaptError:
        if get is None or not config.site.sitemap_is_in_app:
            raise
    bodies = {}

    def fetch_from_app(path: str) -> bytes:
        answer = get(LOCAL_ORIGIN + path)
        if answer.status != 200:
            raise AdaptError(f"{APP}{path}: status {answer.status}.")
        bodies[path] = answer.body
        return answer.body

    SitemapSource(config, fetch_from_app).poll()
    with open_store(config) as db:
        documents.save(db, bodies)
    return load_model(config)


def _read(
    site: Source, config: Config, skipped: defaultdict[str, Tally]
) -> Iterator[tuple[Page, PageText]]:
    offerable = Offerable(config, site.model, frozenset())
    pages = []
    for page in site.model.pages:
        # A GET of /logout or /cart/clear does something.
        if page.node >= 0 and offerable(page)[page.node]:
            pages.append(page)
        else:
            skipped["excluded, or an action"].add(page.url)
    with progress("Reading", len(pages)) as advance:
        for page, result in read_site(site, pages):
            advance(1)
            if isinstance(result, AdaptError):
                skipped[clean(str(result), 200)].add(page.url)
            else:
                yield page, result
