"""Own URLs that take a body and may block.

A handler gets a request that is made here from plain values, so it cannot tell WSGI from ASGI.
An adapter reads the body, and calls `answer` where waiting holds up no other request.
"""

import re
from collections.abc import Callable, Mapping
from io import BytesIO
from typing import NamedTuple

import werkzeug
from werkzeug.exceptions import HTTPException, InternalServerError, RequestEntityTooLarge
from werkzeug.test import run_wsgi_app

from wsdm_adapt.engine.snapshot import Snapshot
from wsdm_adapt.http.headers import Fields, Headers
from wsdm_adapt.worker.live import LiveEngine

# Handlers put the mount in links and redirects, so it must not be able to name another host.
_ADDRESS = re.compile(rb"(?P<root>(?:/[^/\\]++)*?/_adapt/(?P<name>[^/]+))(?P<rest>/.*)?")

# In a handler's environ: the values of the visitor's cookie, which is not among the others.
TOKENS = "wsdm_adapt.tokens"


class OwnResponse(NamedTuple):
    """A whole response from one of our own URLs."""

    headers: Headers
    body: bytes
    status: int = 200


class Endpoint(NamedTuple):
    """Answers /_adapt/<its name>, which is the request's `script_root`, and all below that."""

    handle: Callable[[werkzeug.Request, Snapshot], werkzeug.Response]
    max_body: int


class OwnCall(NamedTuple):
    """A request to an endpoint, which waits for the adapter to read its body."""

    endpoint: Endpoint
    engine: LiveEngine
    snapshot: Snapshot
    environ: dict[str, object]

    def declares_too_much(self) -> bool:
        """Return whether the request's Content-Length is over the endpoint's `max_body`."""
        declared = str(self.environ.get("HTTP_CONTENT_LENGTH", "")).strip()
        # Unlike int(), float() takes any number of digits.
        return declared.isdecimal() and float(declared) > self.endpoint.max_body

    def answer(self, body: bytes | None) -> OwnResponse:
        """Return the response, and never raise. `body` is None if it was cut off or too long."""
        length = str(len(body or b""))
        environ = self.environ | {"wsgi.input": BytesIO(body or b""), "CONTENT_LENGTH": length}
        try:
            if body is None:
                raise RequestEntityTooLarge
            return _as_sent(self._handle(environ), environ)
        except HTTPException as error:
            return _as_sent(error, environ)
        except Exception as error:
            topic = f"answering our own URLs ({type(error).__name__})"
            self.engine.notices.problem(topic, f"One of our own URLs failed: {error}", trace=True)
            return _as_sent(InternalServerError(), environ)

    def _handle(self, environ: dict[str, object]) -> werkzeug.Response:
        with werkzeug.Request(environ) as request:
            return self.endpoint.handle(request, self.snapshot)


def console_endpoint(engine: LiveEngine) -> Endpoint:
    """Return the console's endpoint. The console is imported by its first request."""

    def handle(request: werkzeug.Request, snapshot: Snapshot) -> werkzeug.Response:
        from wsdm_adapt.console.app import answer

        return answer(request, engine, snapshot)

    # Room for the longest policy that can be loaded, percent-encoded.
    return Endpoint(handle, max_body=4_000_000)


def find(endpoints: Mapping[str, Endpoint], path: bytes) -> tuple[Endpoint, str, str] | None:
    """Return the endpoint for a path, the path up to its name and the rest, or else None.

    Both parts are spelled as a WSGI environ spells them.
    """
    if not (found := _ADDRESS.fullmatch(path)):
        return None
    root, name, rest = (part.decode("latin-1") for part in found.groups(b""))
    return (endpoints[name], root, rest) if name in endpoints else None


def make_environ(
    method: str, root: str, rest: str, query: bytes, is_secure: bool, fields: Fields
) -> dict[str, object]:
    """Return the WSGI environ for a request to an endpoint, without its body."""
    headers = {f"HTTP_{name.upper().replace('-', '_')}": value for name, value in fields.items()}
    headers.pop("HTTP_TRANSFER_ENCODING", None)
    return {
        **headers,
        "REQUEST_METHOD": method,
        "SCRIPT_NAME": root,
        "PATH_INFO": rest,
        "QUERY_STRING": query.decode("latin-1"),
        "CONTENT_TYPE": fields.get("content-type", ""),
        "wsgi.url_scheme": "https" if is_secure else "http",
    }


def _as_sent(
    response: werkzeug.Response | HTTPException, environ: dict[str, object]
) -> OwnResponse:
    chunks, status, headers = run_wsgi_app(response, environ, buffered=True)
    return OwnResponse(list(headers), b"".join(chunks), int(status[:3]))
