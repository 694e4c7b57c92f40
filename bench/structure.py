"""The time and memory that `read_structure` takes, on sites whose pages are in their stores."""

import argparse
import time
import tracemalloc
from pathlib import Path

from bench.accuracy.blend import print_row
from bench.accuracy.sites import open_site
from wsdm_adapt.archive.archive import with_content
from wsdm_adapt.recommend.structure import read_structure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+", help="each has a site's adapt.toml")
    folders = parser.parse_args().folders
    print_row("Site", "Pages", "CPU seconds", "MB at the peak", "MB kept")
    for folder in folders:
        site = open_site(folder, analysed=False)
        model = with_content(site.sitemap, site.corpus)
        start = time.process_time()
        read_structure(model, site.corpus)
        seconds = time.process_time() - start
        # Tracing slows the work, so memory has a run of its own.
        tracemalloc.start()
        structure = read_structure(model, site.corpus)
        kept, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        print_row(folder.name, len(structure.page_of), seconds, peak // 10**6, kept // 10**6)


if __name__ == "__main__":
    main()
