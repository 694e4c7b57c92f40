"""What a page is, beside its words: its picture, dates, price and the like.

A new attribute is one field of `PageAttributes`, and the code that finds it in a page. The store,
the table, overrides and ASL go by the fields.
"""

import json
from collections.abc import Iterable, Mapping
from datetime import datetime
from enum import Enum, auto
from typing import Annotated, Any, NamedTuple, get_type_hints

AttributeValue = str | float | bool | datetime | tuple[str, ...] | None


class AttributeType(Enum):
    """What an attribute holds, which decides how a value is read and checked."""

    TEXT = auto()
    # A short text that many pages may share, so that a rule can ask for it.
    LABEL = auto()
    LABELS = auto()
    URL = auto()
    DATE = auto()
    # A date that, given without a time, lasts to the end of its day.
    DEADLINE = auto()
    PRICE = auto()
    NUMBER = auto()
    CURRENCY = auto()
    FLAG = auto()


class PageAttributes(NamedTuple):
    """One page's attributes. What is unknown is empty, or None. Every date has a time zone."""

    # Only a title that the owner gave. The page's own is in `PageText`.
    title: Annotated[str, AttributeType.TEXT] = ""
    # The page's own h1.
    heading: Annotated[str, AttributeType.TEXT] = ""
    description: Annotated[str, AttributeType.TEXT] = ""
    image: Annotated[str, AttributeType.URL] = ""
    canonical: Annotated[str, AttributeType.URL] = ""
    published: Annotated[datetime | None, AttributeType.DATE] = None
    modified: Annotated[datetime | None, AttributeType.DATE] = None
    expires: Annotated[datetime | None, AttributeType.DEADLINE] = None
    section: Annotated[str, AttributeType.LABEL] = ""
    tags: Annotated[tuple[str, ...], AttributeType.LABELS] = ()
    price: Annotated[float | None, AttributeType.PRICE] = None
    # An ISO 4217 code, such as "EUR", or a sign that several currencies share, such as "$".
    currency: Annotated[str, AttributeType.CURRENCY] = ""
    available: Annotated[bool | None, AttributeType.FLAG] = None
    noindex: Annotated[bool, AttributeType.FLAG] = False
    # Empty for an ordinary page. Else "list", "error", "redirect", "sign-in", "search" and so on.
    kind: Annotated[str, AttributeType.LABEL] = ""
    # The schema.org types that the page declares for itself, such as "Product".
    types: Annotated[tuple[str, ...], AttributeType.LABELS] = ()
    # The attributes that the owner named, as (name, value) in the order of their names.
    custom: tuple[tuple[str, AttributeValue], ...] = ()

    def get(self, name: str) -> AttributeValue:
        """Return a built-in attribute or one of the owner's, or None if there is no such name."""
        return getattr(self, name) if name in BUILT_IN else dict(self.custom).get(name)

    def known(self) -> dict[str, AttributeValue]:
        """Return the attributes that have a value, the owner's included, by name."""
        fields: Iterable[tuple[str, Any, Any]] = zip(BUILT_IN, self, NO_ATTRIBUTES, strict=False)
        return {name: value for name, value, empty in fields if value != empty} | dict(self.custom)

    def updated(self, values: Mapping[str, AttributeValue]) -> "PageAttributes":
        """Return a copy with these values, which must have been checked. None empties one."""
        fields: dict[str, Any] = {}
        custom = dict(self.custom)
        for name, value in values.items():
            if name in BUILT_IN:
                fields[name] = getattr(NO_ATTRIBUTES, name) if value is None else value
            else:
                custom[name] = value
        kept = tuple(sorted(item for item in custom.items() if item[1] is not None))
        return self._replace(**fields, custom=kept)


NO_ATTRIBUTES = PageAttributes()
BUILT_IN: dict[str, AttributeType] = {
    name: hint.__metadata__[0]
    for name, hint in get_type_hints(PageAttributes, include_extras=True).items()
    if name != "custom"
}


def encode_values(values: Mapping[str, AttributeValue]) -> str:
    """Return attributes as JSON, in which a date is an object."""
    return _ENCODER.encode(values)


def encode_value(value: AttributeValue) -> str:
    """Return one attribute as JSON."""
    return _ENCODER.encode(value)


def decode_value(text: str) -> AttributeValue:
    """Return the attribute that `encode_value` wrote."""
    return _decode(json.loads(text))


def decode_values(text: str) -> dict[str, AttributeValue]:
    """Return the attributes that `encode_values` wrote."""
    return {name: _decode(value) for name, value in json.loads(text).items()}


def _decode(value: Any) -> AttributeValue:
    if isinstance(value, dict):
        return datetime.fromisoformat(value["date"])
    return tuple(value) if isinstance(value, list) else value


_ENCODER = json.JSONEncoder(
    ensure_ascii=False, separators=(",", ":"), default=lambda date: {"date": date.isoformat()}
)
