"""`wsdm-adapt index`."""

from collections.abc import Iterator
from functools import partial

import click

from wsdm_adapt.archive.sitemap import load_model, poll_in_stored_order
from wsdm_adapt.cli.common import config_option, counted, json_option, print_json, progress
from wsdm_adapt.cli.importing import page_records, store_pages
from wsdm_adapt.cli.skipped import Skipped
from wsdm_adapt.config import Config
from wsdm_adapt.engine.block.page_traits import url_filter
from wsdm_adapt.errors import AdaptError
from wsdm_adapt.ingest.crawl import LOCAL_ORIGIN, Getter, PageSource, open_source, read_site
from wsdm_adapt.ingest.crawl.answers import GoneError
from wsdm_adapt.ingest.crawl.outages import SAME_PAGE, Likeness, find_outage
from wsdm_adapt.ingest.sitemap import SitemapSource
from wsdm_adapt.ingest.sitemap.places import APP
from wsdm_adapt.model import Model, Page
from wsdm_adapt.store import nodes, open_store, pages, settings
from wsdm_adapt.text import PageText


@click.command("index")
@click.argument("source", required=False)
@config_option
@json_option
def command(source: str | None, config: Config, as_json: bool) -> None:
    """Read every page's title, words and links.

    SOURCE is a running site (http://localhost:8000), a WSGI or ASGI app (mysite:app) or a folder
    of HTML files. Without it, pages are fetched from the addresses in the sitemap.
    """
    skipped = Skipped()
    gone: list[Page] = []
    likenesses: dict[Page, Likeness] = {}
    sitemap_files: dict[str, bytes] = {}
    with open_source(source, partial(_read_model, config, sitemap_files)) as site:
        records = page_records(site.model, _read(site, config, skipped, likenesses, gone))
    ids = site.model.node_ids
    with open_store(config, create=False) as db:
        outage = find_outage(likenesses, lambda page: pages.find(db, ids[page.node]))
    for page in filter(outage.__contains__, likenesses):
        skipped.add(page.url, SAME_PAGE)
    lost = {ids[page.node] for page in outage}
    if not (records := [record for record in records if record.id not in lost]):
        raise skipped.as_error()
    _save_sitemap(config, sitemap_files)
    if not config.site.read_pages:
        # Nothing else would withdraw or restore a page.
        statuses = {each.id: False for each in records} | {ids[page.node]: True for page in gone}
        with open_store(config) as db, db.transaction():
            nodes.set_withdrawn(db, statuses)
    changed = store_pages(config, site.model, records)
    if as_json:
        print_json({"pages": len(records), "changed": changed, **skipped.as_json()})
        return
    click.echo(f"Read {counted(len(records), 'page')}: {changed:,} new or changed.")
    for line in skipped.lines():
        click.echo(line)


def load_model_through(config: Config, get: Getter | None) -> Model:
    """Return the sitemap, and store any of its files that had to be read from the app."""
    fetched: dict[str, bytes] = {}
    model = _read_model(config, fetched, get)
    _save_sitemap(config, fetched)
    return model


def _read_model(config: Config, fetched: dict[str, bytes], get: Getter | None) -> Model:
    """Return the sitemap. An `app:` one with no stored copy is read by `get`, into `fetched`."""
    try:
        return load_model(config)
    except AdaptError:
        if get is None or not config.site.sitemap_is_in_app:
            raise

    def fetch_from_app(path: str) -> bytes:
        answer = get(LOCAL_ORIGIN + path)
        if answer.status != 200:
            raise AdaptError(f"{APP}{path}: status {answer.status}.")
        fetched[path] = answer.body
        return answer.body

    model = poll_in_stored_order(config, SitemapSource(config, fetch_from_app))
    assert model is not None
    return model


def _save_sitemap(config: Config, fetched: dict[str, bytes]) -> None:
    if fetched:
        with open_store(config) as db:
            settings.save_documents(db, fetched)


def _read(
    site: PageSource,
    config: Config,
    skipped: Skipped,
    likenesses: dict[Page, Likeness],
    gone: list[Page],
) -> Iterator[tuple[Page, PageText]]:
    """Yield the pages that could be read, and fill in the last three arguments."""
    may_ask, wanted = url_filter(config), []
    for page in site.model.pages:
        # A GET of /logout or /cart/clear does something.
        if page.node >= 0 and may_ask(page.url):
            wanted.append(page)
        else:
            skipped.add(page.url, "excluded, or an action")
    with progress("Reading", len(wanted)) as advance:
        for page, result in read_site(site, wanted, config.selectors):
            advance(1)
            if isinstance(result, AdaptError):
                skipped.add(page.url, str(result))
                if isinstance(result, GoneError):
                    gone.append(page)
            else:
                likenesses[page] = Likeness.of(result)
                yield page, result
