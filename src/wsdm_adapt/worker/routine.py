"""Work that a real thread repeats, also under gevent."""

import time
from collections.abc import Callable

from wsdm_adapt.engine.notices import Notices
from wsdm_adapt.native import unpatched

# From one round's start to the next. A view is written in one round and read in the next or the
# one after, inside two seconds. A round can be slow, as it waits for the interpreter at each query.
_PERIOD_SECONDS = 0.45
_LEAST_PAUSE_SECONDS = 0.1


class Routine:
    """The job takes one argument, `hurry`: whether to do now what it would rather put off."""

    def __init__(self, job: Callable[[bool], None], notices: Notices) -> None:
        self._job = job
        self._notices = notices
        self._busy = unpatched("_thread", "allocate_lock")()
        self._is_stopped = False

    def start(self) -> None:
        unpatched("_thread", "start_new_thread")(self._repeat, ())

    def run_now(self) -> None:
        with self._busy:
            self._job(True)

    def stop(self, last_words: Callable[[], None], wait_seconds: float) -> None:
        """Calls `last_words` once the job is not running, unless that takes too long."""
        self._is_stopped = True
        if self._busy.acquire(timeout=wait_seconds):
            try:
                last_words()
            finally:
                self._busy.release()

    def _repeat(self) -> None:
        sleep = unpatched("time", "sleep")
        while not self._is_stopped:
            next_round = time.monotonic() + _PERIOD_SECONDS
            with self._busy:
                if not self._is_stopped:
                    self._run_guarded()
            sleep(max(next_round - time.monotonic(), _LEAST_PAUSE_SECONDS))

    def _run_guarded(self) -> None:
        try:
            self._job(False)
        except Exception as error:
            topic = f"background work ({type(error).__name__})"
            self._notices.problem(topic, f"Background work failed: {error}", trace=True)
