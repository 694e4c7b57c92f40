"""Chooses the reasons that the default block shows: those that tell the reader something."""

from functools import lru_cache

from wsdm_adapt.config import Config
from wsdm_adapt.engine.block.block import Block
from wsdm_adapt.engine.block.editorial import PINNED
from wsdm_adapt.engine.block.translation import Phrase
from wsdm_adapt.engine.policy.sources import bundled_names

# "On another site" is not among them, since a reader must be told that of every such link.
BUNDLED_REASONS = (
    "Often read after {page}",
    "Read together with {page}",
    "Linked from {page}",
    "Part of {page}",
    "Related to {page}",
    "Near {page} on this site",
    "Comes after {page}",
    "Suggested for readers of {page}",
    "Popular on this site",
    "Because you are reading about {words}",
    "Read in {n} of the {k} visits most like yours",
    "Also read by readers of {page}",
    "Read by other visitors",
    PINNED,
)


class ReasonFilter:
    """Hides a bundled reason that names the page being read, or that a link above has given.

    What an owner's own policy says is always shown.
    """

    def __init__(self, config: Config) -> None:
        in_groups = (name for group in config.experiment.values() for name in group.use)
        has_bundled_policy = not {*config.policy.use, *in_groups}.isdisjoint(bundled_names())
        self._phrases = list(map(Phrase, BUNDLED_REASONS if has_bundled_policy else [PINNED]))
        self._title_named_by = lru_cache(maxsize=16_384)(self._find_title)

    def shown(self, block: Block) -> list[str]:
        """Return each link's reason in the block's language, or "" where it is not to be shown."""
        given: list[str] = []
        for link in block.untranslated_links:
            reason = link.reason
            title = self._title_named_by(reason)
            is_noise = title is not None and (title in block.own_titles or reason in given)
            given.append("" if is_noise else reason)
        if translate := block.translate:
            return [reason and translate(block.language, reason) for reason in given]
        return given

    def _find_title(self, reason: str) -> str | None:
        """Return the title that a bundled reason names, or "". Return None for any other reason."""
        for phrase in self._phrases:
            if (filled := phrase.match(reason)) is not None:
                return filled.get("{page}", "")
        return None
