"""Two indexes from a node to the sessions that viewed it, both as tables of bits.

Each is built from ragged rows of distinct nodes, one row a session, and fits a budget of bytes.
"""

from bisect import bisect_right
from operator import neg
from typing import NamedTuple, Self

import numpy as np

from wsdm_adapt.arrays import Ints, row_numbers, row_positions
from wsdm_adapt.history.bitsets import Bits, bit_table, word_count

# The shorter half of the sessions is left out of `LongestSessions`, unless they are few.
_FEWEST_LONGEST = 2048


def slots_for(nodes: Ints, node_count: int) -> Ints:
    """By node, its place among `nodes`, or -1."""
    slots = np.full(node_count, -1, np.int32)
    slots[nodes] = np.arange(len(nodes))
    return slots


class PopularNodes(NamedTuple):
    """All sessions, for as many of the most viewed nodes as fit."""

    slots: Ints  # by node, its row in the table, or -1
    table: Bits

    @classmethod
    def build(cls, ptr: Ints, nodes: Ints, node_count: int, max_bytes: int) -> Self:
        words = word_count(len(ptr) - 1)
        by_popularity = np.argsort(-np.bincount(nodes, minlength=node_count), kind="stable")
        popular = by_popularity[: max_bytes // (8 * words)] if words else by_popularity
        slots = slots_for(popular, node_count)
        slot = slots.take(nodes)
        is_kept = slot >= 0
        return cls(slots, bit_table(slot[is_kept], row_numbers(ptr)[is_kept], len(popular), words))


class LongestSessions(NamedTuple):
    """All nodes, for the sessions that viewed the most of them, longest first."""

    rows: Ints
    # Their numbers of nodes, and then that of the longest session which is left out, or 0.
    lengths: Ints
    table: Bits  # by node; bit i stands for `rows[i]`

    @classmethod
    def build(cls, ptr: Ints, nodes: Ints, node_count: int, max_bytes: int) -> Self:
        lengths = np.diff(ptr)
        wanted = max(len(lengths) // 2, _FEWEST_LONGEST)
        count = min(wanted, 8 * max_bytes // max(node_count, 1), len(lengths))
        longest_first = np.argsort(-lengths, kind="stable")
        rows = longest_first[:count].astype(np.int32)
        viewed = nodes.take(row_positions(ptr, rows))
        places = np.arange(count).repeat(lengths[rows])
        table = bit_table(viewed, places, node_count, word_count(count))
        return cls(rows, np.append(lengths[longest_first], 0)[: count + 1].copy(), table)

    def length_at(self, place: int) -> int:
        """The length of the session at that place, from 0, or of the first that is left out."""
        length: int = self.lengths.item(min(place, len(self.rows)))
        return length

    def count_from(self, length: int) -> int:
        """How many of the sessions are at least that long."""
        return bisect_right(self.lengths.data, -length, hi=len(self.rows), key=neg)
