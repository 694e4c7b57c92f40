"""Checks that a live site shows cards, and that its blocks follow a change in the site."""

import re
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

import lxml.html

from gallery.adoption import Adoption
from gallery.content import ORIGIN
from gallery.judge import BLOCK
from gallery.sites import GallerySite, SiteChange
from gallery.visits import HEIGHT, WIDTHS, open_tab
from gallery.workspace import Workspace
from tests.support.clients import USER_AGENT
from tests.support.servers import PATIENCE_SECONDS, Server

_PAUSE_SECONDS = 0.25
_COUNT_CARDS = """async selector => {
  const block = document.querySelector(selector);
  block?.scrollIntoView({block: "end", behavior: "instant"});
  const pictures = [...block?.querySelectorAll("li img") ?? []];
  const loaded = await Promise.allSettled(pictures.map(picture => picture.decode()));
  return {
    isGrid: !!block && getComputedStyle(block.querySelector("ul")).display === "grid",
    links: block?.querySelectorAll("li").length ?? 0,
    pictures: loaded.filter(each => each.status === "fulfilled").length,
  };
}"""


class ChangeVerdict(NamedTuple):
    """What was checked, whether it held, and what was seen."""

    name: str
    holds: bool
    seen: str


def judge_change(
    site: GallerySite, change: SiteChange, workspace: Workspace, programs: Path
) -> Iterator[ChangeVerdict]:
    """Adopt the site afresh, look at its cards, and make the change while it runs."""
    with tempfile.TemporaryDirectory() as folder:
        adoption = Adoption(site, workspace, programs, Path(folder))
        with adoption.plain_server() as server:
            adoption.adopt(server)
        with adoption.adopted_server() as server:
            yield _judge_cards(server, change.shown_on, workspace.folder / f"{site.name}-cards.png")
            yield _judge_following(server, adoption, change)


def _judge_cards(server: Server, path: str, screenshot: Path) -> ChangeVerdict:
    # On a busy machine, a worker answers its first requests before it has a snapshot.
    deadline = time.monotonic() + PATIENCE_SECONDS
    while "wsdm-adapt" not in _get(server, path) and time.monotonic() < deadline:
        time.sleep(_PAUSE_SECONDS)
    with open_tab(server.port) as tab:
        tab.set_viewport_size({"width": WIDTHS[0], "height": HEIGHT})
        tab.goto(ORIGIN + path)
        found = tab.evaluate(_COUNT_CARDS, BLOCK)
        tab.screenshot(path=screenshot)
    holds = found["isGrid"] and found["pictures"] > found["links"] / 2
    seen = (
        f"{found['links']} {'cards' if found['isGrid'] else 'links'}, {found['pictures']} pictures"
    )
    return ChangeVerdict("cards", holds, f"{seen}: {screenshot}")


def _judge_following(server: Server, adoption: Adoption, change: SiteChange) -> ChangeVerdict:
    urls = re.findall("<loc>(.*?)</loc>", _get(server, "/sitemap.xml"))
    paths = [urlsplit(url).path for url in urls]
    offering = [path for path in paths if _offers(server, path, change.title)]
    if bool(offering) == change.is_new:
        return ChangeVerdict(change.name, False, f"{len(offering)} blocks had it beforehand")
    adoption.run_module(change.module)
    started = time.monotonic()
    # Only one page is asked for meanwhile, and never the one that changed.
    watched = offering[0] if offering else change.shown_on
    while _offers(server, watched, change.title) != change.is_new:
        if time.monotonic() - started > change.seconds:
            return ChangeVerdict(change.name, False, f"not followed within {change.seconds} s")
        time.sleep(_PAUSE_SECONDS)
    taken = time.monotonic() - started
    after = sum(_offers(server, path, change.title) for path in paths)
    seen = f"in {len(offering)} blocks before, and in {after} after {taken:.1f} s"
    return ChangeVerdict(change.name, bool(after) == change.is_new, seen)


def _offers(server: Server, path: str, title: str) -> bool:
    """Return whether the page's block has a card with this title and a picture."""
    cards = lxml.html.fromstring(_get(server, path)).cssselect(f"{BLOCK} li")
    return any(card.xpath("string(.//a)") == title and card.xpath("img") for card in cards)


def _get(server: Server, path: str) -> str:
    headers = {"Host": urlsplit(ORIGIN).netloc, "User-Agent": USER_AGENT, "Accept": "text/html"}
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(urllib.request.Request(server.origin + path, headers=headers)) as response:
        return str(response.read().decode())
