"""Notices that the server is stopping, in time to write the views that are still queued.

`atexit` is not enough: after a graceful stop, uvicorn ends the process by raising SIGTERM again.
"""

import signal
import threading
from collections.abc import Callable
from types import FrameType

from starlette.concurrency import run_in_threadpool
from starlette.types import Message, Receive


class StopWatcher:
    def __init__(self, flush: Callable[[], None]) -> None:
        self.is_stopping = False
        self._flush = flush
        self._is_watching = False

    def watch_lifespan(self, receive: Receive) -> Receive:
        started = False

        async def watched() -> Message:
            nonlocal started
            # An app that comes back for a second message will be told of the shutdown.
            self._is_watching |= started
            message = await receive()
            started = True
            if message["type"] == "lifespan.shutdown":
                await run_in_threadpool(self._flush)
            return message

        return watched

    def watch_signal(self) -> None:
        """For an app with no lifespan, such as Django. The server's own handler still runs."""
        if self._is_watching:
            return
        self._is_watching = True
        servers_handler = signal.getsignal(signal.SIGTERM)
        if not callable(servers_handler) or threading.current_thread() != threading.main_thread():
            return

        def handler(number: int, frame: FrameType | None) -> None:
            self.is_stopping = True
            try:
                self._flush()
            finally:
                servers_handler(number, frame)

        signal.signal(signal.SIGTERM, handler)
