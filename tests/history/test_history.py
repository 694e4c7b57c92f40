"""The arrays, against the same questions asked of plain lists."""

import random
from collections import Counter
from itertools import product

import numpy as np
import pytest

from wsdm_adapt.history import AllSessions, History, Overlap, Segment, ViewLog, cache, segment
from wsdm_adapt.history.bitsets import count_memberships, last_rows

NODES = 40


def log_of(entries):
    session, time, node = np.array(entries, np.int64).reshape(-1, 3).T
    return ViewLog(session, time, node.astype(np.int32), node % 2 == 0)


def segment_of(trails, first_key=0, *, indexed=False, nodes=NODES):
    entries = [
        (key, 10_000 * key + step, node)
        for key, trail in enumerate(trails, first_key)
        for step, node in enumerate(trail)
    ]
    return Segment.build(log_of(entries), nodes, indexed=indexed)


@pytest.fixture(params=[(0, 0), (0, 9), (70, 0), (25, 20), (700, 90)], ids=str)
def traffic(request, monkeypatch):
    monkeypatch.setattr(segment, "VIEWS_PER_PIECE", 50)
    monkeypatch.setattr(cache, "MAX_CACHED_BYTES", 1000)
    old, new = request.param
    rng = random.Random(old)
    weights = [1 / (rank + 1) ** 2 for rank in range(NODES)]
    trails = [rng.choices(range(NODES), weights, k=rng.randint(1, 9)) for _ in range(old + new)]
    base = Segment.from_bundle(segment_of(trails[:old], indexed=True).to_bundle())
    return History(base, segment_of(trails[old:], old)), trails


def viewer_counts(trails):
    return [sum(node in trail for trail in trails) for node in range(NODES)]


def test_rows_go_by_start_and_equal_times_keep_their_order():
    log = log_of([(5, 1, 0), (3, 1, 1), (5, 2, 2), (3, 3, 2), (9, 0, 1), (5, 2, 0), (3, 2, 4)])
    built = Segment.build(log, NODES, indexed=False)
    assert built.keys.tolist() == [9, 5, 3]
    assert built.starts.tolist() == [0, 1, 1]
    assert [built.views_of(row).tolist() for row in range(3)] == [[1], [0, 2, 0], [1, 4, 2]]
    assert [built.row_of(key) for key in (3, 4, 9, 10)] == [2, None, 0, None]


def test_the_log_of_some_rows_rebuilds_those_sessions():
    whole = segment_of([[1, 2], [3], [4, 5, 4]])
    part = Segment.build(whole.log(np.array([2, 0])), NODES, indexed=False)
    assert part.keys.tolist() == [0, 2]
    assert part.view_node.tolist() == [1, 2, 4, 5, 4]
    assert part.view_offered.tolist() == [False, True, True, False, True]


def test_sessions_by_row(traffic):
    history, trails = traffic
    assert history.count == len(trails)
    assert history.row_of(len(trails)) is None
    for row, trail in enumerate(trails):
        assert history.row_of(history.key_of(row)) == row
        assert history.views_of(row).tolist() == trail
    squares = [sum(count**2 for count in Counter(trail).values()) for trail in trails]
    assert history.totals(np.arange(10) ** 2).tolist() == squares
    last = [next((node % 3 for node in reversed(trail) if node % 3), 0) for trail in trails]
    assert history.last_labels(np.arange(NODES) % 3).tolist() == last


def test_sessions_by_node(traffic):
    history, trails = traffic
    assert history.popularity.tolist() == viewer_counts(trails)
    for node in range(NODES + 1):
        viewers = {row: trail.count(node) for row, trail in enumerate(trails) if node in trail}
        assert list(zip(*history.viewers(node), strict=True)) == list(viewers.items())
        assert history.covisits(node).tolist() == viewer_counts([trails[row] for row in viewers])
        totals = np.full(len(trails), 7, np.uint16)
        history.add_to_viewers(totals, node, 2 - np.arange(10))
        assert totals.tolist() == [
            9 - trail.count(node) if node in trail else 7 for trail in trails
        ]


@pytest.mark.parametrize("nodes", [(), (0,), (1, 0), (2, 2, 1), (30,), (NODES,)], ids=str)
def test_cohorts_leave_out_the_current_session(traffic, nodes):
    history, trails = traffic
    for left_out in None, *range(len(trails))[:: len(trails) // 3 + 1]:
        everyone = AllSessions(history, left_out)
        others = [row for row in range(len(trails)) if row != left_out]
        backwards = everyone.at(np.arange(everyone.size)[::-1])
        for cohort, order in (everyone, others), (backwards, others[::-1]):
            for node in nodes:
                cohort = cohort.narrow(node)
            rows = [row for row in order if set(nodes) <= set(trails[row])]
            assert (cohort.size, cohort.rows.tolist()) == (len(rows), rows)
            assert cohort.viewer_counts().tolist() == viewer_counts([trails[row] for row in rows])
            pairs = {pair for piece in cohort.pairs() for pair in zip(*piece, strict=True)}
            counted = enumerate(Counter(trails[row]) for row in rows)
            assert pairs == {(at, *item) for at, counts in counted for item in counts.items()}


def test_overlaps(traffic):
    history, trails = traffic
    nodes = [0, 1, 2, 3, 5, 8, 30]
    overlap = Overlap(AllSessions(history, None), np.array(nodes))
    expected = [len(set(nodes) & set(trail)) for trail in trails]
    assert overlap.counts().tolist() == expected
    for count in range(len(nodes) + 1):
        rows = [row for row, found in enumerate(expected) if found == count]
        assert last_rows(overlap.having(count), 70) == rows[::-1][:70]


@pytest.mark.parametrize("table_bytes", [0, 2_000, 20_000, 10**6])
@pytest.mark.parametrize("seed", range(4))
def test_the_sessions_that_overlap_most_whatever_the_tables_hold(monkeypatch, table_bytes, seed):
    monkeypatch.setattr(segment, "SHARED_TABLE_BYTES", table_bytes)
    for module in "segment", "history":
        monkeypatch.setattr(f"wsdm_adapt.history.{module}.PRIVATE_TABLE_BYTES", table_bytes // 4)
    monkeypatch.setattr("wsdm_adapt.history.overlap.MIN_SESSIONS_SCANNED", 20)
    rng, nodes = random.Random(seed), 300
    weights = [1 / (rank + 1) for rank in range(nodes)]
    lengths = [1 + int(rng.expovariate(1 / 12)) for _ in range(900)]
    trails = [set(rng.choices(range(nodes), weights, k=length)) for length in lengths]
    old = [900, 0, 700, 333][seed]
    base = segment_of(trails[:old], indexed=True, nodes=nodes)
    history = History(base, segment_of(trails[old:], old, nodes=nodes))
    longest = max(range(900), key=lengths.__getitem__)
    asked = [set(rng.sample(range(nodes + 1), size)) for size in (1, 5, 25, 60, 280)]
    for wanted, left_out, count in product([*asked, trails[longest]], (None, longest), (1, 9, 950)):
        rows = [row for row in range(900) if row != left_out]
        rows.sort(key=lambda row: (len(wanted & trails[row]), row), reverse=True)
        overlap = Overlap(AllSessions(history, left_out), np.array([*wanted]))
        assert overlap.top(count).tolist() == rows[:count]


def test_a_few_long_sessions_keep_the_list_of_lengths_short():
    trails = [[1, 2, 1], range(1000), [3], range(700), [4, 5]]
    history = History(segment_of(trails, nodes=1000), Segment.empty(1000))
    lengths, places = history.lengths
    assert lengths.tolist() == [1, 2, 700, 1000]
    assert lengths[places].tolist() == [2, 1000, 1, 700, 2]


def test_long_sessions_on_a_large_site_take_memory_in_step_with_their_views():
    trails = [range(start, start + 1000) for start in range(0, 20_000, 1000)]
    built = segment_of(trails, indexed=True, nodes=20_000)
    assert sum(array.nbytes for array in built.to_bundle().values()) < 200 * 20_000
    assert built.covisits(19_999).sum() == 1000


@pytest.mark.parametrize("sets", [1, 15, 16, 255, 300])
def test_memberships_are_counted_for_every_row(sets):
    table = np.random.default_rng(sets).integers(0, 2**64, (sets, 5), dtype=np.uint64)
    table[:, 0] = 2**64 - 1
    expected = np.unpackbits(table.view(np.uint8), axis=1, bitorder="little").sum(axis=0)
    assert count_memberships(table[:, :3], table[:, 3:]).tolist() == expected.tolist()
