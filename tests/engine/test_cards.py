"""Links with attributes, and the block as cards."""

import pickle
import re
import threading
from datetime import UTC, date, datetime
from types import SimpleNamespace

import lxml.html
import pytest
from django.template import Context
from django.template import Engine as DjangoTemplates
from werkzeug.serving import make_server

from tests.support.clients import Browser
from tests.support.described_sites import DescribedSite, document, product, text_on, write_pages
from tests.support.servers import HOST, chromium
from tests.support.sites import run, write_sitemap
from wsdm_adapt import AdaptError, Link
from wsdm_adapt.context_processors import adaptation
from wsdm_adapt.engine.block.localising import format_date, format_price

CARDS = '[block]\nlayout = "cards"\n'
BRAND = '[attributes]\nbrand = ".brand"\n'
SAYING = 'Boils "fast" & <quietly>'
PAGES = {
    "/": document("Start", text_on("a", "start"), language="de"),
    "/kettle/": product(
        "Kessel",
        text_on("a", "kettle"),
        1299.5,
        image="http://example.com/kettle.png",
        description=SAYING,
        body='<p class="brand">Acme</p>',
        language="de",
    ),
    "/news/": document(
        "Neues",
        text_on("a", "news"),
        image="https://cdn.example.org/news.png?w=1&h=2",
        datePublished="2025-03-31",
        description="Wort " * 50,
        language="de",
    ),
    "/plain/": document("Schlicht", text_on("a", "plain"), language="de"),
}


def host(html=PAGES["/"], headers=()):
    def app(environ, start_response):
        start_response("200 OK", [("Content-Type", "text/html; charset=utf-8"), *headers])
        return [html.encode()]

    return app


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    return DescribedSite(tmp_path_factory.mktemp("site"), PAGES, BRAND)


def test_a_link_has_its_pages_attributes_and_is_still_a_tuple_of_five(site):
    links = {link.url: link for link in site.engine(BRAND).recommend(["/"])}
    kettle, news = pickle.loads(pickle.dumps(links["/kettle/"])), links["/news/"]
    assert (kettle.price, kettle.currency, kettle.available) == (1299.5, "EUR", True)
    assert (kettle.title, kettle.brand, kettle.price_text) == ("Kessel", "Acme", "1.299,50\xa0€")
    assert (news.published, news.date_text) == (datetime(2025, 3, 31, tzinfo=UTC), "31. März 2025")
    assert (news.price, news.brand, news.get("colour", "none")) == (None, None, "none")
    url, title, score, reason, emphasis = kettle
    assert kettle == Link(url, title, score, reason, emphasis)
    assert list(kettle._asdict()) == ["url", "title", "score", "reason", "emphasis"]
    assert not hasattr(kettle, "prise")


def test_a_template_has_them_as_text(site, worker):
    template = site.folder / "block.html"
    toml = f'{BRAND}[block]\ntemplate = "block.html"'
    template.write_text(
        "{% for link in links if link.brand %}{{ link.description }}|"
        "{{ link.price + 1 }}{% endfor %}"
    )
    body = Browser(worker(site.configure(toml), host())).get("/").body
    assert b"Boils &#34;fast&#34; &amp; &lt;quietly&gt;|1300.5" in body
    template.write_text("{{ links[0].imgae }}")
    with pytest.raises(AdaptError, match="imgae"):
        site.engine(toml)


@pytest.mark.parametrize("holder", ["META", "scope"])
def test_django_templates_get_the_links(site, worker, holder):
    source = "{% for link in wsdm_adapt.links %}{{ link.title }}={{ link.price_text }};{% endfor %}"

    def app(environ, start_response):
        request = SimpleNamespace(**{"META": {}, holder: environ})
        context = Context(adaptation(request), use_l10n=False, use_tz=False)
        html = DjangoTemplates().from_string(source).render(context)
        return host(html)(environ, start_response)

    body = Browser(worker(site.configure(BRAND), app)).get("/").body.decode()
    assert "Kessel=1.299,50\xa0€;" in body and "Neues=;" in body


@pytest.mark.parametrize(
    ("price", "currency", "language", "text"),
    [
        (39, "GBP", "en-GB", "£39.00"),
        (1299.5, "EUR", "fr", "1\u202f299,50\xa0€"),
        (1200, "JPY", "ja", "￥1,200"),
        (1200, "¥", "", "¥1,200"),
        (5, "$", "en", "$5.00"),
        (5, "kr", "sv", "5,00\xa0kr"),
        (5, "", "de-XX", "5,00"),
        (0, "EUR", "../x", "€0.00"),
    ],
)
def test_a_price_suits_the_language(price, currency, language, text):
    assert format_price(price, currency, language) == text


def test_a_date_in_an_unknown_language_can_be_read_in_any():
    days = [format_date(date(2025, 3, 4), each) for each in ("en-GB", "ja", "", "xx")]
    assert days == ["4 March 2025", "2025年3月4日", "2025-03-04", "2025-03-04"]


def test_a_card_has_picture_title_description_and_price_or_date(site, worker):
    browser = Browser(worker(site.configure(BRAND + CARDS), host()))
    nav = lxml.html.fromstring(browser.get("/").block)
    cards = {
        item.find(".//a").get("href"): [*item.xpath("img/@src"), *item.xpath(".//text()")]
        for item in nav.iter("li")
    }
    assert cards == {
        "/kettle/": ["/kettle.png", "Kessel", SAYING, "1.299,50\xa0€"],
        "/news/": [
            "https://cdn.example.org/news.png?w=1&h=2",
            "Neues",
            "Wort " * 31 + "Wort…",
            "31. März 2025",
        ],
        "/plain/": ["Schlicht"],
    }
    stylesheet = browser.get(nav[0].get("href"))
    assert (stylesheet.header("content-type"), stylesheet.header("set-cookie")) == (
        "text/css",
        None,
    )


def test_cards_are_a_list_where_the_policy_would_block_their_stylesheet(site, worker):
    app = host(headers=[("Content-Security-Policy", "style-src 'nonce-a'")])
    reply = Browser(worker(site.configure(BRAND + CARDS), app)).get("/")
    assert len(reply.links) == 3
    assert not re.search(b"<img|<link|cards", reply.block)


def test_under_a_base_every_url_of_a_card_is_whole(site, worker):
    app = host(document("Start", head='<base href="https://cdn.example.org/">'))
    block = Browser(worker(site.configure(BRAND + CARDS), app)).get("/").block
    urls = lxml.html.fromstring(block).xpath("//@href | //@src")
    assert len(urls) == 6 and all(url.startswith("https://") for url in urls)
    assert "https://example.com/kettle.png" in urls


def test_init_chooses_cards_by_the_pictures_and_build_writes_their_stylesheet(tmp_path):
    def init(name, pages):
        folder, config = tmp_path / name / "site", tmp_path / name / "adapt.toml"
        write_pages(folder, pages)
        write_sitemap(folder / "sitemap.xml", [f"/blog{url}" for url in pages])
        run("init", folder, "--consent", "none", "-c", config)
        return folder, config

    assert 'layout = "list"' in init("half", PAGES)[1].read_text()
    folder, config = init("most", {url: PAGES[url] for url in ("/", "/kettle/", "/news/")})
    stylesheet, home = folder / "wsdm-adapt-cards.css", folder / "index.html"
    run("build", folder, "-c", config)
    assert '<link rel="stylesheet" href="/blog/wsdm-adapt-cards.css?v=' in home.read_text()
    assert "@container" in stylesheet.read_text()
    assert "Changed 0 files" in run("build", folder, "-c", config).stdout
    config.write_text(config.read_text().replace('layout = "cards"', 'layout = "list"'))
    run("build", folder, "-c", config)
    assert not stylesheet.exists() and "<img" not in home.read_text()


SHIFTS = """() => new Promise(done => {
  const observer = new PerformanceObserver(() => {});
  observer.observe({type: "layout-shift", buffered: true});
  requestAnimationFrame(() => done(observer.takeRecords().length));
})"""
BOXES = "each => each.map(item => item.getBoundingClientRect().toJSON())"


def test_a_browser_shows_cards_that_fit_and_shift_nothing(site, worker):
    # No picture loads, which is the hardest case for a layout that must not move.
    headers = [("Content-Security-Policy", "default-src 'self'; img-src 'none'")]
    html = PAGES["/"].replace("<html", '<html dir="rtl"').replace("</main>", "</main>The end")
    with chromium() as new_tab:
        for toml in ("", "[cache]\nfragment = true"):
            app = worker(site.configure(BRAND + CARDS + toml), host(html, headers))
            server = make_server(HOST, 0, app, threaded=True)
            threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
            try:
                tab = new_tab()
                tab.goto(f"http://{HOST}:{server.port}/")
                if toml:
                    tab.wait_for_selector("[data-settled]")
                assert tab.evaluate(SHIFTS) == 0
                first, second, _ = tab.locator("nav li").evaluate_all(BOXES)
                assert first["top"] == second["top"] and first["left"] > second["left"]
                tab.set_viewport_size({"width": 390, "height": 800})
                first, second, _ = tab.locator("nav li").evaluate_all(BOXES)
                assert first["bottom"] < second["top"] and first["width"] > 350
                assert tab.evaluate("document.documentElement.scrollWidth") == 390
                tab.emulate_media(media="print")
                assert tab.locator("nav").is_hidden()
            finally:
                server.shutdown()
                server.server_close()
                app.close()
