"""`index` of a folder against Pagefind on the same folder, by the clock, beside the budget of 1.

python -m bench.index [FOLDER ...]

Without a FOLDER it takes the manuals that Debian's python3.11-doc, postgresql-doc-15 and git-doc
install. Pagefind is installed from PyPI into .pagefind/, once. Each run starts with no store and no
output, the two take turns, and the medians are compared. Our time includes rebuilding the cache.
"""

import argparse
import resource
import subprocess
import sys
import time
import venv
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import NamedTuple
from urllib.parse import quote

from bench.timing import verdict
from wsdm_adapt.ingest.crawl.sources import html_files
from wsdm_adapt.ingest.sitemap import write_urlset

_MANUALS = ["python3.11/html", "postgresql-doc-15/html", "git-doc"]
_ENVIRONMENT = Path(__file__).parents[1] / ".pagefind"
_PAGEFIND = "pagefind[bin]==1.6.0"
_PROGRAM = Path(sys.executable).with_name("wsdm-adapt")


class Seconds(NamedTuple):
    clock: float
    # Of all its processes and threads.
    processor: float

    def __str__(self) -> str:
        return f"{self.clock:5.2f} s (processor {self.processor:5.2f})"


def pagefind_program() -> Path:
    """The binary itself, since the package's Python wrapper would add to its time."""
    pattern = "lib/*/site-packages/pagefind_bin/pagefind"
    if not any(_ENVIRONMENT.glob(pattern)):
        venv.create(_ENVIRONMENT, clear=True, with_pip=True)
        subprocess.run([_ENVIRONMENT / "bin" / "pip", "install", "--quiet", _PAGEFIND], check=True)
    return next(_ENVIRONMENT.glob(pattern))


def time_in_empty_folder(command: list[str | Path], sitemap: bytes) -> Seconds:
    with TemporaryDirectory() as name:
        Path(name, "sitemap.xml").write_bytes(sitemap)
        Path(name, "adapt.toml").write_text('[site]\nsitemap = "sitemap.xml"\n')
        started, used = time.perf_counter(), _children_seconds()
        done = subprocess.run(command, cwd=name, capture_output=True, text=True)
        if done.returncode:
            raise SystemExit(f"{command[0]} failed:\n{done.stderr}")
        return Seconds(time.perf_counter() - started, _children_seconds() - used)


def _children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def compare(folder: Path, pagefind: Path, repeats: int) -> str:
    files = [file for file in html_files(folder) if file.is_file()]
    sitemap = write_urlset([quote(f"/{file.relative_to(folder)}") for file in files])
    commands = [_PROGRAM, "index", folder], [pagefind, "--site", folder, "--output-path", "out"]
    runs = [[time_in_empty_folder(each, sitemap) for each in commands] for _ in range(repeats)]
    ours, theirs = (
        Seconds(*map(median, zip(*each, strict=True))) for each in zip(*runs, strict=True)
    )
    ratio, megabytes = ours.clock / theirs.clock, sum(file.stat().st_size for file in files) / 1e6
    return (
        f"{len(files):5,} pages {megabytes:3.0f} MB   {ours}   Pagefind {theirs}"
        f"   {ratio:4.2f} x   {verdict('1 x', ratio <= 1)}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path, metavar="FOLDER")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    pagefind = pagefind_program()
    print("`index` of a folder, against Pagefind, by the clock")
    for folder in options.folders or [Path("/usr/share/doc", each) for each in _MANUALS]:
        name = folder.parent.name if folder.name == "html" else folder.name
        if folder.is_dir() and html_files(folder):
            print(f"  {name:18} {compare(folder.resolve(), pagefind, options.repeats)}", flush=True)
        else:
            print(f"  {name:18} not measured: {folder} has no HTML file")


if __name__ == "__main__":
    main()
