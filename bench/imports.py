"""How fast sessions and access logs are imported: python -m bench.imports [DATA]

Each figure is a whole command in a new process, start-up and the rebuilt caches included.
"""

import argparse
import csv
import gzip
import json
import time
import uuid
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from operator import itemgetter
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.requests import command
from bench.synthetic import write_site
from bench.timing import verdict

SESSIONS, PAGES = 100_000, 2_000
BUDGETS = {"sessions": 200_000, "log": 40_000}
SECOND = timedelta(seconds=1)
AGENT = "Mozilla/5.0 (X11; Linux x86_64; rv:{0}.0) Gecko/20100101 Firefox/{0}.0"


def views_in(path: Path) -> Iterator[tuple[str, str, datetime]]:
    with path.open() as file:
        for row in csv.DictReader(file):
            yield row["session"], row["url"], datetime.fromtimestamp(int(row["time"]), UTC)


def iso_rows(path: Path) -> Iterator[str]:
    yield "session,url,time"
    for session, url, moment in views_in(path):
        yield f"{session},{url},{moment.isoformat()}"


def analytics_rows(path: Path) -> Iterator[str]:
    """As a busy site's are exported: random names, whole URLs, and visits mingled in time."""
    yield "session,url,time"
    # Sessions start 20 s apart. Here a hundred start together.
    views = (
        (name, url, at - int(name[1:]) % 100 * 20 * SECOND) for name, url, at in views_in(path)
    )
    for session, url, moment in sorted(views, key=itemgetter(2)):
        name = uuid.uuid5(uuid.NAMESPACE_URL, session)
        yield f"{name},https://example.com{url},{moment:%FT%TZ}"


# As each is written, but for the fields that vary.
LOG_FORMATS = {
    "Combined": '{address} - - [{time:%d/%b/%Y:%T %z}] "GET {url} HTTP/1.1" 200 5120'
    ' "https://example.com/" "{agent}"',
    "JSON": '{{"remote_addr": "{address}", "time_local": "{time:%d/%b/%Y:%T %z}",'
    ' "request": "GET {url} HTTP/1.1", "status": 200, "http_referer": "https://example.com/",'
    ' "http_user_agent": "{agent}"}}',
    "ELB": "h2 {time:%FT%T}.{serial:06}Z app/web/50dc6c49 {address}:{port} 10.0.0.1:80 0.000 0.048"
    ' 0.000 200 200 34 5120 "GET https://example.com:443{url} HTTP/2.0" "{agent}"'
    ' ECDHE-RSA-AES128-GCM-SHA256 TLSv1.2 arn:aws:web "Root=1-{serial:x}" "example.com"',
    "Heroku": '{time:%FT%T}.{serial:06}+00:00 heroku[router]: at=info method=GET path="{url}"'
    ' host=example.com request_id=8601b555-6a83-4c12-8269-{serial:012x} fwd="{address}" dyno=web.1'
    " connect=1ms service=18ms status=200 bytes=5120 protocol=https",
}


def log_lines(path: Path, log_format: str) -> Iterator[str]:
    """Every line is a page view, which is the slowest kind."""
    for line, (session, url, moment) in enumerate(views_in(path)):
        number = int(session[1:])
        yield LOG_FORMATS[log_format].format(
            address=f"2001:db8::{number >> 16:x}:{number & 0xFFFF:x}",
            port=1024 + line % 60_000,
            time=moment,
            serial=line % 10**6,
            url=url,
            agent=AGENT.format(number % 500),
        )


def write(path: Path, lines: Iterable[str]) -> Path:
    opener = gzip.open if path.suffix == ".gz" else open
    with opener(path, "wt") as file:
        file.writelines(line + "\n" for line in lines)
    return path


def measure(label: str, kind: str, path: Path, sitemap: Path) -> None:
    with TemporaryDirectory() as folder:
        config = Path(folder, "adapt.toml")
        config.write_text(f'[site]\nsitemap = "{sitemap}"\n')
        rates, slowest = [], 0.0
        for turn in ("first", "again"):
            started = time.perf_counter()
            report = json.loads(command("import", kind, path, "-c", config, "--json"))
            seconds, count = time.perf_counter() - started, report.get("rows") or report["lines"]
            rates.append(f"{turn} {seconds:5.2f} s, {count / seconds:7,.0f} a second")
            slowest = max(slowest, seconds)
    judged = verdict(f"{BUDGETS[kind]:,}", count / slowest >= BUDGETS[kind])
    print(f"  {label:20} {count:9,} lines: {'; '.join(rates)}; {judged}", flush=True)


def measure_simulated(folder: Path) -> None:
    write_site(folder, SESSIONS, PAGES)
    source, sitemap = folder / "sessions.csv", folder / "sitemap.xml"
    for label, kind, name, lines in [
        ("CSV, Unix", "sessions", "unix.csv", source.read_text().splitlines()),
        ("CSV, Unix, gzipped", "sessions", "unix.csv.gz", source.read_text().splitlines()),
        ("CSV, ISO", "sessions", "iso.csv", iso_rows(source)),
        ("CSV, ISO, gzipped", "sessions", "iso.csv.gz", iso_rows(source)),
        ("CSV, mingled", "sessions", "mingled.csv", analytics_rows(source)),
        *((f"{name} log", "log", f"{name}.log", log_lines(source, name)) for name in LOG_FORMATS),
    ]:
        measure(label, kind, write(folder / name, lines), sitemap)


def measure_real(data: Path, folder: Path) -> None:
    for name in ("wikispeedia", "shop"):
        measure(name, "sessions", data / name / "train.csv.gz", data / name / "sitemap.xml.gz")
    log, sitemap = data / "logs" / "nasa-common.log.gz", folder / "nasa.xml"
    command("import", "log", log, "--write-sitemap", sitemap)
    measure("NASA log", "log", log, sitemap)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, help="the folder of public data sets")
    data = parser.parse_args().data
    print("Imports, as whole commands")
    with TemporaryDirectory() as folder:
        measure_simulated(Path(folder))
        if data:
            measure_real(data.resolve(), Path(folder))


if __name__ == "__main__":
    main()
