"""A finished block, and its links."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from wsdm_adapt.engine.block.link import Link
from wsdm_adapt.model import Page
from wsdm_adapt.text.attribute_table import AttributeTable
from wsdm_adapt.text.attributes import NO_ATTRIBUTES, PageAttributes

# Takes a language and an English text, and returns the text in that language.
Translate = Callable[[str, str], str]


@dataclass(slots=True)
class Block:
    """One page's suggested links, and their HTML."""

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
    # The site's, of which only cards and `links` read any.
    attributes: AttributeTable | None = None
    # The attributes that the configuration names.
    own_names: frozenset[str] = frozenset()

    @property
    def links(self) -> tuple[Link, ...]:
        """The links, translated and described only now: most views need no more than the HTML."""
        links, language = self.untranslated_links, self.language
        if translate := self.translate:
            links = [link._replace(reason=translate(language, link.reason)) for link in links]
        names = self.own_names | self.attributes.names if self.attributes else self.own_names
        return tuple(
            link._described(self.attributes_at(place), language, names)
            for place, link in enumerate(links)
        )

    def attributes_at(self, place: int) -> PageAttributes:
        """Return the attributes of the link at this place, which has none if it leads away."""
        if self.attributes is None or place >= len(self.pages):
            return NO_ATTRIBUTES
        return self.attributes[self.pages[place].node]


NO_BLOCK = Block()
# Stands for a block that was worked out but must not be shown. Compare it by identity.
WITHHELD = Block()
