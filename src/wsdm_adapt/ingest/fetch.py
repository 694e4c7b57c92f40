"""The one HTTP getter: bounded in bytes and in time, and never led away from its origin."""

import io
import socket
import time
import urllib.request
from collections.abc import Mapping
from email.message import Message
from functools import partial
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from string import punctuation
from typing import Any, NamedTuple, cast
from urllib.parse import quote, urljoin, urlsplit

from wsdm_adapt.errors import AdaptError
from wsdm_adapt.http.responses import REDIRECTS

# "bot" keeps these requests out of the site's statistics, ours included.
USER_AGENT = "wsdm-adapt (bot)"
_MAX_REDIRECTS = 5
_READ_TIMEOUT_SECONDS = 20
_TOTAL_SECONDS = 120
_DEFAULT_PORTS = {"http": 80, "https": 443}


class FetchError(AdaptError):
    """Raised when no usable response came. A response with an error status is not this."""


class Fetched(NamedTuple):
    """An HTTP response with its whole body."""

    url: str  # After redirects.
    status: int
    headers: Message
    body: bytes


def origin_of(url: str) -> tuple[str, str, int] | None:
    """Return the scheme, host and port; None for anything but an http(s) URL."""
    try:
        parts = urlsplit(url)
        if parts.scheme in _DEFAULT_PORTS and parts.hostname:
            return parts.scheme, parts.hostname, parts.port or _DEFAULT_PORTS[parts.scheme]
    except ValueError:
        pass
    return None


def path_of(url: str) -> str:
    """Return the URL without its scheme and host."""
    return urlsplit(url)._replace(scheme="", netloc="").geturl()


def stays_on_origin(start: str, url: str) -> bool:
    """Return whether `url` has the origin of `start`.

    The usual step up from HTTP to HTTPS counts as staying.
    """
    old, new = origin_of(start), origin_of(url)
    if old is None or new is None:
        return False
    return new == old or (old, new) == (("http", old[1], 80), ("https", old[1], 443))


def fetch(
    url: str,
    *,
    limit: int,
    headers: Mapping[str, str] | None = None,
    follow: bool = True,
    seconds: float = _TOTAL_SECONDS,
    method: str = "GET",
) -> Fetched:
    """Get at most `limit` bytes within `seconds`. Without `follow`, a redirect is returned."""
    if origin_of(url) is None:
        raise FetchError(f"{url}: not an http(s) URL.")
    current, deadline = url, time.monotonic() + seconds
    try:
        for _ in range(_MAX_REDIRECTS + 1):
            sent = {"User-Agent": USER_AGENT, **(headers or {})}
            fetched = _request(method, current, limit, sent, deadline)
            location = fetched.headers["Location"]
            if not (follow and location and fetched.status in REDIRECTS):
                return fetched
            # Header values arrive as Latin-1, which this turns back into the bytes sent.
            target = urljoin(current, quote(location, punctuation, "latin-1"))
            if not stays_on_origin(current, target):
                raise FetchError(f"{url}: redirects to another origin, {target}.")
            current = target
    except (OSError, HTTPException, ValueError) as error:
        if time.monotonic() >= deadline:
            raise FetchError(f"{url}: took more than {seconds:.3g} seconds.") from None
        raise FetchError(f"{url}: cannot be fetched: {getattr(error, 'reason', error)}.") from None
    raise FetchError(f"{url}: redirects more than {_MAX_REDIRECTS} times.")


def _read_timeout(deadline: float) -> float:
    """Return how many seconds the next wait for the server may take."""
    if (left := deadline - time.monotonic()) <= 0:
        raise TimeoutError
    return min(left, _READ_TIMEOUT_SECONDS)


class _TimedReader(io.RawIOBase):
    """Reads from a socket until a deadline.

    A socket's timeout is for one read, so a server that drips bytes would never meet it.
    """

    def __init__(self, connection: socket.socket, deadline: float) -> None:
        self._connection = connection
        self._file = connection.makefile("rb", buffering=0)
        self._deadline = deadline

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int | None:
        self._connection.settimeout(_read_timeout(self._deadline))
        return self._file.readinto(buffer)

    def close(self) -> None:
        self._file.close()
        super().close()


class _TimedResponse(HTTPResponse):
    """A response whose headers and body must arrive before a deadline."""

    def __init__(self, sock: socket.socket, *args: Any, deadline: float, **options: Any) -> None:
        super().__init__(sock, *args, **options)
        untimed, self.fp = self.fp, io.BufferedReader(_TimedReader(sock, deadline))
        untimed.close()


class _TimedHandler(urllib.request.AbstractHTTPHandler):
    """urllib's own handling of both schemes, with responses that keep to a deadline."""

    http_request = https_request = urllib.request.AbstractHTTPHandler.do_request_

    def __init__(self, deadline: float) -> None:
        super().__init__()
        self._deadline = deadline

    def http_open(self, request: urllib.request.Request) -> HTTPResponse:
        return self.do_open(partial(self._connect, HTTPConnection), request)

    def https_open(self, request: urllib.request.Request) -> HTTPResponse:
        return self.do_open(partial(self._connect, HTTPSConnection), request)

    def _connect(self, kind: type[HTTPConnection], host: str, **options: Any) -> HTTPConnection:
        connection = kind(host, **options)
        timed = partial(_TimedResponse, deadline=self._deadline)
        connection.response_class = cast(type[HTTPResponse], timed)
        return connection


def _request(
    method: str, url: str, limit: int, headers: dict[str, str], deadline: float
) -> Fetched:
    """Send one request and read its response, following no redirect."""
    # Only these handlers: the default set also follows redirects and opens file: and ftp: URLs.
    opener = urllib.request.OpenerDirector()
    opener.add_handler(urllib.request.ProxyHandler())
    opener.add_handler(_TimedHandler(deadline))
    parts = urlsplit(url)
    path, query = quote(parts.path, punctuation), quote(parts.query, punctuation)
    target = parts._replace(path=path, query=query).geturl()
    request = urllib.request.Request(target, None, headers, method=method)
    with opener.open(request, timeout=_read_timeout(deadline)) as response:
        return Fetched(url, response.status, response.headers, _read(url, response, limit))


def _read(url: str, response: HTTPResponse, limit: int) -> bytes:
    """Return the body, or raise FetchError if it is too large or cut short."""
    body = bytearray()
    while piece := response.read1(1 << 16):
        body += piece
        if len(body) + (response.length or 0) > limit:
            raise FetchError(f"{url}: larger than the limit of {limit:,} bytes.")
    if response.length:
        raise FetchError(f"{url}: the connection closed {response.length:,} bytes early.")
    return bytes(body)
