"""Records the last batch that each worker's outbox has stored, so that none is stored twice.

A receipt is a row of the settings. Its value is the batch's number and the day, at fixed widths.
"""

from wsdm_adapt.store.database import Database

_PREFIX = "receipt: "
# A worker that stops cleanly removes its own. Those of the others are kept this long.
_DAYS_KEPT = 30


def claim(db: Database, sender: str, number: int, day: int) -> bool:
    """Return whether this batch is new, and note it. Call it in the transaction that stores it."""
    if number == 1:
        sql = "DELETE FROM settings WHERE name LIKE ? AND substr(value, 14) < ?"
        db.execute(sql, [f"{_PREFIX}%", f"{day - _DAYS_KEPT:07d}"])
    sql = (
        "INSERT INTO settings (name, value) VALUES (?, ?)"
        " ON CONFLICT (name) DO UPDATE SET value = excluded.value"
        " WHERE substr(settings.value, 1, 12) < substr(excluded.value, 1, 12)"
    )
    return db.execute(sql, [_PREFIX + sender, f"{number:012d} {day:07d}"]).rowcount == 1


def remove(db: Database, sender: str) -> None:
    """Delete the receipt of a sender whose batches are all stored."""
    with db.transaction():
        db.execute("DELETE FROM settings WHERE name = ?", [_PREFIX + sender])
