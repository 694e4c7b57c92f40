"""Parses the lines of an access log by the server's own format string.

Every pattern here takes time linear in the line.
"""

import re
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from wsdm_adapt.errors import AdaptError
from wsdm_adapt.ingest.logs.fields import QUOTED, WORD_OR_LIST, Fields, Roles, missing_field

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
_FIELD_PATTERNS = {
    "time_local": r"\S++ [+-]\d{4}",
    "time_iso8601": r"[\dT:.+Z-]++",
    "msec": r"[\d.]++",
    "uri": r'[^\s?"]*+',
    "is_args": r"\??",
    "host": r'[^\s/:"]*+',
}
_STRFTIME_SHORTHANDS = {"%T": "%H:%M:%S", "%F": "%Y-%m-%d", "%D": "%m/%d/%y", "%R": "%H:%M"}
_STRFTIME_PATTERNS = {"%Y": r"\d{4}", "%z": r"[+-]\d{4}"} | dict.fromkeys(
    ["%a", "%A", "%b", "%B", "%p", "%Z"], "[A-Za-z]++"
)


class _FormatPart(NamedTuple):
    """One field, or one run of literal text, of a format string."""

    pattern: str
    name: str = ""  # as nginx calls the field
    strftime: str = ""  # for Apache's %{...}t, of which a format may have several


class CustomFormat:
    """Parses lines by an Apache `LogFormat` or nginx `log_format` string.

    The string is cut into pieces, and each piece becomes one group of a regular expression: `%h
    [%u]` has the four pieces address, " [", user and "]".
    """

    def __init__(self, text: str, forwarded_for: str | None) -> None:
        pieces = list(_pieces(text.replace('\\"', '"').replace("\\t", "\t").removesuffix("\\n")))
        self._match = re.compile("".join(f"({piece.pattern})" for piece in pieces)).match
        numbered = list(enumerate(pieces, 1))
        roles = Roles(forwarded_for)
        self._groups = roles.choose((piece.name, group) for group, piece in numbered)
        self._clock_groups = [group for group, piece in numbered if piece.strftime]
        self._clock_format = " ".join(piece.strftime for piece in pieces if piece.strftime)
        if missing := missing_field(
            [*self._groups, "time"] if self._clock_groups else self._groups
        ):
            raise AdaptError(f"The log format lacks {missing}.")
        if forwarded_for and "forwarded" not in self._groups:
            raise AdaptError(f"The log format has no field named {forwarded_for}.")

    def parse(self, line: str) -> Fields | None:
        found = self._match(line)
        if found is None:
            return None
        fields = {role: found[group] for role, group in self._groups.items()}
        if "time" not in fields and self._clock_groups:
            clock = " ".join(found[group] for group in self._clock_groups)
            try:
                fields["time"] = datetime.strptime(clock, self._clock_format).isoformat()
            except (ValueError, re.error):
                return None
        return fields


def _pieces(text: str) -> Iterator[_FormatPart]:
    is_nginx = _NGINX_VARIABLE.search(text) is not None
    end = 0
    for field in (_NGINX_VARIABLE if is_nginx else _APACHE_DIRECTIVE).finditer(text):
        yield _FormatPart(re.escape(text[end : field.start()]))
        end = field.end()
        next_character = text[end : end + 1]
        if is_nginx:
            yield _variable(field["name"], next_character)
        elif field["name"] == "t":
            yield from _apache_time(field["argument"] or "", next_character)
        elif field["name"] == "%":
            yield _FormatPart("%")
        elif field["name"] == "i" and field["argument"]:
            yield _variable(f"http_{field['argument']}", next_character)
        else:
            yield _variable(_APACHE_NAMES.get(field["name"], ""), next_character)
    yield _FormatPart(re.escape(text[end:]))


def _variable(name: str, next_character: str) -> _FormatPart:
    """Return the piece for a field.

    The format's next character usually shows where the field ends.
    """
    if next_character == '"':
        pattern = QUOTED
    # A host may have a port, unless another field follows at once.
    elif name in _FIELD_PATTERNS and (name != "host" or next_character in ("$", "%")):
        pattern = _FIELD_PATTERNS[name]
    elif next_character == " ":
        pattern = r"\S++ \S++(?: HTTP/\S++)?" if name == "request" else WORD_OR_LIST
    else:
        pattern = f"[^{re.escape(next_character)}]*+" if next_character else ".*"
    return _FormatPart(pattern, name)


def _apache_time(argument: str, next_character: str) -> list[_FormatPart]:
    """Return the pieces for Apache's `%t` or `%{argument}t`."""
    argument = re.sub(r"^(begin|end):?", "", argument)
    if not argument:
        return [_FormatPart(r"\["), _variable("time_local", "]"), _FormatPart(r"\]")]
    if argument in ("sec", "msec", "usec", "%s"):
        return [_variable("msec", next_character)]
    if argument in ("msec_frac", "usec_frac"):
        return [_FormatPart(r"\d++")]
    strftime = re.sub("%.", lambda code: _STRFTIME_SHORTHANDS.get(code[0], code[0]), argument)
    pattern = "".join(
        _STRFTIME_PATTERNS.get(part, r"[ \d]\d") if part.startswith("%") else re.escape(part)
        for part in re.split("(%.)", strftime)
    )
    return [_FormatPart(pattern, strftime=strftime.replace("%e", "%d"))]
