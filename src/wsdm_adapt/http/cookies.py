"""Our cookie: finding it among the others, and the signed cookie that it holds."""

import binascii
import hashlib
import hmac
import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

COOKIE_NAME = "wsdm_adapt"
TRAIL_LENGTH = 64

_PREFIX = COOKIE_NAME + "="
# Session, time, view count and whether it prefetches. The tags follow.
_FIELDS = struct.Struct("<qqH?")
_TAG_BYTES = 4
_MOST_VIEWS = 0xFFFF
_MAX_TOKENS = 4


def parse_cookies(header: str) -> dict[str, str]:
    """Splits where a browser joined.

    The parsers of the standard library and Werkzeug drop values such as `{"a": 1}`. Consent
    banners write those, and a dropped login cookie would make its owner look anonymous.
    """
    pairs = (pair.partition("=") for pair in reversed(header.split(";")) if pair.strip())
    return {name.strip(): value.strip() for name, _, value in pairs}


def take_our_cookie(header: str) -> tuple[list[str], str]:
    """Our cookie's values, and the header without them, its other bytes intact."""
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


def set_cookie(value: str, max_age: int, secure: bool) -> tuple[str, str]:
    attributes = "HttpOnly; SameSite=Lax; Secure" if secure else "HttpOnly; SameSite=Lax"
    return "Set-Cookie", f"{_PREFIX}{value}; Max-Age={max_age}; Path=/; {attributes}"


@dataclass(slots=True)
class SessionCookie:
    """All that a worker needs in order to carry on a session that it has never seen."""

    session: int
    time: int  # Of the latest view, in microseconds.
    views: int
    prefetches: bool
    tags: bytes = b""  # Of the latest distinct pages, oldest first.

    def trail(self, node_by_tag: Mapping[int, int]) -> list[int]:
        """Without the pages that have left the sitemap since."""
        tags = struct.unpack(f"<{len(self.tags) // _TAG_BYTES}I", self.tags)
        return [node for node in map(node_by_tag.get, tags) if node is not None]

    def add_view(self, tag: int, time: int) -> None:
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


class CookieSigner:
    """Keyed BLAKE2 is a message authentication code in itself, at a third of HMAC's cost."""

    def __init__(self, secrets: Sequence[bytes]) -> None:
        """The last secret signs, and any of them verifies."""
        self.secrets = secrets
        keys = (hmac.digest(secret, COOKIE_NAME.encode(), "sha256") for secret in reversed(secrets))
        self._keyed = [hashlib.blake2b(key=key, digest_size=16) for key in keys]

    def write(self, cookie: SessionCookie) -> str:
        fields = _FIELDS.pack(cookie.session, cookie.time, cookie.views, cookie.prefetches)
        payload = binascii.b2a_base64(fields + cookie.tags, newline=False)
        return (payload + b"." + _signature(self._keyed[0], payload)).decode()

    def read(self, tokens: Sequence[str], earliest: float, latest: float) -> SessionCookie | None:
        """The first cookie that we signed and whose time lies in the range."""
        for token in tokens[:_MAX_TOKENS]:
            payload, _, signature = token.encode("utf-8", "replace").partition(b".")
            for keyed in self._keyed:
                if hmac.compare_digest(_signature(keyed, payload), signature):
                    packed = binascii.a2b_base64(payload)
                    session, time, views, prefetches = _FIELDS.unpack_from(packed)
                    if earliest <= time <= latest:
                        return SessionCookie(
                            session, time, views, prefetches, packed[_FIELDS.size :]
                        )
        return None


def _signature(keyed: hashlib.blake2b, payload: bytes) -> bytes:
    mac = keyed.copy()
    mac.update(payload)
    return binascii.hexlify(mac.digest())
