"""One request for a listed page and its response, in terms that suit WSGI and ASGI alike.

An adapter calls `begin` with the host's status and headers. If that returns True, it passes each
chunk through `feed`, and holds the headers back until `feed` first returns bytes. Either way it
then sends `headers`, or the host's own if that is None.

Invariant: until the headers leave, any failure of ours lets the host's own response through.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from time import perf_counter
from urllib.parse import urljoin

from wsdm_adapt.engine import Block, Link, Snapshot
from wsdm_adapt.engine.background.echoes import Claims
from wsdm_adapt.http.body import PageBody
from wsdm_adapt.http.caching import made_private
from wsdm_adapt.http.headers import Fields, Headers, for_changed_body, without_validators
from wsdm_adapt.http.outcomes import Served, Skip
from wsdm_adapt.http.requests import is_fragment
from wsdm_adapt.http.responses import ResponseHead
from wsdm_adapt.http.scanner import Findings
from wsdm_adapt.middleware.fragments.pages import answer_page, rules_header, stays_cacheable
from wsdm_adapt.middleware.gateway import Gateway
from wsdm_adapt.middleware.visit import Answer, Controls, Visit
from wsdm_adapt.model import Page
from wsdm_adapt.text.page import language_tag

_REFUSED = (401, 403, 404, 410)
_REDIRECTS = (301, 302, 303, 307, 308)


@dataclass(slots=True)
class Request:
    """As it arrived: the host may rewrite its own copy."""

    method: str
    path: bytes
    query: bytes
    is_secure: bool
    tokens: Sequence[str]
    # Called only if the response turns out to matter.
    read_fields: Callable[[], Fields]


class Exchange:
    # Defaults on the class, because most exchanges change few of them.
    headers: Headers | None = None
    is_open = True
    _head: ResponseHead
    _body: PageBody | None = None
    _visit: Visit | None = None
    _block: Block | None = None
    _controls: Controls | None = None
    _has_left = False
    _host_renders_links = False
    _host_has_personal_links = False
    # Our own share of the response's time so far.
    _seconds = 0.0

    def __init__(self, gateway: Gateway, snapshot: Snapshot, page: Page, request: Request) -> None:
        self._gateway = gateway
        self._engine = gateway.engine
        self._snapshot = snapshot
        self._page = page
        self._request = request

    @property
    def visit(self) -> Visit:
        if self._visit is None:
            request = self._request
            asker = request.read_fields(), request.tokens, request.is_secure
            self._visit = Visit(self._gateway, self._snapshot, self._page, *asker)
        return self._visit

    def hand_over_links(self) -> tuple[Link, ...]:
        """The links for a host that shows them itself, and so gets no block."""
        self._host_renders_links = True
        started = perf_counter()
        try:
            if self._block is None and not self._has_left:
                self._block = self.visit.preview()
                self._host_has_personal_links = self._block is not None
            return (self._block or self._engine.page_block(self._snapshot, self._page)).links
        except Exception as error:
            self._gateway.report_failure(error)
            return ()
        finally:
            self._seconds += perf_counter() - started

    # The adapter's calls

    def begin(self, status: int, headers: Headers, is_sealed: bool = False) -> bool:
        """May be called again, with an error's status, for as long as nothing has left."""
        started = perf_counter()
        self._head = head = ResponseHead(status, headers)
        self._body = self.headers = None
        try:
            refusal = head.refusal() or self._refusal_of_request(is_sealed)
            if refusal:
                self._skip(refusal)
            elif self._request.method == "HEAD":
                self._describe_get()
                return True
            else:
                self._body = PageBody(self._gateway.place, head.coding, head.length)
                self._seconds += perf_counter() - started
                return True
        except Exception as error:
            self._gateway.report_failure(error)
        self._leave_as_it_is()
        return False

    def feed(self, chunk: bytes, last: bool) -> bytes | None:
        """The bytes to send now. None while the response is held back."""
        body = self._body
        if body is None:
            return chunk
        started = perf_counter()
        if self._has_left:
            sent = self._forward(body, chunk, last)
        else:
            try:
                if not body.hold(chunk, last):
                    self._seconds += perf_counter() - started
                    return None
                sent = self._release(body)
            except Exception as error:
                self._gateway.report_failure(error)
                return self._give_up()
        if body.is_complete and self._body:
            self._body = None
            self._learn(body)
            self._engine.count_time(self._seconds + perf_counter() - started)
        else:
            self._seconds += perf_counter() - started
        return sent

    def step_aside(self) -> bytes:
        """For a host that goes on to send bytes past us. Returns those that must precede them."""
        if self._body is None:
            return b""
        self._engine.count(Skip.SENT_DIRECTLY)
        if not self._has_left:
            return self._give_up()
        if (held := self._body.salvage()) is not None:
            self._body = None
        return held or b""

    def close(self) -> None:
        self.is_open, self._body = False, None
        # It holds the environ, which holds us: a cycle would wait for the garbage collector.
        self._request.read_fields = dict

    # Responses that get no block

    def _refusal_of_request(self, is_sealed: bool) -> Skip | None:
        if is_sealed:
            return Skip.SEALED
        if self._request.method not in ("GET", "HEAD"):
            return Skip.METHOD
        if is_fragment(self.visit.fields):
            return Skip.FRAGMENT
        return Skip.OPTED_OUT if self._is_opted_out() else None

    def _is_opted_out(self) -> bool:
        gateway = self._gateway
        # Most sites have none, and then a skipped response needs none of the request's headers.
        return self._head.opts_out or (
            gateway.has_private_pages and gateway.is_private(self._request.path, self.visit.fields)
        )

    def _skip(self, reason: Skip) -> None:
        self._engine.count(reason)
        if self._request.method != "GET":
            return
        head = self._head
        if head.status == 304:
            if not (is_fragment(self.visit.fields) or self._is_opted_out()):
                self._answer(Findings())
        elif head.status in _REFUSED or (head.status in _REDIRECTS and self._leads_elsewhere()):
            self._set_withdrawn(True)
        elif head.status == 200:
            is_hidden = reason is Skip.OPTED_OUT or head.noindex or self._is_opted_out()
            if is_hidden or self._page.node in self._snapshot.withdrawn:
                self._set_withdrawn(is_hidden)

    def _leads_elsewhere(self) -> bool:
        """A redirect to HTTPS, or one that adds a slash, leaves the page in its place."""
        page = self._page
        location = self._head.fields.get("location", "")
        return self._snapshot.model.match_url(urljoin(page.origin + page.url, location)) is not page

    def _describe_get(self) -> None:
        """The answer to HEAD cannot know the length, and so must not state one."""
        head = self._head
        self._engine.count(Skip.METHOD)
        self.headers = without_validators(for_changed_body(head.headers, None))
        is_personal = self.visit.obstacle(head.fields) is None
        if self._host_has_personal_links or (
            is_personal and not stays_cacheable(self._gateway, head.fields)
        ):
            self.headers = made_private(self.headers, head.fields)
        self._has_left = True

    def _leave_as_it_is(self) -> None:
        self._has_left = True
        if self._host_has_personal_links:
            # The one change to a skipped response: it may show the links that the host took.
            self.headers = made_private(self._head.headers, self._head.fields)
        else:
            self.headers = self._block = None

    def _give_up(self) -> bytes:
        body, self._body = self._body, None
        self._leave_as_it_is()
        return body.original() if body else b""

    # Responses that are pages

    def _release(self, body: PageBody) -> bytes:
        if not body.is_readable:
            self._skip(body.refusal or Skip.NOT_A_DOCUMENT)
            return self._give_up()
        if self._host_has_personal_links:
            self._head.make_private()
        head = self._head
        answer = self._answer(body.findings)
        if body.refusal:
            # The view counts, and the page is still read for its title.
            self._engine.count(body.refusal)
            self._leave_as_it_is()
            return body.release(None)

        self._block, self._controls = answer.block, answer.controls
        outcome: Served | Skip = answer.outcome
        if outcome is Served.WITHHELD:
            self._controls = None
        elif answer.block.links and not self._in_its_language(answer.block, body.findings).links:
            outcome = Skip.OTHER_LANGUAGE
        has_content = outcome is answer.served or bool(self._controls and not answer.block.links)
        gains_block = has_content and not self._host_renders_links
        sent = body.release(self._block_html if gains_block else None)
        headers = head.headers
        if gains_block:
            headers = for_changed_body(headers, len(sent))
            if self._gateway.prefetches:
                headers.append(rules_header(self._snapshot))
        if answer.is_private:
            headers = made_private(headers, head.fields)
        if answer.cookie:
            headers = [*headers, answer.cookie]
        if gains_block or answer.is_private or self._host_has_personal_links:
            self.headers = headers
        self._has_left = True
        self._engine.count(outcome)
        return sent

    def _answer(self, findings: Findings) -> Answer:
        """Records the view, or leaves it to our script where the page can be given that."""
        if self._gateway.has_script and not (
            findings.refusal
            or self._host_renders_links
            # The script's request would not know which language the page came in.
            or self._is_in_other_language(findings)
            or self._snapshot.corpus.editions.titles_of(self._page.node)
        ):
            return answer_page(self._gateway, self._snapshot, self.visit, self._head)
        return self.visit.answer(self._head)

    def _block_html(self, findings: Findings) -> bytes:
        """In a stream, this is called when the place comes by, long after the headers left."""
        block, page = self._block, self._page
        if block is None or self._host_renders_links:
            return b""
        origin = page.origin if findings.has_base else ""
        try:
            block = self._in_its_language(block, findings)
            if origin and block.links:
                html = self._engine.render(block.links, origin, self._language(findings))
                block = block._replace(html=html)
            return self._controls(block, origin) if self._controls else block.html
        except Exception as error:
            self._gateway.report_failure(error)
            return b""

    def _in_its_language(self, block: Block, findings: Findings) -> Block:
        if self._snapshot.corpus.editions or self._is_in_other_language(findings):
            language = self._language(findings)
            if language and block.links:
                return self._engine.in_language(self._snapshot, block, language)
        return block

    def _language(self, findings: Findings) -> str:
        known = self._snapshot.model.languages[self._page.node]
        is_settled = known and not self._is_in_other_language(findings)
        return known if is_settled else language_tag(findings.language)

    def _is_in_other_language(self, findings: Findings) -> bool:
        """Whether the URL has answered in the visitor's language, and not in the one we know."""
        if not (findings.language and self._head.varies_by_language):
            return False
        known = self._snapshot.model.languages[self._page.node].partition("-")[0].lower()
        return known not in ("", findings.language.partition("-")[0])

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
            self._engine.count(body.refusal)
        return sent

    # What the response reveals of the page

    def _learn(self, body: PageBody) -> None:
        try:
            fields, page, learner = self.visit.fields, self._page, self._engine.learner
            host = fields.get("host", "")
            self._gateway.note_served(host)
            is_hidden = body.findings.noindex or self._head.noindex
            if is_hidden or self._engine.may_be_withdrawn(self._snapshot, page):
                self._set_withdrawn(is_hidden)
            text, language = body.text, body.findings.language
            if is_hidden or self._host_has_personal_links or not text:
                return
            if learner.wants(page, text, language) and self._is_what_strangers_see():
                claims = Claims(host, fields.get("x-forwarded-host", ""), fields.get("referer", ""))
                learner.offer(page, text, self._head.charset, language, claims)
        except Exception as error:
            self._gateway.report_failure(error)

    def _set_withdrawn(self, is_withdrawn: bool) -> None:
        # Sites turn bots and scripts away from pages that are open to people.
        visit = self.visit
        if visit.is_bot or is_fragment(visit.fields) or not self._is_what_strangers_see():
            return
        if self._head.status == 200 or self._gateway.serves(visit.fields.get("host", "")):
            self._engine.set_withdrawn(self._snapshot, self._page, is_withdrawn)

    def _is_what_strangers_see(self) -> bool:
        request = self._request
        is_exact = self._snapshot.model.is_exact(self._page, request.path, request.query)
        return is_exact and self._gateway.anonymity.holds_for(self.visit.fields)
