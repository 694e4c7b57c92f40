"""Turns the site's XML chunks into HTML."""

from functools import cache
from pathlib import Path

import lxml.html
from lxml import etree
from markupsafe import Markup

from wsdm_adapt.model import Chunk

CONTENT = Path(__file__).parent / "content"


@cache
def chunk_html(chunk: Chunk) -> Markup:
    transform = etree.XSLT(etree.parse(CONTENT / chunk.stylesheet))
    return Markup(str(transform(_document(chunk))))


@cache
def chunk_summary(chunk: Chunk) -> str:
    return " ".join(_document(chunk).findtext("summary", "").split())


@cache
def chunk_passages(chunk: Chunk) -> list[str]:
    """Return its summary, headings, paragraphs, list items and labelled facts, as plain text."""
    parts = lxml.html.fromstring(chunk_html(chunk)).iter("h2", "h3", "p", "li", "dd")
    texts = (
        f"{part.xpath('string(preceding-sibling::dt[1])')}: {part.text_content()}"
        if part.tag == "dd"
        else part.text_content()
        for part in parts
    )
    return [chunk_summary(chunk), *(" ".join(text.split()) for text in texts)]


def _document(chunk: Chunk) -> "etree._ElementTree[etree._Element]":
    document = etree.parse(CONTENT / chunk.url)
    etree.DTD(CONTENT / "chunk.dtd").assertValid(document)
    return document
