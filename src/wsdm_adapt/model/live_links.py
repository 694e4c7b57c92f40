"""The permanent links as they stand: an immutable table, less removals, plus additions."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from wsdm_adapt.arrays import Ints
from wsdm_adapt.model.elements import Link
from wsdm_adapt.model.links import TYPE_CODES, LinkTable


class LiveLinks:
    def __init__(self, table: LinkTable) -> None:
        self.table = table
        self._removed: dict[Link, int] = {}  # The table's links, with their rows.
        self._added: dict[Link, None] = {}  # An ordered set.
        # Tuples, so that a copy of these dictionaries shares nothing that changes.
        self._added_from: dict[int, tuple[Link, ...]] = {}
        self._added_to: dict[int, tuple[Link, ...]] = {}

    def copy(self) -> "LiveLinks":
        other = LiveLinks(self.table)
        other._removed = self._removed.copy()
        other._added = self._added.copy()
        other._added_from = self._added_from.copy()
        other._added_to = self._added_to.copy()
        return other

    def __len__(self) -> int:
        return len(self.table) - len(self._removed) + len(self._added)

    def __contains__(self, link: Link) -> bool:
        if link in self._added:
            return True
        return link not in self._removed and self.table.row_of(link) is not None

    def __iter__(self) -> Iterator[Link]:
        yield from (link for link in self.table.links(slice(None)) if link not in self._removed)
        yield from self._added

    def leaving(self, node: int) -> list[Link]:
        return [*self._remaining(self.table.by_source.of(node)), *self._added_from.get(node, ())]

    def entering(self, node: int) -> list[Link]:
        return [*self._remaining(self.table.by_target.of(node)), *self._added_to.get(node, ())]

    def between(self, source: int, target: int) -> list[Link]:
        listed = (Link(kind, source, target) for kind in self.table.rows_between(source, target))
        added = (link for link in self._added_from.get(source, ()) if link.target == target)
        return [*(link for link in listed if link not in self._removed), *added]

    def new_from(self, node: int) -> tuple[Link, ...]:
        """A link that was removed and added again has only moved, so it is not among these."""
        links = self._added_from.get(node, ())
        return links and tuple(link for link in links if link not in self._removed)

    def deleted_from(self, node: int) -> list[Link]:
        if not self._removed:
            return []
        listed = self.table.links(self.table.by_source.of(node))
        return [link for link in listed if link in self._removed and link not in self._added]

    def text(self, link: Link) -> str:
        row = self.table.row_of(link)
        return "" if row is None else self.table.text(row)

    @cached_property
    def arrays(self) -> tuple[Ints, Ints, Ints]:
        """Type codes, sources and targets, in model order."""
        columns: list[Ints] = [self.table.codes, self.table.source, self.table.target]
        if self._removed or self._added:
            rows = [(TYPE_CODES[link.type], link.source, link.target) for link in self._added]
            gone = np.fromiter(self._removed.values(), np.int64)
            columns = [
                np.concatenate([np.delete(column, gone), more.astype(column.dtype)])
                for column, more in zip(columns, np.array(rows).reshape(-1, 3).T, strict=True)
            ]
        return columns[0], columns[1], columns[2]

    def add(self, link: Link) -> bool:
        if link in self:
            return False
        self._added[link] = None
        self._added_from[link.source] = (*self._added_from.get(link.source, ()), link)
        self._added_to[link.target] = (*self._added_to.get(link.target, ()), link)
        vars(self).pop("arrays", None)
        return True

    def remove(self, link: Link) -> bool:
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

    def _remaining(self, rows: Ints) -> Iterator[Link]:
        links = self.table.links(rows)
        return (link for link in links if link not in self._removed) if self._removed else links
