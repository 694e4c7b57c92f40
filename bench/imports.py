"""How fast sessions and access logs are imported: python -m bench.imports [SESSIONS] [PAGES]

Each figure is a whole command in a new process, start-up and the rebuilt caches included.
"""

import csv
import json
import resource
import subprocess
import sys
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.synthetic import write_site

AGENT = "Mozilla/5.0 (X11; Linux x86_64; rv:{0}.0) Gecko/20100101 Firefox/{0}.0"


def views_in(path: Path) -> Iterator[tuple[str, str, datetime]]:
    with path.open() as file:
        for row in csv.DictReader(file):
            yield row["session"], row["url"], datetime.fromtimestamp(int(row["time"]), UTC)


def iso_rows(path: Path) -> Iterator[str]:
    yield "session,url,time"
    for session, url, moment in views_in(path):
        yield f"{session},{url},{moment.isoformat()}"


def log_lines(path: Path, as_json: bool) -> Iterator[str]:
    """Every line is a page view, which is the slowest kind."""
    for session, url, moment in views_in(path):
        number = int(session[1:])
        fields = {
            "remote_addr": f"2001:db8::{number >> 16:x}:{number & 0xFFFF:x}",
            "time_local": f"{moment:%d/%b/%Y:%T %z}",
            "request": f"GET {url} HTTP/1.1",
            "status": 200,
            "http_referer": "https://example.com/",
            "http_user_agent": AGENT.format(number % 500),
        }
        combined = '{} - - [{}] "{}" {} 5120 "{}" "{}"'
        yield json.dumps(fields) if as_json else combined.format(*fields.values())


def measure(label: str, kind: str, lines: Iterator[str], config: Path) -> None:
    path = config.with_name("input")
    with path.open("w") as file:
        count = sum(file.write(line + "\n") > 0 for line in lines)
    config.write_text(f'[site]\nsitemap = "sitemap.xml"\n[store]\nurl = "{label}.db"\n')
    command = [Path(sys.executable).with_name("wsdm-adapt"), "import", kind, path, "-c", config]
    for turn in ("first", "again"):
        start, busy_before = time.perf_counter(), busy_seconds()
        subprocess.run(command, check=True, capture_output=True)
        seconds, busy = time.perf_counter() - start, busy_seconds() - busy_before
        print(
            f"{label:13} {turn}  {count:,} lines in {seconds:5.1f} s: {count / seconds:7,.0f} a"
            f" second, {count / busy:7,.0f} a CPU second"
        )


def busy_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main(sessions: int = 100_000, pages: int = 2_000) -> None:
    with TemporaryDirectory() as folder:
        config = write_site(Path(folder), sessions, pages)
        source = config.with_name("sessions.csv")
        measure("CSV, Unix", "sessions", iter(source.read_text().splitlines()), config)
        measure("CSV, ISO", "sessions", iso_rows(source), config)
        measure("Combined log", "log", log_lines(source, as_json=False), config)
        measure("JSON log", "log", log_lines(source, as_json=True), config)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
