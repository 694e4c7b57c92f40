import json
import threading

import pytest

from tests.support.apps import Answer, page
from tests.support.canned import canned_server
from tests.support.controls import ALL_CONTROLS, document, feedback_items, offers, press
from tests.support.sites import eventually, run
from wsdm_adapt.goal.other_sites import outside_search
from wsdm_adapt.goal.store import other_sites
from wsdm_adapt.store import open_store

HTML = {"Content-Type": "text/html"}
KRILL = "/search?q=krill&format=json"
HITS = [
    {"url": "https://sea.example.org/krill", "title": "<b>Krill</b>", "content": "<img src=x>"},
    {"url": "https://example.com/drafts/krill", "title": "A draft"},
    {"url": "https://example.com/reefs", "title": "Reefs"},
]


@pytest.fixture
def server():
    with canned_server() as server:
        yield server


@pytest.fixture
def searching_site(open_site, server):
    return open_site(f'{ALL_CONTROLS}[other_sites]\nsearxng = "{server.origin}/search"')


def ask_for(browser, *stems):
    """Picks these words, and returns the address of the suggestions."""
    query = "&".join(f"word={stem}" for stem in stems)
    sent = browser.post(f"/_adapt/controls/words?page=/whales&{query}", {"fits": stems})
    return sent.header("location")


def answered(site, browser, address):
    def check():
        site.sync()
        reply = browser.get(address)
        return "Still searching" not in reply.text and reply

    return eventually(check)


def test_a_crawled_site_is_offered_and_labelled(either_store, open_site, server):
    links = '<a href="/song">1</a><a href="/chant">2</a><a href="/cars">3</a>'
    server.answers |= {
        "/": (200, HTML, page("Sea museum", links)),
        "/song": (200, HTML, page("Whale &lt;i&gt;song", "Whales sing in the deep ocean.")),
        "/chant": (200, HTML, page("Chant", "Whales, krill, ocean, krill.", language="fr")),
        "/cars": (200, HTML, page("Cars", "A car crossed the ocean by ferry.")),
    }
    toml = f'[languages]\nen = "/*"\n[other_sites.crawl]\n"Sea museum" = "{server.origin}/"'
    site, song = open_site(ALL_CONTROLS + toml), f"{server.origin}/song"
    assert len(site.browser().click("/whales").links) == 5
    run("crawl", "-c", site.config)
    site.sync()
    browser = site.browser()
    reply = browser.click("/whales")
    assert reply.links[5:] == [song]
    item = document(reply).xpath("//li")[-1]
    assert item.text_content() == "Whale <i>song On another site: Sea museum"
    assert len(site.browser().click("/roses").links) == 5

    found = press(browser, reply, "Suggest")
    assert offers(found) == ["/krill", "/reefs", song]
    press(browser, found, "Fully answered", nth=2)
    assert [rating.page for rating in feedback_items(site)] == [-1]

    site.answers["/whales"] = Answer(page("Whales", head='<base href="/x/">'))
    assert site.browser().click("/whales").links[5:] == [song]


def test_the_endpoint_is_asked_once_and_only_by_suggest(either_store, searching_site, server):
    site = searching_site
    server.answers[KRILL] = json.dumps({"results": HITS})
    browser = site.browser("/", "/whales")
    browser.get("/_adapt/controls/suggestions?page=/whales&word=ocean")
    site.sync()
    address = ask_for(browser, "krill")
    browser.app = site.start_worker()
    found = answered(site, browser, address)
    assert offers(found) == ["/krill", HITS[0]["url"], HITS[2]["url"]]
    item = document(found).xpath("//li")[1]
    assert [*item.itertext()].count("<b>Krill</b>") == 1 and not item.xpath(".//b | .//img")
    assert item.findtext("small") == "On another site: sea.example.org"
    other = site.browser("/whales")
    assert HITS[0]["url"] in offers(answered(site, other, ask_for(other, "krill")))
    assert server.asked == [KRILL]

    site.clock.advance(outside_search.KEPT_SECONDS + 1)
    site.sync()
    with open_store(site.app.engine.config) as db:
        assert other_sites.queries(db) == []


def test_nothing_waits_for_an_endpoint_that_hangs(searching_site, server, monkeypatch):
    monkeypatch.setattr(outside_search, "REQUEST_SECONDS", 60)
    site, released = searching_site, threading.Event()
    server.answers[KRILL] = lambda: released.wait(60) and json.dumps({"results": HITS})
    browser = site.browser("/whales")
    try:
        address = ask_for(browser, "krill")
        eventually(lambda: server.asked)
        waiting = browser.get(address)
        assert offers(waiting) == ["/krill"] and "Still searching" in waiting.text
        assert browser.click("/reefs").links
        assert site.trails() == [["/whales", "/reefs"]]
    finally:
        released.set()
    again = document(waiting).xpath("//h2[@id='web']/following::a/@href")[0].partition("#")[0]
    assert HITS[0]["url"] in offers(answered(site, browser, again))


def test_a_failing_endpoint_is_told_of_once_without_the_words(searching_site, caplog):
    browser = searching_site.browser("/whales")
    for stem in "krill", "ocean":
        found = answered(searching_site, browser, ask_for(browser, stem))
        assert "/krill" in offers(found) and "not available" in found.text
    (message,) = caplog.messages
    assert "status 404" in message and "krill" not in message


def test_questions_are_limited_by_session_and_for_the_site(searching_site, server, monkeypatch):
    monkeypatch.setattr(outside_search, "MAX_FOR_A_SESSION", 2)
    monkeypatch.setattr(outside_search, "MAX_FOR_THE_SITE", 3)
    site = searching_site
    for stems in ["krill", "ocean", "lava"], ["ash", "coral"]:
        browser = site.browser("/whales")
        addresses = [ask_for(browser, stem) for stem in stems]
    answered(site, browser, addresses[0])
    with open_store(site.app.engine.config) as db:
        assert sorted(row[0] for row in other_sites.queries(db)) == ["ash", "krill", "ocean"]
    site.clock.advance(outside_search.TIMEOUT_SECONDS + 1)
    assert "not available" in browser.get(addresses[1]).text
