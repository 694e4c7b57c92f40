"""`wsdm-adapt serve` behind nginx, set up as in the manual and read in Chromium."""

import re
from pathlib import Path

import pytest

from tests.support.apps import UNSEEN
from tests.support.servers import Server, nginx
from tests.support.sites import eventually, make_site, run, stored_trails

DOCS = Path(__file__).parents[2] / "docs"
MANUAL = "".join((DOCS / page).read_text("utf-8") for page in ["cdn.md", "static-sites.md"])
URLS = [f"/{name}.html" for name in "abcdefgh"]
A, B, C, D, E, F, G, H = URLS
# One line each, but for three that only a personal block reaches.
TITLES = dict.fromkeys(URLS, "Short") | dict.fromkeys([F, G, H], "A title that wraps " * 4)
STRICT = "add_header Content-Security-Policy \"default-src 'self'\";"
WATCH = """
window.shift = 0;
window.violations = [];
new PerformanceObserver((list) => list.getEntries().forEach((each) => (shift += each.value)))
    .observe({ type: "layout-shift", buffered: true });
addEventListener("securitypolicyviolation", (event) => violations.push(event.violatedDirective));
"""
FRAME = "src => document.body.append(Object.assign(document.createElement('iframe'), { src }))"
AFTER_PAINT = "new Promise((go) => requestAnimationFrame(() => requestAnimationFrame(go)))"


def listings(language):
    return re.findall(rf"```{language}\n(.*?)```", MANUAL, re.DOTALL)


def build_site(folder, toml="", html="", css=""):
    config = make_site(folder, URLS, f"{toml}\n[block]\nlinks = 4\nprefetch = true", policy=UNSEEN)
    (public := folder / "public").mkdir()
    (public / "site.css").write_text(f"body {{ width: 24em; margin: auto }} {css}")
    for url, title in TITLES.items():
        (public / url[1:]).write_text(
            f'<!doctype html><title>{title} {url}</title><link rel="stylesheet" href="/site.css">'
            f'<link rel="icon" href="/site.css"><main><h1>{url}</h1>{html}</main>'
            "<footer><p>The end of the page</p></footer>"
        )
    run("index", public, "-c", config)
    return config


def serve(config, *folder):
    return Server(config.parent, "wsdm-adapt", "serve", *folder, "--port={port}")


def in_front(site, folder, recipe, more=STRICT):
    for written, here in {
        "listen 80;": "listen {port}; types { text/html html; text/css css; }",
        "http://127.0.0.1:8000;": f"{site.origin};",
        "/var/www/site;": f"{site.folder / 'public'}; {more}",
        "proxy_cache pages;": f"proxy_cache pages; {more}",
    }.items():
        recipe = recipe.replace(written, here)
    return nginx(folder, recipe)


class Reader:
    def __init__(self, new_tab, server):
        self.tab, self.origin = new_tab(), server.origin
        self.tab.add_init_script(WATCH)

    def open(self, url, scroll=0):
        """Lets the script's request through only once the page has been painted."""
        held = []
        self.tab.route("**/_adapt/view", lambda route: held.append(route))
        response = self.tab.goto(self.origin + url)
        self.scrolled = self.tab.evaluate(f"scrollTo(0, {scroll}), scrollY")
        eventually(lambda: self.tab.evaluate(AFTER_PAINT) and held)
        self.cached_links = self.links()
        held[0].continue_()
        self.tab.unroute("**/_adapt/view")
        self.settle()
        return response

    def settle(self):
        self.tab.wait_for_selector(".wsdm-adapt-slot[data-settled]", state="attached")
        self.tab.evaluate(AFTER_PAINT)

    def links(self):
        return self.tab.locator("nav a:visible").evaluate_all("all => all.map(a => a.pathname)")

    def faults(self):
        return self.tab.evaluate("[shift, violations]")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    config = build_site(tmp_path_factory.mktemp("site"), "[cache]\nfragment = true")
    with serve(config, "public") as server:
        yield server


@pytest.fixture
def cache(site, tmp_path):
    with in_front(site, tmp_path, listings("nginx")[0]) as server:
        yield server


def has_trails(site, *trails):
    return eventually(lambda: all(t in stored_trails(site.folder / "adapt.toml") for t in trails))


def test_cached_pages_get_personal_links_and_nothing_moves(site, cache, new_tab):
    ann, bob = Reader(new_tab, cache), Reader(new_tab, cache)
    for url in A, B, C:
        ann.open(url)
        assert ann.faults() == [0, []]
    bob.open(E)
    response = bob.open(C)

    assert response.header_value("x-cache") == "HIT"
    assert response.header_value("set-cookie") is None
    assert ann.cached_links == bob.cached_links == [A, B, D, E]
    # The long titles would have pushed the footer down.
    assert (ann.links(), bob.links()) == ([D, E, F], [A, B, D])
    assert bob.faults() == [0, []]
    has_trails(site, [A, B, C], [E, C])

    ann.tab.evaluate("document.querySelector('.wsdm-adapt-slot').style.height = '30em'")
    assert eventually(lambda: ann.faults()[0]) > 0, "a shift would have been noticed"


def test_out_of_sight_a_block_may_grow_and_in_sight_it_may_not_shrink(cache, new_tab):
    reader = Reader(new_tab, cache)
    reader.tab.set_viewport_size({"width": 600, "height": 60})
    for url in B, A, C:
        reader.open(url)
    assert (reader.links(), reader.faults()) == ([D, E, F, G], [0, []])

    reader.tab.set_viewport_size({"width": 600, "height": 150})
    for url in F, G:
        reader.open(url)
    reader.open(H, scroll=1000)
    assert (reader.cached_links, reader.links()) == ([A, B, C, D], [D, E])
    assert reader.tab.evaluate("scrollY") == reader.scrolled > 0
    assert reader.faults() == [0, []]


def test_the_top_link_is_prefetched_and_counts_only_when_it_is_shown(site, new_tab, tmp_path):
    log = tmp_path / "requests.log"
    logged = f"log_format purpose '$uri $http_sec_purpose'; {listings('nginx')[0]}"
    with in_front(site, tmp_path, logged, f"{STRICT} access_log {log} purpose;") as front:
        reader = Reader(new_tab, front)
        reader.tab.goto(front.origin + H)
        for top, following in (A, B), (B, C):
            eventually(lambda top=top: f"{top} prefetch" in log.read_text())
            reader.tab.click(f"nav a[href='{top}']")
            reader.tab.wait_for_url(front.origin + top)
            reader.settle()
            assert (reader.links()[0], reader.faults()) == (following, [0, []])
        eventually(lambda: f"{C} prefetch" in log.read_text())
    pages = [line for line in log.read_text().splitlines() if ".html" in line]

    assert pages == [f"{H} -", f"{A} prefetch", f"{B} prefetch", f"{C} prefetch"]
    has_trails(site, [H, A, B])


def test_check_sends_the_scripts_request(site, cache, tmp_path):
    check = "check", "-c", site.folder / "adapt.toml", "--url"
    assert "8 of 8 pages had a personal block" in run(*check, cache.origin).output

    only_get = "limit_except GET { deny all; }"
    with in_front(site, tmp_path / "strict", listings("nginx")[0], only_get) as front:
        assert "gets status 403" in run(*check, front.origin, exit_code=1).output


def test_a_static_site_needs_only_two_lines_and_the_endpoint(tmp_path, new_tab):
    config = build_site(tmp_path, html=listings("html")[0], css=listings("css")[0])
    with serve(config) as site, in_front(site, tmp_path / "nginx", listings("nginx")[1]) as front:
        reader = Reader(new_tab, front)
        reader.open(A)
        assert (reader.cached_links, reader.links()) == ([], [B, C, D, E])
        reader.open(C)
        assert (reader.links(), reader.faults()) == ([B, D, E, F], [0, []])
        # Neither a frame nor a second tag is a view. A page that Turbo swaps in is one.
        with reader.tab.expect_event("framenavigated"):
            reader.tab.evaluate(FRAME, B)
        reader.tab.frames[1].wait_for_load_state()
        reader.tab.add_script_tag(url="/_adapt/view.js")
        reader.tab.evaluate("url => history.pushState(null, '', url)", D)
        with reader.tab.expect_response("**/_adapt/view"):
            reader.tab.add_script_tag(url="/_adapt/view.js")
        site.stop()
        assert stored_trails(config) == [[A, C, D]]
        assert site.log.count("Traceback") == 0
