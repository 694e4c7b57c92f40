"""`wsdm-adapt export feedback`."""

import csv
from itertools import islice
from typing import Any

import click
import numpy as np

from wsdm_adapt.cli.common import config_option
from wsdm_adapt.config import Config
from wsdm_adapt.goal.feedback import Grade
from wsdm_adapt.goal.store import feedback
from wsdm_adapt.ingest.sessions import as_cell
from wsdm_adapt.ingest.times import write_times
from wsdm_adapt.store import open_store

_ROWS_AT_A_TIME = 5_000
_COLUMNS = "session", "time", "kind", "page", "other", "grade", "model", "words", "picked"


@click.command("feedback")
@config_option
def command(config: Config) -> None:
    """Write visitors' ratings, marks, comparisons, picked words and searches as CSV."""
    with open_store(config, create=False) as db, click.open_file("-", "w", "utf-8") as output:
        writer = csv.DictWriter(output, _COLUMNS, lineterminator="\n")
        writer.writeheader()
        stored = feedback.stored_rows(db)
        while rows := list(islice(stored, _ROWS_AT_A_TIME)):
            times = write_times(np.array([time for _, time, _ in rows], np.int64))
            for (session, _, fields), time in zip(rows, times, strict=True):
                cells = {"session": session, "time": time} | _cells(fields)
                writer.writerow({column: as_cell(text) for column, text in cells.items()})


def _cells(fields: list[Any]) -> dict[str, str]:
    """Return a stored event's cells by column. Each kind is named as its control is."""
    match fields:
        case ["goal", page]:
            return {"kind": "needed", "page": page}
        case ["words", shown, picked]:
            return {"kind": "words", "words": " ".join(shown), "picked": " ".join(picked)}
        case ["rating", page, grade, query, *rest]:
            cells = {"page": page, "grade": Grade(grade).label.lower(), "words": " ".join(query)}
            return {"kind": "rate", "model": rest[0] if rest else "", **cells}
        case ["preference", better, worse]:
            return {"kind": "compare", "page": better, "other": worse}
    return {"kind": "search", "words": " ".join(fields[1])}
