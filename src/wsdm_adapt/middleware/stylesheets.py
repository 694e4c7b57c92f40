"""The stylesheets that a block links to: for cards, for paper, and for controls under a finger."""

from functools import lru_cache
from html import escape

from wsdm_adapt.engine.block import cards
from wsdm_adapt.engine.block.markup import as_ascii, with_cards_stylesheet
from wsdm_adapt.engine.snapshot import Snapshot
from wsdm_adapt.http.csp import allows_own_stylesheet
from wsdm_adapt.http.headers import Fields
from wsdm_adapt.http.scanner import Findings
from wsdm_adapt.middleware.addresses import own_url
from wsdm_adapt.middleware.endpoints import OwnResponse

# These have no ".css", because proxies often answer every such URL from a folder of their own.
_PRINT = "print"
_CARDS = "cards"
_TOUCH = "touch"
_FILES = {
    _PRINT.encode(): b"nav.wsdm-adapt, .wsdm-adapt-slot { display: none !important }\n",
    _CARDS.encode(): cards.STYLESHEET,
    # With no specificity, so that any rule of the site's own wins.
    _TOUCH.encode(): (
        b":where(.wsdm-adapt-controls :is(button, select)) { min-width: 44px; min-height: 44px }\n"
        b":where(.wsdm-adapt-controls summary) { line-height: 44px }\n"
    ),
}
_END_OF_BLOCK = b"</nav>"


def respond(name: bytes, method: str) -> OwnResponse | None:
    """Return the stylesheet that has this name under /_adapt/, if there is one."""
    if (body := _FILES.get(name)) is None:
        return None
    headers = [
        ("Content-Type", "text/css"),
        ("Content-Length", str(len(body))),
        ("Cache-Control", "public, max-age=2592000"),
        ("X-Content-Type-Options", "nosniff"),
    ]
    return OwnResponse(headers, body if method == "GET" else b"")


def may_load(fields: Fields, findings: Findings) -> bool:
    """Return whether no Content Security Policy of the page objects to a stylesheet of ours."""
    enforced = fields.get("content-security-policy", "")
    reported = fields.get("content-security-policy-report-only", "")
    return allows_own_stylesheet(f"{enforced},{reported},{findings.security_policies}")


def for_print(html: bytes, snapshot: Snapshot) -> bytes:
    return html.replace(_END_OF_BLOCK, _link_and_end(own_url(snapshot, _PRINT), "print"), 1)


def for_touch(html: bytes, snapshot: Snapshot) -> bytes:
    """Return the block with a stylesheet that makes its controls, if any, as large as a finger."""
    if b'class="wsdm-adapt-controls"' not in html:
        return html
    link = _link_and_end(own_url(snapshot, _TOUCH), "(pointer: coarse)")
    return html.replace(_END_OF_BLOCK, link, 1)


def for_cards(html: bytes, snapshot: Snapshot, origin: str) -> bytes:
    return with_cards_stylesheet(html, origin + own_url(snapshot, _CARDS))


@lru_cache(maxsize=8)
def _link_and_end(url: str, media: str) -> bytes:
    return as_ascii(f'<link rel="stylesheet" media="{media}" href="{escape(url)}">') + _END_OF_BLOCK
