"""Time and memory to load a sitemap index of each format: `python -m bench.sitemaps`."""

import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from multiprocessing import get_context
from pathlib import Path

from bench.synthetic import site_urls
from wsdm_adapt.config import load_config
from wsdm_adapt.ingest.sitemap import read_sitemap

SIZES = [2_000, 20_000, 200_000, 500_000]
URLS_PER_FILE = 50_000
ORIGIN = "https://example.com"
_NAMESPACE = 'xmlns="http://www.sitemaps.org/schemas/sitemap/0.9"'

# What a file starts with, has for each URL, and ends with. Django writes the three optional fields.
_FORMATS = {
    "urlset": (
        f"<urlset {_NAMESPACE}>",
        "<url><loc>{}</loc><lastmod>2026-01-01</lastmod><changefreq>daily</changefreq>"
        "<priority>0.5</priority></url>\n",
        "</urlset>",
    ),
    "text": ("", "{}\n", ""),
    "RSS": (
        '<rss version="2.0"><channel>',
        "<item><title>A title</title><link>{}</link><description>Words</description></item>\n",
        "</channel></rss>",
    ),
    "Atom": (
        '<feed xmlns="http://www.w3.org/2005/Atom">',
        '<entry><title>A title</title><link href="{}"/><summary>Words</summary></entry>\n',
        "</feed>",
    ),
}


def write_index(folder: Path, size: int, format: str) -> Path:
    opening, entry, closing = _FORMATS[format]
    urls, children = site_urls(size), ""
    for start in range(0, size, URLS_PER_FILE):
        entries = "".join(entry.format(ORIGIN + url) for url in urls[start : start + URLS_PER_FILE])
        (folder / str(start)).write_text(opening + entries + closing)
        children += f"<sitemap><loc>{ORIGIN}/{start}</loc></sitemap>"
    (folder / "index.xml").write_text(f"<sitemapindex {_NAMESPACE}>{children}</sitemapindex>")
    (folder / "adapt.toml").write_text('[site]\nsitemap = "index.xml"\n')
    return folder / "adapt.toml"


def measure(path: Path) -> str:
    config = load_config(path)
    peak_before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    started = time.thread_time()
    model = read_sitemap(config)
    seconds = time.thread_time() - started
    megabytes = (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - peak_before) / 1024
    return f"{model.size:>9,} URLs {seconds:6.2f} s {megabytes:5.0f} MB more at the peak"


def main() -> None:
    # A fresh process for each step, so that no peak hides the next.
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for format, size in product(_FORMATS, SIZES):
            with tempfile.TemporaryDirectory() as folder:
                path = pool.submit(write_index, Path(folder), size, format).result()
                print(f"{format:8}", pool.submit(measure, path).result())


if __name__ == "__main__":
    main()
