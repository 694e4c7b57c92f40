"""A link of a block, as templates and programs get it."""

from collections.abc import Collection
from typing import Any, NamedTuple, Self

from wsdm_adapt.engine.block.localising import format_date, format_price
from wsdm_adapt.text.attributes import BUILT_IN, NO_ATTRIBUTES, AttributeValue, PageAttributes


class _Fields(NamedTuple):
    url: str
    title: str
    score: float
    reason: str
    emphasis: bool = False


class Link(_Fields):
    """A tuple of five fields, which also has its page's attributes, such as `link.image`."""

    # These are set only when a link is handed out, so that a plain block does not pay for them.
    _attributes = NO_ATTRIBUTES
    _language = ""
    _own_names: Collection[str] = ()

    def __getattr__(self, name: str) -> Any:
        if name in BUILT_IN or name in self._own_names:
            return self._attributes.get(name)
        raise AttributeError(f"a link has no attribute {name!r}")

    def get(self, name: str, default: AttributeValue = None) -> AttributeValue:
        """Return an attribute of the page by any name, or `default` if it has no such value."""
        value = self.title if name == "title" else self._attributes.get(name)
        return default if value is None else value

    @property
    def price_text(self) -> str:
        """The price as it is written in the language of the page being read, or ""."""
        return format_price(self._attributes.price, self._attributes.currency, self._language)

    @property
    def date_text(self) -> str:
        """The day of publication as it is written in that language, or ""."""
        published = self._attributes.published
        return format_date(published.date(), self._language) if published else ""

    def _described(
        self, attributes: PageAttributes, language: str, own_names: Collection[str]
    ) -> Self:
        """Return a copy with these attributes. `own_names` read as None where they are missing."""
        link = type(self)(*self)
        link._attributes, link._language, link._own_names = attributes, language, own_names
        return link
