"""Visits a site's pages in Chromium, before and after its adoption, and gives the verdicts."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from urllib.parse import urlsplit

from playwright.sync_api import Page, sync_playwright

from gallery.adoption import Adoption
from gallery.content import ORIGIN
from gallery.judge import BLOCK, find_faults, measure
from gallery.sites import GallerySite, SamplePage
from gallery.workspace import GalleryError, Workspace
from tests.support.clients import USER_AGENT
from tests.support.servers import HEADLESS_SHELL, HOST, PATIENCE_SECONDS

WIDTHS = (1280, 390)
HEIGHT = 800

_SHOW_BLOCK = """selector => {
  const block = document.querySelector(selector);
  if (block) block.style.outline = "3px dashed magenta";
  block?.scrollIntoView({block: "center", behavior: "instant"});
}"""
_FIND_LINK = """([text, url]) =>
  [...document.querySelector(text).querySelectorAll("a")].find(link => link.href === url)"""


@dataclass(frozen=True)
class PlacementVerdict:
    """What is wrong with one page at one width, and a JPEG of the window around its block."""

    site: str
    page: SamplePage
    width: int
    faults: list[str]
    screenshot: bytes


def judge_site(site: GallerySite, workspace: Workspace, programs: Path) -> list[PlacementVerdict]:
    """Build, adopt and judge a site, with the product whose commands are in `programs`."""
    # One visitor sees every page at each width, so later rounds meet the browser's cache.
    views = list(product(WIDTHS, site.pages))
    with tempfile.TemporaryDirectory() as folder:
        adoption = Adoption(site, workspace, programs, Path(folder))
        with adoption.plain_server() as server:
            with open_tab(server.port) as tab:
                layouts = [measure(_visit(tab, page, width), page) for width, page in views]
            adoption.adopt(server)
        verdicts = []
        with adoption.adopted_server() as server, open_tab(server.port) as tab:
            for (width, page), plain in zip(views, layouts, strict=True):
                faults = find_faults(plain, measure(_visit(tab, page, width), page))
                tab.evaluate(_SHOW_BLOCK, BLOCK)
                screenshot = tab.screenshot(type="jpeg", quality=85)
                verdicts.append(PlacementVerdict(site.name, page, width, faults, screenshot))
    return verdicts


@contextmanager
def open_tab(port: int | None = None) -> Iterator[Page]:
    """Open a new browser, in which `ORIGIN` leads to a local port and no other host exists."""
    program = shutil.which(HEADLESS_SHELL)
    if program is None:
        raise GalleryError(f"{HEADLESS_SHELL} is not on the PATH.")
    # Playwright's own request routing would turn the HTTP cache off.
    rules = [f"MAP {urlsplit(ORIGIN).netloc} {HOST}:{port}"] if port else []
    flags = [
        f"--host-resolver-rules={', '.join([*rules, 'MAP * ~NOTFOUND'])}",
        "--no-proxy-server",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-gpu",
        "--disable-quic",
        "--disable-sync",
    ]
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=program, args=flags) as browser,
    ):
        # Under its own name, headless Chromium is a bot.
        tab = browser.new_page(user_agent=USER_AGENT, reduced_motion="reduce")
        tab.set_default_timeout(PATIENCE_SECONDS * 1000)
        yield tab


def _visit(tab: Page, page: SamplePage, width: int) -> Page:
    tab.set_viewport_size({"width": width, "height": HEIGHT})
    path = page.clicked_from or page.path
    # A script that takes over links may first have to fetch the sitemap.
    response = tab.goto(ORIGIN + path, wait_until="networkidle" if page.clicked_from else "load")
    if not (response and response.status < 400):
        raise GalleryError(f"{path} answered {response and response.status}.")
    if page.clicked_from:
        _click_through(tab, page)
    return tab


def _click_through(tab: Page, page: SamplePage) -> None:
    tab.evaluate("text => { window.firstText = document.querySelector(text) }", page.text)
    link = tab.evaluate_handle(_FIND_LINK, [page.text, ORIGIN + page.path]).as_element()
    if link is None:
        raise GalleryError(f"The text of {page.clicked_from} has no link to {page.path}.")
    link.click()
    tab.wait_for_function("() => !window.firstText?.isConnected")
    if not tab.evaluate("'firstText' in window"):
        raise GalleryError(f"The link to {page.path} loaded a new document.")
    # The pointer would otherwise rest on whatever has taken the link's place.
    tab.mouse.move(0, 0)
