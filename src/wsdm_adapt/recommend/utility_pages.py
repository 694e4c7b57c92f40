"""Finds pages where visits stop though nobody came for them: sign-in, contact, privacy.

Visitors reach such a page from everywhere alike. So they may a best-seller, but that is part of
the site's content: pages link to it in their text, others are like it, or it has a price.
"""

import numpy as np

from wsdm_adapt.arrays import Bools, Floats
from wsdm_adapt.history import Steps
from wsdm_adapt.recommend.matrices import Relation, relation, transposed
from wsdm_adapt.recommend.navigation import in_every_menu
from wsdm_adapt.recommend.structure import Structure
from wsdm_adapt.recommend.visits import PageSequences, WeightedMoves, anonymous_moves, session_moves
from wsdm_adapt.text import Corpus

_MAX_SESSIONS = 20_000
_MIN_SOURCES = 5
# Of the moves on the site. Below it, a page cannot fill many blocks.
_MIN_SHARE = 0.002
# Of the traffic that a page's sources would stand for, if visitors came from everywhere alike.
_MIN_REACH = 0.5
# Where no page's text is known, traffic alone decides, so more is asked of it.
_MIN_SOURCES_WITHOUT_TEXT = 15
_MIN_REACH_WITHOUT_TEXT = 0.75
# Visits must stop there this many times as often as elsewhere, within these bounds.
_MORE_STOPS = 1.3
_STOP_RATE_BOUNDS = 0.5, 0.9
_MAX_SHARE_OF_PAGES = 0.3
_LITTLE_TEXT = 40
_PEER_COSINE = 0.1
_MIN_PEERS = 4


def utility_pages(structure: Structure, visits: PageSequences, steps: Steps) -> Bools:
    """Return, by page, whether it is a utility page, going by this traffic and by the site."""
    size, corpus = len(structure.page_of), structure.corpus
    newest = session_moves(visits.newest(_MAX_SESSIONS))[0]
    anonymous = anonymous_moves(steps, structure.page_of)
    both = WeightedMoves._make(map(np.concatenate, zip(newest, anonymous, strict=True)))
    source, target, weight = both.source, both.target, both.weight
    moved = source >= 0
    arrivals = transposed(relation(size, source[moved], target[moved], weight[moved]))
    counts, sources = arrivals.sum(axis=1), np.diff(arrivals.indptr)
    views = np.bincount(target, weight, size).astype(np.float64)
    stop_rate = np.maximum(1 - arrivals.sum(axis=0) / np.maximum(views, 1e-9), 0)
    usual_rate = stop_rate @ counts / max(counts.sum(), 1)
    is_end = stop_rate >= np.clip(_MORE_STOPS * usual_rate, *_STOP_RATE_BOUNDS)
    is_busy = (sources >= _MIN_SOURCES) & (counts >= _MIN_SHARE * counts.sum())
    reach = np.zeros(size)
    for page in np.flatnonzero(is_end & is_busy).tolist():
        reach[page] = _reach(arrivals, page, views)
    if corpus.word_counts.any():
        is_reached_alike = reach >= _MIN_REACH
        found = is_reached_alike & ~_is_content(structure, corpus, is_reached_alike)
    else:
        found = (reach >= _MIN_REACH_WITHOUT_TEXT) & (sources >= _MIN_SOURCES_WITHOUT_TEXT)
    # On a site that is all in its menu, visitors reach every page from everywhere.
    is_utility: Bools = found & (found.sum() <= _MAX_SHARE_OF_PAGES * np.count_nonzero(views))
    return is_utility


def _reach(arrivals: Relation, page: int, views: Floats) -> float:
    """Return the traffic of the page's sources, over that of as many sources drawn at random."""
    row = slice(*arrivals.indptr[page : page + 2])
    share = views / (views.sum() - views[page])
    share[page] = 0
    expected = share @ -np.expm1(-arrivals.data[row].sum() * share)
    return float(share[arrivals.indices[row]].sum() / expected)


def _is_content(structure: Structure, corpus: Corpus, is_reached_alike: Bools) -> Bools:
    # A contact form may well link to the privacy page, and an index links to everything.
    vouches = ~(is_reached_alike | structure.is_index)
    is_linked = vouches.astype(np.float32) @ structure.relations["link"] > 0
    words = corpus.word_counts
    is_short = words < min(_LITTLE_TEXT, np.median(words[words > 0]) / 3)
    has_peers = (structure.relations["words"] >= _PEER_COSINE).sum(axis=1) >= _MIN_PEERS
    is_in_text = (is_linked | has_peers) & ~is_short & ~in_every_menu(corpus)
    has_price = corpus.attributes.for_sale()
    is_content: Bools = is_in_text | (is_linked & has_peers) | has_price
    return is_content
