"""What every request to one wrapped app shares: the engine, and the owner's rules made ready."""

from collections.abc import Callable, Sequence
from functools import partial

from wsdm_adapt.config import ConfigSource, import_functions, load_config
from wsdm_adapt.engine.block.placement import Placement
from wsdm_adapt.engine.snapshot import Snapshot
from wsdm_adapt.http.bots import is_bot
from wsdm_adapt.http.clients import Client
from wsdm_adapt.http.cookies import SessionCookie, parse_cookies
from wsdm_adapt.http.headers import Fields
from wsdm_adapt.http.outcomes import Skip
from wsdm_adapt.http.requests import consent_by_cookie
from wsdm_adapt.http.validators import UntouchedCopies
from wsdm_adapt.middleware.app_reader import AppCaller, AppReader
from wsdm_adapt.middleware.endpoints import console_endpoint
from wsdm_adapt.middleware.hooks import BlockForms, SearchListener
from wsdm_adapt.middleware.metrics import metrics_endpoint
from wsdm_adapt.middleware.referers import Referers
from wsdm_adapt.middleware.session_cookies import SessionCookies
from wsdm_adapt.middleware.unlisted.patterns import UnlistedPatterns
from wsdm_adapt.model import Model, Page, SiteView
from wsdm_adapt.store.views import MICROSECONDS
from wsdm_adapt.worker.live import LiveEngine

_SUSPICIOUS_MISSES = 100


class Gateway:
    """Holds what all requests to one wrapped app share."""

    def __init__(
        self,
        config: ConfigSource,
        caller: AppCaller,
        clock: Callable[[], float],
    ) -> None:
        self.config = load_config(config)
        self.reader = AppReader(self.config, caller, self.is_private)
        self.engine = LiveEngine(self.config, self.reader, clock)
        consent = self.config.consent
        self.placement = Placement(self.config)
        # The settings that shape a page, which our ETags must change with.
        self.page_settings = repr((self.config.block, self.config.cache)).encode()
        self.untouched_copies = UntouchedCopies()
        self.unlisted = UnlistedPatterns(self.config)
        self.referers = Referers()
        self.cookies = SessionCookies(self.engine)
        self.endpoints = {"console": console_endpoint(self.engine)}
        if token := self.config.metrics.token:
            self.endpoints["metrics"] = metrics_endpoint(self.engine, token)
        self.prefetches = self.config.block.prefetch
        self.has_script = self.prefetches or self.config.cache.fragment
        self.forms: BlockForms | None = None
        self.site_search: SearchListener | None = None
        if self.engine.plugin:
            self.engine.plugin.add_to_gateway(self)
        self._has_consent, self._is_private = import_functions(self.config)
        self.has_private_pages = self._is_private is not None
        if consent.cookie and consent.pattern is not None:
            self._has_consent = consent_by_cookie(consent.cookie, consent.pattern)
        self.follows_sessions = self.config.sessions.enabled
        self.has_matched = False
        self._misses = 0
        # Compiles the list of bots, which would otherwise delay the first visitor.
        is_bot("Mozilla/5.0")

    def site_view(self, snapshot: Snapshot) -> SiteView:
        """While no page is to change, a host that renders from the model gets it unadapted."""
        if self.engine.is_off or self.config.block.shadow:
            return SiteView(snapshot.archive.model)
        return SiteView(snapshot.model, partial(self.engine.policy.emphasised, snapshot))

    def may_follow(self, client: Client, read_fields: Callable[[], Fields]) -> bool:
        """Return whether the owner and the visitor both allow a session."""
        if client.refuses_tracking or not self.follows_sessions:
            return False
        if self._has_consent is None:
            return True
        return bool(self._has_consent(parse_cookies(read_fields().get("cookie", ""))))

    def is_private(self, path: bytes, fields: Fields) -> bool:
        is_private = self._is_private
        return bool(is_private and is_private(path.decode(errors="replace"), fields))

    def session_of(self, fields: Fields, tokens: Sequence[str]) -> SessionCookie | None:
        """Return the session of a request that is no page view, and so cannot begin one."""
        client = Client(fields)
        if client.is_bot or client.is_masked or not self.may_follow(client, lambda: fields):
            return None
        cookie = self.cookies.read(tokens, self.engine.clock()) if self.cookies.is_ready() else None
        return cookie if cookie and cookie.views else None

    def confirm(self, snapshot: Snapshot, cookie: SessionCookie) -> Page | None:
        """Stores a session's first view, now that its cookie has come back, and gives its page."""
        if cookie.views != 1 or not (trail := cookie.trail(snapshot.model.node_by_tag)):
            return None
        if page := snapshot.model.page_of(trail[0]):
            self.engine.record_first(snapshot, page, cookie.session, cookie.time / MICROSECONDS)
        return page

    def note_match(self, model: Model, page: Page | None, host: str, path: bytes) -> None:
        """Until a request has matched, the sitemap may be for another site, or lack a prefix."""
        # Only the background thread would read a sitemap that does match.
        self.engine.wake()
        self.has_matched = page is not None
        self._misses += 1
        if self._misses == _SUSPICIOUS_MISSES and page is None:
            listed = model.pages[0]
            self.engine.notices.problem(
                "matching URLs",
                f"None of the first {self._misses} requests was for a page in the sitemap. One was"
                f" for {host + path.decode(errors='replace')!r:.200}, and the sitemap lists URLs"
                f" such as {listed.origin}{listed.url}.",
            )

    def report_failure(self, error: Exception) -> None:
        """To be called while the error is being handled."""
        self.engine.count(Skip.FAILURE)
        self.engine.notices.problem(
            f"adapting pages ({type(error).__name__})",
            f"A page was sent as the site made it, because adapting it failed: {error}",
            trace=True,
        )
