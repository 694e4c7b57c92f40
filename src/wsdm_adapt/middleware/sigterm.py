"""Writes the queued views when SIGTERM arrives, since a process that it ends skips `atexit`."""

import os
import signal
import sys
import threading
from types import FrameType
from weakref import WeakSet

from wsdm_adapt.native import start_thread
from wsdm_adapt.worker.live import LiveEngine

# These handle signals in C, where Python cannot see it.
_EMBEDDING_SERVERS = {"uwsgi", "mod_wsgi"}


class SigtermHandler:
    """Closes the engines, and then does exactly what would have happened without it.

    The main thread may be serving requests, so another closes them and then signals again.
    """

    def __init__(self) -> None:
        self.engines: WeakSet[LiveEngine] = WeakSet()
        self.has_fired = self._has_closed = False
        # The server is to get signals in the order sent.
        self._waiting: list[int] = []
        self._previous = signal.signal(signal.SIGTERM, self)
        # At Ctrl-C, uvicorn's workers stop by themselves, and its SIGTERM cuts `atexit` short.
        if callable(self._previous) and signal.getsignal(signal.SIGINT) == self._previous:
            signal.signal(signal.SIGINT, self)

    def __call__(self, number: int, frame: FrameType | None) -> None:
        self.has_fired = True
        if not self._has_closed:
            self._waiting.append(number)
            if len(self._waiting) > 1:
                return
            if any(engine.lifecycle.is_running for engine in self.engines):
                start_thread(self._close, list(self.engines))
                return
        numbers, self._waiting, self._has_closed = self._waiting, [], False
        for each in numbers:
            self._pass_on(each, frame)

    def _close(self, engines: list[LiveEngine]) -> None:
        try:
            for engine in engines:
                engine.close()
        finally:
            self._has_closed = True
            # A server that heard the signal by another way may have put its handler away by now.
            if signal.getsignal(signal.SIGTERM) is self:
                os.kill(os.getpid(), signal.SIGTERM)

    def _pass_on(self, number: int, frame: FrameType | None) -> None:
        if callable(self._previous):
            self._previous(number, frame)
        else:
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)


def close_on_sigterm(engine: LiveEngine, *, even_if_handled: bool) -> SigtermHandler | None:
    """Have SIGTERM close the engine, and return the handler if there is one.

    A WSGI server with a handler of its own exits in the ordinary way, and needs no help.
    """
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
