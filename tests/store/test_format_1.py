"""A store or a backup that the first release wrote opens whole."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.clients import Browser
from tests.support.sites import Clock, make_site, run, stored_trails
from wsdm_adapt.config import load_config
from wsdm_adapt.store import open_store, overrides, pages, schema
from wsdm_adapt.store.copying import BackupFile, copy_store

TRAILS = [["/", "/a"], ["/a", "/c"], ["/b", "/c"]]
POLICY = """when initialization do addTrackingVariable website.loads
when load do website.loads := website.loads + 1
when every 1 hours do addLink(semantic, node("/c"), node("/a"))
"""


@pytest.fixture
def config(tmp_path):
    (tmp_path / "count.asl").write_text(POLICY)
    return make_site(tmp_path, ["/", "/a", "/b", "/c"], '[policy]\nuse = ["blend", "count.asl"]')


def write_released_store(path):
    """Returns its rows by table."""
    with closing(sqlite3.connect(path)) as db:
        db.executescript(Path(__file__).with_name("format_1.sql").read_text())
        tables = db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        return {name: db.execute(f"SELECT * FROM {name}").fetchall() for (name,) in tables}


def assert_whole_and_working(config, released, worker):
    with open_store(load_config(config)) as db:
        for table, rows in released.items():
            lost = set(rows) - set(db.stream(f"SELECT * FROM {table}"))
            assert {row[0] for row in lost} <= {"store id"}, table
    assert stored_trails(config) == TRAILS
    assert json.loads(run("report", "--json", "-c", config).stdout)["anonymous_steps"] == 2
    assert "from /c to /a" in run("changes", "list", "-c", config).stdout
    site = worker(config, clock=Clock(1_800_004_000))
    assert "c" in Browser(site).get("/b").titles
    Browser(site).browse("/c", "/")
    site.close()
    assert stored_trails(config) == [*TRAILS, ["/c", "/"]]


def test_a_released_store_opens_whole(either_store, config, worker, tmp_path, monkeypatch):
    released = write_released_store(tmp_path / "adapt.db")
    if either_store == "postgresql":
        with monkeypatch.context() as patch:
            patch.setattr(schema, "MIGRATIONS", schema.MIGRATIONS[:1])
            with BackupFile(tmp_path / "adapt.db") as source, open_store(load_config(config)) as db:
                copy_store(source, db, lambda rows: None)
                assert db.tables().keys() == released.keys()
    with open_store(load_config(config)) as db:
        assert overrides.read(db) == []
        assert pages.read(db, "/b").title == "b"
        assert pages.to_read(db, ["/b", "/new"], "any version") == ["/new", "/b"]
    assert_whole_and_working(config, released, worker)


def test_a_released_backup_restores_whole(either_store, config, worker, tmp_path):
    released = write_released_store(tmp_path / "backup.db")
    with open_store(load_config(config)) as db:
        overrides.save(db, [overrides.Override("/c", "title", '"Since the backup"', 0)])
    run("store", "restore", tmp_path / "backup.db", "--replace", "-c", config)
    with open_store(load_config(config)) as db:
        assert overrides.read(db) == []
    assert_whole_and_working(config, released, worker)
