"""Kernels that count sessions by the nodes that they viewed."""

from functools import lru_cache
from itertools import product
from operator import attrgetter

import numpy as np

from wsdm_adapt.arrays import Floats, Ints
from wsdm_adapt.asl.facts import ASSIGNED_CLASS
from wsdm_adapt.asl.plan.kernels.coded import Array, Classes, Coded, by_mark
from wsdm_adapt.asl.plan.kernels.frame import Frame
from wsdm_adapt.asl.run import Run
from wsdm_adapt.history import Cohort, History

NO_AND_YES = np.array([False, True])
_NONE_AND_SOME = np.array([0.0, 1.0])
# A pass over what sessions viewed costs a step for this many of them.
SESSIONS_PER_STEP = 300

# One array for all runs, so that `picked` can tell it by its identity.
every_node = lru_cache(maxsize=2)(np.arange)


def picked(by_node: Array, nodes: Ints) -> Array:
    """Return the values of these nodes, which very often are all nodes in order."""
    every = every_node(len(by_node))
    is_view = nodes.base is every and nodes.size == every.size and nodes.item(0) == 0
    return by_node.reshape(nodes.shape) if nodes is every or is_view else by_node.take(nodes)


def padded(run: Run, counts: Array) -> Array:
    """Return the counts with zeros for the nodes that a policy has added."""
    missing = run.model.size - len(counts)
    return np.pad(counts, (0, missing)) if missing > 0 else counts


def view_counts(run: Run, row: int | None) -> Ints:
    """Return, by node, how often that session viewed it. The row None is the current session."""
    views = np.fromiter(run.views, np.intp) if row is None else run.history.views_of(row)
    return np.bincount(views, minlength=run.model.size)


def levels(history: History, is_binary: bool) -> Floats:
    """Return the view counts that a formula must be tabulated for."""
    return _NONE_AND_SOME if is_binary else history.view_levels.astype(np.float64)


def level_lookup(history: History, is_binary: bool) -> Ints:
    """Return, by view count, its place among the `levels`."""
    counts = np.arange(history.view_levels[-1] + 1)
    return np.minimum(counts, 1) if is_binary else history.view_levels.searchsorted(counts)


def level_classes(cohort: Cohort, node: int, is_binary: bool) -> Classes:
    """Return the classes of the sessions by their level of views of the node."""
    if is_binary:
        return by_mark(cohort, cohort.history.viewer_bits(node))
    history = cohort.history
    count = len(history.view_levels)
    rows, views = history.viewers(node)
    codes = np.zeros(history.count, np.min_scalar_type(count))
    codes[rows] = level_lookup(history, is_binary).astype(codes.dtype).take(views)
    return Classes(cohort.by_position(codes), count)


def views_of_node(cohort: Cohort, node: int, is_binary: bool) -> Coded:
    """Return each session's views of the node, or whether it has any."""
    table = NO_AND_YES if is_binary else levels(cohort.history, is_binary)
    return Coded(level_classes(cohort, node, is_binary), table)


def views_table(frame: Frame, cohort: Cohort, nodes: Ints) -> Floats:
    """Return a count for each session and each of the nodes. This is the last resort."""
    frame.reserve_cells(cohort.size * nodes.size)
    frame.run.spend(min(cohort.size, nodes.size))
    table = np.zeros((cohort.size, nodes.size))
    if cohort.size < nodes.size:
        for position, row in enumerate(cohort.rows.tolist()):
            table[position] = view_counts(frame.run, row).take(nodes.ravel())
    else:
        for place, node in enumerate(nodes.ravel().tolist()):
            table[:, place] = frame.expand(views_of_node(cohort, node, is_binary=False))
    return table.reshape(cohort.size, *nodes.shape)


def viewer_counts(run: Run, cohort: Cohort) -> Ints:
    if not cohort.has_counts:
        run.spend(cohort.size // SESSIONS_PER_STEP)
    return padded(run, cohort.viewer_counts())


def together(frame: Frame, cohort: Cohort, *nodes: Ints) -> Floats:
    """Return how many of the sessions viewed all of the nodes, for each cell of their shape."""
    shape = np.broadcast(*nodes)
    frame.reserve_cells(shape.size)
    counts = np.zeros(shape.shape)
    # Each choice of the other nodes narrows the cohort, which then answers for all of the widest.
    *others, widest = sorted(nodes, key=attrgetter("size"))
    choices = np.broadcast(*others)
    frame.run.spend(choices.size)
    varies_too = choices.size * widest.size > counts.size
    for cells, chosen in zip(product(*map(_slices, choices.shape)), choices, strict=True):
        narrowed = cohort
        for node in chosen:
            narrowed = narrowed.narrow(int(node))
        if narrowed.size and counts.size:
            wanted = np.broadcast_to(widest, counts.shape)[cells] if varies_too else widest
            counts[cells] = picked(viewer_counts(frame.run, narrowed), wanted)
    return counts


def _slices(size: int) -> list[slice]:
    """Return a slice for each place along a dimension.

    A dimension of length 1 stands for all places.
    """
    return [slice(None)] if size == 1 else [slice(place, place + 1) for place in range(size)]


def session_tracks(run: Run) -> Ints:
    """Return, by row, the place of the session's audience class."""
    model, history = run.model, run.history
    tracks = history.last_labels(model.audience_index)
    tracks = tracks.astype(np.min_scalar_type(len(model.audiences)))
    for key, name in run.group(ASSIGNED_CLASS).items():
        row, track = history.row_of(key[1].key), model.audience(name)
        if row is not None and track is not None:
            tracks[row] = track
    return tracks
