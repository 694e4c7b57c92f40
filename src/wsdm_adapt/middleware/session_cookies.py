"""Hands out and accepts our cookie, under the owner's rules and the store's secret.

In fragment mode the cookie goes only to our own URLs, so that caches never see it on a page. It
goes to the whole site once something else needs it: a page with no script, the site's search, or a
goal or page outside the sitemap.
"""

import math
from collections.abc import Sequence
from urllib.parse import quote

from wsdm_adapt.http.clients import Client
from wsdm_adapt.http.cookies import CookieSigner, SessionCookie, set_cookie
from wsdm_adapt.http.headers import Headers
from wsdm_adapt.middleware.request import Request
from wsdm_adapt.middleware.unlisted.patterns import has_unlisted_goal
from wsdm_adapt.store.views import MICROSECONDS
from wsdm_adapt.worker.live import LiveEngine

# Hosts that share a store never quite agree on the time.
_SKEW_SECONDS = 60


class SessionCookies:
    """Reads and writes the session cookie under one site's settings."""

    def __init__(self, engine: LiveEngine) -> None:
        self._engine = engine
        self._signer = CookieSigner(engine.secrets)
        self._idle_seconds = engine.config.sessions.idle_seconds
        self._max_age = math.ceil(self._idle_seconds)
        self._wants_secure = engine.config.sessions.wants_secure_cookie
        self._is_scoped = engine.config.cache.fragment and engine.config.goal.search_url is None

    def is_ready(self) -> bool:
        """Return whether the store has given a secret, and take up a new one."""
        secrets = self._engine.secrets
        if self._signer.secrets is not secrets:
            self._signer = CookieSigner(secrets)
        return bool(secrets)

    def read(self, tokens: Sequence[str], now: float) -> SessionCookie | None:
        """Return the cookie of a session that is still going on."""
        earliest, latest = now - self._idle_seconds, now + _SKEW_SECONDS
        return self._signer.read(tokens, earliest * MICROSECONDS, latest * MICROSECONDS)

    def line(
        self, cookie: SessionCookie, request: Request, client: Client, is_own_url: bool
    ) -> tuple[str, str]:
        """Return the header that gives the visitor a cookie."""
        cookie.is_site_wide |= not (is_own_url and self._is_scoped) or self._is_read_off_sitemap()
        path = "/" if cookie.is_site_wide else _folder(request)
        is_secure = self._wants_secure(request.is_secure, client.forwarded_proto)
        return set_cookie(self._signer.write(cookie), self._max_age, is_secure, path)

    def deletions(self, request: Request, client: Client, is_own_url: bool) -> Headers:
        """Return the headers that take away any cookie of ours that came with a request."""
        paths = ["/", _folder(request)] if is_own_url and self._is_scoped else ["/"]
        is_secure = self._wants_secure(request.is_secure, client.forwarded_proto)
        return [set_cookie("", 0, is_secure, path) for path in paths]

    def _is_read_off_sitemap(self) -> bool:
        """Return whether a URL outside the sitemap needs the cookie, and has no script of ours."""
        config, sitemap = self._engine.config, self._engine.worker.sitemap
        if config.goal.pages and sitemap and has_unlisted_goal(sitemap, tuple(config.goal.pages)):
            return True
        return bool(config.unlisted.pages)


def _folder(request: Request) -> str:
    return quote(request.path.rpartition(b"/")[0]) + "/"
