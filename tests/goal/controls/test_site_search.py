import gzip

import pytest

from tests.support.apps import Answer, page
from tests.support.clients import BOT
from tests.support.controls import PAGES, feedback_items, node
from wsdm_adapt.goal.feedback import SearchResult, SiteSearch
from wsdm_adapt.goal.feedback_queue import MAX_SEARCH_PAGE_BYTES

SEARCH = '[goal]\nsearch_url = "/find"\nsearch_key = "for"\nsearch_results = "li.hit"\n'
RESULTS = page(
    "Results for zanzibar",
    """<ul>
    <li class="hit"><a href="/krill"><img src="k.png"></a><a href="krill">Krill</a>
        <p>Krill swarm near zanzibar, with roses</p></li>
    <li class="hit"><a href="/orders/991">Your tulips</a></li>
    <li class="hit"><a href="https://example.org/reefs">Reefs</a></li>
    <li class="hit"><a href="https://example.com/reefs?from=search">Coral reefs</a></li>
    </ul><a href="/lava">Try lava</a>""",
)


@pytest.fixture
def site(open_site):
    site = open_site(SEARCH)
    site.answers["/find"] = Answer(RESULTS)
    return site


@pytest.mark.parametrize(
    "answer",
    [
        Answer(RESULTS),
        Answer([RESULTS[:200], RESULTS[200:]]),
        Answer(gzip.compress(RESULTS), {"Content-Encoding": "gzip"}),
    ],
    ids=["whole", "streamed", "gzip"],
)
def test_only_public_words_and_pages_are_kept_of_a_search(site, answer):
    site.answers["/find"] = answer
    site.browser("/").click("/find?for=Whales+zanzibar+Oceans&q=tulips")
    assert feedback_items(site) == [
        SiteSearch(
            ["ocean", "whale"],
            [
                SearchResult(node(site, "/krill"), ["krill"], ["krill", "swarm"]),
                SearchResult(node(site, "/reefs"), ["coral", "reef"], []),
            ],
            [SearchResult(node(site, "/lava"), ["lava"], [])],
        )
    ]
    assert site.trails() == [["/"]]
    files = [file for file in site.config.parent.rglob("adapt.db*") if file.is_file()]
    assert files and not any(b"zanzibar" in file.read_bytes() for file in files)


def test_a_search_page_leaves_as_it_came(site):
    site.assert_untouched("/find?for=whales")


def test_some_searches_are_not_kept(site):
    url = "/find?for=whales"
    site.browser().click(url)
    for headers in (
        {"dnt": "1"},
        {"user-agent": BOT},
        {"hx-request": "true"},
        {"purpose": "prefetch"},
    ):
        site.browser("/").click(url, headers)
    site.browser("/").click("/find?for=+")
    for answer in [
        Answer(RESULTS, {"WSDM-Adapt": "off"}),
        Answer(RESULTS, status=500),
        Answer(b"{}", {"Content-Type": "application/json"}),
        Answer(b"not gzip", {"Content-Encoding": "gzip"}),
        Answer(RESULTS + b" " * MAX_SEARCH_PAGE_BYTES),
    ]:
        site.answers["/find"] = answer
        assert site.browser("/").click(url).body == answer.body
    assert feedback_items(site) == []


def test_a_search_on_the_home_page_is_no_view_of_it_and_needs_no_selector(open_site):
    site = open_site('[goal]\nsearch_url = "/"\nsearch_key = "s"')
    site.answers["/"] = Answer(RESULTS)
    browser = site.browser("/whales", "/?s=krill")
    (search,) = feedback_items(site)
    expected = [node(site, url) for url in ("/krill", "/reefs", "/lava")]
    assert [result.page for result in search.results] == expected
    site.answers["/"] = Answer(page(*PAGES["/"]))
    assert browser.click("/?utm_source=mail").block
    assert site.trails() == [["/whales", "/"]]
