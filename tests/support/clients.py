"""An in-process browser that drives a WSGI or an ASGI app, with a cookie jar and a Referer."""

import asyncio
import inspect
from dataclasses import dataclass
from functools import cached_property
from io import BytesIO
from urllib.parse import unquote, unquote_to_bytes, urlencode

import lxml.html
from werkzeug.test import create_environ

USER_AGENT = "Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0"
BOT = "Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)"
BLOCK_START = b'<nav class="wsdm-adapt"'
PRINT_LINK = b'<link rel="stylesheet" media="print" href="/_adapt/print">'


@dataclass
class Reply:
    status: int
    # Names in lower case, in order, with duplicates.
    headers: list
    chunks: list

    @property
    def body(self):
        return b"".join(self.chunks)

    @property
    def text(self):
        return self.body.decode()

    def all(self, name):
        return [value for key, value in self.headers if key == name]

    def header(self, name):
        """The one value of a header, or None."""
        (value,) = self.all(name) or [None]
        return value

    @property
    def block(self):
        """The block's bytes, or b"" if there is none."""
        _, start, rest = self.body.partition(BLOCK_START)
        return start and start + rest.partition(b"</nav>")[0] + b"</nav>"

    @cached_property
    def _anchors(self):
        return list(lxml.html.fromstring(self.block).iter("a")) if self.block else []

    @property
    def links(self):
        return [anchor.get("href") for anchor in self._anchors]

    @property
    def titles(self):
        return [anchor.text_content() for anchor in self._anchors]


def is_asgi(app):
    return inspect.iscoroutinefunction(app) or inspect.iscoroutinefunction(type(app).__call__)


def make_environ(url, headers, method="GET", scheme="http", mount=""):
    path, _, query = url.partition("?")
    environ = create_environ(method=method, base_url=f"{scheme}://localhost{mount}")
    environ["PATH_INFO"] = unquote_to_bytes(path.removeprefix(mount)).decode("latin-1")
    environ["QUERY_STRING"] = query
    environ["REMOTE_ADDR"] = "127.0.0.1"
    lines = {}
    for name, value in headers:
        lines.setdefault("HTTP_" + name.upper().replace("-", "_"), []).append(value)
    return environ | {key: ",".join(values) for key, values in lines.items()}


def make_scope(url, headers, method="GET", scheme="http", mount=""):
    path, _, query = url.partition("?")
    return {
        "type": "http",
        "asgi": {"version": "3.0", "spec_version": "2.4"},
        "http_version": "1.1",
        "method": method,
        "scheme": scheme,
        "root_path": mount,
        "path": unquote(path),
        "raw_path": path.encode(),
        "query_string": query.encode("latin-1"),
        "headers": [(name.encode().lower(), value.encode("latin-1")) for name, value in headers],
        "client": ("127.0.0.1", 50000),
        "server": ("localhost", 80),
    }


def call_wsgi(app, environ, on_chunk=None, body=b""):
    reply = Reply(0, [], [])
    if body:
        environ |= {"wsgi.input": BytesIO(body), "CONTENT_LENGTH": str(len(body))}
        environ["CONTENT_TYPE"] = environ.pop("HTTP_CONTENT_TYPE")

    def write(chunk):
        assert reply.status, "a chunk came before start_response"
        assert type(chunk) is bytes
        reply.chunks.append(chunk)
        if on_chunk:
            on_chunk(chunk)

    def start_response(status, headers, exc_info=None):
        if exc_info and reply.body:
            raise exc_info[1]
        assert exc_info or not reply.status, "start_response was called twice"
        reply.status = int(status[:3])
        reply.headers = [(name.lower(), value) for name, value in headers]
        return write

    result = app(environ, start_response)
    try:
        for chunk in result:
            write(chunk)
    finally:
        if hasattr(result, "close"):
            result.close()
    return reply


def call_asgi(app, scope, on_chunk=None, body=b""):
    reply = Reply(0, [], [])

    async def exchange():
        requests = asyncio.Queue()
        requests.put_nowait({"type": "http.request", "body": body, "more_body": False})
        finished = []

        async def send(message):
            assert not finished, "a message came after the last chunk"
            if message["type"] == "http.response.start":
                assert not reply.status, "the response was started twice"
                reply.status = message["status"]
                pairs = message.get("headers", ())
                reply.headers = [(k.decode().lower(), v.decode("latin-1")) for k, v in pairs]
            elif message["type"] == "http.response.body":
                assert reply.status, "a chunk came before the start"
                reply.chunks.append(message.get("body", b""))
                if on_chunk:
                    on_chunk(reply.chunks[-1])
                if not message.get("more_body"):
                    finished.append(True)
                    requests.put_nowait({"type": "http.disconnect"})

        await app(scope, requests.get, send)
        assert finished, "the response was never finished"

    asyncio.run(exchange())
    return reply


class Browser:
    """`get` is a typed address, and `click` is a link followed from the page last shown."""

    def __init__(self, app, headers=None, *, host="example.com", scheme="http", mount=""):
        self.app = app
        self.cookies = {}
        self.location = None
        self._origin = f"{scheme}://{host}"
        self._connection = {"scheme": scheme, "mount": mount}
        self._headers = {"host": host, "user-agent": USER_AGENT, "accept": "text/html,*/*;q=0.8"}
        self._headers |= _lower(headers)

    def get(self, url, headers=None, *, method="GET", on_chunk=None, body=b""):
        """A header's value may be a list, for several lines, or None to leave the header out."""
        jar = "; ".join(f"{name}={value}" for name, value in self.cookies.items())
        lines = [
            (name, line)
            for name, value in ({"cookie": jar or None} | self._headers | _lower(headers)).items()
            for line in (value if isinstance(value, list) else [value])
            if line is not None
        ]
        make, call = (make_scope, call_asgi) if is_asgi(self.app) else (make_environ, call_wsgi)
        reply = call(self.app, make(url, lines, method, **self._connection), on_chunk, body)
        for line in reply.all("set-cookie"):
            name, _, value = line.partition(";")[0].partition("=")
            self.cookies[name] = value
            if "max-age=0" in line.lower():
                del self.cookies[name]
        self.location = url
        return reply

    def click(self, url, headers=None):
        referer = self.location and self._origin + self.location
        return self.get(url, {"referer": referer} | _lower(headers))

    def post(self, url, form, headers=None):
        """A form that is sent from a page of the site. A redirect is not followed."""
        sent = {"origin": self._origin, "content-type": "application/x-www-form-urlencoded"}
        body = urlencode(form, doseq=True).encode()
        return self.get(url, sent | _lower(headers), method="POST", body=body)

    def browse(self, *urls):
        """Clicks through the pages, and returns the last reply."""
        return [self.click(url) for url in urls][-1]


def _lower(headers):
    return {name.lower(): value for name, value in (headers or {}).items()}
