"""A site's `Structure` as plain arrays. This imports scipy."""

from typing import Any

import numpy as np
from scipy import sparse

from wsdm_adapt.arrays import Bundle, nest, unnest
from wsdm_adapt.recommend.matrices import Relation
from wsdm_adapt.recommend.structure import Structure
from wsdm_adapt.text import Corpus


def pack_structure(structure: Structure) -> Bundle:
    """Return all of the structure but its corpus."""
    return _pack({name: each for name, each in structure._asdict().items() if name != "corpus"})


def unpack_structure(bundle: Bundle, corpus: Corpus) -> Structure:
    """Return the structure that `pack_structure` was given, without copying its arrays."""
    return Structure(corpus=corpus, **_unpack(bundle))


def _pack(value: Any) -> Bundle:
    if sparse.issparse(value):
        # Once mapped, it could not be sorted in place, as some of scipy's operations would.
        rows = value if value.has_sorted_indices else value.sorted_indices()
        shape = np.array(rows.shape)
        return {"data": rows.data, "indices": rows.indices, "indptr": rows.indptr, "shape": shape}
    bundle: Bundle = {}
    for name, each in value.items():
        bundle |= {name: each} if isinstance(each, np.ndarray) else nest(name, _pack(each))
    return bundle


def _unpack(bundle: Bundle) -> Any:
    if "indptr" in bundle:
        rows = bundle["data"], bundle["indices"], bundle["indptr"]
        return Relation(rows, shape=tuple(bundle["shape"]))
    names = dict.fromkeys(name.partition(".")[0] for name in bundle)
    return {n: bundle[n] if n in bundle else _unpack(unnest(n, bundle)) for n in names}
