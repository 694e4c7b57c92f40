"""Parsers for the lines of access logs. Every pattern here takes time linear in the line."""

import json
import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from wsdm_adapt.errors import AdaptError
from wsdm_adapt.ingest.logs.fields import Fields, Parser, role_finder

_QUOTED = r'[^"\\]*+(?:\\.[^"\\]*+)*+'
_WORD_OR_LIST = r"\S*+(?:(?<=,) \S++)*+"

# Common and Combined, with Apache's virtual host before or nginx's forwarded-for after.
_STANDARD = re.compile(
    rf"(?:(?P<host>\S++)(?<!,) )??(?P<client>{_WORD_OR_LIST}) - (?P<user>[^\[]*+)"
    rf'\[(?P<time>[^\]]++)\] "(?P<request>{_QUOTED})" (?P<status>\d{{3}}) \S++'
    rf'(?: "(?P<referer>{_QUOTED})" "(?P<agent>{_QUOTED})"(?: "(?P<extra>{_QUOTED})")?| [^"]|\s*$)'
)
_STANDARD_NAMES = {"common", "combined", "vhost_combined", "main", "json"}

_APACHE_DIRECTIVE = re.compile(
    r"%[!\d,<>]*(?:\{(?P<argument>[^}]*)\})?[<>]?(?P<name>\^\w\w|[a-zA-Z%])"
)
_NGINX_VARIABLE = re.compile(r"\$(?P<brace>\{)?(?P<name>\w+)(?(brace)\})")
# Apache's directives, as the nginx variables that mean the same.
_APACHE_NAMES = {
    "a": "client_ip",
    "h": "remote_host",
    "u": "remote_user",
    "r": "request",
    "s": "status",
    "m": "request_method",
    "U": "uri",
    "q": "query",
    "v": "server_name",
    "V": "host",
}
# Fields that hold spaces, or that may touch the next field.
_SHAPES = {
    "time_local": r"\S++ [+-]\d{4}",
    "time_iso8601": r"[\dT:.+Z-]++",
    "msec": r"[\d.]++",
    "uri": r'[^\s?"]*+',
    "is_args": r"\??",
    "host": r'[^\s/:"]*+',
}
_STRFTIME_SHORTHANDS = {"%T": "%H:%M:%S", "%F": "%Y-%m-%d", "%D": "%m/%d/%y", "%R": "%H:%M"}
_STRFTIME_SHAPES = {"%Y": r"\d{4}", "%z": r"[+-]\d{4}"} | dict.fromkeys(
    ["%a", "%A", "%b", "%B", "%p", "%Z"], "[A-Za-z]++"
)
_JSON_DEPTH = 3


def log_parser(log_format: str | None, forwarded_for: str | None) -> Parser:
    """Without a format string, each line may be Common, Combined or JSON."""
    if log_format and log_format.lower() not in _STANDARD_NAMES:
        return _CustomFormat(log_format, forwarded_for).parse
    role_of = role_finder(forwarded_for)

    def parse(line: str) -> Fields | None:
        if not line.startswith("{"):
            found = _STANDARD.match(line)
            fields = found.groupdict() if found else None
            if fields and forwarded_for:
                fields["forwarded"] = fields["extra"]
            return fields
        try:
            entry = json.loads(line, strict=False)
        except (ValueError, RecursionError):
            return None
        fields, ranks = {}, dict[str, int]()
        for name, value in _leaves(entry, _JSON_DEPTH):
            if (known := role_of(name)) and known[1] < ranks.get(known[0], 99):
                fields[known[0]], ranks[known[0]] = str(value).strip(), known[1]
        return None if _lacking(set(fields)) else fields

    return parse


def _leaves(entry: dict[str, Any], depth: int) -> Iterator[tuple[str, object]]:
    for name, value in entry.items():
        if isinstance(value, dict):
            if depth > 1:
                yield from _leaves(value, depth - 1)
        elif isinstance(value, list):  # Caddy's headers
            yield name, value[0] if value else ""
        else:
            yield name, "" if value is None else value


def _lacking(roles: set[str]) -> str | None:
    if "time" not in roles:
        return "the time (%t or $time_local)"
    if "client" not in roles and "forwarded" not in roles:
        return "the visitor's address (%h or $remote_addr)"
    if "request" not in roles and "target" not in roles:
        return "the request (%r or $request)"
    return None


class _CustomFormat:
    """An Apache `LogFormat` or nginx `log_format` string, as one regular expression."""

    def __init__(self, text: str, forwarded_for: str | None) -> None:
        text = text.replace('\\"', '"').replace("\\t", "\t").removesuffix("\\n")
        self._role_of = role_finder(forwarded_for or "X-Forwarded-For")
        self._groups: dict[str, tuple[int, int]] = {}  # by role, the rank and the group
        self._clock_groups: list[int] = []
        self._clock_formats: list[str] = []
        self._group_count = 0
        is_nginx = _NGINX_VARIABLE.search(text) is not None
        pattern, end = "", 0
        for field in (_NGINX_VARIABLE if is_nginx else _APACHE_DIRECTIVE).finditer(text):
            pattern += re.escape(text[end : field.start()])
            end = field.end()
            follower = text[end : end + 1]
            if is_nginx:
                pattern += self._variable(field["name"], follower)
            else:
                pattern += self._directive(field["name"], field["argument"], follower)
        self._match = re.compile(pattern + re.escape(text[end:])).match
        if lacking := _lacking({*self._groups, *(["time"] if self._clock_groups else [])}):
            raise AdaptError(f"The log format lacks {lacking}.")
        if forwarded_for and "forwarded" not in self._groups:
            raise AdaptError(f"The log format has no field named {forwarded_for}.")

    def parse(self, line: str) -> Fields | None:
        found = self._match(line)
        if found is None:
            return None
        fields = {role: found[group] for role, (_, group) in self._groups.items()}
        if "time" not in fields:
            clock = " ".join(found[group] for group in self._clock_groups)
            try:
                fields["time"] = datetime.strptime(clock, " ".join(self._clock_formats)).isoformat()
            except (ValueError, re.error):
                return None
        return fields

    def _directive(self, letter: str, argument: str | None, follower: str) -> str:
        if letter == "%":
            return "%"
        if letter == "i" and argument:
            return self._variable(f"http_{argument}", follower)
        if letter != "t":
            return self._variable(_APACHE_NAMES.get(letter, ""), follower)
        argument = re.sub(r"^(begin|end):?", "", argument or "")
        if not argument:
            return rf"\[{self._variable('time_local', ']')}\]"
        if argument in ("sec", "msec", "usec", "%s"):
            return self._variable("msec", follower)
        if argument in ("msec_frac", "usec_frac"):
            return r"\d++"
        return self._clock(re.sub("%.", lambda c: _STRFTIME_SHORTHANDS.get(c[0], c[0]), argument))

    def _clock(self, strftime: str) -> str:
        self._group_count += 1
        self._clock_groups.append(self._group_count)
        self._clock_formats.append(strftime.replace("%e", "%d"))
        shapes = (
            _STRFTIME_SHAPES.get(part, r"[ \d]\d") if part.startswith("%") else re.escape(part)
            for part in re.split("(%.)", strftime)
        )
        return f"({''.join(shapes)})"

    def _variable(self, name: str, follower: str) -> str:
        if follower == '"':
            shape = _QUOTED
        elif name in _SHAPES and (name != "host" or follower in ("$", "%")):
            shape = _SHAPES[name]
        elif follower == " ":
            shape = r"\S++ \S++(?: HTTP/\S++)?" if name == "request" else _WORD_OR_LIST
        else:
            shape = f"[^{re.escape(follower)}]*+" if follower else ".*"
        self._group_count += 1
        if (known := self._role_of(name)) is not None:
            role, rank = known
            found = rank, self._group_count
            self._groups[role] = min(self._groups.get(role, found), found)
        return f"({shape})"
