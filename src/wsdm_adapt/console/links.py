"""The links that a visitor can click, as against those that the model infers from URLs."""

from functools import cached_property

import numpy as np

from wsdm_adapt.arrays import Bools, Ints, row_numbers
from wsdm_adapt.console.traffic import TrafficStats
from wsdm_adapt.engine.snapshot import Snapshot
from wsdm_adapt.model.links import Distances


class ClickableLinks:
    """The links of the site's own pages, in their content and in their menus, without the block's.

    A page that has not been read is taken to have those that its sitemap declares, or else those
    that visitors left it by. All the nodes of a page count as its first.
    """

    def __init__(self, snapshot: Snapshot, traffic: TrafficStats) -> None:
        model, corpus, traits = snapshot.model, snapshot.corpus, snapshot.offerable.traits
        self._size, self._first = model.size, traits.first
        self._home = int(self._first[model.audiences[0].root])
        self._menu_count = len(corpus.menus.ptr) - 1
        self._menu_of = np.full(model.size, -1, np.int64)
        self._menu_of[: corpus.size] = corpus.menus.menu_of
        self._menus, self._menu_targets = row_numbers(corpus.menus.ptr), corpus.menus.targets
        self.is_read: Bools = self._menu_of >= 0
        if traits.config.site.renders_pages:
            others = model.link_arrays()
        elif model.learns_links:
            others = traffic.paths_from(~self.is_read)
        else:
            source, target = snapshot.archive.model.link_arrays()
            is_unread = ~self.is_read[self._first[source]]
            others = source[is_unread], target[is_unread]
        source = self._first[np.append(corpus.link_source, others[0])]
        target = self._first[np.append(corpus.link_target, others[1])]
        pairs = np.unique((source.astype(np.int64) * model.size + target)[source != target])
        source, target = np.divmod(pairs, model.size)
        # By node, the links of its content.
        self.own: Ints = np.bincount(source, minlength=model.size)
        is_new = ~self._are_in_menus(source, target)
        self._source, self._target = source[is_new], target[is_new]

    def targets_of(self, node: int) -> set[int]:
        """Return the first nodes of the pages that this node's page links to."""
        node = int(self._first[node])
        in_menu = self._menu_targets[self._menus == self._menu_of[node]]
        return {*self._target[self._source == node].tolist(), *in_menu.tolist()} - {node}

    @cached_property
    def incoming(self) -> Ints:
        """Return, by node, how many other pages link to its page."""
        nodes = np.arange(self._size)
        users = np.bincount(self._menu_of[self.is_read], minlength=self._menu_count)
        counts = np.bincount(self._menu_targets, users[self._menus], self._size).astype(np.int64)
        counts += np.bincount(self._target, minlength=self._size) - self._are_in_menus(nodes, nodes)
        return counts[self._first]

    @cached_property
    def depth(self) -> Ints:
        """Return, by node, the fewest clicks from the home page, or -1 if no way is known."""
        # A menu is a stop between two pages, which spares listing its links for every page. Each
        # page's other links get a stop too, so that every click is two steps.
        size, nodes, read = self._size, np.arange(self._size), np.flatnonzero(self.is_read)
        steps = [
            (nodes, size + nodes),
            (size + self._source, self._target),
            (read, 2 * size + self._menu_of[read]),
            (2 * size + self._menus, self._menu_targets),
        ]
        source, target = map(np.concatenate, zip(*steps, strict=True))
        distances = Distances(2 * size + self._menu_count, source, target, -2)
        return distances.starting_at(self._home)[self._first] // 2

    def _are_in_menus(self, sources: Ints, targets: Ints) -> Bools:
        """Return, for each pair, whether the source's menu links to the target."""
        listed = self._menus.astype(np.int64) * self._size + self._menu_targets
        return np.isin(self._menu_of[sources] * self._size + targets, listed)
