"""Fits a block to what only the response tells: the language that it came in, and its <base>."""

from wsdm_adapt.engine.block.maker import Block
from wsdm_adapt.http.responses import Terms
from wsdm_adapt.http.scanner import Findings
from wsdm_adapt.middleware.visit import Answer, Visit
from wsdm_adapt.text.page import language_tag


def block_html(visit: Visit, answer: Answer, terms: Terms, findings: Findings) -> bytes:
    block, origin = in_its_language(visit, answer.block, terms, findings), ""
    if findings.has_base:
        origin, language = visit.page.origin, _language(visit, terms, findings)
        block = visit.gateway.engine.blocks.with_origin(block, origin, language)
    return answer.controls(block, origin) if answer.controls else block.html


def in_its_language(visit: Visit, block: Block, terms: Terms, findings: Findings) -> Block:
    """It may be left with no links."""
    if visit.snapshot.corpus.editions or is_in_other_language(visit, terms, findings):
        language = _language(visit, terms, findings)
        if language and block.html:
            return visit.gateway.engine.blocks.in_language(visit.snapshot, block, language)
    return block


def is_in_other_language(visit: Visit, terms: Terms, findings: Findings) -> bool:
    """Whether the URL has answered in the visitor's language, and not in the one we know."""
    if not (terms.varies_by_language and findings.language):
        return False
    known = visit.snapshot.model.languages[visit.page.node].partition("-")[0].lower()
    return known not in ("", findings.language.partition("-")[0])


def _language(visit: Visit, terms: Terms, findings: Findings) -> str:
    known = visit.snapshot.model.languages[visit.page.node]
    is_settled = known and not is_in_other_language(visit, terms, findings)
    return known if is_settled else language_tag(findings.language)
