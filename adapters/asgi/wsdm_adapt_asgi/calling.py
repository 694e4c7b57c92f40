"""Calls an ASGI app from the background, as one more task on the server's loop."""

import asyncio
from collections.abc import Callable, Iterator
from concurrent.futures import wait
from contextlib import contextmanager
from functools import partial
from typing import Any

from starlette.types import ASGIApp, Scope

from wsdm_adapt.ingest.crawl.apps import AppRequest, get_from_asgi
from wsdm_adapt.ingest.fetch import Fetched
from wsdm_adapt.middleware.app_calls import PendingCall, wait_for_app
from wsdm_adapt.middleware.app_reader import AppCall
from wsdm_adapt.native import start_thread
from wsdm_adapt.worker.scheduler import JobContext


class ASGICaller:
    """`mark` returns the keys by which the middleware and the app know a request as ours.

    With `is_added`, the middleware is one of a Starlette app's own. Our requests then go through
    that whole app, since middleware further out may guard pages or give views what they need.
    """

    # Our calls run beside the visitors'.
    seconds_held = 0.0

    def __init__(
        self, app: ASGIApp, mark: Callable[[AppRequest], dict[str, Any]], *, is_added: bool
    ) -> None:
        self._app = app
        self._mark = mark
        self._is_added = is_added
        self._loop: asyncio.AbstractEventLoop | None = None
        self._lifespan_state: dict[str, Any] | None = None
        self._request_state: dict[str, Any] | None = None

    def follow(self, scope: Scope) -> None:
        """Note the server's loop, which the app's connections belong to, and the app's state."""
        if scope["type"] == "lifespan":
            self._lifespan_state = scope.get("state")
        if (loop := _running_loop()) is not self._loop or self._request_state is None:
            self._loop = loop
            self._request_state = dict(scope.get("state", {})) if scope["type"] == "http" else None
            if self._is_added:
                self._app = scope.get("app", self._app)

    @contextmanager
    def open(self, context: JobContext) -> Iterator[AppCall]:
        """Give a way to call the app."""
        yield partial(self._call, context)

    def _call(self, context: JobContext, request: AppRequest) -> Fetched:
        loop = self._loop
        # `sync` may be called on the loop, which can then run nothing else.
        if loop and loop.is_running() and loop is not _running_loop():
            call = self._get(request)
            answer = asyncio.run_coroutine_threadsafe(call, loop)

            def has_ended(seconds: float) -> bool:
                return bool(wait([answer], seconds).done) or answer.done() or loop.is_closed()

            try:
                wait_for_app(has_ended, context, request.seconds)
            finally:
                if not loop.is_closed():
                    answer.cancel()
            # A test client's loop lasts for one request, and may end before or during the call.
            if answer.done() and not answer.cancelled():
                return answer.result()
            if loop.is_closed():
                call.close()
        pending = PendingCall(lambda: asyncio.run(self._get(request)))
        start_thread(pending.run)
        return pending.result(context, request.seconds)

    async def _get(self, request: AppRequest) -> Fetched:
        state = self._lifespan_state
        if state is None:
            # Middleware further out may have put the visitor in a request's state.
            state = {} if request.is_page else self._request_state or {}
        return await get_from_asgi(
            self._app, request, {"state": dict(state), **self._mark(request)}
        )


def _running_loop() -> asyncio.AbstractEventLoop | None:
    try:
        return asyncio.get_running_loop()
    except RuntimeError:  # Trio has no such loop.
        return None
