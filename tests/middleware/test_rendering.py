import pytest

from tests.support.apps import Answer, page
from tests.support.clients import Browser

SHAREABLE = {"Cache-Control": "public, max-age=600", "Surrogate-Control": "max-age=600"}
RESHAPING = """
when initialization do begin
  addPage("Reading <list>") as index;
  addPage("Empty");
  addNode("Further reading") as hub;
  addNodeToPage(hub, index);
  addLink(semantic, hub, node("/b"));
  addLink(semantic, hub, node("/c"));
  addLink(semantic, node("/a"), hub);
  addLink(semantic, node("/a"), node("/b")) as favourite;
  favourite.emphasis := 1
end
"""
ADDED = "/_adapt/pages/Reading%20%3Clist%3E"


def own_list(links):
    return " ".join(link.url for link in links)


def shows_links(headers=(), status=200):
    return lambda seen: Answer(page(content=own_list(seen.adaptation.links)), headers, status)


def test_the_host_reads_the_live_model_on_any_request(used_site):
    used_site.browser("/", "/unlisted")
    listed, unlisted = (seen.adaptation for seen in used_site.host.seen[-2:])
    assert listed.page.url == "/"
    assert [link.url for link in listed.page.nodes[0].links] == ["/a", "/b", "/c", "/d"]
    assert unlisted.site.root.url == "/"
    assert (unlisted.page, unlisted.links, unlisted.page_links) == (None, (), ())


def test_a_host_that_shows_the_links_gets_no_block_and_the_view_is_stored_once(site):
    site.answers["/a"] = site.answers["/b"] = shows_links()
    browser = site.browser()
    assert browser.get("/a").body == page(content="/ /b /c /d")
    assert browser.click("/b").body == page(content="/ /c /d")
    assert site.trails() == [["/a", "/b"]]


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        (SHAREABLE, 200),
        (SHAREABLE, 404),
        (SHAREABLE | {"Content-Type": "application/json"}, 200),
        (SHAREABLE | {"Content-Encoding": "gzip"}, 200),
    ],
)
def test_any_response_that_may_show_personal_links_leaves_private(used_site, headers, status):
    used_site.answers["/a"] = shows_links(headers, status)
    reply = used_site.browser("/b").get("/a?x")
    assert reply.body == page(content="/ /c /d")
    assert reply.header("cache-control") == "private, no-cache"
    assert reply.header("surrogate-control") is None


def test_personal_links_stay_private_even_when_we_fail(used_site, monkeypatch):
    used_site.answers["/a"] = shows_links(SHAREABLE)
    browser = used_site.browser("/b")
    monkeypatch.setattr("wsdm_adapt.http.splicing.Splitter.feed", None)
    assert browser.get("/a").header("cache-control") == "private, no-cache"


def test_personal_links_stay_private_under_headers_that_we_cannot_read(used_site):
    used_site.answers["/a"] = shows_links({"Expires": f"Wed, 01 Jan {10**20} 00:00:00 GMT"})
    reply = used_site.browser("/b").get("/a")
    assert (reply.status, reply.body) == (200, page(content="/ /c /d"))
    assert reply.header("cache-control") == "private, no-cache"


def test_behind_a_cdn_the_host_is_given_page_level_links(used_site):
    used_site.answers["/a"] = shows_links(SHAREABLE)
    reply = used_site.browser("/b").get("/a", {"CF-Ray": "1"})
    assert reply.body == page(content="/ /b /c /d")
    assert reply.header("cache-control") == SHAREABLE["Cache-Control"]


@pytest.mark.parametrize(("headers", "links"), [(SHAREABLE, "/ /b /c /d"), ({}, "/ /c /d")])
def test_links_read_in_mid_stream_fit_the_headers_that_have_left(used_site, headers, links):
    def chunks(seen):
        yield b"<html><body>"
        yield f"{own_list(seen.adaptation.links)}</body>".encode()

    used_site.answers["/a"] = lambda seen: Answer(chunks(seen), headers)
    assert used_site.browser("/b").get("/a").text == f"<html><body>{links}</body>"


def test_page_level_links_leave_a_page_shareable(used_site):
    used_site.answers["/a"] = lambda seen: Answer(
        page(content=f"[{own_list(seen.adaptation.page_links)}]"), SHAREABLE
    )
    reply = used_site.browser("/b").get("/a")
    assert "[/ /b /c /d]" in reply.text
    assert reply.header("cache-control") == SHAREABLE["Cache-Control"]


def test_a_page_that_shows_its_links_does_not_teach_them(site):
    def answer(seen):
        anchors = (f'<a href="{link.url}">{link.title}</a>' for link in seen.adaptation.links)
        return Answer(page("Own links", f"<p>See {''.join(anchors)}</p>"))

    site.answers["/a"] = answer
    site.browser("/b", "/a")
    assert site.offered()["/a"] == "Own links"
    assert site.app.engine.snapshot.model.links_from(1) == []


def test_the_host_can_assign_a_visitors_audience_class(open_site):
    policy = """when load do addSessionLink(navigationAid, currentSession(), currentNode(),
                                            root(currentAudienceClass()))"""
    site = open_site("[audiences]\nStudent = ['/c']", policy=policy)
    site.answers["/b"] = lambda seen: seen.adaptation.assign_audience("Student") or Answer()
    browser = site.browser()
    assert [browser.click(url).links for url in ("/a", "/b")] == [["/"], ["/c"]]


def test_an_added_page_is_an_index_of_its_links(open_site):
    site = open_site(policy=RESHAPING)
    site.answers["/c"] = Answer(status=410)
    site.browser("/b", "/c")
    site.sync()
    browser = site.browser()
    assert ADDED in browser.get("/a").links
    reply = browser.click(ADDED)
    assert "<h1>Further reading</h1>" in reply.text
    assert '<a href="/b">Title of /b</a>' in reply.text and 'href="/c"' not in reply.text
    assert reply.header("content-length") == str(len(reply.body))
    assert browser.get(ADDED, method="HEAD").body == b""
    site.assert_untouched("/_adapt/pages/unknown")
    site.assert_untouched("/_adapt/pages/Empty")
    site.assert_untouched("/_adapt/pages//a")


def test_a_host_can_render_added_pages_itself(open_site):
    site = open_site("renders_pages = true", policy=RESHAPING)
    site.sync()
    site.browser(ADDED)
    added = site.host.seen[-1].adaptation.page
    assert (added.is_added, added.title) == (True, "Further reading")
    assert [link.url for link in added.nodes[0].links] == ["/b", "/c"]


def test_the_stylesheet_marks_a_pages_emphasised_links(open_site):
    site = open_site(policy=RESHAPING)
    site.sync()
    reply = site.browser("/a").click("/_adapt/emphasis.css")
    assert reply.header("content-type") == "text/css; charset=utf-8"
    for href in "/b", "b", "https://example.com/b":
        assert f'a[href="{href}"]' in reply.text
    assert "/c" not in reply.text
    assert Browser(site.app).get("/_adapt/emphasis.css?page=/a").body == reply.body
    assert site.browser("/b").click("/_adapt/emphasis.css").body == b""
    assert Browser(site.app).get("/_adapt/emphasis.css").body == b""
