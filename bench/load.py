"""Throughput with and without the middleware, and a soak, with wrk on loopback.

python -m bench.load FOLDER [--seconds 20] [--soak-minutes 10]

FOLDER is a site that bench.scale has made. One gunicorn worker serves a Flask view, which leaves
the other core to wrk and to our child process.
"""

import argparse
import json
import re
import subprocess
import time
from pathlib import Path

from bench.drivers import BROWSER
from bench.timing import html_page
from tests.support.servers import Server, gunicorn
from tests.support.sites import run

_APP = """
from pathlib import Path
from flask import Flask
from wsdm_adapt_flask import Adapt

def bare():
    app, page = Flask("site"), Path("page.html").read_text()
    app.add_url_rule("/", "home", lambda: page)
    app.add_url_rule("/<path:rest>", "page", lambda rest: page)
    return app

def adapted():
    app = bare()
    Adapt(app, "adapt.toml")
    return app
"""
_CONNECTIONS = 8
_SAMPLE_SECONDS = 60


def start_wrk(server: Server, seconds: int) -> subprocess.Popen[str]:
    script = Path(__file__).with_name("visitors.lua")
    headers = [
        word for name, value in BROWSER.items() for word in ("-H", f"{name.title()}: {value}")
    ]
    # A thread for each connection, because a script's state, here the cookie, is a thread's.
    shape = [f"-t{_CONNECTIONS}", f"-c{_CONNECTIONS}", f"-d{seconds}s", "--latency"]
    command = [
        "wrk",
        *shape,
        *headers,
        "-s",
        script,
        server.origin,
        "--",
        server.folder / "trails.txt",
    ]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


def summary(wrk: subprocess.Popen[str]) -> str:
    output = wrk.communicate()[0]
    rate, median, p99, total = (
        re.findall(pattern, output)[0]
        for pattern in (r"Requests/sec:\s+(\d+)", r"50%\s+(\S+)", r"99%\s+(\S+)", r"(\d+) requests")
    )
    errors = "; ".join(re.findall(r"(?:Non-2xx|Socket errors).*", output)) or "no errors"
    return f"{int(rate):,} requests/s, median {median}, p99 {p99}, {int(total):,} sent, {errors}"


def worker_megabytes(server: Server) -> float:
    pid = server.process.pid
    (worker,) = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return (
        int(re.findall(r"RssAnon:\s+(\d+)", Path(f"/proc/{worker}/status").read_text())[0]) / 1024
    )


def stored_views(folder: Path) -> int:
    return int(json.loads(run("report", "--json", "-c", folder / "adapt.toml").stdout)["views"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seconds", type=int, default=20)
    parser.add_argument("--soak-minutes", type=int, default=10)
    options = parser.parse_args()
    folder = options.folder.absolute()
    (folder / "app.py").write_text(_APP)
    (folder / "page.html").write_text(html_page())
    trails = json.loads((folder / "trails.json").read_text())
    (folder / "trails.txt").write_text("".join(" ".join(trail) + "\n" for trail in trails))

    for name in ("bare", "adapted"):
        with gunicorn(folder, f"app:{name}()", "--preload") as server:
            print(f"{name}: {summary(start_wrk(server, options.seconds))}", flush=True)
            server.stop()
    if options.soak_minutes:
        before = stored_views(folder)
        with gunicorn(folder, "app:adapted()", "--preload") as server:
            wrk = start_wrk(server, options.soak_minutes * _SAMPLE_SECONDS)
            for minute in range(1, options.soak_minutes + 1):
                time.sleep(_SAMPLE_SECONDS)
                print(
                    f"minute {minute}: the worker has {worker_megabytes(server):.0f} MB", flush=True
                )
            print(f"soak: {summary(wrk)}")
            server.stop()
        print(f"{stored_views(folder) - before:,} views stored")


if __name__ == "__main__":
    main()
