import json
from datetime import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wsdm_adapt.places import AttributeSelector, Selectors
from wsdm_adapt.text import PageText
from wsdm_adapt.text.attributes import PageAttributes
from wsdm_adapt.text.builder import corpus_from_pages
from wsdm_adapt.text.dates import read_date
from wsdm_adapt.text.markup import read_html
from wsdm_adapt.text.prices import read_price
from wsdm_adapt.text.site_attributes import SiteAttributes

at = datetime.fromisoformat
KETTLE = "<main><h1>Kettle</h1></main>"


def read(html, *selectors, url="/shop/kettle/", robots=""):
    page = read_html(html.encode(), None, url, Selectors("", selectors), robots=robots)
    return page.attributes.known()


def json_ld(*data):
    return "".join(f'<script type="application/ld+json">{json.dumps(d)}</script>' for d in data)


def product(name="Kettle", **properties):
    return {"@type": "Product", "name": name, **properties}


def offer(price, availability="InStock"):
    state = f"https://schema.org/{availability}"
    return {"@type": "Offer", "price": price, "priceCurrency": "EUR", "availability": state}


def settled(*htmls):
    pages = [read_html(html.encode(), None, f"/{node}") for node, html in enumerate(htmls)]
    languages = dict.fromkeys(range(len(pages)), "en")
    table = corpus_from_pages(len(pages), languages, pages.__getitem__, lambda *_: None).attributes
    return [table[node] for node in range(len(pages))]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("£1,299.00", (1299, "GBP")),
        ("1.299,95\xa0€", (1299.95, "EUR")),
        ("1.299 €", (1299, "EUR")),
        ("1\u202f299,5 zł", (1299.5, "PLN")),
        ("CHF 1’299.50", (1299.5, "CHF")),
        ("49,- Kč", (49, "CZK")),
        ("19€99", (19.99, "EUR")),
        ("₹1,29,999", (129999, "INR")),
        ("Rs. 450", (450, "Rs")),
        ("１，２９９円", (1299, "JPY")),
        ("R$ 9,90", (9.9, "BRL")),
        ("From $.99 CAD", (0.99, "CAD")),
        ("2 for $15", (15, "$")),
        ("10 – 20 €", (10, "EUR")),
        ("KWD 1.250", (1.25, "KWD")),
        ("0.125 EUR", (0.125, "EUR")),
        ("1234.567", (1234.567, "")),
        ("12,5", (12.5, "")),
        ("Call 555 0100", None),
        ("$1.2.3", None),
        ("5 kraken", None),
    ],
)
def test_prices_as_shops_write_them(text, expected):
    assert read_price(text) == expected


@pytest.mark.parametrize(
    ("text", "language", "expected"),
    [
        ("2024-03-01T12:30:00.5+0200", "", "2024-03-01T12:30:00.5+02:00"),
        ("2024-03-01 12:30:00 -0500", "", "2024-03-01T12:30-05:00"),
        ("2024/3/1", "", "2024-03-01T00:00Z"),
        ("Fri, 01 Mar 2024 12:30:00 GMT", "", "2024-03-01T12:30Z"),
        ("Posted on March 1st, 2024, 4 p.m.", "", "2024-03-01T16:00Z"),
        ("1. März 2024", "", "2024-03-01T00:00Z"),
        ("1er juillet 2024", "", "2024-07-01T00:00Z"),
        ("1 de enero de 2024", "", "2024-01-01T00:00Z"),
        ("1 мая 2024 г.", "", "2024-05-01T00:00Z"),
        ("2024年3月1日", "", "2024-03-01T00:00Z"),
        ("1709296200", "", "2024-03-01T12:30Z"),
        ("01.03.2024", "", "2024-03-01T00:00Z"),
        ("3/31/2024", "", "2024-03-31T00:00Z"),
        ("01/03/2024", "en-us", "2024-01-03T00:00Z"),
        ("01/03/2024", "fr", "2024-03-01T00:00Z"),
        ("01/03/2024", "en", None),
        ("2024-02-30", "", None),
        ("0001-01-01T00:00:00Z", "", None),
        ("1970-01-01T01:00:00+01:00", "", None),
        ("yesterday", "", None),
    ],
)
def test_dates_as_pages_write_them(text, language, expected):
    assert read_date(text, language) == (expected and at(expected))


def test_a_graph_gives_the_pages_own_entities():
    home = "https://example.com/"
    here = f"{home}shop/kettle/"
    steps = [("Start", home), ("Kitchen", f"{home}kitchen/"), ("Kettle", here)]
    graph = [
        {"@type": "Store", "address": "3 Mill Lane", "image": "/shop.jpg", "description": "Ours"},
        {"@type": "WebSite", "url": home, "description": "A shop"},
        product("Mug", url=f"{home}shop/mug/", image="/mug.jpg", offers=offer(3)),
        {"@type": "ImageObject", "@id": f"{here}#picture", "url": "//cdn.example/a kettle.jpg"},
        {"@type": "ItemPage", "@id": here, "datePublished": "2024-03-01T12:00+02:00"},
        product(
            url=here,
            image={"@id": f"{here}#picture"},
            description="<p>Boils <b>fast</b> &amp; quietly.</p><script>alert(1)<\\/script>",
            keywords="steel, gift",
            offers=[offer("19.00", "OutOfStock"), offer("29.5"), offer("1,024.00")],
            isRelatedTo=product("Toaster", offers=offer(1)),
        ),
        {"@type": "BreadcrumbList", "itemListElement": [{"name": n, "item": u} for n, u in steps]},
    ]
    assert read(json_ld({"@graph": graph}) + KETTLE) == {
        "description": "Boils fast & quietly.",
        "image": "https://cdn.example/a%20kettle.jpg",
        "published": at("2024-03-01T12:00+02:00"),
        "section": "Kitchen",
        "tags": ("steel", "gift"),
        "price": 29.5,
        "currency": "EUR",
        "available": True,
        "types": ("Product", "ItemPage"),
    }


@pytest.mark.parametrize(
    ("properties", "expected"),
    [
        ({"offers": offer(5, "SoldOut")}, (5, False)),
        ({"offers": [offer(5, "Discontinued"), {"price": 7}]}, (7, None)),
        ({"offers": {"@type": "AggregateOffer", "lowPrice": "4,50"}}, (4.5, None)),
        ({"offers": {"lowPrice": 2, "offers": [offer(2, "SoldOut"), offer(3)]}}, (3, True)),
        ({"offers": {"lowPrice": 2, "offers": [offer(2, "SoldOut")]}}, (2, False)),
        ({"hasVariant": [{"offers": offer(9, "PreOrder")}, {"offers": offer(8)}]}, (8, True)),
        (
            {"offers": {"priceSpecification": [{"price": 9, "priceType": "ListPrice"}, offer(6)]}},
            (6, None),
        ),
        ({"offers": {"price": -1, "availability": {"@id": "schema:OutOfStock"}}}, (None, False)),
    ],
)
def test_the_price_is_the_lowest_that_can_be_paid(properties, expected):
    found = read(json_ld([product(**properties)]) + KETTLE)
    assert (found.get("price"), found.get("available")) == expected


@pytest.mark.parametrize(
    "markup",
    [
        json_ld(product("Mug", offers=offer(3)), product("Jug", offers=offer(4))),
        json_ld({"@type": "CollectionPage"}, product("Mug", offers=offer(3))),
        json_ld({"@type": "ItemList", "itemListElement": [product("Mug", offers=offer(3))]}),
        json_ld(product("Mug", offers=offer(3) | {"url": "/shop/mug/"})),
        '<ul><li itemscope itemtype="http://schema.org/Product"><a href="/mug">Mug</a>'
        '<p itemprop="offers" itemscope><span itemprop="price">3</span></li></ul>',
        '<article><a href="/mug">Mug</a><p class="price">€3</p><p class="stock">Sold out</article>',
        '<div><div class="plan"><b class="price">€3</b></div><div class="plan">€9</div></div>',
        '<aside><p class="price">€3</p></aside><p class="price" hidden>€3</p>',
        '<label>Large <span class="stock out-of-stock">Sold out</span></label>',
        "<p>€3</p><p>It cost <b>€3</b> in 1990.</p>",
    ],
)
def test_what_is_said_of_other_things_is_not_the_pages(markup):
    assert not {"price", "available"} & read(f"<main><h1>Kettle</h1>{markup}</main>").keys()


def test_microdata_keeps_nested_items_apart():
    html = """<div itemscope itemtype="https://schema.org/Product"><h1 itemprop="name">Kettle</h1>
    <p itemprop="review" itemscope itemtype="https://schema.org/Review">
      <span itemprop="description">Too loud</span>
      <meta itemprop="datePublished" content="2020-01-05">
    </p><img itemprop="image" src="k.jpg"><p itemprop="description">Boils <i>fast</i>.</p>
    <div itemprop="offers" itemscope><b itemprop="price">$1,299.00</b>
      <meta itemprop="priceCurrency" content="cad">
      <link itemprop="availability" href="http://schema.org/OutOfStock"></div></div>"""
    assert read(html) == {
        "description": "Boils fast.",
        "image": "/shop/kettle/k.jpg",
        "price": 1299,
        "currency": "CAD",
        "available": False,
        "types": ("Product",),
    }


def test_meta_tags_fill_in_what_structured_data_lacks():
    tags = [
        ("og:image", "javascript:alert(1)"),
        ("twitter:image", "http://localhost:8000/k.jpg"),
        ("description", "The &lt;div&gt; element"),
        ("article:published_time", "2020-01-01"),
        ("article:modified_time", "2024-04-01T08:00:00Z"),
        ("article:section", "Kitchen"),
        *(("article:tag", tag) for tag in ("Tea, green", "Steel")),
        ("product:price:amount", "24,90"),
        ("product:price:currency", "EUR"),
        ("product:availability", "out of stock"),
    ]
    html = "".join(f'<meta property="{name}" content="{value}">' for name, value in tags)
    html += '<link rel="canonical" href="../kettle"><script type="application/ld+json">{</script>'
    assert read(html + json_ld({"@type": "Article", "datePublished": "2024-03-01"})) == {
        "description": "The <div> element",
        "image": "/k.jpg",
        "canonical": "/shop/kettle",
        "published": at("2024-03-01T00:00Z"),
        "modified": at("2024-04-01T08:00Z"),
        "section": "Kitchen",
        "tags": ("Tea, green", "Steel"),
        "price": 24.9,
        "currency": "EUR",
        "available": False,
        "types": ("Article",),
    }


def test_when_a_page_expires():
    event = {"@type": "MusicEvent", "startDate": "2025-06-01", "endDate": "2025-06-25"}
    job = {"@type": "JobPosting", "validThrough": "2025-06-25T23:59:59"}
    for found in (
        read(json_ld(event)),
        read(json_ld(job)),
        read('<meta property="article:expiration_time" content="2025-06-25">'),
        read('<meta name="robots" content="unavailable_after: 2025-06-25T23:59:59Z">'),
        read(KETTLE, robots="unavailable_after: 25 Jun 2025 23:59:59 GMT"),
    ):
        assert found["expires"] == at("2025-06-25T23:59:59Z")
    assert "expires" not in read(json_ld(event, {"@type": "NewsArticle"}))
    assert "expires" not in read(json_ld(product(offers={"validThrough": "2025-06-25"})))


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ("NOINDEX,follow", True),
        ("nofollow noindex", True),
        ("none", True),
        ("max-snippet:5, noindex", True),
        ("index, max-image-preview: none", False),
        ("index, max-image-preview:none", False),
    ],
)
def test_noindex(rules, expected):
    assert ("noindex" in read(f'<meta name="robots" content="{rules}">')) is expected
    assert ("noindex" in read(KETTLE, robots=f"otherbot: noindex\n{rules}")) is expected


def test_a_page_that_declares_nothing_is_read_around_its_heading():
    html = """<header><h1><a href="/">Shop</a></h1><img src="/top.jpg"><p class="price">£0</header>
    <ol class="breadcrumb"><li><a href="/">Home</a><li><a href="/kitchen/">Kitchen</a>
      <li class="active">A kettle<li><a href="/source.txt">Source</a></ol>
    <article><a href="/sale/"><img src="/sale.jpg"></a><img src="/tick.png" width="16">
      <a href="/big.jpg"><img src="data:image/gif;base64,R0" data-src="/kettle.jpg"></a>
      <h1>Kettle</h1><p class="price"><del>£45</del> £39<sup>50</sup></p>
      <p class="outofstock availability">Niet leverbaar</p>
      <footer><time datetime="2024-03-01">Friday</time></footer></article>"""
    page = settled(html)[0]
    assert (page.image, page.section) == ("/kettle.jpg", "Kitchen")
    assert (page.price, page.currency, page.available) == (39.5, "GBP", False)
    assert page.published == at("2024-03-01T00:00Z")


def test_a_picture_or_description_that_most_pages_share_is_no_pages_own():
    def page(number, declared, shown):
        return f"""<meta property="og:image" content="/{declared}.jpg">
        <meta name="description" content="All about kettles."><main><h1>Page {number}</h1>
        <img src="/{shown}.jpg"><p>The opening paragraph of page {number}, which is its own."""

    found = settled(
        page(0, "own", "a"), page(1, "site", "b"), *(page(n, "site", "band") for n in (2, 3, 4))
    )
    assert [each.image for each in found] == ["/own.jpg", "/b.jpg", "", "", ""]
    assert found[3].description == "The opening paragraph of page 3, which is its own."


def test_the_owners_selectors_come_first():
    html = """<h1>Kettle</h1><b id="cost">1.299</b><p class="gone">Weg</p><p class="by">Ann
    <a rel="tag">Tea</a><a rel="tag">Steel</a>
    <p data-grams="1,250 g"><div id="hero"><img src="/k.jpg">"""
    assert read(
        json_ld(product(offers=offer(5), description="Boils.")) + html,
        AttributeSelector("price", "#cost"),
        AttributeSelector("available", ".gone", value=False),
        AttributeSelector("description", ".missing"),
        AttributeSelector("tags", "[rel=tag]"),
        AttributeSelector("image", "#hero"),
        AttributeSelector("title", "h1"),
        AttributeSelector("weight", "[data-grams]", "data-grams", "number"),
    ) == {
        "title": "Kettle",
        "description": "Boils.",
        "image": "/k.jpg",
        "tags": ("Tea", "Steel"),
        "price": 1299,
        "currency": "EUR",
        "available": False,
        "types": ("Product",),
        "weight": 1250,
    }


@pytest.mark.parametrize(
    "url",
    [
        "data:image/png,x",
        " JAVA\tSCRIPT:x",
        "/\\evil.example/",
        "https://a:b@c/",
        "http://[",
        "x" * 3000,
    ],
)
def test_an_image_is_a_web_address(url):
    assert "image" not in read(json_ld(product(image=url)))


def test_size_and_nesting_are_limited():
    deep = '<script type="application/ld+json">' + "[" * 100_000 + "</script>"
    loop = {"@type": "Product", "@id": "#a", "offers": {"@id": "#a"}, "image": {"@id": "#a"}}
    many = loop | {"description": "long " * 20_000, "keywords": [*map(str, range(5_000))]}
    found = read(deep + json_ld(many) + "<h1>Kettle</h1>" + '<b class="price" itemscope>' * 300)
    assert (len(found["description"]), len(found["tags"])) == (300, 30)


KEYS = st.sampled_from(
    [
        *("@type", "@id", "@graph", "offers", "price", "image", "url", "name", "keywords", "item"),
        *("mainEntity", "availability", "datePublished", "itemListElement", "priceCurrency"),
    ]
)
WORDS = st.sampled_from(["Product", "WebPage", "BreadcrumbList", "#a", "9999-12-31", "9" * 400])
JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.text(max_size=5) | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=5),
    max_leaves=12,
)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.dictionaries(KEYS, JSON), st.sampled_from(["Product", "WebPage", "BreadcrumbList"]))
def test_any_json_gives_values_that_can_be_stored(properties, type):
    found = read(json_ld({"@type": type} | properties) + KETTLE)
    json.dumps(found, allow_nan=False, default=datetime.timestamp, ensure_ascii=False).encode()


def test_pages_that_only_the_sitemap_knows_do_not_hide_a_shared_picture():
    site = SiteAttributes(dict.fromkeys(range(100), '{"modified": "2024-03-01"}'))
    for node in range(3):
        site.add(node, "", PageText(attributes=PageAttributes(image="/logo.png")))
    assert set(site.settled().values()) == {PageAttributes(modified=at("2024-03-01T00:00Z"))}
