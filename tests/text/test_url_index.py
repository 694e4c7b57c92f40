import pytest

from wsdm_adapt.text.url_index import UrlSearch, pack_url_index

TITLES = {
    "/": "Home",
    "/about/": "Who we are",
    "/blog/": "Blog",
    "/blog/2023/sourdough-starter/": "Feeding a sourdough starter",
    "/blog/2024/sourdough-bread-for-beginners/": "Sourdough bread for beginners",
    "/blog/2024/the-logic-of-rye/": "The logic of rye",
    "/docs/getting-started.html": "First steps",
    "/docs/installation.html": "Installation",
    "/docs/chapter-12.html": "Chapter 12",
    "/de/docs/installation.html": "Installation",
    "/shop/copper-kettle_4711/": "Copper kettle",
    "/shop/p/93": "Cast iron skillet",
    "/caf%C3%A9/": "Café",
    "/index.php?title=Rye_flour": "Rye flour",
    "/ja/1": "天然酵母のパン",
}
URLS = list(TITLES)
INDEX = UrlSearch(pack_url_index(((n, url, TITLES[url]) for n, url in enumerate(URLS)), len(URLS)))


@pytest.mark.parametrize(
    ("missing", "meant"),
    [
        ("/abuot", "/about/"),
        ("/about-us.php", "/about/"),
        ("/blgo/", "/blog/"),
        ("/2019/05/17/sourdough-starter.html", "/blog/2023/sourdough-starter/"),
        ("/blog/sourdogh-startre", "/blog/2023/sourdough-starter/"),
        ("/blog/2024/sourdough-bread-for-begi", "/blog/2024/sourdough-bread-for-beginners/"),
        ("/manual/GettingStarted", "/docs/getting-started.html"),
        ("/gettingstarted", "/docs/getting-started.html"),
        ("/docs/install", "/docs/installation.html"),
        ("/de/installation", "/de/docs/installation.html"),
        ("/product/4711", "/shop/copper-kettle_4711/"),
        ("/products/cast-iron-skillet/5521", "/shop/p/93"),
        ("/cafe", "/caf%C3%A9/"),
        ("/index.php?title=Rye_fluor", "/index.php?title=Rye_flour"),
        ("/天然酵母", "/ja/1"),
    ],
)
def test_the_page_that_was_meant_comes_first(missing, meant):
    assert URLS[INDEX.best_fits(missing, 5)[0][0]] == meant


@pytest.mark.parametrize(
    "missing",
    ["/login", "/admin/", "/12", "/the-zebra", "/blog/zebra", "/product/4712", "/", "/%FF/" * 50],
)
def test_nothing_is_offered_where_nothing_fits(missing):
    assert INDEX.best_fits(missing, 5) == []
