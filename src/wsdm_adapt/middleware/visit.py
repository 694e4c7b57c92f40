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
from wsdm_adapt.http.cookies import Ticket
from wsdm_adapt.http.outcomes import Served
from wsdm_adapt.http.responses import Terms
from wsdm_adapt.middleware.gateway import Gateway
from wsdm_adapt.middleware.referers import is_plausible
from wsdm_adapt.middleware.request import Request
from wsdm_adapt.model import Page
from wsdm_adapt.store.views import MICROSECONDS

# Far beyond a person's visit. Later views are served but not recorded.
MAX_SESSION_VIEWS = 1000

# What to assume of a response that has not been made yet.
_PLAIN_PAGE = Terms({"content-type": "text/html"})

# From a block, and the origin that URLs need, to its HTML with controls or our script.
Controls = Callable[[Block, str], bytes]


@dataclass(slots=True)
class Answer:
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

    def obstacle(self, terms: Terms) -> Served | None:
        """Why a response on these terms cannot be personal, if it cannot."""
        gateway = self.gateway
        if self.client.is_bot:
            return Served.BOT
        if terms.shared_until > self._now and gateway.config.cache.shared:
            return Served.SHARED_CACHE
        if self.client.came_through_cdn and not (
            terms.is_private or gateway.config.cache.cdn_honours_private
        ):
            return Served.CDN
        if not gateway.may_follow(self.client, self.request.fields):
            return Served.DECLINED
        return None if gateway.tickets.is_ready() else Served.NO_SECRET

    def page_block(self) -> Block:
        return self._engine.page_block(self.snapshot, self.page)

    def preview(self) -> Block | None:
        """The personal block before the response is known, if there may be one. Records nothing."""
        if self.obstacle(_PLAIN_PAGE):
            return None
        if (ticket := self.gateway.tickets.read(self.request.tokens, self._now)) is None:
            return None
        visitor = self._visitor(ticket, self.page, self._source(_PLAIN_PAGE, ticket))
        return self._engine.preview(self.snapshot, visitor)

    def answer(self, terms: Terms) -> Answer:
        """Records the view."""
        obstacle = served = self.obstacle(terms)
        if served is None:
            return self._follow(terms)
        if obstacle is not Served.BOT:
            if self.client.is_prefetch:
                served = Served.PREFETCH
            else:
                self._engine.step(self.snapshot, self._source(terms, None), self.page)
        if obstacle is Served.DECLINED and self.request.tokens:
            return Answer(served, self.page_block(), is_private=True, cookie=self._cookie(None))
        return Answer(served, self.page_block())

    def _follow(self, terms: Terms) -> Answer:
        now = self._now
        ticket = self.gateway.tickets.read(self.request.tokens, now)
        if ticket is None:
            ticket = Ticket(
                secrets.randbits(63), int(now * MICROSECONDS), views=0, prefetches=False
            )
        source = self._source(terms, ticket)
        if self.client.is_prefetch:
            return self._answer_prefetch(ticket, source)
        if ticket.prefetches and source and source.node not in self._trail(ticket):
            # The Referer shows that a prefetched page was seen, some time since the last view.
            self._view(ticket, source, None, (ticket.time / MICROSECONDS + now) / 2)
        served = Served.PERSONAL if ticket.views else Served.FIRST_VIEW
        block = self._view(ticket, self.page, source)
        return Answer(served, block, True, self._cookie(ticket), self._controls(block, ticket))

    def _answer_prefetch(self, ticket: Ticket, source: Page | None) -> Answer:
        block = self._engine.preview(self.snapshot, self._visitor(ticket, self.page, source))
        # A prefetch may finish after the next click, whose cookie it would undo. So it sets one
        # only the first time.
        is_first, ticket.prefetches = not ticket.prefetches, True
        cookie = self._cookie(ticket) if is_first else None
        controls = self._controls(block, ticket) if ticket.views else None
        return Answer(Served.PREFETCH, block, True, cookie, controls)

    def _view(
        self, ticket: Ticket, page: Page, source: Page | None, at: float | None = None
    ) -> Block:
        """Adds the view to the session and to its ticket. `at` is the time of an earlier one."""
        engine, snapshot = self._engine, self.snapshot
        tag, time = snapshot.model.tags[page.node], int((at or self._now) * MICROSECONDS)
        if ticket.views == 0:
            ticket.add_view(tag, time)
            return engine.begin(snapshot, page, ticket.session)
        visitor = self._visitor(ticket, page, source)
        visitor.first = self.gateway.confirm(snapshot, ticket)
        ticket.add_view(tag, time)
        if ticket.views > MAX_SESSION_VIEWS:
            return engine.preview(snapshot, visitor)
        engine.trails.remember(snapshot, ticket, visitor.views)
        return engine.view(snapshot, visitor, at)

    def _visitor(self, ticket: Ticket, page: Page, source: Page | None) -> Visitor:
        engine, snapshot = self._engine, self.snapshot
        views = [*engine.trails.so_far(snapshot, ticket), *snapshot.model.nodes_on(page)]
        return Visitor(ticket.session, views, page, source, None, engine.block_size, self.audience)

    def _trail(self, ticket: Ticket | None) -> list[int]:
        return ticket.trail(self.snapshot.model.node_by_tag) if ticket else []

    def _source(self, terms: Terms, ticket: Ticket | None) -> Page | None:
        """The page that the visitor came from. An unknown one is better than an invented one."""
        model, referer = self.snapshot.model, self.request.referer()
        source, is_bare = self.gateway.referers.read(model, referer, self.client.public_host)
        if source is None or source is self.page:
            return None
        if not is_bare:
            return source
        if terms.hides_referer_paths:
            return None
        return source if is_plausible(model, source, self.page, self._trail(ticket)) else None

    def _controls(self, block: Block, ticket: Ticket) -> Controls | None:
        if (forms := self.gateway.forms) is None or block is WITHHELD:
            return None
        earlier = map(self.snapshot.model.page_of, reversed(self._trail(ticket)))
        before = next((page for page in earlier if page is not self.page), None)
        return partial(forms.added_to, self.snapshot, self.page, before)

    def _cookie(self, ticket: Ticket | None) -> tuple[str, str]:
        forwarded = self.client.forwarded_proto
        return self.gateway.tickets.cookie(ticket, self.request.is_secure, forwarded)
