"""The owner's overrides as a worker holds them: by attribute, and then by node."""

from collections.abc import Iterable
from types import MappingProxyType
from typing import NamedTuple

from wsdm_adapt.ingest.files import page_at
from wsdm_adapt.model import Model
from wsdm_adapt.store.overrides import Override
from wsdm_adapt.text.attribute_table import ValuesByName
from wsdm_adapt.text.attributes import AttributeValue, decode_value, encode_value


class NodeOverrides(NamedTuple):
    """The overrides in force. Each change gives a new object, which shares what stayed the same."""

    # The sitemap whose nodes `values` has.
    sitemap: Model | None = None
    values: ValuesByName = MappingProxyType({})
    # Those for pages that this sitemap lacks, the earliest first.
    unplaced: tuple[Override, ...] = ()

    def with_rows(self, rows: Iterable[Override]) -> "NodeOverrides":
        """Return the overrides after these rows of the store, which are in the order of time."""
        changed: dict[str, dict[int, AttributeValue]] = {}
        unplaced = {row[:2]: row for row in self.unplaced}
        for row in rows:
            if (node := _node_of(self.sitemap, row.page)) is None:
                unplaced.pop(row[:2], None)
                unplaced[row[:2]] = row
                continue
            if row.name not in changed:
                changed[row.name] = dict(self.values.get(row.name, {}))
            if row.value is None:
                changed[row.name].pop(node, None)
            else:
                changed[row.name][node] = decode_value(row.value)
        # A signal that sets the same stock at every save is not to cost a new snapshot each time.
        news = {name: each for name, each in changed.items() if each != self.values.get(name, {})}
        values = {**self.values, **news} if news else self.values
        return NodeOverrides(self.sitemap, values, tuple(unplaced.values()))

    def for_sitemap(self, sitemap: Model) -> "NodeOverrides":
        """Return the same overrides, by the nodes of this sitemap."""
        if sitemap is self.sitemap:
            return self
        ids = self.sitemap.node_ids if self.sitemap else ()
        placed = [
            Override(ids[node], name, encode_value(value), 0)
            for name, values in self.values.items()
            for node, value in values.items()
        ]
        return NodeOverrides(sitemap).with_rows([*placed, *self.unplaced])


def _node_of(sitemap: Model | None, page: str) -> int | None:
    if sitemap is None:
        return None
    if (node := sitemap.node(page)) is not None:
        return node
    # The id of a node that has left a graph is no URL.
    found = page_at(sitemap, page) if "/" in page else None
    return found.node if found else None
