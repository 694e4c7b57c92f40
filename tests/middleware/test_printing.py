import threading

import pytest
from werkzeug.serving import make_server

from tests.support.apps import Answer, WrappedSite, page
from tests.support.clients import PRINT_LINK
from tests.support.servers import HOST, chromium

CSP = "Content-Security-Policy"
HEIGHTS = "[...document.querySelectorAll('body *:not(link)')].map(each => each.offsetHeight)"


def meta(policy):
    return f'<meta http-equiv="{CSP}" content="{policy}">'


@pytest.mark.parametrize(
    ("headers", "head", "is_linked"),
    [
        ({}, "", True),
        ({CSP: "default-src 'none'; style-src 'self'"}, meta("img-src 'none'"), True),
        ({CSP: "default-src 'self'; style-src\t'nonce-abc'"}, "", False),
        ({CSP: "style-src 'self'; style-src-elem cdn.example.org"}, "", False),
        ([(CSP, "default-src 'self'"), (CSP, "style-src")], "", False),
        ({f"{CSP}-Report-Only": "default-src 'none'"}, "", False),
        ({}, meta("style-src 'unsafe-inline'"), False),
        ({}, '<base href="https://cdn.example.org/">', False),
    ],
)
def test_the_stylesheet_is_linked_only_where_it_can_load(used_site, headers, head, is_linked):
    used_site.answers["/a"] = Answer(page(head=head), headers)
    reply = used_site.browser().get("/a")
    assert reply.links and reply.block.endswith(PRINT_LINK + b"</nav>") == is_linked


def test_the_stylesheet_lies_under_the_sites_prefix_and_may_be_cached(open_site):
    browser = open_site(urls=["/docs/a", "/docs/b"]).browser()
    assert b'href="/docs/_adapt/print"' in browser.get("/docs/a").block
    reply = browser.get("/docs/_adapt/print")
    assert (reply.header("content-type"), reply.header("set-cookie")) == ("text/css", None)
    assert reply.header("cache-control").startswith("public")


def test_a_browser_shows_the_block_unchanged_and_prints_none(tmp_path):
    with chromium() as new_tab:
        for name, toml in {"plain": "", "fragments": "[cache]\nfragment = true"}.items():
            site = WrappedSite(tmp_path / name, "wsgi", toml)
            site.answers["/a"] = Answer(headers={CSP: "default-src 'self'"})
            server = make_server(HOST, 0, site.app, threaded=True)
            threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
            tab, messages = new_tab(), []
            tab.on("console", lambda message, seen=messages: seen.append(message.text))
            try:
                tab.goto(f"http://{HOST}:{server.port}/a")
                if toml:
                    tab.wait_for_selector("[data-settled]")
                block = tab.locator("nav.wsdm-adapt")
                assert block.is_visible()
                tab.emulate_media(media="print")
                block.wait_for(state="hidden")
                tab.emulate_media(media="screen")
                heights = tab.evaluate(HEIGHTS)
                tab.locator("link").evaluate("link => link.remove()")
                assert (tab.evaluate(HEIGHTS), messages) == (heights, [])
            finally:
                server.shutdown()
                server.server_close()
                site.close()
