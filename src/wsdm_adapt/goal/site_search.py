"""Queues the responses of the site's own search. They pass unchanged, and a job reads them."""

from functools import partial
from urllib.parse import parse_qsl, quote

from wsdm_adapt.engine.snapshot import Snapshot
from wsdm_adapt.globs import compile_globs
from wsdm_adapt.goal.feedback_queue import (
    MAX_SEARCH_PAGE_BYTES,
    MAX_SEARCHES,
    FeedbackQueue,
    SearchView,
)
from wsdm_adapt.http.cookies import SessionCookie
from wsdm_adapt.http.responses import ResponseHead
from wsdm_adapt.middleware.gateway import Gateway
from wsdm_adapt.middleware.hooks import BodyReader, ResponseTap
from wsdm_adapt.middleware.request import Request
from wsdm_adapt.store.views import MICROSECONDS


class SiteSearchListener:
    """Listens at `[goal] search_url`, for visitors who have a session."""

    def __init__(self, gateway: Gateway, feedback: FeedbackQueue, search_url: str) -> None:
        self._gateway = gateway
        self._feedback = feedback
        self._is_search = compile_globs([search_url.removesuffix("/")])

    def query_of(self, path: bytes, query: bytes) -> str:
        """Return what the visitor searched for, or "" if the request is no search."""
        if not self._is_search(quote(path.removesuffix(b"/"))):
            return ""
        key = self._gateway.config.goal.search_key
        pairs = parse_qsl(query.decode(errors="replace"))
        return next((value for name, value in pairs if name == key), "").strip()

    def tap(self, snapshot: Snapshot, request: Request) -> ResponseTap:
        """Return what to pass the search's response through."""
        choose_reader = partial(self._choose_reader, snapshot, request)
        return ResponseTap(choose_reader, MAX_SEARCH_PAGE_BYTES, self._gateway.report_failure)

    def _choose_reader(
        self, snapshot: Snapshot, request: Request, head: ResponseHead
    ) -> BodyReader | None:
        if request.method != "GET" or not request.tokens or head.refusal():
            return None
        client, fields = request.client(), request.fields()
        if client.is_fragment or client.is_prefetch or client.is_script:
            return None
        if self._gateway.is_private(request.path, fields):
            return None
        cookie = self._gateway.session_of(fields, request.tokens)
        return partial(self._queue, snapshot, request, head, cookie) if cookie else None

    def _queue(
        self,
        snapshot: Snapshot,
        request: Request,
        head: ResponseHead,
        cookie: SessionCookie,
        body: bytes,
    ) -> None:
        if self._feedback.admit(snapshot, cookie.session, MAX_SEARCHES):
            self._gateway.confirm(snapshot, cookie)
            url = f"http://{request.client().host}{quote(request.path)}"
            typed = self.query_of(request.path, request.query)
            now = int(self._gateway.engine.clock() * MICROSECONDS)
            self._feedback.add_search(
                SearchView(cookie.session, now, typed, url, head.headers, body)
            )
