"""`wsdm-adapt import log`."""

from collections.abc import Callable, Sequence
from datetime import tzinfo
from pathlib import Path
from typing import NamedTuple

import click

from wsdm_adapt.archive.sitemap import load_model
from wsdm_adapt.cli.common import counted, json_option, print_json
from wsdm_adapt.cli.importing import (
    UNMATCHED_ADVICE,
    date_order_option,
    force_option,
    reading,
    rebuild_cache,
    refuse_if_little_is_left,
    store_sessions,
    with_examples,
    zone_option,
)
from wsdm_adapt.config import Config, load_config
from wsdm_adapt.errors import AdaptError
from wsdm_adapt.ingest.files import node_at
from wsdm_adapt.ingest.logs import (
    Dropped,
    LogParser,
    LogScan,
    LogSessions,
    SitemapDraft,
    form_sessions,
    human_views,
    likeliest_origin,
)
from wsdm_adapt.ingest.sitemap import write_urlset
from wsdm_adapt.memory import killed_first
from wsdm_adapt.model import host_of, split_address
from wsdm_adapt.store import open_store, overlap
from wsdm_adapt.store.imports import Added

_WORDING = {
    Dropped.UNREADABLE: "unreadable",
    Dropped.NO_REQUEST: "headers and other output",
    Dropped.NOT_A_VIEW: "errors, redirects and methods other than GET",
    Dropped.ASSET: "images, scripts and other files",
    Dropped.BOT: "bots",
    Dropped.PROXY: "with a proxy's address, not the visitor's",
    Dropped.IGNORED: "from ignored addresses",
    Dropped.UNMATCHED: "matched no page",
    Dropped.OTHER_HOST: "for other hosts",
    Dropped.REPEATED: "repeated lines",
    Dropped.LIVE: "from periods that the site recorded itself",
    Dropped.STORED: "imported before",
}
_ADVICE = {
    Dropped.UNREADABLE: "Give the server's format string with --format.",
    Dropped.NO_REQUEST: "Is this the access log?",
    Dropped.NOT_A_VIEW: "Is this the log of a server that only redirects, as one on port 80 may?",
    Dropped.ASSET: "Are the pages in another server's log?",
    Dropped.BOT: "A line with no user agent counts as one. If the server logs none, leave that"
    " field unnamed in --format. If a CDN puts its own name there, import the CDN's log.",
    Dropped.UNMATCHED: UNMATCHED_ADVICE,
    Dropped.OTHER_HOST: "If the site has another name, add that to [site] hosts.",
}
# A good log may consist almost wholly of these.
_EXPECTED = (Dropped.NO_REQUEST, Dropped.ASSET, Dropped.IGNORED, Dropped.REPEATED)


class _Logs(NamedTuple):
    paths: Sequence[str]
    parser: LogParser
    zone: tzinfo
    ignored_addresses: Sequence[str]
    day_first: bool | None
    force: bool

    def scan(self, page_at: Callable[[str, str], int]) -> LogScan:
        """Read every log file into one scan."""
        scan = LogScan(self.parser, page_at, self.zone, self.ignored_addresses, self.day_first)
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
@date_order_option
@force_option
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
@killed_first()
def command(
    files: Sequence[str],
    log_format: str | None,
    forwarded_for: str | None,
    ignore_address: Sequence[str],
    zone: tzinfo,
    day_first: bool | None,
    force: bool,
    write_sitemap: Path | None,
    site: str | None,
    config: str,
    as_json: bool,
) -> None:
    """Import sessions from web server access logs.

    A server's default format needs no --format, nor does a log that names its fields. A FILE may
    be gzipped, or - for standard input. Give all the logs at once, in any order, so that visits
    which span two stay whole.
    """
    logs = _Logs(
        files, LogParser(log_format, forwarded_for), zone, ignore_address, day_first, force
    )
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
    kept = human_views(scan, hosts, force=logs.force)
    visits = form_sessions(scan, kept, config.sessions.idle_seconds)
    _refuse_if_little_is_left(scan, len(visits.page), logs.force)
    with open_store(config, create=False) as db:
        is_live = overlap.recorded_live(db, visits.time)
        visits = LogSessions._make(column[~is_live] for column in visits)
        batch = overlap.unstored_views(db, model, *visits)
    del visits  # Each step needs the memory of the one before.
    added = store_sessions(config, model, batch)
    del batch
    if added.views:
        rebuild_cache(config, model)
    scan.dropped[Dropped.LIVE] = int(is_live.sum())
    scan.dropped[Dropped.STORED] = int((~is_live).sum()) - added.views
    _report(scan, added, as_json)


def _refuse_if_little_is_left(scan: LogScan, kept: int, force: bool) -> None:
    """Raise an error that names the commonest reason, if nearly every page view was dropped."""
    dropped = +scan.dropped
    unexpected = {why: count for why, count in dropped.items() if why not in _EXPECTED}
    cause, example = "the logs are empty.", ""
    if dropped:
        why = max(unexpected or dropped, key=dropped.__getitem__)
        cause = f"{dropped[why]:,} of {counted(scan.lines, 'line')} were dropped ({_WORDING[why]})."
        cause, example = f"{cause} {_ADVICE.get(why, '')}".rstrip(), scan.examples.get(why, "")
    refuse_if_little_is_left(kept, kept + sum(unexpected.values()), cause, example, force)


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
    urls = draft.urls(scan, human_views(scan, [host_of(origin)], force=logs.force))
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
