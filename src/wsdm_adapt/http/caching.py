"""Whether a shared cache may keep a response, and how to make sure that none does."""

import re
from collections.abc import Mapping
from enum import StrEnum
from math import inf

from werkzeug.http import parse_date, parse_list_header

from wsdm_adapt.http.headers import Fields, Headers, directives

# A cache that reads one of these obeys it instead of Cache-Control.
EDGE_HEADERS = ("-cache-control", "surrogate-control", "edge-control", "x-accel-expires")
VALIDATORS = {"etag", "last-modified"}
_EDGE_LIFETIME = re.compile(r"age\s*=\s*\"?0*[1-9]|\bpublic\b|(?:^|,)\s*@?0*[1-9]", re.IGNORECASE)
# An edge header may also ask for ESI, which the page cannot do without.
_EDGE_PROCESSING = re.compile(r'\b(?:content|dca|esi)\s*=\s*(?:"[^"]*"|[^,]*)[^,]*', re.IGNORECASE)
_PERMISSIONS = {"public", "s-maxage", "immutable", "stale-while-revalidate", "stale-if-error"}


class Sharing(StrEnum):
    """What the host's headers say to shared caches. The values are spelled in our ETags."""

    INVITED = "i"
    # By a header for CDNs alone, which a 304 often leaves out.
    INVITED_AT_EDGE = "e"
    FORBIDDEN = "f"
    # A cache may still keep the response, by its own defaults.
    UNSTATED = "u"


def _is_unqualified(control: Mapping[str, str | None], name: str) -> bool:
    """Return whether a directive has no value. `private="Set-Cookie"` leaves the body open."""
    return name in control and control[name] is None


def _is_positive(seconds: str | None) -> bool:
    return seconds is not None and seconds.strip("0 ") != "" and not seconds.startswith("-")


def is_private(fields: Fields) -> bool:
    """Return whether Cache-Control forbids a shared cache to store the response."""
    control = directives(fields.get("cache-control", ""))
    return "no-store" in control or _is_unqualified(control, "private")


def has_edge_lifetime(fields: Fields) -> bool:
    """Return whether a header that is meant for a CDN gives the response a TTL."""
    return any(_EDGE_LIFETIME.search(fields[name]) for name in _edge_headers(fields))


def shared_until(fields: Fields) -> float:
    """Return until when the host invites shared caches to keep this. Silence is no invitation."""
    if has_edge_lifetime(fields):
        return inf
    control = directives(fields.get("cache-control", ""))
    if is_private(fields):
        return -inf
    if "public" in control or _is_positive(control.get("s-maxage")):
        return inf
    if _is_unqualified(control, "no-cache"):
        return -inf
    if "max-age" in control:
        return inf if _is_positive(control["max-age"]) else -inf
    expires = parse_date(fields.get("expires"))
    return expires.timestamp() if expires else -inf


def unfit_for_private(fields: Fields) -> set[str]:
    """Return the names of the headers that a private response must lose."""
    return {"cache-control", "vary", "expires", *VALIDATORS, *_edge_headers(fields)}


def private_lines(fields: Fields, *more: str) -> Headers:
    """Return the headers that it gets instead, with `more` directives in Cache-Control.

    A page that is shown never gains no-store, which would cost the site its instant Back button.
    """
    lines = [
        ("Cache-Control", _tightened(fields.get("cache-control", ""), *more)),
        ("Vary", _varied(fields.get("vary", ""))),
    ]
    # An edge header that is gone leaves the say to Cache-Control. One that has to stay must
    # forbid storing, since some caches then ignore Cache-Control.
    for name in _edge_headers(fields):
        value = fields[name]
        if (processing := _EDGE_PROCESSING.findall(value)) or "no-store" in directives(value):
            lines.append((name, ", ".join(["no-store", *processing])))
        elif name == "x-accel-expires" and value.strip() == "0":
            lines.append((name, value))
    return lines


def _edge_headers(fields: Fields) -> list[str]:
    return [name for name in fields if name.endswith(EDGE_HEADERS)]


def _tightened(cache_control: str, *more: str) -> str:
    kept = ["private", "no-cache", *more]
    for name, value in directives(cache_control).items():
        permits = name in _PERMISSIONS or (name == "max-age" and _is_positive(value))
        if not permits and name not in kept:
            kept.append(name if value is None else f"{name}={value}")
    return ", ".join(kept)


def _varied(vary: str) -> str:
    if not {"cookie", "*"}.isdisjoint(directives(vary)):
        return vary
    return ", ".join([*filter(None, parse_list_header(vary)), "Cookie"])
