"""A few of the gallery's sites, adopted and judged in Chromium. The first run builds them."""

import sys
from dataclasses import replace

import pytest

from gallery.adoption import find_programs
from gallery.content import ORIGIN
from gallery.sites import SITES
from gallery.visits import WIDTHS, judge_site, open_tab
from gallery.workspace import Workspace
from tests.support.servers import HEADLESS_SHELL, HOST, Server, find_program


@pytest.fixture(autouse=True)
def programs():
    find_program(HEADLESS_SHELL)
    find_program("npm")


@pytest.mark.parametrize(
    ("name", "kinds"),
    [
        ("mkdocs-material", ["article", "instant"]),
        ("pelican", ["home", "short"]),
        ("bootstrap-flex", ["article", "product"]),
    ],
)
def test_the_block_is_placed_well(name, kinds):
    (site,) = (site for site in SITES if site.name == name)
    site = replace(site, pages=[page for page in site.pages if page.kind in kinds])
    verdicts = judge_site(site, Workspace(), find_programs(None))
    faults = {(verdict.page.kind, verdict.width): verdict.faults for verdict in verdicts}
    assert faults == {(kind, width): [] for kind in kinds for width in WIDTHS}


def test_the_judges_browser_has_its_cache_on(tmp_path):
    (tmp_path / "index.html").write_text("<p>Kept")
    command = [sys.executable, "-m", "http.server", "--bind", HOST, "{port}"]
    with Server(tmp_path, *command) as server, open_tab(server.port) as tab:
        tab.goto(ORIGIN)
        tab.reload()
    assert '"GET / HTTP/1.1" 304' in server.log
