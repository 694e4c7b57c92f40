"""Options and output that every command shares. rich is imported only when it has to draw."""

import json
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from pathlib import Path

import click

from wsdm_adapt.config import load_config

_config_option = partial(
    click.option,
    "-c",
    "--config",
    default="adapt.toml",
    show_default=True,
    metavar="FILE",
    help="The site's configuration.",
)

# Passes `config: Config`.
config_option = _config_option(callback=lambda ctx, param, value: load_config(value))

# Passes `path: Path`, for a command that has to deal with a missing or broken file.
config_path_option = _config_option("path", type=click.Path(path_type=Path))

# Passes `as_json: bool`.
json_option = click.option("--json", "as_json", is_flag=True, help="Report as JSON.")

_SECONDS_TO_FIRST_LINE = 2

Advance = Callable[[float], None]


def counted(count: int, noun: str) -> str:
    """Return a count with its noun, such as "1 page" or "1,200 pages"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def print_json(report: object) -> None:
    """Print a report as indented JSON."""
    click.echo(json.dumps(report, indent=2))


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print rows under their headers, folded to fit the terminal."""
    from rich.console import Console
    from rich.table import Table

    table = Table(box=None, pad_edge=False)
    for header in headers:
        table.add_column(header, overflow="fold")
    for row in rows:
        table.add_row(*map(str, row))
    # Markup is off because cells hold the site's own text.
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 1000  # A pipe gets each row on one line.
    console.print(table)


def progress(label: str, total: float | None = None) -> AbstractContextManager[Advance]:
    """Show progress on standard error. Call the result with the amount just done."""
    return _bar(label, total) if sys.stderr.isatty() else nullcontext(_plain_lines(label, total))


@contextmanager
def _bar(label: str, total: float | None) -> Iterator[Advance]:
    from rich.console import Console
    from rich.progress import Progress, TimeElapsedColumn

    columns = [*Progress.get_default_columns()[:-1], TimeElapsedColumn()]
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        yield partial(bar.advance, bar.add_task(label.replace("[", r"\["), total=total))


def _plain_lines(label: str, total: float | None) -> Advance:
    """Return a reporter for a log file, which writes a line after 2 seconds, 4, 8 and so on."""
    started, next_line, done = time.monotonic(), _SECONDS_TO_FIRST_LINE, 0.0

    def advance(amount: float) -> None:
        nonlocal next_line, done
        done += amount
        if time.monotonic() - started >= next_line:
            next_line *= 2
            state = f"{min(done / total, 1):.0%}" if total else f"{done:,.0f}"
            click.echo(f"{label}: {state}", err=True)

    return advance
