"""What a response's status and headers say before its body is read, and how we change them."""

import re
from functools import lru_cache

from werkzeug.http import parse_options_header

from wsdm_adapt.http import caching
from wsdm_adapt.http.caching import Sharing
from wsdm_adapt.http.codings import Coding, find_coding
from wsdm_adapt.http.headers import Fields, Headers, directives, join_fields, without
from wsdm_adapt.http.outcomes import Skip

MAX_PAGE_BYTES = 8 * 2**20
# The statuses that say that a page is not there, or not for this client.
REFUSALS = 401, 403, 404, 410
REDIRECTS = 301, 302, 303, 307, 308

_SIGNATURES = {"content-digest", "repr-digest", "digest", "content-md5", "signature"}
_SENT_BY_PROXY = {"x-accel-redirect", "x-sendfile", "x-lighttpd-send-file"}
# With the CDNs' own, every header that `ResponseTraits` is shown.
_TRAIT_HEADERS = {
    *("content-type", "content-encoding", "content-disposition", "cache-control", "expires"),
    *("vary", "wsdm-adapt", "x-robots-tag", "referrer-policy", *_SIGNATURES, *_SENT_BY_PROXY),
}
_UNENCODED = ("", "identity", "none")
# In these, an ASCII byte may be half of another character.
_WIDE_OR_SHIFTING = re.compile(r"utf-?(?:7|16|32)|ucs|unicode(?!.*8)|2022|hz-gb")
_NOINDEX = re.compile(r"\bnoindex\b|(?:^|,)\s*none\b", re.IGNORECASE)


def forbids_indexing(robots: str) -> bool:
    return _NOINDEX.search(robots) is not None


class ResponseTraits:
    """What a response's headers say. A site has few sets of them, so each is read only once."""

    def __init__(self, fields: Fields) -> None:
        def word(name: str) -> str:
            return fields.get(name, "").strip().lower()

        media_type, options = parse_options_header(word("content-type"))
        self.charset = options.get("charset")
        self.refusal = _refusal(media_type, self.charset or "", fields)
        coding = word("content-encoding")
        self.coding_name = "" if coding in _UNENCODED else coding
        self.opts_out = word("wsdm-adapt") == "off"
        self.noindex = forbids_indexing(word("x-robots-tag"))
        self.varies_by_language = "accept-language" in directives(word("vary"))
        # Such a site has browsers send its bare origin as the Referer.
        policy = word("referrer-policy").rpartition(",")[2].strip()
        self.hides_referer_paths = policy in ("origin", "strict-origin")
        self.shared_until = caching.shared_until(fields)
        self.private_lines = caching.private_lines(fields)
        self.unfit_for_private = caching.unfit_for_private(fields)
        is_at_edge = caching.has_edge_lifetime(fields)
        self._while_fresh = Sharing.INVITED_AT_EDGE if is_at_edge else Sharing.INVITED
        self._otherwise = Sharing.FORBIDDEN if caching.is_private(fields) else Sharing.UNSTATED

    def sharing(self, now: float) -> Sharing:
        return self._while_fresh if self.shared_until > now else self._otherwise


def _refusal(media_type: str, charset: str, fields: Fields) -> Skip | None:
    if media_type != "text/html":
        return Skip.NOT_HTML
    if _WIDE_OR_SHIFTING.search(charset):
        return Skip.CHARSET
    if not _SENT_BY_PROXY.isdisjoint(fields):
        return Skip.SENT_DIRECTLY
    disposition = fields.get("content-disposition")
    if disposition and disposition.partition(";")[0].strip().lower() != "inline":
        return Skip.DOWNLOAD
    is_signed = not _SIGNATURES.isdisjoint(fields)
    if is_signed or "no-transform" in directives(fields.get("cache-control", "")):
        return Skip.SEALED
    return None


@lru_cache(maxsize=256)
def _trait_names(*names: str) -> tuple[str, ...]:
    return tuple(n for n in names if n in _TRAIT_HEADERS or n.endswith(caching.EDGE_HEADERS))


@lru_cache(maxsize=256)
def _traits(names: tuple[str, ...], *values: str) -> ResponseTraits:
    return ResponseTraits(dict(zip(names, values, strict=True)))


class ResponseHead:
    """A response's status and headers, read once."""

    def __init__(self, status: int, headers: Headers) -> None:
        self.status = status
        self.headers = headers
        self.fields = fields = join_fields(headers)
        names = _trait_names(*fields)
        self.traits = _traits(names, *map(fields.get, names))
        # Known once `refusal` has found none.
        self.coding: Coding | None = None
        self.length: int | None = None

    def refusal(self, page_status: int = 200) -> Skip | None:
        """Return why the body must be left alone, if it must."""
        traits = self.traits
        if self.status != page_status:
            return Skip.STATUS
        if traits.refusal:
            return traits.refusal
        if traits.coding_name:
            self.coding = find_coding(traits.coding_name)
            if self.coding is None:
                return Skip.CODING
        if (length := self.fields.get("content-length")) is not None:
            if not length.strip().isdecimal():
                return Skip.WRONG_LENGTH
            self.length = int(length)
            if self.length > MAX_PAGE_BYTES:
                return Skip.TOO_LARGE
        return Skip.OPTED_OUT if traits.opts_out else None

    def made_private(self) -> Headers:
        """Return the headers with which only the visitor's own browser keeps the response."""
        return without(self.headers, self.traits.unfit_for_private) + self.traits.private_lines

    def made_unstorable(self) -> Headers:
        """Return the headers with which no cache keeps the response."""
        kept = without(self.headers, self.traits.unfit_for_private)
        return kept + caching.private_lines(self.fields, "no-store")

    def with_block(self, length: int | None, *, is_private: bool) -> Headers:
        """Return a page's headers, less the host's validators. `length` is None with no block."""
        dropped = self.traits.unfit_for_private if is_private else caching.VALIDATORS
        headers = []
        for name, value in self.headers:
            key = name.lower()
            if key == "content-length" and length is not None:
                headers.append((name, str(length)))
            elif not (key in dropped or key == "accept-ranges"):
                headers.append((name, value))
        return headers + self.traits.private_lines if is_private else headers
