"""A site that serves, rebuilds and trains under gunicorn, within a container's memory limit.

python -m bench.container [DATA] [--seconds 600] [--megabytes 512] [--workers 2]

The site is Wikispeedia, from the folder of public data sets, or else a simulated one with as many
pages and sessions. It starts with no cache. Every two minutes a page is edited and training is
made due, so that all of the heaviest work is done again.

The limit is that of a new cgroup beneath this process's own, which holds only the server. Where
none can be made, nothing is enforced, and the sum of the server's PSS is compared with the limit.
"""

import argparse
import csv
import html
import http.client
import json
import os
import shutil
import tempfile
import threading
import time
import zlib
from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import cycle
from pathlib import Path
from urllib.parse import unquote, urlsplit

from bench.requests import command
from bench.synthetic import write_site
from bench.synthetic_pages import write_pages
from bench.timing import verdict
from tests.support.servers import HOST, Server
from wsdm_adapt.archive.training import LAST_ATTEMPT
from wsdm_adapt.config import load_config
from wsdm_adapt.ingest.files import InputFile
from wsdm_adapt.store import open_store, pages, settings

_MEGABYTE = 2**20
_SESSIONS, _PAGES = 23_000, 4_604
_REQUESTS_A_SECOND = 20
_VISITORS_AT_ONCE = 60
_SECONDS_BETWEEN_EDITS = 120
_SECONDS_BETWEEN_LOOKS = 0.1
# It imports only what a site would. Its pages are files, named by a checksum of their paths.
_APP = """
import pathlib, zlib
import flask
from wsdm_adapt import WSGIMiddleware

app = flask.Flask("site")

@app.get("/")
@app.get("/<path:path>")
def page(path=""):
    file = pathlib.Path("html", str(zlib.crc32(flask.request.path.encode())))
    return file.read_text() if file.exists() else ("No such page", 404)

app.wsgi_app = WSGIMiddleware(app.wsgi_app, "adapt.toml")
"""


def make_site(folder: Path, data: Path | None) -> list[list[str]]:
    """Write the app, its pages and its store, and return the stored sessions' trails."""
    if data:
        sitemap, text, sessions = (
            data.resolve() / "wikispeedia" / name
            for name in ("sitemap.xml.gz", "pages.jsonl.gz", "train.csv.gz")
        )
        (folder / "adapt.toml").write_text(f'[site]\nsitemap = "{sitemap}"\n')
    else:
        write_site(folder, _SESSIONS, _PAGES)
        text, sessions = write_pages(folder, _PAGES, seed=1), folder / "sessions.csv"
    command("import", "sessions", sessions, "-c", folder / "adapt.toml")
    command("import", "pages", text, "-c", folder / "adapt.toml")
    shutil.rmtree(folder / "adapt.db.cache")
    (folder / "app.py").write_text(_APP)
    (folder / "html").mkdir()
    for page in map(json.loads, InputFile(str(text)).lines()):
        name = zlib.crc32(unquote(urlsplit(page["url"]).path).encode())
        (folder / "html" / str(name)).write_text(as_html(page))
    # Files that this process has cached would cost the server's group nothing.
    os.sync()
    for path in filter(Path.is_file, folder.rglob("*")):
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    trails = defaultdict(list)
    for row in csv.DictReader(InputFile(str(sessions)).lines()):
        trails[row["session"]].append(urlsplit(row["url"]).path)
    return list(trails.values())


def as_html(page: dict) -> str:
    title = html.escape(page["title"])
    text = "".join(f"<p>{html.escape(line)}</p>" for line in page["text"].splitlines())
    links = " ".join(
        f'<a href="{html.escape(link["url"])}">{html.escape(link["text"])}</a>'
        for link in page["links"]
    )
    main = f"<main><h1>{title}</h1>{text}<p>{links}</p></main>"
    return f"<!doctype html><html lang=en><head><title>{title}</title></head><body>{main}</body>"


@contextmanager
def limited_group(megabytes: int) -> Iterator[Path | None]:
    """Yield a new cgroup with this limit beneath our own, or None if that is not allowed."""
    lines = (line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines())
    own = {controllers: path for _, controllers, path in lines}
    if "memory" in own:
        parent, limit = f"/sys/fs/cgroup/memory{own['memory']}", "memory.limit_in_bytes"
    else:
        parent, limit = f"/sys/fs/cgroup{own.get('', '')}", "memory.max"
    group, is_limited = Path(parent, f"wsdm-adapt-bench-{os.getpid()}"), False
    try:
        try:
            group.mkdir()
            (group / limit).write_text(str(megabytes * _MEGABYTE))
            is_limited = True
        except OSError as error:
            print(f"No cgroup could be made ({error}), so the limit is watched but not enforced.")
        yield group if is_limited else None
    finally:
        # A killed process leaves its group a moment later.
        for _ in range(100):
            with suppress(OSError):
                group.rmdir()
            if not group.exists():
                break
            time.sleep(0.1)


def numbers_in(*paths: Path) -> dict[str, int]:
    lines = (line.split() for path in paths if path.exists() for line in path.open())
    return {words[0]: int(words[1]) for words in lines if words[1].isdigit()}


def summed_pss(pid: int) -> int:
    """Return the bytes of a process and its descendants, with what they share counted once."""
    with suppress(OSError, KeyError):
        children = " ".join(map(Path.read_text, Path(f"/proc/{pid}/task").glob("*/children")))
        own = numbers_in(Path(f"/proc/{pid}/smaps_rollup"))["Pss:"] * 1024
        return own + sum(summed_pss(int(child)) for child in children.split())
    return 0


def browse(server: Server, trails: list[list[str]], stop: threading.Event, counts: Counter) -> None:
    """Make requests at a steady pace, for several visitors in turn."""
    arriving, visitors = cycle(trails), deque()
    while not stop.wait(1 / _REQUESTS_A_SECOND):
        if len(visitors) < _VISITORS_AT_ONCE:
            visitors.append((server.browser(), deque(next(arriving))))
        browser, trail = visitors.popleft()
        counts["requests"] += 1
        try:
            answer = browser.get(trail.popleft())
            counts["failures"] += answer.status != 200
            counts["blocks"] += bool(answer.links)
        except (OSError, http.client.HTTPException):
            counts["failures"] += 1
        if trail:
            visitors.append((browser, trail))


def call_for_work(folder: Path) -> None:
    with open_store(load_config(folder / "adapt.toml")) as db:
        node_id = min(pages.headings(db)[0])
        page = pages.read(db, node_id)
        pages.save(db, [pages.PageRecord.of(node_id, page._replace(title=page.title + "!"))])
        settings.put(db, LAST_ATTEMPT, "0 0")


def watch(server: Server, seconds: int, counts: Counter) -> None:
    """Count the rebuilds and the trainings that end, by the files that they leave."""
    cache, archives, trainings = server.folder / "adapt.db.cache", set(), set()
    started, edits = time.monotonic(), 0
    while (elapsed := time.monotonic() - started) < seconds:
        if elapsed > (edits + 1) * _SECONDS_BETWEEN_EDITS:
            call_for_work(server.folder)
            edits += 1
        with suppress(FileNotFoundError):
            archives |= {path.stat().st_mtime_ns for path in cache.glob("*.arrays")}
        trainings |= {*cache.glob("training-*")}
        counts["pss"] = max(counts["pss"], summed_pss(server.process.pid))
        time.sleep(_SECONDS_BETWEEN_LOOKS)
    counts.update(rebuilds=len(archives), trainings=sum(not note.exists() for note in trainings))


def report(counts: Counter, group: Path | None, megabytes: int) -> None:
    pss = counts["pss"] / _MEGABYTE
    within_limit = verdict(f"{megabytes} MB", pss <= megabytes)
    rows = [
        ("requests", counts["requests"], ""),
        ("of them with a block", counts["blocks"], ""),
        ("failed", counts["failures"], verdict("0", not counts["failures"])),
        ("rebuilds", counts["rebuilds"], verdict("1 or more", counts["rebuilds"] > 0)),
        ("trainings", counts["trainings"], verdict("1 or more", counts["trainings"] > 0)),
        ("peak of summed PSS, MB", pss, "with mapped files" if group else within_limit),
    ]
    if group:
        kills = numbers_in(group / "memory.oom_control", group / "memory.events")["oom_kill"]
        peaks = group / "memory.max_usage_in_bytes", group / "memory.peak"
        peak = max(int(path.read_text()) for path in peaks if path.exists()) / _MEGABYTE
        rows += [
            ("the group's peak, MB", peak, "with cached files, which fill any room"),
            ("OOM kills", kills, verdict("0", not kills)),
        ]
    for label, figure, judged in rows:
        print(f"  {label:26} {figure:7,.0f}   {judged}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, help="the folder of public data sets")
    parser.add_argument("--seconds", type=int, default=600)
    parser.add_argument("--megabytes", type=int, default=512)
    parser.add_argument("--workers", type=int, default=2)
    options = parser.parse_args()
    name = "Wikispeedia" if options.data else "A simulated site"
    print(f"{name}: {options.workers} workers in {options.megabytes} MB for {options.seconds} s")
    with tempfile.TemporaryDirectory() as folder, limited_group(options.megabytes) as group:
        trails, counts, stop = make_site(Path(folder), options.data), Counter(), threading.Event()
        words = ["gunicorn", f"--bind={HOST}:{{port}}", "--no-control-socket"]
        words += [f"--workers={options.workers}", "app:app"]
        if group:
            words = ["sh", "-c", 'echo $$ > "$0" && exec "$@"', group / "cgroup.procs", *words]
        with Server(folder, *words) as server:
            visitors = threading.Thread(target=browse, args=(server, trails, stop, counts))
            visitors.start()
            try:
                watch(server, options.seconds, counts)
            finally:
                stop.set()
                visitors.join()
            report(counts, group, options.megabytes)
            for line in server.log.splitlines():
                if "[INFO]" not in line:
                    print(f"  logged: {line}")


if __name__ == "__main__":
    main()
