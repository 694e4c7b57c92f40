"""Commands, start-up and memory on a large simulated site, beside their budgets.

python -m bench.scale FOLDER [--sessions 1000000] [--pages 20000] [--text] [--all]
"""

import argparse
import json
import shlex
import subprocess
import sys
from pathlib import Path

from bench.commands import Cost, run_command
from bench.memory import print_peak
from bench.synthetic import simulate_trails, site_urls, write_site
from bench.synthetic_pages import write_pages
from bench.timing import verdict

_MEGABYTE = 2**20
_ROWS_A_SECOND = 200_000
_MOST_MEGABYTES = 800


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="an empty one; bench.load can use it afterwards")
    parser.add_argument("--sessions", type=int, default=1_000_000)
    parser.add_argument("--pages", type=int, default=20_000)
    parser.add_argument("--text", action="store_true", help="give the pages words and links")
    parser.add_argument("--all", action="store_true", help="also the commands with no budget")
    options = parser.parse_args()
    folder, trails_file = options.folder, options.folder / "trails.json"

    config = write_site(folder, options.sessions, options.pages)
    trails_file.write_text(json.dumps(simulate_trails(3000, options.pages, seed=2)))
    with (folder / "sessions.csv").open() as file:
        rows = sum(1 for _ in file) - 1
    print(f"Simulated, {options.sessions:,} sessions x {options.pages:,} pages, {rows:,} views")
    pages = [write_pages(folder, options.pages, seed=1)] if options.text else []
    with_budgets = [
        *((["import", "pages", path], None) for path in pages),
        (["import", "sessions", folder / "sessions.csv"], rows / _ROWS_A_SECOND),
        (["train"], 120),
    ]
    others = [
        (["recommend", *site_urls(3)], None),
        (["report"], None),
        (["export", "sessions"], None),
        (["export", "graph"], None),
        (["store", "backup", folder / "backup.db"], None),
    ]
    for words, allowed_seconds in with_budgets + others * options.all:
        seconds, megabytes = run_command(shlex.join(map(str, [*words, "-c", config])), Path.cwd())
        name = " ".join(word for word in words[:2] if isinstance(word, str) and word.isalpha())
        judged = (
            verdict(f"{allowed_seconds:.0f} s", seconds < allowed_seconds)
            if allowed_seconds
            else ""
        )
        rate = (
            f", {rows / seconds:,.0f} rows a second"
            if words[1:2] == ["sessions"] and judged
            else ""
        )
        if judged:
            print(f"  {name:26} {seconds:6.2f} s    {judged}{rate}")
        print_peak(
            name,
            Cost(seconds, megabytes),
            _MOST_MEGABYTES if (words, allowed_seconds) in with_budgets else None,
        )
    store = (folder / "adapt.db").stat().st_size
    cache = sum(path.stat().st_size for path in folder.glob("adapt.db.cache/*.part"))
    print(f"  store {store / _MEGABYTE:.0f} MB, cache {cache / _MEGABYTE:.0f} MB", flush=True)
    subprocess.run([sys.executable, "-m", "bench.worker", config, trails_file], check=True)


if __name__ == "__main__":
    main()
