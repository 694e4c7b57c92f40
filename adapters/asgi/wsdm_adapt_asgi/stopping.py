"""Notices that the server is stopping, in time to write the views that are still queued.

`atexit` is not enough: after a graceful stop, uvicorn ends the process by raising SIGTERM again.
"""

from starlette.concurrency import run_in_threadpool
from starlette.types import Message, Receive

from wsdm_adapt.middleware.sigterm import SigtermHandler, close_on_sigterm
from wsdm_adapt.worker.live import LiveEngine


class StopWatcher:
    """Empties the outbox at the end of a lifespan, or else at SIGTERM."""

    def __init__(self, engine: LiveEngine) -> None:
        self._engine = engine
        self.is_watching = self._has_shut_down = False
        self._sigterm: SigtermHandler | None = None

    def watch_lifespan(self, receive: Receive) -> Receive:
        """Return a `receive` that acts on the shutdown before the app hears of it."""
        started = False

        async def watched() -> Message:
            nonlocal started
            # An app that comes back for a second message will be told of the shutdown.
            self.is_watching |= started
            message = await receive()
            started = True
            if message["type"] == "lifespan.shutdown":
                # Mangum runs a whole lifespan around each call, and the process is then frozen.
                # From the second on, the threads and connections are kept for the next.
                stop = self._engine.lifecycle.pause if self._has_shut_down else self._engine.close
                self._has_shut_down = True
                await run_in_threadpool(stop)
            return message

        return watched

    def watch_signal(self) -> None:
        """Watch for SIGTERM, which is all that an app with no lifespan, such as Django, has."""
        self.is_watching = True
        self._sigterm = close_on_sigterm(self._engine, even_if_handled=True)

    def after_view(self) -> None:
        """Save a view that was under way when the signal came, and so missed that flush."""
        if self._sigterm and self._sigterm.has_fired:
            self._engine.lifecycle.save()
