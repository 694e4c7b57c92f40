"""The keys of [attributes], each of which names an attribute and says where a page has it."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict

from wsdm_adapt.places import ATTRIBUTE_NAME, ATTRIBUTE_NAME_RULE


def check_selector(selector: str) -> str:
    from lxml.cssselect import CSSSelector, SelectorError

    try:
        CSSSelector(selector, translator="html")
    except SelectorError as error:
        raise ValueError(f"{selector!r} is not a CSS selector: {error}") from None
    return selector


def _name(name: str) -> str:
    if not re.fullmatch(ATTRIBUTE_NAME, name):
        raise ValueError(ATTRIBUTE_NAME_RULE)
    return name


class AttributeSource(BaseModel):
    """One key of [attributes]."""

    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, defer_build=True)

    selector: Annotated[str, AfterValidator(check_selector)]
    # The HTML attribute that holds the value.
    attribute: str = ""
    # Only for a name of the owner's, since a built-in attribute has its own.
    type: Literal["text", "list", "number", "date", "flag", "url"] = "text"
    # What the attribute is wherever the selector fits, whatever the element says.
    value: bool | float | str | None = None


def _as_table(value: object) -> object:
    if not isinstance(value, str | dict):
        raise ValueError('must be a CSS selector in quotes, such as ".price", or a table')
    return {"selector": value} if isinstance(value, str) else value


AttributeSources = dict[
    Annotated[str, AfterValidator(_name)], Annotated[AttributeSource, BeforeValidator(_as_table)]
]
