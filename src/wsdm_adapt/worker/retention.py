"""Deletes what is older than `[store] retention_days`, a little at a time."""

from wsdm_adapt.store import Database, erasing, settings
from wsdm_adapt.store.counts import SECONDS_PER_DAY, day_of
from wsdm_adapt.store.views import MICROSECONDS, REWRITES

_SECONDS_BETWEEN_SWEEPS = 3600
# Few enough that other writers wait only some tens of milliseconds.
_SESSIONS_PER_STEP = 2000
_LAST_SWEEP = "last retention sweep"


class Retention:
    def __init__(self, days: int) -> None:
        self._seconds = days * SECONDS_PER_DAY
        self._due = 0.0
        # Workers are told of deleted sessions once, at the end of a sweep.
        self._owes_a_rebuild = False

    def step(self, db: Database, now: float) -> None:
        """One short transaction of a sweep, if one is due or under way."""
        if now < self._due:
            return
        with db.transaction():
            # Every sweep that deletes costs a rebuild, so all workers share one an hour.
            self._due = float(settings.get(db, _LAST_SWEEP) or 0) + _SECONDS_BETWEEN_SWEEPS
            if now < self._due and not self._owes_a_rebuild:
                return
            oldest_kept = now - self._seconds
            cut = int(oldest_kept * MICROSECONDS)
            if expired := erasing.sessions_idle_since(db, cut, _SESSIONS_PER_STEP):
                erasing.delete_sessions(db, expired)
                self._owes_a_rebuild = True
            if len(expired) == _SESSIONS_PER_STEP:
                return
            if erasing.delete_steps_before(db, day_of(oldest_kept)) or self._owes_a_rebuild:
                settings.advance(db, REWRITES)
            settings.put(db, _LAST_SWEEP, str(now))
        self._owes_a_rebuild = False
