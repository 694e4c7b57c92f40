"""The cost of finding the block's place, on ordinary and on hostile pages.

python -m bench.placement [FOLDER OF HTML]...

The folder is by default Python's manual, where Debian installs it.
"""

import sys
import time
from pathlib import Path

from bench.timing import html_page, measure_unit, verdict
from wsdm_adapt.http.splicing import Splitter
from wsdm_adapt.places import Place
from wsdm_adapt.text.layout import Layouts
from wsdm_adapt.text.markup import read_html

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
_CARD = (
    '<div class="col-md-4"><div class="card"><a href="/shop/{0}/"><img src="/{0}.jpg" alt=""></a>'
    '<div class="card-body"><h3><a href="/shop/{0}/">Product {0}</a></h3>'
    '<p class="price">It costs {0} euros.</p><button class="btn">Add to basket</button>'
    "</div></div></div>\n"
)
_LISTING = (
    '<!doctype html><title>Shop</title><body><main><div class="container"><div class="row">'
    '<aside class="col-3">Filters</aside><div class="col-9"><h1>Shop</h1><div class="row">'
    f"{''.join(map(_CARD.format, range(180)))}</div></div></div></div></main></body>"
)


def split(place: Place, chunks: list[bytes]) -> None:
    splitter = Splitter([place])
    for chunk in chunks:
        splitter.feed(chunk, False)
    splitter.feed(b"", True)


def seconds_to_place(pages: list[bytes], places: list[Place], chunk_size: int = 2**30) -> float:
    cut = [[page[i : i + chunk_size] for i in range(0, len(page), chunk_size)] for page in pages]
    started = time.perf_counter()
    for place, chunks in zip(places, cut, strict=True):
        split(place, chunks)
    return time.perf_counter() - started


def learn_places(pages: list[bytes]) -> list[Place]:
    texts = [read_html(page, None, "/") for page in pages]
    layouts = Layouts(texts[:200])
    return [layouts.content_of(text).place or Place() for text in texts]


def main() -> None:
    unit = measure_unit()
    plain = html_page().encode()
    pages = {
        "<main>": plain,
        "no main content": plain.replace(b"main>", b"div>"),
        "a listing of 540 <div>": _LISTING.encode(),
    }
    sites = {name: [page] * 200 for name, page in pages.items()}
    for folder in map(Path, sys.argv[1:] or [_PYTHONS_MANUAL]):
        if files := sorted(folder.rglob("*.html")):
            sites[f"{folder.name}, {len(files)} pages"] = [file.read_bytes() for file in files]
    print(f"Finding the block's place, in B per 50 KB\n{'':30}  changed  unchanged")
    for name, site in sites.items():
        places = learn_places(site)
        # Builds the patterns that a worker keeps.
        seconds_to_place(site, places)
        # A short page has the fixed costs of a scan too, so it is allowed the time of 50 KB.
        scale = 50_000 / sum(max(len(page), 50_000) for page in site) / unit
        copies = [b"<!--%d-->" % number + page for number, page in enumerate(site)]
        changed, unchanged = (seconds_to_place(copies, places) * scale for _ in range(2))
        print(f"  {name:28} {changed:8.2f} {unchanged:10.2f}   {verdict('1.5 B', changed <= 1.5)}")
    print(f"{'Hostile pages':26}   200 KB       2 MB   2 MB in 1 KB chunks")
    for name, piece in HOSTILE.items():
        small, large = (
            b"<html>" + piece.encode() * (n // len(piece)) for n in (200_000, 2_000_000)
        )
        runs = [(small, 2**30), (large, 2**30), (large, 1000)]
        times = [
            seconds_to_place([page], [Place()], size) * 50_000 / len(page) / unit
            for page, size in runs
        ]
        print(f"  {name:24}", *(f"{each:9.1f} " for each in times))


if __name__ == "__main__":
    main()
