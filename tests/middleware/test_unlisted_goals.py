"""Goals that the sitemap lacks: actions, and URLs such as a receipt."""

import json
import random

import pytest

from tests.support.apps import Answer, WrappedSite
from tests.support.clients import BOT
from tests.support.sites import make_site, run
from wsdm_adapt import Engine
from wsdm_adapt.config import load_config
from wsdm_adapt.errors import ConfigError
from wsdm_adapt.store import open_store

ADD, RECEIPT = "POST /basket/add/*", "/orders/*/thanks"
GOALS = f'[goal]\npages = ["{ADD}", "{RECEIPT}", "POST /c", "GET /d?buy=*"]\n'
CONSENT = '[consent]\ncookie = "agreed"\npattern = "yes"\n'


def conversions(site, config=None):
    site.sync()
    source = "(SELECT id FROM nodes WHERE number = source)"
    with open_store(config or site.app.engine.config) as db:
        return sorted(map(tuple, db.query(f"SELECT pattern, {source} FROM conversions")), key=str)


def add(browser, source, headers=None, url="/basket/add/7"):
    return browser.post(url, {"n": 1}, {"referer": f"http://example.com{source}"} | (headers or {}))


def test_only_the_pattern_and_the_listed_page_are_stored(open_site):
    site = open_site(GOALS)
    site.answers["/basket/add/7"] = Answer(status=302)
    browser = site.browser("/a", "/b")
    add(browser, "/a")
    add(browser, "/a")
    add(browser, "/")
    add(browser, "/search?q=s3cret")
    add(browser, "/c", url="/c")
    browser.click("/orders/s3cret/thanks/?token=s3cret")
    assert browser.get("/d?buy=s3cret", {"referer": "http://example.com/a"}).links
    assert conversions(site) == [
        (RECEIPT, None),
        ("GET /d?buy=*", "/a"),
        (ADD, "/a"),
        # A bare origin stands for the page on screen.
        (ADD, "/b"),
        (ADD, None),
        ("POST /c", "/c"),
    ]
    assert site.trails() == [["/a", "/b", "/d"]]
    site.close()
    stored = [path.read_bytes() for path in site.config.parent.rglob("*") if path.is_file()]
    assert b"s3cret" not in b"".join(stored)


def test_what_does_not_count(open_site):
    site = open_site(GOALS + CONSENT)
    browser = site.browser()
    browser.cookies["agreed"] = "yes"
    browser.browse("/a", "/b")
    for status in (301, 307, 400, 403, 404, 500):
        site.answers["/basket/add/1"] = site.answers["/orders/1/thanks"] = Answer(status=status)
        assert add(browser, "/a", url="/basket/add/1").status == status
        browser.get("/orders/1/thanks")
    site.answers["/orders/1/thanks"] = Answer(status=302)
    site.answers["/orders/2/thanks"] = Answer(headers={"WSDM-Adapt": "off"})
    site.answers["/orders/3/thanks"] = Answer(headers={"Content-Type": "image/png"})
    browser.get("/orders/1/thanks")
    browser.get("/orders/2/thanks")
    browser.get("/orders/3/thanks", {"accept": "image/*"})
    browser.get("/orders/4/thanks", {"sec-purpose": "prefetch"})
    browser.get("/orders/4/thanks", method="HEAD")
    browser.post("/orders/4/thanks", {})
    browser.get("/basket/add/7")
    refused = f"agreed=no; wsdm_adapt={browser.cookies['wsdm_adapt']}"
    for headers in {"sec-gpc": "1"}, {"user-agent": BOT}, {"cookie": refused}, {"cookie": None}:
        add(browser, "/a", headers)
    run("switch", "off", "-c", site.config)
    site.sync()
    add(browser, "/a")
    run("switch", "on", "-c", site.config)
    assert conversions(site) == []
    add(browser, "/a")
    assert conversions(site) == [(ADD, "/a")]


def test_the_app_gets_the_whole_body_and_its_answer_is_untouched(open_site, protocol):
    def wsgi(environ, start_response):
        start_response("200 OK", [("Content-Type", "text/plain")])
        return [environ["wsgi.input"].read()]

    async def asgi(scope, receive, send):
        await send({"type": "http.response.start", "status": 200, "headers": []})
        await send({"type": "http.response.body", "body": (await receive())["body"]})

    site = open_site(GOALS)
    browser = site.browser("/a")
    browser.app = site.start_worker(wsgi if protocol == "wsgi" else asgi)
    reply = add(browser, "/a")
    assert (reply.body, reply.all("set-cookie")) == (b"n=1", [])
    assert conversions(site) == [(ADD, "/a")]
    # The action was the cookie's first return, which makes the session.
    assert site.trails() == [["/a"]]


@pytest.mark.parametrize(("goal", "path"), [("/a", "/_adapt/"), (RECEIPT, "/"), (ADD, "/")])
def test_in_fragment_mode_only_an_unlisted_goal_widens_the_cookie(tmp_path, goal, path):
    site = WrappedSite(tmp_path, "wsgi", f'[cache]\nfragment = true\n[goal]\npages = "{goal}"')
    reply = site.browser().post("/_adapt/view", {}, {"wsdm-adapt-page": "/b"})
    site.close()
    assert f"Path={path}" in reply.header("set-cookie").split("; ")


def test_experiments_backups_erasure_and_retention_cover_them(tmp_path, either_store, monkeypatch):
    groups = "[experiment.one]\n[experiment.other]\n[store]\nretention_days = 1\n"
    site = WrappedSite(tmp_path, "wsgi", GOALS + groups)
    adder, buyer, idler = site.browser("/a"), site.browser("/a", "/b"), site.browser("/a", "/b")
    site.clock.advance(10)
    add(adder, "/a")
    buyer.click("/orders/1/thanks")
    site.clock.advance(10)
    buyer.click("/c")
    idler.click("/c")
    both = conversions(site)
    assert len(both) == 2
    report = json.loads(run("report", "--json", "-c", site.config).stdout)["experiment"]
    reached = [
        (group["visitors"] * measures["goal rate"]["estimate"]["value"], measures)
        for group in report["groups"]
        if "clicks to a goal" in (measures := group["measures"])
    ]
    for name, total in ("clicks to a goal", 1 + 2), ("seconds to a goal", 10 + 10):
        assert sum(n * each[name]["estimate"]["value"] for n, each in reached) == total

    run("store", "backup", tmp_path / "copy.db", "-c", site.config)
    assert conversions(site, site.app.engine.config.with_store("copy.db")) == both
    run("store", "erase", adder.cookies["wsdm_adapt"], "-c", site.config)
    assert conversions(site) == [(RECEIPT, None)]
    site.clock.advance(2 * 86400)
    for _ in range(3):
        site.clock.advance(7200)
        site.start_worker().engine.sync()
    assert conversions(site) == []
    site.close()


@pytest.mark.parametrize("goal", [ADD, RECEIPT, "/thanks"])
def test_a_product_that_is_bought_outranks_one_where_people_leave(tmp_path, goal):
    """In these simulated sessions, twice as many visitors open the product that nobody buys."""
    urls = ["/", "/shop/", *(f"/shop/{name}" for name in ("left", "bought", "x", "y")), "/thanks"]
    toml = f'[editorial]\nexclude = "/thanks"\n[goal]\npages = "{goal}"'
    site, chance = WrappedSite(tmp_path, "wsgi", toml, urls=urls, policy=None), random.Random(1)
    # With no block to click on, the visits are the same whatever is learned.
    site.close()
    site.config.write_text(site.config.read_text() + "\n[block]\nshadow = true")
    site.app = site.start_worker()
    # An excluded page is never read, so the pages are given their text here.
    lines = (json.dumps({"url": url, "title": f"Title of {url}", "text": "Words."}) for url in urls)
    run("import", "pages", "-", "-c", site.config, input="\n".join(lines))
    for product in chance.choices(urls[2:6], [8, 4, 1, 1], k=90):
        browser = site.browser("/", "/shop/", product)
        if product == "/shop/bought" and chance.random() < 0.6:
            add(browser, product)
            browser.browse("/orders/1/thanks", "/thanks")
        site.clock.advance(60)
    site.close()

    def products():
        with Engine.open(site.config) as engine:
            links = engine.recommend(["/", "/shop/"])
        return [link.url for link in links if link.url in urls[2:4]]

    assert products() == ["/shop/bought", "/shop/left"]
    make_site(tmp_path, urls, '[editorial]\nexclude = "/thanks"')
    assert products() == ["/shop/left", "/shop/bought"]


def test_a_misspelt_action_is_refused(tmp_path):
    config = make_site(tmp_path, ["/"], '[goal]\npages = "post basket"')
    with pytest.raises(ConfigError, match=r"'post basket' must be a path.*POST /basket/add"):
        load_config(config)
