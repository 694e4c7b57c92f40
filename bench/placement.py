"""The cost of finding the block's place, on ordinary and on hostile pages.

python -m bench.placement [FOLDER OF HTML]

The folder is by default Python's manual, where Debian installs it.
"""

import sys
import time
from pathlib import Path

from bench.timing import html_page, measure_unit, verdict
from wsdm_adapt.http.places import Place
from wsdm_adapt.http.splicing import Splitter

_PYTHONS_MANUAL = Path("/usr/share/doc/python3.11/html")
HOSTILE = {
    "bare <": "< ",
    "comments": "<!--a-->",
    "scripts": "<script></script>",
    "decoys in attributes": '<a b="></body>">',
    "role=main in text": "<b>role=main",
    "nested divs": "<div role=main>",
    "unclosed meta": "<meta ",
    "unclosed quotes": "<a b='",
    "dashes": "<!---",
}


def place(chunks: list[bytes]) -> None:
    splitter = Splitter(Place())
    for chunk in chunks:
        splitter.feed(chunk, False)
    splitter.feed(b"", True)


def seconds_to_place(pages: list[bytes], chunk_size: int = 2**30) -> float:
    cut = [[page[i : i + chunk_size] for i in range(0, len(page), chunk_size)] for page in pages]
    started = time.perf_counter()
    for chunks in cut:
        place(chunks)
    return time.perf_counter() - started


def main() -> None:
    unit = measure_unit()
    plain = html_page().encode()
    pages = {"<main>": plain, "no main content": plain.replace(b"main>", b"div>")}
    sites = {name: [page] * 200 for name, page in pages.items()}
    folder = Path(sys.argv[1]) if sys.argv[1:] else _PYTHONS_MANUAL
    if files := sorted(folder.rglob("*.html")):
        sites[f"{len(files)} real pages"] = [file.read_bytes() for file in files]
    print(f"Finding the block's place, in B per 50 KB\n{'':26}  changed  unchanged")
    for name, site in sites.items():
        scale = 50_000 / sum(map(len, site)) / unit
        copies = [b"<!--%d-->" % number + page for number, page in enumerate(site)]
        changed, unchanged = (seconds_to_place(copies) * scale for _ in range(2))
        print(f"  {name:24} {changed:8.2f} {unchanged:10.2f}   {verdict('1 B', changed <= 1)}")
    print(f"{'Hostile pages':26}   200 KB       2 MB   2 MB in 1 KB chunks")
    for name, piece in HOSTILE.items():
        small, large = (
            b"<html>" + piece.encode() * (n // len(piece)) for n in (200_000, 2_000_000)
        )
        runs = [(small, 2**30), (large, 2**30), (large, 1000)]
        times = [seconds_to_place([page], size) * 50_000 / len(page) / unit for page, size in runs]
        print(f"  {name:24}", *(f"{each:9.1f} " for each in times))


if __name__ == "__main__":
    main()
