"""Reads an `app:` sitemap from the wrapped app, as if a visitor had asked for it."""

from collections.abc import Callable
from typing import NamedTuple
from urllib.parse import urljoin, urlsplit

from wsdm_adapt.errors import AdaptError
from wsdm_adapt.http.headers import Headers, join_fields

_MAX_REDIRECTS = 3


class AppAddress(NamedTuple):
    """Where the app is. Many refuse a host that they do not know, so this copies a real request."""

    scheme: str = "http"
    host: str = "localhost"
    mount: str = ""

    @property
    def headers(self) -> Headers:
        return [
            ("host", self.host),
            ("user-agent", "wsdm-adapt"),
            ("accept", "*/*"),
            ("x-forwarded-proto", self.scheme),
        ]


class AppReader:
    def __init__(self, get: Callable[[AppAddress, str], tuple[int, Headers, bytes]]) -> None:
        """`get` takes a path and query below the mount, and calls the app."""
        self.latest = AppAddress()
        self._proven: AppAddress | None = None
        self._get = get

    @property
    def needs_address(self) -> bool:
        return self._proven is None

    def fetch(self, url: str) -> bytes:
        # The first address that works is kept, so that no later Host header alters the sitemap.
        address, self._proven = self._proven or self.latest, None
        for _ in range(_MAX_REDIRECTS + 1):
            if url.startswith(address.mount + "/"):
                url = url.removeprefix(address.mount)
            try:
                status, headers, body = self._get(address, url)
            except Exception as error:
                raise AdaptError(f"the app raised {error!r} when asked for {url}") from error
            if status == 200:
                self._proven = address
                return body
            location = join_fields(headers).get("location")
            if not (location and 300 <= status < 400):
                break
            here = f"{address.scheme}://{address.host}{address.mount}{url}"
            scheme, host, path, query, _ = urlsplit(urljoin(here, location))
            address, url = AppAddress(scheme, host, address.mount), f"{path}?{query}".rstrip("?")
        raise AdaptError(f"the app answered {status} when asked for {url} on {address.host}")
