"""Why a page is offered: the most telling fact that ties it to a page of the trail."""

import math
from collections.abc import Sequence
from functools import cache

from wsdm_adapt.arrays import Ints
from wsdm_adapt.recommend.layout import COUNT_SCALE, PAIRS
from wsdm_adapt.recommend.signals import Candidates

OFTEN_AFTER = "Often read after {}"
TOGETHER = "Read together with {}"
LINKED = "Linked from {}"
BELOW = "Part of {}"
RELATED = "Related to {}"
NEAR = "Near {} on this site"
POPULAR = "Popular on this site"
SEQUEL = "Comes after {}"
# For a page whose ties to the trail are each too weak to name.
SUGGESTED = "Suggested for readers of {}"
READ_BY_OTHERS = "Read by other visitors"

# Between two votes and three, so that rounding cannot matter.
_OFTEN = math.log1p(2.5) / COUNT_SCALE
_SEVERAL = math.log1p(1.5) / COUNT_SCALE
_ANY = 1 / 255
# A few visits among thousands say nothing, so what visitors do is named only from this share on.
_TOGETHER = PAIRS.index("together")
_LEAST_TOGETHER = round(math.sqrt(0.01) * 255)

# Best first: a signal, the least value at which the wording is true, and the wording.
_EVIDENCE = (
    ("sequel", _ANY, SEQUEL),
    ("next", _OFTEN, OFTEN_AFTER),
    ("later", _OFTEN, OFTEN_AFTER),
    ("both", _OFTEN, TOGETHER),
    ("below", _ANY, BELOW),
    ("link", _ANY, LINKED),
    ("both", _SEVERAL, TOGETHER),
    ("words", math.sqrt(0.08), RELATED),
    ("backlink", _ANY, NEAR),
    # Words in common, though few, have had more to do with it than the sitemap.
    ("words", math.sqrt(0.02), SUGGESTED),
    ("nearby", math.sqrt(0.025), NEAR),
)


@cache
def _tests(pages: int) -> list[tuple[int, int, int, str]]:
    """Return the tests for a trail of this many pages, best first.

    Each is a page's age, a signal's column, the least byte that passes, and the wording.
    """
    # Evidence about the last page beats any that is up to four places better about an older page.
    by_priority = sorted(
        (place + (4.5 + age / 10) * (age > 0), age, PAIRS.index(name), round(least * 255), wording)
        for age in range(pages)
        for place, (name, least, wording) in enumerate(_EVIDENCE)
    )
    return [test[1:] for test in by_priority]


def explain(candidates: Candidates, places: Ints, titles: Sequence[str]) -> list[str]:
    """Return a reason for the candidate at each of these places."""
    trail, byte_at, reasons = candidates.trail, candidates.pairs.item, []
    for place in places.tolist():
        for age, column, least, wording in _tests(len(trail)):
            if byte_at(age, place, column) >= least and (
                wording not in (OFTEN_AFTER, TOGETHER)
                or byte_at(age, place, _TOGETHER) >= _LEAST_TOGETHER
            ):
                reasons.append(wording.format(titles[trail[age]]))
                break
        else:
            reasons.append(SUGGESTED.format(titles[trail[0]]))
    return reasons
