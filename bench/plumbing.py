"""Time added to each kind of response, with the policy left out, beside its budget.

python -m bench.plumbing [--seed N]
"""

import argparse
import gzip
import random
import tempfile
from pathlib import Path
from typing import NamedTuple

from bench.drivers import BROWSER, Answer, Asgi, Wsgi, browse, serving
from bench.requests import PAGE, command
from bench.synthetic import simulate_trails, site_urls, write_site
from bench.timing import Budget, html_page, print_row
from wsdm_adapt.engine.visitor import Suggestion

_PAGES = 2000
_SKIPPED = Budget(0.1)
_UNCHANGED = Budget(0.6, 2)
# As Django's default middleware sends them, and as a site with analytics is sent them.
_DJANGO = {
    "vary": "Cookie",
    "x_frame_options": "DENY",
    "x_content_type_options": "nosniff",
    "referrer_policy": "same-origin",
    "cross_origin_opener_policy": "same-origin",
}
_OTHER_COOKIES = f"csrftoken={'c' * 32}; _ga=GA1.1.1234567890.1700000000; _ga_ABC=GS2.1.s1700000000"
_OUR_COOKIE = f"wsdm_adapt={'A' * 60}.{'0' * 32}"


class Case(NamedTuple):
    label: str
    answer: Answer
    budget: Budget | None
    visitors: int = 500
    cookie: str = ""
    is_listed: bool = True


def _scanned(size: int) -> Budget:
    """A page that has to be read through may take 1.5 B more for every 50 KB."""
    return Budget(_UNCHANGED.median + 1.5 * size / 50_000)


def _prose_page() -> bytes:
    """One that compresses about fivefold, as real pages do. `PAGE` is far too repetitive."""
    chance = random.Random(1)
    words = ["".join(chance.choices("etaoinshrdlu", k=chance.randint(2, 9))) for _ in range(400)]
    page = html_page(40_000)
    while "at some length" in page:
        page = page.replace("at some length", " ".join(chance.choices(words, k=5)).ljust(34), 1)
    return page.encode()


def _cases() -> list[Case]:
    whole, image = Answer.whole(PAGE), Answer.whole(PAGE, "image/png")
    chunks = [PAGE[at : at + 8192] for at in range(0, len(PAGE), 8192)]
    streamed = Answer([("content-type", "text/html")], chunks)
    gzipped = Answer.whole(gzip.compress(_prose_page()), content_encoding="gzip")
    large = Answer.whole(html_page(2_000_000).encode())
    return [
        Case("skipped, listed but not HTML", image, _SKIPPED, cookie=_OUR_COOKIE),
        Case("skipped, not in the sitemap", image, _SKIPPED, cookie=_OUR_COOKIE, is_listed=False),
        Case("50 KB", whole, _UNCHANGED),
        Case(
            "50 KB, more headers and cookies",
            Answer.whole(PAGE, **_DJANGO),
            None,
            cookie=_OTHER_COOKIES,
        ),
        Case("50 KB, never the same", whole._replace(varies=True), _scanned(50_000)),
        Case("50 KB streamed", streamed, _scanned(50_000)),
        Case("50 KB streamed, never the same", streamed._replace(varies=True), _scanned(50_000)),
        Case("50 KB gzipped", gzipped, None),
        Case("2 MB", large, _scanned(2_000_000), visitors=40),
        Case("2 MB, never the same", large._replace(varies=True), _scanned(2_000_000), 40),
    ]


def _measure(driver: Wsgi | Asgi, seed: int) -> None:
    offers = [
        [Suggestion(node, 1.0, "Often read after Courses") for node in range(first, first + 5)]
        for first in range(_PAGES - 5)
    ]
    driver.wrapped.engine.policy.suggest = lambda _, view: offers[view.page.node % len(offers)]
    # A worker that has been up for a while has rendered each page's link before.
    browse(driver, Answer.whole(PAGE), [[url] * 2 for url in site_urls(_PAGES)])
    for number, case in enumerate(_cases()):
        trails = simulate_trails(case.visitors, _PAGES, seed + number)
        if not case.is_listed:
            trails = [[f"/static{url}.png" for url in trail] for trail in trails]
        browser = BROWSER | ({"cookie": case.cookie} if case.cookie else {})
        added, changed = browse(driver, case.answer, trails, browser=browser)
        print_row(f"{driver.name} {case.label}", added, case.budget, f"{changed:.0%} changed")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    seed = parser.parse_args().seed
    print(f"The cookie, recording, rendering and the splice, without the policy; seed {seed}")
    with tempfile.TemporaryDirectory() as folder:
        config = write_site(Path(folder), 20_000, _PAGES, seed)
        command("import", "sessions", config.with_name("sessions.csv"), "-c", config)
        for protocol in (Wsgi, Asgi):
            with serving(protocol, config) as driver:
                _measure(driver, seed + 1)


if __name__ == "__main__":
    main()
