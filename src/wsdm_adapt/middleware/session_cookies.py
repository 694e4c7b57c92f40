"""Hands out and accepts our cookie, under the owner's rules and the store's secret."""

import math
from collections.abc import Sequence

from wsdm_adapt.http.cookies import CookieSigner, SessionCookie, set_cookie
from wsdm_adapt.store.views import MICROSECONDS
from wsdm_adapt.worker.live import LiveEngine

# Hosts that share a store never quite agree on the time.
_SKEW_SECONDS = 60


class SessionCookies:
    def __init__(self, engine: LiveEngine) -> None:
        self._engine = engine
        self._signer = CookieSigner(engine.secrets)
        self._idle_seconds = engine.config.sessions.idle_seconds
        self._max_age = math.ceil(self._idle_seconds)
        self._wants_secure = engine.config.sessions.wants_secure_cookie

    def is_ready(self) -> bool:
        """False until the store has given a secret. Takes up a new one."""
        secrets = self._engine.secrets
        if self._signer.secrets is not secrets:
            self._signer = CookieSigner(secrets)
        return bool(secrets)

    def read(self, tokens: Sequence[str], now: float) -> SessionCookie | None:
        """The cookie of a session that is still going on."""
        earliest, latest = now - self._idle_seconds, now + _SKEW_SECONDS
        return self._signer.read(tokens, earliest * MICROSECONDS, latest * MICROSECONDS)

    def cookie(
        self, cookie: SessionCookie | None, is_https: bool, forwarded_proto: str
    ) -> tuple[str, str]:
        """The header that gives the visitor a cookie, or takes it away."""
        is_secure = self._wants_secure(is_https, forwarded_proto)
        if cookie is None:
            return set_cookie("", 0, is_secure, "/")
        return set_cookie(self._signer.write(cookie), self._max_age, is_secure, "/")
