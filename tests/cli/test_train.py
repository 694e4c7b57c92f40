import json

import numpy as np
import pytest

from tests.support.sites import eventually, import_trails, make_site, run
from wsdm_adapt import Engine, WSGIMiddleware
from wsdm_adapt.archive.training import WEIGHTS, is_due
from wsdm_adapt.config import load_config
from wsdm_adapt.store import open_store, settings

URLS = [f"/p{number}" for number in range(900)]


def skimmers(count):
    """Simulated visitors with a habit that only weights can learn: each starts on a page of
    their own, and goes back through the sitemap five pages at a time."""
    starts = np.random.default_rng(0).permutation(np.arange(20, len(URLS)))[:count]
    return [[URLS[start], URLS[start - 5]] for start in starts]


def stored_weights(config):
    with open_store(load_config(config)) as db:
        return settings.get(db, WEIGHTS)


def train(config):
    return json.loads(run("train", "-c", config, "--json").stdout)


@pytest.fixture
def config(tmp_path):
    return make_site(tmp_path, URLS, '[policy.params]\naim = "next"', sessions=skimmers(300))


def first_link(config):
    with Engine.open(config) as engine:
        return engine.recommend(["/p7"])[0].url


def test_training_learns_a_sites_habit_and_stores_readable_weights(config):
    assert first_link(config) != "/p2"
    report = train(config)
    assert (report["sessions"], report["held_out"]) == (300, 60)
    outcome = report["aims"]["next"]
    assert outcome["replaced"]
    assert outcome["new_mrr"] > outcome["old_mrr"] + 0.3
    assert first_link(config) == "/p2"
    assert "last.next" in json.loads(stored_weights(config))["next"]


def test_weights_that_do_worse_on_the_newest_sessions_are_not_kept(config):
    import_trails(config, [trail[::-1] for trail in skimmers(75)], 1_750_000_000)
    outcome = train(config)["aims"]["next"]
    assert outcome["new_mrr"] < outcome["old_mrr"]
    assert not outcome["replaced"]
    assert first_link(config) != "/p2"


def test_training_again_on_the_same_sessions_changes_nothing(config):
    assert "replaced" in run("train", "-c", config).stdout
    weights = stored_weights(config)
    assert "replaced" not in run("train", "-c", config).stdout
    assert stored_weights(config) == weights


@pytest.mark.parametrize("sessions", [[], skimmers(99), [["/p1"]] * 150])
def test_too_few_sessions_are_said_plainly(tmp_path, sessions):
    config = make_site(tmp_path, URLS, sessions=sessions)
    assert "takes 100 sessions" in run("train", "-c", config).stdout
    assert stored_weights(config) is None


@pytest.mark.parametrize("toml", ["", '[policy]\nuse = "goal"'])
def test_training_makes_no_store(tmp_path, toml):
    assert "takes 100 sessions" in run("train", "-c", make_site(tmp_path, ["/"], toml)).stdout
    assert not list(tmp_path.glob("adapt.db*"))


def test_weights_for_other_signals_give_way_to_the_bundled_ones(config):
    before = first_link(config)
    with open_store(load_config(config)) as db:
        settings.put(db, WEIGHTS, '{"next": {"last.gone": [1, 1], "bias": [0], "output": [1]}}')
    assert first_link(config) == before


def test_training_falls_due_when_history_has_grown_by_a_quarter(config):
    with open_store(load_config(config)) as db:
        assert (is_due(db, 150), is_due(db, 300)) == (False, True)
        train(config)
        assert (is_due(db, 374), is_due(db, 375)) == (False, True)


def test_a_history_that_cannot_grow_falls_due_by_its_new_views(config, monkeypatch):
    monkeypatch.setattr("wsdm_adapt.archive.training.VIEWS_BETWEEN_TRAININGS", 20)
    train(config)
    with open_store(load_config(config)) as db:
        assert not is_due(db, 300)
        import_trails(config, skimmers(10), 1_750_000_000)
        assert is_due(db, 300)


def test_a_running_site_trains_by_itself(config):
    site = WSGIMiddleware(lambda environ, start_response: [], config)
    try:
        eventually(lambda: site.engine.sync() or site.engine.snapshot.weights, 120)
    finally:
        site.close()
    assert first_link(config) == "/p2"
