"""Who is asking, and for what, as far as a request's headers tell."""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from urllib.parse import unquote

from wsdm_adapt.globs import compile_globs
from wsdm_adapt.http.cookies import parse_cookies
from wsdm_adapt.http.headers import Fields

_PURPOSES = ("sec-purpose", "purpose", "x-purpose", "x-moz", "x-sec-purpose")
_SPECULATIVE = re.compile("prefetch|prerender|preview", re.IGNORECASE)
_PART_REQUESTS = {"turbo-frame", "x-pjax", "x-up-target", "x-inertia"}
_CDN_HEADERS = {
    "cdn-loop",
    "cf-ray",
    "x-amz-cf-id",
    "fastly-ff",
    "akamai-origin-hop",
    "x-azure-ref",
}

# Some WSGI servers join HTTP/2's separate cookie lines by commas.
_NAME_AFTER_COMMA = re.compile(r",\s*+([^=;,]++)=")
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


def is_prefetch(fields: Fields) -> bool:
    if fields.keys().isdisjoint(_PURPOSES):
        return False
    return any(_SPECULATIVE.search(fields.get(name, "")) for name in _PURPOSES)


def is_fragment(fields: Fields) -> bool:
    """Whether the answer will be shown as anything but a page of its own."""
    if "hx-request" in fields:
        return "true" not in (fields.get("hx-boosted"), fields.get("hx-history-restore-request"))
    if not _PART_REQUESTS.isdisjoint(fields):
        return True
    # Android's WebView puts the app's name here on every navigation.
    if fields.get("x-requested-with", "").lower() == "xmlhttprequest":
        return True
    destination = fields.get("sec-fetch-dest", "document")
    if destination != "empty":
        return destination != "document"
    # A service worker and Turbo Drive fetch whole pages as "empty" too.
    return not (
        fields.get("sec-fetch-mode") == "navigate"
        or "text/html" in fields.get("accept", "")
        or is_prefetch(fields)
    )


def came_through_cdn(fields: Fields) -> bool:
    return not _CDN_HEADERS.isdisjoint(fields)


def is_from_own_page(fields: Fields, listed_host: str) -> bool:
    """Whether the browser vouches that a form was sent from a page of this very origin.

    Over plain HTTP it sends no Sec-Fetch-Site. A proxy may have replaced the Host.
    """
    if "sec-fetch-site" in fields:
        return fields["sec-fetch-site"] == "same-origin"
    sender = fields.get("origin") or fields.get("referer", "")
    host = sender.partition("://")[2].partition("/")[0].lower()
    own = fields.get("host", ""), fields.get("x-forwarded-host", ""), listed_host
    return host != "" and host in map(str.lower, own)


def refuses_tracking(fields: Fields) -> bool:
    return fields.get("sec-gpc", "")[:1] == "1" or fields.get("dnt", "")[:1] == "1"


def consent_by_cookie(name: str, pattern: str) -> Callable[[dict[str, str]], bool]:
    search = re.compile(pattern).search
    return lambda cookies: name in cookies and search(unquote(cookies[name])) is not None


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
