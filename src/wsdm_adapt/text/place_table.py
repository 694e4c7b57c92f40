"""The block's place on each page of a site, as plain arrays.

Pages of one template share a place. A page that has not been read is given its neighbours'.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from functools import lru_cache

import numpy as np

from wsdm_adapt.arrays import Bundle, PackedStrings, pack_strings
from wsdm_adapt.places import Place

# The most places that a request tries on a page that has not been read.
_GUESSES = 8


class PlaceTable:
    """Places by node, the commonest first."""

    def __init__(self, bundle: Bundle) -> None:
        self._texts = PackedStrings(bundle, "places")
        self._numbers = bundle["numbers"].data
        self._is_read = bundle["is_read"].data
        self._candidates = lru_cache(maxsize=256)(self._list_candidates)

    def is_known(self, node: int) -> bool:
        """Return whether the place was found on this very page."""
        return 0 <= node < len(self._is_read) and bool(self._is_read[node])

    def candidates(self, node: int) -> tuple[Place, ...]:
        """Return the page's place or, if it has not been read, those that it may have."""
        if 0 <= node < len(self._numbers):
            return self._candidates(self._numbers[node], self._is_read[node])
        return self._candidates(0, False)

    def _list_candidates(self, number: int, is_read: bool) -> tuple[Place, ...]:
        if is_read:
            return (Place.from_json(self._texts[number]),)
        texts = dict.fromkeys(self._texts[number : number + 1] + self._texts[:_GUESSES])
        # A place that only names the main element would seem to fit every page.
        return tuple(sorted(map(Place.from_json, texts), key=lambda place: place == Place()))


def pack_places(found: Mapping[int, Place], urls: Mapping[int, str], size: int) -> Bundle:
    """Return a table's arrays, from the places of the nodes that were read and every page's URL."""
    if not found:
        size = 0
    ranks = {place: rank for rank, (place, _) in enumerate(Counter(found.values()).most_common())}
    votes: defaultdict[tuple[str, int], Counter[int]] = defaultdict(Counter)
    numbers, is_read = np.zeros(size, np.int32), np.zeros(size, np.bool_)
    for node, place in found.items():
        numbers[node], is_read[node] = ranks[place], True
        for group in _neighbourhoods(urls.get(node, "")):
            votes[group][ranks[place]] += 1
    winners = {group: counts.most_common(1)[0][0] for group, counts in votes.items()}
    for node, url in urls.items() if found else ():
        if node not in found:
            numbers[node] = next((winners[g] for g in _neighbourhoods(url) if g in winners), 0)
    texts = pack_strings("places", (place.to_json() for place in ranks))
    return {"numbers": numbers, "is_read": is_read, **texts}


def _neighbourhoods(url: str) -> Iterator[tuple[str, int]]:
    """Yield each folder that a URL is in, the nearest first, with how far below it the URL is."""
    path = url.partition("?")[0].removesuffix("index.html").rstrip("/")
    for depth in range(1, path.count("/") + 1):
        path = path.rpartition("/")[0]
        yield path, depth
