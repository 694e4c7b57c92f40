"""Sends page views straight to a WSGI or ASGI app, so that only the app's own time is measured."""

import asyncio
import io
import random
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

from bench.timing import Timing
from wsdm_adapt import WSGIMiddleware
from wsdm_adapt_asgi import ASGIMiddleware

Headers = list[tuple[str, str]]

ORIGIN = "https://example.com"
VISITORS_AT_ONCE = 50
BROWSER = {
    "host": "example.com",
    "user-agent": "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0",
    "accept": "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8",
    "accept-encoding": "gzip, deflate, br",
    "accept-language": "en-GB,en;q=0.5",
    "sec-fetch-dest": "document",
    "sec-fetch-mode": "navigate",
    "sec-fetch-site": "same-origin",
}


class Answer(NamedTuple):
    """What the host says to every request."""

    headers: Headers
    chunks: list[bytes]
    # Whether every chunk differs on every response, so that no scan of it is remembered.
    varies: bool = False
    status: int = 200

    def anew(self) -> "Answer":
        """A real host makes new bytes each time, and Python remembers the hash of old ones."""
        if self.varies:
            word = b"%09d" % random.randrange(10**9)
            return self._replace(chunks=[c.replace(b"a subject", word, 1) for c in self.chunks])
        return self._replace(chunks=[bytes(memoryview(chunk)) for chunk in self.chunks])

    @classmethod
    def whole(cls, body: bytes, kind: str = "text/html; charset=utf-8", **more: str) -> "Answer":
        extra = [(name.replace("_", "-"), value) for name, value in more.items()]
        return cls([("content-type", kind), ("content-length", str(len(body))), *extra], [body])


class Reply(NamedTuple):
    seconds: float
    cookie: str | None
    size: int
    etag: str


class Wsgi:
    name = "WSGI"

    def __init__(self, config: Path) -> None:
        self.answer = Answer([], [])
        self.wrapped = WSGIMiddleware(self.bare, config)

    def bare(self, environ: Any, start_response: Any) -> Iterable[bytes]:
        start_response(f"{self.answer.status} Status", list(self.answer.headers))
        chunks = self.answer.chunks
        return chunks if len(chunks) == 1 else iter(chunks)

    def get(self, app: Any, url: str, headers: dict[str, str], method: str = "GET") -> Reply:
        environ = {f"HTTP_{name.upper().replace('-', '_')}": v for name, v in headers.items()}
        environ |= {"REQUEST_METHOD": method, "SCRIPT_NAME": "", "QUERY_STRING": ""}
        environ |= {"PATH_INFO": unquote(url, "latin-1"), "wsgi.url_scheme": "https"}
        environ |= {"SERVER_NAME": "example.com", "SERVER_PORT": "443", "wsgi.input": io.BytesIO()}
        sent: Headers = []
        start = time.perf_counter()
        body = app(environ, lambda status, headers, error=None: sent.extend(headers))
        size = sum(map(len, body))
        if hasattr(body, "close"):
            body.close()
        return _reply(time.perf_counter() - start, sent, size)


class Asgi:
    name = "ASGI"

    def __init__(self, config: Path) -> None:
        self.answer = Answer([], [])
        self.wrapped = ASGIMiddleware(self.bare, config)
        self._loop = asyncio.new_event_loop()

    async def bare(self, scope: Any, receive: Any, send: Any) -> None:
        headers = [(name.encode(), value.encode()) for name, value in self.answer.headers]
        await send(
            {"type": "http.response.start", "status": self.answer.status, "headers": headers}
        )
        for number, chunk in enumerate(self.answer.chunks, 1):
            more = number < len(self.answer.chunks)
            await send({"type": "http.response.body", "body": chunk, "more_body": more})

    def get(self, app: Any, url: str, headers: dict[str, str], method: str = "GET") -> Reply:
        scope = {"type": "http", "method": method, "scheme": "https", "root_path": ""}
        scope |= {"path": unquote(url), "raw_path": url.encode(), "query_string": b""}
        scope["headers"] = [(name.encode(), value.encode()) for name, value in headers.items()]
        messages: list[Any] = []

        async def send(message: Any) -> None:
            messages.append(message)

        async def timed() -> float:
            start = time.perf_counter()
            await app(scope, None, send)
            return time.perf_counter() - start

        seconds = self._loop.run_until_complete(timed())
        sent = [(name.decode(), value.decode()) for name, value in messages[0]["headers"]]
        return _reply(seconds, sent, sum(len(each["body"]) for each in messages[1:]))


def _reply(seconds: float, headers: Headers, size: int) -> Reply:
    fields = {name.lower(): value for name, value in headers}
    cookie = fields.get("set-cookie", "").partition(";")[0]
    return Reply(seconds, cookie or None, size, fields.get("etag", ""))


@contextmanager
def serving(protocol: type[Wsgi | Asgi], config: Path) -> Iterator[Wsgi | Asgi]:
    driver = protocol(config)
    try:
        yield driver
    finally:
        driver.wrapped.close()


class Measure(NamedTuple):
    added: Timing
    # Guards against timing a response that was passed through by mistake.
    share_changed: float


def browse(
    driver: Wsgi | Asgi,
    answer: Answer,
    trails: Sequence[Sequence[str]],
    from_view: int = 0,
    browser: Mapping[str, str] = BROWSER,
) -> Measure:
    """Many visitors follow their trails at once. Views before `from_view` are not timed.

    Each visitor's last view is repeated on the bare app, whose time is then taken off.
    """
    bare: list[Reply] = []

    def visit(trail: Sequence[str]) -> Iterator[tuple[int, Reply]]:
        headers, other_cookies = dict(browser), browser.get("cookie")
        for number, url in enumerate(trail):
            driver.answer = answer.anew()
            reply = driver.get(driver.wrapped, url, headers)
            headers["referer"] = ORIGIN + url
            if reply.cookie:
                headers["cookie"] = "; ".join(filter(None, [other_cookies, reply.cookie]))
            yield number, reply
        driver.answer = answer.anew()
        bare.append(driver.get(driver.bare, trail[-1], headers))

    waiting, replies = map(visit, trails), []
    visitors = list(islice(waiting, VISITORS_AT_ONCE))
    while visitors:
        visitor = visitors.pop(0)
        if view := next(visitor, None):
            visitors.append(visitor)
            if view[0] >= from_view:
                replies.append(view[1])
        else:
            visitors.extend(islice(waiting, 1))
    host_time = Timing.of(reply.seconds for reply in bare).median
    added = Timing.of(reply.seconds - host_time for reply in replies)
    return Measure(added, sum(reply.size != bare[0].size for reply in replies) / len(replies))
