"""What a block leaves out by default, and that it fills all the same."""

from datetime import UTC, datetime

import pytest

from tests.support.clients import Browser
from tests.support.described_sites import DescribedSite, document, product, text_on
from tests.support.recommenders import prose
from tests.support.sites import Clock, run

EXPIRY = datetime(2030, 1, 1, tzinfo=UTC)
POSTS = [f"/posts/{name}/" for name in ("one", "two", "three", "four", "five", "six")]
TAGS = [f"/tags/t{number}/" for number in range(40)]
EVERY_PAGE = """when load do forEach n in Nodes:
  addSessionLink(nA, currentSession(), currentNode(), n)"""

UNWANTED = {
    "/sold/": (product("Lamp", text_on("a", "sold"), stock="OutOfStock"), "sold out"),
    "/over/": (document("Over", text_on("a", "over"), expires="2020-01-01"), "expired"),
    "/hidden/": (
        document("Hidden", text_on("a", "hidden"), '<meta name="robots" content="noindex">'),
        "noindex",
    ),
    "/oops/": (document("Page not found", "Sorry."), "error page"),
    "/moved/": (document("Moved", "", '<meta http-equiv="refresh" content="0;url=/">'), "redirect"),
    "/enter/": (document("Members", body='<form><input type="password"></form>'), "sign-in"),
    "/search/": (document("Search", "Type a word."), "search page"),
    "/thank-you/": (document("Thanks", "It is on its way."), "receipt"),
}


def links_to(urls):
    return "<ul>" + "".join(f'<li><a href="{url}">Read {url}</a></li>' for url in urls) + "</ul>"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    pages = {url: document(f"Post {url[7:-1]}", text_on("a", url)) for url in POSTS}
    first = text_on("a", POSTS[0])
    # These links give blend a reason to offer each of the pages that a block must leave out.
    more = f"<p>{prose('z')}</p>" + links_to(["/fair/", "/amp/one/", *UNWANTED])
    pages[POSTS[0]] = document("Post one", first, body=more)
    pages["/print/one/"] = document("Print version", first, body=more)
    canonical = f'<link rel="canonical" href="https://example.com{POSTS[0]}">'
    pages["/amp/one/"] = document("In short", text_on("a", "amp"), canonical)
    pages["/fair/"] = document("Fair", text_on("a", "fair"), expires=EXPIRY.isoformat())
    pages |= {url: html for url, (html, _) in UNWANTED.items()}
    return DescribedSite(tmp_path_factory.mktemp("site"), pages)


@pytest.mark.parametrize("policy", ["blend", "every.asl"])
def test_only_destinations_are_offered_and_no_copy_of_the_page_being_read(site, policy):
    (site.folder / "every.asl").write_text(EVERY_PAGE)
    offers = site.offers(POSTS[0], f'[policy]\nuse = "{policy}"', 50, clock=Clock())
    assert sorted(offers) == sorted([*POSTS[1:], "/fair/"])


def test_another_page_offers_one_of_the_copies(site):
    offers = site.offers(POSTS[1], limit=50)
    assert len({POSTS[0], "/print/one/", "/amp/one/"}.intersection(offers)) == 1


def test_each_page_that_is_left_out_has_a_reason(site):
    snapshot = site.engine().snapshot
    page, why_not = snapshot.model.match_url, snapshot.offerable.why_not
    for url, (_, words) in UNWANTED.items():
        assert words in why_not(page(url))
    assert why_not(page("/amp/one/")) is None
    assert "copy" in why_not(page("/amp/one/"), page(POSTS[0]))


def test_allow_lifts_the_guesses_and_keep_the_rest_but_nothing_lifts_noindex(site):
    allowed = set(site.offers(POSTS[0], '[editorial]\nallow = "*"', 50))
    assert site.pages.keys() - allowed == {POSTS[0], "/sold/", "/over/", "/hidden/"}
    kept = site.offers(POSTS[0], '[editorial]\nkeep = ["sold-out", "expired"]', 50)
    assert UNWANTED.keys() & kept == {"/sold/", "/over/"}


def test_a_pin_gives_way_and_check_says_why(site):
    toml = '[editorial.pin]\n"*" = ["/sold/", "/posts/six/"]'
    assert site.offers(POSTS[0], toml)[0] == "/posts/six/"
    output = run("check", "-c", site.configure(toml)).stdout
    assert "/sold/ is never offered. It is sold out." in output


def test_a_pin_by_name_outranks_a_guess_at_a_pages_kind(site):
    [url] = [url for url, (_, words) in UNWANTED.items() if "sign-in" in words]
    assert site.offers(POSTS[0], f'[editorial.pin]\n"*" = ["{url}"]')[0] == url
    assert url not in site.offers(POSTS[0], f'[editorial.pin]\n"*" = ["{url}*"]')


def test_a_page_leaves_when_the_clock_passes_its_end(site, worker):
    clock = Clock(EXPIRY.timestamp() - 1)
    engine = site.engine("[block]\nlinks = 50", clock=clock)
    app = worker(site.configure("[block]\nlinks = 50"), clock=clock)

    def is_offered():
        app.engine.sync()
        live = "/fair/" in Browser(app).get(POSTS[0]).links
        return live, "/fair/" in [link.url for link in engine.recommend([POSTS[0]])]

    assert is_offered() == (True, True)
    clock.advance(1)
    assert is_offered() == (False, False)


def test_a_post_among_forty_tag_pages_offers_its_sisters_and_one_list_at_most(tmp_path):
    pages = {}
    for number, url in enumerate(POSTS):
        own = TAGS if number == 0 else TAGS[:2]
        text = prose(chr(97 + number), 300)
        pages[url] = document(f"Post {number}", text, body=links_to(own))
        # Tags fill the sitemap around the first post.
        for tag in TAGS if number == 0 else ():
            pages[tag] = document(f"Tag {tag[6:-1]}", body=links_to(POSTS[:1]))
    site = DescribedSite(tmp_path, pages)
    offers = site.offers(POSTS[0])
    assert set(offers) == set(POSTS[1:])
    boosted = site.offers(POSTS[0], """[editorial.boost]\n"/tags/*" = 50""")
    assert len(boosted) == 5
    assert len(set(boosted) & set(TAGS)) == 1
    pinned = site.offers(POSTS[0], f'[editorial.pin]\n"*" = {TAGS[-2:]}')
    assert pinned[:2] == TAGS[-2:]
    assert len(set(pinned) & set(POSTS)) == 3


def test_a_manual_keeps_to_its_version_and_other_pages_to_the_default(tmp_path):
    names = ("install", "use", "tune")
    pages = {
        f"/docs/{version}/{name}/": document(name, text_on(name, version + name))
        for version in ("1.0", "2.0", "10.0")
        for name in names
    }
    site = DescribedSite(tmp_path, pages | {"/blog/": document("Blog", text_on("use", "blog"))})
    assert sorted(site.offers("/docs/1.0/use/")) == [
        "/blog/",
        "/docs/1.0/install/",
        "/docs/1.0/tune/",
    ]
    assert sorted(site.offers("/blog/")) == sorted(f"/docs/10.0/{name}/" for name in names)


def test_two_links_never_read_the_same(tmp_path):
    urls = ["/", "/a/tools.html", "/b/tools.html", "/c/tools.html", "/x.html", "/y.html"]
    site = DescribedSite(tmp_path, {"/": document("Home", "Hello.")})
    # Pages that have not been read are named after the ends of their URLs.
    site.pages = dict.fromkeys(urls)
    titles = [link.title for link in site.engine().recommend(["/"])]
    assert len(titles) == len(set(titles)) >= 3


def test_a_canonical_url_that_the_whole_site_has_makes_no_copies(tmp_path):
    head = '<link rel="canonical" href="https://example.com/posts/one/">'
    pages = {url: document(url, text_on("a", url), head) for url in POSTS}
    assert len(DescribedSite(tmp_path, pages).offers(POSTS[1])) == 5
