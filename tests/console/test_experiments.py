import json
from datetime import UTC, datetime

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


def test_goals_are_listed_and_those_out_of_reach_are_warned_of(make_site, owner_of):
    site = make_site(
        EXPERIMENT.replace('"/d"', '["/a", "/d", "/aa", "/thanks", "POST /buy"]'), read_pages=True
    )
    site.browser("/", "/a", "/thanks")
    site.sync()
    owner = owner_of(site)
    owner.open("/experiments")
    today = datetime.fromtimestamp(site.clock(), UTC).date()
    assert owner.texts("#started") == [f"Running since {today}"]
    assert owner.texts("#goals code") == ["/a", "/d", "/aa", "/thanks", "POST /buy"]
    assert owner.page.xpath("//*[@id='goals']//div[p]/code/text()") == ["/d", "/aa"]
    assert "/a" in owner.texts("#goals .warn")[1]


def test_retention_changes_no_result(either_store, make_site):
    site = make_site(EXPERIMENT + "[store]\nretention_days = 1")

    def results():
        site.sync()
        return json.loads(run("report", "--json", "-c", site.config).stdout)["experiment"]

    for _ in range(2):
        for trail in ["/", "/a", "/d"], ["/", "/d"], ["/", "/b"], ["/"]:
            site.browser(*trail)
        before = results()
        for seconds in 3 * 86_400, 3601, 3601:
            site.clock.advance(seconds)
            site.sync()
        assert site.trails() == [] and results() == before
    assert sum(group["sessions"] for group in before["groups"]) == 6
