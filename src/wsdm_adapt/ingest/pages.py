"""Reading pages from JSON Lines with the keys url, title, text and links, and attributes."""

import json
from collections.abc import Iterator
from typing import Annotated, Any, NamedTuple

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator

from wsdm_adapt.ingest.files import InputFile, Tally, normalize_unicode, page_at
from wsdm_adapt.model import Model, Page
from wsdm_adapt.text.attribute_values import encoded_overrides
from wsdm_adapt.text.attributes import BUILT_IN
from wsdm_adapt.text.page import (
    IMPORTED,
    MAX_TITLE,
    PageText,
    clean,
    language_tag,
    page_links,
    plain_passages,
)

_TEXT_KEYS = frozenset({"text", "links", "language"})
# Exports have keys such as "kind" that mean something else, so the rest go under "attributes".
_ATTRIBUTE_KEYS = [name for name in BUILT_IN if name not in ("heading", "kind", "types")]

_Text = Annotated[str, BeforeValidator(lambda value: "" if value is None else value)]


class _JsonObject(BaseModel):
    """A JSON object whose keys may be in any case."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _keys_in_any_case(cls, value: Any) -> Any:
        if not isinstance(value, dict):
            raise ValueError('must be an object, such as {"url": "/news"}')
        return {key.strip().lower(): item for key, item in value.items()}


class _JsonLink(_JsonObject):
    url: _Text
    text: _Text = ""


def _as_link(value: object) -> object:
    return {"url": value} if isinstance(value, str) else value


class _JsonPage(_JsonObject):
    model_config = ConfigDict(extra="allow")

    url: str
    title: _Text = ""
    text: _Text = ""
    language: _Text = ""
    links: list[Annotated[_JsonLink, BeforeValidator(_as_link)]] | None = None
    attributes: Any = None


class ImportedPage(NamedTuple):
    """What one line says of its page."""

    page: Page
    # None if the line has only attributes, and so leaves the page's text as it is.
    text: PageText | None
    # As `encoded_overrides` gives them.
    overrides: dict[str, str | None]


def read_pages(
    file: InputFile, model: Model, unmatched: Tally, ignored: Tally
) -> Iterator[ImportedPage]:
    """Yield what each line says. `unmatched` gets the URLs of no page, and `ignored` bad values."""
    for number, line in enumerate(file.lines(), 1):
        # Files that were joined end to end have a byte order mark at each joint.
        line = line.strip().removeprefix("\ufeff")
        if line and not line.startswith(("#", "//")):
            entry = _parse(file, number, line)
            overrides = _overrides(file, number, entry, ignored)
            if page := page_at(model, entry.url.strip()):
                has_text = not _TEXT_KEYS.isdisjoint(entry.model_fields_set)
                text = _text_of(entry, page, model) if has_text else None
                yield ImportedPage(page, text, overrides)
            else:
                unmatched.add(entry.url, line=number)


def _parse(file: InputFile, number: int, line: str) -> _JsonPage:
    """Return the page on one line, or raise an error that says what is wrong with it."""
    if line.startswith("["):
        raise file.error(number, "this is a JSON array. Write one page a line: jq -c '.[]' does.")
    try:
        entry = _JsonPage.model_validate(json.loads(line, strict=False))
    except json.JSONDecodeError as error:
        cause = f"{error.msg} at column {error.colno}. Each line must be one whole JSON object."
        raise file.error(number, cause) from None
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "the line"
        raise file.error(
            number, f"{place}: {first['msg'].removeprefix('Value error, ')}."
        ) from None
    except (RecursionError, ValueError):
        raise file.error(number, "a value is too deeply nested or too long.") from None
    if entry.model_fields_set.isdisjoint([*_TEXT_KEYS, *_ATTRIBUTE_KEYS, "attributes"]):
        raise file.error(
            number,
            "the page has none of the keys title, text and links, and no attribute such as price."
            ' Give attributes of your own as "attributes": {"colour": "red"}.',
        )
    return entry


def _overrides(
    file: InputFile, number: int, entry: _JsonPage, ignored: Tally
) -> dict[str, str | None]:
    """Return a line's attributes. A bad one is an error, unless the line has a title or text."""
    keys = entry.model_fields_set
    given = [(name, getattr(entry, name)) for name in _ATTRIBUTE_KEYS if name in keys]
    if isinstance(entry.attributes, dict):
        given += [(name.strip().lower(), value) for name, value in entry.attributes.items()]
    elif entry.attributes is not None:
        given.append(("attributes", entry.attributes))
    overrides: dict[str, str | None] = {}
    for name, value in given:
        try:
            if name == "attributes":
                raise ValueError('attributes: must be an object, such as {"colour": "red"}')
            overrides |= encoded_overrides({name: value})
        except ValueError as error:
            # An export may use these keys for something else, as in "published": true.
            if keys.isdisjoint([*_TEXT_KEYS, "title"]):
                raise file.error(number, f"{error}.") from None
            ignored.add(f"line {number}, {error}")
    return overrides


def _text_of(entry: _JsonPage, page: Page, model: Model) -> PageText:
    anchors = [(normalize_unicode(model, link.url, page), link.text) for link in entry.links or []]
    return PageText(
        title=clean(entry.title, MAX_TITLE),
        language=language_tag(entry.language),
        passages=plain_passages(entry.text),
        links=page_links(anchors, page.url),
        version=IMPORTED,
    )
