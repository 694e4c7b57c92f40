"""What a request's headers and cookies tell: its origin and its consent."""

import re
from collections.abc import Callable
from urllib.parse import unquote

from wsdm_adapt.http.headers import Fields

# What Cookiebot writes in a region where it does not have to ask.
_NO_CONSENT_NEEDED = "CookieConsent", "-1"


def is_from_own_page(fields: Fields, listed_host: str) -> bool:
    """Return whether the browser vouches that a form was sent from a page of this very origin.

    Over plain HTTP it sends no Sec-Fetch-Site. A proxy may have replaced the Host.
    """
    if "sec-fetch-site" in fields:
        return fields["sec-fetch-site"] == "same-origin"
    sender = fields.get("origin") or fields.get("referer", "")
    host = sender.partition("://")[2].partition("/")[0].lower()
    own = fields.get("host", ""), fields.get("x-forwarded-host", ""), listed_host
    return host != "" and host in map(str.lower, own)


def consent_by_cookie(name: str, pattern: str) -> Callable[[dict[str, str]], bool]:
    """Return a test of whether a request's cookies show consent."""
    search = re.compile(pattern).search

    def has_consent(cookies: dict[str, str]) -> bool:
        if (value := cookies.get(name)) is None:
            return False
        return (name, value) == _NO_CONSENT_NEEDED or search(unquote(value)) is not None

    return has_consent
