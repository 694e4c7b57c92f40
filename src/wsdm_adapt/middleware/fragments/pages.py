"""Which pages carry the script, and so leave their view to it.

Invariants:
- A view is recorded by the page's response or by the script's request, never by both.
- What a cache may keep is the same whoever asked for it, a crawler included.
"""

from html import escape
from urllib.parse import quote

from wsdm_adapt.engine.block.block import WITHHELD, Block
from wsdm_adapt.engine.block.markup import as_ascii
from wsdm_adapt.engine.snapshot import Snapshot
from wsdm_adapt.http.caching import Sharing
from wsdm_adapt.http.csp import script_nonce
from wsdm_adapt.http.outcomes import Served
from wsdm_adapt.http.responses import ResponseHead
from wsdm_adapt.middleware.addresses import own_url
from wsdm_adapt.middleware.visit import Caching, Decision, Visit

SCRIPT = "view.js"
RULES = "prefetch.json"
SLOT = b'<div class="wsdm-adapt-slot">'


def decide_page(visit: Visit, head: ResponseHead, sharing: Sharing) -> Decision:
    """Return what `Visit.decide` would, for a page that has a place for the script."""
    gateway, snapshot, client = visit.gateway, visit.snapshot, visit.client
    is_fragment_mode = gateway.config.cache.fragment
    if not is_fragment_mode and (
        # Otherwise the script is only for a person's own copy of a prefetched page.
        not client.is_prefetch or client.is_bot or client.is_fragment or visit.is_shared(sharing)
    ):
        return visit.decide(head.traits, sharing)
    nonce = script_nonce(head.fields.get("content-security-policy", ""), client.public_host)
    if nonce is None:
        if is_fragment_mode:
            gateway.engine.notices.problem(
                "fragment mode",
                "A page's Content-Security-Policy would block the script of [cache] fragment, so"
                " the page was sent without it. Allow 'self' in script-src and connect-src.",
            )
        return visit.decide(head.traits, sharing)
    if is_fragment_mode:
        decision = Decision(Served.DEFERRED, visit.page_block(), Caching.SHARED)
    else:
        decision = visit.decide(head.traits, sharing)
    source = own_url(snapshot, SCRIPT)
    attributes = f'nonce="{nonce}" defer' if nonce else "defer"

    def with_script(block: Block, origin: str) -> bytes:
        script = as_ascii(f'<script src="{escape(origin + source)}" {attributes}></script>')
        if block is WITHHELD:
            return script
        return b"".join([SLOT, decision.html(block, origin), b"</div>", script])

    caching = Caching.SHARED if is_fragment_mode else Caching.PERSONAL
    return Decision(Served.DEFERRED, decision.block, caching, decision.cookies, with_script)


def rules_header(snapshot: Snapshot) -> tuple[str, str]:
    """Return the header that names the prefetch rules. A CSP could forbid an inline script."""
    url = quote(own_url(snapshot, RULES), safe="/%")
    return "Speculation-Rules", f'"{url}"'
