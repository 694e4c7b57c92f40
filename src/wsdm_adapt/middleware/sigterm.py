"""Writes the queued views when SIGTERM arrives, since a process that it ends skips `atexit`."""

import signal
import sys
import threading
from types import FrameType
from weakref import WeakSet

from wsdm_adapt.worker.live import LiveEngine

# These handle signals in C, where Python cannot see it.
_EMBEDDING_SERVERS = {"uwsgi", "mod_wsgi"}


class SigtermHandler:
    """Closes the engines, and then does exactly what would have happened without it."""

    def __init__(self) -> None:
        self.engines: WeakSet[LiveEngine] = WeakSet()
        self.has_fired = False
        self._waiting: list[int] = []
        self._previous = signal.signal(signal.SIGTERM, self)
        # At Ctrl-C, uvicorn's workers stop by themselves, and its SIGTERM cuts `atexit` short.
        if callable(self._previous) and signal.getsignal(signal.SIGINT) == self._previous:
            signal.signal(signal.SIGINT, self)

    def __call__(self, number: int, frame: FrameType | None) -> None:
        self.has_fired = True
        self._waiting.append(number)
        if len(self._waiting) > 1:
            return  # It interrupted the flush. The server is to get signals in the order sent.
        try:
            for engine in list(self.engines):
                engine.close()
        finally:
            numbers, self._waiting = self._waiting, []
            for each in numbers:
                self._pass_on(each, frame)

    def _pass_on(self, number: int, frame: FrameType | None) -> None:
        if callable(self._previous):
            self._previous(number, frame)
        else:
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)


def close_on_sigterm(engine: LiveEngine, *, even_if_handled: bool) -> SigtermHandler | None:
    """A WSGI server with a handler of its own exits in the ordinary way, and needs no help."""
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or _EMBEDDING_SERVERS & sys.modules.keys():
        return None
    handler = signal.getsignal(signal.SIGTERM)
    if not isinstance(handler, SigtermHandler):
        if not (handler is signal.SIG_DFL or (even_if_handled and callable(handler))):
            return None
        handler = SigtermHandler()
    handler.engines.add(engine)
    return handler
