import json

from tests.support.sites import run
from wsdm_adapt.engine.experiment import labels
from wsdm_adapt.store import counts, open_store, trials

EXPERIMENT = """
[goal]
pages = "/d"
[experiment.control]
block = false
[experiment.adapted]
"""


def test_without_an_experiment_the_page_says_how_to_start_one(make_site, owner_of):
    owner = owner_of(make_site())
    owner.open("/experiments")
    assert owner.texts("h2") == ["No experiment is running"]
    example = owner.page.cssselect("pre")[0].text
    assert len(make_site(example).app.engine.config.experiment) == 2


def test_the_page_shows_what_the_report_does(make_site, owner_of):
    site = make_site(EXPERIMENT)
    owner = owner_of(site)
    owner.open("/experiments")
    assert [row[-1] for row in owner.rows("#groups")] == ["0", "0"]
    for number in range(400):
        browser = site.browser("/")
        has_block = browser.click("/a").block
        if number % 10 < (9 if has_block else 1):
            browser.click("/d")
    site.clock.advance(3600)
    site.sync()
    report = json.loads(run("report", "--json", "-c", site.config).stdout)["experiment"]
    owner.open("/experiments")
    sizes = [f"{group['visitors']:,}" for group in report["groups"]]
    assert [row[-1] for row in owner.rows("#groups")] == sizes != ["0", "0"]
    rate = report["groups"][1]["measures"]["goal rate"]["estimate"]
    name, value, _ = owner.rows(".measure")[1]
    assert name.endswith("Higher")
    assert value == "{value:.1%} {low:.1%} to {high:.1%}".format(**rate)
    assert owner.texts(".tally") == [f"{report['needed']['more_visitors']:,}"]
    assert "The split is off" not in owner.text

    config = site.app.engine.config
    with open_store(config) as db, db.transaction():
        counts.add_tallies(db, 0, {trials.visitors_tally(labels(config)[0]): 1000})
    owner.open("/experiments")
    assert "The split is off" in owner.text
