"""Arranges the Navigation Model as a tree, and lays out a part of it for an SVG drawing."""

import math
from collections.abc import Collection, Iterator
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np

from wsdm_adapt.arrays import Ints
from wsdm_adapt.model import LinkType, Model
from wsdm_adapt.model.links import Distances, RowIndex

MAX_ROWS = 12
_COLUMNS_OF_A_SITE = 5
_COLUMNS_OF_A_BRANCH = 4


CARD_WIDTH = 196
CARD_HEIGHT = 48
_COLUMN_STEP = CARD_WIDTH + 84
_GAP = 12
_ROW_STEP = CARD_HEIGHT + _GAP
_MARGIN = 8
# Room beside the last column for a link between two of its cards.
_BOW = 56
_THICKEST = 9
_MOST_CROSS_LINKS = 16

_Pair = tuple[int, int]


class Tree:
    """The model as a tree.

    Every living node hangs under one other, by its structural link if it has one.
    """

    def __init__(self, model: Model, visits: Ints) -> None:
        self.root = model.audiences[0].root
        self.parent, depth = _parents(model, self.root)
        # The root, and deleted nodes, are gathered in an extra row.
        self._children = RowIndex(
            np.where(self.parent < 0, model.size, self.parent), model.size + 1
        )
        below, branch_visits, parent = [0] * model.size, visits.tolist(), self.parent.tolist()
        for node in np.argsort(-depth).tolist():
            if (above := parent[node]) >= 0:
                below[above] += below[node] + 1
                branch_visits[above] += branch_visits[node]
        self.below = below
        self._branch_visits = np.array(branch_visits)

    def children(self, node: int) -> Ints:
        return self._children.of(node)

    def ancestors(self, node: int) -> list[int]:
        """Return the nodes from the root down to the node's parent."""
        path = []
        while (node := int(self.parent[node])) >= 0:
            path.append(node)
        return path[::-1]

    def columns_around(self, node: int, skip: int) -> list[list[int]]:
        """Return the columns of nodes to draw.

        They are the whole site if it fits, or else the node's own branch, or a leaf among its
        siblings.

        `skip` passes over that many of the busiest branches in the second column.
        """
        whole = self._columns(self.root, node, 0, _COLUMNS_OF_A_SITE)
        if sum(map(len, whole)) > self.below[self.root]:
            return whole
        top = node if self.below[node] else int(self.parent[node])
        return self._columns(top, node, skip, _COLUMNS_OF_A_BRANCH)

    def _columns(self, top: int, wanted: int, skip: int, most: int) -> list[list[int]]:
        """Return up to `most` levels from `top`, each with `wanted` and the busiest branches."""
        columns = [[top]]
        while len(columns) < most:
            nodes = np.concatenate([self.children(node) for node in columns[-1]])
            busiest = np.lexsort((-self._branch_visits[nodes], nodes != wanted))
            if not len(chosen := np.sort(busiest[skip : skip + MAX_ROWS])):
                break
            columns.append(nodes[chosen].tolist())
            skip = 0
        return columns


def _parents(model: Model, root: int) -> tuple[Ints, Ints]:
    """Return, by node, its parent or -1, and its depth."""
    source, target = model.link_arrays(LinkType.STRUCTURAL)
    any_source, any_target = model.link_arrays()
    is_loose = np.bincount(target, minlength=model.size)[any_target] == 0
    source = np.concatenate([source, any_source[is_loose]])
    target = np.concatenate([target, any_target[is_loose]])
    depth = Distances(model.size, source, target, model.size).starting_at(root)
    parent = np.where(model.alive, root, -1)
    downward = np.flatnonzero(depth[target] == depth[source] + 1)
    reached, first = np.unique(target[downward], return_index=True)
    parent[reached] = source[downward[first]]
    parent[root] = -1
    return parent, depth


class Card(NamedTuple):
    """A node's box in the drawing, by its top left corner."""

    node: int
    x: float
    y: float


class Curve(NamedTuple):
    """A link in the drawing, with its SVG path."""

    source: int
    target: int
    # "branch", "unlinked", "cross", "added" or "deleted".
    kind: str
    moves: int
    path: str
    thickness: float


class Drawing(NamedTuple):
    """All that the map's template draws."""

    width: float
    height: float
    cards: list[Card]
    curves: list[Curve]


def draw(model: Model, tree: Tree, columns: list[list[int]], moves: Ints) -> Drawing:
    """Lay out the columns from left to right, each centred, and route the links between them.

    `moves[i, j]` counts the moves from the i-th node to the j-th, column after column.
    """
    nodes = [node for column in columns for node in column]
    traffic = dict(zip(product(nodes, nodes), moves.ravel().tolist(), strict=True))
    tallest = max(map(len, columns))
    cards = {
        node: Card(
            node,
            float(_MARGIN + place * _COLUMN_STEP),
            _MARGIN + (row + (tallest - len(column)) / 2) * _ROW_STEP,
        )
        for place, column in enumerate(columns)
        for row, node in enumerate(column)
    }
    kinds = dict(_links(model, tree, nodes, traffic))
    most = max((traffic[pair] for pair in kinds), default=0) or 1
    curves = [
        Curve(
            a,
            b,
            kinds[a, b],
            traffic[a, b],
            _path(cards[a], cards[b], cards.values()),
            round(1.5 + (_THICKEST - 1.5) * math.sqrt(traffic[a, b] / most), 1),
        )
        for a, b in sorted(kinds, key=lambda pair: nodes.index(pair[0]))
    ]
    width = max(card.x for card in cards.values()) + CARD_WIDTH + _BOW
    height = max(card.y for card in cards.values()) + CARD_HEIGHT + _MARGIN
    # In this order the Tab key follows each branch to its end.
    order = _depth_first(tree, nodes, nodes[0])
    return Drawing(width, height, [cards[node] for node in order], curves)


def _depth_first(tree: Tree, nodes: list[int], top: int) -> Iterator[int]:
    """Yield `top`, then each of its branches among `nodes` in turn."""
    yield top
    for node in nodes:
        if tree.parent[node] == top:
            yield from _depth_first(tree, nodes, node)


def _links(
    model: Model, tree: Tree, nodes: list[int], traffic: dict[_Pair, int]
) -> Iterator[tuple[_Pair, str]]:
    """Yield the pairs of nodes to join, each with its kind.

    A pair may come twice. It is then drawn as the later kind.
    """
    source, target = model.link_arrays()
    among = np.isin(source, nodes) & np.isin(target, nodes) & (source != target)
    linked = set(zip(source[among].tolist(), target[among].tolist(), strict=True))
    branches = [(int(tree.parent[node]), node) for node in nodes[1:]]
    across = sorted(linked.difference(branches), key=lambda pair: (-traffic[pair], pair))
    for pair in across[:_MOST_CROSS_LINKS]:
        yield pair, "cross"
    for pair in branches:
        yield pair, "branch" if pair in linked else "unlinked"
    for node in nodes:
        changed = {"deleted": model.deleted_links_from(node), "added": model.added_links_from(node)}
        for kind, links in changed.items():
            for link in links:
                if link.target in nodes and link.target != node:
                    yield (node, link.target), kind


def _path(source: Card, target: Card, cards: Collection[Card]) -> str:
    """Return the SVG path of a link between two cards."""
    start, end = source.y + CARD_HEIGHT / 2, target.y + CARD_HEIGHT / 2
    if source.x == target.x:
        side = source.x + CARD_WIDTH
        bow = side + min(_BOW, 24 + abs(end - start) / 8)
        # Apart, so that links both ways do not lie on each other.
        return f"M{side:g} {start + 8:g}C{bow:g} {start:g} {bow:g} {end:g} {side:g} {end - 8:g}"
    if source.x < target.x:
        points = _waypoints(source, target, cards, 0)
    else:
        points = _waypoints(target, source, cards, 12)[::-1]
    bends = (
        f"C{(x + next_x) / 2:g} {y:g} {(x + next_x) / 2:g} {next_y:g} {next_x:g} {next_y:g}"
        for (x, y), (next_x, next_y) in pairwise(points)
    )
    return "M{:g} {:g}".format(*points[0]) + "".join(bends)


def _waypoints(
    left: Card, right: Card, cards: Collection[Card], drop: int
) -> list[tuple[float, float]]:
    """Return points from one card's side to the other's, through a gap in each column between."""
    start, end = (card.y + CARD_HEIGHT / 2 + drop for card in (left, right))
    points = [(left.x + CARD_WIDTH, start)]
    for x in sorted({card.x for card in cards if left.x < card.x < right.x}):
        gaps = np.array([card.y for card in cards if card.x == x]) - _GAP / 2
        y = gaps[np.argmin(abs(gaps - (start + end) / 2))]
        points += [(x, y), (x + CARD_WIDTH, y)]
    return [*points, (right.x, end)]
