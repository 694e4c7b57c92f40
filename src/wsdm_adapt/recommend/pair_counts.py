"""Counts how often two pages come in one visit, in memory that grows only with the pages.

A session counts once for each ordered pair. The pairs are listed for a few pages at a time, from
both of their ends, so that each page's rows are complete and can be cut before the next are made.
"""

from collections.abc import Iterator
from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy import sparse

from wsdm_adapt.arrays import Floats, Ints, group_by, row_numbers, row_pieces
from wsdm_adapt.recommend.matrices import Relation, normalize_rows, relations_over_pairs, top_k
from wsdm_adapt.recommend.visits import PageSequences, WeightedMoves, free_memory, recency_weight

_MAX_GAP = 10
_GAP_DECAY = 0.8
_VIEWS_PER_PIECE = 30_000
# Each page keeps the pages that it is most often read with: its share of this many pairs.
_MAX_PAIRS = 5_000_000
_MIN_PAIRS_A_PAGE = 200

# By the gap in clicks, from -_MAX_GAP to _MAX_GAP, so that a negative index finds its own.
_GAPS = np.roll(np.arange(-_MAX_GAP, _MAX_GAP + 1), -_MAX_GAP)
_DECAYED = (_GAP_DECAY ** np.maximum(abs(_GAPS) - 2, 0)).astype(np.float32)
_CLOSENESS = (np.maximum(abs(_GAPS), 1) ** -0.5).astype(np.float32)
# An anonymous step is weighed as part of a session of four pages.
_STEP_LENGTH_WEIGHT = 0.5


class _ViewPairs(NamedTuple):
    """Pairs of views. The gap is negative where the target came first."""

    source: Ints
    target: Ints
    gap: Ints
    weight: Floats
    # A long session says less about any two of its pages.
    length_weight: Floats
    age: Floats


def count_pairs(
    visits: PageSequences,
    views: WeightedMoves,
    next_view: Ints,
    anonymous: WeightedMoves,
    size: int,
) -> dict[str, Relation]:
    """Return `next`, `later`, `earlier`, `both` and `together_lately`, and co-visits as `together`.

    `views` and `next_view` are the visits' `session_moves`.
    """
    ptr, by_page = group_by(visits.page, size)
    by_page, row = by_page.astype(np.int32), row_numbers(visits.ptr)
    steps = _step_pairs(anonymous)
    step_ptr = steps.source.searchsorted(np.arange(size + 1))

    def pairs_of(pages: slice) -> Iterator[_ViewPairs]:
        if len(steps.source):
            yield _ViewPairs._make(
                each[step_ptr[pages.start] : step_ptr[pages.stop]] for each in steps
            )
        # One page may have most of the views.
        at = by_page[ptr[pages.start] : ptr[pages.stop]]
        for piece in np.array_split(at, len(at) // (2 * _VIEWS_PER_PIECE) + 1):
            yield _view_pairs(visits, views, next_view, piece, row[piece])

    pieces: dict[str, list[Relation]] = {}
    for pages in row_pieces(ptr + step_ptr // _MAX_GAP, _VIEWS_PER_PIECE):
        counts = reduce(_added, (_counted(pairs, pages, size) for pairs in pairs_of(pages)))
        counts["together_lately"] = normalize_rows(counts["together_lately"], 0.5)
        kept = top_k(counts["together"], max(_MAX_PAIRS // size, _MIN_PAIRS_A_PAGE)).sign()
        for name, each in counts.items():
            # A product keeps room for all the entries of its factors, and its copy does not.
            pieces.setdefault(name, []).append((each * kept).copy())
    relations = {}
    for name in list(pieces):
        relations[name] = sparse.vstack(pieces.pop(name), format="csr")
        free_memory(visits)
    return relations


def _view_pairs(
    visits: PageSequences, views: WeightedMoves, next_view: Ints, at: Ints, row: Ints
) -> _ViewPairs:
    """Return the pairs of these views, which are in these rows, with the others near them."""
    start, end = visits.ptr[row], visits.ptr[row + 1]
    before = np.minimum(at - start, _MAX_GAP)
    counts = before + np.minimum(end - at, _MAX_GAP + 1)
    gap = np.arange(counts.sum()) - (counts.cumsum() - counts + before).repeat(counts)
    ours = at.repeat(counts)
    first, second = ours + np.minimum(gap, 0), ours + np.maximum(gap, 0)
    # Only the first view of the later page counts, with the latest view of the earlier one.
    kept = np.flatnonzero((gap != 0) & (views.weight[second] > 0) & (next_view[first] > second))
    ours, gap, second = ours[kept], gap[kept], second[kept]
    length_weight = ((end - start).astype(np.float32) ** -0.5).repeat(counts)[kept]
    pages = visits.page[ours], visits.page[ours + gap]
    return _ViewPairs(*pages, gap, views.weight[second], length_weight, views.age[second])


def _step_pairs(anonymous: WeightedMoves) -> _ViewPairs:
    """Return each anonymous step between two pages as a pair from either end, sorted by source."""
    is_move = (anonymous.source >= 0) & (anonymous.weight > 0)
    source, target, weight, age, _ = (each[is_move] for each in anonymous)
    ours, theirs = np.concatenate([source, target]), np.concatenate([target, source])
    order = np.argsort(ours, kind="stable")
    gap = np.array([1, -1], np.int8).repeat(len(source))
    length_weight = np.full(len(ours), _STEP_LENGTH_WEIGHT, np.float32)
    pairs = ours, theirs, gap, np.tile(weight, 2), length_weight, np.tile(age, 2)
    return _ViewPairs._make(each[order] for each in pairs)


def _counted(pairs: _ViewPairs, pages: slice, size: int) -> dict[str, Relation]:
    """Return the rows of these pages, which are the sources of all the pairs."""
    gap, weight = pairs.gap, pairs.weight
    decayed, close = weight * _DECAYED[gap], weight * _CLOSENESS[gap]
    weights = {
        "next": weight * (gap == 1),
        "later": decayed * (gap > 1),
        "earlier": decayed * (gap < -1),
        "both": decayed,
        "together": close * pairs.length_weight,
        "together_lately": close * recency_weight(pairs.age),
    }
    shape = pages.stop - pages.start, size
    found = relations_over_pairs(shape, pairs.source - pages.start, pairs.target, *weights.values())
    return dict(zip(weights, found, strict=True))


def _added(first: dict[str, Relation], second: dict[str, Relation]) -> dict[str, Relation]:
    return {name: each + second[name] for name, each in first.items()}
