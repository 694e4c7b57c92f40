"""Random policies give the same results with plans as rule by rule.

PLAN_SEEDS=5000 runs more of them.
"""

import os

import pytest

from tests.support.plans import compare, random_site, use_large_site_kernels
from tests.support.programs import random_policy

SEEDS = int(os.environ.get("PLAN_SEEDS", "100"))
SESSIONS = (0, 1, 9, 14, 14, 20)


@pytest.mark.parametrize("as_if_large", [False, True])
def test_both_evaluators_agree(monkeypatch, as_if_large):
    if as_if_large:
        use_large_site_kernels(monkeypatch)
    outcomes = [
        compare(random_policy(seed), random_site(seed, 7, SESSIONS[seed // 2 % len(SESSIONS)]))
        for seed in range(as_if_large, SEEDS, 2)
    ]
    # Every policy has loops. In these, plans left the evaluator not one member to walk.
    assert sum(not outcome.walked and not outcome.errors for outcome in outcomes) > 0.6 * SEEDS / 2
