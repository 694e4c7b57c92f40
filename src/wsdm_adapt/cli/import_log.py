"""`wsdm-adapt import log`."""

from collections.abc import Callable, Sequence
from datetime import tzinfo
from pathlib import Path
from typing import NamedTuple

import click

from wsdm_adapt.archive.sitemap import load_model
from wsdm_adapt.cli.common import counted, json_option, print_json
from wsdm_adapt.cli.importing import (
    reading,
    rebuild_cache,
    store_sessions,
    with_examples,
    zone_option,
)
from wsdm_adapt.config import Config, load_config
from wsdm_adapt.errors import AdaptError
from wsdm_adapt.ingest.files import node_at
from wsdm_adapt.ingest.logs import (
    Dropped,
    LogScan,
    SitemapDraft,
    form_sessions,
    human_views,
    likeliest_origin,
    log_parser,
)
from wsdm_adapt.ingest.logs.formats import Parser
from wsdm_adapt.ingest.sitemap import write_urlset
from wsdm_adapt.model import host_of, split_address
from wsdm_adapt.store import open_store, overlap
from wsdm_adapt.store.imports import Added

_WORDING = {
    Dropped.UNREADABLE: "unreadable",
    Dropped.NOT_A_VIEW: "errors, redirects and methods other than GET",
    Dropped.ASSET: "images, scripts and other files",
    Dropped.BOT: "bots",
    Dropped.IGNORED: "from ignored addresses",
    Dropped.UNMATCHED: "matched no page",
    Dropped.OTHER_HOST: "for other hosts",
    Dropped.REPEATED: "repeated lines",
    Dropped.LIVE: "from periods that the site recorded itself",
    Dropped.STORED: "imported before",
}


class _Logs(NamedTuple):
    paths: Sequence[str]
    parse: Parser
    zone: tzinfo
    ignored_addresses: Sequence[str]

    def scan(self, page_at: Callable[[str, str], int]) -> LogScan:
        """Read every log file into one scan."""
        scan = LogScan(self.parse, page_at, self.zone, self.ignored_addresses)
        with reading(self.paths) as files:
            for file in files:
                scan.read(file)
        return scan


@click.command("log")
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option("--format", "log_format", metavar="STRING", help="An Apache or nginx format string.")
@click.option(
    "--forwarded-for",
    metavar="FIELD",
    help="Behind a proxy: the header, variable or JSON key that has the visitor's address.",
)
@click.option("--ignore-address", multiple=True, metavar="ADDRESS", help="Leave out a visitor.")
@zone_option
@click.option(
    "--write-sitemap",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Draft a sitemap of the pages in the logs, and import nothing.",
)
@click.option("--site", metavar="URL", help="The draft's site, such as https://example.com.")
# Not the shared option, which loads the file: a site that needs a draft may have none yet.
@click.option("-c", "--config", default="adapt.toml", metavar="FILE", help="The configuration.")
@json_option
def command(
    files: Sequence[str],
    log_format: str | None,
    forwarded_for: str | None,
    ignore_address: Sequence[str],
    zone: tzinfo,
    write_sitemap: Path | None,
    site: str | None,
    config: str,
    as_json: bool,
) -> None:
    """Import sessions from web server access logs.

    Common, Combined and JSON lines need no --format. A FILE may be gzipped, or - for standard
    input. Give all the logs at once, in any order, so that visits which span two stay whole.
    """
    logs = _Logs(files, log_parser(log_format, forwarded_for), zone, ignore_address)
    if write_sitemap:
        _draft(logs, write_sitemap, site, as_json)
    elif site:
        raise click.UsageError("--site goes with --write-sitemap.")
    else:
        _import(logs, load_config(config), as_json)


def _import(logs: _Logs, config: Config, as_json: bool) -> None:
    model = load_model(config)
    scan = logs.scan(
        lambda host, url: node_at(model, f"//{host}{url}" if host in model.hosts else url)
    )
    hosts = {*model.hosts, *map(host_of, config.site.hosts)}
    visits = form_sessions(scan, human_views(scan, hosts), config.sessions.idle_seconds)
    with open_store(config, create=False) as db:
        is_live = overlap.recorded_live(db, visits.time)
        batch = overlap.unstored_views(db, model, *(column[~is_live] for column in visits))
    added = store_sessions(config, model, batch)
    if added.views:
        rebuild_cache(config, model)
    scan.dropped[Dropped.LIVE] = int(is_live.sum())
    scan.dropped[Dropped.STORED] = int((~is_live).sum()) - added.views
    _report(scan, added, as_json)


def _report(scan: LogScan, added: Added, as_json: bool) -> None:
    if as_json:
        print_json(
            {
                "lines": scan.lines,
                "sessions": added.sessions,
                "views": added.views,
                "dropped": {reason: scan.dropped[reason] for reason in Dropped},
                "unmatched_examples": scan.unmatched.examples(),
            }
        )
        return
    click.echo(
        f"Added {counted(added.sessions, 'session')} and {counted(added.views, 'view')}"
        f" from {counted(scan.lines, 'line')}."
    )
    wording = dict(_WORDING)
    wording[Dropped.UNMATCHED] += with_examples(scan.unmatched)
    if dropped := +scan.dropped:
        click.echo("Dropped:")
    for why, count in dropped.most_common():
        click.echo(f"{count:>12,}  {wording[why]}")


def _draft(logs: _Logs, path: Path, site: str | None, as_json: bool) -> None:
    if path.exists():
        raise AdaptError(f"{path} exists already. Name a new file for the draft.")
    origin = (split_address(site) or [""])[0] if site else ""
    if site and not origin:
        raise click.BadParameter("give it as https://example.com.", param_hint="--site")
    draft = SitemapDraft()
    scan = logs.scan(draft.page_at)
    origin = origin or likeliest_origin(scan)
    urls = draft.urls(scan, human_views(scan, [host_of(origin)]))
    if not urls:
        raise AdaptError(f"In {counted(scan.lines, 'line')}, no page was served to two visitors.")
    try:
        with path.open("xb") as file:
            file.write(write_urlset(origin + url for url in urls))
    except OSError as error:
        raise AdaptError(f"{path}: {error.strerror}.") from None
    if as_json:
        print_json({"lines": scan.lines, "pages": len(urls), "site": origin, "sitemap": str(path)})
        return
    click.echo(f"Wrote {counted(len(urls), 'page')} of {origin} to {path}. Nothing was imported.")
    click.echo(
        "Logs do not show which pages are private, so delete those. Then name the file in"
        " [site] sitemap and run this command again without --write-sitemap."
    )
