"""A finished block, and its links."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from wsdm_adapt.model import Page


class Link(NamedTuple):
    url: str
    title: str
    score: float
    reason: str
    emphasis: bool = False


@dataclass(slots=True)
class Block:
    # Empty when there is nothing to recommend.
    html: bytes = b""
    links: tuple[Link, ...] = ()
    # The pages of the first links. Any further links lead to other sites.
    pages: tuple[Page, ...] = ()
    # The language of the heading and the reasons, or "" if the page's is not known.
    language: str = ""

    # The rest is kept so that the block can be made again in the language of the response.
    untranslated_links: tuple[Link, ...] = ()
    # The titles by which a reason may name the page being read.
    own_titles: Sequence[str] = ()
    # The nodes whose titles the reasons may quote.
    views: Sequence[int] = ()


NO_BLOCK = Block()
# Stands for a block that was worked out but must not be shown. Compare it by identity.
WITHHELD = Block()
