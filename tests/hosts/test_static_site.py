"""Python's manual, as Debian ships it, wrapped unchanged and read in Chromium."""

import shutil
import time
from pathlib import Path

import lxml.html
import pytest

from tests.support.recipes import follow_recipe, serve
from tests.support.servers import PATIENCE_SECONDS
from tests.support.sites import eventually, run, stored_trails, write_sitemap

MANUAL = Path("/usr/share/doc/python3.11/html")
# The whole manual works alike, and takes longer to index.
PARTS = ("tutorial", "faq", "using")
TRAIL = ["/tutorial/", "/tutorial/appetite.html", "/faq/general.html", "/using/mac.html"]
BLOCK = "nav.wsdm-adapt"

pytestmark = pytest.mark.skipif(not MANUAL.is_dir(), reason="python3.11-doc is not installed")


@pytest.fixture
def config(tmp_path):
    # Older Starlettes follow links within their folder, but not to it.
    (tmp_path / "public").mkdir()
    for entry in MANUAL.iterdir():
        (tmp_path / "public" / entry.name).symlink_to(entry)
    files = [file for part in PARTS for file in sorted((MANUAL / part).glob("*.html"))]
    urls = [f"/{file.relative_to(MANUAL)}".removesuffix("index.html") for file in files]
    write_sitemap(tmp_path / "sitemap.xml", ["/", *urls])
    follow_recipe("A folder of HTML files", tmp_path)
    return tmp_path / "adapt.toml"


def links(tab):
    return tab.locator(f"{BLOCK} a").evaluate_all("links => links.map(link => link.pathname)")


def assert_block_ends_the_article(tab):
    assert tab.locator(BLOCK).count() == 1
    # Once the page has been read, the block is inside its chapter.
    assert tab.locator(f'[role="main"] {BLOCK}').is_visible()
    text_after = """block => {
        const rest = new Range();
        rest.selectNodeContents(block.closest('[role="main"]'));
        rest.setStartAfter(block);
        return rest.toString().trim();
    }"""
    assert tab.locator(BLOCK).evaluate(text_after) == ""


@pytest.mark.parametrize("command", ["gunicorn, preloaded", "uvicorn"])
def test_blocks_follow_the_reader_and_history_survives_a_restart(config, new_tab, command):
    with serve(command, config.parent) as server:
        tab, errors = new_tab(), []
        tab.on("pageerror", lambda error: errors.append(error))
        for number, url in enumerate(TRAIL, 1):
            tab.goto(server.origin + url)
            assert_block_ends_the_article(tab)
            assert len(links(tab)) == 5
            assert set(links(tab)).isdisjoint(TRAIL[:number])
        assert not errors

        def has_learned_titles():
            titles = server.browser().get(TRAIL[0]).titles
            return "1. Whetting Your Appetite" in titles

        eventually(has_learned_titles, PATIENCE_SECONDS)
        others = [server.browser() for _ in range(6)]
        for url in TRAIL[2:]:
            for browser in others:
                browser.get(url)
            time.sleep(0.6)  # Visits at no human pace teach nothing.
        server.stop()
        other_trails = [TRAIL[2:]] * len(others)
        assert stored_trails(config) == [TRAIL, *other_trails]
        # A server would go on with the cached tables for a while.
        shutil.rmtree(config.with_name("adapt.db.cache"))

        server.start()
        eventually(lambda: TRAIL[3] in server.browser().get(TRAIL[2]).links, PATIENCE_SECONDS)
        # The reader's cookie is still good, and their session goes on.
        tab.goto(server.origin + "/faq/gui.html")
        assert set(links(tab)).isdisjoint(TRAIL)
        chosen = links(tab)[0]
        tab.locator(f"{BLOCK} a").first.click()
        tab.wait_for_url(server.origin + chosen)
        server.stop()

    assert stored_trails(config) == [[*TRAIL, "/faq/gui.html", chosen], *other_trails]
    assert "Traceback" not in server.log


def test_index_gives_a_running_site_the_titles_of_pages_that_nobody_has_opened(config):
    config.write_text(config.read_text().replace("[site]", "[site]\nread_pages = false"))
    with serve("gunicorn, one worker", config.parent) as server:

        def has_real_titles():
            # The tutorial's chapters are numbered.
            return any(title[0].isdigit() for title in server.browser().get("/tutorial/").titles)

        assert not has_real_titles()
        run("index", config.with_name("public"), "-c", config)
        eventually(has_real_titles, PATIENCE_SECONDS)
        reply = server.browser().get("/tutorial/controlflow.html")

    assert len(reply.links) == 5
    for url, title in zip(reply.links, reply.titles, strict=True):
        file = MANUAL / (f".{url}index.html" if url.endswith("/") else f".{url}")
        assert lxml.html.parse(file).findtext("head/title").startswith(f"{title} — Python 3.11")
