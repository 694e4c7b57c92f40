"""What the sitemap, the links and the text say about each pair of pages, with no traffic."""

from typing import NamedTuple

import numpy as np

from wsdm_adapt.arrays import Bools, Floats, Ints, group_by, row_numbers
from wsdm_adapt.model import LinkType, Model
from wsdm_adapt.recommend.likeness import MIN_COSINE, pair_signals
from wsdm_adapt.recommend.matrices import (
    Relation,
    normalize_rows,
    relation,
    top_k,
    top_k_product,
    transposed,
    with_values,
)
from wsdm_adapt.recommend.navigation import without_navigation
from wsdm_adapt.recommend.relatedness import like_with_like, related_pages
from wsdm_adapt.recommend.series import find_series, first_parts, next_parts
from wsdm_adapt.recommend.visits import page_nodes
from wsdm_adapt.text import Corpus

_NEIGHBOURS_EACH_WAY = 5
_TERMS_PER_PAGE = 60
_PAGES_PER_TERM = 100
_SIMILAR_PAGES = 100
# Each page is compared with its own slice and with the best-linked pages, never with all.
_SLICE = 256
_BEST_LINKED = 8192
# An index links to a good part of the site, and has far fewer links to itself.
_LINKS_OUT_FOR_EACH_IN = 10
_CHILD_SHARE = 0.2
_NEIGHBOUR_SHARE = 0.3
# A copy or another version may take nearly all of a page's shares. The pages that it links to, and
# those with this TF-IDF cosine, still keep enough to be offered.
_LEAST_SHARE = 0.006
_CLOSE_COSINE = 0.07


class Structure(NamedTuple):
    """The relations between pages, and the facts about them, that need no traffic."""

    page_of: Ints
    corpus: Corpus
    relations: dict[str, Relation]
    facts: dict[str, Floats]
    # Pages on the same subject. They become candidates, and vectors then say how alike they are.
    similar: Relation
    vectors: Floats
    link_vectors: Floats
    backlink_vectors: Floats
    # Pages such as an A-Z index. They have something in common with every page, and answer no need.
    is_index: Bools

    def without(self, unwanted: Bools, strength: Relation) -> Relation:
        """Return `strength` without the pairs that end at an unwanted page.

        Links and children stay.
        """
        leads_there = self.relations["link"].maximum(self.relations["below"])
        kept = strength.multiply(~unwanted).tocsr().maximum(strength * leads_there.sign())
        kept.eliminate_zeros()
        return kept


def read_structure(model: Model, corpus: Corpus) -> Structure:
    """Compute the relations and facts that `layout` names, from the links and the text."""
    page_of = page_nodes(model)
    below = _links(model, page_of, [LinkType.STRUCTURAL])
    in_text = _links(model, page_of, [kind for kind in LinkType if kind != LinkType.STRUCTURAL])
    links = below.maximum(in_text)
    links = with_values(links, np.ones(links.nnz))
    backlinks = transposed(links)
    links_in = backlinks.sum(axis=1)
    is_index = _indexes(in_text, links_in)
    relations = {
        "link": with_values(in_text, np.ones(in_text.nnz)),
        "link_place": in_text,
        "below": below,
        "backlink": backlinks,
        "nearby": _nearby(model, below),
        "words": _shared_words(corpus),
    }
    relations |= _content_relations(model, corpus, relations, is_index)
    step, back_step = normalize_rows(links), normalize_rows(backlinks)
    link_vectors = step @ corpus.vectors
    similar = _similar_pages(corpus.vectors, link_vectors, links_in)
    # The largest come last, so that they are not held while the others are worked out.
    relations |= _two_steps(step, back_step, links_in)
    return Structure(
        page_of=page_of,
        corpus=corpus,
        relations=relations,
        facts={"links_in": links_in, "links_out": links.sum(axis=1)},
        similar=similar,
        vectors=corpus.vectors,
        link_vectors=link_vectors,
        backlink_vectors=back_step @ corpus.vectors,
        is_index=is_index,
    )


def _shared_words(corpus: Corpus) -> Relation:
    """Relate each page to those with the highest TF-IDF cosine, going by its best terms."""
    words = top_k(corpus.tf_idf(), _TERMS_PER_PAGE)
    return top_k_product(words, top_k(transposed(words), _PAGES_PER_TERM), 60)


def _two_steps(step: Relation, back_step: Relation, links_in: Floats) -> dict[str, Relation]:
    """Return the relations between pages that are two links apart, in either direction."""
    # Ties among a page's links are broken in favour of better-linked targets.
    bonus = 1 + 1e-3 * np.log1p(links_in)[step.indices]
    step, back_step = top_k(with_values(step, step.data * bonus), 100), top_k(back_step, 100)
    return {
        "two_links": top_k_product(step, step, 400),
        "links_shared": top_k_product(step, back_step, 300),
        "linked_beside": top_k_product(top_k(back_step, 60), step, 300),
    }


def _content_relations(
    model: Model, corpus: Corpus, relations: dict[str, Relation], is_index: Bools
) -> dict[str, Relation]:
    """Return the relations `related` and `sequel`."""
    is_for_sale = corpus.attributes.for_sale()
    related = related_pages(pair_signals(model, corpus, relations, is_index), is_for_sale)
    ties = relations["link"] + (relations["words"] >= _CLOSE_COSINE)
    related = related.maximum(_LEAST_SHARE * ties.sign())
    related = without_navigation(corpus, related, relations["below"])
    children = related * relations["below"].sign()
    is_list = corpus.attributes.having("kind", "list")
    related = like_with_like(related, is_list, is_for_sale).maximum(children)
    series = find_series(model, corpus, relations["link"] + (relations["words"] >= MIN_COSINE))
    related = related.maximum(first_parts(series, related))
    # Until both pages of a pair have been read, only the sitemap says anything about it.
    listed = (_CHILD_SHARE * relations["below"].sign()).maximum(
        _NEIGHBOUR_SHARE * relations["nearby"]
    )
    is_read = np.diff(corpus.term_ptr) > 0
    is_unread = ~(is_read[row_numbers(listed.indptr)] & is_read[listed.indices])
    related = related.maximum(with_values(listed, listed.data * is_unread))
    return {"related": related, "sequel": next_parts(series, corpus.size)}


def _indexes(in_text: Relation, links_in: Floats) -> Bools:
    """Return, by page, whether it is an index: it links to many pages, and few link to it."""
    links_out = np.diff(in_text.indptr)
    # Half of a small site, 50 pages of a middling one, a tenth of a large one, or 500.
    size = len(links_out)
    has_many = links_out >= min(size / 2, max(50, size / 10), 500)
    is_index: Bools = has_many & (links_out > _LINKS_OUT_FOR_EACH_IN * np.maximum(links_in, 1))
    return is_index


def _links(model: Model, page_of: Ints, kinds: list[LinkType]) -> Relation:
    """Return the links of these types between pages.

    A page's first link has the value 1, and later ones less.
    """
    source, target = page_of[np.concatenate([model.link_arrays(kind) for kind in kinds], axis=1)]
    firsts = np.sort(np.unique(source.astype(np.int64) << 32 | target, return_index=True)[1])
    firsts = firsts[(source[firsts] >= 0) & (target[firsts] >= 0)]
    source, target = source[firsts], target[firsts]
    ptr, order = group_by(source, len(page_of))
    place = np.arange(len(order)) - ptr[source[order]]
    return relation(len(page_of), source[order], target[order], 3 / (3 + place))


def _nearby(model: Model, below: Relation) -> Relation:
    """Relate each page to its neighbours in the sitemap, once that is sorted into sections.

    Even a flat sitemap has these.
    """
    size = model.sitemap_size
    parent = np.full(size, -1)
    parent[below.indices] = row_numbers(below.indptr)
    sections = {
        page.node: (
            model.languages[page.node],
            page.origin,
            page.path.rstrip(b"/").rpartition(b"/")[0],
            int(parent[page.node]),
        )
        for page in model.pages
        if page.node >= 0
    }
    number = {section: i for i, section in enumerate(sorted(set(sections.values())))}
    section = np.array([number[each] for each in sections.values()], np.int64)
    order = np.argsort(section, kind="stable")
    nodes, section = np.array(list(sections), np.int32)[order], section[order]
    # In a section of thousands, being listed side by side means little.
    section_weight = 1 / np.log2(1 + np.bincount(section))[section]
    nearby = Relation((size, size), dtype=np.float32)
    for gap in range(1, _NEIGHBOURS_EACH_WAY + 1):
        value = np.where(section[:-gap] == section[gap:], section_weight[gap:], 0.02) / gap
        nearby += relation(size, nodes[:-gap], nodes[gap:], value)
    return nearby + 0.8 * nearby.T


def _similar_pages(vectors: Floats, link_vectors: Floats, links_in: Floats) -> Relation:
    """Relate each page to those with the most similar LSA vectors, favouring well-linked ones."""
    size = len(vectors)
    written = np.flatnonzero(vectors.any(axis=1)).astype(np.int32)
    best_linked = written[np.argsort(-links_in[written], kind="stable")[:_BEST_LINKED]]
    found: list[tuple[Ints, Ints, Floats]] = [(written[:0], written[:0], np.zeros(0, np.float32))]
    for start in range(0, len(written), _SLICE):
        nodes = written[start : start + _SLICE]
        others = np.union1d(nodes, best_linked)
        similarity = (vectors[nodes] + link_vectors[nodes] / 2) @ vectors[others].T
        similarity *= 1 + np.log1p(links_in[others]) / 4
        count = min(_SIMILAR_PAGES, len(others))
        best = np.argpartition(similarity, -count, axis=1)[:, -count:]
        values = np.take_along_axis(similarity, best, axis=1).ravel()
        found.append((nodes.repeat(count), others[best].ravel(), values * (values > 0.1)))
    source, target, value = map(np.concatenate, zip(*found, strict=True))
    return relation(size, source, target, value)
