"""Time added to a request by each optional feature, with `blend`, on a small and a large site.

python -m bench.features [--pages 40 6000] [--seed N] [NAME ...]
"""

import argparse
import json
import random
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from bench.drivers import BROWSER, ORIGIN, Answer, Asgi, Reply, Wsgi, browse, serving
from bench.requests import PAGE, POLICY_BUDGETS, Trails, command
from bench.synthetic import simulate_trails, write_site
from bench.synthetic_pages import write_pages
from bench.timing import Timing, print_row, time_calls
from wsdm_adapt import Engine

_VISITORS = 120
_SESSIONS_A_PAGE = 5
_WHOLE = Answer.whole(PAGE)
_BUDGET = POLICY_BUDGETS["blend"]

# Makes the request that is timed, after a visitor's view of this URL with these headers.
FollowUp = Callable[[Wsgi | Asgi, str, dict[str, str]], Reply]


class Feature(NamedTuple):
    settings: str = ""
    answer: Answer = _WHOLE
    # Without one, the page views themselves are timed.
    follow_up: FollowUp | None = None
    # Whether `Engine.recommend` does the feature's work too.
    is_in_engine: bool = False


def _script(driver: Wsgi | Asgi, url: str, headers: dict[str, str]) -> Reply:
    return driver.get(driver.wrapped, "/_adapt/view", headers | {"wsdm-adapt-page": url}, "POST")


def _revalidation(driver: Wsgi | Asgi, url: str, headers: dict[str, str]) -> Reply:
    copy = driver.get(driver.wrapped, url, headers)
    driver.answer = Answer([("etag", '"1"')], [b""], status=304)
    return driver.get(driver.wrapped, url, headers | {"if-none-match": copy.etag})


def _basket(driver: Wsgi | Asgi, url: str, headers: dict[str, str]) -> Reply:
    return driver.get(driver.wrapped, "/basket/", headers)


def _lost(driver: Wsgi | Asgi, url: str, headers: dict[str, str]) -> Reply:
    driver.answer = _WHOLE._replace(status=404)
    return driver.get(driver.wrapped, f"/old{url.rstrip('/')}.html", headers)


def _order(driver: Wsgi | Asgi, url: str, headers: dict[str, str]) -> Reply:
    driver.answer = Answer([("location", "/thanks")], [b""], status=303)
    return driver.get(driver.wrapped, "/order", headers, "POST")


_CACHEABLE = Answer.whole(PAGE, cache_control="public, max-age=60", etag='"1"')
_FRAGMENTS = "[cache]\nfragment = true"
FEATURES = {
    "none": Feature(is_in_engine=True),
    "selector": Feature('[block]\nplace = "body > footer"\nposition = "before"'),
    "cards": Feature('[block]\nlayout = "cards"', is_in_engine=True),
    "translated": Feature('[block.translations.en]\n"Suggested pages" = "See also"'),
    "only": Feature('[rules]\nonly = ["same colour", "price < 50"]', is_in_engine=True),
    "prefer": Feature(
        '[rules]\nprefer = "same tags"\nfactor = 3\nat_most = "2 per colour"', is_in_engine=True
    ),
    "pins": Feature(
        '[editorial]\npin = {"/*" = "/section-0/"}\nboost = {"/section-0/*" = 2}', is_in_engine=True
    ),
    "controls": Feature('[controls]\nshow = ["suggest", "needed", "rate", "compare", "words"]'),
    "cacheable": Feature(answer=_CACHEABLE),
    "304": Feature(answer=_CACHEABLE, follow_up=_revalidation),
    "fragment-page": Feature(_FRAGMENTS),
    "fragment-script": Feature(_FRAGMENTS, follow_up=_script),
    "basket": Feature('[unlisted]\npages = ["/basket/"]', follow_up=_basket),
    "404": Feature("[unlisted]\nnot_found = true", follow_up=_lost),
    "goal-reached": Feature('[goal]\npages = ["POST /order"]', follow_up=_order),
}


def _write_shop(folder: Path, pages: int, seed: int) -> Path:
    """Return the configuration of a site whose pages have text, links and attributes."""
    config, chance = write_site(folder, _SESSIONS_A_PAGE * pages, pages, seed), random.Random(seed)
    path = write_pages(folder, pages, seed)
    products = [
        json.loads(line)
        | {
            "language": "en",
            "price": chance.randrange(100, 10_000) / 100,
            "image": f"/images/{number}.jpg",
            "description": f"All about product {number}. " * 8,
            "tags": [f"tag {chance.randrange(pages // 10)}" for _ in range(3)],
            "attributes": {"colour": f"colour {chance.randrange(12)}"},
        }
        for number, line in enumerate(path.read_text().splitlines())
    ]
    path.write_text("\n".join(map(json.dumps, products)))
    config.write_text(f'{config.read_text()}read_pages = false\n[attributes]\ncolour = ".colour"\n')
    command("import", "pages", path, "-c", config)
    command("import", "sessions", folder / "sessions.csv", "-c", config)
    return config


def _follow_ups(driver: Wsgi | Asgi, feature: Feature, trails: Trails) -> Iterator[Reply]:
    assert feature.follow_up
    for trail in trails:
        headers = dict(BROWSER)
        for url in trail:
            driver.answer = feature.answer
            view = driver.get(driver.wrapped, url, headers)
            headers |= {"cookie": view.cookie} if view.cookie else {}
            yield (reply := feature.follow_up(driver, url, headers))
            headers |= {"cookie": reply.cookie} if reply.cookie else {}
            headers["referer"] = ORIGIN + url


def _measure(name: str, config: Path, draw_trails: Callable[[], Trails]) -> None:
    feature, chosen = FEATURES[name], config.with_name("feature.toml")
    chosen.write_text(f"{config.read_text()}{feature.settings}\n")
    if feature.is_in_engine:
        prefixes = [trail[: end + 1] for trail in draw_trails() for end in range(len(trail))]
        with Engine.open(chosen) as engine:
            print_row(f"{name} Engine", time_calls(engine.recommend, prefixes), _BUDGET)
    for protocol in (Wsgi, Asgi):
        with serving(protocol, chosen) as driver:
            if feature.follow_up:
                replies = list(_follow_ups(driver, feature, draw_trails()))
                added = Timing.of(reply.seconds for reply in replies)
                changed = sum(reply.size not in (0, len(PAGE)) for reply in replies) / len(replies)
            else:
                added, changed = browse(driver, feature.answer, draw_trails())
        print_row(f"{name} {protocol.name}", added, _BUDGET, f"{changed:.0%} with a block")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"only some of: {', '.join(FEATURES)}")
    parser.add_argument("--pages", type=int, nargs="+", default=[40, 6000])
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    options = parser.parse_args()
    chance = random.Random(options.seed)
    for pages in options.pages:
        print(f"Simulated, {pages:,} pages with text and attributes, seed {options.seed}")

        def draw_trails(pages: int = pages) -> Trails:
            return simulate_trails(_VISITORS, pages, chance.randrange(10**6))

        with tempfile.TemporaryDirectory() as folder:
            config = _write_shop(Path(folder), pages, options.seed)
            for name in options.names or FEATURES:
                _measure(name, config, draw_trails)


if __name__ == "__main__":
    main()
