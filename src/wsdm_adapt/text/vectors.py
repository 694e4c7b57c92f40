"""TF-IDF rows, latent semantic vectors and near-duplicate groups from a matrix of term counts."""

import numpy as np
from scipy import sparse

from wsdm_adapt.arrays import Bools, Floats, Ints, count_values

DIMENSIONS = 128
_SPARE_DIMENSIONS = 32
_POWER_STEPS = 4
_PARTS = 5

_FEWEST_PRODUCTS = 5
_SAMPLE_PRODUCTS = 200
_TEMPLATE_SHARE = 0.9

_DUPLICATE_LIKENESS = 0.9
_FEWEST_DUPLICATE_TERMS = 15
_BANDS = 12
_HASHES_PER_BAND = 4
# Any large odd number spreads the hashes of a band over 64 bits.
_MIXER = np.uint64(0x9E37_79B9_7F4A_7C15)


def tf_idf(counts: sparse.csr_array) -> sparse.csr_array:
    """Return TF-IDF rows of length 1, without the terms that every page has."""
    pages_with_term = count_values(counts.indices, counts.shape[1])
    rarity = np.log(counts.shape[0] / np.maximum(pages_with_term, 1))
    rows = counts.astype(np.float32)
    np.log(rows.data, out=rows.data)
    rows.data += 1
    rows.data *= rarity.astype(np.float32)[rows.indices]
    rows.eliminate_zeros()
    squares = sparse.csr_array((rows.data**2, rows.indices, rows.indptr), rows.shape).sum(axis=1)
    rows.data /= np.repeat(np.sqrt(squares), np.diff(rows.indptr))
    return rows


def remove_product_template(counts: sparse.csr_array, is_product: Bools) -> None:
    """Take from the products' rows, in place, the terms that nearly all of them have.

    "Price" and "reviews" are rare on a site that is mostly articles, and would relate any two
    products there.
    """
    products = np.flatnonzero(is_product)
    if len(products) < _FEWEST_PRODUCTS:
        return
    sample = counts[np.random.default_rng(0).permutation(products)[:_SAMPLE_PRODUCTS]]
    is_template = count_values(sample.indices, counts.shape[1]) >= _TEMPLATE_SHARE * sample.shape[0]
    counts.data[is_template[counts.indices] & is_product.repeat(np.diff(counts.indptr))] = 0
    counts.eliminate_zeros()


def latent_vectors(rows: sparse.csr_array) -> Floats:
    """Return LSA vectors, by randomised subspace iteration, which is exact for a small site.

    The first component, which only says how typical a page is, is left out. It is taken to be
    the mean page. On a large site that is the first singular vector too, but on a small one
    that vector is the largest topic, whose pages would then lose what makes them alike.
    """
    rows = rows[:, count_values(rows.indices, rows.shape[1]) > 1]
    if not rows.nnz:
        return np.zeros((rows.shape[0], 0), np.float32)
    mean = rows.sum(axis=0)
    typicality = rows @ (mean / np.linalg.norm(mean))

    def times_likeness(basis: Floats) -> Floats:
        # A few columns at a time, since the product in between has a row for every term.
        parts = np.array_split(basis, _PARTS, axis=1)
        product: Floats = np.hstack([rows @ (rows.T @ part) for part in parts if part.size])
        product -= np.outer(typicality, typicality @ basis)
        return product

    width = min(DIMENSIONS + _SPARE_DIMENSIONS, *rows.shape)
    basis = np.random.default_rng(0).standard_normal((rows.shape[0], width), np.float32)
    for _ in range(_POWER_STEPS):
        basis = np.linalg.qr(times_likeness(basis)).Q
    energy, rotation = np.linalg.eigh(basis.T @ times_likeness(basis))
    kept = np.flatnonzero(energy > 1e-4)[::-1][:DIMENSIONS]
    vectors = basis @ rotation[:, kept] * np.sqrt(energy[kept])
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    # A page that shares no term keeps a zero vector, rather than magnified rounding error.
    unit: Floats = np.divide(vectors, lengths, out=np.zeros_like(vectors), where=lengths > 1e-3)
    return unit


def duplicate_groups(rows: sparse.csr_array) -> Ints:
    """Return, for each row, the first row of its group of near-duplicates.

    MinHash puts rows with much the same terms into one bucket. Each is compared with its
    bucket's first only, so the work is linear however many copies there are.
    """
    written = np.flatnonzero(lengths := np.diff(rows.indptr))
    is_wordy = lengths[written] >= _FEWEST_DUPLICATE_TERMS
    wordy = written[is_wordy]
    if len(wordy) < 2:
        return np.arange(rows.shape[0])
    random = np.random.default_rng(0)
    alike = []
    for _ in range(_BANDS):
        bucket = np.zeros(len(written), np.uint64)
        for _ in range(_HASHES_PER_BAND):
            hashes = random.integers(2**32, size=rows.shape[1], dtype=np.uint32)
            bucket *= _MIXER
            bucket += np.minimum.reduceat(hashes[rows.indices], rows.indptr[written])
        leader = wordy[_first_with_same(bucket[is_wordy])]
        follower, leader = wordy[leader != wordy], leader[leader != wordy]
        is_alike = rows[follower].multiply(rows[leader]).sum(axis=1) >= _DUPLICATE_LIKENESS
        alike.append((follower[is_alike], leader[is_alike]))
    return first_of_groups(rows.shape[0], *np.concatenate(alike, axis=1))


def first_of_groups(size: int, left: Ints, right: Ints) -> Ints:
    """Return, for each number below `size`, the lowest that a chain of these pairs joins it to."""
    # scipy's `connected_components` would load its linear algebra, which takes 15 MB.
    first = np.arange(size)
    while (first[left] != first[right]).any():
        np.minimum.at(first, left, first[right])
        np.minimum.at(first, right, first[left])
        first = first[first]
    return first


def _first_with_same(labels: Ints) -> Ints:
    _, first, group = np.unique(labels, return_index=True, return_inverse=True)
    return first[group]
