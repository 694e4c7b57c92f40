"""Breaks the store or a worker while simulated visitors click, and counts what is lost.

python -m bench.faults [--seconds 10] [--small-disk FOLDER] [FAULT ...]
"""

import argparse
import http.client
import os
import random
import resource
import shutil
import signal
import sqlite3
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from bench.synthetic import site_urls
from tests.support.servers import PATIENCE_SECONDS, Server, gunicorn
from tests.support.sites import eventually, make_site, stored_trails
from tests.support.sites import run as run_command

VISITORS = 8
WORKERS = 3
URLS = site_urls(60)
TRAIL_LENGTH = 12
_SMALL_DISK_BYTES = 256 * 2**20

_APP = """
import logging, os
from wsdm_adapt import WSGIMiddleware

def site(environ, start_response):
    start_response("200 OK", [("Content-Type", "text/html"), ("Worker", str(os.getpid()))])
    path = environ["PATH_INFO"]
    return [f"<!doctype html><title>{path}</title><body><main>{path}</main></body>".encode()]

logging.basicConfig(format="told %(process)d: %(message)s")
application = WSGIMiddleware(site, "adapt.toml")
"""


@dataclass
class Traffic:
    """What the visitors did and saw."""

    trails: list[list[str]] = field(default_factory=list)
    seconds: list[float] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    without_block: list[str] = field(default_factory=list)
    offered_again: list[str] = field(default_factory=list)
    workers: set[int] = field(default_factory=set)


@dataclass
class Site:
    server: Server
    config: Path
    traffic: Traffic = field(default_factory=Traffic)

    @property
    def store(self) -> Path:
        return self.config.with_name("adapt.db")

    def notices(self) -> list[str]:
        return [line for line in self.server.log.splitlines() if line.startswith("told ")]

    def visit(self, urls: list[str], pause: float) -> None:
        """One session."""
        browser, traffic, seen = self.server.browser(), self.traffic, []
        for url in urls:
            started = time.perf_counter()
            try:
                reply = browser.click(url)
            except (OSError, http.client.HTTPException) as error:
                traffic.failures.append(repr(error))
                continue
            finally:
                traffic.seconds.append(time.perf_counter() - started)
            if reply.status != 200 or f"<main>{url}" not in reply.text:
                traffic.failures.append(f"{url}: {reply.status}")
                continue
            seen.append(url)
            traffic.workers.add(int(reply.header("worker")))
            traffic.offered_again.extend(set(seen).intersection(reply.links))
            if not reply.links:
                traffic.without_block.append(url)
            time.sleep(pause)
        traffic.trails.append(urls)

    @contextmanager
    def under_load(self, pause: float) -> Iterator[None]:
        """Each visitor waits for one page before asking for the next, which bounds the load."""
        done = threading.Event()

        def keep_visiting(seed: int) -> None:
            choice = random.Random(seed)
            while not done.is_set():
                self.visit(choice.sample(URLS, TRAIL_LENGTH), pause)

        with ThreadPoolExecutor(VISITORS) as pool:
            visitors = [pool.submit(keep_visiting, seed) for seed in range(VISITORS)]
            try:
                yield
            finally:
                done.set()
        for visitor in visitors:
            visitor.result()

    def wait_for_requests(self, count: int) -> None:
        goal = len(self.traffic.seconds) + count
        eventually(lambda: len(self.traffic.seconds) >= goal, PATIENCE_SECONDS)

    def wait_until_recording(self) -> None:
        """Until a trail that begins from now on is in the store, whole."""
        choice, trails = random.Random(VISITORS + len(self.traffic.seconds)), []

        def has_new_trail() -> bool:
            trails.append(choice.sample(URLS, TRAIL_LENGTH))
            self.visit(trails[-1], pause=0.01)
            # The command reports a store that has not been replaced yet as an error.
            with suppress(AssertionError):
                return any(trail in trails for trail in stored_trails(self.config))
            return False

        eventually(has_new_trail, PATIENCE_SECONDS)


Fault = Callable[[Site], AbstractContextManager[None]]


@contextmanager
def no_fault(site: Site) -> Iterator[None]:
    yield


@contextmanager
def killed_worker(site: Site) -> Iterator[None]:
    os.kill(min(site.traffic.workers), signal.SIGKILL)
    yield
    eventually(lambda: len(site.traffic.workers) > WORKERS, PATIENCE_SECONDS)


@contextmanager
def locked_store(site: Site) -> Iterator[None]:
    with closing(
        sqlite3.connect(site.store, timeout=PATIENCE_SECONDS, isolation_level=None)
    ) as other:
        other.execute("BEGIN EXCLUSIVE")
        yield
        eventually(site.notices, PATIENCE_SECONDS)


@contextmanager
def full_disk(site: Site) -> Iterator[None]:
    """Fills the disk if it is a small one. Otherwise the kernel refuses the workers' writes."""
    is_small = shutil.disk_usage(site.store.parent).total <= _SMALL_DISK_BYTES
    with _filled(site.store.with_name("ballast")) if is_small else _unable_to_write(site):
        yield
        eventually(site.notices, PATIENCE_SECONDS)


@contextmanager
def _filled(ballast: Path) -> Iterator[None]:
    try:
        with suppress(OSError), ballast.open("wb", buffering=0) as file:
            for _ in range(_SMALL_DISK_BYTES // 4096):
                file.write(bytes(4096))
        yield
    finally:
        ballast.unlink()


@contextmanager
def _unable_to_write(site: Site) -> Iterator[None]:
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    for worker in site.traffic.workers:
        resource.prlimit(worker, resource.RLIMIT_FSIZE, (0, usual[1]))
    yield
    for worker in site.traffic.workers:
        resource.prlimit(worker, resource.RLIMIT_FSIZE, usual)


@contextmanager
def corrupt_store(site: Site) -> Iterator[None]:
    for path in (site.store, site.store.with_name("adapt.db-wal")):
        with path.open("r+b") as file:
            file.write(random.Random(0).randbytes(path.stat().st_size))
    yield


@contextmanager
def deleted_store(site: Site) -> Iterator[None]:
    for suffix in ("-shm", "-wal", ""):
        Path(f"{site.store}{suffix}").unlink()
    yield
    eventually(site.notices, PATIENCE_SECONDS)
    run_command("store", "create", "-c", site.config)


FAULTS: dict[str, Fault] = {
    "none": no_fault,
    "kill": killed_worker,
    "lock": locked_store,
    "fill": full_disk,
    "corrupt": corrupt_store,
    "delete": deleted_store,
}


@dataclass
class Outcome:
    traffic: Traffic
    stored: list[list[str]]
    notices: list[str]
    requests_before: int
    seconds_to_resume: float

    @property
    def views_lost(self) -> int:
        return len(self.traffic.seconds) - sum(map(len, self.stored))

    @property
    def whole_trails(self) -> int:
        sent, stored = Counter(map(tuple, self.traffic.trails)), Counter(map(tuple, self.stored))
        return (sent & stored).total()


def run(fault: Fault, folder: Path, seconds: float, pause: float = 0) -> Outcome:
    """The fault lasts at least `seconds`. Visitors pause for `pause` between clicks."""
    config = make_site(folder, URLS)
    (folder / "app.py").write_text(_APP)
    with gunicorn(folder, "app:application", f"--workers={WORKERS}", "--preload") as server:
        site = Site(server, config)
        with site.under_load(pause):
            eventually(lambda: len(site.traffic.workers) == WORKERS, PATIENCE_SECONDS)
            site.wait_until_recording()
            requests_before = len(site.traffic.seconds)
            with fault(site):
                site.wait_for_requests(VISITORS * TRAIL_LENGTH)
                time.sleep(seconds)
            ended = time.monotonic()
            site.wait_until_recording()
            seconds_to_resume = time.monotonic() - ended
        server.stop()
    stored = stored_trails(config)
    return Outcome(site.traffic, stored, site.notices(), requests_before, seconds_to_resume)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("faults", nargs="*", metavar="FAULT", help=", ".join(FAULTS))
    parser.add_argument("--seconds", type=float, default=10, help="how long each fault lasts")
    parser.add_argument("--small-disk", help="a file system of at most 256 MB, to be filled")
    options = parser.parse_args()
    if unknown := set(options.faults) - set(FAULTS):
        parser.error(f"unknown fault: {', '.join(unknown)}")
    print(f"{VISITORS} simulated visitors click back to back, across {WORKERS} gunicorn workers.")
    for name in options.faults or FAULTS:
        with tempfile.TemporaryDirectory(dir=options.small_disk) as folder:
            outcome = run(FAULTS[name], Path(folder), options.seconds)
        traffic = outcome.traffic
        print(
            f"{name}: {len(traffic.seconds):,} requests, {len(traffic.failures)} failed,"
            f" {len(traffic.without_block)} without a block,"
            f" slowest {max(traffic.seconds) * 1000:.0f} ms\n"
            f"  {outcome.views_lost:,} views lost ({outcome.requests_before:,} preceded the fault),"
            f" {outcome.whole_trails:,} of {len(traffic.trails):,} trails whole,"
            f" {len(traffic.offered_again)} seen pages offered\n"
            f"  recording {outcome.seconds_to_resume:.1f} s after the fault's end"
        )
        for notice in outcome.notices:
            print(f"  {notice}")


if __name__ == "__main__":
    main()
