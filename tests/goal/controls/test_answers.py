"""The latest answer stands, is shown, and steers what the visitor is offered."""

import csv
import json

import pytest

from tests.support.console import Owner, set_password
from tests.support.controls import (
    ALL_CONTROLS,
    document,
    feedback_items,
    nature_site,
    node,
    offers,
    press,
)
from tests.support.sites import run
from wsdm_adapt.goal.feedback import GoalMark, Grade, PairwiseChoice

NEEDED = "This is what I needed"


@pytest.fixture(scope="module")
def protocol():
    return "wsgi"


def pressed(reply):
    return [str(text) for text in document(reply).xpath("//button[@aria-pressed]/text()")]


def block_links(reply):
    return [str(url) for url in document(reply).xpath("//nav//li/a/@href")]


def kept(reply):
    return [str(text) for text in document(reply).xpath("//dl//text()[normalize-space()]")]


def test_the_latest_answers_stand_and_are_shown_and_said_back(site):
    browser = site.browser("/krill")
    reply, said = browser.click("/whales"), []
    for label in NEEDED, "Remote", "Krill", NEEDED, "Somewhat", "Whales":
        site.clock.advance(1)
        said.append(kept(press(browser, reply, label)))
    assert said[3:] == [["Whales", NEEDED], ["Whales", "Somewhat"], ["Which was better?", "Whales"]]
    shown = [f"✓ {label}" for label in (NEEDED, "Somewhat", "Whales")]
    assert pressed(browser.get("/whales")) == shown
    whales = node(site, "/whales")
    mark, rating, choice = feedback_items(site)
    assert (mark, choice) == (GoalMark(whales), PairwiseChoice(whales, node(site, "/krill")))
    assert rating[:2] == (whales, Grade.SOMEWHAT)
    browser.app = site.start_worker()
    assert pressed(browser.get("/whales")) == shown


def test_an_irrelevant_link_gives_way_to_another_for_that_visitor_alone(open_site):
    site = open_site(f"{ALL_CONTROLS}[block]\nlinks = 2")
    browser = site.browser("/")
    reply = browser.click("/whales")
    first, second = block_links(reply)
    press(browser, reply, "Irrelevant", nth=1, rated=first)
    site.clock.advance(1)
    links = block_links(again := browser.get("/whales"))
    assert len(links) == 2 and second in links and first not in links
    assert first not in offers(press(browser, again, "Suggest"))
    assert first in block_links(site.browser("/").click("/whales"))


def test_suggests_page_keeps_every_grade_on_any_worker_and_never_runs_out_of_words(site):
    browser, workers = site.browser(), [site.app, site.start_worker()]
    found = first = press(browser, browser.click("/whales"), "Suggest")
    for turn, (label, nth) in enumerate([("Remote", 0), ("Irrelevant", 1), ("Somewhat", 0)]):
        site.clock.advance(1)
        browser.app = workers[turn % 2]
        found = press(browser, found, label, nth=nth)
    assert pressed(found) == ["✓ Somewhat", "✓ Irrelevant"]
    assert [item.grade for item in feedback_items(site)] == [Grade.IRRELEVANT, Grade.SOMEWHAT]
    for _ in range(3):
        found = press(browser, found, "Suggest again")
        site.sync()
        assert offers(found)[0] == offers(first)[0]
    assert offers(press(browser, browser.click("/whales"), "Suggest"))


def test_after_a_rating_both_a_result_and_the_page_gone_back_to_can_be_rated(site):
    browser = site.browser("/")
    press(browser, press(browser, browser.click("/whales"), "Suggest"), "Remote")
    from_suggest = {"referer": f"http://example.com{browser.location}"}
    assert kept(press(browser, browser.get("/whales", from_suggest), "Remote"))[0] == "Whales"
    found = press(browser, browser.get("/reefs", from_suggest), "Somewhat")
    assert pressed(found) == ["✓ Remote", "✓ Somewhat"]


def test_every_page_names_the_site_and_leads_back(site):
    browser = site.browser("/", "/whales")
    for headers, back in ({"referer": "http://example.com/krill"}, "/krill"), ({}, "/"):
        refusal = document(browser.post("/_adapt/controls/needed", {"page": "?"}, headers))
        assert refusal.xpath("//header//bdi/text() | //nav/a/@href") == ["example.com", back]


def test_ratings_are_reported_by_model_shown_in_the_console_and_exported(tmp_path):
    site = nature_site(tmp_path, "wsgi", f"{ALL_CONTROLS}[block]\nlinks = 1")
    browser = site.browser("/")
    [suggested] = block_links(browser.click("/whales"))
    for url, label in (suggested, "Fully answered"), ("/tulips", "Irrelevant"):
        site.clock.advance(1)
        reply = browser.click(url)
        site.sync()
        press(browser, reply, label)
    result = offers(press(browser, browser.click("/volcanoes"), "Suggest"))[0]
    assert pressed(press(browser, browser.click(result), "Remote")) == ["✓ Remote"]
    site.sync()
    set_password(site.config)
    owner = Owner(site.app)
    owner.sign_in()
    owner.open("/ratings")
    site.close()
    grades = {
        "Suggest: content": "Remote",
        "not suggested": "Irrelevant",
        "policy.asl": "Fully answered",
    }
    assert owner.texts(".grades h2") == list(grades)
    assert owner.texts(".grades .tally") == ["100%", "0%", "100%"]
    models = json.loads(run("report", "--json", "-c", site.config).stdout)["ratings"]["models"]
    assert [each["shares"][grades[each["model"]]] for each in models] == [1, 1, 1]
    assert "Suggest: content" in run("report", "-c", site.config).stdout
    rows = list(csv.DictReader(run("export", "feedback", "-c", site.config).stdout.splitlines()))
    assert [(row["page"], row["grade"], row["model"]) for row in rows] == [
        (suggested, "fully answered", "policy.asl"),
        ("/tulips", "irrelevant", "not suggested"),
        (result, "remote", "Suggest: content"),
    ]
    assert rows[0]["session"] in run("export", "sessions", "-c", site.config).stdout
