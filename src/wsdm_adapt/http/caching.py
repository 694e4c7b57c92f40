"""Whether a shared cache may keep a response, and how to make sure that none does."""

import re
from collections.abc import Mapping
from math import inf

from werkzeug.http import parse_date, parse_list_header

from wsdm_adapt.http.headers import Fields, Headers, directives

# A cache that reads one of these obeys it instead of Cache-Control.
EDGE_HEADERS = ("-cache-control", "surrogate-control", "edge-control", "x-accel-expires")
_EDGE_LIFETIME = re.compile(r"age\s*=\s*\"?0*[1-9]|\bpublic\b|(?:^|,)\s*@?0*[1-9]", re.IGNORECASE)
VALIDATORS = {"etag", "last-modified"}
_PERMISSIONS = {"public", "s-maxage", "immutable", "stale-while-revalidate", "stale-if-error"}


def _is_unqualified(control: Mapping[str, str | None], name: str) -> bool:
    """`private="Set-Cookie"` speaks of one header, and leaves the body open to all."""
    return name in control and control[name] is None


def _is_positive(seconds: str | None) -> bool:
    return seconds is not None and seconds.strip("0 ") != "" and not seconds.startswith("-")


def is_private(fields: Fields) -> bool:
    control = directives(fields.get("cache-control", ""))
    return "no-store" in control or _is_unqualified(control, "private")


def shared_until(fields: Fields) -> float:
    """Until when the host invites shared caches to keep this. Mere silence is no invitation."""
    if _edge_lifetimes(fields):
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
    """The headers that a response for one visitor's eyes must lose.

    Validators go, or the host would answer 304 and the browser would show outdated links.
    """
    return {"cache-control", "vary", "expires", *VALIDATORS, *_edge_lifetimes(fields)}


def private_lines(fields: Fields) -> Headers:
    """What it gets instead. Never no-store, which would cost the site its instant Back button."""
    return [
        ("Cache-Control", _tightened(fields.get("cache-control", ""))),
        ("Vary", _varied(fields.get("vary", ""))),
    ]


def _edge_lifetimes(fields: Fields) -> list[str]:
    """The names of the headers that let a CDN keep the response."""
    named = (name for name in fields if name.endswith(EDGE_HEADERS))
    return [name for name in named if _EDGE_LIFETIME.search(fields[name])]


def _tightened(cache_control: str) -> str:
    kept = ["private", "no-cache"]
    for name, value in directives(cache_control).items():
        permits = name in _PERMISSIONS or (name == "max-age" and _is_positive(value))
        if not permits and name not in kept:
            kept.append(name if value is None else f"{name}={value}")
    return ", ".join(kept)


def _varied(vary: str) -> str:
    if not {"cookie", "*"}.isdisjoint(directives(vary)):
        return vary
    return ", ".join([*filter(None, parse_list_header(vary)), "Cookie"])
