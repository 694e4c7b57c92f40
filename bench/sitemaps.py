"""Time and memory to load a sitemap index: `python -m bench.sitemaps`."""

import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from bench.synthetic import site_urls
from wsdm_adapt.config import load_config
from wsdm_adapt.ingest.sitemap import read_sitemap

SIZES = [2_000, 20_000, 200_000, 500_000]
URLS_PER_FILE = 50_000
ORIGIN = "https://example.com"


def write_index(folder: Path, size: int) -> Path:
    """As Django writes one, with three optional fields on every URL."""
    extras = "<lastmod>2026-01-01</lastmod><changefreq>daily</changefreq><priority>0.5</priority>"
    namespace = 'xmlns="http://www.sitemaps.org/schemas/sitemap/0.9"'
    urls, children = site_urls(size), ""
    for start in range(0, size, URLS_PER_FILE):
        part = urls[start : start + URLS_PER_FILE]
        entries = "".join(f"<url><loc>{ORIGIN}{url}</loc>{extras}</url>\n" for url in part)
        (folder / f"{start}.xml").write_text(f"<urlset {namespace}>{entries}</urlset>")
        children += f"<sitemap><loc>{ORIGIN}/{start}.xml</loc></sitemap>"
    (folder / "index.xml").write_text(f"<sitemapindex {namespace}>{children}</sitemapindex>")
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
        for size in SIZES:
            with tempfile.TemporaryDirectory() as folder:
                path = pool.submit(write_index, Path(folder), size).result()
                print(pool.submit(measure, path).result())


if __name__ == "__main__":
    main()
