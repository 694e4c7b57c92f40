"""A finished block, and its links."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from wsdm_adapt.model import Page


class Link(NamedTuple):
    url: str
    title: str
    score: float
    reason: str
    emphasis: bool = False


# Takes a language and an English text, and returns the text in that language.
Translate = Callable[[str, str], str]


def translated(
    links: Iterable[Link], language: str, translate: Translate | None
) -> tuple[Link, ...]:
    """Return the links with their reasons in this language."""
    if translate is None:
        return tuple(links)
    return tuple(link._replace(reason=translate(language, link.reason)) for link in links)


@dataclass(slots=True)
class Block:
    # Empty when there is nothing to recommend.
    html: bytes = b""
    untranslated_links: Sequence[Link] = ()
    # The pages of the first links. Any further links lead to other sites.
    pages: tuple[Page, ...] = ()
    # The language of the heading and the reasons, or "" if the page's is not known.
    language: str = ""
    # None if there are no phrases for that language.
    translate: Translate | None = None
    # The titles by which a reason may name the page being read.
    own_titles: Sequence[str] = ()
    # The nodes whose titles the reasons may quote.
    views: Sequence[int] = ()

    @property
    def links(self) -> tuple[Link, ...]:
        """The links, translated only now, because most page views need no more than the HTML."""
        return translated(self.untranslated_links, self.language, self.translate)


NO_BLOCK = Block()
# Stands for a block that was worked out but must not be shown. Compare it by identity.
WITHHELD = Block()
