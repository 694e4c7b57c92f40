"""ASGI's headers, which are pairs of bytes."""

from collections.abc import Iterable, Iterator

from wsdm_adapt.http.cookies import take_our_cookie
from wsdm_adapt.http.headers import Fields, Headers, join_fields
from wsdm_adapt.http.validators import CONDITIONS

RawHeaders = list[tuple[bytes, bytes]]


def decode_headers(headers: Iterable[tuple[bytes, bytes]]) -> Headers:
    """Return ASGI's headers as text."""
    return [(name.decode("latin-1"), value.decode("latin-1")) for name, value in headers]


def encode_headers(headers: Headers) -> RawHeaders:
    """Return the headers as bytes, with names in the lower case that ASGI requires."""
    return [(name.encode("latin-1").lower(), value.encode("latin-1")) for name, value in headers]


def one_line_each(headers: RawHeaders) -> dict[bytes, bytes]:
    """Return one value for each lower-case name. HTTP/2 sends each cookie on a line of its own."""
    return dict(encode_headers(list(join_fields(decode_headers(headers)).items())))


def take_tokens(
    headers: RawHeaders, by_name: dict[bytes, bytes], is_plain: bool
) -> tuple[list[str], RawHeaders]:
    """Our cookie's values, and the headers without it. It leaves `by_name` too.

    If `is_plain`, `by_name` holds the very lines of `headers`.
    """
    tokens, others = take_our_cookie(by_name[b"cookie"].decode("latin-1"))
    if others:
        by_name[b"cookie"] = others.encode("latin-1")
    else:
        del by_name[b"cookie"]
    return tokens, list(by_name.items() if is_plain else _without_our_cookie(headers))


def with_conditions(headers: RawHeaders, conditions: Fields | None) -> RawHeaders:
    """Return the headers with these conditions in place of the request's own, if any are given."""
    if conditions is None:
        return headers
    kept = [line for line in headers if line[0].lower().decode("latin-1") not in CONDITIONS]
    return kept + encode_headers(list(conditions.items()))


def _without_our_cookie(headers: RawHeaders) -> Iterator[tuple[bytes, bytes]]:
    for name, value in headers:
        if name.lower() != b"cookie":
            yield name, value
        elif others := take_our_cookie(value.decode("latin-1"))[1]:
            yield name, others.encode("latin-1")
