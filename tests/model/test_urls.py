from urllib.parse import unquote_to_bytes

import pytest

from wsdm_adapt.errors import AdaptError
from wsdm_adapt.model import Rules, model_from_urls


def matched(model, target, host="127.0.0.1:8000"):
    path, _, query = target.partition("?")
    page = model.match(host, unquote_to_bytes(path), query.encode())
    return page and page.id


@pytest.mark.parametrize("listed", ["/x", "/x/", "/x/index.html"])
@pytest.mark.parametrize("asked", ["/x", "/x/", "/x/index.html", "/x?utm_source=mail"])
def test_aliases_match_the_listed_page(listed, asked):
    assert matched(model_from_urls(["/", listed]), asked) == listed


@pytest.mark.parametrize("asked", ["/X", "/xindex.html", "/x//", "/x/y", "//x", "/"])
def test_near_misses_do_not_match(asked):
    assert matched(model_from_urls(["/x"]), asked) is None


def test_aliases_that_are_listed_apart_stay_apart():
    model = model_from_urls(["/x/", "/x"])
    assert [matched(model, url) for url in ["/x", "/x/", "/x/index.html"]] == ["/x", "/x/", "/x/"]


def test_only_query_keys_that_the_sitemap_uses_count():
    model = model_from_urls(["/item", "/item?id=2&view=a+b", "/about"])
    assert matched(model, "/item?utm_medium=x&view=a%20b&id=2") == "/item?id=2&view=a+b"
    assert matched(model, "/item?fbclid=1") == "/item"
    assert matched(model, "/item?id=3") is None
    assert matched(model, "/about?id=2") is None


def test_every_spelling_of_the_same_bytes_matches_and_the_sitemaps_is_kept():
    model = model_from_urls(["/caf%c3%a9", "/über", "/a%2Fb", "/latin%E9"])
    assert matched(model, "/café") == matched(model, "/caf%C3%A9") == "/caf%c3%a9"
    assert matched(model, "/%C3%BCber") == "/über"
    assert matched(model, "/a%2Fb") == "/a%2Fb"
    assert model.match("", b"/latin\xe9", b"\xff=\xfe").url == "/latin%E9"
    assert matched(model, "/latiné") is None


def test_duplicates_are_one_page():
    urls = ["https://a.test/é", "http://www.a.test/%C3%A9", "https://A.test:443/é#top"]
    assert model_from_urls(urls).node_ids == ["/é"]


def test_only_the_very_url_is_exact():
    model = model_from_urls(["/x/", "/p?id=1"])
    x, p = model.pages
    assert model.is_exact(x, b"/x/", b"") and model.is_exact(p, b"/p", b"id=1")
    assert not model.is_exact(x, b"/x", b"")
    assert not model.is_exact(x, b"/x/", b"q=spam")
    assert not model.is_exact(p, b"/p", b"id=1&q=spam")


def test_one_host_matches_under_any_name():
    assert matched(model_from_urls(["https://example.com/a"]), "/a", "localhost") == "/a"


def test_several_hosts_are_kept_apart_and_others_pass():
    model = model_from_urls(["https://a.test/", "https://bü.test/", "https://a.test/only"])
    assert matched(model, "/", "A.test:8000") == "//a.test/"
    assert matched(model, "/", "xn--b-eha.test") == "//xn--b-eha.test/"
    assert matched(model, "/only", "xn--b-eha.test") is None
    assert matched(model, "/", "c.test") is None
    assert model.match_url("/") is None
    assert model.match_url("/only").id == "//a.test/only"
    assert model.match_url("/", model.pages[1]) is model.pages[1]
    assert [(link.source, link.target) for link in model.links()] == [(0, 2)]


def test_history_survives_a_respelled_url_or_a_change_in_the_number_of_hosts():
    one = model_from_urls(["https://a.test/news/"])
    assert one.node("/news") == one.node("//a.test/news/") == 0
    assert one.node("//b.test/news/") is None
    assert model_from_urls(["https://b.test/", "https://a.test/news/"]).node("/news/") == 1


@pytest.mark.parametrize(
    ("href", "expected"),
    [
        ("b", "/docs/b"),
        (" ../#top ", "/"),
        ("/docs/./b?utm=1", "/docs/b"),
        ("//www.example.com/docs/b", "/docs/b"),
        ("https://other.test/docs/b", None),
        ("//other.test/", None),
        ("mailto:a@example.com", None),
        ("javascript:void(0)", None),
        ("http://[bad/", None),
    ],
)
def test_links_on_a_page(href, expected):
    model = model_from_urls(f"https://example.com{url}" for url in ["/", "/docs/a", "/docs/b"])
    page = model.match_url(href, model.pages[1])
    assert (page and page.id) == expected


def test_a_referer_counts_only_from_this_site():
    model = model_from_urls(["https://example.com/a"])
    assert model.match_referer("http://localhost:8000/a", "localhost:8000").id == "/a"
    assert model.match_referer("https://example.com/a", "backend").id == "/a"
    for referer in ["https://search.test/a", "/a", "http://[bad/", "android-app://x/a", ""]:
        assert model.match_referer(referer, "example.com") is None


@pytest.mark.parametrize(
    "url",
    ["https://a.test//evil.test/", "//evil.test/", "/\\evil.test", "/\t/evil.test", "javascript:1"],
)
def test_a_url_that_could_lead_off_the_site_is_refused(url):
    with pytest.raises(AdaptError, match="neither a path"):
        model_from_urls([url])


def test_rewrite_maps_a_family_to_one_node():
    rewrite = {"/blog/*": "/blog/", "/amp/*": "/*", "/?p=*": "/about"}
    model = model_from_urls(
        ["/", "/about", "/blog/", "/blog/page/2", "/50%25"], Rules(rewrite=rewrite)
    )
    assert model.node_ids == ["/", "/about", "/blog/", "/50%25"]
    assert matched(model, "/blog/page/2") == matched(model, "/blog/page/77?x=1") == "/blog/"
    assert matched(model, "/amp/about?utm=1") == matched(model, "/?p=7") == "/about"
    assert matched(model, "/amp/50%25") == "/50%25"
    assert matched(model, "/amp/unlisted") is None


def test_a_renamed_page_keeps_its_history_but_its_old_url_is_not_served():
    model = model_from_urls(["/", "/new"], Rules(renamed={"/first": "/second", "/second": "/new"}))
    assert model.node("/first") == model.node("/second") == 1
    assert model.match_url("https://example.com/first?utm=1").id == "/new"
    assert matched(model, "/first") is None


def test_naming_the_hosts_keeps_other_tenants_out():
    model = model_from_urls(["https://a.test/x"], Rules(hosts=["a.test", "localhost:8000"]))
    assert matched(model, "/x", "www.a.test") == matched(model, "/x", "localhost") == "/x"
    assert matched(model, "/x", "b.test") is matched(model, "/x", "") is None
    assert model.match_url("https://b.test/x") is None
    assert model.match_url("/x").id == "/x"
