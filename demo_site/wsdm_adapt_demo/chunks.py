"""Turns the site's XML chunks into HTML."""

from functools import cache
from pathlib import Path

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


def _document(chunk: Chunk) -> "etree._ElementTree[etree._Element]":
    document = etree.parse(CONTENT / chunk.url)
    etree.DTD(CONTENT / "chunk.dtd").assertValid(document)
    return document
