from random import Random

import pytest

from tests.support.canned import canned_server
from wsdm_adapt_demo import visitors
from wsdm_adapt_demo.experiment import CONTROL, SETTINGS, SHORTEST_ROUTE, TASKS
from wsdm_adapt_demo.hosting import running_site
from wsdm_adapt_demo.significance import compare
from wsdm_adapt_demo.visitors import Browser, BrowsingTask, carry_out


@pytest.fixture
def flawless(monkeypatch):
    monkeypatch.setattr(visitors, "SLIP", 0)
    monkeypatch.setattr(visitors, "OVERLOOK", 0)


def test_a_visitor_who_makes_no_mistake_takes_the_shortest_route(flawless):
    with running_site(SETTINGS[CONTROL], []) as site:
        browser = Browser(site.origin)
        for task in TASKS:
            carry_out(task, browser, Random(0))
    assert browser.clicks == SHORTEST_ROUTE


def test_a_dead_end_is_left_by_a_back_click_that_makes_no_request(flawless):
    with canned_server() as server:
        server.answers = {
            "/": '<h1>Top</h1><a href="/lure">Fruit stall</a><a href="/goal">Shop</a>',
            "/lure": '<h1>Closed</h1><a href="/else">Other</a>',
            "/goal": "<h1>Apples</h1>",
        }
        browser = Browser(server.origin)
        carry_out(BrowsingTask("Apples", {"fruit": 0.6, "shop": 0.3}), browser, Random(0))
    assert browser.trail == ["/", "/lure", "/", "/goal"]
    assert server.asked == ["/", "/lure", "/goal"]
    assert (browser.clicks, browser.back_clicks) == (3, 1)


def test_like_spreads_get_students_test():
    # Both variances are 1, so t = 3 / sqrt(2 / 3).
    result = compare([4, 5, 6], [1, 2, 3])
    assert result.equal_variances
    assert (result.levene_f, result.t, result.degrees_of_freedom) == pytest.approx((0, 3.674235, 4))


def test_unlike_spreads_get_welchs_test():
    result = compare([20, 41, 22, 39, 25, 45], [9, 10, 9, 10, 9, 10])
    assert not result.equal_variances
    assert 5 < result.degrees_of_freedom < 5.1


def test_samples_without_spread_give_no_figures():
    result = compare([6, 6, 6], [6, 6, 6])
    assert (result.levene_p, result.t, result.p) == (None, None, None)
