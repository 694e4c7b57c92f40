"""Finding the header of a CSV file of sessions, below any title and with any separator."""

import csv
import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from wsdm_adapt.errors import AdaptError
from wsdm_adapt.ingest.files import InputFile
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


class Header(NamedTuple):
    line: int
    delimiter: str
    cells: list[str]

    @property
    def positions(self) -> dict[str, int]:
        """Where it has each of COLUMNS, in their order. Those that it lacks are left out."""
        headings = _headings(self.cells)
        positions = {}
        for column, names in _HEADINGS.items():
            if found := [name for name in names if name in headings]:
                positions[column] = headings.index(found[0])
        return positions

    def fit(self, row: list[str]) -> list[str]:
        """The row with a cell under every heading. Raises ValueError if it has values beyond."""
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
    """Takes the lines up to the header, and leaves the rest."""
    nearest = Header(0, ",", [])
    for number, line in enumerate(islice(lines, _LINES_SEARCHED), 1):
        start = line[: csv.field_size_limit()]
        for delimiter in _DELIMITERS:
            cells = next(csv.reader([start], delimiter=delimiter, skipinitialspace=True))
            header = Header(number, delimiter, cells)
            if len(header.positions) == len(COLUMNS):
                _refuse_twins(file, header)
                return header
            if len(header.positions) > len(nearest.positions):
                nearest = header
    if not nearest.positions:
        raise AdaptError(f"{file}: no header names the columns session, url and time.")
    missing = next(column for column in COLUMNS if column not in nearest.positions)
    given = clean(", ".join(nearest.cells), 200)
    raise file.error(nearest.line, f"the header has no {missing!r} column, only {given}.")


def _refuse_twins(file: InputFile, header: Header) -> None:
    headings = _headings(header.cells)
    for position in header.positions.values():
        if headings.count(headings[position]) > 1:
            raise file.error(header.line, f"two columns are named {header.cells[position]!r}.")


def _headings(row: list[str]) -> list[str]:
    """Without case, punctuation or a note in brackets: "Date/Time (UTC)" is "datetime"."""
    return [re.sub(r"\(.*|[\W_]", "", cell[:100].lower()) for cell in row]
