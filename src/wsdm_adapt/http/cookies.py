"""The session cookie: what it holds, its signature, and finding it among the other cookies."""

import binascii
import hashlib
import hmac
import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from itsdangerous import Signer, want_bytes

COOKIE_NAME = "wsdm_adapt"
TRAIL_LENGTH = 64

_PREFIX = COOKIE_NAME + "="
# The fields of `SessionCookie`, in order. The tags follow.
_FIELDS = struct.Struct("<qqH??")
_TAG_BYTES = 4
_MOST_VIEWS = 0xFFFF
_MAX_TOKENS = 4


def parse_cookies(header: str) -> dict[str, str]:
    """Return a Cookie header's values by name.

    The parsers of the standard library and Werkzeug drop values such as `{"a": 1}`. Consent
    banners write those, and a dropped login cookie would make its owner look anonymous.
    """
    pairs = (pair.partition("=") for pair in reversed(header.split(";")) if pair.strip())
    return {name.strip(): value.strip() for name, _, value in pairs}


def take_our_cookie(header: str) -> tuple[list[str], str]:
    """Return our cookie's values, and the header without them, its other bytes intact."""
    if header.startswith(_PREFIX) and ";" not in header and "," not in header:
        return [header[len(_PREFIX) :].rstrip()], ""
    ours, others = [], []
    # Some WSGI servers join HTTP/2's separate cookie lines by commas.
    for pair in header.replace("," + _PREFIX, ";" + _PREFIX).split(";"):
        name, _, value = pair.partition("=")
        if name.strip() == COOKIE_NAME:
            value, _, joined = value.partition(",")
            ours.append(value.strip())
            if joined:
                others.append(joined)
        else:
            others.append(pair)
    return ours, ";".join(others).lstrip() if ours else header


def set_cookie(value: str, max_age: int, secure: bool, path: str) -> tuple[str, str]:
    """Return the Set-Cookie line for our cookie."""
    attributes = "HttpOnly; SameSite=Lax; Secure" if secure else "HttpOnly; SameSite=Lax"
    return "Set-Cookie", f"{_PREFIX}{value}; Max-Age={max_age}; Path={path}; {attributes}"


@dataclass(slots=True)
class SessionCookie:
    """All that a worker needs in order to carry on a session that it has never seen."""

    session: int
    time: int  # Of the latest view, in microseconds.
    views: int
    # Whether the browser has fetched a page that it may or may not have shown.
    prefetches: bool
    # Whether it is sent with every request to the site, or only to our own URLs.
    is_site_wide: bool = True
    tags: bytes = b""  # Of the latest distinct pages, oldest first.

    def trail(self, node_by_tag: Mapping[int, int]) -> list[int]:
        """Return the latest pages' nodes, without those that have left the sitemap since."""
        tags = struct.unpack(f"<{len(self.tags) // _TAG_BYTES}I", self.tags)
        return [node for node in map(node_by_tag.get, tags) if node is not None]

    def add_view(self, tag: int, time: int) -> None:
        """Add a view at the end of the trail, in place of any earlier view of that page."""
        tags, newest = self.tags, tag.to_bytes(_TAG_BYTES, "little")
        at = tags.find(newest)
        # Neighbouring tags may spell it between them.
        while at > 0 and at % _TAG_BYTES:
            at = tags.find(newest, at + 1)
        if at >= 0:
            tags = tags[:at] + tags[at + _TAG_BYTES :]
        self.tags = (tags + newest)[-TRAIL_LENGTH * _TAG_BYTES :]
        self.time = time
        self.views += self.views < _MOST_VIEWS


class _Blake2Signer(Signer):
    """Signs by keyed BLAKE2, a message authentication code in itself, at a third of HMAC's cost."""

    def __init__(self, secret: bytes) -> None:
        super().__init__(secret, COOKIE_NAME, digest_method=hashlib.sha256)
        # A signer would otherwise derive its key again for every signature.
        self._keyed = hashlib.blake2b(key=self.derive_key(), digest_size=16)

    def get_signature(self, value: str | bytes) -> bytes:
        code = self._keyed.copy()
        code.update(want_bytes(value))
        return binascii.hexlify(code.digest())

    def verify_signature(self, value: str | bytes, sig: str | bytes) -> bool:
        return hmac.compare_digest(self.get_signature(value), want_bytes(sig))


class CookieSigner:
    """Turns a session cookie into a signed value, and back."""

    def __init__(self, secrets: Sequence[bytes]) -> None:
        """The last secret signs, and any of them verifies."""
        self.secrets = secrets
        self._newest_first = [_Blake2Signer(secret) for secret in reversed(secrets)]

    def write(self, cookie: SessionCookie) -> str:
        """Return the cookie's signed value."""
        fields = _FIELDS.pack(
            cookie.session, cookie.time, cookie.views, cookie.prefetches, cookie.is_site_wide
        )
        payload = binascii.b2a_base64(fields + cookie.tags, newline=False)
        return self._newest_first[0].sign(payload).decode()

    def read(self, tokens: Sequence[str], earliest: float, latest: float) -> SessionCookie | None:
        """Return the newest cookie that we signed and whose time lies in the range."""
        newest = None
        for token in tokens[:_MAX_TOKENS]:
            payload, _, signature = token.encode("utf-8", "replace").rpartition(b".")
            for signer in self._newest_first:
                if signer.verify_signature(payload, signature):
                    break
            else:
                continue
            packed = binascii.a2b_base64(payload)
            session, time, views, prefetches, is_site_wide = _FIELDS.unpack_from(packed)
            if earliest <= time <= latest:
                tags = packed[_FIELDS.size :]
                newest = SessionCookie(session, time, views, prefetches, is_site_wide, tags)
                earliest = time + 1
        return newest
