"""The demo's console in Chromium."""

import re

import pytest

from tests.support.console import CONSOLE, PASSWORD, set_password
from tests.support.servers import new_tab  # noqa: F401
from wsdm_adapt_demo.showcase import showcase

SCREENS = [
    "",
    "/map",
    "/pages?page=/students",
    "/policy",
    "/why?trail=/+/students",
    "/advice",
    "/experiments",
]
# The ratio that WCAG asks of text, between each text's colour and the first solid one behind it.
LEAST_CONTRAST = """() => {
  const pen = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const rgba = (colour) => {
    pen.clearRect(0, 0, 1, 1); pen.fillStyle = colour; pen.fillRect(0, 0, 1, 1);
    return [...pen.getImageData(0, 0, 1, 1).data].map((part) => part / 255);
  };
  const linear = (part) => part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4;
  const light = ([r, g, b]) => 0.2126 * linear(r) + 0.7152 * linear(g) + 0.0722 * linear(b) + 0.05;
  const behind = (element) => {
    const colour = rgba(getComputedStyle(element).backgroundColor);
    return colour[3] === 1 ? colour : behind(element.parentElement);
  };
  const texts = [...document.querySelectorAll("body :not(textarea, title)")].filter((element) =>
    element.checkVisibility() && [...element.childNodes].some((child) => child.data?.trim()));
  return Math.min(...texts.map((element) => {
    const style = getComputedStyle(element);
    const ink = rgba(element instanceof SVGElement ? style.fill : style.color);
    const ratio = light(ink) / light(behind(element));
    return Math.max(ratio, 1 / ratio);
  }));
}"""


@pytest.fixture(scope="module")
def console():
    with showcase(port=0) as site:
        set_password(site.config.path)
        yield site.origin + CONSOLE


@pytest.fixture
def sign_in(new_tab, console):  # noqa: F811
    """By keyboard. A script's error, or anything that the CSP blocks, fails the test."""
    tabs, complaints = [], []

    def open_tab(**options):
        tabs.append(tab := new_tab(**options))
        tab.on("pageerror", complaints.append)
        tab.on("console", lambda said: said.type == "error" and complaints.append(said.text))
        tab.goto(console)
        tab.wait_for_selector("#password:focus")
        tab.keyboard.type(PASSWORD)
        enter(tab)
        return tab

    yield open_tab
    for tab in tabs:
        tab.close()
    assert complaints == []


def enter(tab, keys="Enter"):
    with tab.expect_navigation():
        tab.keyboard.press(keys)


def tab_to(tab, text, key="Tab"):
    for _ in range(80):
        tab.keyboard.press(key)
        name = "(e => e.ariaLabel ?? e.textContent.trim())(document.activeElement)"
        if tab.evaluate(name).startswith(text):
            return
    pytest.fail(f"the keyboard does not reach {text!r}")


@pytest.mark.parametrize(("width", "scheme"), [(360, "dark"), (1280, "light")])
def test_every_screen_fits_and_is_legible(sign_in, console, width, scheme):
    tab = sign_in(viewport={"width": width, "height": 800}, color_scheme=scheme)
    for path in SCREENS:
        tab.goto(console + path)
        assert tab.evaluate("document.documentElement.scrollWidth") <= width, path
        assert tab.evaluate(LEAST_CONTRAST) >= 4.5, path
    paper = tab.evaluate("getComputedStyle(document.body).backgroundColor")
    assert (int(re.search(r"\d+", paper)[0]) < 128) == (scheme == "dark")


def test_the_map_is_explored_and_a_change_undone_by_keyboard(sign_in):
    tab = sign_in()
    tab_to(tab, "Map")
    enter(tab)
    tab_to(tab, "Courses")
    enter(tab)
    assert tab.inner_text("#chosen h2") == "Courses"
    tab_to(tab, "Undo")
    enter(tab)
    assert tab.locator(".undone").count() == 1
    tab.keyboard.press("Tab")
    assert tab.inner_text(":focus") == "Redo"


def test_a_policy_is_corrected_tried_and_activated_by_keyboard(sign_in, console):
    tab = sign_in()
    tab.goto(f"{console}/policy")
    tab_to(tab, "blend.asl")
    tab.keyboard.press("Tab")
    tab.keyboard.press("Control+Home")
    tab.keyboard.type("# <b>Mine</b>\nwhen load do x = 1\n")
    assert tab.locator(".line .comment").first.inner_text() == "# <b>Mine</b>"
    assert tab.locator(".line .keyword").first.inner_text() == "when"
    tab.wait_for_selector("#verdict :text('did you mean `:=`')")
    assert tab.inner_text(".faulty") == "when load do x = 1"

    tab_to(tab, "blend.asl:2", "Shift+Tab")
    tab.keyboard.press("Enter")
    tab.keyboard.type(":")
    tab.wait_for_selector("#verdict :text('No errors')")
    assert tab.locator(".faulty").count() == 0
    enter(tab, "Control+Enter")
    assert "0 of" in tab.inner_text("#result")
    tab_to(tab, "Activate", "Shift+Tab")
    enter(tab)
    assert "An edited version is in force" in tab.inner_text("#standing")
