"""Gives each page's place for the block: the owner's, or the one learned from the site."""

from wsdm_adapt.config import Config
from wsdm_adapt.model import Page
from wsdm_adapt.places import MARKER, NOWHERE, Place, places_for
from wsdm_adapt.text import Corpus

_UNLEARNED = (Place(),)


class Placement:
    """Reads `[block] place` and `position` once, for all of a site's requests."""

    def __init__(self, config: Config) -> None:
        self._selector, self._position = config.block.selector, config.block.position
        self._direct: tuple[Place, ...] = ()
        if config.block.place == MARKER:
            self._direct = (Place((), "marker", is_required=True),)
        elif self._selector:
            self._direct = tuple(places_for(self._selector, self._position))
        # A selector for one element by its tag and attributes needs no tree.
        self._is_exact = bool(self._direct) and not (
            "," in self._selector or len(self._direct[0].steps) > 1
        )

    def candidates(self, corpus: Corpus, page: Page) -> tuple[Place, ...]:
        """Return the places to try on a page, best first. There is always one."""
        if self._is_exact:
            return self._direct
        if not self._selector:
            return corpus.places.candidates(page.node) or _UNLEARNED
        table = corpus.selected_places(self._selector)
        if table and (table.is_known(page.node) or not self._direct):
            found = table.candidates(page.node)
            return tuple(place._replace(position=self._position) for place in found)
        return self._direct or (NOWHERE,)
