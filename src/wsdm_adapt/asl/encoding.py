"""Values as JSON text, for the store and for the variables that a monitor copies."""

import json
from functools import lru_cache
from typing import Any, NamedTuple

from wsdm_adapt.asl import values as v
from wsdm_adapt.model import LinkType


class Registration(NamedTuple):
    """A registered monitor without its target: its event, statement and copied variables."""

    event: str
    statement: str
    variables: str  # The encoded pairs of name and value.


_TUPLES: dict[str, Any] = {
    "n": v.Node,
    "p": v.PageRef,
    "c": v.ChunkRef,
    "a": v.AudienceRef,
    "w": v.Website,
    "s": v.Session,
    "l": v.PermanentLink,
    "sl": v.SessionLink,
    "cn": v.ConnectionRef,
    "m": Registration,
}
_TAGS = {kind: tag for tag, kind in _TUPLES.items()}
# Many facts name one node, and can share it.
_node = lru_cache(maxsize=50_000)(v.Node)
_dumps = json.JSONEncoder(separators=(",", ":")).encode


def encode(value: object) -> str:
    """Return a value, a registration or a plain tuple of them as JSON.

    Equal values give equal text.
    """
    return _dumps(_flatten(value))


def decode(text: str) -> Any:
    """Return the tuple or set that was encoded."""
    return _restore(json.loads(text))


def _flatten(value: object) -> object:
    if isinstance(value, tuple):
        return [_TAGS.get(type(value), ""), *map(_flatten, value)]
    if isinstance(value, v.Set):
        return ["set", *map(_flatten, value.members)]
    return ["t", value] if isinstance(value, LinkType) else value


def _restore(data: list[Any]) -> Any:
    if data[0] == "n":
        return _node(data[1])
    tag, *parts = [_restore(part) if type(part) is list else part for part in data]
    if tag in _TUPLES:
        return _TUPLES[tag](*parts)
    if tag == "t":
        return LinkType(*parts)
    return v.Set(tuple(parts)) if tag == "set" else tuple(parts)
