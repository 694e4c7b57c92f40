"""Reading sessions from CSV with the columns session, url and time."""

import csv
import re
from array import array
from datetime import UTC, tzinfo
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

import numpy as np

from wsdm_adapt.arrays import Ints
from wsdm_adapt.errors import AdaptError
from wsdm_adapt.history.batch import SessionBatch
from wsdm_adapt.ingest.files import InputFile
from wsdm_adapt.ingest.header import COLUMNS, Header, find_header
from wsdm_adapt.ingest.tally import Tally
from wsdm_adapt.ingest.times import (
    MICROSECONDS,
    ROUNDED,
    DateOrderNeeded,
    is_rounded,
    read_time,
    shows_day_first,
)
from wsdm_adapt.ingest.urls import node_at
from wsdm_adapt.model import Model
from wsdm_adapt.text.page import clean

_MAX_ROWS = 50_000_000
_MAX_NAME = 500
_URLS_REMEMBERED = 1 << 19
# Taken for names, these would make one session of many visits.
_NO_NAME = {"", "null", "\\n", "nan", "n/a", "#n/a", "#ref!", "#value!", "(not set)", "undefined"}
# A spreadsheet would run such a cell, and shows it as text after an apostrophe.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
# As Unix times, a whole file of such numbers would fall within a few hours or days of 1970.
_NOT_UNIX_TIMES = {
    (30_000, 60_000): "a spreadsheet's day numbers",
    (19_900_101, 20_991_231): "dates without dashes",
}


class SessionRows(NamedTuple):
    # The rows that name a page, in the file's order.
    views: SessionBatch
    unmatched: Tally


def as_cell(text: str) -> str:
    """Text that a spreadsheet will not take for a formula. Reading undoes it."""
    return "'" + text if _FORMULA.match(text) else text


def read_sessions(
    file: InputFile, model: Model, zone: tzinfo = UTC, day_first: bool | None = None
) -> SessionRows:
    """`zone` and `day_first` settle what the times themselves leave open."""
    lines = file.lines()
    header = find_header(file, lines)
    reader = csv.reader(lines, delimiter=header.delimiter, skipinitialspace=True, strict=True)
    columns = _Columns(file, header, model, zone, day_first)
    line = header.line + 1  # where the next row starts: a quoted cell may span several
    try:
        for row in islice(reader, _MAX_ROWS):
            try:
                columns.add(line, row)
            except ValueError as error:
                if not _is_filler(row, header):
                    raise file.error(line, str(error)) from None
            line = header.line + reader.line_num + 1
        if any(reader):
            raise file.error(line, f"a file may have {_MAX_ROWS:,} rows. Split it.")
    except csv.Error as error:
        raise file.error(line, f"{error}. Is a closing quote missing?") from None
    return columns.finish()


def _is_filler(row: list[str], header: Header) -> bool:
    """A blank row, a comment, or the header again, as in files that were joined end to end."""
    values = [cell for cell in row if cell.strip("\x1a \t\xa0")]
    is_comment = 0 < len(values) < len(COLUMNS) and row[0].startswith("#")
    return not values or is_comment or header.is_repeated_by(row)


class _Columns:
    """Gathers rows as arrays of numbers."""

    def __init__(
        self, file: InputFile, header: Header, model: Model, zone: tzinfo, day_first: bool | None
    ) -> None:
        self._file = file
        self._header = header
        self._width = len(header.cells)
        self._name_at, self._url_at, self._time_at = header.positions.values()
        self._zone = zone
        self._day_first = day_first
        self._node_of = lru_cache(_URLS_REMEMBERED)(lambda cell: _node_of(model, cell))
        self._numbers: dict[str, int] = {}  # of the sessions, by name
        self._last_name: str | None = None
        self._last_number = 0
        self._sessions, self._times, self._nodes = array("i"), array("q"), array("i")
        # A date such as 01/02/2025 waits until another shows where the day stands.
        self._waiting: list[tuple[int, int, str]] = []  # position, line and text
        self._unmatched = Tally()

    def add(self, line: int, row: list[str]) -> None:
        """Raises ValueError with the cause if the row is not a view."""
        if len(row) != self._width:
            row = self._header.fit(row)
        if (name := row[self._name_at]) != self._last_name:
            self._last_number = self._numbers.setdefault(_name_in(name), len(self._numbers))
            self._last_name = name
        node = self._node_of(row[self._url_at])
        text = row[self._time_at].strip()
        try:
            time = read_time(text, self._zone, self._day_first)
        except DateOrderNeeded:
            time, self._day_first = 0, shows_day_first(text)
            self._waiting.append((len(self._times), line, text))
        except ValueError as error:
            raise ValueError(_about_time(text, error)) from None
        if node < 0:
            self._unmatched.add(row[self._url_at].strip())
        self._sessions.append(self._last_number)
        self._times.append(time)
        self._nodes.append(node)

    def finish(self) -> SessionRows:
        for position, line, text in self._waiting:
            try:
                self._times[position] = read_time(text, self._zone, self._day_first)
            except ValueError as error:
                raise self._file.error(line, _about_time(text, error)) from None
        session, time, node = map(np.asarray, (self._sessions, self._times, self._nodes))
        _refuse_lookalikes(self._file, time)
        matched = node >= 0
        views = SessionBatch(list(self._numbers), session[matched], time[matched], node[matched])
        return SessionRows(views, self._unmatched)


def _name_in(cell: str) -> str:
    name = cell.strip()
    if len(name) > _MAX_NAME:
        raise ValueError(f"a session's name has over {_MAX_NAME} characters.")
    if name.lower() in _NO_NAME:
        raise ValueError(f"the session is missing: the cell says {name or 'nothing'}.")
    if is_rounded(name):
        raise ValueError(f"the session {name!r} {ROUNDED}.")
    return name[1:] if name[0] == "'" and _FORMULA.match(name) else name


def _node_of(model: Model, cell: str) -> int:
    if not (url := cell.strip()):
        raise ValueError("the url is missing.")
    return node_at(model, url)


def _about_time(text: str, error: ValueError) -> str:
    if not text:
        return "the time is missing."
    fix = " Add --date-order dmy or mdy." if isinstance(error, DateOrderNeeded) else ""
    return f"the time {clean(text, 60)!r} {error}.{fix}"


def _refuse_lookalikes(file: InputFile, times: Ints) -> None:
    if not len(times):
        return
    earliest, latest = times.min() // MICROSECONDS, times.max() // MICROSECONDS
    for (low, high), kind in _NOT_UNIX_TIMES.items():
        if low <= earliest and latest <= high:
            raise AdaptError(
                f"{file}: the times look like {kind}, not Unix times."
                " Write them as 2025-03-31 14:05:00."
            )
