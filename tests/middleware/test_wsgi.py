import io
import sys
from wsgiref.handlers import SimpleHandler
from wsgiref.util import FileWrapper
from wsgiref.validate import validator

import pytest

from tests.support.apps import Answer, page
from tests.support.clients import USER_AGENT, Browser, call_wsgi, make_environ

PAGE = page()
HEADERS = Answer(PAGE).header_list


@pytest.fixture(scope="module")
def protocol():
    return "wsgi"


@pytest.fixture
def wrap(used_site, monkeypatch):
    def wrap(app):
        monkeypatch.setattr(used_site.app, "app", app)
        return used_site.app

    return wrap


def environ(url="/a", method="GET"):
    return make_environ(url, [("user-agent", USER_AGENT)], method)


class Closable:
    def __init__(self, chunks):
        self.chunks, self.closes = chunks, 0

    def __iter__(self):
        return iter(self.chunks)

    def close(self):
        self.closes += 1


def returning(result, headers=HEADERS):
    def app(environ, start_response):
        start_response("200 OK", headers)
        return result

    return app


def failing_chunks():
    yield PAGE[:30]
    raise OSError


@pytest.mark.parametrize("chunks_read", [0, 1, 99])
def test_the_apps_iterable_is_closed_once_however_much_was_read(wrap, chunks_read):
    body = Closable([PAGE[:30], PAGE[30:]])
    result = wrap(returning(body, HEADERS[:1]))(environ(), lambda *arguments: None)
    list(zip(range(chunks_read), result, strict=False))
    result.close()
    result.close()
    assert body.closes == 1


def test_the_apps_iterable_is_closed_when_it_raises(wrap):
    body = Closable(failing_chunks())
    with pytest.raises(OSError):
        Browser(wrap(returning(body))).get("/a")
    assert body.closes == 1


def test_a_header_list_that_the_app_reuses_is_not_changed(wrap):
    headers = list(HEADERS)
    app = wrap(returning([PAGE], headers))
    first, second = (Browser(app).get("/a").header("set-cookie") for _ in range(2))
    assert first != second and headers == HEADERS


def test_no_empty_chunk_precedes_the_headers_and_the_pep_is_kept(wrap):
    app = validator(wrap(validator(returning([b"", PAGE[:30], b"", PAGE[30:]]))))
    reply = Browser(app).get("/a")
    assert reply.links and reply.chunks[0] == reply.body


@pytest.mark.parametrize("headers", [HEADERS, HEADERS[:1], [("Content-Type", "text/plain")]])
def test_a_generator_may_start_its_response_late(wrap, headers):
    def app(environ, start_response):
        start_response("200 OK", headers)
        yield PAGE

    reply = Browser(wrap(app)).get("/a")
    assert reply.body.replace(reply.block, b"") == PAGE
    assert bool(reply.block) == (headers[0] == HEADERS[0])


def changing_its_mind(headers):
    def app(environ, start_response):
        start_response("200 OK", headers)
        try:
            yield from failing_chunks()
        except OSError:
            start_response("500 Error", [("Content-Type", "text/html")], sys.exc_info())
            yield page("Sorry")

    return app


def test_an_error_page_replaces_a_body_that_was_still_held(wrap):
    reply = Browser(wrap(changing_its_mind(HEADERS))).get("/a")
    assert (reply.status, reply.body, len(reply.headers)) == (500, page("Sorry"), 1)


def test_an_error_after_bytes_have_left_is_raised_again(wrap):
    with pytest.raises(OSError):
        Browser(wrap(changing_its_mind(HEADERS[:1]))).get("/a")


@pytest.mark.parametrize("headers", [HEADERS, HEADERS[:1]])
@pytest.mark.parametrize("yielded_first", [0, 5, 20])
def test_write_keeps_its_order_and_ends_our_part(wrap, headers, yielded_first):
    def app(environ, start_response):
        write = start_response("200 OK", headers)
        if yielded_first:
            yield PAGE[:yielded_first]
        write(PAGE[yielded_first:40])
        yield PAGE[40:]

    assert Browser(wrap(app)).get("/a").body == PAGE


@pytest.mark.parametrize(
    ("url", "headers"),
    [
        ("/unlisted", HEADERS),
        ("/a", [("Content-Type", "application/zip")]),
        ("/a", [("Content-Type", "text/html"), ("Content-Length", str(2**31))]),
    ],
)
def test_a_file_wrapper_that_we_skip_reaches_the_server_itself(wrap, url, headers):
    file = FileWrapper(io.BytesIO(PAGE))
    assert wrap(returning(file, headers))(environ(url), lambda *arguments: None) is file


@pytest.mark.parametrize("body", [PAGE, b"not a document"])
def test_a_server_can_still_measure_a_list(wrap, body):
    (sent,) = result = wrap(returning([body], HEADERS[:1]))(environ(), lambda *arguments: None)
    assert len(result) == 1 and (sent == body) == (body != PAGE)


def test_html_from_a_file_wrapper_gets_a_block(wrap):
    file = io.BytesIO(PAGE)
    assert Browser(wrap(returning(FileWrapper(file, 16)))).get("/a").links
    assert file.closed


@pytest.mark.parametrize("body", [[], [b""]])
def test_a_server_does_not_take_head_for_an_empty_page(wrap, body):
    sent = io.BytesIO()
    handler = SimpleHandler(io.BytesIO(), sent, sys.stderr, environ(method="HEAD"))
    handler.run(wrap(returning(body)))
    assert b" 200 OK" in sent.getvalue() and b"Content-Length" not in sent.getvalue()


def test_the_request_counts_as_it_arrived_and_its_body_is_not_read(site):
    def dispatcher(environ, start_response):
        environ["SCRIPT_NAME"], environ["PATH_INFO"] = "/x", "/b"
        del environ["HTTP_AUTHORIZATION"]
        assert environ["wsgi.input"].read() == b"unread"
        return site.bare(environ, start_response)

    request = environ() | {"wsgi.input": io.BytesIO(b"unread"), "HTTP_AUTHORIZATION": "x"}
    assert call_wsgi(site.start_worker(dispatcher), request).links == ["/", "/b", "/c", "/d"]
    assert "Title of /x/b" not in site.offered().values()
