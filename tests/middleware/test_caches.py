import pytest

from tests.support.apps import Answer, page
from tests.support.clients import BOT, PRINT_LINK

FUTURE, PAST = "Fri, 01 Jan 2100 00:00:00 GMT", "Thu, 01 Jan 1970 00:00:00 GMT"
EVERYONES, PERSONAL = ["/", "/b", "/c", "/d"], ["/", "/c", "/d"]


def visit_after_b(site, response_headers, request_headers=None):
    site.answers["/a"] = Answer(headers=response_headers)
    return site.browser("/b").click("/a", request_headers)


@pytest.mark.parametrize(
    "headers",
    [
        {"Cache-Control": "public, max-age=600"},
        {"Cache-Control": "max-age=600"},
        {"Cache-Control": "max-age=0, S-MAXAGE=600"},
        {"Cache-Control": 'private="Set-Cookie", max-age=600'},
        {"Cache-Control": 'no-cache="Set-Cookie, X", max-age=600'},
        {"Cache-Control": "max-age=600", "Vary": "Cookie"},
        {"Expires": FUTURE},
        {"Cache-Control": "no-cache", "CDN-Cache-Control": "max-age=600"},
        {"X-LiteSpeed-Cache-Control": "public,max-age=600"},
        {"Cache-Control": "private", "Cloudflare-CDN-Cache-Control": "max-age=600"},
        {"Cache-Control": "no-store", "Surrogate-Control": "max-age=600"},
        {"Cache-Control": "private", "X-Accel-Expires": "600"},
    ],
    ids=str,
)
def test_a_shareable_page_is_the_same_for_all_and_keeps_its_lifetime(used_site, headers):
    reply = visit_after_b(used_site, headers)
    assert reply.links == EVERYONES
    assert reply == used_site.browser().get("/a")
    assert reply.headers[2:] == [(name.lower(), value) for name, value in headers.items()]


@pytest.mark.parametrize(
    ("headers", "cache_control"),
    [
        ({}, "private, no-cache"),
        ({"Expires": PAST}, "private, no-cache"),
        ({"Expires": "0"}, "private, no-cache"),
        ({"Cache-Control": "no-cache"}, "private, no-cache"),
        ({"Cache-Control": "no-store"}, "private, no-cache, no-store"),
        ({"Cache-Control": "private, max-age=600"}, "private, no-cache"),
        ({"Cache-Control": 'private="Set-Cookie"'}, "private, no-cache"),
        ({"Cache-Control": "max-age=0", "Expires": FUTURE}, "private, no-cache, max-age=0"),
        ({"CDN-Cache-Control": "no-store", "X-Accel-Expires": "0"}, "private, no-cache"),
        (
            [("Cache-Control", "must-revalidate"), ("cache-control", "no-store")],
            "private, no-cache, must-revalidate, no-store",
        ),
    ],
    ids=str,
)
def test_a_personal_page_leaves_private_and_never_looser(used_site, headers, cache_control):
    reply = visit_after_b(used_site, headers)
    assert reply.links == PERSONAL
    assert reply.header("cache-control") == cache_control
    assert reply.header("expires") is None
    assert reply.header("set-cookie").startswith("wsdm_adapt=")


@pytest.mark.parametrize(
    ("lines", "merged"),
    [
        ([], "Cookie"),
        (["Accept-Encoding", "Origin"], "Accept-Encoding, Origin, Cookie"),
        (["cookie, Origin"], "cookie, Origin"),
        (["*"], "*"),
    ],
)
def test_vary_is_merged(used_site, lines, merged):
    assert visit_after_b(used_site, [("Vary", line) for line in lines]).header("vary") == merged


def test_the_first_cookie_leaves_only_on_a_private_response(used_site):
    reply = used_site.browser().get("/a")
    assert reply.header("set-cookie")
    assert reply.header("cache-control") == "private, no-cache"


def test_with_no_shared_cache_public_pages_become_personal(open_site):
    headers = {"Cache-Control": "max-age=60, public, immutable", "X-Accel-Expires": "60"}
    reply = visit_after_b(open_site("[cache]\nshared = false"), headers)
    assert reply.links == PERSONAL
    assert reply.header("cache-control") == "private, no-cache"
    assert reply.header("x-accel-expires") is None


@pytest.mark.parametrize("name", ["CDN-Loop", "CF-Ray", "X-Amz-Cf-Id", "Fastly-FF"])
def test_behind_a_cdn_only_pages_that_were_private_already_are_personal(used_site, name):
    reply = visit_after_b(used_site, {}, {name: "1"})
    assert (reply.links, reply.header("set-cookie")) == (EVERYONES, None)
    assert visit_after_b(used_site, {"Cache-Control": "private"}, {name: "1"}).links == PERSONAL


def test_the_owner_can_vouch_for_the_cdn(open_site):
    site = open_site("[cache]\ncdn_honours_private = true")
    assert visit_after_b(site, {}, {"CF-Ray": "1"}).links == PERSONAL


@pytest.mark.parametrize(
    "visitor",
    [{"user-agent": BOT}, {"sec-gpc": "1"}, {"sec-purpose": "prefetch"}, {"hx-request": "true"}],
    ids=str,
)
def test_who_asks_never_decides_whether_a_page_is_shared(used_site, visitor):
    assert "private" in used_site.browser().get("/a", visitor).header("cache-control")
    used_site.answers["/a"] = Answer(headers={"Cache-Control": "max-age=60", "ETag": '"a"'})
    assert used_site.browser().get("/a", visitor) == used_site.browser("/b").get("/a")


@pytest.mark.parametrize(
    ("name", "value", "left"),
    [
        ("CDN-Cache-Control", "max-age=0, stale-while-revalidate=600", None),
        ("Surrogate-Control", "max-age=0", None),
        ("CDN-Cache-Control", "no-store, stale-if-error=60", "no-store"),
        ("Surrogate-Control", 'content="ESI/1.0"', 'no-store, content="ESI/1.0"'),
        ("X-Accel-Expires", "0", "0"),
    ],
)
def test_no_edge_header_lets_a_cdn_keep_a_personal_page(used_site, name, value, left):
    reply = visit_after_b(used_site, {name: value})
    assert (reply.links, reply.header(name.lower())) == (PERSONAL, left)


@pytest.mark.parametrize("headers", [{}, {"Cache-Control": "private"}], ids=str)
def test_no_page_sets_a_cookie_that_would_make_varnish_pass_everything(site, headers):
    site.answers["/a"] = Answer(headers=headers)
    reply = site.browser().get("/a", {"X-Varnish": "7"})
    assert (reply.links, reply.all("set-cookie")) == (EVERYONES, [])
    assert reply.header("cache-control") == headers.get("Cache-Control")
    assert site.outcomes() == {"cdn": 1}


@pytest.mark.parametrize(
    ("url", "sent", "passed_on"),
    [
        ("/a", "{ours}", None),
        ("/a", 'a={{"x": 1}};  b=2; {ours}; c=3', 'a={"x": 1};  b=2; c=3'),
        ("/unlisted", "{ours}; a=1", "a=1"),
        ("/a", "not_wsdm_adapt=1;x=wsdm_adapt=2", "not_wsdm_adapt=1;x=wsdm_adapt=2"),
    ],
)
def test_the_host_never_sees_our_cookie(used_site, url, sent, passed_on):
    browser = used_site.browser("/b")
    browser.get(url, {"cookie": sent.format(ours=f"wsdm_adapt={browser.cookies['wsdm_adapt']}")})
    assert used_site.host.seen[-1].headers.get("cookie") == passed_on


def test_repeated_headers_stay_apart_and_policies_are_not_edited(used_site):
    policies = ["default-src 'self'", "script-src 'nonce-a' 'strict-dynamic'"]
    headers = [("Set-Cookie", "session=1"), ("Set-Cookie", "csrftoken=2")]
    reply = visit_after_b(used_site, headers + [("Content-Security-Policy", p) for p in policies])
    assert reply.all("set-cookie")[:2] == ["session=1", "csrftoken=2"]
    assert reply.all("content-security-policy") == policies
    assert reply.block and b"script" not in reply.block
    assert b"style" not in reply.block.replace(PRINT_LINK, b"")


@pytest.mark.parametrize("cache_control", ["public, max-age=60", "no-cache"])
@pytest.mark.parametrize("body", [b"", page()], ids=["no body", "body"])
def test_head_states_no_length_that_get_would_contradict(used_site, cache_control, body):
    headers = {"Content-Length": str(len(page())), "ETag": '"a"', "Cache-Control": cache_control}
    used_site.answers["/a"] = Answer(body, headers)
    browser = used_site.browser("/b")
    reply = browser.get("/a", method="HEAD")
    assert reply.body == body
    assert [reply.header(name) for name in ("content-length", "etag", "set-cookie")] == [None] * 3
    assert "/a" in browser.get("/c").links
    used_site.answers["/a"] = Answer(page(), headers)
    assert reply.header("cache-control") == browser.get("/a").header("cache-control")


def test_visitors_behind_default_cloudfront_are_no_bots(site):
    browser = site.browser(headers={"user-agent": "Amazon CloudFront", "x-amz-cf-id": "1"})
    assert (browser.get("/a").links, browser.cookies) == (EVERYONES, {})
    assert (site.outcomes(), site.steps()) == ({"masked-agent": 1}, {(None, "/a"): 1})
