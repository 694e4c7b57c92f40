"""The attributes of a whole site, by node: as records for links, and as columns for rules."""

from collections import defaultdict
from collections.abc import Mapping
from datetime import datetime
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from wsdm_adapt.arrays import Bools, Bundle, Floats, Ints, PackedStrings, nest, pack_strings, unnest
from wsdm_adapt.text.attributes import (
    BUILT_IN,
    NO_ATTRIBUTES,
    AttributeType,
    AttributeValue,
    PageAttributes,
    decode_values,
    encode_values,
)

# Values by attribute's name, and then by node.
ValuesByName = Mapping[str, Mapping[int, AttributeValue]]

_CACHED_RECORDS = 2_048
_CACHED_MASKS = 256
# No rule compares these, and they are most of the bytes.
_WITHOUT_COLUMN = {AttributeType.TEXT, AttributeType.URL}


class _Labels(NamedTuple):
    """Each pair of a node and one of its labels, and the number of each label."""

    nodes: Ints
    codes: Ints
    code_of: dict[str, int]


class AttributeTable:
    """`table[node]` is a page's record, and the methods give columns, which are read-only.

    A page's attributes are at its first node. All answers are cached, and never change.
    """

    def __init__(
        self, bundle: Bundle, size: int = 0, overrides: ValuesByName | None = None
    ) -> None:
        self._bundle = bundle
        self._records = PackedStrings(bundle, "records")
        self.overrides: ValuesByName = {} if overrides is None else overrides
        self.size = max(size, len(self._records))
        # Those for which any page has a value.
        self.names = frozenset([*PackedStrings(bundle, "names"), *self.overrides])
        self._record = lru_cache(_CACHED_RECORDS)(self._read_record)
        self._labels = cache(self._read_labels)
        self.numbers = cache(self._numbers)
        self.codes = cache(self._codes)
        self.having = lru_cache(_CACHED_MASKS)(self._having)

    def __getitem__(self, node: int) -> PageAttributes:
        return self._record(node)

    def overlaid(self, size: int, overrides: ValuesByName) -> "AttributeTable":
        """Return a table of `size` nodes that shares these arrays, with these overrides."""
        return AttributeTable(self._bundle, size, overrides)

    def known(self, name: str) -> Bools:
        """Return which nodes have a value, of any type."""
        mask = np.zeros(self.size, np.bool_)
        mask[self._bundle.get(f"known.{name}", [])] = True
        for node, value in self.overrides.get(name, {}).items():
            mask[node] = value not in (None, "", ())
        return mask

    def for_sale(self) -> Bools:
        """Return which nodes are products: those that have a price above 0."""
        return self.numbers("price") > 0

    def _numbers(self, name: str) -> Floats:
        """Return a number, a date in Unix time, or a flag as 1 or 0. What is unknown is NaN.

        So `numbers("available") == 0` is what is sold out, and `numbers("noindex") == 1` what is
        not to be indexed.
        """
        stored, changes = self._bundle.get(f"numbers.{name}"), self.overrides.get(name, {})
        if stored is not None and len(stored) == self.size and not changes:
            return stored
        column = np.full(self.size, np.nan)
        if stored is not None:
            column[: len(stored)] = stored
        column[list(changes)] = list(map(_as_number, changes.values()))
        return column

    def _having(self, name: str, *labels: str) -> Bools:
        """Return which nodes have any of these labels, in any case. With none given, any at all."""
        nodes, codes, code_of = self._labels(name)
        if labels:
            is_wanted = np.zeros(len(code_of) + 1, np.bool_)  # the extra one is for unknown labels
            is_wanted[[code_of.get(label.casefold(), -1) for label in labels]] = True
            nodes = nodes[is_wanted.take(codes)]
        mask = np.zeros(self.size, np.bool_)
        mask[nodes] = True
        return mask

    def _codes(self, name: str) -> Ints:
        """Return a number that nodes with the same first label share, or -1 for no label."""
        nodes, codes, _ = self._labels(name)
        column = np.full(self.size, -1, np.int32)
        labelled, first = np.unique(nodes, return_index=True)
        column[labelled] = codes[first]
        return column

    def _read_record(self, node: int) -> PageAttributes:
        stored = self._records[node] if 0 <= node < len(self._records) else ""
        values = decode_values(stored) if stored else {}
        values |= {name: found[node] for name, found in self.overrides.items() if node in found}
        return NO_ATTRIBUTES.updated(values) if values else NO_ATTRIBUTES

    def _read_labels(self, name: str) -> _Labels:
        stored = unnest(f"labels.{name}", self._bundle) or _pack_labels({}, {})
        code_of = {label: code for code, label in enumerate(PackedStrings(stored, "texts"))}
        if not (changes := self.overrides.get(name)):
            return _Labels(stored["nodes"], stored["codes"], code_of)
        kept, added = ~np.isin(stored["nodes"], list(changes)), _pack_labels(changes, code_of)
        nodes, codes = (np.append(stored[part][kept], added[part]) for part in ("nodes", "codes"))
        return _Labels(nodes, codes, code_of)


def pack_attributes(records: Mapping[int, PageAttributes], size: int) -> Bundle:
    """Return the arrays of an `AttributeTable` for a site with `size` nodes."""
    encoded = [""] * size
    by_name: defaultdict[str, dict[int, AttributeValue]] = defaultdict(dict)
    for node, record in records.items():
        if known := record.known():
            encoded[node] = encode_values(known)
        for name, value in known.items():
            by_name[name][node] = value
    bundle = pack_strings("records", encoded) | pack_strings("names", by_name)
    for name, values in by_name.items():
        bundle[f"known.{name}"] = np.array(list(values), np.int32)
        if BUILT_IN.get(name) in _WITHOUT_COLUMN:
            continue
        column = np.full(size, np.nan)
        column[list(values)] = list(map(_as_number, values.values()))
        if not np.isnan(column).all():
            bundle[f"numbers.{name}"] = column
        if len((labels := _pack_labels(values, {}))["nodes"]):
            bundle |= nest(f"labels.{name}", labels)
    return bundle


def _as_number(value: AttributeValue) -> float:
    if isinstance(value, datetime):
        return value.timestamp()
    return float(value) if isinstance(value, int | float) else np.nan


def _pack_labels(values: Mapping[int, AttributeValue], code_of: dict[str, int]) -> Bundle:
    """Return the texts among these values as arrays. New ones are numbered in `code_of`."""
    pairs = [
        (node, code_of.setdefault(label.casefold(), len(code_of)))
        for node, value in values.items()
        for label in (value if isinstance(value, tuple) else [value])
        if label and isinstance(label, str)
    ]
    nodes, codes = np.array(pairs, np.int32).reshape(-1, 2).T
    return {"nodes": nodes.copy(), "codes": codes.copy(), **pack_strings("texts", code_of)}
