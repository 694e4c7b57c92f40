"""Reads every stored view back, a few thousand sessions at a time."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from wsdm_adapt.history.log import SessionBatch
from wsdm_adapt.store.database import Database
from wsdm_adapt.store.views import SESSION_IS_VISIBLE, VIEW_IS_VISIBLE

_SESSIONS_PER_BATCH = 5000


class PageName(NamedTuple):
    """The id of a page's first node, and the address that an export falls back on."""

    id: str
    url: str


def page_names(db: Database) -> dict[int, PageName]:
    """Return every page that the store has known, by its number there."""
    return {number: PageName(id, url) for number, id, url in db.rows("number, id, url", "nodes")}


def batches(db: Database) -> Iterator[SessionBatch]:
    """Yield sessions by their start, with views in order. `node` holds the store's numbers."""
    source = f"views WHERE session IN ? AND {VIEW_IS_VISIBLE}"
    visible = f"sessions WHERE {SESSION_IS_VISIBLE}"
    sessions = db.stream(f"SELECT key, name FROM {visible} ORDER BY start, key")
    while some := list(islice(sessions, _SESSIONS_PER_BATCH)):
        keys, names = zip(*some, strict=True)
        columns = ["session", "time", "node", "id"]
        key, time, node, id = db.integer_columns(columns, source, [list(keys)])
        by_key = np.argsort(keys)
        session = by_key[np.searchsorted(keys, key, sorter=by_key)]
        order = np.lexsort((id, time, session))
        yield SessionBatch(names, session[order], time[order], node[order])
