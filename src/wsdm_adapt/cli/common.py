"""Options and output that every command shares."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

import click
from rich.console import Console
from rich.progress import Progress, TimeElapsedColumn
from rich.table import Table

from wsdm_adapt.config import load_config

# Passes `config: Config`.
config_option = click.option(
    "-c",
    "--config",
    default="adapt.toml",
    show_default=True,
    metavar="FILE",
    callback=lambda ctx, param, value: load_config(value),
    help="The site's configuration.",
)

# Passes `as_json: bool`.
json_option = click.option("--json", "as_json", is_flag=True, help="Report as JSON.")

_SECONDS_BETWEEN_PLAIN_LINES = 2


def print_json(report: object) -> None:
    click.echo(json.dumps(report, indent=2))


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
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


@contextmanager
def progress(label: str, total: float | None = None) -> Iterator[Callable[[float], None]]:
    """Shows progress on standard error. Call the result with the amount just done."""
    console = Console(stderr=True)
    columns = [*Progress.get_default_columns()[:-1], TimeElapsedColumn()]
    bar = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
    task_id = bar.add_task(label.replace("[", r"\["), total=total)
    task = bar.tasks[0]
    next_line = _SECONDS_BETWEEN_PLAIN_LINES

    def advance(amount: float) -> None:
        nonlocal next_line
        bar.advance(task_id, amount)
        if bar.disable and (task.elapsed or 0) >= next_line:
            next_line *= 2
            done = f"{task.percentage:.0f}%" if total else f"{task.completed:,.0f}"
            click.echo(f"{label}: {done}", err=True)

    with bar:
        yield advance
