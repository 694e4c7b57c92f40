"""The kinds of value that keys of the configuration take, each with its check."""

import re
from typing import Annotated, Literal

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
)

from wsdm_adapt.config.goal_patterns import check_goal_pattern
from wsdm_adapt.places import (
    MARKER,
    as_selector,
    is_selector,
)


def _as_list(value: object) -> object:
    return [value] if isinstance(value, str) else value


def _path_pattern(pattern: str) -> str:
    if not pattern.startswith(("/", "*")):
        raise ValueError(f'{pattern!r} must be a path that starts with "/", such as "/news/*"')
    return pattern


def _regular_expression(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"{pattern!r} is not a regular expression: {error}") from None
    return pattern


def _place(place: str) -> str:
    if place != MARKER and not is_selector(as_selector(place)):
        raise ValueError(
            'must be an element\'s id, such as "sidebar", a CSS selector, such as "div.post",'
            f' or "{MARKER}"'
        )
    return place


def _url_template(template: str) -> str:
    if not template.startswith("/") or "{label}" not in template:
        raise ValueError('must be a path that holds {label}, such as "/?label={label}"')
    return template


def _web_address(url: str) -> str:
    if not re.fullmatch(r"https?://[^\s/?#\\@]+(/[^\s#]*)?", url):
        raise ValueError('must be an address such as "https://example.org/", with no login or "#"')
    return url


def _own_path(path: str) -> str:
    if not re.match(r"/(?![/\\])", path):
        raise ValueError('must be a path on this site, such as "/static/controls.css"')
    return path


def _token(token: str) -> str:
    if not re.fullmatch(r"[\w.~+/-]{16,}=*", token, re.ASCII):
        raise ValueError("must be 16 or more letters and digits, as from `openssl rand -hex 16`")
    return token


def _constant(value: object) -> object:
    if not isinstance(value, bool | int | float | str):
        raise ValueError("must be a number, a string, true or false")
    return value


def _function_name(name: str) -> str:
    if not all(map(str.isidentifier, name.replace(":", ".", 1).split("."))):
        raise ValueError('must name a function, such as "mysite.privacy:has_consent"')
    return name


Text = Annotated[str, Field(min_length=1)]
Texts = Annotated[list[Text], BeforeValidator(_as_list)]
Pattern = Annotated[str, AfterValidator(_path_pattern)]
Patterns = Annotated[list[Pattern], BeforeValidator(_as_list)]
GoalPatterns = Annotated[
    list[Annotated[str, AfterValidator(check_goal_pattern)]], BeforeValidator(_as_list)
]
WebAddress = Annotated[str, AfterValidator(_web_address)]
Control = Literal["suggest", "needed", "rate", "compare", "words"]
Function = Annotated[str, AfterValidator(_function_name)]
Constants = dict[str, Annotated[bool | float | str, BeforeValidator(_constant)]]
Secrets = Annotated[list[Annotated[str, Field(min_length=16)]], BeforeValidator(_as_list)]
UrlTemplate = Annotated[str, AfterValidator(_url_template)]
PlaceName = Annotated[str, AfterValidator(_place)]
RegularExpression = Annotated[str, AfterValidator(_regular_expression)]
OwnPath = Annotated[str, AfterValidator(_own_path)]
Token = Annotated[str, AfterValidator(_token)]
Controls = Annotated[list[Control], BeforeValidator(_as_list)]
KeptPages = Annotated[list[Literal["sold-out", "expired"]], BeforeValidator(_as_list)]
