"""Blocks on pages that the sitemap lacks: those of `[unlisted] pages`, and the 404 page.

Both follow a listed page's cache rules, by way of a stand-in page. Neither records a view, gives
a cookie, or tells the background anything about a page.
"""

from wsdm_adapt.engine.block.block import Block
from wsdm_adapt.engine.snapshot import Snapshot
from wsdm_adapt.engine.visitor import Suggestion, Visitor
from wsdm_adapt.http.body import PageBody
from wsdm_adapt.http.caching import Sharing
from wsdm_adapt.http.outcomes import Served, Skip
from wsdm_adapt.http.responses import ResponseTraits
from wsdm_adapt.http.scanner import Findings
from wsdm_adapt.middleware.exchange import Exchange
from wsdm_adapt.middleware.gateway import Gateway
from wsdm_adapt.middleware.request import Request
from wsdm_adapt.middleware.unlisted.patterns import as_url, page_above, stand_in
from wsdm_adapt.middleware.visit import Caching, Decision, Visit
from wsdm_adapt.model import Model, Page
from wsdm_adapt.model.urls import host_of
from wsdm_adapt.places import Place

NOT_FOUND = 404
# Some of the pages that fit may be on another host, or not to be offered.
_FITS_TRIED = 30
_UNREAD = Page(-1, "", -1, "", "", b"")


def open_unlisted_page(
    gateway: Gateway, snapshot: Snapshot, request: Request, host: str
) -> Exchange | None:
    """Return the exchange for a request, if it fits one of `[unlisted] pages`."""
    model, pattern = snapshot.model, gateway.unlisted.page_pattern_for(request.path, request.query)
    if pattern is None or (len(model.hosts) > 1 and host_of(host) not in model.hosts):
        return None
    on_host = (page for page in model.pages if page.node >= 0 and _is_on(model, page, host))
    if (page := page_above(model, host, request.path) or next(on_host, None)) is None:
        return None
    return _UnlistedExchange(_UnlistedVisit(gateway, snapshot, stand_in(page, pattern), request))


def open_not_found(
    gateway: Gateway, snapshot: Snapshot, request: Request, host: str, listed: Page | None
) -> Exchange | None:
    """Return the exchange for a 404 page, or None if no page fits its URL.

    `listed` is the sitemap's page at that URL, if it still has one.
    """
    model, index = snapshot.model, snapshot.archive.url_index
    fits = index.best_fits(as_url(request.path, request.query), _FITS_TRIED) if index else []
    # The section that the URL is in comes last. The home page fits any URL, and so none.
    above = page_above(model, host, request.path)
    if above and above.path.strip(b"/") and above is not model.pages[0]:
        fits.append((above.node, 0.0))
    suggestions, best = [], None
    for node, score in fits:
        page = model.page_of(node)
        if page and page is not listed and _is_on(model, page, host):
            suggestions.append(Suggestion(node, score, ""))
            if best is None and snapshot.offerable(page)[node]:
                best = page
    if best is None:
        return None
    # The best fit settles the block's language, version and rules, and is itself in the block.
    page, engine = stand_in(best, best.url), gateway.engine
    block = engine.blocks.block_of(snapshot, page, suggestions, engine.block_size)
    return _UnlistedExchange(_NotFoundVisit(gateway, snapshot, page, request, block), NOT_FOUND)


def _is_on(model: Model, page: Page, host: str) -> bool:
    return len(model.hosts) <= 1 or not page.origin or host_of(page.origin) == host_of(host)


class _UnlistedVisit(Visit):
    """A view that is not recorded. Its personal block is for the last page of the trail."""

    def places(self) -> tuple[Place, ...]:
        return self.gateway.placement.candidates(self.snapshot.corpus, _UNREAD)

    def preview(self) -> Block | None:
        return None if self.obstacle(Sharing.UNSTATED) else self._block_for_trail()

    def _follow(self, traits: ResponseTraits) -> Decision:
        if block := self._block_for_trail():
            return Decision(Served.PERSONAL, block, Caching.PERSONAL)
        return Decision(Served.FIRST_VIEW, self.page_block(), Caching.PERSONAL)

    def _step(self, traits: ResponseTraits) -> None:
        pass

    def _block_for_trail(self) -> Block | None:
        engine, snapshot = self._engine, self.snapshot
        cookie = self.gateway.cookies.read(self.request.tokens, self.now)
        views = engine.trails.so_far(snapshot, cookie) if cookie else ()
        if not (cookie and views and (last := snapshot.model.page_of(views[-1]))):
            return None
        page = stand_in(last, self.page.url)
        visitor = Visitor(cookie.session, views, page, None, None, engine.block_size, self.audience)
        if forms := self.gateway.forms:
            visitor.dismissed = forms.dismissed(snapshot, cookie.session)
        return engine.preview(snapshot, visitor)


class _NotFoundVisit(_UnlistedVisit):
    """A view of the 404 page, whose block depends on the URL alone and so suits any cache."""

    def __init__(
        self, gateway: Gateway, snapshot: Snapshot, page: Page, request: Request, block: Block
    ) -> None:
        super().__init__(gateway, snapshot, page, request)
        self._block = block

    def is_shared(self, sharing: Sharing) -> bool:
        return True

    def page_block(self) -> Block:
        return self._block

    def decide(self, traits: ResponseTraits, sharing: Sharing) -> Decision:
        return Decision(Served.NOT_FOUND, self._block, Caching.SHARED)


class _UnlistedExchange(Exchange):
    """Adds the block as on a listed page, but with no script, and learns nothing."""

    def __init__(self, visit: _UnlistedVisit, page_status: int = 200) -> None:
        super().__init__(visit.gateway, visit.snapshot, visit.page, visit.request)
        self._visit, self._page_status = visit, page_status

    def _skip(self, reason: Skip) -> None:
        self._gateway.engine.count(reason)
        is_get = self._request.method == "GET"
        if is_get and self._head.status == 200 and not self._is_private_request():
            self._note_untouched()

    def _decide(self, visit: Visit, findings: Findings) -> Decision:
        traits = self._head.traits
        return visit.decide(traits, traits.sharing(visit.now))

    def _finish(self, body: PageBody, started: float) -> None:
        self._body = None
