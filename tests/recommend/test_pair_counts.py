"""Pairs that are counted a few pages at a time are those of a plain loop over the visits."""

import numpy as np
import pytest

from wsdm_adapt.arrays import pointers
from wsdm_adapt.history import Steps
from wsdm_adapt.recommend import pair_counts
from wsdm_adapt.recommend.visits import PageSequences, anonymous_moves, session_moves

PAGES = 30


def counted(trails, steps=()):
    count, page = len(trails), np.concatenate(trails, dtype=np.int32)
    ptr, numbers = pointers(np.array([*map(len, trails)])), np.arange(count)
    visits = PageSequences(ptr, page, page < 0, numbers, numbers, numbers < 0)
    source, target = np.array(steps, np.int32).reshape(-1, 2).T
    once = np.ones(len(source), np.int32)
    stored = Steps(day=once, source=source, target=target, count=once, offered=once < 0)
    anonymous = anonymous_moves(stored, np.arange(PAGES, dtype=np.int32))
    found = pair_counts.count_pairs(visits, *session_moves(visits), anonymous, PAGES)
    return {name: each.toarray() for name, each in found.items()}


@pytest.mark.parametrize("views_per_piece", [7, 10_000])
def test_a_session_counts_once_for_each_ordered_pair(monkeypatch, views_per_piece):
    monkeypatch.setattr(pair_counts, "_VIEWS_PER_PIECE", views_per_piece)
    random = np.random.default_rng(0)
    trails = [(random.zipf(1.4, random.integers(1, 15)) % PAGES).tolist() for _ in range(60)]
    steps = [(3, 9), (29, 1), (9, 3)]
    following, later = np.zeros((2, PAGES, PAGES))
    for pair in steps:
        following[pair] += np.log(2)
    for trail in trails:
        for page in set(trail):
            before = trail[: trail.index(page)][::-1][:10]
            for earlier in set(before):
                gap = before.index(earlier) + 1
                following[earlier, page] += gap == 1
                later[earlier, page] += (gap > 1) * 0.8 ** (gap - 2)

    found = counted(trails, steps)
    assert found["next"] == pytest.approx(following, rel=1e-5)
    assert found["later"] == pytest.approx(later, rel=1e-5)
    assert found["earlier"] == pytest.approx(later.T, rel=1e-5)
    assert found["both"] == pytest.approx(following + later + following.T + later.T, rel=1e-5)


def test_a_page_with_too_many_pairs_keeps_the_strongest(monkeypatch):
    monkeypatch.setattr(pair_counts, "_MAX_PAIRS", 0)
    monkeypatch.setattr(pair_counts, "_MIN_PAIRS_A_PAGE", 2)
    found = counted([[0, page] for page in [1, 2, 2, 3, 3, 3, 4]])
    assert found["next"][0, :5].tolist() == [0, 0, 2, 3, 0]
    assert found["both"][4, 0] == 1
