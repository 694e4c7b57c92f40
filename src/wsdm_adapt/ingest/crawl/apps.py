"""Requests to a WSGI or ASGI app in this process, with no server."""

import asyncio
import inspect
import pkgutil
from contextlib import closing, suppress
from string import punctuation
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from werkzeug.test import create_environ, run_wsgi_app

from wsdm_adapt.errors import AdaptError
from wsdm_adapt.ingest.crawl.answers import REQUEST_HEADERS, extend_within_limit, fetched
from wsdm_adapt.ingest.fetch import Fetched

_SECONDS_TO_ANSWER = 60


def import_app(name: str) -> Any:
    """`module:app`, or `module:create_app()` for a factory, as gunicorn spells them."""
    try:
        app = pkgutil.resolve_name(name.removesuffix("()"))
        app = app() if name.endswith("()") else app
    except Exception as error:  # Importing runs the owner's code.
        raise AdaptError(f"{name} cannot be imported: {type(error).__name__}: {error}") from None
    if not callable(app):
        raise AdaptError(f"{name} is not a WSGI or ASGI app.")
    return app


def is_asgi(app: Any) -> bool:
    return inspect.iscoroutinefunction(app) or inspect.iscoroutinefunction(app.__call__)


def get_from_wsgi(app: Any, url: str) -> Fetched:
    parts = urlsplit(url)
    environ = create_environ(
        parts.path, f"{parts.scheme}://{parts.netloc}", parts.query, headers=REQUEST_HEADERS
    )
    pieces, status, headers = run_wsgi_app(app, environ | {"REMOTE_ADDR": "127.0.0.1"})
    body = bytearray()
    try:
        extend_within_limit(body, pieces)
    finally:
        if hasattr(pieces, "close"):
            pieces.close()
    return fetched(url, int(status[:3]), headers, bytes(body))


class AsgiClient:
    """Runs the app's lifespan around its requests, as a server would."""

    def __init__(self, app: Any) -> None:
        self._app = app
        self._runner = asyncio.Runner()
        self._state: dict[str, Any] = {}
        self._events: asyncio.Queue[dict[str, Any]] = asyncio.Queue()
        self._replies: asyncio.Queue[dict[str, Any]] = asyncio.Queue()
        self._lifespan = self._runner.get_loop().create_task(self._run_lifespan())
        reply = self._announce("lifespan.startup")
        if reply["type"] == "lifespan.startup.failed":
            self._runner.close()
            cause = reply.get("message", "").strip().rpartition("\n")[2]
            raise AdaptError(f"The app failed to start: {cause}")

    def get(self, url: str) -> Fetched:
        return self._runner.run(asyncio.wait_for(self._get(url), _SECONDS_TO_ANSWER))

    def close(self) -> None:
        with closing(self._runner):
            if not self._lifespan.done():
                self._announce("lifespan.shutdown")

    def _announce(self, event: str) -> dict[str, Any]:
        self._events.put_nowait({"type": event})
        return self._runner.run(self._replies.get())

    async def _run_lifespan(self) -> None:
        scope = {"type": "lifespan", "asgi": {"version": "3.0"}, "state": self._state}
        with suppress(Exception):  # which is how an app says that it has no lifespan
            await self._app(scope, self._events.get, self._replies.put)
        await self._replies.put({"type": "lifespan.unsupported"})

    async def _get(self, url: str) -> Fetched:
        parts = urlsplit(url)
        headers = {"Host": parts.netloc, **REQUEST_HEADERS}
        scope = {
            "type": "http",
            "asgi": {"version": "3.0"},
            "http_version": "1.1",
            "method": "GET",
            "scheme": parts.scheme,
            "path": unquote(parts.path),
            "raw_path": quote(parts.path, punctuation).encode(),
            "query_string": quote(parts.query, punctuation).encode(),
            "root_path": "",
            "headers": [(name.lower().encode(), text.encode()) for name, text in headers.items()],
            "client": ("127.0.0.1", 0),
            "server": None,
            "state": dict(self._state),
        }
        incoming: asyncio.Queue[dict[str, Any]] = asyncio.Queue()
        incoming.put_nowait({"type": "http.request"})
        start: dict[str, Any] = {}
        body = bytearray()

        async def send(message: dict[str, Any]) -> None:
            if message["type"] == "http.response.start":
                start.update(message)
            elif message["type"] == "http.response.body":
                extend_within_limit(body, [message.get("body", b"")])
                if not message.get("more_body"):
                    incoming.put_nowait({"type": "http.disconnect"})

        await self._app(scope, incoming.get, send)
        sent = [(k.decode("latin-1"), v.decode("latin-1")) for k, v in start.get("headers", ())]
        return fetched(url, start["status"], sent, bytes(body))
