import time

import pytest

from tests.support.sites import make_site, run
from wsdm_adapt.config import load_config
from wsdm_adapt.engine.outcome_advice import outcome_advice
from wsdm_adapt.http.outcomes import Served, Skip
from wsdm_adapt.store import counts, open_store

# The site works, or does as its owner has asked.
NEED_NO_ADVICE = {
    *("personal", "prefetch", "withheld", "switched-off", "opted-out", "method", "not-found"),
}


@pytest.fixture
def advice(tmp_path):
    def after(*days, toml=""):
        """`days` are tallies, today's first."""
        config, now = load_config(make_site(tmp_path, ["/", "/a"], toml)), time.time()
        with open_store(config) as db:
            with db.transaction():
                db.execute("DELETE FROM tallies")
                for age, tallies in enumerate(days):
                    counts.add_tallies(db, counts.day_of(now) - age, tallies)
            return outcome_advice(config, db, now)

    return after


def test_every_outcome_that_stops_us_has_advice_of_its_own(advice):
    said = {str(outcome): advice({outcome: 500}) for outcome in [*Served, *Skip]}
    assert {outcome for outcome, text in said.items() if text is None} == NEED_NO_ADVICE
    assert len(set(said.values()) - {None}) == len(said) - len(NEED_NO_ADVICE)


@pytest.mark.parametrize(
    ("days", "expected"),
    [
        ([{"shared-cache": 300, "bot": 5000, "status": 20}], "[cache] shared = false"),
        ([{"cdn": 40}] * 5, "cdn_honours_private"),
        ([{"bot": 900, "status": 30}], "User-Agent"),
        ([{"first-view": 400}], "never came back"),
        ([{"coding": 300}, {"personal": 9000}], "compression"),
    ],
)
def test_the_cause_is_named(advice, days, expected):
    assert expected in advice(*days)


@pytest.mark.parametrize(
    "days",
    [
        pytest.param([{"cdn": 199}], id="too few to judge"),
        pytest.param([{"bot": 9000}, {"personal": 3, "first-view": 20}], id="a quiet site"),
        pytest.param([{"first-view": 950, "personal": 50}], id="most visits are one page"),
        pytest.param([{"personal": 200}, {"cdn": 9000}], id="mended today"),
        pytest.param([{"bot": 1}] * 7 + [{"cdn": 9000}], id="long ago"),
    ],
)
def test_a_site_that_may_be_working_gets_no_advice(advice, days):
    assert advice(*days) is None


@pytest.mark.parametrize(
    ("outcome", "toml", "expected"),
    [
        ("declined", "[sessions]\nenabled = false", None),
        ("shared-cache", "[sessions]\nenabled = false", None),
        ("shared-cache", "[cache]\nshared = false", None),
        ("nothing-to-recommend", '[block]\nskip = "/*"', None),
        ("declined", '[consent]\ncookie = "ok"\npattern = "yes"', "[consent]"),
        ("no-place", '[block]\nplace = "side"', "[block] place"),
        ("cdn", "[cache]\nfragment = true", "Content-Security-Policy"),
    ],
)
def test_advice_follows_the_owners_settings(advice, outcome, toml, expected):
    said = advice({outcome: 500}, toml=toml)
    assert expected in said if expected else said is None


def test_check_gives_the_advice(advice, tmp_path):
    said = advice({"shared-cache": 500})
    assert f"warning traffic: {said}" in run("check", "-c", tmp_path / "adapt.toml").stdout


def test_a_worker_logs_the_advice_once(advice, tmp_path, worker, caplog):
    said = advice({"shared-cache": 500})
    site = worker(tmp_path / "adapt.toml")
    site.engine.sync()
    site.engine.sync()
    assert caplog.messages == [said]
