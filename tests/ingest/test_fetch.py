import socket
import threading
import time
from contextlib import suppress

import pytest

from tests.support.canned import canned_server
from wsdm_adapt.ingest.fetch import FetchError, fetch, stays_on_origin


@pytest.fixture
def server():
    with canned_server() as server:
        yield server


def test_redirects_within_the_origin_are_followed(server):
    server.answers = {"/old": (301, {"Location": "new é".encode().decode("latin-1")}, b"")}
    server.answers["/new%20%C3%A9"] = b"here"
    fetched = fetch(server.origin + "/old", limit=10)
    assert (fetched.url, fetched.body) == (server.origin + "/new%20%C3%A9", b"here")
    assert fetch(server.origin + "/old", limit=10, follow=False).status == 301


def test_an_error_status_is_an_answer(server):
    assert fetch(server.origin + "/missing", limit=10).status == 404


def test_a_redirect_to_another_origin_is_not_followed(server):
    with canned_server() as other:
        server.answers["/"] = 302, {"Location": other.origin + "/"}, b""
        with pytest.raises(FetchError, match="another origin"):
            fetch(server.origin + "/", limit=10)
        assert other.asked == []


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ((302, {"Location": "/"}, b""), "redirects more than"),
        (b"x" * 101, "larger than the limit"),
        ((200, {"Content-Length": "50"}, b"half"), "closed 46 bytes early"),
    ],
)
def test_an_unusable_answer_names_its_cause(server, answer, cause):
    server.answers["/"] = answer
    with pytest.raises(FetchError, match=cause):
        fetch(server.origin + "/", limit=100)


def test_only_http_is_fetched(tmp_path):
    (tmp_path / "file").write_text("text")
    with pytest.raises(FetchError, match="not an http"):
        fetch((tmp_path / "file").as_uri(), limit=100)


def test_the_step_up_to_https_stays_on_the_origin_and_the_step_down_does_not():
    assert stays_on_origin("http://a.test/", "https://a.test/x")
    assert not stays_on_origin("https://a.test/", "http://a.test/x")
    assert not stays_on_origin("http://a.test/", "https://a.test:8443/")


def test_the_time_limit_holds_against_headers_that_never_end():
    def drip(listener):
        with listener.accept()[0] as connection, suppress(OSError):
            connection.sendall(b"HTTP/1.1 200 OK\r\nX-Slow: ")
            while True:
                connection.sendall(b"x")
                time.sleep(0.02)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=drip, args=[listener], daemon=True).start()
        with pytest.raises(FetchError, match=r"took more than 0\.2 seconds"):
            fetch(f"http://127.0.0.1:{listener.getsockname()[1]}/", limit=100, seconds=0.2)
