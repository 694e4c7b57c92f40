"""Sums over the nodes for every session, as a distance between sessions is, from few of the nodes.

A table gives what each node adds, by the session's level of views of it. Most nodes have the same
column. Take the Hamming distance to a visitor who viewed A and B:

                 A   B   any other node
    not viewed   1   1   0
    viewed       0   0   1

The others' part of the sum follows from the session's length, which is kept with the history, so
only A and B are visited. Each function gives None if the table is not like that.
"""

from functools import lru_cache, partial, reduce
from typing import Any, NamedTuple

import numpy as np

from wsdm_adapt.arrays import Floats, Ints
from wsdm_adapt.asl.plan.kernels.coded import (
    MAX_CLASSES,
    Classes,
    Coded,
    LengthClasses,
    OverlapClasses,
    on_table,
)
from wsdm_adapt.asl.plan.kernels.counting import level_lookup
from wsdm_adapt.asl.plan.kernels.frame import Frame
from wsdm_adapt.history import AllSessions, BitCohort, Cohort, Overlap

# Up to this many nodes are taken one at a time, rather than in a pass over the whole history.
FEW_NODES = 256
# Nodes that all count alike are cheaper, so there may be more of them.
_MAX_ALIKE = 2000
_SAMPLED_COLUMNS = 9
# Each group of nodes with a column of its own multiplies the number of classes.
_MAX_GROUPS = 3
_LARGEST_WHOLE = 1e6


class _ColumnGroups(NamedTuple):
    """The nodes of a table, grouped by their columns."""

    usual: list[float]  # The column that most nodes have.
    usual_count: int
    # The other nodes, by their column. Those outside the sum are listed under a column of zeros.
    others: dict[tuple[float, ...], list[int]]


def _group_columns(frame: Frame, nodes: Ints, table: Floats) -> _ColumnGroups | None:
    """Group the nodes by their columns, or return None if too many differ from the usual one.

    The table has a column for each node, or just one for all.
    """
    others: dict[tuple[float, ...], list[int]] = {}
    usual, usual_count = [0.0] * len(table), 0
    if len(nodes) > FEW_NODES:
        sample = table[:, :: len(nodes) // _SAMPLED_COLUMNS + 1].T.tolist()
        usual = max(sample, key=sample.count)
        odd = (table != np.array(usual)[:, None]).any(axis=0).nonzero()[0]
        # A session's length counts the nodes outside the sum too, so they must be taken off again.
        outside = frame.run.model.size - len(nodes) if len(set(usual)) > 1 else 0
        if len(odd) + outside > FEW_NODES:
            return None
        if outside:
            is_outside = np.ones(frame.run.model.size, np.bool_)
            is_outside[nodes] = False
            others[(0.0,) * len(table)] = is_outside.nonzero()[0].tolist()
        usual_count, nodes, table = len(nodes) - len(odd), nodes.take(odd), table.take(odd, axis=1)
    columns = table.T.tolist() * (len(nodes) if table.shape[1] == 1 else 1)
    for node, column in zip(nodes.tolist(), columns, strict=True):
        others.setdefault(tuple(column), []).append(node)
    frame.run.spend(len(nodes))
    return _ColumnGroups(usual, usual_count, others)


def by_overlaps(frame: Frame, cohort: Cohort, nodes: Ints, table: Floats) -> Any:
    """Return each session's sum, for a table that only tells viewed from not viewed."""
    most = max(FEW_NODES, min(_MAX_ALIKE, frame.run.model.size - FEW_NODES))
    if table.shape[1] == 1 and len(nodes) <= most:
        frame.run.spend(len(nodes))
        contribution = _sum_by_overlap(len(nodes), table.item(0), table.item(1))
        return Coded(_overlaps(frame, cohort, nodes), contribution)
    split = _group_columns(frame, nodes, table)
    if split is None or len(split.others) > _MAX_GROUPS:
        return None
    if_not, if_viewed = split.usual
    parts: list[Any] = []
    overlaps = []
    for (without, with_it), group in split.others.items():
        classes = _overlaps(frame, cohort, np.array(group))
        overlaps.append(Coded(classes, _sum_by_overlap(len(group), 0.0, 1.0)))
        parts.append(Coded(classes, _sum_by_overlap(len(group), without, with_it)))
    if if_not != if_viewed:
        # How many of the usual nodes each session viewed.
        viewed = reduce(partial(frame.lift, np.subtract), overlaps, _lengths(frame, cohort))
        parts.append(on_table(viewed, lambda n: n * if_viewed + (split.usual_count - n) * if_not))
    elif if_not or not parts:
        parts.append(np.array([if_not * split.usual_count]))
    return reduce(partial(frame.lift, np.add), parts)


@lru_cache(maxsize=256)
def _sum_by_overlap(size: int, if_not: float, if_viewed: float) -> Floats:
    """Return what that many nodes add up to, by how many of them were viewed."""
    count = np.arange(size + 1.0)
    return count * if_viewed + count[::-1] * if_not


def _lengths(frame: Frame, cohort: Cohort) -> Coded:
    values, codes = cohort.history.lengths
    if (key := (LengthClasses, cohort)) not in frame.shared:
        if isinstance(cohort, BitCohort):
            frame.shared[key] = LengthClasses(cohort)
        else:
            frame.shared[key] = Classes(cohort.by_position(codes), len(values))
    return Coded(frame.shared[key], values)


def _overlaps(frame: Frame, cohort: Cohort, nodes: Ints) -> Classes:
    """Return the classes of the sessions by how many of the nodes they viewed.

    Formulas over the same nodes share their classes, and so combine in their tables alone.
    """
    key = Overlap, cohort, np.sort(nodes).tobytes()
    classes: Classes | None = frame.shared.get(key)
    if classes is None:
        if isinstance(cohort, BitCohort):
            classes = OverlapClasses(cohort, nodes)
        else:
            counts = Overlap(AllSessions(cohort.history, None), nodes).counts()
            classes = Classes(cohort.by_position(counts), len(nodes) + 1)
        frame.shared[key] = classes
    return classes


def in_whole_numbers(
    frame: Frame, cohort: Cohort, nodes: Ints, is_binary: bool, table: Floats
) -> Any:
    """Return each session's sum, for a table of whole numbers.

    Those can be added and taken away again with no rounding.
    """
    history, split = cohort.history, _group_columns(frame, nodes, table)
    if split is None:
        return None
    exact = np.array([split.usual, *split.others])
    if np.abs(exact).max() > _LARGEST_WHOLE or (exact != np.rint(exact)).any():
        return None
    sizes = np.array([split.usual_count, *map(len, split.others.values())])
    # What a view adds over none: for a usual node, and then for each group beyond that.
    gains = (exact - exact[:, :1]).astype(np.int64)
    usual, gains = gains[0], gains[1:] - gains[0]
    if usual.min() < 0 < usual.max():
        return None
    low, high = int(gains.min(axis=1) @ sizes[1:]), int(gains.max(axis=1) @ sizes[1:])
    level_of = level_lookup(history, is_binary)
    of_usual = history.totals(np.abs(usual).take(level_of)) if usual.any() else np.uint8(0)
    largest, is_negative = int(of_usual.max(initial=0)), usual.min() < 0
    low, high = (low - largest, high) if is_negative else (low, high + largest)

    # Counting from the lowest possible sum lets most totals fit a byte.
    totals = np.full(history.count, -low, np.min_scalar_type(high - low + 1))
    (np.subtract if is_negative else np.add)(totals, of_usual, out=totals, casting="unsafe")
    for by_level, group in zip(gains, split.others.values(), strict=True):
        by_views = by_level.take(level_of)
        for node in group:
            history.add_to_viewers(totals, node, by_views)
    codes, least = cohort.by_position(totals), exact[:, 0] @ sizes + low
    if high - low >= MAX_CLASSES:
        return codes + least
    return Coded(Classes(codes, high - low + 1), np.arange(high - low + 1) + least)
