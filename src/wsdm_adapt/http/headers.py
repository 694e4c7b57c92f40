"""Reading and filtering header lists.

A list keeps its order and its duplicates, and the host's own list is never changed.
"""

from collections.abc import Container, Mapping, Sequence
from functools import lru_cache

from werkzeug.http import parse_dict_header

Headers = list[tuple[str, str]]
# Values by lower-case name, repeated lines joined.
Fields = Mapping[str, str]

_JOINTS = {"cookie": "; "}


def join_fields(headers: Sequence[tuple[str, str]]) -> dict[str, str]:
    """Return the headers by lower-case name, with repeated ones joined."""
    fields = {name.lower(): value for name, value in headers}
    if len(fields) < len(headers):
        lines: dict[str, list[str]] = {}
        for name, value in headers:
            lines.setdefault(name.lower(), []).append(value)
        fields = {name: _JOINTS.get(name, ", ").join(values) for name, values in lines.items()}
    return fields


@lru_cache(maxsize=256)
def directives(value: str) -> Mapping[str, str | None]:
    """Return the members of a list such as Cache-Control or Vary, in lower case."""
    return parse_dict_header(value.lower())


def without(headers: Headers, names: Container[str]) -> Headers:
    """Return the headers that have none of these lower-case names."""
    return [line for line in headers if line[0].lower() not in names]
