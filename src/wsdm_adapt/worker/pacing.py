"""Decides when background work runs: by a period, a backoff after failure, and a work budget."""

import math
from collections.abc import Callable
from typing import NamedTuple

Clock = Callable[[], float]

_FIRST_BACKOFF_SECONDS = 0.1

# Three kinds of work have a budget each, and together they stay under one request in 100.
_WAITS_EARNED_PER_REQUEST = 0.002
# In a worker that is never idle the threads take turns, and each of ours holds up one request.
_MOST_WAITS_PER_SECOND = 1000
# The balance at the start, and the most that is left over after a piece of work.
_SPARE_WAITS = 1.0
_SPARE_WAITS_IF_URGENT = 3.0
# Lowest request rate assumed when budgeting urgent work, so that it still runs on an idle site.
_LEAST_RATE_IF_URGENT = 20

# A step of the wall clock by more than this is doubted until it has lasted that long.
_LARGEST_TRUSTED_STEP_SECONDS = 30
_DOUBT_SECONDS = 10


class Pace:
    """When one piece of repeated work is next due, on a monotonic clock.

    It is due every `period`. After each run it also rests, so that it takes at most `share` of the
    time, and after a failure it waits out a backoff that doubles.
    """

    def __init__(self, period: float, share: float = 1, longest_rest: float = math.inf) -> None:
        self._period = period
        self._share = share
        self._longest_rest = longest_rest
        self._period_ends = self._rest_ends = -math.inf
        self._backoff = self._last_cost = 0.0

    def due_at(self, *, early: bool = False) -> float:
        """Return when the work may next start. `early` skips the period, but no rest or backoff."""
        return self._rest_ends if early else max(self._period_ends, self._rest_ends)

    def note_success(self, started: float, cost: float) -> None:
        """Schedule the run after one that took `cost` seconds."""
        # It takes two slow runs in a row to slow the pace, since one may be a cold start.
        rest = min(min(cost, self._last_cost) / self._share, self._longest_rest)
        self._period_ends, self._rest_ends = started + self._period, started + rest
        self._backoff, self._last_cost = 0, cost

    def note_failure(self, now: float, longest_backoff: float) -> None:
        """Schedule another try."""
        self._backoff = min(2 * self._backoff + _FIRST_BACKOFF_SECONDS, longest_backoff)
        self._period_ends = self._rest_ends = now + self._backoff


class _RequestCount(NamedTuple):
    """How many requests had been served by a time."""

    time: float
    requests: int

    def rate_since(self, then: "_RequestCount") -> float:
        return (self.requests - then.requests) / max(self.time - then.time, 1e-6)


class WorkBudget:
    """Keeps work that can wait, such as parsing pages, out of the requests' 99th percentile.

    Python runs one thread at a time, so a request that arrives during such work waits for it. Each
    request earns the work a small share of one such wait, and a piece of work starts once the
    waits that it is likely to cause have been earned. At 200 requests a second, 10 ms of work
    holds up two of them, so it may run once in 1,000 requests. Between visitors it holds up none,
    and runs at once.
    """

    def __init__(self, clock: Clock, count_requests: Callable[[], int], *, is_urgent: bool) -> None:
        self._clock = clock
        self._count_requests = count_requests
        self._least_rate = _LEAST_RATE_IF_URGENT if is_urgent else 0
        self._waits = self._spare_waits = _SPARE_WAITS_IF_URGENT if is_urgent else _SPARE_WAITS
        self._last_run = self._this_run = self._last_asked = self._read()

    def begin_run(self) -> None:
        """Note that the job has started. The request rate is measured from its previous start."""
        self._last_run, self._this_run = self._this_run, self._read()

    def take(self, seconds: float) -> bool:
        """Return whether about this much work may be done now, and if so pay for it."""
        now, then = self._read(), self._last_asked
        requests = max(now.requests - then.requests, self._least_rate * (now.time - then.time))
        self._waits += requests * _WAITS_EARNED_PER_REQUEST
        self._last_asked = now
        cost = seconds * min(now.rate_since(self._last_run), _MOST_WAITS_PER_SECOND)
        if cost > self._waits:
            return False
        self._waits = min(self._waits - cost, self._spare_waits)
        return True

    def _read(self) -> _RequestCount:
        return _RequestCount(self._clock(), self._count_requests())


class TokenBucket:
    """Allows `size` things at once, and then one every `seconds`."""

    def __init__(self, clock: Clock, size: int, seconds: float) -> None:
        self._clock = clock
        self._size = size
        self._seconds = seconds
        self._full_at = -math.inf

    def take(self) -> bool:
        """Return whether one more is allowed now, and if so count it."""
        now = self._clock()
        full_at = max(self._full_at, now) + self._seconds
        if is_allowed := full_at <= now + self._size * self._seconds:
            self._full_at = full_at
        return is_allowed


class SteadyClock:
    """The time of day for jobs, which ignores a jump of the wall clock until it has lasted.

    One wrong reading would otherwise end every session, fire triggers early and expire the history.
    """

    def __init__(self, wall: Clock, monotonic: Clock) -> None:
        self._wall = wall
        self._monotonic = monotonic
        # The wall clock's lead over the monotonic one; and a new lead, with when it was first seen.
        self._lead = wall() - monotonic()
        self._doubted: tuple[float, float] | None = None

    def __call__(self) -> float:
        wall, elapsed, doubted = self._wall(), self._monotonic(), self._doubted
        lead = wall - elapsed
        if abs(lead - self._lead) > _LARGEST_TRUSTED_STEP_SECONDS:
            if doubted is None or abs(lead - doubted[0]) > _LARGEST_TRUSTED_STEP_SECONDS:
                doubted = self._doubted = lead, elapsed
            if elapsed < doubted[1] + _DOUBT_SECONDS:
                return elapsed + self._lead
        self._lead, self._doubted = lead, None
        return wall

    def accept(self) -> bool:
        """Believe the wall clock at once, and return whether it had jumped."""
        old, self._lead = self._lead, self._wall() - self._monotonic()
        return abs(self._lead - old) > _LARGEST_TRUSTED_STEP_SECONDS
