import gzip
import json

import pytest

from tests.support.canned import canned_server
from wsdm_adapt.errors import AdaptError
from wsdm_adapt.goal.other_sites.search_clients import (
    MAX_RESULTS,
    OutsideResult,
    ask_opensearch,
    ask_searxng,
)

SEARXNG = "/search?engines=wikipedia&q=caf%C3%A9+%26+krill&format=json"
RSS = """<rss version="2.0"><channel><title>All</title><link>https://example.org/</link>
<item><title>A &amp; B</title><link> https://example.org/a </link>
<description>&lt;b&gt;Krill&lt;/b&gt; &amp;amp; more</description></item>
<item><title>No link</title></item></channel></rss>"""
ATOM = """<feed xmlns="http://www.w3.org/2005/Atom"><entry><title type="html">A &amp;amp; B</title>
<link rel="edit" href="https://example.org/edit"/><link href="https://example.org/a"/>
<summary>Krill &amp; more</summary></entry></feed>"""


@pytest.fixture
def server():
    with canned_server() as server:
        yield server


def searxng(server, answer):
    server.answers[SEARXNG] = json.dumps(answer) if isinstance(answer, dict) else answer
    return ask_searxng(f"{server.origin}/search?engines=wikipedia", "café & krill", 20)


def opensearch(server, template, kind="application/rss+xml"):
    server.answers["/os.xml"] = f"""
        <OpenSearchDescription xmlns="http://a9.com/-/spec/opensearch/1.1/">
        <Url type="text/html" template="{server.origin}/html?q={{searchTerms}}"/>
        <Url type="{kind}" indexOffset="0" template="{template}"/></OpenSearchDescription>"""
    return ask_opensearch(f"{server.origin}/os.xml", "krill & ice", 20)


def test_searxng_gets_the_headers_that_its_limiter_wants_and_may_compress(server):
    body = gzip.compress(b'{"results": [{"url": "https://example.org/a", "title": "A"}]}')
    assert searxng(server, (200, {"Content-Encoding": "gzip"}, body))[0].title == "A"
    sent = server.last_headers
    assert (sent["Accept-Language"], sent["Accept-Encoding"]) == ("en", "gzip")
    assert "text/html" in sent["Accept"]


def test_only_plain_web_addresses_and_printable_text_come_back(server):
    bad = ["javascript:alert(1)", "data:text/html,x", "//example.org/", "/local", "http://[bad/"]
    bad += ["https://bank.example@example.org/", "https://example.org/\ud800", None, 7]
    results = [{"url": url, "title": "Bad"} for url in bad]
    results += [{"url": "https://example.org/a", "title": "a\u202e\x00b" * 999, "content": []}] * 2
    results += [{"url": f"https://example.org/{n}"} for n in range(50)]
    first, second, *rest = searxng(server, {"results": results})
    assert first == OutsideResult("https://example.org/a", ("ab" * 100)[:199] + "…", "")
    assert second.title == second.url == "https://example.org/0"
    assert len(rest) == MAX_RESULTS - 2


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ((403, {}, ""), "search.formats"),
        ((429, {}, ""), "pass_ip"),
        ((200, {"Content-Encoding": "gzip"}, "{}"), "not SearXNG's JSON"),
        ("<html>", "not SearXNG's JSON"),
        ({"results": [1]}, "not SearXNG's JSON"),
        pytest.param("[" * 100_000, "not SearXNG's JSON", id="deep"),
        ((200, {"Content-Length": "9000000"}, "x"), "larger than the limit"),
    ],
)
def test_a_bad_answer_names_its_cause_but_not_the_words(server, answer, cause):
    with pytest.raises(AdaptError, match=cause) as error:
        searxng(server, answer)
    assert "krill" not in str(error.value)


@pytest.mark.parametrize(
    ("kind", "feed"),
    [("application/rss+xml", RSS), ("application/atom+xml", ATOM)],
    ids=["rss", "atom"],
)
def test_opensearch_fills_the_template_and_reads_the_feed(server, kind, feed):
    server.answers["/s?q=krill%20%26%20ice&i=0&n=10&box="] = feed
    template = "/s?q={searchTerms}&amp;i={startIndex}&amp;n={count?}&amp;box={geo:box?}"
    hits = opensearch(server, server.origin + template, kind)
    assert hits == [OutsideResult("https://example.org/a", "A & B", "Krill & more")]


def test_neither_a_description_nor_a_redirect_leads_to_another_origin(server):
    with canned_server() as other:
        with pytest.raises(AdaptError, match="another origin"):
            opensearch(server, other.origin + "/s?q={searchTerms}")
        with pytest.raises(AdaptError, match="another origin") as error:
            searxng(server, (302, {"Location": other.origin + SEARXNG}, ""))
        assert other.asked == [] and "krill" not in str(error.value)


def test_a_description_that_cannot_be_used_says_why(server):
    with pytest.raises(AdaptError, match="RSS or Atom"):
        opensearch(server, "/s?q={searchTerms}", "application/x-suggestions+json")
    with pytest.raises(AdaptError, match=r"needs \{key\}"):
        opensearch(server, "/s?q={searchTerms}&amp;k={key}")
    server.answers["/s"] = "<html><body>Sign in</body></html>"
    with pytest.raises(AdaptError, match="neither RSS nor Atom"):
        opensearch(server, "/s")


def test_a_feed_cannot_read_a_file(server, tmp_path):
    (tmp_path / "note").write_text("private")
    entity = f'<!DOCTYPE rss [<!ENTITY x SYSTEM "{(tmp_path / "note").as_uri()}">]>'
    server.answers["/s"] = entity + RSS.replace("A &amp; B", "&x;")
    (hit,) = opensearch(server, "/s")
    assert "private" not in hit.title
