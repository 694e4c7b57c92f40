"""A trail's candidates and their signals. Training and requests both come through here.

This runs on every page view, so it makes few numpy calls, and none whose cost grows with
the site.
"""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wsdm_adapt.arrays import Bundle, Floats, Ints
from wsdm_adapt.recommend.layout import BLEND, ROLES, SUBJECTS_OF_CANDIDATE, Layout
from wsdm_adapt.recommend.products import multiply

TRAIL_PAGES = 8
_CANDIDATES_PER_EARLIER_PAGE = 35
_TRAIL_DECAY = 0.8


def _trail_weights(count: int) -> list[float]:
    weights = [_TRAIL_DECAY**age for age in range(count - 1)]
    return [0.0, *(weight / math.sqrt(sum(weights)) for weight in weights)]


_TRAIL_WEIGHTS = [_trail_weights(count) for count in range(TRAIL_PAGES + 1)]


class Candidates(NamedTuple):
    pages: Ints
    # Candidates by SIGNALS.
    signals: Floats
    # The trail's distinct pages, newest first, and their bytes: trail by candidates by PAIRS.
    trail: list[int]
    pairs: NDArray[np.uint8]


class Pages:
    """Nodes as pages. A node that is on no page, or that a policy added, is none."""

    def __init__(self, tables: Bundle) -> None:
        self._page_of = tables["page_of"].data
        self.size = len(self._page_of)

    def of(self, node: int) -> int:
        return self._page_of[node] if node < self.size else -1

    def visited(self, views: Iterable[int]) -> list[int]:
        """In order, with revisits and without reloads."""
        pages = [-1]
        for page in map(self.of, views):
            if page >= 0 and page != pages[-1]:
                pages.append(page)
        return pages[1:]


class SignalReader:
    def __init__(self, tables: Bundle, layout: Layout = BLEND) -> None:
        self._likenesses = len(ROLES) * len(layout.subjects_of_page)
        pairs_end = len(ROLES) * len(layout.pairs)
        facts_start = pairs_end + self._likenesses * len(SUBJECTS_OF_CANDIDATE)
        self._ends = pairs_end, facts_start, facts_start + len(layout.facts), len(layout.signals)
        self._facts_of_last = [layout.facts.index(fact) for fact in layout.facts_of_last]
        self._size = len(tables["page_of"])
        self._row_ptr = tables["row_ptr"].data
        # asarray drops the memmap subclass, whose hooks slow down every slice.
        self._row_page = np.asarray(tables["row_page"])
        self._row_values = np.asarray(tables["row_values"])
        self._facts = np.asarray(tables["facts"])
        self._subject_row = np.asarray(tables["subject_row"])
        self._page_subjects = np.asarray(tables["page_subjects"])
        self._candidate_subjects = np.asarray(tables["candidate_subjects"])

    def read(self, visited: Sequence[int]) -> Candidates:
        """`visited` is as `Pages.visited` gives it, and not empty."""
        trail, roles = _trail_and_roles(visited)
        pages, pairs = self._gather(trail, visited)
        count = len(pages)
        pairs_end, facts_start, facts_end, width = self._ends
        signals = np.empty((count, width), np.float32)

        mixed = (roles / 255) @ pairs.reshape(len(trail), -1).astype(np.float32)
        by_role = signals[:, :pairs_end].reshape(count, len(ROLES), pairs.shape[2])
        by_role[:] = mixed.reshape(len(ROLES), count, pairs.shape[2]).swapaxes(0, 1)

        if self._page_subjects.size:
            ours = self._page_subjects.take(self._subject_row.take(trail), axis=0)
            queries = (roles @ ours.reshape(len(trail), -1)).reshape(self._likenesses, -1).T.copy()
            rows = self._subject_row.take(pages)
            starts = range(pairs_end, facts_start, self._likenesses)
            for start, theirs in zip(starts, self._candidate_subjects, strict=True):
                columns = signals[:, start : start + self._likenesses]
                multiply(theirs.take(rows, axis=0), queries, columns)
        else:
            signals[:, pairs_end:facts_start] = 0

        signals[:, facts_start:facts_end] = self._facts.take(pages, axis=0)
        last = visited[-1]
        context = (
            math.log(min(len(visited), 20)) / 3,
            len(trail) == 1,
            visited.index(last) < len(visited) - 1,
            *[self._facts.item(last, fact) for fact in self._facts_of_last],
        )
        signals[:, facts_end:] = np.array(context, np.float32)
        return Candidates(pages, signals, trail, pairs)

    def _gather(self, trail: list[int], visited: Sequence[int]) -> tuple[Ints, NDArray[np.uint8]]:
        """The unseen pages that the trail's rows name, and each row's bytes for them."""
        spans = [(self._row_ptr[page], self._row_ptr[page + 1]) for page in trail]
        rows = [self._row_page[start:end] for start, end in spans]
        heads = [row[:_CANDIDATES_PER_EARLIER_PAGE] for row in rows[1:]]
        named = np.concatenate([rows[0], *heads], dtype=np.intp)
        # A page's column is its place among the candidates plus 1. Column 0 takes all others.
        column = np.zeros(self._size, np.int16)
        places = np.arange(1, len(named) + 1, dtype=np.int16)
        column[named] = places
        column.put(visited, 0)
        pages = named[column.take(named) == places]
        column[pages] = places[: len(pages)]

        entries = np.zeros((len(trail), len(pages) + 1), np.intp)
        for line, row, (start, end) in zip(entries, rows, spans, strict=True):
            line.put(column.take(row), np.arange(start, end))
        return pages, self._row_values.take(entries[:, 1:], axis=0)


def _trail_and_roles(visited: Sequence[int]) -> tuple[list[int], Floats]:
    """The newest distinct pages and the first one, and how much each counts in each of ROLES."""
    first = visited[0]
    trail = list(dict.fromkeys(reversed(visited)))[:TRAIL_PAGES]
    if first not in trail:
        trail[-1] = first
    # The way from the first page to the last, without the detours that were backed out of.
    way: dict[int, None] = {}
    for page in visited:
        while page in way:
            way.popitem()
        way[page] = None
    previous = list(way)[-2] if len(way) > 1 else -1
    backed = [page not in way for page in trail]
    share = 1 / max(sum(backed), 1)
    roles = [
        [page == trail[0] for page in trail],
        [page == previous for page in trail],
        [page == first != trail[0] for page in trail],
        _TRAIL_WEIGHTS[len(trail)],
        [is_backed * share for is_backed in backed],
    ]
    return trail, np.array(roles, np.float32)
