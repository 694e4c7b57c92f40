"""What traffic says about each pair of pages, and about each page."""

from typing import NamedTuple

import numpy as np

from wsdm_adapt.arrays import Bools, Floats, Ints
from wsdm_adapt.history import Steps
from wsdm_adapt.recommend.matrices import (
    Relation,
    normalize_rows,
    relation,
    top_k,
    top_k_product,
    with_values,
)
from wsdm_adapt.recommend.new_pages import newness
from wsdm_adapt.recommend.pair_counts import count_pairs
from wsdm_adapt.recommend.structure import Structure
from wsdm_adapt.recommend.visits import (
    PageSequences,
    WeightedMoves,
    anonymous_moves,
    free_memory,
    recency_weight,
    session_moves,
)

_VIEWS_PER_PIECE = 500_000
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
    # Each page's strongest pairs: by co-visits, by their cosine, and by what was read next.
    walk_steps: tuple[Relation, Relation, Relation]

    def rows(self, pages: slice) -> dict[str, Relation]:
        """Return these pages' rows of all relations. The walks are too large to keep whole."""
        any_step, close_step, forward_step = self.walk_steps

        def onward(so_far: Relation, step: Relation) -> Relation:
            return top_k_product(so_far, step, _WALK_RESULTS, first_page=pages.start)

        walk = onward(any_step[pages], any_step)
        return {name: each[pages] for name, each in self.relations.items()} | {
            "walk": walk,
            "walk_close": onward(close_step[pages], close_step),
            "walk_long": onward(top_k(walk, _WALK_WIDTH), any_step),
            "onward": onward(forward_step[pages], forward_step),
        }


def count_usage(structure: Structure, visits: PageSequences, steps: Steps) -> UsageCounts:
    """Compute the relations and facts that come from sessions and anonymous steps."""
    size = len(structure.page_of)
    free_memory(visits)
    views, next_view = session_moves(visits)
    anonymous = anonymous_moves(steps, structure.page_of)
    ended, facts = _count_endings(visits, views, next_view, size)
    popularity = _by_page(size, views.target, views.weight)
    facts["ending_rate"] = facts["endings"] / (popularity + 2)
    facts["popularity"] = popularity + _by_page(size, anonymous.target, anonymous.weight)
    facts["popularity_lately"] = _recent_counts(size, views) + _recent_counts(size, anonymous)

    is_accompanied = (_by_row(visits, views.weight > 0) > 1).repeat(np.diff(visits.ptr))
    moved = anonymous.source >= 0
    facts["visits"] = _by_page(size, views.target, views.weight * is_accompanied)
    facts["visits"] += _by_page(size, anonymous.source[moved], anonymous.weight[moved])
    facts["trend"] = _trend(size, views, anonymous)
    facts["newness"] = newness(structure, views, anonymous)

    free_memory(visits)
    relations = count_pairs(visits, views, next_view, anonymous, size)
    del views, next_view
    free_memory(visits)
    any_step = top_k(normalize_rows(relations["together"]), _WALK_WIDTH)
    relations["together"] = _cosine_similarity(relations["together"], facts["popularity"])
    close_step = top_k(relations["together"], _WALK_WIDTH)
    forward_step = top_k(normalize_rows(relations["next"]), _WALK_WIDTH)
    relations |= {"next_share": normalize_rows(relations["next"], 1), "ended": ended}
    return UsageCounts(relations, facts, (any_step, close_step, forward_step))


def _by_page(size: int, pages: Ints, weights: Floats) -> Floats:
    """Return the sum of the weights for each page."""
    sums = np.zeros(size)
    # In pieces, since bincount makes 64-bit copies.
    for start in range(0, len(pages), _VIEWS_PER_PIECE):
        piece = slice(start, start + _VIEWS_PER_PIECE)
        sums += np.bincount(pages[piece], weights[piece], size)
    return sums.astype(np.float32)


def _by_row(visits: PageSequences, values: Floats | Bools) -> Floats:
    """Return the sum of the views' values for each session."""
    return np.add.reduceat(values, visits.ptr[:-1], dtype=np.float32)


def _recent_counts(size: int, moves: WeightedMoves) -> Floats:
    """Return the weight of the moves into each page, with older ones counting for less."""
    return _by_page(size, moves.target, moves.weight * recency_weight(moves.age))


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
    lengths, last = np.diff(visits.ptr), visits.ptr[1:] - 1
    end = visits.page[last]
    end_of_view = end.repeat(lengths)
    # A session may end on a revisit: its weight for that page is then with the first view.
    end_weight = _by_row(visits, views.weight * (visits.page == end_of_view))
    is_last_view = next_view == len(next_view)
    ended = relation(size, visits.page, end_of_view, end_weight.repeat(lengths) * is_last_view)
    return ended, {
        "endings": _by_page(size, end, end_weight),
        "endings_lately": _by_page(size, end, end_weight * recency_weight(views.age[last])),
    }


def _cosine_similarity(together: Relation, popularity: Floats) -> Relation:
    """Return the co-visits, over the geometric mean of the two pages' popularity."""
    both = (popularity + 1).repeat(np.diff(together.indptr))
    both *= (popularity + 1)[together.indices]
    return with_values(together, together.data / np.sqrt(both))
