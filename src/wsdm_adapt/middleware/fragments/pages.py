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
from wsdm_adapt.http.csp import script_nonce
from wsdm_adapt.http.outcomes import Served
from wsdm_adapt.http.responses import ResponseHead, ResponseTraits
from wsdm_adapt.middleware.addresses import own_url
from wsdm_adapt.middleware.gateway import Gateway
from wsdm_adapt.middleware.visit import Decision, Visit

SCRIPT = "view.js"
RULES = "prefetch.json"
SLOT = b'<div class="wsdm-adapt-slot">'

# A cache may send these responses to other visitors, so outside fragment mode they get no script.
_SHARED = (Served.BOT, Served.MASKED_AGENT, Served.SHARED_CACHE, Served.CDN)


def stays_cacheable(gateway: Gateway, traits: ResponseTraits) -> bool:
    """In fragment mode every page stays cacheable, unless the host has made it private."""
    return gateway.config.cache.fragment and (
        not traits.is_private or traits.shared_until > gateway.engine.clock()
    )


def answer_page(visit: Visit, head: ResponseHead) -> Decision:
    """As `Visit.answer`, for a page that has a place for the script."""
    gateway, snapshot = visit.gateway, visit.snapshot
    is_cacheable = stays_cacheable(gateway, head.traits)
    if not (is_cacheable or visit.client.is_prefetch):
        return visit.answer(head.traits)
    host = visit.client.public_host
    nonce = script_nonce(head.fields.get("content-security-policy", ""), host)
    if nonce is None:
        if is_cacheable:
            gateway.engine.notices.problem(
                "fragment mode",
                "A page's Content-Security-Policy would block the script of [cache] fragment, so"
                " the page was sent without it. Allow 'self' in script-src and connect-src.",
            )
        return visit.answer(head.traits)
    if is_cacheable:
        answer = Decision(Served.DEFERRED, visit.page_block())
    else:
        answer = visit.answer(head.traits)
        if visit.obstacle(head.traits) in _SHARED:
            return answer
    source = own_url(snapshot, SCRIPT)
    attributes = f'nonce="{nonce}" defer' if nonce else "defer"

    def with_script(block: Block, origin: str) -> bytes:
        script = as_ascii(f'<script src="{escape(origin + source)}" {attributes}></script>')
        if block is WITHHELD:
            return script
        return b"".join([SLOT, answer.html(block, origin), b"</div>", script])

    return Decision(Served.DEFERRED, answer.block, not is_cacheable, answer.cookie, with_script)


def rules_header(snapshot: Snapshot) -> tuple[str, str]:
    """Named in a header, the rules need no inline script, which a CSP could forbid."""
    url = quote(own_url(snapshot, RULES), safe="/%")
    return "Speculation-Rules", f'"{url}"'
