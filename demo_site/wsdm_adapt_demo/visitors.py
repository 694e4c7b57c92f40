"""A simulated visitor, who knows the site only by the HTML that it serves.

It reads the text of links, and cannot tell a recommended link from any other.
"""

import urllib.request
from collections.abc import Callable
from random import Random
from typing import NamedTuple

import lxml.html

from wsdm_adapt.errors import AdaptError
from wsdm_adapt_demo.history import Trail

# The chance of failing to notice any one link, and of clicking one at random.
OVERLOOK = 0.1
SLIP = 0.1
_MOST_CLICKS_PER_TASK = 500
_USER_AGENT = "Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0"


class BrowsingTask(NamedTuple):
    heading: str  # By which the visitor knows that the page is the right one.
    cues: dict[str, float]  # How promising a link is whose text holds this fragment.

    def promise(self, text: str) -> float:
        return max((worth for cue, worth in self.cues.items() if cue in text.lower()), default=0)


class Anchor(NamedTuple):
    url: str
    text: str


class SeenPage(NamedTuple):
    url: str
    heading: str
    anchors: list[Anchor]
    up: str | None


class Browser:
    """One tab with a cookie jar. As in real browsers, Back makes no request."""

    def __init__(self, origin: str, after_request: Callable[[], None] = lambda: None) -> None:
        self._origin = origin
        self._after_request = after_request
        self._opener = urllib.request.build_opener(
            urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor()
        )
        self.screens: list[SeenPage] = []
        self.trail: Trail = []
        self.back_clicks = 0
        self.open("/")

    @property
    def clicks(self) -> int:
        return len(self.trail) - 1

    def open(self, url: str) -> None:
        headers = {"User-Agent": _USER_AGENT, "Accept": "text/html"}
        if self.screens:
            headers["Referer"] = self._origin + self.screens[-1].url
        with self._opener.open(urllib.request.Request(self._origin + url, None, headers)) as reply:
            document = lxml.html.document_fromstring(reply.read())
        self._after_request()
        anchors = [
            Anchor(href, anchor.text_content())
            for anchor in document.iter("a")
            # The experiment needs a strict tree, so the logo's link to the home page is not used.
            if (href := anchor.get("href", "")).startswith("/") and anchor.get("rel") != "home"
        ]
        up = next((a.get("href") for a in document.iterfind(".//a[@rel='up']")), None)
        self.screens.append(SeenPage(url, document.findtext(".//h1", ""), anchors, up))
        self.trail.append(url)

    def back(self) -> None:
        self.screens.pop()
        self.trail.append(self.screens[-1].url)
        self.back_clicks += 1


def carry_out(task: BrowsingTask, browser: Browser, random: Random) -> None:
    """Clicks until the task's page is on the screen."""
    screens, clicks_before = browser.screens, browser.clicks
    tried: set[str] = set()
    depth_at_start = len(screens)
    while (screen := screens[-1]).heading != task.heading:
        if browser.clicks - clicks_before > _MOST_CLICKS_PER_TASK:
            raise AdaptError(f"A simulated visitor could not find {task.heading!r}.")
        tried.add(screen.url)
        depth_at_start = min(depth_at_start, len(screens))
        if url := _choose(task, screen, tried, random):
            browser.open(url)
        elif _should_go_back(screens, is_own_doing=len(screens) > depth_at_start):
            browser.back()
        elif screen.up:
            browser.open(screen.up)
        else:
            # At the top with nothing left to try, so the way must have been overlooked.
            tried.clear()


def _choose(task: BrowsingTask, screen: SeenPage, tried: set[str], random: Random) -> str | None:
    if random.random() < SLIP:
        return random.choice(screen.anchors).url
    noticed = [a for a in screen.anchors if random.random() >= OVERLOOK and a.url not in tried]
    random.shuffle(noticed)
    best = max(noticed, key=lambda anchor: task.promise(anchor.text), default=None)
    return best.url if best and task.promise(best.text) else None


def _should_go_back(screens: list[SeenPage], *, is_own_doing: bool) -> bool:
    """Back is for leaving a dead end, and for going up when it leads there."""
    if len(screens) < 2:
        return False
    previous, current = screens[-2:]
    return previous.url == current.up or (is_own_doing and previous.up != current.url)
