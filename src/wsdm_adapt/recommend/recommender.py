"""What every recommender promises."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, Protocol

import numpy as np

from wsdm_adapt.arrays import Bools, Floats, Ints

# The page that the visitor is trying to reach, or the one that they will open next.
Aim = Literal["goal", "next"]
AIMS: tuple[Aim, ...] = ("goal", "next")


class Pick(NamedTuple):
    node: int
    score: float
    reason: str


class Recommender(Protocol):
    """`views` are a visitor's nodes in order, revisits included. A page is its first node."""

    def rank(self, views: Sequence[int], limit: int, allowed: Bools) -> list[Pick]:
        """At most `limit` allowed pages that are not among the views, best first."""

    def score(self, views: Sequence[int], node: int) -> float:
        """The score that `rank` gives the node's page; 0 if it would never offer it."""


def best_places(nodes: Ints, scores: Floats, limit: int, allowed: Bools) -> Ints:
    """Where the best allowed nodes are in `nodes`. Equal scores keep their order."""
    order = np.argsort(-scores, kind="stable")
    places: Ints = order[allowed.take(nodes.take(order))][:limit]
    return places
