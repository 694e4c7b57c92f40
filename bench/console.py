"""How long each screen of the console takes on a large site, beside the budget of a second.

python -m bench.console [FOLDER] [--times 10]

FOLDER is one that bench.scale has filled, and this sets its console's password. A simulated site
with text and ratings is always timed, and --times makes it that much larger.
"""

import argparse
import re
import secrets
import time
from contextlib import closing
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from urllib.parse import urlencode

from werkzeug.exceptions import NotFound
from werkzeug.test import Client

from bench.commands import run_command
from bench.synthetic import write_site
from bench.synthetic_pages import write_pages
from bench.synthetic_ratings import RATINGS_A_SESSION, store_ratings
from bench.timing import verdict
from wsdm_adapt import WSGIMiddleware
from wsdm_adapt.archive.sitemap import load_model
from wsdm_adapt.config import load_config
from wsdm_adapt.console.access import set_password
from wsdm_adapt.store import open_store
from wsdm_adapt.worker.child import prepare

_CONSOLE = "/_adapt/console"
_REPEATS = 3
_SESSIONS, _PAGES, _RATERS = 10_000, 2_000, 2_500
_SCREENS = [
    *("/", "/?days=all", "/map", "/map?find=page-7", "/pages", "/pages?find=page-7"),
    *("/pages?only=barred", "/policy", "/advice", "/experiments", "/ratings"),
]


def signed_in_client(app: WSGIMiddleware) -> Client:
    password, client = secrets.token_hex(), Client(app)
    with open_store(app.engine.config) as db:
        set_password(db, password)
    (csrf,) = re.findall('name="csrf" value="(.*?)"', client.get(_CONSOLE).text)
    client.post(f"{_CONSOLE}/login", data={"csrf": csrf, "password": password})
    return client


def load(client: Client, path: str) -> tuple[float, float]:
    """Seconds on the clock, and on the processor."""
    started, started_cpu = time.perf_counter(), time.thread_time()
    response = client.get(_CONSOLE + path)
    if response.status_code != 200 or "Sign out" not in response.text:
        raise SystemExit(f"{path} was not shown: {response.status}")
    return time.perf_counter() - started, time.thread_time() - started_cpu


def time_screens(path: Path, note: str = "") -> None:
    config = load_config(path)
    prepare(config, load_model(config))
    with closing(WSGIMiddleware(NotFound(), config)) as app:
        client, snapshot = signed_in_client(app), app.engine.snapshot
        pages = snapshot.model.pages
        print(f"{snapshot.history.count:,} sessions x {len(pages):,} pages{note}: the console")
        trail = urlencode({"trail": f"{pages[-1].url} {pages[0].url}"})
        for screen in [*_SCREENS, f"/why?{trail}"]:
            first, *later = (load(client, screen) for _ in range(1 + _REPEATS))
            clock, cpu = map(median, zip(*later, strict=True))
            print(
                f"  {screen[:18]:18} first {first[0]:5.2f} s (processor {first[1]:4.2f})"
                f"   then {clock:5.2f} s (processor {cpu:4.2f})   {verdict('1 s', first[0] < 1)}"
            )


def write_rated_site(folder: Path, times: int) -> Path:
    path = write_site(folder, _SESSIONS * times, _PAGES * times)
    path.write_text(f'{path.read_text()}[controls]\nshow = ["rate", "needed"]\n')
    run_command("import sessions sessions.csv", folder)
    run_command(f"import pages {write_pages(folder, _PAGES * times, 1).name}", folder)
    store_ratings(path, _RATERS * times)
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--times", type=int, default=1)
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        ratings = _RATERS * RATINGS_A_SESSION * options.times
        time_screens(write_rated_site(Path(folder), options.times), f", {ratings:,} ratings")
    if options.folder:
        time_screens(options.folder / "adapt.toml")


if __name__ == "__main__":
    main()
