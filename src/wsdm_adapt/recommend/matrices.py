"""Operations on relations: sparse node-by-node matrices whose rows say where a page leads."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import TypeAlias

import numpy as np
from scipy import sparse

from wsdm_adapt.arrays import Floats, Ints, pointers, row_numbers

Relation: TypeAlias = sparse.csr_array

_ROWS_PER_SLICE = 256
_VALUES_PER_SLICE = 200_000


def relation(size: int, source: Ints, target: Ints, weight: Floats | float = 1.0) -> Relation:
    """Return the relation with these weights, summed over equal pairs.

    No page is related to itself.
    """
    weights = np.broadcast_to(np.asarray(weight, np.float32), source.shape)
    kept = (source != target) & (weights > 0)
    pairs = source[kept].astype(np.int32, copy=False), target[kept].astype(np.int32, copy=False)
    return Relation((weights[kept], pairs), shape=(size, size))


def relations_over_pairs(
    shape: tuple[int, int], source: Ints, target: Ints, *weights: Floats
) -> list[Relation]:
    """Return a relation for each of `weights`, over the same pairs of different pages.

    The pairs are sorted only once.
    """
    pairs = source.astype(np.int64) * shape[1] + target
    order = np.argsort(pairs)
    pairs = pairs[order]
    firsts = np.flatnonzero(np.diff(pairs, prepend=-1))
    distinct = order[firsts]
    ptr = pointers(np.bincount(source[distinct], minlength=shape[0])).astype(np.int32)
    columns = target[distinct].astype(np.int32)
    sums = (np.add.reduceat(weight[order], firsts, dtype=np.float32) for weight in weights)
    return [Relation((each, columns, ptr), shape=shape) for each in sums]


def with_values(matrix: Relation, values: Floats) -> Relation:
    """Return a relation over the same pairs with other values."""
    return Relation((values, matrix.indices, matrix.indptr), matrix.shape, np.float32)


def normalize_rows(matrix: Relation, smoothing: float = 0.0) -> Relation:
    """Divide each value by its row's sum.

    `smoothing` is added to that sum, so that a row with little data counts for less.
    """
    totals = matrix.sum(axis=1) + smoothing
    return with_values(matrix, matrix.data / totals.repeat(np.diff(matrix.indptr)))


def _rank_keys(matrix: Relation) -> Ints:
    """Return integers that sort by row, then from the largest value down.

    All values must be positive.
    """
    rows = row_numbers(matrix.indptr).astype(np.int64)
    # Positive floats order as their bits do, and one integer key sorts far faster than two keys.
    keys: Ints = (rows << 32) - matrix.data.astype(np.float32, copy=False).view(np.int32)
    return keys


def descending_order(matrix: Relation) -> Ints:
    """Return the order that sorts each row's values from the largest down."""
    return np.argsort(_rank_keys(matrix), kind="stable")


def top_k(matrix: Relation, count: int) -> Relation:
    """Keep the `count` largest values of each row. Of equal ones, the earlier stay."""
    if np.diff(matrix.indptr).max(initial=0) <= count:
        return matrix
    # In slices, since the work takes several times the memory of the matrix.
    starts = np.unique(matrix.indptr.searchsorted(np.arange(0, matrix.nnz, _VALUES_PER_SLICE)))
    if len(starts) == 1:
        return _top_k(matrix, count)
    slices = [_top_k(matrix[a:b], count) for a, b in pairwise([*starts, matrix.shape[0]])]
    return sparse.vstack(slices, format="csr")


def _top_k(matrix: Relation, count: int) -> Relation:
    if not matrix.nnz:
        return matrix
    lengths = np.diff(matrix.indptr)
    ptr = pointers(np.minimum(lengths, count)).astype(matrix.indptr.dtype)
    # Sorting the keys is several times as fast as finding their order, and shows each row's
    # weakest key that stays. Stronger ones stay too, and its equals while there is room.
    keys = _rank_keys(matrix)
    ranked = np.sort(keys)
    weakest = ranked[matrix.indptr[:-1] + np.diff(ptr) - 1]
    room = matrix.indptr[:-1] + count - ranked.searchsorted(weakest)
    kept = keys < weakest.repeat(lengths)
    tied = np.flatnonzero(keys == weakest.repeat(lengths))
    place_among_tied = np.arange(len(tied)) - keys[tied].searchsorted(keys[tied])
    kept[tied] = place_among_tied < room.repeat(lengths)[tied]
    return Relation((matrix.data[kept], matrix.indices[kept], ptr), shape=matrix.shape)


def top_k_product(first: Relation, second: Relation, count: int, first_page: int = 0) -> Relation:
    """Return the `count` largest values in each row of the product, without its diagonal.

    It is computed in slices, so that the whole product never exists. `first_page` is the page of
    the first row.
    """
    slices = []
    for start in range(0, first.shape[0], _ROWS_PER_SLICE):
        product = first[start : start + _ROWS_PER_SLICE] @ second
        product.data[product.indices == row_numbers(product.indptr) + first_page + start] = 0
        product.eliminate_zeros()
        slices.append(_top_k(product, count).sorted_indices())
    return sparse.vstack(slices, format="csr")


def values_at(matrices: Iterable[Relation], row: Ints, column: Ints) -> Iterator[Floats]:
    """Yield each matrix's values at these distinct pairs. All have one shape."""
    wanted = None
    for matrix in matrices:
        if wanted is None:
            wanted = Relation((np.ones(len(row), np.float32), (row, column)), shape=matrix.shape)
        # Dropping the other pairs first spares sorting them.
        kept = matrix * wanted
        kept.sum_duplicates()
        yield kept[row, column]


def transposed(matrix: Relation) -> Relation:
    return matrix.T.tocsr()


def unit_rows(vectors: Floats) -> Floats:
    """Return the vectors scaled to length 1. Zero vectors stay zero."""
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    scaled: Floats = vectors / np.maximum(lengths, np.float32(1e-6))
    return scaled
