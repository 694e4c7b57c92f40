"""Looks at a store's locks."""

from pathlib import Path

from wsdm_adapt.store.files import HeldLock


def a_writer_waits(db):
    """Returns whether another connection waits to write to this store."""
    if db.name.startswith("postgresql://"):
        return db.value("SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND NOT granted")
    place_in_queue = HeldLock.acquire(Path(f"{db.name}.queue"), deadline=0)
    if place_in_queue:
        place_in_queue.release()
    return place_in_queue is None
