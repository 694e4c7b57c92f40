"""A worker's start, its forks and its stop."""

import asyncio
import fcntl
import os
import signal
import sqlite3
from contextlib import closing, contextmanager

import pytest
from starlette.applications import Starlette
from starlette.responses import HTMLResponse
from starlette.routing import Route

from tests.support.clients import Browser
from tests.support.policies import serving_policy
from tests.support.servers import gunicorn
from tests.support.sites import Clock, eventually, make_site, run, stored_trails, write_sitemap
from tests.support.workers import warnings
from wsdm_adapt.config import load_config
from wsdm_adapt.engine.notices import ProblemLog
from wsdm_adapt.goal.feedback import FeedbackEvent, GoalMark
from wsdm_adapt.goal.store import feedback
from wsdm_adapt.store import counts, nodes, open_store
from wsdm_adapt.worker import lifecycle
from wsdm_adapt.worker.live import LiveEngine
from wsdm_adapt.worker.scheduler import Scheduler
from wsdm_adapt_asgi import ASGIMiddleware

URLS = ["/", "/a", "/b", "/c", "/d"]
PAGE = "<!doctype html><title>A page</title><main><p>Text</p></main>"
SITE = """
from wsdm_adapt import WSGIMiddleware

def pages(environ, start_response):
    start_response("200 OK", [("Content-Type", "text/html")])
    return [b"<!doctype html><title>A page</title><main><p>Text</p></main>"]

app = WSGIMiddleware(pages, "adapt.toml")
"""


def withdraw(config, node_id):
    with open_store(load_config(config)) as db, db.transaction():
        nodes.set_withdrawn(db, {node_id: True})


@contextmanager
def away(store):
    kept = store.rename(store.with_name("away"))
    yield
    kept.rename(store)


def test_a_recycled_workers_first_page_knows_what_changed_since_the_preload(tmp_path):
    config = make_site(tmp_path, URLS)
    (tmp_path / "site_app.py").write_text(SITE)
    with gunicorn(tmp_path, "site_app:app", "--preload", "--max-requests=1") as server:
        eventually(lambda: sorted(server.browser().get("/").links) == URLS[1:])
        withdraw(config, "/a")
        write_sitemap(tmp_path / "sitemap.xml", URLS[:-1])

        def has_a_block():
            # On a machine that is too busy to catch up in time, a page has none.
            links = sorted(server.browser().get("/").links)
            assert links in ([], ["/b", "/c"])
            return links

        eventually(has_a_block)
        run("switch", "off", "-c", config)
        reply = server.browser().get("/")
        assert (reply.status, reply.links, reply.all("set-cookie")) == (200, [], [])


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_worker_that_cannot_read_the_store_offers_nothing(tmp_path, worker):
    site = worker(make_site(tmp_path, URLS))
    with away(tmp_path / "adapt.db"):
        if (child := os.fork()) == 0:
            status = 1
            try:
                reply = Browser(site).get("/")
                status = int((reply.status, reply.links) != (200, []))
            finally:
                os._exit(status)
        assert os.waitpid(child, 0)[1] == 0


def test_a_worker_whose_first_request_comes_late_reads_the_switch_first(tmp_path, monkeypatch):
    monkeypatch.setattr(lifecycle, "CATCH_UP_WAIT_SECONDS", 60)
    config, clock = make_site(tmp_path, URLS), Clock(0)
    with closing(LiveEngine(config, scheduler=Scheduler(ProblemLog(), clock))) as engine:
        run("switch", "off", "-c", config)
        clock.advance(3600)
        assert engine.snapshot
        assert engine.is_off


@pytest.mark.parametrize("part", ["archive.source.build_corpus", "engine.publisher.built_in"])
def test_a_failing_build_stops_neither_withdrawals_nor_the_switch(
    tmp_path, worker, monkeypatch, part
):
    config = make_site(tmp_path, URLS)
    site = worker(config)
    site.engine.sync()
    monkeypatch.setattr(f"wsdm_adapt.{part}", None)
    write_sitemap(tmp_path / "sitemap.xml", URLS[:-1])
    withdraw(config, "/a")
    eventually(lambda: sorted(Browser(site).get("/").links) == ["/b", "/c"])
    run("switch", "off", "-c", config)
    eventually(lambda: not Browser(site).get("/").links)
    assert Browser(worker(config)).get("/").status == 200


def test_a_worker_whose_first_build_fails_serves_the_structure(
    tmp_path, stepped, monkeypatch, caplog
):
    config = make_site(tmp_path, URLS, sessions=[["/a", "/d"]])
    withdraw(config, "/a")
    with monkeypatch.context() as broken:
        broken.setattr("wsdm_adapt.archive.source.TrafficReader", None)
        site = stepped(config)
        assert site.offered() == ["/b", "/c", "/d"]
        site.run(10)
    assert 0 < len(warnings(caplog)) <= 2
    site.run(20)
    assert site.engine.snapshot.history.count == 1


def test_a_stop_while_the_store_is_locked_leaves_the_views_to_a_later_worker(tmp_path, worker):
    config = make_site(tmp_path, URLS)
    site = worker(config)
    with closing(sqlite3.connect(tmp_path / "adapt.db", isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        Browser(site).browse(*URLS * 20)
        site.close()
    for _ in range(2):
        later = worker(config)
        later.engine.sync()
        assert stored_trails(config) == [URLS * 20]


def test_every_kind_of_entry_outlasts_a_stop_without_the_store(tmp_path):
    policy = """
        when load on node("/a") do begin website.score := website.score + 1; addNode("new") end
        when 1 minutes do alert(website.score)"""
    with serving_policy(tmp_path, policy, toml="[goal]\nenabled = true") as site:
        engine = site.workers[0].engine
        model = engine.snapshot.model
        with away(tmp_path / "adapt.db"):
            site.visitor().browse("/a", "/b", "/a")
            site.visitor({"DNT": "1"}).browse("/b", "/c")
            engine.plugin.jobs.feedback.add(model, event := FeedbackEvent(7, 1, GoalMark(2)))
            site.stop()
        site.start()
        site.sync(60)
        assert site.alerts == ["2"]
        assert site.model.node("new") is not None
    assert stored_trails(site.config) == [["/a", "/b", "/a"]]
    with open_store(load_config(site.config)) as db:
        assert counts.count_steps(db) == 2
        assert feedback.read(db, model) == {7: [event]}


def test_a_stop_while_the_stores_mount_is_empty_writes_nothing_there(tmp_path, stepped):
    config = make_site(tmp_path / "site", URLS, '[store]\nurl = "../data/adapt.db"')
    site, mount = stepped(config), tmp_path / "data"
    site.view("/a", session=1)
    with away(mount):
        mount.mkdir()
        site.engine.close()
        mount.rmdir()
    stepped(config)
    assert stored_trails(config) == [["/a"]]


def test_a_spooled_view_of_a_page_that_has_left_is_counted_as_dropped(tmp_path, stepped):
    config = make_site(tmp_path, URLS)
    site = stepped(config)
    for url in "/a", "/d":
        site.view(url, session=1)
    with away(tmp_path / "adapt.db"):
        site.engine.close()
    write_sitemap(tmp_path / "sitemap.xml", URLS[:-1])
    stepped(config)
    assert stored_trails(config) == [["/a"]]
    with open_store(load_config(config)) as db:
        assert counts.tallies_since(db, 0) == {"dropped: the view could not be stored": 1}


def test_sigterm_does_not_make_the_main_thread_wait_for_the_store(tmp_path):
    config, heard = make_site(tmp_path, URLS), []
    site = ASGIMiddleware(HTMLResponse(PAGE), config)
    previous = signal.signal(signal.SIGTERM, lambda *_: heard.append(stored_trails(config)))
    try:
        with (tmp_path / "adapt.db.lock").open() as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            assert Browser(site).browse("/a", "/b").links
            signal.raise_signal(signal.SIGTERM)
            assert heard == []
        eventually(lambda: heard)
    finally:
        signal.signal(signal.SIGTERM, previous)
        site.close()


def test_a_lifespan_around_each_call_stores_every_view_on_the_same_connections(
    tmp_path, monkeypatch
):
    config, opened = make_site(tmp_path, URLS), []
    page = Route("/{name:path}", lambda request: HTMLResponse(PAGE))
    site = ASGIMiddleware(Starlette(routes=[page]), config)

    async def with_lifespan(scope, receive, send):
        events, answers = asyncio.Queue(), asyncio.Queue()
        lifespan = asyncio.create_task(site({"type": "lifespan"}, events.get, answers.put))
        await events.put({"type": "lifespan.startup"})
        await answers.get()
        await site(scope, receive, send)
        await events.put({"type": "lifespan.shutdown"})
        await lifespan

    def counted(*arguments, **options):
        opened.append(1)
        return open_store(*arguments, **options)

    monkeypatch.setattr("wsdm_adapt.worker.store_link.open_store", counted)
    with closing(site):
        Browser(with_lifespan).browse(*URLS * 12)
        assert stored_trails(config) == [URLS * 12]
        assert len(opened) < 30


def test_the_owner_is_told_when_the_threads_never_run(tmp_path, stepped, caplog):
    site = stepped(make_site(tmp_path, URLS))
    site.stall(61)
    for _ in range(120):
        site.step("/a")
    assert ["enable-threads" in message for message in warnings(caplog)] == [True]


def test_a_clean_stop_leaves_no_receipt(tmp_path, worker):
    config = make_site(tmp_path, URLS)
    site = worker(config)
    Browser(site).browse("/a", "/b")
    site.close()
    with open_store(load_config(config)) as db:
        assert db.rows("name", "settings WHERE name LIKE 'receipt%'") == []
