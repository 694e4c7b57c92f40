"""Every command as a whole process, on a small and a large simulated site: time and peak memory.

python -m bench.commands [--times 10]

Each is run once, in the order in which an owner would, so each finds the store as the one before
left it. A server is timed until its first page with a block. `evaluate` replays a file of as many
sessions as it would hold out; without --test it would also do the work of `train`. --times makes
the large site that much larger.
"""

import argparse
import json
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from shlex import split
from tempfile import TemporaryDirectory
from typing import NamedTuple

import click

from bench.imports import log_lines
from bench.synthetic import FIRST_START, simulate_trails, write_site
from bench.synthetic_pages import write_pages
from bench.synthetic_ratings import store_ratings
from wsdm_adapt.cli.main import main as cli
from wsdm_adapt.ingest.fetch import FetchError, fetch

# Sessions and pages.
_SMALL_SITE, _LARGE_SITE = (400, 17), (100_000, 2_000)
_PROGRAM = Path(sys.executable).with_name("wsdm-adapt")
_SECONDS_TO_START = 30
_SESSIONS_TO_A_RATER = 40
_LATER = FIRST_START + 365 * 86_400
_PAGE = "<!doctype html><title>{}</title><main><p>{}</p>{}</main>"

# A second configuration has a store of its own, so that the log and the crawl find it empty.
_ON_A_SITE = [
    "init public --consent none -c new/adapt.toml",
    "sitemap public -c new/adapt.toml",
    "import log access.log -c second.toml",
    "import sessions sessions.csv",
    "import goals goals.csv",
    "import pages pages.jsonl",
    "index public",
    "build public",
    "train",
    "evaluate --test later.csv",
    "recommend / /section-0/",
    "explain knn",
    "check",
    "report",
    "password",
    "switch on",
    """changes run 'addLink(navigationAid, node("/"), node("/section-0/page-3"))'""",
    "changes list",
    "changes undo 1",
    "changes redo 1",
    "export sessions",
    "export feedback",
    "export graph",
    "store backup backup.db",
    "store copy copy.db",
    "store restore backup.db --replace",
    "store erase s0",
    "store adopt",
    "store create -c third.toml",
]
_SITE_SERVER = "serve public"
_WHILE_IT_SERVES = ["crawl -c second.toml"]
_WITHOUT_A_SITE = ["--help", "experiment"]
_DEMO_SERVER = "demo"

# Linux counts a parent's memory into its child's peak, so a tiny process has to be the parent.
_LAUNCHER = """
import os, sys, time
started, to_nowhere = time.perf_counter(), (os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)
child = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=[to_nowhere])
_, status, usage = os.wait4(child, 0)
print(time.perf_counter() - started, usage.ru_maxrss / 1024)
sys.exit(status != 0)
"""


class Cost(NamedTuple):
    seconds: float
    peak_megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:6.2f} s {self.peak_megabytes:5.0f} MB"


def run_command(line: str, folder: Path) -> Cost:
    command = [sys.executable, "-S", "-c", _LAUNCHER, _PROGRAM, *split(line)]
    done = subprocess.run(command, cwd=folder, input="a password\n", capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"wsdm-adapt {line} failed:\n{done.stderr}")
    return Cost(*map(float, done.stdout.split()))


@contextmanager
def serving(line: str, folder: Path, port: int) -> Iterator[Cost]:
    command, started = [_PROGRAM, *split(line), "--port", str(port)], time.perf_counter()
    quiet = subprocess.DEVNULL
    with subprocess.Popen(command, cwd=folder, stdout=quiet, stderr=quiet) as server:
        try:
            while not _has_block(f"http://127.0.0.1:{port}/"):
                if server.poll() is not None or time.perf_counter() - started > _SECONDS_TO_START:
                    raise SystemExit(f"wsdm-adapt {line} served no block.")
                time.sleep(0.01)
            seconds = time.perf_counter() - started
            status = Path(f"/proc/{server.pid}/status").read_text()
            yield Cost(seconds, int(status.partition("VmHWM:")[2].split()[0]) / 1024)
        finally:
            server.terminate()


def _has_block(url: str) -> bool:
    with suppress(FetchError):
        return b'<nav class="wsdm-adapt"' in fetch(url, limit=2**20, seconds=_SECONDS_TO_START).body
    return False


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def _write_inputs(folder: Path, sessions: int, pages: int, port: int) -> None:
    config, table = write_site(folder, sessions, pages), folder / "sessions.csv"
    (folder / "access.log").write_text("\n".join(log_lines(table, "Combined")))
    header, *views = table.read_text().splitlines()
    (folder / "goals.csv").write_text("\n".join([header, *views[::100]]))
    (folder / "second.toml").write_text(
        f'{config.read_text()}[store]\nurl = "second.db"\n'
        f'[other_sites.crawl]\nOther = "http://127.0.0.1:{port}/"\n'
    )
    (folder / "third.toml").write_text(f'{config.read_text()}[store]\nurl = "third.db"\n')
    later = enumerate(simulate_trails(min(sessions // 5, 3000), pages, seed=2))
    rows = (f"t{n},{url},{_LATER + n + i}" for n, trail in later for i, url in enumerate(trail))
    (folder / "later.csv").write_text("\n".join([header, *rows]))
    (folder / "new").mkdir()
    for page in map(json.loads, write_pages(folder, pages, 1).read_text().splitlines()):
        links = "".join('<a href="{url}">{text}</a> '.format_map(link) for link in page["links"])
        file = folder / "public" / page["url"].strip("/") / "index.html"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(_PAGE.format(page["title"], page["text"], links))


def _costs_on_a_site(sessions: int, pages: int) -> dict[str, Cost]:
    with TemporaryDirectory() as name:
        folder, port = Path(name), _free_port()
        _write_inputs(folder, sessions, pages, port)
        store_ratings(folder / "adapt.toml", sessions // _SESSIONS_TO_A_RATER)
        costs = {line: run_command(line, folder) for line in _ON_A_SITE}
        with serving(_SITE_SERVER, folder, port) as start:
            costs[_SITE_SERVER] = start
            return costs | {line: run_command(line, folder) for line in _WHILE_IT_SERVES}


def _command_names(group: click.Group = cli) -> Iterator[str]:
    context = click.Context(group)
    for name in group.list_commands(context):
        if isinstance(command := group.get_command(context, name), click.Group):
            yield from (f"{name} {inner}" for inner in _command_names(command))
        else:
            yield name


def _names_by_line() -> dict[str, str]:
    """Stops the benchmark if some command has no line."""
    lines = [*_ON_A_SITE, _SITE_SERVER, *_WHILE_IT_SERVES, *_WITHOUT_A_SITE, _DEMO_SERVER]
    commands = list(_command_names())
    names = {line: name for line in lines for name in commands if f"{line} ".startswith(f"{name} ")}
    if missing := set(commands) - set(names.values()):
        raise SystemExit(f"These commands are not timed: {', '.join(sorted(missing))}")
    return names


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--times", type=int, default=1)
    times, names = parser.parse_args().times, _names_by_line()
    sites = [_SMALL_SITE, (_LARGE_SITE[0] * times, _LARGE_SITE[1] * times)]

    def print_row(line: str, *cells: object) -> None:
        print(f"  {names.get(line, line):18}" + "".join(f"{cell!s:>22}" for cell in cells))

    print("Commands, as whole processes: time and peak memory")
    print_row("sessions x pages", *(f"{sessions:,} x {pages:,}" for sessions, pages in sites))
    by_site = [_costs_on_a_site(*size) for size in sites]
    for line in by_site[0]:
        print_row(line, *(costs[line] for costs in by_site))
    for line in _WITHOUT_A_SITE:
        print_row(line, run_command(line, Path.cwd()))
    with serving(_DEMO_SERVER, Path.cwd(), _free_port()) as start:
        print_row(_DEMO_SERVER, start)


if __name__ == "__main__":
    main()
