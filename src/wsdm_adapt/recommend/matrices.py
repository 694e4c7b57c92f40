"""Operations on relations: sparse node-by-node matrices whose rows say where a page leads."""

from typing import TypeAlias

import numpy as np
from scipy import sparse

from wsdm_adapt.arrays import Floats, Ints, pointers, row_numbers

Relation: TypeAlias = sparse.csr_array


def relation(size: int, source: Ints, target: Ints, weight: Floats | float = 1.0) -> Relation:
    """Sums the weights of equal pairs. No page is related to itself."""
    weights = np.broadcast_to(np.asarray(weight, np.float32), source.shape)
    kept = (source != target) & (weights > 0)
    pairs = source[kept].astype(np.int32), target[kept].astype(np.int32)
    return Relation((weights[kept], pairs), shape=(size, size))


def with_values(matrix: Relation, values: Floats) -> Relation:
    return Relation((values.astype(np.float32), matrix.indices, matrix.indptr), shape=matrix.shape)


def shares(matrix: Relation, doubt: float = 0.0) -> Relation:
    """Each value over its row's sum. `doubt` joins the sum, so that a thin row counts for less."""
    totals = matrix.sum(axis=1) + doubt
    return with_values(matrix, matrix.data / totals.repeat(np.diff(matrix.indptr)))


def strongest_first(matrix: Relation) -> Ints:
    """The order that sorts each row's values, all of which are positive, from the largest down."""
    rows = row_numbers(matrix.indptr).astype(np.int64)
    # Positive floats order as their bits do, and one integer key sorts far faster than two keys.
    return np.argsort((rows << 32) - matrix.data.astype(np.float32).view(np.int32), kind="stable")


def strongest(matrix: Relation, count: int) -> Relation:
    """The `count` largest values of each row."""
    lengths = np.diff(matrix.indptr)
    if lengths.max(initial=0) <= count:
        return matrix
    place = np.arange(matrix.nnz) - matrix.indptr[:-1].repeat(lengths)
    kept = np.sort(strongest_first(matrix)[place < count])
    ptr = pointers(np.minimum(lengths, count)).astype(matrix.indptr.dtype)
    return Relation((matrix.data[kept], matrix.indices[kept], ptr), shape=matrix.shape)


def two_steps(first: Relation, second: Relation, count: int) -> Relation:
    """The product's strongest values, in slices so that the whole product never exists."""
    slices = []
    for start in range(0, first.shape[0], 2048):
        product = first[start : start + 2048] @ second
        product.data[product.indices == row_numbers(product.indptr) + start] = 0
        product.eliminate_zeros()
        slices.append(strongest(product, count))
    return sparse.vstack(slices, format="csr").sorted_indices()


def flipped(matrix: Relation) -> Relation:
    return matrix.T.tocsr()


def unit_rows(vectors: Floats) -> Floats:
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    scaled: Floats = vectors / np.maximum(lengths, np.float32(1e-6))
    return scaled
