"""Takes the best of a recommender's candidates that can stand together in one block."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wsdm_adapt.arrays import Bools, Floats, Ints

# Keeps a score of 0 open to preferences, and above the 0 that marks a candidate as out.
_LEAST_SCORE = 1e-20


class Quota(NamedTuple):
    """At most `most` links of a block may have the same code. Any number may have -1."""

    codes: Ints
    most: int
    # Whether it holds for pins too.
    binds_pins: bool = False


class Preference(NamedTuple):
    """The nodes whose scores count for `factor` times as much."""

    nodes: Bools
    factor: float


class Selection(NamedTuple):
    """What one page's block may hold, and what the owner would rather it held."""

    allowed: Bools
    quotas: Sequence[Quota]
    preferences: Sequence[Preference]
    boosts: Floats | None
    # Whether the owner's rules steer this block, which must then be full all the same.
    is_ruled: bool
    # The nodes that have a place already.
    taken: Sequence[int] = ()

    @property
    def is_weighted(self) -> bool:
        return bool(self.preferences) or self.boosts is not None

    def weights(self, nodes: Ints) -> Floats:
        """Return by how much each node's score is to be multiplied."""
        weights = np.ones(len(nodes)) if self.boosts is None else self.boosts.take(nodes)
        for preferred, factor in self.preferences:
            weights[preferred.take(nodes)] *= factor
        return weights

    def best_places(self, nodes: Ints, scores: Floats, limit: int) -> Ints:
        """Return where the nodes to offer are in `nodes`, in the order of their own scores."""
        merit = np.add(scores, _LEAST_SCORE, dtype=np.float64)
        merit *= self.allowed.take(nodes)
        if is_weighted := self.is_weighted:
            merit *= self.weights(nodes)
        counts = QuotaCounts(self.quotas)
        for node in self.taken:
            merit[nodes == node] = 0
            counts.admit(node, is_pinned=True)
        chosen: list[int] = []
        while len(chosen) < limit and len(merit) and merit.item(place := int(merit.argmax())) > 0:
            node = nodes.item(place)
            if full := counts.admit(node):
                merit[full.codes.take(nodes) == full.codes.item(node)] = 0
            else:
                merit[place] = 0
                chosen.append(place)
        if is_weighted:
            chosen.sort(key=scores.item, reverse=True)
        return np.array(chosen, np.intp)


class QuotaCounts:
    """Counts the links of one block against its quotas."""

    def __init__(self, quotas: Sequence[Quota]) -> None:
        self._quotas = quotas
        # For each link and each quota that has a code for it: the quota's identity, and the code.
        self._used: list[tuple[int, int]] = []

    def admit(self, node: int, *, is_pinned: bool = False) -> Quota | None:
        """Count the node, unless a quota has no room for it. Return that quota."""
        uses = []
        for quota in self._quotas:
            if (code := quota.codes.item(node)) >= 0:
                uses.append(use := (id(quota), code))
                if self._used.count(use) >= quota.most and (quota.binds_pins or not is_pinned):
                    return quota
        self._used += uses
        return None
