"""Reading sessions from CSV with the columns session, url and time.

Rows are converted in batches, a column at a time. A batch with a row that is not a plain view,
such as a blank, a comment or a mistake, is refused whole and then offered again row by row.
"""

import csv
import re
from array import array
from collections.abc import Iterator
from datetime import UTC, tzinfo
from functools import lru_cache, partial
from itertools import accumulate, islice
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from wsdm_adapt.arrays import Ints
from wsdm_adapt.errors import AdaptError
from wsdm_adapt.history.log import SessionBatch
from wsdm_adapt.ingest.files import MAX_LINE, InputFile, Tally, node_at
from wsdm_adapt.ingest.times import (
    MICROSECONDS,
    ROUNDED,
    DateOrderNeeded,
    TimeError,
    is_rounded,
    read_time,
    shows_day_first,
)
from wsdm_adapt.model import Model
from wsdm_adapt.text.page import clean

# For each column, the headings that mean it, best first.
_HEADINGS = {
    "session": ("session", "sessionid", "visitid"),
    "url": ("url", "pageurl", "pagelocation", "pagepath", "path", "page"),
    "time": ("time", "timestamp", "datetime", "eventtimestamp", "date"),
}
COLUMNS = tuple(_HEADINGS)
_DELIMITERS = ",;\t|"
_LINES_SEARCHED = 50


Row = list[str]

_MAX_LINES = 50_000_000
_ROWS_PER_BATCH = 256
_MAX_NAME = 500
_URL_CACHE_SIZE = 1 << 17
_NAME_CACHE_SIZE = 1 << 16
# Taken for names, these would make one session of many visits.
_NO_NAME = {
    *("", "null", "\\n", "nan", "n/a", "(not set)", "undefined"),
    *("#n/a", "#ref!", "#value!", "#div/0!", "#name?", "#num!", "#null!"),
}
# A spreadsheet would run such a cell, and shows it as text after an apostrophe.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
# As Unix times, a whole file of such numbers would fall within a few hours or days of 1970.
_NOT_UNIX_TIMES = {
    (30_000, 60_000): "a spreadsheet's day numbers",
    (19_900_101, 20_991_231): "dates without dashes",
}


class Header(NamedTuple):
    """The header row of a CSV file, with its line number and its delimiter."""

    line: int
    delimiter: str
    cells: list[str]

    @property
    def positions(self) -> dict[str, int]:
        """Return the position of each of `COLUMNS` that it has, in the order of `COLUMNS`."""
        headings = _headings(self.cells)
        positions = {}
        for column, names in _HEADINGS.items():
            if found := [name for name in names if name in headings]:
                positions[column] = headings.index(found[0])
        return positions

    def fit(self, row: list[str]) -> list[str]:
        """Return the row with a cell under every heading.

        Raises ValueError if it has values beyond them.
        """
        width = len(self.cells)
        if "".join(row[width:]).strip():
            raise ValueError(
                f"there are {len(row)} cells under {width} headings."
                f" Put quotes around a value that holds {self.delimiter!r}."
            )
        return row + [""] * (width - len(row))

    def is_repeated_by(self, row: list[str]) -> bool:
        return _headings(row) == _headings(self.cells)


def find_header(file: InputFile, lines: Iterator[str]) -> Header:
    """Find the header, below any title and with any delimiter.

    It consumes the lines up to the header, and leaves the rest.
    """
    # The module's own limit is 128 KB, which a cell in a column that we never read may exceed.
    csv.field_size_limit(MAX_LINE)
    nearest = Header(0, ",", [])
    for number, line in enumerate(islice(lines, _LINES_SEARCHED), 1):
        start = line[: csv.field_size_limit()]
        for delimiter in _DELIMITERS:
            cells = next(csv.reader([start], delimiter=delimiter, skipinitialspace=True))
            header = Header(number, delimiter, cells)
            if len(header.positions) == len(COLUMNS):
                _refuse_duplicate_columns(file, header)
                return header
            if len(header.positions) > len(nearest.positions):
                nearest = header
    if not nearest.positions:
        raise AdaptError(f"{file}: no header names the columns session, url and time.")
    missing = next(column for column in COLUMNS if column not in nearest.positions)
    given = clean(", ".join(nearest.cells), 200)
    raise file.error(nearest.line, f"the header has no {missing!r} column, only {given}.")


def _refuse_duplicate_columns(file: InputFile, header: Header) -> None:
    headings = _headings(header.cells)
    for position in header.positions.values():
        if headings.count(headings[position]) > 1:
            raise file.error(header.line, f"two columns are named {header.cells[position]!r}.")


def _headings(row: list[str]) -> list[str]:
    """Return the cells without case, punctuation or a note in brackets.

    So "Date/Time (UTC)" is "datetime".
    """
    return [re.sub(r"\(.*|[\W_]", "", cell[:100].lower()) for cell in row]


class SessionRows(NamedTuple):
    """The views in a CSV file, and a count of the rows that name no page."""

    # The rows that name a page, in the file's order.
    views: SessionBatch
    unmatched: Tally


def as_cell(text: str) -> str:
    """Return text that a spreadsheet will not take for a formula. Reading undoes it."""
    return "'" + text if _FORMULA.match(text) else text


def read_sessions(
    file: InputFile, model: Model, zone: tzinfo = UTC, day_first: bool | None = None
) -> SessionRows:
    """Read all views from a CSV file.

    `zone` and `day_first` settle what the times themselves leave open.
    """
    lines = file.lines()
    header = find_header(file, lines)
    columns = _RowCollector(file, header, model, zone, day_first)
    for first_line, rows in _batches(file, header, lines):
        try:
            columns.add(first_line, rows)
        except ValueError:
            starts = accumulate(map(_lines_in, rows), initial=first_line)
            for line, row in zip(starts, rows, strict=False):
                columns.add_one(line, row)
    return columns.finish()


def _batches(
    file: InputFile, header: Header, lines: Iterator[str]
) -> Iterator[tuple[int, list[Row]]]:
    """Yield some rows at a time, with the line on which they start."""
    reader = csv.reader(lines, delimiter=header.delimiter, skipinitialspace=True, strict=True)
    while reader.line_num <= _MAX_LINES:
        first_line = header.line + reader.line_num + 1
        rows: list[Row] = []
        try:
            rows.extend(islice(reader, _ROWS_PER_BATCH))
        except csv.Error as error:
            line = first_line + sum(map(_lines_in, rows))
            raise file.error(line, f"{error}. Is a closing quote missing?") from None
        if not rows:
            return
        yield first_line, rows
    raise AdaptError(f"{file}: a file may have {_MAX_LINES:,} lines. Split it.")


def _lines_in(row: Row) -> int:
    """Return how many lines the row takes, as a quoted cell may span several."""
    return 1 + "".join(row).count("\n")


class _RowCollector:
    """Gathers rows as arrays of numbers."""

    def __init__(
        self, file: InputFile, header: Header, model: Model, zone: tzinfo, day_first: bool | None
    ) -> None:
        self._file = file
        self._header = header
        self._pick = itemgetter(*header.positions.values())
        self._zone = zone
        self._day_first = day_first
        self._node_of = lru_cache(_URL_CACHE_SIZE)(partial(_node_in, model))
        self._numbers: dict[str, int] = {}  # of the sessions, by name
        self._session_of = lru_cache(_NAME_CACHE_SIZE)(partial(_session_in, self._numbers))
        self._sessions, self._times, self._nodes = array("i"), array("q"), array("i")
        self._unmatched = Tally()
        # A date such as 01/02/2025 waits, with its line, until another shows where the day stands.
        self._waiting: list[tuple[int, Row]] = []

    def add(self, first_line: int, given: list[Row]) -> None:
        """Add all of the rows, or raise ValueError and add none."""
        rows = given
        if set(map(len, rows)) != {len(self._header.cells)}:
            rows = [self._header.fit(row) for row in rows if row]
        if not rows:
            return
        names, urls, texts = self._pick(list(zip(*rows, strict=True)))
        sessions = list(map(self._session_of, names))
        nodes = list(map(self._node_of, urls))
        times = [read_time(text.strip(), self._zone, self._day_first) for text in texts]
        self._sessions.fromlist(sessions)
        self._times.fromlist(times)
        self._nodes.fromlist(nodes)
        if -1 in nodes:
            starts = accumulate(map(_lines_in, given), initial=first_line)
            lines = (line for line, row in zip(starts, given, strict=False) if row)
            first = self._unmatched.first_line or next(islice(lines, nodes.index(-1), None))
            for url, node in zip(urls, nodes, strict=True):
                if node < 0:
                    self._unmatched.add(url.strip(), line=first)

    def add_one(self, line: int, row: Row) -> None:
        """Add the row, skip it, keep it until the date order is known, or raise its error."""
        if _is_blank_or_comment(row):
            return
        try:
            self.add(line, [row])
        except DateOrderNeeded:
            self._waiting.append((line, row))
            self._day_first = shows_day_first(self._time_in(row))
            if self._day_first is not None:
                for waiting in self._waiting:
                    self.add_one(*waiting)
                self._waiting.clear()
        except TimeError as error:
            # Files that were joined end to end repeat their header.
            if not self._header.is_repeated_by(row):
                raise self._file.error(
                    line, _time_error_message(self._time_in(row), error)
                ) from None
        except ValueError as error:
            raise self._file.error(line, str(error)) from None

    def finish(self) -> SessionRows:
        """Return the views, or raise an error if the date order never became clear."""
        if self._waiting:
            line, row = self._waiting[0]
            cause = _time_error_message(self._time_in(row), DateOrderNeeded())
            raise self._file.error(line, f"{cause} Add --date-order dmy or mdy.")
        session, time, node = map(np.asarray, (self._sessions, self._times, self._nodes))
        _refuse_non_unix_times(self._file, time)
        matched = slice(None) if self._unmatched.count == 0 else node >= 0
        views = SessionBatch(list(self._numbers), session[matched], time[matched], node[matched])
        return SessionRows(views, self._unmatched)

    def _time_in(self, row: Row) -> str:
        _, _, time = self._pick(self._header.fit(row))
        return str(time).strip()


def _is_blank_or_comment(row: Row) -> bool:
    values = [cell for cell in row if cell.strip("\x1a \t\xa0")]
    return not values or (row[0].startswith("#") and len(values) < len(COLUMNS))


def _session_in(numbers: dict[str, int], cell: str) -> int:
    """Return the number of the session that the cell names. A new name gets the next."""
    name = cell.strip()
    if len(name) > _MAX_NAME:
        raise ValueError(f"a session's name has over {_MAX_NAME} characters.")
    if name.lower() in _NO_NAME:
        raise ValueError(f"the session is missing: the cell says {name or 'nothing'}.")
    if is_rounded(name):
        raise ValueError(f"the session {name!r} {ROUNDED}.")
    if name[0] == "'" and _FORMULA.match(name):
        name = name[1:]
    return numbers.setdefault(name, len(numbers))


def _node_in(model: Model, cell: str) -> int:
    if not (url := cell.strip()):
        raise ValueError("the url is missing.")
    return node_at(model, url)


def _time_error_message(text: str, error: TimeError) -> str:
    return f"the time {clean(text, 60)!r} {error}." if text else "the time is missing."


def _refuse_non_unix_times(file: InputFile, times: Ints) -> None:
    """Raise an error if all times look like day numbers or dates that were read as Unix times."""
    if not len(times):
        return
    earliest, latest = times.min() // MICROSECONDS, times.max() // MICROSECONDS
    for (low, high), kind in _NOT_UNIX_TIMES.items():
        if low <= earliest and latest <= high:
            raise AdaptError(
                f"{file}: the times look like {kind}, not Unix times."
                " Write them as 2025-03-31 14:05:00."
            )
