import asyncio
import inspect
import signal

import pytest
from starlette.applications import Starlette
from starlette.middleware.base import BaseHTTPMiddleware
from starlette.responses import FileResponse, HTMLResponse
from starlette.routing import Route

from tests.support.apps import WrappedSite, page
from tests.support.clients import BLOCK_START, USER_AGENT, Browser, call_asgi, make_scope
from tests.support.sites import eventually, stored_trails
from wsdm_adapt_asgi import ASGIMiddleware

PAGE = page()
HEADERS = [(b"content-type", b"text/html"), (b"content-length", b"%d" % len(PAGE))]
START = {"type": "http.response.start", "status": 200, "headers": HEADERS}
STREAM_START = START | {"headers": HEADERS[:1]}
BODY = {"type": "http.response.body", "body": PAGE}


@pytest.fixture
def site(tmp_path):
    site = WrappedSite(tmp_path, "asgi")
    yield site
    site.close()


def scope(url="/a", **changes):
    return make_scope(url, [("user-agent", USER_AGENT)]) | changes


def relay(site, messages, request=None):
    """What the server gets when the app sends these."""
    sent = []

    async def app(scope, receive, send):
        for message in messages:
            await send(message)

    async def send(message):
        sent.append(message)

    site.app.app = app
    asyncio.run(site.app(request or scope(), None, send))
    return sent


def more(body):
    return BODY | {"body": body, "more_body": True}


def test_servers_can_tell_that_it_is_asgi_3():
    assert inspect.iscoroutinefunction(ASGIMiddleware.__call__)


def test_a_response_object_that_the_app_reuses_is_not_changed(site):
    app = site.start_worker(HTMLResponse(PAGE))
    first, second = (Browser(app).get("/a").header("set-cookie") for _ in range(2))
    assert first != second
    assert len(app.app.raw_headers) == 2


def test_our_cookie_is_found_on_any_of_several_lines(site):
    browser = site.browser("/a")
    lines = ["first=1", f"wsdm_adapt={browser.cookies['wsdm_adapt']}", "last=2"]
    assert browser.get("/b", {"cookie": lines}).links == ["/", "/c", "/d"]
    assert "wsdm_adapt" not in site.host.seen[-1].headers["cookie"]


@pytest.mark.parametrize("spell", [bytes.lower, bytes.title])
@pytest.mark.parametrize("more_lines", [[], [(b"cookie", b"a=1"), (b"cookie", b"b=2")]])
def test_request_headers_are_read_in_any_case_and_only_our_cookie_goes(site, spell, more_lines):
    ours = b"cookie", b"wsdm_adapt=" + site.browser("/a").cookies["wsdm_adapt"].encode()
    referer = b"referer", b"http://localhost/a"
    others = [(b"host", b"localhost"), *more_lines, referer, (b"user-agent", USER_AGENT.encode())]
    request = scope("/b", headers=[(spell(name), value) for name, value in [ours, *others]])
    relay(site, [START, BODY], request)
    assert request["headers"] == [(spell(name), value) for name, value in others]
    assert site.edges() == [(None, "/a"), ("/a", "/b")]


def test_it_can_be_added_outside_base_http_middleware(site):
    app = Starlette(routes=[Route("/{name}", lambda request: HTMLResponse(PAGE))])
    app.add_middleware(BaseHTTPMiddleware, dispatch=lambda request, call: call(request))
    app.add_middleware(ASGIMiddleware, config=site.config)
    reply = Browser(app).browse("/a", "/b")
    app.middleware_stack.app.close()
    assert reply.links == ["/", "/c", "/d"]
    assert reply.header("content-length") == str(len(reply.body))


@pytest.mark.parametrize("kind", ["websocket", "lifespan", "telegraph"])
def test_other_scopes_are_forwarded_as_they_are(site, kind):
    given = {"type": kind, "state": {"pool": 1}}

    async def app(scope, receive, send):
        assert scope is given and scope == {"type": kind, "state": {"pool": 1}}
        raise ValueError("HTTP only")

    with pytest.raises(ValueError, match="HTTP only"):
        asyncio.run(site.start_worker(app)(given, None, None))


@pytest.mark.parametrize(
    "messages",
    [
        [START, {"type": "http.response.pathsend", "path": "/page.html"}],
        [START, more(PAGE[:9]), {"type": "http.response.zerocopysend", "file": 3}],
        [START, {"type": "http.response.push", "path": "/x.css"}, BODY],
        [START | {"trailers": True}, BODY, {"type": "http.response.trailers", "headers": []}],
        [{"type": "http.response.start", "status": 200}, {"type": "http.response.body"}],
    ],
)
def test_messages_that_rule_out_a_block_are_forwarded_unchanged(site, messages):
    assert relay(site, messages) == messages


def test_a_held_tag_goes_out_before_a_file(site):
    file = {"type": "http.response.zerocopysend", "file": 3}
    sent = relay(site, [STREAM_START, more(b"<html><bo"), file])
    assert sent[1:] == [more(b"<html>"), more(b"<bo"), file]


def test_hints_and_debug_messages_keep_their_place(site):
    hint, debug = {"type": "http.response.early_hint"}, {"type": "http.response.debug"}
    sent = relay(site, [hint, debug, START, BODY])
    assert sent[:2] == [hint, debug] and BLOCK_START in sent[3]["body"]


@pytest.mark.parametrize("media", [b"text/html", b"text/plain"])
def test_headers_may_be_a_generator_and_in_any_case(site, media):
    headers = (header for header in [[b"Content-Type", media], [b"X-Other", b"1"]])
    start, body, end = relay(
        site, [START | {"headers": headers}, more(PAGE), {"type": BODY["type"]}]
    )
    assert [value for _, value in start["headers"]][:2] == [media, b"1"]
    assert (BLOCK_START in body["body"]) == (media == b"text/html")
    assert not end.get("more_body")


def test_the_response_does_not_wait_for_a_background_task(site):
    received = []

    async def app(scope, receive, send):
        await send(START)
        await send(BODY)
        assert BLOCK_START in received[0]

    Browser(site.start_worker(app)).get("/a", on_chunk=received.append)


def test_a_disconnect_or_cancellation_propagates_and_teaches_nothing(site):
    async def cancelled(scope, receive, send):
        await send(START)
        await send(more(page("Partial")[:-20]))
        raise asyncio.CancelledError

    def hang_up(chunk):
        raise OSError

    with pytest.raises(asyncio.CancelledError):
        Browser(site.start_worker(cancelled)).get("/a")
    with pytest.raises(OSError):
        site.browser().get("/b", on_chunk=hang_up)
    assert site.offered()["/a"] != "Partial"


def test_the_path_counts_as_it_arrived_and_the_router_is_seen_from_outside(site):
    async def router(scope, receive, send):
        scope["path"], scope["route"] = "/b", "detail"
        assert (await receive())["type"] == "http.request"
        await site.bare(scope, receive, send)

    request = scope()
    assert call_asgi(site.start_worker(router), request).links == ["/", "/b", "/c", "/d"]
    assert request["route"] == "detail"


@pytest.mark.parametrize(
    "changes",
    [
        {"path": "/docs/café", "root_path": "/docs"},
        {"path": "/café", "root_path": "/docs"},
        {"path": "/docs/\ufffd", "raw_path": b"/docs/%E9"},
    ],
)
def test_mount_prefixes_and_raw_bytes_in_the_path(tmp_path, changes):
    site = WrappedSite(tmp_path, "asgi", urls=["/docs/caf%C3%A9", "/docs/%E9"])
    assert len(call_asgi(site.app, scope(**changes)).links) == 1
    site.close()


def test_views_are_written_before_the_lifespan_reports_its_shutdown(site):
    async def serve():
        events = asyncio.Queue()
        for stage in "startup", "shutdown":
            events.put_nowait({"type": f"lifespan.{stage}"})

        async def send(message):
            stored[message["type"]] = stored_trails(site.config)

        await site.app({"type": "lifespan"}, events.get, send)

    stored = {}
    site.browser("/a", "/b")
    site.app.app = Starlette()
    asyncio.run(serve())
    assert stored["lifespan.shutdown.complete"] == [["/a", "/b"]]


def test_without_a_lifespan_views_are_written_when_the_server_is_told_to_stop(site):
    stored = []
    previous = signal.signal(signal.SIGTERM, lambda *_: stored.extend(stored_trails(site.config)))
    try:
        browser = site.browser("/a", "/b")
        signal.raise_signal(signal.SIGTERM)
        eventually(lambda: stored)
    finally:
        signal.signal(signal.SIGTERM, previous)
    assert stored == [["/a", "/b"]]
    browser.click("/c")
    assert stored_trails(site.config) == [["/a", "/b", "/c"]]


def test_the_apps_sitemap_is_made_on_the_servers_loop_with_its_state(site):
    site.config.write_text('[site]\nsitemap = "app:/sitemap.xml"')
    calls = []

    async def app(scope, receive, send):
        calls.append((asyncio.get_running_loop(), scope["state"]))
        await HTMLResponse("<urlset><url><loc>/a</loc></url></urlset>")(scope, receive, send)

    async def serve():
        worker = site.start_worker(app)
        await worker(scope(state={"pool": 1}), None, asyncio.Queue().put)
        await asyncio.to_thread(eventually, lambda: worker.engine.snapshot)

    asyncio.run(serve())
    assert calls[0] == calls[1]


def test_a_form_that_declares_a_huge_body_is_refused_before_it_is_read(tmp_path):
    site, sent = WrappedSite(tmp_path, "asgi", '[controls]\nshow = "needed"'), []

    async def receive():
        pytest.fail("the body was waited for")

    async def send(message):
        sent.append(message)

    for length in "40001", "9" * 5000:
        request = make_scope("/_adapt/controls/needed", [("content-length", length)], "POST")
        asyncio.run(site.app(request, receive, send))
    site.close()
    assert [message.get("status") for message in sent] == [413, None] * 2


def test_a_static_page_gets_its_block_under_a_server_that_sends_files_itself(site, tmp_path):
    (file := tmp_path / "page.html").write_bytes(PAGE)
    site.app.app = FileResponse(file)
    extensions = {"http.response.pathsend": {}, "http.response.early_hint": {}}
    listed, unlisted = scope(extensions=extensions), scope("/x.zip", extensions=extensions)
    sent = []

    async def send(message):
        sent.append(message["type"])

    assert call_asgi(site.app, listed).links
    asyncio.run(site.app(unlisted, None, send))
    assert "http.response.early_hint" in listed["extensions"]
    # Older Starlettes read the file themselves, whatever the server offers.
    knows_pathsend = "pathsend" in inspect.getsource(FileResponse)
    assert sent[-1] == ("http.response.pathsend" if knows_pathsend else "http.response.body")
