"""Chromium with its HTTP cache on, which Playwright's request routing would turn off."""

import threading
from contextlib import contextmanager

import pytest
from werkzeug.serving import make_server
from whitenoise import WhiteNoise

from tests.support.apps import WrappedSite, page
from tests.support.clients import BOT
from tests.support.servers import HOST
from tests.support.sites import eventually, run

A, B, C, D = URLS = [f"/{name}.html" for name in "abcd"]
# A router that brings in the next page's content, and runs none of its scripts.
NAVIGATE = """async ([url, addressFirst]) => {
    if (addressFirst) history.pushState(null, "", url);
    const next = new DOMParser().parseFromString(await (await fetch(url)).text(), "text/html");
    document.body.replaceChildren(...next.body.childNodes);
    if (!addressFirst) history.pushState(null, "", url);
}"""


@contextmanager
def browsing(new_tab, folder, toml=""):
    """Gives a site of files that state no lifetime, a tab, and each page response's status."""
    (public := folder / "public").mkdir()
    for url in URLS:
        (public / url[1:]).write_bytes(page(url))
    files, statuses = WhiteNoise(None, root=public, max_age=None), []

    def host(environ, start_response):
        def start(status, headers):
            statuses.append(int(status[:3]))
            return start_response(status, headers)

        if environ["PATH_INFO"] in URLS:
            return files(environ, start)
        start_response("404 Not Found", [])
        return []

    site = WrappedSite(folder, "wsgi", toml, urls=URLS, app=host)

    # Learning a page's title or place changes blocks, and so their tags.
    for _ in range(2):
        site.browser(*URLS, headers={"user-agent": BOT})
        site.sync()
    statuses.clear()

    def ticking(environ, start_response):
        site.clock.advance(1)
        return site.app(environ, start_response)

    with make_server(HOST, 0, ticking, threaded=True) as server:
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        tab = new_tab(base_url=f"http://{HOST}:{server.port}")
        try:
            yield site, tab, statuses
        finally:
            tab.close()
            server.shutdown()
            site.close()


def links(tab):
    return tab.locator(".wsdm-adapt a").evaluate_all("all => all.map(a => a.pathname)")


def test_pages_that_the_browser_has_follow_consent_and_the_off_switch(new_tab, tmp_path):
    consent = '[consent]\ncookie = "agreed"\npattern = "yes"'
    with browsing(new_tab, tmp_path, consent) as (site, tab, statuses):

        def has_our_cookie():
            return "wsdm_adapt" in {cookie["name"] for cookie in tab.context.cookies()}

        for url in A, B, C, A:
            tab.goto(url)
        assert (statuses, links(tab)) == ([200, 200, 200, 304], [B, C, D])

        tab.evaluate("document.cookie = 'agreed=yes'")
        for url in B, A:
            tab.goto(url)
        assert (links(tab), has_our_cookie()) == ([C, D], True)

        tab.evaluate("document.cookie = 'agreed=no'")
        tab.goto(C)
        assert (statuses[-1], has_our_cookie()) == (304, False)

        for state, expected in ("off", []), ("on", [A, B, D]):
            run("switch", state, "-c", site.config)
            site.sync()
            tab.reload()
            assert links(tab) == expected


def test_a_page_that_a_script_fetched_is_no_view_and_spoils_no_copy(new_tab, tmp_path):
    with browsing(new_tab, tmp_path) as (site, tab, _):
        tab.goto(A)
        tab.evaluate("urls => Promise.all(urls.map((url) => fetch(url)))", [B, C])
        tab.goto(B)
        assert links(tab) == [C, D]
        tab.evaluate("url => fetch(url, { headers: { 'HX-Request': 'true' } })", A)
        tab.go_back()
        assert C in links(tab)
        assert site.trails()[0][:2] == [A, B] and C not in site.trails()[0]


@pytest.mark.parametrize(
    ("toml", "is_address_first"),
    [("", True), ("", False), ("[cache]\nfragment = true", False)],
    ids=["address first", "content first", "fragment mode"],
)
def test_a_client_side_router_gets_blocks_and_leaves_a_trail(
    new_tab, tmp_path, toml, is_address_first
):
    with browsing(new_tab, tmp_path, toml) as (site, tab, _):
        tab.goto(A)
        for url in B, C, None:
            if toml:
                tab.wait_for_selector("[data-settled]", state="attached")
            if url:
                tab.evaluate(NAVIGATE, [url, is_address_first])
        assert links(tab) == [D]
        eventually(lambda: site.trails() == [[A, B, C]])
