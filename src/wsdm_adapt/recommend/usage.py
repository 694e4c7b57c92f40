"""What traffic says about each pair of pages, and about each page."""

from typing import NamedTuple

import numpy as np

from wsdm_adapt.arrays import Floats, Ints, row_numbers
from wsdm_adapt.history import Steps
from wsdm_adapt.recommend.matrices import (
    Relation,
    flipped,
    relation,
    shares,
    strongest,
    two_steps,
    with_values,
)
from wsdm_adapt.recommend.visits import Visits, Votes, session_votes, step_votes

_WIDEST_GAP = 10
_GAP_DECAY = 0.8
_WALK_WIDTH = 30
_WALK_RESULTS = 200


class Usage(NamedTuple):
    """Relations and facts by the names that `layout` explains, not yet scaled."""

    relations: dict[str, Relation]
    facts: dict[str, Floats]


def count_usage(visits: Visits, steps: Steps, page_of: Ints) -> Usage:
    size = len(page_of)
    views, again = session_votes(visits)
    anonymous = step_votes(steps, page_of)
    votes = Votes._make(map(np.concatenate, zip(views, anonymous, strict=True)))

    def by_page(pages: Ints, weights: Floats) -> Floats:
        return np.bincount(pages, weights, size).astype(np.float32)

    popularity = by_page(votes.target, votes.weight)
    following, later, together, lately = _count_pairs(visits, views, again, anonymous, size)
    pair_popularity = (popularity + 1)[row_numbers(together.indptr)]
    pair_popularity *= (popularity + 1)[together.indices]
    closeness = with_values(together, together.data / np.sqrt(pair_popularity))
    close_step = strongest(closeness, _WALK_WIDTH)
    any_step = strongest(shares(together), _WALK_WIDTH)
    forward_step = strongest(shares(following), _WALK_WIDTH)
    walk = two_steps(any_step, any_step, _WALK_RESULTS)

    row = row_numbers(visits.ptr)
    last = visits.ptr[1:] - 1
    end = visits.page[last]
    # A session may end on a revisit: its vote for that page is then with the first view.
    end_votes = views.weight * (visits.page == end[row])
    end_weight = np.bincount(row, end_votes, visits.size).astype(np.float64)
    ended = relation(size, visits.page, end[row], end_weight[row] * (again == len(row)))
    endings = by_page(end, end_weight)
    relations = {
        "next": following,
        "next_share": shares(following, 1),
        "later": later,
        "earlier": flipped(later),
        "ended": ended,
        "together": closeness,
        "together_lately": shares(lately, 0.5),
        "walk": walk,
        "walk_close": two_steps(close_step, close_step, _WALK_RESULTS),
        "walk_long": two_steps(strongest(walk, _WALK_WIDTH), any_step, _WALK_RESULTS),
        "onward": two_steps(forward_step, forward_step, _WALK_RESULTS),
    }
    facts = {
        "popularity": popularity,
        "popularity_lately": by_page(votes.target, votes.weight * _freshness(votes.age)),
        "endings": endings,
        "endings_lately": by_page(end, end_weight * _freshness(views.age[last])),
        "ending_rate": endings / (by_page(views.target, views.weight) + 2),
    }
    return Usage(relations, facts)


def _freshness(age: Floats) -> Floats:
    return np.exp(-6 * age)


def _count_pairs(
    visits: Visits, views: Votes, again: Ints, anonymous: Votes, size: int
) -> tuple[Relation, Relation, Relation, Relation]:
    """Next, later, together and together lately. A session votes once for each ordered pair."""
    source, target, weight, age = Votes._make(part[anonymous.source >= 0] for part in anonymous)
    following = relation(size, source, target, weight)
    later = Relation((size, size), dtype=np.float32)
    together = following / 2
    lately = relation(size, source, target, weight * _freshness(age))

    row = row_numbers(visits.ptr)
    # A long session says less about any two of its pages.
    brevity = np.diff(visits.ptr).astype(np.float32)[row] ** -0.5
    fresh = _freshness(views.age)
    depth = np.arange(len(row)) - visits.ptr[row]
    reached = np.flatnonzero(views.weight)
    for gap in range(1, _WIDEST_GAP + 1):
        reached = reached[depth[reached] >= gap]
        if not len(reached):
            break
        at = reached[again[reached - gap] > reached]
        source, target, weight = visits.page[at - gap], visits.page[at], views.weight[at]
        if gap == 1:
            following += relation(size, source, target, weight)
        else:
            later += relation(size, source, target, weight * _GAP_DECAY ** (gap - 2))
        together += relation(size, source, target, weight * brevity[at] * gap**-0.5)
        lately += relation(size, source, target, weight * fresh[at] * gap**-0.5)
    return following, later, together + together.T, lately + lately.T
