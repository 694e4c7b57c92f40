"""A visitor's views as pages, and the part that each page plays in the trail.

Take the views A B C B D. The visitor backed out of C, so the way to the last page is A B D.
D is then "last", B "previous", A "first" and C "backed". All but D are also the "trail".
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby, islice
from typing import NamedTuple

import numpy as np

from wsdm_adapt.arrays import Bundle, Floats, Ints

MOST_PAGES = 8
# A longer visit is read as if it had begun this many views ago.
MOST_VIEWS = 32
_DECAY = 0.8


class Pages:
    """Turns nodes into pages, each of which is known by its first node."""

    def __init__(self, tables: Bundle) -> None:
        self._page_of = np.asarray(tables["page_of"])

    def of(self, node: int) -> int:
        """-1 for a node that is on no page, or that a policy added."""
        page: int = self._page_of.item(min(node, len(self._page_of) - 1))
        return page

    def seen(self, views: Sequence[int]) -> Ints:
        """`of` each view."""
        return self._page_of.take(views, mode="clip")


def newest_pages(seen: Ints) -> list[int]:
    """The end of the visit, in order, with revisits and without reloads."""
    backwards = groupby(page for page in seen.data[::-1] if page >= 0)
    return [page for page, _ in islice(backwards, MOST_VIEWS)][::-1]


class Trail(NamedTuple):
    # The newest distinct pages, newest first, and the first page even if it is older.
    pages: list[int]
    # `layout.ROLES` by those pages: how much each page counts in each role. The last rows are left
    # off if they are all zeros, as they mostly are, which spares the work on them.
    roles: Floats
    # The values of `layout.CONTEXT`.
    context: tuple[float, ...]


def read_trail(visited: Sequence[int]) -> Trail:
    """`visited` is pages in order, without reloads, and not empty."""
    visited = visited[-MOST_VIEWS:]
    first, last = visited[0], visited[-1]
    pages = list(dict.fromkeys(reversed(visited)))[:MOST_PAGES]
    if first not in pages:
        pages[-1] = first
    way = _without_detours(visited)
    previous = list(way)[-2] if len(way) > 1 else -1
    roles = _roles(
        previous=pages.index(previous) if previous in pages else None,
        first=pages.index(first),
        backed=tuple([page not in way for page in pages]),
    )
    length = math.log(min(len(visited), 20)) / 3
    return Trail(pages, roles, (length, len(pages) == 1, visited.count(last) > 1))


def _without_detours(visited: Sequence[int]) -> dict[int, None]:
    way: dict[int, None] = {}
    for page in visited:
        while page in way:
            way.popitem()
        way[page] = None
    return way


@lru_cache(maxsize=1024)
def _roles(previous: int | None, first: int, backed: tuple[bool, ...]) -> Floats:
    """Pages are given by their places in `Trail.pages`, so that most trails share an answer."""
    places = range(len(backed))
    decayed = [_DECAY**age for age in range(len(backed) - 1)]
    rows: list[Sequence[float]] = [
        [place == 0 for place in places],
        [place == previous for place in places],
        [place == first and place > 0 for place in places],
        [0, *(weight / math.sqrt(sum(decayed)) for weight in decayed)],
        [is_backed / max(sum(backed), 1) for is_backed in backed],
    ]
    while not any(rows[-1]):
        rows.pop()
    return np.array(rows, np.float32)
