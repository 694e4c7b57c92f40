"""Sorting, done only as far as somebody looks."""

from typing import Any

import numpy as np

from wsdm_adapt.arrays import Floats, Ints
from wsdm_adapt.asl.plan.kernels.coded import BitClasses, Coded, dense, on_table
from wsdm_adapt.history import Cohort

# The first cut is made in a sample of at least this many members.
SAMPLE = 2048
# Up to here, sorting everything is the quickest way to the first few.
SHORT = 200


def lowest(keys: Floats | Coded, size: int, count: int, *, later_wins: bool) -> Ints:
    """Return the positions of the `count` lowest keys, lowest first."""
    if size <= max(SHORT, 4 * count) or not count:
        return _sorted(keys, later_wins)[:count]
    # The sample is taken where ties are won, so that elsewhere only a lower key can matter.
    width = min(size, max(SAMPLE, 4 * count, size // 50))
    start = size - width if later_wins else 0
    sample = _at(keys, slice(start, start + width))
    threshold = np.partition(sample, count - 1)[count - 1]
    ties = (sample == threshold).nonzero()[0]
    ties = (ties[-count:] if later_wins else ties[:count]) + start
    below = dense(on_table(keys, lambda table: table < threshold)).nonzero()[0]
    candidates: Ints = np.concatenate((below, ties))
    return candidates.take(_sorted(_at(keys, candidates), later_wins)[:count])


def _at(keys: Floats | Coded, positions: Ints | slice) -> Floats:
    if isinstance(keys, Coded):
        return keys.table.take(keys.classes.codes[positions])
    return keys[positions]


def _sorted(keys: Any, later_wins: bool) -> Ints:
    if isinstance(keys, Coded):
        # numpy sorts 16-bit keys by counting, which is ten times as fast.
        ranks = np.unique(keys.table, return_inverse=True)[1].astype(np.uint16)
        keys = ranks.take(keys.classes.codes)
    order: Ints = keys[:: -1 if later_wins else 1].argsort(kind="stable")
    return len(order) - 1 - order if later_wins else order


class Ranked(Cohort):
    """Sessions by ascending key. Among equals, the later-started one comes first."""

    def __init__(self, source: Cohort, keys: Floats | Coded) -> None:
        self.history, self.size = source.history, source.size
        self._rows = None
        if not source.is_ascending:
            order = source.rows.argsort()
            source, keys = source.at(order), _at(keys, order)
        self._source, self._keys = source, keys

    def _list_rows(self) -> Ints:
        return self._source.at(_sorted(self._keys, later_wins=True)).rows

    def at(self, positions: Ints) -> Cohort:
        """Return the sessions at these positions, which must ascend.

        It sorts only from the nearer end up to them.
        """
        if not len(positions):
            return Cohort(self.history, positions)
        if self._rows is not None:
            return super().at(positions)
        from_front, from_back = positions.item(-1) + 1, self.size - positions.item(0)
        match self._keys:
            case Coded(BitClasses() as classes, table) if from_front <= SHORT:
                if (rows := classes.lowest(table, from_front)) is not None:
                    return Cohort(self.history, rows.take(positions))
        if from_front <= from_back:
            front = lowest(self._keys, self.size, from_front, later_wins=True)
            return self._source.at(front.take(positions))
        back = lowest(on_table(self._keys, np.negative), self.size, from_back, later_wins=False)
        return self._source.at(back.take(self.size - 1 - positions))

    def viewer_counts(self) -> Ints:
        return self._source.viewer_counts()
