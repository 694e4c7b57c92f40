"""The password, signing in, and the proof that a form was sent from one of our own pages.

A browser holds one random token. The store knows the digests of those that are signed in, so
signing out, or a new password, takes effect on every worker at once.
"""

import hashlib
import hmac
import math
import secrets

from itsdangerous import BadSignature, Signer
from werkzeug import Request, Response
from werkzeug.exceptions import TooManyRequests
from werkzeug.security import check_password_hash, generate_password_hash

from wsdm_adapt.errors import AdaptError
from wsdm_adapt.store import Database, console_access

MIN_PASSWORD_LENGTH = 8
MAX_PASSWORD_LENGTH = 1000
ATTEMPTS = 5
ATTEMPT_SECONDS = 300
LOGIN_SECONDS = 12 * 3600

_TOKEN = "wsdm_console"
_BROWSER = "wsdm_console_browser"
_BROWSER_SECONDS = 365 * 86_400
_STRANGERS = "strangers"


def check_length(password: str) -> None:
    """Raise AdaptError if the password is too short or too long."""
    if not MIN_PASSWORD_LENGTH <= len(password) <= MAX_PASSWORD_LENGTH:
        raise AdaptError(
            f"The password must have from {MIN_PASSWORD_LENGTH} to {MAX_PASSWORD_LENGTH:,}"
            f" characters, and this one has {len(password):,}."
        )


def set_password(db: Database, password: str) -> None:
    """Check the password's length, and store its hash."""
    check_length(password)
    console_access.set_password_hash(db, generate_password_hash(password, "scrypt"))


def is_same_origin(request: Request) -> bool:
    """Return whether the request came from the site itself, as far as the browser says."""
    # A sibling domain can plant a cookie, but cannot make the browser say this.
    return request.headers.get("Sec-Fetch-Site", "same-origin") == "same-origin"


class Access:
    """The sign-in state of one request. `set_cookies` passes any change on to the browser."""

    def __init__(self, request: Request, db: Database, password_hash: str, now: float) -> None:
        self._request = request
        self._db = db
        self._password_hash = password_hash
        self._now = int(now)
        self._browsers = Signer(password_hash, salt=_BROWSER, digest_method=hashlib.sha256)
        self._cookies: dict[str, tuple[str, int | None]] = {}
        self._token = request.cookies.get(_TOKEN) or self._new_token()
        self.is_signed_in = console_access.is_signed_in(db, self._digest("login"), self._now)

    @property
    def csrf_token(self) -> str:
        return self._digest("form")

    def is_from_our_form(self) -> bool:
        """Return whether the request is same-origin and carries the CSRF token."""
        if not is_same_origin(self._request):
            return False
        sent = self._request.form.get("csrf", "")
        return hmac.compare_digest(sent.encode(), self.csrf_token.encode())

    def sign_in(self, password: str) -> bool:
        """Sign in if the password is right, and return whether it was.

        The attempt is counted first, so that attempts made side by side gain nothing.
        """
        db, counter = self._db, self._attempt_counter()
        if wait := console_access.take_attempt(db, counter, self._now, ATTEMPTS, ATTEMPT_SECONDS):
            advice = f"Too many wrong passwords. Try again in {math.ceil(wait / 60)} min."
            raise TooManyRequests(advice, retry_after=wait)
        if not check_password_hash(self._password_hash, password):
            return False
        console_access.reset_attempts(db, counter)
        self._token = self._new_token()
        console_access.sign_in(db, self._digest("login"), self._now, self._now + LOGIN_SECONDS)
        self.is_signed_in = True
        known = self._browsers.sign(secrets.token_hex(8)).decode()
        self._cookies[_BROWSER] = known, _BROWSER_SECONDS
        return True

    def sign_out(self) -> None:
        console_access.sign_out(self._db, self._digest("login"))
        self._new_token()

    def set_cookies(self, response: Response, *, secure: bool) -> None:
        # The path keeps them from the host's own pages.
        path = self._request.script_root
        for name, (value, age) in self._cookies.items():
            response.set_cookie(
                name, value, age, path=path, secure=secure, httponly=True, samesite="Lax"
            )

    def _attempt_counter(self) -> str:
        """Return the name under which this browser's attempts are counted.

        A browser that has signed in before is counted apart, so no stranger can lock it out.
        """
        try:
            return self._browsers.unsign(self._request.cookies.get(_BROWSER, "")).decode()
        except BadSignature:
            return _STRANGERS

    def _new_token(self) -> str:
        token = secrets.token_urlsafe(32)
        self._cookies[_TOKEN] = token, None
        return token

    def _digest(self, purpose: str) -> str:
        """Return a value for one purpose that is derived from the browser's token."""
        return hmac.new(self._token.encode(), purpose.encode(), "sha256").hexdigest()
