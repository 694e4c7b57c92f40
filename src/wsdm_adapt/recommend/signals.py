"""A trail's candidates and their signals. Training and requests both come through here.

Each page has a row in the tables that lists related pages, strongest first, with a byte for each
relation. The candidates are the heads of the trail's rows. A signal is one relation, or one
similarity of subjects, summed over the trail's pages by their weights in one role.

Take the views A B C B D. The visitor backed out of C, so the path to the last page is A B D.
D then has the role "last", B "previous", A "first" and C "backed". All but D are also the "trail".

This runs on every page view, when the host has just pushed numpy out of the processor's caches.
Its time then goes with the number of different array operations, more than with their size.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wsdm_adapt.arrays import Bundle, Floats, Ints
from wsdm_adapt.recommend.layout import BLEND, CONTEXT, ROLES, SUBJECTS_OF_CANDIDATE, Layout
from wsdm_adapt.recommend.ranker import multiply

MOST_PAGES = 8
# A longer visit is read as if it had begun this many views ago.
MOST_VIEWS = 32
_DECAY = 0.8


Bytes = NDArray[np.uint8]

# How many candidates the last page and each earlier one may name. A long visit has fewer, since
# the rest of its request takes longer.
_CANDIDATE_LIMITS = 320, 35
_LONG_VISIT_CANDIDATE_LIMITS = 140, 16
_NUMBERS = np.arange(1, _CANDIDATE_LIMITS[0] + MOST_PAGES * _CANDIDATE_LIMITS[1], dtype=np.int16)


class PageLookup:
    """Turns nodes into pages, each of which is known by its first node."""

    def __init__(self, tables: Bundle) -> None:
        self._page_of = tables["page_of"].data

    def of(self, node: int) -> int:
        """Return the node's page, or -1 if it is on none or a policy added it."""
        return self.seen([node])[0]

    def seen(self, views: Sequence[int]) -> list[int]:
        """Return the page of each view, as `of` gives it."""
        page_of, known = self._page_of, len(self._page_of)
        return [page_of[node] if node < known else -1 for node in views]


def newest_pages(seen: Sequence[int]) -> list[int]:
    """Return the last pages of the visit, in order, with revisits and without reloads."""
    backwards, later = [], -1
    for page in reversed(seen):
        if page >= 0 and page != later:
            backwards.append(later := page)
            if len(backwards) == MOST_VIEWS:
                break
    return backwards[::-1]


class Trail(NamedTuple):
    """The pages of a visit that count, and the role that each plays in it."""

    # The newest distinct pages, newest first, and the first page even if it is older.
    pages: list[int]
    # `layout.ROLES` by those pages: how much each page counts in each role. The last rows are left
    # off if they are all zeros, as they mostly are, which spares the work on them.
    roles: Floats
    # The values of `layout.CONTEXT`.
    context: tuple[float, ...]


def read_trail(visited: Sequence[int]) -> Trail:
    """Return the trail of a visit. `visited` is pages in order, without reloads, and not empty."""
    visited = visited[-MOST_VIEWS:]
    first, last = visited[0], visited[-1]
    pages = list(dict.fromkeys(reversed(visited)))[:MOST_PAGES]
    if first not in pages:
        pages[-1] = first
    path = _without_detours(visited)
    previous = list(path)[-2] if len(path) > 1 else -1
    roles = _roles(
        previous=pages.index(previous) if previous in pages else None,
        first=pages.index(first),
        backed=tuple([page not in path for page in pages]),
    )
    length = math.log(min(len(visited), 20)) / 3
    return Trail(pages, roles, (length, len(pages) == 1, visited.count(last) > 1))


def _without_detours(visited: Sequence[int]) -> dict[int, None]:
    """Return the path from the first page to the last, without the pages backed out of."""
    path: dict[int, None] = {}
    for page in visited:
        while page in path:
            path.popitem()
        path[page] = None
    return path


@lru_cache(maxsize=1024)
def _roles(previous: int | None, first: int, backed: tuple[bool, ...]) -> Floats:
    """Return the weight of each page in each role.

    Pages are given by their places in `Trail.pages`, so that most trails share an answer.
    """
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


class Candidates(NamedTuple):
    """The pages that a trail may be offered, with the signals that the ranker scores."""

    pages: Ints
    # Candidates by the layout's signals.
    signals: Floats
    # The trail's pages, newest first, and their bytes: trail by candidates by the layout's pairs.
    trail: list[int]
    pairs: Bytes


def place_of(page: int, pages: Ints) -> int:
    """Return the page's place among these, or -1."""
    places = (pages == page).nonzero()[0]
    return places.item(0) if len(places) else -1


class SignalReader:
    """Retrieves a trail's candidates from the tables, and computes their signals."""

    def __init__(self, tables: Bundle, layout: Layout = BLEND) -> None:
        self._width = len(layout.signals)
        self._facts_of_last = [layout.facts.index(fact) for fact in layout.facts_of_last]
        self._size = len(tables["facts"])
        self._row_ptr = tables["row_ptr"].data
        self._row_page = tables["row_page"]
        # With an entry's bytes as one item, `put` moves them together.
        self._row_values = tables["row_values"].ravel().view(f"V{len(layout.pairs)}")
        self._facts = tables["facts"]
        self._pairs_end = len(ROLES) * len(layout.pairs)
        self._facts_end = self._width - len(CONTEXT) - len(layout.facts_of_last)
        self._facts_start = self._facts_end - len(layout.facts)
        self._subject_row = tables["subject_row"]
        self._page_subjects = tables["page_subjects"]
        self._candidate_subjects = list(tables["candidate_subjects"])

    def read(self, visited: Sequence[int], seen: Sequence[int] | None = None) -> Candidates:
        """Return the candidates of a visit.

        `visited` is pages in order, without reloads, and not empty.

        If that is only a part of the visit, `seen` is the whole, as `Pages.seen` gives it.
        """
        trail = read_trail(visited)
        return self.describe(trail, self.retrieve(trail, visited if seen is None else seen))

    def retrieve(self, trail: Trail, seen: Sequence[int]) -> Ints:
        """Return the unseen pages that the heads of the trail's rows name, in that order."""
        limit, of_earlier = (
            _CANDIDATE_LIMITS if len(seen) <= MOST_VIEWS else _LONG_VISIT_CANDIDATE_LIMITS
        )
        heads = []
        for page in trail.pages:
            start = self._row_ptr[page]
            heads.append(self._row_page[start : min(start + limit, self._row_ptr[page + 1])])
            limit = of_earlier
        named = np.concatenate(heads, dtype=np.intp)[::-1]
        # A page that is named twice keeps only its earlier place, and a seen page has none.
        number = self._numbered(named)
        for page in seen:
            number[page] = 0
        pages: Ints = named[number.take(named) == _NUMBERS[: len(named)]][::-1]
        return pages

    def describe(self, of_visit: Trail, pages: Ints) -> Candidates:
        """Return these pages with their signals. Training asks for only some of a trail's."""
        trail, roles, context = of_visit
        pairs = self._pairs(trail, pages)
        # A row for each signal, so that each part is written in one piece.
        signals = np.zeros((self._width, len(pages)), np.float32)
        by_relation = pairs.swapaxes(1, 2).astype(np.float32, "C").reshape(len(trail), -1)
        of_roles = signals[: len(roles) * pairs.shape[2]].reshape(len(roles), -1)
        (roles / 255).dot(by_relation, of_roles)
        if self._page_subjects.size:
            out = signals[self._pairs_end : self._facts_start].T
            self._write_similarities(out, roles, trail, pages)
        signals[self._facts_start : self._facts_end] = self._facts.take(pages, 0).T
        of_last = [self._facts.item(trail[0], fact) for fact in self._facts_of_last]
        signals[self._facts_end :].T[:] = [*context, *of_last]
        return Candidates(pages, signals.T, trail, pairs)

    def _numbered(self, pages: Ints) -> Ints:
        """Return, by page, its place among these from 1 on, or else 0."""
        number = np.zeros(self._size + 1, np.int16)  # the extra one is for page -1
        number.put(pages, _NUMBERS)
        return number

    def _pairs(self, trail: list[int], pages: Ints) -> Bytes:
        """Return the bytes that each of the trail's rows has for these pages."""
        # Column 0 takes the rows' other entries.
        column = self._numbered(pages)
        entries = np.zeros((len(trail), len(pages) + 1), self._row_values.dtype)
        for place, page in enumerate(trail):
            span = slice(self._row_ptr[page], self._row_ptr[page + 1])
            entries[place].put(column.take(self._row_page[span]), self._row_values[span])
        return entries[:, 1:, None].view(np.uint8)

    def _write_similarities(
        self, out: Floats, roles: Floats, trail: list[int], pages: Ints
    ) -> None:
        """Write the similarity between each role's subjects and each candidate's into `out`."""
        of_trail = self._page_subjects.take(self._subject_row.take(trail), axis=0)
        of_roles = roles.dot(of_trail.reshape(len(trail), -1)).reshape(-1, of_trail.shape[2])
        rows = self._subject_row.take(pages)
        for kind, subjects in enumerate(self._candidate_subjects):
            start = kind * out.shape[1] // len(SUBJECTS_OF_CANDIDATE)
            multiply(subjects.take(rows, axis=0), of_roles.T, out[:, start : start + len(of_roles)])
