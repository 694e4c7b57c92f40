"""Conditional requests: a 304 may leave only if the visitor's copy is what we would send now.

The host is called once, and its 304 cannot be made into a page. So the copy is judged first, by
its tag. If our part of it is current, the host gets its own validators back, and judges its own
part. If not, the host gets an unconditional request.
"""

from collections.abc import Hashable

from xxhash import xxh3_64

from wsdm_adapt.http.caching import VALIDATORS, Sharing
from wsdm_adapt.http.headers import Headers, without
from wsdm_adapt.http.outcomes import Served
from wsdm_adapt.http.responses import ResponseHead
from wsdm_adapt.http.validators import IF_NONE_MATCH, PageTag, our_tags
from wsdm_adapt.middleware.visit import Caching, Decision, Visit


def tag_for(visit: Visit, head: ResponseHead, decision: Decision) -> PageTag | None:
    """Return the tag of a page that is about to leave, if caches may revalidate it."""
    if decision.caching not in (Caching.SHARED, Caching.PRIVATE):
        return None
    etag, last_modified = head.fields.get("etag", ""), head.fields.get("last-modified", "")
    if not (etag or last_modified):
        return None
    has_script = decision.served is Served.DEFERRED
    return PageTag(head.traits.sharing(visit.now), has_script, _digest(visit), etag, last_modified)


def current_copy(visit: Visit) -> PageTag | None:
    """Return the tag that the request names, if our part of that copy is what we would send."""
    for tag in our_tags(visit.request.fields().get(IF_NONE_MATCH, "")):
        if _gets_page_level_block(visit, tag) and tag.digest == _digest(visit):
            return tag
    return None


def not_modified(
    visit: Visit, head: ResponseHead, copy: PageTag, *, has_own_links: bool
) -> Headers:
    """Record the view of a copy that the host has confirmed, and return the 304's headers."""
    decision = Decision(Served.DEFERRED, visit.page_block(), Caching.SHARED)
    if visit.request.method == "GET":
        if not copy.has_script:
            decision = visit.decide(head.traits, copy.sharing)
        visit.gateway.engine.count(decision.outcome())
    elif not (copy.has_script or visit.is_shared(copy.sharing)):
        decision.caching = Caching.PRIVATE
    if has_own_links or _has_changed_sharing(visit, head, copy):
        # It is too late for the page that is now due, so the copy is shown for the last time.
        headers = head.made_unstorable()
    elif decision.caching is Caching.SHARED:
        headers = without(head.headers, VALIDATORS)
    else:
        headers = head.made_private()
    # A Content-Length would be that of the page without its block.
    kept = without(headers, ("content-length", "accept-ranges"))
    return [*kept, copy.header(), *decision.cookies]


def untouched_resource(visit: Visit) -> Hashable:
    """Return what, besides the host's version of a page, decides that it can take no block."""
    return visit.page.id, visit.page.url, visit.places(), visit.client.is_fragment


def _gets_page_level_block(visit: Visit, tag: PageTag) -> bool:
    if tag.has_script:
        return visit.gateway.config.cache.fragment
    if visit.is_shared(tag.sharing):
        return True
    client = visit.client
    # A part gets no block, and a prefetched page may be due our script.
    if client.is_fragment or (client.is_prefetch and visit.gateway.has_script):
        return False
    return visit.obstacle(tag.sharing) is not None


def _has_changed_sharing(visit: Visit, head: ResponseHead, copy: PageTag) -> bool:
    """Return whether a 304 changes the copy's cache headers. Those that it omits still stand."""
    is_restated = "cache-control" in head.fields or "expires" in head.fields
    if copy.has_script or copy.sharing is Sharing.INVITED_AT_EDGE or not is_restated:
        return False
    return visit.is_shared(head.traits.sharing(visit.now)) != visit.is_shared(copy.sharing)


def _digest(visit: Visit) -> str:
    """Return a digest of all that we bring to a page-level copy, the same in every worker."""
    block, editions = visit.page_block(), visit.snapshot.corpus.editions
    digest = xxh3_64(visit.gateway.page_settings)
    digest.update(repr(visit.places()).encode())
    digest.update(block.html)
    if editions.count:
        titles = [editions.titles_of(page.node) for page in (visit.page, *block.pages)]
        digest.update(repr(titles).encode())
    return digest.hexdigest()
