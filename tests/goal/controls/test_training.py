import json

from tests.support.controls import nature_site, press
from tests.support.sites import run

VISITS = 60


def test_what_simulated_visitors_say_with_the_forms_is_what_goal_trains_on(tmp_path):
    site = nature_site(tmp_path, "wsgi")
    for _ in range(VISITS):
        browser = site.browser()
        for url in "/volcanoes", "/whales":
            site.clock.advance(1)
            reply = browser.click(url)
        site.clock.advance(1)
        found = press(browser, press(browser, reply, "Suggest"), "Suggest again", fits="krill")
        site.clock.advance(1)
        browser.click("/krill")
        site.clock.advance(1)
        press(browser, found, "Fully answered")
    site.close()
    report = json.loads(run("train", "--json", "-c", site.config).stdout)["goal"]
    assert report["labelled"] == VISITS
    examples = {each["model"]: each["examples"] for each in report["models"]}
    # Each goal page teaches all but `relevant`. The ratings teach `query` as much again.
    assert examples["relevant"] == examples["page"] > 0
    assert examples["query"] == 2 * examples["page"]
