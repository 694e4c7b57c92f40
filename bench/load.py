"""Real servers with and without us: requests a second, and response times at a steady pace.

python -m bench.load [FOLDER] [--only gunicorn] [--seconds 8] [--paced 40] [--soak-minutes 0]

FOLDER is a site that bench.scale has made. Without it, one of 100,000 sessions x 2,000 pages is
made. Every server gets a copy of the store in which no page has been read yet. At a pace the pages
differ, so reading, rebuilding and writing all go on meanwhile. All traffic stays on loopback.
"""

import argparse
import asyncio
import json
import random
import re
import shutil
import subprocess
import tempfile
import time
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from bench.drivers import BROWSER, ORIGIN, VISITORS_AT_ONCE
from bench.requests import POLICY_BUDGETS, command, simulated_site
from bench.synthetic import simulate_trails
from bench.timing import Timing, measure_unit, verdict
from tests.support.servers import HOST, Server

ROOT = Path(__file__).resolve().parent.parent
SHARE_KEPT = 0.5
PACES = 20, 200

_GUNICORN = "gunicorn", f"--bind={HOST}:{{port}}", "--no-control-socket"
_UVICORN = "uvicorn", "--port={port}", "--no-access-log", "--factory"
# A server, and one of `bench.load_apps`. At full load a view only returns a constant page.
_AT_FULL_LOAD = {
    "gunicorn": (*_GUNICORN, "bench.load_apps:flask_constant()"),
    "uvicorn": (*_UVICORN, "bench.load_apps:starlette_constant"),
}
_AT_A_PACE = {
    "gunicorn": (*_GUNICORN, "bench.load_apps:flask()"),
    "uvicorn": (*_UVICORN, "bench.load_apps:starlette"),
    "gunicorn-no-fork": (*_GUNICORN, "bench.load_apps:flask_with_database()"),
}
_CONNECTIONS = 8
# So that no trail is followed twice, even by a server that answers 15,000 requests a second.
_TRAILS_A_SECOND = 2500
_MOST_TRAILS = 300_000
# Longer than the delay before a worker begins to read pages.
_WARM_UP_SECONDS = 3


class Site(NamedTuple):
    """A folder with a configuration, a sitemap and a store."""

    folder: Path

    def trails(self, count: int) -> list[list[str]]:
        pages = (self.folder / "sitemap.xml").read_text().count("<loc>")
        return simulate_trails(count, pages, random.randrange(10**9))

    @contextmanager
    def serving(self, words: tuple[str, ...], *, is_adapted: bool) -> Iterator[Server]:
        with tempfile.TemporaryDirectory() as copy:
            if is_adapted:
                inputs = shutil.ignore_patterns("*.csv", "*.jsonl", "backup.db")
                shutil.copytree(self.folder, copy, ignore=inputs, dirs_exist_ok=True)
            settings = f"PYTHONPATH={ROOT}", f"ADAPT={'adapt.toml' if is_adapted else ''}"
            with Server(copy, "env", *settings, *words) as server:
                server.browser({"user-agent": "curl"}).get("/")
                yield server
                server.stop()


def worker_of(server: Server) -> Path:
    """Return the folder under /proc of the process that answers requests."""
    pid = server.process.pid
    is_gunicorn = "gunicorn" in server.process.args
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return Path("/proc", children[0] if is_gunicorn else str(pid))


def processor_seconds(server: Server) -> tuple[float, float]:
    """Return the time that the worker's main thread has used, and that its other threads have."""
    worker = worker_of(server)
    used = {
        task.name: int((task / "schedstat").read_text().split()[0]) / 1e9
        for task in (worker / "task").iterdir()
    }
    return used.pop(worker.name), sum(used.values())


# As many requests as the server takes


class Throughput(NamedTuple):
    rate: float
    # Of the worker's processor time, for each request.
    main_seconds: float
    background_seconds: float

    def __str__(self) -> str:
        main, background = self.main_seconds * 1e6, self.background_seconds * 1e6
        return f"{self.rate:6,.0f} a second ({main:3.0f} + {background:2.0f} µs)"


def start_wrk(site: Site, server: Server, seconds: int) -> subprocess.Popen[str]:
    path = server.folder / "trails.txt"
    trails = site.trails(min(seconds * _TRAILS_A_SECOND, _MOST_TRAILS))
    path.write_text("".join(" ".join(trail) + "\n" for trail in trails))
    headers = [
        word for name, value in BROWSER.items() for word in ("-H", f"{name.title()}: {value}")
    ]
    # A thread for each connection, because a script's state, here the cookie, is a thread's.
    shape = [f"-t{_CONNECTIONS}", f"-c{_CONNECTIONS}", f"-d{seconds}s"]
    script = ["-s", ROOT / "bench/visitors.lua", server.origin, "--", path, str(_CONNECTIONS)]
    return subprocess.Popen(["wrk", *shape, *headers, *script], stdout=subprocess.PIPE, text=True)


def finish_wrk(wrk: subprocess.Popen[str]) -> tuple[float, int]:
    """Return the requests a second and in all. Any failed request ends the benchmark."""
    output = wrk.communicate()[0]
    if wrk.returncode or re.search("Non-2xx|Socket errors", output):
        raise SystemExit(output)
    rate, total = (
        re.findall(r"Requests/sec:\s+(\S+)", output),
        re.findall(r"(\d+) requests", output),
    )
    return float(rate[0]), int(total[0])


def throughput(site: Site, name: str, seconds: int, *, is_adapted: bool) -> Throughput:
    with site.serving(_AT_FULL_LOAD[name], is_adapted=is_adapted) as server:
        finish_wrk(start_wrk(site, server, _WARM_UP_SECONDS if is_adapted else 1))
        before = processor_seconds(server)
        rate, total = finish_wrk(start_wrk(site, server, seconds))
        used = zip(processor_seconds(server), before, strict=True)
        return Throughput(rate, *((now - then) / total for now, then in used))


def print_throughput(site: Site, name: str, seconds: int) -> None:
    """The bare server runs before and after, since a shared machine's speed drifts."""
    first = throughput(site, name, max(seconds // 3, 1), is_adapted=False)
    adapted = throughput(site, name, seconds, is_adapted=True)
    second = throughput(site, name, max(seconds // 3, 1), is_adapted=False)
    bare = Throughput(*((a + b) / 2 for a, b in zip(first, second, strict=True)))
    kept = adapted.rate / bare.rate
    judged = verdict(f"{SHARE_KEPT:.0%}", kept >= SHARE_KEPT) if name == "gunicorn" else ""
    print(f"  {name:18} bare {bare}   with us {adapted}   keeps {kept:.0%}   {judged}", flush=True)


def soak(site: Site, minutes: int) -> None:
    with site.serving(_AT_FULL_LOAD["gunicorn"], is_adapted=True) as server:
        report = "report", "--json", "-c", server.folder / "adapt.toml"
        before, wrk = json.loads(command(*report))["views"], start_wrk(site, server, minutes * 60)
        for minute in range(1, minutes + 1):
            time.sleep(60)
            status = (worker_of(server) / "status").read_text()
            megabytes = int(re.findall(r"RssAnon:\s+(\d+)", status)[0]) / 1024
            print(f"  minute {minute}: the worker has {megabytes:.0f} MB", flush=True)
        rate, total = finish_wrk(wrk)
        server.stop()
        stored = json.loads(command(*report))["views"] - before
        print(f"  {rate:,.0f} requests a second, {total:,} in all; {stored:,} views stored")


# Requests at a steady pace


class Visitor:
    """Follows one trail, with a new connection for each page, as a proxy makes them."""

    def __init__(self, trail: list[str]) -> None:
        self.remaining = deque(trail)
        self._headers = BROWSER | {"connection": "close"}

    async def click(self, port: int) -> float:
        """Get the next page, and return how long that took."""
        url = self.remaining.popleft()
        lines = [f"GET {url} HTTP/1.1", *map(": ".join, self._headers.items()), "", ""]
        started = time.perf_counter()
        reader, writer = await asyncio.open_connection(HOST, port)
        writer.write("\r\n".join(lines).encode())
        response = await reader.read()
        seconds = time.perf_counter() - started
        writer.close()
        head = response.partition(b"\r\n\r\n")[0].decode()
        assert head.startswith("HTTP/1.1 200"), head
        self._headers["referer"] = ORIGIN + url
        if cookies := re.findall(r"(?i)set-cookie: ([^;]+)", head):
            self._headers["cookie"] = cookies[0]
        return seconds


async def paced(site: Site, server: Server, pace: int, seconds: int) -> Timing:
    """Requests arrive at random times, whether or not the earlier ones have been answered."""
    arriving, idle = map(Visitor, site.trails(pace * (seconds + 10))), deque[Visitor]()
    times: list[float] = []

    async def click(is_timed: bool) -> None:
        visitor = idle.popleft() if len(idle) >= min(pace, VISITORS_AT_ONCE) else next(arriving)
        taken = await visitor.click(server.port)
        times.extend([taken] * is_timed)
        idle.extend([visitor] * bool(visitor.remaining))

    started, due = time.perf_counter(), 0.0
    async with asyncio.TaskGroup() as clicks:
        while (due := due + random.expovariate(pace)) < _WARM_UP_SECONDS + seconds:
            await asyncio.sleep(started + due - time.perf_counter())
            clicks.create_task(click(due > _WARM_UP_SECONDS))
    return Timing.of(times)


def print_paced(site: Site, names: list[str], pace: int, seconds: int) -> None:
    """These servers run side by side, so that the machine's own hiccups strike them all alike."""

    async def measure(servers: list[Server]) -> list[Timing]:
        return await asyncio.gather(*(paced(site, server, pace, seconds) for server in servers))

    unit, budget = measure_unit(), POLICY_BUDGETS["blend"].p99
    with ExitStack() as stack:
        servers = [
            stack.enter_context(site.serving(_AT_A_PACE[name], is_adapted=is_adapted))
            for name in names
            for is_adapted in (False, True)
        ]
        before = [processor_seconds(server)[1] for server in servers]
        timings = asyncio.run(measure(servers))
        for number, name in enumerate(names):
            bare, adapted = timings[2 * number : 2 * number + 2]
            busy = processor_seconds(servers[2 * number + 1])[1] - before[2 * number + 1]
            added = (adapted.p99 - bare.p99) / unit
            print(
                f"  {name:18} {pace:3} a second   bare {_in_ms(bare)}   with us {_in_ms(adapted)}"
                f"   p99 {added:+5.1f} B   {verdict(f'{budget:g} B', added <= budget)}"
                f"   background {busy / (seconds + _WARM_UP_SECONDS):.1%} of a core",
                flush=True,
            )


def _in_ms(timing: Timing) -> str:
    return f"{timing.median * 1e3:5.2f} / {timing.p99 * 1e3:5.2f} ms"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--only", choices=_AT_A_PACE, help="one server")
    parser.add_argument("--seconds", type=int, default=8, help="at full load; 0 leaves it out")
    parser.add_argument("--paced", type=int, default=40, help="seconds at the slower pace")
    parser.add_argument("--soak-minutes", type=int, default=0)
    options = parser.parse_args()
    names = [options.only] if options.only else list(_AT_A_PACE)
    with tempfile.TemporaryDirectory() as made:
        site = Site(options.folder or simulated_site(Path(made), 100_000, 2000, seed=1).parent)
        if options.seconds:
            print("One worker, a view that only returns 50 KB, blend (processor time: main + ours)")
            for name in filter(_AT_FULL_LOAD.__contains__, names):
                print_throughput(site, name, options.seconds)
        if options.paced:
            print("Response times at a steady pace: median / 99th percentile")
            print_paced(site, names, PACES[0], options.paced)
            for name in names:
                # After a slow page, reading pauses for longer than a short measurement lasts.
                seconds = options.paced if name.endswith("no-fork") else options.paced // 5 + 1
                print_paced(site, [name], PACES[1], seconds)
        if options.soak_minutes:
            soak(site, options.soak_minutes)


if __name__ == "__main__":
    main()
