"""For `check --url`: fetches a page, and says why it has no block, or no personal one.

A response that we skip arrives as the host made it, so the rules that skipped it can be asked
again here. Pages are requested as prefetches, which are answered like views but not recorded.
"""

import re
import time
from enum import Enum
from string import punctuation
from typing import NamedTuple
from urllib.parse import quote, urljoin, urlsplit

from wsdm_adapt.config import Config
from wsdm_adapt.engine.block.markup import as_ascii
from wsdm_adapt.engine.block.placement import Placement
from wsdm_adapt.engine.engine import Engine
from wsdm_adapt.globs import compile_page_globs
from wsdm_adapt.http.body import PageBody
from wsdm_adapt.http.cookies import COOKIE_NAME
from wsdm_adapt.http.outcomes import SKIPPED, Skip
from wsdm_adapt.http.responses import MAX_PAGE_BYTES, ResponseHead
from wsdm_adapt.ingest.fetch import Fetched, FetchError, fetch
from wsdm_adapt.model import Page

_BROWSER = {
    "User-Agent": "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0",
    "Accept": "text/html,*/*;q=0.8",
    "Accept-Encoding": "gzip",
    "Sec-Purpose": "prefetch",
}
_SECONDS_A_PAGE = 30
_UNSEEN = "Nothing shows that the request reached the middleware."
_NOTHING_RELATED = "That is usual for a sign-in, search, receipt or error page."
_KINDS_WITH_NO_SUBJECT = "sign-in", "search", "receipt", "error"
_UNMARKED_TEMPLATE = (
    "That is not certain, as the pages' own markup may start as the template does. To have it"
    ' tested, give the template\'s first element class="wsdm-adapt".'
)
_OUR_SCRIPT = re.compile(rb"""src=["']?(?:https?://[^/]+)?((?:/[^\s"'>]*)?/_adapt/view)\.js""")


class BlockKind(Enum):
    """Which block a page was sent with, in the words of the report."""

    PERSONAL = "a personal block"
    PAGE_LEVEL = "the same block for everyone"
    NONE = "no block"


class Diagnosis(NamedTuple):
    """The block that a page was sent with, and the reason."""

    kind: BlockKind
    why: str = ""

    @property
    def missed_the_middleware(self) -> bool:
        return _UNSEEN in self.why

    @property
    def is_to_be_expected(self) -> bool:
        return self.why == _NOTHING_RELATED


class Examiner:
    """Fetches a running site's pages, and explains which block each one gets."""

    def __init__(self, engine: Engine, site: str, *, is_off: bool) -> None:
        self._engine = engine
        self._config = config = engine.config
        self._site = urlsplit(site)._replace(path="", query="", fragment="").geturl()
        self._is_off = is_off
        self._is_skipped = compile_page_globs(config.block.skip)
        self._block_start = _block_start(config)

    def examine(self, page: Page) -> Diagnosis:
        """Fetch one page, and return its diagnosis."""
        try:
            answer = self._fetch(page, page.url)
            target = urljoin(page.origin + page.url, answer.headers.get("Location", ""))
            if 300 <= answer.status < 400 and self._engine.snapshot.model.match_url(target) is page:
                answer = self._fetch(page, urlsplit(target)._replace(scheme="", netloc="").geturl())
        except FetchError as error:
            return Diagnosis(BlockKind.NONE, f"It {str(error).partition(': ')[2]}")
        head = ResponseHead(answer.status, answer.headers.items())
        if refusal := head.refusal():
            return Diagnosis(BlockKind.NONE, _why_skipped(refusal, head))
        places = Placement(self._config).candidates(self._engine.snapshot.corpus, page)
        body = PageBody(places, head.coding, head.length)
        body.hold(answer.body, True)
        has_cookie = _sets_cookie(answer)
        if not has_cookie and (script := _OUR_SCRIPT.search(body.text())):
            return self._examine_fragment(page, script[1].decode("latin-1"))
        if self._block_start not in body.text():
            if body.refusal:
                return Diagnosis(BlockKind.NONE, _why_skipped(body.refusal, head))
            return Diagnosis(BlockKind.NONE, self._why_none(page, has_cookie))
        if has_cookie:
            is_sure = b"wsdm-adapt" in self._block_start
            return Diagnosis(BlockKind.PERSONAL, "" if is_sure else _UNMARKED_TEMPLATE)
        return Diagnosis(BlockKind.PAGE_LEVEL, self._why_not_personal(head))

    def _examine_fragment(self, page: Page, url: str) -> Diagnosis:
        """Fetch a deferred block as the page's script would, and return its diagnosis."""
        sent = {"WSDM-Adapt-Page": quote(page.url, punctuation), "Sec-Fetch-Site": "same-origin"}
        try:
            answer = self._fetch(page, url, "POST", **sent)
        except FetchError as error:
            return Diagnosis(BlockKind.NONE, f"The script's request failed. {error}")
        if answer.status != 200:
            why = f"The script's POST to {url} gets status {answer.status}. Pass it on to us."
            return Diagnosis(BlockKind.NONE, why)
        if not answer.body:
            return Diagnosis(BlockKind.NONE, self._why_none(page, _sets_cookie(answer)))
        if _sets_cookie(answer):
            return Diagnosis(BlockKind.PERSONAL)
        head = ResponseHead(answer.status, answer.headers.items())
        return Diagnosis(BlockKind.PAGE_LEVEL, self._why_not_personal(head))

    def _fetch(self, page: Page, url: str, method: str = "GET", **more: str) -> Fetched:
        by_host = len(self._engine.snapshot.model.hosts) > 1 and page.origin
        headers = _BROWSER | more | ({"Host": urlsplit(page.origin).netloc} if by_host else {})
        limit = 2 * MAX_PAGE_BYTES
        return fetch(
            self._site + url,
            limit=limit,
            headers=headers,
            follow=False,
            seconds=_SECONDS_A_PAGE,
            method=method,
        )

    def _why_none(self, page: Page, has_cookie: bool) -> str:
        config = self._config
        if self._is_off:
            return "Adapting is switched off. `wsdm-adapt switch on` turns it on."
        if config.block.shadow:
            shadow = "[block] shadow is on, so blocks are worked out but not shown."
            return shadow if has_cookie else f"{shadow} {_UNSEEN} Is the app wrapped?"
        if self._is_skipped(page.url):
            return "[block] skip names it."
        if not self._engine.recommend([page.origin + page.url]):
            if self._engine.snapshot.offerable.attributes[page.node].kind in _KINDS_WITH_NO_SUBJECT:
                return _NOTHING_RELATED
            return "The policy offers nothing to a visitor who starts here."
        if has_cookie and any(group.use or not group.block for group in config.experiment.values()):
            return (
                "That is to be expected during the experiment: a request may fall into a group"
                " that has no block, or whose policy offers nothing here."
            )
        if has_cookie:
            return "The site is wrapped, but offered nothing. Has it been restarted with this file?"
        private = ", [privacy] is_private keeps the page out" if config.privacy.is_private else ""
        return (
            f"{_UNSEEN} The app may not be wrapped, may not have its"
            f" sitemap yet{private}, or a proxy or static-file server answers ahead of it."
        )

    def _why_not_personal(self, head: ResponseHead) -> str:
        config = self._config
        if config.cache.shared and head.traits.shared_until > time.time():
            return (
                "The site lets shared caches keep it. If no CDN or caching proxy is in front,"
                " set [cache] shared = false. If one is, set [cache] fragment = true."
            )
        if not config.sessions.enabled:
            return "[sessions] enabled is false."
        if config.consent.cookie or config.consent.function:
            return "Consent is required, and this check gives none. Visitors who do are followed."
        return (
            "It came through a CDN, or the store has given no key for the cookie. If the CDN never"
            " keeps a `private` response, set [cache] cdn_honours_private = true."
        )


def _block_start(config: Config) -> bytes:
    """Return the bytes by which a block is recognised.

    In the owner's template, that is its first fixed markup.
    """
    if not config.block.template:
        return b'<nav class="wsdm-adapt"'
    markup = re.search(r"<[^{]*", config.resolve(config.block.template).read_text("utf-8-sig"))
    return as_ascii(markup[0].strip()) if markup else b""


def _sets_cookie(answer: Fetched) -> bool:
    cookies = answer.headers.get_all("Set-Cookie", [])
    return any(cookie.startswith(f"{COOKIE_NAME}=") for cookie in cookies)


def _why_skipped(reason: Skip, head: ResponseHead) -> str:
    if reason is Skip.STATUS:
        return f"It answers with status {head.status}, not 200."
    if reason is Skip.NOT_HTML:
        return f"Its type is {head.fields.get('content-type', 'not stated')!r:.80}, not text/html."
    return f"{SKIPPED[reason]}."
