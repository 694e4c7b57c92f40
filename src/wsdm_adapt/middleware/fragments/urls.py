"""The script, the request that it sends, and the rules for prefetching.

That request is a page view, so it is answered as one is: at once, from memory. It is a POST,
which no cache keeps, whatever the cache has been told to ignore.
"""

from functools import cache
from pathlib import Path
from time import perf_counter

from wsdm_adapt.engine.snapshot import Snapshot
from wsdm_adapt.http.caching import Sharing
from wsdm_adapt.http.headers import Fields, Headers
from wsdm_adapt.http.outcomes import Skip
from wsdm_adapt.http.requests import is_from_own_page
from wsdm_adapt.http.responses import ResponseHead
from wsdm_adapt.middleware.endpoints import OwnResponse
from wsdm_adapt.middleware.fragments.pages import RULES, SCRIPT
from wsdm_adapt.middleware.gateway import Gateway
from wsdm_adapt.middleware.request import Request
from wsdm_adapt.middleware.visit import Visit
from wsdm_adapt.model.urls import decode_path, query_of

_VIEW = "view"
_FILES = {SCRIPT: "text/javascript", RULES: "application/speculationrules+json"}
_NOSNIFF = "X-Content-Type-Options", "nosniff"
_PRIVATE = ResponseHead(
    200, [("Content-Type", "text/html"), ("Cache-Control", "private, no-store"), _NOSNIFF]
)


def respond(gateway: Gateway, snapshot: Snapshot, request: Request) -> OwnResponse | None:
    name = request.path.rpartition(b"/_adapt/")[2].decode("latin-1")
    if name == _VIEW and request.method == "POST":
        return _view(gateway, snapshot, request)
    if name in _FILES and request.method in ("GET", "HEAD"):
        headers = [("Content-Type", _FILES[name]), ("Cache-Control", "public, max-age=86400")]
        response = _sized([*headers, _NOSNIFF], _file(name))
        return response if request.method == "GET" else response._replace(body=b"")
    return None


@cache
def _file(name: str) -> bytes:
    return Path(__file__).with_name(name).read_bytes()


def _view(gateway: Gateway, snapshot: Snapshot, request: Request) -> OwnResponse:
    """Answer the script's request. An empty body tells it to take the cached block away."""
    started, engine, fields = perf_counter(), gateway.engine, request.fields()
    url = fields.get("wsdm-adapt-page", "")
    path, host = decode_path(url), fields.get("host", "")
    page = snapshot.model.match(host, path, query_of(url)) if url else None
    if not gateway.has_matched:
        gateway.note_match(snapshot.model, page, host, path)
    if page is None:
        return _sized(_PRIVATE.headers, b"")
    if not is_from_own_page(fields, page.origin.partition("://")[2]):
        return _sized(_PRIVATE.headers, b"", 403)
    if refusal := _refusal(gateway, path, fields):
        engine.count(refusal)
        return _sized(_PRIVATE.headers, b"")
    visit = Visit(gateway, snapshot, page, request, is_reported=True)
    decision = visit.decide(_PRIVATE.traits, Sharing.FORBIDDEN)
    response = _sized([*_PRIVATE.headers, *decision.cookies], decision.html(decision.block, ""))
    engine.count(decision.outcome())
    engine.count_time(perf_counter() - started)
    return response


def _refusal(gateway: Gateway, path: bytes, fields: Fields) -> Skip | None:
    if gateway.engine.is_off:
        return Skip.SWITCHED_OFF
    return Skip.OPTED_OUT if gateway.is_private(path, fields) else None


def _sized(headers: Headers, body: bytes, status: int = 200) -> OwnResponse:
    return OwnResponse([*headers, ("Content-Length", str(len(body)))], body, status)
