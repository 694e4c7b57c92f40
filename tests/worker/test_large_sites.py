"""A large site's arrays come from a child process and a shared file. Here any site is large."""

import os
import shutil
import time

import pytest

from tests.support.clients import Browser
from tests.support.sites import eventually, make_site, run, write_sitemap
from wsdm_adapt import Engine
from wsdm_adapt.archive import source
from wsdm_adapt.archive.cache import ArchiveCache
from wsdm_adapt.worker.jobs import rebuild

URLS = ["/", "/a", "/b", "/c", "/d"]


@pytest.fixture
def config(tmp_path, monkeypatch):
    monkeypatch.setattr(source, "SMALL_ROWS", 0)
    monkeypatch.setattr(source, "START_ROWS", 0)
    monkeypatch.setattr(rebuild, "LEAST_SECONDS_BETWEEN_CHILDREN", 0)
    return make_site(tmp_path, URLS, '[policy]\nuse = "bayes"', sessions=[["/a", "/c", "/d"]] * 3)


def offered(site):
    return Browser(site).get("/a").links


def test_a_worker_starts_from_the_cache_and_the_views_since(config, worker):
    earlier = worker(config)
    assert offered(earlier) == ["/c", "/d"]
    assert not earlier.engine.snapshot.history.base.view_node.flags.writeable
    for _ in range(4):
        Browser(earlier).browse("/a", "/b")
    earlier.close()
    assert offered(worker(config)) == ["/b"]


def test_a_lost_cache_is_rebuilt_by_a_child(config, worker):
    shutil.rmtree(config.parent / "adapt.db.cache")
    site = worker(config)
    assert site.engine.snapshot.history.count == 0
    eventually(lambda: offered(site) == ["/c", "/d"], 60)
    assert not site.engine.snapshot.history.base.view_node.flags.writeable


def test_a_child_builds_for_a_site_with_rules_and_attributes(config, stepped, caplog):
    shutil.rmtree(config.parent / "adapt.db.cache")
    config.write_text(
        config.read_text() + '\n[attributes]\nsale = { selector = ".sale", value = true }\n'
        '[rules]\nonly = "not sale"\nat_most = "2 per section"\n'
        '[rules."/a"]\nprefer = ["price < 50 EUR", "tags = a, b"]\nfactor = 2\n'
    )
    site = stepped(config)
    eventually(lambda: site.run(1) or caplog.text or site.engine.snapshot.history.count, 60)
    assert (caplog.text, site.engine.snapshot.history.count) == ("", 3)


def test_an_older_releases_failures_delay_no_build_and_its_files_are_removed(config, stepped):
    cache = config.parent / "adapt.db.cache"
    shutil.rmtree(cache)
    cache.mkdir()
    old = [cache / "began", cache / "7df89956-b330b6f9-analysed.arrays"]
    for path in old:
        path.write_bytes(bytes(7))
    site = stepped(config)
    eventually(lambda: site.run(1) or site.engine.snapshot.history.count == 3, 60)
    own = {*cache.iterdir()}.difference(old)
    for path in old:
        path.write_bytes(bytes(7))
    for path in cache.iterdir():
        os.utime(path, (time.time() - 601,) * 2)
    site.stall(600)
    site.run(1)
    assert {*cache.iterdir()} == own


def test_an_older_releases_parts_go_with_its_archive(config, monkeypatch):
    cache = ArchiveCache(config.parent / "adapt.db.cache")
    for path in cache.folder.iterdir():
        os.utime(path, (0, 0))
    cache.remove_other_releases()
    assert list(cache.folder.glob("*.part"))
    monkeypatch.setattr("wsdm_adapt.archive.cache._code_version", lambda: "newer")
    cache.remove_other_releases()
    assert not list(cache.folder.glob("*.part"))


def test_a_page_leaves_at_once_though_the_arrays_take_longer(config, worker, monkeypatch):
    monkeypatch.setattr("wsdm_adapt.archive.cache.ArchiveCache.claim_turn", lambda *_: False)
    site = worker(config)
    write_sitemap(config.parent / "sitemap.xml", ["/", "/a", "/d"])
    eventually(lambda: offered(site) == ["/d"])


def test_where_no_child_can_run_the_worker_does_the_work(config, worker, monkeypatch, caplog):
    shutil.rmtree(config.parent / "adapt.db.cache")
    monkeypatch.setattr("sys.executable", "/nowhere/python")
    site = worker(config)
    eventually(lambda: offered(site) == ["/c", "/d"])
    assert "Could not rebuild in a child process" in caplog.text


@pytest.mark.parametrize("files", ["*.arrays", "*.part"])
@pytest.mark.parametrize("kept", [0, 0.001, 0.9])
def test_a_cache_file_that_is_cut_short_is_not_used(config, files, kept):
    path = max((config.parent / "adapt.db.cache").glob(files), key=os.path.getsize)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * kept)])
    with Engine.open(config) as engine:
        assert [link.url for link in engine.recommend(["/a"])] == ["/c", "/d"]


def test_new_traffic_replaces_only_its_own_parts_of_the_cache(config):
    def parts():
        return {path.name for path in config.parent.glob("adapt.db.cache/*.part")}

    before = parts()
    (config.parent / "more.csv").write_text("session,url,time\nx,/a,1800000000\nx,/b,1800000009")
    run("import", "sessions", config.parent / "more.csv", "-c", config)
    assert (len(before & parts()), len(before), len(parts())) == (3, 6, 6)
    run("import", "pages", "-", "-c", config, input='{"url": "/a", "text": "Whales"}')
    assert not before & parts()


def test_a_session_that_began_before_the_history_is_left_out_whole(tmp_path, monkeypatch):
    monkeypatch.setattr("wsdm_adapt.store.traffic.HISTORY_SESSIONS", 1)
    config = make_site(tmp_path, URLS, '[policy]\nuse = "bayes"')
    rows = ["old,/d,1700000000", "new,/a,1700000010", "new,/c,1700000020"]
    rows += ["old,/a,1700000030", "old,/b,1700000040"]
    (tmp_path / "log.csv").write_text("\n".join(["session,url,time", *rows]))
    run("import", "sessions", tmp_path / "log.csv", "-c", config)
    with Engine.open(config) as engine:
        assert [(link.url, link.score) for link in engine.recommend(["/a"])] == [("/c", 1)]


def test_history_holds_the_newest_sessions(tmp_path, monkeypatch):
    monkeypatch.setattr("wsdm_adapt.store.traffic.HISTORY_SESSIONS", 2)
    sessions = [["/a", "/b"]] * 5 + [["/a", "/c"]] * 2
    with Engine.open(
        make_site(tmp_path, URLS, '[policy]\nuse = "bayes"', sessions=sessions)
    ) as engine:
        assert [(link.url, link.score) for link in engine.recommend(["/a"])] == [("/c", 1)]


def use_as_python(monkeypatch, folder, script):
    """Have the child process be this shell script."""
    program = folder / "python"
    program.write_text(f"#!/bin/sh\n{script}\n")
    program.chmod(0o700)
    monkeypatch.setattr("sys.executable", str(program))


def test_after_a_killed_child_no_worker_builds_and_new_ones_keep_the_backoff(
    config, stepped, monkeypatch, caplog
):
    cache, starts = config.parent / "adapt.db.cache", config.parent / "starts"
    shutil.rmtree(cache)
    use_as_python(monkeypatch, config.parent, f"echo >> '{starts}'; kill -9 $$")

    def run_until_a_child_dies(site):
        caplog.clear()
        eventually(lambda: site.run(1) or "it was killed" in caplog.text)

    def children_after(seconds, site):
        os.utime(next(cache.glob("began-*")), (time.time() - seconds,) * 2)
        site.run(3)
        return next(cache.glob("began-*")).stat().st_size

    run_until_a_child_dies(first := stepped(config))
    assert [children_after(30, site) for site in (first, stepped(config))] == [1, 1]
    assert first.engine.snapshot.history.count == 0
    os.utime(next(cache.glob("began-*")), (time.time() - 61,) * 2)
    run_until_a_child_dies(stepped(config))
    assert children_after(61, stepped(config)) == 2
    assert starts.read_text() == "\n\n"


def test_the_child_runs_where_descriptors_have_no_limit(config, stepped, monkeypatch):
    shutil.rmtree(config.parent / "adapt.db.cache")
    (config.parent / "sitecustomize.py").write_text(
        "import os\nreal = os.sysconf\n"
        "os.sysconf = lambda name: 2**63 - 1 if name == 'SC_OPEN_MAX' else real(name)"
    )
    monkeypatch.syspath_prepend(config.parent)
    site = stepped(config)
    eventually(lambda: site.run(1) or site.offered("/a") == ["/c", "/d"], 60)
    assert list(config.parent.glob("adapt.db.cache/*.arrays"))
