"""Time added to a request, through WSGI, ASGI and Engine, beside its budget.

python -m bench.requests [--data FOLDER] [--large FOLDER]
"""

import argparse
import csv
import gzip
import random
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bench.drivers import Answer, Asgi, Wsgi, browse
from bench.synthetic import simulate_trails, write_site
from bench.timing import Timing, html_page, measure_unit, time_calls
from wsdm_adapt import Engine
from wsdm_adapt.engine.visitor import Suggestion

Trails = list[list[str]]
Budget = tuple[float, float | None]

PAGE = html_page().encode()
POLICY_BUDGETS: dict[str, Budget] = {"knn": (2, 8), "bayes": (2, 8), "blend": (3, 10)}
GROWTH_AT_TEN_TIMES = {"knn": 10, "bayes": 10, "blend": 3}


def print_row(label: str, timing: Timing, budget: Budget | None, note: str = "") -> None:
    # B is taken again for each row, since a shared machine's speed drifts.
    unit = measure_unit()
    verdict = ""
    if budget:
        median, p99 = budget
        holds = timing.median <= median * unit and (p99 is None or timing.p99 <= p99 * unit)
        verdict = f"budget {median:g}{f' / {p99:g}' if p99 else ''} B {'ok' if holds else 'MISSED'}"
    print(f"  {label:36} {timing.in_units(unit)}   {verdict:24} {note}", flush=True)


def command(*arguments: object) -> None:
    program = Path(sys.executable).with_name("wsdm-adapt")
    subprocess.run([program, *map(str, arguments)], check=True, capture_output=True)


@contextmanager
def serving(protocol: type[Wsgi | Asgi], config: Path) -> Iterator[Wsgi | Asgi]:
    driver = protocol(config)
    try:
        yield driver
    finally:
        driver.wrapped.close()


def measure_plumbing(config: Path, pages: int, seed: int) -> None:
    trails = simulate_trails(3000, pages, seed)
    decoy = PAGE.replace(b"</main>", b'</main><script>let end = "</main>"</script>')
    pieces = [PAGE[at : at + 8192] for at in range(0, len(PAGE), 8192)]
    streamed = Answer([("content-type", "text/html")], pieces)
    large = html_page(2_000_000).encode()
    cases: list[tuple[str, Answer, Trails, Budget | None]] = [
        ("skipped, not in the sitemap", Answer.whole(PAGE), [["/a.css"] * 20] * 500, (0.05, None)),
        ("skipped, not HTML", Answer.whole(PAGE, "image/png"), trails, (0.05, None)),
        ("plain 50 KB", Answer.whole(PAGE), trails, (0.5, 2)),
        ("50 KB with a decoy", Answer.whole(decoy), trails, (1.5, None)),
        ("50 KB, never the same", Answer.whole(PAGE)._replace(varies=True), trails, (1.5, None)),
        ("50 KB streamed", streamed, trails, (1.5, None)),
        ("50 KB streamed, never the same", streamed._replace(varies=True), trails, (1.5, None)),
        ("50 KB gzipped", Answer.whole(gzip.compress(PAGE), content_encoding="gzip"), trails, None),
        ("plain 2 MB", Answer.whole(large), trails[:100], (40.5, None)),
    ]
    offers = [
        [Suggestion(node, 1.0, "Often read after Courses") for node in range(first, first + 5)]
        for first in range(pages - 5)
    ]
    for protocol in (Wsgi, Asgi):
        with serving(protocol, config) as driver:
            driver.wrapped.engine.policy.suggest = lambda _, v: offers[v.page.node % len(offers)]
            for label, answer, visits, budget in cases:
                added, changed = browse(driver, answer, visits)
                print_row(f"{protocol.name} {label}", added, budget, f"{changed:.0%} changed")


def measure_policies(
    config: Path,
    trails: Trails,
    *,
    ten_times: bool = False,
    from_view: int = 0,
    has_text: bool = False,
) -> None:
    prefixes = [trail[: end + 1] for trail in trails for end in range(from_view, len(trail))]
    budgets = POLICY_BUDGETS | ({"goal": POLICY_BUDGETS["blend"]} if has_text else {})
    for policy, (median, p99) in budgets.items():
        factor = GROWTH_AT_TEN_TIMES[policy] if ten_times else 1
        budget = median * factor, (p99 or 0) * factor
        chosen = config.with_name(f"{policy}.toml")
        chosen.write_text(f'{config.read_text()}\n[policy]\nuse = "{policy}"\n')
        with Engine.open(chosen) as engine:
            print_row(f"{policy} Engine", time_calls(engine.recommend, prefixes), budget)
        for protocol in (Wsgi, Asgi):
            with serving(protocol, chosen) as driver:
                if has_text:
                    # Every response is the same page, which must not replace the site's text.
                    driver.wrapped.engine.learner.wants = lambda *response: False
                added, changed = browse(driver, Answer.whole(PAGE), trails, from_view)
                print_row(f"{policy} {protocol.name}", added, budget, f"{changed:.0%} with a block")


def simulated_site(folder: Path, sessions: int, pages: int, seed: int) -> Path:
    config = write_site(folder, sessions, pages, seed)
    command("import", "sessions", folder / "sessions.csv", "-c", config)
    command("train", "-c", config)
    return config


def wikispeedia(folder: Path, data: Path) -> tuple[Path, Trails]:
    folder.mkdir()
    config = folder / "adapt.toml"
    config.write_text(f'[site]\nsitemap = "{data.absolute() / "sitemap.xml.gz"}"\n')
    command("import", "pages", data / "pages.jsonl.gz", "-c", config)
    command("import", "sessions", data / "train.csv.gz", "-c", config)
    command("train", "-c", config)
    trails: dict[str, list[str]] = {}
    with gzip.open(data / "test.csv.gz", "rt") as file:
        for row in csv.DictReader(file):
            trails.setdefault(row["session"], []).append(row["url"])
    return config, list(trails.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="the folder that holds wikispeedia/")
    parser.add_argument("--large", type=Path, help="a folder that bench.scale has filled")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    options = parser.parse_args()
    seed = options.seed
    print(f"B = {measure_unit() * 1e6:.1f} µs, seed {seed}")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        print("Without the policy")
        measure_plumbing(simulated_site(folder / "plumbing", 20_000, 2000, seed), 2000, seed + 1)
        print("Simulated, 500 sessions x 17 pages")
        config = simulated_site(folder / "small", 500, 17, seed)
        measure_policies(config, simulate_trails(1000, 17, seed + 1))
        print("Simulated, 100,000 sessions x 2,000 pages")
        config = simulated_site(folder / "medium", 100_000, 2000, seed)
        measure_policies(config, simulate_trails(2000, 2000, seed + 1))
        for length, visitors in ((1, 2000), (10, 500), (200, 20)):
            print(f"The same site, trails of {length} pages")
            urls = [url for trail in simulate_trails(3000, 2000, seed + length) for url in trail]
            trails = [urls[n * length : (n + 1) * length] for n in range(visitors)]
            measure_policies(config, trails, from_view=length * 9 // 10)
        if options.data:
            print("Wikispeedia, its test trails")
            site = wikispeedia(folder / "wikispeedia", options.data / "wikispeedia")
            measure_policies(*site, has_text=True)
        if options.large:
            print("Simulated, 1,000,000 sessions x 20,000 pages")
            config = options.large / "adapt.toml"
            measure_policies(config, simulate_trails(1000, 20_000, seed + 1), ten_times=True)


if __name__ == "__main__":
    main()
