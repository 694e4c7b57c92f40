"""The Navigation Model as a tree, and the part of it that fits on one screen."""

import numpy as np

from wsdm_adapt.arrays import Ints
from wsdm_adapt.model import LinkType, Model
from wsdm_adapt.model.links import Distances, Rows

MAX_ROWS = 12
_COLUMNS_OF_A_SITE = 5
_COLUMNS_OF_A_BRANCH = 4


class Tree:
    """Every living node hangs under one other, by its structural link if it has one."""

    def __init__(self, model: Model, visits: Ints) -> None:
        self.root = model.audiences[0].root
        self.parent, depth = _parents(model, self.root)
        # The root, and deleted nodes, are gathered in an extra row.
        self._children = Rows(np.where(self.parent < 0, model.size, self.parent), model.size + 1)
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
        """From the root down to the node's parent."""
        way = []
        while (node := int(self.parent[node])) >= 0:
            way.append(node)
        return way[::-1]

    def columns_around(self, node: int, skip: int) -> list[list[int]]:
        """The whole site if it fits, or else the node's own branch, or a leaf among its siblings.

        `skip` passes over that many of the busiest branches in the second column.
        """
        whole = self._columns(self.root, node, 0, _COLUMNS_OF_A_SITE)
        if sum(map(len, whole)) > self.below[self.root]:
            return whole
        top = node if self.below[node] else int(self.parent[node])
        return self._columns(top, node, skip, _COLUMNS_OF_A_BRANCH)

    def _columns(self, top: int, wanted: int, skip: int, most: int) -> list[list[int]]:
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
    """By node, its parent or -1, and its depth."""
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
