"""Turns a visitor's response into a hint that its page is new, changed or gone.

Whoever the visitor is, nothing is learned from it: the background asks the app for itself.
"""

from urllib.parse import urljoin

from wsdm_adapt.http.body import PageBody
from wsdm_adapt.http.responses import REDIRECTS, REFUSALS, ResponseHead
from wsdm_adapt.middleware.visit import Visit


def observe_page(visit: Visit, head: ResponseHead, body: PageBody) -> None:
    """Note a whole page."""
    gateway, page = visit.gateway, visit.page
    if (hints := gateway.engine.hints) is None:
        return
    gateway.reader.note_served(visit.client.public_host)
    is_hidden = body.findings.noindex or head.traits.noindex
    if is_hidden or page.node in visit.snapshot.withdrawn:
        observe_listing(visit, is_hidden)
    elif _is_exact(visit):
        hints.note_page(page.id, body.text(), body.findings.language)


def observe_status(visit: Visit, head: ResponseHead) -> None:
    """Note any answer but 200."""
    if head.status in REFUSALS or (head.status in REDIRECTS and _leads_away(visit, head)):
        observe_listing(visit, is_hidden=True)


def observe_listing(visit: Visit, is_hidden: bool) -> None:
    """Note that the visitor was kept from the page, or was given one that is withdrawn."""
    if (hints := visit.gateway.engine.hints) and _is_exact(visit):
        is_withdrawn = visit.page.node in visit.snapshot.withdrawn
        hints.note_status(visit.page.id, is_gone=is_hidden, is_withdrawn=is_withdrawn)


def _leads_away(visit: Visit, head: ResponseHead) -> bool:
    """Return whether a redirect is to another page, and not just to HTTPS or an added slash."""
    page = visit.page
    target = urljoin(page.origin + page.url, head.fields.get("location", ""))
    return visit.snapshot.model.match_url(target) is not page


def _is_exact(visit: Visit) -> bool:
    """Return whether the URL is the listed one. Another query may rightly give another answer."""
    request = visit.request
    return visit.snapshot.model.is_exact(visit.page, request.path, request.query)
