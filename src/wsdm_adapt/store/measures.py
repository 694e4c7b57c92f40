"""Daily tallies of how blocks fare: clicks on them, and the time that they add to a response.

They share the table of outcomes, in which a prefix sets them apart.
"""

from wsdm_adapt.store import nodes
from wsdm_adapt.store.counts import MEASURE
from wsdm_adapt.store.database import Database

BLOCK_CLICKS = MEASURE + "block clicks"
ANONYMOUS_VIEWS = MEASURE + "anonymous views"
ADDED_MICROSECONDS = MEASURE + "added microseconds"
# A histogram. Each bucket counts the responses above the bound before it, up to its own.
ADDED_TIME_BOUNDS = (25, 50, 100, 200, 350, 500, 1000, 2000, 5000, 10_000, 50_000)
ADDED_TIME_BUCKETS = tuple(f"{MEASURE}added up to {up} us" for up in (*ADDED_TIME_BOUNDS, "any"))

# True of a row of `views AS seen` that was reached from a page whose block, in the same session,
# linked to it. Links keep their URLs, so this is all that tells a click. A reload is not another.
IS_BLOCK_CLICK = f"""
    seen.source != {nodes.UNKNOWN}
    AND EXISTS (
        SELECT 1 FROM views AS earlier
        WHERE earlier.session = seen.session AND earlier.node = seen.source
        AND earlier.time <= seen.time AND earlier.shown || ',' LIKE '%,' || seen.node || ',%'
    ) AND NOT EXISTS (
        SELECT 1 FROM views AS same
        WHERE same.session = seen.session AND same.node = seen.node
        AND same.source = seen.source AND same.id < seen.id
    )
"""


def count_block_clicks(db: Database, after_view: int) -> int:
    sql = f"SELECT count(*) FROM views AS seen WHERE seen.id > ? AND {IS_BLOCK_CLICK}"
    return int(db.value(sql, [after_view]))
