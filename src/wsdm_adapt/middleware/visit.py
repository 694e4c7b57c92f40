"""One visitor's view of a page: which block it gets, what is recorded, and the cookie.

    Case                                   Block       Cookie  Recorded
    Bot or probe                           page-level  no      nothing
    A shared cache may keep the response   page-level  no      an anonymous step
    No consent, or sessions are off        page-level  no      an anonymous step
    No cookie yet                          page-level  yes     once the cookie comes back
    Otherwise                              personal    yes     the session's view

A prefetch gets the same block, but is recorded only once a later Referer shows that it was seen.
"""

import secrets
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from wsdm_adapt.engine.block.block import WITHHELD, Block
from wsdm_adapt.engine.snapshot import Snapshot
from wsdm_adapt.engine.visitor import Visitor
from wsdm_adapt.http.cookies import SessionCookie
from wsdm_adapt.http.outcomes import Served
from wsdm_adapt.http.responses import ResponseTraits
from wsdm_adapt.middleware.gateway import Gateway
from wsdm_adapt.middleware.referers import is_plausible
from wsdm_adapt.middleware.request import Request
from wsdm_adapt.model import Page
from wsdm_adapt.store.views import MICROSECONDS

# Far beyond a person's visit. Later views are served but not recorded.
MAX_SESSION_VIEWS = 1000

# What to assume of a response that has not been made yet.
_PLAIN_PAGE = ResponseTraits({"content-type": "text/html"})

# From a block, and the origin that URLs need, to its HTML with controls or our script.
Controls = Callable[[Block, str], bytes]


@dataclass(slots=True)
class Decision:
    served: Served
    block: Block
    # A cookie goes only with a private answer, since a cache would hand it to everyone.
    is_private: bool = False
    cookie: tuple[str, str] | None = None
    controls: Controls | None = None

    def outcome(self) -> Served:
        if self.block.html or self.served is Served.DEFERRED:
            return self.served
        return Served.WITHHELD if self.block is WITHHELD else Served.NOTHING_TO_RECOMMEND

    def html(self, block: Block, origin: str) -> bytes:
        """`block` is this answer's, which may since have been fitted to the page."""
        return self.controls(block, origin) if self.controls else block.html


class Visit:
    def __init__(self, gateway: Gateway, snapshot: Snapshot, page: Page, request: Request) -> None:
        self.gateway = gateway
        self.snapshot = snapshot
        self.page = page
        self.request = request
        self.client = request.client()
        # The class that the host has assigned to the visitor.
        self.audience: str | None = None
        self._engine = gateway.engine
        self._now = gateway.engine.clock()

    def obstacle(self, traits: ResponseTraits) -> Served | None:
        """Why a response on these traits cannot be personal, if it cannot."""
        gateway = self.gateway
        if self.client.is_bot:
            return Served.BOT
        if self.client.is_masked:
            return Served.MASKED_AGENT
        if traits.shared_until > self._now and gateway.config.cache.shared:
            return Served.SHARED_CACHE
        if self.client.came_through_cdn and not (
            traits.is_private or gateway.config.cache.cdn_honours_private
        ):
            return Served.CDN
        if not gateway.may_follow(self.client, self.request.fields):
            return Served.DECLINED
        return None if gateway.cookies.is_ready() else Served.NO_SECRET

    def page_block(self) -> Block:
        return self._engine.page_block(self.snapshot, self.page)

    def preview(self) -> Block | None:
        """The personal block before the response is known, if there may be one. Records nothing."""
        if self.obstacle(_PLAIN_PAGE):
            return None
        if (cookie := self.gateway.cookies.read(self.request.tokens, self._now)) is None:
            return None
        visitor = self._visitor(cookie, self.page, self._source(_PLAIN_PAGE, cookie))
        return self._engine.preview(self.snapshot, visitor)

    def answer(self, traits: ResponseTraits) -> Decision:
        """Records the view."""
        obstacle = served = self.obstacle(traits)
        if served is None:
            return self._follow(traits)
        if obstacle is not Served.BOT:
            if self.client.is_prefetch:
                served = Served.PREFETCH
            else:
                self._engine.step(self.snapshot, self._source(traits, None), self.page)
        if obstacle is Served.DECLINED and self.request.tokens:
            return Decision(served, self.page_block(), is_private=True, cookie=self._cookie(None))
        return Decision(served, self.page_block())

    def _follow(self, traits: ResponseTraits) -> Decision:
        now = self._now
        cookie = self.gateway.cookies.read(self.request.tokens, now)
        if cookie is None:
            cookie = SessionCookie(
                secrets.randbits(63), int(now * MICROSECONDS), views=0, prefetches=False
            )
        source = self._source(traits, cookie)
        if self.client.is_prefetch:
            return self._answer_prefetch(cookie, source)
        if cookie.prefetches and source and source.node not in self._trail(cookie):
            # The Referer shows that a prefetched page was seen, some time since the last view.
            self._view(cookie, source, None, (cookie.time / MICROSECONDS + now) / 2)
        served = Served.PERSONAL if cookie.views else Served.FIRST_VIEW
        block = self._view(cookie, self.page, source)
        return Decision(served, block, True, self._cookie(cookie), self._controls(block, cookie))

    def _answer_prefetch(self, cookie: SessionCookie, source: Page | None) -> Decision:
        block = self._engine.preview(self.snapshot, self._visitor(cookie, self.page, source))
        # A prefetch may finish after the next click, whose cookie it would undo. So it sets one
        # only the first time.
        is_first, cookie.prefetches = not cookie.prefetches, True
        header = self._cookie(cookie) if is_first else None
        controls = self._controls(block, cookie) if cookie.views else None
        return Decision(Served.PREFETCH, block, True, header, controls)

    def _view(
        self, cookie: SessionCookie, page: Page, source: Page | None, at: float | None = None
    ) -> Block:
        """Adds the view to the session and to its cookie. `at` is the time of an earlier one."""
        engine, snapshot = self._engine, self.snapshot
        tag, time = snapshot.model.tags[page.node], int((at or self._now) * MICROSECONDS)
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
        return Visitor(cookie.session, views, page, source, None, engine.block_size, self.audience)

    def _trail(self, cookie: SessionCookie | None) -> list[int]:
        return cookie.trail(self.snapshot.model.node_by_tag) if cookie else []

    def _source(self, traits: ResponseTraits, cookie: SessionCookie | None) -> Page | None:
        """The page that the visitor came from. An unknown one is better than an invented one."""
        model, referer = self.snapshot.model, self.request.referer()
        source, is_bare = self.gateway.referers.read(model, referer, self.client.public_host)
        if source is None or source is self.page:
            return None
        if not is_bare:
            return source
        if traits.hides_referer_paths:
            return None
        return source if is_plausible(model, source, self.page, self._trail(cookie)) else None

    def _controls(self, block: Block, cookie: SessionCookie) -> Controls | None:
        if (forms := self.gateway.forms) is None or block is WITHHELD:
            return None
        earlier = map(self.snapshot.model.page_of, reversed(self._trail(cookie)))
        before = next((page for page in earlier if page is not self.page), None)
        return partial(forms.added_to, self.snapshot, self.page, before)

    def _cookie(self, cookie: SessionCookie | None) -> tuple[str, str]:
        forwarded = self.client.forwarded_proto
        return self.gateway.cookies.cookie(cookie, self.request.is_secure, forwarded)
