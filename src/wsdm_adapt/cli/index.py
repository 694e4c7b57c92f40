"""`wsdm-adapt index`."""

import math
import random
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial

import click

from wsdm_adapt.archive.sitemap import load_model, poll_in_stored_order
from wsdm_adapt.cli.common import config_option, counted, json_option, print_json, progress
from wsdm_adapt.cli.importing import store_pages
from wsdm_adapt.cli.skipped import Skipped
from wsdm_adapt.config import Config
from wsdm_adapt.engine.block.page_traits import url_filter
from wsdm_adapt.errors import AdaptError
from wsdm_adapt.ingest.crawl import LOCAL_ORIGIN, Getter, PageSource, open_source, read_site
from wsdm_adapt.ingest.crawl.answers import GoneError, MissingFileError
from wsdm_adapt.ingest.crawl.outages import SAME_PAGE, Likeness, find_outage
from wsdm_adapt.ingest.sitemap import SitemapSource
from wsdm_adapt.ingest.sitemap.places import APP
from wsdm_adapt.model import Model, Page
from wsdm_adapt.parallel import forks_allowed
from wsdm_adapt.store import nodes, open_store, pages, settings
from wsdm_adapt.store.pages import PageRecord
from wsdm_adapt.text import PageText
from wsdm_adapt.text.page import clean

_EXAMPLES = 5


@dataclass
class IndexReport:
    """What one reading of a site did, and what it left undone."""

    pages: int = 0
    changed: int = 0
    skipped: Skipped = field(default_factory=Skipped)
    # How many pages were not asked for, since time ran out.
    left: int = 0
    withdrawn: list[str] = field(default_factory=list)
    lacks_most_files: bool = False
    unlisted_files: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        lines = [f"Read {counted(self.pages, 'page')}: {self.changed:,} new or changed."]
        lines += self.skipped.lines()
        if self.withdrawn:
            lines.append(f"Withdrew {_some(self.withdrawn, 'page')}")
        if self.lacks_most_files:
            lines.append("Most pages have no file, so none was withdrawn. Is this the whole site?")
        if self.unlisted_files:
            lines.append(f"The sitemap lacks {_some(self.unlisted_files, 'HTML file')}")
        if self.left:
            lines.append(
                f"{counted(self.left, 'page')} {'is' if self.left == 1 else 'are'} left, which the"
                " wrapped site reads in the background. `wsdm-adapt index` reads them at once."
            )
        return "\n".join(lines)

    def as_json(self) -> dict[str, object]:
        names = "pages", "changed", "withdrawn", "unlisted_files"
        return {name: getattr(self, name) for name in names} | self.skipped.as_json()


def _some(names: list[str], noun: str) -> str:
    shown = ", ".join(clean(name, 120) for name in names[:_EXAMPLES])
    return f"{counted(len(names), noun)}{', such as' if len(names) > _EXAMPLES else ':'} {shown}"


@click.command("index")
@click.argument("source", required=False)
@config_option
@json_option
def command(source: str | None, config: Config, as_json: bool) -> None:
    """Read every page's title, words and links.

    SOURCE is a running site (http://localhost:8000), a WSGI or ASGI app (mysite:app) or a folder
    of HTML files. Without it, pages are fetched from the addresses in the sitemap.
    """
    report = index_site(source, config)
    if as_json:
        print_json(report.as_json())
    else:
        click.echo(report)


def index_site(source: str | None, config: Config, seconds: float = math.inf) -> IndexReport:
    """Read and store the site's pages, or as many as `seconds` allows."""
    report = IndexReport()
    skipped = report.skipped
    gone: dict[Page, GoneError] = {}
    likenesses: dict[Page, Likeness] = {}
    sitemap_files: dict[str, bytes] = {}
    with open_source(source, partial(_read_model, config, sitemap_files)) as site:
        records = list(_read(site, config, seconds, report, likenesses, gone))
    ids = site.model.node_ids
    with open_store(config, create=False) as db:
        outage = find_outage(likenesses, lambda page: pages.find(db, ids[page.node]))
    for page in filter(outage.__contains__, likenesses):
        skipped.add(page.url, SAME_PAGE)
    lost = {ids[page.node] for page in outage}
    if not (records := [record for record in records if record.id not in lost]):
        raise skipped.as_error()
    _save_sitemap(config, sitemap_files)
    withdrawn = [page for page, why in gone.items() if isinstance(why, MissingFileError)]
    # Such a folder is more likely half built, or one part of the site.
    if len(withdrawn) > len(records):
        report.lacks_most_files, withdrawn = True, []
    with open_store(config) as db, db.transaction():
        nodes.withdraw_without_files(db, [ids[page.node] for page in withdrawn])
        if not config.site.read_pages:
            # Nothing else would withdraw or restore a page.
            withdrawn += [page for page in gone if not isinstance(gone[page], MissingFileError)]
            statuses = {each.id: False for each in records}
            nodes.set_withdrawn(db, statuses | {ids[page.node]: True for page in withdrawn})
    report.pages, report.changed = len(records), store_pages(config, site.model, records)
    report.withdrawn = [page.url for page in withdrawn]
    report.unlisted_files = site.folder.unlisted_files(site.model) if site.folder else []
    return report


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
    return read_from_app(config, get, fetched)


def read_from_app(config: Config, get: Getter, fetched: dict[str, bytes]) -> Model:
    """Return the `app:` sitemap as `get` gives it now, and put its files into `fetched`."""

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
    seconds: float,
    report: IndexReport,
    likenesses: dict[Page, Likeness],
    gone: dict[Page, GoneError],
) -> Iterator[PageRecord]:
    """Yield the pages that could be read, and fill in the last three arguments."""
    may_ask, skipped, wanted = url_filter(config), report.skipped, []
    for page in site.model.pages:
        # A GET of /logout or /cart/clear does something.
        if page.node >= 0 and may_ask(page.url):
            wanted.append(page)
        else:
            skipped.add(page.url, "excluded, or an action")
    if seconds < math.inf:
        # What is read in time should show every section's layout, and not only the first's.
        random.Random(0).shuffle(wanted)
    report.left = len(wanted)

    def keep(page: Page, text: PageText) -> tuple[PageRecord, Likeness]:
        return PageRecord.of(site.model.node_ids[page.node], text), Likeness.of(text)

    with progress("Reading", len(wanted)) as advance, forks_allowed():
        for page, result in read_site(site, wanted, keep, config.selectors, seconds):
            advance(1)
            report.left -= 1
            if isinstance(result, AdaptError):
                skipped.add(page.url, str(result))
                if isinstance(result, GoneError):
                    gone[page] = result
            else:
                record, likenesses[page] = result
                yield record
