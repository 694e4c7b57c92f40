"""Keeps work that can wait, such as parsing pages, out of the requests' 99th percentile.

Python runs one thread at a time, so a request that arrives during such work waits for it. Each
request earns the work a small share of one such wait, and a piece of work starts once the waits
that it is likely to cause have been earned. At 200 requests a second, 10 ms of work holds up two
of them, so it may run once in 1,000 requests. Between visitors it holds up none, and runs at once.
"""

import time
from collections.abc import Callable
from typing import NamedTuple

# Three kinds of work have an allowance each, and together they stay under one request in 100.
_WAITS_EARNED_PER_REQUEST = 0.002
# In a worker that is never idle the threads take turns, and each of ours holds up one request.
_MOST_WAITS_PER_SECOND = 1000
# In hand at the start, and the most that is left over after a piece of work.
_SPARE_WAITS = 1.0
_SPARE_WAITS_IF_PRESSING = 3.0
# Pressing work earns as if there were at least this many requests a second.
_LEAST_RATE_IF_PRESSING = 100


class _Reading(NamedTuple):
    time: float
    requests: int

    def rate_since(self, then: "_Reading") -> float:
        return (self.requests - then.requests) / max(self.time - then.time, 1e-6)


class Allowance:
    """Work that `is_pressing` starts with more in hand, and is not kept long by a quiet site."""

    def __init__(self, count_requests: Callable[[], int], *, is_pressing: bool) -> None:
        self._count_requests = count_requests
        self._least_rate = _LEAST_RATE_IF_PRESSING if is_pressing else 0
        self._waits = self._spare_waits = _SPARE_WAITS_IF_PRESSING if is_pressing else _SPARE_WAITS
        self._last_round = self._this_round = self._last_asked = self._read()

    def begin_round(self) -> None:
        """The rate of requests is taken from the beginning of the round before this one."""
        self._last_round, self._this_round = self._this_round, self._read()

    def take(self, seconds: float) -> bool:
        """Whether about this much work may be done now. If so, it is paid for."""
        now, then = self._read(), self._last_asked
        requests = max(now.requests - then.requests, self._least_rate * (now.time - then.time))
        self._waits += requests * _WAITS_EARNED_PER_REQUEST
        self._last_asked = now
        cost = seconds * min(now.rate_since(self._last_round), _MOST_WAITS_PER_SECOND)
        if cost > self._waits:
            return False
        self._waits = min(self._waits - cost, self._spare_waits)
        return True

    def _read(self) -> _Reading:
        return _Reading(time.monotonic(), self._count_requests())
