"""Calls an ASGI app from our background thread, for a sitemap that the app generates."""

import asyncio
from concurrent.futures import wait
from contextlib import suppress
from typing import Any
from urllib.parse import quote, unquote

from starlette.types import ASGIApp, Message, Scope

from wsdm_adapt.http.headers import Headers
from wsdm_adapt.middleware.app_reader import AppAddress
from wsdm_adapt_asgi.headers import decode_headers, encode_headers

_TIMEOUT_SECONDS = 120


class AppCaller:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._loop: asyncio.AbstractEventLoop | None = None
        self._state: dict[str, Any] = {}

    def follow(self, scope: Scope) -> None:
        """The app's connections belong to the server's loop, and may be in the lifespan's state."""
        with suppress(RuntimeError):  # Trio has no such loop.
            if (loop := asyncio.get_running_loop()) is not self._loop:
                self._loop, self._state = loop, dict(scope.get("state", {}))

    def get(self, address: AppAddress, url: str) -> tuple[int, Headers, bytes]:
        loop = self._loop
        if loop and loop.is_running():
            call = self._get(address, url)
            answer = asyncio.run_coroutine_threadsafe(call, loop)
            while not (answer.done() or loop.is_closed()):
                wait([answer], timeout=0.1)
            # A test client's loop lasts for one request, and may end before or during the call.
            if answer.done() and not answer.cancelled():
                return answer.result()
            if loop.is_closed():
                call.close()
        return asyncio.run(self._get(address, url))

    async def _get(self, address: AppAddress, url: str) -> tuple[int, Headers, bytes]:
        path, _, query = url.partition("?")
        path = address.mount + unquote(path)
        scope = {
            "type": "http",
            "asgi": {"version": "3.0", "spec_version": "2.3"},
            "http_version": "1.1",
            "method": "GET",
            "scheme": address.scheme,
            "root_path": address.mount,
            "path": path,
            "raw_path": quote(path).encode(),
            "query_string": query.encode(),
            "headers": encode_headers(address.headers),
            "client": ("127.0.0.1", 0),
            "state": self._state.copy(),
        }
        requests: asyncio.Queue[Message] = asyncio.Queue()
        requests.put_nowait({"type": "http.request", "body": b"", "more_body": False})
        messages: list[Message] = []

        async def send(message: Message) -> None:
            messages.append(message)
            if message["type"] == "http.response.body" and not message.get("more_body"):
                requests.put_nowait({"type": "http.disconnect"})

        async with asyncio.timeout(_TIMEOUT_SECONDS):
            await self._app(scope, requests.get, send)
        start = next(message for message in messages if message["type"] == "http.response.start")
        body = b"".join(message.get("body", b"") for message in messages)
        return start["status"], decode_headers(start.get("headers", ())), body
