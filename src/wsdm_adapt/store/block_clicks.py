"""Finds the clicks on blocks among the views, and counts them by day and page.

Links keep their URLs, so a click is a view whose Referer is a page on which the same session's
block linked there. A reload is not another.
"""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from wsdm_adapt.arrays import Ints
from wsdm_adapt.model import Model
from wsdm_adapt.store import counts, nodes
from wsdm_adapt.store.database import Database

if TYPE_CHECKING:
    import sqlite_utils


def _offers(view: str) -> str:
    """Return the condition that a row of `views` of this name offered the row `seen`."""
    return f"""{view}.session = seen.session AND {view}.node = seen.source
        AND {view}.time <= seen.time AND {view}.shown || ',' LIKE '%,' || seen.node || ',%'"""


_IS_NO_REPEAT = """NOT EXISTS (
    SELECT 1 FROM views AS same
    WHERE same.session = seen.session AND same.node = seen.node
    AND same.source = seen.source AND same.id < seen.id
)"""
_NEW = f"""views AS seen WHERE seen.id > ? AND seen.source != {nodes.UNKNOWN}
    AND EXISTS (SELECT 1 FROM views AS offer WHERE {_offers("offer")}) AND {_IS_NO_REPEAT}"""
# One worker may store a quick click before another has stored the view whose block it was on.
# "+ 0" keeps a planner from walking through all the older views.
_STORED_EARLY = f"""views AS offer CROSS JOIN views AS seen
    WHERE offer.id > ? AND seen.id + 0 <= ? AND {_offers("offer")} AND {_IS_NO_REPEAT}
    AND NOT EXISTS (SELECT 1 FROM views AS old WHERE old.id + 0 <= ? AND {_offers("old")})"""


class BlockClick(NamedTuple):
    """A session's click, between pages as the store numbers them."""

    session: int
    source: int
    target: int


def create_tables(schema: "sqlite_utils.Database") -> None:
    key = ("day", "source", "target")
    schema.table("block_clicks").create(dict.fromkeys([*key, "count"], int), pk=key)


def completed_after(db: Database, view_id: int) -> list[BlockClick]:
    """Return the clicks for which the later-stored of the two views comes after this id."""
    columns = "seen.session AS session, seen.source AS source, seen.node AS node"
    clicks = f"(SELECT {columns} FROM {_NEW} UNION SELECT {columns} FROM {_STORED_EARLY}) AS clicks"
    return list(map(BlockClick._make, db.rows("session, source, node", clicks, [view_id] * 4)))


def add(db: Database, day: int, clicks: Sequence[BlockClick]) -> None:
    """Add the clicks to the day's counts."""
    if clicks:
        pairs = Counter((day, click.source, click.target) for click in clicks)
        rows = [(*key, count) for key, count in pairs.items()]
        counts.add_counts(db, "block_clicks", "day, source, target", rows)
        counts.add_tallies(db, day, {counts.BLOCK_CLICKS: len(clicks)})


def by_node(db: Database, sitemap: Model, first_day: int) -> tuple[Ints, Ints]:
    """Return the clicks in each node's block and those that led to it, anonymous ones included."""
    clicks = """(
        SELECT source, target, count FROM block_clicks WHERE day >= ? UNION ALL
        SELECT source, target, count FROM steps WHERE day >= ? AND offered = 1
    ) AS clicks"""
    translate = nodes.Translation(sitemap)

    def totals(end: str) -> Ints:
        sums = (
            f"(SELECT {end}, CAST(sum(count) AS BIGINT) AS total FROM {clicks} GROUP BY 1) AS sums"
        )
        numbers, total = db.integer_columns([end, "total"], sums, [first_day] * 2)
        return np.bincount(translate(db, numbers) + 1, total, sitemap.size + 1)[1:].astype(np.int64)

    return totals("source"), totals("target")
