"""What the controls, a crawled site and a search page add to a request, and the crawl's cost.

python -m bench.controls /usr/share/doc/python3.11/html --other library

The folder is a built site. One part of it is served on loopback and crawled as another site.
"""

import argparse
import random
import tempfile
import threading
import time
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

from bench.drivers import BROWSER, ORIGIN, Answer, Wsgi, browse, serving
from bench.requests import PAGE, command
from bench.timing import Timing, print_row
from wsdm_adapt.ingest.sitemap import write_urlset

CONTROLS = '[controls]\nshow = ["suggest", "needed", "rate", "compare", "words"]\n'
SEARCH = '[goal]\nsearch_url = "/find"\n'


class QuietFiles(SimpleHTTPRequestHandler):
    def log_message(self, *arguments: object) -> None:
        pass


def crawl(config: Path, site: str, folder: Path, part: str) -> str:
    """Returns the settings that name the crawled site."""
    with HTTPServer(("127.0.0.1", 0), partial(QuietFiles, directory=str(folder))) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        settings = f'[other_sites.crawl]\nOther = "http://127.0.0.1:{server.server_port}/{part}/"\n'
        config.write_text(site + settings)
        began = time.perf_counter()
        command("crawl", "-c", config)
        print(f"Crawled and indexed {part}/ in {time.perf_counter() - began:.1f} s")
        server.shutdown()
    return settings


def measure_search(driver: Wsgi, first_url: str) -> None:
    driver.answer = Answer.whole(PAGE)
    asked = driver.wrapped

    def searching(environ: dict[str, object], start_response: object) -> object:
        return asked(environ | {"QUERY_STRING": "q=regular+expressions"}, start_response)

    seconds = []
    for _ in range(100):
        headers = BROWSER | {"cookie": driver.get(asked, first_url, BROWSER).cookie or ""}
        seconds += [driver.get(searching, "/find", headers).seconds for _ in range(5)]
    print_row("a search page, parsing left out", Timing.of(seconds), None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--other", required=True, help="the subfolder that is the other site")
    options = parser.parse_args()
    files = (file.relative_to(options.folder) for file in sorted(options.folder.glob("*/*.html")))
    urls = [f"/{file}" for file in files if file.parts[0] != options.other]
    chance = random.Random(0)
    trails = [chance.sample(urls, 6) for _ in range(600)]
    with tempfile.TemporaryDirectory() as name:
        config, site = Path(name, "adapt.toml"), '[site]\nsitemap = "sitemap.xml"\n'
        Path(name, "sitemap.xml").write_bytes(write_urlset([ORIGIN + url for url in urls]))
        other = crawl(config, site, options.folder, options.other)
        command("index", options.folder, "-c", config)
        print(f"blend on {len(urls)} pages, simulated trails")
        cases = {"all off": "", "all controls": CONTROLS, "another site": other, "search": SEARCH}
        for label, settings in cases.items():
            config.write_text(site + settings)
            with serving(Wsgi, config) as driver:
                driver.wrapped.engine.sync(read_pages=False)
                if settings is SEARCH:
                    measure_search(driver, urls[0])
                else:
                    print_row(label, browse(driver, Answer.whole(PAGE), trails).added, (3, 10))


if __name__ == "__main__":
    main()
