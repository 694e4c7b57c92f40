import sqlite3
from contextlib import closing

import html5lib

from tests.support.apps import Answer
from tests.support.clients import BOT
from tests.support.controls import ALL_CONTROLS, document, feedback_items, node, offers, press
from wsdm_adapt.goal.feedback import GoalMark, Grade, PairwiseChoice, Rating, WordChoice
from wsdm_adapt.goal.feedback_queue import MAX_FEEDBACK
from wsdm_adapt.store import open_store, settings

NEEDED = "This is what I needed"
MARK = "/_adapt/controls/needed"
RATE = "/_adapt/controls/rate?word=ocean"


def words(reply):
    return [str(stem) for stem in document(reply).xpath("//input[@name='fits']/@value")]


def test_each_control_in_the_block_stores_what_was_said(site):
    browser = site.browser("/krill")
    reply = browser.click("/whales")
    for label, fields in (NEEDED, {}), ("Remote", {"rated": "/lava", "nth": 1}), ("Krill", {}):
        site.clock.advance(1)
        thanks = press(browser, reply, label, **fields)
        assert document(thanks).xpath("//h1/text() | //nav/a/@href") == ["/whales", "Thank you"]
    mark, rating, preference = feedback_items(site)
    assert mark == GoalMark(node(site, "/whales"))
    assert rating[:2] == (node(site, "/lava"), Grade.REMOTE) and "whale" in rating.query
    assert preference == PairwiseChoice(better=node(site, "/krill"), worse=node(site, "/whales"))


def test_feedback_on_the_first_page_makes_a_session_with_that_view_once(site):
    browser = site.browser()
    reply = browser.click("/whales")
    press(browser, reply, NEEDED)
    press(browser, reply, NEEDED)
    assert site.trails() == [["/whales"]]
    site.clock.advance(5)
    browser.click("/krill")
    assert site.trails() == [["/whales", "/krill"]]
    assert len(feedback_items(site)) == 1


def test_suggest_searches_for_the_visitors_words(site):
    browser = site.browser()
    found = press(browser, browser.click("/whales"), "Suggest")
    assert offers(found) == ["/krill", "/reefs"]
    assert found.header("cache-control") == "private, no-cache"
    assert "default-src 'none'" in found.header("content-security-policy")
    html5lib.HTMLParser(strict=True).parse(found.text)


def test_suggest_offers_no_page_that_is_seen_excluded_or_withdrawn(open_site):
    site = open_site(f'{ALL_CONTROLS}[editorial]\nexclude = "/krill"')
    browser = site.browser("/reefs")
    assert not {"/krill", "/reefs"} & {*offers(press(browser, browser.click("/whales"), "Suggest"))}
    site.answers["/lava"] = Answer(status=404)
    site.browser("/lava")
    site.sync()
    assert "/lava" not in offers(press(browser, browser.click("/volcanoes"), "Suggest"))
    assert "Lava" not in browser.get("/_adapt/controls/thanks?page=/lava").text


def test_picked_words_steer_the_search_at_once_and_are_stored(site):
    browser = site.browser("/volcanoes")
    found = press(browser, browser.click("/whales"), "Suggest")
    assert offers(found)[0] == "/krill" and "lava" in words(found)
    again = press(browser, found, "Suggest again", fits=["lava", "password123"])
    assert offers(again) == ["/lava"]
    assert document(again).xpath("//input[@checked]/@value") == ["lava"]
    assert feedback_items(site) == [WordChoice(words(found), ["lava"])]


def test_a_suggestion_can_be_rated_after_reading_it_on_any_worker(site):
    browser = site.browser()
    found = press(browser, browser.click("/whales"), "Suggest")
    address = browser.location
    browser.click("/krill")
    browser.app = site.start_worker()
    again = browser.get(address)
    assert offers(again) == offers(found)
    rated = press(browser, again, "Fully answered")
    assert document(rated).xpath("//li[*[@role='status']]/a/@href") == ["/krill"]
    assert feedback_items(site) == [
        Rating(node(site, "/krill"), Grade.FULLY_ANSWERED, words(found)[:4], "Suggest: content")
    ]


def test_words_that_the_site_does_not_have_are_neither_shown_nor_stored(site):
    browser = site.browser("/whales")
    query = "?page=/whales&word=ocean&word=alice@example.org"
    assert "alice" not in browser.get(f"/_adapt/controls/suggestions{query}").text
    browser.post(f"/_adapt/controls/rate{query}", {"rated": "/reefs", "grade": "3"})
    assert feedback_items(site) == [
        Rating(node(site, "/reefs"), Grade.SOMEWHAT, ["ocean"], "Suggest: content")
    ]


def test_a_post_from_another_site_is_refused(site):
    browser = site.browser("/", "/whales")
    for headers in [
        {"sec-fetch-site": "cross-site"},
        {"sec-fetch-site": "same-site"},
        {"origin": "http://example.com.example.org"},
        {"origin": "http://example.com:8080"},
        {"origin": "null"},
        {"origin": None},
        {"origin": None, "referer": "http://example.org/example.com"},
    ]:
        assert browser.post(MARK, {"page": "/whales"}, headers).status == 403, headers
    assert browser.get(f"{MARK}?page=/whales").status == 405
    assert feedback_items(site) == []
    for headers in [
        {"sec-fetch-site": "same-origin", "origin": "null"},
        {"origin": None, "referer": "http://example.com/whales"},
        {"host": "backend:8000"},
    ]:
        assert browser.post(MARK, {"page": "/whales"}, headers).status == 303, headers


def test_a_post_needs_a_live_session_and_consent(open_site):
    site = open_site(f'{ALL_CONTROLS}[consent]\ncookie = "ok"\npattern = "yes"')
    browser = site.browser()
    browser.cookies["ok"] = "yes"
    reply = browser.click("/whales")
    ours = f"wsdm_adapt={browser.cookies['wsdm_adapt']}"
    for headers in {"cookie": ours}, {"cookie": "ok=yes"}, {"dnt": "1"}, {"user-agent": BOT}:
        refusal = press(browser, reply, NEEDED, headers)
        assert refusal.status == 403 and not refusal.all("set-cookie")
    assert press(browser, reply, "Suggest").status == 200
    site.clock.advance(3600)
    refusal = press(browser, reply, NEEDED)
    assert refusal.status == 403 and document(refusal).xpath("//a/@href") == ["/whales"]
    assert feedback_items(site) == []


def test_a_form_that_we_did_not_make_is_refused(site):
    browser = site.browser("/", "/whales")
    for control, form in [
        ("needed", {}),
        ("needed", {"page": "/orders/991"}),
        ("rate", {"page": "/", "rated": "/krill", "grade": "5"}),
        ("rate", {"page": "/", "grade": "4"}),
        ("compare", {"page": "/", "other": "/", "better": "/"}),
        ("compare", {"page": "/", "other": "/krill", "better": "/lava"}),
        ("words", {"page": "/", "fits": "ocean"}),
    ]:
        assert browser.post(f"/_adapt/controls/{control}", form).status == 400, form
    assert browser.post(MARK, {"page": "/", "more": "x" * 50_000}).status == 413
    assert feedback_items(site) == []


def test_a_session_is_limited_over_all_workers(site):
    browser, workers = site.browser("/", "/whales"), [site.app, site.start_worker()]
    for turn in range(MAX_FEEDBACK + 20):
        site.clock.advance(1)
        browser.app = workers[turn // 2 % 2]
        browser.post(RATE, {"page": "/", "link": str(turn + 1), "grade": "1"})
    assert len(feedback_items(site)) == MAX_FEEDBACK
    assert browser.post(MARK, {"page": "/"}).status == 429
    assert site.browser("/").post(MARK, {"page": "/"}).status == 303


def test_feedback_made_while_the_store_is_locked_is_stored_later(site):
    browser = site.browser("/")
    reply = browser.click("/whales")
    with closing(sqlite3.connect(site.config.parent / "adapt.db", timeout=20)) as other:
        other.execute("BEGIN IMMEDIATE")
        assert press(browser, reply, NEEDED).status == 200
        assert offers(press(browser, reply, "Suggest"))
    site.app.close()
    assert feedback_items(site) == [GoalMark(node(site, "/whales"))]


def test_a_site_that_is_switched_off_takes_no_form(site):
    browser = site.browser("/")
    reply = browser.click("/whales")
    with open_store(site.app.engine.config) as db:
        settings.set_switched_off(db, True)
    site.sync()
    assert press(browser, reply, NEEDED).status == 403
    assert feedback_items(site) == []
