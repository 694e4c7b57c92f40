"""A worker's start and memory, measured in a process that has imported nothing yet.

python -m bench.worker CONFIG TRAILS.json
"""

import json
import sys
import time
from pathlib import Path


def own_megabytes() -> float:
    """Memory that is this process's alone: mapped files are shared among workers."""
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("RssAnon")) / 1024


def main() -> None:
    config, trails = Path(sys.argv[1]), json.loads(Path(sys.argv[2]).read_text())
    before, started = own_megabytes(), time.perf_counter()
    from wsdm_adapt import WSGIMiddleware  # noqa: F401

    importing, imported = time.perf_counter() - started, own_megabytes() - before
    from bench.drivers import Answer, Wsgi, browse, serving
    from bench.timing import html_page, verdict

    before, started = own_megabytes(), time.perf_counter()
    with serving(Wsgi, config) as driver:
        start = importing + time.perf_counter() - started
        sessions = driver.wrapped.engine.snapshot.history.count
        browse(driver, Answer.whole(html_page().encode()), trails)
    memory, views = imported + own_megabytes() - before, sum(map(len, trails))
    for label, figure, budget, unit, note in [
        (
            "a worker's start",
            start,
            0.6,
            "s",
            f", {importing:.2f} s of it imports; {sessions:,} sessions",
        ),
        ("its own memory", memory, 80, "MB", f", after {views:,} views"),
    ]:
        judged = verdict(f"{budget} {unit}", figure <= budget)
        print(f"  {label:26} {figure:6.2f} {unit:4} {judged}{note}")


if __name__ == "__main__":
    main()
