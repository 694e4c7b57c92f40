"""Keeps the default block off paper, by a stylesheet that is linked from within the block."""

from functools import lru_cache
from html import escape

from wsdm_adapt.engine.block.markup import as_ascii
from wsdm_adapt.http.csp import allows_own_stylesheet
from wsdm_adapt.http.headers import Fields
from wsdm_adapt.http.scanner import Findings
from wsdm_adapt.middleware.addresses import own_url
from wsdm_adapt.middleware.endpoints import OwnResponse
from wsdm_adapt.middleware.visit import Visit

# It has no ".css", because proxies often answer every such URL from a folder of their own.
NAME = "print"
_RULE = b"nav.wsdm-adapt, .wsdm-adapt-slot { display: none !important }\n"
_END_OF_BLOCK = b"</nav>"


def stylesheet(method: str) -> OwnResponse:
    headers = [
        ("Content-Type", "text/css"),
        ("Content-Length", str(len(_RULE))),
        ("Cache-Control", "public, max-age=2592000"),
        ("X-Content-Type-Options", "nosniff"),
    ]
    return OwnResponse(headers, _RULE if method == "GET" else b"")


def with_stylesheet(html: bytes, visit: Visit, fields: Fields, findings: Findings) -> bytes:
    """Return the block with the link, unless the browser would refuse it or ask another host."""
    if findings.has_base or visit.gateway.config.block.template:
        return html
    enforced = fields.get("content-security-policy", "")
    reported = fields.get("content-security-policy-report-only", "")
    if not allows_own_stylesheet(f"{enforced},{reported},{findings.security_policies}"):
        return html
    return html.replace(_END_OF_BLOCK, _link_and_end(own_url(visit.snapshot, NAME)), 1)


@lru_cache(maxsize=8)
def _link_and_end(url: str) -> bytes:
    return as_ascii(f'<link rel="stylesheet" media="print" href="{escape(url)}">') + _END_OF_BLOCK
