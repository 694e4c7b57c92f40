"""Recognises the lines of an access log, whichever server wrote them and whatever wraps them.

Every pattern here takes time linear in the line.
"""

import csv
import json
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any
from urllib.parse import unquote_plus

from wsdm_adapt.ingest.files import MAX_LINE, InputFile
from wsdm_adapt.ingest.logs.fields import QUOTED, WORD_OR_LIST, Fields, Roles, missing_field
from wsdm_adapt.ingest.logs.formats import CustomFormat

LONGEST_LINE = 65_536

_KNOWN_FORMATS = {"common", "combined", "vhost_combined", "main", "json"}
_JSON_DEPTH = 3
_MAX_WRAPPERS = 4
_DELIMITERS = ",\t;|"
_LINES_SEARCHED = 50

_ISO_TIME = r"\d{4}-\d\d-\d\dT[\d:.,]++(?:Z|[+-][\d:]++)?"
_REQUEST = rf'"(?P<request>{QUOTED})"'
_REFERER_AND_AGENT = rf'"(?P<referer>{QUOTED})" "(?P<agent>{QUOTED})"'
_LINE_PATTERNS = [
    # Common and Combined, with Apache's virtual host before, and nginx's or Traefik's fields after.
    rf'(?!\d{{4}}-\d\d-\d\dT)(?:(?P<host>\S++)(?<!,) )??(?P<client>{WORD_OR_LIST}) (?:-|"-") '
    rf'(?:"-" )?(?P<user>[^\[]*+)\[(?P<time>[^\]]++)\] {_REQUEST} (?P<status>\d{{3}}) \S++'
    # Traefik logs no request header unless it is told to, so its "-" is no sign of a bot.
    rf'(?: "-" "-" \d++ \S++ \S++ \d++ms| {_REFERER_AND_AGENT}(?: "(?P<extra>{QUOTED})")?'
    r'| [^"]|\s*$)',
    # AWS's Application Load Balancer, and without the first field its Classic one.
    rf"(?:[a-z2]++ )?(?P<time>{_ISO_TIME}) \S++ (?P<client>\S+):\d++ (?:\S++ ){{4}}"
    rf'(?P<status>\d{{3}}) (?:\S++ ){{3}}{_REQUEST}(?: "(?P<agent>{QUOTED})")?',
    # Amazon S3.
    rf"\S++ \S++ \[(?P<time>[^\]]++)\] (?P<client>\S++) (?:\S++ ){{4}}{_REQUEST}"
    rf" (?P<status>\d{{3}}) (?:\S++ ){{5}}{_REFERER_AND_AGENT}",
    # Heroku's router.
    rf'at=\w++ method=(?P<method>\w++) path="(?P<target>{QUOTED})" host=(?P<host>\S++) '
    rf'(?:request_id=\S*+ )?fwd="(?P<client>{QUOTED})" '
    r"(?:(?!status=)\S++ )*+status=(?P<status>\d++)",
    # uvicorn, which leaves the time to whatever keeps its output.
    rf"INFO: ++(?P<client>\S*):\d++ - {_REQUEST} (?P<status>\d{{3}})",
]
_LINE_MATCHERS = [re.compile(pattern).match for pattern in _LINE_PATTERNS]
_KEY_AND_VALUE = re.compile(rf'(?<!\S)([\w.-]++)=(?:"({QUOTED})"|(\S*+))')

_SYSLOG_TIME = (
    rf"(?P<time>{_ISO_TIME}|\d{{10}}\.\d++)|[^\W\d]{{3,5}}\.? [ \d]?\d \d\d:[\d:.]++"
    r"|\w{3} \d{4}-\d\d-\d\d [\d:]++ \S++|\[[ \d.<>]++\]"
)
_PREFIX = re.compile(
    # syslog, which Fastly uses too; journalctl's short forms; `heroku logs`
    rf"(?:<\d++>)?(?:{_SYSLOG_TIME}) (?:[\w.-]++ )?(?!INFO:)"
    r"(?P<program>[\w./@()-]++(?:\[[\w.-]++\])?): "
    # syslog as RFC 5424 has it, which Heroku's drains send without the last field
    rf"|(?:\d++ )?<\d++>1 (?P<time_5424>{_ISO_TIME}) \S++ (?P<sender>\S++ \S++) \S++ (?:- )?"
    # Caddy's console format
    r"|(?P<time_caddy>[\d/]{10} [\d:.]++|[\d.]++e\+09)\t\S++\thttp\.log\.access\S*+\t[^\t]++\t"
    # Docker Compose; journalctl's export, verbose and json-sse forms
    r"|[\w.-]++ ++\| |MESSAGE=|data: "
    # `docker logs --timestamps`, and the files of Kubernetes
    rf"|(?P<time_alone>{_ISO_TIME}) (?:std(?:out|err) F )?"
)
_PREFIX_TIMES = ("time", "time_5424", "time_caddy", "time_alone")
# An app on Heroku logs each request again, with the router's address.
_HEROKU_APP = ("app[web.", "app web.")
_JOURNAL_NOTE = re.compile(r"-- .* --$|[A-Z_][A-Z\d_]*+=|\w{3} \d{4}-\S++ \S++ \S++ \[s=")
_MENTIONS_REQUEST = re.compile(r"\bGET\b")
_JSON_LIST = re.compile(r'\[\s*+\{|\{\s*+"records"\s*+:')


def log_entries(file: InputFile) -> Iterator[tuple[int, str]]:
    """Yield each entry with its line's number. It is a line, or else one object of JSON."""
    number = start = size = 0
    indented: list[str] = []  # the lines of an object that is not yet closed
    closing = ""
    for batch in file.batches():
        for raw in batch.removesuffix("\n").split("\n"):
            number += 1
            line = raw.lstrip("\0\ufeff\x1e \t")
            if indented:
                indented.append(line)
                size += len(line)
                if raw.startswith(closing) or size > MAX_LINE:
                    yield from _joined(start, indented)
                    indented.clear()
            elif line[:1] not in "[]{":
                yield number, line
            elif (line := line.rstrip(", ")) == "{":
                indented, start, size = [line], number, 0
                closing = raw[: raw.index("{")] + "}"
            elif line not in ("", "[", "]"):
                yield from _objects(number, line)
    yield from _joined(start, indented)


def _joined(start: int, lines: list[str]) -> list[tuple[int, str]]:
    """Return the JSON that these lines spell, or each line if a stray brace has gathered them."""
    if _from_json(text := "".join(lines).rstrip(", ")) is not None:
        return _objects(start, text)
    return [(number, line) for number, line in enumerate(lines, start) if line]


def _objects(number: int, text: str) -> list[tuple[int, str]]:
    """Return the text as one entry, or each member if it is a list, as clouds export them."""
    listed = _from_json(text) if _JSON_LIST.match(text) else None
    members = listed.get("records") if isinstance(listed, dict) else listed
    if isinstance(members, list):
        return [(number, json.dumps(member)) for member in members]
    return [(number, text)]


def _from_json(text: str) -> Any:
    try:
        return _decode_json(text)
    except (ValueError, RecursionError):
        return None


_decode_json = json.JSONDecoder(strict=False).decode


class LogParser:
    """Parses the entries of logs. It keeps the columns that the current file has named."""

    def __init__(self, log_format: str | None, forwarded_for: str | None) -> None:
        is_custom = log_format and log_format.lower() not in _KNOWN_FORMATS
        self._custom = CustomFormat(log_format or "", forwarded_for) if is_custom else None
        self._is_forwarded = bool(forwarded_for)
        self._roles = Roles(forwarded_for)
        self._positions = lru_cache(maxsize=1024)(self._roles.positions)
        self.start_file()

    def start_file(self) -> None:
        # What the file's named fields lack, if they come near to describing a request.
        self.lacks: str | None = None
        self._table: _NamedColumns | None = None
        self._header_tries = _LINES_SEARCHED

    def parse(self, line: str, time: str = "", depth: int = 0) -> Fields | None:
        """Return a request's fields; no fields for a line about something else; or None.

        `time` is the one that a wrapper gives, and `depth` counts the wrappers taken off.
        """
        if not line or depth > _MAX_WRAPPERS:
            return None if line else {}
        if line[0] == "{" and isinstance(entry := _from_json(line), dict):
            return self._parse_object(line, entry, time, depth)
        inner = None
        if prefix := _PREFIX.match(line):
            if (prefix["program"] or prefix["sender"] or "").startswith(_HEROKU_APP):
                return {}
            if self._custom and prefix["time_alone"] and (fields := self._custom.parse(line)):
                return fields
            own_time = next(filter(None, prefix.group(*_PREFIX_TIMES)), time)
            if inner := self.parse(line[prefix.end() :].lstrip(), own_time, depth + 1):
                return inner
        # What looks like a prefix may be the first fields of the format itself.
        fields = self._parse_text(line, time)
        if prefix:
            # A header that was found within the prefix describes only what follows one.
            return inner if fields is None or (inner == {} and self._table) else fields
        if fields is not None:
            return fields
        if self._is_header(line) or _JOURNAL_NOTE.match(line):
            return {}
        # A container or a service prints much else besides its requests.
        return {} if depth and not _MENTIONS_REQUEST.search(line) else None

    def _parse_object(
        self, line: str, entry: dict[str, Any], time: str, depth: int
    ) -> Fields | None:
        """Parse a request in JSON, or a line that Docker, journald or a cloud has wrapped."""
        message = entry.get("log") or entry.get("MESSAGE")
        if not isinstance(message, str | list):
            fields = self._custom.parse(line) if self._custom else self._json_fields(entry, time)
            message = entry.get("textPayload") or entry.get("message")
            if fields or not isinstance(message, str):
                return fields
        if isinstance(message, list):  # journald's form for text with control characters
            data = bytes(byte & 0xFF for byte in message if isinstance(byte, int))
            message = data.decode(errors="surrogateescape")
        own_time = entry.get("time") or entry.get("__REALTIME_TIMESTAMP") or entry.get("timestamp")
        return self.parse(message.strip(), str(own_time or time), depth + 1)

    def _json_fields(self, entry: dict[str, Any], time: str) -> Fields | None:
        names: list[str] = []
        values: list[Any] = []
        _gather_leaves(entry, names, values, _JSON_DEPTH)
        fields = {}
        for role, position in self._positions(tuple(names)).items():
            value = values[position]
            if isinstance(value, list):  # Caddy's headers
                value = value[0] if value else None
            fields[role] = "" if value is None else str(value).strip()
        return self._completed(fields, time) if "target" in fields or "request" in fields else {}

    def _parse_text(self, line: str, time: str) -> Fields | None:
        if self._custom:
            return self._custom.parse(line)
        if line.startswith("#Fields:"):
            names = line.removeprefix("#Fields:").split()
            self._table = _W3cTable(names, self._roles.positions(names), "")
            self.lacks = missing_field(self._table.positions)
        if line[0] == "#":
            return {}
        if self._table and (fields := self._table.parse(line)) is not None:
            return fields and self._completed(fields, time)
        for match in _LINE_MATCHERS:
            if found := match(line):
                fields = found.groupdict()
                if self._is_forwarded and "extra" in fields:
                    fields["forwarded"] = fields["extra"]
                return fields if "time" in fields else self._completed(fields, time)
        # Any other key=value pairs, such as the router's for a request that failed.
        if "=" in line.partition(" ")[0]:
            pairs = _KEY_AND_VALUE.findall(line)
            positions = self._positions(tuple([pair[0] for pair in pairs]))
            fields = {role: pairs[at][1] or pairs[at][2] for role, at in positions.items()}
            if "target" in fields or "request" in fields:
                return self._completed(fields, time)
        return None

    def _completed(self, fields: Fields, time: str) -> Fields | None:
        """Return named fields as `parse` does, with the wrapper's time if they have none."""
        if time:
            fields.setdefault("time", time)
        if lacks := missing_field(fields):
            self.lacks = lacks
            return None
        return {} if fields.get("from_visitor", "").lower() == "false" else fields

    def _is_header(self, line: str) -> bool:
        """Return whether the line names the columns of CSV, by which to read those that follow."""
        self._header_tries -= 1
        if self._custom or self._header_tries < 0:
            return False
        for delimiter in _DELIMITERS:
            names = _cells(line, delimiter)
            positions = self._roles.positions(names)
            if not (lacks := missing_field(positions)):
                self._table, self.lacks = _NamedColumns(names, positions, delimiter), None
                return True
            if len(positions) > 1:
                self.lacks = lacks
        return False


def _gather_leaves(entry: dict[str, Any], names: list[str], values: list[Any], depth: int) -> None:
    """Add the names and plain values of a JSON object, and of those nested in it."""
    if dict not in map(type, entry.values()):
        names += entry
        values += entry.values()
        return
    for name, value in entry.items():
        if not isinstance(value, dict):
            names.append(name)
            values.append(value)
        elif depth > 1:
            _gather_leaves(value, names, values, depth - 1)


def _cells(line: str, delimiter: str) -> list[str]:
    if '"' not in line:
        return line.split(delimiter)
    try:
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    except csv.Error:
        return []


class _NamedColumns:
    """Parses the rows of CSV under a header."""

    def __init__(self, names: list[str], positions: dict[str, int], delimiter: str) -> None:
        self.positions = positions
        self._names = names
        self._delimiter = delimiter
        self._least_cells = max(positions.values(), default=0) + 1

    def parse(self, line: str) -> Fields | None:
        cells = _cells(line, self._delimiter)
        if cells == self._names or not line.strip(self._delimiter + '" '):
            return {}
        # With a delimiter too many, a value would be read from the wrong column.
        if len(cells) < self._least_cells or "".join(cells[len(self._names) :]).strip():
            return None
        return {role: cells[position].strip() for role, position in self.positions.items()}


class _W3cTable(_NamedColumns):
    """Parses the rows under a `#Fields:` line, which IIS and CloudFront write."""

    def parse(self, line: str) -> Fields | None:
        cells = line.split("\t") if "\t" in line else line.split()
        if len(cells) != len(self._names):
            return None
        fields = {role: cells[position] for role, position in self.positions.items()}
        if ":" in fields.get("time", "")[1:3]:
            fields["time"] += "Z"  # The format allows no other zone.
        if "agent" in fields:
            fields["agent"] = _unquoted(fields["agent"])
        if "target" in fields and "x-edge-location" in self._names:
            # CloudFront escapes the URL's own escapes.
            fields["target"] = fields["target"].replace("%25", "%")
        return fields


_unquoted = lru_cache(maxsize=4096)(unquote_plus)
