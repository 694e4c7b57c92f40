"""The demo's controls and search in Chromium, with scripts turned off."""

import pytest

from tests.support.canned import canned_server
from tests.support.clients import Browser
from tests.support.controls import document, offers, press
from tests.support.servers import new_tab  # noqa: F401
from wsdm_adapt.goal.feedback import GoalMark, Grade, PairwiseChoice, Rating, SiteSearch, WordChoice
from wsdm_adapt.goal.state import stems_of_interest
from wsdm_adapt.goal.store import feedback
from wsdm_adapt.store import open_store
from wsdm_adapt_demo.showcase import showcase

COURSE = "/students/courses/adaptive-systems"


@pytest.fixture(scope="module")
def site():
    with showcase(port=0) as site:
        yield site


@pytest.fixture
def tab(new_tab):  # noqa: F811
    tab = new_tab(java_script_enabled=False)
    yield tab
    tab.close()


def follow(tab, role, name):
    with tab.expect_navigation() as navigation:
        tab.get_by_role(role, name=name, exact=True).first.click()
    return navigation.value


def remarks_of_each_visit(site):
    site.engine.sync()
    with open_store(site.config) as db:
        visits = feedback.read(db, site.engine.snapshot.model).values()
    return [[event.item for event in events] for events in visits]


def node(site, url):
    return site.engine.snapshot.model.match_url(url.removeprefix(site.origin)).node


def test_a_visitor_searches_and_then_uses_every_control(site, tab):
    tab.goto(site.origin)
    tab.get_by_role("searchbox").fill("adaptive systems")
    follow(tab, "button", "Search")
    follow(tab, "link", "Adaptive Systems")
    assert tab.url == site.origin + COURSE

    tab.get_by_text("Compare with the previous page").click()
    follow(tab, "button", "Adaptive Systems")
    follow(tab, "link", "Back to Adaptive Systems")

    follow(tab, "button", "Suggest")
    box = tab.get_by_role("checkbox").nth(1)
    stem = box.get_attribute("value")
    box.check()
    follow(tab, "button", "Suggest again")
    assert tab.get_by_role("checkbox", checked=True).get_attribute("value") == stem
    title = tab.locator(".offers a").first.inner_text()
    suggested = follow(tab, "link", title).url
    tab.go_back()
    follow(tab, "button", "Fully answered")
    assert tab.get_by_role("status").inner_text() == "Your answer was kept."

    follow(tab, "link", title)
    follow(tab, "button", "This is what I needed")
    follow(tab, "link", f"Back to {title}")
    tab.get_by_text("Rate a suggestion").click()
    (rated,) = tab.get_by_role("combobox", name="Suggestion").select_option(index=1)
    follow(tab, "button", "Remote")

    search, preference, words, rating, mark, second_rating = remarks_of_each_visit(site)[-1]
    assert isinstance(search, SiteSearch) and search.query == ["adapt", "system"]
    assert node(site, COURSE) in [result.page for result in search.results if result.snippet]
    assert preference == PairwiseChoice(node(site, COURSE), node(site, "/"))
    assert isinstance(words, WordChoice) and words.picked == [stem]
    assert rating == Rating(
        node(site, suggested), Grade.FULLY_ANSWERED, [stem], "Suggest: picked words"
    )
    assert mark == GoalMark(node(site, suggested))
    assert second_rating[:2] == (site.engine.snapshot.model.page(rated).node, Grade.REMOTE)


def test_a_form_on_another_origin_is_refused_though_the_cookie_goes_along(site, tab):
    tab.goto(site.origin + COURSE)
    form = tab.locator("form[action$='/needed']").inner_html()
    before = remarks_of_each_visit(site)
    with canned_server() as other:
        html = f'<form method="post" action="{site.origin}/_adapt/controls/needed">{form}</form>'
        other.answers["/"] = 200, {"Content-Type": "text/html"}, html
        tab.goto(other.origin)
        assert follow(tab, "button", "This is what I needed").status == 403
        assert "not sent from this site" in tab.inner_text("main")
        # Chromium keeps a spare connection open, which the server would wait for.
        tab.close()
    assert remarks_of_each_visit(site) == before


def test_the_search_keeps_a_query_as_text(site, tab):
    tab.goto(f'{site.origin}/search?q="><h1>zebra')
    assert tab.locator("h1").all_inner_texts() == ["Search"]
    assert 'No pages found for “"><h1>zebra”' in tab.inner_text(".hero")


def test_the_search_finds_subtitles_labels_and_other_forms_of_a_word(site):
    for query, best in ("contact", "Members"), ("address", "About"), ("supervisors", "Thes"):
        found = document(Browser(site.app).get(f"/search?q={query}")).xpath("//article")[0]
        assert found.findtext("h2/a").startswith(best)
        assert query[:-1] in found.findtext("p").lower()


def test_suggest_searches_for_the_subject_and_a_ticked_word_finds_its_other_forms(site):
    browser = Browser(site.app)
    found = press(browser, browser.browse("/", "/students/theses/proposals"), "Suggest")
    assert "thesis" in document(found).findtext(".//main/p")
    assert all(item.findtext("p") for item in document(found).iterfind(".//li"))
    browser = Browser(site.app)
    found = press(browser, browser.browse("/", "/students"), "Suggest")
    assert COURSE in offers(press(browser, found, "Suggest again", fits="cours"))


def test_links_followed_in_a_nav_give_their_words(site):
    snapshot = site.engine.snapshot
    views = [node(site, url) for url in ("/", "/students", "/students/courses")]
    assert stems_of_interest(snapshot, None, views, 4, "fhw") == ("cours", "student")


def test_on_a_phone_the_targets_fit_a_finger_and_the_logo_leads_home(site, tab):
    tab.set_viewport_size({"width": 390, "height": 800})
    tab.goto(site.origin + COURSE)
    follow(tab, "button", "Suggest")
    assert tab.title() == "Suggestions · WISE"
    boxes = [
        each.bounding_box()
        for each in tab.locator("header a, label, li:first-child :is(a, button)").all()
    ]
    assert min(min(box["width"], box["height"]) for box in boxes) >= 44
    follow(tab, "link", "Back to Adaptive Systems")
    assert follow(tab, "link", "WISE").url == site.origin + "/"
