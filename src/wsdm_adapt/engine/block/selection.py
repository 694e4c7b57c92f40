"""Takes the best of a recommender's candidates that can stand together in one block."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wsdm_adapt.arrays import Bools, Floats, Ints
from wsdm_adapt.recommend.recommender import best_places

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
        if not self.is_weighted:
            # The best few mostly keep to the quotas as they are.
            places = best_places(nodes, scores, limit, self.allowed)
            if not self.taken and self._keeps_quotas(nodes.take(places).tolist()):
                return places
        merit = np.add(scores, _LEAST_SCORE, dtype=np.float64)
        merit *= self.allowed.take(nodes)
        if self.is_weighted:
            merit *= self.weights(nodes)
        counts = QuotaCounts(self.quotas)
        for node in self.taken:
            merit[nodes == node] = 0
            counts.add(node)
        chosen: list[int] = []
        while len(chosen) < limit and len(merit) and merit.item(place := int(merit.argmax())) > 0:
            node = nodes.item(place)
            if full := counts.full_for(node):
                merit[full.codes.take(nodes) == full.codes.item(node)] = 0
            else:
                merit[place] = 0
                counts.add(node)
                chosen.append(place)
        chosen.sort(key=scores.item, reverse=True)
        return np.array(chosen, np.intp)

    def _keeps_quotas(self, nodes: list[int]) -> bool:
        for codes, most, _ in self.quotas:
            used = [code for code in map(codes.item, nodes) if code >= 0]
            if len(used) > most and max(map(used.count, used)) > most:
                return False
        return True


class QuotaCounts:
    """Counts the links of one block against its quotas."""

    def __init__(self, quotas: Sequence[Quota]) -> None:
        self._used: list[tuple[Quota, list[int]]] = [(quota, []) for quota in quotas]

    def full_for(self, node: int, *, is_pinned: bool = False) -> Quota | None:
        """Return a quota that has no room for this node, if there is one."""
        for quota, used in self._used:
            is_full = used and used.count(quota.codes.item(node)) >= quota.most
            if is_full and (quota.binds_pins or not is_pinned):
                return quota
        return None

    def add(self, node: int) -> None:
        for quota, used in self._used:
            if (code := quota.codes.item(node)) >= 0:
                used.append(code)
