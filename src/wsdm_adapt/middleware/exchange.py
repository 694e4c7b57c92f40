"""One request for a listed page and its response, in terms that suit WSGI and ASGI alike.

An adapter gives the host a conditional request only with the headers of `conditions_for_host`.
It calls `begin` with the host's status and headers. If that returns True, it passes each chunk
through `feed`, and holds the headers back until `feed` first returns bytes. Either way it then
sends `headers`, or the host's own if that is None.

Invariant: until the headers leave, any failure of ours lets the host's own response through.
"""

from time import perf_counter

from wsdm_adapt.engine.block.block import Block
from wsdm_adapt.engine.block.link import Link
from wsdm_adapt.engine.snapshot import Snapshot
from wsdm_adapt.http.body import PageBody
from wsdm_adapt.http.caching import VALIDATORS
from wsdm_adapt.http.headers import Headers, without
from wsdm_adapt.http.outcomes import Served, Skip
from wsdm_adapt.http.responses import ResponseHead
from wsdm_adapt.http.scanner import Findings
from wsdm_adapt.http.validators import PageTag
from wsdm_adapt.middleware import fitting, revalidation
from wsdm_adapt.middleware.fragments.beacon import with_beacon
from wsdm_adapt.middleware.fragments.pages import decide_page, rules_header
from wsdm_adapt.middleware.gateway import Gateway
from wsdm_adapt.middleware.observing import observe_listing, observe_page, observe_status
from wsdm_adapt.middleware.request import Request
from wsdm_adapt.middleware.visit import Caching, Decision, Visit
from wsdm_adapt.model import Page

# A GET would contradict these.
_UNKNOWN_TO_HEAD = {"content-length", "accept-ranges", *VALIDATORS}
_PRIVATE = "Cache-Control", "private, no-cache"


class Exchange:
    """Takes one response from the host, and gives it back with its block."""

    # Set by `begin`.
    _head: ResponseHead
    # The visitor's copy, if our part of it is current.
    _copy: PageTag | None = None
    # The status of the responses that may take a block.
    _page_status = 200

    def __init__(self, gateway: Gateway, snapshot: Snapshot, page: Page, request: Request) -> None:
        self.headers: Headers | None = None
        self.is_open = True
        self._gateway = gateway
        self._snapshot = snapshot
        self._page = page
        self._request = request
        self._visit: Visit | None = None
        self._body: PageBody | None = None
        self._decision: Decision | None = None
        self._has_left = self._host_renders_links = False
        # The personal block, if the host took its links before the response was known.
        self._preview: Block | None = None
        # Our own share of the response's time so far.
        self._seconds = 0.0

    def visit(self) -> Visit:
        """Return the visit, made on first use: most skipped responses need no request header."""
        if self._visit is None:
            self._visit = Visit(self._gateway, self._snapshot, self._page, self._request)
        return self._visit

    def hand_over_links(self) -> tuple[Link, ...]:
        """Return the links for a host that shows them itself, and so gets no block."""
        self._host_renders_links = True
        started = perf_counter()
        try:
            if self._preview is None and not self._has_left:
                self._preview = self.visit().preview()
            block = self._decision.block if self._decision else self._preview
            return (block or self._gateway.engine.page_block(self._snapshot, self._page)).links
        except Exception as error:
            self._gateway.report_failure(error)
            return ()
        finally:
            self._seconds += perf_counter() - started

    # The adapter's calls

    def conditions_for_host(self) -> dict[str, str] | None:
        """Return what replaces If-None-Match and If-Modified-Since. None leaves them alone."""
        if self._request.method not in ("GET", "HEAD") or self._is_private_request():
            return None
        visit = self.visit()
        self._copy = revalidation.current_copy(visit)
        if self._copy:
            return self._copy.conditions()
        resource = revalidation.untouched_resource(visit)
        return (
            None if self._gateway.untouched_copies.holds(resource, self._request.fields()) else {}
        )

    def begin(self, status: int, headers: Headers, is_sealed: bool = False) -> bool:
        """Take the host's headers, and return whether to `feed` the body.

        It may be called again, with an error's status, for as long as nothing has left.
        """
        started = perf_counter()
        self._body = self.headers = None
        try:
            self._head = head = ResponseHead(status, headers)
        except Exception as error:
            self._gateway.report_failure(error)
            self._has_left = True
            # Headers that we cannot read can still be added to, and the stricter line counts.
            self.headers = [*headers, _PRIVATE] if self._preview else None
            return False
        try:
            if status == 304 and self._copy:
                self.headers = revalidation.not_modified(
                    self.visit(), head, self._copy, has_own_links=self._preview is not None
                )
                self._has_left = True
                return False
            if refusal := head.refusal(self._page_status) or self._refusal_of_request(is_sealed):
                self._skip(refusal)
            elif self._request.method == "HEAD":
                self._describe_get()
                return True
            else:
                self._body = PageBody(self.visit().places(), head.coding, head.length)
                self._seconds += perf_counter() - started
                return True
        except Exception as error:
            self._gateway.report_failure(error)
        self._leave_as_it_is()
        return False

    def feed(self, chunk: bytes, last: bool) -> bytes | None:
        """Return the bytes to send now. None while the response is held back."""
        if (body := self._body) is None:
            return chunk
        started = perf_counter()
        if self._has_left:
            sent: bytes | None = self._forward(body, chunk, last)
        else:
            try:
                sent = self._release(body) if body.hold(chunk, last) else None
            except Exception as error:
                self._gateway.report_failure(error)
                return self._give_up()
        if body.is_complete and self._body:
            self._finish(body, started)
        else:
            self._seconds += perf_counter() - started
        return sent

    def step_aside(self) -> bytes:
        """Return the held bytes, for a host that goes on to send others past us."""
        if self._body is None:
            return b""
        self._gateway.engine.count(Skip.SENT_DIRECTLY)
        if not self._has_left:
            self._note_untouched()
            return self._give_up()
        if (held := self._body.salvage()) is not None:
            self._body = None
        return held or b""

    def close(self) -> None:
        self.is_open, self._body = False, None
        self._request.close()

    # Responses that get no block

    def _refusal_of_request(self, is_sealed: bool) -> Skip | None:
        if is_sealed:
            return Skip.SEALED
        if self._request.method not in ("GET", "HEAD"):
            return Skip.METHOD
        return Skip.OPTED_OUT if self._is_private_request() else None

    def _is_private_request(self) -> bool:
        gateway, request = self._gateway, self._request
        return gateway.has_private_pages and gateway.is_private(request.path, request.fields())

    def _skip(self, reason: Skip) -> None:
        self._gateway.engine.count(reason)
        head = self._head
        if self._request.method != "GET":
            return
        if head.status == 200:
            is_private_request = self._is_private_request()
            if not is_private_request:
                self._note_untouched()
            is_hidden = head.traits.noindex or head.traits.opts_out or is_private_request
            if is_hidden or self._page.node in self._snapshot.withdrawn:
                observe_listing(self.visit(), is_hidden)
        elif head.status != 304:
            observe_status(self.visit(), head)

    def _note_untouched(self) -> None:
        """Let the host answer 304 for this response from now on, since it can take no block."""
        fields = self._head.fields
        if "etag" in fields or "last-modified" in fields:
            resource = revalidation.untouched_resource(self.visit())
            self._gateway.untouched_copies.add(resource, fields)

    def _describe_get(self) -> None:
        """Choose the headers of the answer to HEAD."""
        gateway, head, visit = self._gateway, self._head, self.visit()
        gateway.engine.count(Skip.METHOD)
        is_shared = gateway.config.cache.fragment or visit.is_shared(head.traits.sharing(visit.now))
        headers = head.headers if is_shared and not self._preview else head.made_private()
        self.headers = without(headers, _UNKNOWN_TO_HEAD)
        self._has_left = True

    def _leave_as_it_is(self) -> None:
        self._has_left, self._decision = True, None
        # The one change to a skipped response: it may show the links that the host took.
        self.headers = self._head.made_private() if self._preview else None

    def _give_up(self) -> bytes:
        body, self._body = self._body, None
        self._leave_as_it_is()
        return body.original() if body else b""

    # Responses that are pages

    def _release(self, body: PageBody) -> bytes:
        """Record the view, choose the headers, and return the first bytes to send."""
        gateway, visit = self._gateway, self.visit()
        if not body.is_readable:
            is_part = visit.client.is_fragment
            self._skip(Skip.FRAGMENT if is_part else body.refusal or Skip.NOT_A_DOCUMENT)
            return self._give_up()
        if self._preview:
            self._head = ResponseHead(200, self._head.made_private())
        decision = self._decide(visit, body.findings)
        if body.refusal:
            # The view counts, and the page is still read for its title.
            gateway.engine.count(body.refusal)
            self._note_untouched()
            self._leave_as_it_is()
            return body.release(None)

        self._decision = decision
        outcome = decision.outcome()
        gains_block = bool(decision.block.html or decision.controls)
        gains_block = gains_block and not self._host_renders_links
        if fitting.is_left_with_no_links(visit, decision.block, self._head.traits, body.findings):
            outcome, gains_block = Skip.OTHER_LANGUAGE, False
        sent = body.release(self._block_html if gains_block else None)
        self.headers = self._headers_for(visit, decision, len(sent) if gains_block else None)
        self._has_left = True
        gateway.engine.count(outcome)
        return sent

    def _headers_for(
        self, visit: Visit, decision: Decision, length_with_block: int | None
    ) -> Headers:
        head, caching = self._head, decision.caching
        if caching is Caching.UNSTORED:
            return head.made_unstorable()
        # A page with no block gets our tag too, since it may have one by the next request.
        headers = head.with_block(length_with_block, is_private=caching is not Caching.SHARED)
        if tag := revalidation.tag_for(visit, head, decision):
            headers.append(tag.header())
        if self._gateway.prefetches and length_with_block is not None:
            headers.append(rules_header(self._snapshot))
        headers += decision.cookies
        return headers

    def _decide(self, visit: Visit, findings: Findings) -> Decision:
        """Record the view, or leave it to our script where the page can be given that."""
        traits = self._head.traits
        sharing = traits.sharing(visit.now)
        if self._gateway.has_script and not (
            findings.refusal
            or self._host_renders_links
            # The script's request would not know which language the page came in.
            or fitting.is_in_other_language(visit, traits, findings)
            or self._snapshot.corpus.editions.titles_of(self._page.node)
        ):
            decision = decide_page(visit, self._head, sharing)
        else:
            decision = visit.decide(traits, sharing)
        return with_beacon(visit, decision) if decision.served is Served.PREFETCH else decision

    def _block_html(self, findings: Findings) -> bytes:
        """Return the block's bytes. In a stream, the headers have long left by then."""
        if self._decision is None or self._host_renders_links:
            return b""
        try:
            return fitting.block_html(self.visit(), self._decision, self._head, findings)
        except Exception as error:
            self._gateway.report_failure(error)
            return b""

    def _forward(self, body: PageBody, chunk: bytes, last: bool) -> bytes:
        refusal = body.refusal
        try:
            sent = body.forward(chunk, last)
        except Exception as error:
            self._body = None
            if (held := body.salvage()) is None:
                raise
            self._gateway.report_failure(error)
            return held + chunk
        if body.refusal and not refusal:
            self._gateway.engine.count(body.refusal)
        return sent

    def _finish(self, body: PageBody, started: float) -> None:
        self._body = None
        visit = self.visit()
        try:
            if not visit.client.is_fragment:
                observe_page(visit, self._head, body)
        except Exception as error:
            self._gateway.report_failure(error)
        self._gateway.engine.count_time(self._seconds + perf_counter() - started)
