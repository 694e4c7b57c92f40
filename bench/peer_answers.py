"""Runs in the peers' own environment, for bench.peers. It imports nothing of ours.

Reads the training trails and the questions as JSON, and writes each peer's answers and times.
"""

import json
import sys
import time
from collections.abc import Callable

import numpy as np
from implicit.nearest_neighbours import CosineRecommender
from scipy.sparse import csr_matrix
from wsknn import WSKNN

LINKS = 5

Advisor = Callable[[list[int]], list[int]]


def session_knn(trails: list[list[int]]) -> Advisor:
    model = WSKNN(
        LINKS, number_of_neighbors=100, sample_size=1000, return_events_from_session=False
    )
    # Only the order of the times matters.
    model.fit(
        {n: [trail, [1000 * n + i for i in range(len(trail))]] for n, trail in enumerate(trails)}
    )
    return lambda trail: [
        page for page, _ in model.recommend([trail, list(range(len(trail)))]) or []
    ]


def item_to_item(trails: list[list[int]], pages: int) -> Advisor:
    def as_rows(rows: list[list[int]]) -> csr_matrix:
        distinct = [sorted(set(row)) for row in rows]
        columns, ends = np.concatenate(distinct), np.cumsum([0, *map(len, distinct)])
        return csr_matrix((np.ones(len(columns)), columns, ends), (len(rows), pages))

    model = CosineRecommender(K=100, num_threads=1)
    model.fit(as_rows(trails), show_progress=False)

    def advise(trail: list[int]) -> list[int]:
        # It ranks seen pages last instead of leaving them out.
        found, _ = model.recommend(0, as_rows([trail]), N=LINKS + len(set(trail)))
        return [page for page in found.tolist() if page not in trail][:LINKS]

    return advise


def main() -> None:
    trails, pages, questions = json.load(sys.stdin)
    results = {}
    for name, advise in {
        "wsknn": session_knn(trails),
        "implicit": item_to_item(trails, pages),
    }.items():
        answers, seconds = [], []
        for question in questions:
            started = time.perf_counter()
            answers.append(advise(question))
            seconds.append(time.perf_counter() - started)
        results[name] = answers, seconds
    json.dump(results, sys.stdout)


if __name__ == "__main__":
    main()
