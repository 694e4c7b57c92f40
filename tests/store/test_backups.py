"""A backup is whole or absent, and a restore takes no part of one and loses nothing."""

import json
import resource
import signal
import subprocess
import sys
from contextlib import nullcontext

import pytest

from tests.support.sites import import_trails, make_site, run, stored_trails
from wsdm_adapt.config import load_config
from wsdm_adapt.store.opening import connect

on_either_store = pytest.mark.usefixtures("either_store")

URLS = ["/", "/a", "/b"]
TRAILS = [["/", "/a"]] * 3


@pytest.fixture
def config(tmp_path):
    return make_site(tmp_path / "site", URLS, sessions=TRAILS)


@pytest.fixture
def backup(tmp_path):
    (tmp_path / "backups").mkdir()
    return tmp_path / "backups" / "monday.db"


def files_beside(path):
    return {each.name: each.read_bytes() for each in path.parent.iterdir()}


@on_either_store
def test_a_full_disk_leaves_no_file(config, backup):
    import_trails(config, [["/a", "/b"] * 100] * 100, start=1_600_000_000)
    # An empty store fits within this size, and these views do not.
    program = (
        f"import resource; resource.setrlimit({resource.RLIMIT_FSIZE}, (400_000, 400_000));"
        " from wsdm_adapt.cli.main import main; main()"
    )
    command = [sys.executable, "-c", program, "store", "backup", backup, "-c", config]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 1
    assert result.stderr.splitlines()[-1].startswith(f"Error: {backup}: ")
    assert files_beside(backup) == {}


@on_either_store
def test_sigterm_leaves_no_file_and_keeps_an_older_one(config, backup, monkeypatch):
    run("store", "backup", backup, "-c", config)
    before = files_beside(backup)
    assert list(before) == ["monday.db"]

    def terminate(rows):
        assert callable(signal.getsignal(signal.SIGTERM))
        signal.raise_signal(signal.SIGTERM)

    monkeypatch.setattr("wsdm_adapt.cli.store.progress", lambda label: nullcontext(terminate))
    for file in (backup, backup.with_name("tuesday.db")):
        run("store", "backup", file, "--replace", "-c", config, exit_code=128 + signal.SIGTERM)
    assert files_beside(backup) == before


@on_either_store
def test_a_restore_refuses_a_part(config, backup):
    run("store", "backup", backup, "-c", config)
    whole = backup.read_bytes()
    backup.unlink()
    # A backup that is interrupted while it copies in place leaves such an empty store.
    connect(load_config(config).with_store(str(backup))).close()
    parts = [backup.read_bytes(), *(whole[:size] for size in (0, 1, 4096, -4096, -1))]
    parts.append(whole[:-20480] + bytes(20480))
    for part in parts:
        backup.write_bytes(part)
        refusal = run("store", "restore", backup, "--replace", "-c", config, exit_code=1).stderr
        assert f"{backup} is not a whole backup" in refusal
        assert backup.read_bytes() == part
    assert stored_trails(config) == TRAILS


@on_either_store
def test_a_restore_keeps_what_it_replaces(config, backup):
    run("store", "backup", backup, "-c", config)
    import_trails(config, [["/a", "/b"]], start=1_750_000_000)
    report = run("store", "restore", backup, "--replace", "--json", "-c", config).stdout
    assert stored_trails(config) == TRAILS
    run("store", "restore", json.loads(report)["kept"], "--replace", "-c", config)
    assert stored_trails(config) == [*TRAILS, ["/a", "/b"]]


def test_a_restore_that_cannot_keep_the_old_data_changes_nothing(config, backup):
    run("store", "backup", backup, "-c", config)
    import_trails(config, [["/a", "/b"]], start=1_750_000_000)
    for taken in (backup, backup / "old.db"):
        run("store", "restore", backup, "--replace", "--keep-as", taken, "-c", config, exit_code=1)
    assert stored_trails(config) == [*TRAILS, ["/a", "/b"]]


@on_either_store
def test_the_backup_of_a_store_without_history_is_whole(tmp_path, backup):
    config = make_site(tmp_path, URLS)
    run("switch", "off", "-c", config)
    run("store", "backup", backup, "-c", config)
    run("switch", "on", "-c", config)
    run("store", "restore", backup, "-c", config)
    assert run("switch", "-c", config).stdout.startswith("Off")


@pytest.mark.parametrize("damage", [b"", b"noise" * 1000, None])
def test_a_restore_takes_the_place_of_a_lost_file(config, backup, damage):
    run("store", "backup", backup, "-c", config)
    store = config.with_name("adapt.db")
    store.unlink() if damage is None else store.write_bytes(damage)
    run("store", "restore", backup, "--replace", "-c", config)
    assert stored_trails(config) == TRAILS


@on_either_store
def test_restore_and_erase_need_no_sitemap(config, backup):
    run("store", "backup", backup, "-c", config)
    sitemap = config.with_name("sitemap.xml")
    whole = sitemap.read_bytes()
    sitemap.write_bytes(whole[:100])
    run("store", "restore", backup, "--replace", "-c", config)
    assert "sitemap.xml" in run("store", "erase", "s1700000000", "-c", config).stderr
    sitemap.write_bytes(whole)
    assert stored_trails(config) == TRAILS[1:]


def test_an_import_succeeds_though_the_cache_cannot_be_written(tmp_path):
    config = make_site(tmp_path, URLS, '[store]\ncache = "sitemap.xml/cache"', sessions=TRAILS)
    page = '{"url": "/a", "title": "A"}'
    assert "cache" in run("import", "pages", "-", "-c", config, input=page).stderr
    assert stored_trails(config) == TRAILS
