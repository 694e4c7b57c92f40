"""The permanent links: the sitemap's and the pages' as arrays, and policies' changes to them."""

from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache, partial
from typing import Self

import numpy as np

from wsdm_adapt.arrays import Ints, group_by, row_positions
from wsdm_adapt.model.elements import LinkType, NodeLink

LINK_TYPES = tuple(LinkType)
TYPE_CODES = {link_type: code for code, link_type in enumerate(LINK_TYPES)}
_DISTANCE_CACHE_BYTES = 16 << 20


class RowIndex:
    """An index from each node to the positions at which it occurs in a column."""

    def __init__(self, column: Ints, node_count: int) -> None:
        self.ptr, order = group_by(column, node_count)
        self.order = order.astype(np.int32)

    def of(self, node: int) -> Ints:
        """Return the node's positions, which are none for a node that was added later."""
        if node + 1 >= len(self.ptr):
            return self.order[:0]
        return self.order[self.ptr[node] : self.ptr[node + 1]]


class LinkTable:
    """An immutable table of links, indexed by source and by target.

    Of links that repeat a type, source and target, the first is kept.
    """

    def __init__(
        self,
        node_count: int,
        codes: Ints,
        source: Ints,
        target: Ints,
        texts: tuple[Sequence[str], ...] = (),
        text_rows: Ints | None = None,
    ) -> None:
        """Build the table from its columns.

        `text_rows` index the sequences in `texts`, taken end to end; -1 is no text.
        """
        # One number for each distinct link.
        keys = (source.astype(np.int64) * node_count + target) * len(LINK_TYPES) + codes
        kept = np.sort(np.unique(keys, return_index=True)[1])
        self.codes = codes[kept].astype(np.int8)
        self.source = source[kept].astype(np.int32)
        self.target = target[kept].astype(np.int32)
        self._node_count = node_count
        # Anchor texts stay in the sequences that they came in, which workers may be sharing.
        self._texts = texts
        self._text_rows = np.full(len(kept), -1, np.int32)
        if text_rows is not None:
            self._text_rows[:] = text_rows[kept]
        self.by_source = RowIndex(self.source, node_count)
        self.by_target = RowIndex(self.target, node_count)

    @classmethod
    def of(cls, node_count: int, links: Sequence[NodeLink], texts: Sequence[str]) -> Self:
        rows = [(TYPE_CODES[link.type], link.source, link.target) for link in links]
        codes, source, target = np.array(rows, np.int32).reshape(-1, 3).T
        return cls(node_count, codes, source, target, (texts,), np.arange(len(links)))

    def __len__(self) -> int:
        return len(self.codes)

    def with_semantic(self, source: Ints, target: Ints, texts: Sequence[str]) -> "LinkTable":
        """Return a new table with these semantic links added."""
        codes = np.full(len(source), TYPE_CODES[LinkType.SEMANTIC], np.int8)
        text_rows = sum(map(len, self._texts)) + np.arange(len(source))
        return LinkTable(
            self._node_count,
            np.concatenate([self.codes, codes]),
            np.concatenate([self.source, source.astype(np.int32)]),
            np.concatenate([self.target, target.astype(np.int32)]),
            (*self._texts, texts),
            np.concatenate([self._text_rows, text_rows]),
        )

    def links(self, rows: Ints | slice) -> Iterator[NodeLink]:
        types = map(LINK_TYPES.__getitem__, self.codes[rows].tolist())
        return map(NodeLink, types, self.source[rows].tolist(), self.target[rows].tolist())

    def rows_between(self, source: int, target: int) -> dict[LinkType, int]:
        """Return the row of each link from the one to the other."""
        leaving, entering = self.by_source.of(source), self.by_target.of(target)
        if len(leaving) < len(entering):
            rows = leaving[self.target.take(leaving) == target]
        else:
            rows = entering[self.source.take(entering) == source]
        return {LINK_TYPES[self.codes[row]]: row for row in rows.tolist()}

    def row_of(self, link: NodeLink) -> int | None:
        return self.rows_between(link.source, link.target).get(link.type)

    def text(self, row: int) -> str:
        """Return the anchor text of the link in this row, or ""."""
        position = int(self._text_rows[row])
        for texts in self._texts:
            if 0 <= position < len(texts):
                return texts[position]
            position -= len(texts)
        return ""


class Distances:
    """Finds the fewest links from one node to all others, and caches recent answers."""

    def __init__(self, node_count: int, source: Ints, target: Ints, unreachable: int) -> None:
        ptr, order = group_by(source, node_count)
        search = partial(_breadth_first, ptr, target[order], unreachable)
        # An answer has four bytes for each node.
        self.starting_at = lru_cache(1 + _DISTANCE_CACHE_BYTES // max(4 * node_count, 1))(search)


def _breadth_first(ptr: Ints, targets: Ints, unreachable: int, node: int) -> Ints:
    """Return the fewest links from the node to each other, as a read-only array."""
    distances = np.full(len(ptr) - 1, -1, np.int32)
    frontier: Ints = np.array([node])
    steps = 0
    while len(frontier):
        distances[frontier] = steps
        reached = targets[row_positions(ptr, frontier)]
        frontier = np.unique(reached[distances[reached] < 0])
        steps += 1
    distances[distances < 0] = unreachable
    distances.flags.writeable = False
    return distances


class LiveLinks:
    """The permanent links as they stand: an immutable table, less removals, plus additions."""

    def __init__(self, table: LinkTable) -> None:
        self.table = table
        self._removed: dict[NodeLink, int] = {}  # The table's links, with their rows.
        self._added: dict[NodeLink, None] = {}  # An ordered set.
        # Tuples, so that a copy of these dictionaries shares nothing that changes.
        self._added_from: dict[int, tuple[NodeLink, ...]] = {}
        self._added_to: dict[int, tuple[NodeLink, ...]] = {}

    def copy(self) -> "LiveLinks":
        other = LiveLinks(self.table)
        other._removed = self._removed.copy()
        other._added = self._added.copy()
        other._added_from = self._added_from.copy()
        other._added_to = self._added_to.copy()
        return other

    def __len__(self) -> int:
        return len(self.table) - len(self._removed) + len(self._added)

    def __contains__(self, link: NodeLink) -> bool:
        if link in self._added:
            return True
        return link not in self._removed and self.table.row_of(link) is not None

    def __iter__(self) -> Iterator[NodeLink]:
        yield from (link for link in self.table.links(slice(None)) if link not in self._removed)
        yield from self._added

    def leaving(self, node: int) -> list[NodeLink]:
        return [*self._remaining(self.table.by_source.of(node)), *self._added_from.get(node, ())]

    def entering(self, node: int) -> list[NodeLink]:
        return [*self._remaining(self.table.by_target.of(node)), *self._added_to.get(node, ())]

    def between(self, source: int, target: int) -> list[NodeLink]:
        listed = (
            NodeLink(kind, source, target) for kind in self.table.rows_between(source, target)
        )
        added = (link for link in self._added_from.get(source, ()) if link.target == target)
        return [*(link for link in listed if link not in self._removed), *added]

    def new_from(self, node: int) -> tuple[NodeLink, ...]:
        """Return the links that were added from this node.

        One that was removed and added again has only moved, so it is not among them.
        """
        links = self._added_from.get(node, ())
        return links and tuple(link for link in links if link not in self._removed)

    def deleted_from(self, node: int) -> list[NodeLink]:
        """Return the table's links from this node that were removed and not added again."""
        if not self._removed:
            return []
        listed = self.table.links(self.table.by_source.of(node))
        return [link for link in listed if link in self._removed and link not in self._added]

    def text(self, link: NodeLink) -> str:
        row = self.table.row_of(link)
        return "" if row is None else self.table.text(row)

    @cached_property
    def arrays(self) -> tuple[Ints, Ints, Ints]:
        """Return the type codes, sources and targets, in model order."""
        columns: list[Ints] = [self.table.codes, self.table.source, self.table.target]
        if self._removed or self._added:
            rows = [(TYPE_CODES[link.type], link.source, link.target) for link in self._added]
            gone = np.fromiter(self._removed.values(), np.int64)
            columns = [
                np.concatenate([np.delete(column, gone), more.astype(column.dtype)])
                for column, more in zip(columns, np.array(rows).reshape(-1, 3).T, strict=True)
            ]
        return columns[0], columns[1], columns[2]

    def add(self, link: NodeLink) -> bool:
        """Add the link, and return whether it is new."""
        if link in self:
            return False
        self._added[link] = None
        self._added_from[link.source] = (*self._added_from.get(link.source, ()), link)
        self._added_to[link.target] = (*self._added_to.get(link.target, ()), link)
        vars(self).pop("arrays", None)
        return True

    def remove(self, link: NodeLink) -> bool:
        """Remove the link, and return whether it was there."""
        if link in self._added:
            del self._added[link]
            for by_node, node in (self._added_from, link.source), (self._added_to, link.target):
                by_node[node] = tuple(other for other in by_node[node] if other != link)
        elif link in self._removed or (row := self.table.row_of(link)) is None:
            return False
        else:
            self._removed[link] = row
        vars(self).pop("arrays", None)
        return True

    def _remaining(self, rows: Ints) -> Iterator[NodeLink]:
        """Return the table's links in these rows that have not been removed."""
        links = self.table.links(rows)
        return (link for link in links if link not in self._removed) if self._removed else links
