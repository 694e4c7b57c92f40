"""How long each screen of the console takes on a large site, beside the budget of a second.

python -m bench.console FOLDER

FOLDER is one that bench.scale has filled. This sets its console's password.
"""

import argparse
import re
import secrets
import time
from contextlib import closing
from pathlib import Path
from statistics import median
from urllib.parse import urlencode

from werkzeug.exceptions import NotFound
from werkzeug.test import Client

from bench.timing import verdict
from wsdm_adapt import WSGIMiddleware
from wsdm_adapt.archive.sitemap import load_model
from wsdm_adapt.config import load_config
from wsdm_adapt.console.access import set_password
from wsdm_adapt.store import open_store
from wsdm_adapt.worker.child import prepare

_CONSOLE = "/_adapt/console"
_REPEATS = 5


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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    config = load_config(parser.parse_args().folder / "adapt.toml")
    prepare(config, load_model(config))
    with closing(WSGIMiddleware(NotFound(), config)) as app:
        client, snapshot = signed_in_client(app), app.engine.snapshot
        pages = snapshot.model.pages
        print(f"{snapshot.history.count:,} sessions x {len(pages):,} pages: the console's screens")
        trail = urlencode({"trail": f"{pages[-1].url} {pages[0].url}"})
        screens = ["/", "/?days=all", "/map", "/map?find=page-7", "/policy", f"/why?{trail}"]
        for path in [*screens, "/advice", "/experiments"]:
            first, *later = (load(client, path) for _ in range(1 + _REPEATS))
            clock, cpu = map(median, zip(*later, strict=True))
            print(
                f"  {path[:18]:18} first {first[0]:5.2f} s (processor {first[1]:4.2f})"
                f"   then {clock:5.2f} s (processor {cpu:4.2f})   {verdict('1 s', first[0] < 1)}"
            )


if __name__ == "__main__":
    main()
