"""Who is asking, and for what, as far as a request's headers tell."""

import re
from collections.abc import Callable, Mapping
from functools import lru_cache, partial
from operator import itemgetter
from typing import Generic, TypeVar

from wsdm_adapt.http.bots import is_bot
from wsdm_adapt.http.headers import Fields

_PURPOSES = ("sec-purpose", "purpose", "x-purpose", "x-moz", "x-sec-purpose")
_SPECULATIVE = re.compile("prefetch|prerender|preview", re.IGNORECASE)
_PART_REQUESTS = {"turbo-frame", "x-pjax", "x-up-target", "x-inertia"}
_CDN_HEADERS = {
    "cdn-loop",
    "cf-ray",
    "x-amz-cf-id",
    "fastly-ff",
    "akamai-origin-hop",
    "x-azure-ref",
}
# `Client` is shown these headers, and whether there is one of `_MARKERS`, whose values may vary.
_TELLING = {
    *("host", "x-forwarded-host", "x-forwarded-proto", "user-agent", "accept", "sec-gpc", "dnt"),
    *("sec-fetch-dest", "sec-fetch-mode", "x-requested-with", *_PURPOSES),
    *("hx-boosted", "hx-history-restore-request"),
}
_MARKERS = {"hx-request", *_PART_REQUESTS, *_CDN_HEADERS}

_CLIENTS_REMEMBERED = 2048
_LONGEST_REMEMBERED = 1024

# A header's key or value as the server has it: text under WSGI, and bytes under ASGI.
Raw = TypeVar("Raw")


class Client:
    """All that stays the same from one of a browser's clicks to the next."""

    def __init__(self, fields: Fields) -> None:
        self.host = fields.get("host", "")
        self.forwarded_host = fields.get("x-forwarded-host", "")
        # The one that the visitor sees.
        self.public_host = self.forwarded_host or self.host
        self.forwarded_proto = fields.get("x-forwarded-proto", "")
        agent = fields.get("user-agent", "")
        # A CDN that sends its own name drops the visitor's other headers too, Sec-GPC among them.
        self.is_masked = agent == "Amazon CloudFront"
        self.is_bot = not self.is_masked and is_bot(agent)
        self.is_prefetch = any(_SPECULATIVE.search(fields.get(name, "")) for name in _PURPOSES)
        self.is_fragment = _is_fragment(fields, self.is_prefetch)
        self.came_through_cdn = not _CDN_HEADERS.isdisjoint(fields)
        self.refuses_tracking = "1" in (fields.get("sec-gpc", "")[:1], fields.get("dnt", "")[:1])


def _is_fragment(fields: Fields, is_prefetch: bool) -> bool:
    """Whether the answer will be shown as anything but a page of its own."""
    if "hx-request" in fields:
        return "true" not in (fields.get("hx-boosted"), fields.get("hx-history-restore-request"))
    if not _PART_REQUESTS.isdisjoint(fields):
        return True
    # Android's WebView puts the app's name here on every navigation.
    if fields.get("x-requested-with", "").lower() == "xmlhttprequest":
        return True
    destination = fields.get("sec-fetch-dest", "document")
    if destination != "empty":
        return destination != "document"
    # A service worker and Turbo Drive fetch whole pages as "empty" too.
    return not (
        fields.get("sec-fetch-mode") == "navigate"
        or "text/html" in fields.get("accept", "")
        or is_prefetch
    )


class _Layout(Generic[Raw]):
    """Which of a request's headers matter, given the keys of all of them."""

    def __init__(self, name_of: Callable[[Raw], str], *keys: Raw) -> None:
        names = {key: name_of(key) for key in keys}
        self.telling = {key: name for key, name in names.items() if name in _TELLING}
        self.markers = {name: "" for name in names.values() if name in _MARKERS}
        self.values_in = itemgetter(*self.telling) if self.telling else lambda _: ()


class ClientReader(Generic[Raw]):
    """Reads headers as a server hands them over, and decodes each browser's only once."""

    def __init__(self, name_of: Callable[[Raw], str], text_of: Callable[[Raw], str]) -> None:
        """`name_of` gives a key's header name in lower case, and `text_of` a value as text."""
        self._text_of = text_of
        self._layout: Callable[..., _Layout[Raw]] = lru_cache(256)(partial(_Layout, name_of))
        self._known: dict[tuple[_Layout[Raw], object], Client] = {}

    def read(self, headers: Mapping[Raw, Raw]) -> Client:
        layout = self._layout(*headers)
        signature = layout, layout.values_in(headers)
        if (client := self._known.get(signature)) is None:
            fields = {name: self._text_of(headers[key]) for key, name in layout.telling.items()}
            client = Client(fields | layout.markers)
            if len(self._known) >= _CLIENTS_REMEMBERED:
                self._known.clear()
            if sum(map(len, fields.values())) <= _LONGEST_REMEMBERED:
                self._known[signature] = client
        return client
