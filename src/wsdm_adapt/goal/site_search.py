"""Listens in on the site's own search. Its responses pass as they are, and are read later."""

from urllib.parse import parse_qsl, quote

from wsdm_adapt.engine.snapshot import Snapshot
from wsdm_adapt.goal.feedback_queue import MAX_SEARCH_PAGE_BYTES, MAX_SEARCHES, SearchView
from wsdm_adapt.http.cookies import SessionCookie
from wsdm_adapt.http.headers import Headers
from wsdm_adapt.http.responses import ResponseHead
from wsdm_adapt.middleware.gateway import Gateway
from wsdm_adapt.middleware.request import Request
from wsdm_adapt.store.views import MICROSECONDS


def typed_query(gateway: Gateway, path: bytes, query: bytes) -> str:
    """What the visitor searched for. Empty if the request is no search."""
    if not gateway.is_search(quote(path.removesuffix(b"/"))):
        return ""
    key = gateway.config.goal.search_key
    pairs = parse_qsl(query.decode(errors="replace"))
    return next((value for name, value in pairs if name == key), "").strip()


class SearchTap:
    """Takes an adapter's calls as an `Exchange` does, but never holds or changes anything."""

    headers: Headers | None = None
    _cookie: SessionCookie | None = None

    def __init__(self, gateway: Gateway, snapshot: Snapshot, request: Request) -> None:
        self._gateway = gateway
        self._snapshot = snapshot
        self._request = request
        self._body = bytearray()

    def begin(self, status: int, headers: Headers, is_sealed: bool = False) -> bool:
        self.step_aside()
        try:
            self._head = ResponseHead(status, headers)
            self._cookie = self._searcher()
        except Exception as error:
            self._gateway.report_failure(error)
        return self._cookie is not None

    def feed(self, chunk: bytes, last: bool) -> bytes:
        if self._cookie and len(self._body) + len(chunk) <= MAX_SEARCH_PAGE_BYTES:
            self._body += chunk
            if not (last or len(self._body) == self._head.length):
                return chunk
            try:
                self._hand_over(self._cookie)
            except Exception as error:
                self._gateway.report_failure(error)
        self.step_aside()
        return chunk

    def step_aside(self) -> bytes:
        self._cookie, self._body = None, bytearray()
        return b""

    def close(self) -> None:
        self.step_aside()

    def _searcher(self) -> SessionCookie | None:
        request, head = self._request, self._head
        if request.method != "GET" or not request.tokens or head.refusal():
            return None
        client, fields = request.client(), request.fields()
        if client.is_fragment or client.is_prefetch or client.is_script:
            return None
        if self._gateway.is_private(request.path, fields):
            return None
        return self._gateway.session_of(fields, request.tokens)

    def _hand_over(self, cookie: SessionCookie) -> None:
        gateway, request, engine = self._gateway, self._request, self._gateway.engine
        if engine.remarks.admit(self._snapshot, cookie.session, MAX_SEARCHES):
            gateway.confirm(self._snapshot, cookie)
            url = f"http://{request.client().host}{quote(request.path)}"
            typed, now = typed_query(gateway, request.path, request.query), engine.clock()
            page = url, self._head.headers, bytes(self._body)
            engine.remarks.add_search(
                SearchView(cookie.session, int(now * MICROSECONDS), typed, *page)
            )
