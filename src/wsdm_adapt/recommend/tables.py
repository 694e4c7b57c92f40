"""Everything that a request needs, worked out beforehand as one short row a page.

A row lists the page's candidates, strongest first, each with one byte for each of `PAIRS`.
Memory therefore grows with the number of pages, not with its square.
"""

from collections.abc import Iterator

import numpy as np

from wsdm_adapt.arrays import Bools, Bundle, Floats, pointers, row_numbers
from wsdm_adapt.history import Steps
from wsdm_adapt.recommend.layout import COUNT_SCALE, FACT_COUNTS, FACTS, PAIR_COUNTS, PAIRS
from wsdm_adapt.recommend.matrices import (
    Relation,
    descending_order,
    normalize_rows,
    top_k,
    transposed,
    unit_rows,
    with_values,
)
from wsdm_adapt.recommend.navigation import wandering_shares
from wsdm_adapt.recommend.structure import Structure
from wsdm_adapt.recommend.usage import UsageCounts, count_usage
from wsdm_adapt.recommend.utility_pages import utility_pages
from wsdm_adapt.recommend.visits import PageSequences, free_memory, steps_without

_ROW_LENGTH = 320
_PAGES_PER_SLICE = 512
_PAGES_BETWEEN_FREEING = 4 * _PAGES_PER_SLICE
# How many candidates each relation may contribute for a page.
_CANDIDATES_PER_RELATION = {
    "next": 50,
    "together": 40,
    "ended": 50,
    "walk": 40,
    "walk_close": 30,
    "walk_long": 40,
    "onward": 30,
    "link_place": 120,
    "below": 30,
    "backlink": 10,
    "two_links": 40,
    "nearby": 10,
    "words": 20,
    "related": 15,
    "sequel": 1,
}
# These contribute more: of the pages that they relate, those where many sessions end.
_GOAL_RELATIONS = ("ended", "onward", "two_links", "linked_beside")
_GOAL_CANDIDATES = 40
_BASELINE_ROW_LENGTH = 100


def assemble_tables(structure: Structure, visits: PageSequences, steps: Steps) -> Bundle:
    """Count the traffic, and pack it with the structure into the tables of a request."""
    is_utility = utility_pages(structure, visits, steps)
    steps = steps_without(steps, is_utility, structure.page_of)
    usage = count_usage(structure, visits.without(is_utility), steps)
    facts = structure.facts | usage.facts
    transitions = top_k(usage.relations["next"], _BASELINE_ROW_LENGTH)
    next_share, ended = usage.relations["next_share"], usage.relations["ended"]
    rows = _joined(_row_slices(structure, usage, is_utility, visits), len(is_utility))
    del usage  # Its relations take more memory than all else.
    free_memory(visits)
    columns = [_logarithm(facts[name]) if name in FACT_COUNTS else facts[name] for name in FACTS]
    return {
        # The extra entry stands for all nodes that policies add.
        "page_of": np.append(structure.page_of, np.int64(-1)),
        **rows,
        **_subjects(structure, next_share, ended),
        "facts": np.stack(columns, axis=1, dtype=np.float32),
        "popularity": facts["popularity"],
        "trend": facts["trend"],
        "wandering": wandering_shares(structure.corpus, structure.relations["link"]),
        "next_ptr": transitions.indptr,
        "next_page": transitions.indices,
        "next_share": normalize_rows(transitions).data,
    }


def _row_slices(
    structure: Structure, usage: UsageCounts, is_utility: Bools, visits: PageSequences
) -> Iterator[Bundle]:
    """Yield the rows of some pages at a time, since making them takes many times their memory."""
    for start in range(0, len(is_utility), _PAGES_PER_SLICE):
        if not start % _PAGES_BETWEEN_FREEING:
            free_memory(visits)
        pages = slice(start, start + _PAGES_PER_SLICE)
        of_site = {name: each[pages] for name, each in structure.relations.items()}
        of_traffic = usage.rows(pages)
        strength = _retrieval_scores(
            structure._replace(relations=of_site, similar=structure.similar[pages]),
            usage._replace(relations=of_traffic),
            is_utility,
        )
        yield pair_rows(of_site | of_traffic, PAIRS, strength)


def _joined(slices: Iterator[Bundle], size: int) -> Bundle:
    """Return the rows of all slices, without holding them twice."""
    # Room that is never written to takes no memory.
    page = np.empty(size * _ROW_LENGTH, np.int32)
    values = np.empty((len(page), len(PAIRS)), np.uint8)
    lengths, end = [], 0
    for rows in slices:
        start, end = end, end + len(rows["row_page"])
        page[start:end], values[start:end] = rows["row_page"], rows["row_values"]
        lengths.append(np.diff(rows["row_ptr"]))
    ptr = pointers(np.concatenate(lengths))
    return {"row_ptr": ptr, "row_page": page[:end], "row_values": values[:end]}


def _logarithm(counts: Floats) -> Floats:
    return np.log1p(counts) / COUNT_SCALE


def _retrieval_scores(structure: Structure, usage: UsageCounts, is_utility: Bools) -> Relation:
    """Return how strongly all relations together suggest each page as a candidate for another."""
    goal_prior = usage.facts["endings_lately"] + usage.facts["endings"] / 10 + 0.3

    def candidate_scores(relations: dict[str, Relation]) -> Iterator[Relation]:
        for name, related in relations.items():
            if not related.nnz:
                continue
            if name in _CANDIDATES_PER_RELATION:
                yield normalize_rows(top_k(related, _CANDIDATES_PER_RELATION[name])).sqrt()
            if name in _GOAL_RELATIONS:
                goals = with_values(related, np.sqrt(related.data * goal_prior[related.indices]))
                yield normalize_rows(top_k(goals, _GOAL_CANDIDATES)).sqrt()

    strength = sum(candidate_scores(structure.relations), normalize_rows(structure.similar).sqrt())
    # Traffic can still bring an index in. That of utility pages has not been counted.
    strength = structure.without(structure.is_index | is_utility, strength)
    return sum(candidate_scores(usage.relations), strength)


def pair_rows(relations: dict[str, Relation], names: tuple[str, ...], strength: Relation) -> Bundle:
    """Return each page's row of candidates, with a byte for each named relation.

    `strength` says which pairs are listed, and in what order.
    """
    strength = top_k(strength, _ROW_LENGTH).sorted_indices()
    source, target = row_numbers(strength.indptr), strength.indices
    values = np.zeros((strength.nnz, len(names)), np.uint8)
    for column, name in enumerate(names if strength.nnz else ()):
        if not relations[name].nnz:
            continue
        relations[name].sum_duplicates()  # lets scipy search each row by halves
        found = relations[name][source, target]
        scaled = _logarithm(found) if name in PAIR_COUNTS else np.sqrt(found)
        values[:, column] = np.rint(np.minimum(scaled, 1) * 255)
    order = descending_order(strength)
    return {
        "row_ptr": strength.indptr,
        "row_page": target.astype(np.int32)[order],
        "row_values": values.take(order, axis=0),
    }


def _subjects(structure: Structure, next_share: Relation, ended: Relation) -> Bundle:
    """Return the tables of subject vectors.

    Only pages that have any get a row. The rest share row 0, which is all zeros.
    """
    text = structure.vectors
    goals = normalize_rows(ended, 2) @ text
    ways_in = (
        unit_rows(structure.backlink_vectors) / 2 + normalize_rows(transposed(ended), 2) @ text
    )
    # The first few dimensions hold the broad topics, and would drown out the finer ones.
    variance = text.var(axis=0)
    ways_in += 0.7 * unit_rows((text + ways_in) / (variance + variance.sum() / 2000 + 1e-9))
    parts = text, unit_rows(structure.link_vectors), next_share @ text, goals, ways_in
    pages = np.flatnonzero(np.any([part.any(axis=1) for part in parts], axis=0))
    subject_row = np.zeros(len(text), np.int32)
    subject_row[pages] = 1 + np.arange(len(pages))
    stacked = np.zeros((len(parts), len(pages) + 1, text.shape[1]), np.float32)
    for place, part in enumerate(parts):
        stacked[place, 1:] = part[pages]
    return {
        "subject_row": subject_row,
        "page_subjects": stacked[:-1].swapaxes(0, 1).copy(),
        "candidate_subjects": stacked[[0, -1]],
    }
