import random
import threading

import pytest

from tests.conftest import plain_pages
from tests.support.clients import Browser
from tests.support.policies import make_graph_site
from tests.support.sitemaps import urlset
from tests.support.sites import eventually, make_site, run, write_sitemap
from tests.support.workers import warnings
from wsdm_adapt.archive.sitemap import LAST_GOOD, load_model
from wsdm_adapt.config import load_config
from wsdm_adapt.store import open_store, settings

URLS = ["/", "/a", "/b", "/c"]


@pytest.fixture
def in_app(tmp_path):
    config = tmp_path / "adapt.toml"
    config.write_text('[site]\nsitemap = "app:/sitemap.xml"')
    return config


def test_the_off_switch_does_not_wait_for_a_slow_sitemap(in_app, worker):
    is_slow, is_reading, release = threading.Event(), threading.Event(), threading.Event()

    def app(environ, start_response):
        if environ["PATH_INFO"] != "/sitemap.xml":
            return plain_pages(environ, start_response)
        if is_slow.is_set():
            is_reading.set()
            release.wait(60)
        start_response("200 OK", [("Content-Type", "application/xml")])
        return [urlset(*URLS).encode()]

    first = worker(in_app, app)
    eventually(lambda: Browser(first).get("/").links)
    first.engine.sync()
    first.close()
    is_slow.set()
    site = worker(in_app, app)
    try:
        assert Browser(site).get("/").links
        eventually(is_reading.is_set)
        run("switch", "off", "-c", in_app)
        eventually(lambda: not Browser(site).get("/").links)
    finally:
        release.set()


@pytest.mark.parametrize(("costs", "gaps"), [([1.5, 0, 0], [10, 10]), ([1.5] * 3, [10, 150])])
def test_it_takes_two_slow_readings_to_slow_the_pace(in_app, stepped, costs, gaps):
    began = []

    def fetch(url):
        began.append(site.monotonic.now)
        site.stall(costs[min(len(began), len(costs)) - 1])
        return urlset(*URLS).encode()

    site = stepped(in_app, fetch)
    while len(began) < 3:
        site.run(1)
    assert [began[1] - began[0], began[2] - began[1]] == pytest.approx(gaps, abs=0.5)


def test_a_failed_reading_is_soon_tried_again(in_app, stepped, caplog):
    answers = [urlset(*URLS), "", ""]
    site = stepped(in_app, lambda url: answers.pop().encode())
    site.run(3)
    assert site.offered() == URLS[1:]
    assert len(warnings(caplog)) == 1


def test_a_sitemap_in_another_order_each_time_is_built_once_and_alike_everywhere(in_app, stepped):
    urls, order, readings = [f"/{n}" for n in range(20)], random.Random(1), []

    def fetch(url):
        readings.append(url)
        return urlset(*order.sample(urls, len(urls))).encode()

    first, second = stepped(in_app, fetch), stepped(in_app, fetch)
    for site in first, second:
        site.run()
    built = [first.engine.snapshot.archive, second.engine.snapshot.archive]
    for site in first, second:
        site.run(70)
    assert len(readings) > 12
    assert [first.engine.snapshot.archive, second.engine.snapshot.archive] == built
    # A child process reads it as a command does, and workers find its file by the fingerprint.
    models = [load_model(load_config(in_app)), *(archive.sitemap for archive in built)]
    assert len({model.fingerprint for model in models}) == 1


def test_a_files_new_order_counts_from_the_next_start(tmp_path, stepped):
    config = make_site(tmp_path, URLS)
    running = stepped(config)
    write_sitemap(tmp_path / "sitemap.xml", URLS[::-1])
    running.run()
    assert running.engine.snapshot.model.node_ids == URLS
    assert stepped(config).engine.snapshot.model.node_ids == URLS[::-1]
    running.run()
    assert running.engine.snapshot.model.node_ids == URLS[::-1]


@pytest.mark.parametrize("make", [lambda folder: make_site(folder, URLS), make_graph_site])
def test_a_worker_that_starts_on_a_half_written_sitemap_serves_the_last_good(
    tmp_path, worker, caplog, make
):
    config, file = make(tmp_path), tmp_path / "sitemap.xml"
    links = Browser(worker(config)).get("/").links
    worker(config).close()
    file.write_text(file.read_text()[:-40])
    assert Browser(worker(config)).get("/").links == links != []
    assert "half written" in warnings(caplog)[0]
    with open_store(load_config(config)) as db:
        assert settings.revision(db, LAST_GOOD) == 1
