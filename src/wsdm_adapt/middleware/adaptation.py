"""Where every request starts: it is matched to a page, and handed to whatever answers for that.

The host finds this object under the key "wsdm_adapt.request" in its environ or scope.
"""

from collections.abc import Sequence
from urllib.parse import urlsplit

from wsdm_adapt.engine.block.link import Link
from wsdm_adapt.engine.snapshot import Snapshot
from wsdm_adapt.http.outcomes import Skip
from wsdm_adapt.ingest.crawl.apps import AppRequest
from wsdm_adapt.middleware import own_urls
from wsdm_adapt.middleware.endpoints import OwnCall, OwnResponse
from wsdm_adapt.middleware.exchange import Exchange
from wsdm_adapt.middleware.fragments import beacon
from wsdm_adapt.middleware.gateway import Gateway
from wsdm_adapt.middleware.hooks import ResponseTap
from wsdm_adapt.middleware.request import Request
from wsdm_adapt.middleware.unlisted.exchanges import open_unlisted_page
from wsdm_adapt.middleware.unlisted.patterns import may_be_lost_page
from wsdm_adapt.middleware.unlisted.watch import StatusWatch
from wsdm_adapt.model import Page, PageView, SiteView

# WSGI validators allow an object in the environ only under a dotted name.
KEY = "wsdm_adapt.request"

# What the host's response is passed through.
Relay = Exchange | StatusWatch | ResponseTap


class Adaptation:
    """Every request gets one, so it does no work until it is asked."""

    # Whether the URL may be one of `[goal] pages` or `[unlisted] pages`.
    _may_be_named = False
    _host = ""
    _watch: StatusWatch | None = None

    def __init__(
        self,
        gateway: Gateway,
        tokens: Sequence[str],
        outer: "Adaptation | None",
        is_ours: bool = False,
    ) -> None:
        # Whether the request is one of our own, which must not start a stopped worker's jobs.
        self.is_ours = is_ours
        self._gateway = gateway
        engine = gateway.engine
        self._snapshot = engine.worker.publisher.snapshot if is_ours else engine.snapshot
        self._page: Page | None = None
        self._exchange: Exchange | None = None
        self._is_own = self._is_search = False
        # A wrapper further out has taken our cookie off the request.
        self._tokens: Sequence[str] = (
            outer._tokens if outer and outer._gateway is not gateway else tokens
        )

    @classmethod
    def for_own_request(cls, gateway: Gateway, request: AppRequest) -> "Adaptation":
        """Return one that gives the host the page and no links, and that no wrapper adapts."""
        adaptation = cls(gateway, (), None, is_ours=True)
        if request.is_page and adaptation._snapshot:
            pages = adaptation._snapshot.model
            parts = urlsplit(request.url)
            # The request may be under a name that the sitemap does not have.
            adaptation._page = pages.match_url(request.url) or pages.match_url(parts.path)
        return adaptation

    @property
    def site(self) -> SiteView | None:
        """The live model. None until the sitemap has been read."""
        snapshot = self._snapshot
        if not self.is_ours:
            self._gateway.engine.wake()
        return self._gateway.site_view(snapshot) if snapshot else None

    @property
    def page(self) -> PageView | None:
        """None if the URL is no page of the model."""
        site = self.site
        return PageView(site, self._page) if site and self._page else None

    @property
    def links(self) -> tuple[Link, ...]:
        """This visitor's links. A response that shows personal ones is made private."""
        return self._exchange.hand_over_links() if self._exchange else ()

    @property
    def page_links(self) -> tuple[Link, ...]:
        """The links that are the same for everyone, and so are fit for any cache."""
        if not (self._snapshot and self._page) or self.is_ours or self._gateway.engine.is_off:
            return ()
        try:
            return self._gateway.engine.page_block(self._snapshot, self._page).links
        except Exception as error:
            self._gateway.report_failure(error)
            return ()

    def assign_audience(self, audience: str) -> None:
        """Tells the policy this visitor's audience class. Call it before the response leaves."""
        if self._exchange:
            self._exchange.visit().audience = audience

    # For the adapters

    @property
    def is_in_progress(self) -> bool:
        """Whether a wrapper further out is already adapting this request."""
        relay = self._watch or self._exchange
        return self.is_ours or (relay is not None and relay.is_open)

    @property
    def may_gain_block(self) -> bool:
        """Whether the request is for a page that takes a block."""
        return self._exchange is not None

    def conditions_for_host(self) -> dict[str, str] | None:
        """Return what replaces If-None-Match and If-Modified-Since. None leaves them alone."""
        return self._exchange.conditions_for_host() if self._exchange else None

    def match(self, host: str, path: bytes, query: bytes) -> bool:
        """Return whether the request concerns us, and `open` should be called."""
        gateway, snapshot = self._gateway, self._snapshot
        if snapshot is None:
            return False
        self._page = snapshot.model.match(host, path, query)
        # On bytes, `in` first tries its operand as a number, which costs more than the search.
        self._is_own = path.find(own_urls.PREFIX) >= 0
        if self._is_own:
            return True
        if not gateway.has_matched:
            gateway.note_match(snapshot.model, self._page, host, path)
        is_wanted = self._page is not None
        if (unlisted := gateway.unlisted).is_in_use and unlisted.serves(host):
            self._host = host
            fits = unlisted.may_be_action if is_wanted else unlisted.may_be_named
            if fits and fits(path, query):
                is_wanted = self._may_be_named = True
            elif unlisted.helps_on_404 and not is_wanted:
                is_wanted = may_be_lost_page(path)
        if query and gateway.site_search and gateway.site_search.query_of(path, query):
            self._is_search = True
            return True
        return is_wanted

    def open(self, request: Request) -> Relay | OwnResponse | OwnCall | None:
        """Return a relay for the host's response, or our own answer, or None for neither."""
        gateway, snapshot = self._gateway, self._snapshot
        assert snapshot is not None
        if not self._is_own and gateway.engine.is_off:
            if self._page or self._is_search:
                gateway.engine.count(Skip.SWITCHED_OFF)
            return None
        request.tokens = self._tokens
        if self._page or not self._is_own:
            return self._open_relay(snapshot, request)
        if request.method == "GET" and request.path.endswith(beacon.PATH_END):
            return beacon.respond(gateway, snapshot, request)
        self._page = own_urls.added_page(gateway.site_view(snapshot).model, request.path)
        return own_urls.respond(gateway, snapshot, self._page, request)

    def _open_relay(self, snapshot: Snapshot, request: Request) -> Relay | None:
        gateway, page, unlisted = self._gateway, self._page, self._gateway.unlisted
        goal, is_read = None, request.method in ("GET", "HEAD")
        if self._may_be_named:
            goal = unlisted.goal_for(request.method, request.path, request.query, bool(page))
        relay: Exchange | ResponseTap | None = None
        if self._is_search and gateway.site_search:
            relay = gateway.site_search.tap(snapshot, request)
        elif page:
            relay = self._exchange = Exchange(gateway, snapshot, page, request)
        elif self._may_be_named and is_read:
            relay = self._exchange = open_unlisted_page(gateway, snapshot, request, self._host)
        if not (goal or (unlisted.helps_on_404 and is_read)):
            return relay
        self._watch = StatusWatch(gateway, snapshot, request, self._host, page, relay)
        self._watch.goal = goal
        return self._watch
