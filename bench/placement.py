"""The cost of finding the block's place, on ordinary and on hostile pages.

python -m bench.placement [HTML FILE...]
"""

import sys
from pathlib import Path

from bench.timing import html_page, measure_unit, time_calls
from wsdm_adapt.http.places import Place
from wsdm_adapt.http.splicing import Splitter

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


def seconds_per_scan(page: bytes, runs: int, chunk_size: int = 2**30) -> float:
    """Each copy is different, so that none is remembered."""
    copies = (b"<!--%d-->" % (run + chunk_size) + page for run in range(runs))
    cut = ([c[i : i + chunk_size] for i in range(0, len(c), chunk_size)] for c in copies)
    return time_calls(place, cut).median


def main() -> None:
    unit = measure_unit()
    plain = html_page().encode()
    pages = {"<main>": plain, "no main content": plain.replace(b"main>", b"div>")}
    pages |= {Path(name).name: Path(name).read_bytes() for name in sys.argv[1:]}
    print(f"B = {unit * 1e6:.0f} µs. Times are in B per 50 KB.\n{'':24}  changed  unchanged")
    for name, page in pages.items():
        scale = 50_000 / len(page) / unit
        again = time_calls(place, ([bytes(bytearray(page))] for _ in range(200))).median
        print(f"{name:24} {seconds_per_scan(page, 200) * scale:8.2f} {again * scale:10.2f}")
    print(f"\n{'':24}   200 KB       2 MB   2 MB in 1 KB chunks")
    for name, piece in HOSTILE.items():
        small, large = (
            b"<html>" + piece.encode() * (n // len(piece)) for n in (200_000, 2_000_000)
        )
        runs = [(small, 2**30), (large, 2**30), (large, 1000)]
        times = [seconds_per_scan(page, 1, size) * 50_000 / len(page) / unit for page, size in runs]
        print(f"{name:24}", *(f"{time:9.1f} " for time in times))


if __name__ == "__main__":
    main()
