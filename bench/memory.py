"""The peak memory of each import, rebuild and training, beside its budget.

python -m bench.memory [DATA] [--all]

DATA is the folder of public data sets, for Wikispeedia. bench.scale has the largest site.
Each figure is the most that one command had resident, mapped files included.
"""

import argparse
import shlex
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.commands import Cost, run_command
from bench.imports import PAGES, SESSIONS, log_lines, write
from bench.synthetic import write_site
from bench.synthetic_pages import write_pages
from bench.timing import verdict

_MOST_MEGABYTES = 300
_SECONDS_TO_TRAIN_WIKISPEEDIA = 15


def print_peak(label: str, cost: Cost, budget: int | None) -> None:
    seconds, megabytes = cost
    judged = verdict(f"{budget} MB", megabytes <= budget) if budget else ""
    print(f"  {label:26} {seconds:6.2f} s    peak {megabytes:5.0f} MB   {judged}", flush=True)


def measure(label: str, folder: Path, *words: object) -> Cost:
    cost = run_command(shlex.join(map(str, words)), folder)
    print_peak(label, cost, _MOST_MEGABYTES)
    return cost


def measure_site(folder: Path, sitemap: Path, pages: Path, sessions: Path) -> Cost:
    """Return the cost of training. Each import ends with the rebuild that a child would do."""
    (folder / "adapt.toml").write_text(f'[site]\nsitemap = "{sitemap}"\n')
    measure("import pages, rebuild", folder, "import", "pages", pages)
    measure("import sessions, rebuild", folder, "import", "sessions", sessions)
    return measure("train", folder, "train")


def measure_goal(folder: Path) -> None:
    with (folder / "adapt.toml").open("a") as config:
        config.write('[policy]\nuse = "goal"\n')
    measure("rebuild and train for goal", folder, "train")


def measure_simulated(folder: Path, everything: bool) -> None:
    print(f"Simulated, {SESSIONS:,} sessions x {PAGES:,} pages with text")
    config, sessions = write_site(folder, SESSIONS, PAGES), folder / "sessions.csv"
    measure_site(folder, folder / "sitemap.xml", write_pages(folder, PAGES, seed=1), sessions)
    if everything:
        measure("the same sessions again", folder, "import", "sessions", sessions)
        measure_goal(folder)
        config.write_text('[site]\nsitemap = "sitemap.xml"\n[store]\nurl = "log.db"\n')
        log = write(folder / "access.log", log_lines(sessions, "Combined"))
        measure("import log, rebuild", folder, "import", "log", log)
        measure("the same log again", folder, "import", "log", log)


def measure_wikispeedia(folder: Path, data: Path, everything: bool) -> None:
    print("Wikispeedia")
    files = (data / name for name in ("sitemap.xml.gz", "pages.jsonl.gz", "train.csv.gz"))
    seconds, most = measure_site(folder, *files).seconds, _SECONDS_TO_TRAIN_WIKISPEEDIA
    print(f"  {'train':26} {seconds:6.2f} s    {verdict(f'{most} s', seconds <= most)}")
    if everything:
        measure_goal(folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, help="the folder of public data sets")
    parser.add_argument("--all", action="store_true", help="also goal, logs and repeated imports")
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        measure_simulated(Path(folder), options.all)
    if options.data:
        with TemporaryDirectory() as folder:
            measure_wikispeedia(Path(folder), options.data.resolve() / "wikispeedia", options.all)


if __name__ == "__main__":
    main()
