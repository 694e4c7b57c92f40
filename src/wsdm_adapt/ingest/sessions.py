"""Reading sessions from CSV with the columns session, url and time."""

import csv
import re
from array import array
from collections.abc import Iterator
from datetime import UTC, tzinfo
from functools import lru_cache
from itertools import islice
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from wsdm_adapt.arrays import Ints
from wsdm_adapt.errors import AdaptError
from wsdm_adapt.ingest.files import InputFile
from wsdm_adapt.ingest.tally import Tally
from wsdm_adapt.ingest.times import (
    MICROSECONDS,
    ROUNDED,
    DateOrderNeeded,
    is_rounded,
    read_time,
    shows_day_first,
)
from wsdm_adapt.ingest.urls import page_at
from wsdm_adapt.model import Model
from wsdm_adapt.text.page import clean

COLUMNS = ("session", "url", "time")
MAX_ROWS = 50_000_000

# For each column, the headings that mean it, best first.
_HEADINGS = (
    ("session", "sessionid", "visitid"),
    ("url", "pageurl", "pagelocation", "pagepath", "path", "page"),
    ("time", "timestamp", "datetime", "eventtimestamp", "date"),
)
_LINES_ABOVE_HEADER = 50
_MAX_NAME = 500
_NO_VALUE = {"null", "\\n", "nan", "n/a", "#n/a", "#ref!", "#value!", "(not set)", "undefined"}
# A spreadsheet would run such a cell, and shows it as text after an apostrophe.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
# Whole files of such numbers are not the hours and months of 1970 that they would be in seconds.
_NOT_UNIX_TIMES = {
    (30_000, 60_000): "a spreadsheet's day numbers",
    (19_900_101, 20_991_231): "dates without dashes",
}


class SessionRows(NamedTuple):
    """The rows that name a page, in the file's order."""

    names: list[str]
    session: Ints  # a position in `names`
    time: Ints  # microseconds
    node: Ints  # `page.node`
    unmatched: Tally


def as_cell(text: str) -> str:
    """Text that a spreadsheet will not take for a formula. Reading undoes it."""
    return "'" + text if _FORMULA.match(text) else text


def _session_name(file: InputFile, line: int, cell: str) -> str:
    """Refuses what would make one session of many visits."""
    if len(cell) > _MAX_NAME:
        raise file.error(line, f"a session's name has over {_MAX_NAME} characters.")
    if cell.lower() in _NO_VALUE:
        raise file.error(line, f"the session is missing: the cell says {cell}.")
    if is_rounded(cell):
        raise file.error(line, f"the session {cell!r} {ROUNDED}.")
    return cell[1:] if cell[0] == "'" and _FORMULA.match(cell) else cell


def read_sessions(
    file: InputFile, model: Model, zone: tzinfo = UTC, day_first: bool | None = None
) -> SessionRows:
    """`zone` and `day_first` settle what the times themselves leave open."""

    @lru_cache(maxsize=1 << 19)
    def node_at(url: str) -> int:
        page = page_at(model, url)
        return page.node if page else -1

    numbers: dict[str, int] = {}
    number, last_name = 0, ""
    sessions, nodes = array("i"), array("i")
    times = _Times(file, zone, day_first)
    unmatched = Tally()
    for line, name, url, time in _rows(file):
        if name != last_name:
            number = numbers.setdefault(_session_name(file, line, name), len(numbers))
            last_name = name
        node = node_at(url)
        if node < 0:
            unmatched.add(url)
        sessions.append(number)
        nodes.append(node)
        times.add(line, time)
    matched = np.asarray(nodes) >= 0
    return SessionRows(
        names=list(numbers),
        session=np.asarray(sessions)[matched],
        time=times.finish()[matched],
        node=np.asarray(nodes)[matched],
        unmatched=unmatched,
    )


def _rows(file: InputFile) -> Iterator[tuple[int, str, str, str]]:
    lines = file.lines()
    header_line, delimiter, header = _find_header(file, lines)
    pick = itemgetter(*_positions(header))
    width = len(header)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = header_line
    try:
        for row in reader:
            first_line, line = line + 1, header_line + reader.line_num
            if len(row) != width:
                if "".join(row[width:]).strip():
                    raise file.error(
                        first_line,
                        f"there are {len(row)} cells under {width} headings."
                        f" Put quotes around a value that holds {delimiter!r}.",
                    )
                row += [""] * (width - len(row))
            name, url, time = pick(row)
            name, url, time = name.strip(), url.strip(), time.strip()
            if not (name and url and time):
                if _is_blank_or_comment(row):
                    continue
                missing = COLUMNS[(name, url, time).index("")]
                raise file.error(first_line, f"the {missing} is missing.")
            if line > MAX_ROWS:
                raise file.error(line, f"a file may have {MAX_ROWS:,} rows. Split it.")
            # Files that were joined end to end repeat their header.
            if time[0].isdigit() or _headings(row) != _headings(header):
                yield first_line, name, url, time
    except csv.Error as error:
        raise file.error(line + 1, f"{error}. Is a closing quote missing?") from None


def _is_blank_or_comment(row: list[str]) -> bool:
    return not "".join(row).strip("\x1a \t\xa0") or row[0].startswith("#")


def _find_header(file: InputFile, lines: Iterator[str]) -> tuple[int, str, list[str]]:
    nearest: tuple[int, int, list[str]] = (0, 0, [])
    for number, line in enumerate(islice(lines, _LINES_ABOVE_HEADER), 1):
        for delimiter in ",;\t|":
            cells = [line[: csv.field_size_limit()]]
            header = next(csv.reader(cells, delimiter=delimiter, skipinitialspace=True))
            positions = _positions(header)
            if -1 not in positions:
                headings = _headings(header)
                for position in positions:
                    if headings.count(headings[position]) > 1:
                        raise file.error(number, f"two columns are named {header[position]!r}.")
                return number, delimiter, header
            nearest = max(nearest, (3 - positions.count(-1), -number, header))
    found, negative_line, header = nearest
    if not found:
        raise AdaptError(f"{file}: no header names the columns session, url and time.")
    missing = COLUMNS[_positions(header).index(-1)]
    cause = f"the header has no {missing!r} column, only {clean(', '.join(header), 200)}."
    raise file.error(-negative_line, cause)


def _headings(row: list[str]) -> list[str]:
    return [re.sub(r"\(.*|[\W_]", "", cell[:100].lower()) for cell in row]


def _positions(header: list[str]) -> list[int]:
    headings = _headings(header)
    return [
        next((headings.index(name) for name in names if name in headings), -1)
        for names in _HEADINGS
    ]


class _Times:
    """A date such as 01/02/2025 waits until another in the file shows where the day stands."""

    def __init__(self, file: InputFile, zone: tzinfo, day_first: bool | None) -> None:
        self._file = file
        self._zone = zone
        self._day_first = day_first
        self._values = array("q")
        self._waiting: list[tuple[int, int, str]] = []

    def add(self, line: int, text: str) -> None:
        try:
            self._values.append(read_time(text, self._zone, self._day_first))
        except DateOrderNeeded:
            self._waiting.append((len(self._values), line, text))
            self._values.append(0)
            self._day_first = shows_day_first(text)
        except ValueError as error:
            raise self._error(line, text, error) from None

    def finish(self) -> Ints:
        for position, line, text in self._waiting:
            try:
                self._values[position] = read_time(text, self._zone, self._day_first)
            except ValueError as error:
                raise self._error(line, text, error) from None
        times = np.asarray(self._values)
        seconds = times // MICROSECONDS
        for (low, high), kind in _NOT_UNIX_TIMES.items():
            if len(times) and low <= seconds.min() and seconds.max() <= high:
                raise AdaptError(
                    f"{self._file}: the times look like {kind}, not Unix times."
                    " Write them as 2025-03-31 14:05:00."
                )
        return times

    def _error(self, line: int, text: str, error: ValueError) -> AdaptError:
        fix = " Add --date-order dmy or mdy." if isinstance(error, DateOrderNeeded) else ""
        return self._file.error(line, f"the time {clean(text, 60)!r} {error}.{fix}")
