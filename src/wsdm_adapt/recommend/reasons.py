"""Why a page is offered: the most telling fact that ties it to a page of the trail."""

import math
from collections.abc import Sequence

import numpy as np

from wsdm_adapt.arrays import Ints
from wsdm_adapt.recommend.layout import COUNT_SCALE, PAIRS
from wsdm_adapt.recommend.signals import MOST_PAGES, Candidates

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
    ("nearby", math.sqrt(0.025), NEAR),
)
_COLUMNS = np.array([PAIRS.index(name) for name, _, _ in _EVIDENCE])
_LEAST = np.array([round(least * 255) for _, least, _ in _EVIDENCE], np.uint8)
# Evidence about the last page beats any that is up to four places better about an older page.
_PRIORITY = np.array(
    [
        [100 - place - (4.5 + age / 10) * (age > 0) for place in range(len(_EVIDENCE))]
        for age in range(MOST_PAGES)
    ]
)


def explain(candidates: Candidates, places: Ints, titles: Sequence[str]) -> list[str]:
    """Return a reason for the candidate at each of these places."""
    trail = candidates.trail
    # The axes are the picks, the pages of the trail, and the kinds of evidence.
    values = candidates.pairs.swapaxes(0, 1)[places].take(_COLUMNS, axis=2)
    priorities = (values >= _LEAST) * _PRIORITY[: len(trail)]
    priorities = priorities.reshape(len(places), len(trail) * len(_EVIDENCE))
    reasons = []
    for pick, best in enumerate(priorities.argmax(axis=1).tolist()):
        age, kind = divmod(best, len(_EVIDENCE))
        wording = _EVIDENCE[kind][2] if priorities.item(pick, best) else SUGGESTED
        reasons.append(wording.format(titles[trail[age]]))
    return reasons
