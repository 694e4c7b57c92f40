"""Commands, start-up and memory on a large simulated site, beside their budgets.

python -m bench.scale FOLDER [--sessions 1000000] [--pages 20000]
"""

import argparse
import json
import os
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from bench.synthetic import simulate_trails, site_urls, write_site

_MEGABYTE = 2**20


def timed(*arguments: object) -> tuple[float, float]:
    """Seconds and peak megabytes of one `wsdm-adapt` command."""
    command = [Path(sys.executable).with_name("wsdm-adapt"), *map(str, arguments)]
    started = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"failed: {' '.join(map(str, command))}")
    return time.perf_counter() - started, usage.ru_maxrss / 1024


def own_megabytes() -> float:
    """Memory that is this process's alone: mapped files are shared among workers."""
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("RssAnon")) / 1024


def measure_worker(config: Path, trails_file: Path) -> None:
    """Runs in a fresh process, after Flask has been imported, as in a host."""
    import flask  # noqa: F401

    trails = json.loads(trails_file.read_text())
    before, started = own_megabytes(), time.perf_counter()
    from wsdm_adapt import WSGIMiddleware  # noqa: F401

    imported = time.perf_counter()
    from bench.drivers import Answer, Wsgi, browse
    from bench.timing import html_page

    constructing = time.perf_counter()
    driver = Wsgi(config)
    start = imported - started + time.perf_counter() - constructing
    sessions = driver.wrapped.engine.snapshot.history.count
    browse(driver, Answer.whole(html_page().encode()), trails)
    driver.wrapped.close()
    print(f"  importing the middleware   {imported - started:6.2f} s    budget 0.3 s")
    print(f"  a worker's start           {start:6.2f} s    budget 2 s, with {sessions:,} sessions")
    views = sum(map(len, trails))
    print(
        f"  its own memory             {own_megabytes() - before:6.0f} MB   budget 100 MB,", end=""
    )
    print(f" after {views:,} views")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="an empty one; bench.load can use it afterwards")
    parser.add_argument("--sessions", type=int, default=1_000_000)
    parser.add_argument("--pages", type=int, default=20_000)
    parser.add_argument("--worker", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    folder, trails_file = options.folder, options.folder / "trails.json"
    if options.worker:
        measure_worker(folder / "adapt.toml", trails_file)
        return

    # Elsewhere, because a command's peak memory would count from this process's.
    with ProcessPoolExecutor(1) as pool:
        config = pool.submit(write_site, folder, options.sessions, options.pages).result()
    trails_file.write_text(json.dumps(simulate_trails(3000, options.pages, seed=2)))
    with (folder / "sessions.csv").open() as file:
        rows = sum(1 for _ in file) - 1
    print(f"Simulated, {options.sessions:,} sessions x {options.pages:,} pages, {rows:,} views")
    for words, budget in [
        (["import", "sessions", folder / "sessions.csv"], "budget 200,000 rows/s"),
        (["train"], "budget 120 s"),
        (["recommend", *site_urls(3)], ""),
        (["report"], ""),
        (["export", "sessions"], ""),
        (["export", "graph"], ""),
        (["store", "backup", folder / "backup.db"], ""),
    ]:
        seconds, megabytes = timed(*words, "-c", config)
        name = " ".join(word for word in words[:2] if isinstance(word, str) and word.isalpha())
        rate = f"{rows / seconds:,.0f} rows/s, " if "rows" in budget else ""
        print(
            f"  {name:26} {seconds:6.2f} s    peak {megabytes:5.0f} MB   {rate}{budget}", flush=True
        )
    store = (folder / "adapt.db").stat().st_size
    cache = sum(path.stat().st_size for path in folder.glob("adapt.db.cache/*.arrays"))
    print(f"  store {store / _MEGABYTE:.0f} MB, cache {cache / _MEGABYTE:.0f} MB", flush=True)
    subprocess.run([sys.executable, "-m", __spec__.name, folder, "--worker"], check=True)


if __name__ == "__main__":
    main()
