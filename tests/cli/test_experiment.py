import json
import statistics

import pytest

from tests.support.sites import run


@pytest.fixture(scope="module")
def report():
    return json.loads(run("experiment", "--visitors", 2, "--seed", 5, "--json").stdout)


def test_every_recommender_saves_clicks(report):
    control, *others = report["groups"]
    assert report["simulated"]
    assert [group["policy"] for group in others] == ["knn", "bayes", "blend"]
    assert min(control["clicks"]) >= report["shortest_route"]
    for group in others:
        assert min(group["clicks"]) >= len(report["tasks"])
        assert group["mean"] == statistics.mean(group["clicks"]) < control["mean"]
    assert len(report["comparisons"]) == 6


def test_the_same_seed_gives_the_same_figures_beside_the_originals(report):
    text = run("experiment", "--visitors", 2, "--seed", 5).stdout
    rows = [line.split()[:3] for line in text.splitlines()]
    for group in report["groups"]:
        assert [group["policy"], f"{group['mean']:.2f}", f"{group['stdev']:.2f}"] in rows
    assert "simulation" in text and "35.67 (6.22)" in text and "Levene" in text
