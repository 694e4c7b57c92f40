"""Blocks on pages that the sitemap lacks, and on the 404 page."""

import gzip

import pytest

from tests.support.apps import URLS, Answer, WrappedSite, page
from tests.support.clients import BOT, Browser
from tests.support.sites import make_site, run
from wsdm_adapt.config import load_config
from wsdm_adapt_asgi.static import static_site

BASKET = '[unlisted]\npages = ["/basket/", "/orders/*"]\n'
NOT_FOUND = "[unlisted]\nnot_found = true\n"
GUIDES = ["/", "/guides/", "/guides/install", "/guides/install-plugins", "/pricing", "/drafts/plan"]
MISSING = Answer(page("Not found"), status=404)


def test_the_basket_gets_the_trails_block_and_leaves_no_trace(open_site):
    site = open_site(BASKET)
    browser = site.browser("/a", "/b")
    reply = browser.click("/orders/s3cret?key=s3cret")
    assert reply.links == ["/", "/c", "/d"]
    assert reply.body.replace(reply.block, b"") == page("Title of /orders/s3cret")
    assert reply.block + b"</main>" in reply.body and b"s3cret" not in reply.block
    assert (reply.header("cache-control"), reply.all("set-cookie")) == ("private, no-cache", [])
    for stranger in {}, {"sec-gpc": "1"}, {"user-agent": BOT}:
        reply = site.browser(headers=stranger).get("/basket")
        assert (reply.links, reply.all("set-cookie")) == (URLS[1:], [])
        assert "private" in reply.header("cache-control")
    site.assert_untouched("/elsewhere")
    site.assert_untouched("/basket/", method="POST")
    assert site.trails() == [["/a", "/b"]]
    assert site.steps() == {}
    assert not any("basket" in text or "s3cret" in text for text in site.offered().values())


def test_an_unlisted_page_that_caches_may_share_is_the_same_for_everyone(open_site):
    site = open_site(BASKET)
    site.answers["/basket/"] = Answer(headers={"Cache-Control": "public, max-age=60"})
    replies = [site.browser(*trail).get("/basket/") for trail in ([], ["/a", "/b"])]
    assert replies[0] == replies[1] and replies[0].links == URLS[1:]
    assert replies[0].header("cache-control") == "public, max-age=60"


def test_only_a_copy_with_the_current_page_level_block_is_revalidated(open_site):
    def host(request):
        is_same = request.headers.get("if-none-match") == '"v1"'
        return Answer(b"" if is_same else page(), {"ETag": '"v1"'}, 304 if is_same else 200)

    site = open_site(BASKET)
    site.answers["/basket/"] = host
    stranger, visitor = site.browser(headers={"sec-gpc": "1"}), site.browser("/a")
    condition = {"if-none-match": stranger.get("/basket/").header("etag")}
    assert stranger.get("/basket/", condition).status == 304
    assert stranger.get("/basket/", {"if-none-match": '"v1"'}).links == URLS[1:]
    reply = visitor.get("/basket/", condition)
    assert (reply.links, reply.all("etag")) == (["/", "/b", "/c", "/d"], [])
    assert site.steps() == {}


def test_an_unlisted_pages_refusal_withdraws_no_listed_page(open_site):
    site = open_site(BASKET)
    site.answers["/basket/"] = Answer(status=403)
    site.assert_untouched("/basket/")
    assert "/" in site.offered()


def test_pins_exclusions_and_experiment_groups_hold_for_unlisted_pages(open_site):
    site = open_site(BASKET + '[editorial]\nexclude = "/c"\npin = { "/basket/" = "/d" }')
    assert site.browser("/a").get("/basket/").links == ["/d", "/", "/b"]
    groups = "[experiment.none]\nblock = false\nshare = 1e12\n[experiment.own]"
    site = open_site(f'{BASKET}[goal]\npages = "/d"\n{groups}')
    assert not site.browser("/a").get("/basket/").block


@pytest.fixture(scope="module")
def guides(tmp_path_factory, protocol):
    toml = f'hosts = "example.com"\n{NOT_FOUND}[editorial]\nexclude = "/drafts/*"'
    site = WrappedSite(tmp_path_factory.mktemp("site"), protocol, toml, urls=GUIDES, policy=None)
    yield site
    site.close()


@pytest.mark.parametrize(
    ("url", "links"),
    [
        ("/docs/instal.html", ["/guides/install", "/guides/install-plugins"]),
        ("/pricnig?q=<script>", ["/pricing"]),
        ("/guides/zebra", ["/guides/"]),
        ("/zebra", None),
        ("/plan", None),
        ("/pricing.png", None),
        ("/.git/pricing", None),
    ],
)
def test_the_404_page_offers_what_fits_to_everyone_alike(guides, url, links):
    guides.answers[url.partition("?")[0]] = MISSING
    if links is None:
        guides.assert_untouched(url)
        return
    reply = guides.browser("/pricing", "/guides/").get(url)
    assert (reply.status, reply.links) == (404, links)
    assert reply.body.replace(reply.block, b"") == MISSING.body and b"script" not in reply.block
    assert reply.headers == [
        ("content-type", "text/html; charset=utf-8"),
        ("content-length", str(len(reply.body))),
    ]
    assert guides.browser(headers={"user-agent": BOT}).get(url) == reply


def test_only_an_html_404_of_this_site_gets_the_block(guides):
    for answer in (
        Answer(),
        Answer(status=500),
        Answer(b"{}", {"Content-Type": "application/json"}, 404),
        Answer(headers={"WSDM-Adapt": "off"}, status=404),
    ):
        guides.answers["/old/pricing"] = answer
        guides.assert_untouched("/old/pricing")
    guides.answers["/old/pricing"] = MISSING
    guides.assert_untouched("/old/pricing", method="POST")
    guides.assert_untouched("/old/pricing", {"host": "other.example"})
    assert not guides.browser().get("/old/pricing", method="HEAD").all("content-length")
    packed = gzip.compress(MISSING.body)
    guides.answers["/old/pricing"] = Answer(
        [packed[:9], packed[9:]], {"Content-Encoding": "gzip"}, 404
    )
    assert b'href="/pricing"' in gzip.decompress(guides.browser().get("/old/pricing").body)


def test_cards_come_with_their_stylesheet_and_a_host_may_render_the_links(open_site):
    site = open_site(f'{BASKET}not_found = true\n[block]\nlayout = "cards"', urls=GUIDES)
    site.answers["/pricnig"] = MISSING
    site.answers["/orders/1"] = lambda seen: Answer(page(content=len(seen.adaptation.links)))
    browser = site.browser("/guides/")
    for url in "/basket/", "/pricnig":
        text = browser.get(url).text
        assert 'href="/pricing"' in text and "cards" in text and 'rel="stylesheet"' in text
    reply = browser.get("/orders/1")
    assert reply.body == page(content=5) and "private" in reply.header("cache-control")


def test_a_listed_page_that_is_gone_offers_the_others(open_site):
    site = open_site(NOT_FOUND, urls=GUIDES)
    site.answers["/guides/install"] = MISSING
    assert site.browser().get("/guides/install").links == ["/guides/install-plugins", "/guides/"]
    run("switch", "off", "-c", site.config)
    site.sync()
    site.assert_untouched("/guides/install")


@pytest.mark.parametrize(("toml", "links"), [("", ["/pricing"]), ("not_found = false", [])])
def test_serve_gives_the_block_to_a_folders_404_page(tmp_path, toml, links):
    config = make_site(tmp_path, GUIDES, f"[unlisted]\n{toml}")
    (tmp_path / "site").mkdir()
    (tmp_path / "site/404.html").write_bytes(MISSING.body)
    app = static_site(load_config(config), tmp_path / "site")
    reply = Browser(app).get("/plans/pricing.html")
    app.app.close()
    assert (reply.status, reply.links) == (404, links)
