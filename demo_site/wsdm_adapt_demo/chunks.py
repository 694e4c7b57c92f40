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
    """Its headings, paragraphs and list items, as plain text."""
    parts = lxml.html.fromstring(chunk_html(chunk)).iter("h2", "h3", "p", "li", "dd")
    return [" ".join(part.text_content().split()) for part in parts]


def _document(chunk: Chunk) -> "etree._ElementTree[etree._Element]":
    document = etree.parse(CONTENT / chunk.url)
    etree.DTD(CONTENT / "chunk.dtd").assertValid(document)
    return document
