"""Acts on the host's status: records a goal that was reached, and gives a 404 page its block."""

from wsdm_adapt.engine.snapshot import Snapshot
from wsdm_adapt.http.cookies import SessionCookie
from wsdm_adapt.http.headers import Fields, Headers
from wsdm_adapt.http.responses import ResponseHead
from wsdm_adapt.middleware.exchange import Exchange
from wsdm_adapt.middleware.gateway import Gateway
from wsdm_adapt.middleware.hooks import ResponseTap
from wsdm_adapt.middleware.request import Request
from wsdm_adapt.middleware.unlisted.exchanges import NOT_FOUND, open_not_found
from wsdm_adapt.middleware.unlisted.patterns import may_be_lost_page
from wsdm_adapt.model import Page
from wsdm_adapt.store.conversions import LiveConversion

# A form that worked is often answered by one of these. The other redirects ask for it again.
_DONE_REDIRECTS = (302, 303)


class StatusWatch:
    """Takes an adapter's calls, and passes them to the relay that the request has, if any."""

    # The pattern in `[goal] pages` that the request fits.
    goal: str | None = None
    headers: Headers | None = None
    is_open = True
    _status = 0
    _host_headers: Headers

    def __init__(
        self,
        gateway: Gateway,
        snapshot: Snapshot,
        request: Request,
        host: str,
        page: Page | None,
        relay: Exchange | ResponseTap | None,
    ) -> None:
        self._gateway = gateway
        self._snapshot = snapshot
        self._request = request
        self._host = host
        self._page = page
        self._relay = self._own_relay = relay

    def begin(self, status: int, headers: Headers, is_sealed: bool = False) -> bool:
        self._status, self._host_headers = status, headers
        self._relay = relay = self._own_relay
        is_feeding = relay.begin(status, headers, is_sealed) if relay else False
        self.headers = relay.headers if relay else None
        if status == NOT_FOUND and (exchange := self._open_not_found(headers)):
            self._relay = exchange
            is_feeding = exchange.begin(status, self.headers or headers, is_sealed)
            self.headers = exchange.headers or self.headers
        return is_feeding

    def feed(self, chunk: bytes, last: bool) -> bytes | None:
        assert self._relay
        sent = self._relay.feed(chunk, last)
        self.headers = self._relay.headers or self.headers
        return sent

    def step_aside(self) -> bytes:
        assert self._relay
        held = self._relay.step_aside()
        self.headers = self._relay.headers or self.headers
        return held

    def close(self) -> None:
        """Record the goal only now, since an error may replace a status until then."""
        if self.goal and self.is_open:
            try:
                self._record(self.goal)
            except Exception as error:
                self._gateway.report_failure(error)
        self.is_open = False
        for relay in filter(None, {self._relay, self._own_relay}):
            relay.close()
        self._request.close()

    def _open_not_found(self, headers: Headers) -> Exchange | None:
        gateway, request = self._gateway, self._request
        if not (gateway.unlisted.helps_on_404 and request.method in ("GET", "HEAD")):
            return None
        try:
            head = ResponseHead(NOT_FOUND, headers)
            if may_be_lost_page(request.path) and not head.refusal(NOT_FOUND):
                return open_not_found(gateway, self._snapshot, request, self._host, self._page)
        except Exception as error:
            gateway.report_failure(error)
        return None

    def _record(self, goal: str) -> None:
        gateway, request, snapshot = self._gateway, self._request, self._snapshot
        is_action, status = goal.startswith(request.method), self._status
        # A receipt that redirects has turned the visitor away.
        is_done = status in _DONE_REDIRECTS if is_action else status == 304
        if not (request.tokens and (is_done or 200 <= status < 300)):
            return
        head, fields = ResponseHead(status, self._host_headers), request.fields()
        if request.client().is_prefetch or not (is_action or self._is_shown(head, fields)):
            return
        if head.traits.opts_out or gateway.is_private(request.path, fields):
            return
        if cookie := gateway.session_of(fields, request.tokens):
            engine = gateway.engine
            gateway.confirm(snapshot, cookie)
            source = self._source(cookie) if is_action else None
            engine.convert(
                LiveConversion(snapshot.model, cookie.session, engine.clock(), goal, source)
            )

    def _is_shown(self, head: ResponseHead, fields: Fields) -> bool:
        """Return whether the answer is a page or a download, and no part of a page or its image."""
        types = fields.get("accept", "") + head.fields.get("content-type", "")
        return "text/html" in types and not self._request.client().is_fragment

    def _source(self, cookie: SessionCookie) -> Page | None:
        """Return the listed page that an action was sent from."""
        model, referer = self._snapshot.model, self._request.referer()
        if referer.partition("//")[2].partition("/")[2]:
            return self._gateway.referers.read(model, referer, self._request.client().public_host)[
                0
            ]
        # The browser has withheld the path, or else the home page is the latest.
        views = self._gateway.engine.trails.so_far(self._snapshot, cookie)
        return model.page_of(views[-1]) if views else None
