"""The one HTTP getter: bounded in bytes and in time, and never led away from its origin."""

import time
import urllib.request
from collections.abc import Mapping
from email.message import Message
from http.client import HTTPException, HTTPResponse
from string import punctuation
from typing import NamedTuple
from urllib.parse import quote, urljoin, urlsplit

from wsdm_adapt.errors import AdaptError

# "bot" keeps these requests out of the site's statistics, ours included.
USER_AGENT = "wsdm-adapt (bot)"
_MAX_REDIRECTS = 5
_REDIRECTS = {301, 302, 303, 307, 308}
_SILENT_SECONDS = 20
_TOTAL_SECONDS = 120
_DEFAULT_PORTS = {"http": 80, "https": 443}


class FetchError(AdaptError):
    """No usable answer came. An answer with an error status is not this."""


class Fetched(NamedTuple):
    url: str  # After redirects.
    status: int
    headers: Message
    body: bytes


def origin_of(url: str) -> tuple[str, str, int] | None:
    """Scheme, host and port; None for anything but an http(s) URL."""
    try:
        parts = urlsplit(url)
        if parts.scheme in _DEFAULT_PORTS and parts.hostname:
            return parts.scheme, parts.hostname, parts.port or _DEFAULT_PORTS[parts.scheme]
    except ValueError:
        pass
    return None


def stays_on_origin(start: str, url: str) -> bool:
    """The usual step up from HTTP to HTTPS counts as staying."""
    old, new = origin_of(start), origin_of(url)
    if old is None or new is None:
        return False
    return new == old or (old, new) == (("http", old[1], 80), ("https", old[1], 443))


def fetch(
    url: str, *, limit: int, headers: Mapping[str, str] | None = None, follow: bool = True
) -> Fetched:
    """GETs a body of at most `limit` bytes. Without `follow`, a redirect is the answer."""
    if origin_of(url) is None:
        raise FetchError(f"{url}: not an http(s) URL.")
    current = url
    try:
        for _ in range(_MAX_REDIRECTS + 1):
            fetched = _get(current, limit, {"User-Agent": USER_AGENT, **(headers or {})})
            location = fetched.headers["Location"]
            if not (follow and location and fetched.status in _REDIRECTS):
                return fetched
            # Header values arrive as Latin-1, which this turns back into the bytes sent.
            target = urljoin(current, quote(location, punctuation, "latin-1"))
            if not stays_on_origin(current, target):
                raise FetchError(f"{url}: redirects to another origin, {target}.")
            current = target
    except (OSError, HTTPException, ValueError) as error:
        raise FetchError(f"{url}: cannot be fetched: {getattr(error, 'reason', error)}.") from None
    raise FetchError(f"{url}: redirects more than {_MAX_REDIRECTS} times.")


def _get(url: str, limit: int, headers: dict[str, str]) -> Fetched:
    # Only these handlers: the default set also follows redirects and opens file: and ftp: URLs.
    opener = urllib.request.OpenerDirector()
    opener.add_handler(urllib.request.ProxyHandler())
    opener.add_handler(urllib.request.HTTPHandler())
    opener.add_handler(urllib.request.HTTPSHandler())
    parts = urlsplit(url)
    path, query = quote(parts.path, punctuation), quote(parts.query, punctuation)
    request = urllib.request.Request(parts._replace(path=path, query=query).geturl(), None, headers)
    with opener.open(request, timeout=_SILENT_SECONDS) as response:
        return Fetched(url, response.status, response.headers, _read(url, response, limit))


def _read(url: str, response: HTTPResponse, limit: int) -> bytes:
    deadline = time.monotonic() + _TOTAL_SECONDS
    body = bytearray()
    while piece := response.read1(1 << 16):
        body += piece
        if len(body) + (response.length or 0) > limit:
            raise FetchError(f"{url}: larger than the limit of {limit:,} bytes.")
        if time.monotonic() > deadline:
            raise FetchError(f"{url}: took more than {_TOTAL_SECONDS} seconds.")
    if response.length:
        raise FetchError(f"{url}: the connection closed {response.length:,} bytes early.")
    return bytes(body)
