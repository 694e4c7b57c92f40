"""Reading header lists, and the changes that we make to them.

A list keeps its order and its duplicates, and the host's own list is never changed.
"""

from collections.abc import Mapping, Sequence
from functools import lru_cache

from werkzeug.http import parse_dict_header

Headers = list[tuple[str, str]]
# Values by lower-case name, repeated lines joined.
Fields = Mapping[str, str]

_JOINTS = {"cookie": "; "}


def join_fields(headers: Sequence[tuple[str, str]]) -> dict[str, str]:
    fields = {name.lower(): value for name, value in headers}
    if len(fields) < len(headers):
        lines: dict[str, list[str]] = {}
        for name, value in headers:
            lines.setdefault(name.lower(), []).append(value)
        fields = {name: _JOINTS.get(name, ", ").join(values) for name, values in lines.items()}
    return fields


@lru_cache(maxsize=256)
def directives(value: str) -> Mapping[str, str | None]:
    """The members of a list such as Cache-Control or Vary, in lower case."""
    return parse_dict_header(value.lower())


def for_changed_body(headers: Headers, length: int | None) -> Headers:
    """The headers of a body that has gained a block. Its ETag no longer names exact bytes."""
    changed = []
    for name, value in headers:
        match name.lower():
            case "content-length":
                if length is not None:
                    changed.append((name, str(length)))
            case "etag":
                changed.append((name, value if value.startswith("W/") else f"W/{value}"))
            case "accept-ranges":
                pass
            case _:
                changed.append((name, value))
    return changed


def without_validators(headers: Headers) -> Headers:
    return [header for header in headers if header[0].lower() not in ("etag", "last-modified")]
