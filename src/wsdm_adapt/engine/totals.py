"""The store's tallies since its start, as totals that on one host never fall.

Monitoring takes any fall for a restart, and then counts the whole total as new. So a host's
workers share a file of what they last told, and add to it only what the store has gained. The
file also answers while the store is away.
"""

from collections import Counter
from pathlib import Path
from typing import NamedTuple

from wsdm_adapt.archive.arrayfile import map_arrays, write_arrays
from wsdm_adapt.config import Config
from wsdm_adapt.engine.notices import ProblemLog
from wsdm_adapt.errors import StoreError
from wsdm_adapt.store import cache_folder, counts, open_store, settings, views
from wsdm_adapt.store.files import private_lock

STORED_VIEWS = "stored views"
DROPPED = "dropped: the queue for the store was full"
UNSTORABLE = "dropped: the view could not be stored"

# Twice this is well within Prometheus's default of 10 s for a scrape.
_WAIT_SECONDS = 2
_TOPIC = "keeping the metrics"


class _Reading(NamedTuple):
    """What a host keeps between scrapes."""

    store: str  # its id
    stored: dict[str, int]  # the tallies that it held
    told: dict[str, int]  # the totals that monitoring was given


def read_totals(config: Config, notices: ProblemLog) -> tuple[dict[str, int] | None, bool]:
    """Return the totals, or None if this host has never read any; and whether they are fresh."""
    path = cache_folder(config) / "totals"
    try:
        path.parent.mkdir(0o700, exist_ok=True)
        with private_lock(path.with_suffix(".lock")).acquire(_WAIT_SECONDS):
            if reading := _read_store(config, _read_file(path)):
                write_arrays(path, reading._asdict(), {})
        notices.solved(_TOPIC)
    except TimeoutError:
        reading = None
    except OSError as error:
        notices.problem(_TOPIC, f"{path}: {error.strerror}. Metrics now need the store to be up.")
        reading = _read_store(config, _read_file(path))
    latest = reading or _read_file(path)
    return latest.told if latest else None, reading is not None


def _read_file(path: Path) -> _Reading | None:
    try:
        return _Reading(**map_arrays(path)[0])
    except (OSError, ValueError):
        return None


def _read_store(config: Config, last: _Reading | None) -> _Reading | None:
    try:
        with open_store(config, create=False, wait_seconds=_WAIT_SECONDS) as db, db.reading():
            if not db.exists:
                return None
            store = settings.get(db, settings.STORE_ID) or ""
            stored = counts.all_tallies(db) | {STORED_VIEWS: settings.revision(db, views.VIEWS)}
    except StoreError:
        return None
    # Monitoring has one counter for all dropped views.
    stored[DROPPED] = stored.get(DROPPED, 0) + stored.pop(UNSTORABLE, 0)
    if last is None:
        return _Reading(store, stored, stored)
    # What a restored or copied store begins with is no new traffic.
    gained = Counter(stored) - Counter(last.stored) if store == last.store else Counter()
    return _Reading(store, stored, Counter(last.told) + gained)
