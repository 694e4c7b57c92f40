"""`wsdm-adapt crawl`."""

from typing import Any

import click

from wsdm_adapt.cli.common import config_option, counted, json_option, print_json, progress
from wsdm_adapt.cli.skipped import Skipped
from wsdm_adapt.config import Config
from wsdm_adapt.engine.block.page_traits import is_action
from wsdm_adapt.errors import AdaptError, did_you_mean
from wsdm_adapt.goal.other_sites.site_index import pack_site
from wsdm_adapt.goal.store import other_sites
from wsdm_adapt.ingest.crawl.spider import Spider
from wsdm_adapt.store import open_store


@click.command("crawl")
@click.argument("names", nargs=-1)
@config_option
@json_option
def command(names: tuple[str, ...], config: Config, as_json: bool) -> None:
    """Index the other sites that [other_sites.crawl] names.

    Without NAMES, all of them. A site that cannot be read keeps the index that it had.
    """
    sites = config.other_sites.crawl
    if not sites:
        example = '"City library" = "https://library.example.org/guides/"'
        raise AdaptError(f"{config.path}: name a site under [other_sites.crawl], as in {example}")
    for name in names:
        if name not in sites:
            hint = did_you_mean(name, list(sites))
            raise AdaptError(f"{config.path}: [other_sites.crawl] has no site {name!r}.{hint}")
    reports, failures = [], []
    for name in names or sites:
        try:
            reports.append(_crawl(config, name, is_quiet=as_json))
        except AdaptError as error:
            reports.append({"site": name, "error": str(error)})
            failures.append(f"{name}: {error}")
    if as_json:
        print_json(reports)
    if failures:
        raise AdaptError("\n".join(failures))
    # This comes last, or a mistyped address would cost the index that it was to replace.
    with open_store(config) as db:
        other_sites.keep_only_indexes(db, sites.values())


def _crawl(config: Config, name: str, is_quiet: bool) -> dict[str, Any]:
    limits = config.other_sites
    spider = Spider(limits.crawl[name], limits.max_pages, limits.max_minutes * 60, is_action)
    skipped = Skipped()
    pages = []
    with progress(name) as advance:
        for url, result in spider:
            advance(1)
            if isinstance(result, AdaptError):
                skipped.add(url, str(result))
            else:
                pages.append((url, result))
    notes = [f"Stopped at the limit of {spider.stopped_by}."] if spider.stopped_by else []
    if not pages:
        raise skipped.as_error(*notes)
    packed = pack_site(pages)
    with open_store(config) as db:
        other_sites.save_index(db, limits.crawl[name], packed)
    if not is_quiet:
        click.echo(f"{name}: indexed {counted(len(pages), 'page')}.")
        for line in skipped.lines() + notes:
            click.echo(line)
    stopped_by = spider.stopped_by or None
    return {"site": name, "pages": len(pages), "stopped_by": stopped_by, **skipped.as_json()}
