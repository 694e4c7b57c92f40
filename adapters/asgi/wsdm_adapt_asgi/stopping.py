"""Notices that the server is stopping, in time to write the views that are still queued.

`atexit` is not enough: after a graceful stop, uvicorn ends the process by raising SIGTERM again.
"""

from starlette.concurrency import run_in_threadpool
from starlette.types import Message, Receive

from wsdm_adapt.middleware.sigterm import SigtermHandler, close_on_sigterm
from wsdm_adapt.worker.live import LiveEngine


class StopWatcher:
    def __init__(self, engine: LiveEngine) -> None:
        self._engine = engine
        self.is_watching = False
        self._sigterm: SigtermHandler | None = None

    def watch_lifespan(self, receive: Receive) -> Receive:
        started = False

        async def watched() -> Message:
            nonlocal started
            # An app that comes back for a second message will be told of the shutdown.
            self.is_watching |= started
            message = await receive()
            started = True
            if message["type"] == "lifespan.shutdown":
                await run_in_threadpool(self._engine.close)
            return message

        return watched

    def watch_signal(self) -> None:
        """An app with no lifespan, such as Django, leaves only the signal to go by."""
        self.is_watching = True
        self._sigterm = close_on_sigterm(self._engine, even_if_handled=True)

    def after_view(self) -> None:
        """A view that was under way when the signal came has missed that flush."""
        if self._sigterm and self._sigterm.has_fired:
            self._engine.close()
