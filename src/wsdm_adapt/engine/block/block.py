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


# A link's fields. Most page views need only the HTML, and a plain tuple is made in far less time.
LinkFields = tuple[str, str, float, str, bool]


@dataclass(slots=True)
class Block:
    # Empty when there is nothing to recommend.
    html: bytes = b""
    link_fields: Sequence[LinkFields] = ()
    # Of the first links: any others lead to other sites.
    pages: tuple[Page, ...] = ()
    # The nodes whose titles its reasons may quote.
    views: Sequence[int] = ()

    @property
    def links(self) -> tuple[Link, ...]:
        return tuple(map(Link._make, self.link_fields))


NO_BLOCK = Block()
# Stands for one that was worked out but is not to be seen. It is told apart by identity.
WITHHELD = Block()
