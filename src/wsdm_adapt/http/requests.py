"""What a request's cookies and credentials tell: its origin, its consent, and its anonymity."""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from urllib.parse import unquote

from wsdm_adapt.globs import compile_globs
from wsdm_adapt.http.cookies import parse_cookies
from wsdm_adapt.http.headers import Fields

# Some WSGI servers join HTTP/2's separate cookie lines by commas.
_NAME_AFTER_COMMA = re.compile(r",\s*+([^=;,]++)=")
# What Cookiebot writes in a region where it does not have to ask.
_NO_CONSENT_NEEDED = "CookieConsent", "-1"
# Set by sign-on proxies, API clients and client certificates.
_IDENTITY_HEADERS = """
    *authorization* *-user *-username *-user-* *-userid *-email *-token *api-key *-jwt* *-oidc-*
    x-auth* oidc-* cf-access-* x-ms-client-principal* x-goog-iap-* x-pomerium-* *ssl-client*
    *client-cert* shib-* eppn x-webauth-*
"""
# Analytics, load balancers, consent banners and CSRF tokens: none of them signs anybody in.
_ANONYMOUS_COOKIES = """
    _ga _ga_* _gid _gat* _gac_* _gcl_* __utm* __gads __gpi _pk_* mtm_* _fbp _fbc _hj* _clck _clsk
    _uet* _ym_* __hs* hubspotutk ajs_anonymous_id amp_* mp_*_mixpanel ph_*_posthog
    __cf_bm __cflb _cfuvid cf_clearance AWSALB AWSALBCORS AWSALBTG* ARRAffinity* GCLB
    CookieConsent* cookieconsent_* Optanon* klaro cookieyes-consent cookielawinfo-* cmplz_*
    euconsent* didomi_token cc_cookie _iub_cs-* usprivacy
    csrftoken csrf_token _csrf _xsrf XSRF-TOKEN
"""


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


class Anonymity:
    """Tells requests that the host cannot tell from a stranger's. Anything unknown may sign in."""

    def __init__(self, cookies: Iterable[str], headers: Iterable[str]) -> None:
        harmless = compile_globs([*_ANONYMOUS_COOKIES.split(), *cookies], ignore_case=True)
        names = [name.replace("_", "-") for name in (*_IDENTITY_HEADERS.split(), *headers)]
        identifies = compile_globs(names, ignore_case=True)
        self._is_harmless = lru_cache(maxsize=512)(harmless)
        # Browsers alone set Sec- headers, and Sec-Fetch-User names nobody.
        self._any_identifies = lru_cache(maxsize=256)(
            lambda names: any(not name.startswith("sec-") and identifies(name) for name in names)
        )

    def holds_for(self, fields: Fields) -> bool:
        """`fields` no longer include our own cookie."""
        if cookie := fields.get("cookie"):
            names = [*parse_cookies(cookie), *_NAME_AFTER_COMMA.findall(cookie)]
            if not all(map(self._is_harmless, names)):
                return False
        return not self._any_identifies(tuple(fields))
