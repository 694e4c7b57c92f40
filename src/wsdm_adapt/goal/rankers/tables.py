"""The content model's tables: laid out as blend's are, but from links and words alone."""

import numpy as np

from wsdm_adapt.arrays import Bundle
from wsdm_adapt.goal.rankers.weights import CONTENT, WORDS_A_PAGE
from wsdm_adapt.goal.text.lexicon import Lexicon
from wsdm_adapt.recommend.layout import COUNT_SCALE
from wsdm_adapt.recommend.matrices import Relation, normalize_rows, top_k, top_k_product, unit_rows
from wsdm_adapt.recommend.structure import Structure
from wsdm_adapt.recommend.tables import pair_rows

_CANDIDATES_A_PAGE = 150
_POSTINGS_A_WORD = 100
# A page with this share of its words in links is treated as an index, however short it is.
_LINKS_IN_A_LIST = 0.6
# How many candidates each relation may give a page, and its weight.
_CANDIDATE_SOURCES = {
    "link_place": (120, 0.5),
    "below": (30, 0.5),
    "backlink": (10, 0.3),
    "two_links": (80, 1.0),
    "words": (20, 0.5),
    "search": (30, 0.5),
}


def content_tables(structure: Structure, lexicon: Lexicon) -> Bundle:
    """Return each page's candidates and their signals, from the site's links and words."""
    relations = structure.relations | {"search": _found_by_keywords(lexicon)}
    strength = normalize_rows(structure.similar).sqrt()
    for name, (count, worth) in _CANDIDATE_SOURCES.items():
        strength += worth * normalize_rows(top_k(relations[name], count)).sqrt()
    is_list = lexicon.linked_words > _LINKS_IN_A_LIST * lexicon.length
    strength = structure.without(structure.is_index | is_list, strength)
    facts = structure.facts | {"words": lexicon.length}
    text = structure.vectors
    return {
        **pair_rows(relations, CONTENT.pairs, top_k(strength, _CANDIDATES_A_PAGE)),
        "facts": np.log1p(np.column_stack([facts[name] for name in CONTENT.facts])) / COUNT_SCALE,
        "subject_row": np.arange(len(text), dtype=np.int32),
        "page_subjects": np.stack([text, unit_rows(structure.link_vectors)], axis=1),
        "candidate_subjects": np.stack([text, unit_rows(structure.backlink_vectors)]),
    }


def _found_by_keywords(lexicon: Lexicon) -> Relation:
    """Return BM25 for each page's best words, as a share of the most that they could score.

    A trail's score is a sum over its pages, so no request has to search.
    """
    index, shape = lexicon.index, (lexicon.size, len(lexicon.terms))
    postings = Relation((index.score, index.node, index.ptr), shape=shape[::-1])
    nodes, places = np.nonzero(lexicon.keywords[:, :WORDS_A_PAGE] >= 0)
    terms, weights = lexicon.keywords[nodes, places], lexicon.keyword_weights[nodes, places]
    highest = np.bincount(nodes, weights * index.score[index.ptr[terms]], lexicon.size)
    queries = Relation((weights / highest[nodes], (nodes, terms)), shape=shape)
    return top_k_product(queries, top_k(postings, _POSTINGS_A_WORD), 2 * _POSTINGS_A_WORD)
