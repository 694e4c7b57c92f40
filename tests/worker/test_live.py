import json
import os
import sqlite3
import time
from contextlib import closing

import pytest

from tests.support.clients import Browser
from tests.support.sites import Clock, eventually, make_site, run, stored_trails, write_sitemap
from tests.support.workers import warnings
from wsdm_adapt.archive.sitemap import load_model
from wsdm_adapt.config import load_config
from wsdm_adapt.engine.totals import DROPPED
from wsdm_adapt.store import open_store
from wsdm_adapt.store.traffic import TrafficReader
from wsdm_adapt.worker import outbox

URLS = ["/", "/a", "/b", "/c", "/d", "/e", "/f", "/g"]
BAYES = '[policy]\nuse = "bayes"'
# Offers the visitor's own trail back, with how often each page was viewed.
MIRROR = """
when load do forEach n in trail(currentSession()): begin
  addSessionLink(nA, currentSession(), currentNode(), n) as offer;
  offer.reason := text(n[currentSession()].views)
end
"""


def report(config):
    return json.loads(run("report", "--json", "-c", config).stdout)


def test_one_workers_views_reach_another_unasked(tmp_path, worker):
    config = make_site(tmp_path, URLS, BAYES)
    first, second = worker(config), worker(config)
    assert Browser(second).get("/a").links == []
    Browser(first).browse("/a", "/f")
    eventually(lambda: Browser(second).get("/a").links == ["/f"])


def test_history_survives_a_restart(tmp_path, worker):
    config = make_site(tmp_path, URLS, BAYES)
    before = worker(config)
    visitor = Browser(before)
    visitor.browse("/a", "/f")
    before.close()
    visitor.app = after = worker(config)
    assert Browser(after).get("/a").links == ["/f"]
    visitor.click("/g")
    after.close()
    assert stored_trails(config) == [["/a", "/f", "/g"]]


def test_a_trail_is_whole_on_any_worker_before_it_is_stored(tmp_path, worker):
    config = make_site(tmp_path, URLS, policy=MIRROR)
    workers = [worker(config) for _ in range(3)]
    visitor = Browser(workers[0])
    for number, url in enumerate(["/a", "/b", "/c", "/a", "/d", "/e"]):
        visitor.app = workers[number % 3]
        reply = visitor.click(url)
    assert reply.links == ["/b", "/c", "/a", "/d"]


@pytest.mark.parametrize("stored_meanwhile", [False, True])
def test_reloads_are_counted_once_each(tmp_path, worker, stored_meanwhile):
    site = worker(make_site(tmp_path, URLS, policy=MIRROR))
    visitor = Browser(site)
    for url in ["/a", "/a", "/a"]:
        visitor.click(url)
        if stored_meanwhile:
            site.engine.sync()
    assert b"<small>3</small>" in visitor.click("/b").block


def test_a_session_ends_after_thirty_idle_minutes(tmp_path, worker):
    config, clock = make_site(tmp_path, URLS), Clock()
    site = worker(config, clock=clock)
    visitor = Browser(site)
    for url, minutes in [("/a", 29), ("/b", 31), ("/c", 1), ("/d", 0)]:
        visitor.click(url)
        clock.advance(minutes * 60)
    site.close()
    assert stored_trails(config) == [["/a", "/b"], ["/c", "/d"]]


def test_learning_sees_back_clicks_and_clicks_on_our_own_links(tmp_path, worker, monkeypatch):
    monkeypatch.setattr("wsdm_adapt.store.traffic._VIEWS_PER_READ", 2)
    offer_c = 'when load do addSessionLink(nA, currentSession(), currentNode(), node("/c"))'
    config = make_site(tmp_path, URLS, policy=offer_c)
    site = worker(config)
    visitor = Browser(site)
    visitor.browse("/a", "/b")
    visitor.location = "/a"
    visitor.click("/c")
    Browser(site, {"DNT": "1"}).browse("/a", "/c", "/d")
    site.close()
    with open_store(load_config(config)) as db:
        seen = TrafficReader(load_model(load_config(config))).read_all(db)
    in_order = seen.paths.select(seen.paths.time.argsort(kind="stable"))
    assert [URLS[node] for node in seen.views.node] == ["/a", "/b", "/c"]
    assert [URLS[node] for node in in_order.node] == ["/a", "/b", "/a", "/c"]
    assert in_order.offered.tolist() == [False, False, False, True]
    assert [URLS[node] for node in seen.steps.target[seen.steps.offered]] == ["/c"]


def test_an_edited_sitemap_keeps_the_history(tmp_path, worker):
    config = make_site(tmp_path, URLS, BAYES, sessions=[["/a", "/f", "/g"]] * 3)
    site = worker(config)
    write_sitemap(tmp_path / "sitemap.xml", ["/new", "/g", "/a", "/"])
    eventually(lambda: Browser(site).get("/a").links == ["/g"])


def test_a_locked_store_delays_neither_start_nor_requests_and_loses_nothing(tmp_path, worker):
    config = make_site(tmp_path, URLS, sessions=[["/", "/a"]])
    worker(config).close()
    with closing(sqlite3.connect(tmp_path / "adapt.db", isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        site = worker(config)
        assert Browser(site).browse("/b", "/c").links
        assert len(stored_trails(config)) == 1
    eventually(lambda: stored_trails(config) == [["/", "/a"], ["/b", "/c"]])


def test_without_a_store_blocks_come_from_the_structure(tmp_path, worker, caplog):
    (tmp_path / "var").write_text("a file where the folder should be")
    config = make_site(tmp_path, URLS, '[store]\nurl = "var/adapt.db"')
    site = worker(config)
    reply = Browser(site).get("/")
    assert reply.links
    assert reply.all("set-cookie") == []
    site.engine.sync()
    assert len(warnings(caplog)) == 1
    (tmp_path / "var").unlink()
    eventually(lambda: Browser(site).get("/").all("set-cookie"))


def test_a_damaged_store_is_set_aside_whole(tmp_path, worker, caplog):
    config = make_site(tmp_path, URLS)
    (tmp_path / "adapt.db").write_bytes(b"damaged" * 1000)
    site = worker(config)
    site.engine.sync()
    Browser(site).browse("/a", "/b")
    eventually(lambda: stored_trails(config) == [["/a", "/b"]])
    assert [path.read_bytes() for path in tmp_path.glob("adapt.db.damaged-*")] == [
        b"damaged" * 1000
    ]
    assert len(warnings(caplog)) == 1


def test_cookies_stay_valid_when_the_store_is_deleted(tmp_path, worker):
    config = make_site(tmp_path, URLS, policy=MIRROR)
    site = worker(config)
    visitor = Browser(site)
    visitor.browse("/a", "/b")
    site.engine.sync()
    (tmp_path / "adapt.db").unlink()
    run("store", "create", "-c", config)
    site.engine.sync()
    visitor.app = later = worker(config)
    assert visitor.click("/c").links == ["/a", "/b"]
    later.close()
    assert stored_trails(config) == [["/c"]]


def test_a_deleted_store_is_told_of_once(tmp_path, worker, caplog):
    site = worker(make_site(tmp_path, URLS))
    Browser(site).browse("/a", "/b")
    (tmp_path / "adapt.db").unlink()
    site.engine.sync()
    assert ["is missing" in message for message in warnings(caplog)] == [True]


def test_a_full_queue_drops_views_and_counts_them(tmp_path, worker, monkeypatch):
    monkeypatch.setattr(outbox, "QUEUE_LIMIT", 0)
    config = make_site(tmp_path, URLS)
    site = worker(config, clock=time.time)
    assert Browser(site).browse("/a", "/b", "/c").links
    site.close()
    assert report(config)["responses"][DROPPED] == 3


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_views_queued_before_a_fork_are_stored_once(tmp_path, worker):
    config = make_site(tmp_path, URLS)
    site = worker(config)
    Browser(site).browse("/a", "/b")
    site.engine.sync()
    Browser(site).browse("/c", "/d")
    if (child := os.fork()) == 0:
        try:
            Browser(site).browse("/e", "/f")
            site.close()
        finally:
            os._exit(0)
    os.waitpid(child, 0)
    site.close()
    assert stored_trails(config) == [["/a", "/b"], ["/c", "/d"], ["/e", "/f"]]


@pytest.mark.parametrize(
    ("rule", "is_kept"),
    [
        ('x := recommended("blend", 5)', True),
        ("x := length(Sessions)", False),
        ("x := currentTime()", False),
        ("website.score := 1", False),
    ],
)
def test_a_page_level_block_outlasts_new_views_unless_it_may_depend_on_them(
    tmp_path, stepped, rule, is_kept
):
    config = make_site(tmp_path, URLS, '[policy]\nuse = "own.asl"')
    (tmp_path / "own.asl").write_text(f"when load do {rule}")
    site = stepped(config)
    site.scheduler.run_due()
    site.offered("/a")
    before = site.engine.snapshot
    site.view("/b", session=7)
    for name in "the outbox", "the store's revisions", "the snapshot":
        site.scheduler.run_now(next(job for job in site.scheduler.jobs if job.name == name))
    after = site.engine.snapshot
    assert after.history.count == 1 and (after.page_blocks is before.page_blocks) == is_kept
    assert after.editorial is before.editorial
