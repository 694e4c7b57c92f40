"""The ASGI wrapper, which only translates between ASGI's messages and an exchange."""

import time
from collections.abc import Callable, Sequence
from typing import Any
from urllib.parse import unquote_to_bytes

import anyio
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from wsdm_adapt.config import ConfigSource
from wsdm_adapt.errors import AdaptError
from wsdm_adapt.http.clients import Client, ClientReader
from wsdm_adapt.http.cookies import COOKIE_NAME
from wsdm_adapt.http.headers import Fields, join_fields
from wsdm_adapt.ingest.crawl.apps import AppRequest
from wsdm_adapt.middleware import KEY, Adaptation
from wsdm_adapt.middleware.adaptation import Relay
from wsdm_adapt.middleware.app_reader import AppAddress
from wsdm_adapt.middleware.endpoints import OwnCall, OwnResponse
from wsdm_adapt.middleware.gateway import Gateway
from wsdm_adapt.middleware.request import Request
from wsdm_adapt_asgi.calling import ASGICaller
from wsdm_adapt_asgi.headers import (
    decode_headers,
    encode_headers,
    one_line_each,
    take_tokens,
    with_conditions,
)
from wsdm_adapt_asgi.starting import FailedStart, is_starlette_building
from wsdm_adapt_asgi.stopping import StopWatcher

_COOKIE_NAME = COOKIE_NAME.encode()
_FILE_SENDS = ("http.response.pathsend", "http.response.zerocopysend")


class ASGIMiddleware:
    """Adds adaptive navigation to an ASGI app: `app = ASGIMiddleware(app, "adapt.toml")`."""

    def __init__(
        self, app: ASGIApp, config: ConfigSource, *, clock: Callable[[], float] = time.time
    ) -> None:
        self.app = app
        self._failed_start: FailedStart | None = None
        is_added = is_starlette_building()
        self._caller = ASGICaller(app, self._mark, is_added=is_added)
        try:
            self._gateway = Gateway(config, self._caller, clock)
        except AdaptError as error:
            if not is_added:
                raise
            self._failed_start = FailedStart(app, error)
            return
        self._reader, self.engine = self._gateway.reader, self._gateway.engine
        self._stop = StopWatcher(self.engine)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if self._failed_start:
            await self._failed_start(scope, receive, send)
            return
        if scope["type"] != "http":
            is_lifespan = scope["type"] == "lifespan"
            if is_lifespan:
                self._caller.follow(scope)
            await self.app(
                scope, self._stop.watch_lifespan(receive) if is_lifespan else receive, send
            )
            return
        try:
            opened = self._open(scope)
        except Exception as error:
            self._gateway.report_failure(error)
            opened = None
        if opened is None:
            await self.app(scope, receive, send)
            return
        stop = self._stop
        if not stop.is_watching:
            stop.watch_signal()
        if isinstance(opened, Relay):
            try:
                await self.app(scope, receive, _ASGIResponder(opened, send).send)
            finally:
                opened.close()
                stop.after_view()
        else:
            await _send_own(opened, receive, send)
            stop.after_view()

    def close(self) -> None:
        """Writes the views that are still queued. This also happens when the server stops."""
        if not self._failed_start:
            self.engine.close()

    def _open(self, scope: Scope) -> Relay | OwnResponse | OwnCall | None:
        """Changes the scope in place, as routers do: monitoring further out reads their keys."""
        outer: Adaptation | None = scope.get(KEY)
        if outer and outer.is_in_progress:
            return None
        headers = scope["headers"]
        if type(headers) is not list:
            headers = scope["headers"] = list(headers)
        by_name = dict(headers)
        # Most servers put names in lower case, but ASGI does not require it.
        is_plain = len(by_name) == len(headers) and b"host" in by_name
        if not is_plain:
            by_name = one_line_each(headers)
        host = by_name.get(b"host", b"").decode("latin-1")
        tokens: Sequence[str] = ()
        if b"cookie" in by_name and by_name[b"cookie"].find(_COOKIE_NAME) >= 0:
            tokens, scope["headers"] = take_tokens(headers, by_name, is_plain)
        self._caller.follow(scope)
        if self._reader.needs_address:
            mount = scope.get("root_path", "").rstrip("/")
            self._reader.latest = AppAddress(scope.get("scheme", "http"), host, mount)
        adaptation = scope[KEY] = Adaptation(self._gateway, tokens, outer)
        path, query = _full_path(scope), scope.get("query_string", b"")
        if not adaptation.match(host, path, query):
            return None
        opened = adaptation.open(_ASGIRequest(scope, path, query, by_name))
        if adaptation.may_gain_block:
            if b"if-none-match" in by_name or b"if-modified-since" in by_name:
                scope["headers"] = with_conditions(
                    scope["headers"], adaptation.conditions_for_host()
                )
            if offered := scope.get("extensions"):
                # A file that the server sends by itself would never pass through us.
                scope["extensions"] = {k: v for k, v in offered.items() if k not in _FILE_SENDS}
        return opened

    def _mark(self, request: AppRequest) -> dict[str, Any]:
        return {KEY: Adaptation.for_own_request(self._gateway, request)}


async def _send_own(own: OwnResponse | OwnCall, receive: Receive, send: Send) -> None:
    if isinstance(own, OwnCall):
        own = await _complete(own, receive)
    headers = encode_headers(own.headers)
    await send({"type": "http.response.start", "status": own.status, "headers": headers})
    await send({"type": "http.response.body", "body": own.body})


async def _complete(call: OwnCall, receive: Receive) -> OwnResponse:
    if call.declares_too_much():
        return call.answer(None)
    body, has_more = bytearray(), True
    while has_more:
        message = await receive()
        body += message.get("body", b"")
        if message["type"] != "http.request" or len(body) > call.endpoint.max_body:
            return call.answer(None)
        has_more = message.get("more_body", False)
    # With a limiter of its own, it takes none of the threads that the host's views wait for.
    return await anyio.to_thread.run_sync(
        call.answer, bytes(body), limiter=anyio.CapacityLimiter(1)
    )


def _full_path(scope: Scope) -> bytes:
    text: str = scope["path"]
    if "\N{REPLACEMENT CHARACTER}" in text and (raw := scope.get("raw_path")):
        path = unquote_to_bytes(raw)
    else:
        path = text.encode("utf-8", "replace")
    if mount := scope.get("root_path"):
        # Servers differ on whether the path includes it.
        prefix: bytes = mount.encode().rstrip(b"/")
        if not (path + b"/").startswith(prefix + b"/"):
            return prefix + path
    return path


_CLIENTS = ClientReader[bytes](
    lambda name: name.decode("latin-1").lower(), lambda value: value.decode("latin-1")
)


class _ASGIRequest(Request):
    def __init__(
        self, scope: Scope, path: bytes, query: bytes, by_name: dict[bytes, bytes]
    ) -> None:
        self.method = scope["method"]
        self.path = path
        self.query = query
        self.is_secure = scope.get("scheme") == "https"
        self._by_name = by_name

    def client(self) -> Client:
        return _CLIENTS.read(self._by_name)

    def referer(self) -> str:
        return self._by_name.get(b"referer", b"").decode("latin-1")

    def fields(self) -> Fields:
        return join_fields(decode_headers(self._by_name.items()))


class _ASGIResponder:
    """Stands between the app and the server for one response."""

    def __init__(self, exchange: Relay, send: Send) -> None:
        self._exchange = exchange
        self._send = send
        self._start: Message | None = None
        self._is_feeding = False

    async def send(self, message: Message) -> None:
        kind, exchange = message["type"], self._exchange
        if kind == "http.response.start":
            headers = message.get("headers", [])
            if type(headers) is not list:
                message = {**message, "headers": (headers := list(headers))}
            has_trailers = message.get("trailers", False)
            self._is_feeding = exchange.begin(
                message["status"], decode_headers(headers), has_trailers
            )
            if self._is_feeding:
                self._start = message
            else:
                await self._send(self._take_start(message))
        elif not self._is_feeding:
            await self._send(message)
        elif kind == "http.response.body":
            chunk = message.get("body", b"")
            sent = exchange.feed(bytes(chunk), not message.get("more_body"))
            if sent is not None:
                if self._start:
                    await self._send(self._take_start(self._start))
                await self._send(message if sent is chunk else {**message, "body": sent})
        elif self._start is None and kind not in _FILE_SENDS:
            await self._send(message)
        else:
            held = exchange.step_aside()
            if self._start:
                await self._send(self._take_start(self._start))
            if held:
                await self._send({"type": "http.response.body", "body": held, "more_body": True})
            await self._send(message)

    def _take_start(self, start: Message) -> Message:
        """Return the host's first message, no longer held, and with our headers."""
        self._start = None
        headers = self._exchange.headers
        return start if headers is None else {**start, "headers": encode_headers(headers)}
