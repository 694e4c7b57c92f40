"""Wikispeedia and the Python manual as sites that have pages and no sessions."""

import argparse
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from bench.accuracy_sites import arguments
from wsdm_adapt.config import Config, load_config
from wsdm_adapt.engine import load_model
from wsdm_adapt.engine.archive.archive import Archive
from wsdm_adapt.engine.archive.content import build_corpus
from wsdm_adapt.evaluate.split import as_segment
from wsdm_adapt.ingest.files import InputFile
from wsdm_adapt.ingest.sessions import read_sessions
from wsdm_adapt.ingest.sitemap import write_urlset
from wsdm_adapt.recommend.visits import Visits, page_nodes
from wsdm_adapt.store import open_store
from wsdm_adapt.store.traffic import Traffic
from wsdm_adapt.text.lexicon import Lexicon

MANUAL = Path("/usr/share/doc/python3.11/html")
_VALIDATION_SESSIONS = 3000


class Site(NamedTuple):
    config: Config
    archive: Archive
    lexicon: Lexicon


def parse_options(description: str | None, *flags: tuple[str, str]) -> argparse.Namespace:
    parser = arguments(description)
    parser.add_argument("--manual", type=Path, default=MANUAL, help="python3.11-doc's pages")
    for flag, meaning in flags:
        parser.add_argument(flag, action="store_true", help=meaning)
    return parser.parse_args()


def wikispeedia(options: argparse.Namespace) -> Site:
    source = options.data.resolve() / "wikispeedia"
    folder = options.work / "wikispeedia-pages"
    return _site(folder, source / "sitemap.xml.gz", "import", "pages", source / "pages.jsonl.gz")


def manual(options: argparse.Namespace) -> Site:
    paths = sorted(path.relative_to(options.manual) for path in options.manual.rglob("*.html"))
    sitemap = options.work.resolve() / "manual.xml"
    sitemap.parent.mkdir(parents=True, exist_ok=True)
    sitemap.write_bytes(write_urlset(f"https://docs.example/{path}" for path in paths))
    return _site(options.work / "manual", sitemap, "index", options.manual.resolve())


def trails(site: Site, options: argparse.Namespace) -> tuple[list[list[int]], list[list[int]]]:
    """Wikispeedia's trails to learn from, and the later ones to be judged on."""

    def read(name: str) -> list[list[int]]:
        sitemap = site.archive.sitemap
        rows = read_sessions(InputFile(str(options.data / "wikispeedia" / name)), sitemap)
        visits = Visits.of(as_segment(rows, sitemap), page_nodes(sitemap))
        return visits.trails(visits.moving())

    earlier = read("train.csv.gz")
    if options.validation:
        return earlier[:-_VALIDATION_SESSIONS], earlier[-_VALIDATION_SESSIONS:]
    return earlier, read("test.csv.gz")


def _site(folder: Path, sitemap: Path, *command: object) -> Site:
    path = folder / "adapt.toml"
    if not folder.exists():
        folder.mkdir(parents=True)
        path.write_text(f'[site]\nsitemap = "{sitemap}"\n\n[policy]\nuse = "goal"\n')
        program = Path(sys.executable).with_name("wsdm-adapt")
        subprocess.run([program, *map(str, command), "-c", path], check=True, stdout=sys.stderr)
    config = load_config(path)
    model = load_model(config)
    with open_store(config) as db:
        corpus = build_corpus(db, model, analysed=True)
    assert corpus.lexicon
    return Site(config, Archive.of(model, corpus, Traffic.empty()), corpus.lexicon)
