"""One visitor's view of a page: which block it gets, what is recorded, and the cookie.

Whether a response is shared or private never depends on who asked. A shared one keeps the host's
cache headers, and is the same for everyone. Any other is marked private for everyone, or one
crawler's copy would sit in a cache and keep all other visitors from us.

    Response  Visitor                   Block       Cookie  Recorded
    Shared    A bot, a frame or a part  page-level  no      nothing
              Anyone else               page-level  no      an anonymous step
    Private   A frame or a part         none        no      nothing
              A bot                     page-level  no      nothing
              Not to be followed        page-level  no      an anonymous step
              No cookie yet             page-level  yes     once the cookie comes back
              Otherwise                 personal    yes     the session's view

A fetch that may never be shown gets the same block, but is recorded only once a Referer
shows that it was: that of its hidden image, or of the next page.
"""

import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial

from wsdm_adapt.engine.block.block import NO_BLOCK, WITHHELD, Block
from wsdm_adapt.engine.snapshot import Snapshot
from wsdm_adapt.engine.visitor import Visitor
from wsdm_adapt.http.caching import Sharing
from wsdm_adapt.http.cookies import SessionCookie
from wsdm_adapt.http.outcomes import Served, Skip
from wsdm_adapt.http.responses import ResponseTraits
from wsdm_adapt.middleware.gateway import Gateway
from wsdm_adapt.middleware.hooks import FormsView
from wsdm_adapt.middleware.referers import is_plausible
from wsdm_adapt.middleware.request import Request
from wsdm_adapt.model import Page
from wsdm_adapt.places import Place
from wsdm_adapt.store.views import MAX_SESSION_VIEWS, MICROSECONDS

# What to assume of a response that has not been made yet.
_PLAIN_PAGE = ResponseTraits({"content-type": "text/html"})

# From a block, and the origin that URLs need, to its HTML with controls or our script.
Controls = Callable[[Block, str], bytes]


class Caching(Enum):
    """Which caches may keep a page, and whether they may revalidate it."""

    # The host's cache headers stand, and the ETag is ours.
    SHARED = auto()
    # Only the browser keeps it, under our ETag.
    PRIVATE = auto()
    # Only the browser keeps it, for its Back button. It has no validator.
    PERSONAL = auto()
    # Nobody keeps it, since Back would show it without its block.
    UNSTORED = auto()


@dataclass(slots=True)
class Decision:
    """What one response gets."""

    served: Served | Skip
    block: Block
    caching: Caching
    # Set-Cookie lines. A shared response has none, since a cache would hand them to everyone.
    cookies: Sequence[tuple[str, str]] = ()
    controls: Controls | None = None

    def outcome(self) -> Served | Skip:
        if self.block.html or self.served in (Served.DEFERRED, Skip.FRAGMENT):
            return self.served
        return Served.WITHHELD if self.block is WITHHELD else Served.NOTHING_TO_RECOMMEND

    def html(self, block: Block, origin: str) -> bytes:
        """Return what goes into the page. `block` is this decision's, fitted to the page."""
        return self.controls(block, origin) if self.controls else block.html


class Visit:
    """Decides what one request for a page gets, and records its view."""

    def __init__(
        self,
        gateway: Gateway,
        snapshot: Snapshot,
        page: Page,
        request: Request,
        is_reported: bool = False,
    ) -> None:
        """`is_reported` means that the request is our script's, and not one for the page."""
        self.gateway = gateway
        self.snapshot = snapshot
        self.page = page
        self.request = request
        self.client = request.client()
        self.now = gateway.engine.clock()
        # The class that the host has assigned to the visitor.
        self.audience: str | None = None
        self._engine = gateway.engine
        self._is_reported = is_reported
        self._is_script = self.client.is_script and not is_reported

    def is_shared(self, sharing: Sharing) -> bool:
        """Return whether such a response is the same for everyone, and keeps its cache headers."""
        return self._cache_in_the_way(sharing) is not None or not self.gateway.follows_sessions

    def obstacle(self, sharing: Sharing) -> Served | Skip | None:
        """Return why such a response cannot be personal, if it cannot."""
        gateway, client = self.gateway, self.client
        if client.is_fragment:
            return Skip.FRAGMENT
        if client.is_bot:
            return Served.BOT
        if client.is_masked:
            return Served.MASKED_AGENT
        if cache := self._cache_in_the_way(sharing):
            return cache
        if not gateway.may_follow(client, self.request.fields):
            return Served.DECLINED
        return None if gateway.cookies.is_ready() else Served.NO_SECRET

    def places(self) -> tuple[Place, ...]:
        return self.gateway.placement.candidates(self.snapshot.corpus, self.page)

    def page_block(self) -> Block:
        return self._engine.page_block(self.snapshot, self.page)

    def preview(self) -> Block | None:
        """Return the personal block before the response is known, if there may be one."""
        if self.obstacle(Sharing.UNSTATED):
            return None
        if (cookie := self.gateway.cookies.read(self.request.tokens, self.now)) is None:
            return None
        visitor = self._visitor(cookie, self.page, self._source(_PLAIN_PAGE, cookie))
        return self._engine.preview(self.snapshot, visitor)

    def decide(self, traits: ResponseTraits, sharing: Sharing) -> Decision:
        """Record the view, and return what its response gets."""
        obstacle = served = self.obstacle(sharing)
        if served is None:
            return self._follow(traits)
        caching = Caching.SHARED if self.is_shared(sharing) else Caching.PRIVATE
        if obstacle is Skip.FRAGMENT:
            if caching is Caching.PRIVATE:
                return Decision(served, NO_BLOCK, Caching.UNSTORED)
        elif obstacle is not Served.BOT:
            if self.client.is_prefetch or (self._is_script and not self._is_in_address_bar()):
                served = Served.PREFETCH
            else:
                self._step(traits)
        if obstacle is Served.DECLINED and self.request.tokens:
            deletions = self.gateway.cookies.deletions(self.request, self.client, self._is_reported)
            return Decision(served, self.page_block(), Caching.PRIVATE, deletions)
        return Decision(served, self.page_block(), caching)

    def confirm_shown(self) -> list[tuple[str, str]]:
        """Record that the page, which was fetched earlier, is on screen. Return the cookie."""
        gateway, client = self.gateway, self.client
        # A prerendered page loads its images before anyone sees it.
        if client.is_prefetch or gateway.engine.is_off:
            return []
        if not (gateway.may_follow(client, self.request.fields) and gateway.cookies.is_ready()):
            return []
        cookie = gateway.cookies.read(self.request.tokens, self.now)
        is_new = cookie and cookie.prefetches and self._note_on_screen(cookie, self.page)
        return self._set(cookie) if cookie and is_new else []

    def _step(self, traits: ResponseTraits) -> None:
        """Record the view of a visitor whom we do not follow."""
        self._engine.step(self.snapshot, self._source(traits, None), self.page)

    def _cache_in_the_way(self, sharing: Sharing) -> Served | None:
        settings, client = self.gateway.config.cache, self.client
        if self._is_reported:
            return None
        if settings.shared and sharing in (Sharing.INVITED, Sharing.INVITED_AT_EDGE):
            return Served.SHARED_CACHE
        is_at_risk = client.cache_minds_cookies or (
            client.came_through_cdn and sharing is not Sharing.FORBIDDEN
        )
        return Served.CDN if is_at_risk and not settings.cdn_honours_private else None

    # Visitors with a session

    def _follow(self, traits: ResponseTraits) -> Decision:
        now = self.now
        cookie = self.gateway.cookies.read(self.request.tokens, now)
        if cookie is None:
            cookie = SessionCookie(secrets.randbits(63), int(now * MICROSECONDS), 0, False, False)
        source = self._source(traits, cookie)
        if self.client.is_prefetch:
            return self._follow_unconfirmed(cookie, source)
        if self._is_script:
            latest = self._latest_page(cookie)
            # A script that fetches the page on screen again is polling it.
            if latest is self.page or not self._is_in_address_bar():
                return self._follow_unconfirmed(cookie, source)
            source = latest
        elif cookie.prefetches and source and source.node not in self._trail(cookie):
            # The Referer shows that a prefetched page was seen, some time since the last view.
            self._view(cookie, source, None, (cookie.time / MICROSECONDS + now) / 2)
        served = Served.PERSONAL if cookie.views else Served.FIRST_VIEW
        block = self._view(cookie, self.page, source)
        controls = self._controls(block, cookie)
        return Decision(served, block, Caching.PERSONAL, self._set(cookie), controls)

    def _follow_unconfirmed(self, cookie: SessionCookie, source: Page | None) -> Decision:
        """Answer a fetch that may never be shown. Its Referer names the page that is."""
        # Such a fetch may finish after the next click, whose cookie it would undo. So it sets
        # one only when it has something new to say.
        has_news = not cookie.prefetches
        # Our script reports the prefetched pages that are shown, and may not have done so yet.
        is_left_to_script = self.client.is_prefetch and self.gateway.has_script
        if cookie.prefetches and source and not is_left_to_script:
            has_news = self._note_on_screen(cookie, source)
        cookie.prefetches = True
        block = self._engine.preview(self.snapshot, self._visitor(cookie, self.page, source))
        controls = self._controls(block, cookie) if cookie.views else None
        lines = self._set(cookie) if has_news else ()
        return Decision(Served.PREFETCH, block, Caching.PERSONAL, lines, controls)

    def _note_on_screen(self, cookie: SessionCookie, page: Page) -> bool:
        """Record a view of the page unless it is the session's latest, and return whether so."""
        if (latest := self._latest_page(cookie)) is page:
            return False
        # Requests that leave together have one cookie, and so give one view, which is stored once.
        self._view(cookie, page, latest, cookie.time / MICROSECONDS + 0.001)
        cookie.time = max(cookie.time, int(self.now * MICROSECONDS))
        return True

    def _view(
        self, cookie: SessionCookie, page: Page, source: Page | None, at: float | None = None
    ) -> Block:
        """Add the view to the session and to its cookie. `at` is the time of an earlier one."""
        engine, snapshot = self._engine, self.snapshot
        tag, time = snapshot.model.tags[page.node], int((at or self.now) * MICROSECONDS)
        if cookie.views == 0:
            cookie.add_view(tag, time)
            return engine.begin(snapshot, page, cookie.session)
        visitor = self._visitor(cookie, page, source)
        count = engine.trails.view_count(cookie)
        if count < MAX_SESSION_VIEWS:
            visitor.first = self.gateway.confirm(snapshot, cookie)
        cookie.views = count
        cookie.add_view(tag, time)
        if count >= MAX_SESSION_VIEWS:
            return engine.preview(snapshot, visitor)
        engine.trails.remember(snapshot, cookie, visitor.views)
        return engine.view(snapshot, visitor, at)

    def _visitor(self, cookie: SessionCookie, page: Page, source: Page | None) -> Visitor:
        engine, snapshot = self._engine, self.snapshot
        views = [*engine.trails.so_far(snapshot, cookie), *snapshot.model.nodes_on(page)]
        visitor = Visitor(
            cookie.session, views, page, source, None, engine.block_size, self.audience
        )
        if forms := self.gateway.forms:
            visitor.dismissed = forms.dismissed(snapshot, cookie.session)
        return visitor

    def _trail(self, cookie: SessionCookie | None) -> list[int]:
        return cookie.trail(self.snapshot.model.node_by_tag) if cookie else []

    def _latest_page(self, cookie: SessionCookie) -> Page | None:
        views = self._engine.trails.so_far(self.snapshot, cookie)
        return self.snapshot.model.page_of(views[-1]) if views else None

    def _controls(self, block: Block, cookie: SessionCookie) -> Controls | None:
        if (forms := self.gateway.forms) is None or block is WITHHELD:
            return None
        earlier = map(self.snapshot.model.page_of, reversed(self._trail(cookie)))
        before = next((page for page in earlier if page is not self.page), None)
        view = FormsView(self.snapshot, cookie.session, self.page, before, self.request.referer())
        return partial(forms.added_to, view)

    def _set(self, cookie: SessionCookie) -> list[tuple[str, str]]:
        return [self.gateway.cookies.line(cookie, self.request, self.client, self._is_reported)]

    # The Referer

    def _is_in_address_bar(self) -> bool:
        """Return whether the page is its own Referer, as when a router has begun to show it."""
        model, referer = self.snapshot.model, self.request.referer()
        return self.gateway.referers.read(model, referer, self.client.public_host)[0] is self.page

    def _source(self, traits: ResponseTraits, cookie: SessionCookie | None) -> Page | None:
        """Return the page that the visitor came from. None is better than an invented one."""
        model, referer = self.snapshot.model, self.request.referer()
        source, is_bare = self.gateway.referers.read(model, referer, self.client.public_host)
        if source is None or source is self.page:
            return None
        if not is_bare:
            return source
        if traits.hides_referer_paths:
            return None
        return source if is_plausible(model, source, self.page, self._trail(cookie)) else None
