"""One wrong time, or one client, changes nothing for the rest of the store."""

import time

import pytest

from tests.support.clients import Browser
from tests.support.sites import Clock, make_site, run, stored_trails
from wsdm_adapt.archive.sitemap import load_model
from wsdm_adapt.config import load_config
from wsdm_adapt.store import console_access, counts, open_store, views
from wsdm_adapt.store.traffic import TrafficReader

DAY = 86_400
NOW = 1_800_000_000
TWO_YEARS = 730 * DAY


@pytest.fixture
def config(tmp_path):
    return load_config(make_site(tmp_path, ["/", "/a", "/b", "/c"]))


def add_views(config, session, times):
    model = load_model(config)
    seen = [views.LiveView(model, session, at, model.match_url("/a"), None, [], 1) for at in times]
    with open_store(config) as db, db.transaction():
        views.add_live_views(db, seen)


@pytest.mark.parametrize("error", [TWO_YEARS, -TWO_YEARS])
def test_one_step_at_a_wrong_time_neither_hides_nor_ages_the_others(config, worker, error):
    clock = Clock()
    site = worker(config, clock=clock)
    for offset in (0, error, DAY, 2 * DAY):
        clock.now = NOW + offset
        Browser(site, {"DNT": "1"}).get("/a")
    site.close()
    with open_store(config) as db:
        steps = TrafficReader(load_model(config)).read_all(db).steps
    assert steps.count.sum() == 4
    assert set(steps.day - counts.day_of(NOW)) == {0, 1, 2}


def test_one_view_at_a_wrong_time_keeps_no_log_from_being_imported(either_store, config):
    add_views(config, 2**40, [NOW, NOW + TWO_YEARS])
    stamp = time.strftime("%d/%b/%Y:%T +0000", time.gmtime(NOW + TWO_YEARS // 2))
    line = f'192.0.2.1 - - [{stamp}] "GET /b HTTP/1.1" 200 5'
    run("import", "log", "-", "-c", config.path, input=line)
    assert ["/b"] in stored_trails(config.path)


def test_attempts_at_a_wrong_time_do_not_lock_the_console(config):
    with open_store(config) as db:
        assert console_access.take_attempt(db, "all", NOW + TWO_YEARS, 1, 60) == 0
        assert console_access.take_attempt(db, "all", NOW, 1, 60) == 0
        assert console_access.take_attempt(db, "all", NOW, 1, 60) == 60


def test_a_session_holds_a_thousand_views_whoever_sends_them(either_store, config):
    for first in (0, 601, 1202):
        add_views(config, 2**40, range(NOW + first, NOW + first + 601))
    add_views(config, 2**41, range(NOW + 1, NOW + 1203))
    assert list(map(len, stored_trails(config.path))) == [1000, 1000]
    with open_store(config) as db:
        assert counts.all_tallies(db) == {views.OVER_THE_LIMIT: 803 + 202}
