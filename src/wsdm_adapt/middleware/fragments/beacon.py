"""Counts a fetched page when it is shown, even if the visit ends there, without a script.

A page that was fetched by a script, or ahead of a click, carries a hidden image. Browsers load it
only in a document that is on screen, and name that document as its Referer.
"""

from html import escape

from wsdm_adapt.engine.block.block import Block
from wsdm_adapt.engine.block.markup import as_ascii
from wsdm_adapt.engine.snapshot import Snapshot
from wsdm_adapt.middleware.addresses import own_url
from wsdm_adapt.middleware.endpoints import OwnResponse
from wsdm_adapt.middleware.gateway import Gateway
from wsdm_adapt.middleware.request import Request
from wsdm_adapt.middleware.visit import Caching, Decision, Visit

_NAME = "shown"
PATH_END = f"/_adapt/{_NAME}".encode()
_END_OF_BLOCK = b"</nav>"


def with_beacon(visit: Visit, decision: Decision) -> Decision:
    """Return an unconfirmed fetch's decision with the image added, if it has a session."""
    if decision.caching is not Caching.PERSONAL or visit.gateway.config.block.shadow:
        return decision
    # A document loads each image URL only once, and under a router it lasts for the whole visit.
    tag = visit.snapshot.model.tags[visit.page.node]
    url = f"{own_url(visit.snapshot, _NAME)}?{tag:x}-{visit.now:.3f}"

    def with_image(block: Block, origin: str) -> bytes:
        image = as_ascii(f'<span hidden><img src="{escape(origin + url)}" alt=""></span>')
        html = decision.html(block, origin)
        before, end, after = html.rpartition(_END_OF_BLOCK)
        return before + image + end + after if end else html + image

    return Decision(decision.served, decision.block, decision.caching, decision.cookies, with_image)


def respond(gateway: Gateway, snapshot: Snapshot, request: Request) -> OwnResponse:
    """Answer the image's request, and record the page that it came from."""
    headers = [("Cache-Control", "private, no-store")]
    model, host = snapshot.model, request.client().public_host
    page, _ = gateway.referers.read(model, request.referer(), host)
    # The Referer alone could be a bare origin, or a page that shows a preview of this one.
    if page and request.query.startswith(b"%x-" % model.tags[page.node]):
        headers += Visit(gateway, snapshot, page, request).confirm_shown()
    return OwnResponse(headers, b"", 204)
