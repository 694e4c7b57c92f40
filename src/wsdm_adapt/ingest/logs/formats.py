"""Parsers for the lines of access logs. Every pattern here takes time linear in the line."""

import json
import re
from collections.abc import Iterator
from typing import Any

from wsdm_adapt.ingest.logs.custom import CustomFormat
from wsdm_adapt.ingest.logs.fields import QUOTED, WORD_OR_LIST, Fields, Parser, Roles, lacking

# Common and Combined, with Apache's virtual host before or nginx's forwarded-for after.
_STANDARD = re.compile(
    rf"(?:(?P<host>\S++)(?<!,) )??(?P<client>{WORD_OR_LIST}) - (?P<user>[^\[]*+)"
    rf'\[(?P<time>[^\]]++)\] "(?P<request>{QUOTED})" (?P<status>\d{{3}}) \S++'
    rf'(?: "(?P<referer>{QUOTED})" "(?P<agent>{QUOTED})"(?: "(?P<extra>{QUOTED})")?| [^"]|\s*$)'
)
_STANDARD_NAMES = {"common", "combined", "vhost_combined", "main", "json"}
_JSON_DEPTH = 3


def log_parser(log_format: str | None, forwarded_for: str | None) -> Parser:
    """Without a format string, each line may be Common, Combined or JSON."""
    if log_format and log_format.lower() not in _STANDARD_NAMES:
        return CustomFormat(log_format, forwarded_for).parse
    roles = Roles(forwarded_for)

    def parse(line: str) -> Fields | None:
        if line.startswith("{"):
            return _parse_json(line, roles)
        found = _STANDARD.match(line)
        if found is None:
            return None
        fields = found.groupdict()
        if forwarded_for:
            fields["forwarded"] = fields["extra"]
        return fields

    return parse


def _parse_json(line: str, roles: Roles) -> Fields | None:
    try:
        entry = json.loads(line, strict=False)
    except (ValueError, RecursionError):
        return None
    values = roles.choose(_leaves(entry, _JSON_DEPTH))
    return None if lacking(values) else {role: str(value).strip() for role, value in values.items()}


def _leaves(entry: dict[str, Any], depth: int) -> Iterator[tuple[str, object]]:
    for name, value in entry.items():
        if isinstance(value, dict):
            if depth > 1:
                yield from _leaves(value, depth - 1)
        elif isinstance(value, list):  # Caddy's headers
            yield name, value[0] if value else ""
        else:
            yield name, "" if value is None else value
