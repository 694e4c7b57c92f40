"""What traffic says about each pair of pages, and about each page."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from wsdm_adapt.arrays import Floats, Ints, row_numbers
from wsdm_adapt.history import Steps
from wsdm_adapt.recommend.matrices import (
    Relation,
    normalize_rows,
    relation,
    relations_over_pairs,
    top_k,
    top_k_product,
    transposed,
    with_values,
)
from wsdm_adapt.recommend.new_pages import newness
from wsdm_adapt.recommend.structure import Structure
from wsdm_adapt.recommend.visits import PageSequences, WeightedMoves, anonymous_moves, session_moves

_MAX_GAP = 10
_GAP_DECAY = 0.8
_WALK_WIDTH = 30
_WALK_RESULTS = 200
_TREND_HALF_LIFE_DAYS = 2
_USUAL_HALF_LIFE_DAYS = 30
_TREND_SMOOTHING = 5
_MIN_TRENDING_VISITS = 2


class UsageCounts(NamedTuple):
    """Relations and facts by the names that `layout` explains, not yet scaled."""

    relations: dict[str, Relation]
    facts: dict[str, Floats]


def count_usage(structure: Structure, visits: PageSequences, steps: Steps) -> UsageCounts:
    """Compute the relations and facts that come from sessions and anonymous steps."""
    size = len(structure.page_of)
    views, next_view = session_moves(visits)
    anonymous = anonymous_moves(steps, structure.page_of)
    ended, facts = _count_endings(visits, views, next_view, size)
    popularity = _by_page(size, views.target, views.weight)
    facts["ending_rate"] = facts["endings"] / (popularity + 2)
    facts["popularity"] = popularity + _by_page(size, anonymous.target, anonymous.weight)
    facts["popularity_lately"] = _recent_counts(size, views) + _recent_counts(size, anonymous)

    row = row_numbers(visits.ptr)
    is_accompanied = (np.bincount(row, views.weight > 0, visits.size) > 1)[row]
    moved = anonymous.source >= 0
    facts["visits"] = _by_page(size, views.target, views.weight * is_accompanied)
    facts["visits"] += _by_page(size, anonymous.source[moved], anonymous.weight[moved])
    facts["trend"] = _trend(size, views, anonymous)
    facts["newness"] = newness(structure, views, anonymous)

    following, later, together, lately = _count_pairs(visits, views, next_view, anonymous, size)
    any_step = top_k(normalize_rows(together), _WALK_WIDTH)
    # Rebinding lets the counts go: these two are by far the largest relations.
    together, lately = (
        _cosine_similarity(together, facts["popularity"]),
        normalize_rows(lately, 0.5),
    )
    close_step = top_k(together, _WALK_WIDTH)
    forward_step = top_k(normalize_rows(following), _WALK_WIDTH)
    walk = top_k_product(any_step, any_step, _WALK_RESULTS)
    both = following + later
    both += both.T
    relations = {
        "next": following,
        "next_share": normalize_rows(following, 1),
        "later": later,
        "earlier": transposed(later),
        "ended": ended,
        "both": both,
        "together": together,
        "together_lately": lately,
        "walk": walk,
        "walk_close": top_k_product(close_step, close_step, _WALK_RESULTS),
        "walk_long": top_k_product(top_k(walk, _WALK_WIDTH), any_step, _WALK_RESULTS),
        "onward": top_k_product(forward_step, forward_step, _WALK_RESULTS),
    }
    return UsageCounts(relations, facts)


def _by_page(size: int, pages: Ints, weights: Floats) -> Floats:
    """Return the sum of the weights for each page."""
    return np.bincount(pages, weights, size).astype(np.float32)


def _recent_counts(size: int, moves: WeightedMoves) -> Floats:
    """Return the weight of the moves into each page, with older ones counting for less."""
    return _by_page(size, moves.target, moves.weight * _recency_weight(moves.age))


def _trend(size: int, *all_moves: WeightedMoves) -> Floats:
    """Return each page's recent visits, times how far they exceed its share of earlier ones.

    Age is counted from the newest traffic, so that the same store always gives the same answer.
    """
    today = max(moves.day.max(initial=0) for moves in all_moves)
    recent, usual = (
        np.sum(
            [
                _by_page(
                    size, moves.target, moves.weight * 0.5 ** ((today - moves.day) / half_life)
                )
                for moves in all_moves
            ],
            axis=0,
        )
        for half_life in (_TREND_HALF_LIFE_DAYS, _USUAL_HALF_LIFE_DAYS)
    )
    expected = usual * recent.sum() / max(usual.sum(), 1)
    lift = (recent + _TREND_SMOOTHING) / (expected + _TREND_SMOOTHING)
    trend: Floats = recent * lift**2 * (recent >= _MIN_TRENDING_VISITS)
    return trend


def _count_endings(
    visits: PageSequences, views: WeightedMoves, next_view: Ints, size: int
) -> tuple[Relation, dict[str, Floats]]:
    """Return where the sessions that saw a page ended, and how many end on each page."""
    row = row_numbers(visits.ptr)
    last = visits.ptr[1:] - 1
    end = visits.page[last]
    # A session may end on a revisit: its weight for that page is then with the first view.
    end_weights = views.weight * (visits.page == end[row])
    end_weight = np.bincount(row, end_weights, visits.size).astype(np.float64)
    ended = relation(size, visits.page, end[row], end_weight[row] * (next_view == len(row)))
    return ended, {
        "endings": _by_page(size, end, end_weight),
        "endings_lately": _by_page(size, end, end_weight * _recency_weight(views.age[last])),
    }


def _cosine_similarity(together: Relation, popularity: Floats) -> Relation:
    """Return the co-visits, over the geometric mean of the two pages' popularity."""
    both = (popularity + 1).repeat(np.diff(together.indptr))
    both *= (popularity + 1)[together.indices]
    return with_values(together, together.data / np.sqrt(both))


def _recency_weight(age: Floats) -> Floats:
    return np.exp(-6 * age)


def _count_pairs(
    visits: PageSequences,
    views: WeightedMoves,
    next_view: Ints,
    anonymous: WeightedMoves,
    size: int,
) -> tuple[Relation, Relation, Relation, Relation]:
    """Return the relations `next`, `later`, `together` and `together_lately`.

    A session counts once for each ordered pair.
    """
    source, target, weight, age, _ = WeightedMoves._make(
        part[anonymous.source >= 0] for part in anonymous
    )
    following = relation(size, source, target, weight)
    later = Relation((size, size), dtype=np.float32)
    together = following / 2
    lately = relation(size, source, target, weight * _recency_weight(age))

    for gap, plain, by_length, recent in _pairs_by_gap(visits, views, next_view, size):
        if gap == 1:
            following += plain
        else:
            later += plain * _GAP_DECAY ** (gap - 2)
        together += by_length * gap**-0.5
        lately += recent * gap**-0.5
    together += together.T
    lately += lately.T
    return following, later, together, lately


def _pairs_by_gap(
    visits: PageSequences, views: WeightedMoves, next_view: Ints, size: int
) -> Iterator[tuple[int, Relation, Relation, Relation]]:
    """Yield each gap in clicks, with three relations between the pages viewed that far apart.

    The first has the plain weights, the second favours short sessions, and the third new ones.
    """
    lengths = np.diff(visits.ptr)
    # A long session says less about any two of its pages.
    length_weight = (lengths.astype(np.float32) ** -0.5).repeat(lengths)
    depth = (np.arange(len(length_weight)) - visits.ptr[:-1].repeat(lengths)).astype(np.int32)
    reached = np.flatnonzero(views.weight)
    for gap in range(1, _MAX_GAP + 1):
        reached = reached[depth[reached] >= gap]
        if not len(reached):
            break
        at = reached[next_view[reached - gap] > reached]
        weight = views.weight[at]
        weights = weight, weight * length_weight[at], weight * _recency_weight(views.age[at])
        plain, by_length, recent = relations_over_pairs(
            size, visits.page[at - gap], visits.page[at], *weights
        )
        yield gap, plain, by_length, recent
