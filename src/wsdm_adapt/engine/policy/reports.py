"""What a policy tells the operator, without flooding the log from every request."""

import time
from collections.abc import Iterable

from wsdm_adapt.asl import RunError
from wsdm_adapt.engine.notices import log

_QUIET_SECONDS = 60
# A title or an id must not be able to forge a line of the log.
_ON_ONE_LINE = dict.fromkeys([*range(32), 0x7F, 0x85, 0x2028, 0x2029], " ")


class PolicyLog:
    """Logs a policy's alerts, and its errors once a minute for each place."""

    def __init__(self) -> None:
        self._told_at: dict[object, float] = {}

    def errors(self, errors: Iterable[RunError]) -> None:
        """Log each error, unless one at the same place was logged recently."""
        for error in errors:
            now = time.monotonic()
            if now >= self._told_at.get(error.at, -_QUIET_SECONDS) + _QUIET_SECONDS:
                self._told_at[error.at] = now
                log.warning("%s. That firing is undone.", str(error).translate(_ON_ONE_LINE))

    def alerts(self, alerts: Iterable[str]) -> None:
        for alert in alerts:
            log.warning("Policy alert: %s", alert.translate(_ON_ONE_LINE))
