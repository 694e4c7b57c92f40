"""The store's own numbers for nodes, which outlast any change to the sitemap."""

import json
from collections.abc import Collection, Iterable, Mapping
from typing import TYPE_CHECKING

import numpy as np

from wsdm_adapt.arrays import Ints
from wsdm_adapt.model import Model, Page
from wsdm_adapt.store import settings
from wsdm_adapt.store.database import Database

if TYPE_CHECKING:
    import sqlite_utils

# Numbers start at 1, which leaves this one to mean "not known".
UNKNOWN = 0
WITHDRAWALS = "withdrawals"
_WITHOUT_FILES = "pages without files"


def create_tables(schema: "sqlite_utils.Database") -> None:
    schema.table("nodes").create({"number": int, "id": str, "url": str}, pk="number")
    schema.table("nodes").create_index(["id"], unique=True)
    schema.table("withdrawn").create({"id": str}, pk="id")


def numbers_for(db: Database, model: Model, pages: Iterable[Page | None]) -> dict[Page | None, int]:
    """Return for each page the number of its first node, which is given now if it has none.

    It is UNKNOWN for None, and for a page that a policy added.
    """
    numbers = dict.fromkeys(pages, UNKNOWN)
    listed = {model.node_ids[page.node]: page for page in numbers if page and page.node >= 0}
    while listed:
        for id, number in db.rows("id, number", "nodes WHERE id IN ?", [list(listed)]):
            numbers[listed.pop(id)] = number
        # The URL is what an export falls back on once a page has left the sitemap.
        missing = ((id, page.origin + page.url) for id, page in listed.items())
        db.insert_rows("nodes (id, url)", missing)
    return numbers


class Translation:
    """Turns the store's numbers into one sitemap's nodes, with -1 for those that it lacks."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._nodes: Ints = np.array([-1], np.int32)

    def __call__(self, db: Database, numbers: Ints) -> Ints:
        if len(numbers) and numbers.max() >= len(self._nodes):
            self._read_new(db)
        return self._nodes[numbers]

    def _read_new(self, db: Database) -> None:
        rows = db.rows("number, id", "nodes WHERE number >= ?", [len(self._nodes)])
        nodes = np.full(max(number for number, _ in rows) + 1, -1, np.int32)
        nodes[: len(self._nodes)] = self._nodes
        for number, id in rows:
            if (node := self._model.node(id)) is not None:
                nodes[number] = node
        self._nodes = nodes


def recorded_ids(db: Database) -> list[str]:
    """Return the id of every node that the store has a number for, listed or not."""
    return [id for (id,) in db.rows("id", "nodes")]


def set_withdrawn(db: Database, by_id: Mapping[str, bool]) -> None:
    gone = [(id,) for id, withdrawn in by_id.items() if withdrawn]
    back = [id for id, withdrawn in by_id.items() if not withdrawn]
    db.insert_rows("withdrawn (id)", gone, "ON CONFLICT DO NOTHING")
    db.execute("DELETE FROM withdrawn WHERE id IN ?", [back])
    settings.advance(db, WITHDRAWALS)


def withdraw_without_files(db: Database, ids: Collection[str]) -> None:
    """Withdraw pages whose files are gone, until `restore_with_files` is given them."""
    with db.transaction():
        if new := set(ids) - withdrawn_ids(db):
            set_withdrawn(db, dict.fromkeys(new, True))
            _save_without_files(db, _without_files(db) | new)


def restore_with_files(db: Database, ids: Collection[str]) -> None:
    """Undo `withdraw_without_files`. A file does not show that a page is public, so no other."""
    with db.transaction():
        if back := (missing := _without_files(db)).intersection(ids):
            set_withdrawn(db, dict.fromkeys(back, False))
            _save_without_files(db, missing - back)


def _without_files(db: Database) -> set[str]:
    return set(json.loads(settings.read_document(db, _WITHOUT_FILES) or "[]"))


def _save_without_files(db: Database, ids: set[str]) -> None:
    settings.save_documents(db, {_WITHOUT_FILES: json.dumps(sorted(ids)).encode()})


def withdrawn_ids(db: Database) -> set[str]:
    return {id for (id,) in db.rows("id", "withdrawn")}
