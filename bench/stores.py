"""How long one write takes in each kind of store, and how many fit in a second.

python -m bench.stores

PostgreSQL runs on loopback, and waits for the disk at each commit as it does by default.
"""

import secrets
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median

from bench.synthetic import write_site
from tests.support.postgres import Postgres
from wsdm_adapt.archive.sitemap import load_model
from wsdm_adapt.config import Config, load_config
from wsdm_adapt.engine.notices import ProblemLog
from wsdm_adapt.store import open_store
from wsdm_adapt.store.views import LiveView
from wsdm_adapt.worker.scheduler import Scheduler
from wsdm_adapt.worker.worker import Worker

PAGES = 2000
_VIEWS_A_SESSION = 6
_WRITERS = 32
_SECONDS = 10


def measure(name: str, config: Config) -> None:
    model = load_model(config)
    worker = Worker(config, Scheduler(ProblemLog(), threads=False), time.time)
    pages, session, count = model.pages, 0, 0
    for size, rounds in (1000, 60), (100, 100), (1, 300):
        seconds = []
        for _ in range(rounds):
            for _ in range(size):
                if count % _VIEWS_A_SESSION == 0:
                    session = secrets.randbits(63)
                source, page, *shown = (pages[(count + step) % PAGES] for step in range(7))
                worker.views.add(LiveView(model, session, time.time(), page, source, shown, 1))
                count += 1
            started = time.perf_counter()
            worker.scheduler.run_now(worker.outbox_job)
            seconds.append(time.perf_counter() - started)
        print(f"  {name}, {size:,} views: {median(seconds) * 1000:.2f} ms")
    worker.store.close()
    with open_store(config) as db:
        assert db.value("SELECT count(*) FROM views") == count
        if name == "PostgreSQL":
            sql = "SELECT pg_total_relation_size('views') + pg_total_relation_size('sessions')"
            print(f"  {db.value(sql) / count:.0f} bytes a view")


def write_for(config: Config, seconds: float) -> int:
    """One worker's writes of one view each, back to back."""
    model = load_model(config)
    worker = Worker(config, Scheduler(ProblemLog(), threads=False), time.time)
    count, end = 0, time.monotonic() + seconds
    while time.monotonic() < end:
        worker.views.add(
            LiveView(model, secrets.randbits(63), time.time(), model.pages[0], None, (), 1)
        )
        worker.scheduler.run_now(worker.outbox_job)
        count += 1
    worker.store.close()
    return count


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, Postgres(durable=True) as server:
        config = load_config(write_site(Path(folder), 1, PAGES))
        measure("SQLite", config)
        measure("PostgreSQL", shared := config.with_store(server.new_database()))
        with ProcessPoolExecutor(_WRITERS) as pool:
            writes = sum(pool.map(write_for, [shared] * _WRITERS, [_SECONDS] * _WRITERS))
        print(f"  {_WRITERS} writers at once: {writes / _SECONDS:,.0f} writes a second")


if __name__ == "__main__":
    main()
