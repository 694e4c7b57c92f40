"""Tells pages that lack traffic because they are new from those that nobody wants."""

import numpy as np

from wsdm_adapt.arrays import Floats
from wsdm_adapt.recommend.matrices import top_k
from wsdm_adapt.recommend.structure import Structure
from wsdm_adapt.recommend.visits import WeightedMoves

_BLOCK_SIZE = 5
# After this many showings in blocks, a page is half as new.
_FAIR_CHANCE = 100
# A page with up to this many visits could as well have had none.
_FEW_VISITS = 3
# A page is new only if it has missed at least this share of the site's traffic.
_MISSED = 0.5
# How many old pages seem late, for each old one with few visits.
_TAIL = 10
# In days. Pages that one run of `index` has read are of one age.
_AN_HOUR = 1 / 24


def newness(structure: Structure, *all_moves: WeightedMoves) -> Floats:
    """Return, by page, how far it is excused from having traffic, from 0 to 1.

    A page dates from its first visit, or from when it was first read if that is earlier. Its
    newness fades with the visits, since then, to the pages whose content would recommend it.
    """
    size, corpus = len(structure.page_of), structure.corpus
    page, weight, day = (
        np.concatenate([getattr(moves, name) for moves in all_moves])
        for name in ("target", "weight", "day")
    )
    is_read = corpus.word_counts > 0
    if not (is_read.any() and weight.any()):
        return np.zeros(size, np.float32)
    visits = np.bincount(page, weight, size)
    first_day = np.full(size, np.inf, np.float32)
    np.minimum.at(first_day, page, day)
    order = np.argsort(day, kind="stable")
    before = np.append(0, weight[order].cumsum(dtype=np.float64))
    missed = before[day[order].searchsorted(np.fmin(first_day, corpus.first_read))] / before[-1]

    showings = visits @ top_k(structure.relations["related"], _BLOCK_SIZE).sign() * (1 - missed)
    fading = 1 / (1 + (showings / _FAIR_CHANCE) ** 2)
    # On a site with a long tail, an old page may well have had no visit until lately, or at all.
    is_late = is_read & (missed > _MISSED)
    is_rare = is_read & ~is_late & (visits <= _FEW_VISITS)
    is_surprising = max(1 - _TAIL * is_rare.sum() / max(is_late.sum(), 1), 0)
    is_surprising *= np.median(visits[is_read]) > _FEW_VISITS
    is_added = corpus.first_read > np.median(corpus.first_read[is_read]) + _AN_HOUR
    excused: Floats = is_late * fading * np.maximum(is_added, is_surprising)
    return excused.astype(np.float32)
