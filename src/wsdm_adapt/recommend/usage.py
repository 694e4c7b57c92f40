"""What traffic says about each pair of pages, and about each page."""

from collections.abc import Iterator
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
    twin_relations,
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
    ended, facts = _count_endings(visits, views, again, size)
    popularity = _by_page(size, views.target, views.weight)
    facts["ending_rate"] = facts["endings"] / (popularity + 2)
    facts["popularity"] = popularity + _by_page(size, anonymous.target, anonymous.weight)
    facts["popularity_lately"] = _lately(size, views) + _lately(size, anonymous)

    following, later, together, lately = _count_pairs(visits, views, again, anonymous, size)
    any_step = strongest(shares(together), _WALK_WIDTH)
    # Rebinding lets the counts go: these two are by far the largest relations.
    together, lately = _closeness(together, facts["popularity"]), shares(lately, 0.5)
    close_step = strongest(together, _WALK_WIDTH)
    forward_step = strongest(shares(following), _WALK_WIDTH)
    walk = two_steps(any_step, any_step, _WALK_RESULTS)
    relations = {
        "next": following,
        "next_share": shares(following, 1),
        "later": later,
        "earlier": flipped(later),
        "ended": ended,
        "together": together,
        "together_lately": lately,
        "walk": walk,
        "walk_close": two_steps(close_step, close_step, _WALK_RESULTS),
        "walk_long": two_steps(strongest(walk, _WALK_WIDTH), any_step, _WALK_RESULTS),
        "onward": two_steps(forward_step, forward_step, _WALK_RESULTS),
    }
    return Usage(relations, facts)


def _by_page(size: int, pages: Ints, weights: Floats) -> Floats:
    return np.bincount(pages, weights, size).astype(np.float32)


def _lately(size: int, votes: Votes) -> Floats:
    return _by_page(size, votes.target, votes.weight * _freshness(votes.age))


def _count_endings(
    visits: Visits, views: Votes, again: Ints, size: int
) -> tuple[Relation, dict[str, Floats]]:
    """Where the sessions that saw a page ended, and how many end on each page."""
    row = row_numbers(visits.ptr)
    last = visits.ptr[1:] - 1
    end = visits.page[last]
    # A session may end on a revisit: its vote for that page is then with the first view.
    end_votes = views.weight * (visits.page == end[row])
    end_weight = np.bincount(row, end_votes, visits.size).astype(np.float64)
    ended = relation(size, visits.page, end[row], end_weight[row] * (again == len(row)))
    return ended, {
        "endings": _by_page(size, end, end_weight),
        "endings_lately": _by_page(size, end, end_weight * _freshness(views.age[last])),
    }


def _closeness(together: Relation, popularity: Floats) -> Relation:
    """Views together, over the geometric mean of the two pages' popularity."""
    both = (popularity + 1).repeat(np.diff(together.indptr))
    both *= (popularity + 1)[together.indices]
    return with_values(together, together.data / np.sqrt(both))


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

    for gap, plain, brief, recent in _pairs_by_gap(visits, views, again, size):
        if gap == 1:
            following += plain
        else:
            later += plain * _GAP_DECAY ** (gap - 2)
        together += brief * gap**-0.5
        lately += recent * gap**-0.5
    together += together.T
    lately += lately.T
    return following, later, together, lately


def _pairs_by_gap(
    visits: Visits, views: Votes, again: Ints, size: int
) -> Iterator[tuple[int, Relation, Relation, Relation]]:
    """The pages that were viewed so many clicks apart: by their votes alone, with short sessions
    favoured, and with new ones favoured."""
    lengths = np.diff(visits.ptr)
    # A long session says less about any two of its pages.
    brevity = (lengths.astype(np.float32) ** -0.5).repeat(lengths)
    depth = (np.arange(len(brevity)) - visits.ptr[:-1].repeat(lengths)).astype(np.int32)
    reached = np.flatnonzero(views.weight)
    for gap in range(1, _WIDEST_GAP + 1):
        reached = reached[depth[reached] >= gap]
        if not len(reached):
            break
        at = reached[again[reached - gap] > reached]
        weight = views.weight[at]
        weights = weight, weight * brevity[at], weight * _freshness(views.age[at])
        plain, brief, recent = twin_relations(
            size, visits.page[at - gap], visits.page[at], *weights
        )
        yield gap, plain, brief, recent
