"""Time that goal adds to a request, on Wikispeedia and on simulated sites with text."""

import json
import tempfile
import time
from pathlib import Path

import numpy as np

from bench.drivers import Answer, Asgi, Wsgi, browse
from bench.goal_sites import parse_options, trails, wikispeedia
from bench.requests import PAGE, Trails, command, print_row, serving
from bench.synthetic import PAGES_PER_SECTION, simulate_trails, site_urls, write_site
from bench.timing import time_calls
from wsdm_adapt import Engine
from wsdm_adapt.recommend.goal.recommenders import MODELS

_VOCABULARY = 50_000
_WORDS_A_PAGE = 300
_LINKS_A_PAGE = 20


def measure(config: Path, visits: Trails, factor: float = 1) -> None:
    budget = 3 * factor, 10 * factor
    prefixes = [trail[: end + 1] for trail in visits for end in range(len(trail))]
    with Engine.open(config) as engine:
        print_row("Engine", time_calls(engine.recommend, prefixes), budget)
    for name in MODELS[1:]:
        other = Engine.from_archive(
            engine.config.with_policy(["goal"], {"model": name}), engine.snapshot.archive
        )
        print_row(f"Engine, model = {name}", time_calls(other.recommend, prefixes[:2000]), budget)
    for protocol in Wsgi, Asgi:
        with serving(protocol, config) as driver:
            # Every response is the same page, which must not take the place of the site's text.
            driver.wrapped.engine.learner.wants = lambda *response: False
            added, changed = browse(driver, Answer.whole(PAGE), visits)
            print_row(protocol.name, added, budget, f"{changed:.0%} with a block")


def simulated_site(folder: Path, sessions: int, pages: int) -> Path:
    """Half of a page's words and links belong to its section."""
    config = write_site(folder, sessions, pages)
    random, urls = np.random.default_rng(0), site_urls(pages)
    letters = random.choice(list("bdfgklmnprtvz"), (_VOCABULARY, 7))
    words = np.array(["".join(word) for word in letters])
    with (folder / "pages.jsonl").open("w") as file:
        for number, url in enumerate(urls):
            chosen = random.zipf(1.3, _WORDS_A_PAGE)
            chosen[::2] += number // PAGES_PER_SECTION * 100
            targets = random.integers(pages, size=_LINKS_A_PAGE)
            targets[::2] = (number + targets[::2] % PAGES_PER_SECTION) % pages
            text = words[chosen % _VOCABULARY].tolist()
            links = [{"url": urls[target], "text": words[target]} for target in targets]
            page = {"url": url, "title": " ".join(text[:3]), "text": " ".join(text), "links": links}
            print(json.dumps(page), file=file)
    command("import", "sessions", folder / "sessions.csv", "-c", config)
    config.write_text(config.read_text() + '[policy]\nuse = "goal"\n')
    for step in ("import", "pages", folder / "pages.jsonl"), ("train",):
        started = time.monotonic()
        command(*step, "-c", config)
        print(f"  {step[0]}: {time.monotonic() - started:.0f} s")
    return config


def main() -> None:
    options = parse_options(__doc__, ("--large", "also 1,000,000 sessions x 20,000 pages"))
    site = wikispeedia(options)
    urls = {page.node: page.url for page in site.archive.sitemap.pages}
    visits = [[urls[page] for page in trail] for trail in trails(site, options)[1]]
    with tempfile.TemporaryDirectory() as name:
        print("Wikispeedia")
        # Serving records sessions, which the site that is kept between runs must not have.
        config = Path(name, "adapt.toml")
        config.write_text(site.config.path.read_text())
        command("import", "pages", options.data / "wikispeedia" / "pages.jsonl.gz", "-c", config)
        measure(config, visits)
        for sessions, pages, factor in [(100_000, 2000, 1), (10**6, 20_000, 3)][
            : 1 + options.large
        ]:
            print(f"Simulated, {sessions:,} sessions x {pages:,} pages")
            config = simulated_site(Path(name, str(pages)), sessions, pages)
            measure(config, simulate_trails(2000, pages, 2), factor)


if __name__ == "__main__":
    main()
