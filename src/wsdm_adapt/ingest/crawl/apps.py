"""Requests to a WSGI or ASGI app in this process, with no server."""

import asyncio
import inspect
import pkgutil
from collections.abc import Mapping
from contextlib import closing, suppress
from string import punctuation
from typing import Any, NamedTuple
from urllib.parse import quote, unquote, unquote_to_bytes, urlsplit

from wsdm_adapt.errors import AdaptError
from wsdm_adapt.http.responses import MAX_PAGE_BYTES
from wsdm_adapt.ingest.crawl.answers import REQUEST_HEADERS, extend_within_limit, fetched
from wsdm_adapt.ingest.fetch import USER_AGENT, Fetched

# An address for documentation (RFC 5771), which is nobody's. Python counts the better-known ones,
# such as 203.0.113.1, as private, and apps trust private addresses.
CLIENT_ADDRESS = "233.252.0.1"

_SECONDS_TO_ANSWER = 60


class AppRequest(NamedTuple):
    """A GET by a stranger: no cookie, no credentials and no address that anything trusts."""

    # Absolute, and with the prefix that the app is mounted under.
    url: str
    mount: str = ""
    language: str = ""
    accept: str = REQUEST_HEADERS["Accept"]
    seconds: float = 20
    limit: int = MAX_PAGE_BYTES
    is_page: bool = True

    @property
    def fields(self) -> dict[str, str]:
        """Return the request headers, with those that an app behind a proxy expects."""
        parts = urlsplit(self.url)
        host = parts.netloc if parts.netloc.isascii() else parts.netloc.encode("idna").decode()
        fields = {"host": host, "user-agent": USER_AGENT, "accept": self.accept}
        fields |= {"x-forwarded-proto": parts.scheme, "x-forwarded-for": CLIENT_ADDRESS}
        return fields | ({"accept-language": self.language} if self.language else {})


def import_app(name: str) -> Any:
    """Import `module:app`, or call the factory `module:create_app()`, as gunicorn spells them."""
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


def get_from_wsgi(app: Any, request: AppRequest, keys: Mapping[str, Any]) -> Fetched:
    """Call the app and close its response, as a server would. `keys` join the environ."""
    # Every wrapped site imports this module, and would otherwise start later.
    from werkzeug.test import create_environ, run_wsgi_app

    parts, fields = urlsplit(request.url), request.fields
    base_url = f"{parts.scheme}://{fields['host']}"
    environ = create_environ(base_url=base_url, headers=fields)
    path, mount = unquote_to_bytes(parts.path).decode("latin-1"), request.mount
    environ |= {"SCRIPT_NAME": mount, "PATH_INFO": path.removeprefix(mount)}
    query = environ["QUERY_STRING"] = quote(parts.query, punctuation)
    target = quote(parts.path, punctuation) + (query and f"?{query}")
    environ |= {"REQUEST_URI": target, "RAW_URI": target, "REMOTE_ADDR": CLIENT_ADDRESS, **keys}
    pieces, status, headers = run_wsgi_app(app, environ)
    body = bytearray()
    try:
        extend_within_limit(body, pieces, request.limit)
    finally:
        if hasattr(pieces, "close"):
            pieces.close()
    return fetched(request.url, int(status[:3]), headers, bytes(body))


async def get_from_asgi(app: Any, request: AppRequest, keys: Mapping[str, Any]) -> Fetched:
    """Call the app as a server would. `keys` join the scope."""
    parts = urlsplit(request.url)
    scope = {
        "type": "http",
        "asgi": {"version": "3.0", "spec_version": "2.3"},
        "http_version": "1.1",
        "method": "GET",
        "scheme": parts.scheme,
        "path": unquote(parts.path),
        "raw_path": quote(parts.path, punctuation).encode(),
        "query_string": quote(parts.query, punctuation).encode(),
        "root_path": request.mount,
        "headers": [(name.encode(), text.encode()) for name, text in request.fields.items()],
        "client": (CLIENT_ADDRESS, 0),
        "server": None,
        **keys,
    }
    incoming: asyncio.Queue[dict[str, Any]] = asyncio.Queue()
    incoming.put_nowait({"type": "http.request", "body": b"", "more_body": False})
    start: dict[str, Any] = {}
    body = bytearray()

    async def send(message: dict[str, Any]) -> None:
        if message["type"] == "http.response.start":
            start.update(message)
        elif message["type"] == "http.response.body":
            extend_within_limit(body, [message.get("body", b"")], request.limit)
            if not message.get("more_body"):
                incoming.put_nowait({"type": "http.disconnect"})

    async with asyncio.timeout(request.seconds):
        await app(scope, incoming.get, send)
    sent = [(k.decode("latin-1"), v.decode("latin-1")) for k, v in start.get("headers", ())]
    return fetched(request.url, start["status"], sent, bytes(body))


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
        request = AppRequest(url, seconds=_SECONDS_TO_ANSWER)
        return self._runner.run(get_from_asgi(self._app, request, {"state": dict(self._state)}))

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
