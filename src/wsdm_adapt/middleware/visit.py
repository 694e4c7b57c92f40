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
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from wsdm_adapt.engine import Block, Snapshot
from wsdm_adapt.engine.block.maker import WITHHELD
from wsdm_adapt.http.bots import is_bot
from wsdm_adapt.http.caching import is_meant_for_sharing, is_private
from wsdm_adapt.http.cookies import Ticket
from wsdm_adapt.http.headers import Fields
from wsdm_adapt.http.outcomes import Served
from wsdm_adapt.http.requests import came_through_cdn, is_prefetch
from wsdm_adapt.http.responses import ResponseHead
from wsdm_adapt.middleware.gateway import Gateway
from wsdm_adapt.model import Page
from wsdm_adapt.store.views import MICROSECONDS

# Far beyond a person's visit. Later views are served but not recorded.
MAX_SESSION_VIEWS = 1000

# From a block, and the origin that URLs need, to its HTML with controls or our script.
Controls = Callable[[Block, str], bytes]


class Answer(NamedTuple):
    served: Served
    block: Block
    cookie: tuple[str, str] | None = None
    is_private: bool = False
    controls: Controls | None = None

    @property
    def outcome(self) -> Served:
        if self.block.links or self.served is Served.DEFERRED:
            return self.served
        return Served.WITHHELD if self.block is WITHHELD else Served.NOTHING_TO_RECOMMEND

    def html(self, origin: str) -> bytes:
        if self.controls and self.block is not WITHHELD:
            return self.controls(self.block, origin)
        return self.block.html


class Visit:
    audience: str | None = None

    def __init__(
        self,
        gateway: Gateway,
        snapshot: Snapshot,
        page: Page,
        fields: Fields,
        tokens: Sequence[str],
        is_secure: bool,
    ) -> None:
        self.fields = fields
        self.is_bot = is_bot(fields.get("user-agent", ""))
        self._gateway = gateway
        self._engine = gateway.engine
        self._snapshot = snapshot
        self._page = page
        self._tokens = tokens
        self._is_secure = is_secure
        self._now = gateway.engine.clock()

    def obstacle(self, response: Fields) -> Served | None:
        """Why a response with these headers cannot be personal, if it cannot."""
        cache = self._gateway.config.cache
        if self.is_bot:
            return Served.BOT
        if cache.shared and is_meant_for_sharing(response, self._now):
            return Served.SHARED_CACHE
        if came_through_cdn(self.fields) and not (
            cache.cdn_honours_private or is_private(response)
        ):
            return Served.CDN
        if not self._gateway.may_follow(self.fields):
            return Served.DECLINED
        return None if self._gateway.signer() else Served.NO_SECRET

    def preview(self) -> Block | None:
        """The personal block before the response is known, if there may be one. Records nothing."""
        ticket = None if self.obstacle({}) else self._gateway.ticket(self._tokens, self._now)
        if ticket is None:
            return None
        trail = self._gateway.trail_of(self._snapshot, ticket)
        return self._unrecorded_block(ticket, trail, self._source(None, trail))

    def answer(self, head: ResponseHead) -> Answer:
        """Records the view."""
        served = self.obstacle(head.fields)
        if served is None:
            return self._follow(head)
        if served is not Served.BOT and not is_prefetch(self.fields):
            self._engine.step(self._snapshot, self._source(head, ()), self._page)
        if served is Served.DECLINED and self._tokens:
            return Answer(served, self.page_block(), self._cookie(None), is_private=True)
        return Answer(served, self.page_block())

    def _follow(self, head: ResponseHead) -> Answer:
        gateway, snapshot, now = self._gateway, self._snapshot, self._now
        ticket = gateway.ticket(self._tokens, now)
        if ticket is None:
            ticket = Ticket(secrets.randbits(63), int(now * MICROSECONDS), 0, False, ())
        trail = gateway.trail_of(snapshot, ticket)
        source = self._source(head, trail)
        if is_prefetch(self.fields):
            block = self._unrecorded_block(ticket, trail, source)
            # A prefetch may finish after the next click, whose cookie it would undo. So it sets
            # one only the first time.
            cookie = None if ticket.prefetches else self._cookie(ticket._replace(prefetches=True))
            controls = self._controls(trail) if ticket.views else None
            return Answer(Served.PREFETCH, block, cookie, is_private=True, controls=controls)
        if ticket.prefetches and source and source.node not in trail:
            shown_at = (ticket.time / MICROSECONDS + now) / 2
            ticket, _ = self._view(ticket, trail, source, None, shown_at)
            trail = gateway.trail_of(snapshot, ticket)
        served = Served.PERSONAL if ticket.views else Served.FIRST_VIEW
        ticket, block = self._view(ticket, trail, self._page, source)
        return Answer(served, block, self._cookie(ticket), True, self._controls(trail))

    def _view(
        self,
        ticket: Ticket,
        trail: list[int],
        page: Page,
        source: Page | None,
        at: float | None = None,
    ) -> tuple[Ticket, Block]:
        snapshot = self._snapshot
        if ticket.views == 0:
            block = self._engine.begin(snapshot, page, ticket.session)
        else:
            first_page = snapshot.model.page_of(trail[0]) if ticket.views == 1 and trail else None
            first = (first_page, ticket.time / MICROSECONDS) if first_page else None
            record = ticket.views < MAX_SESSION_VIEWS
            block = self._engine.visit(
                snapshot, page, ticket.session, trail, source, first, record, at, self.audience
            )
        time = int((at or self._now) * MICROSECONDS)
        return ticket.after(snapshot.model.tags[page.node], time), block

    def _unrecorded_block(self, ticket: Ticket, trail: list[int], source: Page | None) -> Block:
        view = self._snapshot, self._page, ticket.session, trail, source
        return self._engine.visit(*view, record=False, audience=self.audience)

    def page_block(self) -> Block:
        return self._engine.page_block(self._snapshot, self._page)

    def _source(self, head: ResponseHead | None, trail: Sequence[int]) -> Page | None:
        model = self._snapshot.model
        return self._gateway.referers.source(model, self._page, self.fields, head, trail)

    def _controls(self, trail: Sequence[int]) -> Controls | None:
        if (forms := self._gateway.forms) is None:
            return None
        earlier = map(self._snapshot.model.page_of, reversed(trail))
        before = next((page for page in earlier if page is not self._page), None)
        return partial(forms.added_to, self._snapshot, self._page, before)

    def _cookie(self, ticket: Ticket | None) -> tuple[str, str]:
        forwarded = self.fields.get("x-forwarded-proto", "")
        secure = self._gateway.config.sessions.wants_secure_cookie(self._is_secure, forwarded)
        return self._gateway.cookie(ticket, secure)
