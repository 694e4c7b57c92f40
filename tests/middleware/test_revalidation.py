"""Conditional requests, with WhiteNoise under WSGI and Starlette's StaticFiles under ASGI."""

import pytest
from starlette.staticfiles import StaticFiles
from whitenoise import WhiteNoise

from tests.support.apps import Answer, page
from tests.support.clients import BOT
from tests.support.sites import run

PAST = "Thu, 01 Jan 1970 00:00:00 GMT"
URLS = ["/a.html", "/b.html", "/c.html", "/paper.pdf"]
CRAWLER, GPC = {"user-agent": BOT}, {"sec-gpc": "1"}
NOT_MODIFIED = {"Content-Type": None, "Content-Length": None}


@pytest.fixture
def files(open_site, protocol, tmp_path):
    (folder := tmp_path / "public").mkdir()
    for url in URLS:
        (folder / url[1:]).write_bytes(page(url))
    app = WhiteNoise(None, root=folder) if protocol == "wsgi" else StaticFiles(directory=folder)
    return open_site(urls=URLS, app=app)


def again(site, url, copy, headers):
    validators = {"if-none-match": "etag", "if-modified-since": "last-modified"}
    conditions = {condition: copy.header(name) for condition, name in validators.items()}
    return site.browser().get(url, headers | conditions)


def test_any_worker_lets_a_file_server_answer_304_with_the_tag_that_the_200_had(files):
    copy = files.browser().get("/a.html", GPC)
    files.app = files.start_worker()
    reply = again(files, "/a.html", copy, GPC)

    assert copy.links and not copy.all("last-modified")
    assert (reply.status, reply.body) == (304, b"")
    for name in "etag", "cache-control", "vary":
        assert reply.header(name) == copy.header(name)
    assert files.steps() == {(None, "/a.html"): 2}


def test_no_copy_outlives_the_off_switch_in_either_direction(files):
    def switch(state):
        run("switch", state, "-c", files.config)
        files.sync()

    with_block = files.browser().get("/a.html", CRAWLER)
    switch("off")
    bare = again(files, "/a.html", with_block, CRAWLER)
    assert bare.body == page("/a.html")
    assert again(files, "/a.html", bare, CRAWLER).status == 304
    switch("on")
    assert again(files, "/a.html", bare, CRAWLER).links
    by_date = CRAWLER | {"if-modified-since": bare.header("last-modified")}
    assert files.browser().get("/a.html", by_date).links


def test_a_listed_file_that_takes_no_block_keeps_its_own_304s(files):
    copy = files.browser().get("/paper.pdf")
    by_date = {"if-modified-since": copy.header("last-modified")}
    assert again(files, "/paper.pdf", copy, {}).status == 304
    assert files.browser().get("/paper.pdf", by_date).status == 304


def conditional(headers):
    """A host that answers 304 to any condition."""

    def answer(seen):
        is_conditional = {"if-none-match", "if-modified-since"} & seen.headers.keys()
        return (
            Answer(b"", headers | NOT_MODIFIED, 304) if is_conditional else Answer(headers=headers)
        )

    return answer


@pytest.mark.parametrize("etag", ['"a"', 'W/"a, b"', "unquoted", '"caf\xe9"'])
def test_the_host_gets_its_own_validators_back(used_site, protocol, etag):
    used_site.answers["/a"] = conditional({"ETag": etag, "Last-Modified": PAST})
    tag = used_site.browser().get("/a", CRAWLER).header("etag")
    # Apache marks the tag of a response that it has compressed.
    used_site.browser().get("/a", CRAWLER | {"if-none-match": f'"other", {tag[:-1]}-gzip"'})
    seen = used_site.host.seen[-1].headers

    as_sent = etag.encode().decode("latin-1") if protocol == "asgi" else etag
    assert (seen["if-none-match"], seen["if-modified-since"]) == (as_sent, PAST)


@pytest.mark.parametrize("hosts", ["", "A", "YQ==", "YQ0KWDogMQpi"], ids=repr)
def test_a_damaged_tag_gets_the_whole_page(used_site, hosts, caplog):
    used_site.answers["/a"] = conditional({"ETag": '"a"'})
    start = used_site.browser().get("/a", CRAWLER).header("etag").rsplit(".", 2)[0]
    assert used_site.browser().get("/a", CRAWLER | {"if-none-match": f'{start}.{hosts}."'}).links
    assert not caplog.records


def test_a_personal_page_has_no_validators_and_is_never_a_304(used_site):
    headers = {"ETag": '"a"', "Last-Modified": PAST, "Accept-Ranges": "bytes"}
    used_site.answers["/a"] = conditional(headers)
    reply = again(used_site, "/a", used_site.browser().get("/a", GPC), {})
    assert reply.links and reply.header("set-cookie")
    assert [reply.header(name.lower()) for name in headers] == [None, None, None]


def test_a_304_carries_the_cookies_deletion(used_site):
    used_site.answers["/a"] = conditional({"ETag": '"a"'})
    tag, browser = used_site.browser().get("/a", GPC).header("etag"), used_site.browser("/b")
    reply = browser.get("/a", GPC | {"if-none-match": tag})
    assert (reply.status, browser.cookies) == (304, {})
    assert reply.header("cache-control") == "private, no-cache"


def test_a_copy_is_given_up_when_the_host_stops_sharing_its_page(used_site):
    used_site.answers["/a"] = conditional({"ETag": '"a"', "Cache-Control": "max-age=60"})
    copy = used_site.browser().get("/a")
    used_site.answers["/a"] = conditional({"ETag": '"a"', "Cache-Control": "no-cache"})
    assert "no-store" in again(used_site, "/a", copy, {}).header("cache-control")


def test_a_tag_changes_with_the_place_and_the_settings(open_site):
    def tag(toml):
        site = open_site(toml)
        site.answers["/a"] = Answer(page(content='<div id="here"></div>'), {"ETag": '"a"'})
        return site.browser().get("/a", CRAWLER).header("etag")

    assert tag("") == tag("") != tag('[block]\nplace = "here"')
