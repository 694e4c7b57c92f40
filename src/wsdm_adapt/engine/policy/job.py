"""A run on a thread of its own, so that a long trigger holds up neither the store nor requests."""

import os
import time
from collections.abc import Callable

from wsdm_adapt.asl import Effects, Run
from wsdm_adapt.native import unpatched

_LONG_CPU_SECONDS = 0.3
# Busy requests can starve a job, and other workers' news must still arrive in two seconds.
_LONG_SECONDS = 1


class _Cancelled(BaseException):
    pass


class Job:
    """Starts at once. It counts as long when it has taken much time, and is then not waited for."""

    def __init__(self, run: Run, work: Callable[[], Effects]) -> None:
        self._process = os.getpid()
        self._work = work
        self._began = time.monotonic()
        self._outcome: Effects | Exception | None = None
        self._is_cancelled = False
        self._is_long = False
        self._sleep = unpatched("time", "sleep")
        self._running = unpatched("_thread", "allocate_lock")()
        self._running.acquire()
        run.pause_with(self._pause)
        unpatched("_thread", "start_new_thread")(self._perform, ())

    def result(self, *, wait: bool) -> Effects | None:
        """None while a long job goes on. A short one is always waited for."""
        while self._outcome is None:
            if self._is_long and not wait:
                return None
            if self._running.acquire(timeout=0.02):
                self._running.release()
        if isinstance(self._outcome, Exception):
            raise self._outcome
        return self._outcome

    def cancel(self) -> None:
        self._is_cancelled = True
        if self._process == os.getpid():
            self._running.acquire(timeout=1)

    def _perform(self) -> None:
        try:
            self._outcome = self._work()
        except Exception as error:
            self._outcome = error
        except _Cancelled:
            pass
        finally:
            self._running.release()

    def _pause(self) -> None:
        if self._is_cancelled:
            raise _Cancelled
        waited = time.monotonic() - self._began
        self._is_long = time.thread_time() > _LONG_CPU_SECONDS or waited > _LONG_SECONDS
        # Otherwise a request would wait 5 ms for the interpreter lock, each time it needs it.
        self._sleep(0)
