"""ASGI's headers, which are pairs of bytes."""

from collections.abc import Iterable

from wsdm_adapt.http.cookies import take_our_cookie
from wsdm_adapt.http.headers import Headers, join_fields

RawHeaders = list[tuple[bytes, bytes]]


def decode_headers(headers: Iterable[tuple[bytes, bytes]]) -> Headers:
    return [(name.decode("latin-1"), value.decode("latin-1")) for name, value in headers]


def encode_headers(headers: Headers) -> RawHeaders:
    """In lower case, which ASGI requires and middleware further out relies on."""
    return [(name.encode("latin-1").lower(), value.encode("latin-1")) for name, value in headers]


def one_line_each(headers: RawHeaders) -> dict[bytes, bytes]:
    """Values by name. HTTP/2 sends each cookie on a line of its own, and those are joined."""
    by_name = dict(headers)
    if len(by_name) < len(headers):
        return dict(encode_headers(list(join_fields(decode_headers(headers)).items())))
    return by_name


def take_tokens(headers: RawHeaders, by_name: dict[bytes, bytes]) -> tuple[list[str], RawHeaders]:
    """Our cookie's values, and the headers without it. It leaves `by_name` too."""
    has_repeats = len(by_name) < len(headers)
    tokens, others = take_our_cookie(by_name[b"cookie"].decode("latin-1"))
    if others:
        by_name[b"cookie"] = others.encode("latin-1")
    else:
        del by_name[b"cookie"]
    if not has_repeats:
        return tokens, list(by_name.items())
    kept = [header for header in headers if header[0] != b"cookie"]
    return tokens, [*kept, (b"cookie", by_name[b"cookie"])] if others else kept
