"""A start that fails where raising would not stop it.

Starlette and FastAPI build what `add_middleware` names only when the server first calls them.
uvicorn takes an exception there for a missing lifespan, starts, and answers every request with 500.
"""

import traceback

from starlette.types import ASGIApp, Receive, Scope, Send

from wsdm_adapt.engine.notices import ProblemLog
from wsdm_adapt.errors import AdaptError


def is_starlette_building() -> bool:
    """Return whether Starlette is building its middleware, by the names on the stack.

    A running loop is no sign of it: uvicorn imports the site within one too.
    """
    callers = (frame.f_code.co_name for frame, _ in traceback.walk_stack(None))
    return "build_middleware_stack" in callers


class FailedStart:
    """Refuses the lifespan. Where there is none, as in a mounted app, the site runs unadapted."""

    def __init__(self, app: ASGIApp, error: AdaptError) -> None:
        self._app = app
        self._error = error
        self._notices = ProblemLog()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await receive()
            await send({"type": "lifespan.startup.failed", "message": str(self._error)})
            # As Starlette does after that message. Its test client waits for the exception.
            raise self._error
        self._notices.problem("starting", f"{self._error} Until then, no page is adapted.")
        await self._app(scope, receive, send)
