"""The WSGI wrapper, which only translates between PEP 3333 and an exchange."""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from http import HTTPStatus
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from werkzeug.exceptions import HTTPException
from werkzeug.wsgi import get_input_stream

from wsdm_adapt.config import ConfigSource
from wsdm_adapt.http.clients import Client, ClientReader
from wsdm_adapt.http.cookies import COOKIE_NAME, take_our_cookie
from wsdm_adapt.http.headers import Fields, Headers
from wsdm_adapt.http.validators import CONDITIONS
from wsdm_adapt.ingest.crawl.apps import AppRequest
from wsdm_adapt.middleware.adaptation import KEY, Adaptation, Relay
from wsdm_adapt.middleware.app_reader import AppAddress
from wsdm_adapt.middleware.endpoints import OwnCall, OwnResponse
from wsdm_adapt.middleware.gateway import Gateway
from wsdm_adapt.middleware.request import Request
from wsdm_adapt.middleware.sigterm import close_on_sigterm
from wsdm_adapt.middleware.wsgi_calling import WSGICaller
from wsdm_adapt.native import run_blocking

Write = Callable[[bytes], object]

# Where a server, or middleware inside us, says whom it has signed in.
_IDENTITIES = ("REMOTE_USER", "remote-user"), ("SSL_CLIENT_S_DN", "ssl-client-s-dn")


class WSGIMiddleware:
    """Adds adaptive navigation to a WSGI app: `app = WSGIMiddleware(app, "adapt.toml")`."""

    def __init__(
        self, app: WSGIApplication, config: ConfigSource, *, clock: Callable[[], float] = time.time
    ) -> None:
        self.app = app
        self._caller = WSGICaller(app, self._mark)
        self._gateway = Gateway(config, self._caller, clock)
        self._reader, self.engine = self._gateway.reader, self._gateway.engine
        self._caller.join(self.engine)
        close_on_sigterm(self.engine, even_if_handled=False)

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        caller = self._caller
        if caller.followed_in != os.getpid():
            caller.follow(environ)
        if caller.turns and not ((outer := environ.get(KEY)) and outer.is_ours):
            return caller.turns.serve(self._respond, environ, start_response)
        return self._respond(environ, start_response)

    def _respond(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        try:
            opened = self._open(environ)
        except Exception as error:
            self._gateway.report_failure(error)
            opened = None
        if opened is None:
            return self.app(environ, start_response)
        if isinstance(opened, Relay):
            return _WSGIResponder(opened, start_response).call(self.app, environ)
        own = _complete(opened, environ) if isinstance(opened, OwnCall) else opened
        start_response(f"{own.status} {HTTPStatus(own.status).phrase}", own.headers)
        return [own.body]

    def close(self) -> None:
        """Writes the views that are still queued. This also happens when the process exits."""
        self.engine.close()

    def _open(self, environ: WSGIEnvironment) -> Relay | OwnResponse | OwnCall | None:
        get = environ.get
        outer: Adaptation | None = get(KEY)
        if outer and outer.is_in_progress:
            return None
        tokens: Sequence[str] = ()
        if COOKIE_NAME in (cookies := get("HTTP_COOKIE", "")):
            # Left in, our cookie would split a cache of the app's that varies by Cookie.
            tokens, environ["HTTP_COOKIE"] = take_our_cookie(cookies)
            if not environ["HTTP_COOKIE"]:
                del environ["HTTP_COOKIE"]
        host, mount = get("HTTP_HOST") or get("SERVER_NAME", ""), get("SCRIPT_NAME", "")
        if self._reader.needs_address:
            self._reader.latest = AppAddress(get("wsgi.url_scheme", "http"), host, mount)
        adaptation = environ[KEY] = Adaptation(self._gateway, tokens, outer)
        path = (mount + get("PATH_INFO", "")).encode("latin-1", "replace")
        query = get("QUERY_STRING", "").encode("latin-1", "replace")
        if not adaptation.match(host, path, query):
            return None
        opened = adaptation.open(_WSGIRequest(environ, path, query))
        is_conditional = "HTTP_IF_NONE_MATCH" in environ or "HTTP_IF_MODIFIED_SINCE" in environ
        if is_conditional:
            _replace_conditions(environ, adaptation.conditions_for_host())
        return opened

    def _mark(self, request: AppRequest) -> dict[str, Any]:
        return {KEY: Adaptation.for_own_request(self._gateway, request)}


def _complete(call: OwnCall, environ: WSGIEnvironment) -> OwnResponse:
    # WSGI keeps this one apart from the other headers.
    call.environ["CONTENT_TYPE"] = environ.get("CONTENT_TYPE", "")
    limit = call.endpoint.max_body
    try:
        body = get_input_stream(environ, max_content_length=limit + 1).read()
    except HTTPException:
        return call.answer(None)
    return run_blocking(call.answer, body if len(body) <= limit else None)


def _replace_conditions(environ: WSGIEnvironment, conditions: Fields | None) -> None:
    if conditions is not None:
        for name in CONDITIONS:
            key = "HTTP_" + name.upper().replace("-", "_")
            environ.pop(key, None)
            if name in conditions:
                environ[key] = conditions[name]


def _header_name(key: str) -> str:
    return key[5:].replace("_", "-").lower() if key.startswith("HTTP_") else ""


_CLIENTS = ClientReader(_header_name, str)


class _WSGIRequest(Request):
    def __init__(self, environ: WSGIEnvironment, path: bytes, query: bytes) -> None:
        self.method = environ["REQUEST_METHOD"]
        self.path = path
        self.query = query
        self.is_secure = environ.get("wsgi.url_scheme") == "https"
        self._arrived = environ.copy()
        self._current = environ

    def client(self) -> Client:
        return _CLIENTS.read(self._arrived)

    def referer(self) -> str:
        return str(self._arrived.get("HTTP_REFERER", ""))

    def fields(self) -> Fields:
        fields = {name: v for key, v in self._arrived.items() if (name := _header_name(key))}
        for key, name in _IDENTITIES:
            if identity := self._arrived.get(key) or self._current.get(key):
                fields[name] = identity
        return fields

    def close(self) -> None:
        self._arrived = self._current = {}


class _WSGIResponder:
    """Stands between the app and the server for one response.

    A class, because a generator that is closed before it starts would never close the app's
    iterable. While a body is held it yields nothing, though PEP 3333 asks for empty chunks:
    those would make the server send headers that we have not yet chosen.
    """

    def __init__(self, exchange: Relay, start_response: StartResponse) -> None:
        self._exchange = exchange
        self._start_response = start_response
        self._result: Iterable[bytes] = ()
        self._write: Write | None = None
        self._is_feeding = self._has_begun = False

    def call(self, app: WSGIApplication, environ: WSGIEnvironment) -> Iterable[bytes]:
        is_get = environ["REQUEST_METHOD"] == "GET"
        try:
            result = app(environ, self._begin)
            if self._is_feeding and is_get and type(result) is list:
                # A list again, from which a server can work out a missing Content-Length.
                result = [self._pass(b"".join(result), True) or b""]
            elif self._is_feeding or not self._has_begun:
                self._result = result
                return self
        except BaseException:
            self._exchange.close()
            raise
        self._exchange.close()
        # When skipped, the very object, so that the server still recognises its file wrapper.
        return result

    def __iter__(self) -> Iterator[bytes]:
        for chunk in self._result:
            if (sent := self._pass(chunk, False)) is not None:
                yield sent
        if self._is_feeding and (sent := self._pass(b"", True)) is not None:
            yield sent

    def close(self) -> None:
        result, self._result = self._result, ()
        self._exchange.close()
        if hasattr(result, "close"):
            result.close()

    def _begin(self, status: str, headers: Headers, exc_info: Any = None) -> Write:
        self._has_begun = True
        self._status, self._headers = status, headers
        # A response that replaces another is an error page, whatever its status.
        is_plain = status[:3].isdecimal() and not (exc_info or self._write)
        self._is_feeding = self._exchange.begin(int(status[:3]) if is_plain else 0, headers)
        return self._write_directly if self._is_feeding else self._send_headers(exc_info)

    def _send_headers(self, exc_info: Any = None) -> Write:
        """Start the response. The server raises `exc_info` again if it has sent something."""
        head = self._status, self._exchange.headers or self._headers
        start = self._start_response
        self._write = start(*head, exc_info) if exc_info else start(*head)
        return self._write

    def _pass(self, chunk: bytes, last: bool) -> bytes | None:
        if not self._is_feeding:
            return chunk
        sent = self._exchange.feed(chunk, last)
        if sent is not None and self._write is None:
            self._send_headers()
        return sent

    def _write_directly(self, chunk: bytes) -> None:
        held = self._exchange.step_aside()
        write = self._write or self._send_headers()
        write(held + (self._pass(chunk, False) or b""))
