"""Tells the owner of each problem once, however often it is met."""

import logging
import time
from pathlib import Path

log = logging.getLogger("wsdm_adapt")

_QUIET_SECONDS = 60


class ProblemLog:
    """Logs a problem when it begins and when it ends."""

    def __init__(self) -> None:
        self._troubled: dict[str, set[object]] = {}
        self._told: set[str] = set()
        self._told_at: dict[str, float] = {}

    def problem(
        self,
        topic: str,
        message: str,
        who: object = None,
        *,
        trace: bool = False,
        shared: Path | None = None,
    ) -> None:
        """Warn of a problem unless that has been done. `who` tells apart those who meet it.

        `shared` is a file by which workers agree that one of them tells it.
        """
        self._troubled.setdefault(topic, set()).add(who)
        now = time.monotonic()
        # A problem that comes and goes is not news each time. One that then stays is told late.
        is_quiet = now < self._told_at.get(topic, -_QUIET_SECONDS) + _QUIET_SECONDS
        if not (topic in self._told or is_quiet):
            self._told.add(topic)
            self._told_at[topic] = now
            if shared is None or _is_first_to_tell(shared):
                log.warning("%s", message, exc_info=trace)

    def hand_over(self, topic: str, who: object, successor: object) -> None:
        """Let the successor's `solved` end a problem that `who` has met."""
        if who in (troubled := self._troubled.get(topic, set())):
            troubled.discard(who)
            troubled.add(successor)

    def solved(self, topic: str, who: object = None) -> None:
        """Note that `who` has succeeded. The problem ends once all who met it have."""
        troubled = self._troubled.get(topic)
        if troubled and who in troubled:
            troubled.discard(who)
            if not troubled and topic in self._told:
                self._told.discard(topic)
                log.info("Working again: %s.", topic)


def _is_first_to_tell(marker: Path) -> bool:
    """Return whether this process made the marker. It is empty, so a full disk takes it."""
    try:
        if marker.exists() and abs(time.time() - marker.stat().st_mtime) > _QUIET_SECONDS:
            marker.unlink()
        marker.touch(0o600, exist_ok=False)
    except OSError as error:
        return not isinstance(error, FileExistsError)
    return True
