"""Imports and erasures let a site go on recording, and an import shows whole or not at all."""

import json
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.support.sites import FIRST_START, eventually, make_site, run, stored_trails
from tests.support.stores import a_writer_waits
from wsdm_adapt.archive.sitemap import load_model
from wsdm_adapt.config import load_config
from wsdm_adapt.errors import StoreError
from wsdm_adapt.history.log import SessionBatch
from wsdm_adapt.store import imports, open_store, settings
from wsdm_adapt.store.traffic import TrafficReader

OLD = ["/", "/a"]
WHOLE = [[*OLD, "/b", "/b"], *[["/b", "/b"]] * 4]


@pytest.fixture
def config(tmp_path, monkeypatch):
    monkeypatch.setattr(imports, "ROWS_PER_TRANSACTION", 4)
    return load_config(make_site(tmp_path, ["/", "/a", "/b"], sessions=[OLD]))


def import_five_sessions(config, after_each_transaction=lambda views: None):
    """The first continues the stored one."""
    model, names = load_model(config), [f"s{FIRST_START}", *"wxyz"]
    times = (FIRST_START + 10 + np.arange(10)) * 1_000_000
    nodes = np.full(10, model.match_url("/b").node)
    batch = SessionBatch(names, np.arange(5).repeat(2), times, nodes)
    with open_store(config) as db:
        imports.add_sessions(db, model, batch, 1800, lambda n: n and after_each_transaction(n))


def assert_only_the_old_shows(config):
    assert stored_trails(config.path) == [OLD]
    report = json.loads(run("report", "--json", "-c", config.path).stdout)
    assert (report["sessions"], report["views"]) == (1, 2)
    with open_store(config) as db:
        assert len(TrafficReader(load_model(config)).read_all(db).views.node) == 2


def test_others_write_during_an_import_and_see_none_of_it(either_store, config, tmp_path):
    turns = []

    def write_and_read(views):
        with open_store(config, wait_seconds=0.1) as db:
            settings.put(db, "name", "value")
        assert_only_the_old_shows(config)
        run("store", "backup", tmp_path / "during.db", "--replace", "-c", config.path)
        turns.append(views)

    import_five_sessions(config, write_and_read)
    assert turns == [4, 4, 2]
    assert stored_trails(config.path) == WHOLE
    run("store", "restore", tmp_path / "during.db", "--replace", "-c", config.path)
    assert_only_the_old_shows(config)


def test_an_interrupted_import_removes_its_rows(either_store, config):
    def interrupt(views):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        import_five_sessions(config, interrupt)
    with open_store(config) as db:
        assert [db.value(f"SELECT count(*) FROM {t}") for t in ("sessions", "views")] == [1, 2]


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_killed_import_shows_nothing_and_can_be_run_again(either_store, config):
    if (child := os.fork()) == 0:
        try:
            import_five_sessions(config, lambda views: os._exit(9))
        finally:
            os._exit(0)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 9
    assert_only_the_old_shows(config)
    with open_store(config) as db, db.transaction():
        db.execute("UPDATE settings SET value = 'expired 0' WHERE name = 'lease: import'")
    import_five_sessions(config)
    assert stored_trails(config.path) == WHOLE


def test_an_import_stops_if_the_store_is_restored_under_it(either_store, config, tmp_path):
    backup = tmp_path / "backup.db"
    run("store", "backup", backup, "-c", config.path)
    with pytest.raises(StoreError, match="Run the import again"):
        import_five_sessions(
            config, lambda views: run("store", "restore", backup, "--replace", "-c", config.path)
        )
    assert_only_the_old_shows(config)


def test_a_waiting_writer_goes_before_one_that_asks_again(config):
    def write(db, name):
        with db.transaction():
            order.append(name)

    order = []
    with open_store(config) as first, open_store(config) as second:
        waiter = threading.Thread(target=write, args=[second, "waiter"])
        with first.transaction():
            waiter.start()
            eventually(lambda: a_writer_waits(first))
        write(first, "again")
        waiter.join()
    assert order == ["waiter", "again"]


def test_an_erasure_that_waits_for_a_reader_lets_others_write(config, tmp_path):
    name = f"s{FIRST_START}"
    with ThreadPoolExecutor() as pool, open_store(config) as reader, open_store(config) as writer:
        with reader.reading():
            reader.value("SELECT count(*) FROM views")
            erasure = pool.submit(run, "store", "erase", name, "-c", config.path)
            eventually(lambda: not writer.value("SELECT count(*) FROM views"))
            for turn in range(20):
                settings.put(writer, "turn", str(turn))
            assert not erasure.done()
        erasure.result()
        assert not any(name.encode() in path.read_bytes() for path in tmp_path.glob("*.db*l"))
