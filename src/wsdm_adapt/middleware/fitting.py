"""Fits a block to what only the response tells: its language, its <base> and its CSP."""

from wsdm_adapt.engine.block.block import WITHHELD, Block
from wsdm_adapt.http.responses import ResponseHead, ResponseTraits
from wsdm_adapt.http.scanner import Findings
from wsdm_adapt.middleware import stylesheets
from wsdm_adapt.middleware.visit import Decision, Visit
from wsdm_adapt.text.page import language_tag


def block_html(visit: Visit, answer: Decision, head: ResponseHead, findings: Findings) -> bytes:
    """Return the bytes to splice into this response."""
    block, origin, blocks, traits = answer.block, "", visit.gateway.engine.blocks, head.traits
    if traits.varies_by_language or visit.snapshot.corpus.editions.count:
        block = _in_its_language(visit, block, traits, findings)
    if findings.language and not block.language and blocks.depends_on(findings.language):
        # The page has not been read yet, so only this response tells its language.
        block = blocks.translate(block, _language(visit, traits, findings))
    if findings.has_base:
        origin = visit.page.origin
        block = blocks.with_origin(block, origin)
    settings = visit.gateway.config.block
    if settings.template or block is WITHHELD:
        return answer.html(block, origin)
    may_link = stylesheets.may_load(head.fields, findings)
    # Under a <base>, only the sitemap's origin can lead back to this site.
    has_cards = settings.has_cards and may_link and (origin or not findings.has_base)
    if settings.has_cards and not has_cards:
        block = blocks.as_list(block)
    html = answer.html(block, origin)
    may_link_by_path = may_link and not findings.has_base
    if may_link_by_path and visit.gateway.forms:
        html = stylesheets.for_touch(html, visit.snapshot)
    if has_cards:
        return html and stylesheets.for_cards(html, visit.snapshot, origin)
    return stylesheets.for_print(html, visit.snapshot) if may_link_by_path else html


def is_left_with_no_links(
    visit: Visit, block: Block, traits: ResponseTraits, findings: Findings
) -> bool:
    """Return whether the block has links, but none to a page known in this language."""
    if (traits.varies_by_language or visit.snapshot.corpus.editions.count) and block.html:
        return not _in_its_language(visit, block, traits, findings).html
    return False


def is_in_other_language(visit: Visit, traits: ResponseTraits, findings: Findings) -> bool:
    """Return whether the URL has answered in another language than the one that we know."""
    if not (traits.varies_by_language and findings.language):
        return False
    known = visit.snapshot.model.languages[visit.page.node].partition("-")[0].lower()
    return known not in ("", findings.language.partition("-")[0])


def _in_its_language(
    visit: Visit, block: Block, traits: ResponseTraits, findings: Findings
) -> Block:
    if visit.snapshot.corpus.editions.count or is_in_other_language(visit, traits, findings):
        language = _language(visit, traits, findings)
        if language and block.html:
            return visit.gateway.engine.blocks.in_language(visit.snapshot, block, language)
    return block


def _language(visit: Visit, traits: ResponseTraits, findings: Findings) -> str:
    known = visit.snapshot.model.languages[visit.page.node]
    is_settled = known and not is_in_other_language(visit, traits, findings)
    return known if is_settled else language_tag(findings.language)
