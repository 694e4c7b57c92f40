"""Words `blend`'s groups of signals for an owner."""

import math
from typing import NamedTuple

# By blend's name for a group. Each names the evidence and claims nothing about it, because the
# weights are learned: more of something may as well hold a link back as lift it.
_WORDING = {
    "Read next": "Where visitors' next few clicks go",
    "Read later in a visit": "Where visitors get to later on",
    "Read together": "What is read in the same visits",
    "Links": "How your own pages link to it",
    "Place in the sitemap": "Its place in the sitemap",
    "Popularity": "How many visits it gets",
    "Visits often end there": "How often visits end there",
    "Similar subject": "How close its subject is",
    "Other signals": "Other evidence",
}
_LINKED_ALREADY = "Linked already, so less in need of the block"


class WordedSignal(NamedTuple):
    """One group's effect on a link's odds."""

    words: str
    log_odds: float

    @classmethod
    def of(cls, group: str, log_odds: float, *, is_linked: bool) -> "WordedSignal":
        """Return the signal in an owner's words, or under its own name if there are none for it."""
        if group == "Links" and is_linked and log_odds < 0:
            return cls(_LINKED_ALREADY, log_odds)
        return cls(_WORDING.get(group, group), log_odds)

    @property
    def effect(self) -> str:
        """Return by how much it multiplies or divides the odds."""
        factor = math.exp(abs(self.log_odds))
        return ("\N{MULTIPLICATION SIGN}" if self.log_odds > 0 else "÷") + format(
            factor, ".1f" if factor < 10 else ",.0f"
        )
