"""Time added to a request by each policy, through WSGI, ASGI and Engine, beside its budget.

python -m bench.requests [--data FOLDER] [--large FOLDER] [--all] [--seed N]
"""

import argparse
import csv
import gzip
import random
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable
from functools import partial
from itertools import count
from pathlib import Path

from bench.drivers import Answer, Asgi, Wsgi, browse, serving
from bench.synthetic import simulate_trails, write_site
from bench.synthetic_pages import write_pages
from bench.timing import Budget, html_page, print_row, time_calls
from wsdm_adapt import Engine

Trails = list[list[str]]

PAGE = html_page().encode()
POLICY_BUDGETS = {
    "knn": Budget(2.5, 8),
    "bayes": Budget(2.5, 8),
    "blend": Budget(3, 10),
    "goal": Budget(3, 10),
}
_GROWTH_AT_TEN_TIMES = dict.fromkeys(POLICY_BUDGETS, 2)
_NEEDING_NO_TEXT = ["knn", "bayes", "blend"]
_TEXT = "pages.jsonl.gz"
_VISITORS = 500
_VISITORS_BY_TRAIL_LENGTH = {1: 3000, 10: 1000, 200: 50}


def command(*arguments: object) -> bytes:
    program = Path(sys.executable).with_name("wsdm-adapt")
    return subprocess.run([program, *map(str, arguments)], check=True, capture_output=True).stdout


def simulated_site(folder: Path, sessions: int, pages: int, seed: int) -> Path:
    config = write_site(folder, sessions, pages, seed)
    command("import", "sessions", folder / "sessions.csv", "-c", config)
    command("train", "-c", config)
    return config


def real_site(folder: Path, data: Path) -> tuple[Path, Trails]:
    """Its configuration, with the training sessions imported, and its test trails."""
    folder.mkdir()
    config = folder / "adapt.toml"
    config.write_text(f'[site]\nsitemap = "{data.absolute() / "sitemap.xml.gz"}"\n')
    if (data / _TEXT).exists():
        command("import", "pages", data / _TEXT, "-c", config)
    command("import", "sessions", data / "train.csv.gz", "-c", config)
    command("train", "-c", config)
    trails: dict[str, list[str]] = {}
    with gzip.open(data / "test.csv.gz", "rt") as file:
        for row in csv.DictReader(file):
            trails.setdefault(row["session"], []).append(row["url"])
    return config, list(trails.values())


def measure_policies(
    config: Path,
    policies: Iterable[str],
    draw_trails: Callable[[], Trails],
    *,
    from_view: int = 0,
    is_ten_times: bool = False,
) -> None:
    """Each row draws new trails, or its visitors would each find a twin in the history."""
    for policy in policies:
        budget = POLICY_BUDGETS[policy].times(_GROWTH_AT_TEN_TIMES[policy] if is_ten_times else 1)
        chosen = config.with_name(f"{policy}.toml")
        chosen.write_text(f'{config.read_text()}\n[policy]\nuse = "{policy}"\n')
        prefixes = [t[: end + 1] for t in draw_trails() for end in range(from_view, len(t))]
        with Engine.open(chosen) as engine:
            print_row(f"{policy} Engine", time_calls(engine.recommend, prefixes), budget)
        for protocol in (Wsgi, Asgi):
            with serving(protocol, chosen) as driver:
                added, changed = browse(driver, Answer.whole(PAGE), draw_trails(), from_view)
            print_row(f"{policy} {protocol.name}", added, budget, f"{changed:.0%} with a block")


def _trails_of_length(length: int, pages: int, seed: int) -> Trails:
    urls = [url for trail in simulate_trails(3000, pages, seed) for url in trail]
    return [urls[n * length : (n + 1) * length] for n in range(_VISITORS_BY_TRAIL_LENGTH[length])]


def _measure_simulated(config: Path, pages: int, seed: int, *, by_length: bool = False) -> None:
    """First as a site that learns its pages while it serves, then with their text imported."""
    seeds, is_ten_times = count(seed + 1), pages >= 20_000
    for policies, has_text in (_NEEDING_NO_TEXT, False), (["goal"], True):
        if has_text:
            command("import", "pages", write_pages(config.parent, pages, seed), "-c", config)
        measure = partial(measure_policies, config, policies, is_ten_times=is_ten_times)
        print(f"{pages:,} pages, trails of any length")
        measure(lambda: simulate_trails(_VISITORS, pages, next(seeds)))
        for length in _VISITORS_BY_TRAIL_LENGTH if by_length else ():
            print(f"{pages:,} pages, the last tenth of trails of {length}")
            draw = partial(_trails_of_length, length, pages)
            measure(lambda draw=draw: draw(next(seeds)), from_view=length * 9 // 10)


def _measure_real(folder: Path, data: Path) -> None:
    print(f"{data.name}, its test trails")
    config, trails = real_site(folder, data)
    has_text = (data / _TEXT).exists()
    policies = list(POLICY_BUDGETS) if has_text else _NEEDING_NO_TEXT
    rows = 3 * len(policies)
    shares = (trails[row::rows][:_VISITORS] for row in range(rows))
    measure_policies(config, policies, shares.__next__)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="the folder of public data sets")
    parser.add_argument("--large", type=Path, help="a folder that bench.scale has filled")
    parser.add_argument("--all", action="store_true", help="also a tiny site, and trails by length")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    options = parser.parse_args()
    seed = options.seed
    with tempfile.TemporaryDirectory() as name:
        for sessions, pages in [(500, 17)] * options.all + [(100_000, 2000)]:
            print(f"Simulated, {sessions:,} sessions x {pages:,} pages, seed {seed}")
            config = simulated_site(Path(name, str(pages)), sessions, pages, seed)
            _measure_simulated(config, pages, seed, by_length=options.all and pages == 2000)
        for site in ("wikispeedia", "shop") if options.data else ():
            _measure_real(Path(name, site), options.data / site)
    if options.large:
        print("Simulated, 1,000,000 sessions x 20,000 pages")
        _measure_simulated(options.large / "adapt.toml", 20_000, seed)


if __name__ == "__main__":
    main()
