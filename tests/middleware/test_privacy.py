import gzip
import sqlite3
import stat
import zlib
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.apps import URLS, Answer, page
from tests.support.clients import BOT, Browser
from tests.support.sites import eventually

SIGNED_IN = [
    {"cookie": "sessionid=1"},
    {"cookie": '_ga=1; user={"name": "a b"}'},
    {"cookie": ["_ga=1", "sessionid=1"]},
    {"cookie": ["sessionid=1", "_ga=1"]},
    {"cookie": "nameless"},
    {"authorization": "Basic eDp5"},
    *({name: "alice"} for name in ("x-forwarded-user", "remote-user", "x-auth-request-email")),
    *({name: "x"} for name in ("cf-access-jwt-assertion", "x-amzn-oidc-data", "x-api-key")),
    {"x-customer-id": "7"},
    {"cookie": "amp_session=7"},
]
CREDENTIALS = {name for headers in SIGNED_IN for name in headers}


def stored_bytes(site):
    """Every value in the store, compressed ones opened."""
    site.sync()
    with closing(sqlite3.connect(site.config.with_name("adapt.db"))) as db:
        tables = db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        values = [
            v for (name,) in tables for row in db.execute(f'SELECT * FROM "{name}"') for v in row
        ]
    return b"\n".join(map(_opened, values))


def _opened(value):
    if not isinstance(value, bytes):
        return str(value).encode()
    try:
        return zlib.decompress(value)
    except zlib.error:
        return value


@settings(max_examples=15)
@given(
    st.lists(
        st.tuples(st.sampled_from([*URLS, "/account"]), st.sampled_from([{}, *SIGNED_IN])),
        min_size=3,
        max_size=10,
    ),
    st.sampled_from([{}, {"Cache-Control": "public"}, {"Vary": "Cookie"}]),
)
def test_what_only_a_signed_in_user_sees_reaches_neither_store_nor_stranger(
    used_site, requests, headers
):
    used_site.clock.advance(7 * 3600)

    def answer(seen):
        text = "Classified" if CREDENTIALS.intersection(seen.headers) else "Public"
        html = page(f"{text} {seen.path}", f'<p>{text} words</p><a href="/b">{text}</a>')
        return Answer(html, headers)

    for url, credentials in requests:
        used_site.answers[url] = answer
        for _ in range(2):
            used_site.browser().get(url, credentials)
    assert b"lassified" not in stored_bytes(used_site)
    assert not any(b"lassified" in used_site.browser().get(url).body for url in URLS)


def test_the_search_of_the_store_finds_what_a_stranger_saw(site):
    site.answers["/a"] = Answer(
        gzip.compress(page("Plain title", "Plain words")), {"Content-Encoding": "gzip"}
    )
    site.browser("/a")
    assert b"Plain title" in stored_bytes(site) and b"Plain words" in stored_bytes(site)


@pytest.mark.parametrize("credentials", [{"x-customer-id": "7"}, {"cookie": "amp_session=7"}])
def test_a_title_for_one_customer_reaches_nobody_else(open_site, credentials):
    site = open_site("[privacy]\nidentity_headers = ['X-Staff']\nanonymous_cookies = ['amp_*']")
    own = Answer(page("Orders of Alice"), {"Cache-Control": "private, no-store"})
    site.answers["/a"] = lambda seen: own if credentials.keys() <= seen.headers.keys() else Answer()
    for _ in range(2):
        site.browser(headers=credentials).browse("/a", "/a")
        assert site.offered()["/a"] == "A page"


def test_a_platform_whose_headers_look_like_a_login_still_learns(site):
    site.browser("/a", headers={"X-Appengine-User-Ip": "192.0.2.1"})
    assert site.offered()["/a"] == "Title of /a"


def test_only_listed_pages_are_stored_and_nothing_about_the_visitor(site):
    browser = site.browser(headers={"X-Forwarded-For": "192.0.2.77"})
    reply = browser.browse("/a?token=hush", "/reset/hush", "/b", "/admin/", "/c")
    assert reply.links == ["/", "/d"]
    assert site.trails() == [["/a", "/b", "/c"]]
    stored = stored_bytes(site)
    assert not [w for w in (b"hush", b"admin", b"192.0.2", b"127.0.0", b"Firefox") if w in stored]
    files = [path for path in site.config.parent.glob("adapt.db*") if path.is_file()]
    assert {stat.S_IMODE(path.stat().st_mode) for path in files} == {0o600}
    assert site.browser().get("/_adapt/console").status == 404


def test_actions_and_excluded_pages_are_never_offered(open_site):
    urls = ["/", "/logout", "/cart/add/3", "/unsubscribe", "/staff/pay", "/d"]
    site = open_site("[editorial]\nexclude = ['/staff/*']", urls=urls)
    reply = site.browser().get("/d")
    assert reply.links == ["/"]
    assert b'data-turbo-prefetch="false"' in reply.block


def test_titles_and_urls_stay_text(open_site):
    site = open_site(urls=["/a", '/b"onclick="x', "//evil.test/x", "/\\evil.test", "/d"])
    site.answers["/a"] = Answer(page("&lt;script&gt;\u202e\x07alert(1)" + "!" * 5000))
    site.browser("/a")
    offered = site.offered()
    assert offered["/a"].startswith("<script>") and len(offered["/a"]) < 500
    assert offered["/a"].isprintable()
    assert len(offered) == 2
    block = site.browser().get("/d", {"host": "forged.test"}).block
    assert not [bad for bad in (b"<script", b'"onclick', b".test") if bad in block]


def test_our_own_block_is_not_learned(site):
    assert b"Suggested" in site.browser().browse("/a", "/b", "/c").block
    assert b"uggested" not in stored_bytes(site)
    assert site.app.engine.snapshot.model.links_from(1) == []


@pytest.mark.parametrize(
    ("body", "media", "title"),
    [
        ("<html><title>Café</title>".encode(), "text/html; charset=utf-8", "Café"),
        ("<html><title>Café</title>".encode("latin-1"), "text/html; charset=iso-8859-1", "Café"),
        (b'<?xml version="1.0" encoding="utf-8"?><html><title>XML</title>', "text/html", "XML"),
        (b"<html><body><svg><title>Icon</title></svg></body>", "text/html", None),
        (b"<html>", "text/html", None),
    ],
)
def test_awkward_pages_give_the_right_title_or_none(site, body, media, title, caplog):
    site.answers["/a"] = Answer(body, {"Content-Type": media})
    site.browser("/a")
    assert site.offered()["/a"] == (title or "A")
    assert not caplog.records


GONE = [
    *(Answer(status=status) for status in (401, 403, 404, 410)),
    Answer(b"", {"Location": "/login?next=/a"}, 302),
    Answer(headers={"X-Robots-Tag": "noindex, nofollow"}),
    Answer(page(head='<meta name="robots" content="noindex">')),
    Answer([page(head='<meta name="robots" content="none">')]),
    Answer(headers={"WSDM-Adapt": "off"}),
    Answer(b"%PDF", {"Content-Type": "application/pdf", "X-Robots-Tag": "noindex"}),
]


def test_a_page_that_turns_strangers_away_is_withdrawn_until_it_lets_them_in(site):
    for site.answers["/a"] in GONE:
        site.browser("/a")
        assert "/a" not in site.offered(), site.answers
        del site.answers["/a"]
        site.browser("/a")
        assert "/a" in site.offered()


def test_a_members_visit_restores_no_page_that_strangers_are_refused(site):
    site.answers["/a"] = lambda seen: Answer(status=200 if "cookie" in seen.headers else 403)
    for _ in range(2):
        site.browser().get("/a", SIGNED_IN[0])
        assert "/a" not in site.offered()


def test_a_withdrawal_reaches_other_workers_by_itself(site, background_reading):
    other = Browser(site.start_worker(), {"user-agent": BOT})
    assert "/a" in other.get("/d").links
    site.answers["/a"] = Answer(status=404)
    site.browser("/a")
    eventually(lambda: "/a" not in other.get("/d").links)


def test_other_refusals_withdraw_nothing(site):
    for site.answers["/a"] in (
        Answer(status=503),
        Answer(status=429),
        Answer(b"", {"Location": "https://www.example.com/a"}, 301),
        Answer(b"", {"Location": "/a/"}, 308),
    ):
        site.browser("/a")
        site.app.engine.hints.note_status("/a", is_gone=True)
        assert "/a" in site.offered()


def is_behind_the_firewall(path, headers):
    return path == "/a" and headers["host"] == "example.com"


def test_a_hook_marks_pages_that_are_private_in_ways_we_cannot_see(open_site):
    site = open_site(
        "[privacy]\nis_private = 'tests.middleware.test_privacy:is_behind_the_firewall'"
    )
    site.assert_untouched("/a")
    assert "/a" not in site.offered()
    assert b"Title of /a" not in stored_bytes(site) and site.trails() == []


def test_each_host_is_offered_its_own_pages_and_unknown_hosts_pass_through(site):
    locations = [f"https://{host}.test/{name}" for host in "xy" for name in ("a", host)]
    entries = "".join(f"<url><loc>{location}</loc></url>" for location in locations)
    site.config.with_name("sitemap.xml").write_text(f"<urlset>{entries}</urlset>")
    site.sync()
    assert site.browser(host="x.test").get("/a").links == ["/x"]
    assert site.browser(host="y.test:8000").get("/a").links == ["/y"]
    site.assert_untouched("/a", {"host": "z.test"})


def test_titles_in_one_language_stay_off_the_same_url_in_another(site):
    def in_the_visitors_language(seen):
        language = seen.headers.get("accept-language", "en")
        return Answer(
            page(f"{language} {seen.path}", language=language), {"Vary": "Accept-Language"}
        )

    site.answers |= dict.fromkeys(URLS, in_the_visitors_language)
    site.browser(*URLS)
    site.sync()
    assert site.browser(headers={"accept-language": "fr"}).browse("/a", "/a", "/b").block == b""
    assert site.offered()["/a"] == "en /a"
