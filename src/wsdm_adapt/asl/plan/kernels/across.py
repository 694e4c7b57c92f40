"""Kernels that sum a formula over sessions or over nodes without a table of all pairs.

The formula comes tabulated, by class of session, by view count (its *level*) and by node. Nearly
every pair of a session and a node is at level 0, so only the pairs in the history are visited.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from wsdm_adapt.arrays import Floats, Ints
from wsdm_adapt.asl.plan.kernels.coded import Array, Coded
from wsdm_adapt.asl.plan.kernels.counting import SESSIONS_PER_STEP, level_classes, level_lookup
from wsdm_adapt.asl.plan.kernels.distances import FEW_NODES, by_overlaps, in_whole_numbers
from wsdm_adapt.asl.plan.kernels.frame import Frame, PlanAborted
from wsdm_adapt.history import AllSessions, Cohort
from wsdm_adapt.history.segment import slots_for

UFUNCS: dict[str, np.ufunc] = {
    "sum": np.add,
    "product": np.multiply,
    "min": np.minimum,
    "max": np.maximum,
}
IDENTITIES = {"sum": 0.0, "product": 1.0, "min": np.inf, "max": -np.inf}


class Viewed(NamedTuple):
    """The nodes whose view counts a formula reads, and their dimension in the result."""

    nodes: Ints
    is_binary: bool
    dimension: int = 0


class _Formula(NamedTuple):
    """A tabulated formula, whose value is `table[codes[session], level, node]`.

    The table may have just one place for all nodes.
    """

    codes: Ints
    table: Floats


def across_nodes(frame: Frame, op: str, cohort: Cohort, viewed: Viewed, formula: Any) -> Any:
    """Reduce the formula over the nodes, for each session.

    The formula is by session, level, node and any other axes.
    """
    table = _table(formula)
    # Whether the formula is the same for all sessions, but for their views.
    is_shared = type(formula) is not Coded and len(table) == 1
    nodes, count = viewed.nodes, len(viewed.nodes)
    is_distance = op == "sum" and is_shared and table.ndim == 3 and count > 0
    if is_distance and viewed.is_binary and table.shape[1] == 2:
        totals = by_overlaps(frame, cohort, nodes, table[0])
        if totals is not None:
            return totals
    table = np.broadcast_to(table, (len(table), _levels(cohort, viewed), count, *table.shape[3:]))
    if is_distance:
        totals = in_whole_numbers(frame, cohort, nodes, viewed.is_binary, table[0])
        if totals is not None:
            return totals
    if count > FEW_NODES:
        if table.ndim > 3:
            raise PlanAborted
        tabulated = _Formula(_codes(formula, cohort), _compact(table))
        return _over_pairs(frame, op, cohort, viewed, tabulated, by_node=False)
    frame.run.spend(count)
    result: Any = np.full((1,) * (table.ndim - 2), IDENTITIES[op])
    for place, node in enumerate(nodes.tolist()):
        classes, own = level_classes(cohort, node, viewed.is_binary), table[:, :, place]
        if is_shared:
            value: Any = Coded(classes, own[0])
        else:
            frame.reserve_cells(cohort.size * own[0, 0].size if len(own) else 0)
            value = own[_codes(formula, cohort), classes.codes]
        result = frame.lift(UFUNCS[op], result, value)
    return result


def _table(formula: Coded | Array) -> Array:
    return formula.table if isinstance(formula, Coded) else formula


def _levels(cohort: Cohort, viewed: Viewed) -> int:
    return 2 if viewed.is_binary else len(cohort.history.view_levels)


def _codes(formula: Any, cohort: Cohort) -> Ints:
    """Return, by session, its place along the formula's first dimension."""
    if isinstance(formula, Coded):
        return formula.classes.codes
    return np.zeros(cohort.size, np.uint8) if len(formula) == 1 else np.arange(cohort.size)


def across_sessions(
    frame: Frame, op: str, cohort: Cohort, viewed: Sequence[Viewed], formula: Any
) -> Floats:
    """Reduce the formula over the sessions, for each cell of the result.

    `formula` is by session, by a level for each of `viewed`, and by the axes of the result.

    The longest of `viewed` takes one pass over the history for each choice along the other axes.
    The levels of the chosen nodes then become part of each session's code.
    """
    table = _table(formula)
    counts = [_levels(cohort, each) for each in viewed]
    shape = list(table.shape[1 + len(viewed) :])
    for each in viewed:
        shape[each.dimension] = len(each.nodes)
    frame.reserve_cells(int(np.prod(shape)))
    result = np.full(shape, IDENTITIES[op])
    if not (result.size and cohort.size):
        return result
    place = max(range(len(viewed)), key=lambda i: len(viewed[i].nodes))
    widest, others = viewed[place], [*viewed[:place], *viewed[place + 1 :]]
    table = np.broadcast_to(table, (len(table), *counts, *shape))
    # By the result's other axes, then by session, the other levels, our level and our node.
    first = 1 + len(viewed)
    ours = first + widest.dimension
    outer = [d for d in range(first, table.ndim) if d != ours]
    inner = [d for d in range(first) if d != 1 + place]
    table = table.transpose(*outer, *inner, 1 + place, ours)
    results = np.moveaxis(result, widest.dimension, -1)
    for index in np.ndindex(results.shape[:-1]):
        codes = _codes(formula, cohort)
        for each in others:
            # The index lacks the widest one's dimension.
            node = each.nodes.item(index[each.dimension - (each.dimension > widest.dimension)])
            classes = level_classes(cohort, node, each.is_binary)
            codes = codes.astype(np.int64) * classes.count + classes.codes
        own = _compact(table[index])
        frame.reserve_cells(own.size)
        tabulated = _Formula(codes, own.reshape(-1, *own.shape[-2:]))
        if len(tabulated.table) == 1 and not widest.is_binary:
            results[index] = _by_levels(frame, op, cohort, widest.nodes, tabulated.table[0])
        else:
            results[index] = _over_pairs(frame, op, cohort, widest, tabulated, by_node=True)
    return result


def _compact(table: Array) -> Array:
    """Return the table with a single place for all nodes, if it is only broadcast along them."""
    return table[..., :1] if table.strides[-1] == 0 else table


def _by_levels(frame: Frame, op: str, cohort: Cohort, nodes: Ints, table: Floats) -> Floats:
    """Reduce a formula of the view count alone, from how many sessions are at each level."""
    history = cohort.history
    frame.reserve_cells(len(table) * history.node_count)
    frame.run.spend(0 if isinstance(cohort, AllSessions) else cohort.size // SESSIONS_PER_STEP)
    counts = np.zeros((len(table), len(nodes)))
    is_known = nodes < history.node_count
    counts[1:] = cohort.level_counts().take(nodes, axis=1, mode="clip") * is_known
    counts[0] = cohort.size - counts.sum(axis=0)
    result: Floats = repeated(op, table, counts)
    return result


def repeated(op: str, values: Array, times: Array) -> Any:
    """Reduce the first dimension, as if each value occurred that many times."""
    values = np.where(times > 0, values, IDENTITIES[op])
    if op in ("sum", "product"):
        values = values * times if op == "sum" else values**times
    return UFUNCS[op].reduce(values)


def _over_pairs(
    frame: Frame, op: str, cohort: Cohort, viewed: Viewed, formula: _Formula, *, by_node: bool
) -> Floats:
    """Reduce the formula in one pass over the history, for each node or else for each session.

    The pairs that the pass does not meet are at level 0. Their part is worked out afterwards.
    """
    (codes, table), count = formula, len(viewed.nodes)
    frame.reserve_cells(table.size)
    unviewed = table[:, 0]
    size, members = (count, cohort.size) if by_node else (cohort.size, count)
    result = np.full(size, IDENTITIES[op])
    # For a sum, what the pairs that were met would add at level 0, and how many would add anything.
    # For other operations, just how many were met.
    met_sum, met_count = np.zeros(size), np.zeros(size)
    for position, place, level in _viewed_pairs(frame, cohort, viewed, formula):
        group, code = place if by_node else position, codes.take(position)
        column = place if table.shape[2] > 1 else 0
        UFUNCS[op].at(result, group, table[code, level, column])
        if op != "sum":
            np.add.at(met_count, group, 1.0)
        elif unviewed.any():
            np.add.at(met_sum, group, unviewed[code, column])
            np.add.at(met_count, group, (unviewed[code, column] != 0).astype(np.float64))

    def over_all_pairs(values: Array) -> Any:
        if by_node:
            return np.bincount(codes, minlength=len(values)) @ values
        return (values.sum(axis=1) * (count // values.shape[1])).take(codes)

    if op == "sum":
        if unviewed.any():
            # Where nothing is left, the difference must be 0 and not a rounding error.
            is_any_left = over_all_pairs(unviewed != 0) > met_count
            result += np.where(is_any_left, over_all_pairs(unviewed) - met_sum, 0)
        return result
    # Nothing can be taken out of a product or an extreme, so the rest must all be worth the same.
    alike = unviewed[:1] if by_node else unviewed[:, :1]
    if (unviewed != alike).any():
        raise PlanAborted
    contribution, left = alike[0] if by_node else alike[:, 0].take(codes), members - met_count
    rest = (
        contribution**left if op == "product" else np.where(left > 0, contribution, IDENTITIES[op])
    )
    combined: Floats = UFUNCS[op](result, rest)
    return combined


def _viewed_pairs(
    frame: Frame, cohort: Cohort, viewed: Viewed, formula: _Formula
) -> Iterator[tuple[Ints, Ints, Ints]]:
    """Yield, in pieces, each pair's session position, place among the `viewed` nodes and level."""
    # A session for which no view makes a difference is passed over.
    views_matter = (formula.table != formula.table[:, :1]).any(axis=(1, 2))
    positions = views_matter.take(formula.codes).nonzero()[0]
    frame.run.spend(1 + len(positions) // SESSIONS_PER_STEP)
    places = slots_for(viewed.nodes, frame.run.model.size)
    level_of = level_lookup(cohort.history, viewed.is_binary)
    for position, node, views in cohort.at(positions).pairs():
        place = places.take(node)
        kept = (place >= 0).nonzero()[0]
        yield positions.take(position.take(kept)), place.take(kept), level_of.take(views.take(kept))
