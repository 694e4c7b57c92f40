import sqlite3
import stat
import subprocess
import sys
from contextlib import closing

import pytest

from tests.support.sites import make_site, run, stored_trails
from wsdm_adapt import Engine, WSGIMiddleware
from wsdm_adapt.config import load_config
from wsdm_adapt.errors import ConfigError, StoreError
from wsdm_adapt.store import open_store, schema

URLS = ["/", "/a", "/b"]


@pytest.fixture
def site(tmp_path):
    return make_site(tmp_path, URLS, sessions=[["/", "/a"]])


def sql(site, statement):
    with closing(sqlite3.connect(site.parent / "adapt.db", isolation_level=None)) as connection:
        return connection.execute(statement).fetchall()


def test_only_the_owner_can_read_the_stores_files(site):
    with open_store(load_config(site)):
        files = [*site.parent.glob("adapt.db*"), *site.parent.glob("adapt.db.cache/*")]
        assert {"adapt.db", "adapt.db-wal"} <= {path.name for path in files}
        assert {stat.S_IMODE(path.stat().st_mode) & 0o077 for path in files} == {0}


@pytest.mark.parametrize("url", ["sitemap.xml", "./adapt.toml", ":memory:"])
def test_a_mistaken_url_moves_and_makes_no_file(tmp_path, url):
    config = make_site(tmp_path, URLS, f"[store]\nurl = '{url}'")
    with pytest.raises(ConfigError, match=r"\[store\] url"):
        WSGIMiddleware(None, config)
    assert {path.name for path in tmp_path.iterdir()} == {"adapt.toml", "sitemap.xml"}


def test_reading_makes_no_store(tmp_path):
    config = make_site(tmp_path, URLS)
    with Engine.open(config) as engine:
        assert engine.recommend(["/"])
    assert stored_trails(config) == []
    assert list(tmp_path.glob("adapt.db*")) == []


def test_workers_that_boot_together_agree_on_one_store_and_secret(tmp_path):
    program = (
        "import os, sys\n"
        "from wsdm_adapt.config import load_config\n"
        "from wsdm_adapt.store import open_store, settings\n"
        "config = load_config(sys.argv[1])\n"
        "workers = [os.fork() for _ in range(3)]\n"
        "with open_store(config) as db:\n"
        "    secret = settings.put_once(db, settings.SECRET, str(os.getpid()))\n"
        "    os.write(1, f'{secret} {settings.get(db, settings.STORE_ID)}\\n'.encode())\n"
    )
    command = [sys.executable, "-c", program, make_site(tmp_path, URLS)]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert result.stderr == ""
    answers = result.stdout.splitlines()
    assert len(answers) == 8
    assert len(set(answers)) == 1


def test_a_migration_runs_once_and_keeps_what_was_stored(site, monkeypatch):
    def add_a_table(tables):
        tables.table("later").create({"id": int})

    monkeypatch.setattr(schema, "MIGRATIONS", [*schema.MIGRATIONS, add_a_table])
    assert stored_trails(site) == stored_trails(site) == [["/", "/a"]]
    assert sql(site, "SELECT count(*) FROM later") == [(0,)]
    assert sql(site, "PRAGMA user_version") == [(len(schema.MIGRATIONS),)]


def test_a_migration_that_fails_changes_nothing(site, monkeypatch):
    def fail_half_way(tables):
        tables.table("views").drop()
        tables.execute("SELECT * FROM nowhere")

    with monkeypatch.context() as patch:
        patch.setattr(schema, "MIGRATIONS", [*schema.MIGRATIONS, fail_half_way])
        with pytest.raises(StoreError, match="nowhere"):
            open_store(load_config(site))
    assert stored_trails(site) == [["/", "/a"]]


def test_a_newer_format_is_refused(site):
    sql(site, "PRAGMA user_version = 99")
    assert "has format 99" in run("export", "sessions", "-c", site, exit_code=1).stderr


def test_another_programs_database_is_left_as_it_is(tmp_path):
    config = make_site(tmp_path, URLS)
    sql(config, "CREATE TABLE orders (id)")
    before = (tmp_path / "adapt.db").read_bytes()
    with pytest.raises(StoreError, match="belongs to another program"):
        open_store(load_config(config))
    assert (tmp_path / "adapt.db").read_bytes() == before


def test_a_command_names_a_damaged_store_and_leaves_it(site):
    (site.parent / "adapt.db").write_bytes(b"not a database" * 100)
    assert "adapt.db: the store is damaged" in run("report", "-c", site, exit_code=1).stderr
    assert (site.parent / "adapt.db").read_bytes() == b"not a database" * 100


def test_a_network_file_system_is_recognised(site, tmp_path, monkeypatch):
    mounts = tmp_path / "mounts"
    monkeypatch.setattr("wsdm_adapt.store.files.MOUNT_TABLE", mounts)
    with open_store(load_config(site)) as db:
        mounts.write_text(f"/dev/sda / ext4 rw 0 0\nfiler:/x {tmp_path} nfs4 rw 0 0\n")
        assert "is on nfs4" in db.warnings()[0]
        mounts.write_text(f"filer:/x / nfs4 rw 0 0\n/dev/sda {tmp_path} ext4 rw 0 0\n")
        assert db.warnings() == []
