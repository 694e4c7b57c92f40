"""A BM25 index whose postings are sorted best first, so that a search can stop early."""

from collections.abc import Sequence

import numpy as np

from wsdm_adapt.arrays import Bundle, Floats, Ints, pointers

_SATURATION = 1.2
_LENGTH_MATTERS = 0.75


def index_arrays(node: Ints, term: Ints, count: Floats, size: int, term_count: int) -> Bundle:
    """From one entry for each term of each page."""
    pages_with = np.bincount(term, minlength=term_count)
    length = np.bincount(node, count, size)
    pages = max(int(np.count_nonzero(length)), 1)
    relative_length = length[node] * pages / max(length.sum(), 1)
    rarity = np.log(1 + (pages - pages_with + 0.5) / (pages_with + 0.5))
    damping = _SATURATION * (1 - _LENGTH_MATTERS + _LENGTH_MATTERS * relative_length)
    score = (rarity[term] * count * (_SATURATION + 1) / (count + damping)).astype(np.float32)
    # Positive floats order as their bits do, so one integer key sorts by term and then by score.
    order = np.argsort((term.astype(np.int64) << 32) - score.view(np.int32), kind="stable")
    return {"ptr": pointers(pages_with), "node": node[order], "score": score[order]}


class SearchIndex:
    def __init__(self, bundle: Bundle) -> None:
        # Ragged rows by term.
        self.ptr: Ints = bundle["ptr"]
        self.node: Ints = bundle["node"]
        self.score: Floats = bundle["score"]

    def search(self, terms: Sequence[int], depth: int = 1000) -> tuple[Ints, Floats]:
        """The pages that have any of the terms, in node order, and their scores.

        Only each term's best `depth` pages count.
        """
        ptr = self.ptr.data
        rows = [slice(ptr[term], min(ptr[term + 1], ptr[term] + depth)) for term in terms]
        rows.append(slice(0, 0))  # so that there is something to concatenate
        nodes, places = np.unique(np.concatenate([self.node[r] for r in rows]), return_inverse=True)
        scores = np.bincount(places, np.concatenate([self.score[row] for row in rows]))
        return nodes, scores.astype(np.float32)
