"""Reading pages from JSON Lines with the keys url, title, text and links."""

import json
from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator

from wsdm_adapt.ingest.files import InputFile, Tally, normalize_unicode, page_at
from wsdm_adapt.model import Model, Page
from wsdm_adapt.text.page import (
    IMPORTED,
    MAX_TITLE,
    PageText,
    clean,
    language_tag,
    page_links,
    plain_passages,
)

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
    url: str
    title: _Text = ""
    text: _Text = ""
    language: _Text = ""
    links: list[Annotated[_JsonLink, BeforeValidator(_as_link)]] | None = None


def read_pages(file: InputFile, model: Model, unmatched: Tally) -> Iterator[tuple[Page, PageText]]:
    """Yield each page of the file with its text. URLs of no page are added to `unmatched`."""
    for number, line in enumerate(file.lines(), 1):
        # Files that were joined end to end have a byte order mark at each joint.
        line = line.strip().removeprefix("\ufeff")
        if line and not line.startswith(("#", "//")):
            entry = _parse(file, number, line)
            if page := page_at(model, entry.url.strip()):
                yield page, _text_of(entry, page, model)
            else:
                unmatched.add(entry.url)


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
    # Without this, a file with other key names would blank every page that it lists.
    if entry.model_fields_set == {"url"}:
        raise file.error(number, "the page has none of the keys title, text and links.")
    return entry


def _text_of(entry: _JsonPage, page: Page, model: Model) -> PageText:
    anchors = [(normalize_unicode(model, link.url, page), link.text) for link in entry.links or []]
    return PageText(
        title=clean(entry.title, MAX_TITLE),
        language=language_tag(entry.language),
        passages=plain_passages(entry.text),
        links=page_links(anchors, page.url),
        version=IMPORTED,
    )
