"""Starts and stops a worker's two threads, in whichever process the worker turns out to be."""

import atexit
import os

from wsdm_adapt.engine.notices import Notices
from wsdm_adapt.worker.follower import Follower
from wsdm_adapt.worker.recorder import Recorder
from wsdm_adapt.worker.routine import Routine

_STOP_WAIT_SECONDS = 5


class Threads:
    """Writing has a thread of its own, so that no slow sitemap or trigger holds views back."""

    def __init__(self, recorder: Recorder, follower: Follower, notices: Notices) -> None:
        self._recorder = recorder
        self._follower = follower
        self._notices = notices
        self._by_process: dict[int, tuple[Routine, Routine]] = {}

    def wake(self) -> None:
        """Starts them, once in each process. Not every server runs Python's fork hooks."""
        if os.getpid() not in self._by_process:
            self._start()

    def sync(self) -> None:
        """Does their work now: what is queued is written, and the snapshot shows it."""
        self.wake()
        writing, following = self._by_process[os.getpid()]
        writing.run_now()
        following.run_now()
        # The first round may have stored pages, which the second builds on.
        following.run_now()

    def flush(self) -> None:
        """Writes what is queued now, from any thread."""
        if routines := self._by_process.get(os.getpid()):
            routines[0].run_now()

    def close(self) -> None:
        """Writes what is queued and stops them. A later request starts them again."""
        if routines := self._by_process.get(os.getpid()):
            writing, following = routines
            writing.stop(self._recorder.finish, _STOP_WAIT_SECONDS)
            following.stop(self._follower.finish, _STOP_WAIT_SECONDS)
            self._by_process.clear()
            atexit.unregister(self.close)

    def _start(self) -> None:
        writing = Routine(self._recorder.flush, self._notices)
        following = Routine(self._follower.refresh, self._notices)
        routines = writing, following
        # Of several threads that get here at once, one wins.
        if self._by_process.setdefault(os.getpid(), routines) is not routines:
            return
        if len(self._by_process) > 1:
            self._by_process = {os.getpid(): routines}
            self._recorder.leave_to_parent()
            self._follower.leave_to_parent()
        atexit.register(self.close)
        writing.start()
        following.start()
