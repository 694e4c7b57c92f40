"""A store that was there and is now missing may come back, so nothing takes its place."""

import shutil
import subprocess
import sys

import pytest

from tests.support.clients import Browser
from tests.support.sites import make_site, run, stored_trails

URLS = ["/", "/a", "/b", "/c", "/d"]
IMPORTED = ["/", "/a"]
START_A_WORKER = """
import sys
from tests.conftest import plain_pages
from tests.support.clients import Browser
from wsdm_adapt import WSGIMiddleware

site = WSGIMiddleware(plain_pages, sys.argv[1])
assert Browser(site).get("/").links
site.engine.sync()
site.close()
"""


@pytest.fixture
def config(tmp_path):
    toml = '[store]\nurl = "../data/adapt.db"'
    return make_site(tmp_path / "site", URLS, toml, sessions=[IMPORTED])


def take_away(what, data):
    """Returns a function that brings it back."""
    moved, away = data / "adapt.db" if what == "file" else data, data.with_name("away")
    moved.rename(away)
    if what == "mount":
        data.mkdir()
    # Renaming a folder fails if anything was put in its place.
    return lambda: away.rename(moved)


def start_a_worker_process(config):
    command = [sys.executable, "-c", START_A_WORKER, config]
    return subprocess.run(command, capture_output=True, text=True, check=True).stderr


@pytest.mark.parametrize("what", ["file", "folder", "mount"])
def test_views_wait_for_a_store_that_is_away(config, worker, what, tmp_path):
    site, data = worker(config), tmp_path / "data"
    Browser(site).browse("/a", "/b")
    site.engine.sync()
    bring_back = take_away(what, data)
    Browser(site).browse("/c", "/d")
    site.engine.sync()
    start_a_worker_process(config)
    assert not (data / "adapt.db").exists()
    assert data.exists() == (what != "folder")
    assert not list(data.glob("*orphaned*"))
    bring_back()
    site.engine.sync()
    assert stored_trails(config) == [IMPORTED, ["/a", "/b"], ["/c", "/d"]]


def test_a_store_that_is_being_copied_back_is_not_taken_for_damaged(config, worker, tmp_path):
    store = tmp_path / "data" / "adapt.db"
    whole, site = store.read_bytes(), worker(config)
    store.unlink()
    Browser(site).browse("/c", "/d")
    for written in (None, 0, len(whole) // 2):
        if written is not None:
            store.write_bytes(whole[:written])
        site.engine.sync()
    assert not list(store.parent.glob("*damaged*"))
    store.write_bytes(whole)
    site.engine.sync()
    assert stored_trails(config) == [IMPORTED, ["/c", "/d"]]


@pytest.mark.parametrize("command", [["report"], ["switch", "off"], ["check"]])
def test_commands_say_that_the_store_is_missing_and_make_none(config, command, tmp_path):
    take_away("mount", tmp_path / "data")
    assert "wsdm-adapt store create" in run(*command, "-c", config, exit_code=1).output
    assert not list((tmp_path / "data").iterdir())


def test_an_owner_who_deleted_the_store_creates_another(config, worker, tmp_path, caplog):
    site = worker(config)
    assert "exists" in run("store", "create", "-c", config, exit_code=1).stderr
    shutil.rmtree(tmp_path / "data")
    Browser(site).browse("/c", "/d")
    site.engine.sync()
    assert ["wsdm-adapt store create" in each for each in caplog.messages] == [True]
    run("store", "create", "-c", config)
    site.engine.sync()
    assert stored_trails(config) == [["/c", "/d"]]


def test_deleting_all_files_of_a_stopped_site_starts_afresh(tmp_path):
    config = make_site(tmp_path, URLS, sessions=[IMPORTED])
    subprocess.run("rm -r adapt.db*", shell=True, cwd=tmp_path, check=True)
    assert start_a_worker_process(config) == ""
    assert (tmp_path / "adapt.db").exists()


def test_a_copy_of_the_project_without_its_store_starts_afresh(tmp_path):
    make_site(tmp_path / "laptop", URLS, sessions=[IMPORTED])
    shutil.copytree(tmp_path / "laptop", tmp_path / "server")
    (tmp_path / "server" / "adapt.db").unlink()
    run("switch", "off", "-c", tmp_path / "server" / "adapt.toml")
