"""Fragment mode and prefetching, with this file in the part of the script."""

import re

import pytest

from tests.support.apps import Answer, page
from tests.support.clients import BOT, Browser
from tests.support.sites import run

FRAGMENTS = "[cache]\nfragment = true\n"
PREFETCH = "[block]\nprefetch = true\n"
SCRIPT = b'<script src="/_adapt/view.js" defer></script>'
AHEAD = {"sec-purpose": "prefetch"}


def report(browser, url, source=None, headers=None):
    sent = {
        "wsdm-adapt-page": url,
        "origin": "http://example.com",
        "referer": source and f"http://example.com{source}",
        "sec-fetch-dest": "empty",
    }
    return browser.get("/_adapt/view", sent | (headers or {}), method="POST")


def read(browser, *urls):
    return [report(browser, *step) for step in zip(urls, (None, *urls), strict=False)][-1]


@pytest.fixture
def site(open_site):
    return open_site(FRAGMENTS)


def test_a_page_is_the_same_for_everyone_and_records_nothing(site):
    known = site.browser()
    read(known, "/a", "/b")
    others = [{}, {"user-agent": BOT}, {"sec-gpc": "1"}, {"cf-ray": "1"}, AHEAD]
    for headers in (
        {},
        {"Cache-Control": "public, max-age=600", "ETag": 'W/"1"'},
        {"Cache-Control": "private", "CDN-Cache-Control": "max-age=600"},
    ):
        site.answers["/c"] = Answer(headers=headers)
        replies = [known.get("/c"), known.get("/c", {"sec-gpc": "1"})]
        replies += [site.browser(headers=each).get("/c") for each in others]
        first = replies[0]

        assert all((each.headers, each.body) == (first.headers, first.body) for each in replies)
        assert {name for name, _ in first.headers} == {
            "content-type",
            "content-length",
            *map(str.lower, headers),
        }
        assert first.header("cache-control") == headers.get("Cache-Control")
        assert known.get("/c", method="HEAD").all("cache-control") == first.all("cache-control")
        assert first.links == ["/", "/a", "/b", "/d"]
        added = b'<div class="wsdm-adapt-slot">' + first.block + b"</div>" + SCRIPT
        assert first.body.replace(added, b"") == page()
    site.answers["/c"] = Answer(b"", status=304)
    known.get("/c")

    assert (site.trails(), site.steps()) == ([["/a", "/b"]], {})


def test_the_scripts_request_is_a_view_that_the_host_never_sees(site):
    reply = read(site.browser(headers={"cf-ray": "1"}), "/a", "/b?utm_source=x", "/c")

    assert reply.links == ["/", "/d"]
    assert reply.body == reply.block
    assert reply.header("cache-control") == "private, no-store"
    assert site.edges() == [(None, "/a"), ("/a", "/b"), ("/b", "/c")]
    assert site.outcomes() == {"first-view": 1, "personal": 2}
    assert not site.host.seen


def test_those_who_may_not_be_followed_are_not(open_site):
    site = open_site(f'{FRAGMENTS}[consent]\ncookie = "ok"\npattern = "yes"')
    agreed = {"cookie": "ok=yes"}
    for headers in {}, agreed | {"dnt": "1"}, agreed | {"user-agent": BOT}:
        reply = read(site.browser(headers=headers), "/a", "/b")
        assert (reply.links, reply.all("set-cookie")) == (["/", "/a", "/c", "/d"], [])
    leaver = site.browser()
    leaver.cookies["ok"] = "yes"
    assert report(leaver, "/c").all("set-cookie")
    leaver.cookies["ok"] = "no"
    report(leaver, "/d")

    assert leaver.cookies == {"ok": "no"}
    assert site.steps() == {(None, "/a"): 2, ("/a", "/b"): 2, (None, "/d"): 1}
    assert site.trails() == []


@pytest.mark.parametrize("url", ["/a", "/elsewhere/a"])
def test_the_owner_is_warned_only_if_no_reported_page_is_in_the_sitemap(site, caplog, url):
    read(site.browser(), *[url] * 100)

    assert ("None of the first 100" in caplog.text) == (url != "/a")


def is_private(path, headers):
    return path == "/d"


def test_only_a_listed_public_page_of_this_site_can_report(open_site):
    site = open_site(f'{FRAGMENTS}[privacy]\nis_private = "{__name__}:is_private"')
    browser = site.browser()
    refused = [report(browser, url) for url in ("/orders/7", "/d", None, "\xff%ff?" * 999)]
    foreign = [
        report(browser, "/a", headers=headers)
        for headers in ({"origin": "http://other.test"}, {"sec-fetch-site": "cross-site"})
    ]

    assert {(reply.status, reply.body) for reply in refused} == {(200, b"")}
    assert {(reply.status, reply.body) for reply in foreign} == {(403, b"")}
    assert (browser.cookies, site.outcomes()) == ({}, {"opted-out": 1})


def test_pages_that_need_no_script_or_cannot_have_it_count_as_ever(site, caplog):
    def with_own_links(seen):
        return Answer(page(content=str(len(seen.adaptation.links))))

    site.answers["/a"] = Answer(headers={"Content-Security-Policy": "script-src 'none'"})
    site.answers["/b"] = with_own_links
    site.answers["/c"] = Answer(headers={"Content-Security-Policy": "default-src 'none'"})
    browser = site.browser()
    replies = [browser.click(url) for url in ("/a", "/b", "/c")]

    assert not any(b"<script" in reply.body for reply in replies)
    assert replies[-1].links == ["/", "/d"]
    assert site.trails() == [["/a", "/b", "/c"]]
    assert "Content-Security-Policy would block" in caplog.text


def test_the_cookie_goes_only_to_our_own_urls_until_something_else_needs_it(open_site):
    def paths(reply):
        return [re.search("Path=(.*?);", line)[1] for line in reply.all("set-cookie")]

    site = open_site(FRAGMENTS)
    site.answers["/a"] = Answer(headers={"Cache-Control": "private"})
    site.answers["/b"] = Answer(headers={"Content-Security-Policy": "script-src 'none'"})
    browser = site.browser()
    assert SCRIPT in browser.get("/a").body and not browser.cookies
    assert paths(report(browser, "/a")) == ["/_adapt/"]
    assert paths(browser.get("/b", {"cookie": None})) == ["/"]
    assert paths(report(browser, "/c")) == ["/"]
    assert paths(report(browser, "/c", headers={"sec-gpc": "1"})) == ["/", "/_adapt/"]

    with_search = open_site(f'{FRAGMENTS}[goal]\nsearch_url = "/search"')
    assert paths(report(with_search.browser(), "/a")) == ["/"]


def test_the_script_suits_the_pages_folder_base_and_nonce(open_site):
    site = open_site(FRAGMENTS, urls=["/docs/", "/docs/a"])
    policy = "script-src 'nonce-aB3=' 'strict-dynamic'"
    body = page(head='<base href="https://cdn.test/">')
    site.answers["/docs/a"] = Answer(body, {"Content-Security-Policy": policy})
    reply, script = map(site.browser().get, ("/docs/a", "/docs/_adapt/view.js"))

    assert 'src="https://example.com/docs/_adapt/view.js" nonce="aB3="' in reply.text
    assert reply.header("content-security-policy") == policy
    assert script.header("content-type") == "text/javascript"
    assert "WSDM-Adapt-Page" in script.text


def test_shadow_mode_records_and_shows_nothing(open_site):
    site = open_site(f'{FRAGMENTS}[block]\nshadow = true\n[controls]\nshow = "needed"')

    assert site.browser().get("/a").body.replace(SCRIPT, b"") == page("Title of /a")
    assert read(site.browser(), "/a", "/b").body == b""
    assert site.trails() == [["/a", "/b"]]


def test_the_off_switch_reaches_pages_that_are_already_cached(site):
    run("switch", "off", "-c", site.config)
    site.sync()
    reply = read(site.browser(), "/a", "/b")

    assert (reply.status, reply.body, reply.all("set-cookie")) == (200, b"", [])
    assert site.outcomes() == {"switched-off": 2}
    site.assert_untouched("/a")


def test_a_session_keeps_its_experiment_group(open_site):
    groups = '[goal]\npages = "/d"\n[experiment.with]\n[experiment.without]\nblock = false'
    site = open_site(FRAGMENTS + groups)
    blocks = {
        tuple(bool(report(browser, url).body) for url in ("/a", "/b", "/c"))
        for browser in [site.browser() for _ in range(30)]
    }

    assert blocks == {(True, True, True), (False, False, False)}


def test_a_prefetched_page_counts_when_it_is_shown_and_only_once(open_site):
    site = open_site(PREFETCH)
    browser = site.browser("/a")
    assert browser.click("/b").header("speculation-rules") == '"/_adapt/prefetch.json"'
    for url in "/c", "/d":
        assert SCRIPT in browser.get(url, AHEAD | {"referer": "http://example.com/b"}).body
    assert site.trails() == [["/a", "/b"]]

    report(browser, "/c", "/b")
    assert site.trails() == [["/a", "/b", "/c"]]
    assert SCRIPT not in browser.get("/", {"referer": "http://example.com/c"}).body
    assert site.trails() == [["/a", "/b", "/c", "/"]]


def test_a_prefetch_never_puts_the_script_into_a_shared_cache(open_site):
    site = open_site(PREFETCH)
    site.answers["/a"] = Answer(headers={"Cache-Control": "public, max-age=60"})
    shared, declined = (site.browser(headers={"dnt": "1"}).get(url, AHEAD) for url in ("/a", "/b"))

    assert SCRIPT not in shared.body
    assert SCRIPT in declined.body
    assert declined.header("cache-control") == "private, no-cache"


def test_all_of_it_is_off_by_default(open_site):
    site = open_site()
    reply = site.browser().get("/a", AHEAD)

    assert b"<script" not in reply.body and not reply.all("speculation-rules")
    for name in "view.js", "prefetch.json", "metrics":
        site.assert_untouched(f"/_adapt/{name}")
    assert report(site.browser(), "/a").body == report(Browser(site.bare), "/a").body
