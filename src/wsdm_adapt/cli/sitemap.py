"""`wsdm-adapt sitemap`, and the listing of a site's pages that `init` shares with it."""

import os
import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from urllib.parse import quote, urljoin

import click
from lxml import etree

from wsdm_adapt.cli.built_folder import replace_file
from wsdm_adapt.cli.common import config_option, counted, progress
from wsdm_adapt.cli.skipped import Skipped
from wsdm_adapt.config import Config
from wsdm_adapt.engine.block.page_traits import is_action, url_filter
from wsdm_adapt.errors import AdaptError
from wsdm_adapt.ingest.crawl.answers import GoneError
from wsdm_adapt.ingest.crawl.sources import html_files
from wsdm_adapt.ingest.crawl.spider import Spider
from wsdm_adapt.ingest.fetch import origin_of, path_of
from wsdm_adapt.ingest.sitemap import write_urlset

max_pages_option = click.option(
    "--max-pages",
    type=click.IntRange(min=1),
    default=5000,
    show_default=True,
    help="The most to crawl, if the site has no sitemap of its own.",
)
seconds_option = partial(
    click.option, "--seconds", type=click.FloatRange(min=0, min_open=True), show_default=True
)


@click.command("sitemap")
@click.argument("site")
@max_pages_option
@seconds_option(default=600, help="The longest to spend on crawling.")
@config_option
def command(site: str, max_pages: int, seconds: float, config: Config) -> None:
    """Add new pages to the sitemap that `init` wrote, and remove those that are gone.

    SITE is the running site's address, or a folder of HTML files. A running site takes the new
    list up at once.
    """
    require_site(site)
    file = config.path.parent / config.site.sitemap
    origin, listed = _listed_in(file, config)
    may_ask = url_filter(config)
    paths = list_pages(site, max_pages, seconds, listed, lambda url: not may_ask(url))
    before, after = set(listed), set(paths)
    if after != before:
        try:
            replace_file(file.resolve(), write_urlset(origin + path for path in paths))
        except OSError as error:
            raise AdaptError(f"{file}: {error.strerror}.") from None
    changes = f"{len(after - before):,} new, {len(before - after):,} removed"
    click.echo(f"{config.site.sitemap} lists {counted(len(after), 'page')}: {changes}.")


def require_site(site: str) -> None:
    if not (origin_of(site) or Path(site).is_dir()):
        raise AdaptError(
            f"{site} is neither a folder nor an address such as http://localhost:8000."
        )


def list_pages(
    site: str,
    max_pages: int,
    seconds: float,
    listed: Sequence[str] = (),
    is_avoided: Callable[[str], bool] = is_action,
) -> list[str]:
    """Return the paths of a site's pages. One that was `listed` stays unless it proves gone."""
    if not origin_of(site):
        paths = (f"/{file.relative_to(site).as_posix()}" for file in html_files(Path(site)))
        urls = [re.sub(r"/index\.html?$", "/", quote(os.fsencode(path))) for path in paths]
        if not urls:
            raise AdaptError(f"{site}: no page was found.")
        return urls
    known = (urljoin(site, path) for path in listed)
    spider = Spider(site, max_pages, seconds, is_avoided, known=known, is_own=True)
    urls, gone, skipped = [], set(), Skipped()
    with progress("Crawling") as advance:
        for url, result in spider:
            advance(1)
            if isinstance(result, GoneError):
                gone.add(url)
            if isinstance(result, AdaptError):
                skipped.add(url, str(result))
            else:
                urls.append(url)
    notes = []
    if spider.stopped_by:
        notes.append(
            f"The crawl stopped at its limit of {spider.stopped_by}, so pages may be missing."
            " --seconds and --max-pages raise the limits."
        )
    if not urls:
        raise skipped.as_error(*notes)
    for line in skipped.lines() + notes:
        click.echo(line)
    # The wrapped site reads these later, and withdraws any that is not a public page.
    urls += spider.unread()[: max_pages - len(urls)]
    gone = set(map(path_of, gone | spider.redirected))
    kept = [path for path in listed if path not in gone]
    return list(dict.fromkeys([*kept, *map(path_of, urls)]))


def _listed_in(file: Path, config: Config) -> tuple[str, list[str]]:
    """Return the origin and the paths of a sitemap that holds nothing else."""
    try:
        root = etree.fromstring(file.read_bytes(), etree.XMLParser(resolve_entities=False))
        tags = {etree.QName(each).localname for each in root.iter(etree.Element)}
        urls = [url for each in root.iterfind(".//{*}loc") if (url := (each.text or "").strip())]
        origins = {urljoin(url, "/").removesuffix("/") for url in urls}
    except (OSError, ValueError, etree.XMLSyntaxError):
        tags = origins = set()
    if tags != {"urlset", "url", "loc"} or len(origins) != 1:
        raise AdaptError(
            f"{config.path}: [site] sitemap is {config.site.sitemap!r}, which is not a plain list"
            " of one host's URLs, such as `init` writes. A site's own sitemap is never rewritten."
        )
    return origins.pop(), list(map(path_of, urls))
