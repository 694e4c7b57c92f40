"""Sessions and anonymous steps as weighted moves, limited so that no visitor counts for much."""

from typing import NamedTuple

import numpy as np

from wsdm_adapt.arrays import Bools, Floats, Ints, pointers, row_numbers
from wsdm_adapt.history import Segment, Steps
from wsdm_adapt.memory import return_freed_memory
from wsdm_adapt.model import Model

# Longer sessions are crawlers or kiosks. Only their last views count.
LONGEST_SESSION = 100
# What a click on a link of ours is worth, at most, beside one that the visitor chose unprompted.
OFFERED_WEIGHT = 0.25
# A session with more pages counts for less, so that a crawler is worth about one visitor.
_FULL_WEIGHT_LENGTH = 20
# No person keeps up such a pace. The last three are those by which `import log` drops a session.
_MIN_MICROSECONDS_A_PAGE = 500_000
_LONG_SESSION = 30
_MIN_MICROSECONDS_A_PAGE_IF_LONG = 1_000_000
_MAX_HUMAN_VIEWS = 500
# A flood is this many hurried sessions within a window, and this many times the site's usual.
_FLOOD = 30
_TIMES_THE_USUAL = 10
_WINDOW_MICROSECONDS = 10_000_000
_HURRIED_MICROSECONDS_A_PAGE = 5_000_000
_MICROSECONDS_A_MINUTE = 60_000_000
_MAX_VIEWS = 8_000_000
# More than a worker ever counts by itself. A full collection of its garbage would delay requests.
_MANY_VIEWS = 400_000
_MICROSECONDS_A_DAY = 86_400_000_000


def page_nodes(model: Model) -> Ints:
    """Return, by node, the first node of its page, which stands for the page, or else -1."""
    pages = map(model.page_of, range(model.sitemap_size))
    return np.array([page.node if page else -1 for page in pages], np.int32)


class PageSequences(NamedTuple):
    """Sessions as ragged rows of pages, oldest first, without reloads. No row is empty."""

    ptr: Ints
    page: Ints
    offered: Bools
    keys: Ints
    starts: Ints
    # By row: whether it went faster, or on for longer, than a person does, or came in a flood.
    is_automated: Bools

    @classmethod
    def of(cls, sessions: Segment, page_of: Ints) -> "PageSequences":
        """Return a segment's sessions as pages, cut to the limits on their length and number."""
        page = page_of[sessions.view_node]
        at = np.flatnonzero(page >= 0)
        row = row_numbers(sessions.view_ptr)[at]
        moved = (np.diff(page[at], prepend=-1) != 0) | (np.diff(row, prepend=-1) != 0)
        at, row = at[moved][-_MAX_VIEWS:], row[moved][-_MAX_VIEWS:]
        lengths = np.bincount(row, minlength=sessions.count)
        at = at[lengths.cumsum()[row] - np.arange(len(at)) <= LONGEST_SESSION]
        ptr = pointers(np.minimum(lengths[lengths > 0], LONGEST_SESSION))
        return cls(
            ptr,
            page[at],
            sessions.view_offered[at],
            sessions.keys[lengths > 0],
            sessions.starts[lengths > 0],
            _is_automated(sessions, lengths)[lengths > 0],
        )

    @property
    def size(self) -> int:
        return len(self.starts)

    def multi_page_rows(self) -> Ints:
        """Return the rows that have more than one page."""
        return np.flatnonzero(np.diff(self.ptr) > 1)

    def trails(self, rows: Ints) -> list[list[int]]:
        """Return the pages of each of these rows."""
        return [self.page[self.ptr[row] : self.ptr[row + 1]].tolist() for row in rows]

    def oldest(self, count: int) -> "PageSequences":
        """Return the first `count` sessions."""
        end = self.ptr[count]
        ptr, keys, starts = self.ptr[: count + 1], self.keys[:count], self.starts[:count]
        page, offered = self.page[:end], self.offered[:end]
        return PageSequences(ptr, page, offered, keys, starts, self.is_automated[:count])

    def newest(self, count: int) -> "PageSequences":
        """Return the last `count` sessions."""
        return self._only(np.arange(len(self.page)) >= self.ptr[max(self.size - count, 0)])

    def at_human_pace(self) -> "PageSequences":
        """Return the sessions that a person may have made."""
        return self._only(~self.is_automated.repeat(np.diff(self.ptr)))

    def without(self, unwanted: Bools) -> "PageSequences":
        """Return the sessions as if they had not viewed these pages."""
        rest = self._only(~unwanted[self.page])
        is_reload = np.diff(rest.page, prepend=-1) == 0
        is_reload[rest.ptr[:-1]] = False
        return rest._only(~is_reload)

    def _only(self, views: Bools) -> "PageSequences":
        if views.all():
            return self
        lengths = np.add.reduceat(views, self.ptr[:-1], dtype=np.int64)
        rows = lengths > 0
        by_row = self.keys[rows], self.starts[rows], self.is_automated[rows]
        ptr = pointers(lengths[rows])
        return PageSequences(ptr, self.page[views], self.offered[views], *by_row)


def free_memory(visits: PageSequences) -> None:
    """Give back what a step of the work on these visits has freed, if they are many."""
    if len(visits.page) > _MANY_VIEWS:
        return_freed_memory()


def session_weight(length: Ints) -> Floats:
    """Return how much a session with this many pages counts, from 0 to 1."""
    weight: Floats = np.minimum(_FULL_WEIGHT_LENGTH / length.astype(np.float32), 1) ** 2
    return weight


def _is_automated(sessions: Segment, lengths: Ints) -> Bools:
    """Return, by session, whether it is too fast, too long or part of a flood.

    `lengths` leave out reloads.
    """
    starts = sessions.starts
    duration = sessions.view_time[sessions.view_ptr[1:] - 1] - starts
    least = np.where(
        lengths < _LONG_SESSION, _MIN_MICROSECONDS_A_PAGE, _MIN_MICROSECONDS_A_PAGE_IF_LONG
    )
    # An imported file may give only each session's start, or only minutes or days.
    is_untimed = (duration == 0) & (lengths < _LONG_SESSION)
    is_automated: Bools = (duration < least * (lengths - 1)) & ~is_untimed
    is_automated |= lengths > _MAX_HUMAN_VIEWS
    if np.count_nonzero(sessions.view_time % _MICROSECONDS_A_MINUTE) > len(sessions.view_time) / 10:
        is_hurried = duration <= _HURRIED_MICROSECONDS_A_PAGE * (lengths - 1)
        is_automated[is_hurried] |= _is_in_flood(starts[is_hurried])
    return is_automated


def _is_in_flood(starts: Ints) -> Bools:
    """Return, for each start, whether far more sessions began around it than is usual."""
    ordered, half = np.sort(starts), _WINDOW_MICROSECONDS // 2
    around = ordered.searchsorted(starts + half) - ordered.searchsorted(starts - half)
    by_window = np.unique(ordered // _WINDOW_MICROSECONDS, return_counts=True)[1]
    # The quiet windows that are added decide it for a site that has seen little but the flood.
    usual = np.median(np.append(by_window, np.ones(_FLOOD)))
    is_in_flood: Bools = around >= max(_FLOOD, _TIMES_THE_USUAL * usual)
    return is_in_flood


class WeightedMoves(NamedTuple):
    """Weighted moves from page to page. A source of -1 is an arrival from elsewhere."""

    source: Ints
    target: Ints
    weight: Floats
    # From 0 for the newest to 1 for the oldest.
    age: Floats
    # Days since 1970.
    day: Floats


def session_moves(visits: PageSequences) -> tuple[WeightedMoves, Ints]:
    """Return a move for each view, and where its session next views the same page.

    That position is past the end if it never does.

    Only a session's first view of a page has any weight.
    """
    row = row_numbers(visits.ptr)
    key = row.astype(np.int64) << 32 | visits.page
    order = np.argsort(key, kind="stable")
    repeats = np.flatnonzero(np.diff(key[order]) == 0)
    next_view = np.full(len(row), len(row), np.int32)
    next_view[order[repeats]] = order[repeats + 1]
    weight = session_weight(np.diff(visits.ptr))[row]
    weight[order[repeats + 1]] = 0
    source = np.roll(visits.page, 1)
    source[visits.ptr[:-1]] = -1
    age = 1 - (row + 1).astype(np.float32) / max(visits.size, 1)
    day = (visits.starts / _MICROSECONDS_A_DAY).astype(np.float32)[row]
    moves = WeightedMoves(source, visits.page, weight, age, day)
    return _discounted(moves, visits.offered), next_view


def recency_weight(age: Floats) -> Floats:
    """Return how much a move of this age counts in what is popular lately."""
    return np.exp(-6 * age)


def steps_before(steps: Steps, time: int) -> Steps:
    """Return the steps of the days that had ended by this stored time."""
    earlier = steps.day < time // _MICROSECONDS_A_DAY
    return Steps._make(column[earlier] for column in steps)


def steps_without(steps: Steps, unwanted: Bools, page_of: Ints) -> Steps:
    """Return the steps that neither begin nor end at these pages."""
    is_unwanted = np.append(unwanted[page_of] & (page_of >= 0), False)
    kept = ~(is_unwanted[steps.source] | is_unwanted[steps.target])
    return Steps._make(column[kept] for column in steps)


def anonymous_moves(steps: Steps, page_of: Ints) -> WeightedMoves:
    """Return the anonymous steps as moves between pages.

    A step cannot be limited to one for each visitor, so a day's count enters as its logarithm.
    """
    source = np.where(steps.source >= 0, page_of[steps.source], -1)
    target = page_of[steps.target]
    kept = (target >= 0) & (source != target)
    day = steps.day[kept]
    age = (day.max(initial=0) - day) / (np.ptp(day) + 1 if len(day) else 1)
    weight = np.log1p(steps.count[kept]).astype(np.float32)
    moves = WeightedMoves(source[kept], target[kept], weight, age, day.astype(np.float32) + 0.5)
    return _discounted(moves, steps.offered[kept])


def _discounted(moves: WeightedMoves, offered: Bools) -> WeightedMoves:
    """Limit clicks on our own link to a quarter of the same move's unprompted weight.

    So a link that visitors take only because we show it gains nothing, however often they do.
    """
    if not offered.any():
        return moves
    move = np.unique(moves.source.astype(np.int64) << 32 | moves.target, return_inverse=True)[1]
    unprompted = np.bincount(move, moves.weight * ~offered)
    prompted = np.bincount(move, moves.weight * offered)
    factor = OFFERED_WEIGHT * np.minimum(1, unprompted / np.maximum(prompted, 1e-9))
    return moves._replace(weight=moves.weight * np.where(offered, factor[move], 1).astype("f4"))
