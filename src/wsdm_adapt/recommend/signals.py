"""A trail's candidates and their signals. Training and requests both come through here.

Each page has a row in the tables that lists related pages, strongest first, with a byte for each
relation. The candidates are the heads of the trail's rows. A signal is one relation, or one
similarity of subjects, summed over the trail's pages by their weights in one role.

Take the views A B C B D. The visitor backed out of C, so the path to the last page is A B D.
D then has the role "last", B "previous", A "first" and C "backed". All but D are also the "trail".

This runs on every page view. Its time goes with the number of candidates, which is bounded.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby, islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wsdm_adapt.arrays import Bundle, Floats, Ints
from wsdm_adapt.recommend.layout import BLEND, ROLES, SUBJECTS_OF_CANDIDATE, Layout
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


class PageLookup:
    """Turns nodes into pages, each of which is known by its first node."""

    def __init__(self, tables: Bundle) -> None:
        self._page_of = np.asarray(tables["page_of"])

    def of(self, node: int) -> int:
        """Return the node's page, or -1 if it is on none or a policy added it."""
        page: int = self._page_of.item(min(node, len(self._page_of) - 1))
        return page

    def seen(self, views: Sequence[int]) -> Ints:
        """Return the page of each view, as `of` gives it."""
        return self._page_of.take(views, mode="clip")


def newest_pages(seen: Ints) -> list[int]:
    """Return the last pages of the visit, in order, with revisits and without reloads."""
    backwards = groupby(page for page in seen.data[::-1] if page >= 0)
    return [page for page, _ in islice(backwards, MOST_VIEWS)][::-1]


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

    def place_of(self, page: int) -> int:
        """Return the page's place among the candidates, or -1."""
        places = np.flatnonzero(self.pages == page)
        return int(places[0]) if len(places) else -1

    def only(self, places: Ints) -> "Candidates":
        """Return the candidates at these places."""
        return Candidates(
            self.pages[places], self.signals[places], self.trail, self.pairs[:, places]
        )


class SignalReader:
    """Retrieves a trail's candidates from the tables, and computes their signals."""

    def __init__(self, tables: Bundle, layout: Layout = BLEND) -> None:
        self._layout = layout
        self._width = len(layout.signals)
        self._facts_of_last = [layout.facts.index(fact) for fact in layout.facts_of_last]
        self._size = len(tables["facts"])
        self._row_ptr = tables["row_ptr"].data
        # asarray drops the memmap subclass, whose hooks slow down every slice.
        self._row_page = np.asarray(tables["row_page"])
        # With an entry's bytes as one item, `put` moves them together.
        self._row_values = np.asarray(tables["row_values"]).ravel().view(f"V{len(layout.pairs)}")
        self._facts = np.asarray(tables["facts"])
        self._subject_row = np.asarray(tables["subject_row"])
        self._page_subjects = np.asarray(tables["page_subjects"])
        self._candidate_subjects = list(np.asarray(tables["candidate_subjects"]))

    def read(self, visited: Sequence[int], seen: Ints | None = None) -> Candidates:
        """Return the candidates of a visit.

        `visited` is pages in order, without reloads, and not empty.

        If that is only a part of the visit, `seen` is the whole, as `Pages.seen` gives it.
        """
        trail, roles, context = read_trail(visited)
        pages, pairs = self._gather(trail, visited if seen is None else seen)
        signals = np.zeros((len(pages), self._width), np.float32)
        pairs_end = len(ROLES) * len(self._layout.pairs)
        of_visit = [*context, *[self._facts.item(trail[0], fact) for fact in self._facts_of_last]]
        facts_end = self._width - len(of_visit)
        facts_start = facts_end - len(self._layout.facts)
        _write_pairs(signals, roles, pairs)
        if self._page_subjects.size:
            self._write_similarities(signals[:, pairs_end:facts_start], roles, trail, pages)
        signals[:, facts_start:facts_end] = self._facts.take(pages, axis=0)
        signals[:, facts_end:] = np.array(of_visit, np.float32)
        return Candidates(pages, signals, trail, pairs)

    def _gather(self, trail: list[int], seen: Sequence[int] | Ints) -> tuple[Ints, Bytes]:
        """Return the unseen pages that the trail's rows name, and each row's bytes for them."""
        spans = [slice(self._row_ptr[page], self._row_ptr[page + 1]) for page in trail]
        last, *earlier = rows = [self._row_page[span] for span in spans]
        of_last, of_earlier = (
            _CANDIDATE_LIMITS if len(seen) <= MOST_VIEWS else _LONG_VISIT_CANDIDATE_LIMITS
        )
        heads = [last[:of_last], *[row[:of_earlier] for row in earlier]]
        named = np.concatenate(heads, dtype=np.intp)

        # A page that is named twice keeps only one of its numbers, and a seen page none.
        numbers = np.arange(1, len(named) + 1, dtype=np.int16)
        column = np.zeros(self._size + 1, np.int16)  # the extra one is for page -1
        column[named] = numbers
        column[seen] = 0
        pages = named[column.take(named) == numbers]

        # Candidates get the columns from 1 on. Column 0 takes the rows' other entries.
        column[pages] = numbers[: len(pages)]
        entries = np.zeros((len(trail), len(pages) + 1), self._row_values.dtype)
        for place, span in enumerate(spans):
            entries[place].put(column.take(rows[place]), self._row_values[span])
        return pages, entries[:, 1:, None].view(np.uint8)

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


def _write_pairs(signals: Floats, roles: Floats, pairs: Bytes) -> None:
    """Write each relation's weighted sum for each role into the first columns of `signals`."""
    pages, candidates, relations = pairs.shape
    by_role = (roles / 255).dot(pairs.astype(np.float32).reshape(pages, -1))
    by_candidate = by_role.reshape(len(roles), candidates, relations).swapaxes(0, 1)
    signals[:, : len(roles) * relations].reshape(by_candidate.shape)[:] = by_candidate
