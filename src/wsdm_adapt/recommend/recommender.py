"""What every recommender promises."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple, Protocol

import numpy as np

from wsdm_adapt.arrays import Bools, Floats, Ints

# The page that the visitor is trying to reach, or the one that they will open next.
Aim = Literal["goal", "next"]
AIMS: tuple[Aim, ...] = ("goal", "next")


class Pick(NamedTuple):
    """A recommended page, by its first node, with its score and the reason to show."""

    node: int
    score: float
    reason: str


class Chooser(Protocol):
    """Takes the place of a mask where what is allowed depends on what else is chosen."""

    def best_places(self, nodes: Ints, scores: Floats, limit: int) -> Ints:
        """Return where the nodes to offer are in `nodes`, best first."""

    def weights(self, nodes: Ints) -> Floats:
        """Return by how much the owner would have each node's score multiplied."""


Allowed = Bools | Chooser


class Recommender(Protocol):
    """Ranks pages for a visitor.

    `views` are a visitor's nodes in order, revisits included. A page is its first node.
    """

    def rank(self, views: Sequence[int], limit: int, allowed: Allowed) -> list[Pick]:
        """Return at most `limit` allowed pages that are not among the views, best first."""

    def score(self, views: Sequence[int], node: int) -> float:
        """Return the score that `rank` gives the node's page; 0 if it would never offer it."""


class Scored(NamedTuple):
    """Pages and their scores, in parallel arrays."""

    pages: Ints
    scores: Floats


NOTHING = Scored(np.zeros(0, np.intp), np.zeros(0, np.float32))


class LatestScores:
    """Caches the latest trail's scores, since a policy may ask for those of all nodes in turn."""

    def __init__(self) -> None:
        self._kept: tuple[tuple[int, ...] | None, dict[int, float]] = None, {}

    def by_page(
        self, views: Sequence[int], score_all: Callable[[Sequence[int]], Scored]
    ) -> dict[int, float]:
        """Return the trail's scores by page, calling `score_all` only for a new trail."""
        scored_views, by_page = self._kept
        if scored_views != tuple(views):
            pages, scores = score_all(views)
            by_page = dict(zip(pages.tolist(), scores.tolist(), strict=True))
            self._kept = tuple(views), by_page
        return by_page


def best_places(nodes: Ints, scores: Floats, limit: int, allowed: Allowed) -> Ints:
    """Return where the best allowed nodes are in `nodes`. Equal scores keep their order."""
    if not isinstance(allowed, np.ndarray):
        return allowed.best_places(nodes, scores, limit)
    places = allowed.take(nodes).nonzero()[0]
    negated = -scores.take(places)
    if limit < len(places):
        # Sorting them all would take several times as long.
        contenders = negated <= np.partition(negated, limit)[limit]
        places, negated = places[contenders], negated[contenders]
    best: Ints = places.take(negated.argsort(kind="stable")[:limit])
    return best
