"""What a response reveals of its page: its words, and whether it may still be recommended.

Only an answer that any stranger would get is believed, so nothing private is learned, and no
visitor can withdraw a page.
"""

from urllib.parse import urljoin

from wsdm_adapt.http.body import PageBody
from wsdm_adapt.http.responses import ResponseHead
from wsdm_adapt.middleware.visit import Visit
from wsdm_adapt.worker.jobs.reflected_input import ForgeableHeaders

_REFUSED = (401, 403, 404, 410)
_REDIRECTS = (301, 302, 303, 307, 308)


def observe_page(visit: Visit, head: ResponseHead, body: PageBody, *, has_own_links: bool) -> None:
    """A whole page, which with `has_own_links` shows this visitor's links and teaches nothing."""
    engine, client, page = visit.gateway.engine, visit.client, visit.page
    visit.gateway.note_served(client.host)
    is_hidden = body.findings.noindex or head.traits.noindex
    if is_hidden or engine.may_be_withdrawn(visit.snapshot, page):
        observe_listing(visit, is_hidden)
    if is_hidden or has_own_links:
        return
    text, language, learner = body.text(), body.findings.language, engine.learner
    if text and learner.wants(page, text, language) and _is_what_strangers_see(visit):
        claims = ForgeableHeaders(client.host, client.forwarded_host, visit.request.referer())
        learner.offer(page, text, head.traits.charset, language, claims)


def observe_status(visit: Visit, head: ResponseHead) -> None:
    """Any answer but 200. A refusal withdraws the page, and so does a redirect to another."""
    is_gone = head.status in _REFUSED or (head.status in _REDIRECTS and _leads_away(visit, head))
    if is_gone and visit.gateway.serves(visit.client.host):
        observe_listing(visit, is_hidden=True)


def observe_listing(visit: Visit, is_hidden: bool) -> None:
    # Sites turn bots and scripts away from pages that are open to people.
    client = visit.client
    if client.is_bot or client.is_fragment or (client.is_script and is_hidden):
        return
    if _is_what_strangers_see(visit):
        visit.gateway.engine.set_withdrawn(visit.snapshot, visit.page, is_hidden)


def _leads_away(visit: Visit, head: ResponseHead) -> bool:
    """A redirect to HTTPS, or one that adds a slash, leaves the page in its place."""
    page = visit.page
    target = urljoin(page.origin + page.url, head.fields.get("location", ""))
    return visit.snapshot.model.match_url(target) is not page


def _is_what_strangers_see(visit: Visit) -> bool:
    is_exact = visit.snapshot.model.is_exact(visit.page, visit.request.path, visit.request.query)
    return is_exact and visit.gateway.anonymity.holds_for(visit.request.fields())
