from collections import deque
from itertools import pairwise
from random import Random
from urllib.error import HTTPError
from urllib.request import urlopen

import html5lib
import pytest
from lxml import etree

from wsdm_adapt_demo.chunks import CONTENT
from wsdm_adapt_demo.experiment import CONTROL, SETTINGS, SHORTEST_ROUTE, TASKS
from wsdm_adapt_demo.history import simulate_trails
from wsdm_adapt_demo.hosting import designed_model, running_site
from wsdm_adapt_demo.visitors import Browser


@pytest.fixture(scope="module")
def origin():
    with running_site(SETTINGS[CONTROL], []) as site:
        yield site.origin


@pytest.fixture(scope="module")
def screens(origin):
    """Every page that can be reached by following links."""
    browser, found, waiting = Browser(origin), {}, ["/"]
    for url in waiting:
        if url not in found:
            browser.open(url)
            found[url] = browser.screens[-1]
            waiting += [anchor.url for anchor in found[url].anchors]
    return found


def test_the_model_has_its_pages_chunks_and_classes():
    model = designed_model()
    assert (model.size, len(model.pages), len(model.chunks)) == (17, 17, 24)
    assert [each.id for each in model.audiences] == ["Visitor", "Student", "Researcher"]


def test_every_chunk_is_a_file_that_is_valid_against_the_dtd():
    dtd = etree.DTD(CONTENT / "chunk.dtd")
    files = {CONTENT / chunk.url for chunk in designed_model().chunks}
    assert files == set(CONTENT.glob("chunks/*"))
    for file in files:
        dtd.assertValid(etree.parse(file))


def test_every_page_is_reachable_well_formed_and_marked_as_fiction(origin, screens):
    assert screens.keys() == {page.url for page in designed_model().pages}
    for url in screens:
        with urlopen(origin + url) as reply:
            text = reply.read().decode()
        html5lib.HTMLParser(strict=True).parse(text)
        assert "<section>" in text and "fictional" in text and "simulated history" in text


def test_an_unknown_address_is_not_found(origin):
    with pytest.raises(HTTPError, match="404") as raised:
        urlopen(origin + "/students/nothing")
    with raised.value as reply:
        assert b"Page not found" in reply.read()


def test_the_shortest_route_through_the_six_tasks_takes_25_clicks(screens):
    # Back only undoes a click, so it is enough to allow every link in both directions.
    links = {(url, anchor.url) for url, screen in screens.items() for anchor in screen.anchors}
    links |= {(target, source) for source, target in links}
    clicks = {("/", 0): 0}
    waiting = deque(clicks)
    while (state := waiting.popleft())[1] < len(TASKS):
        url, done = state
        for target in (target for source, target in links if source == url):
            reached = target, done + (screens[target].heading == TASKS[done].heading)
            if reached not in clicks:
                clicks[reached] = clicks[state] + 1
                waiting.append(reached)
    assert clicks[state] == SHORTEST_ROUTE == 25


def test_simulated_history_follows_the_sites_links(screens):
    trails = simulate_trails(designed_model(), 50, Random(3))
    assert len(trails) == 50
    for trail in trails:
        for source, target in pairwise(trail):
            assert target in [anchor.url for anchor in screens[source].anchors]
