import numpy as np
import pytest

from wsdm_adapt.evaluate.measures import (
    Estimate,
    PairedDifference,
    Ratio,
    allow_for_many,
    difference,
    friedman_p,
    hits_by_distance,
    measure,
)
from wsdm_adapt.evaluate.replay import replay


def replayed(blocks, trails):
    return replay(lambda trail: blocks.get(trail[-1], []), trails, lambda share: None)


def test_measures_of_a_case_worked_by_hand():
    blocks = {0: [9, 1], 1: [4, 2], 2: [4], 3: [8], 5: [7]}
    # The second reaches its goal, 7, at index 3, and then wanders off and comes back.
    run = replayed(blocks, [[0, 1, 2, 3, 4], [5, 6, 5, 7, 8, 7]])
    values = {key: estimate.value for key, estimate in measure(run, 12).items()}
    del values["microseconds"]
    assert values == pytest.approx(
        {
            "next": 3 / 7,
            "next_mrr": (1 / 2 + 1 / 2 + 1) / 7,
            "goal": 3 / 5,
            "goal_mrr": 3 / 5,
            "clicks_saved": (2 + 2) / (4 + 3),
            "last_step": 1 / 2,
            "answered": 6 / 9,
            "coverage": 6 / 12,
        }
    )
    assert hits_by_distance(run) == [0.5, 0.5, 1, 0, None, None]


def test_a_measure_with_no_steps_has_no_value():
    measures = measure(replayed({}, [[0, 1], [2, 3, 2]]), 4)
    assert measures["goal"] is None
    assert measures["next"] == measures["coverage"] == (0, 0, 0)


def test_intervals_resample_sessions_and_not_steps():
    hits = np.arange(100.0) % 2
    one_step, fifty_alike = Ratio(hits, np.ones(100)), Ratio(50 * hits, np.full(100, 50.0))
    assert one_step.estimate() == fifty_alike.estimate()
    assert one_step.estimate() == pytest.approx((0.5, 0.402, 0.598), abs=0.015)


def coin_flips(random, chance):
    return Ratio((random.random(200) < chance).astype(float), np.ones(200))


def test_equal_policies_are_seldom_called_different():
    random = np.random.default_rng(1)
    pairs = [(coin_flips(random, 0.3), coin_flips(random, 0.3)) for _ in range(40)]
    assert sum(difference(*pair).verdict != "noise" for pair in pairs) <= 4


def test_a_real_difference_is_found_in_either_direction():
    random = np.random.default_rng(1)
    good, bad = coin_flips(random, 0.5), coin_flips(random, 0.25)
    assert (difference(good, bad).verdict, difference(bad, good).verdict) == ("better", "worse")
    assert friedman_p([good, bad, bad]) < 0.001
    assert friedman_p([bad, bad, bad]) == 1


def test_a_table_of_many_differences_needs_more_evidence_for_each():
    gain = Estimate(0.1, 0.01, 0.2)
    ps = [{"a": 0.001, "b": 0.04}, {"a": 0.016, "b": 0.03}]
    rows = [{key: PairedDifference.judged(gain, p, p) for key, p in row.items()} for row in ps]
    assert {each.verdict for row in rows for each in row.values()} == {"better"}
    allow_for_many([*rows, {"a": None}])
    cells = [each for row in rows for each in row.values()]
    assert [each.adjusted_p for each in cells] == pytest.approx([0.004, 0.06, 0.048, 0.06])
    assert [each.verdict for each in cells] == ["better", "noise", "better", "noise"]


def test_winning_three_sessions_out_of_three_is_noise():
    three = np.ones(3)
    assert difference(Ratio(three, three), Ratio(0 * three, three)).verdict == "noise"
