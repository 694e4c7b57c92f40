"""Simulated experiments, each looked at every day."""

import numpy as np

from bench.experiment_errors import (
    calls_a_difference,
    daily_reports,
    finds_the_gain,
    share_of_runs,
    warns_of_the_split,
)


def test_identical_groups_are_seldom_called_different():
    assert share_of_runs(calls_a_difference, 120, 7, rates=[0.4, 0.4], days=30, a_day=200) <= 0.05


def test_a_real_gain_is_found():
    assert share_of_runs(finds_the_gain, 30, 7, rates=[0.4, 0.45], days=10, a_day=600) >= 0.9


def test_only_a_split_that_is_off_is_warned_of():
    experiment = {"rates": [0.4, 0.4], "days": 10, "a_day": 500}
    assert share_of_runs(warns_of_the_split, 200, 7, **experiment) <= 0.01
    assert share_of_runs(warns_of_the_split, 20, 7, **experiment, lost=0.2) == 1


def test_the_size_needed_agrees_with_the_usual_formula_for_one_look():
    *_, report = daily_reports(np.random.default_rng(7), [0.4, 0.4], days=1, a_day=10_000)
    assert 9000 < report.needed.for_one_planned_look < 10_000
    wanted = 2 * report.needed.for_looking_any_time - 20_000
    assert abs(report.needed.more_visitors - wanted) < 500


def test_the_interval_of_a_goal_rate_stays_between_none_and_all():
    *_, report = daily_reports(np.random.default_rng(7), [0.1, 0.9], days=1, a_day=60)
    rare, usual = (group.measures["goal rate"].estimate for group in report.groups)
    assert (rare.low, usual.high) == (0, 1)
