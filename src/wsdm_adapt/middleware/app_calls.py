"""Waiting, on a job's thread, for a call of the app that runs somewhere else."""

import time
from collections.abc import Callable

from wsdm_adapt.errors import AdaptError
from wsdm_adapt.ingest.fetch import Fetched
from wsdm_adapt.native import new_lock
from wsdm_adapt.worker.jobs.pages import ReadingStopped
from wsdm_adapt.worker.scheduler import JobContext

_STEP_SECONDS = 0.05


def wait_for_app(
    has_answered: Callable[[float], bool], context: JobContext, seconds: float
) -> None:
    """Block until the app has answered. `has_answered` waits as long as it is told to."""
    deadline = time.monotonic() + seconds
    while not has_answered(_STEP_SECONDS):
        if context.is_cancelled:
            raise ReadingStopped
        if time.monotonic() > deadline:
            raise AdaptError(f"the app took over {seconds:g} seconds")


class PendingCall:
    """A call that one thread or greenlet runs and another waits for.

    A `Future` would not do, since gevent replaces the locks that it is built on.
    """

    def __init__(self, call: Callable[[], Fetched]) -> None:
        self._call = call
        self._outcome: Fetched | BaseException = ReadingStopped()
        self._running = new_lock()
        self._running.acquire()

    @property
    def is_pending(self) -> bool:
        return self._running.locked()

    def run(self) -> None:
        try:
            self._outcome = self._call()
        except (Exception, ReadingStopped) as error:
            self._outcome = error
        except BaseException as error:
            self._outcome = AdaptError(f"the app raised {error!r}")
        finally:
            self._running.release()

    def result(self, context: JobContext, seconds: float) -> Fetched:
        wait_for_app(lambda step: self._running.acquire(timeout=step), context, seconds)
        self._running.release()
        if isinstance(self._outcome, BaseException):
            raise self._outcome
        return self._outcome
