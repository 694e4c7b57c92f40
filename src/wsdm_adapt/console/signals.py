"""Words `blend`'s groups of signals for an owner."""

import math
from typing import NamedTuple

# By blend's name for a group: what it means when it lifts a link, and when it holds one back.
# Both are against the other candidates. A page that is linked already is often held back.
_WORDING = {
    "Read next": ("Visitors' next clicks speak for it", "Visitors' next clicks speak for others"),
    "Read later in a visit": ("Visitors get there later on", "Fewer visitors get there later on"),
    "Read together": ("Read in the same visits", "Less often read in the same visits"),
    "Links": ("Your own links lead toward it", "Your own links lead more toward others"),
    "Place in the sitemap": (
        "Well placed in the sitemap",
        "Others are better placed in the sitemap",
    ),
    "Popularity": ("Its traffic speaks for it", "Its traffic speaks for others"),
    "Visits often end there": ("Visits often end there", "Visits seldom end there"),
    "Similar subject": ("On a similar subject", "Others are closer in subject"),
    "Other signals": ("Other evidence", "Other evidence"),
}
_LINKED_ALREADY = "Linked already, so less in need of the block"


class WordedSignal(NamedTuple):
    """One group's effect on a link's odds."""

    words: str
    log_odds: float

    @classmethod
    def of(cls, group: str, log_odds: float, *, is_linked: bool) -> "WordedSignal":
        """Return the signal in an owner's words, or under its own name if there are none for it."""
        lifts, lowers = _WORDING.get(group, (f"{group}: in its favour", f"{group}: against it"))
        if group == "Links" and is_linked:
            lowers = _LINKED_ALREADY
        return cls(lifts if log_odds > 0 else lowers, log_odds)

    @property
    def effect(self) -> str:
        """Return by how much it multiplies or divides the odds."""
        factor = math.exp(abs(self.log_odds))
        return ("\N{MULTIPLICATION SIGN}" if self.log_odds > 0 else "÷") + format(
            factor, ".1f" if factor < 10 else ",.0f"
        )
