import re

import pytest

from tests.support.apps import Answer
from tests.support.clients import BOT, Browser
from wsdm_adapt.middleware import visit

SHAREABLE = Answer(headers={"Cache-Control": "public, max-age=60"})
FROM_A = {"referer": "http://example.com/a"}


def test_the_block_follows_the_trail_and_the_trail_is_stored(site):
    browser = site.browser()
    assert browser.get("/a").links == ["/", "/b", "/c", "/d"]
    assert browser.click("/b?utm_source=x").links == ["/", "/c", "/d"]
    assert browser.click("/c/").links == ["/", "/d"]
    assert site.edges() == [(None, "/a"), ("/a", "/b"), ("/b", "/c")]
    assert site.outcomes() == {"first-view": 1, "personal": 2}


def test_a_flood_without_cookies_creates_nothing(site):
    for _ in range(20):
        site.browser("/a")
    assert (site.trails(), site.steps()) == ([], {})


@pytest.mark.parametrize("agent", [BOT, "kube-probe/1.29", "Slackbot-LinkExpanding 1.0", None])
def test_bots_and_probes_get_the_page_level_block_and_leave_no_trace(site, agent):
    reply = site.browser(headers={"user-agent": agent}).browse("/a", "/b")
    assert (reply.links, reply.header("set-cookie")) == (["/", "/a", "/c", "/d"], None)
    assert (site.trails(), site.steps()) == ([], {})


def test_a_shareable_page_is_an_anonymous_step(site):
    site.answers["/b"] = SHAREABLE
    site.browser().browse("/a", "/b", "/c")
    assert site.steps() == {("/a", "/b"): 1}
    assert site.edges() == [(None, "/a"), ("/b", "/c")]


def test_without_a_store_there_is_no_secret_and_so_no_cookie(open_site):
    browser = open_site("[store]\nurl = 'sitemap.xml/adapt.db'").browser()
    assert browser.browse("/a", "/b").links == ["/", "/a", "/c", "/d"]
    assert browser.cookies == {}


def test_a_session_ends_after_its_idle_time(open_site):
    site = open_site("[sessions]\nidle_minutes = 10")
    browser = site.browser("/a")
    for url, pause in ("/b", 599), ("/c", 599), ("/d", 601), ("/a", 1):
        site.clock.advance(pause)
        reply = browser.click(url)
    assert reply.links == ["/", "/b", "/c"]
    assert site.trails() == [["/a", "/b", "/c"], ["/d", "/a"]]


def test_any_worker_carries_on_at_once_from_the_cookie(site):
    browser = site.browser("/a", "/b")
    browser.app = site.start_worker()
    site.clock.advance(1)
    assert browser.click("/c").links == ["/", "/d"]
    assert site.trails() == [["/a", "/b", "/c"]]


def test_each_store_has_its_own_secret_and_the_owner_can_rotate_one(open_site):
    def continues(issuer, reader):
        browser = issuer.browser("/a")
        browser.app = reader.app
        return "/a" not in browser.click("/b").links

    old, new = '"the old secret key"', '"the new secret key"'
    before, during, after = (
        open_site(f"[sessions]\nsecret = [{keys}]") for keys in (old, f"{old}, {new}", new)
    )
    assert continues(before, during) and continues(during, after)
    assert not continues(before, after)
    assert not continues(open_site(), open_site())


@pytest.mark.parametrize(
    "lines",
    [
        ['a={"x": 1}; OURS'],
        ["a=b c; OURS; a@b=1"],
        ['a="unclosed; OURS; b="'],
        ["a=1", "OURS", "b=2"],
        ["wsdm_adapt=stale.x", "OURS"],
        ["wsdm_adapt=; OURS"],
    ],
    ids=str,
)
def test_our_cookie_is_found_among_awkward_neighbours(used_site, lines):
    browser = used_site.browser("/a")
    ours = f"wsdm_adapt={browser.cookies['wsdm_adapt']}"
    reply = browser.get("/b", {"cookie": [line.replace("OURS", ours) for line in lines]})
    assert reply.links == ["/", "/c", "/d"]


@pytest.mark.parametrize(
    "spoil",
    [
        lambda v: v[:-4] + "AAAA",
        lambda v: v[1:],
        lambda v: "é" + v,
        lambda v: ".",
        lambda v: v * 99,
    ],
)
def test_a_bad_cookie_starts_a_new_session(used_site, spoil, caplog):
    browser = used_site.browser("/a")
    browser.cookies["wsdm_adapt"] = spoil(browser.cookies["wsdm_adapt"])
    assert "/a" in browser.click("/b").links
    assert browser.click("/c").links == ["/", "/a", "/d"]
    assert not caplog.records


@pytest.mark.parametrize(("ahead", "is_kept"), [(2, True), (3600, False)])
def test_a_cookie_from_the_future_is_tolerated_only_slightly(used_site, ahead, is_kept):
    used_site.clock.advance(ahead)
    browser = used_site.browser("/a")
    used_site.clock.advance(-ahead)
    assert ("/a" not in browser.click("/b").links) == is_kept


def test_the_cookies_attributes(used_site, open_site):
    def attributes(browser, headers=None):
        return browser.get("/a", headers).header("set-cookie").partition("; ")[2]

    plain = "Max-Age=1800; Path=/; HttpOnly; SameSite=Lax"
    secure = f"{plain}; Secure"
    assert attributes(used_site.browser()) == plain
    assert attributes(used_site.browser(scheme="https")) == secure
    assert attributes(used_site.browser(), {"X-Forwarded-Proto": "https"}) == secure
    assert attributes(open_site("[sessions]\nsecure = true").browser()) == secure


def test_a_long_visit_keeps_the_cookie_small_and_the_store_whole(open_site):
    urls = [f"/{number}" for number in range(100)]
    site = open_site(urls=urls)
    reply = site.browser(scheme="https").browse(*urls[:80])
    assert len(reply.header("set-cookie")) < 512
    assert reply.links == urls[80:85]
    assert site.trails() == [urls[:80]]


def test_tabs_that_overwrite_each_others_cookie_lose_no_view(site):
    first, second = site.browser("/a"), site.browser()
    second.cookies = dict(first.cookies)
    first.get("/b", FROM_A)
    second.get("/c", FROM_A)
    assert second.click("/d").links == ["/"]
    assert site.edges() == [(None, "/a"), ("/a", "/b"), ("/a", "/c"), ("/c", "/d")]


def test_a_session_stops_growing_at_its_cap(site, monkeypatch):
    monkeypatch.setattr(visit, "MAX_SESSION_VIEWS", 3)
    assert site.browser().browse("/a", "/a", "/a", "/a", "/b").links == ["/", "/c", "/d"]
    assert site.trails() == [["/a"] * 3]


@pytest.mark.parametrize("before", [["/a"], ["/a", "/b"]])
def test_resending_one_cookie_does_not_get_past_the_cap(site, before, monkeypatch):
    monkeypatch.setattr(visit, "MAX_SESSION_VIEWS", 10)
    browser = site.browser(*before)
    resent = {"cookie": f"wsdm_adapt={browser.cookies['wsdm_adapt']}"}
    for _ in range(visit.MAX_SESSION_VIEWS + 20):
        site.clock.advance(0.01)
        assert browser.get("/c", resent).links
    assert [len(trail) for trail in site.trails()] == [visit.MAX_SESSION_VIEWS]


def test_a_click_after_back_comes_from_the_page_gone_back_to(site):
    reply = site.browser("/a", "/b").get("/c", FROM_A)
    assert site.edges()[-1] == ("/a", "/c")
    assert "no-store" not in reply.header("cache-control")


def test_an_unusable_referer_gives_an_unknown_source(site):
    origins = ["http://example.com", "http://example.com/"]
    others = ["https://other.test/a", "http://example.com/unlisted", "http://example.com/c"]
    for referer in None, "http://[bad/", *origins, *others:
        site.browser("/a", "/b").get("/c", {"referer": referer})
    assert [source for source, page in site.edges() if page == "/c"] == [None] * 7


def test_a_bare_origin_is_the_home_page_only_if_that_is_plausible(site):
    site.browser("/", "/a")
    site.answers["/b"] = Answer(headers={"Referrer-Policy": "no-referrer, strict-origin"})
    site.clock.advance(1)
    site.browser("/", "/b")
    assert [edge for edge in site.edges() if edge[1] != "/"] == [("/", "/a"), (None, "/b")]


@pytest.mark.parametrize(
    "headers",
    [
        {"Sec-Purpose": "prefetch", "Sec-Fetch-Dest": "empty", "Accept": "*/*"},
        {"Sec-Purpose": "prefetch;prerender"},
        *({name: "prefetch"} for name in ("Purpose", "X-Moz", "X-Sec-Purpose")),
        {"X-Purpose": "preview"},
    ],
    ids=str,
)
def test_a_prefetch_gets_a_block_but_is_not_yet_a_view(used_site, headers):
    browser = used_site.browser("/a")
    assert browser.get("/b", FROM_A | headers).links == ["/", "/c", "/d"]
    assert "/b" in browser.get("/c", FROM_A).links


@pytest.mark.parametrize("before", [[], ["/a"], ["/", "/a"]])
def test_a_later_referer_confirms_a_prefetch(site, before):
    browser = site.browser(*before)
    for url in "/d", "/b":
        browser.get(url, {"Sec-Purpose": "prefetch"})
    site.clock.advance(5)
    assert "/b" not in browser.click("/c").links
    assert site.trails() == [[*before, "/b", "/c"]]


@pytest.mark.parametrize(
    ("toml", "headers"),
    [("", {"Sec-GPC": "1"}), ("", {"DNT": "1"}), ("[sessions]\nenabled = false", {})],
)
def test_a_visitor_who_is_not_followed_leaves_only_anonymous_steps(open_site, toml, headers):
    site = open_site(toml)
    browser = Browser(site.app, headers)
    assert browser.browse("/a", "/b").links == ["/", "/a", "/c", "/d"]
    browser.get("/c", FROM_A | {"Sec-Purpose": "prefetch"})
    assert (browser.cookies, site.trails()) == ({}, [])
    assert site.steps() == {(None, "/a"): 1, ("/a", "/b"): 1}


def consents(cookies):
    return cookies.get("agreed") == "yes"


@pytest.mark.parametrize(
    ("setting", "name", "value", "yes", "no"),
    [
        (
            "pattern = 'statistics:true'",
            "CookieConsent",
            "{stamp:%27Zm9v==%27%2Cnecessary:true%2Cstatistics:?%2Cmarketing:false%2Cver:1}",
            *("true", "false"),
        ),
        (
            "pattern = 'C0002:1'",
            "OptanonConsent",
            "isGpcEnabled=0&datestamp=Tue+Jan+02+2024&groups=C0001%3A1%2CC0002%3A?%2CC0004%3A0",
            *("1", "0"),
        ),
        ("""pattern = '"adapt":true'""", "klaro", "%7B%22adapt%22%3A?%7D", "true", "false"),
        ("""pattern = '"adapt":true'""", "klaro", '{"ads":false,"adapt":?}', "true", "false"),
        ("function = 'tests.middleware.test_sessions:consents'", "agreed", "?", "yes", "no"),
    ],
    ids=["Cookiebot", "OneTrust", "Klaro", "Klaro unencoded", "function"],
)
def test_consent_can_be_required_given_and_withdrawn(open_site, setting, name, value, yes, no):
    cookie = f"cookie = '{name}'" if setting.startswith("pattern") else ""
    site = open_site(f"[consent]\n{setting}\n{cookie}")
    browser = site.browser("/")
    assert browser.cookies == {}
    browser.cookies[name] = value.replace("?", yes)
    assert browser.browse("/a", "/b").links == ["/", "/c", "/d"]

    browser.cookies[name] = value.replace("?", no)
    site.answers["/c"] = SHAREABLE
    assert browser.click("/c").header("set-cookie") is None
    reply = browser.click("/d")
    assert reply.links == ["/", "/a", "/b", "/c"]
    assert "private" in reply.header("cache-control") and "wsdm_adapt" not in browser.cookies
    assert site.trails() == [["/a", "/b"]]


@pytest.mark.parametrize(("value", "is_followed"), [("-1", True), ("0", False), ("-10", False)])
def test_cookiebot_may_say_that_no_consent_is_needed(open_site, value, is_followed):
    site = open_site('[consent]\ncookie = "CookieConsent"\npattern = "statistics:true"')
    sent = {"cookie": f"CookieConsent={value}"}
    assert bool(site.browser().get("/a", sent).all("set-cookie")) == is_followed
    assert not site.browser().get("/a", sent | {"sec-gpc": "1"}).all("set-cookie")


SCRIPT = {"sec-fetch-dest": "empty", "sec-fetch-mode": "cors", "accept": "*/*"}
SCRIPTS = {
    "fetch": SCRIPT,
    "asking for HTML": SCRIPT | {"accept": "text/html, application/xhtml+xml"},
    "over plain HTTP": {"accept": "*/*", "accept-language": "en"},
}


def fetch(browser, url, on_screen, headers):
    browser.app.engine.clock.advance(1)
    return browser.get(url, headers | {"referer": f"http://example.com{on_screen}"})


@pytest.mark.parametrize("headers", SCRIPTS.values(), ids=SCRIPTS)
def test_a_router_that_changes_the_address_first_leaves_a_whole_trail(site, headers):
    browser = site.browser("/a")
    assert fetch(browser, "/b", "/b", headers).links == ["/", "/c", "/d"]
    # Polling the page on screen is no view.
    for url in "/b", "/":
        fetch(browser, url, url, headers)
    assert site.edges() == [(None, "/a"), ("/a", "/b"), ("/b", "/")]


@pytest.mark.parametrize(
    "headers",
    [*SCRIPTS.values(), {"hx-request": "true", "hx-boosted": "true", "hx-preloaded": "true"}],
    ids=[*SCRIPTS, "htmx preload"],
)
def test_a_fetch_counts_only_once_a_later_one_comes_from_its_page(site, headers):
    browser = site.browser("/a")
    for url in "/", "/d", "/b":
        assert fetch(browser, url, "/a", headers).links
    assert site.trails() == []

    assert fetch(browser, "/c", "/b", headers).links == ["/", "/d"]
    fetch(browser, "/d", "/c", headers)
    assert site.edges() == [(None, "/a"), ("/a", "/b"), ("/b", "/c")]


def test_fetches_that_leave_together_confirm_a_page_once_across_workers(site):
    browser = site.browser("/a")
    fetch(browser, "/b", "/a", SCRIPT)
    together = SCRIPT | {"cookie": f"wsdm_adapt={browser.cookies['wsdm_adapt']}"}
    for browser.app in site.app, site.app, site.start_worker():
        fetch(browser, "/c", "/b", together)
    assert site.trails() == [["/a", "/b"]]


def test_a_fetch_that_nobody_sees_is_no_anonymous_step(site):
    browser = site.browser(headers={"sec-gpc": "1"})
    fetch(browser, "/b", "/a", SCRIPT)
    fetch(browser, "/c", "/c", SCRIPT)
    assert site.steps() == {(None, "/c"): 1}


def test_a_fetched_page_counts_when_its_hidden_image_is_loaded_on_screen(site):
    browser = site.browser("/a")
    reply = fetch(browser, "/b", "/a", SCRIPT)
    (image,) = re.findall(r'<span hidden><img src="(.*?)"', reply.block.decode())
    loading = {"sec-fetch-dest": "image"}
    # Not from another page, from a prerendered one, or from a visitor who now declines.
    fetch(browser, image, "/c", loading)
    for more in {"sec-purpose": "prefetch;prerender"}, {"sec-gpc": "1"}:
        fetch(browser, image, "/b", loading | more)
    assert site.trails() == []

    for _ in range(2):
        reply = fetch(browser, image, "/b", loading)
        assert (reply.status, reply.header("cache-control")) == (204, "private, no-store")
    assert b"<img" not in fetch(browser, "/c", "/b", {}).body
    assert site.edges() == [(None, "/a"), ("/a", "/b"), ("/b", "/c")]
