"""`wsdm-adapt init`."""

import json
import os
import re
import shlex
import sys
from pathlib import Path
from urllib.parse import urljoin, urlsplit

import click
import numpy as np

from wsdm_adapt.cli import index
from wsdm_adapt.cli.common import config_path_option, counted
from wsdm_adapt.cli.frameworks import indented, path_from, wrapping_advice
from wsdm_adapt.cli.sitemap import list_pages, max_pages_option, require_site, seconds_option
from wsdm_adapt.config import Config, load_config
from wsdm_adapt.engine.engine import Engine
from wsdm_adapt.errors import AdaptError
from wsdm_adapt.ingest.discovery import sitemap_candidates, sitemap_files
from wsdm_adapt.ingest.fetch import Fetched, origin_of, path_of
from wsdm_adapt.ingest.sitemap import SitemapError, read_sitemap, write_urlset
from wsdm_adapt.ingest.sitemap.document import HTML_PAGE
from wsdm_adapt.ingest.sitemap.places import APP, MissingSitemapError, reusing_downloads
from wsdm_adapt.store import open_store, settings

_BANNERS = {
    "cookiebot": ("CookieConsent", "statistics:true"),
    "onetrust": ("OptanonConsent", "C0002:1"),
    "klaro": ("klaro", '"adapt":true'),
}
_DEVELOPMENT_HOST = re.compile(r"(.+\.)?localhost|127\.[\d.]+|::1|0\.0\.0\.0")

_TEMPLATE = """\
# Paths are relative to this file. `wsdm-adapt check` validates it.
# Restart the site after a change: a development server's reloader does not watch it.

[site]
# Only the pages that it lists are ever recorded or offered.
sitemap = {sitemap}

[store]
# Keep {store}* out of version control, and out of anything that you publish.
url = "{store}"

[policy]
# A bundled policy (blend, goal, knn, bayes) or an .asl file of your own.
use = "blend"

[block]
links = 5
# "list", or "cards" with each page's picture, description, and price or date.
layout = "list"
# Uncomment to record and compute for a while without changing any page.
# shadow = true

[unlisted]
# Patterns of pages outside the sitemap that get a block too, such as "/basket/".
pages = []
# Whether the 404 page offers the pages that best fit the missing URL. Its status stays 404.
{not_found}

[editorial]
# Pages never to offer, such as a receipt or a thank-you page. * stands for any characters.
exclude = []

[cache]
# Set false if no CDN or caching proxy is in front. Pages marked `public` then get personal links.
shared = true
{consent}"""

_CONSENT = """
[consent]
# Until the banner's cookie holds this pattern, a visitor gets no cookie and is not followed.
cookie = {}
pattern = {}
"""


@click.command()
@click.argument("site", required=False)
@click.option(
    "--consent",
    type=click.Choice(["none", *_BANNERS, "other"], case_sensitive=False),
    help="The banner that must agree to our cookie, or none. Asked if not given.",
)
@max_pages_option
@seconds_option(default=15, help="The longest to spend on crawling, and then on reading pages.")
@click.option(
    "--not-found/--no-not-found",
    default=None,
    help="Whether the 404 page offers pages that fit the missing URL. Asked at a terminal.",
)
@config_path_option
@click.pass_context
def command(
    context: click.Context,
    site: str | None,
    consent: str | None,
    max_pages: int,
    seconds: float,
    not_found: bool | None,
    path: Path,
) -> None:
    """Write adapt.toml for a site, and read its pages.

    SITE is the running site's address, such as http://localhost:8000, or a folder of HTML files.
    """
    path = path.absolute()
    if path.exists():
        raise AdaptError(f"{path} exists already. Edit it, or move it away to start afresh.")
    site = site or click.prompt("The running site's address, or a folder of HTML files")
    require_site(site)
    if not path.parent.is_dir():
        raise AdaptError(f"{path} cannot be written: there is no folder {path.parent}.")
    downloads = context.with_resource(reusing_downloads())
    sitemap = _find_sitemap(site, path)
    consent_section = _ask_about_consent(consent)
    not_found_line = _ask_about_404(not_found)
    is_drafted = sitemap is None
    if sitemap is None:
        sitemap = _draft_sitemap(site, path.with_name("sitemap.xml"), max_pages, seconds)
    # Within the site's own folder, only a hidden name keeps the store from being served.
    is_in_site = not origin_of(site) and path.resolve().is_relative_to(Path(site).resolve())
    store = ".adapt.db" if is_in_site else "adapt.db"
    text = _TEMPLATE.format(
        sitemap=_toml(sitemap), store=store, consent=consent_section, not_found=not_found_line
    )
    _write_new(path, text.encode())
    click.echo(f"Wrote {path_from(Path.cwd(), path)}.")
    try:
        config = load_config(path)
        if config.site.sitemap_is_in_app:
            _store_sitemaps(config, downloads)
        click.echo(index.index_site(site, config, seconds))
    except AdaptError as error:
        click.echo(f"{error}\nThe site will read its pages itself, once it is wrapped.")
    else:
        _choose_layout(path)
    click.echo("\n" + "\n".join(_next_steps(site, path, is_drafted)), nl=False)


def _store_sitemaps(config: Config, downloads: dict[str, Fetched]) -> None:
    """Store the files of an `app:` sitemap, as the wrapped site will."""
    bodies = {path_of(url): each.body for url, each in downloads.items() if each.status == 200}
    with open_store(config) as db:
        settings.save_documents(db, bodies)


def _choose_layout(path: Path) -> None:
    """Change the new file's layout to cards if most of the pages read have a picture."""
    with Engine.open(path) as engine:
        offerable, titles = engine.snapshot.offerable, engine.snapshot.corpus.titles
    is_read = np.array([bool(titles[node]) for node in range(len(offerable.anywhere))])
    # A list is seldom offered, and many a site has more tags than articles.
    pages = offerable.anywhere & ~offerable.is_list & is_read
    pictured = int((offerable.attributes.known("image") & pages).sum())
    if pictured > pages.sum() / 2:
        text = path.read_text(encoding="utf-8")
        path.write_text(text.replace('layout = "list"', 'layout = "cards"'), encoding="utf-8")
        click.echo(f"{counted(pictured, 'page')} have their own picture, so links will be cards.")


def _next_steps(site: str, config_path: Path, is_drafted: bool) -> list[str]:
    """Return what to do next. Each command in it runs as it stands, from this directory."""
    config = path_from(Path.cwd(), config_path)
    options = [] if config == "adapt.toml" else ["-c", config]

    def step(heading: str, *words: str) -> str:
        return indented(heading, shlex.join(["wsdm-adapt", *words, *options]))

    is_folder = not origin_of(site)
    steps = [advice] if (advice := wrapping_advice(config_path, is_folder=is_folder)) else []
    site = f"./{site}" if site.startswith("-") else site
    if is_folder:
        if os.access(site, os.W_OK):
            steps.append(step("To write blocks into the files, for any host:", "build", site))
        steps.append(step("To serve the folder, with personal blocks:", "serve", site))
    else:
        steps.append(step("Then restart the site, and run:", "check", "--url", site))
    if is_drafted:
        heading = "New pages are offered once they are listed. Run this then, or on a schedule:"
        steps.append(step(heading, "sitemap", site))
    return [
        *steps,
        step("To turn on the console, at /_adapt/console:", "password"),
        indented("To see how to start from your access logs:", "wsdm-adapt import log --help"),
    ]


def _find_sitemap(site: str, config_path: Path) -> str | None:
    """Return the value for [site] sitemap, or None if the site has no sitemap."""
    if origin_of(site):
        places = sitemap_candidates(site)
    else:
        places = [path_from(config_path.parent, file) for file in sitemap_files(Path(site))]
    if config_path.with_name("sitemap.xml").exists():
        places.append("sitemap.xml")
    for place in dict.fromkeys(places):
        trial = Config.model_validate({"site": {"sitemap": place}}, context={"path": config_path})
        try:
            pages = len(read_sitemap(trial).pages)
        except SitemapError as error:
            # Some sites answer every URL with a page.
            is_absent = isinstance(error, MissingSitemapError) or HTML_PAGE in str(error)
            if place.endswith("robots.txt") or not is_absent:
                cause = str(error).removeprefix(f"{place}: ")
                click.echo(f"Warning: {place} is not used: {cause}", err=True)
            continue
        click.echo(f"Found {place}, with {counted(pages, 'page')}.")
        # A development server's address will not hold in production, where the same app serves it.
        if _DEVELOPMENT_HOST.fullmatch(urlsplit(place).hostname or ""):
            return APP + path_of(place)
        return place
    return None


def _draft_sitemap(site: str, file: Path, max_pages: int, seconds: float) -> str:
    if file.exists():
        raise AdaptError(f"{file} is not a sitemap that can be read. Mend it or move it away.")
    click.echo("The site has no sitemap, so its pages are being listed.")
    origin = urljoin(site, "/").removesuffix("/") if origin_of(site) else ""
    urls = [origin + path for path in list_pages(site, max_pages, seconds)]
    _write_new(file, write_urlset(urls))
    click.echo(
        f"Wrote {file.name}, with {counted(len(urls), 'page')}."
        " Put any that are not to be offered in [editorial] exclude."
    )
    return file.name


def _ask_about_consent(banner: str | None) -> str:
    if banner is None:
        question = "Must visitors consent before the site sets a cookie?"
        try:
            if not click.confirm(question, default=None):
                return ""
        except click.Abort:
            if sys.stdin.isatty():
                raise
            click.echo()
            raise AdaptError("No answer came. Pass --consent none, or name your banner.") from None
        choices = click.Choice([*_BANNERS, "other"], case_sensitive=False)
        banner = click.prompt("Which banner asks them?", type=choices)
    if banner == "none":
        return ""
    cookie, pattern = _BANNERS.get(banner) or (
        click.prompt("The name of the banner's cookie"),
        re.escape(click.prompt("Text that its value holds only after consent")),
    )
    return _CONSENT.format(_toml(cookie), _toml(pattern))


def _ask_about_404(is_wanted: bool | None) -> str:
    """Return the line for [unlisted]. A script that gives no answer gets it commented out."""
    if is_wanted is None and sys.stdin.isatty():
        question = "Should the 404 page offer the pages that best fit the missing URL?"
        is_wanted = click.confirm(question, default=True)
    return "# not_found = true" if is_wanted is None else f"not_found = {json.dumps(is_wanted)}"


def _toml(text: str) -> str:
    # A JSON string is a TOML string too.
    return json.dumps(text, ensure_ascii=False)


def _write_new(file: Path, content: bytes) -> None:
    try:
        with file.open("xb") as stream:
            stream.write(content)
    except OSError as error:
        raise AdaptError(f"{file}: {error.strerror}.") from None
