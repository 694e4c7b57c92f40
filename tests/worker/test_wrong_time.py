"""The clock is two years ahead for a moment, and nothing else changes."""

import pytest

from tests.support.policies import DAY, HOUR, URLS, serving_policy
from tests.support.sites import Clock, import_trails, make_site, stored_trails
from tests.support.workers import warnings

TWO_YEARS = 730 * DAY
POLICY = """
    when every 1 hours do alert("hour")
    when 30 days from now do alert("month")
    when sessionEnd do alert("end")"""


def test_jobs_that_run_meanwhile_fire_no_trigger_and_end_no_session(tmp_path, stepped, caplog):
    site = stepped(make_site(tmp_path, URLS, policy=POLICY))
    site.view("/a", session=1)
    site.run()
    site.wall.advance(TWO_YEARS)
    site.run(6)
    site.wall.advance(-TWO_YEARS)
    site.run(6)
    assert warnings(caplog) == []
    site.stall(HOUR)
    site.run()
    assert warnings(caplog) == ["Policy alert: end", "Policy alert: hour"]


def test_a_trigger_that_did_run_at_a_wrong_time_keeps_its_period(tmp_path):
    with serving_policy(tmp_path, 'when every 1 hours do alert("hour")') as site:
        site.sync(TWO_YEARS)
        site.sync(-TWO_YEARS)
        assert site.alerts == ["hour"]
        site.sync(HOUR)
        assert site.alerts == ["hour"] * 2


@pytest.mark.parametrize("seconds_wrong", [5, 1800])
def test_retention_deletes_nothing_by_it_and_goes_on_afterwards(tmp_path, stepped, seconds_wrong):
    config = make_site(tmp_path, URLS, "[store]\nretention_days = 30")
    import_trails(config, [["/a", "/b"]], start=int(Clock().now) - 29 * DAY)
    site = stepped(config)

    def let_pass(seconds, steps):
        for _ in range(steps):
            site.stall(seconds / steps)
            site.scheduler.run_due()

    let_pass(HOUR, 1)
    site.stall(HOUR)
    site.wall.advance(TWO_YEARS)
    let_pass(seconds_wrong, 5)
    site.wall.advance(-TWO_YEARS)
    let_pass(HOUR, 5)
    assert len(stored_trails(config)) == 1
    let_pass(DAY, 24)
    assert stored_trails(config) == []
