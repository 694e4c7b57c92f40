"""Who is asking, and for what, as far as a request's headers tell."""

import re
from collections.abc import Callable, Mapping, Sized
from functools import lru_cache, partial
from typing import Generic, TypeVar

from wsdm_adapt.http.bots import is_bot
from wsdm_adapt.http.headers import Fields

_PURPOSES = ("sec-purpose", "purpose", "x-purpose", "x-moz", "x-sec-purpose")
_SPECULATIVE = re.compile("prefetch|prerender|preview", re.IGNORECASE)
_PART_REQUESTS = {"turbo-frame", "x-pjax", "x-up-target", "x-inertia"}
# Navigations carry the first. Scripts that send one of the others declare their preloads.
_VISIT_HEADERS = {
    "upgrade-insecure-requests",
    "hx-request",
    "x-turbo-request-id",
    "turbolinks-referrer",
}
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
    *("hx-boosted", "hx-history-restore-request", "hx-preloaded"),
}
_MARKERS = {"accept-language", "x-varnish", *_VISIT_HEADERS, *_PART_REQUESTS, *_CDN_HEADERS}

_CLIENTS_REMEMBERED = 2048
_LONGEST_REMEMBERED = 1024

# A header's key or value as the server has it: text under WSGI, and bytes under ASGI.
Raw = TypeVar("Raw", bound=Sized)


class Client:
    """All that stays the same from one of a browser's clicks to the next."""

    def __init__(self, fields: Fields) -> None:
        self.host = fields.get("host", "")
        # The one that the visitor sees.
        self.public_host = fields.get("x-forwarded-host") or self.host
        self.forwarded_proto = fields.get("x-forwarded-proto", "")
        agent = fields.get("user-agent", "")
        # A CDN that sends its own name drops the visitor's other headers too, Sec-GPC among them.
        self.is_masked = agent == "Amazon CloudFront"
        self.is_bot = not self.is_masked and is_bot(agent)
        self.is_prefetch = "hx-preloaded" in fields or any(
            _SPECULATIVE.search(fields.get(name, "")) for name in _PURPOSES
        )
        self.is_fragment = _is_fragment(fields)
        self.is_script = _is_script(fields)
        self.came_through_cdn = not _CDN_HEADERS.isdisjoint(fields)
        # Varnish stops caching for whoever has a cookie, but the CDNs that are built on it do not.
        self.cache_minds_cookies = "x-varnish" in fields and not self.came_through_cdn
        self.refuses_tracking = "1" in (fields.get("sec-gpc", "")[:1], fields.get("dnt", "")[:1])


def _is_fragment(fields: Fields) -> bool:
    """Return whether the request says that its answer is for a frame, or for a part of a page."""
    if "hx-request" in fields:
        return "true" not in (fields.get("hx-boosted"), fields.get("hx-history-restore-request"))
    if not _PART_REQUESTS.isdisjoint(fields):
        return True
    # Android's WebView puts the app's name here on every navigation.
    if fields.get("x-requested-with", "").lower() == "xmlhttprequest":
        return True
    return fields.get("sec-fetch-dest", "document") not in ("document", "empty")


def _is_script(fields: Fields) -> bool:
    """Return whether a script is asking, and does not say whether the page will be shown.

    A client-side router, its preloading on hover and a search's snippets all look alike.
    """
    if not _VISIT_HEADERS.isdisjoint(fields):
        return False
    if "sec-fetch-dest" in fields:
        # A service worker passes navigations on as "empty" too.
        return fields["sec-fetch-dest"] == "empty" and fields.get("sec-fetch-mode") != "navigate"
    # Over plain HTTP there is no fetch metadata. A browser always names its languages, and when
    # it navigates, it asks for HTML and weighs the other types.
    accept = fields.get("accept", "text/html")
    return "accept-language" in fields and accept != "text/html" and "q=" not in accept


class _HeaderLayout(Generic[Raw]):
    """Which of a request's headers matter, given the keys of all of them."""

    def __init__(self, name_of: Callable[[Raw], str], *keys: Raw) -> None:
        names = {key: name_of(key) for key in keys}
        self.keys = [key for key, name in names.items() if name in _TELLING]
        self.names = [names[key] for key in self.keys]
        self.markers = {name: "" for name in names.values() if name in _MARKERS}


class ClientReader(Generic[Raw]):
    """Reads headers as a server hands them over, and decodes each browser's only once."""

    def __init__(self, name_of: Callable[[Raw], str], text_of: Callable[[Raw], str]) -> None:
        """`name_of` gives a key's header name in lower case, and `text_of` a value as text."""
        self._text_of: Callable[[Raw], str] = text_of
        self._layout: Callable[..., _HeaderLayout[Raw]] = lru_cache(256)(
            partial(_HeaderLayout, name_of)
        )
        self._remembered: Callable[..., Client] = lru_cache(_CLIENTS_REMEMBERED)(self._decode)

    def read(self, headers: Mapping[Raw, Raw]) -> Client:
        layout = self._layout(*headers)
        values = [*map(headers.__getitem__, layout.keys)]
        if sum(map(len, values)) > _LONGEST_REMEMBERED:
            return self._decode(layout, *values)
        return self._remembered(layout, *values)

    def _decode(self, layout: _HeaderLayout[Raw], *values: Raw) -> Client:
        fields = dict(zip(layout.names, map(self._text_of, values), strict=True))
        return Client(fields | layout.markers)
