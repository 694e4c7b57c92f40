"""What the commands that read files into the store have in common."""

import codecs
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, tzinfo
from functools import wraps
from typing import NamedTuple
from zoneinfo import ZoneInfo

import click

from wsdm_adapt.archive.sitemap import load_model
from wsdm_adapt.cli.common import counted, progress
from wsdm_adapt.config import Config
from wsdm_adapt.errors import AdaptError
from wsdm_adapt.history.log import SessionBatch
from wsdm_adapt.ingest.files import InputFile, Tally
from wsdm_adapt.ingest.sessions import SessionRows, read_sessions
from wsdm_adapt.model import Model
from wsdm_adapt.parallel import forks_allowed
from wsdm_adapt.store import nodes, open_store, pages
from wsdm_adapt.store.imports import Added, add_sessions
from wsdm_adapt.store.pages import PageRecord
from wsdm_adapt.worker.child import prepare

# An import that keeps less than this share of its file more likely has the wrong file or sitemap.
_LEAST_SHARE_KEPT = 0.05
UNMATCHED_ADVICE = "Is it this site's? [site.renamed] and [site.rewrite] map other URLs to pages."


def _encoding(ctx: click.Context, param: click.Parameter, name: str) -> str:
    try:
        codecs.lookup(name)
    except LookupError:
        raise click.BadParameter(f"{name!r} is not an encoding, such as cp1252.") from None
    return name


def _zone(ctx: click.Context, param: click.Parameter, name: str | None) -> tzinfo:
    try:
        return ZoneInfo(name) if name else UTC
    except (KeyError, ValueError, OSError):
        raise click.BadParameter(f"{name!r} is not a time zone, such as Europe/Brussels.") from None


encoding_option = click.option(
    "--encoding", default="UTF-8", show_default=True, callback=_encoding, help="Of the file."
)
date_order_option = click.option(
    "--date-order",
    "day_first",
    callback=lambda ctx, param, order: order == "dmy" if order else None,
    type=click.Choice(["dmy", "mdy"], case_sensitive=False),
    help="For dates such as 01/02/2025, when the file does not show it.",
)
force_option = click.option(
    "--force", is_flag=True, help="Import what is left, even if the file looks like a mistake."
)
zone_option = click.option(
    "--timezone",
    "zone",
    metavar="NAME",
    callback=_zone,
    help="For times that have no offset, such as Europe/Brussels.  [default: UTC]",
)


class CsvOptions(NamedTuple):
    """The options that say what a file of sessions may not say about itself."""

    encoding: str
    zone: tzinfo
    day_first: bool | None

    def read(self, path: str, model: Model) -> SessionRows:
        with reading([path], self.encoding) as [file]:
            return read_sessions(file, model, self.zone, self.day_first)


def csv_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options for CSV, which the command receives as `csv: CsvOptions`."""

    @zone_option
    @date_order_option
    @encoding_option
    @wraps(command)
    def with_options(encoding: str, zone: tzinfo, day_first: bool | None, **others: object) -> None:
        command(csv=CsvOptions(encoding, zone, day_first), **others)

    return with_options


@contextmanager
def reading(paths: Sequence[str], encoding: str = "UTF-8") -> Iterator[list[InputFile]]:
    """Yield the files, with one progress bar for all of them."""
    files = [InputFile(path, encoding) for path in paths]
    sizes = [file.size() or 0 for file in files]
    with progress("Reading", sum(sizes) if all(sizes) else None) as advance:
        yield [replace(file, advance=advance) for file in files]


def refuse_if_little_is_left(kept: int, total: int, cause: str, example: str, force: bool) -> None:
    """Raise an error if none of `total` lines is kept or, without `force`, nearly none."""
    if kept and (force or kept >= total * _LEAST_SHARE_KEPT):
        return
    way_out = f" To import the {kept:,} that can be, add --force." if kept else ""
    raise AdaptError(f"Nothing was imported: {cause}{way_out}\n{example}".rstrip())


def refuse_if_few_match(file: str, matched: int, unmatched: Tally, force: bool) -> None:
    """Raise an error if the file has no rows, or nearly all have URLs outside the sitemap."""
    total = matched + unmatched.count
    cause = f"{InputFile(file)} has no rows."
    if total:
        cause = (
            f"{unmatched.count:,} of {counted(total, 'row')} matched no page in the sitemap"
            f"{with_examples(unmatched)}. {UNMATCHED_ADVICE}"
        )
    example = f"The first is {InputFile(file)}, line {unmatched.first_line}."
    refuse_if_little_is_left(matched, total, cause, example if unmatched.first_line else "", force)


def store_sessions(config: Config, model: Model, batch: SessionBatch) -> Added:
    """Store the sessions with a progress bar, and return how much was new."""
    with open_store(config) as db, progress("Storing", len(batch.node)) as advance:
        return add_sessions(db, model, batch, config.sessions.idle_seconds, advance)


def store_pages(config: Config, model: Model, records: list[PageRecord]) -> int:
    """Store the pages, rebuild the cache if any changed, and return how many did."""
    with open_store(config) as db:
        changed = pages.save(db, records)
        nodes.restore_with_files(db, [record.id for record in records])
    if changed:
        rebuild_cache(config, model)
    return changed


def rebuild_cache(config: Config, model: Model | None = None) -> None:
    """Spare workers a rebuild. The store has changed by now, so the command must not fail here."""
    try:
        with progress("Preparing"), forks_allowed():
            limits = prepare(config, model or load_model(config))
        if advice := limits.advice():
            click.echo(f"Warning: {advice}", err=True)
    except (AdaptError, KeyboardInterrupt, MemoryError) as error:
        cause = str(error) if isinstance(error, AdaptError) else "It was stopped."
        click.echo(f"Warning: the cache was not rebuilt, so workers will do it. {cause}", err=True)


def with_examples(tally: Tally) -> str:
    """Return ", such as ..." for a tally, or "" if it is empty."""
    return f", such as {', '.join(tally.examples())}" if tally.count else ""


def report_unmatched(tally: Tally, noun: str) -> None:
    """Print how many rows or lines matched no page, if any."""
    if tally.count:
        click.echo(f"{counted(tally.count, noun)} matched no page{with_examples(tally)}")
