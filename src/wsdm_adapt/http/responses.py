"""What a response's status and headers say, before any of its body is read."""

import re
from collections.abc import Sequence
from functools import lru_cache

from werkzeug.http import parse_options_header

from wsdm_adapt.http.caching import made_private
from wsdm_adapt.http.codings import Coding, find_coding
from wsdm_adapt.http.headers import Headers, directives, join_fields
from wsdm_adapt.http.outcomes import Skip

MAX_PAGE_BYTES = 8 * 2**20

_SIGNATURES = {"content-digest", "repr-digest", "digest", "content-md5", "signature"}
_SENT_BY_PROXY = {"x-accel-redirect", "x-sendfile", "x-lighttpd-send-file"}
_UNENCODED = ("", "identity", "none")
# In these, an ASCII byte may be half of another character.
_WIDE_OR_SHIFTING = re.compile(r"utf-?(?:7|16|32)|ucs|unicode(?!.*8)|2022|hz-gb")
_NOINDEX = re.compile(r"\bnoindex\b|(?:^|,)\s*none\b", re.IGNORECASE)


def forbids_indexing(robots: str) -> bool:
    return _NOINDEX.search(robots) is not None


@lru_cache(maxsize=256)
def _media(content_type: str) -> tuple[Skip | None, str | None]:
    media_type, options = parse_options_header(content_type.lower())
    charset = options.get("charset")
    if media_type != "text/html":
        return Skip.NOT_HTML, charset
    return Skip.CHARSET if charset and _WIDE_OR_SHIFTING.search(charset) else None, charset


class ResponseHead:
    def __init__(self, status: int, headers: Sequence[tuple[str, str]]) -> None:
        self.status = status
        self.headers: Headers = list(headers)
        self.fields = join_fields(self.headers)
        # Known once `refusal` has found none.
        self.charset: str | None = None
        self.coding: Coding | None = None
        self.length: int | None = None

    def make_private(self) -> None:
        self.headers = made_private(self.headers, self.fields)
        self.fields = join_fields(self.headers)

    def refusal(self) -> Skip | None:
        """Why the body must be left alone, if it must."""
        fields = self.fields
        if self.status != 200:
            return Skip.STATUS
        refusal, self.charset = _media(fields.get("content-type", ""))
        if refusal:
            return refusal
        if not _SENT_BY_PROXY.isdisjoint(fields):
            return Skip.SENT_DIRECTLY
        disposition = fields.get("content-disposition")
        if disposition and disposition.partition(";")[0].strip().lower() != "inline":
            return Skip.DOWNLOAD
        if "no-transform" in directives(fields.get("cache-control", "")):
            return Skip.SEALED
        if not _SIGNATURES.isdisjoint(fields):
            return Skip.SEALED
        return self._read_framing()

    def _read_framing(self) -> Skip | None:
        name = self.fields.get("content-encoding", "").strip().lower()
        if name not in _UNENCODED:
            self.coding = find_coding(name)
            if self.coding is None:
                return Skip.CODING
        if (length := self.fields.get("content-length")) is not None:
            if not length.strip().isdecimal():
                return Skip.WRONG_LENGTH
            self.length = int(length)
            if self.length > MAX_PAGE_BYTES:
                return Skip.TOO_LARGE
        return None

    @property
    def opts_out(self) -> bool:
        wish = self.fields.get("wsdm-adapt")
        return wish is not None and wish.strip().lower() == "off"

    @property
    def noindex(self) -> bool:
        robots = self.fields.get("x-robots-tag")
        return robots is not None and forbids_indexing(robots)

    @property
    def varies_by_language(self) -> bool:
        return "accept-language" in directives(self.fields.get("vary", ""))

    @property
    def hides_referer_paths(self) -> bool:
        """Whether the site tells browsers to send its bare origin as the Referer."""
        policy = self.fields.get("referrer-policy", "").rpartition(",")[2]
        return policy.strip().lower() in ("origin", "strict-origin")
