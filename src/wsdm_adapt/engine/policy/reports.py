"""What a policy tells the operator, without flooding the log from every request."""

import time
from collections.abc import Iterable

from wsdm_adapt.asl import RunError
from wsdm_adapt.asl.syntax import Position
from wsdm_adapt.engine.notices import log

_QUIET_SECONDS = 60
# A title or an id must not be able to forge a line of the log.
_ON_ONE_LINE = dict.fromkeys([*range(32), 0x7F, 0x85, 0x2028, 0x2029], " ")

# By version and place, the latest cause and the number of errors.
_Errors = dict[tuple[int, Position], tuple[str, int]]


class PolicyLog:
    """Logs a policy's alerts, and its errors once a minute for each place."""

    def __init__(self) -> None:
        # The number of the version in force, or 0 if the store has given it none.
        self.version = 0
        self._told_at: dict[object, float] = {}
        self._unsaved: _Errors = {}

    def take_errors(self) -> _Errors:
        """Return the errors since the last call."""
        taken, self._unsaved = self._unsaved, {}
        return taken.copy()

    def errors(self, errors: Iterable[RunError]) -> None:
        """Log each error, unless one at the same place was logged recently."""
        for error in errors:
            if self.version and error.at:
                # Requests share this with no lock, so a count may fall a little short.
                _, count = self._unsaved.get(place := (self.version, error.at), ("", 0))
                self._unsaved[place] = error.cause, count + 1
            now = time.monotonic()
            if now >= self._told_at.get(error.at, -_QUIET_SECONDS) + _QUIET_SECONDS:
                self._told_at[error.at] = now
                log.warning("%s. That firing is undone.", str(error).translate(_ON_ONE_LINE))

    def alerts(self, alerts: Iterable[str]) -> None:
        for alert in alerts:
            log.warning("Policy alert: %s", alert.translate(_ON_ONE_LINE))
