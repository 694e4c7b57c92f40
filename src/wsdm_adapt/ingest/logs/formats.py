"""Parsers for the lines of access logs, which give each field under the role that it plays.

Every pattern here takes time linear in the line.
"""

import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from datetime import datetime
from functools import lru_cache
from typing import Any, NamedTuple, TypeVar

from wsdm_adapt.errors import AdaptError

# What a parser finds on a line, by role; None for a line that it cannot read.
Fields = dict[str, str]
Parser = Callable[[str], Fields | None]
Client = tuple[str, str]  # address and user agent
T = TypeVar("T")

# Patterns for a field between quotes, and for one without spaces but after commas.
QUOTED = r'[^"\\]*+(?:\\.[^"\\]*+)*+'
WORD_OR_LIST = r"\S*+(?:(?<=,) \S++)*+"
_PORT = re.compile(r"^\[(.*)\](?::\d+)?$|^([\d.]+):\d+$")

# nginx variables and the JSON keys of nginx, Caddy, Traefik, Cloudflare and Google Cloud,
# without case or punctuation. Where a line has several names for a role, the earliest counts.
_NAMES = {
    "client": "clientip clienthost remoteaddr remoteip remotehost clientaddr client remote ip",
    "user": "remoteuser clientusername userid user",
    "time": "timeiso8601 timelocal startutc edgestarttimestamp timestamp ts time msec datetime",
    "request": "request requestline",
    "method": "requestmethod clientrequestmethod method verb",
    "target": "requesturi clientrequesturi requestpath requesturl uri url path",
    "query": "args querystring query",
    "status": "status statuscode downstreamstatus edgeresponsestatus responsestatus"
    " httpstatus responsecode code response",
    "agent": "httpuseragent useragent requestuseragent clientrequestuseragent agent ua",
    "referer": "httpreferer httpreferrer referer referrer requestreferer clientrequestreferer",
    "host": "httphost requesthost clientrequesthost host vhost servername",
}
_ROLES = {
    name: (role, rank) for role, names in _NAMES.items() for rank, name in enumerate(names.split())
}


# Common and Combined, with Apache's virtual host before or nginx's forwarded-for after.
_STANDARD = re.compile(
    rf"(?:(?P<host>\S++)(?<!,) )??(?P<client>{WORD_OR_LIST}) - (?P<user>[^\[]*+)"
    rf'\[(?P<time>[^\]]++)\] "(?P<request>{QUOTED})" (?P<status>\d{{3}}) \S++'
    rf'(?: "(?P<referer>{QUOTED})" "(?P<agent>{QUOTED})"(?: "(?P<extra>{QUOTED})")?| [^"]|\s*$)'
)
_STANDARD_NAMES = {"common", "combined", "vhost_combined", "main", "json"}
_JSON_DEPTH = 3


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


def _normalized(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", name.lower())


class Roles:
    """Maps the names that servers give their fields to roles.

    `forwarded_for` names a proxy's header.
    """

    def __init__(self, forwarded_for: str | None) -> None:
        roles = dict(_ROLES)
        if forwarded_for:
            header = _normalized(forwarded_for.rpartition(".")[2]).removeprefix("http")
            roles |= {prefix + header: ("forwarded", 0) for prefix in ("", "http", "request")}
        self._role_and_rank = lru_cache(maxsize=4096)(lambda name: roles.get(_normalized(name)))

    def choose(self, named: Iterable[tuple[str, T]]) -> dict[str, T]:
        """Return, by role, the value whose name ranks first."""
        chosen: dict[str, T] = {}
        ranks: dict[str, int] = {}
        for name, value in named:
            if known := self._role_and_rank(name):
                role, rank = known
                if role not in ranks or rank < ranks[role]:
                    chosen[role], ranks[role] = value, rank
        return chosen


def missing_field(roles: Collection[str]) -> str | None:
    """Describe the first thing that a page view needs and that these roles do not give."""
    if "time" not in roles:
        return "the time (%t or $time_local)"
    if "client" not in roles and "forwarded" not in roles:
        return "the visitor's address (%h or $remote_addr)"
    if "request" not in roles and "target" not in roles:
        return "the request (%r or $request)"
    return None


def method_and_target(fields: Fields) -> tuple[str, str]:
    """Return the request's method, and its path with the query."""
    request = fields.get("request") or ""
    if request and not request.startswith("/"):
        method, _, rest = request.partition(" ")
        return method, rest.rpartition(" HTTP/")[0] or rest
    target = fields.get("target") or request
    query = fields.get("query", "").removeprefix("?")
    if query not in ("", "-") and "?" not in target:
        target += "?" + query
    return fields.get("method", "GET").upper(), target


def client_of(fields: Fields) -> Client:
    """Return the visitor's address, without a port, and their user agent."""
    forwarded = fields.get("forwarded")
    addresses = forwarded if forwarded and forwarded != "-" else fields.get("client", "")
    # Each proxy appends the address that it saw, so the visitor's comes first.
    address = addresses.partition(",")[0].strip()
    if ":" in address and (with_port := _PORT.match(address)):
        address = with_port[1] or with_port[2]
    return address, fields.get("agent") or ""


def log_parser(log_format: str | None, forwarded_for: str | None) -> Parser:
    """Return a parser for one line.

    Without a format string, each line may be Common, Combined or JSON.
    """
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
    return (
        None
        if missing_field(values)
        else {role: str(value).strip() for role, value in values.items()}
    )


def _leaves(entry: dict[str, Any], depth: int) -> Iterator[tuple[str, object]]:
    """Yield the names and plain values of a JSON object, and of those nested in it."""
    for name, value in entry.items():
        if isinstance(value, dict):
            if depth > 1:
                yield from _leaves(value, depth - 1)
        elif isinstance(value, list):  # Caddy's headers
            yield name, value[0] if value else ""
        else:
            yield name, "" if value is None else value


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
        roles = Roles(forwarded_for or "X-Forwarded-For")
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
        if "time" not in fields:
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
