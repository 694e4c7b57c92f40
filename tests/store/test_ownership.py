"""The store knows its site, and stays with it through moves, renames and deploys."""

import shutil

import pytest

from tests.support.clients import Browser
from tests.support.sites import ORIGIN, make_site, run, stored_trails, write_sitemap

URLS = ["/", "/a", "/b"]
HISTORY = [["/", "/a"]]


def drafts(environ, start_response):
    start_response("200 OK", [("Content-Type", "text/html")])
    return [b"<!doctype html><title>Draft</title><main><p>Not yet</p></main>"]


def move_to_host(sitemap, origin):
    write_sitemap(sitemap, URLS)
    sitemap.write_text(sitemap.read_text().replace(ORIGIN, origin))


def add_config(folder, name, sitemap, origin="https://staging.example.com"):
    if not sitemap.startswith("app:"):
        move_to_host(folder / sitemap, origin)
    (folder / name).write_text(f'[site]\nsitemap = "{sitemap}"\n')
    return folder / name


@pytest.fixture
def production(tmp_path):
    return make_site(tmp_path / "site", URLS, sessions=HISTORY)


def test_another_sites_worker_boots_and_neither_writes_nor_reads(
    either_store, production, worker, caplog
):
    live = worker(production)
    Browser(live).browse("/b", "/a")
    live.engine.sync()
    staging = worker(add_config(production.parent, "staging.toml", "staging.xml"), drafts)
    for _ in range(3):
        reply = Browser(staging).browse("/a", "/b", "/")
        staging.engine.sync()
    assert reply.status == 200
    assert set(Browser(staging).get("/").titles) == {"A", "B"}
    live.engine.sync()
    assert set(Browser(live).get("/").titles) == {"a", "b"}
    assert stored_trails(production) == [*HISTORY, ["/b", "/a"]]
    assert [f"belongs to the site of {production}" in each for each in caplog.messages] == [True]


@pytest.mark.parametrize(
    "command",
    [["check"], ["report"], ["switch", "off"], ["store", "erase", "s1700000000"]],
)
def test_commands_name_the_site_that_owns_the_store(production, command):
    staging = add_config(production.parent, "staging.toml", "staging.xml")
    assert f"the site of {production}" in run(*command, "-c", staging, exit_code=1).output
    assert stored_trails(production) == HISTORY


def test_another_site_cannot_restore_over_the_store(production, tmp_path):
    run("store", "backup", tmp_path / "backup.db", "-c", production)
    staging = add_config(production.parent, "staging.toml", "staging.xml")
    run("store", "restore", tmp_path / "backup.db", "--replace", "-c", staging, exit_code=1)


def test_sitemaps_that_come_from_two_apps_are_two_sites(tmp_path):
    first, second = (add_config(tmp_path, f"{n}.toml", "app:/sitemap.xml") for n in "ab")
    run("switch", "on", "-c", first)
    run("switch", "off", "-c", second, exit_code=1)


def test_a_second_configuration_of_the_same_sitemap_shares_the_store(production):
    variant = production.with_name("knn.toml")
    variant.write_text(f'{production.read_text()}[policy]\nuse = "knn"\n')
    run("switch", "on", "-c", variant)
    assert stored_trails(variant) == stored_trails(production) == HISTORY


def test_staging_is_told_by_its_path_where_nothing_else_differs(tmp_path):
    shared = '[store]\nurl = "../adapt.db"'
    production = make_site(tmp_path / "www", URLS, shared, sessions=HISTORY)
    beside = shutil.copy(production, production.with_name("adapt.staging.toml"))
    for staging in (beside, make_site(tmp_path / "staging", URLS, shared)):
        assert "belongs to" in run("switch", "off", "-c", staging, exit_code=1).stderr


def test_the_owner_hands_the_store_over_and_running_workers_let_go(production, worker):
    site = worker(production)
    site.engine.sync()
    other = add_config(production.parent, "other.toml", "other.xml")
    run("store", "adopt", "-c", other)
    Browser(site).browse("/a", "/b")
    site.engine.sync()
    assert stored_trails(other) == HISTORY
    run("report", "-c", production, exit_code=1)


def test_a_new_host_name_keeps_the_history(production):
    move_to_host(production.with_name("sitemap.xml"), "https://example.org")
    run("switch", "on", "-c", production)
    assert stored_trails(production) == HISTORY


def test_a_renamed_configuration_keeps_the_history_and_the_protection(production):
    renamed = add_config(production.parent, "live.toml", "live.xml")
    production.unlink()
    run("switch", "on", "-c", renamed)
    assert stored_trails(renamed) == HISTORY
    run("report", "-c", add_config(production.parent, "adapt.toml", "staging.xml"), exit_code=1)


def test_a_site_that_was_given_its_own_store_leaves_the_old_one_free(production):
    production.write_text(f'{production.read_text()}[store]\nurl = "own.db"\n')
    assert stored_trails(add_config(production.parent, "live.toml", "live.xml")) == HISTORY


def test_a_moved_folder_keeps_both_sites_apart(production, tmp_path):
    add_config(production.parent, "staging.toml", "staging.xml")
    moved = production.parent.rename(tmp_path / "moved")
    run("switch", "on", "-c", moved / "staging.toml", exit_code=1)
    assert stored_trails(moved / "adapt.toml") == HISTORY


def test_a_store_from_localhost_goes_to_production(tmp_path):
    (laptop := tmp_path / "laptop").mkdir()
    local = add_config(laptop, "local.toml", "local.xml", "http://localhost:8000")
    add_config(laptop, "live.toml", "live.xml", "https://example.com")
    rows = "session,url,time\nx,/,1700000000\nx,/a,1700000001"
    run("import", "sessions", "-", "-c", local, input=rows)
    server = shutil.copytree(laptop, tmp_path / "server")
    run("switch", "on", "-c", server / "live.toml")
    assert stored_trails(server / "live.toml") == HISTORY
    run("report", "-c", server / "local.toml", exit_code=1)


def test_a_new_release_folder_keeps_the_history_even_with_a_new_host(tmp_path):
    shared = '[store]\nurl = "../shared/adapt.db"'
    old = make_site(tmp_path / "release-1", URLS, shared, sessions=HISTORY)
    new = make_site(tmp_path / "release-2", URLS, shared)
    move_to_host(new.with_name("sitemap.xml"), "https://example.org")
    staging = add_config(new.parent, "staging.toml", "staging.xml")
    staging.write_text(staging.read_text() + shared)
    run("switch", "on", "-c", staging, exit_code=1)
    run("switch", "on", "-c", new)
    assert stored_trails(new) == stored_trails(old) == HISTORY
