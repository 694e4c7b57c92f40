"""Whether a shared cache may keep a response, and how to make sure that none does."""

import re
from collections.abc import Mapping
from functools import lru_cache

from werkzeug.http import parse_date, parse_list_header

from wsdm_adapt.http.headers import Fields, Headers, directives

# A cache that reads one of these obeys it instead of Cache-Control.
_EDGE_HEADERS = ("-cache-control", "surrogate-control", "edge-control", "x-accel-expires")
_EDGE_LIFETIME = re.compile(r"age\s*=\s*\"?0*[1-9]|\bpublic\b|^\s*@?0*[1-9]", re.IGNORECASE)
_REPLACED = {"cache-control", "vary", "expires", "etag", "last-modified"}
_PERMISSIONS = {"public", "s-maxage", "immutable", "stale-while-revalidate", "stale-if-error"}


def _is_unqualified(control: Mapping[str, str | None], name: str) -> bool:
    """`private="Set-Cookie"` speaks of one header, and leaves the body open to all."""
    return name in control and control[name] is None


def _is_positive(seconds: str | None) -> bool:
    return seconds is not None and seconds.strip("0 ") != "" and not seconds.startswith("-")


def is_private(fields: Fields) -> bool:
    control = directives(fields.get("cache-control", ""))
    return "no-store" in control or _is_unqualified(control, "private")


def is_meant_for_sharing(fields: Fields, now: float) -> bool:
    """Whether the host invites shared caches to keep this. Mere silence is no invitation."""
    for name in fields:
        if name.endswith(_EDGE_HEADERS) and _EDGE_LIFETIME.search(fields[name]):
            return True
    if "cache-control" in fields:
        control = directives(fields["cache-control"])
        if is_private(fields):
            return False
        if "public" in control or _is_positive(control.get("s-maxage")):
            return True
        if _is_unqualified(control, "no-cache"):
            return False
        if "max-age" in control:
            return _is_positive(control["max-age"])
    expires = parse_date(fields["expires"]) if "expires" in fields else None
    return expires is not None and expires.timestamp() > now


def made_private(headers: Headers, fields: Fields) -> Headers:
    """The headers for one visitor's eyes.

    Validators go, or the host would answer 304 and the browser would show outdated links. We
    never add no-store, which would cost the site its instant Back button.
    """
    kept = [
        (name, value)
        for name, value in headers
        if (key := name.lower()) not in _REPLACED
        and not (key.endswith(_EDGE_HEADERS) and _EDGE_LIFETIME.search(value))
    ]
    kept.append(("Cache-Control", _tightened(fields.get("cache-control", ""))))
    kept.append(("Vary", _varied(fields.get("vary", ""))))
    return kept


@lru_cache(maxsize=256)
def _tightened(cache_control: str) -> str:
    kept = ["private", "no-cache"]
    for name, value in directives(cache_control).items():
        permits = name in _PERMISSIONS or (name == "max-age" and _is_positive(value))
        if not permits and name not in kept:
            kept.append(name if value is None else f"{name}={value}")
    return ", ".join(kept)


@lru_cache(maxsize=256)
def _varied(vary: str) -> str:
    if not {"cookie", "*"}.isdisjoint(directives(vary)):
        return vary
    return ", ".join([*filter(None, parse_list_header(vary)), "Cookie"])
