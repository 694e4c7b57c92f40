"""Simulated visits: each comes with an errand, and walks the site's tree to carry it out."""

from itertools import pairwise
from random import Random
from typing import NamedTuple

from wsdm_adapt.model import Model, NodeView, SiteView

Trail = list[str]  # The URLs of a visit, with every return to a page.


class Errand(NamedTuple):
    share: float
    stops: dict[str, float]  # The chance that each page is wanted, in the order of reading.


_ERRANDS = {
    "choosing a thesis": Errand(
        0.34,
        {"Thesis proposals": 0.95, "Past theses": 0.1, "Current thesis students": 0.1},
    ),
    "choosing courses": Errand(
        0.14, {"Web Engineering": 0.6, "Semantic Web": 0.45, "Adaptive Systems": 0.3}
    ),
    "looking for summer work": Errand(0.04, {"Apprenticeships": 1, "Members": 0.4}),
    "following up on adaptive navigation": Errand(
        0.14, {"Adaptive Systems": 0.9, "Projects": 0.9, "Publications": 0.9}
    ),
    "reviewing the research": Errand(
        0.22, {"Publications": 0.6, "Projects": 0.3, "Research topics": 0.5}
    ),
    "getting in touch": Errand(0.12, {"About": 0.6, "Members": 0.7}),
}
_FROM_A_SEARCH_ENGINE = 0.3
_DETOUR = 0.15


def simulate_trails(model: Model, count: int, random: Random) -> list[Trail]:
    site = SiteView(model)
    by_label = {node.id: node for node in site.nodes}
    errands = list(_ERRANDS.values())
    trails: list[Trail] = []
    while len(trails) < count:
        [errand] = random.choices(errands, [errand.share for errand in errands])
        stops = [by_label[name] for name, p in errand.stops.items() if random.random() < p]
        if random.random() < _DETOUR:
            stops.append(random.choice(site.nodes))
        if random.random() >= _FROM_A_SEARCH_ENGINE:
            stops.insert(0, site.root)
        walk = stops[:1] + [node for leg in pairwise(stops) for node in _route(*leg)]
        if walk:
            trails.append([node.url for node in walk if node.url])
    return trails


def _route(start: NodeView, end: NodeView) -> list[NodeView]:
    """The pages after `start`: up to the nearest that is above both, then down."""
    up, down = _lineage(start), _lineage(end)
    turn = next(node for node in up if node in down)
    return up[1 : up.index(turn) + 1] + down[: down.index(turn)][::-1]


def _lineage(node: NodeView) -> list[NodeView]:
    return [node, *_lineage(node.parent)] if node.parent else [node]
